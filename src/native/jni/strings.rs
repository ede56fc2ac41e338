//! Strings, as UTF-16 and as modified UTF-8.

use super::arrays::report_copy;
use crate::arch::copy_bytes;
use crate::classfile::Name;
use crate::mirror::{Text, string};
use crate::native::boundary::{CPointer, Handle};
use crate::thread::{Local, Thread, Throws, throw};
use std::ffi::c_void;

pub fn new(thread: &mut Thread, units: CPointer<u16>, length: i32) -> Throws<Local> {
    let length = thread.array_length(length)?;
    // SAFETY: JNI has C pass that many units. It may pass null for none.
    let units = if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(units.get(), length) } };
    string::from_utf16(thread, units)
}

#[inline(always)]
pub fn new_utf(thread: &mut Thread, bytes: Option<Name>) -> Throws<Option<Local>> {
    let Some(bytes) = bytes else { return Ok(None) };
    string::from_name(thread, bytes).map(Some)
}

pub fn length(thread: &mut Thread, string: Local) -> Throws<i32> {
    Ok(string::text(string.get(thread)).len() as i32)
}

pub fn utf_length_as_long(thread: &mut Thread, string: Local) -> Throws<i64> {
    Ok(string::text(string.get(thread)).encoded_len() as i64)
}

/// A length that does not fit in a `jsize` gives `i32::MAX - 1`, so that C can add 1 for the NUL without overflow.
pub fn utf_length(thread: &mut Thread, string: Local) -> Throws<i32> {
    utf_length_as_long(thread, string).map(|length| length.try_into().unwrap_or(i32::MAX - 1))
}

/// A copy that ends in a 0 unit. Null if there is no memory for it.
pub fn chars(thread: &mut Thread, string: Local, is_copy: CPointer<u8>) -> Throws<*mut u16> {
    let Some(text) = string::constructed_text(string.get(thread)) else { return Ok(std::ptr::null_mut()) };
    let Some(copy) = thread.loans.lend::<u16>(text.len() + 1) else { return Ok(std::ptr::null_mut()) };
    report_copy(is_copy, true);
    // SAFETY: just allocated, with one unit more than the text.
    unsafe {
        text.copy_to(std::slice::from_raw_parts_mut(copy, text.len()));
        copy.add(text.len()).write(0);
    }
    Ok(copy)
}

#[inline(always)]
pub fn utf_chars(thread: &mut Thread, string: Local, is_copy: CPointer<u8>) -> Throws<*mut u8> {
    let Some(text) = string::constructed_text(string.get(thread)) else { return Ok(std::ptr::null_mut()) };
    let plain = text.as_plain();
    let length = plain.map_or_else(|| text.encoded_len(), <[u8]>::len);
    let Some(copy) = thread.loans.lend::<u8>(length + 1) else { return Ok(std::ptr::null_mut()) };
    report_copy(is_copy, true);
    // SAFETY: just allocated, with room for the encoding and a NUL.
    unsafe { write_utf(text, plain, std::slice::from_raw_parts_mut(copy, length + 1)) };
    Ok(copy)
}

/// `out` has room for exactly the encoding and a NUL. `plain` is `text.as_plain()`: its bytes, if they need no
/// encoding.
#[inline(always)]
fn write_utf(text: Text, plain: Option<&[u8]>, out: &mut [u8]) {
    let Some((end, out)) = out.split_last_mut() else { return };
    match plain {
        Some(bytes) => copy_bytes(bytes, out),
        None => _ = text.encode_to(out),
    }
    *end = 0;
}

/// `ReleaseStringChars` and `ReleaseStringUTFChars`. This does not touch the heap, so the thread stays in the native
/// state.
///
/// # Safety
/// `env` is the current thread's, and `copy` is one that has not been released yet.
pub unsafe extern "C" fn release(env: *mut c_void, _string: Handle, copy: *mut c_void) {
    // SAFETY: JNI requires C to pass its `JNIEnv`, which is a thread block, and a copy that it has not released yet.
    unsafe { (*env.cast::<Thread>()).loans.take_back(copy) };
}

fn in_bounds(thread: &mut Thread, string: Local, start: i32, count: i32) -> Throws<std::ops::Range<usize>> {
    // As unsigned, a negative start or count exceeds any string's length.
    let range = start as u32 as usize..start as u32 as usize + count as u32 as usize;
    if range.end <= string::text(string.get(thread)).len() { Ok(range) } else { throw!(thread, StringIndexOutOfBounds) }
}

pub fn region(thread: &mut Thread, string: Local, start: i32, count: i32, out: CPointer<u16>) -> Throws<()> {
    let range = in_bounds(thread, string, start, count)?;
    if let Some(text) = string::text(string.get(thread)).slice(range).filter(|_| count > 0) {
        // SAFETY: JNI has C pass room for `count` units.
        text.copy_to(unsafe { std::slice::from_raw_parts_mut(out.get(), text.len()) });
    }
    Ok(())
}

/// As on HotSpot, a NUL follows the bytes.
pub fn utf_region(thread: &mut Thread, string: Local, start: i32, count: i32, out: CPointer<u8>) -> Throws<()> {
    let range = in_bounds(thread, string, start, count)?;
    if let Some(text) = string::text(string.get(thread)).slice(range).filter(|_| !out.get().is_null()) {
        let plain = text.as_plain();
        // SAFETY: JNI has C pass room for the encoding and a NUL.
        write_utf(text, plain, unsafe {
            std::slice::from_raw_parts_mut(out.get(), 1 + plain.map_or_else(|| text.encoded_len(), <[u8]>::len))
        });
    }
    Ok(())
}

/// A UTF-16 string is lent as it is. A Latin-1 one has to be copied.
pub fn critical(thread: &mut Thread, string: Local, is_copy: CPointer<u8>) -> Throws<*mut u16> {
    let Text::Utf16(units) = string::text(string.get(thread)) else { return chars(thread, string, is_copy) };
    string::pin_text(thread, string.get(thread));
    report_copy(is_copy, false);
    Ok(units.as_ptr().cast_mut())
}

pub fn release_critical(thread: &mut Thread, string: Local, units: CPointer<u16>) -> Throws<()> {
    match string::text(string.get(thread)) {
        // SAFETY: JNI has C pass what it was given, which for such a string is a copy.
        Text::Latin1(_) => unsafe { thread.loans.take_back(units.get().cast()) },
        Text::Utf16(own) => _ = thread.unpin(own.as_ptr().addr()),
    }
    Ok(())
}
