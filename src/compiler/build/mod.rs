//! From bytecode to a graph, in one pass that inlines, folds and removes what it has already computed or checked.
//!
//! The builder runs each method abstractly, with values of the graph in its local variables and on its operand stack.
//! An instruction's operands stay on the stack until it is done, so that a guard can leave to the state before it.
//!
//! It reads the heap and the method area, so its thread is attached. It resolves nothing: what the interpreter has not
//! resolved has never run, and gets an exit.

mod allocation;
mod calls;
mod constants;
mod control;
mod copies;
mod exceptions;
mod exits;
mod foreign;
mod handles;
mod instructions;
mod intrinsics;
mod memory;
mod natives;
mod paths;
mod threads;
mod types;
mod unsafe_access;
mod values;

use super::Target;
use super::flow::Flow;
use super::ir::{Block, ENTRY, End, Graph, Op, ScopeId, Value, Values};
use super::limits;
use crate::classfile::{Bci, Kind, Type};
use crate::interpreter::tiers::{self, Request};
use crate::metadata::{ClassRef, Code, Field, MethodRef, Notes, Profile, Start};
use crate::mirror::class;
use crate::settings::options;
use crate::thread::Thread;
use paths::{Edge, Path, Variables};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use types::Fact;

/// Why the builder cannot go on from here.
pub enum Stop {
    /// Control does not get any further.
    Ended,
    Refused(&'static str),
}

type Step<T = ()> = Result<T, Stop>;

struct Builder<'t> {
    thread: &'t mut Thread,
    target: &'t Target,
    graph: Graph,
    /// The method being compiled, and then those being inlined. Empty in code that only passes a call on.
    frames: Vec<Frame>,
    path: Path,
    arguments: Values,
    epoch: u32,
    inlines: bool,
    is_cautious: bool,
    flows: FxHashMap<MethodRef, Option<Rc<Flow>>>,
    scopes: FxHashMap<(MethodRef, Option<Bci>, ScopeId), u16>,
    /// The nodes that compute each pure operation. This and the next two hold for the blocks that a block dominates.
    computed: FxHashMap<(Op, Kind, Values), SmallVec<[Value; 1]>>,
    conditions: FxHashMap<Value, SmallVec<[(Block, bool); 1]>>,
    learned: FxHashMap<Value, SmallVec<[(Block, Fact); 2]>>,
    declared: FxHashMap<Value, Fact>,
    /// The object that each result of `getClass` is for, and the array that each element came from.
    classified: FxHashMap<Value, Value>,
    element_of: FxHashMap<Value, Value>,
    /// What each confined scope of memory's count of uses was last raised to, and where.
    use_counts: FxHashMap<Value, (Block, Value)>,
    /// Each of the graph's objects by its address. It is emptied at each safepoint, and filled again when it is needed.
    object_indices: FxHashMap<usize, u32>,
    /// Whether each final field of an old class is set outside its initializer, which takes a search of all its methods.
    late_fields: RefCell<FxHashMap<*const Field, bool>>,
    /// The work so far, for [`limits`].
    instructions: usize,
    frame_state_values: usize,
    /// Whether the code has a load or a store that can fault, as one does past the end of a truncated mapped file.
    may_fault: bool,
    return_polls: Vec<Value>,
}

struct Frame {
    code: &'static Code,
    flow: Rc<Flow>,
    profile: Option<&'static Profile>,
    parent: ScopeId,
    /// What a `synchronized` method has locked.
    lock: Option<Value>,
    variables: Variables,
    /// The current instruction, and how many slots it pops.
    bci: Bci,
    pops: usize,
    /// By block of the bytecode: the edges that have arrived, and what the head of a loop has become.
    arrivals: Vec<Vec<Edge>>,
    loops: Vec<Option<(Block, Variables)>>,
    returns: Vec<Edge>,
}

/// How many of the latest entries are searched in a list of what holds in dominating blocks. Most of a long list is for
/// other branches, and searching all of it would take quadratic time.
const RECENT: usize = 24;

