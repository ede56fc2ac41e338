//! Calls of Java, Rust and C.

use super::{Call, Lowering, TRUSTED, passed_type, type_of};
use crate::arch::image::Word;
use crate::classfile::Kind;
use crate::compiler::ir::{Callee, ScopeId, Value};
use crate::compiler::runtime::SlowPathFn;
use crate::metadata::Method;
use crate::thread::bridge::Bridge;
use crate::thread::call_out::{self, Stub};
use crate::thread::{Register, offsets};
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, AbiParam, InstBuilder, Signature, SourceLoc, StackSlot};
use cranelift_codegen::isa::CallConv;
use rustc_hash::FxBuildHasher;
use std::hash::BuildHasher;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

impl Lowering<'_, '_> {
    pub(super) fn signature(&mut self, signature: Signature) -> clif::SigRef {
        *self
            .signatures
            .entry(signature)
            .or_insert_with_key(|signature| self.at.func.import_signature(signature.clone()))
    }

    pub(super) fn emit_call(
        &mut self,
        (convention, target): (CallConv, clif::Value),
        arguments: &[clif::Value],
        results: &[clif::Type],
        call: Call,
    ) -> Vec<clif::Value> {
        let params = arguments.iter().map(|&argument| AbiParam::new(self.type_at(argument))).collect();
        let returns = results.iter().copied().map(AbiParam::new).collect();
        let signature = self.signature(Signature { params, returns, call_conv: convention });
        let inst = self.at.ins().call_indirect(signature, target, arguments);
        self.at.func.set_srcloc(inst, SourceLoc::new(self.out.calls.len() as u32));
        self.out.calls.push(call);
        self.at.func.dfg.inst_results(inst).to_vec()
    }

    /// Prepares a call of a stub that is entered by a jump and jumps back. This stores the return address, as a
    /// relocation that names the next call. `machine_code::make_jumps` resolves it, and patches that call into a jump.
    fn stub_to_jump_to(&mut self, stub: Stub) -> (CallConv, clif::Value) {
        let name = clif::UserExternalName::new(0, self.out.calls.len() as u32);
        let name = self.at.func.declare_imported_user_function(name);
        let (name, signature) = (clif::ExternalName::User(name), self.signature(Signature::new(CallConv::SystemV)));
        let after =
            self.at.func.import_function(clif::ExtFuncData { name, signature, colocated: true, patchable: false });
        let (after, stack) = (self.at.ins().func_addr(I64, after), self.at.ins().get_stack_pointer(I64));
        self.at.ins().store(TRUSTED, after, stack, -8);
        static SITES: AtomicUsize = AtomicUsize::new(0);
        (CallConv::SystemV, self.long(stub.copy(SITES.fetch_add(1, Relaxed))))
    }

    /// Calls `function` through the stub that preserves every register. Its result is left in the bridge's operand.
    pub(super) fn call_slow_path(&mut self, function: SlowPathFn, arguments: [Option<clif::Value>; 2], call: Call) {
        let arguments: Vec<_> =
            [self.long(function as usize)].into_iter().chain(arguments.into_iter().flatten()).collect();
        let stub = (CallConv::PreserveAll, self.long(call_out::SLOW_PATH.copy(0)));
        self.emit_call(stub, &arguments, &[], call);
    }

    /// Calls a slow path that reaches no safepoint, and so needs no stack map. Returns its result.
    pub(super) fn compute_in_slow_path(
        &mut self,
        function: SlowPathFn,
        first: clif::Value,
        second: Option<clif::Value>,
    ) -> clif::Value {
        self.call_slow_path(function, [Some(first), second], Call::without_safepoint(None));
        self.thread_load(I64, offsets::OPERAND)
    }

    pub(super) fn call(&mut self, node: Value, callee: Callee, scope: ScopeId) -> Option<clif::Value> {
        let (inputs, kind) = (&self.graph.nodes[node].inputs[..], self.graph.nodes[node].kind);
        let result = match callee {
            Callee::Java => self.call_java(node, scope),
            Callee::Leaf(function, _) => {
                let stub =
                    (CallConv::SystemV, self.long(call_out::LEAF.copy(FxBuildHasher.hash_one(function) as usize)));
                let ((frame, _), function) = (self.lay_out(inputs), self.long(function));
                let answer = self.emit_call(stub, &[function, frame], &[I64, I64], Call::without_safepoint(scope));
                self.second_results.insert(node, answer[1]);
                Some(answer[0])
            }
            Callee::Closure(function, data) => {
                let (frame, roots) = self.lay_out(inputs);
                let mut call = self.before_safepoint(node, scope);
                call.roots.extend(roots);
                let (arguments, stub) =
                    ([self.long(function), frame, self.long(data)], self.stub_to_jump_to(call_out::RUST));
                self.emit_call(stub, &arguments, &[I64], call).pop()
            }
            Callee::C => return self.call_c(node, scope),
            Callee::Foreign(moves) => return self.call_foreign(node, moves, scope),
        };
        // Rematerialize the heap's base after the call, so that it is not kept live across it.
        if callee == Callee::Java && !self.is_cold {
            self.path.base = None;
        }
        result.zip(kind).map(|(bits, kind)| self.value_of_bits(bits, kind))
    }

