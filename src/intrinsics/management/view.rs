//! One Java thread, platform or virtual, while it is stopped.

use crate::classfile::{Access, Bci};
use crate::heap::{ObjRef, Root};
use crate::metadata::{MethodRef, Traits};
use crate::mirror::thread::{STATUS, handle};
use crate::mirror::virtual_thread::{self, CONTINUATION, VIRTUAL_THREAD};
use crate::settings::options;
use crate::thread::{Continuation, Frames, Thread, World};

pub struct View<'w> {
    pub object: ObjRef<'w>,
    /// As `Thread.threadStatus` has it.
    pub status: i32,
    /// The thread block that holds its top frame. `None` if it is unmounted, or is a carrier with a virtual thread
    /// mounted.
    pub running_on: Option<&'w Thread>,
    frames: Frames<'w>,
    entered: Vec<ObjRef<'w>>,
    /// The monitor that it is blocked or waiting on.
    pub awaited: Option<ObjRef<'w>>,
}

pub(super) fn is_shown(method: MethodRef) -> bool {
    !method.traits().contains(Traits::HIDDEN)
}

/// Every virtual thread that is alive and unmounted. Finding them takes a walk of the heap.
pub(super) fn all_unmounted<'w>(current: &'w Thread, world: &World) -> Vec<View<'w>> {
    let mut views = Vec::new();
    if let Some(class) = VIRTUAL_THREAD.if_loaded() {
        let view = |object: ObjRef<'w>| object.is_instance_of(class).then(|| View::unmounted(current, object));
        world.for_each_object(current, |object| views.extend(view(object).flatten()));
    }
    views
}

impl<'w> View<'w> {
    /// `None` unless the thread is alive.
    pub fn of(current: &'w Thread, world: &'w World, object: ObjRef<'w>) -> Option<Self> {
        if !VIRTUAL_THREAD.is_instance(object) {
            let other = world.thread(handle(object)?)?;
            return Some(View::platform(current, other, object));
        }
        let record = CONTINUATION.get(object).and_then(Continuation::of).map(std::ptr::from_ref);
        let carrier =
            world.threads().find(|other| record.is_some() && other.carried().map(std::ptr::from_ref) == record);
        carrier.map(|other| View::running(current, other, object)).or_else(|| View::unmounted(current, object))
    }

    /// The platform thread `object`, whose block is `other`.
    pub fn platform(current: &'w Thread, other: &'w Thread, object: ObjRef<'w>) -> Self {
        let running = View::running(current, other, object);
        let Some(carried) = other.carried() else { return running };
        let (frames, entered) = (carried.frames(), carried.held_monitors(current));
        View { running_on: None, frames, entered, awaited: None, ..running }
    }

    /// The virtual thread that is mounted on `other`.
    pub fn carried(current: &'w Thread, other: &'w Thread) -> Option<Self> {
        other.carried().and(other.object.get(current)).map(|object| View::running(current, other, object))
    }

    /// Whichever thread has its frames on top of `other`'s stack.
    pub fn running(current: &'w Thread, other: &'w Thread, object: ObjRef<'w>) -> Self {
        View {
            object,
            status: other.carrier.get(current).map_or(0, |carrier| STATUS.get(carrier)),
            running_on: Some(other),
            frames: other.frames(),
            entered: other.held_monitors(current),
            awaited: other.blocked_on(current),
        }
    }

    /// A virtual thread that is alive and has no frames on a carrier. One that has yet to run has none at all.
    pub fn unmounted(current: &'w Thread, object: ObjRef<'w>) -> Option<Self> {
        let (status, record) = (virtual_thread::status(object)? as i32, Continuation::of(CONTINUATION.get(object)?));
        record.is_none_or(|record| !record.is_mounted()).then(|| View {
            object,
            status,
            running_on: None,
            frames: record.map_or_else(Frames::default, Continuation::frames),
            entered: record.map_or_else(Vec::new, |record| record.held_monitors(current)),
            awaited: record.and_then(|record| record.awaited(current)),
        })
    }

    /// All of its frames, even hidden ones.
    pub fn frames(&self) -> Frames<'w> {
        self.frames.clone()
    }

    /// What its stack trace shows.
    pub fn trace(&self) -> impl Iterator<Item = (MethodRef, Option<Bci>)> + use<'w> {
        let shown = self.frames.clone().filter(|frame| is_shown(frame.method()));
        shown.take(options().max_trace_depth).map(|frame| (frame.method(), frame.bci()))
    }

    /// Each monitor that the thread has entered and not exited, newest first, with the depth of the entering frame
    /// among the frames that are `counted`. The VM does not record that frame, so it is derived from the bytecode. The
    /// depth is `None` if the bytecode does not account for all monitors, because C has entered some.
    pub fn entries(&self, counted: impl Fn(MethodRef) -> bool) -> Vec<(ObjRef<'w>, Option<usize>)> {
        let (mut places, mut place) = (Vec::new(), 0);
        for frame in self.frames.clone().filter(|_| !self.entered.is_empty()) {
            let method = frame.method();
            let in_blocks = method.bytecode().zip(frame.bci()).map_or(0, |(code, bci)| code.monitors_at(bci));
            let count = in_blocks + usize::from(method.access.contains(Access::SYNCHRONIZED));
            places.extend(std::iter::repeat_n(place, count));
            place += usize::from(counted(method));
        }
        let is_explained = places.len() >= self.entered.len();
        let entries = self.entered.iter().map(|&monitor| (monitor, places.pop().filter(|_| is_explained)));
        let mut entries: Vec<_> = entries.collect();
        entries.reverse();
        entries
    }

    /// One item for each time that it entered a monitor, except for a monitor that it is waiting on.
    pub fn owned_monitors(&self) -> impl Iterator<Item = ObjRef<'w>> {
        self.entered.iter().copied().filter(|&monitor| Some(monitor) != self.awaited)
    }
}
