//! Resolving symbolic references to classes, fields and methods (JVMS 5.4.3).

use super::failures::resolve_once;
use super::{access, constraints, load, select};
use crate::classfile::{Access, CpIndex, FieldType, MethodDescriptor, Name, Type};
use crate::metadata::{Class, ClassRef, ClassVersion, Field, FieldRef, Method, MethodRef};
use crate::settings::jdk;
use crate::thread::{Thread, Throws, throw};
use parking_lot::Mutex;
use std::collections::BTreeMap;

/// The class that a constant of `from` names.
#[inline]
pub fn class(thread: &mut Thread, from: ClassVersion, index: CpIndex) -> Throws<ClassRef> {
    if let Some(class) = from.resolved::<Class>(index) {
        return Ok(class);
    }
    resolve_once(thread, from, index, |thread| {
        // A hidden class cannot be found by its name.
        if index == from.file.this_class {
            return Ok(from.class());
        }
        let class = load(thread, from.loader, from.pool().class_name(index))?;
        access::check_class(thread, from.class(), class).map(|()| class)
    })
}

/// The field that a constant of `from` names.
pub fn field(thread: &mut Thread, from: ClassVersion, index: CpIndex) -> Throws<FieldRef> {
    if let Some(field) = from.resolved::<Field>(index) {
        return Ok(field);
    }
    let member = from.pool().member(index);
    let named = class(thread, from, member.class)?;
    resolve_once(thread, from, index, |thread| {
        let field = field_in(thread, named, member.name, member.descriptor)?;
        if !from.is_trusted {
            access::check_field(thread, from.class(), named, field)?;
            constraints::for_field(thread, from.class(), field)?;
        }
        Ok(field)
    })
}

/// JVMS 5.4.3.2, without the checks that depend on who asks.
pub fn field_in(thread: &mut Thread, named: ClassRef, name: Name, descriptor: Name) -> Throws<FieldRef> {
    match look_up_field(named, name, descriptor) {
        Some(field) => Ok(field),
        None if jdk().release.describes_missing_fields() => {
            throw!(thread, NoSuchField, "Class {named} does not have member field '{} {name}'", FieldType(descriptor))
        }
        None => throw!(thread, NoSuchField, "{name}"),
    }
}

pub fn look_up_field(class: ClassRef, name: Name, descriptor: Name) -> Option<FieldRef> {
    class.ancestors().find_map(|class| {
        let direct =
            class.interfaces.iter().flat_map(|&interface| [interface].into_iter().chain(interface.all_interfaces()));
        [class].into_iter().chain(direct).find_map(|class| class.field(name, descriptor))
    })
}

/// The method that a constant of `from` names, and the class that it is named through.
pub fn method(thread: &mut Thread, from: ClassVersion, index: CpIndex) -> Throws<(ClassRef, MethodRef)> {
    let member = from.pool().member(index);
    let named = class(thread, from, member.class)?;
    if let Some(method) = from.resolved::<Method>(index) {
        return Ok((named, method));
    }
    let method = resolve_once(thread, from, index, |thread| {
        let method = method_in(thread, named, (member.name, member.descriptor), member.interface)?;
        if !from.is_trusted {
            access::check_method(thread, from.class(), named, method)?;
            constraints::for_method(thread, from.class(), named, method)?;
        }
        check_constructor(thread, named, method).map(|()| method)
    })?;
    Ok((named, method))
}

/// A method as messages show it, but as a member of `class`, which may only inherit it.
pub(super) fn as_member_of(class: ClassRef, name: Name, descriptor: MethodDescriptor) -> String {
    format!("{} {class}.{name}({})", descriptor.result(), descriptor.parameter_list())
}

/// JVMS 5.4.3.3 and 5.4.3.4, without the checks that depend on who asks.
pub fn method_in(
    thread: &mut Thread,
    named: ClassRef,
    (name, descriptor): (Name, Name),
    in_interface: bool,
) -> Throws<MethodRef> {
    if named.is_interface() != in_interface {
        let (found, expected) = if in_interface { ("class", "interface") } else { ("interface", "class") };
        return throw!(thread, IncompatibleClassChange, "Found {found} {named}, but {expected} was expected");
    }
    match look_up_polymorphic(named, name, descriptor).or_else(|| look_up_method(named, name, descriptor)) {
        Some(method) => Ok(method),
        None => throw!(thread, NoSuchMethod, "'{}'", as_member_of(named, name, MethodDescriptor(descriptor))),
    }
}

