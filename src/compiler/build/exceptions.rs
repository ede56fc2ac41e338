//! Exceptions. One is pending in the thread until a handler takes it, and a method propagates it by returning.
//!
//! The search for a handler is compiled only where an instruction has thrown before. Elsewhere the code deoptimizes.

use super::paths::{Edge, Variables};
use super::{Builder, Frame, Step, Stop};
use crate::classfile::Type;
use crate::compiler::ir::ReferenceType;
use crate::compiler::ir::{Access, Alias, Op, StateId, Terminator, UNWIND, Value};
use crate::compiler::passes::Proof;
use crate::metadata::compiled::DeoptReason;
use crate::metadata::{Class, ProfileFlags};
use crate::mirror::throwable::THROWABLE;
use crate::thread::offsets;

impl Frame {
    /// Whether an exception at the current instruction has handlers to try or monitors to release.
    fn needs_unwinding(&self) -> bool {
        self.lock.is_some() || self.variables.monitors != 0 || !self.flow.handlers(self.bci).is_empty()
    }
}

impl Builder<'_> {
    fn pending() -> Access {
        Self::thread_field(offsets::PENDING, Type::Reference, Alias::Untracked)
    }

    /// The frame state for an exception that is pending in the frame at `depth`: an empty operand stack, and the locals
    /// that are live in its handlers.
    fn throwing_state(&mut self, depth: usize, reason: DeoptReason) -> StateId {
        let frame = &self.frames[depth];
        self.state_from(depth, frame.flow.live_in_handlers(frame.bci), 0, reason)
    }

    /// The frame state for an exception at the current instruction. Inner frames that would only be popped are left
    /// out.
    pub(super) fn exception_state(&mut self) -> StateId {
        if self.exposes_exceptions && !self.frames.is_empty() {
            return self.throwing_state(self.frames.len() - 1, DeoptReason::Expected);
        }
        let depth = self.frames.iter().rposition(Frame::needs_unwinding);
        depth.map_or(UNWIND, |depth| {
            let has_thrown = self.frames[depth].flags().contains(ProfileFlags::THREW);
            self.throwing_state(depth, if has_thrown { DeoptReason::Expected } else { DeoptReason::Unprofiled })
        })
    }

    /// Checks for a pending exception after a call.
    pub(super) fn check_exception(&mut self) -> Step {
        let pending = self.load(Self::pending(), &[]);
        let is_clear = self.is_zero(pending);
        let innermost = self.frames.iter().rfind(|frame| frame.needs_unwinding());
        let has_thrown = innermost.is_some_and(|frame| frame.flags().contains(ProfileFlags::THREW));
        if !has_thrown || self.exposes_exceptions {
            return self.guard(is_clear, Self::exception_state);
        }
        self.if_else(
            (is_clear, 0.9),
            |this, is_clear| if is_clear { Ok(None) } else { Err(this.search_handler(pending)) },
        )
        .map(drop)
    }

    /// Searches for a handler of the exception that is pending.
    pub(super) fn rethrow(&mut self) -> Stop {
        let pending = self.load(Self::pending(), &[]);
        self.search_handler(pending)
    }

    pub(super) fn throw(&mut self, exception: Value) -> Stop {
        if let Err(stop) = self.check_not_null(exception) {
            return stop;
        }
        self.store(Self::pending(), &[], exception);
        self.search_handler(exception)
    }

    fn search_handler(&mut self, exception: Value) -> Stop {
        if self.exposes_exceptions {
            let state = self.exception_state();
            return self.terminate(Terminator::Deoptimize(state));
        }
        let proof = Proof { block: self.path.block, guard: None };
        self.learn_type(exception, ReferenceType::non_null(THROWABLE.if_loaded()), Some(proof));
        for depth in (0..self.frames.len()).rev() {
            if self.frames[depth].needs_unwinding()
                && let Err(stop) = self.unwind(depth, exception)
            {
                return stop;
            }
        }
        self.terminate(Terminator::Deoptimize(UNWIND))
    }

    /// Tries the handlers of the frame at `depth`, and continues on the path on which none
    /// of them catches the exception.
    fn unwind(&mut self, depth: usize, exception: Value) -> Step {
        let frame = &self.frames[depth];
        let flow = frame.flow.clone();
        let bci = frame.bci;
        let version = frame.code.method.version();
        if !self.frames[depth].flags().contains(ProfileFlags::THREW) {
            return Err(self.deoptimize_throwing(depth, DeoptReason::Unprofiled));
        }
        for handler in flow.handlers(bci) {
            self.check_size()?;
            let catches = match handler.class.nonzero().map(|index| version.resolved::<Class>(index)) {
                None => self.constant_condition(true),
                Some(Some(class)) => self.is_instance(exception, class),
                Some(None) => return Err(self.deoptimize_throwing(depth, DeoptReason::Unprofiled)),
            };
            let is_built = flow.catches.contains(&(bci, handler.target));
            let [caught, passed] = self.fork(catches, if is_built { 0.7 } else { 0.0 });
            if let Some(path) = caught {
                self.path = path;
                let stop = match is_built {
                    true => self.catch(depth, handler.target, exception),
                    false => self.deoptimize_throwing(depth, DeoptReason::Unprofiled),
                };
                if let Stop::Bailout(_) = stop {
                    return Err(stop);
                }
            }
            self.path = passed.ok_or(Stop::Unreachable)?;
        }
        if self.frames[depth].variables.monitors != 0 {
            return Err(self.deoptimize_throwing(depth, DeoptReason::Expected));
        }
        if let Some(lock) = self.frames[depth].lock {
            self.effect(Op::Unlock, None, &[lock]);
        }
        Ok(())
    }

    fn catch(&mut self, depth: usize, handler: crate::classfile::Bci, exception: Value) -> Stop {
        let null = self.null();
        self.store(Self::pending(), &[], null);
        let variables = Variables { stack: vec![Some(exception)], ..self.frames[depth].variables.clone() };
        self.arrive(depth, handler, Edge { path: self.path.clone(), variables })
    }

    fn deoptimize_throwing(&mut self, depth: usize, reason: DeoptReason) -> Stop {
        let state = self.throwing_state(depth, reason);
        self.terminate(Terminator::Deoptimize(state))
    }
}
