//! Array elements and lengths. `a` is the value, `b` the array and `c` the index.

use super::fields::with_width;
use super::null_pointer;
use crate::classfile::Type;
use crate::heap::{Element, mark_card};
use crate::interpreter::machine::{Handler, Machine, Resume, Step, handler};
use crate::metadata::Slot;
use crate::thread::{Throws, throw};

pub const LENGTH: Handler = handler(length);

#[inline(always)]
fn length(m: Machine) -> Step {
    let Some(array) = m.object(m.pc.b()) else { return m.slow(null_pointer) };
    // SAFETY: the verifier has checked that it is an array.
    m.set_bits(m.pc.a(), unsafe { array.length_unchecked() } as u64);
    m.next(2)
}

/// The element's address, unless the array is null or the index is out of bounds.
#[inline(always)]
fn element<T: Element>(m: &Machine) -> Option<*mut T> {
    // SAFETY: the verifier has checked the array's type.
    let (array, index) = (unsafe { m.object(m.pc.b())?.array_unchecked::<T>() }, m.bits(m.pc.c()) as u32 as usize);
    (index < array.len()).then(|| array.elements().wrapping_add(index))
}

fn no_element(m: &mut Machine) -> Throws<Resume> {
    let Some(length) = m.object(m.pc.b()).and_then(|array| array.length()) else { return null_pointer(m) };
    throw!(m.thread, ArrayIndexOutOfBounds, "Index {} out of bounds for length {length}", m.get::<i32>(m.pc.c()))
}

pub fn loader(element: Type) -> Handler {
    with_width!(element, T => handler(load::<T>))
}

#[inline(always)]
fn load<T: Element>(m: Machine) -> Step {
    let Some(element) = element::<T>(&m) else { return m.slow(no_element) };
    // SAFETY: in bounds. Volatile, because Java threads may race.
    m.set(m.pc.a(), unsafe { element.read_volatile() });
    m.next(2)
}

pub fn storer(element: Type) -> Handler {
    if element == Type::Reference {
        handler(store_reference::<false>)
    } else {
        with_width!(element, T => handler(store::<T>))
    }
}

#[inline(always)]
fn store<T: Element>(m: Machine) -> Step {
    let Some(element) = element::<T>(&m) else { return m.slow(no_element) };
    // `bastore` serves for `boolean` arrays too.
    let is_boolean = T::TYPE == Type::Byte && m.object(m.pc.b()).is_some_and(|array| array.array::<u8>().is_some());
    // SAFETY: as in `load`.
    unsafe { element.write_volatile(T::from_register(m.bits(m.pc.a()) & if is_boolean { 1 } else { u64::MAX })) };
    m.next(2)
}

/// Tries the one-comparison subtype test, and tail-calls the `THOROUGH` form if that fails.
#[inline(always)]
fn store_reference<const THOROUGH: bool>(m: Machine) -> Step {
    let Some(element) = element::<i32>(&m) else { return m.slow(no_element) };
    if let Some((value, component)) =
        m.object(m.pc.a()).zip(m.object(m.pc.b()).and_then(|array| array.class().component))
    {
        if THOROUGH && !value.is_instance_of(component) {
            return m.slow(wrong_type);
        }
        if !THOROUGH && !value.class().is_shallow_subclass_of(component) {
            return m.defer(handler(store_reference::<true>));
        }
    }
    // SAFETY: an element of an array of references, in bounds.
    unsafe {
        element.write_volatile(m.get(m.pc.a()));
        mark_card(m.base, Slot::at(element.addr()));
    }
    m.next(2)
}

fn wrong_type(m: &mut Machine) -> Throws<Resume> {
    let Some(class) = m.object(m.pc.a()).map(|value| value.class()) else { return null_pointer(m) };
    throw!(m.thread, ArrayStore, "{class}")
}
