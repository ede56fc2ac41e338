//! Leaving compiled code: the values go in the bridge, the frame is popped, and a stub switches to the interpreter.

use super::{Lowering, passed_type};
use crate::compiler::ir::{ExitId, Op, UNWIND, Value};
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
    pub refusal: Option<&'static str>,
}

fn index_in<T: Copy>(list: &mut Vec<T>, item: T, is_same: impl Fn(&T) -> bool) -> u16 {
    list.iter().rposition(is_same).unwrap_or_else(|| {
        list.push(item);
        list.len() - 1
    }) as u16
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

    fn describe(&mut self, exit: ExitId) -> (usize, Vec<Value>) {
        let (graph, exit, tables) = (self.graph, &self.graph.exits[exit], &mut self.out.tables);
        let (mut passed, first) = (Vec::new(), tables.assignments.len() as u32);
        let root = |objects: &mut Vec<&'static Slot>, root: &'static Slot| {
            index_in(objects, root, |other| std::ptr::eq(*other, root))
        };
        let mut source = |numbers: &mut Vec<u64>, objects: &mut Vec<&'static Slot>, value: Value| match graph.op(value)
        {
            Op::Number(bits) => Source::Number(index_in(numbers, bits, |&other| other == bits)),
            Op::Object(index) => {
                Source::Object(root(objects, graph.objects[usize::from(index)].root.expect("it has been rooted")))
            }
            _ => match exit.objects.iter().position(|object| object.value == value) {
                Some(index) => Source::New(index as u16),
                None => Source::Passed(index_in(&mut passed, value, |&other| other == value)),
            },
        };
        for frame in &exit.registers {
            tables.assignments.push(Assignment::Frame);
            // Registers start as zero.
            for &(register, value) in frame.iter().filter(|register| graph.op(register.1) != Op::Number(0)) {
                tables
                    .assignments
                    .push(Assignment::Register(register, source(&mut tables.numbers, &mut tables.objects, value)));
            }
        }
        for object in &exit.objects {
            let class = root(&mut tables.objects, object.class.mirror);
            tables.assignments.push(Assignment::Object { class, length: object.length });
            for &(offset, ty, value) in &object.fields {
                tables.assignments.push(Assignment::Field(
                    offset,
                    ty,
                    source(&mut tables.numbers, &mut tables.objects, value),
                ));
            }
        }
        if passed.len() > Bridge::VALUES {
            self.exits.refusal = Some("too many values are live at once");
        }
        tables.exits.push(compiled::Exit {
            scope: exit.scope,
            assignments: first..tables.assignments.len() as u32,
            reason: exit.reason,
        });
        (tables.exits.len() - 1, passed)
    }
}
