//! Loads, stores with their card marks, and allocation.

use super::safepoints::SlowPath;
use super::{Lowering, TRUSTED, type_of};
use crate::classfile::Type;
use crate::compiler::ir::{Access, Atomic, Op, Order, Place, ScopeId, Value};
use crate::compiler::runtime;
use crate::heap::{ObjRef, cards};
use crate::metadata::{ARRAY_ELEMENTS, ARRAY_LENGTH, ClassRef};
use crate::thread::offsets;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::ir::{self as clif, AtomicRmwOp, InstBuilder, MemFlagsData};

/// `Unsafe` need not align what it accesses.
const UNALIGNED: MemFlagsData = MemFlagsData::new().with_notrap();

impl Lowering<'_, '_> {
    /// The object's offset in bytes from the heap's base.
    fn scaled(&mut self, reference: clif::Value) -> clif::Value {
        self.at.ins().ishl_imm_u(reference, 3)
    }

    pub(super) fn decode(&mut self, reference: clif::Value) -> clif::Value {
        let (base, scaled) = (self.base(), self.scaled(reference));
        self.at.ins().iadd(base, scaled)
    }

    /// Loads an object's class ID or, for `Op::Length`, its length. It needs no null check: null decodes to a mapped
    /// page of zeros.
    pub(super) fn header_word(&mut self, op: Op, object: Value) -> clif::Value {
        let reference = self.get(object);
        let address = self.decode(reference);
        self.at.ins().load(I32, TRUSTED, address, if op == Op::Length { ARRAY_LENGTH.0 as i32 } else { 0 })
    }

    /// The variable part of an access's offset in its object, in bytes. It excludes the constant `access.offset`.
    fn displacement(&mut self, access: Access, inputs: &[Value]) -> Option<clif::Value> {
        match access.place {
            Place::Element => {
                let index = self.get(inputs[1]);
                let index = self.widen(index, I64);
                let shift = access.ty.bytes().trailing_zeros();
                Some(if shift == 0 { index } else { self.at.ins().ishl_imm_u(index, i64::from(shift)) })
            }
            Place::ObjectOffset | Place::ObjectOrAddress => Some(self.get(inputs[1])),
            _ => None,
        }
    }

    /// The address of an access, to which the constant `access.offset` has still to be added.
    pub(super) fn address(&mut self, access: Access, inputs: &[Value]) -> clif::Value {
        let start = match access.place {
            Place::Thread => self.thread(),
            Place::Address => self.get(inputs[0]),
            place => {
                let reference = self.get(inputs[0]);
                let object = self.decode(reference);
                if place == Place::ObjectOrAddress {
                    self.at.ins().select(reference, object, reference)
                } else {
                    object
                }
            }
        };
        self.displacement(access, inputs).map_or(start, |displacement| self.at.ins().iadd(start, displacement))
    }

    pub(super) fn load(&mut self, access: Access, inputs: &[Value]) -> clif::Value {
        let (address, offset) = (self.address(access, inputs), access.offset);
        let at = self.at.ins();
        match access.ty {
            Type::Boolean => at.uload8(I32, UNALIGNED, address, offset),
            Type::Byte => at.sload8(I32, UNALIGNED, address, offset),
            Type::Char => at.uload16(I32, UNALIGNED, address, offset),
            Type::Short => at.sload16(I32, UNALIGNED, address, offset),
            Type::Reference => at.uload32(UNALIGNED, address, offset),
            ty => at.load(ty.kind().map_or(I64, type_of), UNALIGNED, address, offset),
        }
    }

    pub(super) fn store(&mut self, access: Access, inputs: &[Value]) {
        // A volatile store needs a full fence after it, which an exchange has built in.
        if access.order == Order::Volatile && matches!(access.ty, Type::Int | Type::Long | Type::Reference) {
            self.atomic(Atomic::Swap, access, inputs);
            return;
        }
        let stored = inputs[inputs.len() - 1];
        let (value, address, offset) = (self.get(stored), self.address(access, inputs), access.offset);
        let at = self.at.ins();
        match access.ty {
            Type::Boolean | Type::Byte => at.istore8(UNALIGNED, value, address, offset),
            Type::Char | Type::Short => at.istore16(UNALIGNED, value, address, offset),
            Type::Reference => at.istore32(UNALIGNED, value, address, offset),
            _ => at.store(UNALIGNED, value, address, offset),
        };
        self.mark_card(access, inputs);
        self.fence(access.order);
    }

