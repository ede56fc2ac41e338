//! The JDK's JMX agent, which serves the platform's beans to other processes.

use crate::mirror::{KnownMethod, known_methods, string};
use crate::settings::options;
use crate::thread::{Thread, Throws, Value, args};

known_methods! {
    "jdk/internal/module/Modules" { LOAD_MODULE = "loadModule" ""; }
    "jdk/internal/agent/Agent" {
        START = "startAgent" "()V";
        pub(super) START_LOCAL = "startLocalManagementAgent" "";
        pub(super) START_REMOTE = "startRemoteManagementAgent" "";
        pub(super) STOP_REMOTE = "stopRemoteManagementAgent" "";
        pub(super) STATUS = "getManagementAgentStatus" "";
    }
}

/// Starts the agent if the options ask for it. Called at the end of boot.
pub fn start_management_agent(thread: &mut Thread) -> Throws<()> {
    if options().wants_management_agent() {
        call(thread, &START, &[])?;
    }
    Ok(())
}

/// Calls one of the agent's methods. Its module may be outside the boot layer.
pub(super) fn call(thread: &mut Thread, method: &KnownMethod, arguments: &[Value]) -> Throws<Value> {
    let module = string::new(thread, "jdk.management.agent")?;
    LOAD_MODULE.call(thread, args![module])?;
    method.call(thread, arguments)
}
