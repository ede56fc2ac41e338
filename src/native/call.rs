//! The operations that run a method outside the interpreter: a C function, or a `synchronized` Rust one.
//!
//! The method has a frame on the JVM stack like any other, which holds its arguments. While it runs, the PC is
//! undefined, and it has a segment of local references of its own.
//!
//! In both operations, operand `a` is the register for the class, `b` the register for a `synchronized` method's lock,
//! `k` the register of the object to lock, and word 2 points at the root of the class's mirror.

use super::binding::{self, Closure};
use super::boundary::Handle;
use super::hooks;
use super::signature::Downcall;
use crate::arch::stub::{Returned, Stub};
use crate::classfile::{Access, Type};
use crate::heap::Element;
use crate::interpreter::{Assembler, Handler, Leaf, Machine, Step, emit_leaf, emit_native_step, handler, rethrow};
use crate::metadata::debugging::is_debuggable;
use crate::metadata::{CodeParts, FrameLayout, MethodRef, Slot};
use crate::thread::listener::Probes;
use crate::thread::{FramePointer, Local, PcRegister, Register, Thread, Throws, Value};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Acquire;

/// What a native frame's code calls.
pub(super) enum Target {
    Rust(Closure),
    C,
}

pub(super) fn assemble(method: MethodRef, leaf: Option<Leaf>, target: Target) -> CodeParts {
    let slots = method.argument_slots().count() as u16;
    let is_synchronized = method.access.contains(Access::SYNCHRONIZED);
    let lock = is_synchronized.then_some(slots + 1);
    let mut frame = FrameLayout {
        class: Some(slots),
        lock,
        stack: slots + 2,
        is_native: true,
        has_leaf: leaf.is_some(),
        ..FrameLayout::default()
    };
    let mut out = Assembler::default();
    if leaf.is_some() || matches!(target, Target::Rust(_)) {
        emit_native_step(&mut out, method);
    }
    if let Some(leaf) = leaf {
        emit_leaf(&mut out, leaf);
    }
    let start = |out: &mut Assembler, handler: Handler| {
        // `k` is the register of the object that a `synchronized` method locks: the class, or the receiver.
        out.op(
            handler,
            Register::new(slots),
            Register::new(slots + 1),
            if method.is_static() { slots.into() } else { 0 },
        );
        out.pointer(method.holder().mirror);
    };
    match target {
        Target::Rust(closure) if !is_synchronized => {
            closure.emit(&mut out);
            frame.class = None;
        }
        Target::Rust(closure) => {
            start(&mut out, handler(call_synchronized_rust));
            closure.emit_operands(&mut out);
        }
        Target::C if (hooks::watch().is_traced)(method) => {
            start(&mut out, (hooks::watch().traced_handler)(is_synchronized));
            out.pointer(Downcall::of(method, Register::new(slots)));
        }
        Target::C if is_debuggable() => {
            let downcall = Downcall::of(method, Register::new(slots));
            frame.calls_c = downcall.stub().is_some();
            start(
                &mut out,
                if is_synchronized { handler(call_c_probed::<true>) } else { handler(call_c_probed::<false>) },
            );
            out.pointer(downcall);
        }
        Target::C => {
            let downcall = Downcall::of(method, Register::new(slots));
            let result = method.descriptor().result().erased();
            frame.calls_c = downcall.stub().is_some();
            let stub = downcall.stub().filter(|stub| !stub.uses_stack() && !is_synchronized);
            start(
                &mut out,
                match (stub, is_synchronized) {
                    (Some(_), _) => c_handler::<true, false>(result),
                    (None, false) => c_handler::<false, false>(result),
                    (None, true) => c_handler::<false, true>(result),
                },
            );
            out.pointer(method.native_function());
            match stub {
                Some(stub) => out.pointer(stub),
                None => out.pointer(downcall),
            }
        }
    }
    CodeParts { operations: out.words, frame: frame.sized(slots + 2), ..CodeParts::default() }
}

fn c_handler<const IN_REGISTERS: bool, const SYNCHRONIZED: bool>(result: Type) -> Handler {
    macro_rules! by_result {
        ($($type:ident)*) => {
            match result { $(Type::$type => handler(call_c::<{ Type::$type as u8 }, IN_REGISTERS, SYNCHRONIZED>),)* }
        };
    }
    by_result!(Boolean Byte Char Short Int Long Float Double Reference Void)
}

/// Stores the class's mirror in the frame, makes the frame the thread's current one with the PC undefined, and locks
/// the monitor if `SYNCHRONIZED`.
#[inline(always)]
pub fn begin<const SYNCHRONIZED: bool>(m: &mut Machine) {
    m.set_bits(m.pc.a(), m.pc.pointer::<Slot>(2).load().0.into());
    m.thread.jvm_stack.set_top(m.frame);
    m.thread.pc.set(PcRegister::UNDEFINED);
    if SYNCHRONIZED {
        // C may delete the reference that it is given, so the lock has a register of its own.
        m.set_bits(m.pc.b(), m.bits(Register::new(m.pc.k() as u16)));
        if !m.object(m.pc.b()).is_some_and(|object| m.thread.try_lock(object)) {
            // SAFETY: the register is a root of this frame.
            if let Some(object) = unsafe { Local::in_slot(m.frame.slot(m.pc.b())) } {
                m.thread.lock(object);
            }
        }
    }
}

