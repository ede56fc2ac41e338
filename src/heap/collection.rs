//! Deciding which collection runs, and what happens before and after each.

use super::references::{self, SoftPolicy};
use super::sizing::MinorSample;
use super::spaces::Spaces;
use super::{Heap, Report, Roots, full, minor, verify};
use crate::metadata::{Class, NoSafepoint};
use std::ops::Range;
use std::time::Instant;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Collection {
    /// Becomes a full collection if the old generation is over its size.
    Minor,
    Full,
    /// Asked for by the program. Also gives free memory back to the system.
    Explicit,
    /// Before an `OutOfMemoryError`. Also clears every soft reference.
    LastResort,
}

/// What a collection is to make room for.
#[derive(Clone, Copy)]
pub struct Demand {
    /// The size of the object that is waiting.
    pub bytes: usize,
    /// How many threads have allocated since the last collection.
    pub threads: usize,
}

impl Heap {
    /// `report` hears of each collection.
    ///
    /// # Safety
    /// Every thread is at a safepoint with its TLAB retired, and `roots` shows all that they hold.
    pub unsafe fn collect(
        &self,
        kind: Collection,
        demand: Demand,
        roots: &dyn Roots,
        report: &mut dyn FnMut(Report),
        unloaded: &mut dyn FnMut(&Class),
    ) {
        let spaces = &mut *self.lock();
        let pinned = pinned_arrays(roots);
        let is_due = |spaces: &Spaces| spaces.old.used() > spaces.sizes.old;
        let minor = kind == Collection::Minor && !is_due(spaces);
        if minor {
            report(self.run(spaces, roots, false, |spaces| {
                let start = Instant::now();
                let (old, young) = (spaces.old.used(), spaces.young_used());
                let outcome = minor::collect(spaces, roots, &pinned);
                let sample = MinorSample {
                    ages: outcome.ages,
                    young,
                    survived: spaces.used() - old,
                    pause: start.elapsed(),
                    since_last: start - spaces.last_collection,
                    threads: demand.threads,
                };
                spaces.sizes.after_minor(&sample);
                outcome.workers
            }));
        }
        if !minor || is_due(spaces) {
            // As in HotSpot, an unused soft reference is kept for one second per free megabyte.
            let patience = (spaces.sizes.usable().saturating_sub(spaces.old.used()) >> 20) as i64 * 1000;
            let soft =
                if kind == Collection::LastResort { SoftPolicy::Clear } else { SoftPolicy::ClearUnusedFor(patience) };
            report(self.run(spaces, roots, true, |spaces| {
                let workers = full::collect(spaces, roots, &pinned, soft, unloaded);
                spaces.sizes.after_full(spaces.old.used() + demand.bytes, kind == Collection::Explicit);
                spaces.release_unused(kind == Collection::Explicit);
                workers
            }));
        }
    }

    /// `collect` returns how many workers it has used.
    fn run(
        &self,
        spaces: &mut Spaces,
        roots: &dyn Roots,
        is_full: bool,
        collect: impl FnOnce(&mut Spaces) -> usize,
    ) -> Report {
        let before = spaces.usage();
        let start = Instant::now();
        let stressed = self.options.stress.map(|_| verify::before_collection(spaces, roots, is_full));
        let workers = collect(spaces);
        if let Some(before) = stressed {
            verify::after_collection(spaces, roots, before);
        }
        // SAFETY: this is the collection, and it has finished moving objects.
        references::advance_soft_clock(&unsafe { NoSafepoint::new() });
        let (count, time) = &mut spaces.totals[usize::from(is_full)];
        let pause = start.elapsed();
        *count += 1;
        *time += pause;
        spaces.last_collection = Instant::now();
        let report = Report { is_full, before, after: spaces.usage(), pause, workers, end: spaces.last_collection };
        spaces.history.last[usize::from(is_full)] = Some(report);
        for (index, peak) in spaces.history.peaks.iter_mut().enumerate() {
            *peak = report.after.spaces()[index].peak_with(before.spaces()[index]).peak_with(*peak);
        }
        report
    }
}

/// The addresses of each pinned array, once, and in order.
pub(super) fn pinned_arrays(roots: &dyn Roots) -> Vec<Range<usize>> {
    let mut pinned = Vec::new();
    roots.for_each_pinned(&mut |array| pinned.push(array.address()..array.address() + array.bytes()));
    pinned.sort_unstable_by_key(|array| array.start);
    pinned.dedup();
    pinned
}

impl Spaces {
    /// After a full collection, releases the pages past each space's size. If `eagerly`, the old generation also
    /// releases its free pages down to its initial size.
    fn release_unused(&mut self, eagerly: bool) {
        let old = if eagerly { self.sizes.old_initial() } else { self.sizes.old };
        self.old.release_free(old.saturating_sub(self.old.used()));
        self.eden.release_free(self.sizes.eden());
        for survivor in &mut self.survivors {
            survivor.release_free(self.sizes.survivor());
        }
    }
}
