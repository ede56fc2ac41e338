//! The callbacks through which lower layers reach higher ones. `vm/` fills the table at boot.

use super::{Shortage, Thread, Thrown, Throws, Value};
use crate::classfile::Name;
use crate::heap::ObjRef;
use crate::metadata::{ClassRef, Code, MethodRef};
use std::sync::OnceLock;

pub struct VmCallbacks {
    /// Loads a class with the boot loader.
    pub load_boot_class: fn(&mut Thread, Name) -> Throws<ClassRef>,
    pub initialize: fn(&mut Thread, ClassRef) -> Throws<()>,
    /// Runs exactly this method, whose class is linked. The receiver is the first argument.
    pub invoke: fn(&mut Thread, MethodRef, &[Value]) -> Throws<Value>,
    /// Returns the method's code, which it creates on first use. Reaches no safepoint unless it throws.
    pub prepare: fn(&mut Thread, MethodRef) -> Throws<&'static Code>,
    /// Throws a new instance of a boot class, with a message.
    pub throw: fn(&mut Thread, &str, Option<&str>) -> Thrown,
    pub out_of_memory: fn(&mut Thread, Shortage) -> Thrown,
    /// Stores the thread's status in its `java.lang.Thread`.
    pub set_status: fn(&Thread, Status),
    /// Clears the thread's interrupt, and says whether there was one.
    pub take_interrupt: fn(&Thread) -> bool,
    /// Records in a virtual thread, which has unmounted in `Object.wait`, that it has been notified.
    pub notify_unmounted: fn(ObjRef),
}

/// The values of `Thread.threadStatus`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Runnable = 5,
    Blocked = 0x401,
    Waiting = 0x191,
    TimedWaiting = 0x1a1,
    Parked = 0x291,
    TimedParked = 0x2a1,
    Sleeping = 0xe1,
    Terminated = 2,
}

static CALLBACKS: OnceLock<VmCallbacks> = OnceLock::new();

impl VmCallbacks {
    pub fn install(self) {
        CALLBACKS.get_or_init(|| self);
    }
}

#[inline]
pub fn callbacks() -> &'static VmCallbacks {
    CALLBACKS.get().expect("boot installs the callbacks first")
}
