//! Inline native calls, as for `java.lang.foreign`: each argument goes where its move says, and no stub is called.

use super::{Call, Lowering, TRUSTED, type_of};
use crate::arch::code_space;
use crate::arch::image::Word;
use crate::arch::machine_code;
use crate::classfile::Type;
use crate::compiler::ir::{Access, Alias, Place, ScopeId, Value};
use crate::metadata::Moves;
use crate::thread::{call_out, offsets};
use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{F64, I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder, MemFlagsData};
use cranelift_codegen::isa::CallConv;

impl Lowering<'_, '_> {
    pub(super) fn call_foreign(&mut self, node: Value, moves: &Moves, scope: ScopeId) -> Option<clif::Value> {
        let (graph, mut registers, mut buffer, mut function) = (self.graph, Vec::new(), None, None);
        let mut direct = None;
        for (argument, inputs) in moves.group(&graph.nodes[node].inputs) {
            if argument.word == Word::FUNCTION && argument.ty == Type::Long {
                direct = graph.integer(inputs[0]).map(|it| it as usize).filter(|&it| code_space::reaches(it));
                if direct.is_some() {
                    continue;
                }
            }
            if matches!(argument.word, Word::FLOAT_COUNT | Word::STATE_BUFFER) {
                continue;
            }
            let word = self.word(moves, argument.ty, inputs);
            match (argument.word, argument.word.on_stack()) {
                (Word::FUNCTION, _) => function = Some(word),
                (Word::RESULT_BUFFER, _) => buffer = Some(word),
                (_, Some(index)) => {
                    let stack = self.thread_load(I64, offsets::NATIVE_POINTER);
                    self.at.ins().store(TRUSTED, word, stack, 8 * index as i32);
                }
                // The JDK assigns integer and float registers in order, as Cranelift does, so a plain list of arguments
                // puts each in the register that its move names.
                (place, None) => registers.push(self.in_register(word, place)),
            }
        }
        let of_word = |word: Word| if word.is_float() { F64 } else { I64 };
        let types: Vec<_> = match (moves.result.kind(), &*moves.results) {
            (Some(kind), &[(word, _)]) if type_of(kind).is_float() == word.is_float() => vec![type_of(kind)],
            (_, results) => results.iter().map(|&(word, _)| of_word(word)).collect(),
        };
        let call = if moves.is_critical {
            Call::without_safepoint(scope)
        } else {
            Call { is_inline: true, ..self.before_safepoint(node, scope) }
        };
        let function = function.unwrap_or_else(|| self.long(0));
        let frequency = graph.blocks[graph.nodes[node].block].frequency;
        let site = machine_code::InlineCall {
            call: self.out.calls.len() as u32,
            is_critical: moves.is_critical,
            direct,
            frequency,
        };
        self.out.inline_calls.push(site);
        let results = self.emit_call((CallConv::SystemV, function), &registers, &types, call.clone());
        // Placeholder stores, which never run. The backend overwrites their bytes with the code that switches stacks.
        for _ in 0..site.marks() {
            let (mark, slot) =
                (self.integer(I32, machine_code::MARK.into()), self.at.ins().stack_addr(I64, self.out.spills, 0));
            self.at.ins().store(TRUSTED, mark, slot, machine_code::DISTANCE);
        }
        if !moves.is_critical {
            self.test_requests(call);
        }
        self.second_results.extend(results.get(1).map(|&second| (node, second)));
        if let Some(buffer) = buffer {
            for (&result, &(_, offset)) in results.iter().zip(&moves.results) {
                self.at.ins().store(MemFlagsData::new().with_notrap(), result, buffer, offset as i32);
            }
        }
        let (kind, &result) = moves.result.kind().zip(results.first())?;
        if self.type_at(result) == type_of(kind) {
            return Some(result);
        }
        let bits = self.in_register(result, Word::RESULTS[0]);
        Some(self.value_of_bits(bits, kind))
    }

    /// Completes the transition back from C: takes a slow path if the thread has a request or C has made locals. The
    /// store of the Java state comes just before, patched in over the placeholder stores.
    ///
    /// A collector may still be walking the stack from the native call when the slow path's call replaces it. That is
    /// safe, since both call sites have the same stack map.
    fn test_requests(&mut self, call: Call) {
        let thread = self.thread();
        // C has made locals if the top differs from the floor. Comparing their low 32 bits is enough.
        let [top, floor, requests] = [offsets::LOCALS_TOP, offsets::LOCALS_FLOOR, offsets::REQUESTS]
            .map(|offset| self.at.ins().load(I32, TRUSTED, thread, offset as i32));
        let made = self.at.ins().isub(top, floor);
        let work = self.at.ins().bor(made, requests);
        let (is_done, rare) = (self.at.ins().icmp_imm_u(IntCC::Equal, work, 0), self.new_block(true));
        let join = self.new_block(self.is_cold);
        self.at.ins().brif(is_done, join, &[], rare, &[]);
        self.at.goto_bottom(rare);
        self.call_slow_path(call_out::finish_inline_call, [None; 2], call);
        self.jump(join, &[]);
        self.at.goto_bottom(join);
    }

    /// The machine word for one argument. A reference stands for two inputs: an array and an offset, or null and an
    /// address.
    fn word(&mut self, moves: &Moves, ty: Type, inputs: &[Value]) -> clif::Value {
        match ty {
            Type::Reference if self.graph.integer(inputs[0]).is_some() => self.get(inputs[1]),
            Type::Reference => self.address(Access::plain(Place::ObjectOrAddress, 0, ty, Alias::Untracked), inputs),
            Type::Int if moves.extends_ints => {
                let narrow = self.get(inputs[0]);
                self.at.ins().sextend(I64, narrow)
            }
            _ => self.get(inputs[0]),
        }
    }

    /// A part of a struct may have an integer's type and a float register, or the reverse.
    fn in_register(&mut self, value: clif::Value, place: Word) -> clif::Value {
        match (self.type_at(value), place.is_float()) {
            (I64, true) => self.at.ins().bitcast(F64, MemFlagsData::new(), value),
            (ty, false) if ty.is_float() => self.at.ins().bitcast(ty.as_int(), MemFlagsData::new(), value),
            _ => value,
        }
    }
}