/// Locals that this leaves in the thread's current segment keep the graph's classes and constants alive.
pub fn build(
    thread: &mut Thread,
    target: &Target,
    request: Request,
    epoch: u32,
    inlines: bool,
) -> Result<Graph, &'static str> {
    let mut builder = Builder {
        thread,
        target,
        graph: Graph::new(),
        frames: Vec::new(),
        path: Path::at(ENTRY),
        arguments: Values::new(),
        epoch,
        inlines,
        is_cautious: request.entrance.wrong_versions.load(Relaxed) >= tiers::CAUTIOUS_VERSION,
        flows: FxHashMap::default(),
        scopes: FxHashMap::default(),
        computed: FxHashMap::default(),
        conditions: FxHashMap::default(),
        learned: FxHashMap::default(),
        declared: FxHashMap::default(),
        classified: FxHashMap::default(),
        element_of: FxHashMap::default(),
        use_counts: FxHashMap::default(),
        object_indices: FxHashMap::default(),
        late_fields: RefCell::default(),
        instructions: 0,
        frame_state_values: 0,
        may_fault: false,
        return_polls: Vec::new(),
    };
    match builder.whole(request) {
        Ok(result) => builder.end(End::Return(result)),
        Err(Stop::Ended) => Stop::Ended,
        Err(Stop::Refused(reason)) => return Err(reason),
    };
    builder.check_size().map_err(|_| limits::TOO_LARGE)?;
    if !builder.may_fault {
        builder.return_polls.iter().for_each(|&poll| builder.graph.remove(poll));
    }
    Ok(builder.graph)
}

