//! Linking a class (JVMS 5.4): verifying it, and constraining the loaders of the methods that it overrides.

use super::define::throw_format_error;
use super::{constraints, load, resolve, select};
use crate::classfile::{self, Access, ClassFile, Hierarchy, Name, VerifyFailure};
use crate::metadata::{ClassRef, ClassState, MethodRef};
use crate::mirror::throwable;
use crate::thread::{Thread, Thrown, Throws, throw};
use std::sync::OnceLock;

/// The embedder's hook, called just before a class becomes linked and so before any of its methods can run.
pub static LINK_HOOK: OnceLock<fn(&mut Thread, ClassRef) -> Throws<()>> = OnceLock::new();

/// Threads may link a class at the same time, since doing it twice changes nothing.
pub fn link(thread: &mut Thread, class: ClassRef) -> Throws<()> {
    if class.state() >= ClassState::Linked {
        return Ok(());
    }
    if !class.is_hidden {
        check(thread, class)?;
    }
    if let Some(hook) = LINK_HOOK.get() {
        hook(thread, class)?;
    }
    // The class may override a method that compiled code assumes is not overridden, and it is about to have instances.
    thread.invalidate_broken_code();
    if class.advance(ClassState::Linked) {
        thread.report(|listener, thread| listener.class_linked(thread, class));
    }
    Ok(())
}

/// Links the supertypes, verifies the class and imposes its constraints. It keeps no reference to the class.
/// A hidden class has this done while it is a draft, since it is of no use to anyone if it fails.
pub(super) fn check(thread: &mut Thread, class: ClassRef) -> Throws<()> {
    throwable::check_native_stack(thread)?;
    for &parent in class.super_class.iter().chain(&class.interfaces) {
        link(thread, parent)?;
    }
    // A later version was verified when it was defined, and the first will never run.
    if class.needs_verifying && class.newest_version().is_first() {
        verify(thread, class, &class.file)?;
    }
    if (!class.is_trusted || class.is_hidden) && !class.is_interface() {
        constrain_overrides(thread, class)?;
    }
    Ok(())
}

/// Verifies one version of the class.
pub(super) fn verify(thread: &mut Thread, class: ClassRef, file: &ClassFile) -> Throws<()> {
    match classfile::verify(file, &mut Loaded { thread, class }) {
        Ok(()) => Ok(()),
        Err(VerifyFailure::Invalid(error)) => throw!(thread, Verify, "{error}"),
        Err(VerifyFailure::Format(error)) => Err(throw_format_error(thread, &error, class.name)),
        Err(VerifyFailure::Lookup(thrown)) => Err(thrown),
    }
}

/// JVMS 5.4.2.
fn constrain_overrides(thread: &mut Thread, class: ClassRef) -> Throws<()> {
    let inherited = class
        .super_class
        .into_iter()
        .flat_map(|parent| parent.vtable.iter().copied().zip(class.vtable.iter().copied()));
    // An interface's method may be implemented by one that the class inherits, from a class or another interface.
    let suppliers = || class.ancestors().filter(|class| class.super_class.is_some()).chain(class.all_interfaces());
    let is_foreign = |interface: &ClassRef| suppliers().any(|supplier| supplier.loader != interface.loader);
    let declared = class.all_interfaces().filter(is_foreign).flat_map(|interface| &interface.methods);
    let declared = declared.filter(|method| !method.is_final() && mentions_application_class(method));
    let implemented = declared.filter_map(|method| Some((method, select::implementation(class, method).ok()?)));
    let mut pairs = inherited.chain(implemented).filter(|(overridden, method)| overridden != method);
    pairs.try_for_each(|(overridden, method)| constraints::for_override(thread, class, overridden, method))
}

fn mentions_application_class(method: MethodRef) -> bool {
    constraints::types_in(method).any(|ty| ty.element().class_name().is_some_and(|name| !name.starts_with("java/")))
}

struct Loaded<'a> {
    thread: &'a mut Thread,
    class: ClassRef,
}

impl Loaded<'_> {
    fn get(&mut self, class: classfile::ClassName) -> Throws<ClassRef> {
        match class {
            classfile::ClassName::Current => Ok(self.class),
            classfile::ClassName::Named(name) => load(self.thread, self.class.loader, name),
        }
    }
}

impl Hierarchy for Loaded<'_> {
    type Error = Thrown;

    fn is_hidden(&self) -> bool {
        self.class.is_hidden
    }

    fn is_interface(&mut self, class: Name) -> Throws<bool> {
        Ok(self.get(classfile::ClassName::Named(class))?.is_interface())
    }

    fn is_subclass(&mut self, class: classfile::ClassName, superclass: classfile::ClassName) -> Throws<bool> {
        let superclass = self.get(superclass)?;
        Ok(self.get(class)?.is_subtype_of(superclass))
    }

    fn is_protected_elsewhere(&mut self, class: Name, member: Name, descriptor: Name, is_method: bool) -> Throws<bool> {
        let Some(named) = self.class.ancestors().skip(1).find(|ancestor| ancestor.name == class) else {
            return Ok(false);
        };
        let found = match is_method {
            true => named.inherited_method(member, descriptor).map(|method| (method.access, method.holder())),
            false => resolve::look_up_field(named, member, descriptor).map(|field| (field.access, field.holder())),
        };
        Ok(found
            .is_some_and(|(access, holder)| access.contains(Access::PROTECTED) && !holder.is_in_package_of(self.class)))
    }
}
