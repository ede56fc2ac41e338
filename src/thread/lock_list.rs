//! The monitors that a thread holds, in the order that it entered them. Compiled code pushes and pops entries itself.

use crate::metadata::{Ref, Slot};
use std::cell::{Cell, UnsafeCell};

/// Only the owner uses the list, or whoever has stopped it.
pub(super) struct LockList {
    /// The next free entry. `end` is the end of the buffer.
    pub top: Cell<*mut Held>,
    pub end: Cell<*mut Held>,
    /// The buffer. Its first entry is a null sentinel, so that there is always one below the top.
    room: UnsafeCell<Vec<Held>>,
}

#[derive(Default)]
#[repr(C)]
pub(super) struct Held {
    object: Slot,
    /// 1 in the oldest entry for its object. Removing that entry unlocks the object.
    is_outermost: u32,
}

impl Default for LockList {
    fn default() -> LockList {
        let mut room: Vec<Held> = std::iter::repeat_with(Held::default).take(8).collect();
        let all = room.as_mut_ptr_range();
        LockList { top: all.start.wrapping_add(1).into(), end: all.end.into(), room: room.into() }
    }
}

impl LockList {
    #[inline(always)]
    fn entries(&self) -> &[Held] {
        // SAFETY: `top` is in the buffer, past the sentinel.
        unsafe {
            let first = (*self.room.get()).as_ptr().add(1);
            std::slice::from_raw_parts(first, self.top.get().offset_from_unsigned(first))
        }
    }

    #[inline(always)]
    pub fn push(&self, object: Ref, is_outermost: bool) {
        if self.top == self.end {
            self.grow();
        }
        // SAFETY: the top is a free entry.
        let held = unsafe { &mut *self.top.replace(self.top.get().add(1)) };
        held.object.store(object);
        held.is_outermost = is_outermost.into();
    }

    #[cold]
    fn grow(&self) {
        // SAFETY: nothing else borrows the buffer.
        let room = unsafe { &mut *self.room.get() };
        let used = room.len();
        room.resize_with(2 * used, Held::default);
        self.top.set(room.as_mut_ptr().wrapping_add(used));
        self.end.set(room.as_mut_ptr_range().end);
    }

    /// Removes the object's newest entry, and returns whether that was its outermost. `None` if it has no entry.
    #[inline(always)]
    pub fn remove(&self, object: Ref) -> Option<bool> {
        let entries = self.entries();
        let index = entries.iter().rposition(|held| held.object.load() == object)?;
        let is_outermost = entries[index].is_outermost != 0;
        let later = entries.len() - 1 - index;
        // SAFETY: `later` entries follow the removed one, and each moves down by one.
        unsafe {
            self.top.set(self.top.get().sub(1));
            if later != 0 {
                self.top.get().sub(later).copy_from(self.top.get().sub(later - 1), later);
            }
        }
        Some(is_outermost)
    }

    pub fn count(&self) -> u32 {
        self.entries().len() as u32
    }

    pub fn swap(&self, other: &LockList) {
        self.top.swap(&other.top);
        self.end.swap(&other.end);
        // SAFETY: nothing else borrows either buffer.
        unsafe { self.room.get().swap(other.room.get()) };
    }

    #[inline(always)]
    pub fn slots(&self) -> impl DoubleEndedIterator<Item = &Slot> {
        self.entries().iter().map(|held| &held.object)
    }
}
