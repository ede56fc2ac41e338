//! The way from Rust into the VM: attaching the thread, and leaving the native state for the length of a call.

use super::error::Attempt;
use super::{Error, Result};
use crate::native::threads;
use crate::thread::Thread;
use std::ffi::c_void;
use std::sync::LazyLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static IS_FORKED: AtomicBool = AtomicBool::new(false);

/// Installs a `fork` handler that sets `IS_FORKED` in the child.
pub fn watch_for_fork() {
    extern "C" fn in_child() {
        IS_FORKED.store(true, Relaxed);
    }
    // SAFETY: the handler only stores to an atomic.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

#[inline(always)]
pub fn is_forked() -> bool {
    IS_FORKED.load(Relaxed)
}

/// Runs `body` in the Java state, with its own local references. An exception becomes an error.
#[inline(always)]
pub fn enter<T>(body: impl FnOnce(&mut Thread) -> Attempt<T>) -> Result<T> {
    let thread = current()?;
    if thread.lent_slices.get() != 0 {
        return Err(Error::Borrowed);
    }
    if !thread.is_in_native() {
        return Err(in_leaf());
    }
    thread.leave_native();
    let segment = thread.begin_segment();
    // Code that uses the raw `JNIEnv` may have left an exception pending.
    let attempt = match thread.check_exception() {
        Ok(()) => body(thread),
        Err(thrown) => Err(thrown.into()),
    };
    thread.end_segment(segment);
    let result = attempt.map_err(|failure| failure.into_error(thread));
    thread.enter_native();
    result
}

#[cold]
fn in_leaf() -> Error {
    Error::Invalid("a leaf closure cannot call Java".into())
}

/// As [`enter`], for a `body` that makes no locals and runs no Java. It works while an array is borrowed, and from
/// a `Drop` that runs in the Java state.
#[inline]
pub fn peek<T>(body: impl FnOnce(&mut Thread) -> T) -> Result<T> {
    let thread = current()?;
    let was_native = thread.is_in_native();
    if was_native {
        thread.leave_native();
    }
    let result = body(thread);
    if was_native {
        thread.enter_native();
    }
    Ok(result)
}

#[inline(always)]
fn current<'a>() -> Result<&'a mut Thread> {
    match Thread::current() {
        // SAFETY: this is the current thread's block.
        Some(handle) if !is_forked() => Ok(unsafe { handle.into_thread() }),
        _ => attach(),
    }
}

#[cold]
fn attach<'a>() -> Result<&'a mut Thread> {
    if is_forked() {
        return Err(Error::Forked);
    }
    threads::attach(std::thread::current().name(), true)
        .map_err(|error| Error::Invalid(format!("cannot attach this thread: {error}")))?;
    detach_at_thread_end();
    current()
}

/// Detaches the thread when it exits. This uses a pthread key, whose destructor runs after those of Rust's
/// thread-locals, which may still hold and use references.
pub fn detach_at_thread_end() {
    extern "C" fn detach(_: *mut c_void) {
        if Thread::current().is_some() && !is_forked() {
            threads::detach();
        }
    }
    static KEY: LazyLock<libc::pthread_key_t> = LazyLock::new(|| {
        let mut key = 0;
        // SAFETY: `key` is writable.
        assert_eq!(unsafe { libc::pthread_key_create(&raw mut key, Some(detach)) }, 0, "no thread keys are left");
        key
    });
    // SAFETY: the key is valid, and the value, which only has to differ from null, is never read through.
    unsafe { libc::pthread_setspecific(*KEY, std::ptr::dangling()) };
}
