//! The characters of a Java string, and their modified UTF-8 (JVMS 4.4.7).
//!
//! Java strings may hold lone surrogates, which no Rust string can, so these conversions do not go through `str`.
#![forbid(unsafe_code)]

use std::fmt;
use std::ops::Range;

/// A string's contents, in whichever of its two forms it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Text<'a> {
    Latin1(&'a [u8]),
    Utf16(&'a [u16]),
}

/// Whether every byte is its own encoding: ASCII without NUL.
#[inline]
fn is_plain(bytes: &[u8]) -> bool {
    // No early exit, so that it vectorizes. NUL wraps round to a byte with the high bit set.
    bytes.iter().fold(0, |bits, &byte| bits | byte | byte.wrapping_sub(1)) < 0x80
}

#[inline(always)]
fn extra_bytes(unit: u16) -> u8 {
    u8::from(unit.wrapping_sub(1) >= 0x7f) + u8::from(unit >= 0x800)
}

#[inline(always)]
fn count_extra<T: Copy + Into<u16>>(units: &[T]) -> usize {
    // Sums in narrow lanes, which vectorize well.
    units
        .chunks(4096)
        .map(|chunk| usize::from(chunk.iter().map(|&unit| u16::from(extra_bytes(unit.into()))).sum::<u16>()))
        .sum()
}

#[inline(always)]
fn encode_units<T: Copy + Into<u16>>(units: &[T], out: &mut [u8]) -> usize {
    let mut at = 0;
    for &unit in units {
        let unit: u16 = unit.into();
        let tail = |shift: u16| 0x80 | (unit >> shift & 0x3f) as u8;
        if unit.wrapping_sub(1) < 0x7f {
            out[at] = unit as u8;
            at += 1;
        } else if unit < 0x800 {
            out[at..at + 2].copy_from_slice(&[0xc0 | (unit >> 6) as u8, tail(0)]);
            at += 2;
        } else {
            out[at..at + 3].copy_from_slice(&[0xe0 | (unit >> 12) as u8, tail(6), tail(0)]);
            at += 3;
        }
    }
    at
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
            Text::Latin1(bytes) => out.iter_mut().zip(bytes).for_each(|(unit, &byte)| *unit = byte.into()),
            Text::Utf16(units) => out.copy_from_slice(units),
        }
    }

    /// The bytes themselves, if they are already their own modified UTF-8.
    #[inline]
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

/// How many UTF-16 units modified UTF-8 decodes to.
#[inline]
pub(super) fn decoded_len(bytes: &[u8]) -> usize {
    let starts = |chunk: &[u8]| usize::from(chunk.iter().map(|&byte| u8::from(byte & 0xc0 != 0x80)).sum::<u8>());
    bytes.chunks(128).map(starts).sum()
}

/// Fills `out`, which has [`decoded_len`] units. As on HotSpot, a byte that starts no valid sequence stands for
/// itself, so C that passes standard UTF-8 sees the same damage on both.
pub(super) fn decode(mut bytes: &[u8], out: &mut [u16]) {
    let low = |byte: u8| u16::from(byte & 0x3f);
    for unit in out {
        (*unit, bytes) = match *bytes {
            [a @ ..0x80, ref rest @ ..] => (a.into(), rest),
            [a @ 0xc0..0xe0, b @ 0x80..0xc0, ref rest @ ..] => (u16::from(a & 0x1f) << 6 | low(b), rest),
            [a @ 0xe0..0xf0, b @ 0x80..0xc0, c @ 0x80..0xc0, ref rest @ ..] => {
                (u16::from(a) << 12 | low(b) << 6 | low(c), rest)
            }
            [a, ref rest @ ..] => (a.into(), rest),
            [] => return,
        };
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
            let units: Vec<u16> = (0..random.usize(..300)).map(|_| random.u16(..=limit)).collect();
            let bytes = Text::Utf16(&units).encode();
            assert!(!bytes.contains(&0));
            if let Ok(string) = String::from_utf16(&units) {
                assert_eq!(bytes, *simd_cesu8::mutf8::encode(&string));
            }
            if let Ok(latin1) = units.iter().map(|&unit| u8::try_from(unit)).collect::<Result<Vec<_>, _>>() {
                assert_eq!(Text::Latin1(&latin1).encode(), bytes);
            }
            let mut decoded = vec![0; decoded_len(&bytes)];
            decode(&bytes, &mut decoded);
            assert_eq!(decoded, units);
        }
    }
}
