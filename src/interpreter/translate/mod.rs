//! Translating a method's bytecode to operations, in one pass.
//!
//! Loads and constants are *deferred*: they emit nothing, and whatever uses them reads the local variable or takes an
//! immediate. A result goes straight to the local variable that is about to be stored. With fusing off, neither
//! happens, and each instruction is translated alone.

mod control;
mod operands;
mod profile;

use super::machine::{Assembler, Handler};
use super::ops::{arithmetic, arrays, calls, frames, monitors, moves, objects, probes};
use super::{Leaf, emit_leaf, link, redefinition, stepping, tiers};
use crate::classfile::flow::BranchTargets;
use crate::classfile::{
    Access, Bci, Bytecode, Constant, ConstantPool, CpIndex, Instruction, Invocation, Kind, Operator, Type,
};
use crate::heap::Element;
use crate::metadata::debugging::is_debuggable;
use crate::metadata::{Code, CodeParts, FrameLayout, MethodRef, Profile, Site, Translation};
use crate::settings::options;
use crate::thread::listener::Probes;
use crate::thread::listener::{StepLevel, stepper};
use crate::thread::{JvmStack, Register, Thread, Throws, throw};
use operands::Operand;
use smallvec::SmallVec;

struct Translator<'a> {
    method: MethodRef,
    code: Bytecode<'a>,
    pool: &'a ConstantPool<'a>,
    targets: BranchTargets,
    frame: FrameLayout,
    tier: Tier,
    has_probes: bool,
    fuses: bool,
    out: Assembler,
    sites: Vec<Site>,
    stack: SmallVec<[Operand; 16]>,
    /// The instruction being translated, and the first one that has not been.
    bci: Bci,
    next: Bci,
    /// Where the current block starts, until it has an operation.
    empty_block: Option<Bci>,
    /// The offset of each block that has been started, in order.
    blocks: Vec<(Bci, u32)>,
    jumps: Vec<control::Jump>,
    heads: Vec<control::LoopHead>,
    counting: profile::Counting,
}

