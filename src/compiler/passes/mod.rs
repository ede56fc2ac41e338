//! The optimization passes, and their order.
//!
//! The builder applies constant folding, value numbering, load elimination and branch folding as it adds each node,
//! because inlining needs their results. It shares their tables with the passes here, which find what shows only later.

mod branch_folding;
mod counted_loops;
mod dce;
mod gvn;
mod licm;
mod load_elimination;
mod loops;
mod poll_elimination;
mod range_checks;
mod scalar_replacement;
mod simplify;

use super::ir::{Graph, Op};
use super::report::Observer;
use crate::metadata::debugging::is_debuggable;
use crate::options::Pass;
use crate::settings::options;
pub use branch_folding::{KnownConditions, Proof};
pub use gvn::ValueTable;
pub use load_elimination::AvailableValues;
pub use loops::{Loop, Loops};

/// How many of the newest entries a lookup searches, in the lists of known values, conditions and types. An entry
/// applies only if its block dominates. Most of a long list comes from other branches, and searching all of it would
/// take quadratic time.
pub const RECENT: usize = 24;

/// Scalar replacement is repeated, since removing an object can stop the objects in its fields from escaping.
const MAX_SCALAR_REPLACEMENTS: usize = 8;
const MAX_CLEAN_UPS: usize = 3;

/// Whether a pass has changed the graph, or why the compilation is given up.
type Changed = Result<bool, &'static str>;

struct Pipeline<'a> {
    graph: &'a mut Graph,
    observer: &'a mut Observer,
}

pub fn optimize(graph: &mut Graph, observer: &mut Observer) -> Result<(), &'static str> {
    let mut pipeline = Pipeline { graph, observer };
    pipeline.clean_up()?;
    for _ in 0..MAX_SCALAR_REPLACEMENTS {
        // A debugger may ask for any object that is in a local variable.
        if is_debuggable() || !pipeline.run(Pass::ScalarReplacement)? {
            break;
        }
        pipeline.clean_up()?;
    }
    pipeline.run(Pass::Licm)?;
    if pipeline.run(Pass::RangeChecks)? | pipeline.run(Pass::PollElimination)? {
        // The new guards may be invariant in an outer loop. And once a loop has no poll, the check that a memory
        // session is open can be hoisted out of it.
        pipeline.run(Pass::Licm)?;
    }
    for block in pipeline.graph.blocks.values_mut() {
        block.nodes.retain(|&node| pipeline.graph.nodes[node].op != Op::Preheader);
    }
    pipeline.run(Pass::Dce)?;
    observer.after("all passes", graph, true);
    Ok(())
}

impl Pipeline<'_> {
    fn clean_up(&mut self) -> Changed {
        for _ in 0..MAX_CLEAN_UPS {
            self.run(Pass::Simplify)?;
            self.run(Pass::Gvn)?;
            if !(self.run(Pass::LoadElimination)? | self.run(Pass::BranchFolding)?) {
                break;
            }
        }
        self.run(Pass::Dce)
    }

    fn run(&mut self, pass: Pass) -> Changed {
        if !options().compiler.runs(pass) {
            return Ok(false);
        }
        let graph = &mut *self.graph;
        let has_changed = match pass {
            Pass::Simplify => simplify::run(graph),
            Pass::Gvn => gvn::run(graph),
            Pass::LoadElimination => load_elimination::run(graph),
            Pass::BranchFolding => branch_folding::run(graph),
            Pass::Dce => dce::run(graph),
            Pass::ScalarReplacement => scalar_replacement::run(graph)?,
            Pass::Licm => licm::run(graph)?,
            Pass::RangeChecks => range_checks::run(graph)?,
            Pass::PollElimination => poll_elimination::run(graph)?,
        };
        self.observer.after(pass.name(), graph, has_changed);
        Ok(has_changed)
    }
}
