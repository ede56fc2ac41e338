//! Soft, weak, final and phantom references (`java.lang.ref`).
//!
//! A collector *discovers* (puts aside) each reference object whose referent it has not reached. Once it has traced all
//! else, [`process`] clears or revives the referents,
//! and links the references that Java must be told of into the pending list.

use super::{Base, ObjRef, Root};
use crate::metadata::{ClassRef, FieldOffset, NoSafepoint, Ref, Shape, Slot, Strength};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, OnceLock};
use std::time::Instant;

/// The head of the list that the JDK's reference handler takes from.
pub static PENDING: Slot = Slot::null();

/// Whether the last full collection, or a minor one since, has kept an object only because its finalizer has yet to run.
pub static AWAITS_FINALIZER: AtomicBool = AtomicBool::new(false);

struct Offsets {
    referent: FieldOffset,
    next: FieldOffset,
    discovered: FieldOffset,
}

fn offset(class: ClassRef, holder: &str, name: &str) -> FieldOffset {
    let holder = class.ancestors().find(|class| class.name == holder);
    holder.and_then(|holder| holder.field_named(name.into())).expect("every supported JDK has this field").offset
}

#[inline]
fn offsets(reference: ObjRef) -> &'static Offsets {
    static OFFSETS: OnceLock<Offsets> = OnceLock::new();
    OFFSETS.get_or_init(|| {
        let field = |name| offset(reference.class(), "java/lang/ref/Reference", name);
        Offsets { referent: field("referent"), next: field("next"), discovered: field("discovered") }
    })
}

/// The referent's slot, if `object` is a reference object.
#[inline(always)]
pub fn referent(object: ObjRef<'_>) -> Option<&Slot> {
    matches!(object.class().layout.shape, Shape::Reference(_)).then(|| object.slot(offsets(object).referent))
}

/// What a collector does with the soft references whose referents nothing else reaches.
#[derive(Clone, Copy)]
pub(super) enum SoftPolicy {
    Keep,
    /// Clear those not used for this many milliseconds.
    ClearUnusedFor(i64),
    Clear,
}

#[derive(Default)]
pub(super) struct Discovered {
    /// By [`Strength`].
    lists: [Vec<Ref>; 4],
}

struct SoftClock {
    class: ClassRef,
    clock: FieldOffset,
    timestamp: FieldOffset,
}

static SOFT_CLOCK: OnceLock<SoftClock> = OnceLock::new();

impl SoftClock {
    fn of(reference: ObjRef) -> &'static SoftClock {
        const SOFT: &str = "java/lang/ref/SoftReference";
        SOFT_CLOCK.get_or_init(|| {
            let class = reference.class().ancestors().find(|class| class.name == SOFT).unwrap_or(reference.class());
            SoftClock { class, clock: offset(class, SOFT, "clock"), timestamp: offset(class, SOFT, "timestamp") }
        })
    }
}

fn now() -> i64 {
    static START: LazyLock<Instant> = LazyLock::new(Instant::now);
    START.elapsed().as_millis() as i64
}

/// Sets `SoftReference.clock` to the time of this collection. Soft references take their timestamps from it.
pub(super) fn advance_soft_clock(token: &NoSafepoint) {
    let now = now();
    if let Some(soft) = SOFT_CLOCK.get()
        && let Some(statics) = soft.class.mirror.get(token)
    {
        statics.set(soft.clock, now);
    }
}

impl Discovered {
    /// Adds what another worker has put aside.
    pub fn append(&mut self, other: Discovered) {
        for (own, other) in self.lists.iter_mut().zip(other.lists) {
            own.extend(other);
        }
    }

    /// Puts `reference` aside. False if its referent is to be traced like any field instead.
    pub fn put_aside(&mut self, reference: ObjRef, policy: SoftPolicy) -> bool {
        let Shape::Reference(strength) = reference.class().layout.shape else { return false };
        let is_weak_now = match strength {
            Strength::Soft => match (SoftClock::of(reference), policy) {
                (_, SoftPolicy::Keep) => false,
                (soft, SoftPolicy::ClearUnusedFor(limit)) => {
                    // SAFETY: the world is stopped, and a full collection moves nothing while it marks.
                    let statics = unsafe { Base::get().decode(soft.class.mirror.load()) };
                    let clock = statics.map_or(0, |statics| statics.get::<i64>(soft.clock));
                    clock - reference.get::<i64>(soft.timestamp) > limit
                }
                (_, SoftPolicy::Clear) => true,
            },
            // A final reference that has been enqueued is strong, so that the finalizer can run on its referent.
            Strength::Final if !reference.slot(offsets(reference).next).load().is_null() => {
                note_awaited_finalizer();
                false
            }
            Strength::Final | Strength::Weak | Strength::Phantom => true,
        };
        if is_weak_now {
            self.lists[strength as usize].push(reference.compressed());
        }
        is_weak_now
    }
}

fn note_awaited_finalizer() {
    // Test before storing, so that workers do not fight over the cache line.
    if !AWAITS_FINALIZER.load(Relaxed) {
        AWAITS_FINALIZER.store(true, Relaxed);
    }
}

/// What [`process`] needs of a collector.
pub(super) trait Tracer {
    fn discovered(&mut self) -> &mut Discovered;
    /// Whether the object in `slot`, which is in the heap, has been reached. Brings the slot up to date if so.
    fn is_reached(&mut self, slot: &Slot) -> bool;
    /// Keeps the object in `slot`, and all that it reaches.
    fn revive(&mut self, slot: &Slot);
}

pub(super) fn process(tracer: &mut impl Tracer) {
    let clear_soft_and_weak = |tracer: &mut _| [Strength::Soft, Strength::Weak].map(|strength| clear(tracer, strength));
    clear_soft_and_weak(tracer);
    // Find all the finalizable objects before reviving any,
    // or reviving one would keep those that it reaches from being finalized.
    loop {
        let due = unreached(tracer, Strength::Final);
        if due.is_empty() {
            break;
        }
        note_awaited_finalizer();
        for reference in due {
            tracer.revive(reference.slot(offsets(reference).referent));
            reference.set_ref(offsets(reference).next, Some(reference));
            enqueue(reference);
        }
    }
    clear_soft_and_weak(tracer);
    clear(tracer, Strength::Phantom);
}

fn unreached<'t>(tracer: &mut impl Tracer, strength: Strength) -> Vec<ObjRef<'t>> {
    let list = std::mem::take(&mut tracer.discovered().lists[strength as usize]);
    // SAFETY: the collector put these aside at the addresses that they have until it has processed them.
    let references = list.into_iter().filter_map(|reference| unsafe { Base::get().decode(reference) });
    references.filter(|&reference| !tracer.is_reached(reference.slot(offsets(reference).referent))).collect()
}

fn clear(tracer: &mut impl Tracer, strength: Strength) {
    for reference in unreached(tracer, strength) {
        reference.slot(offsets(reference).referent).store(Ref::NULL);
        enqueue(reference);
    }
}

fn enqueue(reference: ObjRef) {
    let link = reference.slot(offsets(reference).discovered);
    link.store(PENDING.load());
    super::mark_card(Base::get(), link);
    PENDING.set(Some(reference));
}
