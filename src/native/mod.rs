//! The native method interface: binding `native` methods to Rust or to C, calling them, and JNI.

pub mod binding;
pub mod boundary;
pub mod call;
pub mod dispositions;
pub mod exit;
pub mod foreign;
pub mod hooks;
pub mod intrinsic;
pub mod jni;
pub mod leaks;
pub mod library;
pub mod prefixes;
pub mod shim;
pub mod signals;
pub mod signature;
mod stand_ins;
pub mod temporary_files;
pub mod threads;
