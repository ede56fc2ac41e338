//! How large each space is at present. The heap starts small, and follows the live data.

use super::minor::Ages;
use crate::arch::PAGE;
use crate::options::HeapOptions;
use crate::settings::options;
use std::time::Duration;

pub(super) struct Sizes {
    options: &'static HeapOptions,
    /// Eden and both survivor spaces.
    young: usize,
    /// A full collection is due when the old generation holds more than this.
    pub old: usize,
    /// An object of this age is promoted.
    pub tenuring_threshold: u32,
    /// What the last full collection left.
    live: usize,
    /// The survival rate of the minor collection after which the young generation last grew.
    survival: f64,
    /// The bytes that survived the last minor collection.
    pub survived: usize,
}

/// Up to this size the young generation grows even if growing has not lowered the survival rate.
const MODEST_YOUNG: usize = 16 << 20;

/// Pauses below this cost less than the cache misses of a young generation that is more than modest.
const SHORT_PAUSE: Duration = Duration::from_micros(500);

/// A minor collection that copies less than this is not made shorter, whatever the goal for pauses.
const WORTH_SHORTENING: usize = 16 << 20;

/// Stopping the world more often than this costs threads that run side by side a real share of their time.
const FREQUENT: Duration = Duration::from_millis(4);

/// What one minor collection has shown.
pub(super) struct MinorSample {
    pub ages: Ages,
    /// The young bytes before it, and those of them that it copied.
    pub young: usize,
    pub survived: usize,
    pub pause: Duration,
    pub since_last: Duration,
    /// How many threads have allocated in that time.
    pub threads: usize,
}

impl Sizes {
    pub fn new(options: &'static HeapOptions) -> Sizes {
        let (young, tenuring_threshold) = (options.young_initial, options.tenuring_threshold.into());
        let mut sizes = Sizes { options, young, old: 0, tenuring_threshold, live: 0, survival: 1.0, survived: 0 };
        sizes.old = sizes.old_initial();
        sizes
    }

    /// The sizes of Eden and of one survivor space in a young generation of `bytes`.
    fn split(&self, bytes: usize) -> (usize, usize) {
        let survivor = (bytes / (self.options.survivor_ratio + 2) / PAGE).max(1) * PAGE;
        ((bytes.saturating_sub(2 * survivor) / PAGE).max(1) * PAGE, survivor)
    }

    pub fn eden(&self) -> usize {
        self.split(self.young).0
    }

    pub fn survivor(&self) -> usize {
        self.split(self.young).1
    }

    /// The sizes of Eden and of one survivor space, for the initial and for the maximum young generation.
    pub fn young_limits(&self) -> [(usize, usize); 2] {
        [self.options.young_initial, self.options.young_max].map(|bytes| self.split(bytes))
    }

    pub fn old_initial(&self) -> usize {
        self.options.initial.saturating_sub(self.options.young_initial).min(self.old_max())
    }

    pub fn old_max(&self) -> usize {
        self.options.max.saturating_sub(self.options.young_max)
    }

    /// What objects can fill: everything but the survivor space that is empty.
    pub fn usable(&self) -> usize {
        self.options.max - self.young_limits()[1].1
    }

    /// How many workers a collection gets, if its work would pay for `worthwhile` of them.
    pub fn workers_for(&self, worthwhile: usize) -> usize {
        if worthwhile <= 1 && self.options.dynamic_workers {
            return 1;
        }
        let most = options().collector_workers();
        if self.options.dynamic_workers { worthwhile.min(most) } else { most }
    }

    pub fn after_minor(&mut self, sample: &MinorSample) {
        self.survived = sample.survived;
        // Promote early enough to keep the survivor space half empty.
        let mut total = 0;
        let crowded = sample.ages.iter().position(|bytes| {
            total += bytes;
            total > self.survivor() / 2
        });
        self.tenuring_threshold =
            crowded.map_or(u32::MAX, |age| age as u32).min(self.options.tenuring_threshold.into());
        if self.options.stress.is_none() {
            self.resize_young(sample);
        }
    }

    fn resize_young(&mut self, sample: &MinorSample) {
        // The size at which the pause would have met its goal. One that is not spent on copying does not follow the size.
        let for_goal = match sample.survived {
            ..WORTH_SHORTENING => usize::MAX,
            _ => (self.young as f64 * self.options.pause_goal.div_duration_f64(sample.pause)) as usize,
        };
        if for_goal < self.young {
            // One slow collection may be chance, so this goes only a part of the way.
            self.young = for_goal.max(self.young / 4 * 3).max(self.options.young_initial);
            return;
        }
        // A larger Eden gives objects longer to die, which pays off once copying them takes a real share of the time.
        // But objects that wait for a cleaner survive at any size, and then a larger Eden only causes more cache misses.
        let survival = sample.survived as f64 / sample.young.max(1) as f64;
        let may_pay = self.young < MODEST_YOUNG.max(2 * self.live) || survival < 0.75 * self.survival;
        let outweighs_misses = self.young < MODEST_YOUNG || sample.pause > SHORT_PAUSE;
        let is_copying_costly = sample.pause * 16 > sample.since_last && may_pay && outweighs_misses;
        // Each collection also stops and wakes every running thread, which the pause does not show.
        let is_stopping_costly = sample.threads > 1
            && sample.since_last < FREQUENT
            && self.young < MODEST_YOUNG * sample.threads.min(options().processors());
        if is_copying_costly || is_stopping_costly {
            self.young = (self.young * 2).min(for_goal).min(self.options.young_max);
            self.survival = survival;
        }
    }

    /// `live` includes the allocation that is waiting. A collection that the program asked for may shrink the heap.
    pub fn after_full(&mut self, live: usize, shrink: bool) {
        self.live = live;
        self.young = self.young.min(if shrink { live } else { 4 * live }).max(self.options.young_initial);
        // In a crowded heap, allow promotions to use half of the free space, or every collection would be a full one.
        let most = self.old_max().max(live.midpoint(self.usable()).min(self.usable()));
        self.old = (2 * live + self.young / 2).clamp(self.old_initial(), most);
    }
}
