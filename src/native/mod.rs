//! The native method interface: binding `native` methods to Rust or to C, calling them, and JNI.

pub mod binding;
pub mod boundary;
mod call;
pub mod check;
pub mod exit;
pub mod intrinsic;
pub mod jni;
pub mod library;
pub mod shim;
pub mod signals;
mod signature;
#[allow(dead_code, unused_imports, reason = "its users are on their way")]
pub mod source;
mod symbols;
pub mod threads;
