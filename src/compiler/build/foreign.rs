//! Downcalls (`linkToNative`). With a constant `NativeEntryPoint`, compiled code calls the C function directly.

use super::intrinsics::Replacement;
use super::jdk_classes::JdkClass;
use super::{Builder, Step};
use crate::arch::image::Word;
use crate::classfile::{Kind, Type};
use crate::compiler::ir::{Access, Alias, Callee, Op, Place, ScopeId, Test, Value};
use crate::compiler::runtime;
use crate::metadata::{Field, MethodRef, Moves};
use crate::mirror::foreign;
use crate::thread::bridge::Bridge;
use crate::thread::offsets;

impl Builder<'_> {
    pub(super) fn call_foreign(&mut self, form: MethodRef, arguments: &[Value]) -> Step<Option<Value>> {
        let Some((code, (&entry_point, passed))) = form.code().zip(arguments.split_last()) else {
            return self.call_out_of_line(form, arguments);
        };
        let moves = self.known_object(entry_point).and_then(foreign::moves_of);
        let Some(moves) = moves.filter(|moves| code.frame.calls_c && self.can_make(moves, form, passed)) else {
            return self.call_without_bytecode(code, arguments);
        };
        let arrays = moves.group(passed).filter(|(it, _)| it.ty == Type::Reference).map(|(_, inputs)| inputs[0]);
        let pin_slot = |index| Self::thread_field(offsets::downcall_array(index), Type::Reference, Alias::Untracked);
        let pins: Vec<_> = (0..).map(pin_slot).zip(arrays).collect();
        if pins.len() > offsets::DOWNCALL_ARRAY_COUNT || !pins.is_empty() && !self.may_speculate() {
            return self.call_without_bytecode(code, arguments);
        }
        for &(slot, _) in &pins {
            let outer = self.load(slot, &[]);
            let is_free = self.is_zero(outer);
            self.speculate(is_free)?;
        }
        for &(slot, array) in &pins {
            self.store(slot, &[], array);
        }
        let parent = self.scope();
        let scope = self.scope_of(code, None, parent);
        let call = self.call_inline(moves, scope, passed);
        for (slot, _) in pins {
            let null = self.null();
            self.store(slot, &[], null);
        }
        // `Linker.Option.captureCallState`: save `errno` before any other code can change it.
        if let Some((_, buffer)) = moves.group(passed).find(|(it, _)| it.word == Word::STATE_BUFFER) {
            let read = Callee::Leaf(runtime::errno as *const () as usize, true);
            let errno = self.effect(Op::Call(read, scope), Some(Kind::Int), &[]);
            let place = if buffer.len() == 1 { Place::Address } else { Place::ObjectOrAddress };
            self.store(Access::plain(place, 0, Type::Int, Alias::Any), buffer, errno);
        }
        self.finish_inline_call(moves, call)
    }

    /// Calls native code with no stub. [`Self::finish_inline_call`] follows.
    pub(super) fn call_inline(&mut self, moves: &'static Moves, scope: ScopeId, inputs: &[Value]) -> Value {
        let state = if moves.is_critical { None } else { self.call_state(moves.result, false) };
        self.safepoint(Op::Call(Callee::Foreign(moves), scope), moves.result.kind(), inputs, state)
    }

    /// An inline call has no return address on the JVM stack for lazy deoptimization to patch,
    /// so the code checks for invalidation after it.
    pub(super) fn finish_inline_call(&mut self, moves: &Moves, call: Value) -> Step<Option<Value>> {
        let result = moves.result.kind().map(|_| call);
        if moves.is_critical {
            return Ok(result);
        }
        match self.returned_state(result) {
            Some(state) => {
                let scope = self.scope();
                self.safepoint(Op::AfterNative(scope), None, &[], Some(state));
            }
            None => self.check_exception()?,
        }
        Ok(result)
    }

    /// The intrinsic for `CarrierThreadLocal.get`, where the linker fetches its buffers for a downcall that passes a
    /// struct. That variable is set once for each carrier, so its value is cached in the thread block. This saves a
    /// chain of six loads: see the benchmark `foreign/struct-by-value`.
    pub(super) fn linker_buffers(&mut self, get: MethodRef, arguments: &[Value]) -> Replacement {
        let mut callers = self.frames.iter().rev().map(|frame| frame.code.method.holder());
        if !JdkClass::BufferStack.is(callers.next()?) || !JdkClass::SharedUtils.is(callers.next()?) {
            return None;
        }
        let slot = Self::thread_field(offsets::LINKER_BUFFERS, Type::Reference, Alias::Untracked);
        let kept = self.load(slot, &[]);
        let is_unset = self.is_zero(kept);
        Some(self.if_else((is_unset, 0.0001), |this, is_unset| {
            if !is_unset {
                return Ok(Some(kept));
            }
            let found = this.call_out_of_line(get, arguments)?;
            if let Some(found) = found {
                this.store(slot, &[], found);
            }
            Ok(found)
        }))
    }

    /// Whether this accesses a confined session's acquire count, from within the session's method named `method`.
    fn is_use_count(&self, field: &Field, method: &str) -> bool {
        let current = self.method();
        field.ty == Type::Int && current.name() == method && JdkClass::ConfinedSession.is(current.holder())
    }

    /// Records a store that increments a confined session's acquire count,
    /// as a downcall does for each segment that it passes.
    pub(super) fn note_use_count(&mut self, field: &Field, scope: Value, count: Value) {
        if self.is_use_count(field, "acquire0") {
            self.use_counts.insert(scope, (self.path.block, count));
        }
    }

    /// In `release0`, speculates that the acquire count is still what `acquire0` stored, and returns that value in
    /// place of the loaded one. This breaks the chain of store-to-load dependencies from one downcall to the next: see
    /// the benchmark `foreign/downcall-pointer`.
    pub(super) fn predict_use_count(&mut self, field: &Field, scope: Value, loaded: Value) -> Step<Value> {
        let raised = self.use_counts.get(&scope).filter(|raised| self.graph.dominates(raised.0, self.path.block));
        let Some(&(_, count)) = raised.filter(|_| self.is_use_count(field, "release0") && self.may_speculate()) else {
            return Ok(loaded);
        };
        let is_unchanged = self.test(Test::Equal, loaded, count);
        self.speculate(is_unchanged).map(|()| count)
    }

    /// Whether the arguments match `moves`, and an inline call can pass them. In dead code, a constant entry point may
    /// be paired with arguments of another shape.
    fn can_make(&self, moves: &Moves, form: MethodRef, passed: &[Value]) -> bool {
        let offset = |ty: Type| (ty == Type::Reference).then_some(Type::Long);
        let types = moves.arguments.iter().flat_map(|it| [Some(it.ty), offset(it.ty)]).flatten();
        types.filter_map(Type::kind).eq(passed.iter().map(|&value| self.graph.kind(value)))
            && moves.result == form.descriptor().result().erased()
            && moves.arguments.iter().any(|it| it.word == Word::FUNCTION)
            && moves.stack_words() <= Bridge::STACK_ARGUMENTS
    }
}
