//! Tests of classes, and finding the target of an interface call.

use super::{Lowering, TRUSTED};
use crate::compiler::ir::{Op, Value};
use crate::compiler::runtime::{self, CACHED_CLASSES, SlowPathFn};
use crate::metadata::{Class, ClassId};
use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use cranelift_codegen::ir::{self as clif, InstBuilder};
use std::sync::atomic::AtomicU64;

impl Lowering<'_, '_> {
    pub(super) fn class_address(&mut self, id: clif::Value) -> clif::Value {
        let table = self.long(ClassId::table());
        let entry = self.entry(table, id, (ClassId::INDEX as usize + 1, 8));
        self.at.ins().load(I64, TRUSTED, entry, 0)
    }

    /// The address of the ID's place in a table of that many entries, each of that many bytes.
    fn entry(&mut self, table: clif::Value, id: clif::Value, (entries, bytes): (usize, usize)) -> clif::Value {
        let index = self.at.ins().band_imm_u(id, entries as i64 - 1);
        let index = self.widen(index, I64);
        let offset = self.at.ins().ishl_imm_u(index, i64::from(bytes.trailing_zeros()));
        self.at.ins().iadd(table, offset)
    }

    pub(super) fn class_test(&mut self, op: Op, inputs: &[Value]) -> clif::Value {
        let id = self.get(inputs[0]);
        match op {
            Op::IsExactly(class) => self.at.ins().icmp_imm_u(IntCC::Equal, id, i64::from(class.id.0)),
            Op::IsSubtype(class) if class.is_shallow() => {
                let address = self.class_address(id);
                let ancestor = self.at.ins().load(I32, TRUSTED, address, class.display_offset() as i32);
                self.at.ins().icmp_imm_u(IntCC::Equal, ancestor, i64::from(class.id.0))
            }
            Op::IsSubtype(class) => {
                // An empty cache entry reads as ID 0 and the answer no, which is right for null.
                let cache = self.cache(op, std::ptr::from_ref(class).expose_provenance(), 1);
                let entry = self.entry(cache, id, (CACHED_CLASSES, 8));
                let entry = self.at.ins().load(I64, TRUSTED, entry, 8);
                let (key, answer) = (self.at.ins().ireduce(I32, entry), self.at.ins().ushr_imm_u(entry, 32));
                let is_hit = self.at.ins().icmp(IntCC::Equal, key, id);
                let answer = self.or_slow_path(is_hit, |_| answer, runtime::is_subtype, [cache, id]);
                self.at.ins().ireduce(I32, answer)
            }
            Op::Selected(method) => {
                let cache = self.cache(op, std::ptr::from_ref(method).expose_provenance(), 2);
                let entry = self.entry(cache, id, (CACHED_CLASSES, 16));
                let key = self.at.ins().load(I32, TRUSTED, entry, 8);
                let is_hit = self.at.ins().icmp(IntCC::Equal, key, id);
                self.or_slow_path(
                    is_hit,
                    |this| this.at.ins().load(I64, TRUSTED, entry, 16),
                    runtime::selected,
                    [cache, id],
                )
            }
            _ => self.can_store(id, inputs[1]),
        }
    }

    /// The address of the inline cache for `op`, which all equal nodes share. Its first word is `subject`, the class or
    /// the method that the miss handler needs.
    fn cache(&mut self, op: Op, subject: usize, words_per_class: usize) -> clif::Value {
        let address = *self.caches.entry(op).or_insert_with(|| {
            let words = [subject as u64].into_iter().chain(std::iter::repeat_n(0, words_per_class * CACHED_CLASSES));
            self.out.tables.caches.push_mut(words.map(AtomicU64::new).collect()).as_ptr().expose_provenance()
        });
        self.long(address)
    }

    /// Returns the value that `known` builds if the condition holds, and otherwise the result of calling `function`.
    fn or_slow_path(
        &mut self,
        condition: clif::Value,
        known: impl FnOnce(&mut Self) -> clif::Value,
        function: SlowPathFn,
        [a, b]: [clif::Value; 2],
    ) -> clif::Value {
        let (rare, join) = (self.new_block(true), self.new_block(self.is_cold));
        self.continue_if(condition, rare, &[]);
        let known = known(self);
        self.jump(join, &[known]);
        self.at.goto_bottom(rare);
        let answer = self.compute_in_slow_path(function, a, Some(b));
        self.jump(join, &[answer]);
        self.at.goto_bottom(join);
        self.at.func.dfg.append_block_param(join, I64)
    }

    /// The array store check, on two class IDs. The inline path accepts null, the component type itself, and a class
    /// that has the component type in its superclass display. The slow path decides the rest.
    fn can_store(&mut self, array: clif::Value, value: Value) -> clif::Value {
        let value = self.get(value);
        let (array_class, class) = (self.class_address(array), self.class_address(value));
        let component = self.at.ins().load(I64, TRUSTED, array_class, std::mem::offset_of!(Class, component) as i32);
        let depth = self.at.ins().uload8(I64, TRUSTED, component, Class::DEPTH as i32);
        let place = self.at.ins().ishl_imm_u(depth, 2);
        let place = self.at.ins().iadd(class, place);
        let ancestor = self.at.ins().load(I32, TRUSTED, place, Class::DISPLAY as i32);
        let wanted = self.at.ins().load(I32, TRUSTED, component, std::mem::offset_of!(Class, id) as i32);
        let tests = [(ancestor, wanted), (value, wanted)].map(|(a, b)| self.at.ins().icmp(IntCC::Equal, a, b));
        let is_null = self.at.ins().icmp_imm_u(IntCC::Equal, value, 0);
        let fits = tests.into_iter().fold(is_null, |a, b| self.at.ins().bor(a, b));
        let answer = self.or_slow_path(fits, |this| this.long(1), runtime::can_store, [array, value]);
        self.at.ins().ireduce(I32, answer)
    }
}
