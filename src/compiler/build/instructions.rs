//! Translates each instruction to nodes.

use super::{Builder, Step, Stop};
use crate::classfile::{Bci, Condition, Instruction, Kind, Operator};
use crate::compiler::ir::{Math, Op, Value, Values};
use crate::heap::Element;
use crate::metadata::compiled::DeoptReason;

impl Builder<'_> {
    pub(super) fn push(&mut self, value: Value) {
        let slots = self.graph.kind(value).slots();
        self.variables().stack.extend([Some(value), None].into_iter().take(slots));
    }

    /// Takes the current instruction's operands off the stack.
    pub(super) fn pop(&mut self) {
        let frame = self.frame_mut();
        frame.variables.stack.truncate(frame.variables.stack.len() - frame.pops);
    }

    pub(super) fn instruction(&mut self, instruction: Instruction) -> Step {
        use Instruction::*;
        let (pops, kind) = instruction.stack_effect(self.method().version().pool());
        self.frame_mut().pops = pops;
        let stack = &self.frame().variables.stack;
        let base = stack.len().checked_sub(pops).ok_or(Stop::Bailout("its bytecode is not valid"))?;
        let inputs: Values = stack[base..].iter().copied().flatten().collect();
        let mut number = |bits: u64| kind.map(|kind| self.graph.number(kind, bits as i64));
        let result = match instruction {
            Nop => None,
            Null => number(0),
            Int(value) => number(value.to_register()),
            Long(value) => number(value.to_register()),
            Float(value) => number(value.to_register()),
            Double(value) => number(value.to_register()),
            Constant(index) | WideConstant(index) => Some(self.loadable(index, kind)?),
            Load(_, local) => Some(self.local(local)?),
            Store(_, local) => {
                self.variables().locals[usize::from(local)] = Some(inputs[0]);
                None
            }
            Increment(local, amount) => {
                let before = self.local(local)?;
                self.variables().locals[usize::from(local)] = Some(self.add(before, amount.into()));
                None
            }
            Shuffle(shuffle) => {
                let stack = &mut self.variables().stack;
                let popped = stack.split_off(base);
                stack.extend(shuffle.pushes.iter().map(|&from| popped[usize::from(from)]));
                return Ok(());
            }
            Arithmetic(kind, operator) => Some(self.arithmetic(kind, operator, inputs[0], inputs[1])?),
            Negate(_) => Some(self.math(Math::Negate, &inputs)),
            Convert(_, to) => Some(self.convert(inputs[0], to)),
            Compare(kind, unordered) => {
                let unordered = if kind == Kind::Long { 0 } else { unordered };
                // Capture the state now. A guard on the result then deoptimizes to it,
                // so the three-way result need not be computed.
                self.shared_state(false);
                let [is_greater, is_less] = [Condition::Gt, Condition::Lt].map(|condition| {
                    let condition = self.compare(condition, unordered, inputs[0], inputs[1]);
                    self.boolean(condition)
                });
                let result = self.binary(Operator::Sub, is_greater, is_less);
                self.path.compared = Some((result, unordered, inputs[0], inputs[1]));
                Some(result)
            }
            If(kind, condition, target) => return self.test_and_branch(kind, condition, inputs[0], target),
            IfCompare(_, condition, target) => {
                let condition = self.compare(condition, 0, inputs[0], inputs[1]);
                return self.branch(condition, target);
            }
            Goto(target) => return Err(self.jump(target)),
            Switch(switch) => return self.switch(switch, inputs[0]),
            Return(_) => return Err(self.return_from(inputs.first().copied())),
            Jsr(_) | Ret(_) => return Err(Stop::Bailout("it has subroutines")),
            Throw => return Err(self.throw(inputs[0])),

            ArrayLength => Some(self.length(inputs[0])?),
            ArrayLoad(ty) => Some(self.load_element(ty, inputs[0], inputs[1])?),
            ArrayStore(ty) => self.store_element(ty, inputs[0], inputs[1], inputs[2]).map(|()| None)?,
            GetStatic(index) | GetField(index) => Some(self.get(index, inputs.first().copied())?),
            PutStatic(index) => self.put(index, None, inputs[0]).map(|()| None)?,
            PutField(index) => self.put(index, Some(inputs[0]), inputs[1]).map(|()| None)?,
            Invoke(invocation, index) => self.invoke(invocation, index, inputs)?,
            New(index) => Some(self.new_instance(index)?),
            NewArray(ty) => Some(self.new_array_of(crate::mirror::class::primitive(ty), inputs[0])?),
            NewReferenceArray(index) => {
                let component = self.class(index)?;
                Some(self.new_array_of(component, inputs[0])?)
            }
            NewMultiArray(index, _) => Some(self.new_nested_arrays(index, &inputs)?),
            CheckCast(index) => self.cast(index, inputs[0]).map(|()| Some(inputs[0]))?,
            InstanceOf(index) => Some(self.instance_of(index, inputs[0])?),
            MonitorEnter => self.enter_monitor(inputs[0]).map(|()| None)?,
            MonitorExit => self.exit_monitor(inputs[0]).map(|()| None)?,
        };
        self.pop();
        if let Some(result) = result
            && kind.is_some()
        {
            self.push(result);
        }
        Ok(())
    }

    fn local(&mut self, local: u16) -> Step<Value> {
        self.variables().locals[usize::from(local)].ok_or(Stop::Bailout("its bytecode is not valid"))
    }

    fn arithmetic(&mut self, kind: Kind, operator: Operator, left: Value, right: Value) -> Step<Value> {
        if matches!((kind, operator), (Kind::Int | Kind::Long, Operator::Div | Operator::Rem)) {
            let is_zero = self.is_zero(right);
            let checks = self.check_for(!is_zero)?;
            return Ok(self.pure_after(Op::Binary(operator), kind, &[left, right], &checks));
        }
        Ok(self.binary(operator, left, right))
    }

    /// A branch on a comparison with zero or null. If `value` comes from `lcmp`, `fcmp` or `dcmp`, this compares that
    /// instruction's operands directly.
    fn test_and_branch(&mut self, kind: Kind, condition: Condition, value: Value, target: Bci) -> Step {
        let (unordered, left, right) = match self.path.compared {
            Some((result, unordered, left, right)) if result == value => (unordered, left, right),
            _ => (0, value, self.graph.number(kind, 0)),
        };
        let condition = self.compare(condition, unordered, left, right);
        self.branch(condition, target)
    }

    fn enter_monitor(&mut self, object: Value) -> Step {
        self.check_not_null(object)?;
        let scope = self.scope();
        self.variables().monitors += 1;

        // If the code is invalidated while it waits for the monitor, the interpreter resumes after the instruction.
        let flow = self.frame().flow.clone();
        let bci = self.frame().bci;
        let next = flow.instructions.get(flow.index(bci) + 1).ok_or(Stop::Bailout("it runs off its end"))?.0;
        let stack = self.frame().variables.stack.len() - 1;
        self.frame_mut().bci = next;
        let locked = self.state_from(self.frames.len() - 1, flow.live(next), stack, DeoptReason::Expected);
        self.frame_mut().bci = bci;
        self.safepoint(Op::Lock(scope), None, &[object], Some(locked));
        Ok(())
    }

    fn exit_monitor(&mut self, object: Value) -> Step {
        if self.frame().variables.monitors == 0 {
            return Err(Stop::Bailout("its monitors are not balanced"));
        }
        self.check_not_null(object)?;
        let state = self.new_state(DeoptReason::Expected);
        self.safepoint(Op::Unlock, None, &[object], Some(state));
        self.variables().monitors -= 1;
        Ok(())
    }
}
