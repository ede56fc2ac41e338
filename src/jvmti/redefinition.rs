//! Changing classes: the class-file hook, redefinition, retransformation, and the prefixes of wrapped native methods.

use super::boundary::{Context, Input, Out, class_of};
use super::capabilities::Capabilities;
use super::claims::Claim;
use super::environment::Environment;
use super::error::{Error, Outcome, require};
use super::events::{self, Event, Recipient, Word};
use super::phase::Phase;
use super::{breakpoints, classes, modules};
use crate::classfile::Name;
use crate::interpreter::install_versions;
use crate::metadata::{ClassRef, ClassState, Transformation};
use crate::method_area::redefine::{self, new_version};
use crate::mirror::class::{self, mirror};
use crate::mirror::known_fields;
use crate::native::boundary::Handle;
use crate::native::prefixes::PREFIXES;
use crate::thread::listener::ClassBytes;
use crate::thread::{Local, Thread};
use std::ffi::{CStr, CString, c_char};

known_fields! { "java/lang/Class" { REDEFINED_COUNT: i32 = "classRedefinedCount"; } }

/// Why a class file is going through the hook.
#[derive(Clone, Copy)]
pub enum Occasion {
    Loading,
    Redefining(ClassRef),
    Retransforming(ClassRef),
}

/// Passes the file through each agent's hook. Those that can retransform come last, and a retransformation starts from what
/// the first of them was given.
pub fn transform(thread: &mut Thread, file: &mut ClassBytes, occasion: Occasion) {
    const EARLY: Capabilities =
        Capabilities::GENERATE_EARLY_CLASS_HOOK_EVENTS.union(Capabilities::GENERATE_ALL_CLASS_HOOK_EVENTS);
    let mut recipients = events::recipients(Some(thread), Event::ClassFileLoadHook);
    let is_retransformer = |recipient: &Recipient| recipient.env.is_retransformer.get() == Some(&true);
    recipients.retain(|recipient| {
        (Phase::of(recipient.env) != Phase::Primordial || recipient.env.has(EARLY))
            && (is_retransformer(recipient) || !matches!(occasion, Occasion::Retransforming(_)))
    });
    recipients.sort_by_key(is_retransformer);
    for recipient in recipients {
        let Some(bytes) = call_hook(thread, recipient, file, occasion) else { continue };
        let earlier = std::mem::replace(&mut file.bytes, bytes.into());
        let Transformation { initial_bytes } = &mut **file.transformation.get_or_insert_default();
        if is_retransformer(&recipient) {
            initial_bytes.get_or_insert_with(|| earlier.into_owned());
        }
    }
}

/// The new bytes, if the agent gives any.
fn call_hook(thread: &mut Thread, recipient: Recipient, file: &ClassBytes, occasion: Occasion) -> Option<Vec<u8>> {
    let name = file.name.and_then(|name| CString::new(name.0).ok());
    let (mut length, mut bytes) = (0_i32, std::ptr::null_mut::<u8>());
    let class = match occasion {
        Occasion::Loading => Word::Bits(0),
        Occasion::Redefining(class) | Occasion::Retransforming(class) => Word::Class(class),
    };
    let arguments = [
        Word::Jni,
        class,
        Word::object(file.loader.object.and_then(Local::of_root)),
        Word::pointer(name.as_deref().map_or(std::ptr::null(), CStr::as_ptr)),
        Word::object(file.protection_domain),
        Word::Bits(file.bytes.len() as u64),
        Word::pointer(file.bytes.as_ptr()),
        Word::pointer(&raw mut length),
        Word::pointer(&raw mut bytes),
    ];
    recipient.call(thread, &arguments);
    // SAFETY: the agent has left null, or a block of that length from `Allocate`, which is now the VM's.
    (!bytes.is_null()).then(|| unsafe {
        let copy = std::slice::from_raw_parts(bytes, length.try_into().unwrap_or(0)).to_vec();
        libc::free(bytes.cast());
        copy
    })
}

pub fn is_modifiable(_: &mut Context, class: ClassRef, out: Out<bool>) -> Outcome {
    out.set(redefine::is_modifiable(class))
}

