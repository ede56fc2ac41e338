//! `membarrier(2)`: one thread makes all the others run a fence, so that they need none of their own.

fn call(command: libc::c_int) -> bool {
    // SAFETY: the system call takes no pointers.
    unsafe { libc::syscall(libc::SYS_membarrier, command, 0, 0) == 0 }
}

/// Registers the process, and returns whether [`fence_all_threads`] is available. This takes microseconds while the
/// process has one thread, and milliseconds after that.
pub fn register() -> bool {
    call(libc::MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)
}

pub fn fence_all_threads() -> bool {
    call(libc::MEMBARRIER_CMD_PRIVATE_EXPEDITED)
}
