//! Profiling for the compiler. A cold method counts down in its operations, and a warm one counts up in its profile.

use super::{branches, compiled, frames};
use crate::classfile::Bci;
use crate::heap::ObjRef;
use crate::interpreter::machine::{Handler, Machine, Pc, Resume, Step, handler};
use crate::interpreter::tiers;
use crate::metadata::{EntryPoint, Profile, TypeProfile, tally};
use crate::settings::options;
use crate::thread::{Register, Throws};
use std::mem::MaybeUninit;

pub const COLD_CALL: Handler = handler(count_down::<false>);
pub const COLD_LOOP: Handler = handler(count_down::<true>);
pub const WARM_LOOP: Handler = handler(warm_loop);
pub const CLASS: Handler = handler(class);

/// Decrements `k`. For a loop, word 2 has the header's bytecode index and the offset of the operation
/// that counts calls.
#[inline(always)]
fn count_down<const IS_LOOP: bool>(m: Machine) -> Step {
    let left = m.pc.k();
    if left <= 1 {
        return m.slow(warm_up::<IS_LOOP>);
    }
    m.pc.set_k(left - 1);
    m.next(3)
}

fn warm_up<const IS_LOOP: bool>(m: &mut Machine) -> Throws<Resume> {
    if !tiers::COMPILER.get().is_some_and(|compiler| (compiler.is_ready)()) {
        m.pc.set_k(options().compiler.warm());
        return Ok(Resume::At(m.pc.after(3)));
    }
    let code = m.code();
    let next = m.pc.after(3);
    let profile = code.method.profile();
    let recording = tiers::recording(code);
    let head = m.pc.operand(16);
    let call = if IS_LOOP { Pc::entry(code).offset(m.pc.operand(20)) } else { m.pc };
    Machine { pc: call, frame: m.frame, thread: m.thread, base: m.base }.patch(|pc| {
        pc.set_pointer(2, profile);
        Some(handler(warm_call))
    });
    if !IS_LOOP {
        return Ok(Resume::At(next));
    }
    frames::take_over(m, recording.code);
    // SAFETY: the two translations have the same frame layout, and agree on its contents at a loop header.
    Ok(Resume::At(unsafe { Pc::at(recording.start(Bci(head))) }))
}

/// Word 2 points at the profile. Only the arguments are in the frame so far.
#[inline(always)]
fn warm_call(m: Machine) -> Step {
    let profile = m.pc.pointer::<Profile>(2);
    match profile.body.address() {
        0 if profile.body.pass() => m.slow(call_is_hot),
        0 => record_call(m),
        _ if m.thread.must_interpret() => record_call(m),
        address => compiled::call(m, address),
    }
}

#[inline(always)]
fn record_call(mut m: Machine) -> Step {
    // SAFETY: the translation was made before this operation was patched.
    let code = unsafe { m.pc.pointer::<Profile>(2).recording.get().unwrap_unchecked() }.code;
    m.pc = frames::take_over(&m, code);
    m.next(2)
}

fn call_is_hot(m: &mut Machine) -> Throws<Resume> {
    // At a method's first operation only the arguments are roots.
    m.thread.pc.set(m.code().entry());
    tiers::request(m.thread, &m.pc.pointer::<Profile>(2).body);
    Ok(Resume::With(handler(record_call)))
}

/// Word 2 points at the loop's OSR entry point. `k` is the depth of the operand stack.
#[inline(always)]
fn warm_loop(m: Machine) -> Step {
    // An inner loop's code may have no poll, and deoptimize at the outer loop's header, which is past that loop's poll.
    if m.thread.is_poll_requested() { m.slow(poll_before_loop) } else { enter_loop(m) }
}

fn poll_before_loop(m: &mut Machine) -> Throws<Resume> {
    m.thread.poll_in_java().map(|()| Resume::With(handler(enter_loop)))
}

#[inline(always)]
fn enter_loop(m: Machine) -> Step {
    let entry_point = m.pc.pointer::<EntryPoint>(2);
    match entry_point.address() {
        // A debugger is waiting for something in this thread, perhaps for this frame to return.
        _ if !m.thread.probes().is_empty() => m.next(3),
        0 if entry_point.pass() => m.slow(loop_is_hot),
        0 => m.next(3),
        address => {
            for index in 0..m.code().frame.stack {
                m.thread.bridge.values[usize::from(index)].set(MaybeUninit::new(m.bits(Register::new(index))));
            }
            compiled::enter(m, address)
        }
    }
}

fn loop_is_hot(m: &mut Machine) -> Throws<Resume> {
    let entry_point = m.pc.pointer::<EntryPoint>(2);
    let frame = m.code().frame;
    let holds_monitors = frame.monitors.map_or(0, |count| m.get::<i64>(Register::new(count)));
    tiers::request_loop(m.thread, entry_point, (m.pc.k() == 0).then_some(holds_monitors));
    Ok(Resume::At(m.pc.after(3)))
}

/// Records the class of `a` in the type profile that word 2 points at.
#[inline(always)]
fn class(m: Machine) -> Step {
    m.pc.pointer::<TypeProfile>(2).record(m.object(m.pc.a()).map(ObjRef::class_id));
    m.next(3)
}

pub fn jump(back: bool) -> Handler {
    if back { handler(count_and_jump::<true>) } else { handler(count_and_jump::<false>) }
}

/// Increments the counter that word 2 points at, and jumps as a `goto` does.
#[inline(always)]
fn count_and_jump<const BACK: bool>(m: Machine) -> Step {
    tally(m.pc.pointer(2));
    branches::always::<BACK>(m)
}
