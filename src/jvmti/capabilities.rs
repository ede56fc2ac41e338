//! Capabilities: what an environment may use, and what asking for each does to the VM.

use super::boundary::{Input, Out, with_attached_thread};
use super::environment::Environment;
use super::error::{Error, Outcome, require};
use super::phase::Phase;
use super::redefinition;
use crate::jdk::Release;
use crate::metadata::debugging::{is_debuggable, make_debuggable};
use crate::mirror::virtual_thread::VIRTUAL_THREAD;
use crate::settings::jdk;
use crate::thread::Thread;
use std::sync::atomic::Ordering::SeqCst;

bitflags::bitflags! {
    /// The first bits of a `jvmtiCapabilities`, each named without its `can_`.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct Capabilities: u64 {
        const TAG_OBJECTS = 1 << 0;
        const GENERATE_FIELD_MODIFICATION_EVENTS = 1 << 1;
        const GENERATE_FIELD_ACCESS_EVENTS = 1 << 2;
        const GET_BYTECODES = 1 << 3;
        const GET_SYNTHETIC_ATTRIBUTE = 1 << 4;
        const GET_OWNED_MONITOR_INFO = 1 << 5;
        const GET_CURRENT_CONTENDED_MONITOR = 1 << 6;
        const GET_MONITOR_INFO = 1 << 7;
        const POP_FRAME = 1 << 8;
        const REDEFINE_CLASSES = 1 << 9;
        const SIGNAL_THREAD = 1 << 10;
        const GET_SOURCE_FILE_NAME = 1 << 11;
        const GET_LINE_NUMBERS = 1 << 12;
        const GET_SOURCE_DEBUG_EXTENSION = 1 << 13;
        const ACCESS_LOCAL_VARIABLES = 1 << 14;
        const MAINTAIN_ORIGINAL_METHOD_ORDER = 1 << 15;
        const GENERATE_SINGLE_STEP_EVENTS = 1 << 16;
        const GENERATE_EXCEPTION_EVENTS = 1 << 17;
        const GENERATE_FRAME_POP_EVENTS = 1 << 18;
        const GENERATE_BREAKPOINT_EVENTS = 1 << 19;
        const SUSPEND = 1 << 20;
        const REDEFINE_ANY_CLASS = 1 << 21;
        const GET_CURRENT_THREAD_CPU_TIME = 1 << 22;
        const GET_THREAD_CPU_TIME = 1 << 23;
        const GENERATE_METHOD_ENTRY_EVENTS = 1 << 24;
        const GENERATE_METHOD_EXIT_EVENTS = 1 << 25;
        const GENERATE_ALL_CLASS_HOOK_EVENTS = 1 << 26;
        const GENERATE_COMPILED_METHOD_LOAD_EVENTS = 1 << 27;
        const GENERATE_MONITOR_EVENTS = 1 << 28;
        const GENERATE_VM_OBJECT_ALLOC_EVENTS = 1 << 29;
        const GENERATE_NATIVE_METHOD_BIND_EVENTS = 1 << 30;
        const GENERATE_GARBAGE_COLLECTION_EVENTS = 1 << 31;
        const GENERATE_OBJECT_FREE_EVENTS = 1 << 32;
        const FORCE_EARLY_RETURN = 1 << 33;
        const GET_OWNED_MONITOR_STACK_DEPTH_INFO = 1 << 34;
        const GET_CONSTANT_POOL = 1 << 35;
        const SET_NATIVE_METHOD_PREFIX = 1 << 36;
        const RETRANSFORM_CLASSES = 1 << 37;
        const RETRANSFORM_ANY_CLASS = 1 << 38;
        const GENERATE_RESOURCE_EXHAUSTION_HEAP_EVENTS = 1 << 39;
        const GENERATE_RESOURCE_EXHAUSTION_THREADS_EVENTS = 1 << 40;
        const GENERATE_EARLY_VMSTART = 1 << 41;
        const GENERATE_EARLY_CLASS_HOOK_EVENTS = 1 << 42;
        const GENERATE_SAMPLED_OBJECT_ALLOC_EVENTS = 1 << 43;
        const SUPPORT_VIRTUAL_THREADS = 1 << 44;
    }
}

