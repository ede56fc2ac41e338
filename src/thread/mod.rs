//! A thread of the VM: its three private data areas (JVMS 2.5), its handles, safepoints and monitors.
//!
//! Whatever can collect takes `&mut Thread`, and a raw reference borrows `&Thread`, so one that is kept
//! across a collection does not compile. A [`Local`] is a root that lasts until its scope ends, which no type checks.

mod allocation;
mod block;
mod callbacks;
mod collection;
mod contention;
mod continuation;
mod control;
mod event;
mod failure;
mod frame;
mod invalidation;
pub mod listener;
mod locals;
mod lock_list;
mod monitor;
pub mod offsets;
mod queues;
mod safepoint;
pub mod sampling;
mod serial;
mod slabs;
mod stacks;
mod stubs;
mod transition;
mod unmounted;
mod value;
mod walk;

pub use allocation::Shortage;
pub use block::{Thread, ThreadHandle};
pub use callbacks::{Status, VmCallbacks, callbacks};
pub use collection::{COLLECTION_OBSERVER, wait_for_pending_references};
pub use contention::Contention;
pub use continuation::Continuation;
pub use event::Event;
pub(crate) use failure::throw;
pub use failure::{Exception, Thrown, Throws};
pub use frame::{FramePointer, Register};
pub use locals::Local;
pub use safepoint::{Handshake, POLLS, World, use_membarrier};
pub use stacks::{JvmStack, NativeStack, PcRegister};
pub use stubs::{bridge, call_in, call_out};
pub use value::Value;
pub(crate) use value::args;
pub use walk::{CompiledFrame, Frame, Frames};
