//! A Java virtual machine built for calling native code, to embed in a Rust program.
//!
//! It runs the class library of the installed JDK (17, 21 or 25), and unmodified JNI libraries. Rust calls Java, and
//! Java calls Rust closures, without `unsafe`:
//!
//! ```
//! use sunda::{NULL, Vm};
//!
//! let vm = Vm::builder().intrinsic("java.lang.System.currentTimeMillis", || 86_400_000_i64).start()?;
//! assert_eq!(vm.new_object("java.util.Date", ())?.call::<i64>("getTime", ())?, 86_400_000);
//!
//! let ports = vm.object(["Bakauheni", "Merak", "Panjang"])?;
//! let by_length = vm.implement("java.util.Comparator", |a: &str, b: &str| a.len().cmp(&b.len()) as i32)?;
//! vm.call_static::<()>("java.util.Arrays", "sort", (&ports, &by_length))?;
//! assert_eq!(ports.to::<Vec<String>>()?, ["Merak", "Panjang", "Bakauheni"]);
//!
//! let error = vm.call_static::<()>("java.util.Objects", "requireNonNull", (NULL, "no port")).unwrap_err();
//! assert_eq!(error.to_string(), "java.lang.NullPointerException: no port");
//! # Ok::<(), sunda::Error>(())
//! ```
//!
//! | To | See |
//! | --- | --- |
//! | start the VM | [`Builder`] |
//! | call Java by name | [`Vm::call_static`], [`Vm::new_object`], [`Object::call`] |
//! | call it often | [`Vm::method`], [`Vm::field`] |
//! | let Java call Rust | [`Vm::intrinsic`], [`Vm::implement`], [`Closure`], [`Leaf`] |
//! | see which types convert | [`ToJava`], [`FromJava`], [`Parameter`], [`Outcome`] |
//! | share memory | [`Object::with_slice`], [`Vm::direct_buffer`] |
//! | look inside | [`Vm::stack`], [`Vm::heap`], [`Vm::binding`] |
//! | test Java with C | [`testing`] |
//!
//! The Java code is trusted as a linked C library is: through `Unsafe` or JNI it can corrupt the process.
#![warn(missing_docs)]
#![cfg_attr(not(feature = "compiler"), allow(dead_code, unused_imports, reason = "the layers below serve it too"))]

mod arch;
mod attach;
mod check;
mod classfile;
mod cli;
#[cfg(feature = "compiler")]
mod compiler;
mod crash;
mod embed;
#[cfg(any(test, fuzzing))]
mod fuzzing;
mod heap;
mod inspector;
mod interpreter;
mod intrinsics;
mod jdk;
mod jvmti;
mod link;
mod log;
mod metadata;
mod method_area;
mod mirror;
mod native;
mod options;
mod settings;
mod source;
pub mod testing;
mod thread;
mod trace;
mod vm;

pub use embed::{
    Arguments, AsClass, Binding, Builder, Class, Closure, Error, Exception, Exit, Field, Frame, FromJava, HeapUsage,
    Implementation, Leaf, Method, NULL, Object, Outcome, Parameter, Primitive, Result, Space, Stack, ToJava, Vm,
};

/// For Sunda's own binaries. Not part of the API.
#[doc(hidden)]
pub mod internal {
    pub use crate::arch::memcheck::Allocator;
    pub use crate::cli::{SANITIZERS, main};
    #[cfg(fuzzing)]
    pub use crate::fuzzing::*;
    pub use crate::intrinsics::intrinsic_methods;
    pub use crate::vm::own_libjvm;
    pub use crate::vm::serve_as_libjvm;
}
