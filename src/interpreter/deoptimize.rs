//! Deoptimization: one compiled frame becomes an interpreter frame for each method that was inlined at that point.
//!
//! It is *eager* when a guard has failed, and *lazy* when a call has returned to a frame that was marked for it.

use super::frame_state::CapturedState;
use super::machine::{self, Machine, Pc};
use super::ops::blocking;
use super::ops::calls::Form;
use super::ops::compiled::RETURN;
use super::run::RESULT;
use super::{tiers, unwind};
use crate::classfile::Bci;
use crate::metadata::compiled::{CompiledCell, DeoptPoint, DeoptReason, Resume, Scope};
use crate::metadata::{Code, Compiled};
use crate::mirror::class;
use crate::thread::bridge::{DIVERSION, LAZY_DEOPTIMIZATION};
use crate::thread::{FramePointer, Register, Throws};
use smallvec::SmallVec;

/// The length of the operation at a loop header that enters the loop's compiled code.
const OSR_OPERATION_BYTES: usize = 3 * 8;
/// From the end of a call's operation to the register that takes its result.
const RESULT_OPERAND: isize = -2;

/// The machine's frame is a stub's, and holds the index of a deoptimization point or one of the two special values.
pub fn deoptimize(m: &mut Machine) -> Throws<machine::Resume> {
    let (compiled, point, state) = match m.get::<i32>(RESULT) {
        DIVERSION => return blocking::enter_for_compiled(m),
        LAZY_DEOPTIMIZATION => {
            let frame = m.thread.calling_frame();
            let point = frame.deopt_point().expect("only a frame with a deoptimization point is marked");
            let state = CapturedState::capture(m.thread, &frame.compiled.tables, point, Some(&frame));
            // SAFETY: the landing pad has called the stub, and the frame's values have been read.
            m.frame = unsafe { m.thread.pop_compiled_frame(frame.compiled.tables.frame_map) };
            (frame.compiled, point, state)
        }
        index => {
            // SAFETY: the code has named its record, and there has been no safepoint since.
            let cell = unsafe { &*(m.thread.bridge.operand.get() as *const CompiledCell) };
            let compiled = cell.get().expect("code runs once it is installed");
            let (tables, point) = (&compiled.tables, &compiled.tables.deopt_points[index as usize]);
            tiers::record_deoptimization(compiled, point.reason, tables.scopes_from(point.scope).next());
            (compiled, point, CapturedState::capture(m.thread, tables, point, None))
        }
    };
    rebuild_frames(m, compiled, point, &state)
}

/// The machine's frame has taken the place of the compiled one.
fn rebuild_frames(
    m: &mut Machine,
    compiled: &Compiled,
    point: &DeoptPoint,
    state: &CapturedState,
) -> Throws<machine::Resume> {
    // Allocating may collect, which can free the record and unload its classes. It must not meet half-made frames either.
    let scopes: SmallVec<[Scope; 8]> = compiled.tables.scopes_from(point.scope).collect();
    let (method, reason, resume) = (compiled.entry_point.method, point.reason, point.resume);
    if state.has_virtual_objects() {
        for scope in &scopes {
            m.thread.local(class::mirror(scope.code.method.holder()).get(m.thread));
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
            (0..code.frame.end).for_each(|index| frame.set(Register::new(index), 0));
        }
        frames.push(frame);
        (caller, frame, return_address) = (frame, frame.below(code.frame.bytes as usize), callee_return_address);
    };
    for scope in scopes.iter().skip(1).rev() {
        let code = tiers::resumable(scope.code).code;
        push(code, after_call(code, scope.bci.expect("a caller has bytecode")));
    }
    let is_throwing = m.thread.check_exception().is_err();
    let (code, pc) = match scopes.first() {
        Some(scope) => resumption(scope, resume, reason, is_throwing),
        // A wrapper makes its call again, through the interpreter.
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
    let (translation, bci) = (tiers::resumable(scope.code), scope.bci.expect("a frame state is at an instruction"));
    let pc = match resume {
        Resume::MethodEntry => translation.code.entry(),
        _ if is_throwing => translation.code.operation(bci),
        Resume::AfterCall { .. } => after_call(translation.code, bci),
        // Any other deoptimization skips the operation that enters a loop's code, or it might make no progress.
        Resume::Reexecute if reason == DeoptReason::OuterLoop => translation.start(bci) - OSR_OPERATION_BYTES,
        Resume::Reexecute => translation.start(bci),
    };
    (translation.code, pc)
}

fn after_call(code: &Code, bci: Bci) -> usize {
    let (call, _) = code.method.bytecode().and_then(|bytecode| bytecode.instruction(bci)).expect("it is a call");
    code.operation(bci) + 8 * Form::of(call.stack_effect(&code.method.holder().file.pool).0).words()
}
