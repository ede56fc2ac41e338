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
    /// Formats a pending crash report, if there is one. Called on the signal dispatcher's thread whenever it wakes.
    pub serve: fn(),
    /// Called as the VM ends. Waits for another thread's crash report, so that the exit does not cut it short.
    pub wait_for_report: fn(),
    pub fatal_error: fn(&str) -> !,
}

/// What the interface asks of the checker, the tracer and JVMTI.
pub struct WatchHooks {
    /// Whether the checker or the tracer is on.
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
    /// Called when a thread has attached. Takes the location of `AttachCurrentThread`'s return address, which
    /// identifies the call site, and whether the thread is a daemon.
    pub attached: unsafe fn(*const usize, bool),
    pub detaching: fn(&mut Thread),
    /// Makes a JVMTI environment of a version, if that is supported.
    pub new_tool_environment: fn(i32) -> Option<usize>,
    /// Called as the VM ends.
    pub report_leaks: fn(),
    /// The pages that the checker has mapped for direct buffers and memory segments. They are not from `malloc`, so a
    /// leak checker has to be told to scan them.
    pub watched_memory: fn() -> Vec<Range<usize>>,
    /// Replaces `foreign::downcall::call` while the checker or the tracer is on.
    pub downcall: unsafe fn(&mut Thread, FramePointer, &'static Moves) -> Throws<u64>,
    /// Replaces `foreign::upcall::call` while the checker or the tracer is on.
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
