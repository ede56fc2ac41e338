//! The objects that own a JVM stack. A parked stack is not a root:
//! its slots count as more fields of its `Continuation`.
//!
//! - Only [`super::Roots`] interprets the object's [`VM_WORD`]. Once that is 0, the object never owns a stack again.
//! - An old object's card is dirty while its stack may hold a young reference.

use super::{Base, ObjRef, Roots, cards};
use crate::metadata::{NoSafepoint, Ref, Shape, VM_WORD};
use parking_lot::Mutex;

/// Weak references to the owners, so that what a dead one owned can be freed.
struct Owners {
    young: Vec<Ref>,
    old: Vec<Ref>,
}

static OWNERS: Mutex<Owners> = Mutex::new(Owners { young: Vec::new(), old: Vec::new() });

/// Registers `object`, so that [`Roots::discard`] is called if it dies while it owns a stack or a reservation.
pub fn watch(object: ObjRef) {
    OWNERS.lock().young.push(object.compressed());
}

/// Dirties the card of the object at `address`, so that the next minor collection scans its stack.
#[inline]
pub fn remember(address: usize) {
    cards::mark_range(address..address + 1);
}

#[inline(always)]
pub(super) fn is_continuation(object: ObjRef) -> bool {
    object.class().layout.shape == Shape::Continuation
}

/// Updates `owner` to its `survivor`, or discards its stack if it died. Returns whether it stays on the list. The
/// collector must not have reused any memory yet.
fn survives(owner: &mut Ref, survivor: Option<Ref>, roots: &dyn Roots) -> bool {
    *owner = survivor.unwrap_or(*owner);
    // SAFETY: a survivor, or a dead object that nothing has overwritten.
    let object = unsafe { Base::get().decode_non_null(*owner) };
    let owns = object.get::<i64>(VM_WORD) != 0;
    if owns && survivor.is_none() {
        roots.discard(object);
    }
    owns && survivor.is_some()
}

/// At the end of a minor collection.
pub(super) fn sweep_young(roots: &dyn Roots, survivor_of: impl Fn(Ref) -> Option<Ref>, is_young: impl Fn(Ref) -> bool) {
    let Owners { young, old } = &mut *OWNERS.lock();
    young.retain_mut(|owner| survives(owner, survivor_of(*owner), roots));
    old.extend(young.extract_if(.., |owner| !is_young(*owner)));
}

/// Called in a full collection, before anything moves.
/// `forward` is given each surviving owner, and returns its new address.
pub(super) fn sweep_all(roots: &dyn Roots, is_live: impl Fn(Ref) -> bool, forward: impl Fn(ObjRef) -> Ref) {
    let Owners { young, old } = &mut *OWNERS.lock();
    old.append(young);
    old.retain_mut(|owner| survives(owner, Some(*owner).filter(|&owner| is_live(owner)), roots));
    for owner in old.iter_mut() {
        // SAFETY: it is live, and has not moved.
        *owner = forward(unsafe { Base::get().decode_non_null(*owner) });
    }
    old.shrink_to(2 * old.len());
}

/// Visits every owner, including those that are dead but have not been collected.
pub fn for_each<'t>(_: &'t NoSafepoint, mut visit: impl FnMut(ObjRef<'t>)) {
    let Owners { young, old } = &*OWNERS.lock();
    for &owner in young.iter().chain(old) {
        // SAFETY: each collection updates or drops the entries, and the token holds off the next.
        visit(unsafe { Base::get().decode_non_null(owner) });
    }
}
