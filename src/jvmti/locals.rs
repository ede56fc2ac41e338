//! Reading and writing the local variables of interpreted and compiled frames.
//!
//! The `LocalVariableTable` says which variables are in scope, if there is one. But it is not verified, so the kind that a
//! register really holds is taken from the bytecode.

use super::boundary::{Context, Out};
use super::debugger::kind_of;
use super::error::{Error, Outcome, require};
use super::frames;
use super::threads::JavaThread;
use crate::classfile::flow::Slots;
use crate::classfile::{Bci, FieldType, Kind, Type};
use crate::heap::Element;
use crate::interpreter::deferred;
use crate::metadata::ClassRef;
use crate::native::boundary::Handle;
use crate::thread::{Frame, Local, Thread, Value};

/// A local variable of one frame.
struct Variable {
    /// `None` if the variable is in scope but has no value on some path to here.
    register: Option<u16>,
    declared: Option<FieldType<'static>>,
}

/// The kind of each local variable before the frame's current instruction.
fn kinds(frame: &Frame) -> Vec<Option<Kind>> {
    let (method, wanted) = (frame.method(), frame.bci().unwrap_or(Bci(0)));
    let mut kinds = Vec::new();
    if let Some(code) = method.bytecode() {
        Slots::trace(&code, method.version().pool(), method.initial_locals(code.max_locals), |bci, state| {
            if bci == wanted {
                kinds = (0..code.max_locals.into()).map(|local| state.kind_of(local)).collect();
            }
        });
    }
    kinds
}

/// The register for a local variable that holds a value of `kind`, if it does hold one.
fn register_of(frame: &Frame, kinds: &[Option<Kind>], local: u16, kind: Kind) -> Option<u16> {
    match frame.code.frame.reference_locals {
        // A method with subroutines keeps references apart, so either register is safe to use.
        Some(first) => Some(if kind == Kind::Reference { first + local } else { local }),
        None => (kinds.get(usize::from(local)) == Some(&Some(kind))).then_some(local),
    }
}

fn find(frame: &Frame, slot: i32, kind: Kind) -> Outcome<Variable> {
    let method = frame.method();
    let code = method.bytecode().filter(|_| !frame.code.frame.is_native).ok_or(Error::OpaqueFrame)?;
    let is_in_frame = |local: &u16| usize::from(*local) + kind.slots() <= code.max_locals.into();
    let local = u16::try_from(slot).ok().filter(is_in_frame).ok_or(Error::InvalidSlot)?;
    let (pool, bci, kinds) = (method.version().pool(), frame.bci().unwrap_or(Bci(0)).index(), kinds(frame));
    let register = register_of(frame, &kinds, local, kind);
    if code.local_variables(pool).next().is_none() {
        let register = register.map_or_else(|| reinterpreted(&kinds, local, kind), Ok)?;
        return Ok(Variable { register: Some(register), declared: None });
    }
    let rows = code.local_variables(pool).filter(|row| row.slot == local);
    // A variable is still in scope just after its last instruction, unless another has taken its place.
    let rows = rows.filter(|row| (row.start.index()..=row.start.index() + usize::from(row.length)).contains(&bci));
    let declared = FieldType(pool.utf8(rows.max_by_key(|row| row.start).ok_or(Error::InvalidSlot)?.descriptor));
    require(declared.erased().kind() == Some(kind), Error::TypeMismatch)?;
    Ok(Variable { register, declared: Some(declared) })
}

/// With no table to declare a variable's type, agents expect to use any primitive as any other that fits in live slots.
fn reinterpreted(kinds: &[Option<Kind>], local: u16, wanted: Kind) -> Outcome<u16> {
    let holder = |slot: usize| {
        let wide_below = slot.checked_sub(1).and_then(|below| *kinds.get(below)?).filter(|kind| kind.slots() == 2);
        kinds.get(slot).copied().flatten().or(wide_below)
    };
    let held = holder(local.into()).ok_or(Error::InvalidSlot)?;
    require(held != Kind::Reference && wanted != Kind::Reference, Error::TypeMismatch)?;
    let last = holder(usize::from(local) + wanted.slots() - 1);
    require(last.is_some_and(|kind| kind != Kind::Reference), Error::InvalidSlot).map(|()| local)
}

