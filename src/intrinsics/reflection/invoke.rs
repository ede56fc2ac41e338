//! `Method.invoke` and `Constructor.newInstance`, where the JDK leaves them to the VM.

use crate::classfile::Type;
use crate::metadata::{ClassRef, MethodRef};
use crate::method_area::{class_for, initialize, instantiable, reflect, select};
use crate::mirror::{boxes, throwable};
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Exception, Local, Thread, Thrown, Throws, Value, callbacks, throw};
use smallvec::SmallVec;

pub const INTRINSICS: &[Group] = intrinsics! {
    "jdk/internal/reflect/NativeMethodAccessorImpl" { native "invoke0" "" => invoke; }
    "jdk/internal/reflect/DirectMethodHandleAccessor$NativeAccessor" { native "invoke0" "" => invoke; }
    "jdk/internal/reflect/NativeConstructorAccessorImpl" { native "newInstance0" "" => new_instance; }
    "jdk/internal/reflect/DirectConstructorHandleAccessor$NativeAccessor" { native "newInstance0" "" => new_instance; }
};

/// A widening primitive conversion (JLS 5.1.2), or none at all. `None` if there is no such conversion.
pub(super) fn widen(from: Type, value: Value, to: Type) -> Option<Value> {
    use Type::*;
    Some(match (from, value, to) {
        _ if from == to => value,
        (Boolean, ..) => return None,
        (Byte, _, Short) | (Byte | Short | Char, _, Int) => value,
        (_, Value::Int(value), Long) => Value::Long(value.into()),
        (_, Value::Int(value), Float) => Value::Float(value as f32),
        (_, Value::Int(value), Double) => Value::Double(value.into()),
        (_, Value::Long(value), Float) => Value::Float(value as f32),
        (_, Value::Long(value), Double) => Value::Double(value as f64),
        (_, Value::Float(value), Double) => Value::Double(value.into()),
        _ => return None,
    })
}

/// An object as a value of the type `to`: unboxed and widened if that is primitive.
pub(super) fn convert(thread: &mut Thread, object: Option<Local>, to: ClassRef) -> Throws<Value> {
    let value = match object.map(|object| object.get(thread)) {
        None if to.is_primitive() => return throw!(thread, IllegalArgument),
        Some(boxed) if to.is_primitive() => {
            boxes::unwrap(thread, boxed).and_then(|(ty, value)| widen(ty, value, to.ty()))
        }
        found => found.is_none_or(|found| found.is_instance_of(to)).then_some(object.into()),
    };
    value.map_or_else(|| throw!(thread, IllegalArgument, "argument type mismatch"), Ok)
}

fn method_of(thread: &mut Thread, executable: Local) -> Throws<MethodRef> {
    let method = reflect::method_of(executable.get(thread));
    method.map_or_else(|| throw!(thread, Internal, "the reflection object stands for no method"), Ok)
}

fn wrap_exception(thread: &mut Thread, thrown: Thrown) -> Thrown {
    let cause = thread.catch(thrown);
    throwable::throw_wrapping(thread, Exception::InvocationTarget, cause)
}

/// Calls `selected` with arguments that are checked against the parameters of `declared`.
fn call(
    thread: &mut Thread,
    (declared, selected): (MethodRef, MethodRef),
    receiver: Option<Local>,
    arguments: Option<Local>,
) -> Throws<Value> {
    let parameters = declared.descriptor().parameters();
    if arguments.and_then(|arguments| arguments.get(thread).length()).unwrap_or(0) != parameters.clone().count() {
        return throw!(thread, IllegalArgument, "wrong number of arguments");
    }
    let mut values: SmallVec<[Value; 8]> = receiver.map(Value::from).into_iter().collect();
    for (index, parameter) in parameters.enumerate() {
        let ty = class_for(thread, declared.holder().loader, parameter)?;
        let argument = thread.local_or_null(arguments.and_then(|all| all.get(thread).ref_array()?.get(index)));
        values.push(convert(thread, argument, ty)?);
    }
    (callbacks().invoke)(thread, selected, &values).map_err(|thrown| wrap_exception(thread, thrown))
}

fn invoke(
    thread: &mut Thread,
    method: Local,
    receiver: Option<Local>,
    arguments: Option<Local>,
) -> Throws<Option<Local>> {
    let method = method_of(thread, method)?;
    initialize(thread, method.holder())?;
    let receiver = if method.is_static() { None } else { Some(thread.non_null(receiver)?) };
    let selected = match receiver.map(|receiver| receiver.class(thread)) {
        None => method,
        Some(class) if !class.is_subtype_of(method.holder()) => {
            return throw!(thread, IllegalArgument, "object is not an instance of declaring class");
        }
        Some(class) => select::select(thread, class, method).map_err(|thrown| wrap_exception(thread, thrown))?,
    };
    let result = call(thread, (method, selected), receiver, arguments)?;
    boxes::wrap(thread, method.descriptor().result().erased(), result)
}

fn new_instance(thread: &mut Thread, constructor: Local, arguments: Option<Local>) -> Throws<Local> {
    let constructor = method_of(thread, constructor)?;
    instantiable(thread, constructor.holder(), Exception::InstantiationException)?;
    let object = thread.new_instance(constructor.holder()).map(|object| thread.made_reflectively(object))?;
    call(thread, (constructor, constructor), Some(object), arguments).map(|_| object)
}
