//! Moving and comparing a few bytes without a call of the C library, which costs more than the work does.
//! The gain shows in `crossing/region-small`, `string-short` and `lookup`.

use std::arch::x86_64::{__m128i, _MM_HINT_T0, _mm_prefetch};

/// `memmove`. It does not tear aligned elements of up to 8 bytes.
///
/// # Safety
/// As for [`std::ptr::copy`], but the pointers may be null if `count` is 0.
#[inline(always)]
pub unsafe fn move_bytes(from: *const u8, to: *mut u8, count: usize) {
    /// Moves between `size_of::<T>()` bytes and twice that, as a first and a last `T` that may overlap.
    #[inline(always)]
    unsafe fn move_ends<T>(from: *const u8, to: *mut u8, count: usize) {
        let last = count - size_of::<T>();
        // SAFETY: both are inside the ranges, and are read before either is written.
        unsafe {
            let (head, tail) = (from.cast::<T>().read_unaligned(), from.add(last).cast::<T>().read_unaligned());
            to.cast::<T>().write_unaligned(head);
            to.add(last).cast::<T>().write_unaligned(tail);
        }
    }
    // SAFETY: the caller's promise.
    unsafe {
        if count >= 16 {
            match count {
                ..=32 => move_ends::<__m128i>(from, to, count),
                33..=64 => move_ends::<Pair>(from, to, count),
                65..=PIECE => std::ptr::copy(from, to, count),
                _ => move_in_pieces(from, to, count),
            }
        } else if count >= 8 {
            move_ends::<u64>(from, to, count);
        } else if count >= 4 {
            move_ends::<u32>(from, to, count);
        } else if count >= 2 {
            move_ends::<u16>(from, to, count);
        } else if count == 1 {
            to.write(from.read());
        }
    }
}

/// The most that glibc is sure to move without `rep movsb`.
const PIECE: usize = 2048;

/// Moves in pieces, to avoid `rep movsb`. On AMD's processors that is up to 30 times slower if the distance from source
/// to target is just over a multiple of the page size, as with two arrays of 4,096 bytes allocated in a row. A move
/// that is larger than the cache is left to glibc.
#[inline(never)]
unsafe fn move_in_pieces(from: *const u8, to: *mut u8, count: usize) {
    let distance = to.addr().wrapping_sub(from.addr());
    // SAFETY: as for `move_bytes`. No piece is written over one that has yet to be read.
    unsafe {
        if distance < count || count > 1 << 20 {
            return std::ptr::copy(from, to, count);
        }
        for start in (0..count).step_by(PIECE) {
            std::ptr::copy(from.add(start), to.add(start), PIECE.min(count - start));
        }
    }
}

#[repr(C)]
struct Pair(__m128i, __m128i);

/// `copy_from_slice`.
#[inline(always)]
pub fn copy_bytes(from: &[u8], to: &mut [u8]) {
    assert!(from.len() == to.len());
    // SAFETY: two slices of that length.
    unsafe { move_bytes(from.as_ptr(), to.as_mut_ptr(), from.len()) }
}

/// Two words made from the first and the last bytes of the slice. For up to 16 bytes they contain every byte. They
/// contain no padding, unless the slice is empty.
#[inline(always)]
pub fn ends(bytes: &[u8]) -> [u64; 2] {
    if let Some((head, tail)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        [u64::from_ne_bytes(*head), u64::from_ne_bytes(*tail)]
    } else if let Some((head, tail)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        [u64::from(u32::from_ne_bytes(*head)) << 32 | u64::from(u32::from_ne_bytes(*tail)); 2]
    } else if let Some((&first, &last)) = bytes.first().zip(bytes.last()) {
        [u64::from(u32::from_ne_bytes([first, bytes[bytes.len() / 2], last, last])) * 0x1_0000_0001; 2]
    } else {
        [0; 2]
    }
}

/// `a == b`.
#[inline(always)]
pub fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    a.len() == b.len()
        && match a.len() {
            ..=16 => ends(a) == ends(b),
            17..=32 => a.first_chunk::<16>() == b.first_chunk() && a.last_chunk::<16>() == b.last_chunk(),
            _ => a == b,
        }
}

/// Starts to bring memory into the cache. Any address will do.
#[inline(always)]
pub fn prefetch(address: usize) {
    // SAFETY: every x86-64 processor has the instruction, and it cannot fault.
    unsafe { _mm_prefetch::<_MM_HINT_T0>(std::ptr::without_provenance(address)) }
}

/// Where the first `byte` is. SSE2 needs no test of the processor, which would take as long as the search.
#[inline]
pub fn find_byte(bytes: &[u8], byte: u8) -> Option<usize> {
    memchr::arch::x86_64::sse2::memchr::One::new(byte)?.find(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moves_match_memmove() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let count = random.usize(..7000) >> random.u32(..12);
            let (from, to) = (random.usize(..=2 * count), random.usize(..=2 * count));
            let mut ours = vec![0; 3 * count];
            random.fill(&mut ours);
            let mut expected = ours.clone();
            let start = ours.as_mut_ptr();
            expected.copy_within(from..from + count, to);
            // SAFETY: both ranges are inside the vector.
            unsafe { move_bytes(start.add(from), start.add(to), count) };
            assert!(ours == expected, "{count} bytes from {from} to {to}");
        }
    }

    #[test]
    fn a_difference_anywhere_is_seen() {
        for length in 0..40 {
            let bytes: Vec<u8> = (1..=length).collect();
            assert!(same_bytes(&bytes, &bytes.clone()));
            assert!(!same_bytes(&bytes, &[&bytes[..], &[length]].concat()));
            for place in 0..bytes.len() {
                let mut other = bytes.clone();
                other[place] ^= 0x80;
                assert!(!same_bytes(&bytes, &other), "at {place} of {length}");
            }
        }
    }
}
