//! PLACEHOLDER: being written.
pub mod invocation;
/// The `JNINativeInterface_` table, for `Thread::create`.
pub fn functions() -> *const std::ffi::c_void {
    std::ptr::null()
}
/// A direct `ByteBuffer` over C memory.
pub fn new_direct_buffer(
    thread: &mut crate::thread::Thread,
    _address: *mut u8,
    _capacity: i64,
) -> crate::thread::Throws<crate::thread::Local> {
    crate::thread::throw!(thread, Internal)
}
