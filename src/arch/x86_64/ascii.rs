//! Converting runs of ASCII, 16 units at a time. Each function writes a whole block, and returns how many of its
//! leading units are valid.

use std::arch::x86_64::{__m128i, _mm_cmpgt_epi8, _mm_movemask_epi8, _mm_packus_epi16, _mm_setzero_si128};
use std::arch::x86_64::{_mm_unpackhi_epi8, _mm_unpacklo_epi8};
use std::mem::transmute;

/// A unit of Latin-1 or of UTF-16. The runs end at NUL too, since modified UTF-8 has two bytes for that.
pub trait Unit: Copy + Into<u16> {
    /// Narrows `unit`, which must fit in this type.
    fn of(unit: u16) -> Self;
    fn encode_run(from: &[Self; 16], to: &mut [u8; 16]) -> usize;
    fn decode_run(from: &[u8; 16], to: &mut [Self; 16]) -> usize;
}

#[inline(always)]
fn run_length(bytes: [u8; 16]) -> usize {
    // SAFETY: every x86-64 processor has SSE2, and any 16 bytes are a vector.
    let positive =
        unsafe { _mm_movemask_epi8(_mm_cmpgt_epi8(transmute::<[u8; 16], __m128i>(bytes), _mm_setzero_si128())) };
    positive.trailing_ones() as usize
}

impl Unit for u8 {
    #[inline(always)]
    fn of(unit: u16) -> u8 {
        unit as u8
    }

    #[inline(always)]
    fn encode_run(from: &[u8; 16], to: &mut [u8; 16]) -> usize {
        *to = *from;
        run_length(*from)
    }

    #[inline(always)]
    fn decode_run(from: &[u8; 16], to: &mut [u8; 16]) -> usize {
        Self::encode_run(from, to)
    }
}

impl Unit for u16 {
    #[inline(always)]
    fn of(unit: u16) -> u16 {
        unit
    }

    #[inline(always)]
    fn encode_run(from: &[u16; 16], to: &mut [u8; 16]) -> usize {
        // SAFETY: as in `run_length`. A unit that does not fit a byte becomes 0xff or 0, and ends the run.
        *to = unsafe {
            let [low, high] = transmute::<[u16; 16], [__m128i; 2]>(*from);
            transmute::<__m128i, [u8; 16]>(_mm_packus_epi16(low, high))
        };
        run_length(*to)
    }

    #[inline(always)]
    fn decode_run(from: &[u8; 16], to: &mut [u16; 16]) -> usize {
        // SAFETY: as in `run_length`.
        *to = unsafe {
            let bytes = transmute::<[u8; 16], __m128i>(*from);
            let zero = _mm_setzero_si128();
            transmute::<[__m128i; 2], [u16; 16]>([_mm_unpacklo_epi8(bytes, zero), _mm_unpackhi_epi8(bytes, zero)])
        };
        run_length(*from)
    }
}
