//! The most used methods of `String`, and the JDK's loops over text. On a bad argument each leaf declines.
//!
//! The JDK stores a string as Latin-1 whenever it can, so two strings with different encodings are never equal.

use super::arrays::{bytes_of, hash, mismatch, read, source, write};
use crate::arch::{copy_bytes, same_bytes};
use crate::heap::Element;
use crate::mirror::string::text;
use crate::mirror::{Text, known_fields};
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Local, Thread};

known_fields! { "java/lang/String" { HASH: i32 = "hash"; HASH_IS_ZERO: u8 = "hashIsZero"; } }

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/lang/String" {
        pure "length" "()I" => |thread: &Thread, this: Local| Some(text(this.get(thread)).len() as i32);
        pure "charAt" "(I)C" => char_at;
        pure "equals" "(Ljava/lang/Object;)Z" => equals;
        leaf "hashCode" "()I" => hash_code;
        pure "compareTo" "(Ljava/lang/String;)I" => compare;
        pure "startsWith" "(Ljava/lang/String;)Z" => |thread: &Thread, this: Local, it: Local| starts_with(thread, this, it, 0);
        pure "startsWith" "(Ljava/lang/String;I)Z" => starts_with;
        pure "indexOf" "(I)I" => |thread: &Thread, this: Local, unit: i32| index_of_unit(thread, this, unit, 0);
        pure "indexOf" "(II)I" => index_of_unit;
        pure "lastIndexOf" "(I)I" => last_index_of_unit;
    }
    "java/lang/StringLatin1" {
        leaf "indexOfChar" "([BIII)I" => index_of_byte;
        leaf "indexOf" "([BI[BII)I" => index_of_bytes;
        leaf "compareTo" "([B[BII)I" => compare_starts::<u8>;
        leaf "inflate" "([BI[CII)V" => inflate;
        leaf "inflate" "([BI[BII)V" => inflate;
    }
    "java/lang/StringUTF16" {
        leaf "getChar" "([BI)C" => |thread: &Thread, array: Local, at: i32| Some(read::<u16>(thread, array, at, 1)?[0]);
        leaf "putChar" "([BII)V" => |thread: &Thread, array: Local, at: i32, unit: u16| write(thread, array, at, 1, |to| to[0] = unit);
        leaf "compareTo" "([B[BII)I" => compare_starts::<u16>;
        leaf "indexOfUnsafe" "([BI[BII)I" => index_of_units::<u16>;
        leaf "indexOfLatin1Unsafe" "([BI[BII)I" => index_of_units::<u8>;
        leaf "getChars" "([BII[CI)V" => get_chars;
        leaf "compress" "([CI[BII)I" => compress;
        leaf "compress" "([BI[BII)I" => compress;
    }
    "java/lang/StringCoding" {
        leaf "hasNegatives" "([BII)Z" => |thread: &Thread, array: Local, start: i32, count: i32| {
            read::<u8>(thread, array, start, count).map(|bytes| !bytes.is_ascii())
        };
        leaf "countPositives" "([BII)I" => |thread: &Thread, array: Local, start: i32, count: i32| {
            read::<i8>(thread, array, start, count).map(|bytes| count_leading(bytes, |byte| byte >= 0) as i32)
        };
        leaf "countNonZeroAsciiLatin1" "([BII)I" => |thread: &Thread, array: Local, start: i32, count: i32| {
            read::<i8>(thread, array, start, count).map(|bytes| count_leading(bytes, |byte| byte > 0) as i32)
        };
        leaf "implEncodeISOArray" "([BI[BII)I" => narrow::<0xff>;
        leaf "implEncodeAsciiArray" "([CI[BII)I" => narrow::<0x7f>;
    }
    "sun/nio/cs/ISO_8859_1$Encoder" { leaf "implEncodeISOArray" "([CI[BII)I" => narrow::<0xff>; }
};

fn char_at(thread: &Thread, this: Local, index: i32) -> Option<u16> {
    match text(this.get(thread)) {
        Text::Latin1(bytes) => bytes.get(index as u32 as usize).map(|&byte| byte.into()),
        Text::Utf16(units) => units.get(index as u32 as usize).copied(),
    }
}

fn equals(thread: &Thread, this: Local, other: Option<Local>) -> Option<bool> {
    let (this, other) = (this.get(thread), other.map(|other| other.get(thread)));
    let Some(other) = other.filter(|other| other.class_id() == this.class_id()) else { return Some(false) };
    Some(
        this == other
            || match (text(this), text(other)) {
                (Text::Latin1(a), Text::Latin1(b)) => same_bytes(a, b),
                (Text::Utf16(a), Text::Utf16(b)) => same_bytes(bytes_of(a), bytes_of(b)),
                _ => false,
            },
    )
}

