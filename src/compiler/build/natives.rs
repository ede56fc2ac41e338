//! Calls of Rust and C from compiled code. A native method gets no frame of its own: the call's scope stands for it.

use super::{Builder, Step, Stop};
use crate::arch::image::Word;
use crate::classfile::{Access, Kind, Operator, Type};
use crate::compiler::ir::{Alias, Callee, Op, ScopeId, StateId, Value, Values};
use crate::interpreter::{Closure, ClosureBody, Direct, leaf_of};
use crate::metadata::{Code, MethodRef};
use crate::thread::bridge::Bridge;
use crate::thread::offsets;

impl Builder<'_> {
    /// Calls a method that is native or has a leaf intrinsic. With no frames, this is the whole body of its wrapper.
    pub(super) fn call_without_bytecode(&mut self, code: &'static Code, arguments: &[Value]) -> Step<Option<Value>> {
        if self.frames.is_empty()
            && let Some(result) = self.intrinsic(code, arguments)
        {
            return result;
        }
        if code.frame.has_leaf { self.call_leaf(code, arguments) } else { self.call_native(code, arguments) }
    }

    /// Calls the method's leaf. If that declines, the code deoptimizes or, where it may not speculate, calls the
    /// method.
    pub(super) fn call_leaf(&mut self, code: &'static Code, arguments: &[Value]) -> Step<Option<Value>> {
        let (method, ty) = (code.method, code.method.descriptor().result());
        let Some(leaf) = leaf_of(code) else { return self.call_out_of_line(method, arguments) };
        // A leaf that declines has done nothing, so the guard deoptimizes to the state before it.
        let state = (self.may_speculate() || self.frames.is_empty()).then(|| self.speculation_state());
        let is_pure = code.frame.is_leaf_pure;
        let scope = self.scope();
        let call = self.effect(Op::Call(Callee::Leaf(leaf as usize, is_pure), scope), ty.erased().kind(), arguments);
        let answered = self.graph.append(self.path.block, Op::SecondResult, Some(Kind::Long), &[call]);
        let answered = super::values::Condition { value: answered, is_set: true };
        let result = ty.erased().kind().map(|_| call);
        if let Some(result) = result {
            self.declare_as(result, ty, method.holder());
        }
        match state {
            Some(state) => self.guard(answered, |_| state).map(|()| result),
            None => self.if_else((answered, 0.9), |this, answered| {
                if answered { Ok(result) } else { this.call_out_of_line(method, arguments) }
            }),
        }
    }

    fn call_native(&mut self, code: &'static Code, arguments: &[Value]) -> Step<Option<Value>> {
        let (method, ty) = (code.method, code.method.descriptor().result());
        let parent = self.scope();
        let scope = self.scope_of(code, None, parent);
        // If the caller were deoptimized during the call, the unlock after it would never run. So a `synchronized`
        // method is called through its wrapper, which has no Java frame to deoptimize.
        let needs_wrapper = method.access.contains(Access::SYNCHRONIZED) && !self.frames.is_empty();
        let result = match Closure::of(code) {
            Some(_) if let Some(direct) = Direct::of(code) => self.call_directly(direct, scope, arguments)?,
            Some(Closure { body, data }) => {
                let callee = Callee::Closure(body as usize, data.expose_provenance());
                let state = self.call_state(ty.erased(), false);
                let result = self.safepoint(Op::Call(callee, scope), ty.erased().kind(), arguments, state);
                self.check_exception()?;
                ty.erased().kind().map(|_| result)
            }
            None if code.frame.calls_c && fits_the_bridge(method) && !needs_wrapper => {
                self.call_c(method, scope, arguments)?
            }
            None if self.frames.is_empty() => return Err(Stop::Bailout("only the interpreter can call it")),
            None => return self.call_out_of_line(method, arguments),
        };
        // Trust the declared type only for the JDK's intrinsics: C can return an object of any class.
        if let Some(result) = result
            && !code.frame.calls_c
            && method.holder().is_trusted
        {
            self.declare_as(result, ty, method.holder());
        }
        Ok(result)
    }

    /// Calls an embedder's closure over primitives as if it were C. Its second result is an error to throw, or 0.
    fn call_directly(&mut self, direct: &Direct, scope: ScopeId, arguments: &[Value]) -> Step<Option<Value>> {
        let constants = [self.address(direct.function, "closure"), self.address(direct.data, "data")];
        let inputs: Values = constants.iter().chain(arguments).copied().collect();
        let call = self.call_inline(direct.moves, scope, &inputs);
        let failure = self.graph.append(self.path.block, Op::SecondResult, Some(Kind::Long), &[call]);
        let has_succeeded = self.is_zero(failure);
        self.if_else((has_succeeded, 0.9999), |this, has_succeeded| {
            if has_succeeded {
                return this.finish_inline_call(direct.moves, call);
            }
            let state = this.call_state(Type::Void, false);
            this.safepoint(Op::Call(Callee::Closure(direct.raise as usize, 0), scope), None, &[failure], state);
            // This path has no `AfterNative` node, so it has to test for invalidation during the inline call itself.
            let flag = this.load(Self::thread_field(offsets::HAS_INVALID_FRAME, Type::Int, Alias::Untracked), &[]);
            let is_valid = this.is_zero(flag);
            this.guard(is_valid, Self::exception_state)?;
            Err(this.rethrow())
        })
    }

    /// Calls a JNI function. Its address is loaded for each call, since `RegisterNatives` can change it. If the method
    /// is unbound, the code deoptimizes, and the interpreter binds it.
    fn call_c(&mut self, method: MethodRef, scope: ScopeId, arguments: &[Value]) -> Step<Option<Value>> {
        let cell = self.address(method.native_function(), "function");
        let function = self.load_at(cell, 0, Type::Long, Alias::Untracked);
        let is_unbound = self.is_zero(function);
        self.guard(!is_unbound, |this| this.shared_state(true))?;

        // The receiver, or the class of a static method: C's second argument, and what `synchronized` locks.
        let subject = self.receiver_or_class(method, arguments);
        let parameters = arguments[usize::from(!method.is_static())..].iter().copied();
        let inputs: Values = [function, subject].into_iter().chain(parameters).collect();
        let ty = method.descriptor().result().erased();
        let is_synchronized = method.access.contains(Access::SYNCHRONIZED);
        if is_synchronized {
            self.effect(Op::Lock(scope), None, &[subject]);
        }
        let kind = if ty == Type::Reference { Some(Kind::Long) } else { ty.kind() };
        let state = self.call_state(ty, true);
        let returned = self.safepoint(Op::Call(Callee::C, scope), kind, &inputs, state);
        if is_synchronized {
            self.effect(Op::Unlock, None, &[subject]);
        }
        self.check_exception()?;
        // C leaves the upper bits of a narrow result unspecified.
        Ok(match ty {
            Type::Void => None,
            Type::Reference => Some(self.unwrap(returned)),
            Type::Boolean => {
                let byte = self.convert(returned, Type::Byte);
                let is_false = self.is_zero(byte);
                Some(self.boolean(!is_false))
            }
            _ => Some(self.narrow(returned, ty)),
        })
    }

    /// Resolves a `jobject`: the address of a slot, tagged in its low two bits with the kind of reference. A null
    /// handle reads a static slot that holds null, which avoids a branch.
    fn unwrap(&mut self, handle: Value) -> Value {
        static NULL: u32 = 0;
        let is_null = self.is_zero(handle);
        let null = self.address(&NULL, "null");
        let slot = self.with_number(Operator::And, handle, !3);
        let slot = self.select(is_null, null, slot);
        self.load_at(slot, 0, Type::Reference, Alias::Untracked)
    }

    /// Calls one of the compiler's own functions that can run Java.
    pub(super) fn call_runtime(
        &mut self,
        body: ClosureBody,
        data: usize,
        arguments: &[Value],
        kind: Option<Kind>,
        state: Option<StateId>,
    ) -> Step<Value> {
        let scope = self.scope();
        let result = self.safepoint(Op::Call(Callee::Closure(body as usize, data), scope), kind, arguments, state);
        self.check_exception().map(|()| result)
    }
}

/// Whether the arguments that C takes on the stack fit in the bridge.
/// The `JNIEnv` and the receiver or class take the first two registers.
fn fits_the_bridge(method: MethodRef) -> bool {
    let floats =
        method.descriptor().parameters().filter(|ty| matches!(ty.erased(), Type::Float | Type::Double)).count();
    let integers = method.descriptor().parameters().count() - floats;
    integers.saturating_sub(Word::INTEGERS - 2) + floats.saturating_sub(Word::FLOATS) <= Bridge::STACK_ARGUMENTS
}
