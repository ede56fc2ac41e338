//! How workers that steal from one another learn that all work is done. `tests/models.rs` checks the protocol.
//!
//! A worker counts as busy whenever it holds or looks for work, and stops counting only when its own queue is empty. So
//! when none is busy, no work is left anywhere.

use super::Pause;
use super::atomic::AtomicUsize;
use super::atomic::Ordering::{Relaxed, SeqCst};

/// It has a cache line of its own, since every worker reads it often.
#[repr(align(128))]
pub struct Termination {
    busy: AtomicUsize,
    workers: usize,
}

impl Termination {
    /// The first of the workers counts as busy already.
    pub fn new(workers: usize) -> Termination {
        Termination { busy: AtomicUsize::new(1), workers }
    }

    /// Each other worker calls this before it takes any work. It may come late, or never.
    pub fn join(&self) {
        self.busy.fetch_add(1, SeqCst);
    }

    #[inline(always)]
    pub fn is_anyone_idle(&self) -> bool {
        self.busy.load(Relaxed) < self.workers
    }

    /// For a worker that has run out of work. Returns more, or `None` once all is done. `steal` fails only if the
    /// worker's own queue is empty.
    pub fn find_work<T>(&self, is_any_offered: impl Fn() -> bool, mut steal: impl FnMut() -> Option<T>) -> Option<T> {
        let mut pause = Pause::default();
        loop {
            if let Some(work) = steal() {
                return Some(work);
            }
            self.busy.fetch_sub(1, SeqCst);
            while !is_any_offered() {
                if self.busy.load(SeqCst) == 0 {
                    return None;
                }
                pause.wait();
            }
            self.join();
        }
    }
}
