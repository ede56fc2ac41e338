//! Keeping references where the collector can update them.
//!
//! Across a safepoint a reference is in a slot of the frame. It is stored there once and loaded again when next used,
//! and a rare safepoint does both out of line, so a loop keeps its references in registers.

use super::{Call, Lowering, TRUSTED};
use crate::classfile::Kind;
use crate::compiler::ir::{ExitId, Op, ScopeId, Value};
use crate::compiler::runtime::Aside;
use crate::heap::Base;
use crate::metadata::Ref;
use cranelift_codegen::cursor::Cursor;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::I64;
use cranelift_codegen::ir::{self as clif, InstBuilder};
use smallvec::{SmallVec, smallvec};

/// What is at hand at some point of the code.
#[derive(Clone, Default)]
pub struct Path {
    pub held: Vec<Held>,
    /// The heap's base.
    pub base: Option<clif::Value>,
    /// These last only until the next safepoint or merge: constants that have been loaded, the blocks that exits have,
    /// and an instance that is young for certain.
    pub constants: Vec<(Value, clif::Value)>,
    pub exits: Vec<(ExitId, clif::Block)>,
    pub fresh: Option<Value>,
}

/// A reference is in a register, a slot, or both.
#[derive(Clone, Copy)]
pub struct Held {
    pub value: Value,
    pub register: Option<clif::Value>,
    pub slot: Option<u32>,
}

/// A rare path that is a safepoint.
pub struct Detour {
    pub function: Aside,
    pub arguments: [Option<clif::Value>; 2],
    pub scope: ScopeId,
    /// Taken if the function gives nonzero or, if there is a result, null.
    pub exit: Option<ExitId>,
}

const SLOT_BYTES: u32 = size_of::<Ref>() as u32;

impl Path {
    pub fn find(&self, value: Value) -> usize {
        self.held.iter().rposition(|held| held.value == value).expect("a live reference is held")
    }

    pub fn keep(&mut self, live: &[Value]) {
        self.held.retain(|held| live.binary_search(&held.value).is_ok());
    }

    pub fn forget_fleeting(&mut self) {
        (self.constants, self.exits, self.fresh) = Default::default();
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

    pub(super) fn spill(&mut self, index: usize) {
        let (Some(register), None) = (self.path.held[index].register, self.path.held[index].slot) else { return };
        // There are fewer slots in use than references, so one of these is free.
        let mut is_taken: SmallVec<[bool; 32]> = smallvec![false; self.path.held.len()];
        for slot in self.path.held.iter().filter_map(|held| held.slot) {
            if let Some(is_taken) = is_taken.get_mut((slot / SLOT_BYTES) as usize) {
                *is_taken = true;
            }
        }
        let slot = is_taken.iter().take_while(|&&is_taken| is_taken).count() as u32 * SLOT_BYTES;
        let size = &mut self.at.func.sized_stack_slots[self.out.spills].size;
        *size = (slot + SLOT_BYTES).max(*size);
        let address = self.at.ins().stack_addr(I64, self.out.spills, slot as i32);
        self.at.ins().istore32(TRUSTED, register, address, 0);
        self.path.held[index].slot = Some(slot);
    }

    /// Puts what outlives the node where the collector can find it, and describes the call that comes next.
    pub(super) fn before_safepoint(&mut self, node: Value, scope: ScopeId) -> Call {
        self.path.keep(&self.live.across[&node]);
        (0..self.path.held.len()).for_each(|index| self.spill(index));
        self.path.held.iter_mut().for_each(|held| held.register = None);
        self.path.forget_fleeting();
        Call { scope, roots: self.path.held.iter().filter_map(|held| Some((self.out.spills, held.slot?))).collect() }
    }

    /// Ends a node's common path here, and builds the detour in `rare`. Whatever the path has must have been at hand
    /// where it first led there. Gives `result`, or what the detour has in its place.
    pub(super) fn rejoin(
        &mut self,
        node: Value,
        result: Option<clif::Value>,
        rare: clif::Block,
        detour: Detour,
    ) -> Option<clif::Value> {
        self.path.keep(&self.live.across[&node]);
        self.path.forget_fleeting();
        let (mut after, join) = (self.path.clone(), self.new_block(self.is_cold));
        let in_registers: Vec<Held> = after.held.iter().copied().filter(|held| held.register.is_some()).collect();
        self.jump(join, &in_registers.iter().filter_map(|held| held.register).chain(result).collect::<Vec<_>>());

        self.at.goto_bottom(rare);
        let was_cold = std::mem::replace(&mut self.is_cold, true);
        let call = self.before_safepoint(node, detour.scope);
        let given = self.call_aside(detour.function, detour.arguments, call);
        if let Some(exit) = detour.exit {
            let goes_on =
                self.at.ins().icmp_imm_u(if result.is_some() { IntCC::NotEqual } else { IntCC::Equal }, given, 0);
            self.guard(goes_on, exit);
        }
        let reloaded: Vec<_> =
            in_registers.iter().map(|held| self.reference(held.value)).chain(result.map(|_| given)).collect();
        self.jump(join, &reloaded);

        self.at.goto_bottom(join);
        let mut parameter = || self.at.func.dfg.append_block_param(join, I64);
        after.held.iter_mut().filter_map(|held| held.register.as_mut()).for_each(|register| *register = parameter());
        let result = result.map(|_| parameter());
        (self.path, self.is_cold) = (after, was_cold);
        result
    }
}
