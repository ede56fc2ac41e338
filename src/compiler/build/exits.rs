//! Guards, and the states that they leave to.
//!
//! A guard may leave to any earlier state since which nothing has happened that Java could see. So guards share exits,
//! and the interpreter finds out for itself what was wrong.

use super::values::Condition;
use super::{Builder, Frame, Step, Stop};
use crate::classfile::{Bci, Kind, Type};
use crate::compiler::flow::Locals;
use crate::compiler::ir::{Access, Alias, End, Exit, ExitId, Op, Place, ScopeId, Test, Value};
use crate::metadata::compiled::{EPOCH, Reason, Scope};
use crate::metadata::{Code, Notes};

impl Builder<'_> {
    pub(super) fn scope_of(&mut self, code: &'static Code, bci: Option<Bci>, parent: ScopeId) -> ScopeId {
        let scopes = &mut self.graph.scopes;
        Some(*self.scopes.entry((code.method, bci, parent)).or_insert_with(|| {
            scopes.push(Scope { code, bci, parent });
            // A graph with more is refused.
            u16::try_from(scopes.len() - 1).unwrap_or(u16::MAX)
        }))
    }

    /// Of the current instruction.
    pub(super) fn scope(&mut self) -> ScopeId {
        let &Frame { code, bci, parent, .. } = self.frames.last()?;
        self.scope_of(code, Some(bci), parent)
    }

    /// An exit to the state before the current instruction.
    pub(super) fn new_exit(&mut self, reason: Reason) -> ExitId {
        let Some(frame) = self.frames.last() else {
            let slots = self.arguments.iter().scan(0, |next, &value| {
                let slot = *next;
                *next += self.graph.kind(value).slots() as u16;
                Some((slot, value))
            });
            let registers = vec![slots.collect()];
            return self.graph.exits.push(Exit {
                scope: None,
                registers,
                objects: Vec::new(),
                reason: Reason::Expected,
            });
        };
        self.exit_from(self.frames.len() - 1, frame.flow.live(frame.bci), frame.variables.stack.len(), reason)
    }

    /// An exit whose innermost frame is the one at `depth`, with those local variables and that much of its stack.
    pub(super) fn exit_from(&mut self, depth: usize, live: Locals, stack: usize, reason: Reason) -> ExitId {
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
        self.graph.exits.push(Exit { scope, registers, objects: Vec::new(), reason })
    }

    pub(super) fn shared_exit(&mut self, is_expected: bool) -> ExitId {
        let reason = if is_expected { Reason::Expected } else { Reason::Surprise };
        let exit = self.path.exits[usize::from(is_expected)].unwrap_or_else(|| self.new_exit(reason));
        *self.path.exits[usize::from(is_expected)].insert(exit)
    }

    pub(super) fn guard(&mut self, condition: Condition, exit: impl FnOnce(&mut Self) -> ExitId) -> Step {
        match self.holds(condition) {
            Some(true) => {}
            Some(false) => {
                let exit = exit(self);
                return Err(self.end(End::Exit(exit)));
            }
            None => {
                let exit = exit(self);
                self.graph.append(self.path.block, Op::Guard(condition.is_set, exit), None, &[condition.value]);
                self.assume(self.path.block, condition);
            }
        }
        Ok(())
    }

    /// For what the instruction throws without. The interpreter makes the exception.
    pub(super) fn check(&mut self, condition: Condition) -> Step {
        self.guard(condition, |this| this.shared_exit(this.notes().contains(Notes::THREW)))
    }

    /// For what the profile has always seen.
    pub(super) fn expect(&mut self, condition: Condition) -> Step {
        self.guard(condition, |this| this.shared_exit(false))
    }

    /// For what the profile does not record. See [`Self::may_guess`].
    pub(super) fn guess(&mut self, condition: Condition) -> Step {
        self.guard(condition, Self::guess_exit)
    }

    pub(super) fn guess_exit(&mut self) -> ExitId {
        self.new_exit(Reason::Guess(Notes::MISJUDGED))
    }

    /// Leaves the instruction to the interpreter, which has never done it, or has only failed to.
    pub(super) fn leave(&mut self) -> Stop {
        let exit = self.shared_exit(self.notes().contains(Notes::THREW));
        self.end(End::Exit(exit))
    }

    pub(super) fn or_leave<T>(&mut self, resolved: Option<T>) -> Step<T> {
        resolved.ok_or_else(|| self.leave())
    }

    pub(super) fn check_not_null(&mut self, object: Value) -> Step {
        let is_null = self.is_zero(object);
        self.check(!is_null)
    }

    /// The embedder may have given a method a new body during the last call.
    pub(super) fn check_epoch(&mut self) -> Step {
        if !std::mem::take(&mut self.path.may_be_stale) {
            return Ok(());
        }
        let (address, expected) = (self.address(&EPOCH), self.graph.int(self.epoch as i32));
        let epoch =
            self.load(Access { place: Place::Address, offset: 0, ty: Type::Int, alias: Alias::Apart }, &[address]);
        let is_current = self.test(Test::Equal, epoch, expected);
        self.guard(is_current, |this| this.shared_exit(true))
    }
}
