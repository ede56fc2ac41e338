//! Natives written in Rust: what the JDK's class library expects of its VM.

mod management;
mod reflection;
mod runtime;

use crate::native::boundary::Function;
use crate::native::intrinsic::Group;

/// A function that the JDK's libraries import from `libjvm.so`.
pub type Export = (&'static str, Function);

pub static INTRINSICS: [&[&[Group]]; 3] = [management::INTRINSICS, reflection::INTRINSICS, runtime::INTRINSICS];
pub static EXPORTS: [&[&[Export]]; 3] = [management::EXPORTS, reflection::EXPORTS, runtime::EXPORTS];
