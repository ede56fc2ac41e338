//! Numbers and booleans, their boxes, and arrays of them.

use super::{FromJava, Raw, Shape, ToJava, wrong_type};
use crate::classfile::{Name, Type};
use crate::embed::error::Attempt;
use crate::heap::{Element, ObjRef};
use crate::metadata::{ARRAY_ELEMENTS, ClassRef};
use crate::method_area::initialize;
use crate::mirror::boxes;
use crate::thread::{Local, Thread, Throws, Value, callbacks};

/// A number type whose Java arrays can be borrowed as slices: `i8` or `u8`, `u16`, `i16`, `i32`, `i64`, `f32`, `f64`.
pub trait Primitive: Copy + ToJava + FromJava + 'static {
    /// The Java type. It has the same size as the Rust type, for which every bit pattern is valid.
    #[doc(hidden)]
    const TYPE: Type;
}

/// The address and the number of the elements, if `object` is an array of `T`.
#[inline(always)]
fn elements<T: Primitive>(object: ObjRef) -> Attempt<*mut [T]> {
    match object.length().filter(|_| object.class().element_type() == Some(T::TYPE)) {
        Some(length) => Ok(std::ptr::slice_from_raw_parts_mut((object.address() + ARRAY_ELEMENTS) as *mut T, length)),
        None => Err(wrong_type(<[T]>::SHAPE, object)),
    }
}

impl Raw<'_> {
    /// The elements of an array of `T`. They stay at that address until the next safepoint.
    #[inline(always)]
    pub fn elements<T: Primitive>(self) -> Attempt<*mut [T]> {
        elements(self.object(<[T]>::SHAPE)?)
    }
}

/// `valueOf` gives the shared boxes, as Java's own boxing does.
#[inline(never)]
fn boxed(thread: &mut Thread, ty: Type, bits: u64) -> Throws<Option<Local>> {
    let class = Shape::Primitive(ty).class(thread)?;
    initialize(thread, class)?;
    let descriptor = [&[b'(', ty as u8, b')'], &*class.descriptor()].concat();
    let value_of = class.method("valueOf".into(), Name(&descriptor)).expect("every box has valueOf");
    (callbacks().invoke)(thread, value_of, &[Value::primitive(ty, bits)]).map(Value::object)
}

/// Widens or boxes `value`, of type `ty`, if `target` needs that. No `Value` passes to or from a function that is
/// not inlined: it would go through memory on every path, and slow every row of `benches/embed`.
#[inline(always)]
fn to_java(thread: &mut Thread, ty: Type, value: Value, target: ClassRef) -> Attempt<Value> {
    if target.ty() == ty {
        return Ok(value);
    }
    std::hint::cold_path();
    // Without `black_box`, the optimizer merges the test above and this match into one jump table.
    Ok(match (value, std::hint::black_box(target).ty()) {
        (Value::Int(value), Type::Long) => Value::Long(value.into()),
        (Value::Int(value), Type::Float) => Value::Float(value as f32),
        (Value::Int(value), Type::Double) => Value::Double(value.into()),
        (Value::Long(value), Type::Float) => Value::Float(value as f32),
        (Value::Long(value), Type::Double) => Value::Double(value as f64),
        (Value::Float(value), Type::Double) => Value::Double(value.into()),
        (_, Type::Reference) => Value::Object(boxed(thread, ty, value.to_register(thread))?),
        _ => value,
    })
}

#[inline(always)]
fn bits(thread: &Thread, ty: Type, raw: Raw) -> Attempt<u64> {
    if let Raw::Bits(bits) = raw { Ok(bits) } else { unbox(thread, ty, raw) }
}

fn unbox(thread: &Thread, ty: Type, raw: Raw) -> Attempt<u64> {
    let object = raw.object(Shape::Primitive(ty))?;
    let (_, value) =
        boxes::unwrap(thread, object).filter(|boxed| boxed.0 == ty).ok_or_else(|| wrong_type(ty.keyword(), object))?;
    Ok(value.to_register(thread))
}

macro_rules! numbers {
    ($($rust:ident as $element:ident),*) => {$(
        impl Primitive for $rust {
            const TYPE: Type = <$element as Element>::TYPE;
        }

        impl ToJava for $rust {
            const SHAPE: Shape = Shape::Primitive(<$element as Element>::TYPE);

            #[inline(always)]
            fn to_java(&self, thread: &mut Thread, target: ClassRef) -> Attempt<Value> {
                to_java(thread, <$element as Element>::TYPE, Value::from(*self as $element), target)
            }

            #[inline(always)]
            fn as_primitive(&self) -> Option<Value> {
                Some(Value::from(*self as $element))
            }

            #[inline]
            fn array_to_java(items: &[Self], thread: &mut Thread, class: ClassRef) -> Attempt<Local> {
                let array = thread.new_array_to_fill(class, items.len())?;
                // SAFETY: a new array of this type and length, which nothing else refers to yet.
                unsafe { &mut *elements(array.get(thread))? }.copy_from_slice(items);
                Ok(array)
            }
        }

        impl FromJava for $rust {
            const SHAPE: Shape = <Self as ToJava>::SHAPE;

            #[inline(always)]
            fn from_java(thread: &Thread, raw: Raw) -> Attempt<Self> {
                Ok($element::from_register(bits(thread, <$element as Element>::TYPE, raw)?) as $rust)
            }

            #[inline(always)]
            fn from_bits(bits: u64) -> Option<Self> {
                Some($element::from_register(bits) as $rust)
            }

            #[inline]
            fn vec_from_java(_: &Thread, array: ObjRef) -> Attempt<Vec<Self>> {
                // SAFETY: the array cannot move while the thread is borrowed.
                Ok(unsafe { &*elements(array)? }.to_vec())
            }
        }
    )*};
}

numbers!(i8 as i8, u8 as i8, u16 as u16, i16 as i16, i32 as i32, i64 as i64, f32 as f32, f64 as f64);

impl ToJava for bool {
    const SHAPE: Shape = Shape::Primitive(Type::Boolean);

    #[inline(always)]
    fn to_java(&self, thread: &mut Thread, target: ClassRef) -> Attempt<Value> {
        to_java(thread, Type::Boolean, Value::from(*self), target)
    }

    #[inline(always)]
    fn as_primitive(&self) -> Option<Value> {
        Some(Value::from(*self))
    }

    fn array_to_java(items: &[bool], thread: &mut Thread, _: ClassRef) -> Attempt<Local> {
        let bytes: Vec<u8> = items.iter().map(|&item| item.into()).collect();
        Ok(crate::mirror::class::primitive_array(thread, &bytes)?)
    }
}

impl FromJava for bool {
    const SHAPE: Shape = <Self as ToJava>::SHAPE;

    #[inline(always)]
    fn from_java(thread: &Thread, raw: Raw) -> Attempt<bool> {
        Ok(bits(thread, Type::Boolean, raw)? as u8 != 0)
    }

    #[inline(always)]
    fn from_bits(bits: u64) -> Option<bool> {
        Some(bits as u8 != 0)
    }

    // C can store any byte in a `boolean[]`, so one is never lent as a `&[bool]`.
    fn vec_from_java(_: &Thread, array: ObjRef) -> Attempt<Vec<bool>> {
        let bytes = array.array::<u8>().ok_or_else(|| wrong_type("boolean[]", array))?;
        Ok(bytes.as_slice().iter().map(|&byte| byte != 0).collect())
    }
}
