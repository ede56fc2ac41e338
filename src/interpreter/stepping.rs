//! The operation that reports an instruction to `sunda step`. No method has it unless a listener records steps.

use super::machine::{Assembler, Handler, Machine, Resume, Step, handler};
use crate::metadata::MethodRef;
use crate::thread::listener::{StepLevel, stepper};
use crate::thread::{Register, Throws};

pub(super) const STEP: Handler = handler(step);

/// `k` is the lowest [`StepLevel`] at which this step is reported.
#[inline(always)]
fn step(m: Machine) -> Step {
    if m.pc.k() <= StepLevel::selected() { m.slow(report) } else { m.next(2) }
}

fn report(m: &mut Machine) -> Throws<Resume> {
    if let Some(stepper) = stepper() {
        stepper.stepped(m.thread);
    }
    Ok(Resume::At(m.pc.after(2)))
}

/// Starts the code of a method that is written in Rust, if steps are recorded.
pub fn emit_native_step(out: &mut Assembler, method: MethodRef) {
    if let Some(stepper) = stepper() {
        let needed = stepper.step_level(method).unwrap_or(StepLevel::All);
        out.op(STEP, Register::new(0), Register::new(0), needed as u32);
    }
}
