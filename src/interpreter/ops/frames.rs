//! Starting and ending a frame: stack checks, returns, and operations that hand a frame to another method.

use crate::classfile::Type;
use crate::heap::Element;
use crate::interpreter::machine::{Handler, Machine, PATCHING, Pc, Resume, Step, handler, specialize};
use crate::interpreter::{run, unwind};
use crate::metadata::{Code, CodeParts, MethodRef};
use crate::method_area::{member_names, select};
use crate::mirror::throwable;
use crate::thread::{FramePointer, Register, Thread, Throws, throw};

pub const CHECK_LARGE_FRAME: Handler = handler(check_large_frame);
pub const FORWARD: Handler = handler(hand_over::<NEWEST>);
pub const INVOKE_BASIC: Handler = handler(hand_over::<BASIC>);
pub const LINK_TO_EXACT: Handler = handler(hand_over::<EXACT>);
pub const LINK_TO_VIRTUAL: Handler = handler(hand_over::<VIRTUAL>);

/// The slow path for a new frame under the thread's frame limit: either the stack is full, or a poll is due.
pub fn check_entry(m: &mut Machine) -> Throws<Resume> {
    check_room(m.thread, m.frame)?;
    if let Err(thrown) = m.thread.poll_in_java() {
        unwind::pop_frame(m.thread);
        return Err(thrown);
    }
    Ok(Resume::At(m.pc))
}

fn check_room(thread: &mut Thread, lowest: FramePointer) -> Throws<()> {
    if thread.has_room_for(lowest.address()) {
        return Ok(());
    }
    // The method has not begun, so its own handlers and monitors do not count.
    let thrown = throwable::throw_stack_overflow(thread);
    unwind::pop_frame(thread);
    Err(thrown)
}

/// The first operation of a method whose frame is too large for the stack's slack.
#[inline(always)]
fn check_large_frame(m: Machine) -> Step {
    m.slow(|m| check_room(m.thread, m.frame.below(m.code().frame.bytes as usize)).map(|()| Resume::At(m.pc.after(2))))
}

/// Narrows the result to the method's declared type, as JVMS 6.5 says for `ireturn`.
pub fn returner(result: Type) -> Handler {
    let letter = if matches!(result, Type::Boolean | Type::Byte | Type::Char | Type::Short | Type::Void) {
        result
    } else {
        Type::Long
    };
    specialize!(letter as u8, TYPE: u8 [b'Z', b'B', b'C', b'S', b'J', b'V'] => handler(give::<TYPE>))
}

/// Returns `a`.
#[inline(always)]
fn give<const TYPE: u8>(m: Machine) -> Step {
    let bits = || m.bits(m.pc.a());
    let result = match Type::of(TYPE) {
        Type::Void => None,
        Type::Boolean => Some(bits() & 1),
        Type::Byte => Some((bits() as i8).to_register()),
        Type::Char => Some((bits() as u16).to_register()),
        Type::Short => Some((bits() as i16).to_register()),
        _ => Some(bits()),
    };
    m.finish(result)
}

/// Gives `method` new code. Calls that are linked to its old code are sent on to the new.
pub fn redirect(method: MethodRef, parts: CodeParts) {
    let _patching = PATCHING.lock();
    if let Some(old) = method.replace(parts) {
        Pc::entry(old).set_handler(handler(hand_over::<REPLACED>));
    }
}

const BASIC: u8 = 0;
const EXACT: u8 = 1;
const VIRTUAL: u8 = 2;
const REPLACED: u8 = 3;
const NEWEST: u8 = 4;
const RECEIVER: Register = Register::new(0);

/// `invokeBasic` goes to its receiver's lambda form, and `linkTo*` to the `MemberName` in `a`.
#[inline(always)]
fn named_method<const HOW: u8>(m: &Machine) -> Option<MethodRef> {
    match HOW {
        BASIC => member_names::entry(m.object(RECEIVER)?),
        REPLACED => Some(m.code().method),
        NEWEST => Some(m.code().method.newest()),
        _ => member_names::target(m.object(m.pc.a())?),
    }
}

/// A tail call: reuses the frame, with the same arguments, for another method.
#[inline(always)]
fn hand_over<const HOW: u8>(mut m: Machine) -> Step {
    let method = named_method::<HOW>(&m).and_then(|method| match HOW {
        VIRTUAL => select::known(m.object(RECEIVER)?.class(), method),
        EXACT if !method.is_static() && m.object(RECEIVER).is_none() => None,
        _ => Some(method),
    });
    let Some(code) = method.and_then(|method| method.code()) else { return m.slow(hand_over_slowly::<HOW>) };
    m.pc = take_over(&m, code);
    m.next(0)
}

#[inline(always)]
pub fn take_over(m: &Machine, code: &'static Code) -> Pc {
    // SAFETY: the frame is the top one, and holds that method's arguments and nothing else.
    unsafe { m.frame.set_code(Some(code)) };
    Pc::entry(code)
}

fn hand_over_slowly<const HOW: u8>(m: &mut Machine) -> Throws<Resume> {
    let mut method = m.thread.non_null(named_method::<HOW>(m))?;
    if HOW != BASIC && !method.is_static() {
        let Some(receiver) = m.object(RECEIVER).map(|receiver| receiver.class()) else {
            return throw!(m.thread, NullPointer);
        };
        method = match HOW {
            VIRTUAL if m.code().method.name() == "linkToVirtual" => select::through_class(m.thread, receiver, method)?,
            VIRTUAL => select::select(m.thread, receiver, method)?,
            _ => method,
        };
    }
    run::code_of(m.thread, method).map(|code| Resume::At(take_over(m, code)))
}
