//! Puts the frames of a thread's two stacks in the order of their calls.
//!
//! The native stack alternates between runs of Sunda's frames and runs of C's. The JVM stack has a run of frames
//! for each call into Java. A run of C belongs just above the native method that called it.
#![forbid(unsafe_code)]

use crate::arch::code_space;
use crate::classfile::Bci;
use crate::metadata::{MethodRef, Traits};
use crate::native::foreign;
use crate::source::Loaded;
use crate::thread::Thread;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy, PartialEq)]
pub enum Entry {
    C(usize),
    /// One of Sunda's own, or of a Rust program that embeds it.
    Vm(usize),
    Java(MethodRef, Option<Bci>),
}

/// A damaged JVM stack may have no end.
const MAX_JAVA_FRAMES: usize = 1 << 20;
/// How many of the VM's own frames are shown, for a crash in the VM itself.
const MAX_VM_FRAMES: usize = 4;

/// The merged frames, innermost first. `machine` has the native stack's code addresses, in the same order.
pub fn interleave(machine: &[usize], thread: Option<&Thread>) -> Vec<Entry> {
    let is_sunda = |address: &usize| Loaded::sunda().addresses.contains(address);
    let mut entries = Vec::new();
    let machine: Vec<_> = machine.iter().copied().filter(|&address| code_space::offset_of(address).is_none()).collect();
    let mut runs = machine.chunk_by(|a, b| is_sunda(a) == is_sunda(b)).peekable();
    // Sunda's frames matter only where it crashed, or the C library did on its behalf.
    let is_in_downcall = thread.and_then(|it| it.frames().next()).is_some_and(|it| foreign::is_downcall(it.method()));
    let system = runs.next_if(|run| !is_in_downcall && run.iter().all(|&address| is_system(address)));
    entries.extend(system.into_iter().flatten().copied().map(Entry::C));
    let own = runs.next_if(|run| is_sunda(&run[0]));
    entries.extend(own.into_iter().flatten().take(MAX_VM_FRAMES).copied().map(Entry::Vm));
    let runs: Vec<_> = runs.filter(|run| !is_sunda(&run[0])).collect();

    let frames: Vec<_> = thread.into_iter().flat_map(Thread::frames).take(MAX_JAVA_FRAMES).collect();
    let calls: Vec<_> = frames.chunk_by(|_, outer| outer.is_calling).collect();
    // A downcall's function is not known.
    let function_of = |method: MethodRef| {
        Some(method.native_function().load(Relaxed)).filter(|&it| it != 0 || foreign::is_downcall(method))
    };
    let mut functions = calls.iter().filter_map(|call| function_of(call[0].method())).count();
    let mut runs = &runs[..];
    for call in calls {
        if let Some(function) = function_of(call[0].method()) {
            // A native method may own several runs, since Sunda also calls other C, such as `dlopen`. But one that
            // tail-called another library has no frame of its own, and must not take the run of a method further out.
            let spare = runs.len().saturating_sub(functions + 1);
            let is_its_own = |run: &&[usize]| Loaded::is_same(run[run.len() - 1], function);
            let count = runs.iter().take(spare + 1).position(is_its_own).unwrap_or(0) + 1;
            entries.extend(runs.split_off(..count).unwrap_or_default().concat().into_iter().map(Entry::C));
            functions -= 1;
        }
        let is_plumbing = |it: MethodRef| {
            it.traits().contains(Traits::HIDDEN) || it.holder().name.starts_with("jdk/internal/reflect/")
        };
        let shown = call.iter().filter(|frame| !is_plumbing(frame.method()));
        entries.extend(shown.map(|frame| Entry::Java(frame.method(), frame.bci())));
    }
    entries.extend(runs.concat().into_iter().map(Entry::C));
    entries
}

/// Whether `address` is in the C or C++ runtime, whose internal frames are of little interest.
pub fn is_system(address: usize) -> bool {
    const NAMES: [&str; 6] = ["libc.so.", "libpthread.so", "libstdc++.so", "libc++abi.so", "libgcc_s.so", "ld-linux"];
    let library = Loaded::at(address);
    let name = library.as_ref().and_then(|library| library.path.file_name()?.to_str());
    name.is_some_and(|name| NAMES.iter().any(|known| name.starts_with(known)))
}
