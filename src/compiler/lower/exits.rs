//! Leaving compiled code: the values go in the bridge, the frame is popped, and a stub switches to the interpreter.

use super::{Lowering, passed_type};
use crate::classfile::Kind;
use crate::compiler::ir::{Exit, ExitId, Op, UNWIND, Value};
use crate::compiler::limits;
use crate::metadata::Slot;
use crate::metadata::compiled::{self, Assignment, Source};
use crate::thread::bridge::{self, Bridge};
use crate::thread::offsets;
use cranelift_codegen::ir::types::I32;
use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder, Signature};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Shared {
    unwind: Option<clif::Block>,
    /// Takes an exit's number.
    leave: Option<clif::Block>,
    /// Each exit's number, and the values that it passes.
    described: FxHashMap<ExitId, (usize, Vec<Value>)>,
    /// Where each number and each root is in the code's tables.
    numbers: FxHashMap<u64, usize>,
    roots: FxHashMap<usize, usize>,
    /// How many values the exits' blocks store.
    stored: usize,
    pub refusal: Option<&'static str>,
}

impl Lowering<'_, '_> {
    pub(super) fn guard(&mut self, holds: clif::Value, exit: ExitId) {
        let otherwise = self.exit_block(exit);
        self.unless(holds, otherwise, &[]);
    }

    /// Builds a cold block, without moving the cursor or changing the path.
    fn out_of_line(&mut self, build: impl FnOnce(&mut Self, clif::Block)) -> clif::Block {
        let (path, block) = (self.path.clone(), self.new_block(true));
        self.in_block(block, |this| build(this, block));
        self.path = path;
        block
    }

    pub(super) fn exit_block(&mut self, exit: ExitId) -> clif::Block {
        if exit == UNWIND {
            let block = self.exits.unwind.unwrap_or_else(|| self.out_of_line(|this, _| this.return_nothing()));
            return *self.exits.unwind.insert(block);
        }
        if let Some(&(_, block)) = self.path.exits.iter().find(|known| known.0 == exit) {
            return block;
        }
        let leave = self.exits.leave.unwrap_or_else(|| self.out_of_line(Self::leave));
        let (number, values) = self.exits.described.get(&exit).cloned().unwrap_or_else(|| self.describe(exit));
        self.exits.stored += values.len();
        if self.exits.stored > limits::FRAME_STATE_VALUES {
            self.exits.refusal = Some(limits::TOO_LARGE);
        }
        let block = self.out_of_line(|this, _| {
            for (index, &value) in values.iter().enumerate() {
                // The interpreter looks at only the low half of a narrow value.
                let lowered = this.get(value);
                this.thread_store(lowered, offsets::VALUES + 8 * index);
            }
            let number = this.integer(I32, number as i64);
            this.jump(leave, &[number]);
        });
        self.exits.leave = Some(leave);
        self.exits.described.insert(exit, (number, values));
        self.path.exits.push_mut((exit, block)).1
    }

    fn return_nothing(&mut self) {
        let result: Vec<_> = self.purpose.result.into_iter().map(|kind| self.integer(passed_type(kind), 0)).collect();
        self.at.ins().return_(&result);
    }

    fn leave(&mut self, block: clif::Block) {
        let number = self.at.func.dfg.append_block_param(block, I32);
        let record = self.long(self.purpose.record);
        self.thread_store(record, offsets::OPERAND);
        let signature =
            self.signature(Signature { params: vec![AbiParam::new(I32)], ..self.at.func.signature.clone() });
        let stub = self.long(bridge::take_exit as *const () as usize);
        self.at.ins().return_call_indirect(signature, stub, &[number]);
    }

    /// Adds an exit to the code's tables. Gives its number, and the values that the code has to pass.
    fn describe(&mut self, exit: ExitId) -> (usize, Vec<Value>) {
        let (graph, exit) = (self.graph, &self.graph.exits[exit]);
        let (mut passed, first) = (Vec::new(), self.out.tables.assignments.len() as u32);
        for frame in &exit.registers {
            self.out.tables.assignments.push(Assignment::Frame);
            // Registers start as zero.
            for &(register, value) in frame.iter().filter(|register| graph.op(register.1) != Op::Number(0)) {
                let source = self.source(value, exit, &mut passed);
                self.out.tables.assignments.push(Assignment::Register(register, source));
            }
        }
        for object in &exit.objects {
            let class = self.root_index(object.class.mirror);
            self.out.tables.assignments.push(Assignment::Object { class, length: object.length });
            for &(offset, ty, value) in &object.fields {
                let source = self.source(value, exit, &mut passed);
                self.out.tables.assignments.push(Assignment::Field(offset, ty, source));
            }
        }
        if passed.len() > Bridge::VALUES {
            self.exits.refusal = Some("too many values are live at once");
        }
        let tables = &mut self.out.tables;
        let assignments = first..tables.assignments.len() as u32;
        tables.exits.push(compiled::Exit { scope: exit.scope, assignments, reason: exit.reason });
        (tables.exits.len() - 1, passed)
    }

    /// Where deoptimization will find a value. One that the code has to pass is added to `passed`.
    fn source(&mut self, value: Value, exit: &Exit, passed: &mut Vec<Value>) -> Source {
        match self.graph.op(value) {
            Op::Number(bits) => {
                let numbers = &mut self.out.tables.numbers;
                let index = *self.exits.numbers.entry(bits).or_insert_with(|| push(numbers, bits));
                Source::Number(self.table_index(index))
            }
            Op::Object(index) => {
                Source::Object(self.root_index(self.graph.objects[index as usize].root.expect("it has been rooted")))
            }
            Op::Virtual => {
                let index = exit.objects.iter().position(|object| object.value == value);
                Source::New(self.table_index(index.expect("the exit describes its virtual objects")))
            }
            _ => {
                let index = passed.iter().position(|&other| other == value).unwrap_or_else(|| push(passed, value));
                let index = self.table_index(index);
                if self.graph.kind(value) == Kind::Reference {
                    Source::PassedReference(index)
                } else {
                    Source::Passed(index)
                }
            }
        }
    }

    fn root_index(&mut self, root: &'static Slot) -> u16 {
        let objects = &mut self.out.tables.objects;
        let index = *self.exits.roots.entry(root.address()).or_insert_with(|| push(objects, root));
        self.table_index(index)
    }

    fn table_index(&mut self, index: usize) -> u16 {
        u16::try_from(index).unwrap_or_else(|_| {
            self.exits.refusal = Some(limits::TOO_LARGE);
            0
        })
    }
}

/// Gives the item's index.
fn push<T>(list: &mut Vec<T>, item: T) -> usize {
    list.push(item);
    list.len() - 1
}
