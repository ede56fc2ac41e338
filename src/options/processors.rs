//! How many processors the VM counts on, and how many of them a collection may use.

use super::{Options, container};
use crate::arch::limits;
use std::sync::OnceLock;

/// More workers than this would only wait for one another.
const MOST_WORKERS: usize = 256;

impl Options {
    /// What `availableProcessors()` returns. The first call may read the control groups' files.
    pub fn processors(&self) -> usize {
        static AVAILABLE: OnceLock<usize> = OnceLock::new();
        let available = || {
            let quota = if self.heap.ignore_container { None } else { container::processor_limit() };
            limits::processors().min(quota.unwrap_or(usize::MAX))
        };
        self.active_processors.unwrap_or_else(|| *AVAILABLE.get_or_init(available))
    }

    /// The most workers that a collection has. As in HotSpot, five in eight of the processors past the eighth get one.
    pub fn collector_workers(&self) -> usize {
        let by_processors = || match self.processors() {
            few @ ..=8 => few,
            many => 8 + (many - 8) * 5 / 8,
        };
        if self.heap.is_serial { 1 } else { self.heap.workers.unwrap_or_else(by_processors).clamp(1, MOST_WORKERS) }
    }
}
