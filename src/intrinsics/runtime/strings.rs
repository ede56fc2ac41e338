//! The commonest methods of `String`, and the JDK's loops over text. Each leaves a bad argument to the bytecode.
//!
//! The JDK keeps a string in Latin-1 whenever it can, so two in different forms are never equal.

use super::arrays::{hash, mismatch, read, write};
use crate::heap::Element;
use crate::mirror::string::text;
use crate::mirror::{Text, known_fields};
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Local, Thread};

known_fields! { "java/lang/String" { HASH: i32 = "hash"; HASH_IS_ZERO: u8 = "hashIsZero"; } }

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/lang/String" {
        leaf "length" "()I" => |thread: &Thread, this: Local| Some(text(this.get(thread)).len() as i32);
        leaf "charAt" "(I)C" => char_at;
        leaf "equals" "(Ljava/lang/Object;)Z" => equals;
        leaf "hashCode" "()I" => hash_code;
        leaf "compareTo" "(Ljava/lang/String;)I" => compare;
        leaf "startsWith" "(Ljava/lang/String;)Z" => |thread: &Thread, this: Local, it: Local| starts_with(thread, this, it, 0);
        leaf "startsWith" "(Ljava/lang/String;I)Z" => starts_with;
        leaf "indexOf" "(I)I" => |thread: &Thread, this: Local, unit: i32| index_of_unit(thread, this, unit, 0);
        leaf "indexOf" "(II)I" => index_of_unit;
        leaf "lastIndexOf" "(I)I" => last_index_of_unit;
    }
    "java/lang/StringLatin1" {
        leaf "indexOfChar" "([BIII)I" => index_of_byte;
        leaf "indexOf" "([BI[BII)I" => index_of_bytes;
        leaf "inflate" "([BI[CII)V" => inflate;
        leaf "inflate" "([BI[BII)V" => inflate;
    }
    "java/lang/StringUTF16" {
        leaf "getChar" "([BI)C" => |thread: &Thread, array: Local, at: i32| Some(read::<u16>(thread, array, at, 1)?[0]);
        leaf "putChar" "([BII)V" => |thread: &Thread, array: Local, at: i32, unit: u16| write(thread, array, at, 1, |to| to[0] = unit);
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
    Some(other.is_some_and(|other| this == other || this.class_id() == other.class_id() && text(this) == text(other)))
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
    let (this, other) = (text(this.get(thread)), text(other.get(thread)));
    let difference = match (this, other) {
        (Text::Latin1(a), Text::Latin1(b)) => mismatch(a, b).map(|at| i32::from(a[at]) - i32::from(b[at])),
        (Text::Utf16(a), Text::Utf16(b)) => mismatch(a, b).map(|at| i32::from(a[at]) - i32::from(b[at])),
        _ => return None,
    };
    Some(difference.unwrap_or(this.len() as i32 - other.len() as i32))
}

fn starts_with(thread: &Thread, this: Local, prefix: Local, start: i32) -> Option<bool> {
    match (text(this.get(thread)), text(prefix.get(thread))) {
        (Text::Latin1(bytes), Text::Latin1(prefix)) => Some(bytes.get(start as u32 as usize..)?.starts_with(prefix)),
        (Text::Utf16(units), Text::Utf16(prefix)) => Some(units.get(start as u32 as usize..)?.starts_with(prefix)),
        _ => None,
    }
}

/// As Java gives the result of a search that began at `start`.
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
    index(start, memchr::memmem::find(read(thread, array, start, end.checked_sub(start)?)?, wanted))
}

/// How many values at the start pass `test`. Whole blocks are tested with no early exit, which vectorizes.
#[inline(always)]
fn count_leading<T: Copy>(values: &[T], test: impl Fn(T) -> bool) -> usize {
    let blocks = values.as_chunks::<32>().0.iter();
    let passed = 32 * blocks.take_while(|block| block.iter().fold(true, |all, &value| all & test(value))).count();
    passed + values[passed..].iter().take_while(|&&value| test(value)).count()
}

/// A span of `from`, unless that is also the array to be written.
#[inline(always)]
fn source<T: Element>(thread: &Thread, from: Local, start: i32, count: i32, to: Local) -> Option<&[T]> {
    read(thread, from, start, count).filter(|_| from.get(thread) != to.get(thread))
}

fn inflate(thread: &Thread, from: Local, from_start: i32, to: Local, to_start: i32, count: i32) -> Option<()> {
    let bytes = source::<u8>(thread, from, from_start, count, to)?;
    write(thread, to, to_start, count, |units: &mut [u16]| {
        units.iter_mut().zip(bytes).for_each(|(to, &from)| *to = from.into())
    })
}

fn get_chars(thread: &Thread, from: Local, start: i32, end: i32, to: Local, to_start: i32) -> Option<()> {
    let units = source::<u16>(thread, from, start, end.checked_sub(start)?, to)?;
    write(thread, to, to_start, end - start, |to| to.copy_from_slice(units))
}

/// Copies units to bytes until one is above `MOST`, and says how many.
fn narrow<const MOST: u16>(
    thread: &Thread,
    from: Local,
    from_start: i32,
    to: Local,
    to_start: i32,
    count: i32,
) -> Option<i32> {
    let units = source::<u16>(thread, from, from_start, count, to)?;
    let units = &units[..count_leading(units, |unit| unit <= MOST)];
    write(thread, to, to_start, count, |bytes: &mut [u8]| {
        bytes.iter_mut().zip(units).for_each(|(to, &from)| *to = from as u8)
    })?;
    Some(units.len() as i32)
}

/// Updates of the JDK differ in what they give when a unit does not fit, so that is left to them.
fn compress(thread: &Thread, from: Local, from_start: i32, to: Local, to_start: i32, count: i32) -> Option<i32> {
    narrow::<0xff>(thread, from, from_start, to, to_start, count).filter(|&copied| copied == count)
}