/// The instrumentation that a translation adds for the compiler, or for `sunda step`.
#[derive(Clone, Copy)]
enum Tier {
    /// Nothing, since the method is never compiled.
    Plain,
    /// It counts calls and iterations, to notice when the method gets warm.
    Cold,
    Recording(&'static Profile),
    Resumable(&'static Profile),
    /// It reports each instruction to the stepper, while the attention level is at least this.
    Stepped(StepLevel),
}

/// An operand that an operation does not read.
const UNUSED: Register = Register::new(0);

/// The code of a method that has bytecode or is a signature-polymorphic form. `leaf` is tried before it.
pub fn translate(thread: &mut Thread, method: MethodRef, leaf: Option<Leaf>) -> Throws<CodeParts> {
    if method.is_polymorphic_form() {
        return polymorphic_form(thread, method);
    }
    if method.is_superseded() && method.version().is_first() {
        return Ok(redefinition::forwarder(method));
    }
    let Some(code) = method.bytecode() else { return throw!(thread, AbstractMethod, "'{method}'") };
    let pool = method.version().pool();
    let targets = BranchTargets::without_depths(&code, pool);
    let as_declared = lay_out(method, &targets, code.max_locals, code.max_stack);
    let Some(frame) = as_declared.or_else(|| lay_out_as_used(method, &code, &targets)) else {
        return throw!(
            thread,
            Internal,
            "'{method}' needs more than 65,535 local variables and operand-stack slots together"
        );
    };
    let tier = match stepper() {
        Some(stepper) => stepper.step_level(method).map_or(Tier::Plain, Tier::Stepped),
        // The compiler relies on the declared `max_locals` and `max_stack`.
        None if as_declared.is_some() && tiers::can_compile(method, &frame) => Tier::Cold,
        None => Tier::Plain,
    };
    let frame = FrameLayout { has_leaf: leaf.is_some() && frame.lock.is_none(), ..frame };
    Ok(Translator::new(method, (code, targets, frame), tier).run(leaf).0)
}

/// Translates a method again, with the same frame layout and with operations that fill in its profile.
pub(super) fn variant(first: &Code, is_resumable: bool) -> Translation {
    let method = first.method;
    let profile = method.profile();
    let code = method.bytecode().expect("it has been translated before");
    let tier = if is_resumable { Tier::Resumable(profile) } else { Tier::Recording(profile) };
    let targets = BranchTargets::without_depths(&code, method.version().pool());
    let (parts, starts) = Translator::new(method, (code, targets, first.frame), tier).run(None);
    Translation { code: Code::allocate(method, parts), starts: starts.into() }
}

/// For a method whose declared `max_locals` and `max_stack` do not fit in a frame.
/// Some generators declare the maximum instead of counting.
#[cold]
fn lay_out_as_used(method: MethodRef, code: &Bytecode, targets: &BranchTargets) -> Option<FrameLayout> {
    let max_depth = BranchTargets::of(code, method.version().pool()).max_depth;
    let locals = code.locals_named().max(method.argument_slots().count());
    lay_out(method, targets, locals.try_into().ok()?, max_depth.try_into().ok()?)
}

fn lay_out(method: MethodRef, targets: &BranchTargets, locals: u16, max_stack: u16) -> Option<FrameLayout> {
    let mut end = Some(locals);
    let mut take = |count: u16, wanted: bool| {
        let first = end.filter(|_| wanted)?;
        end = first.checked_add(count);
        Some(first)
    };
    let reference_locals = take(locals, targets.has_subroutines);
    let lock = take(1, method.access.contains(Access::SYNCHRONIZED));
    let monitors = take(1, targets.has_monitors);
    let stack = take(max_stack, true)?;
    // One spare register after the operand stack, for `swap` and for the result of a `void` call.
    take(1, true);
    Some(FrameLayout { reference_locals, lock, monitors, stack, ..FrameLayout::default() }.sized(end?))
}

/// In a debuggable VM all methods have probes, but for those that mount and unmount virtual threads.
pub fn has_probes(method: MethodRef) -> bool {
    let class = method.holder();
    let is_special = |prefix| class.loader.is_boot() && class.name.starts_with(prefix);
    is_debuggable() && !is_special("java/lang/VirtualThread") && !is_special("jdk/internal/vm/Continuation")
}

fn polymorphic_form(thread: &mut Thread, method: MethodRef) -> Throws<CodeParts> {
    let handler = match method.name().0 {
        b"invokeBasic" => frames::INVOKE_BASIC,
        b"linkToStatic" | b"linkToSpecial" => frames::LINK_TO_EXACT,
        b"linkToVirtual" | b"linkToInterface" => frames::LINK_TO_VIRTUAL,
        _ => return throw!(thread, UnsupportedOperation, "Sunda does not implement MethodHandle.{}", method.name()),
    };
    let mut out = Assembler::default();
    let slots = method.argument_slots().count() as u16;
    out.op(handler, Register::new(slots.saturating_sub(1)), UNUSED, 0);
    let frame = FrameLayout { stack: slots, ..FrameLayout::default() }.sized(slots);
    Ok(CodeParts { operations: out.words, frame, ..CodeParts::default() })
}

impl<'a> Translator<'a> {
    fn new(method: MethodRef, (code, targets, frame): (Bytecode<'a>, BranchTargets, FrameLayout), tier: Tier) -> Self {
        Translator {
            method,
            code,
            pool: method.version().pool(),
            targets,
            frame,
            tier,
            has_probes: has_probes(method),
            fuses: options().fuse && !is_debuggable() && !matches!(tier, Tier::Resumable(_) | Tier::Stepped(_)),
            out: Assembler { words: Vec::with_capacity(code.bytes.len() + 8) },
            sites: Vec::with_capacity(code.bytes.len() / 4 + 1),
            stack: SmallVec::new(),
            bci: Bci(0),
            next: Bci(0),
            empty_block: Some(Bci(0)),
            blocks: Vec::new(),
            jumps: Vec::new(),
            heads: Vec::new(),
            counting: profile::Counting::default(),
        }
    }

    /// Also returns the places where a running frame can switch to this translation.
    fn run(mut self, leaf: Option<Leaf>) -> (CodeParts, Vec<(Bci, u32)>) {
        self.prologue(leaf);
        self.body();
        self.count_jumps();
        self.resolve_jumps();
        let handlers = self.code.handlers().map(|row| self.block_offset(row.target)).collect();
        (CodeParts { operations: self.out.words, frame: self.frame, sites: self.sites, handlers }, self.counting.starts)
    }

    /// The first operation runs once for each call and sees only the arguments, so it must not be a jump's target.
    fn prologue(&mut self, leaf: Option<Leaf>) {
        let frame = self.frame;
        if frame.bytes as usize > JvmStack::SMALL_FRAME {
            self.emit(frames::CHECK_LARGE_FRAME, UNUSED, UNUSED, 0);
        }
        if let Some(leaf) = leaf.filter(|_| frame.lock.is_none()) {
            self.begin_block_operation();
            emit_leaf(&mut self.out, leaf);
        }
        self.count_call();
        if let Some(first) = frame.reference_locals {
            let arguments = self.method.argument_slots().chain(std::iter::repeat(Type::Void));
            for (local, ty) in (0..first).zip(arguments) {
                let handler = if ty == Type::Reference { moves::MOVE } else { moves::CONSTANT };
                self.emit(handler, Register::new(first + local), Register::new(local), 0);
            }
        }
        if let Some(count) = frame.monitors {
            self.emit(moves::CONSTANT, Register::new(count), UNUSED, 0);
        }
        if let Some(lock) = frame.lock {
            let handler =
                if self.method.is_static() { monitors::ENTER_STATIC_METHOD } else { monitors::ENTER_INSTANCE_METHOD };
            self.emit_with_site(handler, Register::new(lock), Register::new(0), 0);
            self.out.pointer(self.method.holder().mirror);
        }
        self.probe(Probes::ENTRY);
        if self.out.words.is_empty() && self.targets.target_depth(Bci(0)).is_some() {
            self.emit(moves::NOP, UNUSED, UNUSED, 0);
        }
    }

    fn body(&mut self) {
        let mut is_reached = true;
        while let Some((instruction, next)) = self.code.instruction(self.next) {
            (self.bci, self.next) = (self.next, next);
            if let Some(depth) = self.target_depth(is_reached) {
                if is_reached {
                    self.settle(0..self.stack.len());
                }
                self.stack = smallvec::smallvec![Operand::Own; depth];
                self.start_block(self.bci);
                self.count_iteration();
                is_reached = true;
            }
            if is_reached {
                if let Tier::Stepped(needed) = self.tier {
                    self.emit_with_site(stepping::STEP, UNUSED, UNUSED, needed as u32);
                }
                self.mark_start();
                let is_return = matches!(instruction, Instruction::Return(_));
                self.probe(if is_return { Probes::INSTRUCTION | Probes::RETURN } else { Probes::INSTRUCTION });
                self.watch(&instruction);
                is_reached = self.instruction(instruction);
                if !self.fuses {
                    self.settle(0..self.stack.len());
                }
            }
        }
    }

    fn probe(&mut self, kind: Probes) {
        if self.has_probes {
            self.emit_with_site(probes::PROBE, self.own(self.stack.len()), UNUSED, kind.bits());
            self.out.pointer(self.method.probed_flag());
        }
    }

    /// The depth of the operand stack at this instruction, if something can jump to it.
    #[inline(always)]
    fn target_depth(&mut self, is_reached: bool) -> Option<usize> {
        if self.targets.target_depth(self.bci)? == BranchTargets::UNKNOWN {
            match is_reached {
                true => self.targets.arrive(self.bci, self.stack.len()),
                // Only later code can jump here, so the depth needs a full flow analysis.
                false => self.targets = BranchTargets::of(&self.code, self.pool),
            }
        }
        self.targets.target_depth(self.bci)
    }

    fn start_block(&mut self, bci: Bci) {
        self.blocks.push((bci, self.out.offset()));
        self.empty_block = Some(bci);
    }

    /// The next instruction and the one after it, if this one may be fused with it.
    fn peek(&self) -> Option<(Instruction<'_>, Bci)> {
        (self.fuses && self.targets.target_depth(self.next).is_none()).then(|| self.code.instruction(self.next))?
    }

    /// A backward jump polls at its target, so a block's first operation needs a site even if it has no slow path.
    fn begin_block_operation(&mut self) {
        if let Some(bci) = self.empty_block.take() {
            self.sites.push(Site { offset: self.out.offset(), bci, deferred: 0 });
        }
    }

    /// For an operation that has a slow path. Its operands must still be on the stack.
    fn begin_operation_with_site(&mut self) {
        self.empty_block = None;
        self.sites.push(Site { offset: self.out.offset(), bci: self.bci, deferred: self.deferred() });
    }

    fn emit(&mut self, handler: Handler, a: Register, b: Register, k: u32) {
        self.begin_block_operation();
        self.out.op(handler, a, b, k);
    }

    fn emit_with_site(&mut self, handler: Handler, a: Register, b: Register, k: u32) {
        self.begin_operation_with_site();
        self.out.op(handler, a, b, k);
    }

    /// Emits `a = f(b, k)`, which replaces `pops` slots with a value of `kind`.
    fn compute(&mut self, (handler, has_slow_path): (Handler, bool), (b, k): (Register, u32), pops: usize, kind: Kind) {
        let result = self.result(pops);
        if has_slow_path {
            self.emit_with_site(handler, result, b, k)
        } else {
            self.emit(handler, result, b, k)
        }
        self.finish(pops, Some((result, kind)));
    }

    /// Emits an operation of three words that links on its first run. `b` is its operand, if it pops one.
    fn linked(&mut self, pops: usize, kind: Option<Kind>, k: u32) {
        let b = if pops == 0 { UNUSED } else { self.register(pops) };
        self.compute((link::OPERAND, true), (b, k), pops, kind.unwrap_or(Kind::Reference));
        self.out.word(0);
    }

    /// Translates one instruction. Returns whether control falls through.
    fn instruction(&mut self, instruction: Instruction) -> bool {
        use Instruction::*;
        let (pops, pushes) = instruction.stack_effect(self.pool);
        let kind = pushes.unwrap_or(Kind::Int);
        match instruction {
            Nop => {}
            Null => self.push(Operand::Constant(0), kind),
            Int(value) => self.push(Operand::Constant(value.to_register()), kind),
            Long(value) => self.push(Operand::Constant(value.to_register()), kind),
            Float(value) => self.push(Operand::Constant(value.to_register()), kind),
            Double(value) => self.push(Operand::Constant(value.to_register()), kind),
            Constant(index) | WideConstant(index) => match self.number(index) {
                Some(bits) => self.push(Operand::Constant(bits), kind),
                None => self.linked(0, pushes, 0),
            },
            Load(kind, local) => self.push(Operand::Copy(self.local(kind, local)), kind),
            Store(kind, local) => self.store(kind, local),
            Shuffle(shuffle) => self.shuffle(shuffle),
            Increment(local, amount) => return self.increment(local, amount),
            Arithmetic(kind, operator) => self.arithmetic(kind, operator, pops),
            Negate(kind) => self.unary(arithmetic::negation(kind), pops, kind),
            Convert(from, to) => self.convert(from, to, kind),
            Compare(compared, unordered) => self.compare(compared, unordered),
            ArrayLength => {
                let array = self.register(1);
                self.compute((arrays::LENGTH, true), (array, 0), 1, kind);
            }
            ArrayLoad(element) => {
                let (array, index) = (self.register(2), self.register(1));
                self.compute((arrays::loader(element), true), (array, index.bits().into()), 2, kind);
            }
            ArrayStore(element) => {
                let (array, index, value) = (self.register(pops), self.register(pops - 1), self.register(pops - 2));
                self.emit_with_site(arrays::storer(element), value, array, index.bits().into());
                self.finish(pops, None);
            }
            GetField(_) => {
                let object = self.register(1);
                self.compute((link::OPERAND, true), (object, 0), 1, kind);
            }
            PutField(_) => {
                let (object, value) = (self.register(pops), self.register(pops - 1));
                self.emit_with_site(link::OPERAND, value, object, 0);
                self.finish(pops, None);
            }
            PutStatic(_) | CheckCast(_) => {
                let value = self.register(pops);
                self.emit_with_site(link::OPERAND, value, value, 0);
                self.out.word(0);
                self.finish(if pushes.is_some() { 0 } else { pops }, None);
            }
            GetStatic(_) | New(_) | NewArray(_) | NewReferenceArray(_) | InstanceOf(_) => self.linked(pops, pushes, 0),
            NewMultiArray(..) => {
                self.settle(self.stack.len() - pops..self.stack.len());
                self.linked(pops, pushes, pops as u32);
            }
            Invoke(invocation, _) => self.call(invocation, pops, pushes),
            MonitorEnter | MonitorExit => {
                let object = self.register(1);
                let count = Register::new(self.frame.monitors.unwrap_or_default());
                let handler = if instruction == MonitorEnter { monitors::ENTER } else { monitors::EXIT };
                self.emit_with_site(handler, object, count, self.frame.lock.is_some().into());
                self.finish(1, None);
            }
            Throw => {
                let throwable = self.register(1);
                self.emit_with_site(objects::THROW, throwable, UNUSED, 0);
            }
            Return(_) => self.emit_return(pops),
            If(..) | IfCompare(..) | Goto(_) | Jsr(_) | Ret(_) | Switch(_) => self.transfer(instruction),
        }
        instruction.falls_through() && !matches!(instruction, Jsr(_))
    }

    fn number(&self, index: CpIndex) -> Option<u64> {
        match self.pool.get(index)? {
            Constant::Integer(value) => Some(value.to_register()),
            Constant::Long(value) => Some(value.to_register()),
            Constant::Float(value) => Some(value.to_register()),
            Constant::Double(value) => Some(value.to_register()),
            _ => None,
        }
    }

    fn unary(&mut self, handler: Handler, pops: usize, kind: Kind) {
        let operand = self.register(pops);
        self.compute((handler, false), (operand, 0), pops, kind);
    }

    fn convert(&mut self, from: Kind, to: Type, result: Kind) {
        let (Some((Instruction::Arithmetic(Kind::Long, Operator::Add), next)), Kind::Int, Type::Long) =
            (self.peek(), from, to)
        else {
            return self.unary(arithmetic::conversion(from, to), from.slots(), result);
        };
        self.next = next;
        let operands = (self.register(3), self.register(1).bits().into());
        self.compute((arithmetic::ADD_INT_TO_LONG, false), operands, 3, Kind::Long);
    }

    fn arithmetic(&mut self, kind: Kind, operator: Operator, pops: usize) {
        let (mut left, mut right) = (pops, pops - kind.slots());
        let commutes = matches!(operator, Operator::Add | Operator::Mul | Operator::And | Operator::Or | Operator::Xor);
        if commutes && self.immediate(left, kind).is_some() {
            (left, right) = (right, left);
        }
        let immediate = self.immediate(right, if operator.is_shift() { Kind::Int } else { kind });
        let operands =
            (self.register(left), immediate.map_or_else(|| self.register(right).bits().into(), |value| value as u32));
        let divides = matches!(operator, Operator::Div | Operator::Rem);
        self.compute((arithmetic::binary(kind, operator, immediate.is_some()), divides), operands, pops, kind);
    }

    fn call(&mut self, invocation: Invocation, slots: usize, kind: Option<Kind>) {
        if calls::Form::of(slots).is_range() {
            self.settle(self.stack.len() - slots..self.stack.len());
        }
        let constant = match self.stack.last() {
            Some(&Operand::Constant(bits)) if invocation == Invocation::Static && slots > 0 => u32::try_from(bits).ok(),
            _ => None,
        };
        let register = |depth| {
            if depth == 1 && constant.is_some() { self.own(self.stack.len() - 1) } else { self.register(depth) }
        };
        let arguments: SmallVec<[Register; 8]> = (1..=slots).rev().map(register).collect();
        let result = if kind.is_some() { self.result(slots) } else { self.own(self.stack.len() - slots) };
        self.begin_operation_with_site();
        calls::emit(&mut self.out, &arguments, constant, self.frame.bytes, result);
        self.finish(slots, kind.map(|kind| (result, kind)));
    }

    fn emit_return(&mut self, slots: usize) {
        let value = if slots == 0 { UNUSED } else { self.register(slots) };
        for (handler, register) in
            [(monitors::CHECK_BALANCE, self.frame.monitors), (monitors::EXIT_METHOD, self.frame.lock)]
        {
            if let Some(register) = register {
                self.emit_with_site(handler, Register::new(register), UNUSED, 0);
            }
        }
        self.emit(frames::returner(self.method.descriptor().result().erased()), value, UNUSED, 0);
    }
}
