//! The graph builder: translates bytecode to SSA form by abstract interpretation, and inlines as it goes.
//!
//! The builder runs each method with values of the graph in its local variables and on its operand stack. An
//! instruction's operands stay on the stack until it is done, so that a guard can deoptimize to the state before it.
//!
//! It reads the heap and the method area, so its thread is attached. It resolves nothing: an instruction that the
//! interpreter has not resolved has never run, and becomes a deoptimization.

mod allocation;
mod calls;
mod constants;
mod control;
mod copies;
mod exceptions;
mod foreign;
mod handles;
mod instructions;
mod intrinsics;
mod jdk_classes;
mod memory;
mod natives;
mod paths;
mod states;
mod threads;
mod types;
mod unsafe_access;
mod values;

use super::Target;
use super::flow::BytecodeFlow;
use super::ir::{Block, ENTRY, Graph, Op, ReferenceType, ScopeId, Terminator, Value, Values};
use super::limits;
use super::passes::{KnownConditions, Proof, ValueTable};
use crate::classfile::{Bci, Type};
use crate::interpreter::tiers::{self, Request};
use crate::metadata::compiled::{Assumption, DeoptReason};
use crate::metadata::{ClassRef, Code, EntryKind, Field, MethodRef, Profile, ProfileFlags, debugging};
use crate::mirror::class;
use crate::settings::options;
use crate::thread::Thread;
use paths::{Edge, Path, Variables};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;

/// Why the builder cannot continue on the current path.
pub enum Stop {
    /// Control does not get any further.
    Unreachable,
    Bailout(&'static str),
}

type Step<T = ()> = Result<T, Stop>;

struct Builder<'t> {
    thread: &'t mut Thread,
    target: &'t Target,
    graph: Graph,
    /// The method being compiled, and then those being inlined. Empty in a wrapper.
    frames: Vec<Frame>,
    path: Path,
    arguments: Values,
    inlines: bool,
    /// Set once too many earlier compilations of this entry point have speculated wrongly.
    avoids_speculation: bool,
    flows: FxHashMap<MethodRef, Option<Rc<BytecodeFlow>>>,
    scopes: FxHashMap<(MethodRef, Option<Bci>, ScopeId), u16>,
    values: ValueTable,
    conditions: KnownConditions,
    /// What tests have shown about the type of each reference.
    learned: FxHashMap<Value, SmallVec<[(ReferenceType, Proof); 2]>>,
    /// The object that each result of `getClass` came from.
    classified: FxHashMap<Value, Value>,
    /// The array that each loaded element came from. Storing it back there needs no array store check.
    element_of: FxHashMap<Value, Value>,
    /// For each confined memory session, the block that last raised its count of uses, and the new count.
    use_counts: FxHashMap<Value, (Block, Value)>,
    /// The index of each constant object, by address.
    /// Objects move, so it is cleared at each safepoint and rebuilt on demand.
    object_indices: FxHashMap<usize, u32>,
    /// Caches `is_set_late` for each field, since that searches all of the class's methods.
    late_fields: RefCell<FxHashMap<*const Field, bool>>,
    /// The work so far, for [`limits`].
    instructions: usize,
    frame_state_values: usize,
    /// Whether the code has a load or a store that can fault, as one does past the end of a truncated mapped file.
    may_fault: bool,
    /// Whether every exception deoptimizes, for a debugger to see.
    exposes_exceptions: bool,
    /// The polls before the compiled method's returns, which throw for such a fault. They are removed if `may_fault`
    /// stays false.
    return_polls: Vec<Value>,
}

struct Frame {
    code: &'static Code,
    flow: Rc<BytecodeFlow>,
    profile: Option<&'static Profile>,
    parent: ScopeId,
    /// What a `synchronized` method has locked.
    lock: Option<Value>,
    variables: Variables,
    /// The current instruction, and how many slots it pops.
    bci: Bci,
    pops: usize,
    /// For each block of the bytecode, its incoming edges so far.
    arrivals: Vec<Vec<Edge>>,
    /// For each block of the bytecode that is a loop header, its graph block and its phis.
    loops: Vec<Option<(Block, Variables)>>,
    returns: Vec<Edge>,
}

