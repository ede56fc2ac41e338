//! The compiler: from a hot method or loop and its profile to machine code.
//!
//! | step | does |
//! | --- | --- |
//! | `build` | bytecode to a graph, with inlining, folding, and guards for what the profile has never seen |
//! | `passes` | removes allocations, and moves checks and loads out of loops |
//! | `lower` | the graph to Cranelift's form, with the frame's roots and exits |
//! | `machine` | Cranelift, and the record that the rest of the VM reads |
//!
//! - Compiled code does only the common cases. Whatever else Java could see, such as making an exception for a failed
//!   check, it leaves to the interpreter.
//! - Code is never patched, and a frame that is running is never changed from outside. Each guess has a guard.
//! - Only the builder touches the heap, and it polls between instructions. So the compiler never holds up a safepoint.
//! - `interpreter::tiers` decides what is compiled and when.

mod build;
mod flow;
mod fold;
mod in_place;
mod ir;
mod limits;
mod liveness;
mod lower;
mod machine;
mod passes;
mod queue;
mod report;
mod runtime;

use crate::arch::{code_space, memcheck};
use crate::classfile::Kind;
use crate::interpreter::tiers::{self, Request};
use crate::metadata::Compiled;
use crate::metadata::compiled::{CompiledCell, EPOCH};
use crate::settings::options;
use crate::thread::Thread;
use ir::{Callee, Graph, Op};
use machine::{Machine, Target};
use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// Lets methods get warm from now on.
pub fn enable() {
    tiers::COMPILER.get_or_init(|| tiers::Compiler { is_ready, request: queue::request });
}

/// Not where executable memory is denied. Valgrind takes whatever is below the stack pointer for dead, the
/// interpreter's frames included, so it gets no compiled code either.
fn is_ready() -> bool {
    static IS_READY: LazyLock<bool> = LazyLock::new(|| !memcheck::is_valgrind() && code_space::reserve().is_ok());
    *IS_READY
}

/// Compiles and installs what was asked for, or makes sure that it is not asked for again.
fn compile(thread: &mut Thread, machine: &mut Machine, request: Request) {
    let (started, inlines) = (Instant::now(), options().compiler.inlines);
    let mut outcome = thread.scope(|thread| attempt(thread, machine, request, inlines));
    if outcome.is_err() && inlines {
        outcome = thread.scope(|thread| attempt(thread, machine, request, false));
    }
    if outcome.is_err() {
        request.entrance.postpone(u32::MAX);
    }
    report::compilation(request.entrance, outcome, started.elapsed());
}

/// Gives the addresses of the code.
fn attempt(
    thread: &mut Thread,
    machine: &mut Machine,
    request: Request,
    inlines: bool,
) -> Result<std::ops::Range<usize>, &'static str> {
    let (entrance, epoch) = (request.entrance, EPOCH.load(Relaxed));
    let (version, cell) = (entrance.version.load(Relaxed), Box::new(CompiledCell::new()));
    let mut graph = build::build(thread, &machine.target, request, epoch, inlines)?;
    let (loops, constants) = thread.blocking(|| {
        let loops = passes::optimize(&mut graph, options().compiler.removes_allocations);
        loops.map(|loops| (loops, used_constants(&graph)))
    })?;
    // A root lasts as long as the class that led to the object.
    for index in constants {
        let object = &mut graph.objects[index];
        object.root.get_or_insert_with(|| object.owner.arena.add_root(object.local.compressed(thread)));
    }
    let purpose = lower::Purpose {
        start: entrance.start,
        argument_slots: entrance.method.argument_slots().count() as u16,
        result: entrance.method.descriptor().result().erased().kind(),
        record: std::ptr::from_ref(&*cell).expose_provenance(),
        epoch,
    };
    let (code, tables) = thread.blocking(|| machine.generate(&graph, &loops, &purpose))?;
    if minds_float_mode(&graph) {
        entrance.method.minds_float_mode.store(true, Relaxed);
    }
    let (addresses, dependencies) = (code.addresses(), graph.dependencies.into());
    Compiled { entrance, version, code, tables, dependencies, is_running: false.into() }.install(cell, epoch);
    Ok(addresses)
}

/// Whether the code has floats, or calls anything but C, which can do with its own mode.
fn minds_float_mode(graph: &Graph) -> bool {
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
        graph.for_each_use_at_end(block, &mut note);
    }
    used
}
