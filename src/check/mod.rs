//! The JNI checker, `-Xcheck:jni`. `docs/rules.md` is the user's view.
//!
//! - The checked table wraps the *plain* (unchecked) one: it checks a call, converts its own references (*tickets*) to
//!   plain handles, and calls the plain function.
//! - The JDK's native methods and agents are not checked. Their calls go straight on to the plain table.
//! - Every check happens at a call site, which is looked up by return address and remembers what it has reported.
//! - If an error's rule has been allowed and the call cannot be carried out, the call is skipped and returns zero.

mod agents;
mod arenas;
mod arguments;
mod attachment;
mod buffers;
mod call;
mod copy;
mod critical;
mod downcall;
mod entry;
mod expected;
mod finding;
pub mod foreign;
mod globals;
mod ids;
mod loans;
mod locals;
mod members;
mod monitors;
mod provoke;
mod quarantine;
mod references;
mod signature;
mod site;
mod state;
mod system_code;

pub use agents::{field_for_agent, local_for_agent, method_for_agent, run_callback};
pub use attachment::{attached, detaching};
pub use buffers::watched_memory;
pub use buffers::{allocate_buffer, free_buffer};
pub use call::call_plain;
pub use downcall::{checked_body, watches};
pub use entry::{CHECKED, route_variadics};
pub use finding::ERROR_STATUS;
pub use quarantine::explain_fault;
pub use references::plain_handle;
pub use site::SiteCache;
pub use site::{Owner, ReturnSlot, Site};

use crate::settings::options;
use crate::thread::{Thread, Throws};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// The ID of the process that has yet to report its leaks, or 0. It keeps the child of a `fork` from reporting them.
static OWES_LEAKS: AtomicU32 = AtomicU32::new(0);

#[inline]
pub fn is_on() -> bool {
    options().check.is_on
}

/// Called once, before any C runs. It runs `bootstrap`, which makes the VM's first objects. If the option to move
/// objects is on, the filler is allocated before those.
pub fn start(thread: &mut Thread, bootstrap: fn(&mut Thread) -> Throws<()>) -> Throws<()> {
    /// For a host that exits with the VM still running.
    extern "C" fn at_exit() {
        report_leaks();
    }
    if is_on() {
        entry::install();
        OWES_LEAKS.store(std::process::id(), Relaxed);
        // SAFETY: the function stays loaded.
        unsafe { libc::atexit(at_exit) };
    }
    if is_on() && options().check.moves_objects {
        provoke::allocate_filler(thread, bootstrap)
    } else {
        bootstrap(thread)
    }
}

/// Reports what C still holds as the VM ends. It does not touch the heap.
pub fn report_leaks() {
    if OWES_LEAKS.swap(0, Relaxed) == std::process::id() {
        let mut findings = loans::leaks();
        findings.extend(globals::leaks());
        finding::publish_all(findings);
    }
}