/// Builds the graph. The locals that this leaves in the thread's current segment keep the graph's classes
/// and constants alive.
pub fn build(
    thread: &mut Thread,
    target: &Target,
    request: Request,
    inlines: bool,
    is_printed: bool,
) -> Result<Graph, &'static str> {
    let mut builder = Builder {
        thread,
        target,
        graph: Graph::new(),
        frames: Vec::new(),
        path: Path::at(ENTRY),
        arguments: Values::new(),
        inlines,
        avoids_speculation: request.entry_point.wrong_versions.load(Relaxed) >= tiers::MAX_WRONG_VERSIONS,
        flows: FxHashMap::default(),
        scopes: FxHashMap::default(),
        values: ValueTable::default(),
        conditions: KnownConditions::default(),
        learned: FxHashMap::default(),
        classified: FxHashMap::default(),
        element_of: FxHashMap::default(),
        use_counts: FxHashMap::default(),
        object_indices: FxHashMap::default(),
        late_fields: RefCell::default(),
        instructions: 0,
        frame_state_values: 0,
        may_fault: false,
        exposes_exceptions: debugging::are_exceptions_observed(),
        return_polls: Vec::new(),
    };
    if debugging::is_debuggable() && !builder.exposes_exceptions {
        builder.graph.assumptions.insert(Assumption::ExceptionsUnobserved);
    }
    builder.graph.labels = is_printed.then(FxHashMap::default);
    match builder.build_root(request) {
        Ok(result) => builder.terminate(Terminator::Return(result)),
        Err(Stop::Unreachable) => Stop::Unreachable,
        Err(Stop::Bailout(reason)) => return Err(reason),
    };
    builder.check_size().map_err(|_| limits::TOO_LARGE)?;
    if !builder.may_fault {
        for &poll in &builder.return_polls {
            builder.graph.remove(poll);
        }
    }
    Ok(builder.graph)
}

