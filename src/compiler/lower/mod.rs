//! Lowering: from the graph to Cranelift's IR. Cranelift only selects instructions and allocates registers. Its own
//! optimizer is off, since it knows nothing of Java's memory model or of objects that move.
//!
//! A reference is its compressed form, widened to 64 bits. Arguments go by slot in integer registers, whatever their
//! type, so that the stubs between the tiers need not know a method's signature.

mod arithmetic;
mod calls;
mod classes;
mod foreign;
mod liveness;
mod locks;
mod memory;
mod merges;
mod references;
mod safepoints;
mod states;

use super::ir::{self, Graph, Op, ScopeId, Terminator, Value};
use super::passes::Loops;
use crate::classfile::Kind;
use crate::metadata::EntryKind;
use crate::metadata::compiled::Tables;
use crate::thread::bridge::Bridge;
use crate::thread::offsets;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::entity::SecondaryMap;
use cranelift_codegen::ir::condcodes::{CondCode, IntCC};
use cranelift_codegen::ir::types::{F32, F64, I8, I32, I64};
use cranelift_codegen::ir::{self as clif, AbiParam, BlockArg, InstBuilder, MemFlagsData, Signature, StackSlot};
use cranelift_codegen::isa::CallConv;
use liveness::Liveness;
use references::Path;
use rustc_hash::FxHashMap;

/// What the machine code needs besides Cranelift's output.
pub struct Lowered {
    pub tables: Tables,
    /// Each call instruction carries its index here as its Cranelift `SourceLoc`, by which the backend finds its
    /// offset.
    pub calls: Vec<Call>,
    pub inline_calls: Vec<crate::arch::machine_code::InlineCall>,
    /// The parts of the frame: references across safepoints, the primitives of frame states, and arguments for Rust and
    /// C.
    pub spills: StackSlot,
    pub saves: StackSlot,
    pub arguments: StackSlot,
}

/// What becomes a `CallSite` once the frame has been laid out.
#[derive(Clone)]
pub struct Call {
    pub scope: ScopeId,
    pub roots: Vec<(StackSlot, u32)>,
    pub deopt_point: Option<u16>,
    /// Whether it is an inline native call, whose return address is on the native stack.
    pub is_inline: bool,
}

impl Call {
    fn without_safepoint(scope: ScopeId) -> Call {
        Call { scope, roots: Vec::new(), deopt_point: None, is_inline: false }
    }
}

/// What the code is for.
pub struct CodeInfo {
    pub kind: EntryKind,
    pub argument_slots: u16,
    pub result: Option<Kind>,
    /// The address of its record.
    pub record: usize,
}

struct Lowering<'g, 'f> {
    graph: &'g Graph,
    loops: &'g Loops,
    info: &'g CodeInfo,
    live: Liveness,
    at: FuncCursor<'f>,
    out: Lowered,
    /// The Cranelift value of each primitive. References are in `path`, since they are reloaded after safepoints.
    values: SecondaryMap<Value, Option<clif::Value>>,
    second_results: FxHashMap<Value, clif::Value>,
    parameters: Vec<clif::Value>,
    path: Path,
    /// The block that is being lowered.
    block: ir::Block,
    is_cold: bool,
    /// For the target of a branch or a table: its Cranelift block, and the path on entry.
    starts: SecondaryMap<ir::Block, Option<(clif::Block, Path)>>,
    /// For a block that ends in a forward jump: its last Cranelift block, and the path there. The jump is emitted only
    /// when its target is lowered: see `merges`.
    ends: SecondaryMap<ir::Block, Option<(clif::Block, Path)>>,
    /// For a loop header: its Cranelift block, and the references that it takes as parameters after its phis.
    headers: FxHashMap<ir::Block, (clif::Block, Vec<Value>)>,
    states: states::Shared,
    signatures: FxHashMap<Signature, clif::SigRef>,
    /// The address of the inline cache for each class test or method selection.
    caches: FxHashMap<Op, usize>,
}

const TRUSTED: MemFlagsData = MemFlagsData::trusted();

