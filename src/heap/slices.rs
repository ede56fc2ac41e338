//! Pieces of a large array of references, so that several workers can scan it.

use super::{Base, ObjRef};
use crate::metadata::Ref;
use std::ops::Range;

const BYTES: usize = 4 << 10;

/// An array and the number of a piece, which is below 2^22.
#[derive(Clone, Copy)]
pub(super) struct Slice(pub Ref, pub u32);

impl Slice {
    /// Whether an array of this size is scanned in slices.
    #[inline(always)]
    pub fn is_needed(bytes: usize) -> bool {
        bytes > BYTES
    }

    /// The slices of `array`, the last one first, as they go on a stack.
    pub fn all_of(array: Ref, bytes: usize) -> impl Iterator<Item = Slice> {
        (0..bytes.div_ceil(BYTES) as u32).rev().map(move |number| Slice(array, number))
    }

    /// The array, and the window of its addresses to scan.
    ///
    /// # Safety
    /// The array stays where it is for `'t`.
    #[inline(always)]
    pub unsafe fn open<'t>(self, base: Base) -> (ObjRef<'t>, Range<usize>) {
        let start = base.address(self.0) + self.1 as usize * BYTES;
        // SAFETY: the caller's promise.
        (unsafe { base.decode_non_null(self.0) }, start..start + BYTES)
    }
}
