//! Analysis of a method's bytecode: its basic blocks in reverse postorder, its loops, and the liveness of its local
//! variables.

use super::limits::{self, Budget};
use crate::classfile::attributes::Handler;
use crate::classfile::flow::Slots;
use crate::classfile::{Bci, Bytecode, Instruction, Kind};
use crate::metadata::debugging::is_debuggable;
use crate::metadata::{MethodRef, Profile, ProfileFlags};
use crate::thread::bridge::Bridge;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

/// A bit set of local variables.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct LocalSet([u64; Bridge::VALUES / 64]);

pub struct BytecodeFlow {
    pub code: Bytecode<'static>,
    pub instructions: Vec<(Bci, Instruction<'static>)>,
    /// For each instruction, the locals that are live before it.
    live: Vec<LocalSet>,
    /// In a debuggable VM, the kind of each local at `start`.
    kinds_at_start: Option<Vec<Option<Kind>>>,
    /// For each instruction, the handlers that cover it, in the table's order. Empty if the method has none.
    handlers: Vec<Vec<Handler>>,
    pub blocks: Vec<BytecodeBlock>,
    /// The reachable blocks, in reverse postorder.
    pub order: Vec<usize>,
    /// The exception edges that are compiled, as (instruction, handler): from a call or an `athrow` that has thrown, to
    /// a handler that has caught something. Any other edge deoptimizes.
    pub catches: FxHashSet<(Bci, Bci)>,
    /// Where the compiled code starts: 0, or the loop header of an OSR entry.
    start: Bci,
}

#[derive(Default)]
pub struct BytecodeBlock {
    pub start: Bci,
    pub instructions: std::ops::Range<usize>,
    successors: SmallVec<[usize; 2]>,
    /// In a loop header, the local variables that the loop changes.
    pub assigned: Option<LocalSet>,
    /// The back edges to this block, each as the jump's bytecode index and the index of its counter in the profile.
    pub backward_jumps: Vec<(Bci, usize)>,
}

impl LocalSet {
    pub fn has(&self, local: usize) -> bool {
        self.0[local / 64] >> (local % 64) & 1 != 0
    }

    fn set(&mut self, local: u16, is_in: bool) {
        let word = &mut self.0[usize::from(local) / 64];
        *word = *word & !(1 << (local % 64)) | u64::from(is_in) << (local % 64);
    }

    pub fn union(mut self, other: LocalSet) -> LocalSet {
        for (word, other) in self.0.iter_mut().zip(other.0) {
            *word |= other;
        }
        self
    }
}

impl BytecodeFlow {
    /// Analyzes the method. Fails for an irreducible loop, which has more than one entry.
    pub fn of(method: MethodRef, start: Bci) -> Result<BytecodeFlow, &'static str> {
        let code = method.bytecode().ok_or("it has no bytecode")?;
        let instructions = code.instructions().collect();
        let mut flow = BytecodeFlow {
            code,
            instructions,
            live: Vec::new(),
            kinds_at_start: None,
            blocks: Vec::new(),
            order: Vec::new(),
            handlers: Vec::new(),
            catches: FxHashSet::default(),
            start,
        };
        let mut budget = Budget::new(limits::FLOW_STEPS);
        flow.find_handlers(&mut budget)?;
        flow.find_blocks(method.existing_profile());
        if is_debuggable() {
            flow.find_defined_locals(method);
        } else {
            flow.find_live_locals(&mut budget)?;
        }
        flow.find_loops(&mut budget)?;
        Ok(flow)
    }

    /// The handlers that cover the instruction, in the order in which they are tried.
    pub fn handlers(&self, bci: Bci) -> &[Handler] {
        if self.handlers.is_empty() { &[] } else { &self.handlers[self.index(bci)] }
    }

