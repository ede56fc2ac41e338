//! Environments. Each connection of an agent to the VM has its own capabilities, callbacks, tags and breakpoints.

use super::boundary::{Out, with_attached_thread};
use super::capabilities::Capabilities;
use super::error::Outcome;
use super::events::{self, Event};
use super::heap::Tags;
use super::phase::Phase;
use super::table::{FUNCTIONS, Table};
use super::{breakpoints, listener, redefinition, thread_records};
use crate::settings::jdk;
use parking_lot::{Mutex, RwLock};
use smallvec::SmallVec;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

/// Its address is the `jvmtiEnv` pointer. It is never freed, so that using a disposed one gives an error.
#[repr(C)]
pub struct Environment {
    /// C finds the functions here.
    functions: &'static Table,
    pub is_disposed: AtomicBool,
    storage: AtomicUsize,
    pub capabilities: AtomicU64,
    /// The events that are enabled for all threads.
    pub enabled: AtomicU64,
    pub callbacks: [AtomicUsize; Event::SLOTS],
    /// Whether its class-file hook takes part in retransformation. That is settled when the hook is first enabled.
    pub is_retransformer: OnceLock<bool>,
    pub prefixes: Mutex<Vec<Vec<u8>>>,
    /// Locked only in the Java state. A heap walk holds it throughout, with the world stopped.
    pub tags: Mutex<Tags>,
}

/// Those that have not been disposed of, oldest first.
static ALL: RwLock<Vec<&Environment>> = RwLock::new(Vec::new());

const INTERFACE: i32 = 0x3000_0000;

impl Environment {
    pub fn all() -> SmallVec<[&'static Environment; 4]> {
        SmallVec::from_slice(&ALL.read())
    }

    pub fn address(&self) -> usize {
        std::ptr::from_ref(self).expose_provenance()
    }

    pub fn capabilities(&self) -> Capabilities {
        Capabilities::from_bits_retain(self.capabilities.load(SeqCst))
    }

    pub fn has(&self, capabilities: Capabilities) -> bool {
        self.capabilities().contains(capabilities)
    }
}

impl PartialEq for Environment {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// For `GetEnv`. `None` if the version is not supported.
pub fn new_environment(version: i32) -> Option<usize> {
    let (major, minor) = (version >> 16 & 0xfff, version >> 8 & 0xff);
    let is_supported = match major {
        1 => minor <= 2,
        9 | 11 => minor == 0,
        _ => (13..=jdk().release.feature().into()).contains(&major),
    };
    if !is_supported || Phase::current() == Phase::Dead {
        return None;
    }
    listener::install();
    let env: &Environment = Box::leak(Box::new(Environment {
        functions: &FUNCTIONS,
        is_disposed: false.into(),
        storage: 0.into(),
        capabilities: 0.into(),
        enabled: 0.into(),
        callbacks: [const { AtomicUsize::new(0) }; _],
        is_retransformer: OnceLock::new(),
        prefixes: Mutex::default(),
        tags: Mutex::default(),
    }));
    ALL.write().push(env);
    Some(env.address())
}

pub fn dispose(env: &'static Environment) -> Outcome {
    env.is_disposed.store(true, SeqCst);
    env.capabilities.store(0, SeqCst);
    ALL.write().retain(|&other| other != env);
    redefinition::publish_prefixes();
    // A thread that is not attached cannot undo these. Nothing is reported for them any more.
    let _ = with_attached_thread(|thread| {
        env.tags.lock().clear(thread);
        breakpoints::clear_all_of(thread, env);
        thread_records::forget_environment(env);
    });
    events::apply_changes();
    Ok(())
}

/// The JDK's `libjdwp` refuses any other major version than its own release.
pub fn version(_: &'static Environment, out: Out<i32>) -> Outcome {
    out.set(INTERFACE | i32::from(jdk().release.feature()) << 16)
}

pub fn phase(env: &'static Environment, out: Out<i32>) -> Outcome {
    out.set(Phase::of(env).code())
}

pub fn storage(env: &'static Environment, out: Out<usize>) -> Outcome {
    out.set(env.storage.load(SeqCst))
}

pub fn set_storage(env: &'static Environment, data: usize) -> Outcome {
    env.storage.store(data, SeqCst);
    Ok(())
}
