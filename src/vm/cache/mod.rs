//! The start-up cache: the module graph, as the JDK leaves it on a boot without module options.
//!
//! The first run saves it, and later ones put it in their heap before any Java runs. The JDK finds it through the
//! static fields that it keeps for HotSpot's archive. Whatever is wrong with the cache, the VM boots without it.

mod classes;
pub mod entry;
mod file;
mod restore;
mod save;

use crate::metadata::ClassRef;
use crate::mirror::{Object, known_classes, known_fields, known_methods, string};
use crate::settings::options;
use crate::thread::{Thread, Throws, args};

use entry::Entry;
use file::Key;

known_classes! { SYSTEM = "java/lang/System"; }
known_fields! { "java/lang/System" { BOOT_LAYER: Object = "bootLayer"; } }
known_methods! {
    "java/lang/System" {
        CLEAR_PROPERTY = "clearProperty" "";
        SET_PROPERTY = "setProperty" "";
        REPORT = "logInitException" "";
    }
}

/// The prefixes of the options that only adjust a finished module graph. `CDS.defineArchivedModules` applies them to a
/// restored graph, as the JDK does to a new one.
const ADJUSTMENTS: [&str; 5] = ["addreads.", "addexports.", "addopens.", "enable.native.access.", "illegal.native."];

/// `None` if the options call for another graph, or for no cache.
fn key() -> Option<Key> {
    let is_plain = module_options().all(|(name, _)| ADJUSTMENTS.iter().any(|prefix| name.starts_with(prefix)))
        && options().properties.iter().all(|(key, _)| key != "jdk.system.module.finder.disableFastPath")
        && options().boot_append.is_empty()
        && !crate::jvmti::forbids_start_up_cache();
    (is_plain && options().use_cache).then(Key::of_process).flatten()
}

/// The properties under `jdk.module.`, without that prefix.
fn module_options() -> impl Iterator<Item = (&'static str, &'static std::ffi::OsStr)> {
    options().properties.iter().filter_map(|(key, value)| Some((key.to_str()?.strip_prefix("jdk.module.")?, &**value)))
}

/// Whether assertions are enabled for `classes` or for the module system, which rules out the cache. A class keeps its
/// assertion status in a static field, and the JDK asserts that an archived layer comes with no module options.
fn has_assertions(classes: &[ClassRef]) -> bool {
    let assertions = &options().assertions;
    let is_named = |name: &str| assertions.enabled(name, true);
    assertions.system_default
        || !(assertions.classes.is_empty() && assertions.packages.is_empty())
            && (is_named("jdk.internal.module.ModuleBootstrap")
                || classes.iter().any(|class| is_named(&class.to_string())))
}

/// The cache, as this boot has found it.
pub enum Cache {
    Unwanted,
    Missing(Key),
    Found(Entry<'static>),
}

impl Cache {
    /// Called before any class is loaded.
    pub fn open() -> Cache {
        let Some(key) = key() else { return Cache::Unwanted };
        let Some((entry, files)) = key.read().and_then(|(head, tail)| Some((Entry::parse(head)?, tail))) else {
            return Cache::Missing(key);
        };
        classes::install(entry.file_names, entry.file_index, files);
        Cache::Found(entry)
    }

    /// Restores the cached objects, and returns their classes. Those must be initialized before the module system
    /// starts.
    pub fn restore(&self, thread: &mut Thread) -> Vec<ClassRef> {
        let Cache::Found(entry) = self else { return Vec::new() };
        restore::restore(thread, entry).unwrap_or_default()
    }

    /// Starts the module system through `phase`, which gives false if the JDK has refused the options and said why.
    pub fn start_modules(&self, thread: &mut Thread, phase: fn(&mut Thread) -> Throws<bool>) -> Throws<bool> {
        // `--enable-native-access=MODULE` could mark one of the JDK's modules, and the mark would be saved with the
        // graph.
        let names_module = module_options().any(|(name, value)| name.starts_with("enable.") && value != "ALL-UNNAMED");
        if names_module || has_assertions(&[]) {
            return phase(thread);
        }
        let Cache::Missing(key) = self else { return phase(thread) };
        // Hide the `--add-*` options until the graph has been saved, since they change it.
        let mut withheld = Vec::new();
        for (name, _) in module_options().filter(|(name, _)| name.starts_with("add")) {
            let key = string::new(thread, &format!("jdk.module.{name}"))?;
            withheld.push((key, CLEAR_PROPERTY.call(thread, args![key])?));
        }
        if !phase(thread)? {
            return Ok(false);
        }
        let layer = thread.local_or_null(SYSTEM.statics(thread).and_then(|statics| BOOT_LAYER.get(statics)));
        let layer = thread.non_null(layer)?;
        let _ = key.write(|| save::capture(thread, layer));
        for (key, value) in withheld {
            SET_PROPERTY.call(thread, args![key, value])?;
        }
        let Err(thrown) = crate::intrinsics::adjust_boot_layer(thread, layer) else { return Ok(true) };
        let exception = thread.catch(thrown);
        let title = string::new(thread, "Error occurred during initialization of boot layer")?;
        REPORT.call(thread, args![false, false, title, exception]).map(|_| false)
    }
}
