//! Deoptimization: one compiled frame becomes an interpreter frame for each method that was inlined at that point.
//!
//! It is *eager* when a guard has failed, and *lazy* when a call has returned to a frame that was marked for it.

use super::frame_state::CapturedState;
use super::machine::{self, Machine, Pc};
use super::ops::blocking;
use super::ops::calls::Form;
use super::ops::compiled::RETURN;
use super::run::RESULT;
use super::{deferred, tiers, unwind};
use crate::classfile::Bci;
use crate::metadata::compiled::{CompiledCell, DeoptPoint, DeoptReason, Resume, Scope};
use crate::metadata::debugging::is_debuggable;
use crate::metadata::{Code, Compiled};
use crate::mirror::class;
use crate::thread::bridge::{DIVERSION, LAZY_DEOPTIMIZATION};
use crate::thread::{FramePointer, Register, Throws};
use smallvec::SmallVec;

/// The length of the operation at a loop header that enters the loop's compiled code.
const OSR_OPERATION_BYTES: usize = 3 * 8;
/// The offset of a call's result register operand, from the end of its operation.
const RESULT_OPERAND: isize = -2;

/// The slow path for a switch out of compiled code. The machine's frame is a stub's. Its `RESULT` register holds the
/// index of a deoptimization point, `DIVERSION` or `LAZY_DEOPTIMIZATION`.
pub fn deoptimize(m: &mut Machine) -> Throws<machine::Resume> {
    let (compiled, point, state) = match m.get::<i32>(RESULT) {
        DIVERSION => return blocking::enter_for_compiled(m),
        LAZY_DEOPTIMIZATION => {
            let frame = m.thread.calling_frame();
            let point = frame.deopt_point().expect("only a frame with a deoptimization point is marked");
            let tables = &frame.compiled.tables;
            let mut state = CapturedState::capture(m.thread, tables, point, Some(&frame));
            if is_debuggable() {
                let innermost = tables.frames_at(point).count() - 1;
                for (inlining, register, value) in deferred::take(m.thread, frame.pointer()) {
                    if let Some(depth) = innermost.checked_sub(inlining) {
                        state.set(m.thread, depth, register, value);
                    }
                }
            }
            // SAFETY: the landing pad has called the stub, and the frame's values have been read.
            m.frame = unsafe { m.thread.pop_compiled_frame(frame.compiled.tables.frame_map) };
            (frame.compiled, point, state)
        }
        index => {
            // SAFETY: the code has stored the address of its `CompiledCell` there,
            // and there has been no safepoint since.
            let cell = unsafe { &*(m.thread.bridge.operand.get() as *const CompiledCell) };
            let compiled = cell.get().expect("code runs once it is installed");
            let tables = &compiled.tables;
            let point = &tables.deopt_points[index as usize];
            tiers::record_deoptimization(compiled, point.reason, tables.scopes_from(point.scope).next());
            (compiled, point, CapturedState::capture(m.thread, tables, point, None))
        }
    };
    rebuild_frames(m, compiled, point, &state)
}

/// Builds the interpreter frames for `point`. The compiled frame is gone, and the machine's frame is in its place.
fn rebuild_frames(
    m: &mut Machine,
    compiled: &Compiled,
    point: &DeoptPoint,
    state: &CapturedState,
) -> Throws<machine::Resume> {
    // Materializing objects may collect, which could free `compiled` and unload its classes, and must not see half-made
    // frames. So copy what is needed, root the classes, and allocate before pushing any frame.
    let scopes: SmallVec<[Scope; 8]> = compiled.tables.scopes_from(point.scope).collect();
    let method = compiled.entry_point.method;
    let DeoptPoint { reason, resume, .. } = *point;
    if state.has_virtual_objects() {
        for scope in &scopes {
            m.thread.local(class::mirror(scope.code.method.version().record()).get(m.thread));
        }
    }
    let objects = state.materialize(m.thread);

    // SAFETY: the frame is on this thread's stack. If the interpreter entered the code, its adapter frame is used again.
    let (mut frame, mut caller, mut return_address) = unsafe {
        match Compiled::around(m.frame.return_address()) {
            Some(_) => (m.frame.below_entry(), m.frame, RETURN.address()),
            None => (m.frame.caller(), m.frame.caller().caller(), m.frame.caller().return_address()),
        }
    };
    let mut frames = SmallVec::<[FramePointer; 8]>::new();
    let mut push = |code: &'static Code, callee_return_address: usize| {
        // SAFETY: the stack's slack has room for these frames. The registers that the state does not set are dead.
        unsafe {
            frame.link(caller, return_address, Some(code));
            for index in 0..code.frame.end {
                frame.set(Register::new(index), 0);
            }
        }
        frames.push(frame);
        caller = frame;
        frame = frame.below(code.frame.bytes as usize);
        return_address = callee_return_address;
    };
    for scope in scopes.iter().skip(1).rev() {
        let code = tiers::resumable(scope.code).code;
        push(code, after_call(code, scope.bci.expect("a caller has bytecode")));
    }
    let is_throwing = m.thread.check_exception().is_err();
    let (code, pc) = match scopes.first() {
        Some(scope) => resumption(scope, resume, reason, is_throwing),
        // A wrapper has no Java frame, so its call is made again through the interpreter.
        None => method.code().map(|code| (code, code.entry())).expect("the method has run"),
    };
    push(code, 0);
    m.thread.jvm_stack.set_top(caller);
    m.thread.pc.set(pc);

    // SAFETY: those are the frames that the state describes, and `pc` is an operation of the top one.
    let pc = unsafe {
        state.fill(m.thread, &objects, &frames);
        Pc::at(pc)
    };
    if is_throwing && resume == Resume::MethodEntry {
        // The method has not begun, so its own handlers and monitors do not count.
        unwind::pop_frame(m.thread);
    }
    m.thread.check_exception()?;
    if let Some(result) = state.result(m.thread) {
        // SAFETY: `pc` is just past a call, whose operands end with a register of this frame.
        unsafe { caller.set(pc.operand(RESULT_OPERAND), result) };
    }
    Ok(machine::Resume::At(pc))
}

/// The code of the innermost frame, and its PC.
fn resumption(scope: &Scope, resume: Resume, reason: DeoptReason, is_throwing: bool) -> (&'static Code, usize) {
    let translation = tiers::resumable(scope.code);
    let bci = scope.bci.expect("a frame state is at an instruction");
    let pc = match resume {
        Resume::MethodEntry => translation.code.entry(),
        _ if is_throwing => translation.code.operation(bci),
        Resume::AfterCall { .. } => after_call(translation.code, bci),
        // Resume at the outer loop's OSR entry operation. Every other deoptimization resumes after that operation,
        // since re-entering compiled code at once might make no progress.
        Resume::Reexecute if reason == DeoptReason::OuterLoop => translation.start(bci) - OSR_OPERATION_BYTES,
        Resume::Reexecute => translation.start(bci),
    };
    (translation.code, pc)
}

fn after_call(code: &Code, bci: Bci) -> usize {
    let (call, _) = code.method.bytecode().and_then(|bytecode| bytecode.instruction(bci)).expect("it is a call");
    code.operation(bci) + 8 * Form::of(call.stack_effect(code.method.version().pool()).0).words()
}
