//! Jumps, loops and returns.

use super::paths::Path;
use super::values::Condition;
use super::{Builder, Step, Stop};
use crate::classfile::{self, Bci, Instruction, Switch};
use crate::compiler::flow::Locals;
use crate::compiler::ir::{End, Op, Test, Value};
use crate::metadata::Notes;
use crate::metadata::compiled::Reason;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::sync::atomic::Ordering::Relaxed;

/// A key of a switch, where it leads, and how often it has.
type Case = (i32, Bci, u64);

impl Builder<'_> {
    /// Of the current instruction. Empty if there is no profile.
    fn counts(&self) -> SmallVec<[u64; 2]> {
        let counters = self.frame().profile.map_or(&[][..], |profile| profile.counters(self.frame().bci));
        counters.iter().map(|counter| counter.load(Relaxed).into()).collect()
    }

    pub(super) fn jump(&mut self, target: Bci) -> Stop {
        let from = self.frame().bci;
        if self.frame().flow.leaves(from, target) {
            self.frame_mut().bci = target;
            let exit = self.new_exit(Reason::OuterLoop);
            self.frame_mut().bci = from;
            return self.end(End::Exit(exit));
        }
        self.arrive(self.frames.len() - 1, target, self.edge())
    }

    /// Leads the current path to `target` in the frame at `depth`.
    pub(super) fn arrive(&mut self, depth: usize, target: Bci, edge: super::Edge) -> Stop {
        let frame = &mut self.frames[depth];
        let index = frame.flow.block_at(target);
        let Some((head, variables)) = &frame.loops[index] else {
            frame.arrivals[index].push(edge);
            return Stop::Ended;
        };
        if variables.monitors != edge.variables.monitors {
            return Stop::Refused("its monitors are not balanced");
        }
        for (phi, input) in variables.slots().zip(edge.variables.slots()) {
            let is_heads = |&phi: &Value| self.graph.op(phi) == Op::Phi && self.graph.nodes[phi].block == *head;
            let Some(phi) = phi.filter(is_heads) else { continue };
            self.frame_state_values += 1;
            let Some(input) = input else { return Stop::Refused("its bytecode is not valid") };
            self.graph.nodes[phi].inputs.push(input);
        }
        let head = *head;
        self.graph.blocks[head].predecessors.push(self.path.block);
        self.end(End::Jump(head))
    }

    pub(super) fn begin_loop(&mut self, index: usize, assigned: Locals) {
        let exit = self.new_exit(Reason::Guess(Notes::HOISTED_IN_VAIN));
        self.graph.append(self.path.block, Op::BeforeLoop(exit), None, &[]);
        let head = self.graph.block(&[self.path.block], self.frequency() * self.rounds());
        self.graph.blocks[head].notes = if self.is_cautious { Notes::all() } else { self.notes() };
        self.end(End::Jump(head));
        self.forget_memory();
        self.path = Path {
            memory: std::mem::take(&mut self.path.memory),
            may_be_stale: self.path.may_be_stale,
            ..Path::at(head)
        };

        let mut variables = std::mem::take(self.variables());
        let locals = variables.locals.len();
        for (index, slot) in variables.slots_mut().enumerate() {
            if let Some(value) = slot.as_mut().filter(|_| index >= locals || assigned.has(index)) {
                *value = self.graph.append(head, Op::Phi, Some(self.graph.kind(*value)), &[*value]);
            }
        }
        self.frame_mut().loops[index] = Some((head, variables.clone()));
        *self.variables() = variables;
        let (scope, exit) = (self.scope(), self.new_exit(Reason::Expected));
        self.effect(Op::Poll(scope, exit), None, &[]);
    }

    /// How often the loop at the current instruction goes round each time that it is entered.
    fn rounds(&self) -> f32 {
        const USUAL: f32 = 8.0;
        let frame = self.frame();
        let Some((profile, entrance)) = frame.profile.and_then(|profile| Some((profile, profile.loop_at(frame.bci)?)))
        else {
            return USUAL;
        };
        let jumps = &frame.flow.blocks[frame.flow.block_at(frame.bci)].backward_jumps;
        let returns: f32 = jumps.iter().map(|&(bci, row)| profile.counters(bci)[row].load(Relaxed) as f32).sum();
        let passes = entrance.count.load(Relaxed) as f32;
        if passes == 0.0 { USUAL } else { ((returns + 1.0) / (passes - returns).max(1.0) + 1.0).min(1e6) }
    }

    /// The operands are on the stack.
    pub(super) fn branch(&mut self, condition: Condition, target: Bci) -> Step {
        let flow = self.frame().flow.clone();
        let index = flow.index(self.frame().bci);
        let next = flow.instructions.get(index + 1).ok_or(Stop::Refused("it runs off its end"))?.0;
        let [taken, fallen] = self.counts().into_inner().unwrap_or_default();
        if self.holds(condition).is_none() && self.is_settled(taken + fallen) && taken.min(fallen) == 0 {
            self.expect(if taken == 0 { !condition } else { condition })?;
        }
        self.pop();
        // `a < b` as a value is a branch around two constants.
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
            path.map_or(Ok(()), |path| self.jump_from(path, target))?;
        }
        Err(Stop::Ended)
    }

    fn jump_from(&mut self, path: Path, target: Bci) -> Step {
        self.path = path;
        if let refusal @ Stop::Refused(_) = self.jump(target) { Err(refusal) } else { Ok(()) }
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
        let prunes = self.is_settled(counts.iter().sum());
        if prunes {
            cases.retain(|case| case.2 != 0);
        }
        // Where the keys that were never met lead is for the interpreter to say, unless that is the default.
        let mut defaults: Vec<Case> =
            switch.cases().filter(|_| prunes && count(0) != 0).map(|(key, to)| (key, to, 0)).collect();
        defaults.retain(|unmet| cases.binary_search_by_key(&unmet.0, |case| case.0).is_err());
        cases.extend(defaults);
        cases.sort_unstable_by_key(|case| case.0);
        self.search(key, &cases, (switch.default, count(0)), prunes)?;
        Err(Stop::Ended)
    }

    /// Ends the current path and all that it splits into.
    fn search(&mut self, key: Value, cases: &[Case], default: (Bci, u64), prunes: bool) -> Step {
        let weight = |cases: &[Case]| cases.iter().map(|case| case.2 as f32 + 0.1).sum::<f32>();
        let (Some(first), Some(last)) = (cases.first(), cases.last()) else {
            return self.take_case(self.path.clone(), default, prunes);
        };
        let (total, span) = (weight(cases) + default.1 as f32 + 0.1, i64::from(last.0) - i64::from(first.0) + 1);
        let commonest = (0..cases.len()).max_by_key(|&index| cases[index].2).unwrap_or(0);
        if cases.len() <= 3 || weight(&cases[commonest..=commonest]) > 0.6 * total {
            let (case, mut rest) = (cases[commonest], cases.to_vec());
            rest.remove(commonest);
            let number = self.graph.int(case.0);
            let is_case = self.test(Test::Equal, key, number);
            let [yes, no] = self.fork(is_case, weight(&[case]) / total);
            yes.map_or(Ok(()), |path| self.take_case(path, (case.1, case.2), prunes))?;
            return no.map_or(Ok(()), |path| self.search_from(path, key, &rest, default, prunes));
        }
        if span > 8 * cases.len() as i64 + 64 {
            let (low, high) = cases.split_at(cases.len() / 2);
            let middle = self.graph.int(high[0].0);
            let is_low = self.compare(classfile::Condition::Lt, 0, key, middle);
            let [below, above] = self.fork(is_low, weight(low) / weight(cases));
            below.map_or(Ok(()), |path| self.search_from(path, key, low, default, prunes))?;
            return above.map_or(Ok(()), |path| self.search_from(path, key, high, default, prunes));
        }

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
        self.end(End::Table(index, table));
        paths.into_iter().zip(targets).try_for_each(|(path, target)| self.take_case(path, target, prunes))
    }

    fn search_from(&mut self, path: Path, key: Value, cases: &[Case], default: (Bci, u64), prunes: bool) -> Step {
        self.path = path;
        self.search(key, cases, default, prunes)
    }

    fn take_case(&mut self, path: Path, (target, count): (Bci, u64), prunes: bool) -> Step {
        self.path = path;
        self.check_size()?;
        if prunes && count == 0 {
            self.leave();
            return Ok(());
        }
        let key = self.variables().stack.pop().flatten();
        self.jump_from(self.path.clone(), target)?;
        self.variables().stack.push(key);
        Ok(())
    }

    pub(super) fn give(&mut self, result: Option<Value>) -> Stop {
        if self.frame().variables.monitors != 0 {
            return self.leave();
        }
        let result = result.map(|value| self.narrow(value, self.method().descriptor().result().erased()));
        if self.frames.len() == 1 {
            // A fault is thrown at the next poll, which must come before the caller takes the result for good.
            let (scope, exit) = (self.scope(), self.new_exit(Reason::Expected));
            let poll = self.effect(Op::Poll(scope, exit), None, &[]);
            self.return_polls.push(poll);
        }
        if let Some(lock) = self.frame().lock {
            let exit = self.new_exit(Reason::Expected);
            self.effect(Op::Unlock(Some(exit)), None, &[lock]);
        }
        if self.frames.len() == 1 {
            return self.end(End::Return(result));
        }
        let edge = self.edge_with(result);
        self.frame_mut().returns.push(edge);
        Stop::Ended
    }
}
