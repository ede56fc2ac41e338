//! `Field`, `Method` and `Constructor` objects, to and from the records that they stand for.

use super::{class_for, resolve};
use crate::classfile::{Attributes, annotations};
use crate::heap::ObjRef;
use crate::metadata::{ClassRef, ClassVersion, FieldRef, MethodRef};
use crate::mirror::class::{self, mirror};
use crate::mirror::{KnownClass, KnownField, Object, known_classes, known_fields, string};
use crate::thread::{Local, Thread, Throws};

known_classes! {
    pub FIELD = "java/lang/reflect/Field";
    pub METHOD = "java/lang/reflect/Method";
    pub CONSTRUCTOR = "java/lang/reflect/Constructor";
}

known_fields! {
    "java/lang/reflect/Field" { FIELD_NAME: Object = "name"; FIELD_TYPE: Object = "type"; TRUSTED_FINAL: u8 = "trustedFinal"; }
    "java/lang/reflect/Method" { METHOD_NAME: Object = "name"; RETURN_TYPE: Object = "returnType"; DEFAULT: Object = "annotationDefault"; }
}

/// The fields that the three classes each declare for themselves. `Field` lacks the last three.
struct Common {
    holder: KnownField<Object>,
    slot: KnownField<i32>,
    modifiers: KnownField<i32>,
    signature: KnownField<Object>,
    annotations: KnownField<Object>,
    parameters: KnownField<Object>,
    exceptions: KnownField<Object>,
    parameter_annotations: KnownField<Object>,
}

static OF_FIELD: Common = Common::new("java/lang/reflect/Field");
static OF_METHOD: Common = Common::new("java/lang/reflect/Method");
static OF_CONSTRUCTOR: Common = Common::new("java/lang/reflect/Constructor");

impl Common {
    const fn new(class: &'static str) -> Common {
        Common {
            holder: KnownField::new(class, "clazz"),
            slot: KnownField::new(class, "slot"),
            modifiers: KnownField::new(class, "modifiers"),
            signature: KnownField::new(class, "signature"),
            annotations: KnownField::new(class, "annotations"),
            parameters: KnownField::new(class, "parameterTypes"),
            exceptions: KnownField::new(class, "exceptionTypes"),
            parameter_annotations: KnownField::new(class, "parameterAnnotations"),
        }
    }

    fn make(
        &self,
        thread: &mut Thread,
        class: &KnownClass,
        (version, slot): (ClassVersion, u16),
        modifiers: i32,
        attributes: Attributes,
    ) -> Throws<Local> {
        let object = class.allocate(thread)?;
        self.holder.store(thread, object, mirror(version.class()));
        self.slot.set(object.get(thread), slot.into());
        self.modifiers.set(object.get(thread), modifiers);
        let signature = signature(thread, version, attributes)?;
        self.signature.store(thread, object, signature);
        let annotations = attribute_bytes(thread, version, attributes, "RuntimeVisibleAnnotations")?;
        self.annotations.store(thread, object, annotations);
        Ok(object)
    }

    fn place(&self, object: ObjRef) -> Option<(ClassRef, usize)> {
        Some((self.holder.get(object)?.mirrored()?, self.slot.get(object) as usize))
    }
}

/// The generic signature among the attributes of a class or of one of its members.
pub fn signature(thread: &mut Thread, version: ClassVersion, attributes: Attributes) -> Throws<Option<Local>> {
    let index = attributes.index(version.pool(), "Signature").filter(|_| version.file.recognizes("Signature"));
    index.map(|index| string::intern_name(thread, version.file.pool.utf8(index))).transpose()
}

/// One of the annotation attributes of a class or of one of its members, as a `byte[]`.
pub fn attribute_bytes(
    thread: &mut Thread,
    version: ClassVersion,
    attributes: Attributes,
    name: &str,
) -> Throws<Option<Local>> {
    let bytes = attributes.find(version.pool(), name).filter(|_| version.file.version.major >= 49);
    let Some(bytes) = bytes else { return Ok(None) };
    if version.is_first() {
        return class::byte_array(thread, bytes).map(Some);
    }
    // The JDK reports index 0 as malformed.
    let rewritten = annotations::with_indices(name, bytes, |index| version.reflected_index(index).unwrap_or_default());
    class::byte_array(thread, &rewritten).map(Some)
}

