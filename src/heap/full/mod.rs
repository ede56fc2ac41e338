//! The full collection, a sliding mark-compact: marks what is live, slides all of it but the pinned arrays into the old
//! generation, and unloads dead classes.
//!
//! An object's new address is computed from the mark bitmap, so headers are left alone.

mod bitmap;
mod compact;
mod mark;
mod plan;

pub(super) use bitmap::MarkTable;

use super::global::{self, Reach};
use super::parallel::{self, Tasks};
use super::references::{self, SoftPolicy};
use super::space::close_gap;
use super::spaces::Spaces;
use super::{Base, Roots, cards, continuations};
use crate::arch::PAGE;
use crate::metadata::{Arena, Class, Ref, Slot};
use bitmap::{BLOCK, CHUNK, Marks};
use mark::Marker;
use plan::Plan;
use rustc_hash::FxHashSet;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// Each space starts at a multiple of this from the base, so that no chunk is in two.
pub(super) const SPACE_ALIGNMENT: usize = 8 * CHUNK;

/// Another worker pays for every so many bytes of objects.
const BYTES_PER_WORKER: usize = 8 << 20;

/// The world is stopped. `pinned` is sorted. Returns the number of workers.
pub(super) fn collect(
    spaces: &mut Spaces,
    roots: &dyn Roots,
    pinned: &[Range<usize>],
    soft: SoftPolicy,
    unloaded: impl FnMut(&Class),
) -> usize {
    let base = Base::get();
    let workers = spaces.sizes.workers_for(spaces.used() / BYTES_PER_WORKER);
    let young_start = base.compress(spaces.young_start());
    let mut occupied: Vec<_> = spaces.all().iter().map(|space| space.start..space.frontier()).collect();
    occupied[0].start = base.0;
    occupied.retain(|space| !space.is_empty());

    let marks = spaces.marks.view();
    references::AWAITS_FINALIZER.store(false, Relaxed);
    mark_null_page(marks);
    mark(marks, roots, pinned, soft, workers);

    cards::clean(spaces.old.start..spaces.old.top);
    spaces.old.empty_except(pinned);
    let plan = Plan::new(marks, &occupied, &mut spaces.old, pinned, workers);
    forward_roots(&plan, roots, young_start);
    compact::compact(&plan, spaces.starts, young_start, workers);
    for gap in plan.gaps {
        // SAFETY: every object has left it.
        unsafe { close_gap(gap, Some(spaces.starts)) };
    }

    for space in &occupied {
        spaces.marks.clear(space);
    }
    spaces.old.note_written();
    for survivor in &mut spaces.survivors {
        survivor.empty_except(pinned);
    }
    spaces.empty_eden(pinned);
    // SAFETY: only marked objects are left, each of which marked its class's arena, and `forward_roots` has dropped
    // the other arenas' recent roots.
    unsafe { Arena::unload_unmarked(unloaded) };
    workers
}

/// Makes the page before the old generation look like the end of a live object. Null then needs no test: it is marked,
/// and is forwarded to itself.
fn mark_null_page(marks: Marks) {
    let last = marks.set_rest(0..PAGE / 8);
    marks.live[PAGE / 8 / BLOCK - 1].store(last, Relaxed);
}

fn mark(marks: Marks, roots: &dyn Roots, pinned: &[Range<usize>], soft: SoftPolicy, workers: usize) {
    let (others, threads) = (Tasks::new(1), Tasks::new(roots.thread_count()));
    let discovered = parallel::run_stealing(workers, |work| {
        let mut marker = Marker::new(roots, marks, soft, work);
        for _ in others.own() {
            for arena in Arena::all().into_iter().filter(|arena| arena.is_pinned()) {
                marker.reach_arena(arena);
            }
            for array in pinned {
                marker.reach(Base::get().compress(array.start));
            }
            for_each_global_root(&mut |slot| marker.reach(slot.load()));
        }
        for index in threads.own() {
            roots.for_each_running_class(index, &mut |class| marker.reach_arena(class.arena));
            roots.for_each_slot_of(index, &mut |slot| marker.reach(slot.load()));
        }
        marker.drain();
        while marker.work.refill() {
            marker.drain();
        }
        marker.discovered
    });
    parallel::run_alone(|work| {
        let mut marker = Marker::new(roots, marks, soft, work);
        for part in discovered {
            marker.discovered.append(part);
        }
        references::process(&mut marker);
    });
}

/// Updates every slot outside the heap, and clears the weak ones whose objects are dead.
fn forward_roots(plan: &Plan, roots: &dyn Roots, young_start: Ref) {
    let stays_young = |slot: &Slot| plan.forward(slot).0 >= young_start.0;
    for_each_strong_root(roots, &mut |slot| _ = plan.forward(slot));

    let mut young = FxHashSet::default();
    for arena in Arena::all().iter().filter(|arena| arena.is_marked()) {
        arena.for_each_root(|slot| young.extend(stays_young(slot).then(|| slot.address())));
    }
    Arena::retain_recent_roots(|slot| young.contains(&slot.address()));

    global::for_each(Reach::Weak, |slot| {
        slot.store(if plan.marks.is_set(slot.load()) { plan.destination(slot.load()) } else { Ref::NULL });
    });
    continuations::sweep_all(
        roots,
        |owner| plan.marks.is_set(owner),
        |owner| {
            let destination = plan.destination(owner.compressed());
            roots.for_each_parked_slot(owner, &mut |slot| {
                if stays_young(slot) {
                    continuations::remember(Base::get().address(destination));
                }
            });
            destination
        },
    );
}

fn for_each_global_root(visit: &mut dyn FnMut(&Slot)) {
    visit(&references::PENDING);
    global::for_each(Reach::Strong, visit);
}

pub(super) fn for_each_strong_root(roots: &dyn Roots, visit: &mut dyn FnMut(&Slot)) {
    for index in 0..roots.thread_count() {
        roots.for_each_slot_of(index, visit);
    }
    for_each_global_root(visit);
}
