//! `java.lang.Class`: what a class is, what it extends, and its own attributes.

use super::constant_pool;
use crate::classfile::{Name, Type, Version};
use crate::metadata::ClassRef;
use crate::method_area::reflect;
use crate::mirror::class::{self, mirror};
use crate::mirror::{Object, known_classes, known_fields, string};
use crate::native::intrinsic::{Group, intrinsics};
use crate::settings::{jdk, options};
use crate::thread::{Local, Thread, Throws, throw};

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/lang/Class" {
        leaf "registerNatives" "" => |_: &Thread| Some(());
        leaf "isInstance" "" => is_instance;
        leaf "isAssignableFrom" "" => |_: &Thread, class: ClassRef, other: ClassRef| Some(other.is_subtype_of(class));
        leaf "isInterface" "" => |_: &Thread, class: ClassRef| Some(class.is_interface());
        leaf "isArray" "" => |_: &Thread, class: ClassRef| Some(class.is_array());
        leaf "isPrimitive" "" => |_: &Thread, class: ClassRef| Some(class.is_primitive());
        leaf "isHidden" "" => |_: &Thread, class: ClassRef| Some(class.is_hidden);
        leaf "isRecord0" "" => |_: &Thread, class: ClassRef| Some(class.is_record());
        leaf "getSuperclass" "" => |_: &Thread, class: ClassRef| Some(class.super_class.filter(|_| !class.is_interface()));
        leaf "getModifiers" "" => |_: &Thread, class: ClassRef| Some(i32::from(class::modifiers(class)));
        leaf "getClassAccessFlagsRaw0" "" => access_flags;
        leaf "getClassFileVersion0" "" => file_version;
        leaf "desiredAssertionStatus0" "" => assertion_status;
        native "initClassName" "" => name;
        native "getPrimitiveClass" "" => primitive;
        native "getInterfaces0" "" => |thread: &mut Thread, class: ClassRef| class::mirrors_of(thread, &class.interfaces);
        native "getProtectionDomain0" "" => protection_domain;
        native "getSigners" "" => signers;
        native "setSigners" "" => set_signers;
        native "getGenericSignature0" "" => signature;
        native "getRawAnnotations" "" => annotations;
        native "getRawTypeAnnotations" "" => type_annotations;
        native "getConstantPool" "" => constant_pool::of_class;
    }
    "jdk/internal/reflect/Reflection" {
        leaf "getClassAccessFlags" "" => access_flags;
    }
    "java/security/AccessController" {
        native "getProtectionDomain" "" => protection_domain;
    }
    "java/lang/ClassLoader" {
        native "retrieveDirectives" "" => assertion_directives;
    }
};

known_classes! { DIRECTIVES = "java/lang/AssertionStatusDirectives"; }

known_fields! {
    "java/lang/Class" {
        NAME: Object = "name";
    }
    "java/lang/AssertionStatusDirectives" {
        CLASSES: Object = "classes";
        CLASS_ENABLED: Object = "classEnabled";
        PACKAGES: Object = "packages";
        PACKAGE_ENABLED: Object = "packageEnabled";
        DEFAULT: u8 = "deflt";
    }
}

fn is_instance(thread: &Thread, class: ClassRef, object: Option<Local>) -> Option<bool> {
    Some(object.is_some_and(|object| object.get(thread).is_instance_of(class)))
}

fn access_flags(_: &Thread, class: ClassRef) -> Option<i32> {
    Some(if class.is_array() { 0 } else { i32::from(class.access.bits() & 0x7631) })
}

fn file_version(_: &Thread, class: ClassRef) -> Option<i32> {
    let (element, newest) = (class.element(), Version { major: jdk().release.class_major(), minor: 0 });
    let version = if element.is_primitive() { newest } else { element.file.version };
    Some(i32::from(version.minor) << 16 | i32::from(version.major))
}

/// What `Class.getName` gives. It is interned, and kept in the mirror.
pub(super) fn name(thread: &mut Thread, class: ClassRef) -> Throws<Local> {
    if let Some(name) = NAME.load(thread, mirror(class)) {
        return Ok(name);
    }
    let mut dotted = class.name.with_dots();
    if let Some(plus) = dotted.iter_mut().rfind(|byte| **byte == b'+').filter(|_| class.element().is_hidden) {
        *plus = b'/';
    }
    string::intern_name(thread, Name(&dotted)).inspect(|&name| NAME.store(thread, mirror(class), name))
}

fn primitive(thread: &mut Thread, name: Local) -> Throws<ClassRef> {
    let name = string::to_rust(name.get(thread));
    let found = Type::PRIMITIVES.into_iter().find(|ty| ty.keyword() == name);
    found.map_or_else(|| throw!(thread, ClassNotFound, "{name}"), |ty| Ok(class::primitive(ty)))
}

fn protection_domain(thread: &mut Thread, class: ClassRef) -> Throws<Option<Local>> {
    Ok(thread.local_or_null(class::protection_domain(mirror(class).get(thread))))
}

fn signers(thread: &mut Thread, class: ClassRef) -> Throws<Option<Local>> {
    let Some(signers) = thread.local_or_null(mirror(class).get(thread).get_ref(class::signers_offset())) else {
        return Ok(None);
    };
    thread.new_copy(signers).map(Some)
}

fn set_signers(thread: &mut Thread, class: ClassRef, signers: Option<Local>) -> Throws<()> {
    if !class.is_array() && !class.is_primitive() {
        mirror(class).get(thread).set_ref(class::signers_offset(), signers.map(|signers| signers.get(thread)));
    }
    Ok(())
}

fn signature(thread: &mut Thread, class: ClassRef) -> Throws<Option<Local>> {
    let version = class::newest_version(thread, class);
    reflect::signature(thread, version, version.file.attributes)
}

fn annotations(thread: &mut Thread, class: ClassRef) -> Throws<Option<Local>> {
    let version = class::newest_version(thread, class);
    reflect::attribute_bytes(thread, version, version.file.attributes, "RuntimeVisibleAnnotations")
}

fn type_annotations(thread: &mut Thread, class: ClassRef) -> Throws<Option<Local>> {
    let version = class::newest_version(thread, class);
    reflect::attribute_bytes(thread, version, version.file.attributes, "RuntimeVisibleTypeAnnotations")
}

fn assertion_status(_: &Thread, class: ClassRef) -> Option<bool> {
    let can_assert = !class.is_array() && !class.is_primitive();
    Some(can_assert && options().assertions.enabled(&class.to_string(), class.loader.is_boot()))
}

fn assertion_directives(thread: &mut Thread) -> Throws<Local> {
    let (directives, assertions) = (DIRECTIVES.allocate(thread)?, &options().assertions);
    for (list, names_field, enabled_field) in
        [(&assertions.classes, &CLASSES, &CLASS_ENABLED), (&assertions.packages, &PACKAGES, &PACKAGE_ENABLED)]
    {
        let names = string::array(thread, list.iter().map(|entry| &entry.0))?;
        let enabled = class::primitive_array(thread, &list.iter().map(|entry| u8::from(entry.1)).collect::<Vec<_>>())?;
        names_field.store(thread, directives, names);
        enabled_field.store(thread, directives, enabled);
    }
    DEFAULT.set(directives.get(thread), assertions.default.into());
    Ok(directives)
}
