//! Checks the heap against its invariants, for the stress mode. A failure is a bug in Sunda, so it panics.

use super::collection::pinned_arrays;
use super::full::for_each_strong_root;
use super::global::{self, Reach};
use super::object::EVERYWHERE;
use super::space::objects_in;
use super::spaces::Spaces;
use super::{Base, ObjRef, Roots, cards, continuations, references};
use crate::metadata::{Arena, Slot};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// What a collection found, as far as its result is checked against that.
pub(super) struct Before {
    /// The young ranges that held objects.
    young: Vec<Range<usize>>,
    /// From here on, the collection may change the old generation's objects.
    old_changes: usize,
    /// Each pinned array, with its header.
    pinned: Vec<(Range<usize>, [u32; 2])>,
}

pub(super) fn before_collection(spaces: &Spaces, roots: &dyn Roots, is_full: bool) -> Before {
    check_references(spaces, roots, is_full);
    let mut young = spaces.occupied();
    young.retain(|addresses| addresses.start >= spaces.young_start());
    let old_changes = if is_full { spaces.old.start } else { spaces.old.top };
    Before { young, old_changes, pinned: pinned_with_headers(roots) }
}

pub(super) fn after_collection(spaces: &Spaces, roots: &dyn Roots, before: Before) {
    let occupied = spaces.occupied();
    for addresses in before.young {
        poison_unless_occupied(addresses, &occupied);
    }
    assert_eq!(pinned_with_headers(roots), before.pinned, "a pinned array has changed");
    for (array, _) in before.pinned {
        let is_kept = occupied.iter().any(|range| range.start <= array.start && array.end <= range.end);
        assert!(is_kept, "the pinned array at {:#x} is in free space", array.start);
    }
    check_layout(spaces, before.old_changes..spaces.old.top);
    for addresses in occupied.into_iter().skip(1) {
        check_layout(spaces, addresses);
    }
    check_references(spaces, roots, false);
}

fn pinned_with_headers(roots: &dyn Roots) -> Vec<(Range<usize>, [u32; 2])> {
    let with_header = |addresses: Range<usize>| {
        // SAFETY: the world is stopped, and the array does not move.
        let array = unsafe { ObjRef::at(addresses.start) };
        (addresses, [array.class_id().0, array.mark().load(Relaxed)])
    };
    pinned_arrays(roots).into_iter().map(with_header).collect()
}

/// Makes a stale reference into `addresses` fail, and not read an old copy. `occupied` is sorted.
fn poison_unless_occupied(addresses: Range<usize>, occupied: &[Range<usize>]) {
    let end = addresses.end..addresses.end;
    let mut free = addresses.start;
    for kept in occupied.iter().filter(|kept| kept.end > addresses.start && kept.start < addresses.end).chain([&end]) {
        // SAFETY: the collection has emptied it.
        unsafe { (free as *mut u8).write_bytes(0xdb, kept.start.saturating_sub(free)) };
        free = kept.end;
    }
}

/// Walks objects that a collection has placed. They and the fillers must lie back to back, and each old one must be
/// found from its cards.
fn check_layout(spaces: &Spaces, addresses: Range<usize>) {
    // SAFETY: the world is stopped. If the range is not whole objects, that is the bug that this is to find.
    for object in unsafe { objects_in(addresses.clone()) } {
        let (start, end) = (object.address(), object.address() + object.bytes());
        assert!(object.class_id().is_loaded() && end <= addresses.end, "the heap cannot be walked at {start:#x}");
        let card = start.next_multiple_of(cards::CARD_BYTES);
        if card < end && end <= spaces.old.top {
            assert_eq!(spaces.starts.covering(Base::get(), card), start, "the card at {card:#x} has the wrong object");
        }
    }
}

/// Follows every reference from the roots: through young objects only, unless `whole`. The world is stopped.
fn check_references(spaces: &Spaces, roots: &dyn Roots, whole: bool) {
    let base = Base::get();
    let occupied = spaces.occupied();
    let old = spaces.old.bounds();
    let mut seen = rustc_hash::FxHashSet::default();
    let mut check = |slot: &Slot, work: &mut Vec<ObjRef>| {
        let address = base.address(slot.load());
        if slot.load().is_null() {
            return;
        }
        let from = slot.address();
        let space = occupied.iter().find(|space| space.contains(&address));
        let space = space.unwrap_or_else(|| panic!("the slot at {from:#x} points into free space, at {address:#x}"));
        // SAFETY: the address is in the heap, and nothing but its header is read until that has been checked.
        let object = unsafe { ObjRef::at(address) };
        assert!(object.class_id().is_loaded(), "the slot at {from:#x} points at {address:#x}, which is no object");
        assert!(address + object.bytes() <= space.end, "the {} at {address:#x} overruns its space", object.class());
        let is_young = !old.contains(&address);
        assert!(!is_young || !old.contains(&from) || cards::is_dirty(slot), "the card of {from:#x} is not marked");
        if (whole || is_young) && seen.insert(address) {
            work.push(object);
        }
    };

    let mut work = Vec::new();
    for_each_strong_root(roots, &mut |slot| check(slot, &mut work));
    global::for_each(Reach::Weak, |slot| check(slot, &mut work));
    if whole {
        for arena in Arena::all() {
            arena.for_each_root(|slot| check(slot, &mut work));
        }
    }
    while let Some(object) = work.pop() {
        object.for_each_slot(EVERYWHERE, |slot| check(slot, &mut work));
        if let Some(referent) = references::referent(object) {
            check(referent, &mut work);
        }
        if continuations::is_continuation(object) {
            roots.for_each_parked_slot(object, &mut |slot| check(slot, &mut work));
        }
    }
}
