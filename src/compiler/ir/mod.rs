//! The compiler's intermediate representation (IR): a control-flow graph of basic blocks, in SSA form.
//!
//! `verify` checks these invariants.
//!
//! - Blocks are numbered in a topological order, so every edge but a loop's back edge goes to a higher number.
//! - There are no critical edges: only a jump leads to a block with several predecessors.
//! - A loop header's first predecessor is its preheader, and the others are back edges.
//! - A guard is a node, not a branch. If it fails, the code deoptimizes to the guard's frame state.
//! - Constants are in no block.

mod cfg;
mod op;
mod print;
mod replace;
mod types;
mod verify;

use crate::classfile::{Kind, Type};
pub use crate::metadata::Order;
use crate::metadata::compiled::{Assumption, DeoptReason, Resume, Scope};
use crate::metadata::{ClassRef, ProfileFlags, Slot};
use crate::thread::Local;
use cfg::DominatorTree;
use cranelift_codegen::entity::{PrimaryMap, entity_impl};
pub use op::{Access, Alias, Atomic, Callee, Math, Op, Place, Test};
pub use replace::Replacements;
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;
pub use types::ReferenceType;

/// A node, and its result if it has one.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value, "v");

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block, "b");

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct StateId(u32);
entity_impl!(StateId, "s");

pub const ENTRY: Block = Block(0);
/// In place of a frame state: the code does not deoptimize, but returns to its caller with the pending exception.
pub const UNWIND: StateId = StateId(0);

pub type Values = SmallVec<[Value; 4]>;
/// An index into [`Graph::scopes`]. `None` in a wrapper, which has no Java frame.
pub type ScopeId = Option<u16>;

pub struct Node {
    pub op: Op,
    /// The kind of the result. `None` if the node has none.
    pub kind: Option<Kind>,
    /// The type of a result that is a reference. It holds wherever the value exists, whatever the path.
    pub ty: ReferenceType,
    pub inputs: Values,
    /// The guards and anchors that make this node safe. It never moves to before them.
    pub dependencies: Values,
    /// Where the interpreter takes over if the code deoptimizes at this node.
    pub state: Option<StateId>,
    pub block: Block,
}

#[derive(Clone, Default)]
pub enum Terminator {
    /// The builder has not finished the block.
    #[default]
    Open,
    Jump(Block),
    /// To the first block if the value is nonzero.
    Branch(Value, [Block; 2]),
    /// The value indexes the blocks. The last block is also for values that are out of range.
    Table(Value, Vec<Block>),
    Return(Option<Value>),
    Deoptimize(StateId),
}

pub struct BlockData {
    pub phis: Vec<Value>,
    pub nodes: Vec<Value>,
    pub terminator: Terminator,
    pub predecessors: SmallVec<[Block; 2]>,
    /// How often the block runs for each entry to the code.
    pub frequency: f32,
    /// In a loop header, the profile's flags for the loop.
    pub loop_flags: Option<ProfileFlags>,
}

/// What the interpreter's frames would hold at some point: one frame for each inlined method.
#[derive(Clone)]
pub struct FrameState {
    /// The scope of the innermost frame. Its parents are those of the others.
    pub scope: ScopeId,
    /// The live registers of each frame, outermost first.
    pub registers: Vec<Vec<(u16, Value)>>,
    pub objects: Vec<VirtualObject>,
    pub reason: DeoptReason,
    pub resume: Resume,
}

/// An object that scalar replacement has removed, and that deoptimization has to allocate.
#[derive(Clone)]
pub struct VirtualObject {
    pub value: Value,
    pub class: ClassRef,
    pub length: u16,
    /// The offset, type and value of each field that is not zero.
    pub fields: Vec<(u16, Type, Value)>,
}

pub struct ObjectConstant {
    pub local: Local,
    /// A root that outlasts the code. One is made if the code turns out to need it.
    pub root: Option<&'static Slot>,
    /// The class that the object was reached from.
    pub owner: ClassRef,
    /// How many dimensions of an array are `@Stable`: their elements change only from the default value.
    pub stable_dimensions: u8,
}

pub struct Graph {
    pub nodes: PrimaryMap<Value, Node>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub states: PrimaryMap<StateId, FrameState>,
    pub scopes: Vec<Scope>,
    pub objects: Vec<ObjectConstant>,
    /// The classes that must stay loaded while the code runs.
    pub classes: Vec<ClassRef>,
    pub assumptions: FxHashSet<Assumption>,
    /// How the printer shows the constants that are addresses. `None` unless the graph is to be printed.
    pub labels: Option<FxHashMap<Value, String>>,
    dominators: DominatorTree,
    constants: FxHashMap<(Op, Kind), Value>,
}

impl Node {
    fn new(op: Op, kind: Option<Kind>, inputs: &[Value], block: Block) -> Node {
        let (ty, dependencies) = Default::default();
        Node { op, kind, ty, inputs: inputs.into(), dependencies, state: None, block }
    }
}

impl Terminator {
    pub fn successors(&self) -> &[Block] {
        match self {
            Terminator::Jump(target) => std::slice::from_ref(target),
            Terminator::Branch(_, targets) => targets,
            Terminator::Table(_, targets) => targets,
            _ => &[],
        }
    }

    pub fn input(&self) -> Option<Value> {
        match *self {
            Terminator::Branch(value, _) | Terminator::Table(value, _) | Terminator::Return(Some(value)) => Some(value),
            _ => None,
        }
    }

