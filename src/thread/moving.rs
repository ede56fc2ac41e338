//! A collection after which no object is where it was.
//!
//! A full collection slides objects down, and leaves those that are packed already. So the first object of the old
//! generation is an array of ballast, which gets a word shorter each time.

use super::{Local, Thread};
use crate::heap::Collection;
use crate::metadata::ARRAY_LENGTH;

impl Thread {
    /// `ballast` is a `long[]` that nothing else uses. Once that is used up, this is an ordinary full collection.
    /// It does nothing while a critical section is open on this thread.
    pub fn move_every_object(&mut self, ballast: Local) {
        if !self.is_in_critical_section() {
            self.when_movable(|thread, world| {
                let ballast = ballast.get(thread);
                ballast.set::<i32>(ARRAY_LENGTH, (ballast.get::<i32>(ARRAY_LENGTH) - 1).max(0));
                world.collect(Collection::Full, 0, "JNI Crossing");
            });
        }
    }
}
