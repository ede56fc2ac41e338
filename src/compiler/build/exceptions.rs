//! Exceptions. One is pending in the thread until a handler takes it, and a method passes it on by returning.
//!
//! Only where an instruction has thrown before is the search for a handler compiled. Elsewhere the interpreter does it.

use super::paths::{Edge, Variables};
use super::types::Fact;
use super::{Builder, Frame, Step, Stop};
use crate::classfile::Type;
use crate::compiler::ir::{Access, Alias, End, ExitId, Op, UNWIND, Value};
use crate::metadata::compiled::Reason;
use crate::metadata::{Class, Notes};
use crate::mirror::throwable::THROWABLE;
use crate::thread::offsets;

impl Frame {
    /// Whether an exception at the current instruction needs more than that the frame goes.
    fn minds_exceptions(&self) -> bool {
        self.lock.is_some() || self.variables.monitors != 0 || !self.flow.handlers(self.bci).is_empty()
    }
}

impl Builder<'_> {
    fn pending() -> Access {
        Self::thread_field(offsets::PENDING, Type::Reference, Alias::Apart)
    }

    fn exit_throwing(&mut self, depth: usize, reason: Reason) -> ExitId {
        let frame = &self.frames[depth];
        self.exit_from(depth, frame.flow.live_in_handlers(frame.bci), 0, reason)
    }

    /// An exit for when the current instruction throws.
    pub(super) fn exception_exit(&mut self) -> ExitId {
        let depth = self.frames.iter().rposition(Frame::minds_exceptions);
        depth.map_or(UNWIND, |depth| {
            let has_thrown = self.frames[depth].notes().contains(Notes::THREW);
            self.exit_throwing(depth, if has_thrown { Reason::Expected } else { Reason::Surprise })
        })
    }

    /// After a call.
    pub(super) fn check_exception(&mut self) -> Step {
        let pending = self.load(Self::pending(), &[]);
        let is_clear = self.is_zero(pending);
        if !self
            .frames
            .iter()
            .rfind(|frame| frame.minds_exceptions())
            .is_some_and(|frame| frame.notes().contains(Notes::THREW))
        {
            return self.guard(is_clear, Self::exception_exit);
        }
        self.either(
            (is_clear, 0.9),
            |this, is_clear| if is_clear { Ok(None) } else { Err(this.search_handler(pending)) },
        )
        .map(drop)
    }

    /// An exception is pending.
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
        self.learned
            .entry(exception)
            .or_default()
            .push((self.path.block, Fact { is_non_null: true, ..Fact::of(THROWABLE.if_loaded()) }));
        for depth in (0..self.frames.len()).rev() {
            if self.frames[depth].minds_exceptions()
                && let Err(stop) = self.unwind(depth, exception)
            {
                return stop;
            }
        }
        self.end(End::Exit(UNWIND))
    }

    /// Goes on with the path on which the frame at `depth` does not catch the exception.
    fn unwind(&mut self, depth: usize, exception: Value) -> Step {
        let (flow, bci, holder) =
            (self.frames[depth].flow.clone(), self.frames[depth].bci, self.frames[depth].code.method.holder());
        if !self.frames[depth].notes().contains(Notes::THREW) {
            return Err(self.leave_throwing(depth, Reason::Surprise));
        }
        for handler in flow.handlers(bci) {
            self.check_size()?;
            let catches = match handler.class.nonzero().map(|index| holder.resolved::<Class>(index)) {
                None => self.certainly(true),
                Some(Some(class)) => self.is_instance(exception, class),
                Some(None) => return Err(self.leave_throwing(depth, Reason::Surprise)),
            };
            let is_built = flow.catches.contains(&(bci, handler.target));
            let [caught, passed] = self.fork(catches, if is_built { 0.7 } else { 0.0 });
            if let Some(path) = caught {
                self.path = path;
                let stop = match is_built {
                    true => self.catch(depth, handler.target, exception),
                    false => self.leave_throwing(depth, Reason::Surprise),
                };
                if let Stop::Refused(_) = stop {
                    return Err(stop);
                }
            }
            self.path = passed.ok_or(Stop::Ended)?;
        }
        if self.frames[depth].variables.monitors != 0 {
            return Err(self.leave_throwing(depth, Reason::Expected));
        }
        self.frames[depth].lock.map(|lock| self.effect(Op::Unlock(None), None, &[lock]));
        Ok(())
    }

    fn catch(&mut self, depth: usize, handler: crate::classfile::Bci, exception: Value) -> Stop {
        let null = self.null();
        self.store(Self::pending(), &[], null);
        let variables = Variables { stack: vec![Some(exception)], ..self.frames[depth].variables.clone() };
        self.arrive(depth, handler, Edge { path: self.path.clone(), variables })
    }

    fn leave_throwing(&mut self, depth: usize, reason: Reason) -> Stop {
        let exit = self.exit_throwing(depth, reason);
        self.end(End::Exit(exit))
    }
}
