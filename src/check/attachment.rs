//! Threads that C attaches: detecting one that exits without detaching, and cleaning up after one that detaches.

use super::call::Call;
use super::finding::{name_of, with_current_thread};
use super::site::{ReturnSlot, Site};
use super::state::{Activation, State};
use crate::native::exit::Phase;
use crate::native::threads;
use crate::options::Rule;
use crate::thread::Thread;
use std::cell::Cell;
use std::ffi::c_void;
use std::io::Write;
use std::sync::LazyLock;

/// The round of pthread key destructors in which we check. There are up to four: other libraries get the first two to
/// detach in, and sanitizers use the last.
const LAST_ROUND: usize = 3;

static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
    let mut key = 0;
    // SAFETY: `key` is writable.
    (unsafe { libc::pthread_key_create(&raw mut key, Some(thread_ending)) } == 0).then_some(key)
});

// The first bytes of this thread's name when it last detached.
// It has no destructor, since it is used while destructors run.
thread_local!(static FORMER_NAME: Cell<([u8; 64], usize)> = const { Cell::new(([0; _], 0)) });

/// The name that the current thread had when it last detached.
pub fn former_name() -> Option<String> {
    let (bytes, length) = FORMER_NAME.get();
    (length > 0).then(|| String::from_utf8_lossy(&bytes[..length]).into_owned())
}

fn await_round(round: usize) {
    if let Some(key) = *KEY {
        // SAFETY: the key is valid, and the value is never dereferenced.
        unsafe { libc::pthread_setspecific(key, round as *const c_void) };
    }
}

/// C has just attached the current thread, which is in the native state.
pub fn attached(caller: ReturnSlot, is_daemon: bool) {
    let Some(handle) = Thread::current().filter(|_| super::is_on()) else { return };
    // SAFETY: it is the current thread's block.
    let thread = unsafe { handle.into_thread() };
    let callee = if is_daemon { ("AttachCurrentThreadAsDaemon", 2) } else { ("AttachCurrentThread", 1) };
    let site = State::of(thread).sites.find(caller, callee, None);
    State::of(thread).attached_by = Some(site);
    await_round(1);
}

extern "C" fn thread_ending(round: *mut c_void) {
    if Thread::current().is_none() || Phase::current() == Phase::Ended {
        return;
    } else if round.addr() < LAST_ROUND {
        return await_round(round.addr() + 1);
    }
    with_current_thread(|thread| {
        let (thread, site) = thread.and_then(|thread| Some((thread, State::of(thread).attached_by?)))?;
        site.report(thread, Rule::ThreadExitAttached, |it| {
            it.saying(format!("thread \"{}\" ends while it is attached", name_of(thread))).labelled("attached")
        });
        Some(())
    });
    threads::detach();
}

/// The current thread, in the Java state, is about to leave the VM.
#[inline]
pub fn detaching(thread: &mut Thread) {
    if !thread.checker.get().is_null() {
        let name = name_of(thread);
        let mut bytes = [0; _];
        let length = (&mut bytes[..]).write(name.as_bytes()).unwrap_or(0);
        FORMER_NAME.set((bytes, length));
        let site = State::of(thread).attached_by.take().unwrap_or_else(|| Site::at(0));
        let mut call = Call::new(thread, site, false);
        call.abandon_sections("the thread detaches");
        call.forget_holds();
        let state = call.state();
        let number = state.native().number;
        state.ledger.end_activation(number);
        state.activations += 1;
        *state.native() = Activation { number: state.activations, ..Activation::default() };
        state.locals.reset();
    }
}
