//! VM shutdown, and the host's hooks for exit, abort and the VM's messages.

use super::boundary::Function;
use super::hooks;
use super::shim::Export;
use super::threads::{self, AttachError};
use crate::mirror::known_methods;
use crate::settings::options;
use crate::thread::Thread;
use parking_lot::Mutex;
use std::ffi::{c_int, c_void};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicBool, AtomicU8};

known_methods! { "java/lang/Shutdown" { SHUTDOWN = "shutdown" "()V"; } }

// Defined in `native/jio.c`. Those declared without parameters are only exported for C, and Rust never calls them.
unsafe extern "C" {
    fn sunda_set_print_hook(hook: *mut c_void);
    fn sunda_print(is_error: bool, text: *const u8, length: c_int);
    fn sunda_printf();
    fn sunda_fprintf();
    fn sunda_vfprintf();
    fn sunda_snprintf();
    fn sunda_vsnprintf();
}

pub const EXPORTS: &[Export] = &[
    ("jio_printf", Function(sunda_printf as _)),
    ("jio_fprintf", Function(sunda_fprintf as _)),
    ("jio_vfprintf", Function(sunda_vfprintf as _)),
    ("jio_snprintf", Function(sunda_snprintf as _)),
    ("jio_vsnprintf", Function(sunda_vsnprintf as _)),
];

/// The life-cycle phase of the process's one VM. It only advances.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    Absent,
    Booting,
    Running,
    Ended,
}

static PHASE: AtomicU8 = AtomicU8::new(Phase::Absent as u8);

impl Phase {
    #[inline]
    pub fn current() -> Phase {
        [Phase::Absent, Phase::Booting, Phase::Running, Phase::Ended][usize::from(PHASE.load(Acquire))]
    }

    pub fn begin(self) {
        PHASE.fetch_max(self as u8, Release);
    }
}

type ExitHook = Arc<dyn Fn(i32) + Send + Sync>;

static EXIT_HOOK: Mutex<Option<ExitHook>> = Mutex::new(None);
static ABORT_HOOK: Mutex<Option<extern "C" fn()>> = Mutex::new(None);

/// `hook` gets the status when Java ends the process. Java has stopped by then. If it returns, the process exits.
pub fn set_exit_hook(hook: impl Fn(i32) + Send + Sync + 'static) {
    *EXIT_HOOK.lock() = Some(Arc::new(hook));
}

pub fn set_abort_hook(hook: Option<extern "C" fn()>) {
    *ABORT_HOOK.lock() = hook;
}

/// # Safety
/// `hook` is null or a function like `vfprintf`, and no other thread is printing.
pub unsafe fn set_print_hook(hook: *mut c_void) {
    // SAFETY: the caller's promise.
    unsafe { sunda_set_print_hook(hook) }
}

/// Writes a message of the VM's on standard output or error, or gives it to the host's hook.
pub fn print(is_error: bool, text: &str) {
    let is_error = is_error || (Phase::current() != Phase::Absent && options().messages_to_stderr);
    // SAFETY: no more than the text's length is read.
    unsafe { sunda_print(is_error, text.as_ptr(), text.len().try_into().unwrap_or(c_int::MAX)) }
}

/// Prints `report` and ends the process with `SIGABRT`.
pub fn abort(report: &str) -> ! {
    IS_ABORTING.store(true, Release);
    if !report.is_empty() {
        print(false, report);
    }
    super::temporary_files::remove_all();
    run_abort_hook();
    std::process::abort()
}

static IS_ABORTING: AtomicBool = AtomicBool::new(false);

/// Whether [`abort`] has been called, and so reports the reason itself.
pub fn is_aborting() -> bool {
    IS_ABORTING.load(Acquire)
}

/// Runs the host's hook, at most once.
pub fn run_abort_hook() {
    let hook = ABORT_HOOK.try_lock().and_then(|mut hook| hook.take());
    if let Some(hook) = hook {
        hook();
    }
}

/// The last steps of both `halt` and `destroy`. After them no Java runs, and this thread is in the native state.
fn end(thread: &mut Thread) {
    thread.report(|listener, thread| listener.vm_ending(thread));
    (hooks::crash().wait_for_report)();
    super::temporary_files::remove_all();
    super::leaks::survey(thread);
    thread.stop_world_for_ever();
    (hooks::watch().report_leaks)();
    Phase::Ended.begin();
}

static IS_HALTING: AtomicBool = AtomicBool::new(false);

/// Whether Java is ending the process. The VM runs nothing more, but unlike one that was destroyed it still exists.
pub fn is_halting() -> bool {
    IS_HALTING.load(Acquire)
}

/// `Runtime.halt`.
pub fn halt(thread: &mut Thread, status: i32) -> ! {
    IS_HALTING.store(true, Release);
    end(thread);
    let hook = EXIT_HOOK.lock().clone();
    if let Some(hook) = hook {
        hook(status);
    }
    std::process::exit(status)
}

/// `DestroyJavaVM`: waits for the last other thread that is not a daemon, runs the shutdown hooks, and ends the VM.
pub fn destroy() -> Result<(), AttachError> {
    // SAFETY: `attach` gives the current thread.
    let thread = unsafe { threads::attach(Some("DestroyJavaVM"), false)?.into_thread() };
    if thread.frames().next().is_some() {
        return Err(AttachError::InsideJava);
    }
    thread.leave_native();
    (hooks::watch().detaching)(thread);
    threads::wait_for_others(thread);
    thread.clear_exception();
    if SHUTDOWN.call(thread, &[]).is_err() {
        thread.clear_exception();
    }
    end(thread);
    Ok(())
}