    pub fn state(&self) -> Option<StateId> {
        if let Terminator::Deoptimize(state) = *self { Some(state) } else { None }
    }
}

impl FrameState {
    /// Every value that the state names, including the fields of its virtual objects.
    pub fn values(&self) -> impl Iterator<Item = Value> {
        let fields = self.objects.iter().flat_map(|object| object.fields.iter().map(|field| field.2));
        self.registers.iter().flatten().map(|register| register.1).chain(fields)
    }
}

impl Graph {
    pub fn new() -> Graph {
        let mut graph = Graph {
            nodes: PrimaryMap::new(),
            blocks: PrimaryMap::new(),
            states: PrimaryMap::new(),
            scopes: Vec::new(),
            objects: Vec::new(),
            classes: Vec::new(),
            assumptions: FxHashSet::default(),
            labels: None,
            dominators: DominatorTree::default(),
            constants: FxHashMap::default(),
        };
        graph.block(&[], 1.0);
        let (registers, objects) = Default::default();
        let (reason, resume) = (DeoptReason::Expected, Resume::Reexecute);
        graph.states.push(FrameState { scope: None, registers, objects, reason, resume });
        graph
    }

    /// Adds a node at the end of `block`.
    pub fn append(&mut self, block: Block, op: Op, kind: Option<Kind>, inputs: &[Value]) -> Value {
        let value = self.nodes.push(Node::new(op, kind, inputs, block));
        if op == Op::Phi {
            self.blocks[block].phis.push(value);
        } else {
            self.blocks[block].nodes.push(value);
        }
        value
    }

    /// Adds a guard that deoptimizes unless `(condition != 0) == expected`.
    pub fn append_guard(&mut self, block: Block, condition: Value, expected: bool, state: StateId) -> Value {
        let guard = self.append(block, Op::Guard(expected), None, &[condition]);
        self.nodes[guard].state = Some(state);
        guard
    }

    /// The node that stands for control having reached `block`. It is the block's first.
    pub fn anchor(&mut self, block: Block) -> Value {
        if let Some(&first) = self.blocks[block].nodes.first()
            && self.op(first) == Op::Anchor
        {
            return first;
        }
        let anchor = self.nodes.push(Node::new(Op::Anchor, None, &[], block));
        self.blocks[block].nodes.insert(0, anchor);
        anchor
    }

    /// Takes a node that nothing uses out of its block.
    pub fn remove(&mut self, node: Value) {
        self.blocks[self.nodes[node].block].nodes.retain(|&other| other != node);
    }

    pub fn constant(&mut self, op: Op, kind: Kind) -> Value {
        *self.constants.entry((op, kind)).or_insert_with(|| self.nodes.push(Node::new(op, Some(kind), &[], ENTRY)))
    }

    /// An `int` keeps the low half of `value`.
    pub fn number(&mut self, kind: Kind, value: i64) -> Value {
        let is_wide = matches!(kind, Kind::Long | Kind::Double);
        self.constant(Op::Number(if is_wide { value as u64 } else { (value as u32).into() }), kind)
    }

    pub fn int(&mut self, value: i32) -> Value {
        self.number(Kind::Int, value.into())
    }

    pub fn op(&self, value: Value) -> Op {
        self.nodes[value].op
    }

    pub fn kind(&self, value: Value) -> Kind {
        self.nodes[value].kind.expect("the node has a result")
    }

    pub fn input(&self, value: Value, index: usize) -> Value {
        self.nodes[value].inputs[index]
    }

    /// The value of an integer constant, or 0 for null.
    pub fn integer(&self, value: Value) -> Option<i64> {
        match (self.op(value), self.nodes[value].kind?) {
            (Op::Number(bits), Kind::Int | Kind::Reference) => Some((bits as i32).into()),
            (Op::Number(bits), Kind::Long) => Some(bits as i64),
            _ => None,
        }
    }

    pub fn is_constant(&self, value: Value) -> bool {
        matches!(self.op(value), Op::Number(_) | Op::Object(_))
    }

    /// Why the code would deoptimize at this node.
    pub fn reason(&self, node: Value) -> Option<DeoptReason> {
        self.nodes[node].state.map(|state| self.states[state].reason)
    }

    /// The values that the code has to have at hand for a frame state.
    pub fn state_inputs(&self, state: StateId) -> impl Iterator<Item = Value> {
        self.states[state].values().filter(|&value| self.op(value) != Op::Virtual)
    }

    /// Visits the inputs of a node and of its frame state.
    pub fn for_each_use(&self, value: Value, mut visit: impl FnMut(Value)) {
        self.nodes[value].inputs.iter().copied().for_each(&mut visit);
        if let Some(state) = self.nodes[value].state {
            self.state_inputs(state).for_each(visit);
        }
    }

    pub fn for_each_terminator_use(&self, block: Block, mut visit: impl FnMut(Value)) {
        let terminator = &self.blocks[block].terminator;
        terminator.input().into_iter().for_each(&mut visit);
        if let Some(state) = terminator.state() {
            self.state_inputs(state).for_each(visit);
        }
    }

    /// The nodes of all blocks in order, without the phis.
    pub fn all_nodes(&self) -> impl Iterator<Item = Value> {
        self.blocks.values().flat_map(|block| block.nodes.iter().copied())
    }
}
