//! Counter mode and GCM's hash on four blocks at a time, with AVX-512 (benchmark: `features/ciphers-large`). Each
//! function processes what it can from the start of its input, and returns the rest.

use super::{Aes, Block};
use std::arch::x86_64::*;

type FourBlocks = [u8; 64];

fn is_available() -> bool {
    is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("vaes") && is_x86_feature_detected!("vpclmulqdq")
}

pub fn count<'a>(aes: &Aes<false>, counter: &mut Block, bytes: &'a mut [u8]) -> &'a mut [u8] {
    let first = u128::from_be_bytes(*counter);
    let blocks = bytes.len() / 256 * 16;
    // The lanes do not carry into a counter's upper half.
    if blocks == 0 || !is_available() || (first as u64).checked_add(blocks as u64).is_none() {
        return bytes;
    }
    let (whole, rest) = bytes.split_at_mut(16 * blocks);
    // SAFETY: the processor has the instructions.
    unsafe { count_groups(aes, first, whole.as_chunks_mut().0.as_chunks_mut().0) };
    *counter = (first + blocks as u128).to_be_bytes();
    rest
}

#[target_feature(enable = "avx512bw,vaes")]
fn count_groups(aes: &Aes<false>, first: u128, groups: &mut [[FourBlocks; 4]]) {
    let key = |round: usize| _mm512_broadcast_i32x4(aes.keys[round]);
    let mut counters = lanes([first, first + 1, first + 2, first + 3]);
    for group in groups {
        let mut states = [counters; 4];
        for state in &mut states {
            *state = _mm512_xor_si512(reversed(counters), key(0));
            counters = _mm512_add_epi64(counters, lanes([4; 4]));
        }
        for round in 1..aes.last {
            for state in &mut states {
                *state = _mm512_aesenc_epi128(*state, key(round));
            }
        }
        for (four, state) in group.iter_mut().zip(states) {
            *four = bytes(_mm512_xor_si512(vector(*four), _mm512_aesenclast_epi128(state, key(aes.last))));
        }
    }
}

pub fn hash<'a>(key: Block, state: &mut Block, bytes: &'a [u8]) -> &'a [u8] {
    match bytes.as_chunks() {
        ([earlier @ .., last], rest) if !earlier.is_empty() && is_available() => {
            // SAFETY: the processor has the instructions.
            *state = unsafe { hash_fours(u128::from_be_bytes(key), u128::from_be_bytes(*state), earlier, *last) };
            rest
        }
        _ => bytes,
    }
}

/// In POLYVAL's field, as appendix A of RFC 8452 has it. Each lane sums every fourth block.
#[target_feature(enable = "avx512bw,vpclmulqdq")]
fn hash_fours(key: u128, state: u128, earlier: &[FourBlocks], last: FourBlocks) -> Block {
    let times_x = (key << 1) ^ ((key as i128 >> 127) as u128 & (MODULUS << 64 | 1));
    let first = lanes([times_x; 4]);
    let second = multiply(first, first);
    let (third, fourth) = (multiply(second, first), multiply(second, second));
    let mut sums = lanes([state, 0, 0, 0]);
    for &four in earlier {
        sums = multiply(_mm512_xor_si512(sums, reversed(vector(four))), fourth);
    }
    let halves = (_mm512_mask_blend_epi64(0x0c, fourth, third), _mm512_mask_blend_epi64(0xc0, second, first));
    let powers = _mm512_mask_blend_epi64(0xf0, halves.0, halves.1);
    let sums = bytes(multiply(_mm512_xor_si512(sums, reversed(vector(last))), powers));
    sums.as_chunks().0.iter().fold(0, |sum, &lane| sum ^ u128::from_le_bytes(lane)).to_be_bytes()
}

/// The terms x^127, x^126 and x^121 of the field's polynomial, divided by x^64.
const MODULUS: u128 = 0xc2 << 56;

/// The product of each pair of lanes, divided by x^128.
#[inline]
#[target_feature(enable = "avx512bw,vpclmulqdq")]
fn multiply(a: __m512i, b: __m512i) -> __m512i {
    // Adds the multiple of the polynomial that clears the low 64 bits of `low`, and moves up by those.
    let fold = |low, next| {
        let multiple = _mm512_clmulepi64_epi128::<0x00>(low, lanes([MODULUS; 4]));
        _mm512_xor_si512(_mm512_xor_si512(next, _mm512_shuffle_epi32::<_MM_PERM_BADC>(low)), multiple)
    };
    let middle = _mm512_xor_si512(_mm512_clmulepi64_epi128::<0x01>(a, b), _mm512_clmulepi64_epi128::<0x10>(a, b));
    fold(fold(_mm512_clmulepi64_epi128::<0x00>(a, b), middle), _mm512_clmulepi64_epi128::<0x11>(a, b))
}

/// Each lane with its bytes in the opposite order.
#[inline]
#[target_feature(enable = "avx512bw")]
fn reversed(four: __m512i) -> __m512i {
    _mm512_shuffle_epi8(four, lanes([0x0001_0203_0405_0607_0809_0a0b_0c0d_0e0f; 4]))
}

#[inline(always)]
fn lanes(numbers: [u128; 4]) -> __m512i {
    // SAFETY: both are any 64 bytes.
    unsafe { std::mem::transmute(numbers) }
}

#[inline(always)]
fn vector(four: FourBlocks) -> __m512i {
    // SAFETY: as above.
    unsafe { std::mem::transmute(four) }
}

#[inline(always)]
fn bytes(vector: __m512i) -> FourBlocks {
    // SAFETY: as above.
    unsafe { std::mem::transmute(vector) }
}
