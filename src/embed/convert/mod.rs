//! Conversions between Rust and Java values.
//!
//! Each Rust type has a [`Shape`], which method lookup matches against the Java types once. A conversion is then given
//! the Java type that matched, and checks only what declarations cannot tell: nulls, and the classes of objects.

mod arguments;
mod arrays;
mod primitives;
mod references;
mod shape;

pub use arguments::Arguments;
pub use primitives::Primitive;
pub use references::text_of;
pub use shape::{Cost, Shape};

use super::Error;
use super::error::{Attempt, Failure};
use crate::classfile::Type;
use crate::heap::{Base, ObjRef};
use crate::metadata::{ClassRef, Ref};
use crate::thread::{Local, Thread, Value};

/// A Rust value that can be given to Java.
///
/// | Rust | Java |
/// | --- | --- |
/// | `bool`, `i8` or `u8`, `u16`, `i16`, `i32`, `i64`, `f32`, `f64` | `boolean`, `byte`, `char`, `short`, `int`, `long`, `float`, `double`, or a box |
/// | `&str`, `String` | `String` |
/// | `&[T]`, `[T; N]`, `Vec<T>` | a new array |
/// | [`Object`](crate::Object), [`Class`](crate::Class) | the object, whose class is checked |
/// | `Option<T>` | `T` or null |
pub trait ToJava {
    #[doc(hidden)]
    const SHAPE: Shape;

    /// `target` is a type that [`Self::SHAPE`] fits.
    #[doc(hidden)]
    fn to_java(&self, thread: &mut Thread, target: ClassRef) -> Attempt<Value>;

    /// The value, neither widened nor boxed, if its type is primitive.
    #[doc(hidden)]
    #[inline(always)]
    fn as_primitive(&self) -> Option<Value> {
        None
    }

    /// The value's class, if it is already a Java object.
    #[doc(hidden)]
    fn class_now(&self, _: &Thread) -> Option<ClassRef> {
        None
    }

    #[doc(hidden)]
    fn array_to_java(items: &[Self], thread: &mut Thread, class: ClassRef) -> Attempt<Local>
    where
        Self: Sized,
    {
        arrays::of_references(items, thread, class)
    }
}

/// A Rust value that can be made from a Java one: the owned types in the table of [`ToJava`], and `()`, which
/// discards any result.
pub trait FromJava: Sized {
    #[doc(hidden)]
    const SHAPE: Shape;

    /// `raw` is of a type that [`Self::SHAPE`] fits.
    #[doc(hidden)]
    fn from_java(thread: &Thread, raw: Raw) -> Attempt<Self>;

    /// From a register, if the type is primitive.
    #[doc(hidden)]
    #[inline(always)]
    fn from_bits(_: u64) -> Option<Self> {
        None
    }

    #[doc(hidden)]
    fn vec_from_java(thread: &Thread, array: ObjRef) -> Attempt<Vec<Self>> {
        arrays::from_references(thread, array)
    }
}

/// A Java value that is good until the next safepoint.
#[derive(Clone, Copy)]
pub enum Raw<'t> {
    /// A primitive, as a register holds it.
    Bits(u64),
    Object(Option<ObjRef<'t>>),
}

impl<'t> Raw<'t> {
    /// # Safety
    /// `bits` is a value of type `ty`, read since the last safepoint.
    #[inline(always)]
    pub unsafe fn of_register(_: &'t Thread, ty: Type, bits: u64) -> Raw<'t> {
        if ty == Type::Reference {
            // SAFETY: the caller's promise, and the borrow of the thread holds off the next safepoint.
            Raw::Object(unsafe { Base::get().decode(Ref(bits as u32)) })
        } else {
            Raw::Bits(bits)
        }
    }

    /// The object, or an error if it is null. For a Rust type that cannot represent null.
    #[inline(always)]
    pub fn object(self, expected: Shape) -> Attempt<ObjRef<'t>> {
        if let Raw::Object(Some(object)) = self { Ok(object) } else { Err(null(expected)) }
    }
}

#[cold]
pub fn null(expected: Shape) -> Failure {
    Error::Null { expected: expected.to_string() }.into()
}

#[cold]
pub fn wrong_type(expected: impl ToString, found: ObjRef) -> Failure {
    Error::WrongType { expected: expected.to_string(), found: found.class().source_name() }.into()
}

impl FromJava for () {
    const SHAPE: Shape = Shape::Ignored;

    #[inline(always)]
    fn from_java(_: &Thread, _: Raw) -> Attempt<()> {
        Ok(())
    }
}

impl<T: ToJava + ?Sized> ToJava for &T {
    const SHAPE: Shape = T::SHAPE;

    #[inline(always)]
    fn to_java(&self, thread: &mut Thread, target: ClassRef) -> Attempt<Value> {
        T::to_java(self, thread, target)
    }

    #[inline(always)]
    fn as_primitive(&self) -> Option<Value> {
        T::as_primitive(self)
    }

    fn class_now(&self, thread: &Thread) -> Option<ClassRef> {
        T::class_now(self, thread)
    }
}

impl<T: ToJava> ToJava for Option<T> {
    const SHAPE: Shape = Shape::Nullable(&T::SHAPE);

    #[inline(always)]
    fn to_java(&self, thread: &mut Thread, target: ClassRef) -> Attempt<Value> {
        self.as_ref().map_or(Ok(Value::NULL), |value| value.to_java(thread, target))
    }

    fn class_now(&self, thread: &Thread) -> Option<ClassRef> {
        self.as_ref()?.class_now(thread)
    }
}

impl<T: FromJava> FromJava for Option<T> {
    const SHAPE: Shape = Shape::Nullable(&T::SHAPE);

    #[inline]
    fn from_java(thread: &Thread, raw: Raw) -> Attempt<Self> {
        if let Raw::Object(None) = raw { Ok(None) } else { T::from_java(thread, raw).map(Some) }
    }
}
