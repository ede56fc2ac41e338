//! Branches and merges in the graph under construction.

use super::values::Condition;
use super::{Builder, Step, Stop};
use crate::compiler::flow::LocalSet;
use crate::compiler::ir::{Block, Op, ReferenceType, StateId, Terminator, Value, Values};
use crate::compiler::limits;
use crate::compiler::passes::{AvailableValues, Proof};

/// The builder's position in the graph, and the facts that hold only there.
#[derive(Clone)]
pub struct Path {
    pub block: Block,
    pub memory: AvailableValues,
    /// The latest frame states with no side effect since, for guards to share: one for guards that should never fail,
    /// and one for those that may.
    pub states: [Option<StateId>; 2],
    /// The result of the last three-way comparison, what NaN counted as, and its operands.
    pub compared: Option<(Value, i8, Value, Value)>,
}

/// A frame's contents. The second slot of a `long` or a `double` is `None`.
#[derive(Clone, Default)]
pub struct Variables {
    pub locals: Vec<Option<Value>>,
    pub stack: Vec<Option<Value>>,
    /// How many `monitorenter`s have had no `monitorexit`.
    pub monitors: u16,
}

/// A path whose block has no terminator yet.
pub struct Edge {
    pub path: Path,
    pub variables: Variables,
}

impl Path {
    pub fn at(block: Block) -> Path {
        Path { block, memory: AvailableValues::default(), states: [None; 2], compared: None }
    }
}

impl Variables {
    /// Clears the locals that are not `live`, so that they get no phis.
    pub fn keep(&mut self, live: LocalSet) {
        for (local, value) in self.locals.iter_mut().enumerate() {
            if !live.has(local) {
                *value = None;
            }
        }
    }

    pub fn slots(&self) -> impl Iterator<Item = Option<Value>> {
        self.locals.iter().chain(&self.stack).copied()
    }

    pub fn slots_mut(&mut self) -> impl Iterator<Item = &mut Option<Value>> {
        self.locals.iter_mut().chain(&mut self.stack)
    }
}

impl Builder<'_> {
    pub(super) fn frequency(&self) -> f32 {
        self.graph.blocks[self.path.block].frequency
    }

    pub(super) fn terminate(&mut self, terminator: Terminator) -> Stop {
        self.graph.blocks[self.path.block].terminator = terminator;
        Stop::Unreachable
    }

    pub(super) fn edge(&self) -> Edge {
        Edge { path: self.path.clone(), variables: self.frame().variables.clone() }
    }

    /// An edge for [`Self::join_results`].
    pub(super) fn edge_with(&self, result: Option<Value>) -> Edge {
        Edge { path: self.path.clone(), variables: Variables { stack: vec![result], ..Variables::default() } }
    }

    /// A new successor of the current block, which is taken with probability `share`.
    pub(super) fn successor(&mut self, share: f32) -> Path {
        Path { block: self.graph.block(&[self.path.block], self.frequency() * share), ..self.path.clone() }
    }

    pub(super) fn split_long_block(&mut self) {
        if self.graph.blocks[self.path.block].nodes.len() > limits::NODES_IN_BLOCK {
            let next = self.successor(1.0);
            self.terminate(Terminator::Jump(next.block));
            self.path = next;
        }
    }

    /// Branches on the condition. Returns the paths on which it holds and on which it fails, or `None` for one that is
    /// impossible. `share` is the first one's probability.
    pub(super) fn fork(&mut self, condition: Condition, share: f32) -> [Option<Path>; 2] {
        if let Some(holds) = self.holds(condition) {
            return [holds, !holds].map(|is_taken| is_taken.then(|| self.path.clone()));
        }
        let paths = [self.successor(share), self.successor(1.0 - share)];
        let blocks = [paths[0].block, paths[1].block];
        self.terminate(Terminator::Branch(
            condition.value,
            if condition.is_set { blocks } else { [blocks[1], blocks[0]] },
        ));
        self.learn(condition, Proof { block: blocks[0], guard: None });
        self.learn(!condition, Proof { block: blocks[1], guard: None });
        paths.map(Some)
    }

    /// Calls `arm` on the path where the condition holds and on the one where it does not, and merges their results.
    pub(super) fn if_else(
        &mut self,
        (condition, share): (Condition, f32),
        mut arm: impl FnMut(&mut Self, bool) -> Step<Option<Value>>,
    ) -> Step<Option<Value>> {
        let mut edges = Vec::new();
        for (path, holds) in self.fork(condition, share).into_iter().zip([true, false]) {
            let Some(path) = path else { continue };
            self.path = path;
            match arm(self, holds) {
                Ok(result) => edges.push(self.edge_with(result)),
                Err(Stop::Unreachable) => {}
                Err(bailout) => return Err(bailout),
            }
        }
        self.join_results(edges)
    }

    pub(super) fn join_results(&mut self, edges: Vec<Edge>) -> Step<Option<Value>> {
        self.join(edges).map(|variables| variables.stack[0])
    }

    /// Merges these edges into the current path.
    pub(super) fn join(&mut self, mut edges: Vec<Edge>) -> Step<Variables> {
        if edges.len() <= 1 {
            let edge = edges.pop().ok_or(Stop::Unreachable)?;
            self.path = edge.path;
            return Ok(edge.variables);
        }
        if edges.iter().any(|edge| edge.variables.monitors != edges[0].variables.monitors) {
            return Err(Stop::Bailout("its monitors are not balanced"));
        }
        let blocks: Vec<Block> = edges.iter().map(|edge| edge.path.block).collect();
        let block = self.graph.block(&blocks, blocks.iter().map(|&from| self.graph.blocks[from].frequency).sum());
        for &from in &blocks {
            self.graph.blocks[from].terminator = Terminator::Jump(block);
        }

        let mut variables = edges[0].variables.clone();
        let mut columns: Vec<_> = edges.iter().map(|edge| edge.variables.slots()).collect();
        for slot in variables.slots_mut() {
            let inputs: Values = columns.iter_mut().filter_map(|column| column.next().flatten()).collect();
            *slot = (inputs.len() == edges.len()).then(|| self.phi(block, &blocks, &inputs));
        }
        let mut memory = edges[0].path.memory.clone();
        for edge in &edges[1..] {
            memory.intersect(&edge.path.memory);
        }
        self.path = Path { memory, ..Path::at(block) };
        Ok(variables)
    }

    fn phi(&mut self, block: Block, from: &[Block], inputs: &[Value]) -> Value {
        if inputs.iter().all(|&input| input == inputs[0]) {
            return inputs[0];
        }
        let phi = self.graph.append(block, Op::Phi, Some(self.graph.kind(inputs[0])), inputs);
        if self.is_reference(phi) {
            let objects = inputs.iter().filter(|&&input| self.graph.integer(input).is_none());
            let ty = objects.map(|&input| self.graph.nodes[input].ty).reduce(ReferenceType::union);
            let is_non_null = inputs.iter().zip(from).all(|(&input, &from)| self.type_in(from, input).is_non_null);
            self.declare(phi, ReferenceType { is_non_null, ..ty.unwrap_or_default() });
            // If a pass replaces the phi by an input, the phi's users need the checks that gave that input its type.
            if inputs.iter().any(|input| self.learned.contains_key(input)) {
                let anchor = self.graph.anchor(block);
                self.graph.add_dependencies(phi, &[anchor]);
            }
        }
        phi
    }
}