impl Builder<'_> {
    fn build_root(&mut self, Request { entry_point, monitors }: Request) -> Step<Option<Value>> {
        let method = entry_point.method;
        let code = method.code().ok_or(Stop::Bailout("it has not run"))?;
        if method.is_superseded() && !code.frame.is_native {
            return Err(Stop::Bailout("its class has been redefined"));
        }
        self.assume_body(code);
        if entry_point.kind == EntryKind::Wrapper {
            self.take_arguments(method)?;
            return self.call_without_bytecode(code, &self.arguments.clone());
        }
        if code.frame.is_native {
            return Err(Stop::Bailout("it has been given another body"));
        }
        let start = if let EntryKind::Osr(header) = entry_point.kind { header } else { Bci(0) };
        let flow = self.analyze(method, start).map_err(Stop::Bailout)?;
        self.push_frame(code, flow);
        if entry_point.kind == EntryKind::Method {
            self.take_arguments(method)?;
            let scope = self.scope();
            let state = self.entry_state();
            self.safepoint(Op::Enter(scope), None, &[], Some(state));
            self.begin(&self.arguments.clone());
        } else {
            self.add_osr_parameters(monitors);
        }
        self.run(start)
    }

    fn analyze(&mut self, method: MethodRef, start: Bci) -> Result<Rc<BytecodeFlow>, &'static str> {
        self.blocking(|| BytecodeFlow::of(method, start)).map(Rc::new)
    }

    /// Runs `work`, which does not touch the heap, in the blocked state, so that it does not hold up a collection.
    fn blocking<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.object_indices.clear();
        self.thread.blocking(work)
    }

    fn poll(&mut self) {
        if self.thread.is_poll_requested() {
            self.object_indices.clear();
            self.thread.poll();
        }
    }

    fn check_size(&self) -> Step {
        let fits = self.instructions <= limits::INSTRUCTIONS
            && self.graph.nodes.len() <= limits::NODES
            && self.frame_state_values <= limits::FRAME_STATE_VALUES
            && self.graph.scopes.len() <= usize::from(u16::MAX);
        if fits { Ok(()) } else { Err(Stop::Bailout(limits::TOO_LARGE)) }
    }

    fn take_arguments(&mut self, method: MethodRef) -> Step {
        let slots = (0..).zip(method.argument_slots()).filter_map(|(slot, ty)| Some((slot, ty.kind()?)));
        self.arguments =
            slots.map(|(slot, kind)| self.graph.append(ENTRY, Op::Parameter(slot), Some(kind), &[])).collect();
        let mut arguments = self.arguments.clone().into_iter();
        if !method.is_static()
            && let Some(receiver) = arguments.next()
        {
            self.declare(receiver, ReferenceType::non_null(Some(method.holder())));
        }
        for (value, ty) in arguments.zip(method.descriptor().parameters()) {
            self.declare_as(value, ty, method.holder());
        }
        Ok(())
    }

    /// For an OSR entry: makes parameters of the interpreter's live locals, and of a `synchronized` method's lock.
    fn add_osr_parameters(&mut self, monitors: u16) {
        let flow = self.frame().flow.clone();
        let layout = self.frame().code.frame;
        let kinds =
            self.blocking(|| (0..flow.code.max_locals).map(|local| flow.kind_at_start(local)).collect::<Vec<_>>());
        for (local, kind) in (0..).zip(kinds) {
            let value = kind.map(|kind| self.graph.append(ENTRY, Op::Parameter(local), Some(kind), &[]));
            self.variables().locals[usize::from(local)] = value;
        }
        let lock = layout.lock.map(|lock| self.graph.append(ENTRY, Op::Parameter(lock), Type::Reference.kind(), &[]));
        self.variables().monitors = monitors;
        self.frame_mut().lock = lock;
    }

    fn push_frame(&mut self, code: &'static Code, flow: Rc<BytecodeFlow>) {
        let parent = self.scope();
        let blocks = flow.blocks.len();
        self.frames.push(Frame {
            code,
            profile: code.method.existing_profile(),
            parent,
            lock: None,
            variables: Variables { locals: vec![None; flow.code.max_locals.into()], stack: Vec::new(), monitors: 0 },
            flow,
            bci: Bci(0),
            pops: 0,
            arrivals: std::iter::repeat_with(Vec::new).take(blocks).collect(),
            loops: vec![None; blocks],
            returns: Vec::new(),
        });
    }

    /// Starts the top frame's method.
    fn begin(&mut self, arguments: &[Value]) {
        let method = self.method();
        let mut local = 0;
        for &argument in arguments {
            self.variables().locals[local] = Some(argument);
            local += self.graph.kind(argument).slots();
        }
        if self.frame().code.frame.lock.is_some() {
            let object = self.receiver_or_class(method, arguments);
            let scope = self.scope();
            self.frame_mut().lock = Some(object);
            let locked = self.new_state(DeoptReason::Expected);
            self.safepoint(Op::Lock(scope), None, &[object], Some(locked));
        }
    }

    fn receiver_or_class(&mut self, method: MethodRef, arguments: &[Value]) -> Value {
        if method.is_static() { self.mirror(method.holder()) } else { arguments[0] }
    }

    /// Builds the top frame's method from `start`, pops the frame, and gives the result.
    fn run(&mut self, start: Bci) -> Step<Option<Value>> {
        let flow = self.frame().flow.clone();
        let edge = self.edge();
        self.frame_mut().arrivals[flow.block_at(start)].push(edge);
        for &block in &flow.order {
            if let Err(bailout @ Stop::Bailout(_)) = self.block(&flow, block) {
                return Err(bailout);
            }
        }
        let returns = self.frames.pop().map(|frame| frame.returns).unwrap_or_default();
        self.join_results(returns)
    }

    /// Builds one block of the bytecode. It always gives `Err`: `Stop::Unreachable` is the normal end of a block.
    fn block(&mut self, flow: &BytecodeFlow, index: usize) -> Step {
        let block = &flow.blocks[index];
        let mut edges = std::mem::take(&mut self.frame_mut().arrivals[index]);
        for edge in &mut edges {
            edge.variables.keep(flow.live(block.start));
        }
        *self.variables() = self.join(edges)?;
        self.frame_mut().bci = block.start;
        if let Some(assigned) = block.assigned {
            self.begin_loop(index, assigned);
        }
        for &(bci, instruction) in &flow.instructions[block.instructions.clone()] {
            self.frame_mut().bci = bci;
            self.instructions += 1;
            self.check_size()?;
            self.poll();
            self.split_long_block();
            self.instruction(instruction)?;
        }
        let next = flow.instructions.get(block.instructions.end).ok_or(Stop::Bailout("it runs off its end"))?;
        self.frame_mut().bci = next.0;
        Err(self.jump(next.0))
    }

    fn frame(&self) -> &Frame {
        self.frames.last().expect("there is a method with bytecode")
    }

    fn frame_mut(&mut self) -> &mut Frame {
        self.frames.last_mut().expect("there is a method with bytecode")
    }

    fn variables(&mut self) -> &mut Variables {
        &mut self.frame_mut().variables
    }

    fn method(&self) -> MethodRef {
        self.frame().code.method
    }

    /// The current instruction's profile flags. A wrapper has them all set, so it never speculates.
    fn flags(&self) -> ProfileFlags {
        self.frames.last().map_or(ProfileFlags::all(), Frame::flags)
    }

    /// Whether the current instruction may speculate on something that the profile does not record.
    fn may_speculate(&self) -> bool {
        !self.avoids_speculation && !self.flags().contains(ProfileFlags::SPECULATION_FAILED)
    }

    /// Whether `count` runs are enough to speculate that what has not happened never will.
    fn is_mature(&self, count: u64) -> bool {
        !self.avoids_speculation && count > u64::from(options().compiler.threshold / 100)
    }

    /// Records the assumption that `code` is still its method's body.
    fn assume_body(&mut self, code: &'static Code) {
        self.depend_on(code.method.version().record());
        self.graph.assumptions.insert(Assumption::Body(code));
    }

    /// Keeps the class loaded while the code runs.
    fn depend_on(&mut self, class: ClassRef) {
        let is_known = |other: &ClassRef| std::ptr::eq(other.arena, class.arena);
        if !class.is_permanent() && !self.graph.classes.iter().any(is_known) {
            // This local reference keeps the class loaded during the compilation.
            self.thread.local(class::mirror(class).get(self.thread));
            self.graph.classes.push(class);
        }
    }
}

impl Frame {
    fn flags(&self) -> ProfileFlags {
        self.profile.map_or(ProfileFlags::empty(), |profile| profile.flags(self.bci))
    }
}
