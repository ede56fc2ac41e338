//! A Java virtual machine built for calling native code.

mod classfile;
mod cli;
mod jdk;
mod options;
mod testing;
mod vm;

/// For Sunda's own binaries. Not part of the API.
#[doc(hidden)]
pub mod internal {
    pub use crate::cli::main;
}
