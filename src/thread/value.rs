//! A Java value, as Rust code passes it.

use super::{Local, Thread};
use crate::classfile::{Kind, Type};
use crate::heap::Element;
use crate::metadata::{NoSafepoint, Ref};

/// `boolean`, `byte`, `char` and `short` are `Int`s, as on the operand stack.
#[derive(Clone, Copy, Debug)]
pub enum Value {
    Void,
    Int(i32),
    Long(i64),
    Float(f32),
    Double(f64),
    Object(Option<Local>),
}

/// The arguments of a call, from anything that converts to a [`Value`].
macro_rules! args {
    ($($value:expr),* $(,)?) => { &[$($crate::thread::Value::from($value)),*] };
}
pub(crate) use args;

macro_rules! conversions {
    ($($rust:ty => $variant:ident),*) => {$(
        impl From<$rust> for Value {
            #[inline]
            fn from(value: $rust) -> Value {
                Value::$variant(value.into())
            }
        }
    )*};
}

conversions!(bool => Int, i8 => Int, u16 => Int, i16 => Int, i32 => Int, i64 => Long, f32 => Float, f64 => Double);
conversions!(Local => Object, Option<Local> => Object);

impl Value {
    pub const NULL: Value = Value::Object(None);

    /// `None` for null, and for anything but a reference.
    pub fn object(self) -> Option<Local> {
        if let Value::Object(object) = self { object } else { None }
    }

    /// 0 for anything but an `Int`.
    pub fn int(self) -> i32 {
        if let Value::Int(value) = self { value } else { 0 }
    }

    /// 0 for anything but a `Long`.
    pub fn long(self) -> i64 {
        if let Value::Long(value) = self { value } else { 0 }
    }

    /// How many local variables it takes.
    #[inline]
    pub fn slots(self) -> usize {
        if matches!(self, Value::Long(_) | Value::Double(_)) { 2 } else { 1 }
    }

    /// The bits that a frame's register would hold. A reference in that form is valid only until the next safepoint.
    #[inline(always)]
    pub fn to_register(self, token: &NoSafepoint) -> u64 {
        match self {
            Value::Object(Some(local)) => local.get(token).compressed().0.into(),
            _ => self.primitive_bits().unwrap_or(0),
        }
    }

    /// As [`Value::to_register`], for all but a reference.
    #[inline(always)]
    pub fn primitive_bits(self) -> Option<u64> {
        match self {
            Value::Void => Some(0),
            Value::Int(value) => Some(value.to_register()),
            Value::Long(value) => Some(value.to_register()),
            Value::Float(value) => Some(value.to_register()),
            Value::Double(value) => Some(value.to_register()),
            Value::Object(_) => None,
        }
    }

    /// # Safety
    /// If `ty` is a reference type, `bits` are null or a reference that has been read since the last safepoint.
    #[inline]
    pub unsafe fn from_register(thread: &Thread, ty: Type, bits: u64) -> Value {
        match Ref(bits as u32) {
            reference if ty != Type::Reference || reference.is_null() => Value::primitive(ty, bits),
            // SAFETY: the caller's promise.
            reference => Value::Object(Some(unsafe { thread.local_of(reference) })),
        }
    }

    /// What a register of a primitive type holds. A reference type gives null.
    #[inline]
    pub fn primitive(ty: Type, bits: u64) -> Value {
        match ty.kind() {
            None => Value::Void,
            Some(Kind::Int) => Value::Int(Element::from_register(bits)),
            Some(Kind::Long) => Value::Long(Element::from_register(bits)),
            Some(Kind::Float) => Value::Float(Element::from_register(bits)),
            Some(Kind::Double) => Value::Double(Element::from_register(bits)),
            Some(Kind::Reference) => Value::Object(None),
        }
    }
}
