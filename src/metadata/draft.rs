//! A class that is complete but belongs to no arena yet, so that a definition that fails leaves nothing behind.

use super::{Arena, Class, ClassRef, Ref};
use std::ops::Deref;

/// Dropping it frees the class and its ID.
pub struct Draft(Option<Box<Class>>);

impl Draft {
    /// The class has an ID.
    pub(super) fn new(class: Box<Class>) -> Draft {
        Draft(Some(class))
    }

    /// The class, at the address that it will keep.
    ///
    /// # Safety
    /// If the draft is dropped, nothing that was given the result uses it afterwards. A mirror uses its class even when
    /// it is garbage, so a draft that has one must be committed before the next safepoint.
    pub unsafe fn class(&self) -> ClassRef {
        // SAFETY: the caller's promise.
        unsafe { &*std::ptr::from_ref::<Class>(self) }
    }

    /// Hands the class to the arena of its loader or, for an array class, of its component.
    /// `mirror` is old, or null while `java.lang.Class` has yet to load.
    pub fn commit(self, mirror: Ref) -> ClassRef {
        let arena = self.arena;
        self.commit_to(arena, mirror)
    }

    /// As [`Draft::commit`], but to an arena of its own, which is unloaded once nothing reaches the mirror.
    pub fn commit_alone(self, mirror: Ref) -> ClassRef {
        let class = self.commit_to(Arena::new(), mirror);
        class.arena.set_pinned(false);
        class
    }

    fn commit_to(mut self, arena: &'static Arena, mirror: Ref) -> ClassRef {
        let mut class = self.0.take().expect("a draft has its class until it is committed");
        class.arena = arena;
        class.mirror = arena.add_root(Ref::NULL);
        class.mirror.store(mirror);
        arena.own_class(class)
    }
}

impl Deref for Draft {
    type Target = Class;

    fn deref(&self) -> &Class {
        self.0.as_ref().expect("a draft has its class until it is committed")
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        if let Some(class) = &self.0 {
            class.id.give_back();
        }
    }
}
