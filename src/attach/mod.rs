//! The VM's side of the attach API, through which `jcmd`, `jstack`, `jmap` and mocking libraries reach it.
//!
//! A tool creates a trigger file and sends `SIGQUIT`. The VM then listens on `/tmp/.java_pidPID`, and answers one request
//! for each connection.
//!
//! - Only the VM's own user, or root, is heard: the trigger's owner and the socket's peer are checked.
//! - Booting makes no file and no thread for this.

mod listener;
mod operations;
pub mod request;
mod socket;

use crate::intrinsics::{self, AgentLoader};
use crate::native::signals::{self, Diagnostics};
use crate::native::temporary_files;
use crate::settings::options;
use std::time::Duration;

/// Most short programs have ended by then, and no tool that was started along with the VM is ready yet.
const ANNOUNCE_AFTER: Duration = Duration::from_millis(40);

/// Installs the VM's signal handlers, and lets tools ask for the listener. Their requests wait for [`open`].
pub fn install(load_agent: AgentLoader) {
    intrinsics::set_agent_loader(load_agent);
    temporary_files::remove_at_exit();
    // A tool that is not told in time that attaching is disabled sends its signal, and waits in vain.
    let announce_after = if options().monitoring.attach_disabled { Duration::ZERO } else { ANNOUNCE_AFTER };
    signals::install(Diagnostics { thread_dump: intrinsics::thread_dump, take_trigger, announce, announce_after });
}

/// Called once the class library has started, and requests can run Java.
pub fn open() {
    listener::open();
    if options().monitoring.listen_at_start {
        listener::start();
    }
}

fn take_trigger() -> bool {
    let is_asked = !options().monitoring.attach_disabled && socket::has_trigger();
    if is_asked {
        listener::start();
    }
    is_asked
}

fn announce() {
    // Where the VM does not handle `SIGQUIT`, a tool's signal could end the process.
    if signals::owns_quit() {
        listener::remove_stale_socket()
    } else {
        listener::start()
    }
    intrinsics::publish_perf_data();
}
