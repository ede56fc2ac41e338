//! Frame states in the code's tables, and eager deoptimization.
//!
//! A failing guard stores its state's values in the thread block, pops its frame and jumps to a stub. At a safepoint
//! the values are in the frame's slots instead, where the VM can read them without the code's help: see `safepoints`.

use super::{Lowering, passed_type};
use crate::classfile::Kind;
use crate::compiler::ir::{FrameState, Op, StateId, UNWIND, Value};
use crate::compiler::limits;
use crate::metadata::Slot;
use crate::metadata::compiled::{DeoptPoint, FrameRecord, Source, VirtualObject};
use crate::thread::bridge::{self, Bridge};
use crate::thread::offsets;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder, Signature};
use rustc_hash::FxHashMap;

/// What all the frame states of one compilation share.
#[derive(Default)]
pub struct Shared {
    unwind: Option<clif::Block>,
    /// Takes the index of a deoptimization point, and leaves the code.
    deoptimize: Option<clif::Block>,
    /// For each state of a guard, its deoptimization point and the values that it passes.
    described: FxHashMap<StateId, (u16, Vec<Value>)>,
    /// Where each number, root and frame is in the code's tables.
    numbers: FxHashMap<u64, usize>,
    roots: FxHashMap<usize, usize>,
    frames: FxHashMap<(Option<u32>, Registers), u32>,
    /// How many values the guards' blocks store.
    stored: usize,
    pub bailout: Option<&'static str>,
}

type Registers = Vec<(u16, Source)>;

/// Says where deoptimization will find a value that is neither a constant nor a virtual object.
type Locate<'a> = &'a mut dyn FnMut(Value) -> Source;

impl Lowering<'_, '_> {
    pub(super) fn guard(&mut self, holds: clif::Value, state: StateId) {
        let otherwise = self.deopt_block(state);
        self.continue_if(holds, otherwise, &[]);
    }

    /// Builds a cold block, without moving the cursor or changing the path.
    fn out_of_line(&mut self, build: impl FnOnce(&mut Self, clif::Block)) -> clif::Block {
        let (path, block) = (self.path.clone(), self.new_block(true));
        self.in_block(block, |this| build(this, block));
        self.path = path;
        block
    }

    /// A block that deoptimizes to `state`.
    pub(super) fn deopt_block(&mut self, state: StateId) -> clif::Block {
        if state == UNWIND {
            let block = self.states.unwind.unwrap_or_else(|| self.out_of_line(|this, _| this.return_nothing()));
            return *self.states.unwind.insert(block);
        }
        if let Some(&(_, block)) = self.path.states.iter().find(|known| known.0 == state) {
            return block;
        }
        let deoptimize = self.states.deoptimize.unwrap_or_else(|| self.out_of_line(Self::deoptimize));
        let (point, values) = self.states.described.get(&state).cloned().unwrap_or_else(|| self.describe_guard(state));
        self.states.stored += values.len();
        if self.states.stored > limits::FRAME_STATE_VALUES {
            self.states.bailout = Some(limits::TOO_LARGE);
        }
        let block = self.out_of_line(|this, _| {
            for (index, &value) in values.iter().enumerate() {
                // The interpreter looks at only the low half of a narrow value.
                let lowered = this.get(value);
                this.thread_store(lowered, offsets::VALUES + 8 * index);
            }
            let point = this.integer(I32, point.into());
            this.jump(deoptimize, &[point]);
        });
        self.states.deoptimize = Some(deoptimize);
        self.states.described.insert(state, (point, values));
        self.path.states.push((state, block));
        block
    }

    /// Returns to the caller with the exception pending. The result is a dummy.
    fn return_nothing(&mut self) {
        let result: Vec<_> = self.info.result.into_iter().map(|kind| self.integer(passed_type(kind), 0)).collect();
        self.at.ins().return_(&result);
    }

    /// Builds the exit that all guards share. Its tail call of the stub pops the frame and restores the callee-saved
    /// registers.
    fn deoptimize(&mut self, block: clif::Block) {
        let point = self.at.func.dfg.append_block_param(block, I32);
        let record = self.long(self.info.record);
        self.thread_store(record, offsets::OPERAND);
        let signature =
            self.signature(Signature { params: vec![AbiParam::new(I32)], ..self.at.func.signature.clone() });
        let stub = self.long(bridge::deoptimize_eagerly as *const () as usize);
        self.at.ins().return_call_indirect(signature, stub, &[point]);
    }

