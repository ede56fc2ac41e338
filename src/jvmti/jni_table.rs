//! Replacing JNI's function table: for an agent that intercepts functions, and to see C's uses of watched fields.
//!
//! A VM in which neither has happened keeps the usual table, so its field functions test nothing.

use super::boundary::{Context, Input, Out, with_attached_thread};
use super::error::Outcome;
use super::{breakpoints, debugger, memory};
use crate::arch::trampolines;
use crate::classfile::Type;
use crate::metadata::FieldId;
use crate::native::boundary::{Function, Handle};
use crate::native::jni::table::{self, Table};
use crate::settings::jdk;
use crate::thread::{Thread, Value};
use parking_lot::Mutex;
use std::ffi::c_void;
use std::ops::Range;
use std::sync::LazyLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const SLOTS: usize = size_of::<Table>() / size_of::<Function>();

/// The functions as agents see and set them.
// SAFETY: `functions` returns the address of a table, which no agent has replaced when this first runs.
static CHOSEN: LazyLock<Mutex<Table>> = LazyLock::new(|| Mutex::new(unsafe { *table::functions().cast::<Table>() }));

/// What C calls: those, with the field functions wrapped while any field is watched.
static INSTALLED: [AtomicUsize; SLOTS] = [const { AtomicUsize::new(0) }; _];

/// The slots of the getters and of the setters, for instance fields and for static ones.
const GETTERS: [Range<usize>; 2] = [95..104, 145..154];
const SETTERS: [Range<usize>; 2] = [104..113, 154..163];

macro_rules! watchers {
    ($($slot:literal)*) => { [$(($slot, Function(watch_field::<$slot> as *const ()))),*] };
}

static WATCHERS: [(usize, Function); 36] = watchers!(
    95 96 97 98 99 100 101 102 103 104 105 106 107 108 109 110 111 112
    145 146 147 148 149 150 151 152 153 154 155 156 157 158 159 160 161 162
);

/// Stands in for any of the field functions. It ends in a jump, so that the checker sees C's own return address.
#[unsafe(naked)]
unsafe extern "C" fn watch_field<const SLOT: usize>() {
    trampolines::observe_and_forward!(report_use::<SLOT>)
}

/// Has the arguments of any field function, since it takes both an integer and a floating-point register.
/// Returns the function that C has meant to call.
unsafe extern "C" fn report_use<const SLOT: usize>(
    _env: *mut c_void,
    object: Handle,
    id: Option<&'static FieldId>,
    integer: u64,
    float: f64,
) -> *const () {
    debug_assert!(GETTERS.iter().chain(&SETTERS).any(|slots| slots.contains(&SLOT)));
    let is_store = SETTERS.iter().any(|slots| slots.contains(&SLOT));
    let _ = with_attached_thread(|thread| {
        let Some(field) = id.and_then(FieldId::field) else { return };
        let value = is_store.then(|| match field.ty {
            // SAFETY: C passes a reference to set such a field.
            Type::Reference => unsafe { Handle::from_bits(integer) }.rooted(thread).into(),
            Type::Float | Type::Double => Value::primitive(field.ty, float.to_bits()),
            ty => super::locals::narrow(Value::primitive(ty, integer), ty),
        });
        debugger::field_used(thread, field, object.rooted(thread).filter(|_| !field.is_static()), value);
    });
    CHOSEN.lock()[SLOT].0
}

/// Points every `JNIEnv` at the functions that should be in use now.
pub fn install(thread: &mut Thread) {
    thread.stop_world(|_, world| {
        let mut functions = *CHOSEN.lock();
        for &(slot, watcher) in WATCHERS.iter().filter(|_| breakpoints::has_watches()) {
            functions[slot] = watcher;
        }
        for (slot, function) in INSTALLED.iter().zip(functions) {
            slot.store(function.0.expose_provenance(), Relaxed);
        }
        table::REPLACEMENT.store(INSTALLED.as_ptr().cast_mut().cast(), Relaxed);
        for block in world.threads().filter(|block| !block.jni_functions.get().is_null()) {
            block.jni_functions.set(table::functions());
        }
    });
}

pub fn set(cx: &mut Context, functions: Input<Function>) -> Outcome {
    // SAFETY: the agent passes a table of the size that this JDK's `jni.h` declares.
    let functions = unsafe { functions.items(jdk().release.jni_slots().into()) }?;
    CHOSEN.lock()[..functions.len()].copy_from_slice(functions);
    install(cx.thread);
    Ok(())
}

pub fn get(_: &mut Context, out: Out<*mut Function>) -> Outcome {
    out.set(memory::array(&*CHOSEN.lock())?)
}
