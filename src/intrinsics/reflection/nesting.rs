//! How classes relate in their source: inner classes, nests and sealed hierarchies.

use crate::classfile::attributes::InnerClass;
use crate::classfile::{CpIndex, Name};
use crate::metadata::{ClassRef, ClassVersion};
use crate::method_area::{access, resolve};
use crate::mirror::class::{self, mirror, newest_version};
use crate::mirror::string;
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Exception, Local, Thread, Throws, throw};

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/lang/Class" {
        native "getDeclaredClasses0" "" => declared_classes;
        native "getDeclaringClass0" "" => declaring_class;
        native "getSimpleBinaryName0" "" => simple_name;
        native "getEnclosingMethod0" "" => enclosing_method;
        native "getNestHost0" "" => access::nest_host;
        native "getNestMembers0" "" => nest_members;
        native "getPermittedSubclasses0" "" => permitted_subclasses;
    }
    "jdk/internal/reflect/Reflection" {
        native "areNestMates" "" => are_nestmates;
    }
};

fn rows(version: ClassVersion) -> impl Iterator<Item = InnerClass> {
    version.file.attributes.inner_classes(version.pool())
}

/// Whether the constant at `index` in `from` refers to `class`. The constant is resolved only if the name matches.
fn names(thread: &mut Thread, from: ClassVersion, index: CpIndex, class: ClassRef) -> Throws<bool> {
    let fits = index == from.file.this_class || from.file.pool.class_name(index) == class.name;
    Ok(fits && resolve::class(thread, from, index)? == class)
}

/// The row of `InnerClasses` that describes the class itself.
fn own_row(thread: &mut Thread, version: ClassVersion) -> Throws<Option<InnerClass>> {
    for row in rows(version) {
        if names(thread, version, row.inner, version.class())? {
            return Ok(Some(row));
        }
    }
    Ok(None)
}

/// An `IncompatibleClassChangeError` unless `outer` lists `inner` too, as a member or as a local class.
fn check_agreement(thread: &mut Thread, outer: ClassRef, inner: ClassRef, is_member: bool) -> Throws<()> {
    let version = newest_version(thread, outer);
    for row in rows(version).filter(|row| row.outer.nonzero().is_some() == is_member) {
        if (!is_member || names(thread, version, row.outer, outer)?) && names(thread, version, row.inner, inner)? {
            return Ok(());
        }
    }
    throw!(thread, IncompatibleClassChange, "{outer} and {inner} disagree on InnerClasses attribute")
}

fn declared_classes(thread: &mut Thread, class: ClassRef) -> Throws<Local> {
    let mut members = Vec::new();
    let version = newest_version(thread, class);
    for row in rows(version).filter(|row| row.outer.nonzero().is_some()) {
        if names(thread, version, row.outer, class)? {
            let inner = resolve::class(thread, version, row.inner)?;
            check_agreement(thread, class, inner, true)?;
            members.push(inner);
        }
    }
    class::mirrors_of(thread, &members)
}

fn enclosing(version: ClassVersion) -> Option<(CpIndex, CpIndex)> {
    version.attribute("EnclosingMethod").and_then(|_| version.file.attributes.enclosing_method(version.pool()))
}

fn declaring_class(thread: &mut Thread, class: ClassRef) -> Throws<Option<ClassRef>> {
    let version = newest_version(thread, class);
    let Some(row) = own_row(thread, version)? else { return Ok(None) };
    let Some(index) = row.outer.nonzero().or(enclosing(version).map(|(outer, _)| outer)) else { return Ok(None) };
    let (outer, is_member) = (resolve::class(thread, version, index)?, row.outer.nonzero().is_some());
    if outer.is_array() {
        return throw!(thread, IncompatibleClassChange, "{outer} and {class} disagree on InnerClasses attribute");
    }
    check_agreement(thread, outer, class, is_member).map(|()| is_member.then_some(outer))
}

fn simple_name(thread: &mut Thread, class: ClassRef) -> Throws<Option<Local>> {
    let version = newest_version(thread, class);
    let name = own_row(thread, version)?.and_then(|row| row.name.nonzero());
    name.map(|name| string::intern_name(thread, version.pool().utf8(name))).transpose()
}

/// The class, and the method's name and descriptor or two nulls.
fn enclosing_method(thread: &mut Thread, class: ClassRef) -> Throws<Option<Local>> {
    let version = newest_version(thread, class);
    let Some((outer, method)) = enclosing(version) else { return Ok(None) };
    let outer = resolve::class(thread, version, outer)?;
    let (name, descriptor) = version.pool().name_and_type(method);
    let mut text = |text: Name| method.nonzero().map(|_| string::from_name(thread, text)).transpose();
    let items = [Some(mirror(outer)), text(name)?, text(descriptor)?];
    class::OBJECT.array_of(thread, &items).map(Some)
}

/// The classes that an attribute lists, without those that fail to load.
fn listed(thread: &mut Thread, class: ClassRef, attribute: &str) -> Throws<Vec<ClassRef>> {
    let mut classes = Vec::new();
    let is_present = class.attribute(attribute).is_some();
    for index in class.file.attributes.indices(&class.file.pool, attribute).filter(|_| is_present) {
        match resolve::class(thread, class.first_version(), index) {
            Ok(member) => classes.extend((!member.is_array()).then_some(member)),
            Err(thrown) if thread.pending_exception().is_some_and(|error| Exception::VirtualMachine.matches(error)) => {
                return Err(thrown);
            }
            Err(_) => thread.clear_exception(),
        }
    }
    Ok(classes)
}

fn nest_members(thread: &mut Thread, class: ClassRef) -> Throws<Local> {
    let host = access::nest_host(thread, class)?;
    let mut members = vec![host];
    for member in listed(thread, host, "NestMembers")? {
        if access::nest_host(thread, member)? == host {
            members.push(member);
        }
    }
    class::mirrors_of(thread, &members)
}

fn are_nestmates(thread: &mut Thread, first: ClassRef, second: ClassRef) -> Throws<bool> {
    Ok(access::nest_host(thread, first)? == access::nest_host(thread, second)?)
}

fn permitted_subclasses(thread: &mut Thread, class: ClassRef) -> Throws<Option<Local>> {
    if class.attribute("PermittedSubclasses").is_none() {
        return Ok(None);
    }
    let permitted = listed(thread, class, "PermittedSubclasses")?;
    class::mirrors_of(thread, &permitted).map(Some)
}
