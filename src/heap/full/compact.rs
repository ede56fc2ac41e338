//! Updating the references in the live objects, and moving the objects.
//!
//! Workers take the plan's groups in order. A worker first updates a group's references where they are. It then waits
//! until the earlier groups that lie at the destination have left, and moves the objects, which are still in its cache.
//! No object moves up, so a group never waits for a later one.

use super::plan::{Group, Plan, for_each_live};
use crate::arch::{move_bytes, prefetch};
use crate::heap::cards::{self, ObjectStarts};
use crate::heap::object::EVERYWHERE;
use crate::heap::parallel::{self, Pause, Tasks};
use crate::heap::{Base, ObjRef, references};
use crate::metadata::{Ref, Slot};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

/// Neighbouring objects that move by the same distance.
#[derive(Default)]
struct Run {
    from: usize,
    to: usize,
    bytes: usize,
}

/// `young_start` is the first reference that is young. Only pinned arrays stay so.
pub fn compact(plan: &Plan, starts: &ObjectStarts, young_start: Ref, workers: usize) {
    let has_left: Vec<_> = plan.groups.iter().map(|_| AtomicBool::new(false)).collect();
    let tasks = Tasks::new(plan.groups.len());
    parallel::run(workers, || {
        let mut runs = Vec::new();
        for index in tasks.own() {
            let group = &plan.groups[index];
            update(plan, group, starts, young_start, &mut runs);

            let earlier = &plan.groups[..index];
            let first = earlier.partition_point(|other| other.end <= group.destination.start);
            let in_the_way = earlier[first..].partition_point(|other| other.starts.start < group.destination.end);
            let mut pause = Pause::default();
            while !has_left[first..first + in_the_way].iter().all(|flag| flag.load(Acquire)) {
                pause.wait();
            }

            for Run { from, to, bytes } in runs.drain(..) {
                // SAFETY: what was at the destination has left, since this group's own runs move in order.
                unsafe { move_bytes(from as *const u8, to as *mut u8, bytes) };
            }
            has_left[index].store(true, Release);
        }
    });
}

/// Updates a group's references and the side tables, and lists the `runs` that have to move.
#[multiversion::multiversion(targets("x86_64+popcnt+bmi1+bmi2"))]
fn update(plan: &Plan, group: &Group, starts: &ObjectStarts, young_start: Ref, runs: &mut Vec<Run>) {
    let mut updater = Updater { base: Base::get(), plan, starts, young_start, run: Run::default(), runs };
    // SAFETY: a group's objects are not overwritten until it has left.
    unsafe {
        for_each_live(
            plan.marks,
            group.starts.clone(),
            #[inline(always)]
            |word, object, bytes| updater.update(word, object, bytes),
        );
    }
    updater.begin_run(0, 0);
}

struct Updater<'a> {
    base: Base,
    plan: &'a Plan<'a>,
    starts: &'a ObjectStarts,
    young_start: Ref,
    /// The run that the last object has joined, which is not in `runs` yet.
    run: Run,
    runs: &'a mut Vec<Run>,
}

impl Updater<'_> {
    #[inline(always)]
    fn update(&mut self, word: usize, object: ObjRef, bytes: usize) {
        let (from, to) = (object.address(), self.base.address(self.plan.destination(Ref(word as u32))));
        prefetch(from + 1024);
        object.for_each_slot(
            EVERYWHERE,
            #[inline(always)]
            |slot| self.forward(slot, to.wrapping_sub(from)),
        );
        if let Some(referent) = references::referent(object) {
            self.forward(referent, to.wrapping_sub(from));
        }
        if to != from {
            self.starts.record(self.base, to..to + bytes);
            if from != self.run.from + self.run.bytes || to != self.run.to + self.run.bytes {
                self.begin_run(from, to);
            }
            self.run.bytes += bytes;
        }
    }

    /// `distance` is how far the slot will move.
    #[inline(always)]
    fn forward(&self, slot: &Slot, distance: usize) {
        if !slot.load().is_null() && self.plan.forward(slot).0 >= self.young_start.0 {
            let moved = slot.address().wrapping_add(distance);
            cards::mark_range(moved..moved + 1);
        }
    }

    #[inline(always)]
    fn begin_run(&mut self, from: usize, to: usize) {
        let last = std::mem::replace(&mut self.run, Run { from, to, bytes: 0 });
        if last.bytes > 0 {
            self.runs.push(last);
        }
    }
}
