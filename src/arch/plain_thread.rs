//! Threads that bypass Rust's standard library.
//!
//! A thread from `std` registers destructors for thread-local values, and so does the one that starts it. That takes the
//! dynamic linker's lock, which a library's constructor holds for as long as it runs.

use std::ffi::{CStr, c_void};
use std::mem::MaybeUninit;

/// Runs `body` on a new thread that is never joined. False if the system refuses. A panic in `body` aborts the process.
pub fn start_plain_thread(name: &CStr, stack_bytes: usize, body: fn()) -> bool {
    extern "C" fn run(body: *mut c_void) -> *mut c_void {
        // SAFETY: it is the function that is passed below.
        unsafe { std::mem::transmute::<*mut c_void, fn()>(body)() };
        std::ptr::null_mut()
    }
    let (mut attributes, mut thread) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each is initialized before it is used, and the thread's ID is good until it is detached.
    unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), stack_bytes);
        let has_started = libc::pthread_create(thread.as_mut_ptr(), attributes.as_ptr(), run, body as *mut c_void) == 0;
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        if has_started {
            libc::pthread_setname_np(thread.assume_init(), name.as_ptr());
            libc::pthread_detach(thread.assume_init());
        }
        has_started
    }
}