/// A variable with no register reads as zero.
fn read(current: &Thread, frame: &Frame, register: Option<u16>, ty: Type) -> Value {
    let (bits, object) = register.map_or((0, None), |index| deferred::registers(current, frame)[usize::from(index)]);
    if ty == Type::Reference { current.local_or_null(object).into() } else { Value::primitive(ty, bits) }
}

/// What the frame's parameters hold now, the receiver first.
pub fn arguments(current: &Thread, frame: &Frame) -> Vec<Value> {
    let kinds = kinds(frame);
    let parameters = (0..).zip(frame.method().argument_slots()).filter_map(|(local, ty)| Some((local, ty, ty.kind()?)));
    parameters.map(|(local, ty, kind)| read(current, frame, register_of(frame, &kinds, local, kind), ty)).collect()
}

fn get_value(cx: &mut Context, target: JavaThread, depth: i32, slot: i32, ty: Type) -> Outcome<Value> {
    target.inspect(cx.thread, |current, view| {
        let frame = frames::at_depth(view, depth)?;
        let variable = find(&frame, slot, ty.kind().ok_or(Error::TypeMismatch)?)?;
        Ok(read(current, &frame, variable.register, ty))
    })
}

pub fn get<T: Element>(cx: &mut Context, target: JavaThread, depth: i32, slot: i32, out: Out<T>) -> Outcome {
    out.set(T::from_register(get_value(cx, target, depth, slot, T::TYPE)?.to_register(cx.thread)))
}

pub fn get_object(cx: &mut Context, target: JavaThread, depth: i32, slot: i32, out: Out<Handle>) -> Outcome {
    let value = get_value(cx, target, depth, slot, Type::Reference)?;
    out.set(cx.handle(value.object()))
}

pub fn receiver(cx: &mut Context, target: JavaThread, depth: i32, out: Out<Handle>) -> Outcome {
    let value = target.inspect(cx.thread, |current, view| {
        let frame = frames::at_depth(view, depth)?;
        require(!frame.method().is_static(), Error::InvalidSlot)?;
        Ok(read(current, &frame, Some(frame.code.frame.reference_locals.unwrap_or(0)), Type::Reference))
    })?;
    out.set(cx.handle(value.object()))
}

pub fn set<T: Into<Value>>(cx: &mut Context, target: JavaThread, depth: i32, slot: i32, value: T) -> Outcome {
    let (value, is_virtual) = (value.into(), target.is_virtual(cx.thread));
    target.inspect(cx.thread, |current, view| {
        let frame = frames::at_depth(view, depth)?;
        let variable = find(&frame, slot, kind_of(value).ok_or(Error::TypeMismatch)?)?;
        require(variable.declared.is_none_or(|declared| is_assignable(current, value, declared)), Error::TypeMismatch)?;
        // The collector would not expect a parked stack to change.
        require(!is_virtual || view.running_on.is_some(), Error::OpaqueFrame)?;
        let register = variable.register.ok_or(Error::InvalidSlot)?;
        // SAFETY: the stack's thread is the current one or is stopped, and the register holds a value of this kind.
        require(unsafe { deferred::set_register(current, &frame, register, value) }, Error::OpaqueFrame)
    })
}

/// Whether a value may be stored where `ty` is declared. It goes by the classes' names, so that nothing has to be loaded.
pub fn is_assignable(thread: &Thread, value: Value, ty: FieldType) -> bool {
    value.object().is_none_or(|object: Local| is_subtype(object.class(thread), ty))
}

fn is_subtype(class: ClassRef, ty: FieldType) -> bool {
    match class.component.zip(ty.component()) {
        Some((component, wanted)) => is_subtype(component, wanted),
        None => class.ancestors().chain(class.all_interfaces()).any(|supertype| supertype.descriptor() == ty.0.0),
    }
}

/// An `int` cut down to a smaller type, as a return instruction would.
pub fn narrow(value: Value, ty: Type) -> Value {
    match ty {
        Type::Boolean => Value::Int(value.int() & 1),
        Type::Byte => (value.int() as i8).into(),
        Type::Char => (value.int() as u16).into(),
        Type::Short => (value.int() as i16).into(),
        _ => value,
    }
}
