//! Which Java types a Rust type can stand for, and how well.
#![forbid(unsafe_code)]

use crate::classfile::Type;
use crate::metadata::ClassRef;
use crate::mirror::{boxes, class, string};
use crate::thread::{Thread, Throws};
use std::fmt;

/// What is known of a Rust type without a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// Also `void`.
    Primitive(Type),
    String,
    Class,
    /// An object of any class.
    Object,
    Array(&'static Shape),
    Nullable(&'static Shape),
    /// A result that is thrown away.
    Ignored,
}

/// The cost of converting between a Rust type and a Java type. Of several overloads, the one with the lowest total
/// wins.
pub struct Cost;

impl Cost {
    pub const EXACT: u32 = 0;
    /// A supertype, or a wider primitive.
    pub const WIDER: u32 = 1;
    /// Only some values fit, so each is checked.
    pub const CHECKED: u32 = 2;
    /// As in JLS 15.12.2, boxing is the last resort.
    pub const BOXED: u32 = 1000;

    /// For a value of class `own` in a variable of class `java`.
    pub fn of_subtype(own: ClassRef, java: ClassRef) -> Option<u32> {
        if own == java { Some(Cost::EXACT) } else { own.is_subtype_of(java).then_some(Cost::WIDER) }
    }

    /// Whether there is a widening primitive conversion (JLS 5.1.2).
    pub fn widens(from: Type, to: Type) -> bool {
        use Type::*;
        let rank = |ty| [Byte, Short, Int, Long, Float, Double].iter().position(|&other| other == ty);
        rank(if from == Char { Short } else { from }).is_some_and(|from| Some(from) < rank(to))
    }
}

impl Shape {
    /// `None` if no value can pass between the two types.
    pub fn cost(self, thread: &mut Thread, java: ClassRef) -> Throws<Option<u32>> {
        Ok(match (self, java.component) {
            (Shape::Ignored, _) => Some(Cost::EXACT),
            (Shape::Primitive(ty), _) if java.is_primitive() || ty == Type::Void => {
                (java.ty() == ty).then_some(Cost::EXACT)
            }
            _ if java.is_primitive() => None,
            (Shape::Primitive(_), _) => Cost::of_subtype(self.class(thread)?, java).map(|cost| cost + Cost::BOXED),
            (Shape::Object, _) => Some(if java == class::OBJECT.get(thread)? { Cost::EXACT } else { Cost::CHECKED }),
            (Shape::Nullable(inner), _) => inner.cost(thread, java)?,
            (Shape::Array(&Shape::Primitive(ty)), Some(component)) => (component.ty() == ty).then_some(Cost::EXACT),
            (Shape::Array(inner), Some(component)) => inner.cost(thread, component)?,
            _ => Cost::of_subtype(self.class(thread)?, java),
        })
    }

    /// The class of the object that a value becomes where Java asks only for an `Object`.
    pub fn class(self, thread: &mut Thread) -> Throws<ClassRef> {
        match self {
            Shape::Primitive(ty) => boxes::class_of(ty).unwrap_or(&class::OBJECT).get(thread),
            Shape::String => string::STRING.get(thread),
            Shape::Class => class::CLASS.get(thread),
            Shape::Object | Shape::Ignored => class::OBJECT.get(thread),
            Shape::Nullable(inner) => inner.class(thread),
            Shape::Array(&Shape::Primitive(ty)) if ty != Type::Void => class::array_class(thread, class::primitive(ty)),
            Shape::Array(inner) => inner.class(thread).and_then(|component| class::array_class(thread, component)),
        }
    }

    /// Whether the class of a value is known only at run time: the shape is `Object`, or an array or `Option` of it.
    pub fn is_open(self) -> bool {
        match self {
            Shape::Array(inner) | Shape::Nullable(inner) => inner.is_open(),
            other => other == Shape::Object,
        }
    }
}

/// As Java source would write the type.
impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Shape::Primitive(ty) => f.write_str(ty.keyword()),
            Shape::String => f.write_str("java.lang.String"),
            Shape::Class => f.write_str("java.lang.Class"),
            Shape::Object => f.write_str("Object"),
            Shape::Array(inner) => write!(f, "{inner}[]"),
            Shape::Nullable(inner @ Shape::Primitive(_)) => write!(f, "boxed {inner}"),
            Shape::Nullable(inner) => inner.fmt(f),
            Shape::Ignored => f.write_str("_"),
        }
    }
}
