//! Where the current thread's machine stack is.

use std::mem::MaybeUninit;
use std::ops::Range;

pub use super::registers::stack_pointer as pointer;

/// The usable addresses, or an empty range if the system will not tell.
pub fn bounds() -> Range<usize> {
    thread_local!(static BOUNDS: Range<usize> = query_bounds());
    BOUNDS.with(Range::clone)
}

fn query_bounds() -> Range<usize> {
    let mut attributes = MaybeUninit::uninit();
    let mut start = std::ptr::null_mut();
    let mut size = 0;
    // SAFETY: the attributes are read and destroyed only after `pthread_getattr_np` has filled them.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) == 0 {
            libc::pthread_attr_getstack(attributes.as_ptr(), &mut start, &mut size);
            libc::pthread_attr_destroy(attributes.as_mut_ptr());
        }
    }
    start.addr()..start.addr() + size
}