    /// Gives the guard's deoptimization point, and the values that it has to pass.
    fn describe_guard(&mut self, state: StateId) -> (u16, Vec<Value>) {
        let (graph, mut passed) = (self.graph, Vec::new());
        let point = self.describe(state, &mut |value| {
            let index = passed.iter().position(|&other| other == value).unwrap_or_else(|| push(&mut passed, value));
            // The compilation bails out below if the values do not fit in the bridge.
            let index = index.min(Bridge::VALUES) as u16;
            if graph.kind(value) == Kind::Reference { Source::PassedReference(index) } else { Source::Passed(index) }
        });
        if passed.len() > Bridge::VALUES {
            self.states.bailout = Some("too many values are live at once");
        }
        (point, passed)
    }

    /// Adds a deoptimization point to the tables, and gives its index.
    pub(super) fn describe(&mut self, state: StateId, locate: Locate) -> u16 {
        let (graph, state) = (self.graph, &self.graph.states[state]);
        let mut frame = None;
        for registers in &state.registers {
            // Deoptimization zeroes the frames that it builds, so a zero or a null needs no entry.
            let nonzero = registers.iter().filter(|register| graph.op(register.1) != Op::Number(0));
            let sources = nonzero.map(|&(register, value)| (register, self.source(value, state, locate))).collect();
            frame = Some(self.frame_record(frame, sources));
        }
        let first_object = self.out.tables.virtual_objects.len() as u32;
        for object in &state.objects {
            let class = self.root_index(object.class.mirror);
            let fields =
                object.fields.iter().map(|&(offset, ty, value)| (offset, ty, self.source(value, state, locate)));
            let object = VirtualObject { class, length: object.length, fields: fields.collect() };
            self.out.tables.virtual_objects.push(object);
        }
        let point = DeoptPoint {
            scope: state.scope,
            frame: frame.expect("a state has a frame"),
            objects: first_object..self.out.tables.virtual_objects.len() as u32,
            reason: state.reason,
            resume: state.resume,
        };
        let index = push(&mut self.out.tables.deopt_points, point);
        self.table_index(index)
    }

    /// Equal records are shared. The callers' frames are the same at most points of an inlined method.
    fn frame_record(&mut self, caller: Option<u32>, registers: Registers) -> u32 {
        let tables = &mut self.out.tables;
        *self.states.frames.entry((caller, registers)).or_insert_with_key(|(_, registers)| {
            let first = tables.registers.len() as u32;
            tables.registers.extend(registers);
            push(&mut tables.frames, FrameRecord { caller, registers: first..tables.registers.len() as u32 }) as u32
        })
    }

    fn source(&mut self, value: Value, state: &FrameState, locate: Locate) -> Source {
        match self.graph.op(value) {
            Op::Number(bits) => {
                let numbers = &mut self.out.tables.numbers;
                let index = *self.states.numbers.entry(bits).or_insert_with(|| push(numbers, bits));
                Source::Number(self.table_index(index))
            }
            Op::Object(index) => {
                Source::Object(self.root_index(self.graph.objects[index as usize].root.expect("it has been rooted")))
            }
            Op::Virtual => {
                let index = state.objects.iter().position(|object| object.value == value);
                Source::Virtual(self.table_index(index.expect("the state describes its virtual objects")))
            }
            _ => locate(value),
        }
    }

    fn root_index(&mut self, root: &'static Slot) -> u16 {
        let objects = &mut self.out.tables.objects;
        let index = *self.states.roots.entry(root.address()).or_insert_with(|| push(objects, root));
        self.table_index(index)
    }

    fn table_index(&mut self, index: usize) -> u16 {
        u16::try_from(index).unwrap_or_else(|_| {
            self.states.bailout = Some(limits::TOO_LARGE);
            0
        })
    }
}

/// Gives the item's index.
fn push<T>(list: &mut Vec<T>, item: T) -> usize {
    list.push(item);
    list.len() - 1
}