fn modifiable(thread: &Thread, handle: Handle) -> Outcome<ClassRef> {
    let class = class_of(thread, handle)?;
    require(redefine::is_modifiable(class), Error::UnmodifiableClass)?;
    require(class.state() != ClassState::Erroneous, Error::InvalidClass).map(|()| class)
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct ClassDefinition {
    class: Handle,
    length: i32,
    bytes: *const u8,
}

pub fn redefine(cx: &mut Context, count: i32, definitions: Input<ClassDefinition>) -> Outcome {
    let mut changes = Vec::new();
    // SAFETY: the array has `count` elements.
    for definition in unsafe { definitions.items(count) }? {
        let class = modifiable(cx.thread, definition.class)?;
        require(!definition.bytes.is_null(), Error::NullPointer)?;
        let length = usize::try_from(definition.length).or(Err(Error::InvalidClassFormat))?;
        // SAFETY: the agent has given the length of its bytes.
        changes.push((class, unsafe { std::slice::from_raw_parts(definition.bytes, length) }.to_vec()));
    }
    let _claim = Claim::new(cx.thread, changes.iter().map(|change| change.0));
    change(cx.thread, changes, Occasion::Redefining)
}

pub fn retransform(cx: &mut Context, count: i32, classes: Input<Handle>) -> Outcome {
    // SAFETY: the array has `count` elements.
    let handles = unsafe { classes.items(count) }?;
    let classes = handles.iter().map(|&handle| modifiable(cx.thread, handle)).collect::<Outcome<Vec<_>>>()?;
    let _claim = Claim::new(cx.thread, classes.iter().copied());
    let changes = classes.into_iter().map(|class| (class, class.newest_version().initial_bytes().to_vec())).collect();
    change(cx.thread, changes, Occasion::Retransforming)
}

/// Changes all of the classes at one moment, or none of them.
fn change(thread: &mut Thread, changes: Vec<(ClassRef, Vec<u8>)>, occasion: fn(ClassRef) -> Occasion) -> Outcome {
    let mut versions = Vec::new();
    for (class, bytes) in changes {
        let protection_domain = thread.local_or_null(class::protection_domain(mirror(class).get(thread)));
        let (loader, name) = (class.loader, Some(class.name));
        let mut file = ClassBytes { bytes: bytes.into(), transformation: None, loader, name, protection_domain };
        transform(thread, &mut file, occasion(class));
        versions.push(new_version(thread, class, file)?);
    }
    for version in &versions {
        modules::admit_agents(thread, version.module);
        breakpoints::clear_all_in(thread, version.class());
    }
    thread.change_and_invalidate(|current, world| {
        install_versions(world, &versions);
        versions.iter().for_each(|version| breakpoints::watch_new_code(version.class()));
        // Reflection caches members, inherited ones too, until this count changes.
        for class in classes::loaded() {
            if versions.iter().any(|version| !class.is_array() && class.is_subtype_of(version.class())) {
                let mirror = mirror(class).get(current);
                REDEFINED_COUNT.set(mirror, REDEFINED_COUNT.get(mirror).wrapping_add(1));
            }
        }
    });
    Ok(())
}

pub fn set_prefix(env: &'static Environment, prefix: Option<Name>) -> Outcome {
    *env.prefixes.lock() = prefix.iter().map(|prefix| prefix.0.to_vec()).collect();
    publish_prefixes();
    Ok(())
}

pub fn set_prefixes(env: &'static Environment, count: i32, list: Input<*const c_char>) -> Outcome {
    let mut prefixes = Vec::new();
    // SAFETY: the array has `count` elements.
    for &prefix in unsafe { list.items(count) }? {
        require(!prefix.is_null(), Error::NullPointer)?;
        // SAFETY: each is a C string.
        prefixes.push(unsafe { CStr::from_ptr(prefix) }.to_bytes().to_vec());
    }
    *env.prefixes.lock() = prefixes;
    publish_prefixes();
    Ok(())
}

/// Gives native-method binding the prefixes of all environments, in the order in which their hooks run.
pub fn publish_prefixes() {
    let mut published = PREFIXES.lock();
    let mut all = Environment::all();
    all.retain(|env| env.has(Capabilities::SET_NATIVE_METHOD_PREFIX));
    all.sort_by_key(|env| env.has(Capabilities::RETRANSFORM_CLASSES));
    *published = all.iter().flat_map(|env| env.prefixes.lock().clone()).collect();
}
