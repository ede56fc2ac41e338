//! Sampling of allocations, for heap profilers. A thread's TLAB is cut short at the next sampling point, so the
//! allocation that crosses it takes the slow path, and the fast paths test nothing.

use super::listener::Allocation;
use super::{Local, Thread};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const OFF: usize = usize::MAX;

static INTERVAL: AtomicUsize = AtomicUsize::new(OFF);

/// Sets the mean number of bytes between samples. `None` turns sampling off.
pub fn set_interval(bytes: Option<usize>) {
    INTERVAL.store(bytes.unwrap_or(OFF), Relaxed);
}

impl Thread {
    /// Reports a new object if its allocation has crossed the sampling point, which is a count of bytes allocated.
    /// Returns the object.
    #[inline]
    pub(super) fn sampled(&mut self, object: Local) -> Local {
        match INTERVAL.load(Relaxed) {
            OFF => {}
            interval => self.sample(object, interval),
        }
        object
    }

    #[cold]
    fn sample(&mut self, object: Local, interval: usize) {
        const NEVER: u64 = u64::MAX;
        let before = self.tlab.allocated().saturating_sub(object.get(self).bytes() as u64);
        let mut point = self.next_sample.get().unwrap_or_else(|| before + self.distance_to_sample(interval));
        if point < self.tlab.allocated() && !self.uses_reserve.get() {
            // What the listener allocates is not sampled.
            self.next_sample.set(Some(NEVER));
            self.report(|listener, thread| listener.allocated(thread, object, Allocation::Sampled));
            point = self.tlab.allocated() + self.distance_to_sample(interval);
        }
        self.next_sample.set(Some(point));
        self.tlab.stop_after(point.saturating_sub(self.tlab.allocated()).try_into().unwrap_or(usize::MAX));
    }

    /// Exponentially distributed, so that samples do not fall in step with a loop.
    fn distance_to_sample(&self, mean: usize) -> u64 {
        let random =
            self.tlab.allocated().wrapping_add(self.handle().address() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let uniform = ((random >> 40) + 1) as f64 / (1 << 24) as f64;
        // `f64::ln` would make every start load `libm.so`.
        (-pxfm::f_log(uniform) * mean as f64) as u64
    }

    /// Reports an object that reflection or the like has made, and returns it.
    pub fn made_reflectively(&mut self, object: Local) -> Local {
        self.report(|listener, thread| listener.allocated(thread, object, Allocation::Reflective));
        object
    }
}
