//! Objects, their tags, and walks of the heap.
//!
//! A walk runs with the world stopped, and so do its callbacks.

pub mod callbacks;
pub mod legacy;
mod references;
mod tags;

use super::boundary::{Context, Input, Out};
use super::environment::Environment;
use super::error::{Error, Outcome, require};
use super::events::Event;
use super::memory;
use super::service::{self, Job};
use crate::heap::{Collection, ObjRef};
use crate::native::boundary::Handle;
use crate::thread::{Local, Thread, World};
use rustc_hash::FxHashSet;
use std::ops::ControlFlow;
pub use tags::Tags;

pub fn size(cx: &mut Context, object: Local, out: Out<i64>) -> Outcome {
    out.set(object.get(cx.thread).bytes() as i64)
}

pub fn hash_code(cx: &mut Context, object: Local, out: Out<i32>) -> Outcome {
    out.set(cx.thread.identity_hash(object.get(cx.thread)))
}

pub fn collect(cx: &mut Context) -> Outcome {
    cx.thread.collect(Collection::Full, "JvmtiEnv ForceGarbageCollection");
    service::try_flush(cx.thread);
    Ok(())
}

pub fn tag(cx: &mut Context, object: Local, out: Out<i64>) -> Outcome {
    out.set(cx.env.tags.lock().get(cx.thread, object.get(cx.thread)))
}

pub fn set_tag(cx: &mut Context, object: Local, tag: i64) -> Outcome {
    cx.env.tags.lock().set(cx.thread, object.get(cx.thread), tag);
    Ok(())
}

pub fn objects_with_tags(
    cx: &mut Context,
    tag_count: i32,
    wanted: Input<i64>,
    count: Out<i32>,
    object_list: Option<Out<*mut Handle>>,
    tag_list: Option<Out<*mut i64>>,
) -> Outcome {
    // SAFETY: the array has `tag_count` elements.
    let wanted: FxHashSet<i64> = unsafe { wanted.items(tag_count) }?.iter().copied().collect();
    require(!wanted.contains(&0), Error::IllegalArgument)?;
    let (objects, tags): (Vec<_>, Vec<_>) = {
        let all = cx.env.tags.lock();
        all.iter(cx.thread)
            .filter(|(_, tag)| wanted.contains(tag))
            .map(|(object, tag)| (cx.thread.local(object), tag))
            .unzip()
    };
    count.set(tags.len() as i32)?;
    object_list.map_or(Ok(()), |list| list.set(memory::array(&cx.handles(objects))?))?;
    tag_list.map_or(Ok(()), |list| list.set(memory::array(&tags)?))
}

/// Drops the tags of the objects that a collection has just freed, and queues their events.
pub fn sweep_tags(current: &Thread) {
    for env in Environment::all() {
        env.tags.lock().sweep(current, |tag| {
            if Event::ObjectFree.is_enabled() {
                service::submit(Job {
                    event: Event::ObjectFree,
                    env: Some(env),
                    arguments: vec![tag as u64],
                    mirror: None,
                });
            }
        });
    }
}

/// Whether this is the mirror that keeps a later version of a class loaded. Neither Java nor an agent may see one.
fn is_version(object: ObjRef) -> bool {
    object.mirrored().is_some_and(|class| class.redefines.is_some())
}

/// Visits the objects that Java could see, reachable or not, until `visit` breaks.
fn try_for_each_object(thread: &Thread, world: &World, mut visit: impl FnMut(ObjRef) -> ControlFlow<()>) {
    let mut has_ended = false;
    world.for_each_object(thread, |object| {
        has_ended = has_ended || !is_version(object) && visit(object).is_break();
    });
}