impl Builder<'_> {
    fn whole(&mut self, Request { entrance, monitors }: Request) -> Step<Option<Value>> {
        let method = entrance.method;
        let code = method.code().ok_or(Stop::Refused("it has not run"))?;
        self.depend_on(method.holder());
        if entrance.start == Start::Call {
            self.take_arguments(method)?;
            return self.call_without_bytecode(code, &self.arguments.clone());
        }
        if code.frame.is_native {
            return Err(Stop::Refused("it has been given another body"));
        }
        let start = if let Start::Loop(head) = entrance.start { head } else { Bci(0) };
        let flow = self.analyze(method, start).map_err(Stop::Refused)?;
        self.push_frame(code, flow);
        if entrance.start == Start::Body {
            self.take_arguments(method)?;
            let scope = self.scope();
            self.effect(Op::Enter(scope), None, &[]);
            self.begin(&self.arguments.clone());
        } else {
            self.take_locals(start, monitors);
        }
        self.run(start)
    }

    fn analyze(&mut self, method: MethodRef, start: Bci) -> Result<Rc<Flow>, &'static str> {
        let bytecode = method.bytecode().ok_or("it has no bytecode")?;
        self.blocking(|| Flow::of(bytecode, method.existing_profile(), start)).map(Rc::new)
    }

    /// Runs what needs no heap at a safepoint.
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
        if fits { Ok(()) } else { Err(Stop::Refused(limits::TOO_LARGE)) }
    }

    fn take_arguments(&mut self, method: MethodRef) -> Step {
        let slots = (0..).zip(method.argument_slots()).filter_map(|(slot, ty)| Some((slot, ty.kind()?)));
        self.arguments =
            slots.map(|(slot, kind)| self.graph.append(ENTRY, Op::Parameter(slot), Some(kind), &[])).collect();
        let mut arguments = self.arguments.clone().into_iter();
        if let Some(receiver) = (!method.is_static()).then(|| arguments.next()).flatten() {
            self.declare(receiver, Fact { is_non_null: true, ..Fact::of(Some(method.holder())) });
        }
        arguments
            .zip(method.descriptor().parameters())
            .for_each(|(value, ty)| self.declare_as(value, ty, method.holder()));
        Ok(())
    }

    fn take_locals(&mut self, head: Bci, monitors: u16) {
        let (flow, layout) = (self.frame().flow.clone(), self.frame().code.frame);
        let kinds =
            self.blocking(|| (0..flow.code.max_locals).map(|local| flow.kind_of(local, head)).collect::<Vec<_>>());
        for (local, kind) in (0..).zip(kinds) {
            let value = kind.map(|kind| self.graph.append(ENTRY, Op::Parameter(local), Some(kind), &[]));
            self.variables().locals[usize::from(local)] = value;
        }
        let lock = layout.lock.map(|lock| self.graph.append(ENTRY, Op::Parameter(lock), Type::Reference.kind(), &[]));
        self.variables().monitors = monitors;
        self.frame_mut().lock = lock;
    }

    fn push_frame(&mut self, code: &'static Code, flow: Rc<Flow>) {
        let (parent, blocks) = (self.scope(), flow.blocks.len());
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
        let (method, mut local) = (self.method(), 0);
        for &argument in arguments {
            self.variables().locals[local] = Some(argument);
            local += self.graph.kind(argument).slots();
        }
        if self.frame().code.frame.lock.is_some() {
            let (object, scope) = (self.lock_of(method, arguments), self.scope());
            self.effect(Op::Lock(scope), None, &[object]);
            self.frame_mut().lock = Some(object);
        }
    }

    fn lock_of(&mut self, method: MethodRef, arguments: &[Value]) -> Value {
        if method.is_static() { self.mirror(method.holder()) } else { arguments[0] }
    }

    /// Builds the top frame's method from `start`, pops the frame, and gives the result.
    fn run(&mut self, start: Bci) -> Step<Option<Value>> {
        let flow = self.frame().flow.clone();
        let edge = self.edge();
        self.frame_mut().arrivals[flow.block_at(start)].push(edge);
        for &block in &flow.order {
            if let Err(refusal @ Stop::Refused(_)) = self.block(&flow, block) {
                return Err(refusal);
            }
        }
        let returns = self.frames.pop().map(|frame| frame.returns).unwrap_or_default();
        self.join_results(returns)
    }

    fn block(&mut self, flow: &Flow, index: usize) -> Step {
        let block = &flow.blocks[index];
        let mut edges = std::mem::take(&mut self.frame_mut().arrivals[index]);
        edges.iter_mut().for_each(|edge| edge.variables.keep(flow.live(block.start)));
        *self.variables() = self.join(edges)?;
        self.frame_mut().bci = block.start;
        block.assigned.inspect(|&assigned| self.begin_loop(index, assigned));
        for &(bci, instruction) in &flow.instructions[block.instructions.clone()] {
            self.frame_mut().bci = bci;
            self.instructions += 1;
            self.check_size()?;
            self.poll();
            self.split_long_block();
            self.check_epoch()?;
            self.instruction(instruction)?;
        }
        let next = flow.instructions.get(block.instructions.end).ok_or(Stop::Refused("it runs off its end"))?;
        self.frame_mut().bci = next.0;
        self.check_epoch()?;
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

    /// Of the current instruction.
    fn notes(&self) -> Notes {
        self.frames.last().map_or(Notes::all(), Frame::notes)
    }

    /// Whether a guess may be made that only [`Notes::MISJUDGED`] would speak against.
    fn may_guess(&self) -> bool {
        !self.is_cautious && !self.notes().contains(Notes::MISJUDGED)
    }

    /// Whether what has not happened in `count` times may be left to a guard.
    fn is_settled(&self, count: u64) -> bool {
        !self.is_cautious && count > u64::from(options().compiler.threshold / 100)
    }

    fn depend_on(&mut self, class: ClassRef) {
        let is_known = |other: &ClassRef| std::ptr::eq(other.arena, class.arena);
        if !class.is_permanent() && !self.graph.dependencies.iter().any(is_known) {
            self.thread.local(class::mirror(class).get(self.thread));
            self.graph.dependencies.push(class);
        }
    }
}

impl Frame {
    fn notes(&self) -> Notes {
        self.profile.map_or(Notes::empty(), |profile| profile.notes(self.bci))
    }
}
