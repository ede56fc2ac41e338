//! Method and field IDs, their reflection objects, and `RegisterNatives`.

use crate::classfile::{MethodDescriptor, Name};
use crate::metadata::{ClassRef, FieldId, FieldRef, MethodId, MethodRef};
use crate::method_area::{self, reflect, resolve};
use crate::native::boundary::{Argument, CPointer, Handle, Status};
use crate::native::{binding, exit, prefixes};
use crate::thread::{Local, Thread, Throws, throw};
use jni_sys::{JNI_OK, JNINativeMethod};

#[inline(always)]
pub fn method_id<const STATIC: bool>(
    thread: &mut Thread,
    class: ClassRef,
    name: Option<Name>,
    descriptor: Name,
) -> Throws<Option<&'static MethodId>> {
    let name = name.unwrap_or("<init>".into());
    match thread.lookups.methods.get(class, name, descriptor) {
        Some(method) if method.is_static() == STATIC => Ok(method),
        _ => find_method(thread, class, name, descriptor, STATIC),
    }
    .map(|method| Some(method.id()))
}

#[inline(never)]
fn find_method(
    thread: &mut Thread,
    class: ClassRef,
    name: Name,
    descriptor: Name,
    is_static: bool,
) -> Throws<MethodRef> {
    method_area::initialize(thread, class)?;
    // Constructors and static initializers are not inherited.
    let found = match name.starts_with("<") {
        true => class.method(name, descriptor),
        false => class.inherited_method(name, descriptor).or_else(|| resolve::look_up_method(class, name, descriptor)),
    };
    if let Some(method) = found.filter(|method| method.is_static() == is_static) {
        // A cache hit skips initialization, which this thread may still be in the middle of.
        if class.is_initialized() {
            thread.lookups.methods.put(class, method.name(), method.descriptor().0, method);
        }
        return Ok(method);
    }
    // If no method has that name, the message is the bare name. Otherwise it is the whole signature.
    let mut methods = class.ancestors().chain(class.all_interfaces()).flat_map(|class| &class.methods);
    if methods.all(|method| method.name() != name) {
        return throw!(thread, NoSuchMethod, "{name}");
    }
    throw!(
        thread,
        NoSuchMethod,
        "{}{}.{name}{descriptor}",
        if is_static { "static " } else { "" },
        Name(&class.descriptor())
    )
}

#[inline(always)]
pub fn field_id<const STATIC: bool>(
    thread: &mut Thread,
    class: ClassRef,
    name: Name,
    descriptor: Name,
) -> Throws<Option<&'static FieldId>> {
    match thread.lookups.fields.get(class, name, descriptor) {
        Some(field) if field.is_static() == STATIC => Ok(field),
        _ => find_field(thread, class, name, descriptor, STATIC),
    }
    .map(|field| Some(field.id()))
}

#[inline(never)]
fn find_field(thread: &mut Thread, class: ClassRef, name: Name, descriptor: Name, is_static: bool) -> Throws<FieldRef> {
    method_area::initialize(thread, class)?;
    // A static field does not hide an instance field that is wanted, nor the reverse.
    let mut fields = class.ancestors().filter_map(|class| resolve::look_up_field(class, name, descriptor));
    match fields.find(|field| field.is_static() == is_static) {
        Some(field) => {
            if class.is_initialized() {
                thread.lookups.fields.put(class, field.name, field.descriptor.0, field);
            }
            Ok(field)
        }
        None if is_static => throw!(thread, NoSuchField, "{name}"),
        None => throw!(thread, NoSuchField, "{class}.{name} {descriptor}"),
    }
}

#[inline(always)]
pub fn method(thread: &mut Thread, id: &MethodId) -> Throws<MethodRef> {
    id.method().map_or_else(|| throw!(thread, NoSuchMethod, "the method's class has been unloaded"), Ok)
}

#[inline(always)]
pub fn field(thread: &mut Thread, id: &FieldId) -> Throws<FieldRef> {
    id.field().map_or_else(|| throw!(thread, NoSuchField, "the field's class has been unloaded"), Ok)
}

pub fn from_reflected_method(thread: &mut Thread, object: Local) -> Throws<Option<&'static MethodId>> {
    let method = reflect::method_of(object.get(thread));
    method.map(|method| method_area::initialize(thread, method.holder()).map(|()| method.id())).transpose()
}

pub fn from_reflected_field(thread: &mut Thread, object: Local) -> Throws<Option<&'static FieldId>> {
    let field = reflect::field_of(object.get(thread));
    field.map(|field| method_area::initialize(thread, field.holder()).map(|()| field.id())).transpose()
}

pub fn to_reflected_method(
    thread: &mut Thread,
    _class: Handle,
    id: &'static MethodId,
    _is_static: bool,
) -> Throws<Local> {
    method(thread, id).and_then(|method| reflect::method(thread, method))
}

pub fn to_reflected_field(
    thread: &mut Thread,
    _class: Handle,
    id: &'static FieldId,
    _is_static: bool,
) -> Throws<Local> {
    field(thread, id).and_then(|field| reflect::field(thread, field))
}

pub fn register_natives(
    thread: &mut Thread,
    class: ClassRef,
    entries: CPointer<JNINativeMethod>,
    count: i32,
) -> Throws<Status> {
    for index in 0..usize::try_from(count).unwrap_or(0) {
        // SAFETY: JNI has C pass that many entries, each with two C strings.
        let (entry, texts) = unsafe {
            let entry = entries.get().add(index).read();
            (entry, Name::decode::<true>(thread, entry.name).zip(Name::decode::<true>(thread, entry.signature)))
        };
        let (name, descriptor) = thread.non_null(texts)?;
        // An agent may have wrapped the native method in a Java one, and renamed it with a prefix.
        let unwrapped = |method: MethodRef| {
            if method.is_native() { method } else { prefixes::wrapped_method(class, method).unwrap_or(method) }
        };
        let fault = match class.inherited_method(name, descriptor).map(unwrapped) {
            Some(method) if method.is_native() => {
                binding::register(thread, method, entry.fnPtr.expose_provenance());
                // A JDK class's own `registerNatives` is expected to cover methods that have intrinsics: no warning.
                let is_jdks_own = thread.frames().next().is_some_and(|it| it.method().holder() == class);
                if !is_jdks_own && binding::is_intrinsic(method) {
                    let warning =
                        format!("Sunda warning: RegisterNatives does not displace the intrinsic for {method}\n");
                    thread.blocking(|| exit::print(true, &warning));
                }
                continue;
            }
            Some(_) => "is not declared as native",
            None => "name or signature does not match",
        };
        let descriptor = MethodDescriptor(descriptor);
        return throw!(
            thread,
            NoSuchMethod,
            "Method '{} {class}.{name}({})' {fault}",
            descriptor.result(),
            descriptor.parameter_list()
        );
    }
    Ok(Status(JNI_OK))
}

pub fn unregister_natives(thread: &mut Thread, class: ClassRef) -> Throws<Status> {
    for method in class.methods.iter().filter(|method| method.is_native()) {
        binding::register(thread, method, 0);
    }
    Ok(Status(JNI_OK))
}
