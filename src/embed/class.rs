//! References to classes.
#![forbid(unsafe_code)]

use super::error::Attempt;
use super::{Object, lookup};
use crate::metadata::ClassRef;
use crate::mirror::class::mirror;
use crate::thread::Thread;
use std::fmt;
use std::ops::Deref;

/// A class, which stays loaded while this exists. It is also the [`Object`] of its `java.lang.Class`.
///
/// `Display` gives its name as `Class.getName` does.
#[derive(Clone)]
pub struct Class {
    mirror: Object,
    record: ClassRef,
}

impl Class {
    pub(super) fn new(thread: &Thread, record: ClassRef) -> Class {
        Class { mirror: Object::new(thread, mirror(record).get(thread)), record }
    }

    pub(super) fn record(&self) -> ClassRef {
        self.record
    }
}

impl Deref for Class {
    type Target = Object;

    fn deref(&self) -> &Object {
        &self.mirror
    }
}

impl PartialEq for Class {
    fn eq(&self, other: &Class) -> bool {
        self.record == other.record
    }
}

impl Eq for Class {}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.record.fmt(f)
    }
}

impl fmt::Debug for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Class({self})")
    }
}

/// A [`Class`], or the name of one that the system class loader finds: `java.util.Map$Entry`, `int`, `byte[]`.
pub trait AsClass {
    /// The result stays loaded while `self` is borrowed.
    #[doc(hidden)]
    fn resolve(&self, thread: &mut Thread) -> Attempt<ClassRef>;
}

impl AsClass for str {
    fn resolve(&self, thread: &mut Thread) -> Attempt<ClassRef> {
        lookup::class(thread, self)
    }
}

impl AsClass for String {
    fn resolve(&self, thread: &mut Thread) -> Attempt<ClassRef> {
        lookup::class(thread, self)
    }
}

impl AsClass for Class {
    fn resolve(&self, _: &mut Thread) -> Attempt<ClassRef> {
        Ok(self.record)
    }
}

impl<T: AsClass + ?Sized> AsClass for &T {
    fn resolve(&self, thread: &mut Thread) -> Attempt<ClassRef> {
        T::resolve(self, thread)
    }
}
