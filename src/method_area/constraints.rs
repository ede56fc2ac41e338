//! Loading constraints (JVMS 5.3.4), and the `LinkageError`s for their violations.

use super::access::{self, whereabouts_with_parent};
use super::describe_loader;
use crate::classfile::{FieldType, Name};
use crate::metadata::{Class, ClassRef, Conflict, Constraints, FieldRef, LoaderRef, MethodRef};
use crate::thread::{Thread, Throws, throw};

/// Records that `loader` resolves the class's name to `class`.
/// If it already had a class of that name, returns that one.
pub(super) fn record(thread: &mut Thread, loader: LoaderRef, class: ClassRef) -> Throws<ClassRef> {
    match Constraints::record(loader, class) {
        Ok(()) => Ok(class),
        Err(Conflict::Duplicate(known)) => Ok(known),
        Err(Conflict::Constraint(required)) => {
            let message = violation_on_loading(thread, loader, class, required);
            throw!(thread, Linkage, "{message}")
        }
    }
}

/// The message for a loader that has returned `class`, though a constraint requires another.
pub(super) fn violation_on_loading(thread: &Thread, loader: LoaderRef, class: &Class, required: ClassRef) -> String {
    let (wanting, previous) = (describe_loader(thread, loader), describe_loader(thread, required.loader));
    let (kind, other_kind) = (access::kind(class), access::kind(required));
    format!(
        "loader constraint violation: loader {wanting} wants to load {kind} {class}. A different {other_kind} with the \
         same name was previously loaded by {previous}. ({})",
        whereabouts_with_parent(thread, required)
    )
}

/// A type on which the loaders of two classes disagree.
struct Violation {
    ty: Name<'static>,
    loaders: [String; 2],
    whereabouts: String,
}

/// Requires the loaders of two classes to agree on each of `types`.
fn require(
    thread: &Thread,
    classes: [ClassRef; 2],
    types: impl Iterator<Item = FieldType<'static>>,
) -> Option<Violation> {
    let loaders = classes.map(|class| class.loader.stands_in_for.get().copied().unwrap_or(class.loader));
    if loaders[0] == loaders[1] {
        return None;
    }
    // Skip `java/*`: only the JDK's loaders can define those classes, and no two of them share a package.
    let mut names = types.filter_map(|ty| ty.element().class_name()).filter(|name| !name.starts_with("java/"));
    Some(Violation {
        ty: names.find(|&name| !Constraints::require(name, loaders))?,
        loaders: loaders.map(|loader| describe_loader(thread, loader)),
        whereabouts: classes.map(|class| whereabouts_with_parent(thread, class)).join("; "),
    })
}

/// The result, then the parameters. The descriptor is parsed only if this is used.
pub(super) fn types_in(method: MethodRef) -> impl Iterator<Item = FieldType<'static>> {
    std::iter::once_with(|| method.descriptor().result()).chain(method.descriptor().parameters())
}

/// JVMS 5.4.3.2.
pub(super) fn for_field(thread: &mut Thread, from: ClassRef, field: FieldRef) -> Throws<()> {
    let (holder, kind) = (field.holder(), access::kind(field.holder()));
    let violation = require(thread, [from, holder], [field.descriptor].into_iter());
    let Some(Violation { ty, loaders: [first, second], whereabouts }) = violation else { return Ok(()) };
    throw!(
        thread,
        Linkage,
        "loader constraint violation: when resolving field \"{}\" of type {ty}, the class loader {first} of the current class, {from}, \
         and the class loader {second} for the field's defining {kind}, {holder}, have different Class objects for type {ty} \
         ({whereabouts})",
        field.name,
        ty = ty.dotted()
    )
}

/// JVMS 5.4.3.3 and 5.4.3.4, for a method that `from` names through the class `named`.
pub(super) fn for_method(thread: &mut Thread, from: ClassRef, named: ClassRef, method: MethodRef) -> Throws<()> {
    let violation = require(thread, [from, method.holder()], types_in(method));
    let Some(Violation { ty, loaders: [first, second], whereabouts }) = violation else { return Ok(()) };
    let kind = if named.is_interface() { "interface method" } else { "method" };
    throw!(
        thread,
        Linkage,
        "loader constraint violation: when resolving {kind} '{}' the class loader {first} of the current class, {}, and the class \
         loader {second} for the method's defining class, {}, have different Class objects for the type {ty} used in the signature \
         ({whereabouts})",
        super::resolve::as_member_of(named, method.name(), method.descriptor()),
        from.name,
        method.holder().name
    )
}

/// JVMS 5.4.2, for a method that instances of `class` run in place of `overridden`.
pub(super) fn for_override(
    thread: &mut Thread,
    class: ClassRef,
    overridden: MethodRef,
    method: MethodRef,
) -> Throws<()> {
    let (parent, holder) = (overridden.holder(), method.holder());
    let is_new_interface = class.super_class.is_none_or(|super_class| !super_class.is_subtype_of(parent));
    let classes = if is_new_interface { [parent, holder] } else { [holder, parent] };
    let violation = require(thread, classes, types_in(method));
    let Some(Violation { ty, loaders: [first, second], whereabouts }) = violation else { return Ok(()) };
    let situation = match is_new_interface {
        true => format!(
            "in interface itable initialization for class {class}: when selecting method '{overridden}' the class loader {first} for \
             super interface {parent}, and the class loader {second} of the selected method's {}, {holder}",
            access::kind(holder)
        ),
        false => format!(
            "for class {class}: when selecting overriding method '{method}' the class loader {first} of the selected method's type \
             {holder}, and the class loader {second} for its super type {parent}"
        ),
    };
    throw!(
        thread,
        Linkage,
        "loader constraint violation {situation} have different Class objects for the type {} used in the signature ({whereabouts})",
        ty.dotted()
    )
}