    /// The write barrier. It is omitted for a store of null, and for a store into an instance that was allocated since
    /// the last safepoint. The card table lies just below the heap's base.
    fn mark_card(&mut self, access: Access, inputs: &[Value]) {
        let is_in_heap = !matches!(access.place, Place::Thread | Place::Address);
        let is_null = self.graph.integer(inputs[inputs.len() - 1]).is_some();
        if access.ty != Type::Reference || !is_in_heap || is_null || self.path.fresh == Some(inputs[0]) {
            return;
        }
        let reference = self.get(inputs[0]);
        let object = self.scaled(reference);
        let slot =
            self.displacement(access, inputs).map_or(object, |displacement| self.at.ins().iadd(object, displacement));
        let slot = self.at.ins().iadd_imm_s(slot, i64::from(access.offset));
        let (card, base) = (self.at.ins().ushr_imm_u(slot, i64::from(cards::CARD_BYTES.trailing_zeros())), self.base());
        let (address, dirty) = (self.at.ins().iadd(base, card), self.integer(I8, cards::DIRTY.into()));
        self.at.ins().store(TRUSTED, dirty, address, -(cards::TABLE_BYTES as i32));
    }

    pub(super) fn atomic(&mut self, atomic: Atomic, access: Access, inputs: &[Value]) -> clif::Value {
        let (is_reference, last) = (access.ty == Type::Reference, inputs.len() - 1);
        let operand = |this: &mut Self, index: usize| {
            let value = this.get(inputs[index]);
            if is_reference { this.at.ins().ireduce(I32, value) } else { value }
        };
        let (value, address) = (operand(self, last), self.address(access, inputs));
        let (ty, address) = (self.type_at(value), self.at.ins().iadd_imm_s(address, i64::from(access.offset)));
        let found = match atomic {
            Atomic::CompareExchange => {
                let expected = operand(self, last - 1);
                self.at.ins().atomic_cas(TRUSTED, address, expected, value)
            }
            Atomic::Swap => self.at.ins().atomic_rmw(ty, TRUSTED, AtomicRmwOp::Xchg, address, value),
            Atomic::Add => self.at.ins().atomic_rmw(ty, TRUSTED, AtomicRmwOp::Add, address, value),
        };
        self.mark_card(access, inputs);
        if is_reference { self.widen(found, I64) } else { found }
    }

    /// On x86-64 only a full fence takes an instruction. A locked add of 0 to a word of the thread block orders memory
    /// as `mfence` does, in less time.
    pub(super) fn fence(&mut self, order: Order) {
        if order != Order::Volatile {
            return;
        }
        let (thread, zero) = (self.thread(), self.integer(I32, 0));
        let address = self.at.ins().iadd_imm_u(thread, offsets::OPERAND as i64);
        self.at.ins().atomic_rmw(I32, TRUSTED, AtomicRmwOp::Add, address, zero);
    }

    /// Bump-pointer allocation from the TLAB. That is already zeroed, so only the class ID and the length are stored.
    pub(super) fn allocate(&mut self, node: Value, class: ClassRef, scope: ScopeId) -> clif::Value {
        let (input, element) =
            (self.graph.nodes[node].inputs.first().copied(), class.element_type().unwrap_or(Type::Void));
        let (length, base) = (input.map(|length| self.get(length)), self.base());
        let bytes = match (length, input.and_then(|length| self.graph.integer(length))) {
            (None, _) => self.long(class.layout.instance_bytes as usize),
            (_, Some(length)) => self.long(ObjRef::array_bytes(element, length.max(0) as usize)),
            (Some(length), None) => {
                let length = self.widen(length, I64);
                let elements = self.at.ins().ishl_imm_u(length, i64::from(element.bytes().trailing_zeros()));
                let bytes = self.at.ins().iadd_imm_u(elements, ARRAY_ELEMENTS as i64 + 7);
                self.at.ins().band_imm_s(bytes, -8)
            }
        };
        let (object, end) = (self.thread_load(I64, offsets::TLAB_TOP), self.thread_load(I64, offsets::TLAB_END));
        let (top, rare) = (self.at.ins().iadd(object, bytes), self.new_block(true));
        let fits = self.at.ins().icmp(IntCC::UnsignedLessThanOrEqual, top, end);
        self.continue_if(fits, rare, &[]);
        self.thread_store(top, offsets::TLAB_TOP);
        let id = self.integer(I32, class.id.0.into());
        self.at.ins().store(TRUSTED, id, object, 0);
        if let Some(length) = length {
            self.at.ins().store(TRUSTED, length, object, ARRAY_LENGTH.0 as i32);
        }
        let distance = self.at.ins().isub(object, base);
        let reference = self.at.ins().ushr_imm_u(distance, 3);

        let address = self.in_block(rare, |this| this.long(std::ptr::from_ref(class).expose_provenance()));
        let slow_path = SlowPath { function: runtime::allocate, arguments: [Some(address), length], scope };
        let reference = self.join_slow_path(node, Some(reference), rare, slow_path).expect("it has a result");
        self.path.fresh = length.is_none().then_some(node);
        reference
    }
}
