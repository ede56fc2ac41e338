//! How the native interface reaches the layers above it. `vm/` installs these at boot, before any thread attaches.
//!
//! An unchecked crossing calls none of them.

use super::boundary::Handle;
use super::foreign::stubs::Stub;
use super::jni::table::Table;
use crate::arch::image::Image;
use crate::interpreter::{Closure, Handler};
use crate::metadata::{MethodRef, Moves};
use crate::thread::{FramePointer, Thread, Throws};
use std::ops::Range;
use std::sync::OnceLock;

/// What the interface tells the crash reporter.
pub struct CrashHooks {
    /// Sets the handlers of the signals that mean a crash.
    pub install_handlers: fn(),
    /// Called on each thread that joins the VM.
    pub prepare_thread: fn(),
    /// Called on the signal dispatcher's thread whenever it wakes.
    pub serve: fn(),
    /// Called as the VM ends.
    pub wait_for_report: fn(),
    pub fatal_error: fn(&str) -> !,
}

/// What the interface asks of the checker, the tracer and JVMTI.
pub struct WatchHooks {
    /// Whether either is on.
    pub is_on: fn() -> bool,
    /// The JNI functions that a new thread gets in place of the plain ones.
    pub functions: fn() -> Option<&'static Table>,
    /// Whether a native method runs `checked_body`. It is asked once.
    pub is_checked: fn(MethodRef) -> bool,
    pub checked_body: fn(MethodRef) -> Closure,
    /// Whether a native method runs `traced_handler`, which is told if it is synchronized. It is asked once.
    pub is_traced: fn(MethodRef) -> bool,
    pub traced_handler: fn(bool) -> Handler,
    /// Turns a checked reference into a plain one.
    pub plain_handle: fn(&Thread, u64) -> Handle,
    /// Takes where the return address of `AttachCurrentThread` is, and whether the thread is a daemon.
    pub attached: unsafe fn(*const usize, bool),
    pub detaching: fn(&mut Thread),
    /// Makes a JVMTI environment of a version, if that is supported.
    pub new_tool_environment: fn(i32) -> Option<usize>,
    /// Called as the VM ends.
    pub report_leaks: fn(),
    /// The direct buffers that the checker has not taken from `malloc`.
    pub watched_memory: fn() -> Vec<Range<usize>>,
    /// Stands in for `foreign::downcall::call` while either is on.
    pub downcall: unsafe fn(&mut Thread, FramePointer, &'static Moves) -> Throws<u64>,
    /// Stands in for `foreign::upcall::call` while either is on.
    pub upcall: unsafe fn(&mut Thread, &Stub, Image) -> Throws<u64>,
}

static WATCH: OnceLock<&WatchHooks> = OnceLock::new();
static CRASH: OnceLock<&CrashHooks> = OnceLock::new();

impl CrashHooks {
    pub fn install(&'static self) {
        CRASH.get_or_init(|| self);
    }
}

impl WatchHooks {
    pub fn install(&'static self) {
        WATCH.get_or_init(|| self);
    }
}

pub(super) fn watch() -> &'static WatchHooks {
    WATCH.get().expect("boot installs the hooks first")
}

pub(super) fn crash() -> &'static CrashHooks {
    CRASH.get().expect("boot installs the hooks first")
}
