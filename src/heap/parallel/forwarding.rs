//! How workers agree on one copy of each object. `tests/models.rs` checks the protocol.
//!
//! A header is a class ID and a mark word. Once the object has a copy, it is 0 and the copy's reference. The worker that
//! swaps that in then makes the copy. The others need only its address, so no access has to be ordered.
//! A worker that has no room at hand first *claims* the object, with a reference of 0, and the others wait.

use super::Pause;
use super::atomic::AtomicU64;
use super::atomic::Ordering::Relaxed;

/// The header of an object that has no copy.
#[derive(Clone, Copy)]
pub struct Intact(pub u64);

const CLAIMED: u64 = 0;

#[inline(always)]
fn forwarded_to(copy: u32) -> u64 {
    u64::from(copy) << 32
}

/// The object's header, or else its copy.
#[inline(always)]
pub fn read(header: &AtomicU64) -> Result<Intact, u32> {
    match header.load(Relaxed) {
        word if word as u32 != 0 => Ok(Intact(word)),
        word => Err(copy_in(header, word)),
    }
}

#[inline(always)]
fn copy_in(header: &AtomicU64, word: u64) -> u32 {
    ((if word == CLAIMED { wait_for_copy(header) } else { word }) >> 32) as u32
}

#[cold]
fn wait_for_copy(header: &AtomicU64) -> u64 {
    let mut pause = Pause::default();
    loop {
        match header.load(Relaxed) {
            CLAIMED => pause.wait(),
            word => return word,
        }
    }
}

/// Makes `copy` the object's copy, or returns the one that another worker has chosen.
#[inline(always)]
pub fn try_forward(header: &AtomicU64, seen: Intact, copy: u32) -> Result<(), u32> {
    match header.compare_exchange(seen.0, forwarded_to(copy), Relaxed, Relaxed) {
        Ok(_) => Ok(()),
        Err(word) => Err(copy_in(header, word)),
    }
}

/// Gives this worker the right to call [`forward`], or returns the copy that another worker has chosen.
pub fn claim(header: &AtomicU64, seen: Intact) -> Result<(), u32> {
    try_forward(header, seen, 0)
}

/// For a worker that has claimed the object, or is the only one.
#[inline(always)]
pub fn forward(header: &AtomicU64, copy: u32) {
    header.store(forwarded_to(copy), Relaxed);
}
