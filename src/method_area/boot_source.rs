//! Where the boot loader finds class files: patches, the JDK's module image, then the appended boot class path.

use crate::classfile::Name;
use crate::jdk::ClassPath;
use crate::metadata::{Loader, Module, ModuleRef};
use crate::settings::{jdk, options};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, OnceLock};

pub(super) struct Found {
    pub bytes: Cow<'static, [u8]>,
    /// `None` for the module image.
    pub path: Option<&'static Path>,
}

/// A class file of `java.base` from the start-up cache, with a checksum to detect damage.
pub struct CachedFile {
    pub bytes: &'static [u8],
    pub crc: u32,
}

/// The start-up cache's class files, by class name.
pub static CACHED: OnceLock<FxHashMap<&[u8], CachedFile>> = OnceLock::new();

static APPENDED: LazyLock<ClassPath> = LazyLock::new(|| ClassPath::new(&options().boot_append));
/// What agents have appended after that.
static ADDED: Mutex<Vec<&ClassPath>> = Mutex::new(Vec::new());
static PATCHES: LazyLock<Vec<(&str, ClassPath)>> =
    LazyLock::new(|| options().patches.iter().map(|(module, paths)| (&**module, ClassPath::new(paths))).collect());
/// Where the first class of each package on the appended path came from.
static APPENDED_PACKAGES: Mutex<BTreeMap<Vec<u8>, &Path>> = Mutex::new(BTreeMap::new());

/// The boot loader's named module for a package. Until the JDK defines `java.base`, that has every package.
pub(super) fn module_of(package: Name) -> Option<ModuleRef> {
    if Module::base().object().is_none() { Some(Module::base()) } else { Loader::boot().module_of(package) }
}

pub(super) fn find(name: Name) -> Option<Found> {
    if let Some(file) = CACHED.get().and_then(|all| all.get(name.0)).filter(|it| crc32fast::hash(it.bytes) == it.crc) {
        return Some(Found { bytes: file.bytes.into(), path: None });
    }
    let on_path = |(bytes, path): (Vec<u8>, _)| Found { bytes: bytes.into(), path: Some(path) };
    let Some(module) = module_of(name.package()).and_then(|module| module.name.as_deref()) else {
        let (bytes, path) =
            APPENDED.class(name.0).or_else(|| ADDED.lock().iter().find_map(|path| path.class(name.0)))?;
        APPENDED_PACKAGES.lock().entry(name.package().0.into()).or_insert(path);
        return Some(on_path((bytes, path)));
    };
    let patched = PATCHES.iter().filter(|patch| patch.0 == module).find_map(|patch| patch.1.class(name.0));
    patched.map(on_path).or_else(|| Some(Found { bytes: jdk().image.class(module.as_bytes(), name.0)?, path: None }))
}

/// Adds a folder or a jar to the end of the search.
pub fn append(entry: PathBuf) {
    ADDED.lock().push(Box::leak(Box::new(ClassPath::new(&[entry]))));
}

/// The packages that the boot loader has loaded classes of.
pub fn packages() -> BTreeSet<Vec<u8>> {
    let classes = Loader::boot().arena.classes().into_iter().filter(|class| !class.is_array());
    let names: BTreeSet<_> =
        classes.filter(|class| class.module.location.get().is_some()).map(|class| class.name.package().0).collect();
    let appended = APPENDED_PACKAGES.lock();
    names.into_iter().map(Vec::from).chain(appended.keys().cloned()).filter(|name| !name.is_empty()).collect()
}

/// If the boot loader has loaded a class of the package: its module's location, or its path.
pub fn package_location(package: Name) -> Option<String> {
    let Some(module) = module_of(package) else {
        return APPENDED_PACKAGES.lock().get(package.0).map(|path| path.display().to_string());
    };
    let has_class = Loader::boot().arena.classes().iter().any(|class| class.name.package() == package);
    module.location.get().filter(|_| has_class).cloned()
}
