//! A collection that moves every object, with which the JNI checker exposes C code that keeps an object's address.
//!
//! A full collection slides objects down, and does not move those that are compacted already. So the first object of
//! the old generation is a filler array. Shortening it by a word makes all the others move, up to any pinned array.

use crate::classfile::Type;
use crate::heap::{Collection, Fill, ObjRef, Placement, heap};
use crate::metadata::{ARRAY_LENGTH, ClassRef};
use crate::thread::{Local, Thread, Throws};

impl Thread {
    /// Allocates the filler, which has to be the heap's first object: the heap must be empty, and this the only thread.
    /// `class` returns the class `long[]`. Creating that allocates too, so it is called after the filler's memory has
    /// been taken, and the header is written last.
    pub fn new_filler(&mut self, words: usize, class: impl FnOnce(&mut Thread) -> Throws<ClassRef>) -> Throws<Local> {
        let address =
            heap().allocate(&self.tlab, ObjRef::array_bytes(Type::Long, words), Placement::Reserve, Fill::Zeros);
        let class = self.with_reserve(class)?;
        // SAFETY: it was allocated with this size, and the reserve has kept any collection from running since.
        Ok(self.local(unsafe { ObjRef::initialize(address.expect("the heap is empty"), class.id, Some(words as u32)) }))
    }

    /// Shortens `filler`, from [`Thread::new_filler`], and runs a full collection. Once its length is 0, this is an
    /// ordinary full collection. Pinned arrays stay where they are.
    pub fn move_every_object(&mut self, filler: Local) {
        self.stop_world(|thread, world| {
            let filler = filler.get(thread);
            filler.set::<i32>(ARRAY_LENGTH, (filler.get::<i32>(ARRAY_LENGTH) - 1).max(0));
            world.collect(Collection::Full, 0, "JNI Crossing");
        });
    }
}