fn type_of(kind: Kind) -> clif::Type {
    match kind {
        Kind::Int => I32,
        Kind::Long | Kind::Reference => I64,
        Kind::Float => F32,
        Kind::Double => F64,
    }
}

/// As an integer register passes it.
fn passed_type(kind: Kind) -> clif::Type {
    type_of(kind).as_int()
}

fn block_arguments(values: &[clif::Value]) -> Vec<BlockArg> {
    values.iter().copied().map(BlockArg::Value).collect()
}

/// Fills in `function`, which is empty.
pub fn lower(
    graph: &Graph,
    loops: &Loops,
    info: &CodeInfo,
    function: &mut clif::Function,
) -> Result<Lowered, &'static str> {
    let in_registers =
        if matches!(info.kind, EntryKind::Osr(_)) { 0 } else { Bridge::REGISTERS.min(info.argument_slots.into()) };
    function.signature = Signature::new(CallConv::Tail);
    function.signature.params = vec![AbiParam::new(I64); in_registers];
    function.signature.returns.extend(info.result.map(|kind| AbiParam::new(passed_type(kind))));
    let mut slot =
        || function.create_sized_stack_slot(clif::StackSlotData::new(clif::StackSlotKind::ExplicitSlot, 0, 3));
    let out = Lowered {
        tables: Tables { scopes: graph.scopes.clone(), ..Tables::default() },
        calls: Vec::new(),
        inline_calls: Vec::new(),
        spills: slot(),
        saves: slot(),
        arguments: slot(),
    };
    let mut lowering = Lowering {
        graph,
        loops,
        info,
        live: Liveness::of(graph)?,
        at: FuncCursor::new(function),
        out,
        values: SecondaryMap::new(),
        second_results: FxHashMap::default(),
        parameters: Vec::new(),
        path: Path::default(),
        block: ir::ENTRY,
        is_cold: false,
        starts: SecondaryMap::new(),
        ends: SecondaryMap::new(),
        headers: FxHashMap::default(),
        states: states::Shared::default(),
        signatures: FxHashMap::default(),
        caches: FxHashMap::default(),
    };
    let entry = lowering.new_block(false);
    lowering.parameters = (0..in_registers).map(|_| lowering.at.func.dfg.append_block_param(entry, I64)).collect();
    lowering.starts[ir::ENTRY] = Some((entry, Path::default()));
    for (block, data) in &graph.blocks {
        lowering.begin(block);
        data.nodes.iter().for_each(|&node| lowering.node(node));
        lowering.terminate(block);
        if let Some(reason) = lowering.states.bailout {
            return Err(reason);
        }
    }
    Ok(lowering.out)
}

