//! Finding a class by name, through a loader (JVMS 5.3).

use super::{Origin, boot_source, constraints, define, in_progress};
use crate::classfile::{FieldType, Name, Type};
use crate::heap::Root;
use crate::metadata::{ClassRef, Loader, LoaderRef};
use crate::mirror::{Object, class, known_fields, known_methods, string, throwable};
use crate::settings::jdk;
use crate::thread::{Exception, Local, Thread, Throws, args, throw};

known_fields! {
    "java/lang/ClassLoader" {
        PARALLEL_LOCK_MAP: Object = "parallelLockMap";
        NAME_AND_ID: Object = "nameAndId";
    }
}

known_methods! { "java/lang/ClassLoader" { LOAD_CLASS = "loadClass" "(Ljava/lang/String;)Ljava/lang/Class;"; } }

/// The class or array class that `loader` gives for a name in internal form, or a `NoClassDefFoundError`.
#[inline]
pub fn load(thread: &mut Thread, loader: LoaderRef, name: Name) -> Throws<ClassRef> {
    match find(thread, loader, name) {
        Ok(Some(class)) => Ok(class),
        Ok(None) => check_length(thread, name, Exception::NoClassDefFound)
            .and_then(|()| throw!(thread, NoClassDefFound, "{name}")),
        Err(thrown) => thread.scope(|thread| {
            let cause = thread.catch_only(thrown, Exception::ClassNotFound)?;
            Err(throwable::throw_with_cause(thread, Exception::NoClassDefFound, Some(&name.text()), cause))
        }),
    }
}

/// The longest name that a class file can hold.
const LONGEST_NAME: usize = u16::MAX as usize;

/// Throws `refusal` if no class can have so long a name.
pub fn check_length(thread: &mut Thread, name: Name, refusal: Exception) -> Throws<()> {
    if name.0.len() > LONGEST_NAME {
        let message = format!("Class name exceeds maximum length of {LONGEST_NAME}: {name}");
        return Err(thread.throw_new(refusal, Some(&message)));
    }
    Ok(())
}

/// Loads a direct supertype of the class `name`, which `loader` is defining (JVMS 5.3.5).
pub(super) fn load_supertype(thread: &mut Thread, loader: LoaderRef, name: Name, supertype: Name) -> Throws<ClassRef> {
    match loader.find(supertype) {
        Some(class) => Ok(class),
        None => in_progress::step(thread, loader, name, Some(supertype), |thread| load(thread, loader, supertype)),
    }
}

pub fn load_boot(thread: &mut Thread, name: Name) -> Throws<ClassRef> {
    load(thread, Loader::boot(), name)
}

/// The class for a field descriptor, or for `V`.
pub fn class_for(thread: &mut Thread, loader: LoaderRef, ty: FieldType) -> Throws<ClassRef> {
    match ty.class_name() {
        Some(name) => load(thread, loader, name),
        None if ty.erased() == Type::Reference => throw!(thread, NoClassDefFound, "{}", ty.0),
        None => Ok(class::primitive(ty.erased())),
    }
}

/// As [`load`], but a loader's `ClassNotFoundException` passes through, and the boot loader's failure is `None`.
#[inline]
pub fn find(thread: &mut Thread, loader: LoaderRef, name: Name) -> Throws<Option<ClassRef>> {
    let loader = loader.stands_in_for.get().copied().unwrap_or(loader);
    if name.starts_with("[") {
        return find_array(thread, FieldType(name), |thread, element| find(thread, loader, element));
    }
    loader.find(name).map_or_else(|| thread.scope(|thread| ask(thread, loader, name)), |class| Ok(Some(class)))
}

/// As [`find`], but only if the loader already has the class, or an array's element class.
pub fn find_loaded(thread: &mut Thread, loader: LoaderRef, name: Name) -> Throws<Option<ClassRef>> {
    if name.starts_with("[") {
        find_array(thread, FieldType(name), |_, element| Ok(loader.find(element)))
    } else {
        Ok(loader.find(name))
    }
}

fn find_array(
    thread: &mut Thread,
    ty: FieldType,
    element: impl FnOnce(&mut Thread, Name) -> Throws<Option<ClassRef>>,
) -> Throws<Option<ClassRef>> {
    let element = match ty.element().class_name() {
        _ if ty.dimensions() > 255 => None,
        Some(name) if name.starts_with("[") => None,
        Some(name) => element(thread, name)?,
        None => Some(ty.element().erased())
            .filter(|&primitive| {
                primitive != Type::Void && ty.element().0.0 == [primitive as u8] && primitive != Type::Reference
            })
            .map(class::primitive),
    };
    element
        .map(|element| (0..ty.dimensions()).try_fold(element, |class, _| class::array_class(thread, class)))
        .transpose()
}

fn ask(thread: &mut Thread, loader: LoaderRef, name: Name) -> Throws<Option<ClassRef>> {
    throwable::check_native_stack(thread)?;
    if name.0.len() > LONGEST_NAME {
        return Ok(None);
    }
    let Some(object) = loader.object.and_then(Local::of_root) else {
        let Some(found) = boot_source::find(name) else { return Ok(None) };
        let source = found.path.map(|path| path.to_string_lossy());
        let origin = Origin { source: source.as_deref(), is_found_by_vm: true, ..Origin::new(loader, Some(name)) };
        return define(thread, found.bytes, origin).map(Some);
    };
    if PARALLEL_LOCK_MAP.get(object.get(thread)).is_some() {
        share_supertype_load(thread, loader, name)?;
        return call_load_class(thread, loader, object, name);
    }
    thread.synchronized(object, |thread| {
        share_supertype_load(thread, loader, name)?;
        if jdk().release.waits_for_serial_loaders() {
            in_progress::wait_for_others(thread, loader, name, object)?;
        }
        match loader.find(name) {
            Some(class) => Ok(Some(class)),
            None => {
                in_progress::step(thread, loader, name, None, |thread| call_load_class(thread, loader, object, name))
            }
        }
    })
}

/// If a thread is loading a supertype of the class, loads that here first. Then this thread detects a circular
/// hierarchy itself. Otherwise two threads could deadlock,
/// each holding the lock on one class and waiting for the other's.
fn share_supertype_load(thread: &mut Thread, loader: LoaderRef, name: Name) -> Throws<()> {
    match in_progress::awaited_supertype(loader, name) {
        Some(supertype) => load_supertype(thread, loader, name, Name(&supertype)).map(drop),
        None => Ok(()),
    }
}

fn call_load_class(thread: &mut Thread, loader: LoaderRef, object: Local, name: Name) -> Throws<Option<ClassRef>> {
    let dotted = string::from_name(thread, Name(&name.with_dots()))?;
    let mirror = LOAD_CLASS.call(thread, args![object, dotted])?.object();
    let class = mirror.and_then(|mirror| mirror.get(thread).mirrored());
    let class = class.filter(|class| class.name == name && !class.is_primitive() && !class.is_hidden);
    class.map(|class| constraints::record(thread, loader, class)).transpose()
}

/// A loader as HotSpot's messages name it: `'app'`, or its class and identity hash.
pub fn describe_loader(thread: &Thread, loader: LoaderRef) -> String {
    match loader.object.and_then(|root| root.get(thread)) {
        Some(object) => NAME_AND_ID.get(object).map_or_else(|| object.class().to_string(), string::to_rust),
        None => "'bootstrap'".into(),
    }
}
