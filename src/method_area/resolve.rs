//! Resolving symbolic references to classes, fields and methods (JVMS 5.4.3).

use super::{access, constraints, load, select};
use crate::classfile::{Access, CpIndex, MethodDescriptor, Name, Type};
use crate::metadata::{Class, ClassRef, Field, FieldRef, LinkKey, LinkedSite, Method, MethodRef};
use crate::mirror::throwable;
use crate::thread::{Exception, Local, Thread, Thrown, Throws, throw};
use parking_lot::Mutex;
use std::collections::BTreeMap;

/// The class that a constant of `from` names.
#[inline]
pub fn class(thread: &mut Thread, from: ClassRef, index: CpIndex) -> Throws<ClassRef> {
    if let Some(class) = from.resolved::<Class>(index) {
        return Ok(class);
    }
    let class = failing_alike(thread, from, LinkKey::Constant(index), |thread| {
        // A hidden class cannot be found by its name.
        if index == from.file.this_class {
            return Ok(from);
        }
        let class = load(thread, from.loader, from.file.pool.class_name(index))?;
        access::check_class(thread, from, class).map(|()| class)
    })?;
    Ok(from.record(index, class))
}

/// Runs `resolve`, unless that has failed with a `LinkageError` before: then it fails in the same way again.
pub(super) fn failing_alike<T>(
    thread: &mut Thread,
    from: ClassRef,
    key: LinkKey,
    resolve: impl FnOnce(&mut Thread) -> Throws<T>,
) -> Throws<T> {
    thread.scope(|thread| {
        if let Some(Err(earlier)) = from.linked(key) {
            return Err(fail_again(thread, earlier));
        }
        resolve(thread).inspect_err(|_| {
            if let Some(error) = thread.pending_exception().filter(|&error| Exception::Linkage.matches(error)) {
                let _: Result<LinkedSite, _> = from.record_link(key, Err(from.arena.add_root(error.compressed())));
            }
        })
    })
}

pub(super) fn fail_again(thread: &mut Thread, earlier: &'static crate::metadata::Slot) -> Thrown {
    throwable::throw_again(thread, Local::of_root(earlier).expect("a failure is recorded with its error"))
}

/// The field that a constant of `from` names.
pub fn field(thread: &mut Thread, from: ClassRef, index: CpIndex) -> Throws<FieldRef> {
    if let Some(field) = from.resolved::<Field>(index) {
        return Ok(field);
    }
    let member = from.file.pool.member(index);
    let named = class(thread, from, member.class)?;
    field_in(thread, Some(from), named, member.name, member.descriptor).map(|field| from.record(index, field))
}

/// JVMS 5.4.3.2. Access is checked if the reference is `from` a class.
pub fn field_in(
    thread: &mut Thread,
    from: Option<ClassRef>,
    named: ClassRef,
    name: Name,
    descriptor: Name,
) -> Throws<FieldRef> {
    let Some(field) = look_up_field(named, name, descriptor) else { return throw!(thread, NoSuchField, "{name}") };
    if let Some(from) = from.filter(|from| !from.is_trusted) {
        let holder = field.holder();
        if !access::may_use_member(thread, from, named, holder, field.access)? {
            let (adjectives, whereabouts) = (adjectives(field.access), access::joint_whereabouts(thread, from, holder));
            return throw!(
                thread,
                IllegalAccess,
                "class {from} tried to access {adjectives}field {holder}.{name} ({whereabouts})"
            );
        }
        constraints::require(thread, [from, holder], descriptor, || format!("resolving field \"{name}\""))?;
    }
    Ok(field)
}

pub fn look_up_field(class: ClassRef, name: Name, descriptor: Name) -> Option<FieldRef> {
    class.ancestors().find_map(|class| {
        let direct =
            class.interfaces.iter().flat_map(|&interface| [interface].into_iter().chain(interface.all_interfaces()));
        [class].into_iter().chain(direct).find_map(|class| class.field(name, descriptor))
    })
}

fn adjectives(access: Access) -> String {
    let words = [(Access::ABSTRACT, "abstract "), (Access::PROTECTED, "protected "), (Access::PRIVATE, "private ")];
    words.into_iter().filter(|&(flag, _)| access.contains(flag)).map(|(_, word)| word).collect()
}

/// The method that a constant of `from` names, and the class that it is named through.
pub fn method(thread: &mut Thread, from: ClassRef, index: CpIndex) -> Throws<(ClassRef, MethodRef)> {
    let member = from.file.pool.member(index);
    let named = class(thread, from, member.class)?;
    if let Some(method) = from.resolved::<Method>(index) {
        return Ok((named, method));
    }
    let method = method_in(thread, Some(from), named, (member.name, member.descriptor), member.interface)?;
    Ok((named, from.record(index, method)))
}

/// JVMS 5.4.3.3 and 5.4.3.4. Access is checked if the reference is `from` a class.
pub fn method_in(
    thread: &mut Thread,
    from: Option<ClassRef>,
    named: ClassRef,
    (name, descriptor): (Name, Name),
    in_interface: bool,
) -> Throws<MethodRef> {
    if named.is_interface() != in_interface {
        let (found, expected) = if in_interface { ("class", "interface") } else { ("interface", "class") };
        return throw!(thread, IncompatibleClassChange, "Found {found} {named}, but {expected} was expected");
    }
    let method = look_up_polymorphic(named, name, descriptor).or_else(|| look_up_method(named, name, descriptor));
    let Some(method) = method.filter(|method| name != "<init>" || method.holder() == named) else {
        let descriptor = MethodDescriptor(descriptor);
        return throw!(
            thread,
            NoSuchMethod,
            "'{} {named}.{name}({})'",
            descriptor.result(),
            descriptor.parameter_list()
        );
    };
    if let Some(from) = from.filter(|from| !from.is_trusted) {
        let (holder, is_array_clone) = (method.holder(), named.is_array() && name == "clone");
        if !is_array_clone && !access::may_use_member(thread, from, named, holder, method.access)? {
            let (adjectives, whereabouts) =
                (adjectives(method.access), access::joint_whereabouts(thread, from, holder));
            return throw!(
                thread,
                IllegalAccess,
                "class {from} tried to access {adjectives}method '{method}' ({whereabouts})"
            );
        }
        constraints::require(thread, [from, holder], method.descriptor().0, || format!("resolving method '{method}'"))?;
    }
    Ok(method)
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

/// `invokeBasic` and `linkTo*`, which the engine performs itself, get a form for each erased descriptor.
fn look_up_polymorphic(class: ClassRef, name: Name, descriptor: Name) -> Option<MethodRef> {
    static FORMS: Mutex<BTreeMap<(u16, Vec<u8>), MethodRef>> = Mutex::new(BTreeMap::new());
    let holder = Some(class).filter(|class| has_polymorphic_methods(class))?;
    let method = holder.methods.iter().find(|method| is_polymorphic(method) && method.name() == name)?;
    if name != "invokeBasic" && !name.starts_with("linkTo") {
        return Some(method);
    }
    let erase = |ty: crate::classfile::FieldType| match ty.erased() {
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
