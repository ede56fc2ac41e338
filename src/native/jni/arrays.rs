//! Arrays: making them, and reaching their elements by copy or in place.

use crate::arch::move_bytes;
use crate::heap::{Array, Element, ObjRef};
use crate::metadata::{ClassRef, Ref};
use crate::method_area;
use crate::mirror::class;
use crate::native::boundary::{CPointer, Handle};
use crate::thread::{Exception, Local, Thread, Thrown, Throws, throw};
use jni_sys::{JNI_ABORT, JNI_COMMIT};
use std::ffi::c_void;

#[inline(always)]
fn view<T>(thread: &Thread, array: Local) -> Array<'_, T> {
    debug_assert!(array.class(thread).is_array(), "{} is not an array", array.class(thread));
    // SAFETY: JNI has C pass an array of the type in the function's name.
    unsafe { array.get(thread).array_unchecked() }
}

#[inline(always)]
pub(super) fn report_copy(is_copy: CPointer<u8>, value: bool) {
    // SAFETY: JNI has C pass null or a `jboolean` to write.
    if let Some(is_copy) = unsafe { is_copy.get().as_mut() } {
        *is_copy = value.into();
    }
}

pub fn length(thread: &mut Thread, array: Local) -> Throws<i32> {
    Ok(view::<u8>(thread, array).len() as i32)
}

pub fn new<T: Element>(thread: &mut Thread, length: i32) -> Throws<Local> {
    let length = thread.array_length(length)?;
    class::new_array(thread, class::primitive(T::TYPE), length)
}

pub fn new_of_objects(thread: &mut Thread, length: i32, component: ClassRef, initial: Option<Local>) -> Throws<Local> {
    if component.is_primitive() {
        return throw!(thread, IllegalArgument, "{component} is not a class of objects");
    }
    method_area::initialize(thread, component.element())?;
    let length = thread.array_length(length)?;
    let array = class::new_array(thread, component, length)?;
    if let Some(initial) = initial {
        for index in 0..length {
            view::<Ref>(thread, array).set(index, Some(initial.get(thread)));
        }
    }
    Ok(array)
}

#[cold]
fn bad_index(thread: &mut Thread, index: i32, length: usize) -> Thrown {
    thread
        .throw_new(Exception::ArrayIndexOutOfBounds, Some(&format!("Index {index} out of bounds for length {length}")))
}

#[inline(always)]
fn check_index(thread: &mut Thread, array: Local, index: i32) -> Throws<usize> {
    let length = view::<Ref>(thread, array).len();
    if (index as u32 as usize) < length { Ok(index as u32 as usize) } else { Err(bad_index(thread, index, length)) }
}

#[inline(always)]
pub fn object(thread: &mut Thread, array: Local, index: i32) -> Throws<Ref> {
    let elements = view::<Ref>(thread, array);
    match elements.len() {
        length if (index as u32 as usize) < length => Ok(elements.compressed(index as u32 as usize)),
        length => Err(bad_index(thread, index, length)),
    }
}

pub fn set_object(thread: &mut Thread, array: Local, index: i32, value: Handle) -> Throws<()> {
    let index = check_index(thread, array, index)?;
    let elements = view::<Ref>(thread, array);
    let value = value.get(thread);
    if let Some(class) = value.filter(|_| !elements.accepts(value)).map(ObjRef::class) {
        let target = array.class(thread).source_name().replacen("[]", &format!("[{index}]"), 1);
        return throw!(thread, ArrayStore, "type mismatch: can not store {class} to {target}");
    }
    elements.set(index, value);
    Ok(())
}

#[cold]
fn bad_region(thread: &mut Thread, start: i32, count: i32, length: usize) -> Thrown {
    let message = match count {
        ..0 => format!("Length {count} is negative"),
        _ => format!("Array region {start}..{} out of bounds for length {length}", i64::from(start) + i64::from(count)),
    };
    thread.throw_new(Exception::ArrayIndexOutOfBounds, Some(&message))
}

/// Copies out to C's buffer or, if `SET`, in from it.
#[inline(always)]
pub fn region<T: Element, const SET: bool>(
    thread: &mut Thread,
    array: Local,
    start: i32,
    count: i32,
    buffer: CPointer<T>,
) -> Throws<()> {
    let array = view::<T>(thread, array);
    let Some(elements) = array.range(start, count) else { return Err(bad_region(thread, start, count, array.len())) };
    let (elements, buffer) = (elements.cast::<u8>(), buffer.get().cast::<u8>());
    let bytes = count as usize * size_of::<T>();
    // SAFETY: the elements are in bounds, and JNI has C pass a buffer of that size. It need not be aligned.
    unsafe { if SET { move_bytes(buffer, elements, bytes) } else { move_bytes(elements, buffer, bytes) } }
    Ok(())
}

/// `Get<Type>ArrayElements`. It always copies, as HotSpot does and programs have come to expect. Null if there is no
/// memory for the copy.
#[inline(always)]
pub fn elements<T: Element>(thread: &mut Thread, array: Local, is_copy: CPointer<u8>) -> Throws<*mut T> {
    let array = view::<T>(thread, array);
    report_copy(is_copy, array.len() > 0);
    if array.len() == 0 {
        return Ok(std::ptr::dangling_mut());
    }
    let Some(copy) = thread.loans.lend::<T>(array.len()) else { return Ok(std::ptr::null_mut()) };
    // SAFETY: just allocated, with the array's size.
    unsafe { move_bytes(array.elements().cast(), copy.cast(), array.len() * size_of::<T>()) };
    Ok(copy)
}

#[inline(always)]
pub fn release<T: Element>(thread: &mut Thread, array: Local, copy: CPointer<T>, mode: i32) -> Throws<()> {
    let (array, copy) = (view::<T>(thread, array), copy.get());
    if array.len() == 0 {
        return Ok(());
    }
    // SAFETY: JNI has C pass the copy that it was given of this array.
    unsafe {
        if matches!(mode, 0 | JNI_COMMIT) {
            move_bytes(copy.cast(), array.elements().cast(), array.len() * size_of::<T>());
        }
        if matches!(mode, 0 | JNI_ABORT) {
            thread.loans.take_back(copy.cast());
        }
    }
    Ok(())
}

#[inline(always)]
pub fn critical(thread: &mut Thread, array: Handle, is_copy: CPointer<u8>) -> Throws<*mut c_void> {
    let Some(array) = array.get(thread) else { return throw!(thread, NullPointer) };
    thread.pin(array);
    report_copy(is_copy, false);
    Ok(elements_of(array))
}

#[inline(always)]
fn elements_of(array: ObjRef) -> *mut c_void {
    // SAFETY: JNI has C pass an array.
    unsafe { array.array_unchecked::<u8>() }.elements().cast()
}

/// As on HotSpot the mode makes no difference, since nothing was copied, and C may pass another pointer than it got.
#[inline(always)]
pub fn release_critical(thread: &mut Thread, array: Handle, elements: CPointer<c_void>, _mode: i32) -> Throws<()> {
    if !thread.unpin(elements.get().addr())
        && let Some(array) = array.get(thread)
    {
        thread.unpin(elements_of(array).addr());
    }
    Ok(())
}
