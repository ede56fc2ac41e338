//! Run-time modules (JVMS 5.3.6): who reads whom, and what is exported to whom.

use super::{Arena, Ref, Slot};
use parking_lot::RwLock;
use rustc_hash::FxHashSet;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

pub type ModuleRef = &'static Module;

pub struct Module {
    /// Other modules are remembered by number, since they may be unloaded first.
    id: u64,
    arena: &'static Arena,
    /// `None` for a loader's unnamed module.
    pub name: Option<String>,
    pub version: OnceLock<String>,
    pub location: OnceLock<String>,
    /// Exports all of its packages.
    is_open: bool,
    object: OnceLock<&'static Slot>,
    reads: RwLock<FxHashSet<u64>>,
    reads_unnamed: AtomicBool,
}

/// A package of a named module.
pub struct Package {
    pub module: ModuleRef,
    to_all: AtomicBool,
    to_unnamed: AtomicBool,
    to: RwLock<Vec<u64>>,
}

impl Module {
    pub fn new(arena: &'static Arena, name: Option<String>, is_open: bool) -> ModuleRef {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        arena.own_module(Module {
            id: NEXT_ID.fetch_add(1, Relaxed),
            arena,
            name,
            version: OnceLock::new(),
            location: OnceLock::new(),
            is_open,
            object: OnceLock::new(),
            reads: RwLock::default(),
            reads_unnamed: false.into(),
        })
    }

    /// `java.base`, which has classes long before the JDK defines it.
    pub fn base() -> ModuleRef {
        static BASE: OnceLock<ModuleRef> = OnceLock::new();
        BASE.get_or_init(|| Module::new(super::Loader::boot().arena, Some("java.base".into()), false))
    }

    /// The root that holds the `java.lang.Module`, once there is one.
    pub fn object(&self) -> Option<&'static Slot> {
        self.object.get().copied()
    }

    pub fn set_object(&self, object: Ref) {
        self.object.get_or_init(|| self.arena.add_root(object));
    }

    /// `None` stands for every unnamed module.
    pub fn add_reads(&self, other: Option<&Module>) {
        match other {
            Some(other) => drop(self.reads.write().insert(other.id)),
            None => self.reads_unnamed.store(true, Relaxed),
        }
    }

    pub fn reads(&self, other: &Module) -> bool {
        self.name.is_none()
            || self == other
            || other == Module::base()
            || other.name.is_none() && self.reads_unnamed.load(Relaxed)
            || self.reads.read().contains(&other.id)
    }
}

impl PartialEq for Module {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Package {
    pub(super) fn new(module: ModuleRef) -> Package {
        Package { module, to_all: module.is_open.into(), to_unnamed: false.into(), to: RwLock::default() }
    }

    pub fn export_to_all(&self) {
        self.to_all.store(true, Relaxed);
    }

    pub fn export_to_unnamed(&self) {
        self.to_unnamed.store(true, Relaxed);
    }

    pub fn export_to(&self, other: &Module) {
        self.to.write().push(other.id);
    }

    pub fn is_exported_to(&self, other: &Module) -> bool {
        self.to_all.load(Relaxed)
            || other.name.is_none() && self.to_unnamed.load(Relaxed)
            || self.to.read().contains(&other.id)
    }
}
