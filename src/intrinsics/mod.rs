//! Natives written in Rust: what the JDK's class library expects of its VM.
//!
//! Most are intrinsics, found by class and name. An export is for what the JDK's C code calls in the midst of its work.

pub mod management;
mod reflection;
mod runtime;

use crate::native::intrinsic::Group;
pub use crate::native::shim::Export;
pub use management::agent::start_management_agent;
pub use management::hprof::out_of_memory;
pub use reflection::archive::adjust_boot_layer;
pub use runtime::process::processors as runtime_processors;
pub use runtime::properties;

pub fn groups() -> impl Iterator<Item = &'static Group> {
    let all = [management::INTRINSICS, reflection::INTRINSICS, runtime::INTRINSICS, runtime::of_release()];
    all.into_iter().flatten().copied().flatten()
}

/// The class, the name and the descriptor of each intrinsic of any release, for the test that holds them against the JDKs.
pub fn intrinsic_methods() -> impl Iterator<Item = [&'static str; 3]> {
    let all = [management::INTRINSICS, reflection::INTRINSICS, runtime::INTRINSICS, runtime::JDK_17];
    let groups = all.into_iter().flatten().copied().flatten();
    groups.flat_map(|group| group.methods.iter().map(|&(name, descriptor, _)| [group.class, name, descriptor]))
}

pub fn exports() -> impl Iterator<Item = &'static Export> {
    [management::EXPORTS, reflection::EXPORTS, runtime::EXPORTS].into_iter().flatten().copied().flatten()
}
