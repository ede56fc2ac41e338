//! The natives of objects, threads, memory and the process.

mod arraycopy;
mod arrays;
mod base64;
mod big_integers;
mod checksums;
mod ciphers;
mod join;
mod numbers;
mod object;
pub mod process;
pub mod properties;
mod references;
mod strings;
mod threads;
mod unsafe_access;
mod unsafe_classes;
mod unsafe_memory;
mod virtual_threads;

use super::Export;
use crate::jdk::Release;
use crate::native::intrinsic::{Group, Parameter};
use crate::settings::jdk;
use crate::thread::{FramePointer, Register, Thread};

pub const INTRINSICS: &[&[Group]] = &[
    arraycopy::INTRINSICS,
    arrays::INTRINSICS,
    base64::INTRINSICS,
    big_integers::INTRINSICS,
    checksums::INTRINSICS,
    ciphers::INTRINSICS,
    join::INTRINSICS,
    crate::native::foreign::INTRINSICS,
    numbers::INTRINSICS,
    object::INTRINSICS,
    process::INTRINSICS,
    properties::INTRINSICS,
    references::INTRINSICS,
    strings::INTRINSICS,
    threads::INTRINSICS,
    unsafe_access::INTRINSICS,
    unsafe_classes::INTRINSICS,
    unsafe_memory::INTRINSICS,
    virtual_threads::INTRINSICS,
];

pub const EXPORTS: &[&[Export]] = &[process::EXPORTS];

/// Methods that are native in JDK 17, and in later releases are Java that calls a native of another name.
pub const JDK_17: &[&[Group]] = &[object::JDK_17, threads::JDK_17];

pub fn of_release() -> &'static [&'static [Group]] {
    if jdk().release == Release::Jdk17 { JDK_17 } else { &[] }
}

/// A receiver or another argument that an intrinsic has no use for.
pub(super) struct Unused;

impl Parameter for Unused {
    #[inline(always)]
    unsafe fn read(_: &Thread, _: FramePointer, _: Register) -> Option<Unused> {
        Some(Unused)
    }
}

/// For a method whose work Sunda does not need, such as registering natives that are intrinsics here.
fn nothing(_: &Thread) -> Option<()> {
    Some(())
}
