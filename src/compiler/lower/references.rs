//! Keeping references where the collector can update them.
//!
//! Across a safepoint a reference is in a spill slot of the frame. It is stored there once, and loaded again when it is
//! next used. A slow path does both out of line, so a loop keeps its references in registers.

use super::safepoints::Saved;
use super::{Lowering, TRUSTED};
use crate::classfile::Kind;
use crate::compiler::ir::{Op, StateId, Value};
use crate::heap::Base;
use crate::metadata::Ref;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, InstBuilder};
use smallvec::{SmallVec, smallvec};

/// The lowering's state at one program point: which values are in registers, and which in slots of the frame.
#[derive(Clone, Default)]
pub struct Path {
    /// The live references.
    pub held: Vec<Held>,
    /// The primitive that each save slot holds: see `safepoints`.
    pub saved: Vec<Option<Saved>>,
    /// The base address for decoding compressed references, if it is in a register.
    pub base: Option<clif::Value>,
    // The rest lasts only until the next safepoint or merge.
    /// The constant objects that have been loaded.
    pub constants: Vec<(Value, clif::Value)>,
    /// The blocks that deoptimize to each state.
    pub states: Vec<(StateId, clif::Block)>,
    /// An instance that has just been allocated, and so needs no card marks.
    pub fresh: Option<Value>,
}

/// A reference is in a register, a slot, or both.
#[derive(Clone, Copy)]
pub struct Held {
    pub value: Value,
    pub register: Option<clif::Value>,
    /// A byte offset in the spill area.
    pub slot: Option<u32>,
}

pub const SPILL_BYTES: u32 = size_of::<Ref>() as u32;

impl Path {
    pub fn find(&self, value: Value) -> usize {
        self.held.iter().rposition(|held| held.value == value).expect("a live reference is held")
    }

    pub fn save_slot(&self, value: Value) -> Option<usize> {
        self.saved.iter().position(|saved| saved.is_some_and(|saved| saved.value == value))
    }

    /// Drops the references that are not in `live`, which is sorted.
    pub fn keep(&mut self, live: &[Value]) {
        self.held.retain(|held| live.binary_search(&held.value).is_ok());
    }

    /// Clears the fields that are valid only until a safepoint or a merge.
    pub fn clear_block_caches(&mut self) {
        (self.constants, self.states, self.fresh) = Default::default();
    }
}

impl Lowering<'_, '_> {
    pub(super) fn define(&mut self, value: Value, lowered: clif::Value) {
        match self.graph.kind(value) {
            Kind::Reference => self.path.held.push(Held { value, register: Some(lowered), slot: None }),
            _ => self.values[value] = Some(lowered),
        }
    }

    pub(super) fn base(&mut self) -> clif::Value {
        let base = self.path.base.unwrap_or_else(|| self.long(Base::get().address(Ref::NULL)));
        *self.path.base.insert(base)
    }

    /// The reference in a register, loaded if necessary from its spill slot or, for a constant, from its root.
    pub(super) fn reference(&mut self, value: Value) -> clif::Value {
        if let Op::Object(index) = self.graph.op(value) {
            let loaded = self.path.constants.iter().find(|constant| constant.0 == value).map(|constant| constant.1);
            return loaded.unwrap_or_else(|| {
                let root = self.long(self.graph.objects[index as usize].root.expect("it has been rooted").address());
                let loaded = self.at.ins().uload32(TRUSTED, root, 0);
                self.path.constants.push_mut((value, loaded)).1
            });
        }
        let index = self.path.find(value);
        let Held { register, slot, .. } = self.path.held[index];
        let register = register.unwrap_or_else(|| {
            let address = self.at.ins().stack_addr(I64, self.out.spills, slot.expect("it is somewhere") as i32);
            self.at.ins().uload32(TRUSTED, address, 0)
        });
        *self.path.held[index].register.insert(register)
    }

    /// Stores `held[index]` in the lowest free spill slot, unless it already has a slot.
    pub(super) fn spill(&mut self, index: usize) {
        let (Some(register), None) = (self.path.held[index].register, self.path.held[index].slot) else { return };
        // There are fewer slots in use than references, so one of these is free.
        let mut is_taken: SmallVec<[bool; 32]> = smallvec![false; self.path.held.len()];
        for slot in self.path.held.iter().filter_map(|held| held.slot) {
            if let Some(is_taken) = is_taken.get_mut((slot / SPILL_BYTES) as usize) {
                *is_taken = true;
            }
        }
        let slot = is_taken.iter().take_while(|&&is_taken| is_taken).count() as u32 * SPILL_BYTES;
        let size = &mut self.at.func.sized_stack_slots[self.out.spills].size;
        *size = (slot + SPILL_BYTES).max(*size);
        let address = self.at.ins().stack_addr(I64, self.out.spills, slot as i32);
        self.at.ins().istore32(TRUSTED, register, address, 0);
        self.path.held[index].slot = Some(slot);
    }
}