    fn find_handlers(&mut self, budget: &mut Budget) -> Result<(), &'static str> {
        for handler in self.code.handlers() {
            let covered = self.index(handler.start)..self.index(handler.end);
            budget.spend(covered.len())?;
            self.handlers.resize(self.instructions.len(), Vec::new());
            for index in covered {
                self.handlers[index].push(handler);
            }
        }
        Ok(())
    }

    pub fn index(&self, bci: Bci) -> usize {
        self.instructions.partition_point(|instruction| instruction.0 < bci)
    }

    pub fn block_at(&self, bci: Bci) -> usize {
        self.blocks.partition_point(|block| block.start < bci)
    }

    /// The locals that are live before the instruction.
    pub fn live(&self, bci: Bci) -> LocalSet {
        self.live[self.index(bci)]
    }

    /// The locals that are live if the instruction throws.
    pub fn live_in_handlers(&self, bci: Bci) -> LocalSet {
        self.handlers(bci).iter().fold(LocalSet::default(), |live, handler| live.union(self.live(handler.target)))
    }

    /// Whether a jump is the back edge of a loop around the OSR entry. It deoptimizes, which keeps the graph reducible.
    pub fn is_outer_back_edge(&self, from: Bci, to: Bci) -> bool {
        to < self.start && to <= from
    }

    fn for_each_successor(&self, index: usize, mut visit: impl FnMut(Bci)) {
        let instruction = self.instructions[index].1;
        instruction.for_each_target(&mut visit);
        if instruction.falls_through()
            && let Some(next) = self.instructions.get(index + 1)
        {
            visit(next.0);
        }
    }

    fn find_blocks(&mut self, profile: Option<&Profile>) {
        let mut starts: Vec<Bci> = self.code.handlers().map(|handler| handler.target).chain([Bci(0)]).collect();
        for (index, (_, instruction)) in self.instructions.iter().enumerate() {
            let before = starts.len();
            instruction.for_each_target(|target| starts.push(target));
            let ends_block = starts.len() != before || !instruction.falls_through();
            if ends_block && let Some(&(next, _)) = self.instructions.get(index + 1) {
                starts.push(next);
            }
        }
        starts.sort_unstable();
        starts.dedup();
        self.blocks = starts.iter().map(|&start| BytecodeBlock { start, ..BytecodeBlock::default() }).collect();
        let has = |bci, flags| profile.is_some_and(|profile| profile.flags(bci).contains(flags));
        let mut catches = FxHashSet::default();
        for block in 0..starts.len() {
            let end = starts.get(block + 1).map_or(self.instructions.len(), |&next| self.index(next));
            let instructions = self.index(starts[block])..end;
            let mut successors = SmallVec::new();
            for &(bci, instruction) in &self.instructions[instructions.clone()] {
                if matches!(instruction, Instruction::Invoke(..) | Instruction::Throw) && has(bci, ProfileFlags::THREW)
                {
                    for handler in self.handlers(bci) {
                        if has(handler.target, ProfileFlags::CAUGHT) && !self.is_outer_back_edge(bci, handler.target) {
                            catches.insert((bci, handler.target));
                            successors.push(self.block_at(handler.target));
                        }
                    }
                }
            }
            let last = self.instructions[end - 1].0;
            self.for_each_successor(end - 1, |to| {
                if !self.is_outer_back_edge(last, to) {
                    successors.push(self.block_at(to));
                }
            });
            self.blocks[block].instructions = instructions;
            self.blocks[block].successors = successors;
            let jump = self.instructions[end - 1].1;
            let mut counter = 0;
            jump.for_each_target(|target| {
                if target <= last {
                    let header = self.block_at(target);
                    self.blocks[header].backward_jumps.push((last, counter));
                }
                counter += 1;
            });
        }
        self.catches = catches;
    }

    fn find_live_locals(&mut self, budget: &mut Budget) -> Result<(), &'static str> {
        self.live = vec![LocalSet::default(); self.instructions.len()];
        let mut has_changed = true;
        while std::mem::take(&mut has_changed) {
            for index in (0..self.instructions.len()).rev() {
                let (bci, instruction) = self.instructions[index];
                let mut live = LocalSet::default();
                if instruction.falls_through() {
                    live = self.live.get(index + 1).copied().unwrap_or_default();
                }
                instruction.for_each_target(|target| live = live.union(self.live(target)));
                match instruction {
                    Instruction::Store(_, local) => live.set(local, false),
                    Instruction::Load(_, local) | Instruction::Increment(local, _) => live.set(local, true),
                    _ => {}
                }
                budget.spend(1 + self.handlers(bci).len())?;
                live = live.union(self.live_in_handlers(bci));
                has_changed |= std::mem::replace(&mut self.live[index], live) != live;
            }
        }
        Ok(())
    }

    /// A debugger may read any local that has a value, so all of those count as live.
    fn find_defined_locals(&mut self, method: MethodRef) {
        self.live = vec![LocalSet::default(); self.instructions.len()];
        let (code, count) = (self.code, self.code.max_locals);
        Slots::trace(&code, method.version().pool(), method.initial_locals(count), |bci, state| {
            let index = self.index(bci);
            for local in 0..count {
                self.live[index].set(local, state.kind_of(local.into()).is_some());
            }
            if bci == self.start {
                self.kinds_at_start = Some((0..count).map(|local| state.kind_of(local.into())).collect());
            }
        });
    }

    /// The kind of a local variable at an OSR entry, inferred from a use that the entry reaches. `None` if it is dead.
    pub fn kind_at_start(&self, local: u16) -> Option<Kind> {
        if let Some(kinds) = &self.kinds_at_start {
            return kinds[usize::from(local)];
        }
        let mut work = vec![self.start];
        let mut is_seen = vec![false; self.instructions.len()];
        while let Some(bci) = work.pop() {
            let index = self.index(bci);
            if std::mem::replace(&mut is_seen[index], true) || !self.live[index].has(local.into()) {
                continue;
            }
            match self.instructions[index].1 {
                Instruction::Load(kind, used) if used == local => return Some(kind),
                Instruction::Increment(used, _) if used == local => return Some(Kind::Int),
                Instruction::Store(_, stored) if stored == local => {}
                _ => self.for_each_successor(index, |next| work.push(next)),
            }
            work.extend(self.handlers(bci).iter().map(|handler| handler.target));
        }
        None
    }

    /// Orders the blocks by a depth-first search, and then walks each natural loop backwards from its back edges to
    /// find the locals that it assigns. A walk that escapes above the header shows an irreducible loop.
    fn find_loops(&mut self, budget: &mut Budget) -> Result<(), &'static str> {
        let first = self.block_at(self.start);
        let mut path = vec![(first, 0)];
        let mut is_seen = vec![false; self.blocks.len()];
        is_seen[first] = true;
        while let Some((block, taken)) = path.pop() {
            let Some(&next) = self.blocks[block].successors.get(taken) else {
                self.order.push(block);
                continue;
            };
            path.push((block, taken + 1));
            if !is_seen[next] {
                is_seen[next] = true;
                path.push((next, 0));
            }
        }
        self.order.reverse();

        let mut rank = vec![0; self.blocks.len()];
        let mut predecessors = vec![Vec::new(); self.blocks.len()];
        for (position, &block) in self.order.iter().enumerate() {
            rank[block] = position;
            for &next in &self.blocks[block].successors {
                predecessors[next].push(block);
            }
        }
        // The header of the last loop that each block was found in.
        let mut found_in = vec![usize::MAX; self.blocks.len()];
        for &header in &self.order {
            let mut work: Vec<usize> =
                predecessors[header].iter().copied().filter(|&from| rank[from] >= rank[header]).collect();
            if work.is_empty() {
                continue;
            }
            let mut assigned = LocalSet::default();
            work.push(header);
            while let Some(block) = work.pop() {
                if rank[block] < rank[header] {
                    return Err("a loop has two ways in");
                }
                if std::mem::replace(&mut found_in[block], header) != header {
                    budget.spend(self.blocks[block].instructions.len() + predecessors[block].len())?;
                    if block != header {
                        work.extend(&predecessors[block]);
                    }
                    for (_, instruction) in &self.instructions[self.blocks[block].instructions.clone()] {
                        if let Instruction::Store(_, local) | Instruction::Increment(local, _) = *instruction {
                            assigned.set(local, true);
                        }
                    }
                }
            }
            self.blocks[header].assigned = Some(assigned);
        }
        Ok(())
    }
}
