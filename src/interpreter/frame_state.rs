//! The values of a compiled frame that is being deoptimized, held where a collection can update them.

use crate::classfile::Type;
use crate::heap::{Element, ObjRef, Root};
use crate::metadata::compiled::{Assignment, Exit, Source, Tables};
use crate::metadata::{ClassRef, FieldOffset, Ref};
use crate::mirror::boxes::with_element;
use crate::thread::{FramePointer, Local, Register, Thread};
use smallvec::SmallVec;

#[derive(Default)]
pub struct FrameState {
    /// Each with the index of its frame, counted from the outermost.
    registers: SmallVec<[(usize, Register, Operand); 16]>,
    objects: Vec<VirtualObject>,
}

/// An object that scalar replacement has removed.
struct VirtualObject {
    class: ClassRef,
    length: u16,
    fields: Vec<(FieldOffset, Type, Operand)>,
}

#[derive(Clone, Copy)]
enum Operand {
    /// A primitive, or null.
    Bits(u64),
    Object(Local),
    /// An index into the virtual objects.
    Virtual(usize),
}

impl FrameState {
    /// Reads what compiled code has just passed in taking `exit`. The references become locals of the current segment.
    pub fn capture(thread: &Thread, tables: &Tables, exit: &Exit) -> FrameState {
        // SAFETY: the code has stored as many values as its exit names.
        let passed = |index: u16| unsafe { thread.bridge.values[usize::from(index)].get().assume_init() };
        let rooted =
            |object: Ref| if object.is_null() { Operand::Bits(0) } else { Operand::Object(thread.local_of(object)) };
        let operand = |source| match source {
            Source::Passed(index) => Operand::Bits(passed(index)),
            Source::PassedReference(index) => rooted(Ref(passed(index) as u32)),
            Source::Number(index) => Operand::Bits(tables.numbers[usize::from(index)]),
            Source::Object(index) => rooted(tables.objects[usize::from(index)].load()),
            Source::New(index) => Operand::Virtual(index.into()),
        };
        let (mut state, mut frames) = (FrameState::default(), 0);
        for &assignment in &tables.assignments[exit.assignments.start as usize..exit.assignments.end as usize] {
            match assignment {
                Assignment::Frame => frames += 1,
                Assignment::Register(index, source) => {
                    state.registers.push((frames - 1, Register::new(index), operand(source)));
                }
                Assignment::Object { class, length } => {
                    let mirror = tables.objects[usize::from(class)].get(thread).expect("the code keeps its classes");
                    thread.local(mirror);
                    let class = mirror.mirrored().expect("it is a mirror");
                    state.objects.push(VirtualObject { class, length, fields: Vec::new() });
                }
                Assignment::Field(offset, ty, source) => {
                    let object = state.objects.last_mut().expect("fields follow their object");
                    object.fields.push((FieldOffset(offset.into()), ty, operand(source)));
                }
            }
        }
        state
    }

    pub fn has_virtual_objects(&self) -> bool {
        !self.objects.is_empty()
    }

    /// Allocates the virtual objects and sets their fields. It may collect. If one has no room even in the heap's
    /// reserve, it and the rest are `None`, and an `OutOfMemoryError` is pending.
    pub fn materialize(&self, thread: &mut Thread) -> Vec<Option<Local>> {
        let mut made: Vec<_> = self
            .objects
            .iter()
            .map_while(|object| thread.materialize(object.class, object.length).ok().map(Some))
            .collect();
        made.resize(self.objects.len(), None);
        for (object, local) in self.objects.iter().zip(&made) {
            let Some(target) = local.map(|local| local.get(thread)) else { continue };
            for &(offset, ty, operand) in &object.fields {
                with_element!(ty,
                    T => target.set(offset, T::from_register(operand.bits(thread, &made))),
                    _ => target.set_ref(offset, operand.object(thread, &made))
                );
            }
        }
        made
    }

    /// Sets the frames' registers. `objects` is from [`FrameState::materialize`].
    ///
    /// # Safety
    /// `frames` are the interpreter's frames for the exit, outermost first, on the current thread's stack.
    pub unsafe fn fill(&self, thread: &Thread, objects: &[Option<Local>], frames: &[FramePointer]) {
        for &(frame, register, operand) in &self.registers {
            // SAFETY: the register is one of that frame's.
            unsafe { frames[frame].set(register, operand.bits(thread, objects)) };
        }
    }
}

impl Operand {
    fn object<'t>(self, thread: &'t Thread, made: &[Option<Local>]) -> Option<ObjRef<'t>> {
        match self {
            Operand::Bits(_) => None,
            Operand::Object(local) => Some(local.get(thread)),
            Operand::Virtual(index) => made[index].map(|local| local.get(thread)),
        }
    }

    /// As a register holds it.
    fn bits(self, thread: &Thread, made: &[Option<Local>]) -> u64 {
        match self {
            Operand::Bits(bits) => bits,
            _ => ObjRef::encode(self.object(thread, made)).0.into(),
        }
    }
}
