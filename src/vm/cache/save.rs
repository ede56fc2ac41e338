//! Choosing what goes into the cache.
//!
//! If a static field refers to a cached object, it must refer to that same object after a restore. So the field's class
//! must either have all its statics saved, or be known to fetch the object from the cache. If any other class has such
//! a field, no cache is written.

use super::entry::{Entry, Word};
use crate::classfile::Type;
use crate::heap::snapshot::Capture;
use crate::heap::{ObjRef, Root};
use crate::log::{self, Topic};
use crate::metadata::{ClassRef, FieldOffset, Loader, MIRROR_BYTES, Shape, VM_WORD};
use crate::mirror::class::{MODULE_LOADER, MODULE_NAME};
use crate::mirror::intern::is_interned;
use crate::mirror::string::{self, STRING};
use crate::mirror::{known_classes, known_methods};
use crate::thread::{Local, Thread, args};
use std::ops::Range;

known_classes! { MODULE = "java/lang/Module"; }
known_methods! { "jdk/internal/module/ArchivedBootLayer" { ARCHIVE = "archive" "(Ljava/lang/ModuleLayer;)V"; } }

/// The static fields in which the JDK looks for an archive's objects.
const ROOTS: &[(&str, &str)] = &[
    ("jdk/internal/module/ArchivedBootLayer", "archivedBootLayer"),
    ("jdk/internal/loader/ArchivedClassLoaders", "archivedClassLoaders"),
    ("java/lang/Module$ArchivedData", "archivedData"),
    ("java/lang/ModuleLayer", "EMPTY_LAYER"),
    ("java/lang/module/Configuration", "EMPTY_CONFIGURATION"),
    ("java/lang/Integer$IntegerCache", "archivedCache"),
    ("java/util/ImmutableCollections", "archivedObjects"),
];

/// Classes whose initializers set their own static fields from `ROOTS`.
const ROOT_READERS: &[&str] = &[
    "java/lang/Module",
    "java/lang/System",
    "jdk/internal/loader/BuiltinClassLoader",
    "jdk/internal/loader/ClassLoaders",
    // These are used only to build a module graph, so a run with the cache never needs them.
    "jdk/internal/module/ArchivedModuleGraph",
    "jdk/internal/module/Builder",
    "jdk/internal/module/ModuleLoaderMap$Mapper",
];

/// Classes whose statics are all saved. Their initializers only set their own fields, the same way in every run.
const PREINITIALIZED: &[&str] = &[
    "java/lang/Boolean",
    "java/lang/Byte",
    "java/lang/Character",
    "java/lang/Character$CharacterCache",
    "java/lang/CharacterDataLatin1",
    "java/lang/Double",
    "java/lang/Float",
    "java/lang/Integer",
    "java/lang/Math",
    "java/lang/String",
    "java/lang/StringConcatHelper",
    "java/lang/Thread$State",
    "java/lang/Throwable",
    "java/lang/module/ModuleDescriptor$Modifier",
    "java/lang/module/ModuleDescriptor$Requires$Modifier",
    "java/lang/reflect/AccessFlag",
    "java/lang/reflect/AccessFlag$Location",
    "java/lang/reflect/ClassFileFormatVersion",
    "java/nio/ByteOrder",
    "java/nio/charset/CodingErrorAction",
    "java/util/ArrayList",
    "java/util/Collections",
    "java/util/HashSet",
    "java/util/Optional",
    "java/util/Properties",
    "java/util/concurrent/atomic/AtomicInteger",
    "jdk/internal/misc/Unsafe",
    "jdk/internal/module/ModuleLoaderMap$Modules",
    "jdk/internal/util/DecimalDigits",
    "jdk/internal/util/Preconditions",
];

/// Fields that are not saved, because they are specific to this run or the JDK sets them again.
const OMITTED: &[(&str, &str)] =
    &[("jdk/internal/loader/BuiltinClassLoader", "ucp"), ("java/lang/ClassLoader", "classLoaderValueMap")];

fn loaded(name: &str) -> Option<ClassRef> {
    Loader::boot().find(name.into())
}

fn statics<'t>(thread: &'t Thread, class: ClassRef) -> ObjRef<'t> {
    class.mirror.get(thread).expect("a loaded class has its mirror")
}

