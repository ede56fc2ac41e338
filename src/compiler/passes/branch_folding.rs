//! Branch folding and conditional elimination.
//!
//! A condition is known if it is a constant, or if a dominating guard or branch has tested the same value. SSA values
//! never change, so the earlier outcome still holds. A branch on a known condition becomes a jump. A guard that is
//! known to pass is replaced by the earlier test, and one that is known to fail ends its block.

use super::RECENT;
use crate::compiler::ir::{Block, Graph, Op, Replacements, Terminator, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

/// The guard or branch that established a fact, and so the part of the graph in which the fact holds.
#[derive(Clone, Copy)]
pub struct Proof {
    /// It holds in the blocks that this one dominates.
    pub block: Block,
    /// The guard that tested it. `None` if a branch has led to the block.
    pub guard: Option<Value>,
}

impl Proof {
    /// The dependency for a node that relies on the fact: the guard, or else the block's anchor.
    pub fn dependency(self, graph: &mut Graph) -> Value {
        self.guard.unwrap_or_else(|| graph.anchor(self.block))
    }
}

/// For each value that has been tested, whether it was nonzero. Tests are added in the order of the graph.
#[derive(Default)]
pub struct KnownConditions(FxHashMap<Value, SmallVec<[(bool, Proof); 1]>>);

impl KnownConditions {
    pub fn insert(&mut self, condition: Value, is_nonzero: bool, proof: Proof) {
        self.0.entry(condition).or_default().push((is_nonzero, proof));
    }

    /// Whether the condition is nonzero in `block`, if that is known. A constant needs no proof.
    pub fn find(&self, graph: &Graph, condition: Value, block: Block) -> Option<(bool, Option<Proof>)> {
        if let Some(number) = graph.integer(condition) {
            return Some((number != 0, None));
        }
        let mut recent = self.0.get(&condition)?.iter().rev().take(RECENT);
        recent.find(|known| graph.dominates(known.1.block, block)).map(|&(is_nonzero, proof)| (is_nonzero, Some(proof)))
    }
}

pub fn run(graph: &mut Graph) -> bool {
    let (mut known, mut replacements) = (KnownConditions::default(), Replacements::default());
    let mut has_edited_cfg = false;
    for block in graph.blocks.keys() {
        has_edited_cfg |= fold_guards(graph, block, &mut known, &mut replacements);
        has_edited_cfg |= fold_terminator(graph, block, &mut known);
    }
    let has_removed_guards = graph.replace(&replacements);
    if has_edited_cfg {
        graph.rebuild_cfg();
    }
    has_removed_guards || has_edited_cfg
}

/// Says whether the block now ends at a guard that always fails.
fn fold_guards(graph: &mut Graph, block: Block, known: &mut KnownConditions, replacements: &mut Replacements) -> bool {
    for guard in graph.blocks[block].nodes.clone() {
        let (Op::Guard(expected), Some(state)) = (graph.op(guard), graph.nodes[guard].state) else { continue };
        let condition = graph.input(guard, 0);
        match known.find(graph, condition, block) {
            None => known.insert(condition, expected, Proof { block, guard: Some(guard) }),
            Some((actual, proof)) if actual == expected => {
                replacements.insert(guard, proof.map_or(condition, |proof| proof.dependency(graph)));
            }
            Some(_) => {
                let data = &mut graph.blocks[block];
                data.nodes.truncate(data.nodes.iter().take_while(|&&node| node != guard).count());
                data.terminator = Terminator::Deoptimize(state);
                return true;
            }
        }
    }
    false
}

/// Says whether the terminator has become a jump.
fn fold_terminator(graph: &mut Graph, block: Block, known: &mut KnownConditions) -> bool {
    let target = match graph.blocks[block].terminator {
        Terminator::Branch(condition, [yes, no]) => match known.find(graph, condition, block) {
            Some((is_nonzero, _)) => [no, yes][usize::from(is_nonzero)],
            None => {
                // There are no critical edges, so this branch is the only way into each of its successors.
                known.insert(condition, true, Proof { block: yes, guard: None });
                known.insert(condition, false, Proof { block: no, guard: None });
                return false;
            }
        },
        Terminator::Table(index, ref targets) if let Some(index) = graph.integer(index) => {
            targets[usize::try_from(index).unwrap_or(usize::MAX).min(targets.len() - 1)]
        }
        _ => return false,
    };
    graph.blocks[block].terminator = Terminator::Jump(target);
    true
}
