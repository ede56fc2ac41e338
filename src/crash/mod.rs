//! Crash reports: what went wrong, with the C and the Java frames, on standard error.
//!
//! - The thread that crashed may hold any lock, `malloc`'s included. So it only records its frames, and the signal
//!   dispatcher's thread makes the text. If that fails too, the report is bare addresses.
//! - A report changes nothing else: the host's handler still runs, and the process dies of the same signal.

mod cause;
mod handler;
mod interleave;
pub mod on_error;
mod record;
mod signal_stack;
mod text;
mod truncated;

use crate::native::exit;
use crate::native::hooks::CrashHooks;
use cause::Cause;

pub static HOOKS: CrashHooks = CrashHooks {
    install_handlers: handler::install,
    prepare_thread: signal_stack::prepare_thread,
    serve: record::serve,
    wait_for_report: record::wait_for_report,
    fatal_error,
};

/// Reports the current thread's frames under `message`, and ends the process with `SIGABRT`.
fn fatal_error(message: &str) -> ! {
    record::report(Cause::Fatal(message.to_owned().leak()), None);
    exit::abort("")
}

/// Reports the frames of the current thread, which has run out of this kind of memory.
fn report_out_of_memory(kind: &'static str) {
    record::report(Cause::OutOfMemory(kind), None);
}
