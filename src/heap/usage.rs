//! What the heap tells of its spaces and its collections, to the management beans, the logs and the tools.

use super::space::Space;
use super::spaces::Spaces;
use std::time::{Duration, Instant};

#[derive(Clone, Copy, Debug, Default)]
pub struct SpaceUsage {
    pub initial: usize,
    pub used: usize,
    pub committed: usize,
    pub max: usize,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Usage {
    pub eden: SpaceUsage,
    pub survivor: SpaceUsage,
    pub old: SpaceUsage,
    /// The number of collections, and their time in all.
    pub minor: (u64, Duration),
    pub full: (u64, Duration),
}

/// What past collections have shown.
#[derive(Default)]
pub struct History {
    /// The last minor and the last full collection.
    pub last: [Option<Report>; 2],
    /// The most that each of [`Usage::spaces`] has held at a collection.
    pub peaks: [SpaceUsage; 3],
}

/// What one collection did.
#[derive(Clone, Copy)]
pub struct Report {
    pub is_full: bool,
    pub before: Usage,
    pub after: Usage,
    pub pause: Duration,
    pub workers: usize,
    pub end: Instant,
}

impl Spaces {
    pub fn usage(&self) -> Usage {
        let sizes = &self.sizes;
        let [(eden_initial, survivor_initial), (eden_max, survivor_max)] = sizes.young_limits();
        let space =
            |initial, used: usize, size: usize, max| SpaceUsage { initial, used, committed: size.max(used), max };
        // What the old generation holds beyond its maximum is reported as part of the young spaces,
        // which it was taken from.
        let old = self.old.used().min(sizes.old_max());
        let young = self.eden.used() + self.old.used() - old;
        let eden = young.min(eden_max);
        let survivor = (self.survivors.iter().map(Space::used).sum::<usize>() + young - eden).min(survivor_max);
        Usage {
            eden: space(eden_initial, eden, sizes.eden(), eden_max),
            survivor: space(survivor_initial, survivor, sizes.survivor(), survivor_max),
            old: space(sizes.old_initial(), old, sizes.old.min(sizes.old_max()), sizes.old_max()),
            minor: self.totals[0],
            full: self.totals[1],
        }
    }
}

impl SpaceUsage {
    /// This, with the greater amounts of the two.
    pub fn peak_with(self, other: SpaceUsage) -> SpaceUsage {
        SpaceUsage { used: self.used.max(other.used), committed: self.committed.max(other.committed), ..self }
    }
}

impl Usage {
    /// Eden, the survivor space and the old generation.
    pub fn spaces(&self) -> [SpaceUsage; 3] {
        [self.eden, self.survivor, self.old]
    }

    /// The three spaces together.
    pub fn total(&self) -> SpaceUsage {
        let sum = |part: fn(&SpaceUsage) -> usize| self.spaces().iter().map(part).sum();
        SpaceUsage {
            initial: sum(|space| space.initial),
            used: sum(|space| space.used),
            committed: sum(|space| space.committed),
            max: sum(|space| space.max),
        }
    }
}
