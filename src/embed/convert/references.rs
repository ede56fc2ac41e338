//! Strings, objects and classes.
#![forbid(unsafe_code)]

use super::{FromJava, Raw, Shape, ToJava, wrong_type};
use crate::embed::error::Attempt;
use crate::embed::{Class, Object};
use crate::metadata::ClassRef;
use crate::mirror::{Text, string};
use crate::thread::{Thread, Value};

/// The characters of a value that has to be a `String`.
#[inline]
pub fn text_of(raw: Raw<'_>) -> Attempt<Text<'_>> {
    let object = raw.object(Shape::String)?;
    if string::STRING.is_instance(object) { Ok(string::text(object)) } else { Err(wrong_type(Shape::String, object)) }
}

impl ToJava for str {
    const SHAPE: Shape = Shape::String;

    #[inline(always)]
    fn to_java(&self, thread: &mut Thread, _: ClassRef) -> Attempt<Value> {
        Ok(string::new(thread, self)?.into())
    }
}

impl ToJava for String {
    const SHAPE: Shape = Shape::String;

    #[inline(always)]
    fn to_java(&self, thread: &mut Thread, target: ClassRef) -> Attempt<Value> {
        self.as_str().to_java(thread, target)
    }
}

impl FromJava for String {
    const SHAPE: Shape = Shape::String;

    fn from_java(_: &Thread, raw: Raw) -> Attempt<String> {
        Ok(text_of(raw)?.into())
    }
}

impl ToJava for Object {
    const SHAPE: Shape = Shape::Object;

    #[inline(always)]
    fn to_java(&self, thread: &mut Thread, target: ClassRef) -> Attempt<Value> {
        self.checked(thread, target).map(Value::from)
    }

    fn class_now(&self, thread: &Thread) -> Option<ClassRef> {
        Some(self.local().class(thread))
    }
}

impl FromJava for Object {
    const SHAPE: Shape = Shape::Object;

    #[inline]
    fn from_java(thread: &Thread, raw: Raw) -> Attempt<Object> {
        Ok(Object::new(thread, raw.object(Shape::Object)?))
    }
}

impl ToJava for Class {
    const SHAPE: Shape = Shape::Class;

    #[inline(always)]
    fn to_java(&self, _: &mut Thread, _: ClassRef) -> Attempt<Value> {
        Ok(self.local().into())
    }
}

impl FromJava for Class {
    const SHAPE: Shape = Shape::Class;

    fn from_java(thread: &Thread, raw: Raw) -> Attempt<Class> {
        let object = raw.object(Shape::Class)?;
        Ok(Class::new(thread, object.mirrored().ok_or_else(|| wrong_type(Shape::Class, object))?))
    }
}
