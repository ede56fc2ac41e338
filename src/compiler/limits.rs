//! The limits that bound the time and the memory of one compilation. `docs/compiler.md` has the measured results.
//!
//! A compilation that exceeds a limit is tried again without inlining. If that exceeds one too, the method stays
//! interpreted.

/// The bytecode instructions that the builder may translate, counting each copy of an inlined method.
pub const INSTRUCTIONS: usize = 100_000;
/// Past this many instructions nothing more is inlined. Empty methods make no nodes, so the graph's size would not do.
pub const INSTRUCTIONS_WITH_INLINING: usize = 30_000;
pub const NODES: usize = 60_000;
/// A longer block is split, which bounds the work of whatever searches one.
pub const NODES_IN_BLOCK: usize = 400;
/// The values in all frame states together.
pub const FRAME_STATE_VALUES: usize = 250_000;
/// The values that are live in a block, summed over the blocks and their guards. Register allocation grows with this.
pub const LIVE_VALUES: usize = 600_000;
/// The instructions or blocks that the analysis of one method's bytecode may visit. Deep loops and overlapping
/// exception handlers have them visited many times.
pub const FLOW_STEPS: usize = 2_000_000;
/// The nodes of each loop, summed over all loops.
pub const NODES_IN_LOOPS: usize = 1_000_000;

pub const TOO_LARGE: &str = "it is too large";

/// What is left of a limit.
pub struct Budget(usize);

impl Budget {
    pub fn new(limit: usize) -> Budget {
        Budget(limit)
    }

    pub fn spend(&mut self, amount: usize) -> Result<(), &'static str> {
        self.0 = self.0.checked_sub(amount).ok_or(TOO_LARGE)?;
        Ok(())
    }
}
