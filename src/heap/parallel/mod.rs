//! Running a phase of a collection on several threads, which steal work from one another.
//!
//! The thread that collects is the first worker, and the others come from the `pool`. Any of those may be missing, and
//! the rest then do its share.

pub mod forwarding;
mod pool;
mod termination;

pub use pool::lock;

use crossbeam_deque::Injector;
use crossbeam_utils::Backoff;
use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{self, AtomicUsize};
use std::time::Duration;
use termination::Termination;

/// Waits for another worker: spinning at first, and later leaving the processor to it.
#[derive(Default)]
pub struct Pause(Backoff);

impl Pause {
    pub fn wait(&mut self) {
        if self.0.is_completed() { std::thread::sleep(Duration::from_micros(20)) } else { self.0.snooze() }
    }
}

/// Numbered tasks, which are handed out in order and once each.
pub struct Tasks {
    next: AtomicUsize,
    count: usize,
    /// How many are taken at a time.
    grain: usize,
}

impl Tasks {
    /// For tasks that are each long enough to be taken alone.
    pub fn new(count: usize) -> Tasks {
        Tasks { next: AtomicUsize::new(0), count, grain: 1 }
    }

    /// For short tasks.
    pub fn in_batches(count: usize, workers: usize) -> Tasks {
        Tasks { grain: (count / workers / 16).clamp(1, 64), ..Tasks::new(count) }
    }

    fn take(&self) -> Option<Range<usize>> {
        let first = self.next.fetch_add(self.grain, Relaxed);
        (first < self.count).then(|| first..self.count.min(first + self.grain))
    }

    /// The tasks that fall to the calling worker.
    pub fn own(&self) -> impl Iterator<Item = usize> {
        std::iter::from_fn(|| self.take()).flatten()
    }
}

/// Runs `body` once on each worker.
pub fn run(workers: usize, body: impl Fn() + Sync) {
    pool::run(workers, &|_| body());
}

/// Runs `body` once on each worker, with a work list that the others steal from. `body` must go on until
/// [`WorkList::refill`] returns false.
pub fn run_stealing<T: Send, R: Send>(workers: usize, body: impl Fn(WorkList<T>) -> R + Sync) -> Vec<R> {
    let (team, results) = (Team::new(workers), Mutex::new(Vec::new()));
    pool::run(workers, &|index| {
        if index > 0 {
            team.termination.join();
        }
        let result = body(WorkList { stack: Vec::new(), index, team: &team });
        lock(&results).push(result);
    });
    std::mem::take(&mut lock(&results))
}

/// Runs `body` on this thread, with a work list of its own.
pub fn run_alone<T, R>(body: impl FnOnce(WorkList<T>) -> R) -> R {
    body(WorkList { stack: Vec::new(), index: 0, team: &Team::new(1) })
}

struct Team<T> {
    /// The batches that each worker has offered. Unlike the crate's other queue, this has no thread-local state.
    offered: Vec<Injector<Vec<T>>>,
    termination: Termination,
}

impl<T> Team<T> {
    fn new(workers: usize) -> Team<T> {
        Team { offered: (0..workers).map(|_| Injector::new()).collect(), termination: Termination::new(workers) }
    }
}

/// A worker's items. They are on a private stack, which costs no atomic operation. Only when another worker is idle
/// does part of it move to a queue that the other can steal from.
pub struct WorkList<'a, T> {
    pub stack: Vec<T>,
    index: usize,
    team: &'a Team<T>,
}

impl<T> WorkList<'_, T> {
    /// Offers the older half of the stack, which leads to the most work, if some worker wants it.
    #[inline(always)]
    pub fn share(&mut self) {
        if self.team.termination.is_anyone_idle() && self.stack.len() > 1 {
            self.offer();
        }
    }

    #[inline(never)]
    fn offer(&mut self) {
        let own = &self.team.offered[self.index];
        if own.is_empty() {
            let half = self.stack.len() / 2;
            own.push(self.stack.drain(..half).collect());
        }
    }

    /// Puts more work on the stack, and waits for some if need be. False once all work is done.
    pub fn refill(&mut self) -> bool {
        let offered = &self.team.offered;
        // Each starts with its own queue and then its neighbour's, so that the thieves do not all meet at one.
        let queues = || offered[self.index..].iter().chain(&offered[..self.index]);
        let take = |queue: &Injector<_>| std::iter::repeat_with(|| queue.steal()).find(|it| !it.is_retry())?.success();
        let is_any_offered = || queues().any(|queue| !queue.is_empty());
        let batch = self.team.termination.find_work(is_any_offered, || queues().find_map(take));
        batch.map(|batch| self.stack.extend(batch)).is_some()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each item `n` leads to `2n` and `2n + 1`, so the workers together must see each number below the limit once.
    #[test]
    fn stealing_workers_see_each_item_once() {
        const LIMIT: usize = 100_000;
        for workers in [1, 2, 8, 32] {
            let roots = Tasks::new(1);
            let seen = run_stealing(workers, |mut work| {
                let mut seen = Vec::new();
                work.stack.extend(roots.own().map(|_| 1));
                loop {
                    while let Some(item) = work.stack.pop() {
                        seen.push(item);
                        work.stack.extend([2 * item, 2 * item + 1].into_iter().filter(|&next| next < LIMIT));
                        work.share();
                    }
                    if !work.refill() {
                        return seen;
                    }
                }
            });
            let mut seen = seen.concat();
            seen.sort_unstable();
            assert!(seen.into_iter().eq(1..LIMIT), "with {workers} workers");
        }
    }
}
