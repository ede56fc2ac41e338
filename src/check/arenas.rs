//! The memory of `java.lang.foreign` arenas. A segment gets pages of its own,
//! so that they can be quarantined when it is freed.
//!
//! That costs microseconds, so it is done only for the first segments from each allocation site in Java,
//! and for a sample of the rest.

use super::quarantine;
use crate::arch::Region;
use crate::native::foreign;
use crate::thread::Thread;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ops::Range;

const FIRST: u64 = 256;
const SAMPLE: u64 = 61;
/// Further segments come from `malloc`, since each takes at least a page,
/// and perhaps one of the process's limited mappings.
const MAX_SEGMENTS: usize = 8192;

/// The live segments by address, each with the place in Java that allocated it.
static SEGMENTS: Mutex<BTreeMap<usize, (Region, Option<String>)>> = Mutex::new(BTreeMap::new());
/// How many segments each allocation site has made, keyed by the method's address and the bytecode index.
static COUNTS: Mutex<BTreeMap<(usize, Option<u16>), u64>> = Mutex::new(BTreeMap::new());

/// Allocates a watched segment. `None` means that the caller should use `malloc`.
pub fn allocate(thread: &Thread, bytes: usize) -> Option<usize> {
    let place =
        foreign::user_frame(thread).map(|it| (std::ptr::from_ref(it.method()).addr(), it.bci().map(|bci| bci.0)))?;
    let count = *COUNTS.lock().entry(place).and_modify(|count| *count += 1).or_default();
    if count >= FIRST && !count.is_multiple_of(SAMPLE) {
        return None;
    }
    let mut segments = Some(SEGMENTS.lock()).filter(|segments| segments.len() < MAX_SEGMENTS)?;
    let pages = Region::reserve(bytes).ok()?;
    let address = pages.start();
    segments.insert(address, (pages, foreign::user_place(thread)));
    Some(address)
}

/// False if the memory is not from [`allocate`].
pub fn free(thread: &Thread, address: usize) -> bool {
    let Some((pages, allocated)) = SEGMENTS.lock().remove(&address) else { return false };
    quarantine::admit_segment(pages, [foreign::user_place(thread), allocated]);
    true
}

pub fn watched_memory() -> Vec<Range<usize>> {
    SEGMENTS.lock().values().map(|(pages, _)| pages.start()..pages.end()).collect()
}
