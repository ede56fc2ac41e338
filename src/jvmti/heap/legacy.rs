//! The heap walks of JVMTI 1.0.

use super::Tags;
use super::references::{self, Edge, Place, Visitor};
use crate::heap::ObjRef;
use crate::jvmti::boundary::Context;
use crate::jvmti::error::{Error, Outcome, require};
use crate::metadata::{ClassRef, MethodId};
use crate::thread::{Local, Thread};
use std::mem::transmute;
use std::ops::ControlFlow::{self, Break, Continue};

// Each callback takes the tag of the object's class, its size and the address of its tag, and last the agent's own data.
type ObjectCallback = extern "C" fn(i64, i64, *mut i64, usize) -> i32;
type RootCallback = extern "C" fn(i32, i64, i64, *mut i64, usize) -> i32;
type StackCallback = extern "C" fn(i32, i64, i64, *mut i64, i64, i32, Option<&'static MethodId>, i32, usize) -> i32;
type ReferenceCallback = extern "C" fn(i32, i64, i64, *mut i64, i64, i32, usize) -> i32;

// What a callback may return. Any other value goes on, but not into the object.
const ABORT: i32 = 0;
const CONTINUE: i32 = 1;

// The bits of a `jvmtiHeapObjectFilter`, each of which lets objects in.
const TAGGED: i32 = 1;
const UNTAGGED: i32 = 2;

fn iterate(cx: &mut Context, class: Option<ClassRef>, filter: i32, callback: usize, data: usize) -> Outcome {
    require((TAGGED..=TAGGED | UNTAGGED).contains(&filter), Error::IllegalArgument)?;
    // SAFETY: the agent has passed null, or a function of that type.
    let callback = unsafe { transmute::<usize, Option<ObjectCallback>>(callback) }.ok_or(Error::NullPointer)?;
    cx.thread.stop_world(|thread, world| {
        let mut tags = cx.env.tags.lock();
        super::try_for_each_object(thread, world, |object| {
            let kind = if tags.get(thread, object) == 0 { UNTAGGED } else { TAGGED };
            if filter & kind == 0 || class.is_some_and(|class| !object.is_instance_of(class)) {
                return Continue(());
            }
            let class_tag = tags.of_class(thread, object);
            let result = tags.lend(thread, object, |tag| callback(class_tag, object.bytes() as i64, tag, data));
            if result == ABORT { Break(()) } else { Continue(()) }
        });
    });
    Ok(())
}

pub fn all(cx: &mut Context, filter: i32, callback: usize, data: usize) -> Outcome {
    iterate(cx, None, filter, callback, data)
}

pub fn instances(cx: &mut Context, class: ClassRef, filter: i32, callback: usize, data: usize) -> Outcome {
    iterate(cx, Some(class), filter, callback, data)
}

struct Reporter<'a> {
    thread: &'a Thread,
    tags: &'a mut Tags,
    root: Option<RootCallback>,
    stack: Option<StackCallback>,
    reference: Option<ReferenceCallback>,
    data: usize,
}

impl Visitor for Reporter<'_> {
    fn reference(&mut self, edge: Edge, from: Option<ObjRef>, to: ObjRef) -> ControlFlow<(), bool> {
        let Reporter { thread, root, stack, reference, data, .. } = *self;
        let (class_tag, size) = (self.tags.of_class(thread, to), to.bytes() as i64);
        let holder =
            if let Edge::StackLocal(place, _) | Edge::JniLocal(place) = edge { Some(place.thread) } else { from };
        let holder_tag = holder.map_or(0, |holder| self.tags.get(thread, holder));
        let result = self.tags.lend(thread, to, |tag| {
            let from_root = |kind| root.map(|callback| callback(kind, class_tag, size, tag, data));
            let from_object =
                |kind, index| reference.map(|callback| callback(kind, class_tag, size, tag, holder_tag, index, data));
            let from_stack = |kind, place: Place, slot| {
                let method = place.frame.map(|frame| frame.method);
                stack.map(|callback| callback(kind, class_tag, size, tag, holder_tag, place.depth, method, slot, data))
            };
            // The numbers are those of `jvmtiObjectReferenceKind` and `jvmtiHeapRootKind`.
            match edge {
                Edge::Class | Edge::Superclass => from_object(1, -1),
                Edge::Field(index) => from_object(2, index),
                Edge::Element(index) => from_object(3, index),
                Edge::Loader => from_object(4, -1),
                Edge::Signers => from_object(5, -1),
                Edge::ProtectionDomain => from_object(6, -1),
                Edge::Interface => from_object(7, -1),
                Edge::StaticField(index) => from_object(8, index),
                Edge::Constant(index) => from_object(9, index),
                Edge::JniGlobal => from_root(1),
                Edge::SystemClass => from_root(2),
                Edge::Monitor => from_root(3),
                Edge::StackLocal(place, slot) => from_stack(4, place, slot),
                Edge::JniLocal(place) => from_stack(5, place, -1),
                Edge::Thread => from_root(6),
            }
        });
        match result.unwrap_or(CONTINUE) {
            ABORT => Break(()),
            result => Continue(result == CONTINUE && reference.is_some()),
        }
    }
}

fn follow(cx: &mut Context, initial: Option<Local>, [root, stack, reference]: [usize; 3], data: usize) -> Outcome {
    // SAFETY: the agent has passed null, or a function of that type, for each.
    let (root, stack, reference) = unsafe {
        let root = transmute::<usize, Option<RootCallback>>(root);
        (
            root,
            transmute::<usize, Option<StackCallback>>(stack),
            transmute::<usize, Option<ReferenceCallback>>(reference),
        )
    };
    cx.thread.stop_world(|thread, world| {
        let mut reporter = Reporter { thread, tags: &mut cx.env.tags.lock(), root, stack, reference, data };
        references::follow(thread, world, initial.map(|initial| initial.get(thread)), &mut reporter);
    });
    Ok(())
}

pub fn reachable(cx: &mut Context, root: usize, stack: usize, reference: usize, data: usize) -> Outcome {
    follow(cx, None, [root, stack, reference], data)
}

pub fn reachable_from(cx: &mut Context, initial: Local, reference: usize, data: usize) -> Outcome {
    require(reference != 0, Error::NullPointer)?;
    follow(cx, Some(initial), [0, 0, reference], data)
}
