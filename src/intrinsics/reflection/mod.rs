//! What the class library asks about classes, members, modules and stacks.
//!
//! Most of these are intrinsics, so libjava's `JVM_*` wrappers for them never run. The exports are for the natives
//! where libjava does real work first, such as checking a class's name.

pub mod archive;
mod arrays;
mod callers;
mod classes;
mod constant_pool;
mod invoke;
mod loaders;
mod members;
mod method_handles;
mod modules;
mod nesting;
mod stack_traces;
mod stack_walker;

pub use stack_traces::stack_trace_elements;

use super::Export;
use crate::native::intrinsic::Group;

pub const INTRINSICS: &[&[Group]] = &[
    archive::INTRINSICS,
    arrays::INTRINSICS,
    callers::INTRINSICS,
    classes::INTRINSICS,
    constant_pool::INTRINSICS,
    invoke::INTRINSICS,
    loaders::INTRINSICS,
    members::INTRINSICS,
    method_handles::INTRINSICS,
    modules::INTRINSICS,
    nesting::INTRINSICS,
    stack_traces::INTRINSICS,
    stack_walker::INTRINSICS,
];

pub const EXPORTS: &[&[Export]] = &[callers::EXPORTS, loaders::EXPORTS];
