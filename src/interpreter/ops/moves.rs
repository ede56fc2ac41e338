//! Moves and constants.

use crate::interpreter::machine::{Handler, Machine, Step, handler};
use crate::metadata::Slot;

pub const NOP: Handler = handler(nop);
pub const MOVE: Handler = handler(copy);
pub const CONSTANT: Handler = handler(constant);
pub const WIDE_CONSTANT: Handler = handler(wide_constant);
pub const ROOT: Handler = handler(root);

#[inline(always)]
fn nop(m: Machine) -> Step {
    m.next(2)
}

/// `a = b`
#[inline(always)]
fn copy(m: Machine) -> Step {
    m.set_bits(m.pc.a(), m.bits(m.pc.b()));
    m.next(2)
}

/// `a = k`
#[inline(always)]
fn constant(m: Machine) -> Step {
    m.set_bits(m.pc.a(), m.pc.k().into());
    m.next(2)
}

/// `a` = word 2
#[inline(always)]
fn wide_constant(m: Machine) -> Step {
    m.set_bits(m.pc.a(), m.pc.operand(16));
    m.next(3)
}

/// `a` = the object in the root that word 2 points at
#[inline(always)]
fn root(m: Machine) -> Step {
    m.set_bits(m.pc.a(), m.pc.pointer::<Slot>(2).load().0.into());
    m.next(3)
}
