//! Pinning: the arrays whose elements a thread has lent out, and which collections therefore leave where they are.
//!
//! A thread changes its own list, in the Java state, and a collection reads the lists of stopped threads. So a pin takes
//! no lock and no fence, and nothing waits for one. A thread is in a *critical section* while its list is not empty.

use crate::heap::{ObjRef, Root};
use crate::metadata::ARRAY_ELEMENTS;
use crate::thread::Thread;
use std::cell::{Cell, RefCell};

/// The addresses of the arrays, once for each time that they are pinned.
#[derive(Default)]
pub struct Pins {
    /// The innermost, or 0 if there is none.
    last: Cell<usize>,
    /// Whether `earlier` has any. It saves the usual section, of one array, from looking there.
    is_nested: Cell<bool>,
    earlier: RefCell<Vec<usize>>,
}

impl Pins {
    #[inline(never)]
    fn push_earlier(&self, array: usize) {
        self.earlier.borrow_mut().push(array);
        self.is_nested.set(true);
    }

    #[inline(never)]
    fn remove(&self, array: usize) -> bool {
        let mut earlier = self.earlier.borrow_mut();
        if self.last.get() == array {
            self.last.set(earlier.pop().unwrap_or(0));
        } else if let Some(index) = earlier.iter().rposition(|&other| other == array) {
            earlier.swap_remove(index);
        } else {
            return false;
        }
        self.is_nested.set(!earlier.is_empty());
        true
    }
}

impl Thread {
    #[inline(always)]
    pub fn is_in_critical_section(&self) -> bool {
        self.pinned.last.get() != 0
    }

    /// Keeps `array` alive and in place until this thread unpins it. It does nothing for any other object than an
    /// array of primitives, since the collectors do not scan what is pinned.
    #[inline(always)]
    pub fn pin(&self, array: ObjRef) {
        if !array.is_primitive_array() {
            return;
        }
        let outer = self.pinned.last.replace(array.address());
        if outer != 0 {
            self.pinned.push_earlier(outer);
        }
    }

    /// Undoes one [`Thread::pin`] of the array whose elements start at that address. False if there is none.
    #[inline(always)]
    pub fn unpin(&self, elements: usize) -> bool {
        let array = elements.wrapping_sub(ARRAY_ELEMENTS);
        if self.pinned.last.get() == array && !self.pinned.is_nested.get() {
            self.pinned.last.set(0);
            return true;
        }
        self.pinned.remove(array)
    }

    pub(in crate::thread) fn unpin_all(&mut self) {
        self.pinned = Pins::default();
    }

    /// The thread is the current one, or is stopped.
    pub(super) fn for_each_pinned(&self, mut visit: impl FnMut(ObjRef)) {
        let arrays = self.downcall_arrays.iter().filter_map(|slot| slot.get(self));
        arrays.filter(|array| array.is_primitive_array()).for_each(&mut visit);
        let (last, earlier) = (self.pinned.last.get(), self.pinned.earlier.borrow());
        let addresses = earlier.iter().copied().chain((last != 0).then_some(last));
        // SAFETY: each was an object when it was pinned, and no collection has moved it since.
        addresses.map(|address| unsafe { ObjRef::at(address) }).for_each(visit);
    }
}
