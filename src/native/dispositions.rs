//! Setting what a signal does, with or without the JDK's `libjsig.so`.
//!
//! Where that library is preloaded, it replaces `sigaction`. Once the VM has *claimed* a signal, it keeps the handlers that
//! others set for it, and the VM's own handler calls them.

use libc::{SIG_DFL, SIG_IGN, sigaction, sighandler_t, siginfo_t, ucontext_t};
use std::ffi::{CStr, c_int};
use std::sync::OnceLock;

unsafe extern "C" {
    /// glibc's own `sigaction`, which no library replaces.
    fn __sigaction(signal: c_int, new: *const sigaction, old: *mut sigaction) -> c_int;
}

/// `libjsig.so`'s `JVM_get_signal_action`, which gives null for a signal that is not claimed.
type GetAction = unsafe extern "C" fn(c_int) -> *const sigaction;

/// Set once signals have been claimed.
static CHAINED: OnceLock<GetAction> = OnceLock::new();

fn jsig_function(name: &CStr) -> Option<*mut libc::c_void> {
    // SAFETY: it takes any name.
    Some(unsafe { libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()) }).filter(|function| !function.is_null())
}

/// Runs `install`, and claims the signals whose handlers that sets.
pub fn claim(install: impl FnOnce()) {
    let Some(begin) = jsig_function(c"JVM_begin_signal_setting") else { return install() };
    let (Some(end), Some(get)) = (jsig_function(c"JVM_end_signal_setting"), jsig_function(c"JVM_get_signal_action"))
    else {
        return install();
    };
    // SAFETY: these are the functions' types in every JDK.
    unsafe {
        std::mem::transmute::<*mut libc::c_void, extern "C" fn()>(begin)();
        install();
        std::mem::transmute::<*mut libc::c_void, extern "C" fn()>(end)();
        CHAINED.get_or_init(|| std::mem::transmute::<*mut libc::c_void, GetAction>(get));
    }
}

/// What the rest of the process last set for a claimed signal. `None` without `libjsig.so`. It is safe in a handler.
pub fn chained(signal: c_int) -> Option<sigaction> {
    // SAFETY: the result is null, or points into the library's table.
    CHAINED.get().and_then(|get| unsafe { get(signal).as_ref() }).copied()
}

/// Gives what the system does with a signal, or `None` for a bad number. It is safe in a handler.
pub fn get(signal: c_int) -> Option<sigaction> {
    exchange(signal, None)
}

/// Sets a handler, `SIG_DFL` or `SIG_IGN`, and gives what was set before. It is safe in a handler.
///
/// # Safety
/// A handler takes the arguments that `flags` promise it.
pub unsafe fn set(signal: c_int, handler: sighandler_t, flags: c_int) -> Option<sigaction> {
    // SAFETY: zeroes are a valid `sigaction`.
    let blank: sigaction = unsafe { std::mem::zeroed() };
    exchange(signal, Some(&sigaction { sa_sigaction: handler, sa_flags: flags, ..blank }))
}

fn exchange(signal: c_int, new: Option<&sigaction>) -> Option<sigaction> {
    // Sanitizers replace `sigaction` too, and must hear of the handlers.
    let call = if chained(signal).is_some() { __sigaction } else { libc::sigaction };
    // SAFETY: zeroes are a valid `sigaction`, and the caller of `set` answers for the handler.
    unsafe {
        let mut old = std::mem::zeroed();
        (call(signal, new.map_or(std::ptr::null(), std::ptr::from_ref), &mut old) == 0).then_some(old)
    }
}

pub fn has_handler(action: &sigaction) -> bool {
    !matches!(action.sa_sigaction, SIG_DFL | SIG_IGN)
}

/// Runs another's handler from within one of ours, with the signal mask that it asked for.
///
/// # Safety
/// `action` [`has_handler`], and is what the system or [`chained`] gave for this signal.
pub unsafe fn call(action: &sigaction, info: &mut siginfo_t, context: &mut ucontext_t) {
    let (signal, mut mask) = (info.si_signo, action.sa_mask);
    // SAFETY: a handler that takes only the signal ignores the other arguments. The return from the signal puts the mask back.
    unsafe {
        if action.sa_flags & libc::SA_NODEFER == 0 {
            libc::sigaddset(&mut mask, signal);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &mask, std::ptr::null_mut());
        let handler: extern "C" fn(c_int, &mut siginfo_t, &mut ucontext_t) = std::mem::transmute(action.sa_sigaction);
        handler(signal, info, context);
    }
}

/// Blocks or unblocks signals for the current thread. `how` is `SIG_BLOCK` or `SIG_UNBLOCK`.
pub fn mask(how: c_int, signals: impl IntoIterator<Item = c_int>) {
    // SAFETY: zeroes are an empty set.
    unsafe {
        let mut set = std::mem::zeroed();
        for signal in signals {
            libc::sigaddset(&mut set, signal);
        }
        libc::pthread_sigmask(how, &set, std::ptr::null_mut());
    }
}
