//! Loadable constants (JVMS 5.1): strings, classes, method types, method handles and dynamic constants.

use super::failures::resolve_once;
use super::{access, class_for, member_names, resolve};
use crate::classfile::{Constant, CpIndex, FieldType, MethodDescriptor, Type};
use crate::heap::ObjRef;
use crate::metadata::{ClassRef, ClassVersion, Slot};
use crate::mirror::class::{self, mirror};
use crate::mirror::{KnownMethod, boxes, known_methods, string, throwable};
use crate::thread::{Exception, Local, Thread, Throws, Value, args, throw};

known_methods! {
    "java/lang/invoke/MethodHandleNatives" {
        FIND_METHOD_TYPE = "findMethodHandleType" "";
        LINK_METHOD_HANDLE = "linkMethodHandleConstant" "";
        LINK_DYNAMIC_CONSTANT = "linkDynamicConstant" "";
    }
}

/// What `ldc` pushes.
pub fn value(thread: &mut Thread, from: ClassVersion, index: CpIndex) -> Throws<Value> {
    let (ty, value) = typed_value(thread, from, index)?;
    let unboxed =
        value.object().filter(|_| ty != Type::Reference).and_then(|boxed| boxes::unwrap(thread, boxed.get(thread)));
    Ok(unboxed.map_or(value, |(_, value)| value))
}

/// A dynamic constant of a primitive type is left in its box.
fn typed_value(thread: &mut Thread, from: ClassVersion, index: CpIndex) -> Throws<(Type, Value)> {
    Ok(match from.pool().get(index) {
        Some(Constant::Integer(value)) => (Type::Int, value.into()),
        Some(Constant::Long(value)) => (Type::Long, value.into()),
        Some(Constant::Float(value)) => (Type::Float, value.into()),
        Some(Constant::Double(value)) => (Type::Double, value.into()),
        Some(Constant::Dynamic { .. }) => (
            FieldType(from.pool().member(index).descriptor).erased(),
            Local::of_root(root(thread, from, index)?).into(),
        ),
        _ => (Type::Reference, Local::of_root(root(thread, from, index)?).into()),
    })
}

/// The root that holds a constant that is an object.
pub fn root(thread: &mut Thread, from: ClassVersion, index: CpIndex) -> Throws<&'static Slot> {
    if let Some(root) = from.resolved::<Slot>(index) {
        return Ok(root);
    }
    let pool = from.pool();
    let linked = |thread: &mut Thread, link: &dyn Fn(&mut Thread) -> Throws<Option<Local>>| {
        resolve_once(thread, from, index, |thread| {
            let object = link(thread)?;
            Ok(from.arena.add_root(ObjRef::encode(object.map(|object| object.get(thread)))))
        })
    };
    match pool.get(index) {
        Some(Constant::Class(_)) => resolve::class(thread, from, index).map(|class| class.mirror),
        Some(Constant::String(text)) => {
            linked(thread, &|thread| string::intern_name(thread, pool.utf8(text)).map(Some))
        }
        Some(Constant::MethodType(descriptor)) => {
            linked(thread, &|thread| method_type(thread, from, MethodDescriptor(pool.utf8(descriptor))))
        }
        Some(Constant::MethodHandle { kind, member }) => {
            linked(thread, &|thread| method_handle(thread, from, index, kind, member))
        }
        Some(Constant::Dynamic { bootstrap, .. }) => linked(thread, &|thread| {
            let ty = |thread: &mut Thread| {
                accessible_class(thread, from, FieldType(pool.member(index).descriptor))
                    .map(|class| Some(mirror(class)))
            };
            call_bootstrap(thread, &LINK_DYNAMIC_CONSTANT, (from, index, bootstrap), ty, None)
        }),
        _ => throw!(thread, Internal, "constant {} of {from} is not an object", index.0),
    }
}

pub(super) fn accessible_class(thread: &mut Thread, from: ClassVersion, ty: FieldType) -> Throws<ClassRef> {
    let class = class_for(thread, from.loader, ty)?;
    access::check_class(thread, from.class(), class).map(|()| class)
}

