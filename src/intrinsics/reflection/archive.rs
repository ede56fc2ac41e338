//! The natives of HotSpot's class archive. Sunda's start-up cache has only objects, which are in place before Java runs.

use super::loaders::internal_name;
use super::modules;
use crate::classfile::Name;
use crate::heap::ObjRef;
use crate::metadata::{Module, ModuleRef};
use crate::mirror::class::{self, MODULE_LOADER, MODULE_NAME};
use crate::mirror::{Object, known_classes, known_fields, known_methods, string};
use crate::native::intrinsic::{Group, intrinsics};
use crate::settings::options;
use crate::thread::{Local, Thread, Throws, args, throw};

pub const INTRINSICS: &[Group] = intrinsics! {
    "jdk/internal/misc/CDS" {
        leaf "isDumpingClassList0" "" => |_: &Thread| Some(false);
        leaf "isDumpingArchive0" "" => |_: &Thread| Some(false);
        leaf "isSharingEnabled0" "" => |_: &Thread| Some(false);
        leaf "needsClassInitBarrier0" "" => |_: &Thread| Some(false);
        leaf "getCDSConfigStatus" "" => |_: &Thread| Some(0i32);
        leaf "getRandomSeedForDumping" "" => |_: &Thread| Some(0i64);
        leaf "initializeFromArchive" "" => |_: &Thread| Some(());
        native "defineArchivedModules" "" => define_modules;
        native "dumpClassList" "" => dump;
        native "dumpDynamicArchive" "" => dump;
    }
};

known_classes! { ARCHIVE = "jdk/internal/module/ArchivedBootLayer"; }

known_fields! {
    "jdk/internal/module/ArchivedBootLayer" { ARCHIVED: Object = "archivedBootLayer"; LAYER: Object = "bootLayer"; }
    "java/lang/ModuleLayer" { MODULES: Object = "nameToModule"; }
    "java/lang/Module" {
        DESCRIPTOR: Object = "descriptor";
        READS: Object = "reads";
        EXPORTED: Object = "exportedPackages";
        OPENED: Object = "openPackages";
    }
    "java/lang/module/ModuleDescriptor" { PACKAGES: Object = "packages"; VERSION: Object = "version"; OPEN: u8 = "open"; }
    "java/lang/module/ModuleDescriptor$Version" { VERSION_TEXT: Object = "version"; }
    "java/util/HashSet" { SET_MAP: Object = "map"; }
    "java/util/HashMap" { TABLE: Object = "table"; }
    "java/util/HashMap$Node" { KEY: Object = "key"; VALUE: Object = "value"; NEXT: Object = "next"; }
    "java/util/ImmutableCollections$Set12" { FIRST: Object = "e0"; SECOND: Object = "e1"; }
    "java/util/ImmutableCollections$SetN" { ELEMENTS: Object = "elements"; }
}

known_methods! {
    "jdk/internal/module/ModuleBootstrap" {
        ADD_READS = "addExtraReads" "";
        ADD_EXPORTS = "addExtraExportsAndOpens" "";
        ADD_NATIVE_ACCESS = "addEnableNativeAccess" "(Ljava/lang/ModuleLayer;)V";
    }
}

fn dump(thread: &mut Thread, _file: Option<Local>) -> Throws<()> {
    throw!(thread, UnsupportedOperation, "Sunda does not write class archives")
}

/// Registers the modules of a boot layer restored from the cache. Then applies the module options, which the JDK skips
/// for an archived layer.
fn define_modules(thread: &mut Thread, _platform: Option<Local>, _application: Option<Local>) -> Throws<()> {
    let layer = ARCHIVE.statics(thread).and_then(|statics| LAYER.get(ARCHIVED.get(statics)?));
    let Some(layer) = layer.filter(|_| Module::base().object().is_none()) else {
        return throw!(thread, IllegalState, "there is no boot layer to restore");
    };
    let objects = entries(MODULES.get(layer)).filter_map(|(_, module)| module);
    let defined: Vec<_> = objects.filter_map(|object| Some((object, define(thread, object)?))).collect();
    defined.into_iter().for_each(|(object, module)| connect(object, module));

    let layer = thread.local(layer);
    if options().properties.iter().any(|(key, _)| key.as_encoded_bytes().starts_with(b"jdk.module.")) {
        adjust_boot_layer(thread, layer)?;
        ADD_NATIVE_ACCESS.call(thread, args![layer])?;
    }
    Ok(())
}

/// Applies `--add-reads`, `--add-exports` and `--add-opens`, and removes their system properties.
pub fn adjust_boot_layer(thread: &mut Thread, layer: Local) -> Throws<()> {
    [&ADD_READS, &ADD_EXPORTS].into_iter().try_for_each(|method| method.call(thread, args![layer]).map(drop))
}

fn define(thread: &Thread, object: ObjRef) -> Option<ModuleRef> {
    let (name, descriptor) = (string::to_rust(MODULE_NAME.get(object)?), DESCRIPTOR.get(object)?);
    let version = VERSION.get(descriptor).and_then(|version| VERSION_TEXT.get(version)).map(string::to_rust);
    let packages = members(PACKAGES.get(descriptor)).filter(|&name| string::STRING.is_instance(name));
    let packages = packages.map(internal_name);
    let location = Some(format!("jrt:/{name}"));
    Some(modules::record(thread, object, name, OPEN.get(descriptor) != 0, [version, location], packages))
}

fn connect(object: ObjRef, module: ModuleRef) {
    members(READS.get(object)).for_each(|other| module.add_reads(class::module_of(other)));
    let loader = class::loader_of(MODULE_LOADER.get(object));
    for (name, targets) in entries(EXPORTED.get(object)).chain(entries(OPENED.get(object))) {
        let Some(package) = loader.package(Name(&internal_name(name))) else { continue };
        for target in members(targets).filter(|target| target.class() == object.class()) {
            // The only unnamed target is the JDK's placeholder for "all modules".
            match MODULE_NAME.get(target).and_then(|_| class::module_of(target)) {
                Some(target) => package.export_to(target),
                None => package.export_to_all(),
            }
        }
    }
}

/// The keys and values of a `HashMap`. The nodes of a tree bin are chained too.
fn entries(map: Option<ObjRef<'_>>) -> impl Iterator<Item = (ObjRef<'_>, Option<ObjRef<'_>>)> {
    let bins = map.and_then(|map| TABLE.get(map)?.ref_array()).into_iter().flat_map(|table| table.iter());
    let nodes = bins.flat_map(|first| std::iter::successors(first, |&node| NEXT.get(node)));
    nodes.filter_map(|node| Some((KEY.get(node)?, VALUE.get(node))))
}

/// The elements of a `HashSet` or a `Set.of`. A `Set12` with one element also yields the sentinel in its empty field.
fn members(set: Option<ObjRef<'_>>) -> impl Iterator<Item = ObjRef<'_>> {
    let of_class = |name: &str| set.filter(|set| set.class().name == name);
    let hashed = entries(of_class("java/util/HashSet").and_then(|set| SET_MAP.get(set))).map(|(key, _)| key);
    let two = of_class("java/util/ImmutableCollections$Set12").map(|set| [FIRST.get(set), SECOND.get(set)]);
    let many = of_class("java/util/ImmutableCollections$SetN").and_then(|set| ELEMENTS.get(set)?.ref_array());
    hashed.chain(two.into_iter().flatten().chain(many.into_iter().flat_map(|array| array.iter())).flatten())
}
