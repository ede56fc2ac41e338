//! Replacing values throughout a graph. A pass collects its replacements, and applies them in one sweep at its end.

use super::{Graph, Terminator, Value, Values};
use cranelift_codegen::entity::SecondaryMap;

/// A node with more dependencies than this depends on its own block instead, and so never moves.
const MAX_DEPENDENCIES: usize = 8;

#[derive(Default)]
pub struct Replacements {
    targets: SecondaryMap<Value, Option<Value>>,
    count: usize,
}

impl Replacements {
    pub fn insert(&mut self, old: Value, new: Value) {
        self.targets[old] = Some(new);
        self.count += 1;
    }

    /// What `value` has become.
    pub fn resolve(&self, mut value: Value) -> Value {
        while let Some(target) = self.targets[value] {
            value = target;
        }
        value
    }

    /// What the inputs of `node` have become.
    pub fn inputs(&self, graph: &Graph, node: Value) -> Values {
        graph.nodes[node].inputs.iter().map(|&input| self.resolve(input)).collect()
    }

    fn contains(&self, value: Value) -> bool {
        self.targets[value].is_some()
    }
}

impl Graph {
    pub fn add_dependencies(&mut self, node: Value, added: &[Value]) {
        let dependencies = &mut self.nodes[node].dependencies;
        for dependency in added {
            if !dependencies.contains(dependency) {
                dependencies.push(*dependency);
            }
        }
        if dependencies.len() > MAX_DEPENDENCIES {
            let anchor = self.anchor(self.nodes[node].block);
            self.nodes[node].dependencies = [anchor][..].into();
        }
    }

    /// Redirects every use of a replaced node, and takes that node out of its block. Says whether there was any.
    ///
    /// A guard that is replaced by a constant is simply dropped from the dependencies that name it.
    pub fn replace(&mut self, replacements: &Replacements) -> bool {
        if replacements.count == 0 {
            return false;
        }
        for block in self.blocks.keys() {
            let data = &self.blocks[block];
            for node in data.phis.iter().chain(&data.nodes).copied().collect::<Vec<_>>() {
                self.inherit_dependencies(node, replacements);
            }
        }
        let update = |value: &mut Value| *value = replacements.resolve(*value);
        for node in self.nodes.keys() {
            self.nodes[node].inputs.iter_mut().for_each(update);
            let mut dependencies = std::mem::take(&mut self.nodes[node].dependencies);
            dependencies.iter_mut().for_each(update);
            dependencies.retain(|dependency| !self.is_constant(*dependency));
            self.nodes[node].dependencies = dependencies;
        }
        for state in self.states.values_mut() {
            state.registers.iter_mut().flatten().for_each(|register| update(&mut register.1));
            state.objects.iter_mut().flat_map(|object| &mut object.fields).for_each(|field| update(&mut field.2));
        }
        for block in self.blocks.values_mut() {
            block.phis.retain(|&phi| !replacements.contains(phi));
            block.nodes.retain(|&node| !replacements.contains(node));
            if let Terminator::Branch(value, _) | Terminator::Table(value, _) | Terminator::Return(Some(value)) =
                &mut block.terminator
            {
                update(value);
            }
        }
        true
    }

    /// Gives `node` the dependencies of its replaced inputs. A load of a field has the field's type with no check, but
    /// the value that replaces it may have that type only after a cast. The load's users must then stay below that
    /// cast.
    fn inherit_dependencies(&mut self, node: Value, replacements: &Replacements) {
        if !self.op(node).relies_on_types() {
            return;
        }
        for mut input in self.nodes[node].inputs.clone() {
            while let Some(target) = replacements.targets[input] {
                let inherited = self.nodes[input].dependencies.clone();
                self.add_dependencies(node, &inherited);
                input = target;
            }
        }
    }
}
