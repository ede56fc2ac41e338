//! The handler of the signals that mean a crash, and how it shares them with the host's.

use super::cause::{Cause, SIGNALS};
use super::{on_error, record, signal_stack, truncated};
use crate::native::{dispositions, exit};
use crate::source::Loaded;
use crate::{arch, check};
use libc::{SA_NODEFER, SA_ONSTACK, SA_RESETHAND, SA_SIGINFO, SIG_DFL, SIG_IGN, sigaction, siginfo_t, ucontext_t};
use std::ffi::c_int;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

/// The action that each of [`SIGNALS`] had before ours was installed.
static EARLIER: [OnceLock<sigaction>; SIGNALS.len()] = [const { OnceLock::new() }; SIGNALS.len()];
/// Whether a signal has been passed to the host's handler. If another comes after that, the host recovers from faults.
static HOST_HAS_RUN: AtomicBool = AtomicBool::new(false);

pub fn install() {
    for ((signal, _), earlier) in SIGNALS.into_iter().zip(&EARLIER) {
        earlier.get_or_init(|| action_of(signal));
        set(signal, (handle as *const ()).addr());
    }
}

fn action_of(signal: c_int) -> sigaction {
    // SAFETY: zeroes are a valid `sigaction`, which says that the signal has its default action.
    dispositions::get(signal).unwrap_or(unsafe { std::mem::zeroed() })
}

fn set(signal: c_int, handler: usize) {
    // Walking a damaged stack may fault again.
    let flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER | libc::SA_RESTART;
    // SAFETY: the handler is this file's or the default.
    unsafe { dispositions::set(signal, handler, flags) };
}

extern "C" fn handle(signal: c_int, info: &mut siginfo_t, context: &mut ucontext_t) {
    // A library that restores this handler with `signal` drops `SA_SIGINFO`, so `info` is not valid. Restore the flags
    // and return, and the fault will recur.
    let action = action_of(signal);
    if action.sa_sigaction == (handle as *const ()).addr() && action.sa_flags & SA_SIGINFO == 0 {
        return set(signal, action.sa_sigaction);
    }
    if let Some(first) = record::resume_after_second_fault() {
        return die(first.signal());
    }
    let thread = signal_stack::attached_thread();
    if thread.is_some_and(|thread| truncated::recover(thread, info, context)) {
        return;
    }
    let cause = Cause::of(info, context, thread);
    let is_sent = info.si_code <= 0;
    if matches!(cause, Cause::Access { address, .. } if check::is_on() && check::explain_fault(address)) {
        return;
    }
    let (pc, frame) = (arch::signal::pc(context), arch::signal::frame_pointer(context));
    if let Some(thread) = thread.filter(|_| !is_sent) {
        // SAFETY: those are this thread's registers, and nothing recovers from a fault in compiled Java code.
        unsafe { thread.show_interrupted(pc, frame) };
    }
    let earlier = SIGNALS.iter().zip(&EARLIER).find(|((known, _), _)| *known == signal).and_then(|(_, it)| it.get());
    let earlier = dispositions::chained(signal).or(earlier.copied());
    let mut is_reported = cause == Cause::Abort && record::is_reported();
    match earlier.as_ref().map(|host| (host.sa_sigaction, host)) {
        Some((SIG_IGN, _)) if is_sent => return,
        None | Some((SIG_DFL | SIG_IGN, _)) => {}
        Some((handler, host)) => {
            // The host's handler may recover from the fault, or end the process without returning. So report before
            // calling it only if this looks like a crash: a fault in a native method, outside the host's own code.
            let is_in_java_call = thread.is_some_and(|it| !it.is_in_native() || it.frames().next().is_some());
            let is_crash = !HOST_HAS_RUN.swap(true, SeqCst) && !is_sent && !Loaded::is_same(pc, handler);
            if !is_reported && is_in_java_call && (is_crash || cause == Cause::Abort) {
                record::report(cause, Some(context));
                record::release();
                is_reported = true;
            }
            if host.sa_flags & SA_RESETHAND != 0 {
                // SAFETY: it sets no handler. Under `libjsig.so` it resets only the host's.
                unsafe { libc::signal(signal, SIG_DFL) };
            }
            // SAFETY: the host has set this handler for this signal.
            unsafe { dispositions::call(host, info, context) };
            // A handler declines a fault by restoring the default action and returning.
            if dispositions::chained(signal).unwrap_or_else(|| action_of(signal)).sa_sigaction != SIG_DFL {
                return;
            }
        }
    }
    if !is_reported {
        record::report(cause, Some(context));
        exit::run_abort_hook();
    }
    if !exit::is_aborting() {
        on_error::after_crash();
    }
    // A real fault recurs on return, so a debugger or a core file shows the original state.
    // A sent signal is raised again.
    if is_sent { die(signal) } else { set(signal, SIG_DFL) }
}

fn die(signal: c_int) {
    set(signal, SIG_DFL);
    // SAFETY: it takes any number.
    unsafe { libc::raise(signal) };
}
