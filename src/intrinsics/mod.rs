//! Natives written in Rust: what the JDK's class library expects of its VM.
//!
//! Most are intrinsics, found by class and name. An export is for what the JDK's C code calls in the midst of its work.

mod management;
mod reflection;
mod runtime;

use crate::native::intrinsic::Group;
pub use crate::native::shim::Export;
pub use management::dump::thread_dump;
pub use reflection::archive::adjust_boot_layer;

pub fn groups() -> impl Iterator<Item = &'static Group> {
    let all = [management::INTRINSICS, reflection::INTRINSICS, runtime::INTRINSICS, runtime::of_release()];
    all.into_iter().flatten().copied().flatten()
}

pub fn exports() -> impl Iterator<Item = &'static Export> {
    [management::EXPORTS, reflection::EXPORTS, runtime::EXPORTS].into_iter().flatten().copied().flatten()
}
