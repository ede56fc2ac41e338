//! Frame states, and the guards that deoptimize to them.
//!
//! A guard may deoptimize to any earlier state since which there has been no side effect. So guards share states, and
//! the interpreter re-executes the instructions up to the one whose check failed.

use super::values::Condition;
use super::{Builder, Frame, Step, Stop};
use crate::classfile::{Bci, Kind, Type};
use crate::compiler::flow::LocalSet;
use crate::compiler::ir::{FrameState, ScopeId, StateId, Terminator, Value};
use crate::compiler::passes::Proof;
use crate::metadata::compiled::{DeoptReason, Resume, Scope};
use crate::metadata::{Code, ProfileFlags};

impl Builder<'_> {
    pub(super) fn scope_of(&mut self, code: &'static Code, bci: Option<Bci>, parent: ScopeId) -> ScopeId {
        let scopes = &mut self.graph.scopes;
        Some(*self.scopes.entry((code.method, bci, parent)).or_insert_with(|| {
            scopes.push(Scope { code, bci, parent });
            // `check_size` bails out of a graph with more scopes.
            u16::try_from(scopes.len() - 1).unwrap_or(u16::MAX)
        }))
    }

    /// The scope of the current instruction.
    pub(super) fn scope(&mut self) -> ScopeId {
        let &Frame { code, bci, parent, .. } = self.frames.last()?;
        self.scope_of(code, Some(bci), parent)
    }

    /// The state before the current instruction, or in a wrapper, before the call.
    pub(super) fn new_state(&mut self, reason: DeoptReason) -> StateId {
        let Some(frame) = self.frames.last() else { return self.entry_state() };
        self.state_from(self.frames.len() - 1, frame.flow.live(frame.bci), frame.variables.stack.len(), reason)
    }

    /// The state before the compiled method begins, which has only its arguments.
    pub(super) fn entry_state(&mut self) -> StateId {
        let mut arguments = Vec::new();
        let mut slot = 0;
        for &argument in &self.arguments {
            arguments.push((slot, argument));
            slot += self.graph.kind(argument).slots() as u16;
        }
        let scope = self.scope();
        self.graph.states.push(FrameState {
            scope,
            registers: vec![arguments],
            objects: Vec::new(),
            reason: DeoptReason::Expected,
            resume: Resume::MethodEntry,
        })
    }

    /// The state during the call that the current instruction makes, which gives `result`. A wrapper needs none.
    pub(super) fn call_state(&mut self, result: Type, is_jni: bool) -> Option<StateId> {
        let frame = self.frames.last()?;
        let stack = frame.variables.stack.len() - frame.pops;
        let state = self.state_from(self.frames.len() - 1, frame.flow.live(frame.bci), stack, DeoptReason::Expected);
        self.graph.states[state].resume = Resume::AfterCall { result, is_jni };
        Some(state)
    }

    /// The state once that call has returned, with its result on the operand stack.
    pub(super) fn returned_state(&mut self, result: Option<Value>) -> Option<StateId> {
        let state = self.call_state(Type::Void, false)?;
        let frame = self.frame();
        let register = frame.code.frame.stack + (frame.variables.stack.len() - frame.pops) as u16;
        let registers = self.graph.states[state].registers.last_mut()?;
        if let Some(result) = result {
            registers.push((register, result));
        }
        Some(state)
    }

    /// A state whose innermost frame is the one at `depth`, with the `live` locals and `stack` slots of its operand
    /// stack.
    pub(super) fn state_from(&mut self, depth: usize, live: LocalSet, stack: usize, reason: DeoptReason) -> StateId {
        let mut registers: Vec<Vec<_>> = Vec::with_capacity(depth + 1);
        for (index, frame) in self.frames[..=depth].iter().enumerate() {
            let (variables, layout) = (&frame.variables, frame.code.frame);
            let (live, stack) = match index == depth {
                true => (live, stack),
                false => (frame.flow.live(frame.bci), variables.stack.len() - frame.pops),
            };
            let monitors = (variables.monitors != 0).then(|| self.graph.number(Kind::Long, variables.monitors.into()));
            let locals = (0..).zip(&variables.locals).filter(|(local, _)| live.has(usize::from(*local)));
            let slots = locals.chain((layout.stack..).zip(&variables.stack[..stack]));
            let slots = slots.filter_map(|(register, value)| Some((register, (*value)?)));
            registers.push(slots.chain(layout.lock.zip(frame.lock)).chain(layout.monitors.zip(monitors)).collect());
        }
        self.frame_state_values += registers.iter().map(|frame| 1 + frame.len()).sum::<usize>();
        let Frame { code, bci, parent, .. } = self.frames[depth];
        let scope = self.scope_of(code, Some(bci), parent);
        self.graph.states.push(FrameState { scope, registers, objects: Vec::new(), reason, resume: Resume::Reexecute })
    }

    /// The latest state that a guard can deoptimize to. `is_expected` says whether the guard is known to fail at times.
    pub(super) fn shared_state(&mut self, is_expected: bool) -> StateId {
        let reason = if is_expected { DeoptReason::Expected } else { DeoptReason::Unprofiled };
        let state = self.path.states[usize::from(is_expected)].unwrap_or_else(|| self.new_state(reason));
        *self.path.states[usize::from(is_expected)].insert(state)
    }

    /// Deoptimizes unless the condition holds.
    pub(super) fn guard(&mut self, condition: Condition, state: impl FnOnce(&mut Self) -> StateId) -> Step {
        match self.holds(condition) {
            Some(true) => {}
            Some(false) => {
                let state = state(self);
                return Err(self.terminate(Terminator::Deoptimize(state)));
            }
            None => {
                let state = state(self);
                let guard = self.graph.append_guard(self.path.block, condition.value, condition.is_set, state);
                self.learn(condition, Proof { block: self.path.block, guard: Some(guard) });
            }
        }
        Ok(())
    }

    /// A guard for a run-time check: if it fails, the instruction throws. The interpreter makes the exception.
    pub(super) fn check(&mut self, condition: Condition) -> Step {
        self.guard(condition, |this| this.shared_state(this.flags().contains(ProfileFlags::THREW)))
    }

    /// A guard for what the profile has always seen. If it fails, the interpreter updates the profile.
    pub(super) fn expect(&mut self, condition: Condition) -> Step {
        self.guard(condition, |this| this.shared_state(false))
    }

    /// A guard for a guess that the profile has no data on. If it fails, the instruction is flagged so that the next
    /// compilation does not guess there. See [`Self::may_speculate`].
    pub(super) fn speculate(&mut self, condition: Condition) -> Step {
        self.guard(condition, Self::speculation_state)
    }

    pub(super) fn speculation_state(&mut self) -> StateId {
        self.new_state(DeoptReason::FailedSpeculation(ProfileFlags::SPECULATION_FAILED))
    }

    /// Deoptimizes unconditionally, for an instruction that has never run or has always thrown.
    pub(super) fn deoptimize(&mut self) -> Stop {
        let state = self.shared_state(self.flags().contains(ProfileFlags::THREW));
        self.terminate(Terminator::Deoptimize(state))
    }

    pub(super) fn or_deoptimize<T>(&mut self, resolved: Option<T>) -> Step<T> {
        resolved.ok_or_else(|| self.deoptimize())
    }

    pub(super) fn check_not_null(&mut self, object: Value) -> Step {
        let is_null = self.is_zero(object);
        self.check(!is_null)
    }
}
