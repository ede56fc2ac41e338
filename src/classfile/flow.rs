//! Data flow over bytecode that is known to be valid: stack depths, monitors, and where the references are.
//!
//! In such code, every index and every depth of the operand stack fits 16 bits.

use super::{Bci, Bytecode, ConstantPool, Instruction, Kind, Name};

/// What is known of a method before translating it.
#[derive(Default)]
pub struct BranchTargets {
    /// For each bytecode index that is a branch target or a handler: the depth of the operand stack there.
    targets: Vec<Option<u16>>,
    /// The targets of back edges: the loop headers.
    pub loop_headers: Vec<Bci>,
    pub has_subroutines: bool,
    pub has_monitors: bool,
    /// The maximum depth of the operand stack. Only [`BranchTargets::of`] computes it.
    pub max_depth: usize,
}

impl BranchTargets {
    pub fn of(code: &Bytecode, pool: &ConstantPool) -> BranchTargets {
        let length = code.bytes.len();
        let mut targets = BranchTargets { targets: vec![None; length], ..BranchTargets::default() };
        let mut seen = vec![false; length];
        let mut work = vec![(Bci(0), 0)];
        for handler in code.handlers() {
            targets.reach(handler.target, 1, &mut work);
        }
        while let Some((mut bci, mut depth)) = work.pop() {
            while let Some((instruction, next)) = code.instruction(bci) {
                if std::mem::replace(&mut seen[bci.index()], true) {
                    break;
                }
                targets.max_depth = targets.max_depth.max(depth);
                let (pops, push) = instruction.stack_effect(pool);
                depth = usize::saturating_sub(depth, pops) + push.map_or(0, Kind::slots);
                let mut extra = 0;
                match instruction {
                    Instruction::Shuffle(shuffle) => depth += shuffle.pushes.len(),
                    Instruction::MonitorEnter | Instruction::MonitorExit => targets.has_monitors = true,
                    Instruction::Jsr(_) => {
                        targets.has_subroutines = true;
                        targets.reach(next, depth, &mut work);
                        extra = 1;
                    }
                    _ => {}
                }
                instruction.for_each_target(|target| {
                    if target <= bci {
                        targets.loop_headers.push(target);
                    }
                    targets.reach(target, depth + extra, &mut work);
                });
                if !instruction.falls_through() {
                    break;
                }
                bci = next;
            }
        }
        targets.loop_headers.sort_unstable();
        targets
    }

    /// A quicker [`BranchTargets::of`] that does not track the operand stack. A branch target has the depth
    /// [`BranchTargets::UNKNOWN`] until [`BranchTargets::arrive`] records it. Unlike `of`, this includes unreachable code.
    pub fn without_depths(code: &Bytecode, pool: &ConstantPool) -> BranchTargets {
        let mut targets = BranchTargets::default();
        let mut from = Bci(0);
        let mut mark = |target: Bci, depth: usize| {
            // Most methods have no target, and so need no table.
            targets.targets.resize(code.bytes.len(), None);
            if let Some(known) = targets.targets.get_mut(target.index()) {
                *known = Some(depth as u16);
            }
        };
        while let Some((bci, (instruction, next))) =
            code.next_branch_or_monitor(from).and_then(|at| Some((at, code.instruction(at)?)))
        {
            match instruction {
                Instruction::Jsr(_) | Instruction::Ret(_) => return BranchTargets::of(code, pool),
                Instruction::MonitorEnter | Instruction::MonitorExit => targets.has_monitors = true,
                _ => instruction.for_each_target(|target| {
                    if target <= bci {
                        targets.loop_headers.push(target);
                    }
                    mark(target, Self::UNKNOWN);
                }),
            }
            from = next;
        }
        for handler in code.handlers() {
            mark(handler.target, 1);
        }
        targets.loop_headers.sort_unstable();
        targets
    }

    /// A depth that is not known yet. No real method is this deep, since its frame would be too large.
    pub const UNKNOWN: usize = u16::MAX as usize;

    #[inline]
    pub fn arrive(&mut self, target: Bci, depth: usize) {
        if let Some(Some(known)) = self.targets.get_mut(target.index())
            && usize::from(*known) == Self::UNKNOWN
        {
            *known = depth as u16;
        }
    }

