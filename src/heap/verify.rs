//! Checks the heap against its invariants, for the stress mode. A failure is a bug in Sunda, so it panics.

use super::full::for_each_strong_root;
use super::global::{self, Reach};
use super::object::EVERYWHERE;
use super::spaces::Spaces;
use super::{Base, ObjRef, Roots, cards, continuations, references};
use crate::metadata::{Arena, Slot};

/// Follows every reference from the roots: through young objects only, unless `whole`. The world is stopped.
pub(super) fn verify(spaces: &mut Spaces, roots: &dyn Roots, whole: bool) {
    let base = Base::get();
    let occupied = spaces.occupied();
    let old = occupied[0].clone();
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
        let is_young = *space != old;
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
