//! The rounds of AES, as the processor's own instructions.

pub mod wide;

use std::arch::x86_64::*;

pub type Block = [u8; 16];
/// How many blocks are processed together, to hide the latency of the AES instructions.
pub const LANES: usize = 8;

/// A key schedule. One can be constructed only if the processor has AES-NI.
pub struct Aes<const DECRYPTS: bool> {
    keys: [__m128i; 15],
    last: usize,
}

impl<const DECRYPTS: bool> Aes<DECRYPTS> {
    /// Takes the JDK's round keys. `None` if the processor lacks the instructions, or for a length that AES does not have.
    #[inline(always)]
    pub fn new(words: &[i32]) -> Option<Self> {
        if !is_x86_feature_detected!("aes") {
            return None;
        }
        let rounds = Some(words.as_chunks::<4>().0).filter(|rounds| matches!(rounds.len(), 11 | 13 | 15))?;
        // For decrypting, the JDK has the last round's key first.
        let (moved, rest) = rounds.split_at(DECRYPTS.into());
        let mut keys = [vector([0; 16]); 15];
        for (key, &[a, b, c, d]) in keys.iter_mut().zip(rest.iter().chain(moved)) {
            // SAFETY: the intrinsic needs only SSE2, which every x86-64 processor has.
            *key = unsafe { _mm_setr_epi32(a.swap_bytes(), b.swap_bytes(), c.swap_bytes(), d.swap_bytes()) };
        }
        Some(Aes { keys, last: rounds.len() - 1 })
    }

    #[inline(always)]
    pub fn apply<const N: usize>(&self, blocks: [Block; N]) -> [Block; N] {
        // SAFETY: `self` exists, so `new` has found AES-NI.
        unsafe { self.rounds(blocks) }
    }

    pub fn apply_to_each(&self, blocks: &mut [Block]) {
        let (groups, rest) = blocks.as_chunks_mut::<LANES>();
        for group in groups {
            *group = self.apply(*group);
        }
        for block in rest {
            [*block] = self.apply([*block]);
        }
    }

    #[target_feature(enable = "aes")]
    fn rounds<const N: usize>(&self, mut blocks: [Block; N]) -> [Block; N] {
        // `map` would call a closure that cannot be inlined into it.
        let mut states = [self.keys[0]; N];
        for (state, block) in states.iter_mut().zip(blocks) {
            *state = _mm_xor_si128(*state, vector(block));
        }
        for &key in &self.keys[1..self.last] {
            for state in &mut states {
                *state = if DECRYPTS { _mm_aesdec_si128(*state, key) } else { _mm_aesenc_si128(*state, key) };
            }
        }
        let key = self.keys[self.last];
        for (block, it) in blocks.iter_mut().zip(states) {
            *block = bytes(if DECRYPTS { _mm_aesdeclast_si128(it, key) } else { _mm_aesenclast_si128(it, key) });
        }
        blocks
    }
}

fn vector(block: Block) -> __m128i {
    // SAFETY: both are any 16 bytes.
    unsafe { std::mem::transmute(block) }
}

fn bytes(vector: __m128i) -> Block {
    // SAFETY: as above.
    unsafe { std::mem::transmute(vector) }
}