    fn reach(&mut self, target: Bci, depth: usize, work: &mut Vec<(Bci, usize)>) {
        if let Some(known @ None) = self.targets.get_mut(target.index()) {
            *known = Some(depth as u16);
            work.push((target, depth));
        }
    }

    /// The depth of the operand stack at `bci`, if that is a branch target or a handler.
    #[inline]
    pub fn target_depth(&self, bci: Bci) -> Option<usize> {
        self.targets.get(bci.index()).copied().flatten().map(usize::from)
    }
}

impl<'a> Bytecode<'a> {
    /// One more than the highest local variable that an instruction names.
    pub fn locals_named(&self) -> usize {
        let mut bci = Bci(0);
        let mut count = 0;
        while let Some((instruction, next)) = self.instruction(bci) {
            count = count.max(match instruction {
                Instruction::Load(kind, local) | Instruction::Store(kind, local) => usize::from(local) + kind.slots(),
                Instruction::Increment(local, _) | Instruction::Ret(local) => usize::from(local) + 1,
                _ => 0,
            });
            bci = next;
        }
        count
    }

    /// The number of monitors that the method's `monitorenter` instructions hold just before the instruction at `at`.
    pub fn monitors_at(&self, at: Bci) -> usize {
        let mut seen = vec![false; self.bytes.len()];
        let mut work = vec![(Bci(0), 0usize)];
        while let Some((bci, held)) = work.pop() {
            if bci == at {
                return held;
            }
            let Some((instruction, next)) = self.instruction(bci) else { continue };
            if std::mem::replace(&mut seen[bci.index()], true) {
                continue;
            }
            for handler in self.handlers().filter(|handler| (handler.start..handler.end).contains(&bci)) {
                work.push((handler.target, held));
                if handler.class.0 == 0 {
                    break;
                }
            }
            let held = match instruction {
                Instruction::MonitorEnter => held + 1,
                Instruction::MonitorExit => held.saturating_sub(1),
                _ => held,
            };
            instruction.for_each_target(|target| work.push((target, held)));
            if instruction.falls_through() || matches!(instruction, Instruction::Jsr(_)) {
                work.push((next, held));
            }
        }
        0
    }

    /// Each instruction, in order, with its index.
    pub fn instructions(self) -> impl Iterator<Item = (Bci, Instruction<'a>)> {
        let decode = move |bci| self.instruction(bci).map(|(instruction, next)| (bci, instruction, next));
        std::iter::successors(decode(Bci(0)), move |&(_, _, next)| decode(next)).map(|(bci, it, _)| (bci, it))
    }

    /// False only if no instruction sets a field called `name`. For speed it treats every byte as a possible opcode, so
    /// it can give false positives.
    pub fn may_set(&self, pool: &ConstantPool, name: Name) -> bool {
        const PUTSTATIC: u8 = 0xb3;
        const PUTFIELD: u8 = 0xb5;
        memchr::memchr2_iter(PUTSTATIC, PUTFIELD, self.bytes).any(|at| match self.instruction(Bci(at as u16)) {
            Some((Instruction::PutStatic(field) | Instruction::PutField(field), _)) => pool.member(field).name == name,
            _ => false,
        })
    }
}

/// What is known of each local variable and operand-stack slot before an instruction.
/// A return address counts as a reference, since `astore` moves it.
#[derive(Clone)]
pub struct Slots<T> {
    pub locals: Vec<T>,
    pub stack: Vec<T>,
}

/// Which slots hold references.
pub type References = Slots<bool>;

/// A data-flow fact about a slot. Where paths disagree, the fact becomes the default value.
pub trait Fact: Copy + Default + PartialEq {
    /// The fact for the first or the second slot of a value of `kind`.
    fn of(kind: Kind, is_second: bool) -> Self;
}

impl Fact for bool {
    fn of(kind: Kind, _: bool) -> bool {
        kind == Kind::Reference
    }
}

/// A value's kind, and whether this is its second slot.
impl Fact for Option<(Kind, bool)> {
    fn of(kind: Kind, is_second: bool) -> Self {
        Some((kind, is_second))
    }
}

