//! A class's fields, methods, constructors and record components, and a method's parameters.

use crate::classfile::attributes::RecordComponent;
use crate::classfile::{Access, Constant, FieldType, Name};
use crate::metadata::{ClassRef, ClassVersion, MethodRef};
use crate::method_area::{class_for, link, reflect};
use crate::mirror::class::{mirror, newest_version};
use crate::mirror::{KnownClass, Object, known_classes, known_fields, string};
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Local, Thread, Throws, throw};

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/lang/Class" {
        native "getDeclaredFields0" "" => fields;
        native "getDeclaredMethods0" "" => methods;
        native "getDeclaredConstructors0" "" => constructors;
        native "getRecordComponents0" "" => record_components;
    }
    "java/lang/reflect/Executable" {
        native "getParameters0" "" => parameters;
        native "getTypeAnnotationBytes0" "" => type_annotations;
    }
    "java/lang/reflect/Field" {
        native "getTypeAnnotationBytes0" "" => type_annotations;
    }
};

known_classes! {
    COMPONENT = "java/lang/reflect/RecordComponent";
    PARAMETER = "java/lang/reflect/Parameter";
}

known_fields! {
    "java/lang/reflect/RecordComponent" {
        RECORD: Object = "clazz";
        COMPONENT_NAME: Object = "name";
        TYPE: Object = "type";
        ACCESSOR: Object = "accessor";
        SIGNATURE: Object = "signature";
        ANNOTATIONS: Object = "annotations";
        TYPE_ANNOTATIONS: Object = "typeAnnotations";
    }
    "java/lang/reflect/Parameter" {
        PARAMETER_NAME: Object = "name";
        MODIFIERS: i32 = "modifiers";
        EXECUTABLE: Object = "executable";
        INDEX: i32 = "index";
    }
}

/// An array of `class`, with what `make` makes of each item.
fn array<T>(
    thread: &mut Thread,
    class: &KnownClass,
    items: impl Iterator<Item = T>,
    make: impl Fn(&mut Thread, T) -> Throws<Local>,
) -> Throws<Local> {
    let objects = items.map(|item| make(thread, item).map(Some)).collect::<Throws<Vec<_>>>()?;
    class.array_of(thread, &objects)
}

fn fields(thread: &mut Thread, class: ClassRef, public_only: bool) -> Throws<Local> {
    link(thread, class)?;
    let fields = class.fields.iter().filter(|field| !public_only || field.access.contains(Access::PUBLIC));
    array(thread, &reflect::FIELD, fields, reflect::field)
}

fn declared(class: ClassRef, public_only: bool) -> impl Iterator<Item = MethodRef> {
    class.methods.iter().filter(move |method| !public_only || method.access.contains(Access::PUBLIC))
}

fn methods(thread: &mut Thread, class: ClassRef, public_only: bool) -> Throws<Local> {
    link(thread, class)?;
    let methods = declared(class, public_only).filter(|method| !method.name().starts_with("<"));
    array(thread, &reflect::METHOD, methods, reflect::method)
}

fn constructors(thread: &mut Thread, class: ClassRef, public_only: bool) -> Throws<Local> {
    link(thread, class)?;
    let constructors = declared(class, public_only).filter(|method| method.is_constructor());
    array(thread, &reflect::CONSTRUCTOR, constructors, reflect::method)
}

fn record_components(thread: &mut Thread, class: ClassRef) -> Throws<Option<Local>> {
    let version = newest_version(thread, class);
    let components = version.attribute("Record").map(|_| version.file.attributes.record_components(version.pool()));
    let make = |thread: &mut Thread, component| record_component(thread, version, component);
    components.map(|components| array(thread, &COMPONENT, components, make)).transpose()
}

fn record_component(thread: &mut Thread, version: ClassVersion, component: RecordComponent) -> Throws<Local> {
    let class = version.class();
    let (name, descriptor) = (version.pool().utf8(component.name), version.pool().utf8(component.descriptor));
    let accessor = class.inherited_method(name, Name(&[b"()", descriptor.0].concat()));
    let (object, attributes) = (COMPONENT.allocate(thread)?, component.attributes);
    for (field, value) in [
        (&RECORD, Some(mirror(class))),
        (&COMPONENT_NAME, Some(string::intern_name(thread, name)?)),
        (&TYPE, Some(mirror(class_for(thread, class.loader, FieldType(descriptor))?))),
        (&ACCESSOR, accessor.map(|accessor| reflect::method(thread, accessor)).transpose()?),
        (&SIGNATURE, reflect::signature(thread, version, attributes)?),
        (&ANNOTATIONS, reflect::attribute_bytes(thread, version, attributes, "RuntimeVisibleAnnotations")?),
        (&TYPE_ANNOTATIONS, reflect::attribute_bytes(thread, version, attributes, "RuntimeVisibleTypeAnnotations")?),
    ] {
        field.store(thread, object, value);
    }
    Ok(object)
}

/// The format check leaves this attribute's names alone (JVMS 4.8), so they are checked here.
fn parameters(thread: &mut Thread, executable: Local) -> Throws<Option<Local>> {
    let Some(method) = reflect::method_of(executable.get(thread)) else { return Ok(None) };
    let pool = newest_version(thread, method.holder()).pool();
    let Some(rows) = method.newest().attributes().method_parameters(pool) else { return Ok(None) };
    let make = |thread: &mut Thread, (position, (index, flags)): (usize, (_, u16))| {
        let name = match pool.get(index) {
            Some(Constant::Utf8(name)) => Some(string::from_name(thread, name)?),
            _ if index.0 == 0 => None,
            _ if usize::from(index.0) < pool.count() => {
                return throw!(thread, IllegalArgument, "Wrong type at constant pool index");
            }
            _ => return throw!(thread, IllegalArgument, "Constant pool index out of bounds"),
        };
        let parameter = PARAMETER.allocate(thread)?;
        PARAMETER_NAME.store(thread, parameter, name);
        EXECUTABLE.store(thread, parameter, executable);
        MODIFIERS.set(parameter.get(thread), flags.into());
        INDEX.set(parameter.get(thread), position as i32);
        Ok(parameter)
    };
    array(thread, &PARAMETER, rows.into_iter().enumerate(), make).map(Some)
}

fn type_annotations(thread: &mut Thread, member: Local) -> Throws<Option<Local>> {
    let (version, attributes) = if let Some(method) = reflect::method_of(member.get(thread)) {
        (newest_version(thread, method.holder()), method.newest().attributes())
    } else if let Some(field) = reflect::field_of(member.get(thread)) {
        let version = newest_version(thread, field.holder());
        (version, field.attributes(version))
    } else {
        return Ok(None);
    };
    reflect::attribute_bytes(thread, version, attributes, "RuntimeVisibleTypeAnnotations")
}
