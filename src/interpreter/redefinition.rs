//! Sending calls to the newest versions of redefined classes.
//!
//! A call site points at its target's code, and a later version's code is freed when that is superseded in turn. So a
//! redefined method's own code is a *forwarder*, which lasts as long as the class and goes on to the newest body.

use super::machine::Assembler;
use super::ops::frames;
use crate::metadata::{ClassVersion, CodeParts, FrameLayout, MethodRef};
use crate::thread::{Register, World};

/// Makes each of `versions` its class's newest. Running frames finish their old code. The caller must invalidate compiled
/// code before the world resumes.
pub fn install_versions(_: &World, versions: &[ClassVersion]) {
    for version in versions {
        let class = version.class();
        let has_forwarders = !class.newest_version().is_first();
        version.make_newest();
        if has_forwarders {
            continue;
        }
        for method in class.methods.iter().filter(|it| it.code().is_some_and(|code| !code.frame.is_native)) {
            frames::redirect(method, forwarder(method));
        }
    }
}

pub(super) fn forwarder(method: MethodRef) -> CodeParts {
    let mut out = Assembler::default();
    out.op(frames::FORWARD, Register::new(0), Register::new(0), 0);
    let slots = method.argument_slots().count() as u16;
    let frame = FrameLayout { stack: slots, ..FrameLayout::default() }.sized(slots);
    CodeParts { operations: out.words, frame, ..CodeParts::default() }
}