impl Lowering<'_, '_> {
    fn node(&mut self, node: Value) {
        let (op, inputs) = (self.graph.op(node), &self.graph.nodes[node].inputs[..]);
        let result = match op {
            Op::Number(_) | Op::Object(_) | Op::Phi | Op::Virtual | Op::Preheader => {
                unreachable!("it is in no block's nodes")
            }
            Op::Parameter(slot) => {
                let passed = self.parameters.get(usize::from(slot)).copied();
                let bits = passed.unwrap_or_else(|| self.thread_load(I64, offsets::VALUES + 8 * usize::from(slot)));
                Some(self.value_of_bits(bits, self.graph.kind(node)))
            }
            Op::Binary(operator) => Some(self.binary(operator, inputs[0], inputs[1])),
            Op::Convert(to) => Some(self.convert(inputs[0], to)),
            Op::Compare(test) => Some(self.compare(test, inputs[0], inputs[1])),
            Op::Math(math) => Some(self.math(math, inputs, self.graph.kind(node))),
            Op::Select => {
                let (condition, yes, no) = (self.condition(inputs[0], true), self.get(inputs[1]), self.get(inputs[2]));
                Some(self.at.ins().select(condition, yes, no))
            }
            Op::Thread => Some(self.thread()),
            Op::ClassId | Op::Length => Some(self.header_word(op, inputs[0])),
            Op::ClassAddress => {
                let id = self.get(inputs[0]);
                Some(self.class_address(id))
            }
            Op::IsExactly(_) | Op::IsSubtype(_) | Op::CanStore | Op::Selected(_) => Some(self.class_test(op, inputs)),
            Op::Load(access) => Some(self.load(access, inputs)),
            Op::Store(access) => {
                self.store(access, inputs);
                None
            }
            Op::Atomic(atomic, access) => Some(self.atomic(atomic, access, inputs)),
            Op::Fence(order) => {
                self.fence(order);
                None
            }
            Op::Anchor | Op::KeepAlive => None,
            Op::Guard(expected) => {
                let holds = self.condition(inputs[0], expected);
                self.guard(holds, self.graph.nodes[node].state.expect("a guard has a frame state"));
                None
            }
            Op::Poll(_) | Op::Enter(_) | Op::AfterNative(_) => {
                self.poll(node);
                None
            }
            Op::New(class, scope) => Some(self.allocate(node, class, scope)),
            Op::Lock(scope) => {
                self.lock(node, scope);
                None
            }
            Op::Unlock => {
                self.unlock(inputs[0], self.graph.nodes[node].state);
                None
            }
            Op::Call(callee, scope) => self.call(node, callee, scope),
            Op::SecondResult => Some(self.second_results[&inputs[0]]),
        };
        if let Some(result) = result {
            self.define(node, result);
        }
    }

    fn terminate(&mut self, block: ir::Block) {
        let graph = self.graph;
        match graph.blocks[block].terminator {
            Terminator::Open => unreachable!("the builder ends every block"),
            Terminator::Jump(target) if target <= block => self.jump_back(block, target),
            Terminator::Jump(_) => self.ends[block] = Some((self.current(), std::mem::take(&mut self.path))),
            Terminator::Branch(value, [yes, no]) => {
                // Cranelift falls through to a branch's second target, so make that the likelier one.
                let is_unlikely = graph.blocks[yes].frequency < graph.blocks[no].frequency;
                let condition = self.condition(value, is_unlikely);
                let [first, second] =
                    if is_unlikely { [yes, no] } else { [no, yes] }.map(|target| self.start_of(target));
                self.at.ins().brif(condition, first, &[], second, &[]);
            }
            Terminator::Table(value, ref targets) => {
                let index = self.get(value);
                let targets: Vec<_> = targets.iter().map(|&target| self.start_of(target)).collect();
                let mut calls: Vec<_> =
                    targets.into_iter().map(|target| self.at.func.dfg.block_call(target, &[])).collect();
                let default = calls.pop().expect("a table has a default");
                let table = self.at.func.create_jump_table(clif::JumpTableData::new(default, &calls));
                self.at.ins().br_table(index, table);
            }
            Terminator::Return(value) => {
                let result: Vec<_> = value.into_iter().map(|value| self.register_bits(value)).collect();
                self.at.ins().return_(&result);
            }
            Terminator::Deoptimize(state) => {
                let target = self.deopt_block(state);
                self.at.ins().jump(target, &[]);
            }
        }
    }

    fn new_block(&mut self, is_cold: bool) -> clif::Block {
        let block = self.at.func.dfg.make_block();
        self.at.func.layout.append_block(block);
        if is_cold {
            self.at.func.layout.set_cold(block);
        }
        block
    }

    fn current(&self) -> clif::Block {
        self.at.current_block().expect("the cursor is in a block")
    }

    /// Adds to another block, without moving the cursor.
    fn in_block<T>(&mut self, block: clif::Block, build: impl FnOnce(&mut Self) -> T) -> T {
        let current = self.current();
        self.at.goto_bottom(block);
        let result = build(self);
        self.at.goto_bottom(current);
        result
    }

    /// Branches to `otherwise` if the condition is zero, and continues in a new block if it is not.
    fn continue_if(&mut self, condition: clif::Value, otherwise: clif::Block, arguments: &[clif::Value]) {
        let next = self.new_block(self.is_cold);
        self.at.ins().brif(condition, next, &[], otherwise, &block_arguments(arguments));
        self.at.goto_bottom(next);
    }

