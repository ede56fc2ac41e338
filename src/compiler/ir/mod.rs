//! The compiler's form of a method: blocks of nodes in static single assignment.
//!
//! - Blocks are numbered so that every edge but a loop's jump back goes to a higher number.
//! - Only a jump leads to a block that has several predecessors. A loop's first predecessor is the only one outside it.
//! - A guard is a node, not a branch: it leaves through an exit, which says what the interpreter's frames would hold.
//! - Constants are in no block.

mod op;

use crate::classfile::{Kind, Type};
use crate::metadata::compiled::{Reason, Scope};
use crate::metadata::{ClassRef, Notes, Slot};
use crate::thread::Local;
use cranelift_codegen::entity::{PrimaryMap, entity_impl};
pub use op::{Access, Alias, Atomic, Callee, Math, Op, Place, Test};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Value(u32);
entity_impl!(Value);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Block(u32);
entity_impl!(Block);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ExitId(u32);
entity_impl!(ExitId);

pub const ENTRY: Block = Block(0);
/// Returns to the caller, with the exception that is pending.
pub const UNWIND: ExitId = ExitId(0);

pub type Values = SmallVec<[Value; 4]>;
/// An index into [`Graph::scopes`].
pub type ScopeId = Option<u16>;

pub struct Node {
    pub op: Op,
    pub kind: Option<Kind>,
    pub inputs: Values,
    pub block: Block,
}

#[derive(Clone, Default)]
pub enum End {
    #[default]
    Open,
    Jump(Block),
    /// To the first block if the value is nonzero.
    Branch(Value, [Block; 2]),
    /// An index into the blocks. The last is also for those out of range.
    Table(Value, Vec<Block>),
    Return(Option<Value>),
    Exit(ExitId),
}

pub struct BlockData {
    pub phis: Vec<Value>,
    pub nodes: Vec<Value>,
    pub end: End,
    pub predecessors: SmallVec<[Block; 2]>,
    pub dominator: Block,
    /// In the dominator tree.
    depth: u32,
    /// A dominator further up. These form a skew-binary skip list, so any dominator is a logarithmic number of steps away.
    skip: Block,
    /// How often it runs for each entry to the code.
    pub frequency: f32,
    /// Of the instruction, in the head of a loop.
    pub notes: Notes,
}

#[derive(Clone)]
pub struct Exit {
    pub scope: ScopeId,
    /// For each frame, outermost first.
    pub registers: Vec<Vec<(u16, Value)>>,
    pub objects: Vec<Unallocated>,
    pub reason: Reason,
}

/// An object that only an exit needs.
#[derive(Clone)]
pub struct Unallocated {
    pub value: Value,
    pub class: ClassRef,
    pub length: u16,
    pub fields: Vec<(u16, Type, Value)>,
}

pub struct ObjectConstant {
    pub local: Local,
    /// A root that outlasts the code. One is made if the code turns out to need it.
    pub root: Option<&'static Slot>,
    /// The class that it was reached from.
    pub owner: ClassRef,
    /// How many dimensions of an array change only from their default.
    pub stable_dimensions: u8,
}

pub struct Graph {
    pub nodes: PrimaryMap<Value, Node>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub exits: PrimaryMap<ExitId, Exit>,
    pub scopes: Vec<Scope>,
    pub objects: Vec<ObjectConstant>,
    pub dependencies: Vec<ClassRef>,
    constants: FxHashMap<(Op, Kind), Value>,
}

impl End {
    pub fn successors(&self) -> &[Block] {
        match self {
            End::Jump(target) => std::slice::from_ref(target),
            End::Branch(_, targets) => targets,
            End::Table(_, targets) => targets,
            _ => &[],
        }
    }

    pub fn input(&self) -> Option<Value> {
        if let End::Branch(value, _) | End::Table(value, _) | End::Return(Some(value)) = *self {
            Some(value)
        } else {
            None
        }
    }

    pub fn exit(&self) -> Option<ExitId> {
        if let End::Exit(exit) = *self { Some(exit) } else { None }
    }
}

