//! Memory for the copies of strings and arrays that C borrows.
//!
//! - A *loan* is such a copy. It always comes from `malloc`, so it can be released on any thread, and C that wrongly
//!   calls `free` on it survives.
//! - Each thread caches one buffer and reuses it for small loans, which saves a third of `crossing/array-elements`.
//! - That buffer may be freed without its thread knowing, and `malloc` may return the same address for another loan,
//!   which the thread would then take for its buffer.
//!   So any loan with the buffer's alignment is made at least as large.

use std::ffi::c_void;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr};

const OWN_BYTES: usize = 4000;
const OWN_ALIGNMENT: usize = 1024;

/// The thread's cached buffer. The fields are atomic, because C may release a string through another thread's `JNIEnv`.
#[derive(Default)]
pub struct Loans {
    own: AtomicPtr<c_void>,
    is_free: AtomicBool,
}

/// Whether `malloc` is ASan's or valgrind's, which give exactly the size asked for. Then no buffer is cached, since
/// they can only check a loan that is a whole allocation.
static IS_MALLOC_CHECKED: LazyLock<bool> = LazyLock::new(|| {
    // SAFETY: the block is from `malloc`, and is freed once.
    unsafe {
        let block = libc::malloc(1);
        let is_exact = libc::malloc_usable_size(block) == 1;
        libc::free(block);
        is_exact
    }
});

impl Loans {
    /// Room for `count` values. `None` if there is no memory.
    #[inline(always)]
    pub fn lend<T>(&self, count: usize) -> Option<*mut T> {
        let bytes = count * size_of::<T>();
        if bytes <= OWN_BYTES && self.is_free.load(Relaxed) {
            self.is_free.store(false, Relaxed);
            return Some(self.own.load(Relaxed).cast());
        }
        Some(self.allocate(bytes).cast::<T>()).filter(|memory| !memory.is_null())
    }

    #[inline(never)]
    fn allocate(&self, bytes: usize) -> *mut c_void {
        let mut memory = std::ptr::null_mut();
        // SAFETY: what is freed has just been allocated, and the rest has no preconditions.
        unsafe {
            if bytes <= OWN_BYTES && self.own.load(Relaxed).is_null() && !*IS_MALLOC_CHECKED {
                libc::posix_memalign(&mut memory, OWN_ALIGNMENT, OWN_BYTES);
                self.own.store(memory, Relaxed);
                return memory;
            }
            memory = libc::malloc(bytes);
            if memory.addr().is_multiple_of(OWN_ALIGNMENT) && bytes < OWN_BYTES && !*IS_MALLOC_CHECKED {
                libc::free(memory);
                memory = libc::malloc(OWN_BYTES);
            }
        }
        memory
    }

    /// # Safety
    /// `memory` is null, or from [`Loans::lend`] on any thread and not used afterwards.
    #[inline(always)]
    pub unsafe fn take_back(&self, memory: *mut c_void) {
        if memory == self.own.load(Relaxed) && !memory.is_null() {
            self.is_free.store(true, Relaxed);
        } else {
            // SAFETY: the caller's promise.
            unsafe { libc::free(memory) };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn loans_are_large_enough_and_apart_whoever_takes_them_back() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let (lenders, mut open) = ([Loans::default(), Loans::default()], Vec::new());
            for _ in 0..200 {
                let (loans, bytes) = (&lenders[random.usize(..2)], 1 + (random.usize(..6000) >> random.u32(..8)));
                if open.is_empty() || random.bool() {
                    let loan = loans.lend::<u8>(bytes).expect("memory").cast();
                    // SAFETY: a loan is from `malloc`.
                    assert!(unsafe { libc::malloc_usable_size(loan) } >= bytes && !open.contains(&loan));
                    open.push(loan);
                } else {
                    // SAFETY: lent above, and now forgotten.
                    unsafe { loans.take_back(open.swap_remove(random.usize(..open.len()))) };
                }
            }
        }
    }
}
