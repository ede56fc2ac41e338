//! A bound on the verifier's time and memory. A few kilobytes of class file can describe billions of frame slots.

use super::Result;

/// Steps that a class may take: about a second's worth, and more for each byte of its code. A step is one look at a
/// slot or an exception handler.
const STEPS: usize = 1 << 28;
const STEPS_PER_BYTE: usize = 256;
/// The cost of a slot that stays in memory until the method has been verified.
const STEPS_PER_KEPT_SLOT: usize = 8;

pub struct Budget(usize);

impl Budget {
    pub fn new() -> Budget {
        Budget(STEPS)
    }

    /// Adds the allowance for one method. Unspent steps are capped, so many small methods cannot pay for a huge one.
    pub fn grant(&mut self, code_length: usize) {
        self.0 = self.0.min(STEPS) + STEPS_PER_BYTE * code_length;
    }

    #[inline]
    pub fn spend(&mut self, steps: usize) -> Result {
        require!(steps <= self.0, "Method is too complex to verify");
        self.0 -= steps;
        Ok(())
    }

    pub fn keep(&mut self, slots: usize) -> Result {
        self.spend(STEPS_PER_KEPT_SLOT * slots)
    }
}
