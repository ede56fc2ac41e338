//! Taking over from compiled code: one compiled frame becomes a frame for each method that was inlined at the exit.

use super::frame_state::FrameState;
use super::machine::{Machine, Pc, Resume};
use super::ops::blocking;
use super::ops::calls::Form;
use super::ops::compiled::RETURN;
use super::run::RESULT;
use super::tiers;
use crate::classfile::Bci;
use crate::metadata::compiled::{CompiledCell, Reason, Scope};
use crate::metadata::{Code, Compiled};
use crate::mirror::class;
use crate::thread::bridge::DIVERSION;
use crate::thread::{FramePointer, Register, Throws};
use smallvec::SmallVec;

/// The machine's frame has taken the compiled one's place, and holds the number of the exit.
pub fn take_exit(m: &mut Machine) -> Throws<Resume> {
    if m.get::<i32>(RESULT) == DIVERSION {
        return blocking::enter_for_compiled(m);
    }
    // SAFETY: the code has named its record, and there has been no safepoint since.
    let cell = unsafe { &*(m.thread.bridge.operand.get() as *const CompiledCell) };
    let compiled = cell.get().expect("code runs once it is installed");
    let (tables, exit) = (&compiled.tables, &compiled.tables.exits[m.get::<i32>(RESULT) as usize]);
    let scope_at = |index: u16| tables.scopes[usize::from(index)];
    let scopes: SmallVec<[Scope; 8]> =
        std::iter::successors(exit.scope.map(scope_at), |scope| scope.parent.map(scope_at)).collect();
    let (reason, method) = (exit.reason, compiled.entrance.method);
    tiers::note_exit(compiled, reason, scopes.first());

    // Allocating may collect, which can free the compiled code's record, and must not meet half-made frames.
    let state = FrameState::capture(m.thread, tables, exit);
    if state.has_virtual_objects() {
        for scope in &scopes {
            m.thread.local(class::mirror(scope.code.method.holder()).get(m.thread));
        }
    }
    let objects = state.materialize(m.thread);

    // SAFETY: the frame is on this thread's stack. Code that the interpreter entered has a shell, which is used again.
    let (mut frame, mut caller, mut return_address) = unsafe {
        match Compiled::around(m.frame.return_address()) {
            Some(_) => (m.frame.below_entry(), m.frame, RETURN.address()),
            None => (m.frame.caller(), m.frame.caller().caller(), m.frame.caller().return_address()),
        }
    };
    let is_throwing = m.thread.check_exception().is_err();
    let (mut frames, mut pc) = (SmallVec::<[FramePointer; 8]>::new(), 0);
    let mut push = |code: &'static Code, next_return: usize| {
        // SAFETY: the stack's slack has room for an exit's frames. Registers that are not assigned are dead.
        unsafe {
            frame.link(caller, return_address, Some(code));
            (0..code.frame.end).for_each(|index| frame.set(Register::new(index), 0));
        }
        frames.push(frame);
        (caller, frame, return_address) = (frame, frame.below(code.frame.bytes as usize), next_return);
    };
    for (depth, scope) in scopes.iter().enumerate().rev() {
        let (variant, bci) = (tiers::resumable(scope.code), scope.bci.expect("an exit is at an instruction"));
        pc = if is_throwing { variant.code.operation(bci) } else { variant.start(bci) };
        push(variant.code, if depth == 0 { 0 } else { after_call(variant.code, bci) });
    }
    if reason == Reason::OuterLoop {
        // Any other exit skips the operation that enters a loop's code, or it might get nowhere.
        pc -= 3 * 8;
    }
    if scopes.is_empty() {
        let code = method.code().expect("it has run");
        pc = code.entry();
        push(code, 0);
    }
    m.thread.jvm_stack.set_top(caller);
    m.thread.pc.set(pc);
    // SAFETY: those are the frames that the state describes.
    unsafe { state.fill(m.thread, &objects, &frames) };
    m.thread.check_exception()?;
    // SAFETY: an operation of the top frame's code.
    Ok(Resume::At(unsafe { Pc::at(pc) }))
}

fn after_call(code: &Code, bci: Bci) -> usize {
    let (call, _) =
        code.method.bytecode().and_then(|bytecode| bytecode.instruction(bci)).expect("a caller is at a call");
    code.operation(bci) + 8 * Form::of(call.stack_effect(&code.method.holder().file.pool).0).words()
}