#[inline(always)]
pub fn end<const SYNCHRONIZED: bool>(m: Machine, result: Throws<u64>) -> Step {
    if SYNCHRONIZED && let Some(object) = m.object(m.pc.b()) {
        _ = m.thread.unlock(object);
    }
    match result {
        Ok(result) => m.finish(Some(result)),
        Err(_) => Step::slow(rethrow),
    }
}

/// Words 3 and 4 are a [`Closure`].
#[inline(always)]
fn call_synchronized_rust(mut m: Machine) -> Step {
    begin::<true>(&mut m);
    // SAFETY: `assemble` has written the closure there.
    let result = unsafe { m.pc.raw_operand::<Closure>(24) }.call(&mut m);
    let result = m.thread.check_exception().map(|()| result.unwrap_or(0));
    end::<true>(m, result)
}

/// Word 3 points at the function's address. Word 4 points at a [`Stub`] if all the arguments go `IN_REGISTERS`, and at
/// a [`Downcall`] otherwise.
#[inline(always)]
fn call_c<const RESULT: u8, const IN_REGISTERS: bool, const SYNCHRONIZED: bool>(mut m: Machine) -> Step {
    begin::<SYNCHRONIZED>(&mut m);
    let mut function = m.pc.pointer::<AtomicUsize>(3).load(Acquire);
    if function == 0 {
        function = match binding::bind(m.thread, m.code().method) {
            Ok(function) => function,
            Err(thrown) => return end::<SYNCHRONIZED>(m, Err(thrown)),
        };
    }
    let (env, frame, segment) = (m.thread.env(), m.frame.address() as *mut u64, m.thread.begin_segment());
    crate::arch::stop_cpp_exceptions();
    m.thread.enter_native();
    // SAFETY: the stub is for this method's signature. The library promises that its function has the same one.
    let returned = unsafe {
        match IN_REGISTERS {
            true => m.pc.pointer::<Stub>(4).call::<false>(env, frame, function),
            false => m.pc.pointer::<Downcall>(4).call(env, frame, function),
        }
    };
    let bits = result_bits(Type::of(RESULT), returned);
    m.thread.leave_native();
    let result = m
        .thread
        .check_exception()
        // SAFETY: JNI requires a native method to return null or a valid reference, unless it has thrown.
        .map(|()| if Type::of(RESULT) == Type::Reference { unsafe { unwrap(m.thread, bits) } } else { bits });
    m.thread.end_segment(segment);
    end::<SYNCHRONIZED>(m, result)
}

/// As [`call_c`], for a debugger that may want to see the method entered and left. Word 3 points at a [`Downcall`].
#[inline(always)]
fn call_c_probed<const SYNCHRONIZED: bool>(mut m: Machine) -> Step {
    begin::<SYNCHRONIZED>(&mut m);
    let result = run_probed(m.thread, m.frame, m.code().method, m.pc.pointer(3));
    let result = m.thread.check_exception().map(|()| result);
    end::<SYNCHRONIZED>(m, result)
}

#[inline(never)]
fn run_probed(thread: &mut Thread, frame: FramePointer, method: MethodRef, downcall: &Downcall) -> u64 {
    let ty = method.descriptor().result().erased();
    thread.scope(|thread| {
        let Ok(function) = binding::bind(thread, method) else { return 0 };
        if thread.probes().contains(Probes::ENTRY) {
            thread.report(|listener, thread| listener.native_entered(thread));
        }
        crate::arch::stop_cpp_exceptions();
        thread.enter_native();
        // SAFETY: as in `call_c`.
        let bits = result_bits(ty, unsafe { downcall.call(thread.env(), frame.address() as *mut u64, function) });
        thread.leave_native();
        let result = thread.check_exception().ok().map(|()| {
            // SAFETY: as in `call_c`.
            unsafe { Value::from_register(thread, ty, if ty == Type::Reference { unwrap(thread, bits) } else { bits }) }
        });
        if thread.probes().contains(Probes::RETURN) {
            thread.report(|listener, thread| listener.native_returning(thread, result));
        }
        result.map_or(0, |result| result.to_register(thread))
    })
}

#[inline(always)]
pub fn result_bits(ty: Type, returned: Returned) -> u64 {
    widen(ty, if matches!(ty, Type::Float | Type::Double) { returned.float.to_bits() } else { returned.integer })
}

/// Converts a value from C to the form that a register holds. C leaves the upper bits of a narrow value unspecified.
#[inline(always)]
pub fn widen(ty: Type, bits: u64) -> u64 {
    match ty {
        Type::Boolean => (bits as u8 != 0).into(),
        Type::Byte => (bits as i8).to_register(),
        Type::Char => (bits as u16).to_register(),
        Type::Short => (bits as i16).to_register(),
        Type::Int | Type::Float => (bits as u32).into(),
        Type::Long | Type::Double | Type::Reference => bits,
        Type::Void => 0,
    }
}

/// The object that a `jobject` stands for, as a register holds it.
///
/// # Safety
/// `handle` is null or a JNI reference that is valid on this thread.
#[inline(always)]
pub unsafe fn unwrap(_: &Thread, handle: u64) -> u64 {
    // SAFETY: the caller's promise.
    unsafe { Handle::from_bits(handle) }.load().0.into()
}
