//! Defining and finding classes, for `ClassLoader`, `BootLoader` and `Class.forName`.

use crate::classfile::Name;
use crate::heap::ObjRef;
use crate::intrinsics::Export;
use crate::metadata::{ClassRef, Loader, LoaderRef};
use crate::method_area::{self, Hidden, Origin, access, boot_source, initialize, link};
use crate::mirror::{class, string};
use crate::native::boundary::{CPointer, scoped};
use crate::native::intrinsic::{Group, intrinsics};
use crate::native::jni::new_direct_buffer;
use crate::settings::jdk;
use crate::thread::{Exception, Local, Thread, Throws, throw};

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/lang/ClassLoader" {
        native "findLoadedClass0" "" => find_loaded;
    }
    "jdk/internal/loader/BootLoader" {
        native "getSystemPackageNames" "" => package_names;
        native "getSystemPackageLocation" "" => package_location;
    }
    "jdk/internal/jimage/NativeImageBuffer" {
        native "getNativeMap" "" => mapped_image;
    }
};

pub const EXPORTS: &[Export] = &[
    ("JVM_DefineClassWithSource", scoped(&define)),
    ("JVM_LookupDefineClass", scoped(&define_for_lookup)),
    ("JVM_FindClassFromBootLoader", scoped(&find_in_boot_loader)),
    ("JVM_FindClassFromCaller", scoped(&for_name)),
    ("JVM_FindClassFromClass", scoped(&find_from_class)),
];

// The flags of `JVM_LookupDefineClass`.
const NESTMATE: i32 = 1;
const HIDDEN: i32 = 2;
const STRONG: i32 = 4;
const PRIVILEGED: i32 = 8;

/// Lends the class library the VM's mapping of the module image. For any other path it maps the file itself.
fn mapped_image(thread: &mut Thread, path: Option<Local>) -> Throws<Option<Local>> {
    let path = path.map(|path| string::to_rust(path.get(thread)));
    let Some(bytes) = path.and_then(|path| jdk().image.bytes_if_at(path.as_ref())) else { return Ok(None) };
    // SAFETY: the mapping is never removed, and the class library only reads it.
    unsafe { new_direct_buffer(thread, bytes.as_ptr().cast_mut(), bytes.len() as i64) }.map(Some)
}

fn loader_of(thread: &Thread, loader: Option<Local>) -> LoaderRef {
    class::loader_of(loader.map(|loader| loader.get(thread)))
}

/// A name in internal form, from a `String` with dots.
pub(super) fn internal_name(dotted: ObjRef) -> Vec<u8> {
    Name(&string::text(dotted).encode()).with_slashes()
}

fn define_copy(thread: &mut Thread, (bytes, length): (CPointer<u8>, i32), origin: Origin) -> Throws<ClassRef> {
    // SAFETY: libjava passes a buffer of that length, which lasts for the call.
    let bytes = if length > 0 { unsafe { std::slice::from_raw_parts(bytes.get(), length as usize) } } else { &[] };
    method_area::define(thread, bytes.to_vec().into(), origin)
}

fn define(
    thread: &mut Thread,
    name: Option<Name>,
    loader: Option<Local>,
    bytes: CPointer<u8>,
    length: i32,
    protection_domain: Option<Local>,
    source: Option<Name>,
) -> Throws<ClassRef> {
    let (mut origin, source) = (Origin::new(loader_of(thread, loader), name), source.map(Name::text));
    (origin.protection_domain, origin.source) = (protection_domain, source.as_deref());
    define_copy(thread, (bytes, length), origin)
}

#[expect(clippy::too_many_arguments, reason = "libjava's signature")]
fn define_for_lookup(
    thread: &mut Thread,
    lookup: ClassRef,
    name: Option<Name>,
    bytes: CPointer<u8>,
    length: i32,
    protection_domain: Option<Local>,
    initializes: bool,
    flags: i32,
    class_data: Option<Local>,
) -> Throws<ClassRef> {
    if flags & HIDDEN == 0 && (flags != STRONG || class_data.is_some()) {
        return throw!(thread, IllegalArgument, "class data, or the flags {flags:#x}, need a hidden class");
    }
    let nest_host = (flags & NESTMATE != 0).then(|| access::nest_host(thread, lookup)).transpose()?;
    let (is_strong, is_privileged) = (flags & STRONG != 0, flags & PRIVILEGED != 0);
    let mut origin = Origin::new(lookup.loader, name);
    (origin.protection_domain, origin.source) = (protection_domain, Some("__JVM_LookupDefineClass__"));
    origin.hidden = (flags & HIDDEN != 0).then_some(Hidden { is_strong, is_privileged, nest_host, class_data });
    let class = define_copy(thread, (bytes, length), origin)?;
    if initializes { initialize(thread, class) } else { link(thread, class) }.map(|()| class)
}

fn find_in_boot_loader(thread: &mut Thread, name: Option<Name>) -> Throws<Option<ClassRef>> {
    name.map_or(Ok(None), |name| method_area::find(thread, Loader::boot(), name))
}

fn for_name(thread: &mut Thread, name: Name, initializes: bool, loader: Option<Local>) -> Throws<ClassRef> {
    method_area::check_length(thread, name, Exception::ClassNotFound)?;
    match method_area::find(thread, loader_of(thread, loader), name)? {
        Some(class) if initializes => initialize(thread, class).map(|()| class),
        Some(class) => Ok(class),
        None => throw!(thread, ClassNotFound, "{name}"),
    }
}

fn find_from_class(thread: &mut Thread, name: Name, initializes: bool, from: Option<ClassRef>) -> Throws<ClassRef> {
    let class = method_area::load(thread, from.map_or(Loader::boot(), |from| from.loader), name)?;
    if initializes { initialize(thread, class).map(|()| class) } else { Ok(class) }
}

fn find_loaded(thread: &mut Thread, loader: Local, name: Option<Local>) -> Throws<Option<ClassRef>> {
    let Some(name) = name.map(|name| internal_name(name.get(thread))) else { return Ok(None) };
    method_area::find_loaded(thread, loader_of(thread, Some(loader)), Name(&name))
}

fn package_names(thread: &mut Thread) -> Throws<Local> {
    string::array(thread, boot_source::packages().iter().map(|name| Name(name).text()))
}

fn package_location(thread: &mut Thread, name: Local) -> Throws<Option<Local>> {
    let location = boot_source::package_location(Name(&string::text(name.get(thread)).encode()));
    location.map(|location| string::new(thread, &location)).transpose()
}
