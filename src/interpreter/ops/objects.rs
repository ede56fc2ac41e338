//! Allocation, type tests and `athrow`. Word 2 points at the class.

use super::fields::with_width;
use super::null_pointer;
use crate::classfile::Type;
use crate::heap::{Element, ObjRef};
use crate::interpreter::machine::{Handler, Machine, Resume, Step, handler};
use crate::metadata::Class;
use crate::method_area::access;
use crate::mirror::class;
use crate::thread::{Register, Throws, throw};

pub const NEW: Handler = handler(new);
pub const NEW_MULTI_ARRAY: Handler = handler(new_multi_array);
pub const CHECK_CAST: Handler = handler(test::<true, false>);
pub const INSTANCE_OF: Handler = handler(test::<false, false>);
pub const THROW: Handler = handler(throw);

/// `a` = a new instance, of `k` bytes
#[inline(always)]
fn new(m: Machine) -> Step {
    let Some(address) = m.thread.tlab.allocate(m.pc.k() as usize) else { return m.slow(new_slowly) };
    // SAFETY: just allocated, with the class's size.
    m.set_object(m.pc.a(), unsafe { ObjRef::initialize(address, m.pc.pointer::<Class>(2).id, None) });
    m.next(3)
}

fn new_slowly(m: &mut Machine) -> Throws<Resume> {
    let object = m.thread.new_instance(m.pc.pointer(2))?;
    m.set_object(m.pc.a(), object.get(m.thread));
    Ok(Resume::At(m.pc.after(3)))
}

pub fn array_allocator(element: Type) -> Handler {
    with_width!(element, T => handler(new_array::<T>))
}

/// `a` = a new array, of length `b`
#[inline(always)]
fn new_array<T: Element>(m: Machine) -> Step {
    // A negative length reads as 2 GiB or more, which no TLAB has.
    let length = m.bits(m.pc.b()) as u32;
    let address = (length as i32 >= 0).then(|| m.thread.tlab.allocate(ObjRef::array_bytes(T::TYPE, length as usize)));
    let Some(address) = address.flatten() else { return m.slow(new_array_slowly) };
    // SAFETY: just allocated, with that array's size.
    m.set_object(m.pc.a(), unsafe { ObjRef::initialize(address, m.pc.pointer::<Class>(2).id, Some(length)) });
    m.next(3)
}

fn new_array_slowly(m: &mut Machine) -> Throws<Resume> {
    let length = m.thread.array_length(m.get(m.pc.b()))?;
    let array = m.thread.new_array(m.pc.pointer(2), length)?;
    m.set_object(m.pc.a(), array.get(m.thread));
    Ok(Resume::At(m.pc.after(3)))
}

/// `a` = nested arrays, whose `k` lengths are in `b` and the registers after it
#[inline(always)]
fn new_multi_array(m: Machine) -> Step {
    m.slow(|m| {
        let registers = (m.pc.b().index()..).take(m.pc.k() as usize).map(Register::new);
        let lengths: Vec<_> =
            registers.map(|register| m.thread.array_length(m.get(register))).collect::<Throws<_>>()?;
        let array = class::new_multi_array(m.thread, m.pc.pointer(2), &lengths)?;
        m.set_object(m.pc.a(), array.get(m.thread));
        Ok(Resume::At(m.pc.after(3)))
    })
}

/// `checkcast` of `b`, or `a = b instanceof`. `k` caches the ID of the first class that passed the full test. The
/// `THOROUGH` form makes that test, when neither the cache nor the one-comparison test decides.
#[inline(always)]
fn test<const CAST: bool, const THOROUGH: bool>(m: Machine) -> Step {
    let class = m.pc.pointer::<Class>(2);
    let passes = match m.object(m.pc.b()) {
        None => CAST,
        Some(object) if THOROUGH => {
            let passes = object.class().is_subtype_of(class);
            if passes && m.pc.k() == 0 {
                m.pc.set_k(object.class_id().0);
            }
            passes
        }
        Some(object) if object.class_id().0 == m.pc.k() || object.class().is_shallow_subclass_of(class) => true,
        Some(_) if class.is_shallow() => false,
        Some(_) => return m.defer(handler(test::<CAST, true>)),
    };
    if !CAST {
        m.set_bits(m.pc.a(), passes.into());
    } else if !passes {
        return m.slow(bad_cast);
    }
    m.next(3)
}

fn bad_cast(m: &mut Machine) -> Throws<Resume> {
    let Some(class) = m.object(m.pc.b()).map(ObjRef::class) else { return null_pointer(m) };
    let target = m.pc.pointer::<Class>(2);
    throw!(
        m.thread,
        ClassCast,
        "class {class} cannot be cast to class {target} ({})",
        access::joint_whereabouts(m.thread, class, target)
    )
}

/// Throws `a`.
#[inline(always)]
fn throw(m: Machine) -> Step {
    m.slow(|m| match m.object(m.pc.a()) {
        Some(throwable) => Err(m.thread.throw(throwable)),
        None => null_pointer(m),
    })
}