    fn jump(&mut self, target: clif::Block, arguments: &[clif::Value]) {
        self.at.ins().jump(target, &block_arguments(arguments));
    }

    fn type_at(&self, value: clif::Value) -> clif::Type {
        self.at.func.dfg.value_type(value)
    }

    fn long(&mut self, value: usize) -> clif::Value {
        self.at.ins().iconst(I64, value as i64)
    }

    fn integer(&mut self, ty: clif::Type, value: i64) -> clif::Value {
        self.at.ins().iconst(ty, if ty == I64 { value } else { value & ((1 << ty.bits()) - 1) })
    }

    /// Widens an integer without its sign.
    fn widen(&mut self, value: clif::Value, to: clif::Type) -> clif::Value {
        if self.type_at(value) == to { value } else { self.at.ins().uextend(to, value) }
    }

    /// The Cranelift value for `value`. A constant is materialized at each use. A comparison's result is kept as a
    /// byte, and widened here.
    fn get(&mut self, value: Value) -> clif::Value {
        match (self.graph.op(value), self.graph.kind(value)) {
            (Op::Number(bits), Kind::Float) => self.at.ins().f32const(clif::immediates::Ieee32::with_bits(bits as u32)),
            (Op::Number(bits), Kind::Double) => self.at.ins().f64const(clif::immediates::Ieee64::with_bits(bits)),
            (Op::Number(bits), kind) => self.integer(type_of(kind), bits as i64),
            (_, Kind::Reference) => self.reference(value),
            (_, kind) => {
                let lowered = self.values[value].expect("a definition comes before its uses");
                if self.type_at(lowered) == I8 { self.widen(lowered, type_of(kind)) } else { lowered }
            }
        }
    }

    /// Nonzero if `(value != 0) == is_set`.
    fn condition(&mut self, value: Value, is_set: bool) -> clif::Value {
        let lowered = self.values[value].unwrap_or_else(|| self.get(value));
        let dfg = &self.at.func.dfg;
        match dfg.value_def(lowered).inst().map(|inst| dfg.insts[inst]) {
            _ if is_set => lowered,
            Some(clif::InstructionData::IntCompare { cond, args: [a, b], .. }) => {
                self.at.ins().icmp(cond.complement(), a, b)
            }
            Some(clif::InstructionData::FloatCompare { cond, args: [a, b], .. }) => {
                self.at.ins().fcmp(cond.complement(), a, b)
            }
            _ => self.at.ins().icmp_imm_u(IntCC::Equal, lowered, 0),
        }
    }

    /// The value as an integer register passes it. The upper half of an `int` or a `float` is unspecified.
    fn register_bits(&mut self, value: Value) -> clif::Value {
        let lowered = self.get(value);
        let ty = self.type_at(lowered);
        if ty.is_float() { self.at.ins().bitcast(ty.as_int(), MemFlagsData::new(), lowered) } else { lowered }
    }

    /// The inverse of [`Self::register_bits`].
    fn value_of_bits(&mut self, bits: clif::Value, kind: Kind) -> clif::Value {
        let bits = if self.type_at(bits) == passed_type(kind) { bits } else { self.at.ins().ireduce(I32, bits) };
        if type_of(kind).is_float() { self.at.ins().bitcast(type_of(kind), MemFlagsData::new(), bits) } else { bits }
    }

    fn thread(&mut self) -> clif::Value {
        self.at.ins().get_pinned_reg(I64)
    }

    fn thread_load(&mut self, ty: clif::Type, offset: usize) -> clif::Value {
        let thread = self.thread();
        self.at.ins().load(ty, TRUSTED, thread, offset as i32)
    }

    fn thread_store(&mut self, value: clif::Value, offset: usize) {
        let thread = self.thread();
        self.at.ins().store(TRUSTED, value, thread, offset as i32);
    }
}
