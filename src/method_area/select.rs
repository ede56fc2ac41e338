//! Choosing the method that a call runs (JVMS 5.4.6, and `invokespecial` in 6.5).

use super::resolve::as_member_of;
use super::{access, constraints};
use crate::classfile::{Access, Name};
use crate::metadata::{ClassRef, MethodRef};
use crate::settings::jdk;
use crate::thread::{Thread, Throws, throw};
use rustc_hash::FxHashSet;

/// Why a class has no implementation of an interface's method.
pub(super) enum Missing {
    Abstract,
    /// Several defaults are maximally specific.
    Conflict,
}

/// The selection, if it is already in the receiver's tables. It may be abstract.
#[inline(always)]
pub fn known(receiver: ClassRef, resolved: MethodRef) -> Option<MethodRef> {
    match resolved.vtable_index() {
        Some(index) => receiver.vtable.get(index).copied(),
        None if resolved.is_final() => Some(resolved),
        None => receiver.selected_for(resolved),
    }
}

/// The method that a call of `resolved`, through the type that declares it, runs on an instance of `receiver`.
/// It reaches no safepoint unless it throws.
#[inline(always)]
pub fn select(thread: &mut Thread, receiver: ClassRef, resolved: MethodRef) -> Throws<MethodRef> {
    known(receiver, resolved)
        .filter(|method| !method.is_abstract())
        .map_or_else(|| search(thread, receiver, resolved), Ok)
}

/// As [`select`], for `invokevirtual`. Unlike `invokeinterface`, it lets a method that is not public implement an
/// interface's. The receiver's tables never hold such a selection, since both instructions read them.
pub fn through_class(thread: &mut Thread, receiver: ClassRef, resolved: MethodRef) -> Throws<MethodRef> {
    if resolved.holder().is_interface() && known(receiver, resolved).is_none() {
        check_stand_in(thread, receiver, resolved)?;
        let found = implementation(receiver, resolved);
        let method = concrete(thread, receiver, resolved, found)?;
        if !method.access.contains(Access::PUBLIC) {
            return Ok(method);
        }
    }
    select(thread, receiver, resolved)
}

#[cold]
fn search(thread: &mut Thread, receiver: ClassRef, resolved: MethodRef) -> Throws<MethodRef> {
    check_receiver(thread, receiver, resolved.holder())?;
    let found = match resolved.holder().is_interface() {
        true => implementation(receiver, resolved),
        false => known(receiver, resolved).ok_or(Missing::Abstract),
    };
    if found.is_err() && jdk().release.interface_calls_reach_stand_ins() {
        check_stand_in(thread, receiver, resolved)?;
    }
    if resolved.holder().is_interface() && found.as_ref().is_ok_and(|method| !method.access.contains(Access::PUBLIC)) {
        return throw!(thread, IllegalAccess, "'{}'", as_member_of(receiver, resolved.name(), resolved.descriptor()));
    }
    let method = concrete(thread, receiver, resolved, found)?;
    receiver.remember_selection(resolved, method);
    Ok(method)
}

/// The verifier treats any object as assignable to an interface, so calls have to check the receiver.
pub fn check_receiver(thread: &mut Thread, receiver: ClassRef, interface: ClassRef) -> Throws<()> {
    if receiver.is_subtype_of(interface) {
        return Ok(());
    }
    throw!(thread, IncompatibleClassChange, "Class {receiver} does not implement the requested interface {interface}")
}

fn concrete(
    thread: &mut Thread,
    receiver: ClassRef,
    resolved: MethodRef,
    found: Result<MethodRef, Missing>,
) -> Throws<MethodRef> {
    match found {
        Ok(method) if !method.is_abstract() => Ok(method),
        Err(Missing::Conflict) => {
            throw!(thread, IncompatibleClassChange, "Conflicting default methods:{}", rivals(receiver, resolved))
        }
        found => {
            let selected = found.ok().filter(|&selected| selected != resolved);
            let selected = selected.map(|selected| format!(" Selected method is 'abstract {selected}'."));
            let (descriptor, holder) = (resolved.descriptor(), resolved.holder());
            let modifier = if resolved.is_abstract() { "abstract " } else { "" };
            throw!(
                thread,
                AbstractMethod,
                "Receiver class {receiver} does not define or inherit an implementation of the resolved method '{modifier}{} {}({})' of {} {holder}.{}",
                descriptor.result(),
                resolved.name(),
                descriptor.parameter_list(),
                access::kind(holder),
                selected.unwrap_or_default()
            )
        }
    }
}

/// Lists, for an error message, each supertype's method with the name and descriptor of `method`. The order is
/// HotSpot's: depth first, with a superclass before the interfaces.
fn rivals(class: ClassRef, method: MethodRef) -> String {
    let (name, descriptor) = (method.name(), method.descriptor().0);
    let mut names = String::new();
    let mut seen = FxHashSet::default();
    let mut work = vec![class];
    while let Some(class) = work.pop() {
        if !seen.insert(std::ptr::from_ref(class)) {
            continue;
        }
        if class.method(name, descriptor).is_some_and(|rival| !rival.is_static() && !rival.is_private()) {
            names += &format!(" {}.{name}", class.name);
        }
        work.extend(class.interfaces.iter().rev().chain(&class.super_class));
    }
    names
}

