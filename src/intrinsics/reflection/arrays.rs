//! `java.lang.reflect.Array`.

use super::invoke::{convert, widen};
use crate::classfile::Type;
use crate::heap::Element;
use crate::metadata::ClassRef;
use crate::mirror::boxes::{self, with_element};
use crate::mirror::class;
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Local, Thread, Throws, Value, throw};

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/lang/reflect/Array" {
        leaf "getLength" "" => |thread: &Thread, array: Local| array.get(thread).length().map(|length| length as i32);
        native "getLength" "" => |thread: &mut Thread, array: Local| component(thread, array).map(|(_, length)| length as i32);
        native "newArray" "" => new_array;
        native "multiNewArray" "" => new_multi_array;
        native "get" "" => get;
        native "getBoolean" "" => get_primitive::<u8>;
        native "getByte" "" => get_primitive::<i8>;
        native "getChar" "" => get_primitive::<u16>;
        native "getShort" "" => get_primitive::<i16>;
        native "getInt" "" => get_primitive::<i32>;
        native "getLong" "" => get_primitive::<i64>;
        native "getFloat" "" => get_primitive::<f32>;
        native "getDouble" "" => get_primitive::<f64>;
        native "set" "" => set;
        native "setBoolean" "" => set_primitive::<u8>;
        native "setByte" "" => set_primitive::<i8>;
        native "setChar" "" => set_primitive::<u16>;
        native "setShort" "" => set_primitive::<i16>;
        native "setInt" "" => set_primitive::<i32>;
        native "setLong" "" => set_primitive::<i64>;
        native "setFloat" "" => set_primitive::<f32>;
        native "setDouble" "" => set_primitive::<f64>;
    }
};

/// The array's component type and its length.
fn component(thread: &mut Thread, array: Local) -> Throws<(ClassRef, usize)> {
    let found = array.class(thread).component.zip(array.get(thread).length());
    found.map_or_else(|| throw!(thread, IllegalArgument, "Argument is not an array"), Ok)
}

fn primitive_component(thread: &mut Thread, array: Local) -> Throws<(Type, usize)> {
    match component(thread, array)? {
        (component, length) if component.is_primitive() => Ok((component.ty(), length)),
        _ => throw!(thread, IllegalArgument, "Argument is not an array of primitive type"),
    }
}

fn check_index(thread: &mut Thread, index: i32, length: usize) -> Throws<usize> {
    let index = usize::try_from(index).ok().filter(|&index| index < length);
    index.map_or_else(|| throw!(thread, ArrayIndexOutOfBounds), Ok)
}

fn widened(thread: &mut Thread, from: Type, value: Value, to: Type) -> Throws<Value> {
    widen(from, value, to).map_or_else(|| throw!(thread, IllegalArgument, "argument type mismatch"), Ok)
}

/// `ty` is the type of the array's components, and `index` is in bounds.
fn read(thread: &Thread, array: Local, ty: Type, index: usize) -> Value {
    let array = array.get(thread);
    with_element!(ty,
        T => Value::primitive(ty, array.array::<T>().map_or(0, |array| array.as_slice()[index].to_register())),
        _ => thread.local_or_null(array.ref_array().and_then(|array| array.get(index))).into())
}

/// As for [`read`], and `value` fits the array.
fn write(thread: &Thread, array: Local, ty: Type, index: usize, value: Value) {
    let array = array.get(thread);
    with_element!(ty,
        T => array.array().map(|array| array.write(index, &[T::from_register(value.to_register(thread))])),
        _ => array.ref_array().map(|array| array.set(index, value.object().map(|value| value.get(thread)))));
}

fn get(thread: &mut Thread, array: Local, index: i32) -> Throws<Option<Local>> {
    let (component, length) = component(thread, array)?;
    let index = check_index(thread, index, length)?;
    boxes::wrap(thread, component.ty(), read(thread, array, component.ty(), index))
}

fn get_primitive<T: Element>(thread: &mut Thread, array: Local, index: i32) -> Throws<Value> {
    let (ty, length) = primitive_component(thread, array)?;
    let index = check_index(thread, index, length)?;
    widened(thread, ty, read(thread, array, ty, index), T::TYPE)
}

fn set(thread: &mut Thread, array: Local, index: i32, value: Option<Local>) -> Throws<()> {
    let (component, length) = component(thread, array)?;
    if value.is_none() && component.is_primitive() {
        return throw!(thread, IllegalArgument);
    }
    let index = check_index(thread, index, length)?;
    if !component.is_primitive() && value.is_some_and(|value| !value.get(thread).is_instance_of(component)) {
        return throw!(thread, IllegalArgument, "array element type mismatch");
    }
    convert(thread, value, component).map(|value| write(thread, array, component.ty(), index, value))
}

fn set_primitive<T: Element>(thread: &mut Thread, array: Local, index: i32, value: T) -> Throws<()> {
    let (ty, length) = primitive_component(thread, array)?;
    let index = check_index(thread, index, length)?;
    let value = Value::primitive(T::TYPE, value.to_register());
    widened(thread, T::TYPE, value, ty).map(|value| write(thread, array, ty, index, value))
}

fn array_class(thread: &mut Thread, component: ClassRef) -> Throws<ClassRef> {
    if component.ty() == Type::Void { throw!(thread, IllegalArgument) } else { class::array_class(thread, component) }
}

fn new_array(thread: &mut Thread, component: ClassRef, length: i32) -> Throws<Local> {
    let (length, class) = (thread.array_length(length)?, array_class(thread, component)?);
    thread.new_array(class, length).map(|array| thread.made_reflectively(array))
}

fn new_multi_array(thread: &mut Thread, element: ClassRef, lengths: Local) -> Throws<Local> {
    let lengths = lengths.get(thread).array::<i32>().map_or(&[][..], |lengths| lengths.as_slice());
    if !(1..=255).contains(&lengths.len()) {
        return throw!(thread, IllegalArgument, "Wrong number of dimensions");
    }
    let lengths = Vec::from(lengths);
    let lengths = lengths.into_iter().map(|length| thread.array_length(length)).collect::<Throws<Vec<_>>>()?;
    let class = lengths.iter().try_fold(element, |component, _| array_class(thread, component))?;
    class::new_multi_array(thread, class, &lengths).map(|array| thread.made_reflectively(array))
}
