//! Reading and writing fields and array elements.
#![forbid(unsafe_code)]

use super::convert::{Cost, Raw, Shape};
use super::entry::enter;
use super::error::{Attempt, invalid};
use super::{Class, Error, FromJava, Object, Result, ToJava, lookup};
use crate::classfile::Access;
use crate::heap::Element;
use crate::metadata::{ClassRef, FieldRef};
use crate::method_area::{class_for, initialize};
use crate::mirror::{boxes, class::mirror};
use crate::thread::{Local, Thread, Value, throw};
use std::fmt;
use std::marker::PhantomData;

/// A field that has been looked up once, from [`Vm::field`](crate::Vm::field). It keeps its class loaded.
pub struct Field<T> {
    slot: ResolvedField,
    _class: Class,
    ty: PhantomData<fn() -> T>,
}

impl<T: FromJava + ToJava> Field<T> {
    pub(super) fn find(thread: &mut Thread, class: ClassRef, name: &str) -> Attempt<Self> {
        let slot = ResolvedField::find(thread, class, name, <T as FromJava>::SHAPE, false)?;
        Ok(Field { slot, _class: Class::new(thread, class), ty: PhantomData })
    }

    /// Reads an instance field.
    #[inline]
    pub fn get(&self, object: &Object) -> Result<T> {
        enter(|thread| self.slot.get(thread, Some(object)))
    }

    /// Writes an instance field.
    #[inline]
    pub fn set(&self, object: &Object, value: T) -> Result<()> {
        enter(|thread| self.slot.set(thread, Some(object), &value))
    }

    /// Reads a static field.
    #[inline]
    pub fn get_static(&self) -> Result<T> {
        enter(|thread| self.slot.get(thread, None))
    }

    /// Writes a static field.
    #[inline]
    pub fn set_static(&self, value: T) -> Result<()> {
        enter(|thread| self.slot.set(thread, None, &value))
    }
}

impl<T> Clone for Field<T> {
    fn clone(&self) -> Self {
        Field { slot: self.slot, _class: self._class.clone(), ty: PhantomData }
    }
}

impl<T> fmt::Debug for Field<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Field({})", self.slot)
    }
}

pub(super) fn get<T: FromJava>(
    thread: &mut Thread,
    class: ClassRef,
    object: Option<&Object>,
    name: &str,
) -> Attempt<T> {
    ResolvedField::find(thread, class, name, T::SHAPE, false)?.get(thread, object)
}

pub(super) fn set<T: ToJava>(
    thread: &mut Thread,
    class: ClassRef,
    object: Option<&Object>,
    name: &str,
    value: &T,
) -> Attempt<()> {
    ResolvedField::find(thread, class, name, T::SHAPE, true)?.set(thread, object, value)
}

/// A field, and its type.
#[derive(Clone, Copy)]
struct ResolvedField {
    field: FieldRef,
    ty: ClassRef,
}

impl ResolvedField {
    fn find(thread: &mut Thread, class: ClassRef, name: &str, shape: Shape, may_widen: bool) -> Attempt<ResolvedField> {
        let field = lookup::field(class, name)?;
        let variable = ResolvedField { field, ty: class_for(thread, field.holder().loader, field.descriptor)? };
        if !fits(thread, shape, variable.ty, may_widen)? {
            return Err(
                Error::Mismatch { rust: format!("{shape} {class}.{name}"), java: vec![variable.to_string()] }.into()
            );
        }
        Ok(variable)
    }

    /// The object that the field is in.
    #[inline]
    fn base(self, thread: &mut Thread, object: Option<&Object>) -> Attempt<Local> {
        let holder = self.field.holder();
        match (object, self.field.is_static()) {
            (Some(object), false) => object.checked(thread, holder),
            (None, true) => Ok(initialize(thread, holder).map(|()| mirror(holder))?),
            (Some(_), true) => invalid!("{self} is static"),
            (None, false) => invalid!("{self} is not static"),
        }
    }

    #[inline]
    fn get<T: FromJava>(self, thread: &mut Thread, object: Option<&Object>) -> Attempt<T> {
        let base = self.base(thread, object)?;
        let value = self.field.order().load(|| boxes::read(thread, base.get(thread), self.field.offset, self.field.ty));
        convert(thread, value)
    }

    #[inline]
    fn set(self, thread: &mut Thread, object: Option<&Object>, value: &impl ToJava) -> Attempt<()> {
        if self.field.access.contains(Access::FINAL) {
            return invalid!("{self} is final");
        }
        let base = self.base(thread, object)?;
        let value = value.to_java(thread, self.ty)?;
        self.field.order().store(|| boxes::write(thread, base.get(thread), self.field.offset, self.field.ty, value));
        Ok(())
    }
}

impl fmt::Display for ResolvedField {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}.{}", self.field.descriptor, self.field.holder(), self.field.name)
    }
}

fn fits(thread: &mut Thread, shape: Shape, java: ClassRef, may_widen: bool) -> Attempt<bool> {
    let widens = matches!(shape, Shape::Primitive(ty) if may_widen && Cost::widens(ty, java.ty()));
    Ok(widens || shape.cost(thread, java)?.is_some())
}

#[inline]
fn convert<T: FromJava>(thread: &Thread, value: Value) -> Attempt<T> {
    match value {
        Value::Object(object) => T::from_java(thread, Raw::Object(object.map(|object| object.get(thread)))),
        primitive => T::from_java(thread, Raw::Bits(primitive.to_register(thread))),
    }
}

/// The component type, if `array` has an element at `index` that `shape` fits.
fn component(thread: &mut Thread, array: Local, index: usize, shape: Shape, may_widen: bool) -> Attempt<ClassRef> {
    let object = array.get(thread);
    let component = object.class().component;
    let length = object.length().unwrap_or_default();
    match component {
        Some(component) if fits(thread, shape, component, may_widen)? => match index < length {
            true => Ok(component),
            false => Ok(throw!(thread, ArrayIndexOutOfBounds, "Index {index} out of bounds for length {length}")?),
        },
        _ => Err(super::convert::wrong_type(format_args!("{shape}[]"), array.get(thread))),
    }
}

pub(super) fn get_element<T: FromJava>(thread: &mut Thread, array: Local, index: usize) -> Attempt<T> {
    let ty = component(thread, array, index, T::SHAPE, false)?.ty();
    let array = array.get(thread);
    let raw = boxes::with_element!(ty, E => Raw::Bits(array.array::<E>().expect(CHECKED).as_slice()[index].to_register()),
        _ => Raw::Object(array.ref_array().expect(CHECKED).get(index)));
    T::from_java(thread, raw)
}

pub(super) fn set_element<T: ToJava>(thread: &mut Thread, array: Local, index: usize, value: &T) -> Attempt<()> {
    let component = component(thread, array, index, T::SHAPE, true)?;
    let value = value.to_java(thread, component)?;
    let array = array.get(thread);
    let bits = value.to_register(thread);
    boxes::with_element!(component.ty(), E => array.array().expect(CHECKED).write(index, &[E::from_register(bits)]),
        _ => array.ref_array().expect(CHECKED).set(index, value.object().map(|value| value.get(thread))));
    Ok(())
}

const CHECKED: &str = "`component` has checked the array's type";
