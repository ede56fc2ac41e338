//! `java.lang.String`.

use super::{Object, Text, class, known_classes, known_fields, text};
use crate::arch::{Unit, copy_bytes};
use crate::classfile::{Name, Type};
use crate::heap::ObjRef;
use crate::thread::{Local, Thread, Throws};
use smallvec::SmallVec;

pub use super::intern::{intern, intern_name};

known_classes! { pub STRING = "java/lang/String"; }
known_fields! { "java/lang/String" { pub VALUE: Object = "value"; pub CODER: i8 = "coder"; } }

const LATIN1: i8 = 0;
const UTF16: i8 = 1;

/// The characters of a `String`.
#[inline(always)]
pub fn text(string: ObjRef<'_>) -> Text<'_> {
    constructed_text(string).unwrap_or(Text::Latin1(&[]))
}

/// Keeps what [`text`] gives in place, until the thread unpins that address.
pub fn pin_text(thread: &Thread, string: ObjRef) {
    if let Some(value) = VALUE.get(string) {
        thread.pin(value);
    }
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

/// A string of `length` bytes or UTF-16 units, which `fill` writes. Text that fits Latin-1 has to be in bytes.
#[inline(always)]
pub fn build<T: Unit>(thread: &mut Thread, length: usize, fill: impl FnOnce(&Thread, &mut [T])) -> Throws<Local> {
    let (string, value) = allocate(thread, length * size_of::<T>())?;
    // SAFETY: a new array of that size, aligned to 8, which only the new string refers to. No safepoint has come since.
    fill(thread, unsafe { std::slice::from_raw_parts_mut(value.cast(), length) });
    CODER.set(string.get(thread), if size_of::<T>() == 1 { LATIN1 } else { UTF16 });
    Ok(string)
}

/// Allocates a string with an array of `bytes`, and returns it with the address of the elements. One TLAB allocation
/// usually covers both objects.
#[inline(always)]
fn allocate(thread: &mut Thread, bytes: usize) -> Throws<(Local, *mut u8)> {
    let class = STRING.get(thread)?;
    let array_class = class::array_class(thread, class::primitive(Type::Byte))?;
    let offset = class.layout.instance_bytes as usize;
    let Some(address) = thread.tlab.allocate(offset + ObjRef::array_bytes(Type::Byte, bytes)) else {
        return allocate_apart(thread, bytes);
    };
    // SAFETY: just allocated, with room for both. A young object needs no card marked.
    unsafe {
        let string = ObjRef::initialize(address, class.id, None);
        let value = ObjRef::initialize(address + offset, array_class.id, Some(bytes as u32));
        string.slot(VALUE.offset()).store(value.compressed());
        Ok((thread.local(string), value.array_unchecked().elements()))
    }
}

#[cold]
fn allocate_apart(thread: &mut Thread, bytes: usize) -> Throws<(Local, *mut u8)> {
    let class = STRING.get(thread)?;
    let string = thread.new_instance(class)?;
    let value = class::array_to_fill(thread, Type::Byte, bytes)?;
    VALUE.store(thread, string, value);
    // SAFETY: it is a `byte[]`.
    let elements = unsafe { value.get(thread).array_unchecked() }.elements();
    thread.release(value);
    Ok((string, elements))
}

#[inline(always)]
pub fn from_latin1(thread: &mut Thread, bytes: &[u8]) -> Throws<Local> {
    build(thread, bytes.len(), |_, out| copy_bytes(bytes, out))
}

/// The JDK compares strings by their bytes, so whatever fits Latin-1 must be stored that way.
fn fits_latin1(units: &[u16]) -> bool {
    units.chunks(64).all(|chunk| chunk.iter().fold(0, |bits, unit| bits | unit) < 0x100)
}

pub fn from_utf16(thread: &mut Thread, units: &[u16]) -> Throws<Local> {
    if fits_latin1(units) {
        build(thread, units.len(), |_, out| _ = Text::narrow(units, 0xff, out))
    } else {
        build(thread, units.len(), |_, out| out.copy_from_slice(units))
    }
}

/// From modified UTF-8. Malformed bytes give some string, never an error.
#[inline(always)]
pub fn from_name(thread: &mut Thread, name: Name) -> Throws<Local> {
    if text::is_plain(name.0) { from_latin1(thread, name.0) } else { decode(thread, name.0) }
}

#[inline(never)]
fn decode(thread: &mut Thread, bytes: &[u8]) -> Throws<Local> {
    let (length, highest) = text::survey(bytes);
    if highest < text::FIRST_WIDE_LEAD {
        return build(thread, length, |_, out| text::decode::<u8>(bytes, out));
    }
    let string = build(thread, length, |_, out| text::decode::<u16>(bytes, out))?;
    match text(string.get(thread)) {
        // Only malformed input gets here: it looked wide, but decoded to Latin-1.
        Text::Utf16(units) if fits_latin1(units) => {
            let units = SmallVec::<[u16; 32]>::from_slice(units);
            thread.release(string);
            from_utf16(thread, &units)
        }
        _ => Ok(string),
    }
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
