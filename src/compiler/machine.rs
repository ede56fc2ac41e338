//! Running Cranelift, and reading from its output where the calls and their roots are.

use super::ir::Graph;
use super::lower::{self, Lowered, Purpose};
use super::passes::Loops;
use crate::arch::code_space::{self, Placed};
use crate::metadata::compiled::{CallSite, Tables};
use crate::thread::JvmStack;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CompiledCode, Context};

/// What this processor has instructions for.
pub struct Target {
    pub can_round: bool,
    pub can_fuse: bool,
}

pub struct Machine {
    pub target: Target,
    isa: OwnedTargetIsa,
    context: Context,
}

impl Machine {
    /// `None` where the system denies executable memory.
    pub fn new() -> Option<Machine> {
        code_space::reserve().ok()?;
        let mut flags = settings::builder();
        let verifies = if cfg!(debug_assertions) { "true" } else { "false" };
        let choices = [
            ("opt_level", "none"),
            ("enable_pinned_reg", "true"),
            ("preserve_frame_pointers", "true"),
            ("unwind_info", "false"),
            ("enable_verifier", verifies),
        ];
        choices.into_iter().try_for_each(|(name, value)| flags.set(name, value)).ok()?;
        let isa = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
        let target = Target { can_round: isa.has_round(), can_fuse: isa.has_native_fma() };
        Some(Machine { target, isa, context: Context::new() })
    }

    pub fn generate(
        &mut self,
        graph: &Graph,
        loops: &Loops,
        purpose: &Purpose,
    ) -> Result<(Placed, Tables), &'static str> {
        self.context.clear();
        let lowered = lower::lower(graph, loops, purpose, &mut self.context.func)?;
        let code = match self.context.compile(&*self.isa, &mut ControlPlane::default()) {
            Ok(code) => code,
            Err(error) if cfg!(debug_assertions) => panic!("{:?}\n{}", error.inner, error.func),
            Err(_) => return Err("Cranelift has refused it"),
        };
        if !code.buffer.relocs().is_empty() {
            return Err("it needs an instruction that this processor lacks");
        }
        let tables = describe_calls(code, lowered)?;
        Ok((Placed::new(code.code_buffer()).map_err(|_| "there is no room for more code")?, tables))
    }
}

fn describe_calls(code: &CompiledCode, Lowered { mut tables, calls, .. }: Lowered) -> Result<Tables, &'static str> {
    let layout =
        code.buffer.frame_layout().filter(|layout| layout.frame_to_fp_offset as usize <= JvmStack::COMPILED_FRAME);
    let layout = layout.ok_or("its frame is too large")?;
    for located in code.buffer.get_srclocs_sorted().iter().filter(|located| !located.loc.is_default()) {
        let (call, first) = (&calls[located.loc.bits() as usize], tables.roots.len() as u32);
        let below =
            |&(slot, offset): &(_, u32)| (layout.frame_to_fp_offset - layout.stackslots[slot].offset - offset) as u16;
        tables.roots.extend(call.roots.iter().map(below));
        tables.calls.push(CallSite {
            offset: located.start,
            scope: call.scope,
            roots: first..tables.roots.len() as u32,
        });
    }
    tables.shrink();
    Ok(tables)
}
