//! `java.lang.Module`: the JDK tells the VM of each module, and of what it reads and exports.

use super::loaders::internal_name;
use crate::classfile::Name;
use crate::heap::ObjRef;
use crate::metadata::{Loader, LoaderRef, Module, ModuleRef, Package};
use crate::mirror::class::{self, MODULE_LOADER, MODULE_NAME};
use crate::mirror::string::{self, STRING};
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Local, Thread, Throws, throw};
use parking_lot::Mutex;
use std::sync::Arc;

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/lang/Module" {
        native "defineModule0" "" => define;
        native "addReads0" "" => add_reads;
        native "addExports0" "" => export;
        native "addExportsToAll0" "" => export_to_all;
        native "addExportsToAllUnnamed0" "" => export_to_unnamed;
    }
    "jdk/internal/loader/BootLoader" {
        native "setBootLoaderUnnamedModule0" "" => set_boot_unnamed_module;
    }
};

fn define(
    thread: &mut Thread,
    object: Local,
    is_open: bool,
    version: Option<Local>,
    location: Option<Local>,
    packages: Option<Local>,
) -> Throws<()> {
    static DEFINING: Mutex<()> = Mutex::new(());
    let Some(name) = MODULE_NAME.get(object.get(thread)).map(string::to_rust) else {
        return throw!(thread, IllegalArgument, "Module name cannot be null");
    };
    let loader = class::loader_of(MODULE_LOADER.get(object.get(thread)));
    if name == "java.base" && !loader.is_boot() {
        return throw!(thread, IllegalArgument, "Class loader must be the boot class loader");
    }
    let packages = package_names(thread, loader, packages)?;
    let is_base = name == "java.base" && Module::base().object().is_none();
    let defining = DEFINING.lock();
    if let Some(conflict) = conflict(loader, &name, &packages).filter(|_| !is_base) {
        drop(defining);
        return throw!(thread, IllegalState, "{conflict}");
    }
    let texts = [version, location].map(|text| text.map(|text| string::to_rust(text.get(thread))));
    record(thread, object.get(thread), name, is_open, texts, packages.into_iter());
    Ok(())
}

/// Creates the VM's record of a module. The caller has ruled out conflicts with the loader's other modules.
pub(super) fn record(
    thread: &Thread,
    object: ObjRef,
    name: String,
    is_open: bool,
    [version, location]: [Option<String>; 2],
    packages: impl Iterator<Item = Vec<u8>>,
) -> ModuleRef {
    let (loader, is_base) = (class::loader_of(MODULE_LOADER.get(object)), name == "java.base");
    let module = if is_base { Module::base() } else { Module::new(loader.arena, Some(name), is_open) };
    for (cell, text) in [(&module.version, version), (&module.location, location)] {
        text.map(|text| cell.get_or_init(|| text));
    }
    // Until `java.base` is bound, it counts as owning every package, so it is bound after its packages are added. Any
    // other module must be bound to its object before it can have classes.
    if !is_base {
        class::bind_module(module, object);
    }
    loader.add_packages(packages, module);
    if is_base {
        class::bind_boot_module(thread, module, object);
    }
    module
}

fn package_names(thread: &mut Thread, loader: LoaderRef, array: Option<Local>) -> Throws<Vec<Vec<u8>>> {
    let items = array.and_then(|array| array.get(thread).ref_array()).into_iter().flat_map(|array| array.iter());
    let items = items.map(|item| item.filter(|&item| STRING.is_instance(item)));
    let names = items.map(|item| Some(internal_name(item?))).collect::<Option<Vec<_>>>();
    let Some(names) = names else { return throw!(thread, IllegalArgument, "Bad package name") };
    let is_reserved = |name: &&Vec<u8>| *name == b"java" || name.starts_with(b"java/");
    match (!class::is_privileged(thread, loader)).then(|| names.iter().find(is_reserved)).flatten() {
        Some(name) => {
            let loader = crate::method_area::describe_loader(thread, loader);
            let name = Name(name).dotted();
            throw!(
                thread,
                IllegalArgument,
                "Class loader (instance of): {loader} tried to define prohibited package name: {name}"
            )
        }
        None => Ok(names),
    }
}

/// Why `loader` cannot have another module with this name and these packages.
fn conflict(loader: LoaderRef, name: &str, packages: &[Vec<u8>]) -> Option<String> {
    if loader.arena.has_module(name) {
        return Some(format!("Module {name} is already defined"));
    }
    let mut unnamed = loader.arena.classes();
    unnamed.retain(|class| class.module == loader.unnamed_module && !class.is_array());
    let unnamed: rustc_hash::FxHashSet<_> = unnamed.iter().map(|class| class.name.package()).collect();
    packages.iter().map(|package| Name(package)).find_map(|package| {
        let owner = match loader.module_of(package).and_then(|module| module.name.as_ref()) {
            Some(other) => format!("another module, {other},"),
            None => unnamed.contains(&package).then(|| "the unnamed module".to_owned())?,
        };
        Some(format!("Package {package} for module {name} is already in {owner} defined to the class loader"))
    })
}

fn set_boot_unnamed_module(thread: &mut Thread, object: Local) -> Throws<()> {
    class::bind_boot_module(thread, Loader::boot().unnamed_module, object.get(thread));
    Ok(())
}

fn module_of(thread: &mut Thread, object: Local) -> Throws<ModuleRef> {
    class::module_of(object.get(thread)).map_or_else(|| throw!(thread, IllegalArgument, "module is invalid"), Ok)
}

fn add_reads(thread: &mut Thread, from: Local, to: Option<Local>) -> Throws<()> {
    let (from, to) = (module_of(thread, from)?, to.map(|to| module_of(thread, to)).transpose()?);
    from.add_reads(to);
    Ok(())
}

/// `None` for a package of an unnamed module, which exports everything already.
fn package_of(thread: &mut Thread, object: Local, name: Local) -> Throws<Option<Arc<Package>>> {
    let module = module_of(thread, object)?;
    let Some(module_name) = &module.name else { return Ok(None) };
    let name = internal_name(name.get(thread));
    match class::loader_of(MODULE_LOADER.get(object.get(thread))).package(Name(&name)) {
        Some(package) if package.module == module => Ok(Some(package)),
        _ => throw!(thread, IllegalArgument, "Package {} not found in module {module_name}", Name(&name)),
    }
}

fn export(thread: &mut Thread, from: Local, package: Local, to: Local) -> Throws<()> {
    let to = module_of(thread, to)?;
    package_of(thread, from, package)?.inspect(|package| package.export_to(to));
    Ok(())
}

fn export_to_all(thread: &mut Thread, from: Local, package: Local) -> Throws<()> {
    package_of(thread, from, package)?.inspect(|package| package.export_to_all());
    Ok(())
}

fn export_to_unnamed(thread: &mut Thread, from: Local, package: Local) -> Throws<()> {
    package_of(thread, from, package)?.inspect(|package| package.export_to_unnamed());
    Ok(())
}
