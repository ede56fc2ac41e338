//! Finding, defining and comparing classes, and making instances without a constructor.

use crate::classfile::{FieldType, Name};
use crate::metadata::{ClassRef, LoaderRef};
use crate::method_area::{self, Origin};
use crate::mirror::class::{self, mirror};
use crate::mirror::{Object, known_classes, known_fields, known_methods};
use crate::native::boundary::{CPointer, Handle};
use crate::native::library::NATIVE_LIBRARIES;
use crate::thread::{Exception, Local, Thread, Throws, throw};

known_classes! {
    CLASS_LOADER = "java/lang/ClassLoader";
    VIRTUAL_THREAD = "java/lang/BaseVirtualThread";
}

known_fields! {
    "java/lang/ClassLoader" { SYSTEM_LOADER: Object = "scl"; }
}

known_methods! { "jdk/internal/loader/NativeLibraries" { LOADING_CLASS = "getFromClass" "()Ljava/lang/Class;"; } }

/// `FindClass`. Results are cached per thread, keyed by the class of the calling native method.
#[inline(always)]
pub fn find(thread: &mut Thread, name: Option<Name>) -> Throws<ClassRef> {
    let Some(name) = name else { return throw!(thread, NoClassDefFound, "No class name given") };
    let caller = thread.frames().next().map(|frame| frame.method().holder());
    if let Some(caller) = caller
        && let Some(class) = thread.lookups.classes.get(caller, name, Name::default())
    {
        return Ok(class);
    }
    load(thread, caller, name)
}

#[inline(never)]
fn load(thread: &mut Thread, caller: Option<ClassRef>, name: Name) -> Throws<ClassRef> {
    let loader = context_loader(thread, caller)?;
    // Some libraries pass a descriptor, such as `Ljava/lang/String;`, in place of a name. HotSpot accepts that.
    let class = method_area::load(thread, loader, FieldType(name).class_name().unwrap_or(name))?;
    method_area::initialize(thread, class)?;
    // A cache hit skips initialization, so that must be complete. In `JNI_OnLoad` the caller is `NativeLibraries`
    // whichever loader is in use, so it cannot serve as a key.
    if let Some(caller) = caller.filter(|caller| caller.name != NATIVE_LIBRARIES && class.is_initialized()) {
        thread.lookups.classes.put(caller, class.name, Name::default(), class);
    }
    Ok(class)
}

/// The loader of the native method's class, or of the class that is loading a library. With neither, the system loader.
fn context_loader(thread: &mut Thread, caller: Option<ClassRef>) -> Throws<LoaderRef> {
    let context = match caller {
        Some(class) if class.loader.is_boot() && class.name == NATIVE_LIBRARIES => {
            LOADING_CLASS.call(thread, &[])?.object().and_then(|mirror| mirror.get(thread).mirrored())
        }
        other => other,
    };
    let system = || class::loader_of(CLASS_LOADER.statics(thread).and_then(|statics| SYSTEM_LOADER.get(statics)));
    Ok(context.map_or_else(system, |class| class.loader))
}

pub fn define(
    thread: &mut Thread,
    name: Option<Name>,
    loader: Option<Local>,
    bytes: CPointer<u8>,
    length: i32,
) -> Throws<ClassRef> {
    let bytes = match usize::try_from(length) {
        // SAFETY: JNI has C pass that many bytes.
        Ok(length) if !bytes.get().is_null() => unsafe { std::slice::from_raw_parts(bytes.get(), length) },
        _ => &[],
    };
    let loader = class::loader_of(loader.map(|loader| loader.get(thread)));
    method_area::define(thread, bytes.to_vec().into(), Origin::new(loader, name))
}

pub fn superclass(_: &mut Thread, class: ClassRef) -> Throws<Option<ClassRef>> {
    Ok(class.super_class.filter(|_| !class.is_interface()))
}

pub fn is_assignable(_: &mut Thread, from: ClassRef, to: ClassRef) -> Throws<bool> {
    Ok(from.is_subtype_of(to))
}

pub fn of_object(thread: &mut Thread, object: Local) -> Throws<ClassRef> {
    Ok(object.class(thread))
}

pub fn is_instance(thread: &mut Thread, object: Handle, class: ClassRef) -> Throws<bool> {
    Ok(object.get(thread).is_none_or(|object| object.is_instance_of(class)))
}

pub fn is_virtual_thread(thread: &mut Thread, object: Handle) -> Throws<bool> {
    Ok(object.get(thread).is_some_and(|object| VIRTUAL_THREAD.is_instance(object)))
}

pub fn module(thread: &mut Thread, class: Option<Local>) -> Throws<Option<Local>> {
    match class.map(|class| class.get(thread).mirrored()) {
        Some(Some(class)) => Ok(class::MODULE.load(thread, mirror(class))),
        Some(None) => throw!(thread, IllegalArgument, "Invalid class"),
        None => throw!(thread, NullPointer, "class is null"),
    }
}

#[inline(always)]
pub fn allocate(thread: &mut Thread, class: ClassRef) -> Throws<Local> {
    method_area::instantiable(thread, class, Exception::InstantiationException)?;
    thread.new_instance(class)
}
