//! The events of running code: steps, breakpoints, watched fields, calls, returns and exceptions.
//!
//! Each function here is about the current thread's top frame.

use super::events::{Event, Word, post, post_to};
use super::thread_records::{self, Key};
use super::{breakpoints, diversions};
use crate::check::field_for_agent;
use crate::classfile::{Bci, CpIndex, Instruction, Kind, Type};
use crate::heap::Root;
use crate::metadata::{FieldRef, MethodRef};
use crate::method_area::resolve;
use crate::thread::listener::{Diversion, Probe, Probes};
use crate::thread::{Local, Thread, Value};

/// Posts the events of one probe, in the specification's order. After each, a debugger may have diverted the frame.
pub fn probe(thread: &mut Thread, probe: Probe) -> Option<Diversion> {
    if probe.kind.contains(Probes::ENTRY) {
        entered(thread);
        return None;
    }
    for post_event in [|_: &mut Thread, _| {}, step, breakpoint, field_instruction, return_instruction] {
        thread.scope(|thread| post_event(thread, probe));
        if let Some(diversion) = diversions::take(thread, probe) {
            return Some(diversion);
        }
    }
    None
}

fn place(body: MethodRef, bci: Option<Bci>) -> [Word; 4] {
    [Word::Jni, Word::Thread, Word::Method(body), Word::Location(bci)]
}

fn step(thread: &mut Thread, probe: Probe) {
    if thread.resolutions.get() == 0 {
        post(thread, Event::SingleStep, &place(probe.body, Some(probe.bci)));
    }
}

fn breakpoint(thread: &mut Thread, probe: Probe) {
    if probe.body.is_probed() {
        let is_set = |env| breakpoints::is_set(env, probe.body, probe.bci);
        post_to(thread, Event::Breakpoint, is_set, &place(probe.body, Some(probe.bci)));
    }
}

/// The value that starts `slots` below the top of the operand stack.
fn operand(thread: &Thread, probe: Probe, slots: usize, ty: Type) -> Value {
    let frame = thread.frames().next().expect("a probe is in a frame");
    let (bits, object) = frame.registers(thread)[usize::from(probe.stack_end) - slots];
    if ty == Type::Reference { thread.local_or_null(object).into() } else { Value::primitive(ty, bits) }
}

fn field_instruction(thread: &mut Thread, probe: Probe) {
    let Some((index, is_store)) = breakpoints::watched_access(probe.body, probe.bci) else { return };
    let Ok(field) = resolve::field(thread, probe.body.version(), index) else {
        // The instruction itself is about to fail in the same way.
        return thread.clear_exception();
    };
    let value = is_store.then(|| operand(thread, probe, field.ty.slots(), field.ty));
    let above = if is_store { field.ty.slots() } else { 0 };
    let object = if field.is_static() { None } else { operand(thread, probe, above + 1, Type::Reference).object() };
    if field.is_static() || object.is_some() {
        field_used(thread, field, object, value);
    }
}

/// Posts the event for a field that is about to be read or, if there is a `value`, written.
pub fn field_used(thread: &mut Thread, field: FieldRef, object: Option<Local>, value: Option<Value>) {
    let Some((body, bci)) = top(thread) else { return };
    let (event, change) = match value {
        Some(value) => (Event::FieldModification, &[Word::Bits(field.ty as u64), Word::Value(value)][..]),
        None => (Event::FieldAccess, &[][..]),
    };
    let member = [Word::Class(field.holder()), Word::object(object), Word::pointer(field_for_agent(field.id()))];
    let arguments = [&place(body, bci.or(Some(Bci(0))))[..], &member, change].concat();
    post_to(thread, event, |env| breakpoints::is_watched(env, field, value.is_some()), &arguments);
}

fn top(thread: &Thread) -> Option<(MethodRef, Option<Bci>)> {
    thread.frames().next().map(|frame| (frame.method(), frame.bci()))
}

pub fn entered(thread: &mut Thread) {
    if let Some((body, _)) = top(thread).filter(|_| Event::MethodEntry.is_enabled()) {
        post(thread, Event::MethodEntry, &[Word::Jni, Word::Thread, Word::Method(body)]);
    }
}

fn return_instruction(thread: &mut Thread, probe: Probe) {
    if probe.kind.contains(Probes::RETURN) && thread.probes().contains(Probes::RETURN) {
        let ty = probe.body.descriptor().result().erased();
        let is_wanted = ty != Type::Void && Event::MethodExit.is_enabled();
        let result = if is_wanted { operand(thread, probe, ty.slots(), ty) } else { Value::Void };
        returning(thread, Some(result));
    }
}

