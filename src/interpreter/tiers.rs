//! When a method is profiled, compiled, and compiled again.
//!
//! 1. A *cold* method only counts its calls and its loops.
//! 2. A *warm* one runs a translation that records branches, classes and exceptions.
//! 3. A *hot* method or loop is compiled speculatively from that profile, with guards.
//! 4. A failing guard deoptimizes to a *resumable* translation, which can start at any instruction and corrects the
//!    profile. Code that keeps deoptimizing is retired. Each version is allowed more failures than the last, and after
//!    [`MAX_WRONG_VERSIONS`] the compiler stops speculating.

use super::translate;
use crate::metadata::compiled::{DeoptReason, Scope};
use crate::metadata::{Code, Compiled, EntryPoint, FrameLayout, Method, Translation, tally};
use crate::settings::options;
use crate::thread::bridge::Bridge;
use crate::thread::{JvmStack, Thread};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy)]
pub struct Request {
    pub entry_point: &'static EntryPoint,
    /// For an OSR entry: how many `synchronized` blocks the loop is in.
    pub monitors: u16,
}

pub struct Compiler {
    /// Whether compiled code can run in this process at all.
    pub is_ready: fn() -> bool,
    /// Requests a compilation. It may reach a safepoint.
    pub request: fn(&mut Thread, Request),
}

/// The callbacks into the compiler. No method gets warm until they are set, after boot.
pub static COMPILER: OnceLock<Compiler> = OnceLock::new();

/// After this many versions that speculated wrongly, code is compiled without speculation.
pub const MAX_WRONG_VERSIONS: u32 = 7;
const MIN_EXPECTED_DEOPTS: u32 = 256;

pub fn can_compile(method: &Method, frame: &FrameLayout) -> bool {
    // The VM reads the local variables of these.
    let is_inspected =
        || method.holder().loader.is_boot() && matches!(method.name().0, b"executePrivileged" | b"runWith");
    options().compiler.is_enabled
        && frame.reference_locals.is_none()
        && frame.bytes as usize <= JvmStack::SMALL_FRAME
        && usize::from(frame.stack) <= Bridge::VALUES
        && !is_inspected()
}

pub(super) fn recording(code: &'static Code) -> &'static Translation {
    code.method.profile().recording.get_or_init(|| translate::variant(code, false))
}

pub(super) fn resumable(code: &'static Code) -> &'static Translation {
    code.method.profile().resumable.get_or_init(|| translate::variant(code, true))
}

/// Requests the compilation of an entry point. It may reach a safepoint.
pub(super) fn request(thread: &mut Thread, entry_point: &'static EntryPoint) {
    ask(thread, Request { entry_point, monitors: 0 });
}

/// Requests an OSR compilation. It may reach a safepoint.
/// `monitors` is `None` if the operand stack is not empty, which rules OSR out.
pub(super) fn request_loop(thread: &mut Thread, entry_point: &'static EntryPoint, monitors: Option<i64>) {
    let body = &entry_point.method.profile().body;
    let options = options().compiler;
    // If the method is called repeatedly, compile it whole first:
    // that code will soon be entered, and OSR may not be needed.
    if body.count.load(Relaxed) > 2
        && body.address() == 0
        && body.due.load(Relaxed) != u32::MAX
        && body.version.load(Relaxed) <= entry_point.version.load(Relaxed)
    {
        let was_asked = body.is_queued.load(Relaxed);
        request(thread, body);
        if !was_asked || entry_point.count.load(Relaxed) / body.count.load(Relaxed) < options.iterations() {
            return entry_point.postpone(options.iterations());
        }
    }
    match monitors.and_then(|count| u16::try_from(count).ok()).filter(|_| options.uses_osr) {
        Some(monitors) => ask(thread, Request { entry_point, monitors }),
        None => entry_point.postpone(u32::MAX),
    }
}

fn ask(thread: &mut Thread, request: Request) {
    let is_refused = request.entry_point.due.load(Relaxed) == u32::MAX;
    if !is_refused {
        request.entry_point.postpone(options().compiler.threshold);
    }
    let is_possible = !is_refused && !request.entry_point.method.is_probed();
    if let Some(compiler) = COMPILER.get().filter(|_| is_possible && !request.entry_point.is_queued.swap(true, Relaxed))
    {
        (compiler.request)(thread, request);
    }
}

/// Records a failed guard in the profile, and retires the code if that happens too often.
/// `scope` is the guard's innermost.
pub(super) fn record_deoptimization(compiled: &Compiled, reason: DeoptReason, scope: Option<Scope>) {
    let entry_point = compiled.entry_point;
    let threshold = options().compiler.threshold;
    let (profile, bci) =
        scope.map_or((entry_point.method.profile(), None), |scope| (scope.code.method.profile(), scope.bci));
    let is_current = entry_point.version.load(Relaxed) == compiled.version;
    let wrong_versions = entry_point.wrong_versions.load(Relaxed);
    match reason {
        DeoptReason::Expected => {
            // A path that was expected to be rare may have become common, so recompile from the updated profile.
            let refreshes = compiled.version.saturating_sub(wrong_versions).min(15);
            let tolerated = threshold.max(MIN_EXPECTED_DEOPTS).saturating_mul(4u32.pow(refreshes));
            if is_current && tally(&entry_point.expected_deopts) > tolerated {
                entry_point.retire(threshold / 2);
            }
            return;
        }
        DeoptReason::OuterLoop => {
            // The interpreter sees few iterations of the outer loop, and each is long, so count this one as many.
            let outer = bci.and_then(|bci| profile.loop_at(bci)).expect("the point is at a loop header");
            return outer.count.store(outer.count.load(Relaxed).saturating_add(threshold / 8), Relaxed);
        }
        DeoptReason::FailedSpeculation(flags) => profile.set_flags(bci.unwrap_or_default(), flags),
        DeoptReason::Unprofiled => {}
    }
    let tolerated = (threshold / 128).saturating_mul(1 << wrong_versions.min(20));
    if is_current && tally(&entry_point.failures) > tolerated {
        tally(&entry_point.wrong_versions);
        entry_point.retire(threshold / 2);
    }
}
