//! Which threads own, want and wait on Java's monitors.

use super::boundary::{Context, Out};
use super::error::Outcome;
use super::threads::{self, JavaThread};
use super::{frames, memory};
use crate::heap::ObjRef;
use crate::intrinsics::management::view::View;
use crate::native::boundary::Handle;
use crate::settings::jdk;
use crate::thread::{Local, Status, Thread};

/// Each monitor that the thread owns, newest first, and the depth of the frame that last entered it. That is -1 if C did.
fn owned_by(cx: &mut Context, target: JavaThread) -> Outcome<Vec<(Handle, i32)>> {
    let owned = target.inspect(cx.thread, |current, view| {
        let hidden = view.frames().count() - frames::visible(view).count();
        let mut owned: Vec<(ObjRef, i32)> = Vec::new();
        for (monitor, depth) in view.entries(|_| true) {
            if Some(monitor) != view.awaited && owned.iter().all(|entry| entry.0 != monitor) {
                owned.push((monitor, depth.map_or(-1, |depth| depth.saturating_sub(hidden) as i32)));
            }
        }
        Ok(owned.into_iter().map(|(monitor, depth)| (current.local(monitor), depth)).collect::<Vec<_>>())
    })?;
    Ok(owned.into_iter().map(|(monitor, depth)| (cx.handle(monitor), depth)).collect())
}

pub fn owned(cx: &mut Context, target: JavaThread, count: Out<i32>, list: Out<*mut Handle>) -> Outcome {
    memory::put_list(count, list, &owned_by(cx, target)?.into_iter().map(|(monitor, _)| monitor).collect::<Vec<_>>())
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct MonitorDepth {
    monitor: Handle,
    depth: i32,
}

pub fn owned_with_depths(
    cx: &mut Context,
    target: JavaThread,
    count: Out<i32>,
    list: Out<*mut MonitorDepth>,
) -> Outcome {
    let owned = owned_by(cx, target)?.into_iter().map(|(monitor, depth)| MonitorDepth { monitor, depth });
    memory::put_list(count, list, &owned.collect::<Vec<_>>())
}

fn is_in_wait(view: &View) -> bool {
    view.status == Status::Waiting as i32 || view.status == Status::TimedWaiting as i32
}

/// Before JDK 25, a thread in `Object.wait` also counts as contending for the monitor.
fn is_contending(view: &View) -> bool {
    !is_in_wait(view) || !jdk().release.has_jvmti_25_rules()
}

pub fn contended(cx: &mut Context, target: JavaThread, out: Out<Handle>) -> Outcome {
    let monitor = target
        .inspect(cx.thread, |current, view| Ok(current.local_or_null(view.awaited.filter(|_| is_contending(view)))))?;
    out.set(cx.handle(monitor))
}

#[repr(C)]
pub struct MonitorUsage {
    owner: Handle,
    entry_count: i32,
    contender_count: i32,
    contenders: *mut Handle,
    waiter_count: i32,
    waiters: *mut Handle,
}

#[derive(Default)]
struct Users {
    owner: Option<Local>,
    entries: usize,
    contenders: Vec<Local>,
    waiters: Vec<Local>,
}

impl Users {
    fn add(&mut self, current: &Thread, view: &View, monitor: ObjRef) {
        let entries = view.owned_monitors().filter(|&owned| owned == monitor).count();
        if entries != 0 {
            (self.owner, self.entries) = (Some(current.local(view.object)), entries);
        }
        if view.awaited == Some(monitor) {
            self.contenders.extend(is_contending(view).then(|| current.local(view.object)));
            self.waiters.extend(is_in_wait(view).then(|| current.local(view.object)));
        }
    }
}

/// As the specification says, it counts only platform threads.
pub fn usage(cx: &mut Context, monitor: Local, out: Out<MonitorUsage>) -> Outcome {
    let mut users = Users::default();
    cx.thread.stop_world(|current, world| {
        for view in threads::visible(current, world).into_iter().filter_map(|object| View::of(current, world, object)) {
            users.add(current, &view, monitor.get(current));
        }
    });
    out.set(MonitorUsage {
        owner: cx.handle(users.owner),
        entry_count: users.entries as i32,
        contender_count: users.contenders.len() as i32,
        contenders: memory::array(&cx.handles(users.contenders))?,
        waiter_count: users.waiters.len() as i32,
        waiters: memory::array(&cx.handles(users.waiters))?,
    })
}
