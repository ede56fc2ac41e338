//! Fields. `a` is the value and `k` the offset. `b` is the object or, for a static field, word 2 points at the root
//! of its class's mirror.

use super::null_pointer;
use crate::classfile::Type;
use crate::heap::{Element, ObjRef, mark_card};
use crate::interpreter::machine::{Handler, Machine, Step, handler, specialize};
use crate::metadata::{Field, FieldOffset, Order, Ref, Slot};

#[inline(always)]
fn holder<'m, const STATIC: bool>(m: &'m Machine) -> Option<ObjRef<'m>> {
    if !STATIC {
        return m.object(m.pc.b());
    }
    // SAFETY: a class that has been initialized has its mirror.
    Some(unsafe { m.decode(m.pc.pointer::<Slot>(2).load()).unwrap_unchecked() })
}

/// Runs `$body` with `$T` as a Rust type that moves a value of `$type` between memory and a register.
macro_rules! with_width {
    ($type:expr, $T:ident => $body:expr) => {{
        let integer = match $type {
            Type::Double => Type::Long,
            Type::Float | Type::Reference | Type::Void => Type::Int,
            other => other,
        };
        $crate::mirror::boxes::with_element!(integer, $T => $body, _ => unreachable!("it is an integer type"))
    }};
}
pub(super) use with_width;

pub fn getter(field: &Field) -> Handler {
    specialize!(field.is_static(), STATIC: bool [false, true] => {
        specialize!(field.order() == Order::Volatile, VOLATILE: bool [false, true] => {
            with_width!(field.ty, T => handler(get::<T, STATIC, VOLATILE>))
        })
    })
}

#[inline(always)]
fn get<T: Element, const STATIC: bool, const VOLATILE: bool>(m: Machine) -> Step {
    let Some(object) = holder::<STATIC>(&m) else { return m.slow(null_pointer) };
    m.set(m.pc.a(), object.load::<T>(FieldOffset(m.pc.k()), Order::volatile_if(VOLATILE)));
    m.next(2 + STATIC as usize)
}

pub fn setter(field: &Field) -> Handler {
    specialize!(field.is_static(), STATIC: bool [false, true] => {
        specialize!(field.order() == Order::Volatile, VOLATILE: bool [false, true] => match field.ty {
            Type::Reference => handler(put::<i32, true, STATIC, VOLATILE>),
            ty => with_width!(ty, T => handler(put::<T, false, STATIC, VOLATILE>)),
        })
    })
}

#[inline(always)]
fn put<T: Element, const REFERENCE: bool, const STATIC: bool, const VOLATILE: bool>(m: Machine) -> Step {
    let Some(object) = holder::<STATIC>(&m) else { return m.slow(null_pointer) };
    let (offset, bits) = (FieldOffset(m.pc.k()), m.bits(m.pc.a()));
    let order = Order::volatile_if(VOLATILE);
    if REFERENCE {
        order.store(|| object.slot(offset).store(Ref(bits as u32)));
        mark_card(m.base, object.slot(offset));
    } else {
        object.store(offset, T::from_register(if T::TYPE == Type::Boolean { bits & 1 } else { bits }), order);
    }
    m.next(2 + STATIC as usize)
}
