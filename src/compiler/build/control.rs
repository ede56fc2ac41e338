//! Control flow: jumps, branches, switches, loops and returns.

use super::paths::Path;
use super::values::Condition;
use super::{Builder, Step, Stop};
use crate::classfile::{self, Bci, Instruction, Switch};
use crate::compiler::flow::LocalSet;
use crate::compiler::ir::{Op, Terminator, Test, Value};
use crate::metadata::ProfileFlags;
use crate::metadata::compiled::DeoptReason;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::atomic::Ordering::Relaxed;

/// A key of a switch, its target, and its count in the profile.
type Case = (i32, Bci, u64);

impl Builder<'_> {
    /// The current instruction's branch counts. Empty if there is no profile.
    fn counts(&self) -> SmallVec<[u64; 2]> {
        let counters = self.frame().profile.map_or(&[][..], |profile| profile.counters(self.frame().bci));
        counters.iter().map(|counter| counter.load(Relaxed).into()).collect()
    }

    pub(super) fn jump(&mut self, target: Bci) -> Stop {
        let from = self.frame().bci;
        if self.frame().flow.is_outer_back_edge(from, target) {
            self.frame_mut().bci = target;
            let state = self.new_state(DeoptReason::OuterLoop);
            self.frame_mut().bci = from;
            return self.terminate(Terminator::Deoptimize(state));
        }
        self.arrive(self.frames.len() - 1, target, self.edge())
    }

    /// Adds `edge` as a predecessor of `target` in the frame at `depth`.
    /// For a back edge, this adds the inputs of the header's phis.
    pub(super) fn arrive(&mut self, depth: usize, target: Bci, edge: super::Edge) -> Stop {
        let frame = &mut self.frames[depth];
        let index = frame.flow.block_at(target);
        let Some((header, variables)) = &frame.loops[index] else {
            frame.arrivals[index].push(edge);
            return Stop::Unreachable;
        };
        if variables.monitors != edge.variables.monitors {
            return Stop::Bailout("its monitors are not balanced");
        }
        for (phi, input) in variables.slots().zip(edge.variables.slots()) {
            let is_header_phi = |&phi: &Value| self.graph.op(phi) == Op::Phi && self.graph.nodes[phi].block == *header;
            let Some(phi) = phi.filter(is_header_phi) else { continue };
            self.frame_state_values += 1;
            let Some(input) = input else { return Stop::Bailout("its bytecode is not valid") };
            self.graph.nodes[phi].inputs.push(input);
        }
        let header = *header;
        self.graph.blocks[header].predecessors.push(self.path.block);
        self.terminate(Terminator::Jump(header))
    }

    /// Ends the current block as the preheader of the loop at bytecode block `index`, and starts the loop's header with
    /// a poll. Each operand-stack slot and each `assigned` local gets a phi, which [`Self::arrive`] completes.
    pub(super) fn begin_loop(&mut self, index: usize, assigned: LocalSet) {
        let state = self.new_state(DeoptReason::FailedSpeculation(ProfileFlags::HOISTED_GUARD_FAILED));
        let marker = self.graph.append(self.path.block, Op::Preheader, None, &[]);
        self.graph.nodes[marker].state = Some(state);
        let header = self.graph.block(&[self.path.block], self.frequency() * self.trip_count());
        self.graph.blocks[header].loop_flags =
            Some(if self.avoids_speculation { ProfileFlags::all() } else { self.flags() });
        self.terminate(Terminator::Jump(header));
        self.path.memory.forget_mutable();
        self.path = Path { memory: std::mem::take(&mut self.path.memory), ..Path::at(header) };

        let mut variables = std::mem::take(self.variables());
        let locals = variables.locals.len();
        for (index, slot) in variables.slots_mut().enumerate() {
            if let Some(value) = slot.as_mut().filter(|_| index >= locals || assigned.has(index)) {
                let checks = self.type_dependencies(*value);
                *value = self.graph.append(header, Op::Phi, Some(self.graph.kind(*value)), &[*value]);
                self.graph.add_dependencies(*value, &checks);
            }
        }
        self.frame_mut().loops[index] = Some((header, variables.clone()));
        *self.variables() = variables;
        let scope = self.scope();
        let state = self.new_state(DeoptReason::Expected);
        self.safepoint(Op::Poll(scope), None, &[], Some(state));
    }

    /// The average number of iterations of the loop at the current instruction.
    fn trip_count(&self) -> f32 {
        const USUAL: f32 = 8.0;
        let frame = self.frame();
        let Some((profile, entry_point)) =
            frame.profile.and_then(|profile| Some((profile, profile.loop_at(frame.bci)?)))
        else {
            return USUAL;
        };
        let jumps = &frame.flow.blocks[frame.flow.block_at(frame.bci)].backward_jumps;
        let returns: f32 = jumps.iter().map(|&(bci, row)| profile.counters(bci)[row].load(Relaxed) as f32).sum();
        let passes = entry_point.count.load(Relaxed) as f32;
        if passes == 0.0 { USUAL } else { ((returns + 1.0) / (passes - returns).max(1.0) + 1.0).min(1e6) }
    }

    /// A conditional branch. Its operands are still on the stack.
    pub(super) fn branch(&mut self, condition: Condition, target: Bci) -> Step {
        let flow = self.frame().flow.clone();
        let index = flow.index(self.frame().bci);
        let next = flow.instructions.get(index + 1).ok_or(Stop::Bailout("it runs off its end"))?.0;
        let [taken, fallen] = self.counts().into_inner().unwrap_or_default();
        // If one side has never been taken, a guard replaces the branch.
        if self.holds(condition).is_none() && self.is_mature(taken + fallen) && taken.min(fallen) == 0 {
            self.expect(if taken == 0 { !condition } else { condition })?;
        }
        self.pop();
        // javac compiles the value of `a < b` as a branch around two constants. Turn that back into a value.
        if let [
            (_, Instruction::Int(no @ (0 | 1))),
            (_, Instruction::Goto(end)),
            (other, Instruction::Int(yes)),
            (after, _),
            ..,
        ] = flow.instructions[index + 1..]
            && (other, after, yes) == (target, end, 1 - no)
        {
            let value = self.boolean(if yes == 1 { condition } else { !condition });
            self.push(value);
            return Err(self.jump(end));
        }
        let share = (taken as f32 + 0.5) / ((taken + fallen) as f32 + 1.0);
        for (path, target) in self.fork(condition, share).into_iter().zip([target, next]) {
            if let Some(path) = path {
                self.jump_from(path, target)?;
            }
        }
        Err(Stop::Unreachable)
    }

    fn jump_from(&mut self, path: Path, target: Bci) -> Step {
        self.path = path;
        if let bailout @ Stop::Bailout(_) = self.jump(target) { Err(bailout) } else { Ok(()) }
    }

    pub(super) fn switch(&mut self, switch: Switch, key: Value) -> Step {
        if let Some(key) = self.graph.integer(key) {
            self.pop();
            return Err(
                self.jump(switch.cases().find(|case| i64::from(case.0) == key).map_or(switch.default, |case| case.1))
            );
        }
        let counts = self.counts();
        let count = |row: usize| counts.get(row).copied().unwrap_or(0);
        let mut cases: Vec<Case> =
            switch.cases().enumerate().map(|(row, (key, to))| (key, to, count(row + 1))).collect();
        let prunes = self.is_mature(counts.iter().sum());
        if prunes {
            cases.retain(|case| case.2 != 0);
        }
        // Keys that were never seen deoptimize. If the default was never taken either, they can fall through to it.
        // Otherwise they are put back as cases with a count of 0.
        let mut defaults: Vec<Case> =
            switch.cases().filter(|_| prunes && count(0) != 0).map(|(key, to)| (key, to, 0)).collect();
        defaults.retain(|unmet| cases.binary_search_by_key(&unmet.0, |case| case.0).is_err());
        cases.extend(defaults);
        cases.sort_unstable_by_key(|case| case.0);
        self.search(key, &cases, (switch.default, count(0)), prunes)?;
        Err(Stop::Unreachable)
    }

    /// Lowers a switch to tests of its commonest keys, a binary search, and jump tables. It ends the current path.
    fn search(&mut self, key: Value, cases: &[Case], default: (Bci, u64), prunes: bool) -> Step {
        let weight = |cases: &[Case]| cases.iter().map(|case| case.2 as f32 + 0.1).sum::<f32>();
        let (Some(first), Some(last)) = (cases.first(), cases.last()) else {
            return self.take_case(self.path.clone(), default, prunes);
        };
        let total = weight(cases) + default.1 as f32 + 0.1;
        let span = i64::from(last.0) - i64::from(first.0) + 1;
        let commonest = (0..cases.len()).max_by_key(|&index| cases[index].2).unwrap_or(0);
        if cases.len() <= 3 || weight(&cases[commonest..=commonest]) > 0.6 * total {
            let mut rest = cases.to_vec();
            let case = rest.remove(commonest);
            let number = self.graph.int(case.0);
            let is_case = self.test(Test::Equal, key, number);
            let [yes, no] = self.fork(is_case, weight(&[case]) / total);
            if let Some(path) = yes {
                self.take_case(path, (case.1, case.2), prunes)?;
            }
            if let Some(path) = no {
                self.search_from(path, key, &rest, default, prunes)?;
            }
            return Ok(());
        }
        if span > 8 * cases.len() as i64 + 64 {
            let (low, high) = cases.split_at(cases.len() / 2);
            let middle = self.graph.int(high[0].0);
            let is_low = self.compare(classfile::Condition::Lt, 0, key, middle);
            let [below, above] = self.fork(is_low, weight(low) / weight(cases));
            if let Some(path) = below {
                self.search_from(path, key, low, default, prunes)?;
            }
            if let Some(path) = above {
                self.search_from(path, key, high, default, prunes)?;
            }
            return Ok(());
        }

        // The keys are dense enough for a jump table. Cases with the same target share one successor block.
        let mut targets = vec![default];
        let mut rows = FxHashMap::default();
        for &(_, to, count) in cases {
            let row = *rows.entry(to).or_insert(targets.len());
            match targets.get_mut(row) {
                Some(target) => target.1 += count,
                None => targets.push((to, count)),
            }
        }
        let index = self.add(key, -i64::from(first.0));
        let paths: Vec<Path> = targets.iter().map(|target| self.successor((target.1 as f32 + 0.1) / total)).collect();
        let mut table = vec![paths[0].block; span as usize + 1];
        for &(key, to, _) in cases {
            table[key.abs_diff(first.0) as usize] = paths[rows[&to]].block;
        }
        self.terminate(Terminator::Table(index, table));
        paths.into_iter().zip(targets).try_for_each(|(path, target)| self.take_case(path, target, prunes))
    }

    fn search_from(&mut self, path: Path, key: Value, cases: &[Case], default: (Bci, u64), prunes: bool) -> Step {
        self.path = path;
        self.search(key, cases, default, prunes)
    }

    /// Ends `path` with a jump to a case's target. If `prunes`, a case that has never been taken deoptimizes instead.
    fn take_case(&mut self, path: Path, (target, count): (Bci, u64), prunes: bool) -> Step {
        self.path = path;
        self.check_size()?;
        if prunes && count == 0 {
            self.deoptimize();
            return Ok(());
        }
        // The key is off the operand stack only for this edge. The frame states of the other cases still need it.
        let key = self.variables().stack.pop().flatten();
        self.jump_from(self.path.clone(), target)?;
        self.variables().stack.push(key);
        Ok(())
    }

    pub(super) fn return_from(&mut self, result: Option<Value>) -> Stop {
        if self.frame().variables.monitors != 0 {
            return self.deoptimize();
        }
        let result = result.map(|value| self.narrow(value, self.method().descriptor().result().erased()));
        if self.frames.len() == 1 {
            // A fault in `Unsafe` is thrown at the next poll, which must come before the caller uses the result.
            // `build` removes this poll if nothing can fault.
            let scope = self.scope();
            let state = self.new_state(DeoptReason::Expected);
            let poll = self.safepoint(Op::Poll(scope), None, &[], Some(state));
            self.return_polls.push(poll);
        }
        if let Some(lock) = self.frame().lock {
            let state = self.new_state(DeoptReason::Expected);
            self.safepoint(Op::Unlock, None, &[lock], Some(state));
        }
        if self.frames.len() == 1 {
            return self.terminate(Terminator::Return(result));
        }
        let edge = self.edge_with(result);
        self.frame_mut().returns.push(edge);
        Stop::Unreachable
    }
}
