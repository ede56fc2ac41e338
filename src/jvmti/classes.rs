//! What agents can ask about classes. Whatever a redefinition can change comes from the newest version.

use super::boundary::{Context, Out};
use super::error::{Error, Outcome, require};
use super::memory;
use crate::check::{field_for_agent, method_for_agent};
use crate::classfile::{Access, Attributes, Type};
use crate::metadata::{Arena, ClassRef, ClassState, ClassVersion, FieldId, MethodId};
use crate::mirror::class;
use crate::native::boundary::Handle;
use crate::thread::Local;

/// Every class, interface and array class. The list is good until the next safepoint.
pub fn loaded() -> Vec<ClassRef> {
    // An array class that lost the race to be created is in its arena too.
    let is_real = |class: &ClassRef| class.component.is_none_or(|component| component.array_class.get() == Some(class));
    Arena::all().into_iter().flat_map(Arena::classes).filter(|class| !class.is_primitive() && is_real(class)).collect()
}

pub fn all(cx: &mut Context, count: Out<i32>, list: Out<*mut Handle>) -> Outcome {
    memory::put_list(count, list, &cx.class_handles(loaded()))
}

pub fn of_loader(cx: &mut Context, loader: Option<Local>, count: Out<i32>, list: Out<*mut Handle>) -> Outcome {
    let named = class::loader_of(loader.map(|loader| loader.get(cx.thread))).known_classes();
    let with_arrays = |class: ClassRef| std::iter::successors(Some(class), |class| class.array_class.get().copied());
    let classes = named.into_iter().chain(Type::PRIMITIVES.map(class::primitive)).flat_map(with_arrays);
    memory::put_list(count, list, &cx.class_handles(classes.filter(|class| !class.is_primitive())))
}

/// The `Signature` among the attributes of a class or of one of its members.
pub fn generic_signature(version: ClassVersion, attributes: Attributes) -> Option<&'static [u8]> {
    let index = attributes.index(version.pool(), "Signature").filter(|_| version.file.recognizes("Signature"))?;
    Some(version.pool().utf8(index).0)
}

pub fn signature(
    _: &mut Context,
    class: ClassRef,
    plain: Option<Out<*mut u8>>,
    generic: Option<Out<*mut u8>>,
) -> Outcome {
    let mut descriptor = class.descriptor();
    // A hidden class's signature has a dot before its suffix.
    if let Some(plus) = descriptor.iter().rposition(|&byte| byte == b'+').filter(|_| class.element().is_hidden) {
        descriptor[plus] = b'.';
    }
    memory::put_text(plain, Some(&descriptor))?;
    let version = class.newest_version();
    memory::put_text(generic, generic_signature(version, version.file.attributes))
}

pub fn status(_: &mut Context, class: ClassRef, out: Out<i32>) -> Outcome {
    const VERIFIED_AND_PREPARED: i32 = 1 | 2;
    const INITIALIZED: i32 = 4;
    const ERROR: i32 = 8;
    const ARRAY: i32 = 16;
    const PRIMITIVE: i32 = 32;
    out.set(match class.state() {
        _ if class.is_array() => ARRAY,
        _ if class.is_primitive() => PRIMITIVE,
        ClassState::Loaded => 0,
        ClassState::Linked | ClassState::Initializing => VERIFIED_AND_PREPARED,
        ClassState::Initialized => VERIFIED_AND_PREPARED | INITIALIZED,
        ClassState::Erroneous => VERIFIED_AND_PREPARED | ERROR,
    })
}

fn has_file(class: ClassRef) -> bool {
    !class.is_array() && !class.is_primitive()
}

/// It is good until the next safepoint.
fn newest_file(class: ClassRef) -> Outcome<ClassVersion> {
    require(has_file(class), Error::AbsentInformation).map(|()| class.newest_version())
}

pub fn source_file(_: &mut Context, class: ClassRef, out: Out<*mut u8>) -> Outcome {
    out.set(memory::text(newest_file(class)?.file.source_file().ok_or(Error::AbsentInformation)?.0)?)
}

pub fn debug_extension(_: &mut Context, class: ClassRef, out: Out<*mut u8>) -> Outcome {
    let version = newest_file(class)?;
    let text = version.file.attributes.find(version.pool(), "SourceDebugExtension").filter(|text| !text.is_empty());
    out.set(memory::text(text.ok_or(Error::AbsentInformation)?)?)
}

/// Unlike `Class.getModifiers`, this has `ACC_SUPER`.
pub fn modifiers(_: &mut Context, class: ClassRef, out: Out<i32>) -> Outcome {
    let is_super = has_file(class) && class.file.access.contains(Access::SUPER);
    out.set((class::modifiers(class) | if is_super { Access::SUPER.bits() } else { 0 }).into())
}

fn require_prepared(class: ClassRef) -> Outcome {
    require(!has_file(class) || class.state() != ClassState::Loaded, Error::ClassNotPrepared)
}

pub fn methods(_: &mut Context, class: ClassRef, count: Out<i32>, list: Out<*mut &'static MethodId>) -> Outcome {
    require_prepared(class)?;
    memory::put_list(count, list, &class.methods.iter().map(|method| method_for_agent(method.id())).collect::<Vec<_>>())
}

pub fn fields(_: &mut Context, class: ClassRef, count: Out<i32>, list: Out<*mut &'static FieldId>) -> Outcome {
    require_prepared(class)?;
    memory::put_list(count, list, &class.fields.iter().map(|field| field_for_agent(field.id())).collect::<Vec<_>>())
}

pub fn interfaces(cx: &mut Context, class: ClassRef, count: Out<i32>, list: Out<*mut Handle>) -> Outcome {
    require_prepared(class)?;
    memory::put_list(count, list, &cx.class_handles(class.interfaces.iter().copied().filter(|_| has_file(class))))
}

pub fn version(_: &mut Context, class: ClassRef, minor: Out<i32>, major: Out<i32>) -> Outcome {
    let version = newest_file(class)?.file.version;
    minor.set(version.minor.into())?;
    major.set(version.major.into())
}

pub fn constant_pool(
    _: &mut Context,
    class: ClassRef,
    count: Out<i32>,
    length: Out<i32>,
    bytes: Out<*mut u8>,
) -> Outcome {
    let pool = newest_file(class)?.pool();
    count.set(pool.count() as i32)?;
    memory::put_list(length, bytes, pool.entry_bytes())
}

pub fn is_interface(_: &mut Context, class: ClassRef, out: Out<bool>) -> Outcome {
    out.set(class.is_interface())
}

pub fn is_array(_: &mut Context, class: ClassRef, out: Out<bool>) -> Outcome {
    out.set(class.is_array())
}

pub fn loader(cx: &mut Context, class: ClassRef, out: Out<Handle>) -> Outcome {
    out.set(cx.handle(class.loader.object.and_then(Local::of_root)))
}
