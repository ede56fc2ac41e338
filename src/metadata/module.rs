//! Run-time modules (JVMS 5.3.6): who reads whom, and what is exported to whom.

use super::{Arena, Ref, Slot};
use parking_lot::RwLock;
use rustc_hash::FxHashMap;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock, Weak};

pub type ModuleRef = &'static Module;

pub struct Module {
    /// The identity by which other modules refer to this one. They hold it weakly, since this may be unloaded first.
    token: Arc<()>,
    arena: &'static Arena,
    /// `None` for a loader's unnamed module.
    pub name: Option<String>,
    pub version: OnceLock<String>,
    pub location: OnceLock<String>,
    /// Exports all of its packages.
    is_open: bool,
    object: OnceLock<&'static Slot>,
    reads: Modules,
    reads_unnamed: AtomicBool,
    /// It has been made to read the modules that agents' classes are in.
    pub admits_agents: AtomicBool,
}

/// A package of a named module.
pub struct Package {
    pub module: ModuleRef,
    to_all: AtomicBool,
    to_unnamed: AtomicBool,
    to: Modules,
}

/// A weak set of modules. It drops the unloaded ones whenever it would otherwise grow.
#[derive(Default)]
struct Modules(RwLock<FxHashMap<usize, Weak<()>>>);

impl Modules {
    fn add(&self, module: &Module) {
        let mut members = self.0.write();
        if members.len() == members.capacity() {
            members.retain(|_, token| token.strong_count() > 0);
            let left = members.len();
            members.reserve(left);
        }
        members.insert(Arc::as_ptr(&module.token).addr(), Arc::downgrade(&module.token));
    }

    fn contains(&self, module: &Module) -> bool {
        self.0.read().contains_key(&Arc::as_ptr(&module.token).addr())
    }
}

impl Module {
    pub fn new(arena: &'static Arena, name: Option<String>, is_open: bool) -> ModuleRef {
        arena.own_module(Module {
            token: Arc::new(()),
            arena,
            name,
            version: OnceLock::new(),
            location: OnceLock::new(),
            is_open,
            object: OnceLock::new(),
            reads: Modules::default(),
            reads_unnamed: false.into(),
            admits_agents: false.into(),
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
            Some(other) => self.reads.add(other),
            None => self.reads_unnamed.store(true, Relaxed),
        }
    }

    pub fn reads(&self, other: &Module) -> bool {
        self.name.is_none()
            || self == other
            || other == Module::base()
            || other.name.is_none() && self.reads_unnamed.load(Relaxed)
            || self.reads.contains(other)
    }
}

impl PartialEq for Module {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Package {
    pub(super) fn new(module: ModuleRef) -> Package {
        Package { module, to_all: module.is_open.into(), to_unnamed: false.into(), to: Modules::default() }
    }

    pub fn export_to_all(&self) {
        self.to_all.store(true, Relaxed);
    }

    pub fn export_to_unnamed(&self) {
        self.to_unnamed.store(true, Relaxed);
    }

    pub fn export_to(&self, other: &Module) {
        self.to.add(other);
    }

    pub fn is_exported_to(&self, other: &Module) -> bool {
        self.to_all.load(Relaxed) || other.name.is_none() && self.to_unnamed.load(Relaxed) || self.to.contains(other)
    }
}
