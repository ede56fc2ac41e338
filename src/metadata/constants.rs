//! The run-time constant pool (JVMS 2.5.5): what each symbolic reference has resolved to.

use super::{Class, ClassRef, ClassVersion, Field, Method, MethodRef, Slot};
use crate::classfile::{Bci, CpIndex};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::collections::hash_map::Entry;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

#[derive(Default)]
pub(super) struct RuntimePool {
    /// An address, with its kind in the two lowest bits; 0 until resolved, or [`FAILED`].
    entries: OnceLock<Box<[AtomicUsize]>>,
    bootstrap_methods: OnceLock<Box<[BootstrapMethod]>>,
    /// The outcome of each call site, and the failure of each entry that is [`FAILED`].
    sites: Mutex<FxHashMap<LinkKey, Result<LinkedSite, Failure>>>,
}

const FAILED: usize = 1;

/// A method handle, and its static arguments.
type BootstrapMethod = (CpIndex, Vec<CpIndex>);

/// What a constant can resolve to.
pub trait Resolved: 'static {
    const TAG: usize;
}

impl Resolved for Class {
    const TAG: usize = 0;
}

impl Resolved for Field {
    const TAG: usize = 1;
}

impl Resolved for Method {
    const TAG: usize = 2;
}

/// A root that holds a string, a method type, a method handle or a (boxed) dynamic constant.
impl Resolved for Slot {
    const TAG: usize = 3;
}

/// Something that links once, and must fail the same way every time if it fails (JVMS 5.4.3).
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum LinkKey {
    Constant(CpIndex),
    /// Each `invokedynamic` instruction links separately.
    Instruction {
        method: u16,
        bci: Bci,
    },
}

/// What is kept of the `LinkageError` that a resolution failed with.
#[derive(Clone, Copy)]
pub struct Failure {
    pub error: KeptThrowable,
    pub cause: Option<KeptThrowable>,
}

#[derive(Clone, Copy)]
pub enum KeptThrowable {
    /// Enough to construct an equal one. Keeping the original would keep the classes in its stack trace loaded.
    Summary { class: ClassRef, message: &'static Slot },
    /// One that the VM does not know how to construct.
    Whole(&'static Slot),
}

/// The method that stands for a dynamic call site or a method-handle call, and its extra last argument.
#[derive(Clone, Copy)]
pub struct LinkedSite {
    pub method: MethodRef,
    pub appendix: Option<&'static Slot>,
}

impl ClassVersion {
    fn entry(&self, index: CpIndex) -> Option<&AtomicUsize> {
        let empty = || (0..self.file.pool.count()).map(|_| AtomicUsize::new(0)).collect();
        self.constants.entries.get_or_init(empty).get(usize::from(index.0))
    }

    #[inline]
    pub fn resolved<T: Resolved>(&self, index: CpIndex) -> Option<&'static T> {
        let entry = self.constants.entries.get()?.get(usize::from(index.0))?.load(Acquire);
        // SAFETY: `settle` stored a `&'static T` under this tag.
        (entry > FAILED && entry & 3 == T::TAG).then(|| unsafe { &*((entry & !3) as *const T) })
    }

    /// Records a resolution. Returns the winning value, which is another thread's if that was first.
    pub fn settle<T: Resolved>(&self, index: CpIndex, value: &'static T) -> &'static T {
        if let Some(entry) = self.entry(index) {
            let _ = entry.compare_exchange(0, std::ptr::from_ref(value).expose_provenance() | T::TAG, AcqRel, Acquire);
        }
        self.resolved(index).unwrap_or(value)
    }

    /// How the constant's resolution failed, if it has.
    #[inline]
    pub fn failure(&self, index: CpIndex) -> Option<Failure> {
        let entry = self.constants.entries.get()?.get(usize::from(index.0))?.load(Acquire);
        if entry == FAILED { self.linked(LinkKey::Constant(index))?.err() } else { None }
    }

    /// False if another thread has already settled the constant, one way or the other.
    pub fn record_failure(&self, index: CpIndex, failure: Failure) -> bool {
        // Lock first, so that a thread that sees `FAILED` also finds the failure.
        let mut sites = self.constants.sites.lock();
        let is_first =
            self.entry(index).is_some_and(|entry| entry.compare_exchange(0, FAILED, AcqRel, Acquire).is_ok());
        if is_first {
            sites.insert(LinkKey::Constant(index), Err(failure));
        }
        is_first
    }

    /// The handle and the arguments of a row of the `BootstrapMethods` attribute.
    pub fn bootstrap_method(&self, row: u16) -> Option<&BootstrapMethod> {
        let read = || self.file.attributes.bootstrap_methods(&self.file.pool).collect();
        self.constants.bootstrap_methods.get_or_init(read).get(usize::from(row))
    }

    pub fn linked(&self, key: LinkKey) -> Option<Result<LinkedSite, Failure>> {
        self.constants.sites.lock().get(&key).copied()
    }

    /// Records how `key` linked, unless another thread was first: then it gives that outcome.
    pub fn record_link(
        &self,
        key: LinkKey,
        outcome: Result<LinkedSite, Failure>,
    ) -> Option<Result<LinkedSite, Failure>> {
        match self.constants.sites.lock().entry(key) {
            Entry::Occupied(earlier) => Some(*earlier.get()),
            Entry::Vacant(place) => {
                place.insert(outcome);
                None
            }
        }
    }
}