/// `result` is `None` if an exception is popping the frame.
pub fn returning(thread: &mut Thread, result: Option<Value>) {
    let Some((body, _)) = top(thread).filter(|_| thread.probes().contains(Probes::RETURN)) else { return };
    let arguments = [Word::Jni, Word::Thread, Word::Method(body), Word::Bits(result.is_none().into())];
    let value = Word::Value(result.unwrap_or(Value::Void));
    post(thread, Event::MethodExit, &[&arguments[..], &[value]].concat());
    let requests = take_frame_pops(thread, body);
    post_to(thread, Event::FramePop, |env| requests.iter().any(|request| request.env == env), &arguments);
}

/// Removes the requests to hear when the top frame is popped.
pub fn take_frame_pops(thread: &Thread, body: MethodRef) -> Vec<thread_records::FramePop> {
    let taken = thread_records::if_recorded(Key::own(thread), |record| {
        // Counting the frames is slow, and most returns are of other methods.
        let is_awaited = record.frame_pops.iter().any(|request| request.method == body.original());
        let height = is_awaited.then(|| thread.frames().count())?;
        Some(record.frame_pops.extract_if(.., |request| request.height >= height).collect::<Vec<_>>())
    });
    let taken = taken.unwrap_or_default();
    if !taken.is_empty() {
        thread_records::refresh_own(thread);
    }
    taken
}

/// Posts `Exception`, unless this frame is only one of those that the exception passes through.
pub fn exception_arrived(thread: &mut Thread) {
    if !Event::Exception.is_enabled() {
        return;
    }
    let Some(((body, bci), exception)) = top(thread).zip(thread.local_or_null(thread.pending_exception())) else {
        return;
    };
    let instruction = body.bytecode().zip(bci).and_then(|(code, bci)| code.instruction(bci));
    let is_thrown_here = matches!(instruction, Some((Instruction::Throw, _)));
    if !is_thrown_here && thread.reported_exception.get(thread) == Some(exception.get(thread)) {
        return;
    }
    let catcher = match super::boundary::without_exception(thread, |thread| find_catcher(thread, exception)) {
        Some((body, bci)) => [Word::Method(body), Word::Location(Some(bci))],
        None => [Word::Bits(0), Word::Bits(0)],
    };
    thread.reported_exception.set(Some(exception.get(thread)));
    post(
        thread,
        Event::Exception,
        &[&place(body, bci.or(Some(Bci(0))))[..], &[Word::object(exception)], &catcher].concat(),
    );
}

/// The handler that will catch the exception, unless native code does first.
fn find_catcher(thread: &mut Thread, exception: Local) -> Option<(MethodRef, Bci)> {
    let mut handlers: Vec<(MethodRef, CpIndex, Bci)> = Vec::new();
    for frame in thread.frames() {
        let Some((code, bci)) = frame.method().bytecode().zip(frame.bci()) else { continue };
        handlers
            .extend(code.handlers().filter(|row| row.covers(bci)).map(|row| (frame.method(), row.class, row.target)));
    }
    let mut catches = |body: MethodRef, index: CpIndex| {
        let class = resolve::class(thread, body.version(), index);
        thread.clear_exception();
        class.is_ok_and(|class| exception.get(thread).is_instance_of(class))
    };
    let found = handlers.into_iter().find(|&(body, class, _)| class.nonzero().is_none_or(|index| catches(body, index)));
    found.map(|(body, _, target)| (body, target))
}

pub fn exception_caught(thread: &mut Thread, exception: Local) {
    thread.reported_exception.set(None);
    if let Some((body, bci)) = top(thread).filter(|_| Event::ExceptionCatch.is_enabled()) {
        post(thread, Event::ExceptionCatch, &[&place(body, bci)[..], &[Word::object(exception)]].concat());
    }
}

/// `None` for `Void`.
pub fn kind_of(value: Value) -> Option<Kind> {
    match value {
        Value::Void => None,
        Value::Int(_) => Some(Kind::Int),
        Value::Long(_) => Some(Kind::Long),
        Value::Float(_) => Some(Kind::Float),
        Value::Double(_) => Some(Kind::Double),
        Value::Object(_) => Some(Kind::Reference),
    }
}