impl Slots<Option<(Kind, bool)>> {
    /// The kind of the value that starts at a local variable, if it has one on every path.
    pub fn kind_of(&self, local: usize) -> Option<Kind> {
        let (kind, is_second) = (*self.locals.get(local)?)?;
        let is_whole = kind.slots() == 1 || self.locals.get(local + 1) == Some(&Some((kind, true)));
        (is_whole && !is_second).then_some(kind)
    }
}

/// The facts for the slots of one value.
pub fn facts<T: Fact>(kind: Kind) -> impl Iterator<Item = T> {
    (0..kind.slots()).map(move |slot| T::of(kind, slot == 1))
}

impl<T: Fact> Slots<T> {
    /// Calls `visit` with the state before each reachable instruction, in order. `locals` is the state on entry.
    ///
    /// A subroutine's effect on local variables is not followed, so they mean nothing in a method that has one.
    pub fn trace(code: &Bytecode, pool: &ConstantPool, locals: Vec<T>, mut visit: impl FnMut(Bci, &Self)) {
        let targets = BranchTargets::of(code, pool);
        let mut flow = Flow { code, pool, targets, entries: vec![None; code.bytes.len()], work: Vec::new() };
        flow.merge(Bci(0), &locals, &[]);
        while let Some(start) = flow.work.pop() {
            flow.block(start, &mut |_, _| {});
        }
        for start in 0..code.bytes.len() {
            flow.block(Bci(start as u16), &mut visit);
        }
    }

    pub(super) fn apply(&mut self, instruction: &Instruction, pool: &ConstantPool) {
        let (pops, push) = instruction.stack_effect(pool);
        let base = self.stack.len().saturating_sub(pops);
        match *instruction {
            Instruction::Shuffle(shuffle) => {
                let popped = self.stack.split_off(base);
                let copy = |&from| popped.get(usize::from(from)).copied().unwrap_or_default();
                self.stack.extend(shuffle.pushes.iter().map(copy));
                return;
            }
            Instruction::Store(kind, local) => {
                let slots = self.locals.iter_mut().skip(local.into());
                for (slot, fact) in slots.zip(facts(kind)) {
                    *slot = fact;
                }
            }
            _ => {}
        }
        self.stack.truncate(base);
        if let Some(kind) = push {
            self.stack.extend(facts::<T>(kind));
        }
    }
}

struct Flow<'a, T> {
    code: &'a Bytecode<'a>,
    pool: &'a ConstantPool<'a>,
    targets: BranchTargets,
    entries: Vec<Option<Box<Slots<T>>>>,
    work: Vec<Bci>,
}

impl<T: Fact> Flow<'_, T> {
    /// Runs the block at `start`, if there is one, and passes its state on to its successors.
    fn block(&mut self, start: Bci, visit: &mut impl FnMut(Bci, &Slots<T>)) {
        let Some(mut state) = self.entries[start.index()].clone() else { return };
        let mut bci = start;
        while let Some((instruction, next)) = self.code.instruction(bci) {
            visit(bci, &state);
            for handler in self.code.handlers().filter(|handler| handler.covers(bci)) {
                self.merge(handler.target, &state.locals, &[T::of(Kind::Reference, false)]);
            }
            state.apply(&instruction, self.pool);
            if let Instruction::Jsr(target) = instruction {
                self.merge(target, &state.locals, &[&state.stack[..], &[T::of(Kind::Reference, false)]].concat());
            } else {
                instruction.for_each_target(|target| self.merge(target, &state.locals, &state.stack));
            }
            if !instruction.falls_through() {
                return;
            }
            if self.targets.target_depth(next).is_some() {
                return self.merge(next, &state.locals, &state.stack);
            }
            bci = next;
        }
    }

    /// A fact holds only if it does on every path.
    fn merge(&mut self, target: Bci, locals: &[T], stack: &[T]) {
        let Some(entry) = self.entries.get_mut(target.index()) else { return };
        let mut changed = entry.is_none();
        let known = entry.get_or_insert_with(|| Box::new(Slots { locals: locals.into(), stack: stack.into() }));
        for (known, &new) in known.locals.iter_mut().zip(locals).chain(known.stack.iter_mut().zip(stack)) {
            if *known != new && *known != T::default() {
                (*known, changed) = (T::default(), true);
            }
        }
        if changed {
            self.work.push(target);
        }
    }
}
