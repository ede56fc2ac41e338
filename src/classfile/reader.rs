//! A cursor over big-endian bytes.

use super::CpIndex;

/// The bytes not yet read. Every read gives `None` past the end.
#[derive(Clone, Copy, Debug, Default)]
pub struct Reader<'a>(pub &'a [u8]);

impl<'a> Reader<'a> {
    #[inline]
    pub fn take(&mut self, length: usize) -> Option<&'a [u8]> {
        self.0.split_off(..length)
    }

    #[inline]
    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (head, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*head)
    }

    #[inline]
    pub fn u8(&mut self) -> Option<u8> {
        self.array().map(u8::from_be_bytes)
    }

    #[inline]
    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_be_bytes)
    }

    #[inline]
    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_be_bytes)
    }

    #[inline]
    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_be_bytes)
    }

    #[inline]
    pub fn index(&mut self) -> Option<CpIndex> {
        self.u16().map(CpIndex)
    }

    /// A two-byte count, then that many items. Stops early at the end of the bytes.
    pub fn list<T>(mut self, mut item: impl FnMut(&mut Self) -> Option<T>) -> impl Iterator<Item = T> {
        (0..self.u16().unwrap_or(0)).map_while(move |_| item(&mut self))
    }
}