/// If HotSpot would have generated an overpass method for an interface's method that `class` does not implement, throws
/// the `AbstractMethodError` that it would. HotSpot generates them for a class that implements the interface and has a
/// default method among its superinterfaces.
fn check_stand_in(thread: &mut Thread, class: ClassRef, method: MethodRef) -> Throws<()> {
    let has_defaults = |interface: ClassRef| interface.methods.iter().any(|it| !it.is_abstract() && !it.is_static());
    let makes_stand_ins = |class: ClassRef| {
        class.interfaces.iter().any(|interface| interface.is_subtype_of(method.holder()))
            && class.all_interfaces().any(has_defaults)
    };
    if method.holder().is_interface()
        && known(class, method).is_none()
        && matches!(implementation(class, method), Err(Missing::Abstract))
        && class.ancestors().any(makes_stand_ins)
    {
        let (name, descriptor) = (method.name(), method.descriptor().0);
        return throw!(thread, AbstractMethod, "Method {}.{name}{descriptor} is abstract", class.name);
    }
    Ok(())
}

pub(super) fn implementation(class: ClassRef, resolved: MethodRef) -> Result<MethodRef, Missing> {
    let (name, descriptor) = (resolved.name(), resolved.descriptor().0);
    let mut declared = class.ancestors().filter_map(|class| class.method(name, descriptor));
    declared
        .find(|method| !method.is_static() && !method.is_private())
        .map_or_else(|| default_method(class, name, descriptor), Ok)
}

/// Whether `interface` declares or inherits a default for the method with this one's name and descriptor.
pub fn has_default(interface: ClassRef, method: MethodRef) -> bool {
    let (name, descriptor) = (method.name(), method.descriptor().0);
    interface
        .method(name, descriptor)
        .map_or_else(|| default_method(interface, name, descriptor).is_ok(), |own| !own.is_abstract())
}

fn default_method(class: ClassRef, name: Name, descriptor: Name) -> Result<MethodRef, Missing> {
    let mut concrete = maximally_specific(class, name, descriptor).into_iter().filter(|method| !method.is_abstract());
    match (concrete.next(), concrete.next()) {
        (Some(_), Some(_)) => Err(Missing::Conflict),
        (first, _) => first.ok_or(Missing::Abstract),
    }
}

/// The superinterfaces' methods with this name and descriptor that no subinterface overrides (JVMS 5.4.3.3).
pub(super) fn maximally_specific(class: ClassRef, name: Name, descriptor: Name) -> Vec<MethodRef> {
    let all = class.all_interfaces().filter_map(|interface| interface.method(name, descriptor));
    let all: Vec<_> = all.filter(|method| !method.is_static() && !method.is_private()).collect();
    let is_overridden =
        |method: MethodRef| all.iter().any(|&other| other != method && other.holder().is_subtype_of(method.holder()));
    all.iter().copied().filter(|method| !is_overridden(method)).collect()
}

/// The method that `invokespecial` in `from` runs, given what it resolved to through the class `named`.
pub fn special(thread: &mut Thread, from: Option<ClassRef>, named: ClassRef, resolved: MethodRef) -> Throws<MethodRef> {
    if resolved.is_constructor() {
        return Ok(resolved);
    }
    if let Some(from) = from
        .filter(|from| named.is_interface() && !from.is_trusted && *from != named && !from.interfaces.contains(&named))
    {
        return throw!(
            thread,
            IncompatibleClassChange,
            "Interface method reference: '{resolved}', is in an indirect superinterface of {from}"
        );
    }
    let (start, found) = look_up_special(from, named, resolved);
    match found {
        _ if resolved.is_polymorphic_form() => Ok(resolved),
        Err(Missing::Abstract) => {
            check_stand_in(thread, start, resolved)?;
            let is_super_call = !named.is_interface() && from.is_some_and(|from| from != named);
            let owner = if is_super_call { resolved.holder() } else { named };
            throw!(thread, AbstractMethod, "'{}'", as_member_of(owner, resolved.name(), resolved.descriptor()))
        }
        Ok(method) if method.is_abstract() => {
            throw!(thread, AbstractMethod, "'{}'", as_member_of(named, method.name(), method.descriptor()))
        }
        found => {
            let method = concrete(thread, start, resolved, found)?;
            // Resolution has imposed loader constraints only for the method that it found,
            // which may not be the one selected.
            let from = from.filter(|from| method != resolved && !from.is_trusted);
            from.map_or(Ok(()), |from| constraints::for_method(thread, from, named, method)).map(|()| method)
        }
    }
}

/// What [`special`] gives, if it does not throw.
pub fn known_special(from: ClassRef, named: ClassRef, resolved: MethodRef) -> Option<MethodRef> {
    if resolved.is_constructor() || resolved.is_polymorphic_form() {
        return Some(resolved);
    }
    let is_direct = !named.is_interface() || from.is_trusted || from == named || from.interfaces.contains(&named);
    look_up_special(Some(from), named, resolved).1.ok().filter(|method| is_direct && !method.is_abstract())
}

/// Also gives the class that the search starts from.
fn look_up_special(
    from: Option<ClassRef>,
    named: ClassRef,
    resolved: MethodRef,
) -> (ClassRef, Result<MethodRef, Missing>) {
    let is_super_call = |from: &ClassRef| !named.is_interface() && *from != named && from.is_subtype_of(named);
    let start = from.filter(is_super_call).and_then(|from| from.super_class).unwrap_or(named);
    let (name, descriptor) = (resolved.name(), resolved.descriptor().0);
    let declared = start.ancestors().filter_map(|class| class.method(name, descriptor));
    let mut declared = declared
        .filter(|method| !start.is_interface() || method.holder() == start || method.access.contains(Access::PUBLIC));
    let found = declared.find(|method| !method.is_static()).map_or_else(|| default_method(start, name, descriptor), Ok);
    (start, found)
}
