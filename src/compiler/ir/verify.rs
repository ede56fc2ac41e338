//! The IR verifier: checks the invariants that the passes and lowering rely on.

use super::{Access, Block, Callee, ENTRY, Graph, Op, Order, Place, StateId, Terminator, Value};
use crate::classfile::{Kind, Type};
use cranelift_codegen::entity::SecondaryMap;

/// Says which invariant is broken.
type Verdict = Result<(), String>;

fn require(holds: bool, problem: &str) -> Verdict {
    if holds { Ok(()) } else { Err(problem.into()) }
}

/// A block, and an index among its phis and nodes.
type Position = (Block, usize);

struct Verifier<'g> {
    graph: &'g Graph,
    positions: SecondaryMap<Value, Option<Position>>,
}

impl Graph {
    pub fn verify(&self) -> Verdict {
        let mut verifier = Verifier { graph: self, positions: SecondaryMap::new() };
        for (block, data) in &self.blocks {
            verifier.edges(block).map_err(|problem| format!("{block}: {problem}"))?;
            for (index, &node) in data.phis.iter().chain(&data.nodes).enumerate() {
                if verifier.positions[node].replace((block, index)).is_some() || self.nodes[node].block != block {
                    return Err(format!("{node} is in the wrong block, or in two places"));
                }
            }
        }
        for (block, data) in &self.blocks {
            for (index, &node) in data.phis.iter().chain(&data.nodes).enumerate() {
                verifier
                    .node(node, (block, index))
                    .map_err(|problem| format!("{}: {problem}", self.show_node(node)))?;
            }
            verifier.terminator(block).map_err(|problem| format!("the end of {block}: {problem}"))?;
        }
        Ok(())
    }
}

impl Verifier<'_> {
    fn edges(&self, block: Block) -> Verdict {
        let (blocks, data) = (&self.graph.blocks, &self.graph.blocks[block]);
        require(data.predecessors.is_empty() == (block == ENTRY), "only the entry has no predecessor")?;
        for (index, &from) in data.predecessors.iter().enumerate() {
            require(blocks[from].terminator.successors().contains(&block), "a predecessor does not lead here")?;
            let is_back_edge = data.loop_flags.is_some() && index > 0;
            require((from >= block) == is_back_edge, "the blocks are out of order")?;
            require(!is_back_edge || self.graph.dominates(block, from), "a loop has a second entry")?;
        }
        for &successor in data.terminator.successors() {
            let successor = &blocks[successor];
            require(successor.predecessors.contains(&block), "a successor does not list this block")?;
            let is_merge = successor.predecessors.len() > 1 || !successor.phis.is_empty();
            require(!is_merge || matches!(data.terminator, Terminator::Jump(_)), "an edge is critical")?;
        }
        Ok(())
    }

    fn node(&self, value: Value, position: Position) -> Verdict {
        let (graph, node) = (self.graph, &self.graph.nodes[value]);
        let block = &graph.blocks[position.0];
        require((node.op == Op::Phi) == (position.1 < block.phis.len()), "phis come first, and nothing else does")?;
        if node.op == Op::Phi {
            require(node.inputs.len() == block.predecessors.len(), "a phi has an input for each predecessor")?;
            for (&input, &from) in node.inputs.iter().zip(&block.predecessors) {
                self.is_available(input, (from, usize::MAX))?;
            }
        } else {
            node.inputs.iter().try_for_each(|&input| self.is_available(input, position))?;
        }
        for &dependency in &node.dependencies {
            let is_check = matches!(graph.op(dependency), Op::Guard(_) | Op::Anchor);
            require(is_check && self.positions[dependency].is_some(), "a dependency is no guard or anchor in a block")?;
        }
        match node.state {
            Some(state) => self.state(state, position)?,
            None => require(!needs_state(graph, node.op), "it has no frame state")?,
        }
        require(has_right_kinds(graph, value), "an input or the result has the wrong kind")
    }

    fn terminator(&self, block: Block) -> Verdict {
        let (terminator, end) = (&self.graph.blocks[block].terminator, (block, usize::MAX));
        require(!matches!(terminator, Terminator::Open), "there is no terminator")?;
        terminator.input().map_or(Ok(()), |input| self.is_available(input, end))?;
        terminator.state().map_or(Ok(()), |state| self.state(state, end))
    }

    fn state(&self, state: StateId, position: Position) -> Verdict {
        let state = &self.graph.states[state];
        for value in state.values() {
            if self.graph.op(value) == Op::Virtual {
                require(state.objects.iter().any(|object| object.value == value), "a virtual object is not described")?;
            } else {
                self.is_available(value, position)?;
            }
        }
        Ok(())
    }

    /// Checks that a definition dominates its use.
    fn is_available(&self, value: Value, (block, index): Position) -> Verdict {
        let is_available = match self.positions[value] {
            None => self.graph.is_constant(value),
            Some(definition) if definition.0 == block => definition.1 < index,
            Some(definition) => self.graph.dominates(definition.0, block),
        };
        if is_available { Ok(()) } else { Err(format!("{value} is not defined here")) }
    }
}

/// Guards and preheaders need a frame state. So does a safepoint, except in a wrapper: that only returns after its
/// call, so it never has to be deoptimized there.
fn needs_state(graph: &Graph, op: Op) -> bool {
    let has_bytecode = graph.scopes.first().is_some_and(|scope| scope.bci.is_some());
    matches!(op, Op::Guard(_) | Op::Preheader) || op.is_safepoint() && has_bytecode
}

