//! When a method is profiled, compiled, and compiled again.
//!
//! 1. A *cold* method only counts its calls and its loops.
//! 2. A *warm* one runs a translation that records branches, classes and exceptions.
//! 3. A *hot* method or loop is compiled on the strength of that profile, with guards.
//! 4. A guard that fails leaves to a translation that can start anywhere, which corrects the profile. Code that keeps
//!    doing so is retired. Each version is given longer than the last, and late ones guess less.

use super::translate;
use crate::metadata::compiled::{Reason, Scope};
use crate::metadata::{Code, Compiled, Entrance, FrameLayout, Method, Variant, tally};
use crate::settings::options;
use crate::thread::bridge::Bridge;
use crate::thread::{JvmStack, Thread};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Clone, Copy)]
pub struct Request {
    pub entrance: &'static Entrance,
    /// How many `synchronized` blocks a loop is in.
    pub monitors: u16,
}

pub struct Compiler {
    /// Whether code can run here at all.
    pub is_ready: fn() -> bool,
    /// A safepoint.
    pub request: fn(&mut Thread, Request),
}

/// The door to the compiler. Nothing gets warm until it is set, after boot.
pub static COMPILER: OnceLock<Compiler> = OnceLock::new();

/// After this many versions that speculated wrongly, code is compiled without speculation.
pub const CAUTIOUS_VERSION: u32 = 7;
const FEWEST_EXPECTED_EXITS: u32 = 256;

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

pub(super) fn recording(code: &'static Code) -> &'static Variant {
    code.method.profile().recording.get_or_init(|| translate::variant(code, false))
}

pub(super) fn resumable(code: &'static Code) -> &'static Variant {
    code.method.profile().resumable.get_or_init(|| translate::variant(code, true))
}

/// A safepoint.
pub(super) fn request(thread: &mut Thread, entrance: &'static Entrance) {
    ask(thread, Request { entrance, monitors: 0 });
}

/// A safepoint. `monitors` is `None` if there is something on the operand stack.
pub(super) fn request_loop(thread: &mut Thread, entrance: &'static Entrance, monitors: Option<i64>) {
    let (body, options) = (&entrance.method.profile().body, options().compiler);
    // A method that is called again and again will soon be entered from its start.
    if body.count.load(Relaxed) > 2
        && body.address() == 0
        && body.due.load(Relaxed) != u32::MAX
        && body.version.load(Relaxed) <= entrance.version.load(Relaxed)
    {
        let was_asked = body.is_queued.load(Relaxed);
        request(thread, body);
        if !was_asked || entrance.count.load(Relaxed) / body.count.load(Relaxed) < options.iterations() {
            return entrance.postpone(options.iterations());
        }
    }
    match monitors.and_then(|count| u16::try_from(count).ok()).filter(|_| options.enters_loops) {
        Some(monitors) => ask(thread, Request { entrance, monitors }),
        None => entrance.postpone(u32::MAX),
    }
}

fn ask(thread: &mut Thread, request: Request) {
    let is_refused = request.entrance.due.load(Relaxed) == u32::MAX;
    if !is_refused {
        request.entrance.postpone(options().compiler.threshold);
    }
    if let Some(compiler) = COMPILER.get().filter(|_| !is_refused && !request.entrance.is_queued.swap(true, Relaxed)) {
        (compiler.request)(thread, request);
    }
}

/// `scope` is the exit's innermost.
pub(super) fn note_exit(compiled: &Compiled, reason: Reason, scope: Option<&Scope>) {
    let (entrance, threshold) = (compiled.entrance, options().compiler.threshold);
    let (profile, bci) =
        scope.map_or((entrance.method.profile(), None), |scope| (scope.code.method.profile(), scope.bci));
    let is_current = entrance.version.load(Relaxed) == compiled.version;
    let wrong_versions = entrance.wrong_versions.load(Relaxed);
    match reason {
        Reason::Expected => {
            // What was expected to be rare may have become the rule, for a reason that the profile now shows.
            let refreshes = compiled.version.saturating_sub(wrong_versions).min(15);
            let tolerated = threshold.max(FEWEST_EXPECTED_EXITS).saturating_mul(4u32.pow(refreshes));
            if is_current && tally(&entrance.expected_exits) > tolerated {
                entrance.retire(threshold / 2);
            }
            return;
        }
        Reason::OuterLoop => {
            // The interpreter sees few of its rounds, and each has been long.
            let outer = bci.and_then(|bci| profile.loop_at(bci)).expect("the exit is at the head of a loop");
            return outer.count.store(outer.count.load(Relaxed).saturating_add(threshold / 8), Relaxed);
        }
        Reason::Guess(notes) => profile.note(bci.unwrap_or_default(), notes),
        Reason::Surprise => {}
    }
    let tolerated = (threshold / 128).saturating_mul(1 << wrong_versions.min(20));
    if is_current && tally(&entrance.failures) > tolerated {
        tally(&entrance.wrong_versions);
        entrance.retire(threshold / 2);
    }
}
