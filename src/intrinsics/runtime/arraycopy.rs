//! `System.arraycopy`.

use crate::arch::move_bytes;
use crate::classfile::Type;
use crate::heap::ObjRef;
use crate::metadata::ARRAY_ELEMENTS;
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Exception, Local, Thread, Throws};

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/lang/System" {
        leaf "arraycopy" "" => copy;
        native "arraycopy" "" => copy_checking;
    }
};

/// The fast path. Returns `None` if a bounds check or a type check fails.
#[inline(always)]
fn copy(thread: &Thread, from: Local, from_start: i32, to: Local, to_start: i32, count: i32) -> Option<()> {
    let (from, to) = (from.get(thread), to.get(thread));
    let element = from.class().element_type()?;
    if from.class_id() != to.class_id() {
        return copy_between_classes(from, from_start, to, to_start, count);
    }
    // SAFETY: both are arrays of `element`, and bytes are copied only within the bounds checked here.
    unsafe {
        if element == Type::Reference {
            return to.array_unchecked().copy_from(to_start, from.array_unchecked(), from_start, count).then_some(());
        }
        let size = element.bytes();
        let place = |array: ObjRef, start: i32| {
            let (start, count) = (start as u32 as usize, count as u32 as usize);
            (start + count <= array.length_unchecked()).then(|| array.address() + ARRAY_ELEMENTS + start * size)
        };
        move_bytes(place(from, from_start)? as *const u8, place(to, to_start)? as *mut u8, count as usize * size);
    }
    Some(())
}

/// Arrays of different classes cannot overlap. So if an element fails the store check, the slow path (`copy_checking`)
/// can safely copy the earlier elements again.
#[inline(never)]
fn copy_between_classes(from: ObjRef, from_start: i32, to: ObjRef, to_start: i32, count: i32) -> Option<()> {
    let is_safe = from.is_instance_of(to.class());
    let (from, to) = from.ref_array().zip(to.ref_array())?;
    if is_safe {
        to.copy_from(to_start, from, from_start, count)
    } else {
        to.copy_checking(to_start, from, from_start, count)
    }
    .then_some(())
}

fn copy_checking(
    thread: &mut Thread,
    from: Local,
    from_start: i32,
    to: Local,
    to_start: i32,
    count: i32,
) -> Throws<()> {
    let (source, target) = (from.get(thread), to.get(thread));
    let outcome = check_types(source, target)
        .map_err(|message| (Exception::ArrayStore, message))
        .and_then(|()| {
            check_bounds([("source", source, from_start), ("destination", target, to_start)], count)
                .map_err(|message| (Exception::ArrayIndexOutOfBounds, message))
        })
        .and_then(|()| {
            copy(thread, from, from_start, to, to_start, count)
                .ok_or_else(|| (Exception::ArrayStore, store_check_message(source, target)))
        });
    outcome.map_err(|(exception, message)| thread.throw_new(exception, Some(&format!("arraycopy: {message}"))))
}

fn kind(array: ObjRef) -> &'static str {
    array.class().element_type().filter(|&ty| ty != Type::Reference).map_or("object array", Type::keyword)
}

fn check_types(from: ObjRef, to: ObjRef) -> Result<(), String> {
    match (from.class().element_type(), to.class().element_type()) {
        (None, _) => Err(format!("source type {} is not an array", from.class())),
        (_, None) => Err(format!("destination type {} is not an array", to.class())),
        (a, b) if a != b => Err(format!("type mismatch: can not copy {}[] into {}[]", kind(from), kind(to))),
        _ => Ok(()),
    }
}

fn check_bounds(sides: [(&str, ObjRef, i32); 2], count: i32) -> Result<(), String> {
    let length = |array: ObjRef| array.length().unwrap_or(0) as i64;
    let outside = |what: &str, side: &str, array, index: i64| {
        Err(format!("{what}{side} index {index} out of bounds for {}[{}]", kind(array), length(array)))
    };
    if let Some(&(side, array, start)) = sides.iter().find(|side| side.2 < 0) {
        return outside("", side, array, start.into());
    }
    if count < 0 {
        return Err(format!("length {count} is negative"));
    }
    let ends = sides.map(|(side, array, start)| (side, array, i64::from(start) + i64::from(count)));
    ends.into_iter()
        .find(|&(_, array, end)| end > length(array))
        .map_or(Ok(()), |(side, array, end)| outside("last ", side, array, end))
}

/// The message for a failed store check between two reference arrays.
fn store_check_message(from: ObjRef, to: ObjRef) -> String {
    let (had, wanted) = from.class().component.zip(to.class().component).expect("both are arrays");
    if !wanted.is_subtype_of(had) {
        return format!("type mismatch: can not copy {had}[] into {wanted}[]");
    }
    let problem = format!("can not cast one of the elements of {had}[] to the type of the destination array");
    format!("element type mismatch: {problem}, {wanted}")
}
