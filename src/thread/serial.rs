//! Catching a use of a `Local` after its scope has ended, which its type cannot prevent.
//!
//! In a debug build each slot for locals has a serial number, which changes when the slot is given out and when its
//! segment ends. A `Local` remembers the number that it was made with. In a release build all of this is empty.

#[cfg(debug_assertions)]
pub(super) use checked::{Serial, Serials};
#[cfg(not(debug_assertions))]
pub(super) use unchecked::{Serial, Serials};

#[cfg(debug_assertions)]
mod checked {
    use crate::metadata::Slot;
    use crate::thread::locals::CHUNK_BYTES;
    use std::cell::Cell;

    /// 0 for a slot that is not in a chunk, such as a frame's register.
    #[derive(Clone, Copy, Debug, Default)]
    pub struct Serial(u32);

    /// Follows a chunk's slots in memory, so that each slot's number is `CHUNK_BYTES` above it.
    pub struct Serials(
        #[expect(dead_code, reason = "reached by address")] [Cell<u32>; CHUNK_BYTES / size_of::<Slot>()],
    );

    impl Serials {
        pub fn new() -> Serials {
            Serials([const { Cell::new(0) }; _])
        }
    }

    impl Serial {
        /// Gives the slot a new number, which makes every earlier `Local` for it stale.
        ///
        /// # Safety
        /// The slot is in one of the current thread's chunks.
        pub unsafe fn renew(slot: &Slot) -> Serial {
            let number = (slot.address() + CHUNK_BYTES) as *mut u32;
            // SAFETY: the caller's promise.
            unsafe {
                *number = (*number).wrapping_add(1).max(1);
                Serial(*number)
            }
        }

        /// # Safety
        /// This is the default, or came from [`Serial::renew`] for that slot.
        pub unsafe fn check(self, slot: &Slot) {
            // SAFETY: the caller's promise.
            let is_current = self.0 == 0 || self.0 == unsafe { *((slot.address() + CHUNK_BYTES) as *const u32) };
            assert!(is_current, "a local is used after its scope has ended");
        }
    }
}

#[cfg(not(debug_assertions))]
mod unchecked {
    use crate::metadata::Slot;

    #[derive(Clone, Copy, Debug, Default)]
    pub struct Serial(());

    pub struct Serials;

    impl Serials {
        pub fn new() -> Serials {
            Serials
        }
    }

    impl Serial {
        #[inline(always)]
        pub unsafe fn renew(_: &Slot) -> Serial {
            Serial(())
        }

        #[inline(always)]
        pub unsafe fn check(self, _: &Slot) {}
    }
}
