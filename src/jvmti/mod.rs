//! JVMTI, the interface for agents and debuggers. `docs/agents.md` is the user's view.
//!
//! - `table` declares each function once, with its phases and its capability. `boundary` checks those, and the arguments.
//! - The VM reports to `listener`, through `thread::listener`. Nothing is reported until there is an agent.
//! - Other threads are examined and changed only while they are stopped.
//! - No lock of this layer is held across a safepoint or a callback, except where its comment says so.

mod agents;
mod allocations;
mod boundary;
mod breakpoints;
mod capabilities;
mod claims;
mod classes;
mod compiled_code;
mod debugger;
mod diversions;
mod environment;
mod error;
mod events;
mod frames;
mod groups;
#[cfg(test)]
mod header_test;
mod heap;
mod jni_table;
mod listener;
mod locals;
mod members;
mod memory;
mod modules;
mod monitors;
mod phase;
mod raw_monitors;
mod redefinition;
mod service;
mod suspension;
mod system;
mod table;
mod thread_records;
mod threads;

pub use agents::{AgentError, attach_agent, forbids_start_up_cache, load_agents};
pub use environment::new_environment;
pub use phase::{announce_early_start, announce_live, announce_start};