/// The lookup finds a superclass's constructor as it does any method, but a class does not inherit one.
pub(super) fn check_constructor(thread: &mut Thread, named: ClassRef, method: MethodRef) -> Throws<()> {
    if method.is_constructor() && method.holder() != named {
        let parameters = method.descriptor().parameter_list();
        return throw!(thread, NoSuchMethod, "{named}: method 'void <init>({parameters})' not found");
    }
    Ok(())
}

/// Throws where [`method`] would for a `Methodref` that should be an `InterfaceMethodref` or the reverse, but with
/// HotSpot's message for `invokestatic` and `invokespecial`, which take both kinds.
pub fn check_constant_kind(thread: &mut Thread, from: ClassVersion, index: CpIndex) -> Throws<()> {
    let member = from.pool().member(index);
    let named = class(thread, from, member.class)?;
    if named.is_interface() == member.interface {
        return Ok(());
    }
    let shown = as_member_of(named, member.name, MethodDescriptor(member.descriptor));
    let kind = if member.interface { "Methodref" } else { "InterfaceMethodref" };
    throw!(thread, IncompatibleClassChange, "Method '{shown}' must be {kind} constant")
}

/// Looks in the class, its superclasses, and then its superinterfaces.
pub fn look_up_method(class: ClassRef, name: Name, descriptor: Name) -> Option<MethodRef> {
    // An interface gets only the public instance methods of `Object`.
    let is_visible = |method: &MethodRef| {
        !class.is_interface()
            || method.holder() == class
            || method.access & (Access::PUBLIC | Access::STATIC) == Access::PUBLIC
    };
    class.inherited_method(name, descriptor).filter(is_visible).or_else(|| {
        let candidates = select::maximally_specific(class, name, descriptor);
        candidates.iter().find(|method| !method.is_abstract()).or(candidates.first()).copied()
    })
}

/// Whether calls of this method link through the JDK, as `MethodHandle.invokeExact` does (JVMS 2.9.3).
pub fn is_polymorphic(method: &Method) -> bool {
    method.access.contains(Access::NATIVE | Access::VARARGS) && has_polymorphic_methods(method.holder())
}

fn has_polymorphic_methods(class: &Class) -> bool {
    (class.name == "java/lang/invoke/MethodHandle" || class.name == "java/lang/invoke/VarHandle")
        && class.loader.is_boot()
}

/// Looks up a signature-polymorphic method. `invokeBasic` and `linkTo*`, which the VM implements itself, get a separate
/// `Method` (a *form*) for each erased descriptor.
fn look_up_polymorphic(class: ClassRef, name: Name, descriptor: Name) -> Option<MethodRef> {
    static FORMS: Mutex<BTreeMap<(u16, Vec<u8>), MethodRef>> = Mutex::new(BTreeMap::new());
    let holder = Some(class).filter(|class| has_polymorphic_methods(class))?;
    let method = holder.methods.iter().find(|method| is_polymorphic(method) && method.name() == name)?;
    if name != "invokeBasic" && !name.starts_with("linkTo") {
        return Some(method);
    }
    let erase = |ty: FieldType| match ty.erased() {
        Type::Reference => b"Ljava/lang/Object;".to_vec(),
        Type::Boolean | Type::Byte | Type::Char | Type::Short => vec![Type::Int as u8],
        other => vec![other as u8],
    };
    let descriptor = MethodDescriptor(descriptor);
    let erased =
        [b"(", &descriptor.parameters().flat_map(erase).collect::<Vec<_>>()[..], b")", &erase(descriptor.result())]
            .concat();
    let make = |key: &(u16, Vec<u8>)| &*Box::leak(Box::new(method.with_descriptor(&key.1)));
    Some(FORMS.lock().entry((method.index, erased)).or_insert_with_key(make))
}
