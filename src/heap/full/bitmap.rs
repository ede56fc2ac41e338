//! The mark bitmap, and the tables from which an object's new address is computed.
//!
//! Addresses here are *words*: offsets from the heap's base in units of 8 bytes, as in a [`Ref`]. Marking sets a bit for
//! every word of a live object. A *block* is the 64 words of one bitmap entry, and a *chunk* is the unit that a worker
//! compacts. A word's *rank* is the number of live words before it in its chunk.

use crate::heap::side_table::{Entry, SideTable};
use crate::metadata::Ref;
use std::io;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU16, AtomicU32, AtomicU64};

pub const BLOCK: usize = 64;
pub const CHUNK: usize = 1 << 15;

pub struct ChunkEntry {
    /// If a live object reaches into this chunk from an earlier one, the word at which it ends.
    pub overlap_end: AtomicU32,
    /// What is added to an object's rank to give its new place. See `plan`.
    pub offset: AtomicU32,
}

// SAFETY: it is two integers.
unsafe impl Entry for ChunkEntry {}

/// Between collections it is all zero.
pub struct MarkTable {
    live: SideTable<AtomicU64, BLOCK>,
    /// The rank of each block's first word.
    ranks: SideTable<AtomicU16, BLOCK>,
    chunks: SideTable<ChunkEntry, CHUNK>,
}

impl MarkTable {
    pub fn new(heap_bytes: usize) -> io::Result<MarkTable> {
        let (live, ranks) = (SideTable::new(heap_bytes)?, SideTable::new(heap_bytes)?);
        Ok(MarkTable { live, ranks, chunks: SideTable::new(heap_bytes)? })
    }

    pub fn commit(&self, addresses: &Range<usize>) -> io::Result<()> {
        self.live.commit(addresses)?;
        self.ranks.commit(addresses)?;
        self.chunks.commit(addresses)
    }

    pub fn prefer_huge_pages(&self, addresses: &Range<usize>) {
        self.live.prefer_huge_pages(addresses);
        self.ranks.prefer_huge_pages(addresses);
    }

    /// Clears the entries for a committed part of the heap, and perhaps others.
    pub fn clear(&mut self, addresses: &Range<usize>) {
        self.live.clear(addresses);
        self.ranks.clear(addresses);
        self.chunks.clear(addresses);
    }

    pub fn view(&self) -> Marks<'_> {
        Marks { live: self.live.entries(), ranks: self.ranks.entries(), chunks: self.chunks.entries() }
    }
}

#[derive(Clone, Copy)]
pub struct Marks<'a> {
    pub live: &'a [AtomicU64],
    ranks: &'a [AtomicU16],
    pub chunks: &'a [ChunkEntry],
}

/// The bits of `count` words from `word` on, which are from 1 to as many as are left of its block.
#[inline(always)]
pub fn bits_of(word: usize, count: usize) -> u64 {
    u64::MAX >> (BLOCK - count) << (word % BLOCK)
}

impl Marks<'_> {
    #[inline(always)]
    pub fn is_set(&self, Ref(word): Ref) -> bool {
        self.live[word as usize / BLOCK].load(Relaxed) >> (word as usize % BLOCK) & 1 != 0
    }

    /// Marks the blocks that lie wholly within one object, and notes the chunks that it reaches into. Returns the bits
    /// that it has in its last block, which are left to the caller. The object's first block is not among `words`.
    pub fn set_rest(&self, words: Range<usize>) -> u64 {
        let last = (words.end - 1) / BLOCK;
        for block in &self.live[words.start / BLOCK..last] {
            block.store(u64::MAX, Relaxed);
        }
        for chunk in &self.chunks[words.start.div_ceil(CHUNK)..words.end.div_ceil(CHUNK)] {
            chunk.overlap_end.store(words.end as u32, Relaxed);
        }
        bits_of(0, words.end - last * BLOCK)
    }

    /// The first live word of `words`, if any.
    #[inline(always)]
    pub fn next_set(&self, words: Range<usize>) -> Option<usize> {
        let mut word = words.start;
        while word < words.end {
            match self.live[word / BLOCK].load(Relaxed) >> (word % BLOCK) {
                0 => word = (word / BLOCK + 1) * BLOCK,
                bits => return Some(word + bits.trailing_zeros() as usize).filter(|&word| word < words.end),
            }
        }
        None
    }

    /// Fills in the ranks for the `words` of one chunk, from its start. Returns how many are live.
    #[inline(always)]
    pub fn count(&self, words: Range<usize>) -> usize {
        let blocks = words.start / BLOCK..words.end.div_ceil(BLOCK);
        let mut count = 0;
        for (live, rank) in self.live[blocks.clone()].iter().zip(&self.ranks[blocks]) {
            // It is below `CHUNK`.
            rank.store(count as u16, Relaxed);
            count += live.load(Relaxed).count_ones() as usize;
        }
        count
    }

    #[inline(always)]
    pub fn rank(&self, word: usize) -> u32 {
        let before = self.live[word / BLOCK].load(Relaxed) & ((1 << (word % BLOCK)) - 1);
        u32::from(self.ranks[word / BLOCK].load(Relaxed)) + before.count_ones()
    }
}