fn hash_code(thread: &Thread, this: Local) -> Option<i32> {
    let this = this.get(thread);
    let known = HASH.get(this);
    if known != 0 || HASH_IS_ZERO.get(this) != 0 {
        return Some(known);
    }
    let code = match text(this) {
        Text::Latin1(bytes) => hash(0, bytes),
        Text::Utf16(units) => hash(0, units),
    };
    if code == 0 {
        HASH_IS_ZERO.set(this, 1)
    } else {
        HASH.set(this, code)
    }
    Some(code)
}

fn compare(thread: &Thread, this: Local, other: Local) -> Option<i32> {
    Some(match (text(this.get(thread)), text(other.get(thread))) {
        (Text::Latin1(a), Text::Latin1(b)) => order(a, b, mismatch(a, b)),
        (Text::Utf16(a), Text::Utf16(b)) => order(a, b, mismatch(a, b)),
        (Text::Latin1(a), Text::Utf16(b)) => order(a, b, mixed_mismatch(a, b)),
        (Text::Utf16(a), Text::Latin1(b)) => order(a, b, mixed_mismatch(b, a)),
    })
}

#[inline(always)]
fn mixed_mismatch<T: Copy + Into<u16>>(a: &[T], units: &[u16]) -> Option<usize> {
    // Whole blocks are tested with no early exit, which vectorizes.
    let is_same = |(a, units): &(&[T; 16], &[u16; 16])| {
        a.iter().zip(*units).fold(0, |bits, (&a, unit)| bits | a.into() ^ unit) == 0
    };
    let passed = 16 * a.as_chunks().0.iter().zip(units.as_chunks().0).take_while(is_same).count();
    a[passed..].iter().zip(&units[passed..]).position(|(&a, &unit)| a.into() != unit).map(|at| passed + at)
}

/// What `compareTo` gives for texts that first differ at `mismatch`.
#[inline(always)]
fn order<A: Copy + Into<i32>, B: Copy + Into<i32>>(a: &[A], b: &[B], mismatch: Option<usize>) -> i32 {
    mismatch.map_or(a.len() as i32 - b.len() as i32, |at| a[at].into() - b[at].into())
}

fn compare_starts<T: Element + Into<i32>>(
    thread: &Thread,
    a: Local,
    b: Local,
    a_count: i32,
    b_count: i32,
) -> Option<i32> {
    let (a, b) = (read::<T>(thread, a, 0, a_count)?, read::<T>(thread, b, 0, b_count)?);
    Some(order(a, b, mismatch(a, b)))
}

#[inline(always)]
fn has_at<T: Element>(text: &[T], start: usize, part: &[T]) -> bool {
    text.get(start..start + part.len()).is_some_and(|there| same_bytes(bytes_of(there), bytes_of(part)))
}

#[inline(always)]
fn starts_with(thread: &Thread, this: Local, prefix: Local, start: i32) -> Option<bool> {
    match (text(this.get(thread)), text(prefix.get(thread))) {
        (Text::Latin1(bytes), Text::Latin1(prefix)) => Some(has_at(bytes, start as u32 as usize, prefix)),
        (Text::Utf16(units), Text::Utf16(prefix)) => Some(has_at(units, start as u32 as usize, prefix)),
        _ => None,
    }
}

/// Turns a match relative to `start` into Java's result: the absolute index, or -1.
fn index(start: i32, found: Option<usize>) -> Option<i32> {
    Some(found.map_or(-1, |index| start + index as i32))
}

fn index_of_unit(thread: &Thread, this: Local, unit: i32, start: i32) -> Option<i32> {
    match text(this.get(thread)) {
        Text::Latin1(bytes) => index(start, memchr::memchr(unit.try_into().ok()?, bytes.get(start as u32 as usize..)?)),
        Text::Utf16(units) => {
            let (unit, units) = (u16::try_from(unit).ok()?, units.get(start as u32 as usize..)?);
            index(start, Some(count_leading(units, |other| other != unit)).filter(|&at| at < units.len()))
        }
    }
}

fn last_index_of_unit(thread: &Thread, this: Local, unit: i32) -> Option<i32> {
    let Text::Latin1(bytes) = text(this.get(thread)) else { return None };
    index(0, memchr::memrchr(unit.try_into().ok()?, bytes))
}

