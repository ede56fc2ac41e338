//! Which thread waits for which, through monitors and `java.util.concurrent` locks.

use super::threads::living;
use crate::heap::ObjRef;
use crate::mirror::thread::THREAD;
use crate::mirror::{Object, known_classes, known_fields};
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Blocker, Local, Thread, Throws, World};
use rustc_hash::{FxHashMap, FxHashSet};

pub const INTRINSICS: &[Group] = intrinsics! {
    "sun/management/ThreadImpl" {
        native "findMonitorDeadlockedThreads0" "" => find::<false>;
        native "findDeadlockedThreads0" "" => find::<true>;
    }
};

known_classes! { SYNCHRONIZER = "java/util/concurrent/locks/AbstractOwnableSynchronizer"; }

known_fields! {
    "java/lang/Thread" { PARK_BLOCKER: Object = "parkBlocker"; }
    "java/util/concurrent/locks/AbstractOwnableSynchronizer" { OWNER: Object = "exclusiveOwnerThread"; }
}

/// The monitors that `other` owns, oldest first and each once. It does not own one that it is waiting on.
pub(super) fn owned_monitors<'w>(current: &'w Thread, other: &Thread) -> Vec<ObjRef<'w>> {
    let mut seen: FxHashSet<_> = other.blocked_on(current).map(|(monitor, _)| monitor.address()).into_iter().collect();
    other.held_monitors(current).into_iter().filter(|monitor| seen.insert(monitor.address())).collect()
}

fn synchronizer_owner(object: ObjRef<'_>) -> Option<ObjRef<'_>> {
    SYNCHRONIZER.is_instance(object).then(|| OWNER.get(object)).flatten()
}

/// Each lock in the heap that a thread holds exclusively, and that thread.
pub(super) fn owned_synchronizers<'w>(current: &'w Thread, world: &World) -> Vec<(ObjRef<'w>, ObjRef<'w>)> {
    let mut owned = Vec::new();
    world.for_each_object(current, |object| owned.extend(synchronizer_owner(object).map(|owner| (object, owner))));
    owned
}

/// Who owns each monitor, while the world is stopped.
pub(super) struct Locks<'w> {
    current: &'w Thread,
    /// A `java.lang.Thread` for each monitor's address.
    owners: FxHashMap<usize, ObjRef<'w>>,
}

impl<'w> Locks<'w> {
    pub fn new(current: &'w Thread, world: &'w World) -> Self {
        let owned = |(other, object)| {
            owned_monitors(current, other).into_iter().map(move |monitor| (monitor.address(), object))
        };
        Locks { current, owners: living(current, world).flat_map(owned).collect() }
    }

    /// What a thread is blocked, waiting or parked on, and the thread that owns that.
    pub fn awaited<'o>(&self, thread: &Thread, object: ObjRef<'o>) -> Option<(ObjRef<'o>, Option<ObjRef<'o>>)>
    where
        'w: 'o,
    {
        match thread.blocked_on(self.current) {
            Some((monitor, _)) => Some((monitor, self.owners.get(&monitor.address()).copied())),
            None => PARK_BLOCKER.get(object).map(|blocker| (blocker, synchronizer_owner(blocker))),
        }
    }
}

/// The threads that are part of a cycle of waiting, or null if there are none.
fn find<const WITH_SYNCHRONIZERS: bool>(thread: &mut Thread) -> Throws<Option<Local>> {
    let found = thread.stop_world(|current, world| {
        let waits = deadlocked(current, world, WITH_SYNCHRONIZERS).into_iter();
        waits.map(|(waiter, ..)| Some(current.local(waiter))).collect::<Vec<_>>()
    });
    (!found.is_empty()).then(|| THREAD.array_of(thread, &found)).transpose()
}

/// Each thread that is part of a cycle of waiting, the lock that it waits for, and the owner of that.
pub(super) fn deadlocked<'w>(
    current: &'w Thread,
    world: &'w World,
    with_synchronizers: bool,
) -> Vec<(ObjRef<'w>, ObjRef<'w>, ObjRef<'w>)> {
    let locks = Locks::new(current, world);
    let is_stuck = |(other, object): &(&Thread, ObjRef)| match other.blocked_on(current) {
        // A waiter that has been notified needs its monitor back.
        Some((_, blocker)) => {
            blocker == Blocker::Entering
                || crate::mirror::thread::STATUS.get(*object) == crate::thread::Status::Blocked as i32
        }
        None => with_synchronizers,
    };
    let wait = |(other, object)| locks.awaited(other, object).and_then(|(lock, owner)| Some((object, lock, owner?)));
    let mut waits: Vec<_> = living(current, world).filter(is_stuck).filter_map(wait).collect();
    let cyclic = in_cycles(waits.iter().map(|(waiter, _, owner)| (waiter.address(), owner.address())).collect());
    waits.retain(|(waiter, ..)| cyclic.contains(&waiter.address()));
    waits
}

/// The nodes that lead back to themselves, in a graph where each has at most one successor.
fn in_cycles(mut next: FxHashMap<usize, usize>) -> FxHashSet<usize> {
    let mut cyclic = FxHashSet::default();
    for start in next.keys().copied().collect::<Vec<_>>() {
        // Taking each edge out as it is followed ends the path at the first node that has been seen.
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
