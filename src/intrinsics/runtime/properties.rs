//! What the VM tells the class library about itself and its options.

use crate::intrinsics::management::{VM_NAME, vm_version};
use crate::jdk::default_library_path;
use crate::mirror::string::STRING;
use crate::native::intrinsic::{Group, intrinsics};
use crate::native::library::platform_string;
use crate::settings::{jdk, options};
use crate::thread::{Local, Thread, Throws};
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};

pub const INTRINSICS: &[Group] = intrinsics! {
    "jdk/internal/util/SystemProps$Raw" { native "vmProperties" "" => properties; }
    "jdk/internal/misc/VM" { native "getRuntimeArguments" "" => arguments; }
    "sun/management/VMManagementImpl" { native "getVmArguments0" "" => arguments; }
    "jdk/internal/misc/PreviewFeatures" { leaf "isPreviewEnabled" "" => |_: &Thread| Some(options().enable_preview); }
};

fn strings(thread: &mut Thread, texts: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Throws<Local> {
    let strings = texts.into_iter().map(|text| platform_string(thread, text.as_ref()).map(Some));
    let strings = strings.collect::<Throws<Vec<_>>>()?;
    STRING.array_of(thread, &strings)
}

fn arguments(thread: &mut Thread) -> Throws<Local> {
    strings(thread, &options().arguments)
}

/// The properties that agents have set before the class library starts.
static CHANGED: Mutex<Vec<(OsString, OsString)>> = Mutex::new(Vec::new());

/// Those that neither an option nor an agent can change.
fn fixed() -> [(&'static str, OsString); 7] {
    [
        ("java.home", jdk().home.clone().into()),
        ("java.vm.name", VM_NAME.into()),
        ("java.vm.vendor", "Sunda".into()),
        ("java.vm.version", vm_version().into()),
        ("java.vm.specification.name", "Java Virtual Machine Specification".into()),
        ("java.vm.specification.vendor", "Oracle Corporation".into()),
        ("java.vm.specification.version", jdk().release.feature().to_string().into()),
    ]
}

/// The properties that the VM gives the class library. If a key occurs twice, the later value wins.
fn in_order() -> Vec<(OsString, OsString)> {
    let mut defaults: Vec<(&str, OsString)> = vec![
        ("java.class.path", "".into()),
        ("java.library.path", default_library_path()),
        ("java.vm.info", if options().compiler.is_enabled { "mixed mode" } else { "interpreted mode" }.into()),
    ];
    // The JDK has a `CompilationMXBean` only if this is set.
    defaults.extend(options().compiler.is_enabled.then(|| ("sun.management.compiler", "Sunda Compiler".into())));
    let mut boot_libraries = jdk().home.join("lib").into_os_string();
    boot_libraries
        .extend(options().property("sun.boot.library.path").into_iter().flat_map(|more| [":".as_ref(), more]));
    let derived = [("sun.boot.library.path", boot_libraries), ("jdk.debug", "release".into())];

    let owned = |(key, value): (&str, OsString)| (key.into(), value);
    let mut all: Vec<_> = defaults.into_iter().map(owned).collect();
    all.extend_from_slice(&options().properties);
    all.extend(derived.into_iter().chain(fixed()).map(owned));
    all.extend_from_slice(&CHANGED.lock());
    all
}

/// Each key once.
pub fn all() -> BTreeMap<OsString, OsString> {
    in_order().into_iter().collect()
}

pub fn get(key: &OsStr) -> Option<OsString> {
    all().remove(key)
}

pub fn is_writable(key: &OsStr) -> bool {
    get(key).is_some() && fixed().iter().all(|(name, _)| key != *name)
}

/// It has an effect on Java only before the class library starts.
pub fn set(key: &OsStr, value: OsString) {
    CHANGED.lock().push((key.into(), value));
}

/// The keys that [`set`] has been given.
pub fn changed() -> Vec<OsString> {
    CHANGED.lock().iter().map(|(key, _)| key.clone()).collect()
}

/// Alternating keys and values.
fn properties(thread: &mut Thread) -> Throws<Local> {
    strings(thread, in_order().into_iter().flat_map(<[OsString; 2]>::from))
}
