//! Slices, arrays and vectors, which are copied.
#![forbid(unsafe_code)]

use super::{FromJava, Raw, Shape, ToJava, wrong_type};
use crate::embed::error::Attempt;
use crate::heap::ObjRef;
use crate::metadata::ClassRef;
use crate::thread::{Local, Thread, Value};

/// An array of `class`, whose components are references.
pub fn of_references<T: ToJava>(items: &[T], thread: &mut Thread, class: ClassRef) -> Attempt<Local> {
    let (array, component) = (thread.new_array(class, items.len())?, class.component.expect("an array class"));
    for (index, item) in items.iter().enumerate() {
        thread.scope(|thread| {
            let item = item.to_java(thread, component)?.object().map(|item| item.get(thread));
            let elements = array.get(thread).ref_array().ok_or_else(|| wrong_type("Object[]", array.get(thread)))?;
            elements.set(index, item);
            Attempt::Ok(())
        })?;
    }
    Ok(array)
}

pub fn from_references<T: FromJava>(thread: &Thread, array: ObjRef) -> Attempt<Vec<T>> {
    let items = array.ref_array().ok_or_else(|| wrong_type(Vec::<T>::SHAPE, array))?;
    items.iter().map(|item| T::from_java(thread, Raw::Object(item))).collect()
}

impl<T: ToJava> ToJava for [T] {
    const SHAPE: Shape = Shape::Array(&T::SHAPE);

    #[inline(always)]
    fn to_java(&self, thread: &mut Thread, target: ClassRef) -> Attempt<Value> {
        let class = if target.is_array() { target } else { Self::SHAPE.class(thread)? };
        T::array_to_java(self, thread, class).map(Value::from)
    }
}

impl<T: ToJava, const N: usize> ToJava for [T; N] {
    const SHAPE: Shape = <[T]>::SHAPE;

    #[inline(always)]
    fn to_java(&self, thread: &mut Thread, target: ClassRef) -> Attempt<Value> {
        self[..].to_java(thread, target)
    }
}

impl<T: ToJava> ToJava for Vec<T> {
    const SHAPE: Shape = <[T]>::SHAPE;

    #[inline(always)]
    fn to_java(&self, thread: &mut Thread, target: ClassRef) -> Attempt<Value> {
        self[..].to_java(thread, target)
    }
}

impl<T: FromJava> FromJava for Vec<T> {
    const SHAPE: Shape = Shape::Array(&T::SHAPE);

    #[inline]
    fn from_java(thread: &Thread, raw: Raw) -> Attempt<Self> {
        T::vec_from_java(thread, raw.object(Self::SHAPE)?)
    }
}
