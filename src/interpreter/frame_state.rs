//! The values of a compiled frame that is being deoptimized, held where a collection can update them.

use crate::classfile::Type;
use crate::heap::{Element, ObjRef, Root};
use crate::metadata::compiled::{DeoptPoint, Resume, Source, Tables};
use crate::metadata::{ClassRef, FieldOffset, Ref, Slot};
use crate::mirror::boxes::with_element;
use crate::thread::{CompiledFrame, FramePointer, Local, Register, Thread, Value};
use smallvec::SmallVec;

#[derive(Default)]
pub struct CapturedState {
    /// Each with the index of its frame, counted from the innermost.
    registers: SmallVec<[(usize, Register, Operand); 16]>,
    objects: Vec<VirtualObject>,
    /// The result of the call that the frame was in, for a lazy deoptimization.
    result: Option<Operand>,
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

impl CapturedState {
    /// Reads the frame state of a deoptimization point that compiled code has just reached. The values are in `frame`
    /// for a lazy deoptimization, and in the thread block for an eager one.
    /// References become locals of the current segment.
    pub fn capture(
        thread: &Thread,
        tables: &Tables,
        point: &DeoptPoint,
        frame: Option<&CompiledFrame>,
    ) -> CapturedState {
        let operand = |source| match source {
            Source::Virtual(index) => Operand::Virtual(index.into()),
            Source::Number(index) => Operand::Bits(tables.numbers[usize::from(index)]),
            Source::Object(index) => Operand::rooted(thread, tables.objects[usize::from(index)].load()),
            Source::Passed(index) => Operand::Bits(passed(thread, index)),
            Source::PassedReference(index) => Operand::rooted(thread, Ref(passed(thread, index) as u32)),
            Source::Saved(_) | Source::Spilled(_) => {
                let (bits, object) = frame.expect("only a call site has values in the frame").read(source, thread);
                object.map_or(Operand::Bits(bits), |object| Operand::Object(thread.local(object)))
            }
        };
        let mut state = CapturedState::default();
        // Read the result first, since a new local may reuse the slot of the reference that C has returned.
        if let Resume::AfterCall { result, is_jni } = point.resume
            && thread.check_exception().is_ok()
        {
            state.result = Operand::returned(thread, result, is_jni);
        }
        for (depth, registers) in tables.frames_at(point).enumerate() {
            let values = registers.iter().map(|&(index, source)| (depth, Register::new(index), operand(source)));
            state.registers.extend(values);
        }
        for object in &tables.virtual_objects[point.objects.start as usize..point.objects.end as usize] {
            let mirror = tables.objects[usize::from(object.class)].get(thread).expect("the code keeps its classes");
            thread.local(mirror);
            let fields =
                object.fields.iter().map(|&(offset, ty, source)| (FieldOffset(offset.into()), ty, operand(source)));
            let class = mirror.mirrored().expect("it is a mirror");
            state.objects.push(VirtualObject { class, length: object.length, fields: fields.collect() });
        }
        state
    }

    /// Overrides a register of one frame. `depth` counts from the innermost.
    pub fn set(&mut self, thread: &Thread, depth: usize, register: u16, value: Value) {
        let operand = value.object().map_or_else(|| Operand::Bits(value.to_register(thread)), Operand::Object);
        self.registers.push((depth, Register::new(register), operand));
    }

    /// The result of the pending call, as a register holds it.
    pub fn result(&self, thread: &Thread) -> Option<u64> {
        self.result.map(|result| result.bits(thread, &[]))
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

    /// Sets the frames' registers. `objects` is from [`CapturedState::materialize`].
    ///
    /// # Safety
    /// `frames` are the interpreter's frames for this state, outermost first, on the current thread's stack.
    pub unsafe fn fill(&self, thread: &Thread, objects: &[Option<Local>], frames: &[FramePointer]) {
        for &(depth, register, operand) in &self.registers {
            // SAFETY: the register is one of that frame's.
            unsafe { frames[frames.len() - 1 - depth].set(register, operand.bits(thread, objects)) };
        }
    }
}

/// A value that a failing guard, or the stub for lazy deoptimization, has stored in the thread block.
fn passed(thread: &Thread, index: u16) -> u64 {
    // SAFETY: the indices are those that the code or the stub has stored to.
    unsafe { thread.bridge.values[usize::from(index)].get().assume_init() }
}

impl Operand {
    fn rooted(thread: &Thread, object: Ref) -> Operand {
        // SAFETY: each caller reads it from the frame that is being deoptimized, and capturing reaches no safepoint.
        if object.is_null() { Operand::Bits(0) } else { Operand::Object(unsafe { thread.local_of(object) }) }
    }

    /// Converts the result of a call, as the code after that call would have.
    fn returned(thread: &Thread, ty: Type, is_jni: bool) -> Option<Operand> {
        /// The lowest bits of a `jobject` say what kind of reference it is.
        const TAG: usize = 3;
        if ty == Type::Void {
            return None;
        }
        let (integer, float) = (passed(thread, 0), passed(thread, 1));
        Some(match (ty, is_jni) {
            (Type::Reference, false) => Operand::rooted(thread, Ref(integer as u32)),
            (_, false) | (Type::Int | Type::Long, true) => Operand::Bits(integer),
            (Type::Reference, true) if integer == 0 => Operand::Bits(0),
            // SAFETY: C has returned a reference, and there has been no safepoint since its segment ended.
            (Type::Reference, true) => Operand::rooted(thread, unsafe { Slot::at(integer as usize & !TAG) }.load()),
            (Type::Boolean, true) => Operand::Bits((integer as u8 != 0).into()),
            (Type::Byte, true) => Operand::Bits((integer as i8).to_register()),
            (Type::Char, true) => Operand::Bits((integer as u16).to_register()),
            (Type::Short, true) => Operand::Bits((integer as i16).to_register()),
            (_, true) => Operand::Bits(float),
        })
    }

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
