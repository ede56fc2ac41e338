//! Stores that a debugger has made to the local variables of compiled frames. Such a frame is marked for deoptimization,
//! and the stores are applied to the interpreter frames that replace it.

use crate::heap::{Global, ObjRef, Reach};
use crate::thread::{Frame, FramePointer, Register, Thread, Value};
use parking_lot::Mutex;

/// A [`Value`] that outlives every scope.
#[derive(Clone, Copy)]
pub enum KeptValue {
    Object(Global),
    /// A primitive, or null.
    Other(Value),
}

// SAFETY: `Other` never holds a local, and any thread may use a global reference.
unsafe impl Send for KeptValue {}

impl KeptValue {
    pub fn new(thread: &Thread, value: Value) -> KeptValue {
        match value.object() {
            Some(object) => KeptValue::Object(thread.globals.create(Reach::Strong, object.get(thread))),
            None => KeptValue::Other(value),
        }
    }

    /// Moves the value to the current segment. No copy of `self` may be used afterwards.
    pub fn release(self, thread: &Thread) -> Value {
        match self {
            KeptValue::Object(global) => {
                let object = thread.local_or_null(global.get(thread));
                thread.globals.delete(Reach::Strong, global);
                object.into()
            }
            KeptValue::Other(value) => value,
        }
    }
}

struct Store {
    /// As [`Frame::position`] gives it.
    position: (FramePointer, usize),
    register: u16,
    value: KeptValue,
}

/// Oldest first.
static STORES: Mutex<Vec<Store>> = Mutex::new(Vec::new());

/// Sets a register of any frame. False if the frame is compiled, and cannot be deoptimized where it is.
///
/// # Safety
/// The frame is the current thread's or is on a stack that is not running, and the register holds a value of that kind.
pub unsafe fn set_register(current: &Thread, frame: &Frame, register: u16, value: Value) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        if !frame.is_compiled() {
            frame.pointer.set(Register::new(register), value.to_register(current));
        } else if frame.deoptimize() {
            STORES.lock().push(Store { position: frame.position(), register, value: KeptValue::new(current, value) });
        } else {
            return false;
        }
    }
    true
}

/// As [`Frame::registers`], with the stores that have yet to be applied.
pub fn registers<'t>(current: &'t Thread, frame: &Frame) -> Vec<(u64, Option<ObjRef<'t>>)> {
    let mut registers = frame.registers(current);
    for store in STORES.lock().iter().filter(|store| frame.is_compiled() && store.position == frame.position()) {
        registers[usize::from(store.register)] = match store.value {
            KeptValue::Object(global) => (0, global.get(current)),
            KeptValue::Other(value) => (value.to_register(current), None),
        };
    }
    registers
}

/// Removes the stores for a compiled frame. Each comes with its depth of inlining and its register.
pub(super) fn take(thread: &Thread, frame: FramePointer) -> Vec<(usize, u16, Value)> {
    let mut stores = STORES.lock();
    let own = stores.extract_if(.., |store| store.position.0 == frame);
    own.map(|store| (store.position.1, store.register, store.value.release(thread))).collect()
}