/// A whole `jvmtiCapabilities`, which is aligned only as an `int` is.
#[derive(Clone, Copy)]
#[repr(C, packed(4))]
pub struct CapabilitySet {
    known: u64,
    spare: u64,
}

impl Capabilities {
    /// These need a debuggable VM, which it can become only before any Java runs.
    const DEBUGGING: Capabilities = Self::GENERATE_FIELD_MODIFICATION_EVENTS
        .union(Self::GENERATE_FIELD_ACCESS_EVENTS)
        .union(Self::POP_FRAME)
        .union(Self::ACCESS_LOCAL_VARIABLES)
        .union(Self::GENERATE_SINGLE_STEP_EVENTS)
        .union(Self::GENERATE_EXCEPTION_EVENTS)
        .union(Self::GENERATE_FRAME_POP_EVENTS)
        .union(Self::GENERATE_BREAKPOINT_EVENTS)
        .union(Self::GENERATE_METHOD_ENTRY_EVENTS)
        .union(Self::GENERATE_METHOD_EXIT_EVENTS)
        .union(Self::FORCE_EARLY_RETURN);

    pub const EARLY: Capabilities = Self::GENERATE_EARLY_VMSTART.union(Self::GENERATE_EARLY_CLASS_HOOK_EVENTS);

    fn potential(env: &Environment) -> Capabilities {
        let is_loading = Phase::current() == Phase::OnLoad;
        let mut all = Capabilities::all();
        all.set(Self::DEBUGGING, is_loading || is_debuggable());
        all.set(Self::EARLY, is_loading);
        all.set(Self::SUPPORT_VIRTUAL_THREADS, jdk().release != Release::Jdk17);
        all.set(Self::RETRANSFORM_CLASSES, env.is_retransformer.get() != Some(&false));
        all | env.capabilities()
    }

    fn read(set: &Input<CapabilitySet>) -> Capabilities {
        Capabilities::from_bits_truncate(set.read().known)
    }

    fn write(self, out: Out<CapabilitySet>) -> Outcome {
        out.set(CapabilitySet { known: self.bits(), spare: 0 })
    }
}

pub fn potential(env: &'static Environment, out: Out<CapabilitySet>) -> Outcome {
    Capabilities::potential(env).write(out)
}

pub fn possessed(env: &'static Environment, out: Out<CapabilitySet>) -> Outcome {
    env.capabilities().write(out)
}

pub fn add(env: &'static Environment, wanted: Input<CapabilitySet>) -> Outcome {
    let wanted = Capabilities::read(&wanted);
    require(Capabilities::potential(env).contains(wanted), Error::NotAvailable)?;
    if Phase::current() == Phase::OnLoad {
        if wanted.intersects(Capabilities::DEBUGGING) {
            make_debuggable();
        }
    } else if (wanted - env.capabilities()).contains(Capabilities::SUPPORT_VIRTUAL_THREADS) {
        with_attached_thread(recompile_thread_switches)?;
    }
    env.capabilities.fetch_or(wanted.bits(), SeqCst);
    Ok(())
}

/// Code that was compiled before there was any agent switches between virtual threads without reporting it.
fn recompile_thread_switches(thread: &mut Thread) {
    let methods = VIRTUAL_THREAD.if_loaded().into_iter().flat_map(|class| &class.methods);
    let methods: Vec<_> = methods.filter(|method| !method.is_probed()).collect();
    methods.iter().for_each(|method| method.set_probed(true));
    thread.invalidate_broken_code();
    methods.iter().for_each(|method| method.set_probed(false));
}

pub fn relinquish(env: &'static Environment, unwanted: Input<CapabilitySet>) -> Outcome {
    env.capabilities.fetch_and(!Capabilities::read(&unwanted).bits(), SeqCst);
    redefinition::publish_prefixes();
    Ok(())
}
