//! `java.lang.Thread`. From JDK 21 on, some of its fields are in a holder object.

use super::{KnownField, Object, known_classes, known_fields, string};
use crate::heap::{Element, ObjRef, Root};
use crate::thread::{Handshake, Status, Thread, ThreadHandle};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::fence;

known_classes! { pub THREAD = "java/lang/Thread"; }

known_fields! {
    "java/lang/Thread" {
        EETOP: i64 = "eetop";
        pub INTERRUPTED: u8 = "interrupted";
        HOLDER: Object = "holder";
        pub NAME: Object = "name";
        pub ID: i64 = "tid";
    }
}

/// A field that is either in the thread or in its holder.
pub struct Setting<T>(KnownField<T>, KnownField<T>);

pub static STATUS: Setting<i32> = Setting::new("threadStatus");
pub static DAEMON: Setting<u8> = Setting::new("daemon");
pub static PRIORITY: Setting<i32> = Setting::new("priority");
pub static GROUP: Setting<Object> = Setting::new("group");
pub static STACK_SIZE: Setting<i64> = Setting::new("stackSize");

impl<T> Setting<T> {
    const fn new(name: &'static str) -> Self {
        Setting(KnownField::new("java/lang/Thread", name), KnownField::new("java/lang/Thread$FieldHolder", name))
    }

    /// `None` for a virtual thread, and for one whose constructor has not got that far.
    fn place<'t>(&self, thread: ObjRef<'t>) -> Option<(&KnownField<T>, ObjRef<'t>)> {
        if self.0.exists() { Some((&self.0, thread)) } else { Some((&self.1, HOLDER.get(thread)?)) }
    }
}

impl Setting<Object> {
    pub fn get_ref<'t>(&self, thread: ObjRef<'t>) -> Option<ObjRef<'t>> {
        self.place(thread).and_then(|(field, object)| field.get(object))
    }
}

impl<T: Element> Setting<T> {
    pub fn get(&self, thread: ObjRef) -> T {
        self.place(thread).map_or(T::default(), |(field, object)| field.get(object))
    }

    pub fn set(&self, thread: ObjRef, value: T) {
        if let Some((field, object)) = self.place(thread) {
            field.set(object, value);
        }
    }
}

/// The VM's side of a thread that is alive.
pub fn handle(thread: ObjRef) -> Option<ThreadHandle> {
    // SAFETY: only `set_handle` writes the field.
    unsafe { ThreadHandle::at(EETOP.get(thread) as usize) }
}

/// Stops a platform thread for the rest of a handshake, and gives its block. `None` unless it is alive.
pub fn stop<'h>(current: &Thread, handshake: &'h Handshake, thread: ObjRef) -> Option<&'h Thread> {
    let block = handshake.stop(handle(thread)?)?;
    (block.carrier.get(current) == Some(thread) && handle(thread).is_some()).then_some(block)
}

pub fn set_handle(thread: ObjRef, handle: Option<ThreadHandle>) {
    EETOP.set(thread, handle.map_or(0, ThreadHandle::address) as i64);
    fence(SeqCst);
}

pub fn set_status(thread: &Thread, status: Status) {
    match status {
        Status::Runnable | Status::Terminated => {}
        Status::Blocked => _ = thread.shared.times_blocked.fetch_add(1, Relaxed),
        _ => _ = thread.shared.times_waited.fetch_add(1, Relaxed),
    }
    thread.shared.contention.enter(status);
    if let Some(object) = thread.carrier.get(thread) {
        STATUS.set(object, status as i32);
    }
}

/// Sets a platform thread's interrupt.
pub fn interrupt(thread: ObjRef) {
    INTERRUPTED.set(thread, 1);
    fence(SeqCst);
    wake(thread);
}

/// Ends any sleep, wait or park of a platform thread, so that it sees its interrupt.
pub fn wake(thread: ObjRef) {
    if let Some(handle) = handle(thread) {
        handle.signal.set();
        handle.permit.set();
    }
}

pub fn is_interrupted(thread: &Thread) -> bool {
    thread.carrier.get(thread).is_some_and(|object| INTERRUPTED.get(object) != 0)
}

/// Clears the thread's interrupt, and says whether there was one.
pub fn take_interrupt(thread: &Thread) -> bool {
    let was_interrupted = is_interrupted(thread);
    if let Some(object) = thread.carrier.get(thread).filter(|_| was_interrupted) {
        INTERRUPTED.set(object, 0);
        fence(SeqCst);
    }
    was_interrupted
}

pub fn name_of(object: ObjRef) -> String {
    NAME.get(object).map(string::to_rust).unwrap_or_default()
}

/// Most virtual threads have no name, and so are called `#ID`.
pub fn label_of(object: ObjRef) -> String {
    Some(name_of(object)).filter(|name| !name.is_empty()).unwrap_or_else(|| format!("#{}", ID.get(object)))
}
