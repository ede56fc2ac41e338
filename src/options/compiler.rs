//! When and how methods are compiled.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CompilerOptions {
    pub is_enabled: bool,
    /// How many profiled calls make a method hot. The other thresholds are in proportion.
    pub threshold: u32,
    /// Whether the thread that finds a method hot goes on while it is compiled.
    pub in_background: bool,
    pub inlines: bool,
    pub removes_allocations: bool,
    pub enters_loops: bool,
    pub logs: bool,
    /// Whether to name compiled code in `/tmp/perf-PID.map`.
    pub writes_perf_map: bool,
    /// Whether the embedder may give a method a new body while compiled code is running.
    pub allows_rebinding: bool,
}

impl CompilerOptions {
    /// How many calls, or rounds of one loop, make a method warm enough to be profiled.
    pub fn warm(&self) -> u32 {
        (self.threshold / 10).max(1)
    }

    /// How many profiled rounds make a loop hot.
    pub fn iterations(&self) -> u32 {
        self.threshold.saturating_mul(4)
    }
}

impl Default for CompilerOptions {
    fn default() -> CompilerOptions {
        CompilerOptions {
            is_enabled: cfg!(feature = "compiler"),
            threshold: 2500,
            in_background: true,
            inlines: true,
            removes_allocations: true,
            enters_loops: true,
            logs: false,
            writes_perf_map: false,
            allows_rebinding: false,
        }
    }
}
