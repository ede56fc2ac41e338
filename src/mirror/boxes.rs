//! `Integer` and the other boxes of primitive values.

use super::{KnownClass, known_classes};
use crate::classfile::Type;
use crate::heap::{Element, ObjRef};
use crate::metadata::{ClassRef, FieldOffset};
use crate::thread::{Local, Thread, Throws, Value};

known_classes! {
    BOOLEAN = "java/lang/Boolean";
    BYTE = "java/lang/Byte";
    CHARACTER = "java/lang/Character";
    SHORT = "java/lang/Short";
    INTEGER = "java/lang/Integer";
    LONG = "java/lang/Long";
    FLOAT = "java/lang/Float";
    DOUBLE = "java/lang/Double";
}

/// In the order of [`Type::PRIMITIVES`].
static BOXES: [&KnownClass; 8] = [&BOOLEAN, &BYTE, &CHARACTER, &SHORT, &INTEGER, &LONG, &FLOAT, &DOUBLE];

/// Runs `$body` with `$T` as the [`Element`] type for a primitive `$type`, and `$otherwise` for the rest.
macro_rules! with_element {
    ($type:expr, $T:ident => $body:expr, $otherwise:pat => $other:expr) => {{
        use $crate::classfile::Type;
        match $type {
            Type::Boolean => {
                type $T = u8;
                $body
            }
            Type::Byte => {
                type $T = i8;
                $body
            }
            Type::Char => {
                type $T = u16;
                $body
            }
            Type::Short => {
                type $T = i16;
                $body
            }
            Type::Int => {
                type $T = i32;
                $body
            }
            Type::Long => {
                type $T = i64;
                $body
            }
            Type::Float => {
                type $T = f32;
                $body
            }
            Type::Double => {
                type $T = f64;
                $body
            }
            $otherwise => $other,
        }
    }};
}
pub(crate) use with_element;

/// Reads a field or an element of type `ty`.
pub fn read(thread: &Thread, object: ObjRef, offset: FieldOffset, ty: Type) -> Value {
    with_element!(ty,
        T => Value::primitive(ty, object.get::<T>(offset).to_register()),
        _ => thread.local_or_null(object.get_ref(offset)).into())
}

/// Writes a field or an element of type `ty`. `value` has that type's kind.
pub fn write(thread: &Thread, object: ObjRef, offset: FieldOffset, ty: Type, value: Value) {
    with_element!(ty, T => object.set(offset, T::from_register(value.to_register(thread))),
        _ => object.set_ref(offset, value.object().map(|value| value.get(thread))));
}

/// The class of the boxes for `ty`. `None` for `void` and for references.
pub fn class_of(ty: Type) -> Option<&'static KnownClass> {
    Type::PRIMITIVES.into_iter().zip(BOXES).find_map(|(boxed, class)| (boxed == ty).then_some(class))
}

fn value_offset(class: ClassRef) -> FieldOffset {
    class.fields.iter().find(|field| !field.is_static()).expect("a box has one instance field").offset
}

/// A new box for a primitive of type `ty`. A reference stays as it is, and `void` gives null.
pub fn wrap(thread: &mut Thread, ty: Type, value: Value) -> Throws<Option<Local>> {
    let Some(class) = class_of(ty) else { return Ok(value.object()) };
    let object = class.allocate(thread)?;
    write(thread, object.get(thread), value_offset(object.class(thread)), ty, value);
    Ok(Some(object))
}

/// The type and value in a box. `None` for any other object.
pub fn unwrap(thread: &Thread, object: ObjRef) -> Option<(Type, Value)> {
    let (ty, _) =
        Type::PRIMITIVES.into_iter().zip(BOXES).find(|(_, class)| class.if_loaded() == Some(object.class()))?;
    Some((ty, read(thread, object, value_offset(object.class()), ty)))
}
