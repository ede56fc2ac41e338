//! Reading and writing fields.

use super::members;
use crate::classfile::Type;
use crate::heap::{Element, ObjRef};
use crate::metadata::{FieldId, Order, Ref};
use crate::mirror::class::mirror;
use crate::native::boundary::Handle;
use crate::thread::{Local, Thread, Throws};

/// The type in which C passes a field's value: a primitive, or a `Handle`.
pub trait FieldValue: Sized {
    /// What a read gives. For an object that is a raw `Ref`, which the JNI wrapper turns into a local reference.
    type Read;

    fn read(object: ObjRef, id: &FieldId) -> Self::Read;
    fn write(self, thread: &Thread, object: ObjRef, id: &FieldId);
}

impl<T: Element> FieldValue for T {
    type Read = T;

    #[inline(always)]
    fn read(object: ObjRef, id: &FieldId) -> T {
        // Acquiring costs less than testing whether the field is volatile.
        object.load(id.offset, Order::Acquire)
    }

    #[inline(always)]
    fn write(self, _: &Thread, object: ObjRef, id: &FieldId) {
        // As `putfield` does, keep only the lowest bit of a `boolean`.
        object.set(id.offset, if T::TYPE == Type::Boolean { T::from_register(self.to_register() & 1) } else { self });
    }
}

impl FieldValue for Handle {
    type Read = Ref;

    #[inline(always)]
    fn read(object: ObjRef, id: &FieldId) -> Ref {
        object.slot(id.offset).load()
    }

    #[inline(always)]
    fn write(self, thread: &Thread, object: ObjRef, id: &FieldId) {
        object.set_ref(id.offset, self.get(thread));
    }
}

#[inline(always)]
pub fn get<T: FieldValue>(thread: &mut Thread, object: Local, id: &'static FieldId) -> Throws<T::Read> {
    Ok(T::read(object.get(thread), id))
}

#[inline(always)]
pub fn set<T: FieldValue>(thread: &mut Thread, object: Local, id: &'static FieldId, value: T) -> Throws<()> {
    Order::volatile_if(id.is_volatile).store(|| value.write(thread, object.get(thread), id));
    Ok(())
}

pub fn get_static<T: FieldValue>(thread: &mut Thread, _class: Handle, id: &'static FieldId) -> Throws<T::Read> {
    members::field(thread, id).and_then(|field| get::<T>(thread, mirror(field.holder()), id))
}

pub fn set_static<T: FieldValue>(thread: &mut Thread, _class: Handle, id: &'static FieldId, value: T) -> Throws<()> {
    members::field(thread, id).and_then(|field| set(thread, mirror(field.holder()), id, value))
}