/// The `MethodType` for a descriptor in `from` (JVMS 5.4.3.5).
pub(super) fn method_type(
    thread: &mut Thread,
    from: ClassVersion,
    descriptor: MethodDescriptor,
) -> Throws<Option<Local>> {
    let parameters: Vec<_> =
        descriptor.parameters().map(|ty| accessible_class(thread, from, ty)).collect::<Throws<_>>()?;
    let result = accessible_class(thread, from, descriptor.result())?;
    let parameters = class::mirrors_of(thread, &parameters)?;
    FIND_METHOD_TYPE.call(thread, args![mirror(result), parameters]).map(Value::object)
}

/// JVMS 5.4.3.5. The member is resolved before the classes in its descriptor are.
fn method_handle(
    thread: &mut Thread,
    from: ClassVersion,
    index: CpIndex,
    kind: u8,
    member: CpIndex,
) -> Throws<Option<Local>> {
    let member = from.pool().member(member);
    let named = resolve::class(thread, from, member.class)?;
    let descriptor = MethodDescriptor(member.descriptor);
    let is_method = member.descriptor.starts_with("(");
    if is_method && named.is_interface() != member.interface {
        let [is, should] =
            [member.interface, !member.interface].map(|is| if is { "InterfaceMethodRef" } else { "MethodRef" });
        return throw!(
            thread,
            IncompatibleClassChange,
            "Inconsistent constant pool data in classfile for class {}. Method '{} {}({})' at index {} is \
             CONSTANT_{is} and should be CONSTANT_{should}",
            named.name,
            descriptor.result(),
            member.name,
            descriptor.parameter_list(),
            index.0
        );
    }
    member_names::check_constant(thread, from.class(), kind.into(), named, (member.name, member.descriptor))?;
    let ty = if is_method {
        method_type(thread, from, descriptor)?
    } else {
        Some(mirror(accessible_class(thread, from, FieldType(member.descriptor))?))
    };
    let name = string::intern_name(thread, member.name)?;
    LINK_METHOD_HANDLE
        .call(thread, args![mirror(from.class()), i32::from(kind), mirror(named), name, ty])
        .map(Value::object)
}

/// Has the JDK run a bootstrap method (JVMS 5.4.3.6), through `linkDynamicConstant` or `linkCallSite`.
pub(super) fn call_bootstrap(
    thread: &mut Thread,
    linker: &KnownMethod,
    (from, index, bootstrap): (ClassVersion, CpIndex, u16),
    ty: impl FnOnce(&mut Thread) -> Throws<Option<Local>>,
    appendix: Option<Local>,
) -> Throws<Option<Local>> {
    throwable::check_native_stack(thread)?;
    let link = |thread: &mut Thread| {
        let Some((handle, indices)) = from.bootstrap_method(bootstrap) else {
            return throw!(thread, ClassFormat, "{from} has no bootstrap method {bootstrap}");
        };
        let handle = Local::of_root(root(thread, from, *handle)?);
        let name = string::intern_name(thread, from.pool().member(index).name)?;
        let ty = ty(thread)?;
        let boxed = |&index| match typed_value(thread, from, index)? {
            (_, Value::Object(object)) => Ok(object),
            (ty, value) => boxes::wrap(thread, ty, value),
        };
        let statics = match indices.iter().map(boxed).collect::<Throws<Vec<_>>>()?[..] {
            [] => None,
            [Some(only)] if !only.class(thread).is_array() => Some(only),
            ref several => Some(class::OBJECT.array_of(thread, several)?),
        };
        let mut arguments = args![mirror(from.class()), handle, name, ty, statics].to_vec();
        if let Some(appendix) = appendix {
            arguments.push(appendix.into());
        }
        // JDK 17 also takes the constant's index.
        if linker.get(thread)?.descriptor().parameters().count() > arguments.len() {
            arguments.insert(1, Value::Int(index.0.into()));
        }
        linker.call(thread, &arguments).map(Value::object)
    };
    link(thread).map_err(|thrown| match thread.pending_exception() {
        Some(exception) if !Exception::Error.matches(exception) => {
            let cause = thread.catch(thrown);
            throwable::throw_wrapping(thread, Exception::BootstrapMethod, cause)
        }
        _ => thrown,
    })
}
