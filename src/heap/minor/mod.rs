//! The minor collection: copies what is live in Eden and one survivor space to the other, or to the old generation.
//!
//! A pinned array is forwarded to itself. One that lies in the empty survivor space counts as live for this collection.

mod buffers;
mod scavenger;

use super::global::{self, Reach};
use super::parallel::{self, Tasks, WorkList, forwarding};
use super::references::{self, Discovered};
use super::spaces::Spaces;
use super::{Base, Mark, Roots, cards, continuations};
use crate::metadata::{Arena, Ref};
use buffers::Destination;
use scavenger::{Item, Scavenger, Shared, header_at};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

/// The bytes that went to the survivor space, by age.
pub(super) type Ages = [usize; Mark::AGE_MAX as usize + 1];

/// Another worker pays for every so many bytes to copy or to scan.
const BYTES_PER_WORKER: usize = 2 << 20;

pub(super) struct Outcome {
    pub ages: Ages,
    pub workers: usize,
}

/// What the workers start from.
struct Sources<'a> {
    roots: &'a dyn Roots,
    threads: Tasks,
    /// One task: the roots that belong to no thread.
    others: Tasks,
    dirty: Vec<Range<u32>>,
    cards: Tasks,
}

/// The world is stopped. `pinned` is sorted.
pub(super) fn collect(spaces: &mut Spaces, roots: &dyn Roots, pinned: &[Range<usize>]) -> Outcome {
    let base = Base::get();
    let dirty = cards::take_dirty(spaces.old.start..spaces.old.top);
    let workers = choose_workers(spaces, dirty.iter().map(|words| 8 * words.len()).sum());
    let (threads, cards) = (Tasks::new(roots.thread_count()), Tasks::in_batches(dirty.len(), workers));
    let sources = Sources { roots, threads, others: Tasks::new(1), dirty, cards };

    let survivor_limit = spaces.commit_empty_survivor();
    let young_start = spaces.young_start();
    let [first, second] = &mut spaces.survivors;
    let (from, to) = if spaces.from == 0 { (first, second) } else { (second, first) };
    let condemned = from.start.min(spaces.eden.start)..from.end.max(spaces.eden.end);
    let old_limit = spaces.old.committed;
    let shared = Shared {
        roots,
        condemned: base.compress(condemned.start).0..base.compress(condemned.end).0,
        young_start,
        survivor: Destination::new(to, survivor_limit),
        old: Destination::new(&mut spaces.old, old_limit),
        starts: spaces.starts,
        threshold: spaces.sizes.tenuring_threshold,
    };

    let staying = pinned.iter().map(|array| array.start).filter(|address| condemned.contains(address));
    // SAFETY: an array starts there.
    let staying = staying.map(|address| (address, unsafe { header_at(address) }));
    let saved: Vec<_> = staying.map(|(address, header)| (address, header, header.load(Relaxed))).collect();
    for &(address, header, _) in &saved {
        forwarding::forward(header, base.compress(address).0);
    }
    let parts = match workers {
        1 => vec![parallel::run_alone(|work| copy_reachable::<false>(&shared, &sources, work))],
        _ => parallel::run_stealing(workers, |work| copy_reachable::<true>(&shared, &sources, work)),
    };
    let ages = parallel::run_alone(|work| process_weak(&shared, parts, work));
    for (_, header, original) in saved {
        header.store(original, Relaxed);
    }

    spaces.survivors[spaces.from].empty_except(pinned);
    spaces.from = 1 - spaces.from;
    spaces.survivors[spaces.from].note_written();
    spaces.old.note_written();
    spaces.empty_eden(pinned);
    Outcome { ages, workers }
}

/// Expects as much to survive as last time. Several workers waste some of the old generation, so if that has no
/// memory to spare there is only one.
fn choose_workers(spaces: &mut Spaces, dirty_bytes: usize) -> usize {
    let young = spaces.young_used();
    let workers = spaces.sizes.workers_for((spaces.sizes.survived.min(young) + dirty_bytes) / BYTES_PER_WORKER);
    if workers > 1 && spaces.commit_old(buffers::most_waste(young, workers)).is_ok() { workers } else { 1 }
}

/// One worker's part in copying all that is strongly reachable.
fn copy_reachable<const PARALLEL: bool>(
    shared: &Shared,
    sources: &Sources,
    work: WorkList<Item>,
) -> (Ages, Discovered) {
    let mut scavenger = Scavenger::<PARALLEL>::new(shared, work);
    for _ in sources.others.own() {
        scavenger.update(&references::PENDING);
        Arena::retain_recent_roots(|slot| scavenger.update(slot));
        global::for_each_young(Reach::Strong, |slot| scavenger.update(slot));
    }
    for index in sources.threads.own() {
        sources.roots.for_each_slot_of(index, &mut |slot| _ = scavenger.update(slot));
    }
    scavenger.drain();
    for index in sources.cards.own() {
        let Range { start, end } = sources.dirty[index];
        scavenger.scan_cards(Base::get().address(Ref(start))..Base::get().address(Ref(end)));
    }
    scavenger.drain();
    while scavenger.work.refill() {
        scavenger.drain();
    }
    scavenger.finish()
}

/// Clears or revives what is only weakly reachable. Returns the sum of all the workers' ages.
fn process_weak(shared: &Shared, parts: Vec<(Ages, Discovered)>, work: WorkList<Item>) -> Ages {
    let mut scavenger = Scavenger::<false>::new(shared, work);
    for (ages, discovered) in parts {
        scavenger.adopt(ages, discovered);
    }
    references::process(&mut scavenger);
    global::for_each_young(Reach::Weak, |slot| {
        slot.store(scavenger.survivor_of(slot.load()).unwrap_or(Ref::NULL));
        scavenger.is_young(slot.load())
    });
    continuations::sweep_young(shared.roots, |owner| scavenger.survivor_of(owner), |owner| scavenger.is_young(owner));
    scavenger.finish().0
}
