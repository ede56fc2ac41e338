//! Where a minor collection copies to. Each worker takes buffers from the two spaces, as threads take TLABs from Eden.
//!
//! What a worker leaves of a buffer is garbage, until the next collection of that space. So a buffer is a small share of
//! what the worker has copied so far.

use crate::heap::parallel::lock;
use crate::heap::space::Space;
use std::ops::Range;
use std::sync::Mutex;

const SMALLEST: usize = 2 << 10;
const LARGEST: usize = 256 << 10;
/// A buffer that has more than this share left is not replaced. An object that does not fit is then placed on its own.
const WASTE_SHARE: usize = 32;

/// The most that several workers can waste of one space, while they copy `bytes` there.
pub fn most_waste(bytes: usize, workers: usize) -> usize {
    bytes / (WASTE_SHARE - 1) + workers * LARGEST
}

#[derive(Default)]
pub struct Buffer {
    pub free: Range<usize>,
    size: usize,
    /// All that the worker has taken from this space.
    taken: usize,
}

/// The old generation, or the empty survivor space.
pub struct Destination<'a> {
    space: Mutex<&'a mut Space>,
    limit: usize,
}

impl<'a> Destination<'a> {
    /// Memory up to `limit` is committed.
    pub fn new(space: &'a mut Space, limit: usize) -> Self {
        Destination { space: Mutex::new(space), limit }
    }

    /// Finds room for an object, and may replace `buffer`. A worker that is alone takes all that is free and gives back
    /// the rest, and so wastes nothing.
    pub fn allocate(&self, buffer: &mut Buffer, bytes: usize, is_alone: bool) -> Option<usize> {
        if bytes > buffer.free.len() {
            let mut space = lock(&self.space);
            if !is_alone && buffer.free.len() > buffer.size / WASTE_SHARE {
                buffer.taken += bytes;
                return space.take(bytes, bytes, self.limit).map(|taken| taken.start);
            }
            // SAFETY: that part of the buffer is this worker's, and has no objects.
            unsafe { space.give_back(std::mem::take(&mut buffer.free)) };
            let size = if is_alone { usize::MAX } else { (buffer.taken / 8).clamp(SMALLEST, LARGEST) & !7 };
            buffer.free = space.take(bytes, size.max(bytes), self.limit)?;
            buffer.size = buffer.free.len();
            buffer.taken += buffer.size;
        }
        buffer.free.start += bytes;
        Some(buffer.free.start - bytes)
    }

    pub fn retire(&self, buffer: &mut Buffer) {
        // SAFETY: as in `allocate`.
        unsafe { lock(&self.space).give_back(std::mem::take(&mut buffer.free)) };
    }
}
