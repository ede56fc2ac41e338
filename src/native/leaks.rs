//! Tells a leak checker, valgrind or LeakSanitizer, which C pointers Java still holds when the process exits.
//!
//! Java keeps them in `long`s, so the checker has to scan the live objects and frames. It must not scan garbage: a
//! block that only garbage points to has leaked. LeakSanitizer scans only the ranges that are registered with it, while
//! valgrind scans every mapping, so the dead parts are marked inaccessible.

use super::exit::Phase;
use super::threads::{self, Group};
use crate::arch::memcheck::{self, Stack};
use crate::heap::{Collection, heap};
use crate::thread::Thread;
use parking_lot::Mutex;
use std::ops::Range;

/// The parts of JVM stacks that had frames when the VM ended.
static FRAMES: Mutex<Vec<Range<usize>>> = Mutex::new(Vec::new());

/// Called once, when the heap exists. The leak checker registered its exit handler earlier, so that runs after ours.
pub fn install() {
    if memcheck::is_watching() {
        // SAFETY: it takes any function.
        unsafe { libc::atexit(at_exit) };
    }
}

/// Collects the garbage, and notes where the frames are. Called as the VM ends.
pub fn survey(thread: &mut Thread) {
    /// How many bytes below the top frame pointer to include, for the registers of that frame,
    /// which is a native method's.
    const INNERMOST: usize = 256;
    if !memcheck::is_watching() {
        return;
    }
    thread.collect(Collection::Full, "Leak Check");
    let stacks = Stack::all();
    let mut frames = Vec::new();
    thread.stop_world(|_, world| {
        let running = world.threads().filter(|thread| thread.frames().next().is_some());
        for top in running.map(|thread| thread.jvm_stack.top().address()) {
            if let Some(stack) = stacks.iter().find(|stack| stack.contains(&top)) {
                frames.push(top - INNERMOST..stack.end);
            }
        }
    });
    *FRAMES.lock() = frames;
}

extern "C" fn at_exit() {
    // SAFETY: it is the current thread.
    let is_in_c = Thread::current().is_none_or(|handle| unsafe { handle.into_thread() }.is_in_native());
    // A host may exit without destroying the VM, in which case `survey` has not run yet.
    if Phase::current() == Phase::Running && is_in_c && threads::attach_to(Group::System, None, true).is_ok() {
        super::boundary::enter_current(|thread| {
            survey(thread);
            Ok(())
        });
    }
    let (all, occupied) = heap().extent();
    let live: Vec<_> = occupied.into_iter().chain(FRAMES.lock().iter().cloned()).collect();
    live.iter().cloned().for_each(memcheck::add_roots);
    // C may keep its only pointer to a block in a direct buffer. The JNI checker does not allocate those with `malloc`,
    // so the leak checker would not scan them.
    (super::hooks::watch().watched_memory)().into_iter().for_each(memcheck::add_roots);
    // Hide the rest of the heap and the stacks from valgrind, but only if no thread can run Java there any more.
    if Phase::current() == Phase::Ended {
        for area in Stack::all().into_iter().chain([all]) {
            let mut start = area.start;
            for part in live.iter().filter(|part| !part.is_empty() && area.contains(&part.start)) {
                memcheck::retire(start..part.start);
                start = part.end;
            }
            memcheck::retire(start..area.end);
        }
    }
}