impl Exit {
    /// Every value that the state names, those of its `objects` included.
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
            exits: PrimaryMap::new(),
            scopes: Vec::new(),
            objects: Vec::new(),
            dependencies: Vec::new(),
            constants: FxHashMap::default(),
        };
        graph.block(&[], 1.0);
        graph.exits.push(Exit { scope: None, registers: Vec::new(), objects: Vec::new(), reason: Reason::Expected });
        graph
    }

    pub fn block(&mut self, predecessors: &[Block], frequency: f32) -> Block {
        let dominator = predecessors.iter().copied().reduce(|a, b| self.common_dominator(a, b));
        self.blocks.push(BlockData {
            phis: Vec::new(),
            nodes: Vec::new(),
            end: End::Open,
            predecessors: predecessors.into(),
            dominator: dominator.unwrap_or(ENTRY),
            depth: dominator.map_or(0, |dominator| self.blocks[dominator].depth + 1),
            skip: dominator.map_or(ENTRY, |dominator| self.skip_below(dominator)),
            frequency,
            notes: Notes::empty(),
        })
    }

    fn skip_below(&self, dominator: Block) -> Block {
        let first = &self.blocks[dominator];
        let second = &self.blocks[first.skip];
        let is_even = first.depth - second.depth == second.depth - self.blocks[second.skip].depth;
        if is_even { second.skip } else { dominator }
    }

    /// The deepest of `block`'s dominators, itself included, whose depth is at most `depth`.
    fn dominator_at(&self, mut block: Block, depth: u32) -> Block {
        while self.blocks[block].depth > depth {
            let BlockData { skip, dominator, .. } = self.blocks[block];
            block = if self.blocks[skip].depth >= depth { skip } else { dominator };
        }
        block
    }

    pub fn common_dominator(&self, a: Block, b: Block) -> Block {
        let depth = self.blocks[a].depth.min(self.blocks[b].depth);
        let (mut a, mut b) = (self.dominator_at(a, depth), self.dominator_at(b, depth));
        while a != b {
            let (first, second) = (&self.blocks[a], &self.blocks[b]);
            (a, b) =
                if first.skip == second.skip { (first.dominator, second.dominator) } else { (first.skip, second.skip) };
        }
        a
    }

    pub fn dominates(&self, dominator: Block, block: Block) -> bool {
        self.dominator_at(block, self.blocks[dominator].depth) == dominator
    }

    /// Which of a phi's inputs belongs to the edge from `from`.
    pub fn predecessor_index(&self, block: Block, from: Block) -> usize {
        self.blocks[block].predecessors.iter().position(|&other| other == from).expect("it is a predecessor")
    }

    /// Adds a node at the end of `block`.
    pub fn append(&mut self, block: Block, op: Op, kind: Option<Kind>, inputs: &[Value]) -> Value {
        let value = self.nodes.push(Node { op, kind, inputs: inputs.into(), block });
        let block = &mut self.blocks[block];
        if op == Op::Phi { &mut block.phis } else { &mut block.nodes }.push(value);
        value
    }

    /// Takes a node that nothing uses out of its block.
    pub fn remove(&mut self, node: Value) {
        self.blocks[self.nodes[node].block].nodes.retain(|&other| other != node);
    }

    pub fn constant(&mut self, op: Op, kind: Kind) -> Value {
        let node = Node { op, kind: Some(kind), inputs: Values::new(), block: ENTRY };
        *self.constants.entry((op, kind)).or_insert_with(|| self.nodes.push(node))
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

    /// The values that the code has to supply in taking an exit.
    pub fn supplied(&self, exit: ExitId) -> impl Iterator<Item = Value> {
        self.exits[exit].values().filter(|&value| self.op(value) != Op::Virtual)
    }

    /// Visits all that a node needs, through its exit too.
    pub fn for_each_use(&self, value: Value, mut visit: impl FnMut(Value)) {
        self.nodes[value].inputs.iter().copied().for_each(&mut visit);
        if let Some(exit) = self.op(value).exit() {
            self.supplied(exit).for_each(visit);
        }
    }

    pub fn for_each_use_at_end(&self, block: Block, mut visit: impl FnMut(Value)) {
        self.blocks[block].end.input().into_iter().for_each(&mut visit);
        if let Some(exit) = self.blocks[block].end.exit() {
            self.supplied(exit).for_each(visit);
        }
    }

    /// Makes every use of a key a use of its value, and takes the keys out of their blocks.
    pub fn replace(&mut self, replacements: &FxHashMap<Value, Value>) {
        if replacements.is_empty() {
            return;
        }
        let mut targets: Vec<Value> = self.nodes.keys().collect();
        replacements.iter().for_each(|(from, &to)| targets[from.0 as usize] = to);
        let update = |value: &mut Value| {
            while targets[value.0 as usize] != *value {
                *value = targets[value.0 as usize];
            }
        };
        self.nodes.values_mut().flat_map(|node| &mut node.inputs).for_each(update);
        for exit in self.exits.values_mut() {
            exit.registers.iter_mut().flatten().for_each(|register| update(&mut register.1));
            exit.objects.iter_mut().flat_map(|object| &mut object.fields).for_each(|field| update(&mut field.2));
        }
        for block in self.blocks.values_mut() {
            [&mut block.phis, &mut block.nodes]
                .into_iter()
                .for_each(|list| list.retain(|&v| targets[v.0 as usize] == v));
            if let End::Branch(value, _) | End::Table(value, _) | End::Return(Some(value)) = &mut block.end {
                update(value);
            }
        }
    }
}
