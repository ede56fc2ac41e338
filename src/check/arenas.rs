//! The memory of arenas, which gets pages of its own so that it can go into quarantine.
//!
//! That costs microseconds, so it is done for the first segments from each place in Java, and for a sample of the rest.

use super::quarantine;
use crate::arch::Region;
use crate::native::foreign;
use crate::thread::Thread;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ops::Range;

const FIRST: u64 = 256;
const SAMPLE: u64 = 61;
/// Any more come from `malloc`, since each takes a page at the least, and perhaps one of the process's mappings.
const MOST_SEGMENTS: usize = 8192;

/// By address, each with the place that allocated it.
static SEGMENTS: Mutex<BTreeMap<usize, (Region, Option<String>)>> = Mutex::new(BTreeMap::new());
/// By the address of a method, and an instruction.
static COUNTS: Mutex<BTreeMap<(usize, Option<u16>), u64>> = Mutex::new(BTreeMap::new());

/// `None` leaves it to `malloc`.
pub fn allocate(thread: &Thread, bytes: usize) -> Option<usize> {
    let place =
        foreign::user_frame(thread).map(|it| (std::ptr::from_ref(it.method()).addr(), it.bci().map(|bci| bci.0)))?;
    let count = *COUNTS.lock().entry(place).and_modify(|count| *count += 1).or_default();
    (count < FIRST || count.is_multiple_of(SAMPLE)).then_some(())?;
    let mut segments = Some(SEGMENTS.lock()).filter(|segments| segments.len() < MOST_SEGMENTS)?;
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
