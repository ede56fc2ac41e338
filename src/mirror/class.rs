//! `Class`, `ClassLoader` and `Module` objects, the records behind them, and the classes of arrays and primitives.

use super::{Object, known_classes, known_fields};
use crate::classfile::Type;
use crate::heap::{Element, ObjRef, Root};
use crate::metadata::{Class, ClassRef, ClassVersion, DefineError, INJECTED_REFERENCES, Loader, LoaderRef, MethodRef};
use crate::metadata::{Module, ModuleRef, Ref, Shape, VM_WORD};
use crate::thread::{Local, Shortage, Thread, Throws, Value, callbacks, throw};
use parking_lot::Mutex;
use std::sync::OnceLock;

known_classes! {
    pub OBJECT = "java/lang/Object";
    pub CLASS = "java/lang/Class";
    pub CLONEABLE = "java/lang/Cloneable";
    SERIALIZABLE = "java/io/Serializable";
}

known_fields! {
    "java/lang/Class" {
        CLASS_LOADER: Object = "classLoader";
        pub MODULE: Object = "module";
        COMPONENT_TYPE: Object = "componentType";
        pub CLASS_DATA: Object = "classData";
        MODIFIERS: u16 = "modifiers";
        PRIMITIVE: u8 = "primitive";
        PROTECTION_DOMAIN: Object = "protectionDomain";
        SIGNERS: Object = "signers";
    }
    "java/lang/ClassLoader" {
        pub PARENT: Object = "parent";
        UNNAMED_MODULE: Object = "unnamedModule";
    }
    "java/lang/Module" {
        pub MODULE_NAME: Object = "name";
        pub MODULE_LOADER: Object = "loader";
    }
}

/// The `java.lang.Class` of a class. The result is good for as long as the class is loaded, and does not keep it so.
#[inline]
pub fn mirror(class: ClassRef) -> Local {
    Local::of_root(class.mirror).expect("a class has its mirror before it is used")
}

/// A mirror for a new class, in the old generation. It is null for the classes that load before `java.lang.Class`,
/// which get theirs from [`finish_bootstrap`]. It is rooted in the current segment,
/// and no safepoint follows its allocation.
pub fn new_mirror(thread: &mut Thread, class: ClassRef, protection_domain: Option<Local>) -> Throws<Ref> {
    let Some(class_class) = CLASS.if_loaded() else { return Ok(Ref::NULL) };
    let local = thread.new_mirror(class_class, class)?;
    let mirror = local.get(thread);
    CLASS_LOADER.set(mirror, class.loader.object.and_then(|root| root.get(thread)));
    MODULE.set(mirror, class.module.object().and_then(|root| root.get(thread)));
    COMPONENT_TYPE.set(mirror, class.component.and_then(|component| component.mirror.get(thread)));
    mirror.set_ref(protection_domain_offset(), protection_domain.map(|domain| domain.get(thread)));
    if MODIFIERS.exists() {
        MODIFIERS.set(mirror, modifiers(class));
        PRIMITIVE.set(mirror, class.is_primitive().into());
    }
    Ok(mirror.compressed())
}

fn protection_domain_offset() -> crate::metadata::FieldOffset {
    if PROTECTION_DOMAIN.exists() { PROTECTION_DOMAIN.offset() } else { INJECTED_REFERENCES[0] }
}

