//! What the VM tells the class library about itself and its options.

use crate::intrinsics::management::{VM_NAME, vm_version};
use crate::jdk::default_library_path;
use crate::mirror::string::STRING;
use crate::native::intrinsic::{Group, intrinsics};
use crate::native::library::platform_string;
use crate::settings::{jdk, options};
use crate::thread::{Local, Thread, Throws};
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

/// Alternating keys and values. If a key occurs twice, the later value wins.
fn properties(thread: &mut Thread) -> Throws<Local> {
    let defaults: [(&str, OsString); _] = [
        ("java.class.path", "".into()),
        ("java.library.path", default_library_path()),
        ("java.vm.info", if options().compiler.is_enabled { "mixed mode" } else { "interpreted mode" }.into()),
    ];
    let mut boot_libraries = jdk().home.join("lib").into_os_string();
    boot_libraries
        .extend(options().property("sun.boot.library.path").into_iter().flat_map(|more| [":".as_ref(), more]));
    let fixed: [(&str, OsString); _] = [
        ("java.home", jdk().home.clone().into()),
        ("sun.boot.library.path", boot_libraries),
        ("java.vm.name", VM_NAME.into()),
        ("java.vm.vendor", "Sunda".into()),
        ("java.vm.version", vm_version().into()),
        ("java.vm.specification.name", "Java Virtual Machine Specification".into()),
        ("java.vm.specification.vendor", "Oracle Corporation".into()),
        ("java.vm.specification.version", jdk().release.feature().to_string().into()),
        ("jdk.debug", "release".into()),
    ];
    let [defaults, fixed] = [&defaults[..], &fixed].map(|own| own.iter().map(|(key, value)| [key.as_ref(), &**value]));
    let given = options().properties.iter().map(|(key, value)| [&**key, &**value]);
    // The JDK has a `CompilationMXBean` only if this is set.
    let compiler =
        options().compiler.is_enabled.then_some(["sun.management.compiler", "Sunda Compiler"].map(OsStr::new));
    strings(thread, defaults.chain(compiler).chain(given).chain(fixed).flatten())
}
