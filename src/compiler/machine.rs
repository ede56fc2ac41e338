//! Running Cranelift, and reading from its output where the calls and their roots are.

use super::ir::Graph;
use super::lower::{self, Lowered, Purpose};
use super::passes::Loops;
use crate::arch::code_space::Placed;
use crate::metadata::compiled::{CallSite, Tables};
use crate::settings::options;
use crate::thread::JvmStack;
use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::ir::{ExternalName, Function};
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CodegenError, CompileError, CompiledCode, Context, FinalizedRelocTarget};

const CACHE_LINE: usize = 64;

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
    /// `None` if Cranelift does not know the processor.
    pub fn new() -> Option<Machine> {
        let mut flags = settings::builder();
        // Those who wait for the compiler are testing it.
        let verifies = if options().compiler.in_background { "false" } else { "true" };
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
        let mut lowered = lower::lower(graph, loops, purpose, &mut self.context.func)?;
        let code = match self.context.compile(&*self.isa, &mut ControlPlane::default()) {
            Ok(code) => code,
            Err(CompileError { inner: CodegenError::Verifier(errors), func }) => panic!("{errors}\n{func}"),
            Err(_) => return Err("Cranelift has refused it"),
        };
        let in_place = std::mem::take(&mut lowered.in_place);
        let (mut bytes, mut tables) = (code.code_buffer().to_vec(), describe_calls(code, lowered)?);
        let code = self.context.compiled_code().expect("it has just been compiled");
        make_jumps(code, &self.context.func, &mut bytes).ok_or("it needs an instruction that this processor lacks")?;
        let (mut links, mut hottest) = (Vec::new(), (0.0, 0));
        for site in in_place {
            let frame = code.buffer.frame_layout().map(|layout| layout.frame_to_fp_offset);
            let rewrite =
                |((start, after), frame)| site.switch_stacks(&mut bytes, start as usize, after as usize, frame);
            let returns_to = locate_call(code, site.call)
                .zip(frame)
                .and_then(rewrite)
                .ok_or("a call of C has an unforeseen form")?;
            tables.critical_returns.extend(site.is_critical.then_some(returns_to as u32));
            links.extend(site.direct.map(|function| (returns_to, function)));
            hottest = if site.frequency > hottest.0 { (site.frequency, returns_to) } else { hottest };
        }
        // Running from one cache line into the next costs a cycle, but not where a call returns: see `foreign/critical`.
        // Only vector constants need their alignment.
        let step = Some(code.buffer.alignment as usize).filter(|&bytes| bytes >= 16).unwrap_or(1);
        let shift = hottest.1.wrapping_neg() % CACHE_LINE / step * step;
        Ok((Placed::new(&bytes, &links, shift).map_err(|_| "the system gives no more executable memory")?, tables))
    }
}

/// Where the instructions of the call with that number start, and where it returns to.
fn locate_call(code: &CompiledCode, call: u32) -> Option<(u32, u32)> {
    let located = code.buffer.get_srclocs_sorted().iter().find(|located| located.loc.bits() == call)?;
    Some((located.start, code.buffer.call_sites().map(|call| call.ret_addr).find(|&after| after > located.start)?))
}

/// Each relocation asks for the return address of a call, which becomes a jump.
fn make_jumps(code: &CompiledCode, function: &Function, bytes: &mut [u8]) -> Option<()> {
    const CALL_REGISTER: u8 = 0xd0;
    const JUMP_REGISTER: u8 = 0xe0;
    for relocation in code.buffer.relocs() {
        let FinalizedRelocTarget::ExternalName(ExternalName::User(name)) = relocation.target else { return None };
        let name = &function.params.user_named_funcs()[name];
        let (_, after) = locate_call(code, name.index)?;
        let distance = (i64::from(after) + relocation.addend - i64::from(relocation.offset)) as i32;
        bytes[relocation.offset as usize..][..4].copy_from_slice(&distance.to_le_bytes());
        let [0xff, operand @ CALL_REGISTER..0xd8] = &mut bytes[after as usize - 2..after as usize] else { return None };
        *operand += JUMP_REGISTER - CALL_REGISTER;
    }
    Some(())
}

fn describe_calls(code: &CompiledCode, Lowered { mut tables, calls, .. }: Lowered) -> Result<Tables, &'static str> {
    let layout =
        code.buffer.frame_layout().filter(|layout| layout.frame_to_fp_offset as usize <= JvmStack::COMPILED_FRAME);
    let layout = layout.ok_or("its frame is too large")?;
    for located in code.buffer.get_srclocs_sorted().iter().filter(|located| !located.loc.is_default()) {
        let (call, first) = (&calls[located.loc.bits() as usize], tables.roots.len() as u32);
        for &(slot, offset) in &call.roots {
            let below = layout.frame_to_fp_offset - layout.stackslots[slot].offset - offset;
            tables.roots.push(u16::try_from(below).map_err(|_| "its frame is too large")?);
        }
        tables.calls.push(CallSite {
            offset: located.start,
            scope: call.scope,
            roots: first..tables.roots.len() as u32,
        });
    }
    tables.shrink();
    Ok(tables)
}
