//! When and how methods are compiled.

use super::OptionError;
use super::draft::Draft;
use std::ffi::OsStr;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CompilerOptions {
    pub is_enabled: bool,
    /// How many profiled calls make a method hot. The other thresholds are in proportion.
    pub threshold: u32,
    /// Whether compilation is in the background. If not, the thread that finds a method hot waits for it.
    pub in_background: bool,
    pub inlines: bool,
    /// A bit for each [`Pass`].
    disabled_passes: u16,
    pub uses_osr: bool,
    pub logs: bool,
    /// Whether to name compiled code in `/tmp/perf-PID.map`.
    pub writes_perf_map: bool,
    /// Deoptimize every frame at every Nth safepoint.
    pub stress_interval: Option<u32>,
}

/// The optimization passes, which `-XX:DisablePass` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pass {
    Simplify,
    Gvn,
    LoadElimination,
    BranchFolding,
    Dce,
    ScalarReplacement,
    Licm,
    RangeChecks,
    PollElimination,
}

impl Pass {
    /// In the order of the variants.
    pub const ALL: [(Pass, &str); 9] = [
        (Pass::Simplify, "simplify"),
        (Pass::Gvn, "gvn"),
        (Pass::LoadElimination, "load-elimination"),
        (Pass::BranchFolding, "branch-folding"),
        (Pass::Dce, "dce"),
        (Pass::ScalarReplacement, "scalar-replacement"),
        (Pass::Licm, "licm"),
        (Pass::RangeChecks, "range-checks"),
        (Pass::PollElimination, "poll-elimination"),
    ];

    pub fn name(self) -> &'static str {
        Pass::ALL[self as usize].1
    }
}

impl CompilerOptions {
    pub fn runs(&self, pass: Pass) -> bool {
        self.disabled_passes >> pass as u16 & 1 == 0
    }

    pub fn set_runs(&mut self, pass: Pass, runs: bool) {
        self.disabled_passes = self.disabled_passes & !(1 << pass as u16) | u16::from(!runs) << pass as u16;
    }

    /// Whether the IR is verified after each pass: in debug builds, and under `-Xbatch`, which is mostly used for
    /// testing.
    pub fn verifies(&self) -> bool {
        !self.in_background || cfg!(debug_assertions)
    }

    /// How many calls, or iterations of one loop, make a method warm enough to be profiled.
    pub fn warm(&self) -> u32 {
        (self.threshold / 10).max(1)
    }

    /// How many profiled iterations make a loop hot.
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
            disabled_passes: 0,
            uses_osr: true,
            logs: false,
            writes_perf_map: false,
            stress_interval: None,
        }
    }
}

impl Draft {
    pub(super) fn disable_passes(&mut self, names: &OsStr) -> Result<(), OptionError> {
        for name in names.to_string_lossy().split(',') {
            let Some(&(pass, _)) = Pass::ALL.iter().find(|pass| pass.1 == name) else {
                return Err(OptionError::UnknownPass {
                    name: name.into(),
                    known: Pass::ALL.map(|pass| pass.1).join(", "),
                });
            };
            self.options.compiler.set_runs(pass, false);
        }
        Ok(())
    }

    /// `-XX:PrintIR`. It also accepts `Class::method`, the form that the compiler's log prints.
    pub(super) fn print_ir(&mut self, patterns: &OsStr) -> Result<(), OptionError> {
        self.options
            .print_ir
            .extend(patterns.to_string_lossy().split(',').map(|pattern| pattern.replace("::", ".").replace('/', ".")));
        Ok(())
    }
}
