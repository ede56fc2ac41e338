//! The hook through which `sunda step` sees each instruction. Until it is set, no method has the operation that uses it.

use super::machine::{Assembler, Handler, Machine, Resume, Step, handler};
use crate::metadata::MethodRef;
use crate::thread::{Register, Thread, Throws};
use std::sync::OnceLock;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// Set before the VM starts. While it is set, nothing is compiled.
pub static STEPPER: OnceLock<Stepper> = OnceLock::new();

pub struct Stepper {
    /// The lowest [`StepLevel`] level at which a method's steps are reported. `None` if they never are.
    pub needs: fn(MethodRef) -> Option<StepLevel>,
    /// Called before an instruction or an intrinsic, with the PC stored.
    pub step: fn(&Thread),
}

/// Which steps are reported.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum StepLevel {
    None,
    /// Only those of the methods at which a recording may start.
    Starts,
    All,
}

static LEVEL: AtomicU32 = AtomicU32::new(StepLevel::None as u32);

impl StepLevel {
    pub fn select(self) {
        LEVEL.store(self as u32, Relaxed);
    }

    /// Whether the current level is at least this one.
    pub fn is_selected(self) -> bool {
        self as u32 <= LEVEL.load(Relaxed)
    }
}

pub(super) const STEP: Handler = handler(step);

/// `k` is the lowest [`StepLevel`] level at which this step is reported.
#[inline(always)]
fn step(m: Machine) -> Step {
    if m.pc.k() <= LEVEL.load(Relaxed) { m.slow(report) } else { m.next(2) }
}

fn report(m: &mut Machine) -> Throws<Resume> {
    if let Some(stepper) = STEPPER.get() {
        (stepper.step)(m.thread);
    }
    Ok(Resume::At(m.pc.after(2)))
}

/// Starts the code of a method that is written in Rust, if there is a stepper.
pub fn emit_native_step(out: &mut Assembler, method: MethodRef) {
    if let Some(stepper) = STEPPER.get() {
        let needed = (stepper.needs)(method).unwrap_or(StepLevel::All);
        out.op(STEP, Register::new(0), Register::new(0), needed as u32);
    }
}
