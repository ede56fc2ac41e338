//! `FollowReferences` and `IterateThroughHeap`.

use super::Tags;
use super::references::{self, Edge, Place, Visitor, numbered_fields};
use crate::classfile::Type;
use crate::heap::ObjRef;
use crate::jvmti::boundary::{Context, Input};
use crate::jvmti::error::Outcome;
use crate::metadata::{ARRAY_ELEMENTS, ClassRef, MethodId};
use crate::mirror::thread::ID;
use crate::mirror::{boxes, string};
use crate::thread::{Local, Thread};
use std::ops::ControlFlow::{self, Break, Continue};

/// The start of a `jvmtiHeapCallbacks`. Each callback's last parameter is the agent's own data.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Callbacks {
    object: Option<extern "C" fn(i64, i64, *mut i64, i32, usize) -> i32>,
    reference: Option<ReferenceCallback>,
    field: Option<FieldCallback>,
    array: Option<extern "C" fn(i64, i64, *mut i64, i32, i32, usize, usize) -> i32>,
    string: Option<extern "C" fn(i64, i64, *mut i64, *const u16, i32, usize) -> i32>,
}

type ReferenceCallback = extern "C" fn(i32, *const Detail, i64, i64, i64, *mut i64, *mut i64, i32, usize) -> i32;
type FieldCallback = extern "C" fn(i32, *const Detail, i64, *mut i64, u64, i32, usize) -> i32;

/// A `jvmtiHeapReferenceInfo`. Its members overlap so that one struct serves for all: an index is in the low half of the first
/// word, and a JNI local's details are the start of a stack local's.
#[derive(Default)]
#[repr(C)]
struct Detail {
    index_or_thread_tag: i64,
    thread_id: i64,
    depth: i32,
    method: Option<&'static MethodId>,
    location: i64,
    slot: i32,
    reserved: [i64; 2],
}

// What a callback may return.
const VISIT_OBJECTS: i32 = 0x100;
const ABORT: i32 = 0x8000;

// The bits of a filter, each of which leaves objects out.
const TAGGED: i32 = 0x4;
const UNTAGGED: i32 = 0x8;
const CLASS_TAGGED: i32 = 0x10;
const CLASS_UNTAGGED: i32 = 0x20;

const FIELD: i32 = 2;
const STATIC_FIELD: i32 = 8;

struct Reporter<'a> {
    thread: &'a Thread,
    tags: &'a mut Tags,
    filter: i32,
    class: Option<ClassRef>,
    callbacks: Callbacks,
    data: usize,
}

fn unless_aborted(result: i32) -> ControlFlow<(), i32> {
    if result & ABORT == 0 { Continue(result) } else { Break(()) }
}

/// -1 for anything but an array.
fn length_of(object: ObjRef) -> i32 {
    object.length().map_or(-1, |length| length as i32)
}

impl Detail {
    fn index(index: i32) -> Detail {
        Detail { index_or_thread_tag: index.into(), ..Detail::default() }
    }
}

impl Reporter<'_> {
    /// Calls a callback with the tag of the object's class and the address of its own tag, unless the filters leave it out.
    fn report(&mut self, object: ObjRef, callback: impl FnOnce(i64, *mut i64) -> i32) -> ControlFlow<(), i32> {
        if self.class.is_some_and(|class| class != object.class()) {
            return Continue(VISIT_OBJECTS);
        }
        let class_tag = self.tags.of_class(self.thread, object);
        let own = if self.tags.get(self.thread, object) == 0 { UNTAGGED } else { TAGGED };
        if self.filter & (own | if class_tag == 0 { CLASS_UNTAGGED } else { CLASS_TAGGED }) != 0 {
            return Continue(VISIT_OBJECTS);
        }
        unless_aborted(self.tags.lend(self.thread, object, |tag| callback(class_tag, tag)))
    }

    fn locate(&self, place: Place, slot: i32) -> Detail {
        Detail {
            index_or_thread_tag: self.tags.get(self.thread, place.thread),
            thread_id: ID.get(place.thread),
            depth: place.depth,
            method: place.frame.map(|frame| frame.method),
            location: place.frame.map_or(-1, |frame| frame.location),
            slot,
            reserved: [0; _],
        }
    }

    /// The `jvmtiHeapReferenceKind`, and the details if that kind has any.
    fn describe(&self, edge: Edge) -> (i32, Option<Detail>) {
        match edge {
            Edge::Class => (1, None),
            Edge::Field(index) => (FIELD, Some(Detail::index(index))),
            Edge::Element(index) => (3, Some(Detail::index(index))),
            Edge::Loader => (4, None),
            Edge::Signers => (5, None),
            Edge::ProtectionDomain => (6, None),
            Edge::Interface => (7, None),
            Edge::StaticField(index) => (STATIC_FIELD, Some(Detail::index(index))),
            Edge::Constant(index) => (9, Some(Detail::index(index))),
            Edge::Superclass => (10, None),
            Edge::JniGlobal => (21, None),
            Edge::SystemClass => (22, None),
            Edge::Monitor => (23, None),
            Edge::StackLocal(place, slot) => (24, Some(self.locate(place, slot))),
            Edge::JniLocal(place) => (25, Some(self.locate(place, 0))),
            Edge::Thread => (26, None),
        }
    }

    fn iterate(&mut self, object: ObjRef) -> ControlFlow<()> {
        if let Some(callback) = self.callbacks.object {
            let data = self.data;
            self.report(object, |class_tag, tag| {
                callback(class_tag, object.bytes() as i64, tag, length_of(object), data)
            })?;
        }
        self.contents(object)
    }
}

