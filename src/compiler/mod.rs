//! The optimizing JIT compiler: from a hot method or loop, and its profile, to machine code.
//!
//! | step | does |
//! | --- | --- |
//! | `build` | translates bytecode to the SSA graph of `ir`, inlines, and speculates on the profile |
//! | `passes` | optimizes the graph |
//! | `lower` | translates the graph to Cranelift's IR, with stack maps and deoptimization points |
//! | `backend` | runs Cranelift, and completes the tables that the rest of the VM reads |
//!
//! - Compiled code does only the common cases. For anything else, such as making the exception for a failed check, it
//!   deoptimizes.
//! - Each speculation has a guard, or is a recorded assumption. Breaking an assumption invalidates the code: see
//!   `thread::invalidation`.
//! - Only the builder touches the heap, and it polls between instructions. So the compiler never holds up a safepoint.
//! - `interpreter::tiers` decides what is compiled and when.

mod backend;
mod build;
mod flow;
mod fold;
mod ir;
mod limits;
mod liveness;
mod lower;
mod passes;
mod queue;
mod report;
mod runtime;

pub use report::total_time;

use crate::arch::{code_space, memcheck};
use crate::classfile::Kind;
use crate::interpreter::tiers::{self, Request};
use crate::metadata::Compiled;
use crate::metadata::compiled::CompiledCell;
use crate::settings::options;
use crate::thread::Thread;
use backend::{Backend, Target};
use ir::{Callee, Graph, Op};
use report::Observer;
use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// Registers the compiler with the interpreter, which from now on profiles methods and requests compilations.
pub fn enable() {
    tiers::COMPILER.get_or_init(|| tiers::Compiler { is_ready, request: queue::request });
}

/// Whether compiled code can run. It cannot if executable memory is denied. Nor can it under valgrind, which treats
/// memory below the stack pointer as undefined, and interpreter frames lie there on the JVM stack.
fn is_ready() -> bool {
    static IS_READY: LazyLock<bool> = LazyLock::new(|| !memcheck::is_valgrind() && code_space::reserve().is_ok());
    *IS_READY
}

/// Compiles and installs what was asked for, or makes sure that it is not asked for again.
fn compile(thread: &mut Thread, backend: &mut Backend, request: Request) {
    let (started, inlines) = (Instant::now(), options().compiler.inlines);
    let mut outcome = thread.scope(|thread| attempt(thread, backend, request, inlines));
    if outcome.is_err() && inlines {
        outcome = thread.scope(|thread| attempt(thread, backend, request, false));
    }
    if outcome.is_err() {
        request.entry_point.postpone(u32::MAX);
    }
    let installed = outcome.clone().ok().filter(|code| code.start == request.entry_point.address());
    if let Some(code) = installed {
        thread.report(|listener, thread| listener.compiled(thread, request.entry_point.method, code.clone()));
    }
    report::compilation(request.entry_point, outcome, started.elapsed());
}

/// One attempt at a compilation. Returns the addresses of the code, or the reason for the bailout.
fn attempt(
    thread: &mut Thread,
    backend: &mut Backend,
    request: Request,
    inlines: bool,
) -> Result<std::ops::Range<usize>, &'static str> {
    let mut observer = Observer::new(request.entry_point);
    let outcome = compile_and_install(thread, backend, request, inlines, &mut observer);
    thread.blocking(|| observer.print());
    outcome
}

fn compile_and_install(
    thread: &mut Thread,
    backend: &mut Backend,
    request: Request,
    inlines: bool,
    observer: &mut Observer,
) -> Result<std::ops::Range<usize>, &'static str> {
    let entry_point = request.entry_point;
    let (version, cell) = (entry_point.version.load(Relaxed), Box::new(CompiledCell::new()));
    let mut graph = build::build(thread, &backend.target, request, inlines, observer.is_printing())?;
    let constants = thread.blocking(|| {
        observer.after("build", &graph, true);
        passes::optimize(&mut graph, observer).map(|()| used_constants(&graph))
    })?;
    // Root each constant object that the code still uses. The root is in the arena of the class that the object was
    // reached from, and is freed when that unloads.
    for index in constants {
        let object = &mut graph.objects[index];
        object.root.get_or_insert_with(|| object.owner.arena.add_root(object.local.compressed(thread)));
    }
    let info = lower::CodeInfo {
        kind: entry_point.kind,
        argument_slots: entry_point.method.argument_slots().count() as u16,
        result: entry_point.method.descriptor().result().erased().kind(),
        record: std::ptr::from_ref(&*cell).expose_provenance(),
    };
    let (code, tables) = thread.blocking(|| backend.generate(&graph, &info, observer))?;
    if needs_standard_floats(&graph) {
        entry_point.method.original().needs_standard_floats.store(true, Relaxed);
    }
    let addresses = code.addresses();
    let (classes, assumptions) = (graph.classes.into(), graph.assumptions.into_iter().collect());
    let (is_invalid, is_running) = (false.into(), false.into());
    Compiled { entry_point, version, code, tables, classes, assumptions, is_invalid, is_running }.install(cell);
    Ok(addresses)
}

/// Whether the code needs the standard floating-point mode. A JNI function can run in whichever mode C has set.
fn needs_standard_floats(graph: &Graph) -> bool {
    graph.nodes.iter().any(|(_, node)| {
        matches!(node.kind, Some(Kind::Float | Kind::Double))
            || matches!(node.op, Op::Call(callee, _) if !matches!(callee, Callee::C))
    })
}

/// The indices of the objects that the code still names.
fn used_constants(graph: &Graph) -> BTreeSet<usize> {
    let mut used = BTreeSet::new();
    let mut note = |value| {
        if let Op::Object(index) = graph.op(value) {
            used.insert(index as usize);
        }
    };
    for (block, data) in &graph.blocks {
        for &node in data.phis.iter().chain(&data.nodes) {
            graph.for_each_use(node, &mut note);
        }
        graph.for_each_terminator_use(block, &mut note);
    }
    used
}
