//! The verifier (JVMS 4.9, 4.10).
//!
//! In a class that passes, every instruction decodes, names constants of the right kinds, stays within `max_locals` and
//! jumps only to instructions. Wherever [`super::flow`] leads, the operand stack has one depth, within `max_stack`, and
//! wherever execution can lead, each operand has the type that its instruction needs. Left to run time:
//!
//! - Any object is assignable to any interface, as the specification says.
//! - Any `int` is accepted as a `boolean`, `byte`, `char` or `short`.
//! - Monitors need not be balanced.
//!
//! [`checking`] and [`inference`] differ only in where the frames at branch targets come from. Both run [`constraints`]
//! first, and take each instruction's effect from [`execute`]. All work that can grow faster than the class file is
//! charged to a [`budget`].

/// Returns a [`Fault`] with the phrase unless the condition holds.
macro_rules! require {
    ($condition:expr, $($phrase:tt)+) => {
        if !$condition {
            return Err(super::Fault::invalid(format_args!($($phrase)+)));
        }
    };
}

mod budget;
mod checking;
mod constraints;
mod dead_code;
mod error;
mod execute;
mod frame;
mod handlers;
mod hierarchy;
mod inference;
mod listing;
mod stack_map;
#[cfg(test)]
mod tests;
mod types;

use super::{Access, Bci, Bytecode, ClassFile, ConstantPool, Member};
use constraints::Marks;
pub use error::VerifyFailure;
use error::{Fault, Result};
use frame::Frame;
use hierarchy::Erased;
pub use hierarchy::{ClassName, Hierarchy};
use types::{Types, Value};

/// Verifies each method of a class that has passed [`ClassFile::check_format`].
pub fn verify<H: Hierarchy>(class: &ClassFile, hierarchy: &mut H) -> std::result::Result<(), VerifyFailure<H::Error>> {
    let mut erased = Erased { hierarchy, error: None };
    let mode = if class.version.major >= 50 { Mode::Checking } else { Mode::Inference };
    let mut outcome = verify_methods(class, &mut erased, mode);
    if class.version.major == 50 && outcome.as_ref().is_err_and(Fault::fails_over) {
        outcome = verify_methods(class, &mut erased, Mode::Inference);
    }
    match erased.error {
        Some(error) => Err(VerifyFailure::Lookup(error)),
        None => outcome.map_err(|fault| fault.into_failure(class)),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Checking,
    Inference,
}

/// The verification of one method.
struct Verifier<'v, 'a> {
    class: &'a ClassFile<'a>,
    pool: &'a ConstantPool<'a>,
    mode: Mode,
    types: &'v mut Types<'a>,
    code: Bytecode<'a>,
    /// `None` for `void`.
    result: Option<Value>,
    /// By bytecode index, and one more for the end of the code.
    marks: &'v mut Vec<Marks>,
    /// The current instruction, and the types before it.
    bci: Bci,
    frame: &'v mut Frame,
}

fn verify_methods<'a>(class: &'a ClassFile<'a>, hierarchy: &'a mut dyn Hierarchy<Error = Fault>, mode: Mode) -> Result {
    let pool = &class.pool;
    let types = &mut Types::new(class, hierarchy, mode)?;
    // The methods share these, to save allocations.
    let (marks, frame, stack_map) = &mut Default::default();
    for (index, method) in class.methods.iter().enumerate() {
        let Some(code) = method.attributes.code(pool) else { continue };
        types.budget.grant(code.bytes.len());
        let mut verifier = Verifier { class, pool, mode, types, code, result: None, marks, bci: Bci(0), frame };
        verifier.method(method, stack_map).map_err(|fault| fault.at(index, verifier.bci))?;
    }
    Ok(())
}

impl Verifier<'_, '_> {
    fn method(&mut self, method: &Member, stack_map: &mut stack_map::StackMap) -> Result {
        self.constraints()?;
        self.bci = Bci(0);
        self.set_entry_frame(method)?;
        match self.mode {
            Mode::Checking => self.check(stack_map),
            Mode::Inference => self.infer(),
        }
    }

    /// Sets up the frame on entry (JVMS 4.10.1.6).
    fn set_entry_frame(&mut self, method: &Member) -> Result {
        let has_receiver = !self.class.method_access(method).contains(Access::STATIC);
        let uninitialized = has_receiver && self.pool.utf8(method.name) == "<init>" && self.types.this != Value::OBJECT;
        let signature = self.types.signature(method.descriptor)?;
        self.result = signature.result;
        self.frame.reset(&[], &[], uninitialized);
        if has_receiver {
            self.frame.locals.push(if uninitialized { Value::UninitializedThis } else { self.types.this });
        }
        for parameter in signature.parameters() {
            self.frame.locals.extend(self.types.parameter(parameter).slots());
        }
        self.types.budget.spend(self.frame.size())
    }
}
