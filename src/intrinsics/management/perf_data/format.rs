//! Version 2.0 of the `hsperfdata` format: a prologue and entries, in the machine's byte order.
#![forbid(unsafe_code)]

/// Readers want a multiple of the page size.
const CAPACITY: usize = 32 << 10;
/// A longer string is cut, as on HotSpot.
const LONGEST_STRING: usize = 1024;

const PROLOGUE_BYTES: usize = 32;
// Offsets in the prologue.
const USED: usize = 8;
const FIRST_ENTRY: usize = 24;
const ENTRY_COUNT: usize = 28;

const ENTRY_HEADER_BYTES: usize = 20;

/// The contents of a file. Entries are only ever added.
pub struct Counters {
    bytes: Vec<u8>,
    used: usize,
    count: usize,
}

impl Counters {
    pub fn new() -> Counters {
        const MAGIC: [u8; 4] = [0xca, 0xfe, 0xc0, 0xc0];
        const VERSION: [u8; 2] = [2, 0];
        const IS_READY: u8 = 1;
        let mut bytes = [&MAGIC[..], &[cfg!(target_endian = "little").into()], &VERSION, &[IS_READY]].concat();
        bytes.resize(CAPACITY, 0);
        let mut counters = Counters { bytes, used: PROLOGUE_BYTES, count: 0 };
        counters.set(FIRST_ENTRY, PROLOGUE_BYTES);
        counters
    }

    fn set(&mut self, offset: usize, value: usize) {
        self.bytes[offset..offset + 4].copy_from_slice(&(value as u32).to_ne_bytes());
    }

    /// Adds a constant string, if there is room for it.
    pub fn add(&mut self, name: &str, value: &[u8]) {
        const OF_BYTES: u8 = b'B';
        const UNITS_STRING: u8 = 5;
        const CONSTANT: u8 = 1;
        let value = &value[..value.len().min(LONGEST_STRING)];
        // The name and the value each end in NUL.
        let value_offset = ENTRY_HEADER_BYTES + name.len() + 1;
        let length = (value_offset + value.len() + 1).next_multiple_of(8);
        if self.used + length > CAPACITY {
            return;
        }
        let word = |value: usize| (value as u32).to_ne_bytes();
        let kind = [OF_BYTES, name.starts_with("java.").into(), UNITS_STRING, CONSTANT];
        let header = [word(length), word(ENTRY_HEADER_BYTES), word(value.len() + 1), kind, word(value_offset)];
        let entry = [header.as_flattened(), name.as_bytes(), &[0], value].concat();
        self.bytes[self.used..][..entry.len()].copy_from_slice(&entry);
        self.used += length;
        self.count += 1;
        self.set(USED, self.used);
        self.set(ENTRY_COUNT, self.count);
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// Brings an earlier copy up to date. The count comes last, since a reader looks for new entries when that grows.
    pub fn copy_to(&self, copy: &mut [u8]) {
        for part in [PROLOGUE_BYTES..self.used, 0..PROLOGUE_BYTES] {
            copy[part.clone()].copy_from_slice(&self.bytes[part]);
        }
    }
}
