//! How the native interface reaches the layers above it. `vm/` installs these at boot, before any thread attaches.
//!
//! An unchecked crossing calls none of them.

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

static CRASH: OnceLock<&CrashHooks> = OnceLock::new();

impl CrashHooks {
    pub fn install(&'static self) {
        CRASH.get_or_init(|| self);
    }
}

pub(super) fn crash() -> &'static CrashHooks {
    CRASH.get().expect("boot installs the hooks first")
}
