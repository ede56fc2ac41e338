//! Translating jumps. Every value that stays on the stack is put in its own register first.

use super::{Translator, UNUSED};
use crate::classfile::{Bci, Instruction, Kind, Operator, Switch};
use crate::interpreter::machine::Handler;
use crate::interpreter::ops::arithmetic;
use crate::interpreter::ops::branches::{self, Test};
use crate::thread::Register;

/// A jump whose distance is filled in once every block's offset is known.
pub(super) struct Jump {
    /// The offsets of the operation, and of its 32-bit operand.
    pub from: u32,
    pub operand: u32,
    pub target: Bci,
    /// The jump's instruction, and which of its targets this is.
    pub origin: (Bci, usize),
}

/// Loop inversion. This is a loop header that only tests variables, and exits if the test holds. A back edge to it
/// makes the opposite test itself and jumps straight to the body, which saves one operation per iteration.
#[derive(Clone, Copy)]
pub(super) struct LoopHead {
    start: Bci,
    test: Test,
    operands: (Register, u16),
    immediate: bool,
    body: Bci,
    exit: Bci,
}

impl Translator<'_> {
    pub(super) fn block_offset(&self, bci: Bci) -> u32 {
        let index = self.blocks.binary_search_by_key(&bci, |block| block.0);
        self.blocks[index.expect("every target starts a block")].1
    }

    pub(super) fn resolve_jumps(&mut self) {
        for jump in &self.jumps {
            let distance = self.block_offset(jump.target).wrapping_sub(jump.from);
            self.out.words[jump.operand as usize / 8] |= u64::from(distance) << (jump.operand % 8 * 8);
        }
    }

    /// Emits a jump that pops `pops` slots. `b` is the bits of a register, or a number.
    fn jump(&mut self, handler: Handler, (a, b): (Register, u16), pops: usize, target: Bci) {
        self.settle(0..self.stack.len() - pops);
        self.begin_block_operation();
        let from = self.out.offset();
        self.out.raw(handler, a.bits(), b, 0);
        self.jumps.push(Jump { from, operand: from + 12, target, origin: (self.bci, 0) });
        self.finish(pops, None);
        self.targets.arrive(target, self.stack.len());
    }

    pub(super) fn transfer(&mut self, instruction: Instruction) {
        match instruction {
            Instruction::If(kind, condition, target) => {
                let value = self.register(1);
                self.conditional(Test { kind, condition, unordered: 0 }, (value, 0), true, 1, target);
            }
            Instruction::IfCompare(kind, condition, target) => {
                self.branch(Test { kind, condition, unordered: 0 }, target)
            }
            Instruction::Goto(target) => self.goto(target),
            Instruction::Jsr(target) => self.jump(branches::JSR, (self.own(self.stack.len()), 0), 0, target),
            Instruction::Ret(local) => {
                self.settle(0..self.stack.len());
                self.emit(branches::RET, self.local(Kind::Reference, local), UNUSED, 0);
            }
            Instruction::Switch(switch) => self.switch(switch),
            _ => unreachable!("{instruction:?} is not a jump"),
        }
    }

    /// Branches on the two values at the top of the stack.
    fn branch(&mut self, test: Test, target: Bci) {
        let slots = test.kind.slots();
        let immediate = self.immediate(slots, test.kind).and_then(|value| i16::try_from(value).ok());
        let operands =
            (self.register(2 * slots), immediate.map_or_else(|| self.register(slots).bits(), |value| value as u16));
        self.conditional(test, operands, immediate.is_some(), 2 * slots, target);
    }

    fn conditional(&mut self, test: Test, operands: (Register, u16), immediate: bool, pops: usize, target: Bci) {
        let start = self.turnable_block().filter(|&start| self.fuses && self.targets.target_depth(start) == Some(0));
        self.jump(
            branches::conditional(test, immediate, target <= self.bci && !self.records()),
            operands,
            pops,
            target,
        );
        self.count_falling_through();
        if let Some(start) = start.filter(|_| self.stack.is_empty()) {
            self.heads.push(LoopHead { start, test, operands, immediate, body: self.next, exit: target });
            self.start_block(self.next);
            self.count_inverted_iteration(start);
        }
    }

    fn head_at(&self, target: Bci) -> Option<LoopHead> {
        self.heads.binary_search_by_key(&target, |head| head.start).ok().map(|index| self.heads[index])
    }

    fn goto(&mut self, target: Bci) {
        let Some(head) = self.head_at(target) else {
            return self.jump(branches::goto(target <= self.bci && !self.records()), (UNUSED, 0), 0, target);
        };
        self.jump(branches::conditional(head.test.negated(), head.immediate, true), head.operands, 0, head.body);
        self.leave_loop(head);
    }

    fn leave_loop(&mut self, head: LoopHead) {
        if head.exit != self.next {
            self.jump(branches::goto(head.exit <= self.bci), (UNUSED, 0), 0, head.exit);
        }
    }

    pub(super) fn compare(&mut self, kind: Kind, unordered: i8) {
        if let Some((Instruction::If(Kind::Int, condition, target), next)) = self.peek() {
            (self.bci, self.next) = (self.next, next);
            return self.branch(Test { kind, condition, unordered }, target);
        }
        let (left, right) = (self.register(2 * kind.slots()), self.register(kind.slots()));
        self.compute(
            (arithmetic::comparison(kind, unordered), false),
            (left, right.bits().into()),
            2 * kind.slots(),
            Kind::Int,
        );
    }

    /// Translates `iinc`, fusing it with a backward `goto` that follows. Returns whether control falls through.
    pub(super) fn increment(&mut self, local: u16, amount: i16) -> bool {
        self.protect(Kind::Int, local, 0);
        let register = self.local(Kind::Int, local);
        if let Some((Instruction::Goto(target), next)) = self.peek()
            && target <= self.bci
            && !self.records()
        {
            self.next = next;
            match self.head_at(target).filter(|head| head.test.kind == Kind::Int && head.operands.0 == register) {
                Some(head) => {
                    self.jump(
                        branches::counted(head.test.negated().condition, head.immediate),
                        head.operands,
                        0,
                        head.body,
                    );
                    self.out.word((i32::from(amount) as u32).into());
                    self.leave_loop(head);
                }
                None => self.jump(branches::INCREMENT_AND_LOOP, (register, amount as u16), 0, target),
            }
            return false;
        }
        self.emit(arithmetic::binary(Kind::Int, Operator::Add, true), register, register, i32::from(amount) as u32);
        true
    }

    fn switch(&mut self, switch: Switch) {
        let key = self.register(1);
        self.settle(0..self.stack.len() - 1);
        let from = self.out.offset();
        let count = switch.cases().len();
        self.emit(
            if switch.low.is_some() { branches::TABLE_SWITCH } else { branches::LOOKUP_SWITCH },
            key,
            UNUSED,
            count as u32,
        );
        self.out.word((switch.low.unwrap_or(0) as u32).into());
        self.jumps.push(Jump { from, operand: from + 20, target: switch.default, origin: (self.bci, 0) });
        for (row, (key, target)) in (0..).zip(switch.cases()) {
            let operand = from + 24 + if switch.low.is_some() { 4 * row } else { 8 * row + 4 };
            if operand >= self.out.offset() {
                self.out.word(if switch.low.is_some() { 0 } else { (key as u32).into() });
            }
            self.jumps.push(Jump { from, operand, target, origin: (self.bci, row as usize + 1) });
        }
        Instruction::Switch(switch).for_each_target(|target| self.targets.arrive(target, self.stack.len() - 1));
    }
}