fn has_right_kinds(graph: &Graph, value: Value) -> bool {
    use Kind::{Int, Long, Reference};
    let node = &graph.nodes[value];
    let inputs: Vec<_> = node.inputs.iter().filter_map(|&input| graph.nodes[input].kind).collect();
    let takes = |expected: &[Kind], result: Kind| inputs == expected && node.kind == Some(result);
    match node.op {
        Op::Number(_) | Op::Object(_) | Op::Virtual => false,
        Op::Phi => inputs.iter().all(|&input| Some(input) == node.kind),
        Op::Binary(operator) => {
            node.kind.is_some_and(|it| takes(&[it, if operator.is_shift() { Int } else { it }], it))
        }
        Op::Convert(to) => inputs.len() == 1 && inputs[0] != Reference && node.kind == to.kind(),
        Op::Compare(_) => inputs.first().is_some_and(|&kind| takes(&[kind, kind], Int)),
        Op::Select => inputs.len() == 3 && inputs[1] == inputs[2] && node.kind == Some(inputs[1]),
        Op::ClassId | Op::Length => takes(&[Reference], Int),
        Op::ClassAddress | Op::Selected(_) => takes(&[Int], Long),
        Op::IsExactly(_) | Op::IsSubtype(_) => takes(&[Int], Int),
        Op::CanStore => takes(&[Int, Int], Int),
        Op::Load(access) => {
            access.order != Order::Release && inputs == address_kinds(access) && node.kind == access.ty.kind()
        }
        Op::Store(access) => {
            access.order != Order::Acquire
                && inputs.split_last() == access.ty.kind().as_ref().zip(Some(address_kinds(access)))
        }
        Op::Atomic(_, access) => {
            inputs.starts_with(address_kinds(access)) && matches!(access.ty, Type::Int | Type::Long | Type::Reference)
        }
        Op::Guard(_) => matches!(inputs[..], [Int | Long]),
        Op::New(class, _) => takes(if class.is_array() { &[Int] } else { &[] }, Reference),
        Op::Lock(_) | Op::Unlock => inputs == [Reference],
        Op::Call(Callee::Java | Callee::C, _) => inputs.first() == Some(&Long),
        Op::SecondResult => matches!(graph.op(node.inputs[0]), Op::Call(..)),
        _ => inputs.len() == node.inputs.len(),
    }
}

fn address_kinds(access: Access) -> &'static [Kind] {
    match access.place {
        Place::Object => &[Kind::Reference],
        Place::Element => &[Kind::Reference, Kind::Int],
        Place::ObjectOffset | Place::ObjectOrAddress => &[Kind::Reference, Kind::Long],
        Place::Address => &[Kind::Long],
        Place::Thread => &[],
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::classfile::Operator;
    use crate::compiler::ir::UNWIND;

    /// `x != 0 ? x + x : x`, with the sum, the phi, and the blocks after the entry.
    fn diamond() -> (Graph, [Value; 2], [Block; 3]) {
        let mut graph = Graph::new();
        let x = graph.append(ENTRY, Op::Parameter(0), Some(Kind::Int), &[]);
        let arms = [graph.block(&[ENTRY], 0.5), graph.block(&[ENTRY], 0.5)];
        let merge = graph.block(&arms, 1.0);
        let sum = graph.append(arms[0], Op::Binary(Operator::Add), Some(Kind::Int), &[x, x]);
        let phi = graph.append(merge, Op::Phi, Some(Kind::Int), &[sum, x]);
        graph.blocks[ENTRY].terminator = Terminator::Branch(x, arms);
        for arm in arms {
            graph.blocks[arm].terminator = Terminator::Jump(merge);
        }
        graph.blocks[merge].terminator = Terminator::Return(Some(phi));
        (graph, [sum, phi], [arms[0], arms[1], merge])
    }

    fn problem(edit: impl FnOnce(&mut Graph, [Value; 2], [Block; 3])) -> String {
        let (mut graph, values, blocks) = diamond();
        edit(&mut graph, values, blocks);
        graph.verify().err().unwrap_or_default()
    }

    #[test]
    fn each_broken_invariant_is_named() {
        assert_eq!(problem(|_, _, _| {}), "");
        assert_eq!(
            problem(|graph, [sum, _], [.., merge]| graph.blocks[merge].terminator = Terminator::Return(Some(sum))),
            "the end of b3: v1 is not defined here"
        );
        assert_eq!(
            problem(|graph, [_, phi], _| _ = graph.nodes[phi].inputs.pop()),
            "v2: int = phi v1: a phi has an input for each predecessor"
        );
        assert_eq!(
            problem(|graph, [sum, _], _| graph.nodes[sum].inputs[1] = graph.number(Kind::Long, 1)),
            "v1: int = add v0, 1L: an input or the result has the wrong kind"
        );
        assert_eq!(
            problem(|graph, _, [left, ..]| graph.blocks[left].terminator = Terminator::Deoptimize(UNWIND)),
            "b3: a predecessor does not lead here"
        );
    }

    #[test]
    fn rebuilding_restores_the_invariants_after_edits() {
        let (mut graph, [sum, phi], [left, _, merge]) = diamond();
        let inserted = graph.block(&[left], 0.5);
        graph.blocks[left].terminator = Terminator::Jump(inserted);
        graph.blocks[inserted].terminator = Terminator::Jump(merge);
        graph.blocks[merge].predecessors.push(inserted);
        graph.nodes[phi].inputs.push(sum);
        graph.blocks[ENTRY].terminator = Terminator::Jump(left);
        graph.rebuild_cfg();
        assert_eq!(graph.verify(), Ok(()));
        assert!(graph.to_string().ends_with("b2: from b1\n  jump b3\nb3: from b2\n  v2: int = phi v1\n  return v2\n"));
    }
}