/// The entry and the class files. `None` if the graph is not one that can be restored.
pub fn capture(thread: &mut Thread, layer: Local) -> Option<(Vec<u8>, Vec<u8>)> {
    // JDK 25 calls `archive` itself only if the VM says that it is dumping a CDS archive.
    ARCHIVE.call(thread, args![layer]).map_err(|_| thread.clear_exception()).ok()?;

    let thread = &*thread;
    let mut capture = Capture::default();
    let (mut references, mut primitives) = (Vec::new(), Vec::new());
    let preinitialized: Vec<_> =
        PREINITIALIZED.iter().filter_map(|name| loaded(name)).filter(|c| c.is_initialized()).collect();
    let roots = ROOTS.iter().map(|&(class, field)| loaded(class)?.field_named(field.into()));
    let roots = roots.map(|field| field.map(|field| (field.holder(), field.offset.0))).collect::<Option<Vec<_>>>()?;
    let words = |&class: &ClassRef| (MIRROR_BYTES..class.layout.mirror_bytes).step_by(4).map(move |at| (class, at));
    for (class, offset) in roots.into_iter().chain(preinitialized.iter().flat_map(words)) {
        let holder = statics(thread, class);
        let index = capture.index_of(class);
        let (rows, value) = match class.layout.static_references.contains(&offset) {
            true => (&mut references, capture.add(holder.get_ref(FieldOffset(offset)))),
            false => (&mut primitives, holder.get::<i32>(FieldOffset(offset)) as u32),
        };
        if value != 0 {
            rows.push([index, offset, value].map(u32::to_ne_bytes));
        }
    }
    let preinitialized: Vec<_> =
        preinitialized.into_iter().map(|class| capture.index_of(class).to_ne_bytes()).collect();
    let objects: Vec<_> = capture.finish(omitted).into_iter().map(u32::to_ne_bytes).collect();
    if let Some(obstacle) = obstacle(thread, &capture) {
        log::write(Topic::ClassLoad, format_args!("no start-up cache, because of {obstacle}"));
        return None;
    }

    let strings = capture.objects.iter().filter(|&&object| is_interned_string(thread, object));
    let interned: Vec<Word> = strings.filter_map(|&string| capture.place_of(string)).map(u32::to_ne_bytes).collect();
    let mut instantiated: Vec<_> = capture.objects.iter().map(|object| object.class()).collect();
    let mut seen = rustc_hash::FxHashSet::default();
    instantiated.retain(|class| !class.is_array() && seen.insert(class.id));
    let instantiated: Vec<_> = instantiated.into_iter().map(|class| capture.index_of(class).to_ne_bytes()).collect();
    let copies = super::classes::copy();
    let entry = Entry {
        file_names: &copies.names,
        file_index: &copies.index,
        classes: &capture.classes.iter().map(|class| class.descriptor()).collect::<Vec<_>>().join(&b'\n'),
        instantiated: &instantiated,
        preinitialized: &preinitialized,
        references: &references,
        primitives: &primitives,
        interned: &interned,
        objects: &objects,
    };
    Some((entry.to_bytes(), copies.files))
}

fn omitted(object: ObjRef) -> Vec<Range<usize>> {
    let bytes = |offset: FieldOffset, ty: Type| offset.0 as usize..offset.0 as usize + ty.bytes();
    let field = |class: ClassRef, name: &str| class.field_named(name.into()).map(|field| bytes(field.offset, field.ty));
    let mut ranges = Vec::new();
    if object.class().layout.shape == Shape::Loader {
        ranges.push(bytes(VM_WORD, Type::Long));
        let own = OMITTED.iter().filter_map(|&(class, name)| Some((loaded(class)?, name)));
        ranges.extend(own.filter(|(class, _)| object.is_instance_of(class)).filter_map(|(c, name)| field(c, name)));
    } else if MODULE.is_instance(object) {
        ranges.push(bytes(VM_WORD, Type::Long));
        // The JDK's placeholder for all unnamed modules, on which `--enable-native-access` sets this field.
        let is_placeholder = MODULE_NAME.get(object).is_none() && MODULE_LOADER.get(object).is_none();
        if is_placeholder {
            ranges.extend(field(object.class(), "enableNativeAccess"));
        }
    }
    ranges
}

/// Names what cannot be cached, if anything: something that would make a restored VM differ from this one.
fn obstacle(thread: &Thread, capture: &Capture) -> Option<String> {
    let is_unsupported = |class: ClassRef| !class.loader.is_boot() || class.element().is_hidden;
    if let Some(class) = capture.classes.iter().find(|class| is_unsupported(class)) {
        return Some(class.to_string());
    }
    if super::has_assertions(&capture.classes) {
        return Some("assertions".into());
    }
    for &object in &capture.objects {
        if matches!(object.class().layout.shape, Shape::Reference(_)) {
            return Some(object.class().to_string());
        }
        // The JDK prints a warning about an incubator module as it builds the graph, which a restored VM would not.
        let name = MODULE.is_instance(object).then(|| MODULE_NAME.get(object)).flatten().map(string::to_rust);
        if name.as_ref().is_some_and(|name| name.starts_with("jdk.incubator.")) {
            return name;
        }
    }
    let known = || ROOTS.iter().map(|root| &root.0).chain(ROOT_READERS).chain(PREINITIALIZED);
    let (known, others): (Vec<_>, Vec<_>) =
        Loader::boot().arena.classes().into_iter().partition(|class| known().any(|&name| class.name == name));
    let static_values = |classes: Vec<ClassRef>| {
        let fields = classes.into_iter().flat_map(|class| &class.fields);
        let fields = fields.filter(|field| field.is_static() && field.ty == Type::Reference);
        fields.filter_map(|field| Some((field, statics(thread, field.holder()).get_ref(field.offset)?)))
    };
    // An object that a known class holds is safe. Other classes copy it from there, as `Throwable` does with the empty
    // list.
    let known_values: Vec<_> = static_values(known).map(|(_, value)| value).collect();
    let is_shared = |value| capture.place_of(value).is_some() && !known_values.contains(&value);
    let shared = static_values(others).filter(|&(_, value)| is_shared(value) && !is_interned_string(thread, value));
    let names: Vec<_> = shared.map(|(field, _)| format!("{}.{}", field.holder(), field.name)).collect();
    Some(names.join(", ")).filter(|names| !names.is_empty())
}

fn is_interned_string(thread: &Thread, object: ObjRef) -> bool {
    STRING.is_instance(object) && is_interned(thread, object)
}
