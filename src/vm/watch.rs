//! Connects the checker and the tracer to the native interface.

use crate::check::{self, ReturnSlot};
use crate::native::hooks::WatchHooks;
use crate::native::jni::table::Table;
use crate::trace;

pub static HOOKS: WatchHooks = WatchHooks {
    is_on: || check::is_on() || trace::is_on(),
    functions,
    is_checked: check::watches,
    checked_body: check::checked_body,
    is_traced: trace::watches,
    traced_handler: trace::downcall_handler,
    plain_handle: check::plain_handle,
    attached,
    new_tool_environment: crate::jvmti::new_environment,
    detaching: check::detaching,
    report_leaks: check::report_leaks,
    watched_memory: check::watched_memory,
    downcall: trace::watch::downcall,
    upcall: trace::watch::upcall,
};

fn functions() -> Option<&'static Table> {
    if check::is_on() {
        Some(&check::CHECKED)
    } else if trace::is_on() {
        Some(&trace::TRACED)
    } else {
        None
    }
}

/// # Safety
/// As for [`ReturnSlot::at`].
unsafe fn attached(caller: *const usize, is_daemon: bool) {
    // SAFETY: the caller's promise.
    check::attached(unsafe { ReturnSlot::at(caller) }, is_daemon);
}
