//! PLACEHOLDER: the invocation interface.
/// The `JavaVM` pointer.
pub fn java_vm() -> *mut std::ffi::c_void {
    std::ptr::null_mut()
}
/// JNI's `FatalError`.
pub fn fatal_error(_thread: &mut crate::thread::Thread, _message: &str) -> ! {
    std::process::abort()
}
