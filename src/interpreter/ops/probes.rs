//! Probes, through which a debugger sees and steers a frame: see `metadata::debugging`.
//!
//! `a` is the register just above the operand stack, `k` has the probe's kinds, and word 2 points at the method's flag.

use super::monitors;
use crate::classfile::Bci;
use crate::interpreter::machine::{Handler, Machine, Pc, Resume, Step, handler};
use crate::metadata::Code;
use crate::thread::listener::{Diversion, Probe, Probes, listeners};
use crate::thread::{Register, Throws, Value};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// A static, so that it has one address to compare with.
pub static PROBE: Handler = handler(probe);
const WORDS: usize = 3;

#[inline(always)]
fn probe(m: Machine) -> Step {
    let is_wanted = m.thread.probes().bits() & m.pc.k() != 0 || m.pc.pointer::<AtomicBool>(2).load(Relaxed);
    if is_wanted { m.slow(report) } else { m.next(WORDS) }
}

fn report(m: &mut Machine) -> Throws<Resume> {
    m.thread.wait_while_suspended();
    let code = m.code();
    let bci = code.bci(m.pc.address()).expect("a probe has a site");
    let probe = Probe { kind: Probes::from_bits_retain(m.pc.k()), body: code.method, bci, stack_end: m.pc.a().index() };
    match listeners().find_map(|listener| listener.probe(m.thread, probe)) {
        None => m.thread.poll_in_java().map(|()| Resume::At(m.pc.after(WORDS))),
        Some(Diversion::Return(value)) => {
            monitors::release_all(m.thread, m.frame, code);
            m.set_bits(Register::new(code.frame.stack), value.to_register(m.thread));
            Ok(Resume::With(handler(return_early)))
        }
        Some(Diversion::Reinvoke { bci, arguments }) => Ok(Resume::At(reinvoke(m, bci, &arguments))),
    }
}

#[inline(always)]
fn return_early(m: Machine) -> Step {
    let result = m.bits(Register::new(m.code().frame.stack));
    m.finish(Some(result))
}

/// The probe just before an instruction.
pub fn before(code: &Code, bci: Bci) -> Option<Pc> {
    // SAFETY: each of those addresses is an operation's.
    let mut operations = code.operations(bci).rev().map(|address| unsafe { Pc::at(address) });
    operations.find(|pc| pc.handler() as usize == PROBE as usize)
}

/// Puts the arguments back on the operand stack, and returns the probe before the call.
fn reinvoke(m: &Machine, bci: Bci, arguments: &[Value]) -> Pc {
    let probe = before(m.code(), bci).expect("each instruction has a probe");
    let mut register = probe.a().index() - arguments.iter().map(|argument| argument.slots() as u16).sum::<u16>();
    for argument in arguments {
        m.set_bits(Register::new(register), argument.to_register(m.thread));
        register += argument.slots() as u16;
    }
    probe
}