fn index_of_byte(thread: &Thread, array: Local, byte: i32, start: i32, end: i32) -> Option<i32> {
    index(start, memchr::memchr(byte.try_into().ok()?, read(thread, array, start, end.checked_sub(start)?)?))
}

fn index_of_bytes(thread: &Thread, array: Local, end: i32, wanted: Local, count: i32, start: i32) -> Option<i32> {
    let wanted = read(thread, wanted, 0, count).filter(|wanted| !wanted.is_empty())?;
    let bytes = read(thread, array, start, end.checked_sub(start)?)?;
    // Setting up a searcher pays only for a long text.
    if bytes.len() > 256 {
        return index(start, memchr::memmem::find(bytes, wanted));
    }
    index(start, search(bytes, wanted.len(), wanted[0], wanted[wanted.len() - 1], |at| has_at(bytes, at, wanted)))
}

fn index_of_units<T: Element + Into<u16>>(
    thread: &Thread,
    array: Local,
    end: i32,
    wanted: Local,
    count: i32,
    start: i32,
) -> Option<i32> {
    let (units, wanted) = (read(thread, array, start, end.checked_sub(start)?)?, read::<T>(thread, wanted, 0, count)?);
    let (&first, &last) = wanted.first().zip(wanted.last())?;
    let is_match = |at: usize| mixed_mismatch(wanted, &units[at..]).is_none();
    index(start, search(units, wanted.len(), first.into(), last.into(), is_match))
}

/// Substring search for a needle of `length` values. It skips each block of positions in which none matches both the
/// needle's `first` and `last` value.
#[inline(always)]
fn search<T: Copy + Eq>(
    values: &[T],
    length: usize,
    first: T,
    last: T,
    is_match: impl Fn(usize) -> bool,
) -> Option<usize> {
    const BLOCK: usize = 16;
    let lasts = values.get(length - 1..)?;
    let is_at = |at: &usize| values[*at] == first && lasts[*at] == last && is_match(*at);
    let Some(last_block) = lasts.len().checked_sub(BLOCK) else { return (0..lasts.len()).find(is_at) };
    // The last block may overlap the one before it.
    for start in (0..lasts.len()).step_by(BLOCK).map(|start| start.min(last_block)) {
        let (a, b) = values[start..].first_chunk::<BLOCK>().zip(lasts[start..].first_chunk::<BLOCK>())?;
        let mut any = false;
        for at in 0..BLOCK {
            any |= (a[at] == first) & (b[at] == last);
        }
        if any && let Some(at) = (start..start + BLOCK).find(is_at) {
            return Some(at);
        }
    }
    None
}

/// How many values at the start pass `test`. Whole blocks are tested with no early exit, which vectorizes.
#[inline(always)]
fn count_leading<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> usize {
    let passes = |block: &[T]| block.iter().fold(true, |all, &value| all & test(value));
    let mut passed = 32 * values.as_chunks::<32>().0.iter().take_while(|block| passes(*block)).count();
    passed += 8 * values[passed..].as_chunks::<8>().0.iter().take_while(|block| passes(*block)).count();
    passed + values[passed..].iter().take_while(|&&value| test(value)).count()
}

fn inflate(thread: &Thread, from: Local, from_start: i32, to: Local, to_start: i32, count: i32) -> Option<()> {
    let bytes = source::<u8>(thread, from, from_start, count, to)?;
    write(thread, to, to_start, count, |units| Text::Latin1(bytes).copy_to(units))
}

fn get_chars(thread: &Thread, from: Local, start: i32, end: i32, to: Local, to_start: i32) -> Option<()> {
    let units = source::<u16>(thread, from, start, end.checked_sub(start)?, to)?;
    write(thread, to, to_start.checked_mul(2)?, (end - start).checked_mul(2)?, |to| copy_bytes(bytes_of(units), to))
}

/// Copies UTF-16 units to bytes until one is above `MOST`, and returns how many it copied.
fn narrow<const MOST: u16>(
    thread: &Thread,
    from: Local,
    from_start: i32,
    to: Local,
    to_start: i32,
    count: i32,
) -> Option<i32> {
    let units = source::<u16>(thread, from, from_start, count, to)?;
    write(thread, to, to_start, count, |bytes| Text::narrow(units, MOST, bytes) as i32)
}

/// Declines if a unit does not fit in Latin-1, because JDK updates differ in what they return then.
fn compress(thread: &Thread, from: Local, from_start: i32, to: Local, to_start: i32, count: i32) -> Option<i32> {
    narrow::<0xff>(thread, from, from_start, to, to_start, count).filter(|&copied| copied == count)
}
