//! Memory for the copies of strings and arrays that C borrows.
//!
//! - A loan is always from `malloc`, so it can be given back on any thread, and C that calls `free` on it survives.
//! - A thread lends one buffer of its own again and again, which saves a third of `crossing/array-elements`.
//! - That buffer may be freed behind the thread's back, and its address come round as another loan. So every loan
//!   whose address is aligned like such a buffer is as large as one.

use std::ffi::c_void;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr};

const OWN_BYTES: usize = 4000;
const OWN_ALIGNMENT: usize = 1024;

/// Atomic, because C can get away with another thread's `JNIEnv` when it gives a string back.
#[derive(Default)]
pub struct Loans {
    own: AtomicPtr<c_void>,
    is_at_home: AtomicBool,
}

/// ASan and valgrind give not a byte more than was asked for. They can only watch loans that begin and end with them.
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
        if bytes <= OWN_BYTES && self.is_at_home.load(Relaxed) {
            self.is_at_home.store(false, Relaxed);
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
            self.is_at_home.store(true, Relaxed);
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
