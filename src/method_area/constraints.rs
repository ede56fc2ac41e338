//! Loading constraints (JVMS 5.3.4), and the `LinkageError`s that break them.

use super::{access, describe_loader};
use crate::classfile::{FieldType, MethodDescriptor, Name};
use crate::metadata::{ClassRef, Constraints, LoaderRef};
use crate::thread::{Thread, Throws, throw};

/// Records that `loader` gives `class`. Gives the class that it had for that name, if it had one.
pub(super) fn record(thread: &mut Thread, loader: LoaderRef, class: ClassRef) -> Throws<ClassRef> {
    Constraints::record(loader, class).or_else(|required| {
        let (wanting, previous) = (describe_loader(thread, loader), describe_loader(thread, required.loader));
        let (kind, whereabouts) = (access::kind(class), access::whereabouts(thread, required));
        throw!(thread, Linkage,
            "loader constraint violation: loader {wanting} wants to load {kind} {class}. A different {kind} with the same name \
             was previously loaded by {previous}. ({whereabouts})")
    })
}

/// Requires the loaders of two classes to agree on each type in a field or method descriptor.
/// `action` describes what they have in common, for the error.
pub(super) fn require(
    thread: &mut Thread,
    classes: [ClassRef; 2],
    descriptor: Name,
    action: impl FnOnce() -> String,
) -> Throws<()> {
    let loaders = classes.map(|class| class.loader.stands_in_for.get().copied().unwrap_or(class.loader));
    if loaders[0] == loaders[1] {
        return Ok(());
    }
    let method = descriptor.starts_with("(").then_some(MethodDescriptor(descriptor));
    let types = method.into_iter().flat_map(MethodDescriptor::parameters);
    let names = types
        .chain([method.map_or(FieldType(descriptor), MethodDescriptor::result)])
        .filter_map(|ty| ty.element().class_name());
    // Only the JDK's loaders can define these, and they share no package.
    let Some(name) = names.filter(|name| !name.starts_with("java/")).find(|&name| !Constraints::require(name, loaders))
    else {
        return Ok(());
    };
    let [first, second] = loaders.map(|loader| describe_loader(thread, loader));
    let whereabouts = access::joint_whereabouts(thread, classes[0], classes[1]);
    throw!(
        thread,
        Linkage,
        "loader constraint violation: when {} the class loader {first} of the current class, {}, and the class loader {second} \
         for the defining class, {}, have different Class objects for the type {name} used in the signature ({whereabouts})",
        action(),
        classes[0].name,
        classes[1].name
    )
}
