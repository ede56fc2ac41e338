//! Versions of a class. Redefinition gives a class a new file, and so new method bodies and a new constant pool.
//!
//! - A class's first version is its own record, and its own [`Method`]s are their first bodies. They stay the methods'
//!   identities: vtables, resolved constants, reflection and IDs name only those.
//! - Each later version is a record of its own, with no fields or vtable, in an arena of its own. It is unloaded like a
//!   hidden class, once it is not the newest and no frame, stack trace or compiled code keeps its mirror.
//! - A body never changes. [`super::Code`] points at one, so a running frame keeps its bytecode, constants and profile.

use super::annotation_pool::AnnotationPool;
use super::{Class, ClassRef, Code, Method, MethodRef, Slot};
use crate::classfile::ConstantPool;
use crate::classfile::equivalence::is_equivalent;
use std::fmt;
use std::ops::Deref;
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Release};

/// What a constant-pool index is relative to. It dereferences to the version's record, whose `file`, `arena` and `methods`
/// are the version's own, and whose name, flags, loader and module are the class's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct ClassVersion(pub(super) ClassRef);

/// A class's link to its newest version, if it has been redefined.
#[derive(Default)]
pub(super) struct Newest {
    record: AtomicPtr<Class>,
    /// Holds that record's mirror.
    root: OnceLock<&'static Slot>,
    pub annotation_pool: OnceLock<Box<AnnotationPool>>,
}

impl ClassVersion {
    #[inline]
    pub fn class(self) -> ClassRef {
        self.0.redefines.unwrap_or(self.0)
    }

    /// The version stays loaded for as long as this record's mirror is reachable. Java never sees a later version's mirror.
    #[inline]
    pub fn record(self) -> ClassRef {
        self.0
    }

    #[inline]
    pub fn pool(self) -> &'static ConstantPool<'static> {
        &self.0.file.pool
    }

    #[inline]
    pub fn is_first(self) -> bool {
        self.0.redefines.is_none()
    }

    /// Makes this its class's newest version. The world must be stopped, and the caller must invalidate compiled code and
    /// redirect the interpreter's calls before it resumes.
    pub fn make_newest(self) {
        let class = self.class();
        class.newest.root.get_or_init(|| class.arena.add_root(Default::default())).store(self.mirror.load());
        class.newest.record.store(std::ptr::from_ref(self.0).cast_mut(), Release);
        for method in class.methods.iter().filter(|method| !method.is_native()) {
            method.set_entry(0);
        }
        super::assumptions::raise_broken_flag();
    }
}

impl Deref for ClassVersion {
    type Target = Class;

    #[inline]
    fn deref(&self) -> &Class {
        self.0
    }
}

impl fmt::Display for ClassVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.class().fmt(f)
    }
}

impl Class {
    /// The version that this record is: the first, unless it `redefines` a class.
    pub fn first_version(&'static self) -> ClassVersion {
        ClassVersion(self)
    }

    /// Good until the next safepoint, unless the caller keeps it loaded.
    #[inline]
    pub fn newest_version(&'static self) -> ClassVersion {
        // SAFETY: the class's root keeps that version loaded.
        ClassVersion(unsafe { self.newest.record.load(Acquire).as_ref() }.unwrap_or(self))
    }
}

impl Method {
    /// The method that this is a body of.
    #[inline]
    pub fn original(&'static self) -> MethodRef {
        if self.version().is_first() { self } else { &self.holder().methods[usize::from(self.index)] }
    }

    /// The body in the newest version. Good until the next safepoint, unless the caller keeps that loaded.
    #[inline]
    pub fn newest(&'static self) -> MethodRef {
        let newest = self.holder().newest_version();
        if newest == self.version() { self } else { &newest.0.methods[usize::from(self.index)] }
    }

    /// The code that a call ends up in, if there is any yet. Good for as long as [`Method::newest`].
    pub fn running_code(&'static self) -> Option<&'static Code> {
        self.code().filter(|code| code.frame.is_native || !self.is_superseded()).or_else(|| self.newest().code())
    }

    /// Whether it is superseded by a body with different code.
    pub fn is_obsolete(&'static self) -> bool {
        let file = |body: MethodRef| &body.version().record().file;
        let newest = self.newest();
        self.is_superseded()
            && self
                .bytecode()
                .zip(newest.bytecode())
                .is_some_and(|(old, new)| !is_equivalent((file(self), old), (file(newest), new)))
    }

    /// Whether calls run a later body than this. A method without bytecode keeps its first, and with it its binding.
    #[inline]
    pub fn is_superseded(&self) -> bool {
        self.holder().newest_version() != self.version() && !self.is_native() && !self.is_abstract()
    }
}
