//! The stack on which a thread handles a crash, since its own may be full.
//!
//! A thread gets one when it first attaches and keeps it until it ends, when the next new thread takes it over.

use crate::arch::Region;
use crate::native::{dispositions, signals};
use crate::thread::Thread;
use parking_lot::Mutex;
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::OnceLock;

/// The host's handlers run here too, and the checker's. Only the pages that they touch cost memory.
const BYTES: usize = 256 << 10;
/// A host's own stack of this size stays in place.
const ENOUGH: usize = 32 << 10;

/// A pthread key whose value is the stack's start, or [`HOSTS`]. Rust's `thread_local!` would take the system loader's
/// lock, and is gone while other keys' destructors run.
static KEY: OnceLock<Option<libc::pthread_key_t>> = OnceLock::new();
const HOSTS: usize = 1;

const NONE: libc::stack_t = libc::stack_t { ss_sp: null_mut(), ss_flags: libc::SS_DISABLE, ss_size: BYTES };

static SPARE: Mutex<Vec<usize>> = Mutex::new(Vec::new());

/// Gives the current thread an alternate signal stack, and unblocks the fault signals. If no stack can be had, a stack
/// overflow goes unreported.
pub fn prepare_thread() {
    let key = KEY.get_or_init(|| {
        let mut key = 0;
        // SAFETY: `release` takes the values that are set below.
        (unsafe { libc::pthread_key_create(&mut key, Some(release)) } == 0).then_some(key)
    });
    let Some(key) = key.filter(|_| !is_prepared()) else { return };
    // C thread pools often block all signals, and a blocked fault kills the process with no report.
    dispositions::mask(libc::SIG_UNBLOCK, [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE]);
    signals::leave_quit_to_dispatcher();
    let spare = SPARE.lock().pop();
    let start = spare.or_else(map).filter(|&start| {
        let ours = libc::stack_t { ss_sp: start as _, ss_flags: 0, ss_size: BYTES };
        let mut hosts = NONE;
        // SAFETY: the stack stays mapped, and is this thread's alone unless the host's is put back.
        let is_used = unsafe {
            libc::sigaltstack(&ours, &mut hosts) == 0
                && (hosts.ss_size < ENOUGH || libc::sigaltstack(&hosts, null_mut()) != 0)
        };
        if !is_used {
            SPARE.lock().push(start);
        }
        is_used
    });
    // SAFETY: the key exists.
    unsafe { libc::pthread_setspecific(key, start.unwrap_or(HOSTS) as _) };
}

fn map() -> Option<usize> {
    Some(std::mem::ManuallyDrop::new(Region::reserve(BYTES).ok()?).start())
}

fn is_prepared() -> bool {
    // SAFETY: the key exists.
    KEY.get().copied().flatten().is_some_and(|key| !unsafe { libc::pthread_getspecific(key) }.is_null())
}

unsafe extern "C" fn release(start: *mut c_void) {
    // SAFETY: this only takes the stack out of use. It fails while a handler is running there.
    if start.addr() != HOSTS && unsafe { libc::sigaltstack(&NONE, null_mut()) } == 0 {
        SPARE.lock().push(start.addr());
    }
}

/// [`Thread::current`] for a signal handler. It avoids the thread-local on a thread that never attached, since in
/// `libjvm.so` the first access to that calls `malloc`.
pub fn attached_thread<'a>() -> Option<&'a Thread> {
    // SAFETY: it is the current thread, which the signal has stopped.
    is_prepared().then(Thread::current).flatten().map(|handle| &*unsafe { handle.into_thread() })
}