pub fn field_modifiers(field: FieldRef) -> i32 {
    (field.access.bits() & 0x50df).into()
}

pub fn method_modifiers(method: MethodRef) -> i32 {
    (method.access.bits() & 0x1dff).into()
}

/// A new `Field`.
pub fn field(thread: &mut Thread, field: FieldRef) -> Throws<Local> {
    thread.scope_keeping(|thread| {
        let holder = field.holder();
        let version = class::newest_version(thread, holder);
        let ty = class_for(thread, holder.loader, field.descriptor)?;
        let name = string::intern_name(thread, field.name)?;
        let object =
            OF_FIELD.make(thread, &FIELD, (version, field.index), field_modifiers(field), field.attributes(version))?;
        FIELD_NAME.store(thread, object, name);
        FIELD_TYPE.store(thread, object, mirror(ty));
        TRUSTED_FINAL.set(object.get(thread), field.is_trusted_final().into());
        Ok(object)
    })
}

/// A new `Method` or `Constructor`.
pub fn method(thread: &mut Thread, method: MethodRef) -> Throws<Local> {
    thread.scope_keeping(|thread| {
        let holder = method.holder();
        let version = class::newest_version(thread, holder);
        let attributes = method.newest().attributes();
        let (class, common) =
            if method.is_constructor() { (&CONSTRUCTOR, &OF_CONSTRUCTOR) } else { (&METHOD, &OF_METHOD) };
        let object = common.make(thread, class, (version, method.index), method_modifiers(method), attributes)?;
        let parameters = method
            .descriptor()
            .parameters()
            .map(|ty| class_for(thread, holder.loader, ty))
            .collect::<Throws<Vec<_>>>()?;
        let exceptions =
            attributes.indices(version.pool(), "Exceptions").map(|index| resolve::class(thread, version, index));
        for (classes, field) in
            [(parameters, &common.parameters), (exceptions.collect::<Throws<_>>()?, &common.exceptions)]
        {
            let array = class::mirrors_of(thread, &classes)?;
            field.store(thread, object, array);
        }
        let annotations = attribute_bytes(thread, version, attributes, "RuntimeVisibleParameterAnnotations")?;
        common.parameter_annotations.store(thread, object, annotations);
        if !method.is_constructor() {
            let result = class_for(thread, holder.loader, method.descriptor().result())?;
            let name = string::intern_name(thread, method.name())?;
            let default = attribute_bytes(thread, version, attributes, "AnnotationDefault")?;
            RETURN_TYPE.store(thread, object, mirror(result));
            METHOD_NAME.store(thread, object, name);
            DEFAULT.store(thread, object, default);
        }
        Ok(object)
    })
}

/// `None` unless `object` is a `Field`.
pub fn field_of(object: ObjRef) -> Option<FieldRef> {
    let (holder, slot) = FIELD.is_instance(object).then(|| OF_FIELD.place(object))??;
    holder.fields.get(slot)
}

/// `None` unless `object` is a `Method` or a `Constructor`.
pub fn method_of(object: ObjRef) -> Option<MethodRef> {
    let common = if METHOD.is_instance(object) {
        &OF_METHOD
    } else {
        CONSTRUCTOR.is_instance(object).then_some(&OF_CONSTRUCTOR)?
    };
    let (holder, slot) = common.place(object)?;
    holder.methods.get(slot)
}

known_classes! { METHOD_ACCESSOR = "jdk/internal/reflect/MethodAccessorImpl"; }

pub fn is_declared_by(method: MethodRef, class: &str, name: &str) -> bool {
    method.holder().name == class && method.name() == name && method.holder().loader.is_boot()
}

/// Whether the method only passes on a call that came through reflection or a method handle.
pub fn is_plumbing(method: MethodRef) -> bool {
    method.traits().contains(crate::metadata::Traits::LAMBDA_FORM)
        || is_declared_by(method, "java/lang/reflect/Method", "invoke")
        || METHOD_ACCESSOR.if_loaded().is_some_and(|accessor| method.holder().is_subtype_of(accessor))
}
