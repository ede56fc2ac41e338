//! Jumps. `k` is the distance in bytes. A backward jump polls for a safepoint, with the PC at its target.

use super::arithmetic::{Number, with_number};
use crate::classfile::{Condition, Kind};
use crate::interpreter::machine::{Handler, Machine, Pc, Resume, Step, handler, specialize};
use crate::thread::Throws;

pub const TABLE_SWITCH: Handler = handler(table_switch);
pub const LOOKUP_SWITCH: Handler = handler(lookup_switch);
pub const JSR: Handler = handler(jsr);
pub const RET: Handler = handler(ret);
pub const INCREMENT_AND_LOOP: Handler = handler(increment_and_loop);

#[inline(always)]
fn jump(mut m: Machine, distance: i32, polls: bool) -> Step {
    m.pc = m.pc.offset(distance);
    if polls && m.thread.is_poll_requested() { m.slow(poll) } else { m.next(0) }
}

fn poll(m: &mut Machine) -> Throws<Resume> {
    m.thread.poll_in_java().map(|()| Resume::At(m.pc))
}

pub fn goto(back: bool) -> Handler {
    if back { handler(always::<true>) } else { handler(always::<false>) }
}

#[inline(always)]
pub(super) fn always<const BACK: bool>(m: Machine) -> Step {
    let distance = m.pc.k() as i32;
    jump(m, distance, BACK)
}

/// `a += b`, where `b` is a number, and then a jump back
#[inline(always)]
fn increment_and_loop(m: Machine) -> Step {
    m.set(m.pc.a(), m.get::<i32>(m.pc.a()).wrapping_add(m.pc.small().into()));
    always::<true>(m)
}

/// How a conditional branch compares. `unordered` is what a comparison with NaN counts as: -1 or 1.
#[derive(Clone, Copy)]
pub struct Test {
    pub kind: Kind,
    pub condition: Condition,
    pub unordered: i8,
}

impl Test {
    pub fn negated(self) -> Test {
        Test { condition: self.condition.negated(), ..self }
    }
}

const EQ: u8 = Condition::Eq as u8;
const NE: u8 = Condition::Ne as u8;
const LT: u8 = Condition::Lt as u8;
const GE: u8 = Condition::Ge as u8;
const GT: u8 = Condition::Gt as u8;
const LE: u8 = Condition::Le as u8;

pub fn conditional(test: Test, immediate: bool, back: bool) -> Handler {
    fn choose<T: Number, const CONDITION: u8>(on_nan: bool, immediate: bool, back: bool) -> Handler {
        // Only integers have immediates and only floats have NaN, so one flag serves for both.
        specialize!(on_nan || immediate, FLAG: bool [false, true] => {
            if back { handler(branch::<T, CONDITION, FLAG, true>) } else { handler(branch::<T, CONDITION, FLAG, false>) }
        })
    }
    let on_nan = matches!(test.kind, Kind::Float | Kind::Double) && holds(test.condition as u8, test.unordered, 0);
    with_number!(test.kind, T => specialize!(test.condition as u8, CONDITION: u8 [EQ, NE, LT, GE, GT, LE] => {
        choose::<T, CONDITION>(on_nan, immediate, back)
    }))
}

/// The end of a counted loop, whose test is of `int`s.
pub fn counted(condition: Condition, immediate: bool) -> Handler {
    specialize!(condition as u8, CONDITION: u8 [EQ, NE, LT, GE, GT, LE] => {
        if immediate { handler(count::<CONDITION, true>) } else { handler(count::<CONDITION, false>) }
    })
}

/// `a` += word 2, and then a branch back
#[inline(always)]
fn count<const CONDITION: u8, const IMMEDIATE: bool>(m: Machine) -> Step {
    let counter = m.get::<i32>(m.pc.a()).wrapping_add(m.pc.operand(16));
    m.set(m.pc.a(), counter);
    if holds(CONDITION, counter, if IMMEDIATE { m.pc.small().into() } else { m.get(m.pc.b()) }) {
        crate::arch::keep_branch();
        return always::<true>(m);
    }
    m.next(3)
}

#[inline(always)]
fn holds<T: PartialOrd>(condition: u8, left: T, right: T) -> bool {
    match condition {
        EQ => left == right,
        NE => left != right,
        LT => left < right,
        GE => left >= right,
        GT => left > right,
        _ => left <= right,
    }
}

/// Compares `a` with `b`. For integers, `FLAG` makes `b` a number; for floats, it makes NaN take the jump.
#[inline(always)]
fn branch<T: Number, const CONDITION: u8, const FLAG: bool, const BACK: bool>(m: Machine) -> Step {
    let is_float = matches!(T::TYPE.kind(), Some(Kind::Float | Kind::Double));
    let left = m.get::<T>(m.pc.a());
    let right = if FLAG && !is_float { T::from_immediate(m.pc.small().into()) } else { m.get(m.pc.b()) };
    if holds(CONDITION, left, right) || FLAG && is_float && left.partial_cmp(&right).is_none() {
        crate::arch::keep_branch();
        return always::<BACK>(m);
    }
    m.next(2)
}

/// Switches on `a`. Word 2 has the first key and the default's distance, and `k` distances follow.
#[inline(always)]
fn table_switch(m: Machine) -> Step {
    let row = m.get::<i32>(m.pc.a()).wrapping_sub(m.pc.operand(16)) as u32;
    let distance: i32 = m.pc.operand(if row < m.pc.k() { 24 + 4 * row as isize } else { 20 });
    jump(m, distance, distance <= 0)
}

/// Switches on `a`. Word 2 ends with the default's distance, and `k` words follow, each a key and a distance.
#[inline(always)]
fn lookup_switch(m: Machine) -> Step {
    // SAFETY: the translator wrote that many rows.
    let rows = unsafe { std::slice::from_raw_parts(m.pc.after(3).address() as *const [i32; 2], m.pc.k() as usize) };
    let distance = look_up(rows, m.get(m.pc.a()), m.pc.operand(20));
    jump(m, distance, distance <= 0)
}

#[inline(never)]
fn look_up(rows: &[[i32; 2]], key: i32, default: i32) -> i32 {
    rows.binary_search_by_key(&key, |row| row[0]).map_or(default, |index| rows[index][1])
}

/// `a` = the return address. That is in the upper half of the register, so the collector sees a null reference.
#[inline(always)]
fn jsr(m: Machine) -> Step {
    m.set_bits(m.pc.a(), ((m.pc.after(2).address() - m.code().entry()) as u64) << 32);
    always::<true>(m)
}

#[inline(always)]
fn ret(mut m: Machine) -> Step {
    let distance = (m.bits(m.pc.a()) >> 32) as i32;
    m.pc = Pc::entry(m.code());
    jump(m, distance, true)
}
