//! Taking over from compiled code: one compiled frame becomes a frame for each method that was inlined at the exit.

use super::machine::{Machine, Pc, Resume};
use super::ops::blocking;
use super::ops::calls::Form;
use super::ops::compiled::RETURN;
use super::run::RESULT;
use super::tiers;
use crate::classfile::{Bci, Type};
use crate::heap::{Base, Element, ObjRef, Root};
use crate::metadata::compiled::{Assignment, CompiledCell, Reason, Scope, Source, Tables};
use crate::metadata::{Code, Compiled, FieldOffset, Ref};
use crate::mirror::boxes::with_element;
use crate::thread::bridge::DIVERSION;
use crate::thread::{FramePointer, Local, Register, Thread, Throws};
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
    let assignments = &tables.assignments[exit.assignments.start as usize..exit.assignments.end as usize];
    tiers::note_exit(compiled, exit.reason, scopes.first());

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
    if exit.reason == Reason::OuterLoop {
        // Any other exit skips the operation that enters a loop's code, or it might get nowhere.
        pc -= 3 * 8;
    }
    if scopes.is_empty() {
        let code = compiled.entrance.method.code().expect("it has run");
        pc = code.entry();
        push(code, 0);
    }
    m.thread.jvm_stack.set_top(caller);
    m.thread.pc.set(pc);
    assign(m.thread, tables, assignments, &frames)?;
    m.thread.check_exception()?;
    // SAFETY: an operation of the top frame's code.
    Ok(Resume::At(unsafe { Pc::at(pc) }))
}

fn after_call(code: &Code, bci: Bci) -> usize {
    let (call, _) =
        code.method.bytecode().and_then(|bytecode| bytecode.instruction(bci)).expect("a caller is at a call");
    code.operation(bci) + 8 * Form::of(call.stack_effect(&code.method.holder().file.pool).0).words()
}

/// Fills in the frames, and makes the objects that compiled code did without.
fn assign(thread: &mut Thread, tables: &Tables, assignments: &[Assignment], frames: &[FramePointer]) -> Throws<()> {
    let (mut objects, mut outcome) = (SmallVec::<[Option<Local>; 4]>::new(), Ok(()));
    for assignment in assignments {
        let &Assignment::Object { class, length } = assignment else { continue };
        let class = tables.objects[usize::from(class)].get(thread).and_then(ObjRef::mirrored).expect("it is a mirror");
        // The values that were passed are no roots, so nothing may collect.
        let made = thread.with_reserve(|thread| match class.is_array() {
            true => thread.new_array(class, length.into()),
            false => thread.new_instance(class),
        });
        objects.push(made.map_err(|thrown| outcome = Err(thrown)).ok());
    }
    let bits = |source| match source {
        // SAFETY: the code has stored as many values as its exit names.
        Source::Passed(index) => unsafe { thread.bridge.values[usize::from(index)].get().assume_init() },
        Source::Number(index) => tables.numbers[usize::from(index)],
        Source::Object(index) => tables.objects[usize::from(index)].load().0.into(),
        Source::New(index) => objects[usize::from(index)].map_or(0, |object| object.compressed(thread).0.into()),
    };
    let (mut frames, mut made) = (frames.iter(), objects.iter());
    let (mut frame, mut object) = (None, None);
    for &assignment in assignments {
        match assignment {
            Assignment::Frame => frame = frames.next(),
            // SAFETY: the register is one of that frame's.
            Assignment::Register(index, source) => unsafe {
                frame.inspect(|frame| frame.set(Register::new(index), bits(source)));
            },
            Assignment::Object { .. } => object = made.next().copied().flatten().map(|object| object.get(thread)),
            Assignment::Field(offset, ty, source) => {
                object.inspect(|&object| set_field(object, FieldOffset(offset.into()), ty, bits(source)));
            }
        }
    }
    outcome
}

fn set_field(object: ObjRef, offset: FieldOffset, ty: Type, bits: u64) {
    // SAFETY: a reference that compiled code has held since its last safepoint.
    let reference = || unsafe { Base::get().decode(Ref(bits as u32)) };
    with_element!(ty, T => object.set(offset, T::from_register(bits)), _ => object.set_ref(offset, reference()))
}