impl Visitor for Reporter<'_> {
    fn reference(&mut self, edge: Edge, from: Option<ObjRef>, to: ObjRef) -> ControlFlow<(), bool> {
        let Some(callback) = self.callbacks.reference else { return Continue(true) };
        let (thread, data, (kind, detail)) = (self.thread, self.data, self.describe(edge));
        let detail = detail.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
        let from_class_tag = from.map_or(0, |from| self.tags.of_class(thread, from));
        let before = from.map_or(0, |from| self.tags.get(thread, from));
        let mut from_tag = before;
        let result = self.report(to, |class_tag, tag| {
            let from_tag = match from {
                None => std::ptr::null_mut(),
                Some(from) if from == to => tag,
                Some(_) => &raw mut from_tag,
            };
            callback(kind, detail, class_tag, from_class_tag, to.bytes() as i64, tag, from_tag, length_of(to), data)
        });
        if let Some(from) = from.filter(|_| from_tag != before) {
            self.tags.set(thread, from, from_tag);
        }
        Continue(result? & VISIT_OBJECTS != 0)
    }

    /// Reports the primitive values in an object.
    fn contents(&mut self, object: ObjRef) -> ControlFlow<()> {
        let (data, size) = (self.data, object.bytes() as i64);
        if let Some(callback) = self.callbacks.field {
            for (index, field) in numbered_fields(object).filter(|(_, field)| field.ty != Type::Reference) {
                let (kind, detail) = (if field.is_static() { STATIC_FIELD } else { FIELD }, Detail::index(index));
                let value = boxes::read(self.thread, object, field.offset, field.ty).to_register(self.thread);
                self.report(object, |class_tag, tag| {
                    callback(kind, &detail, class_tag, tag, value, field.ty as i32, data)
                })?;
            }
        }
        if let Some(callback) = self.callbacks.string.filter(|_| string::STRING.is_instance(object)) {
            let mut units = vec![0; string::text(object).len()];
            string::text(object).copy_to(&mut units);
            self.report(object, |class_tag, tag| {
                callback(class_tag, size, tag, units.as_ptr(), units.len() as i32, data)
            })?;
        }
        if let Some((callback, ty)) =
            self.callbacks.array.zip(object.class().element_type().filter(|&ty| ty != Type::Reference))
        {
            let elements = object.address() + ARRAY_ELEMENTS;
            self.report(object, |class_tag, tag| {
                callback(class_tag, size, tag, length_of(object), ty as i32, elements, data)
            })?;
        }
        Continue(())
    }
}

pub fn follow_references(
    cx: &mut Context,
    filter: i32,
    class: Option<ClassRef>,
    initial: Option<Local>,
    callbacks: Input<Callbacks>,
    data: usize,
) -> Outcome {
    cx.thread.stop_world(|thread, world| {
        let mut reporter =
            Reporter { thread, tags: &mut cx.env.tags.lock(), filter, class, callbacks: callbacks.read(), data };
        references::follow(thread, world, initial.map(|initial| initial.get(thread)), &mut reporter);
    });
    Ok(())
}

pub fn iterate(
    cx: &mut Context,
    filter: i32,
    class: Option<ClassRef>,
    callbacks: Input<Callbacks>,
    data: usize,
) -> Outcome {
    cx.thread.stop_world(|thread, world| {
        let mut reporter =
            Reporter { thread, tags: &mut cx.env.tags.lock(), filter, class, callbacks: callbacks.read(), data };
        super::try_for_each_object(thread, world, |object| reporter.iterate(object));
    });
    Ok(())
}