pub fn protection_domain(mirror: ObjRef<'_>) -> Option<ObjRef<'_>> {
    mirror.get_ref(protection_domain_offset())
}

/// Where a mirror keeps its signers. Some JDKs leave that to the VM.
pub fn signers_offset() -> crate::metadata::FieldOffset {
    if SIGNERS.exists() { SIGNERS.offset() } else { INJECTED_REFERENCES[1] }
}

pub fn signers(mirror: ObjRef<'_>) -> Option<ObjRef<'_>> {
    mirror.get_ref(signers_offset())
}

/// What `Class.getModifiers` gives: a member class has its flags in the `InnerClasses` attribute.
#[inline]
pub fn modifiers(class: ClassRef) -> u16 {
    *class.modifiers.get_or_init(|| read_modifiers(class))
}

fn read_modifiers(class: ClassRef) -> u16 {
    use crate::classfile::Access;
    if class.is_array() {
        let visibility = modifiers(class.element()) & (Access::PUBLIC | Access::PRIVATE | Access::PROTECTED).bits();
        return visibility | (Access::ABSTRACT | Access::FINAL).bits();
    }
    let file = &class.file;
    let own = file.attributes.inner_classes(&file.pool).find(|row| file.pool.class_name(row.inner) == file.name());
    own.map_or(class.access, |row| row.access).bits() & 0x761f
}

/// By the letter of the type's descriptor.
static PRIMITIVES: [OnceLock<ClassRef>; 26] = [const { OnceLock::new() }; 26];

#[inline(always)]
fn primitive_cell(ty: Type) -> &'static OnceLock<ClassRef> {
    &PRIMITIVES[usize::from(ty as u8 - b'A')]
}

/// The class of a primitive type or of `void`.
#[inline(always)]
pub fn primitive(ty: Type) -> ClassRef {
    primitive_cell(ty).get().expect("boot makes the primitive classes")
}

/// Loads `java.lang.Class`, gives mirrors to the classes that came before it, and makes the primitive types.
pub fn finish_bootstrap(thread: &mut Thread) -> Throws<()> {
    CLASS.get(thread)?;
    for ty in Type::PRIMITIVES {
        let draft = Class::primitive(ty, Loader::boot(), Module::base()).map_err(|error| refuse(thread, error))?;
        primitive_cell(ty).get_or_init(|| draft.commit(Ref::NULL));
    }
    for class in Loader::boot().arena.classes() {
        class.mirror.store(new_mirror(thread, class, None)?);
    }
    Ok(())
}

fn refuse(thread: &mut Thread, _: DefineError) -> crate::thread::Thrown {
    (callbacks().out_of_memory)(thread, Shortage::Metaspace)
}

/// The class of arrays of `component`, which is not `void`.
#[inline(always)]
pub fn array_class(thread: &mut Thread, component: ClassRef) -> Throws<ClassRef> {
    component.array_class.get().copied().map_or_else(|| create_array_class(thread, component), Ok)
}

#[cold]
fn create_array_class(thread: &mut Thread, component: ClassRef) -> Throws<ClassRef> {
    if component.is_array() && crate::classfile::FieldType(component.name).dimensions() >= 255 {
        return throw!(thread, IllegalArgument, "an array type has at most 255 dimensions");
    }
    let object = OBJECT.get(thread)?;
    let interfaces = [CLONEABLE.get(thread)?, SERIALIZABLE.get(thread)?];
    let draft = Class::array(component, object, interfaces).map_err(|error| refuse(thread, error))?;
    // SAFETY: only the mirror keeps the class, and the draft is committed as soon as there is one.
    let mirror = thread.scope(|thread| new_mirror(thread, unsafe { draft.class() }, None))?;
    static CREATING: Mutex<()> = Mutex::new(());
    let _creating = CREATING.lock();
    if let Some(&class) = component.array_class.get() {
        draft.commit_alone(mirror);
        return Ok(class);
    }
    Ok(component.array_class.get_or_init(|| draft.commit(mirror)))
}

#[inline]
pub fn new_array(thread: &mut Thread, component: ClassRef, length: usize) -> Throws<Local> {
    let class = array_class(thread, component)?;
    thread.new_array(class, length)
}

/// An array of a primitive type, all of whose elements the caller is about to write.
#[inline]
pub fn array_to_fill(thread: &mut Thread, element: Type, length: usize) -> Throws<Local> {
    let class = array_class(thread, primitive(element))?;
    thread.new_array_to_fill(class, length)
}

/// An array of `component`, holding `items`, which are instances of it.
pub fn array_of(thread: &mut Thread, component: ClassRef, items: &[Option<Local>]) -> Throws<Local> {
    let array = new_array(thread, component, items.len())?;
    let elements = array.get(thread).ref_array().expect("an array of references");
    for (index, item) in items.iter().enumerate() {
        elements.set(index, item.map(|item| item.get(thread)));
    }
    Ok(array)
}

/// A `Class[]`.
pub fn mirrors_of(thread: &mut Thread, classes: &[ClassRef]) -> Throws<Local> {
    CLASS.array_of(thread, &classes.iter().map(|class| Some(mirror(class))).collect::<Vec<_>>())
}

#[inline]
pub fn primitive_array<T: Element>(thread: &mut Thread, values: &[T]) -> Throws<Local> {
    let array = array_to_fill(thread, T::TYPE, values.len())?;
    array.get(thread).array().expect("an array of T").write(0, values);
    Ok(array)
}

/// A `byte[]`.
#[inline]
pub fn byte_array(thread: &mut Thread, bytes: &[u8]) -> Throws<Local> {
    let array = array_to_fill(thread, Type::Byte, bytes.len())?;
    array.get(thread).array::<i8>().expect("an array of bytes").write_bytes(0, bytes);
    Ok(array)
}

/// `multianewarray`: an array of `class` with one level for each of `lengths`.
pub fn new_multi_array(thread: &mut Thread, class: ClassRef, lengths: &[usize]) -> Throws<Local> {
    let array = thread.new_array(class, lengths[0])?;
    if let Some(component) = class.component.filter(|_| lengths.len() > 1) {
        for index in 0..lengths[0] {
            thread.scope(|thread| {
                let row = new_multi_array(thread, component, &lengths[1..])?;
                array.get(thread).ref_array().expect("an array of arrays").set(index, Some(row.get(thread)));
                Ok(())
            })?;
        }
    }
    Ok(array)
}

/// Makes an instance of the constructor's class, which is initialized and concrete.
pub fn construct(thread: &mut Thread, constructor: MethodRef, arguments: &[Value]) -> Throws<Local> {
    super::known::construct(thread, constructor, arguments)
}

/// The record of a `ClassLoader`, or of the boot loader for null.
pub fn loader_of(object: Option<ObjRef>) -> LoaderRef {
    static CREATING: Mutex<()> = Mutex::new(());
    let Some(object) = object.filter(|object| object.class().layout.shape == Shape::Loader) else {
        return Loader::boot();
    };
    // SAFETY: the word is null or the record made below, which this object keeps alive.
    let existing = || unsafe { (object.get::<i64>(VM_WORD) as *const Loader).as_ref() };
    existing().unwrap_or_else(|| {
        // A cloned `ClassLoader` uses its original's record.
        // It shares the original's unnamed module, which refers only to the original.
        let original = UNNAMED_MODULE.get(object).and_then(|module| MODULE_LOADER.get(module));
        if original.is_some_and(|original| original != object) {
            return loader_of(original);
        }
        let class = object.class();
        let is_one_of = |names: &[&str]| class.loader.is_boot() && names.iter().any(|&name| class.name == name);
        let parent = is_one_of(&["jdk/internal/reflect/DelegatingClassLoader"]).then(|| loader_of(PARENT.get(object)));
        let _creating = CREATING.lock();
        existing().unwrap_or_else(|| {
            let loader = Loader::new(object.compressed());
            if let Some(parent) = parent {
                _ = loader.stands_in_for.set(parent);
            }
            if let Some(module) = UNNAMED_MODULE.get(object) {
                bind_module(loader.unnamed_module, module);
            }
            object.set(VM_WORD, std::ptr::from_ref(loader).expose_provenance() as i64);
            loader.arena.set_pinned(is_one_of(&[PLATFORM_LOADER, "jdk/internal/loader/ClassLoaders$AppClassLoader"]));
            loader
        })
    })
}

const PLATFORM_LOADER: &str = "jdk/internal/loader/ClassLoaders$PlatformClassLoader";

/// Whether this is the boot or the platform loader.
pub fn is_privileged(thread: &Thread, loader: LoaderRef) -> bool {
    let class = loader.object.and_then(|root| root.get(thread)).map(ObjRef::class);
    class.is_none_or(|class| class.loader.is_boot() && class.name == PLATFORM_LOADER)
}

/// Ties a `java.lang.Module` to its record.
pub fn bind_module(module: ModuleRef, object: ObjRef) {
    module.set_object(object.compressed());
    object.set(VM_WORD, std::ptr::from_ref(module).expose_provenance() as i64);
}

/// As [`bind_module`], for a module of the boot loader that may already have classes.
pub fn bind_boot_module(thread: &Thread, module: ModuleRef, object: ObjRef) {
    bind_module(module, object);
    let classes = Loader::boot().arena.classes().into_iter().filter(|class| class.module == module);
    for mirror in classes.filter_map(|class| class.mirror.get(thread)) {
        MODULE.set(mirror, Some(object));
    }
}

/// The record of a `java.lang.Module`. `None` for a named one that has not been defined.
pub fn module_of(object: ObjRef) -> Option<ModuleRef> {
    // SAFETY: the word is null or was written by `bind_module`, and the object keeps the record's loader alive.
    let bound = unsafe { (object.get::<i64>(VM_WORD) as *const Module).as_ref() };
    bound.or_else(|| MODULE_NAME.get(object).is_none().then(|| loader_of(MODULE_LOADER.get(object)).unnamed_module))
}

/// Keeps the classes of a captured stack's methods loaded until the current segment ends,
/// even if that stack's thread resumes.
pub fn keep_loaded<'a, T: 'a>(thread: &Thread, frames: impl IntoIterator<Item = &'a (MethodRef, T)>) {
    for (method, _) in frames {
        keep_version(thread, method.version());
    }
}

/// Keeps a version of a class loaded until the current segment ends.
pub fn keep_version(thread: &Thread, version: ClassVersion) -> ClassVersion {
    if !version.is_permanent() {
        thread.local(mirror(version.record()).get(thread));
    }
    version
}

/// The class's newest version, which stays loaded until the current segment ends.
pub fn newest_version(thread: &Thread, class: ClassRef) -> ClassVersion {
    let version = class.newest_version();
    if version.is_first() { version } else { keep_version(thread, version) }
}
