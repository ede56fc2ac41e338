//! How classes relate in their source: inner classes, nests and sealed hierarchies.

use crate::classfile::attributes::InnerClass;
use crate::classfile::{CpIndex, Name};
use crate::metadata::ClassRef;
use crate::method_area::{access, resolve};
use crate::mirror::class::{self, mirror};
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

fn rows(class: ClassRef) -> impl Iterator<Item = InnerClass> {
    class.file.attributes.inner_classes(&class.file.pool)
}

/// Whether the constant at `index` in `from` refers to `class`. The constant is resolved only if the name matches.
fn names(thread: &mut Thread, from: ClassRef, index: CpIndex, class: ClassRef) -> Throws<bool> {
    let fits = index == from.file.this_class || from.file.pool.class_name(index) == class.name;
    Ok(fits && resolve::class(thread, from, index)? == class)
}

/// The row of `InnerClasses` that describes the class itself.
fn own_row(thread: &mut Thread, class: ClassRef) -> Throws<Option<InnerClass>> {
    for row in rows(class) {
        if names(thread, class, row.inner, class)? {
            return Ok(Some(row));
        }
    }
    Ok(None)
}

/// An `IncompatibleClassChangeError` unless `outer` lists `inner` too, as a member or as a local class.
fn check_agreement(thread: &mut Thread, outer: ClassRef, inner: ClassRef, is_member: bool) -> Throws<()> {
    for row in rows(outer).filter(|row| row.outer.nonzero().is_some() == is_member) {
        if (!is_member || names(thread, outer, row.outer, outer)?) && names(thread, outer, row.inner, inner)? {
            return Ok(());
        }
    }
    throw!(thread, IncompatibleClassChange, "{outer} and {inner} disagree on InnerClasses attribute")
}

fn declared_classes(thread: &mut Thread, class: ClassRef) -> Throws<Local> {
    let mut members = Vec::new();
    for row in rows(class).filter(|row| row.outer.nonzero().is_some()) {
        if names(thread, class, row.outer, class)? {
            let inner = resolve::class(thread, class, row.inner)?;
            check_agreement(thread, class, inner, true)?;
            members.push(inner);
        }
    }
    class::mirrors_of(thread, &members)
}

fn enclosing(class: ClassRef) -> Option<(CpIndex, CpIndex)> {
    class.attribute("EnclosingMethod").and_then(|_| class.file.attributes.enclosing_method(&class.file.pool))
}

fn declaring_class(thread: &mut Thread, class: ClassRef) -> Throws<Option<ClassRef>> {
    let Some(row) = own_row(thread, class)? else { return Ok(None) };
    let Some(index) = row.outer.nonzero().or(enclosing(class).map(|(outer, _)| outer)) else { return Ok(None) };
    let (outer, is_member) = (resolve::class(thread, class, index)?, row.outer.nonzero().is_some());
    if outer.is_array() {
        return throw!(thread, IncompatibleClassChange, "{outer} and {class} disagree on InnerClasses attribute");
    }
    check_agreement(thread, outer, class, is_member).map(|()| is_member.then_some(outer))
}

fn simple_name(thread: &mut Thread, class: ClassRef) -> Throws<Option<Local>> {
    let name = own_row(thread, class)?.and_then(|row| row.name.nonzero());
    name.map(|name| string::intern_name(thread, class.file.pool.utf8(name))).transpose()
}

/// The class, and the method's name and descriptor or two nulls.
fn enclosing_method(thread: &mut Thread, class: ClassRef) -> Throws<Option<Local>> {
    let Some((outer, method)) = enclosing(class) else { return Ok(None) };
    let outer = resolve::class(thread, class, outer)?;
    let (name, descriptor) = class.file.pool.name_and_type(method);
    let mut text = |text: Name| method.nonzero().map(|_| string::from_name(thread, text)).transpose();
    let items = [Some(mirror(outer)), text(name)?, text(descriptor)?];
    class::OBJECT.array_of(thread, &items).map(Some)
}

/// The classes that an attribute lists, without those that fail to load.
fn listed(thread: &mut Thread, class: ClassRef, attribute: &str) -> Throws<Vec<ClassRef>> {
    let mut classes = Vec::new();
    let is_present = class.attribute(attribute).is_some();
    for index in class.file.attributes.indices(&class.file.pool, attribute).filter(|_| is_present) {
        match resolve::class(thread, class, index) {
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
