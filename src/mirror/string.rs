//! `java.lang.String`.

use super::{Object, Text, class, known_classes, known_fields, text};
use crate::classfile::{Name, Type};
use crate::heap::ObjRef;
use crate::thread::{Local, Shortage, Thread, Throws, doors};
use smallvec::{SmallVec, smallvec};

pub use super::intern::{intern, intern_name};

known_classes! { pub STRING = "java/lang/String"; }
known_fields! { "java/lang/String" { VALUE: Object = "value"; CODER: i8 = "coder"; } }

const LATIN1: i8 = 0;
const UTF16: i8 = 1;

/// The characters of a `String`.
#[inline(always)]
pub fn text(string: ObjRef<'_>) -> Text<'_> {
    constructed_text(string).unwrap_or(Text::Latin1(&[]))
}

/// `None` for a `String` on which no constructor has run.
#[inline(always)]
pub fn constructed_text(string: ObjRef<'_>) -> Option<Text<'_>> {
    let value = VALUE.get(string)?;
    // SAFETY: `value` is a `byte[]`, whose elements are aligned to 8.
    unsafe {
        let bytes = value.array_unchecked::<u8>();
        Some(match CODER.get(string) {
            LATIN1 => Text::Latin1(bytes.as_slice()),
            _ => Text::Utf16(std::slice::from_raw_parts(bytes.elements().cast(), bytes.len() / 2)),
        })
    }
}

/// A `String` as Rust text. A lone surrogate becomes U+FFFD.
pub fn to_rust(string: ObjRef) -> String {
    text(string).into()
}

/// A string of `length` units of type `T`, which `fill` writes.
#[inline(always)]
fn build<T>(thread: &mut Thread, coder: i8, length: usize, fill: impl FnOnce(&mut [T])) -> Throws<Local> {
    if length > i32::MAX as usize >> coder {
        return Err((doors().out_of_memory)(thread, Shortage::ArraySize));
    }
    let class = STRING.get(thread)?;
    let string = thread.new_instance(class)?;
    let value = class::array_to_fill(thread, Type::Byte, length * size_of::<T>())?;
    // SAFETY: a new array of that size, aligned to 8, which nothing else refers to yet.
    fill(unsafe {
        std::slice::from_raw_parts_mut(value.get(thread).array_unchecked::<u8>().elements().cast(), length)
    });
    VALUE.store(thread, string, value);
    CODER.set(string.get(thread), coder);
    thread.release(value);
    Ok(string)
}

#[inline]
pub fn from_latin1(thread: &mut Thread, bytes: &[u8]) -> Throws<Local> {
    build(thread, LATIN1, bytes.len(), |out| out.copy_from_slice(bytes))
}

pub fn from_utf16(thread: &mut Thread, units: &[u16]) -> Throws<Local> {
    // The JDK compares strings by their bytes, so whatever fits Latin-1 must be stored that way.
    if units.chunks(64).all(|chunk| chunk.iter().fold(0, |bits, unit| bits | unit) < 0x100) {
        build(thread, LATIN1, units.len(), |out: &mut [u8]| {
            out.iter_mut().zip(units).for_each(|(to, &from)| *to = from as u8)
        })
    } else {
        build(thread, UTF16, units.len(), |out| out.copy_from_slice(units))
    }
}

/// From modified UTF-8. Malformed bytes give some string, never an error.
#[inline]
pub fn from_name(thread: &mut Thread, name: Name) -> Throws<Local> {
    if name.0.is_ascii() {
        return from_latin1(thread, name.0);
    }
    let mut units: SmallVec<[u16; 128]> = smallvec![0; text::decoded_len(name.0)];
    text::decode(name.0, &mut units);
    from_utf16(thread, &units)
}

pub fn new(thread: &mut Thread, text: &str) -> Throws<Local> {
    if text.is_ascii() {
        return from_latin1(thread, text.as_bytes());
    }
    let mut units = Vec::with_capacity(text.len());
    units.extend(text.encode_utf16());
    from_utf16(thread, &units)
}

/// A `String[]`.
pub fn array<S: AsRef<str>>(thread: &mut Thread, texts: impl IntoIterator<Item = S>) -> Throws<Local> {
    thread.scope_keeping(|thread| {
        let strings: Vec<_> =
            texts.into_iter().map(|text| new(thread, text.as_ref()).map(Some)).collect::<Throws<_>>()?;
        STRING.array_of(thread, &strings)
    })
}