    fn call_java(&mut self, node: Value, scope: ScopeId) -> Option<clif::Value> {
        let (inputs, kind) = (&self.graph.nodes[node].inputs, self.graph.nodes[node].kind);
        let (mut arguments, mut slot) = (Vec::new(), 0);
        for &input in &inputs[1..] {
            let (passed, slots) = (self.register_bits(input), self.graph.kind(input).slots());
            if slot < Bridge::REGISTERS {
                // Registers are assigned by slot, so the second slot of a `long` or a `double` is padded with any value
                // if another argument follows.
                arguments.resize(slot, arguments.last().copied().unwrap_or(passed));
                arguments.push(passed);
            } else {
                self.thread_store(passed, offsets::VALUES + 8 * slot);
            }
            slot += slots;
        }
        let (method, call) = (self.get(inputs[0]), self.before_safepoint(node, scope));
        self.thread_store(method, offsets::OPERAND);
        let entry = self.at.ins().load(I64, TRUSTED, method, Method::ENTRY as i32);
        self.emit_call((CallConv::Tail, entry), &arguments, kind.map(passed_type).as_slice(), call).pop()
    }

    fn argument_address(&mut self, offset: u32) -> clif::Value {
        let size = &mut self.at.func.sized_stack_slots[self.out.arguments].size;
        *size = (offset + 8).max(*size);
        self.at.ins().stack_addr(I64, self.out.arguments, offset as i32)
    }

    /// Stores the arguments in the layout of an interpreter frame, which is how a Rust intrinsic reads them. Returns
    /// that frame's pointer, and the slots that hold references, for the stack map.
    fn lay_out(&mut self, inputs: &[Value]) -> (clif::Value, Vec<(StackSlot, u32)>) {
        let slots: usize = inputs.iter().map(|&input| self.graph.kind(input).slots()).sum();
        let (first, mut roots) = (8 * slots.saturating_sub(1) as u32, Vec::new());
        let mut offset = first;
        for &input in inputs {
            // A narrow store would stall the wide load that reads it.
            let passed = self.register_bits(input);
            let (bits, address) = (self.widen(passed, I64), self.argument_address(offset));
            self.at.ins().store(TRUSTED, bits, address, 0);
            if self.graph.kind(input) == Kind::Reference {
                roots.push((self.out.arguments, offset));
            }
            offset = offset.wrapping_sub(8 * self.graph.kind(input).slots() as u32);
        }
        let first = self.argument_address(first);
        (self.at.ins().iadd_imm_s(first, -Register::new(0).offset() as i64), roots)
    }

    /// Calls a JNI function. Each object is copied to a stack slot, whose address is its `jobject`. The spill slot
    /// would not do, since `DeleteLocalRef` clears the slot that it is given.
    fn call_c(&mut self, node: Value, scope: ScopeId) -> Option<clif::Value> {
        let (inputs, kind) = (&self.graph.nodes[node].inputs, self.graph.nodes[node].kind);
        let (mut arguments, mut roots, mut on_stack) = (vec![self.get(inputs[0])], Vec::new(), Vec::new());
        // The `JNIEnv` has the first register.
        let (mut integers, mut floats) = (1..Word::INTEGERS, 0..Word::FLOATS);
        for (position, &input) in inputs[1..].iter().enumerate() {
            let mut argument = self.get(input);
            if self.graph.kind(input) == Kind::Reference {
                let offset = 8 * roots.len() as u32;
                let handle = self.argument_address(offset);
                self.at.ins().istore32(TRUSTED, argument, handle, 0);
                roots.push((self.out.arguments, offset));
                argument = if position == 0 { handle } else { self.at.ins().select(argument, handle, argument) };
            }
            let registers = if self.type_at(argument).is_float() { &mut floats } else { &mut integers };
            if registers.next().is_some() {
                arguments.push(argument);
            } else {
                on_stack.push(argument);
            }
        }
        if !on_stack.is_empty() {
            let stack = self.thread_load(I64, offsets::NATIVE_POINTER);
            for (offset, argument) in (0..).step_by(8).zip(on_stack) {
                self.at.ins().store(TRUSTED, argument, stack, offset);
            }
        }
        let mut call = self.before_safepoint(node, scope);
        call.roots.extend(roots);
        let stub = self.stub_to_jump_to(call_out::C);
        self.emit_call(stub, &arguments, kind.map(type_of).as_slice(), call).pop()
    }
}
