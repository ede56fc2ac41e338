//! A Java virtual machine built for calling native code.

mod arch;
mod classfile;
mod cli;
mod heap;
mod interpreter;
mod intrinsics;
mod jdk;
mod metadata;
mod method_area;
mod mirror;
mod native;
mod options;
mod settings;
mod testing;
mod thread;
mod vm;

/// For Sunda's own binaries. Not part of the API.
#[doc(hidden)]
pub mod internal {
    pub use crate::cli::main;
    pub use crate::vm::serve_as_libjvm;
}
