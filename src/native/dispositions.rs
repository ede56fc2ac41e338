//! Setting signal dispositions, with or without the JDK's signal-chaining library `libjsig.so`.
//!
//! Where that library is preloaded, it interposes on `sigaction`. Once the VM has *claimed* a signal, the library
//! records the handlers that others set for it instead of installing them, and the VM's own handler chains to them.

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

/// The action that other code last set for a claimed signal. `None` without `libjsig.so`. Async-signal-safe.
pub fn chained(signal: c_int) -> Option<sigaction> {
    // SAFETY: the result is null, or points into the library's table.
    CHAINED.get().and_then(|get| unsafe { get(signal).as_ref() }).copied()
}

/// The signal's current action, or `None` for an invalid number. Async-signal-safe.
pub fn get(signal: c_int) -> Option<sigaction> {
    exchange(signal, None)
}

/// Sets a handler, `SIG_DFL` or `SIG_IGN`, and returns the previous action. Async-signal-safe.
///
/// # Safety
/// A handler's signature matches `flags` (`SA_SIGINFO` or not).
pub unsafe fn set(signal: c_int, handler: sighandler_t, flags: c_int) -> Option<sigaction> {
    // SAFETY: zeroes are a valid `sigaction`.
    let blank: sigaction = unsafe { std::mem::zeroed() };
    exchange(signal, Some(&sigaction { sa_sigaction: handler, sa_flags: flags, ..blank }))
}

fn exchange(signal: c_int, new: Option<&sigaction>) -> Option<sigaction> {
    // Bypass `libjsig.so` only for a claimed signal:
    // sanitizers interpose on `sigaction` too, and must see the handlers.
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

/// Calls a chained handler from within one of ours, with the signal mask that it asked for.
///
/// # Safety
/// `action` [`has_handler`], and is what the system or [`chained`] gave for this signal.
pub unsafe fn call(action: &sigaction, info: &mut siginfo_t, context: &mut ucontext_t) {
    let signal = info.si_signo;
    let mut mask = action.sa_mask;
    // SAFETY: a handler that takes only the signal ignores the other arguments. The kernel restores the mask when our
    // own handler returns.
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
