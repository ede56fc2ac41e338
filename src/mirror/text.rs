//! The characters of a Java string, and their modified UTF-8 (JVMS 4.4.7).
//!
//! Java strings may hold lone surrogates, which no Rust string can, so these conversions do not go through `str`.
#![forbid(unsafe_code)]

use crate::arch::{Unit, ends};
use std::fmt;
use std::ops::Range;

/// A string's contents, in whichever of its two forms it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Text<'a> {
    Latin1(&'a [u8]),
    Utf16(&'a [u16]),
}

/// Up to this many units, setting up a vector loop costs more than it saves.
const SHORT: usize = 16;

/// Sequences that start with a lower byte decode to Latin-1.
pub const FIRST_WIDE_LEAD: u8 = 0xc4;

const HIGH_BITS: u64 = u64::from_ne_bytes([0x80; 8]);

/// Whether every byte is its own encoding: ASCII without NUL.
#[inline(always)]
pub(super) fn is_plain(bytes: &[u8]) -> bool {
    if bytes.len() > 2 * SHORT {
        return is_long_plain(bytes);
    }
    // NUL wraps round to a byte with the high bit set.
    let flags = |part| ends(part).into_iter().fold(0, |bits, word| bits | word | word.wrapping_sub(HIGH_BITS >> 7));
    match bytes.split_at_checked(SHORT) {
        Some((head, [_, ..])) => (flags(head) | flags(&bytes[bytes.len() - SHORT..])) & HIGH_BITS == 0,
        _ => flags(bytes) & HIGH_BITS == 0 || bytes.is_empty(),
    }
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn is_long_plain(bytes: &[u8]) -> bool {
    let is_plain = |part: &[u8]| part.iter().fold(i8::MAX, |least, &byte| least.min(byte as i8)) > 0;
    let (blocks, rest) = bytes.as_chunks::<512>();
    let (chunks, last) = (rest.as_chunks::<32>().0, bytes.last_chunk::<32>().into_iter());
    let is_chunk_plain = |chunk: &[u8; 32]| chunk.iter().fold(true, |all, &byte| all & (byte as i8 > 0));
    blocks.iter().all(|block| is_plain(block)) && chunks.iter().all(is_chunk_plain) && { last }.all(is_chunk_plain)
}

#[inline(always)]
fn extra_bytes(unit: u16) -> u8 {
    u8::from(unit.wrapping_sub(1) >= 0x7f) + u8::from(unit >= 0x800)
}

#[inline(always)]
fn count_extra<T: Copy + Into<u16>>(units: &[T]) -> usize {
    if units.len() > SHORT {
        return count_long_extra(units);
    }
    units.iter().map(|&unit| usize::from(extra_bytes(unit.into()))).sum()
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn count_long_extra<T: Copy + Into<u16>>(units: &[T]) -> usize {
    let mut count = 0;
    // Sums in narrow lanes, which vectorize well.
    for chunk in units.chunks(4096) {
        count += usize::from(chunk.iter().map(|&unit| u16::from(extra_bytes(unit.into()))).sum::<u16>());
    }
    count
}

#[inline(always)]
fn encode_units<T: Unit>(units: &[T], out: &mut [u8]) -> usize {
    let (mut read, mut at) = (0, 0);
    while let Some(&unit) = units.get(read) {
        let unit: u16 = unit.into();
        let tail = |shift: u16| 0x80 | (unit >> shift & 0x3f) as u8;
        if unit.wrapping_sub(1) < 0x7f {
            // Write a whole block at once. The bytes past the run of ASCII are overwritten later.
            if let Some((from, to)) = units[read..].first_chunk::<16>().zip(out[at..].first_chunk_mut::<16>()) {
                let run = T::encode_run(from, to);
                (read, at) = (read + run, at + run);
                continue;
            }
            out[at] = unit as u8;
            at += 1;
        } else if unit < 0x800 {
            out[at..at + 2].copy_from_slice(&[0xc0 | (unit >> 6) as u8, tail(0)]);
            at += 2;
        } else {
            out[at..at + 3].copy_from_slice(&[0xe0 | (unit >> 12) as u8, tail(6), tail(0)]);
            at += 3;
        }
        read += 1;
    }
    at
}

#[inline(always)]
fn widen(bytes: &[u8], out: &mut [u16]) {
    for (unit, &byte) in out.iter_mut().zip(bytes) {
        *unit = byte.into();
    }
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn widen_long(bytes: &[u8], out: &mut [u16]) {
    widen(bytes, out);
}

/// As [`Text::narrow`], but only whole blocks.
#[inline(always)]
fn narrow_blocks<const BLOCK: usize>(units: &[u16], most: u16, out: &mut [u8]) -> usize {
    let mut done = 0;
    for (from, to) in units.as_chunks::<BLOCK>().0.iter().zip(out.as_chunks_mut::<BLOCK>().0) {
        let mut bits = 0;
        for unit in from {
            bits |= unit;
        }
        if bits > most {
            break;
        }
        for index in 0..BLOCK {
            to[index] = from[index] as u8;
        }
        done += BLOCK;
    }
    done
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn narrow_long(units: &[u16], most: u16, out: &mut [u8]) -> usize {
    narrow_blocks::<64>(units, most, out)
}

impl<'a> Text<'a> {
    /// In UTF-16 units.
    #[inline]
    pub fn len(self) -> usize {
        match self {
            Text::Latin1(bytes) => bytes.len(),
            Text::Utf16(units) => units.len(),
        }
    }

    #[inline]
    pub fn slice(self, range: Range<usize>) -> Option<Text<'a>> {
        match self {
            Text::Latin1(bytes) => bytes.get(range).map(Text::Latin1),
            Text::Utf16(units) => units.get(range).map(Text::Utf16),
        }
    }

    /// `out` has this text's length.
    #[inline]
    pub fn copy_to(self, out: &mut [u16]) {
        match self {
            Text::Latin1(bytes) if bytes.len() > 4 * SHORT => widen_long(bytes, out),
            Text::Latin1(bytes) => widen(bytes, out),
            Text::Utf16(units) => out.copy_from_slice(units),
        }
    }

    /// Narrows units to bytes until one is above `most`, which is one less than a power of two.
    /// Returns how many it copied.
    #[inline(always)]
    pub fn narrow(units: &[u16], most: u16, out: &mut [u8]) -> usize {
        let done = if units.len() > 4 * SHORT { narrow_long(units, most, out) } else { 0 };
        let done = done + narrow_blocks::<8>(&units[done..], most, &mut out[done..]);
        let rest = units[done..].iter().take_while(|&&unit| unit <= most);
        done + rest.zip(&mut out[done..]).map(|(&unit, byte)| *byte = unit as u8).count()
    }

    /// The bytes themselves, if they are already their own modified UTF-8.
    #[inline(always)]
    pub fn as_plain(self) -> Option<&'a [u8]> {
        if let Text::Latin1(bytes) = self { is_plain(bytes).then_some(bytes) } else { None }
    }

    #[inline]
    pub fn encoded_len(self) -> usize {
        match self {
            Text::Latin1(bytes) => bytes.len() + count_extra(bytes),
            Text::Utf16(units) => units.len() + count_extra(units),
        }
    }

    /// Writes modified UTF-8 to `out`, which has at least [`Text::encoded_len`] bytes, and gives that length.
    pub fn encode_to(self, out: &mut [u8]) -> usize {
        match self {
            Text::Latin1(bytes) => encode_units(bytes, out),
            Text::Utf16(units) => encode_units(units, out),
        }
    }

    /// As modified UTF-8.
    pub fn encode(self) -> Vec<u8> {
        self.as_plain().map(Vec::from).unwrap_or_else(|| {
            let mut bytes = vec![0; self.encoded_len()];
            self.encode_to(&mut bytes);
            bytes
        })
    }
}

/// A lone surrogate becomes U+FFFD.
impl From<Text<'_>> for String {
    fn from(text: Text) -> String {
        match text {
            Text::Latin1(bytes) => match str::from_utf8(bytes) {
                Ok(ascii) if bytes.is_ascii() => ascii.into(),
                _ => bytes.iter().map(|&byte| char::from(byte)).collect(),
            },
            Text::Utf16(units) => String::from_utf16_lossy(units),
        }
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&String::from(*self))
    }
}

/// How many UTF-16 units modified UTF-8 decodes to, and its highest byte.
#[inline(always)]
pub fn survey(bytes: &[u8]) -> (usize, u8) {
    if bytes.len() > SHORT { survey_long(bytes) } else { survey_chunk(bytes) }
}

/// For fewer than 256 bytes.
#[inline(always)]
fn survey_chunk(bytes: &[u8]) -> (usize, u8) {
    let step = |(starts, highest): (u8, u8), &byte: &u8| (starts + u8::from(byte & 0xc0 != 0x80), highest.max(byte));
    let (starts, highest) = bytes.iter().fold((0, 0), step);
    (starts.into(), highest)
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn survey_long(bytes: &[u8]) -> (usize, u8) {
    let (chunks, rest) = bytes.as_chunks::<224>();
    let (mut length, mut highest) = survey_chunk(rest);
    for chunk in chunks {
        let found = survey_chunk(chunk);
        (length, highest) = (length + found.0, highest.max(found.1));
    }
    (length, highest)
}

/// Fills `out`, which has as many units as [`survey`] says. As on HotSpot, a byte that starts no valid sequence stands
/// for itself, so C that wrongly passes standard UTF-8 gets the same string on both VMs.
#[inline(always)]
pub fn decode<T: Unit>(mut bytes: &[u8], out: &mut [T]) {
    let low = |byte: u8| u16::from(byte & 0x3f);
    let mut at = 0;
    while at < out.len() {
        let unit;
        (unit, bytes) = match *bytes {
            [a @ 1..0x80, ref rest @ ..] => {
                // As in `encode_units`.
                if let Some((from, to)) = bytes.first_chunk::<16>().zip(out[at..].first_chunk_mut::<16>()) {
                    let run = T::decode_run(from, to);
                    (bytes, at) = (&bytes[run..], at + run);
                    continue;
                }
                (a.into(), rest)
            }
            [a @ 0xc0..0xe0, b @ 0x80..0xc0, ref rest @ ..] => (u16::from(a & 0x1f) << 6 | low(b), rest),
            [a @ 0xe0..0xf0, b @ 0x80..0xc0, c @ 0x80..0xc0, ref rest @ ..] => {
                (u16::from(a) << 12 | low(b) << 6 | low(c), rest)
            }
            [a, ref rest @ ..] => (a.into(), rest),
            [] => return,
        };
        out[at] = T::of(unit);
        at += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_units_survive_a_round_trip() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let limit = [1, 0x7f, 0xff, 0x7ff, 0xffff][random.usize(..5)];
            let (length, rarity) = (random.usize(..1200) >> random.u32(..7), 1 << random.u32(..10));
            let unit = |_| if random.u32(..rarity) == 0 { random.u16(..=limit) } else { random.u16(1..0x80) };
            let units: Vec<u16> = (0..length).map(unit).collect();
            let bytes = Text::Utf16(&units).encode();
            assert!(!bytes.contains(&0));
            if let Ok(string) = String::from_utf16(&units) {
                assert_eq!(bytes, *simd_cesu8::mutf8::encode(&string));
            }
            if let Ok(latin1) = units.iter().map(|&unit| u8::try_from(unit)).collect::<Result<Vec<_>, _>>() {
                assert_eq!(Text::Latin1(&latin1).encode(), bytes);
            }
            let (length, highest) = survey(&bytes);
            assert_eq!(highest < FIRST_WIDE_LEAD, units.iter().all(|&unit| unit < 0x100));
            let mut decoded = vec![0u16; length];
            decode(&bytes, &mut decoded);
            assert_eq!(decoded, units);
        }
    }
}
