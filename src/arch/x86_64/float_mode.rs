//! How a thread rounds, whether it flushes tiny numbers to zero, and which faults it traps. Java needs the standard mode,
//! but C may be in another: a library built with `-Ofast` sets one as it loads.

use std::arch::asm;
use std::mem::MaybeUninit;

/// The control bits of `MXCSR`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct FloatMode(u32);

impl FloatMode {
    pub const STANDARD_BITS: u32 = 0x1f80;
    pub const STANDARD: FloatMode = FloatMode(FloatMode::STANDARD_BITS);
    /// The control bits. The others are sticky exception flags.
    pub const MASK: u32 = 0xffc0;

    #[inline(always)]
    pub fn current() -> FloatMode {
        let mut word = MaybeUninit::<u32>::uninit();
        // SAFETY: the instruction fills the word.
        unsafe {
            asm!("stmxcsr [{}]", in(reg) word.as_mut_ptr(), options(nostack, preserves_flags));
            FloatMode(word.assume_init() & FloatMode::MASK)
        }
    }

    /// Changes to the standard mode, and gives the one that the thread had.
    #[inline(always)]
    pub fn enter() -> FloatMode {
        let callers = FloatMode::current();
        if callers != FloatMode::STANDARD {
            FloatMode::STANDARD.set();
        }
        callers
    }

    /// Undoes the [`FloatMode::enter`] that gave this.
    #[inline(always)]
    pub fn leave(self) {
        if self != FloatMode::STANDARD {
            self.set();
        }
    }

    #[cold]
    #[inline(never)]
    pub fn set(self) {
        // SAFETY: a mode is the standard one, or one that C had already chosen for this thread.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &self.0, options(nostack, readonly)) };
    }
}
