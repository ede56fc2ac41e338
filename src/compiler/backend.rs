//! Running Cranelift, and completing the code's tables from its output.

use super::ir::Graph;
use super::lower::{self, CodeInfo, Lowered};
use super::passes::Loops;
use super::report::Observer;
use crate::arch::code_space::CodeAllocation;
use crate::arch::machine_code::{self, InlineCall};
use crate::metadata::compiled::{CallSite, FrameMap, Tables};
use crate::settings::options;
use crate::thread::{JvmStack, bridge, call_out};
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CodegenError, CompileError, CompiledCode, Context};

const CACHE_LINE: usize = 64;

/// What this processor has instructions for.
pub struct Target {
    pub can_round: bool,
    pub can_fuse: bool,
}

pub struct Backend {
    pub target: Target,
    isa: OwnedTargetIsa,
    context: Context,
}

impl Backend {
    /// `None` if Cranelift does not know the processor.
    pub fn new() -> Option<Backend> {
        let mut flags = settings::builder();
        let verifies = if options().compiler.verifies() { "true" } else { "false" };
        let choices = [
            ("opt_level", "none"),
            ("enable_pinned_reg", "true"),
            ("preserve_frame_pointers", "true"),
            // The unwind information tells where the prologue stores the callee-saved registers.
            ("unwind_info", "true"),
            ("enable_verifier", verifies),
        ];
        choices.into_iter().try_for_each(|(name, value)| flags.set(name, value)).ok()?;
        let isa = cranelift_native::builder().ok()?.finish(settings::Flags::new(flags)).ok()?;
        let target = Target { can_round: isa.has_round(), can_fuse: isa.has_native_fma() };
        Some(Backend { target, isa, context: Context::new() })
    }

    pub fn generate(
        &mut self,
        graph: &Graph,
        info: &CodeInfo,
        observer: &mut Observer,
    ) -> Result<(CodeAllocation, Tables), &'static str> {
        self.context.clear();
        let mut lowered = lower::lower(graph, &Loops::of(graph)?, info, &mut self.context.func)?;
        match self.context.compile(&*self.isa, &mut ControlPlane::default()) {
            Ok(_) => {}
            Err(CompileError { inner: CodegenError::Verifier(errors), func }) => panic!("{errors}\n{func}"),
            Err(_) => return Err("Cranelift has refused it"),
        }
        let code = self.context.compiled_code().expect("it has just been compiled");
        let inline_calls = std::mem::take(&mut lowered.inline_calls);
        let mut tables = complete_tables(code, lowered).ok_or("its frame is too large")?;

        let mut bytes = code.code_buffer().to_vec();
        // This fails on any other relocation, such as Cranelift's library call for a missing instruction.
        machine_code::make_jumps(code, &self.context.func, &mut bytes)
            .ok_or("it needs an instruction that this processor lacks")?;
        let mut returns = Vec::new();
        for call in inline_calls {
            let returns_to = switch_stacks(code, call, &mut bytes).ok_or("a call of C has an unforeseen form")?;
            if call.is_critical {
                tables.critical_returns.push(returns_to as u32);
            }
            returns.push((call, returns_to));
        }
        tables.landing_pad = bytes.len() as u32;
        if tables.calls.iter().any(|call| call.deopt_point.is_some()) {
            bytes.extend(machine_code::landing_pad(bridge::deoptimize_lazily));
        }
        observer.machine_code(&bytes);

        // Shift the code so that its hottest inline native call returns to the start of a cache line. Falling through
        // into a new line costs a cycle, but a return fetches a line anyway: see the benchmark `foreign/critical`. Code
        // with vector constants can shift only by multiples of their alignment.
        let hottest = returns.iter().rev().max_by(|a, b| a.0.frequency.total_cmp(&b.0.frequency)).map_or(0, |it| it.1);
        let step = Some(code.buffer.alignment as usize).filter(|&bytes| bytes >= 16).unwrap_or(1);
        let shift = hottest.wrapping_neg() % CACHE_LINE / step * step;
        let links: Vec<_> = returns.iter().filter_map(|&(call, returns_to)| Some((returns_to, call.direct?))).collect();
        Ok((
            CodeAllocation::new(&bytes, &links, shift).map_err(|_| "the system gives no more executable memory")?,
            tables,
        ))
    }
}

/// Patches an inline native call so that it runs on the native stack. Returns the offset that the call returns to.
fn switch_stacks(code: &CompiledCode, call: InlineCall, bytes: &mut [u8]) -> Option<usize> {
    let (start, after) = machine_code::locate_call(code, call.call)?;
    call.switch_stacks(
        call_out::inline_template(),
        bytes,
        start as usize,
        after as usize,
        code.buffer.frame_layout()?.frame_to_fp_offset,
    )
}

/// Adds what depends on the layout of the frame and of the code.
fn complete_tables(code: &CompiledCode, Lowered { mut tables, calls, spills, saves, .. }: Lowered) -> Option<Tables> {
    let layout = code.buffer.frame_layout().filter(|it| it.frame_to_fp_offset as usize <= JvmStack::COMPILED_FRAME)?;
    let distance =
        |slot, offset: u32| u16::try_from(layout.frame_to_fp_offset - layout.stackslots[slot].offset - offset).ok();
    let registers = machine_code::saved_registers(code)?;
    tables.frame_map = FrameMap { spills: distance(spills, 0)?, saves: distance(saves, 0)?, registers };
    // Lowering has set each call's source location to its index in `calls`.
    for located in code.buffer.get_srclocs_sorted().iter().filter(|located| !located.loc.is_default()) {
        let (call, first) = (&calls[located.loc.bits() as usize], tables.roots.len() as u32);
        for &(slot, offset) in &call.roots {
            tables.roots.push(distance(slot, offset)?);
        }
        tables.calls.push(CallSite {
            offset: located.start,
            scope: call.scope,
            roots: first..tables.roots.len() as u32,
            deopt_point: call.deopt_point,
            is_inline: call.is_inline,
        });
    }
    tables.shrink();
    Some(tables)
}
