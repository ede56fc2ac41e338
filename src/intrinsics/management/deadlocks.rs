//! Which thread waits for which, through monitors and `java.util.concurrent` locks.

use super::threads::living;
use super::view::View;
use crate::heap::ObjRef;
use crate::mirror::thread::THREAD;
use crate::mirror::{Object, known_classes, known_fields};
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Local, Status, Thread, Throws, World};
use rustc_hash::{FxHashMap, FxHashSet};
use std::borrow::Borrow;

pub const INTRINSICS: &[Group] = intrinsics! {
    "sun/management/ThreadImpl" {
        native "findMonitorDeadlockedThreads0" "" => find::<false>;
        native "findDeadlockedThreads0" "" => find::<true>;
    }
};

known_classes! { SYNCHRONIZER = "java/util/concurrent/locks/AbstractOwnableSynchronizer"; }

known_fields! {
    "java/lang/Thread" { pub(super) PARK_BLOCKER: Object = "parkBlocker"; }
    "java/util/concurrent/locks/AbstractOwnableSynchronizer" { OWNER: Object = "exclusiveOwnerThread"; }
}

pub(super) fn synchronizer_owner(object: ObjRef<'_>) -> Option<ObjRef<'_>> {
    SYNCHRONIZER.is_instance(object).then(|| OWNER.get(object)).flatten()
}

/// Each lock in the heap that a thread holds exclusively, and that thread.
pub(super) fn owned_synchronizers<'w>(current: &'w Thread, world: &World) -> Vec<(ObjRef<'w>, ObjRef<'w>)> {
    let mut owned = Vec::new();
    world.for_each_object(current, |object| owned.extend(synchronizer_owner(object).map(|owner| (object, owner))));
    owned
}

/// Who owns each monitor, while the world is stopped.
#[derive(Default)]
pub(super) struct Locks<'w> {
    /// A `java.lang.Thread` for each monitor's address.
    owners: FxHashMap<usize, ObjRef<'w>>,
}

impl<'w> Locks<'w> {
    pub fn new(current: &'w Thread, world: &'w World) -> Self {
        let mut locks = Locks::default();
        running(current, world).for_each(|view| locks.add(&view));
        locks
    }

    pub fn add(&mut self, view: &View<'w>) {
        self.owners.extend(view.owned_monitors().map(|monitor| (monitor.address(), view.object)));
    }

    /// What a thread is blocked, waiting or parked on, and the thread that owns that.
    pub fn awaited(&self, view: &View<'w>) -> Option<(ObjRef<'w>, Option<ObjRef<'w>>)> {
        match view.awaited {
            Some(monitor) => Some((monitor, self.owners.get(&monitor.address()).copied())),
            None => PARK_BLOCKER.get(view.object).map(|blocker| (blocker, synchronizer_owner(blocker))),
        }
    }
}

/// Each platform thread, followed by the virtual thread that it is carrying.
pub(super) fn running<'w>(current: &'w Thread, world: &'w World) -> impl Iterator<Item = View<'w>> {
    let both = |(other, object)| [Some(View::platform(current, other, object)), View::carried(current, other)];
    living(current, world).flat_map(both).flatten()
}

/// The threads that are part of a cycle of waiting, or null if there are none.
fn find<const WITH_SYNCHRONIZERS: bool>(thread: &mut Thread) -> Throws<Option<Local>> {
    let found = thread.stop_world(|current, world| {
        let platform = living(current, world).map(|(other, object)| View::platform(current, other, object));
        let waits = deadlocked(&Locks::new(current, world), platform, WITH_SYNCHRONIZERS).into_iter();
        waits.map(|(waiter, ..)| Some(current.local(waiter))).collect::<Vec<_>>()
    });
    (!found.is_empty()).then(|| THREAD.array_of(thread, &found)).transpose()
}

/// A thread, the lock that it waits for, and the owner of that.
pub(super) type Wait<'w> = (ObjRef<'w>, ObjRef<'w>, ObjRef<'w>);

/// The wait of each thread that is part of a cycle.
pub(super) fn deadlocked<'w>(
    locks: &Locks<'w>,
    threads: impl Iterator<Item = impl Borrow<View<'w>>>,
    with_synchronizers: bool,
) -> Vec<Wait<'w>> {
    let wait = |view: &View<'w>| {
        // A waiter that has been notified needs its monitor back, and is blocked too.
        let is_stuck = if view.awaited.is_some() { view.status == Status::Blocked as i32 } else { with_synchronizers };
        locks.awaited(view).filter(|_| is_stuck).and_then(|(lock, owner)| Some((view.object, lock, owner?)))
    };
    let mut waits: Vec<_> = threads.filter_map(|view| wait(view.borrow())).collect();
    let cyclic = in_cycles(waits.iter().map(|(waiter, _, owner)| (waiter.address(), owner.address())).collect());
    waits.retain(|(waiter, ..)| cyclic.contains(&waiter.address()));
    waits
}

/// Sorts the result of [`deadlocked`] into its cycles, each in the order of waiting.
pub(super) fn cycles<'w>(waits: &[Wait<'w>]) -> Vec<Vec<Wait<'w>>> {
    let mut left: FxHashMap<_, _> = waits.iter().map(|wait| (wait.0.address(), *wait)).collect();
    let mut cycles = Vec::new();
    for (waiter, ..) in waits {
        if let Some(first) = left.remove(&waiter.address()) {
            cycles.push(std::iter::successors(Some(first), |(_, _, owner)| left.remove(&owner.address())).collect());
        }
    }
    cycles
}

/// The nodes that lead back to themselves, in a graph where each has at most one successor.
fn in_cycles(mut next: FxHashMap<usize, usize>) -> FxHashSet<usize> {
    let mut cyclic = FxHashSet::default();
    for start in next.keys().copied().collect::<Vec<_>>() {
        // Each edge is removed as it is followed, so the path ends at the first node that was already visited.
        let path: Vec<_> = std::iter::successors(Some(start), |node| next.remove(node)).collect();
        if let Some((last, rest)) = path.split_last() {
            cyclic.extend(rest.iter().skip_while(|&node| node != last));
        }
    }
    cyclic
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_that_waits_for_a_cycle_is_not_in_it() {
        let edges = [(1, 2), (2, 3), (3, 2), (4, 1), (5, 6), (7, 7)];
        assert_eq!(in_cycles(edges.into_iter().collect()), [2, 3, 7].into_iter().collect());
    }
}
