//! Handles one crash at a time. The crashed thread (the *owner*) records its frames, the signal dispatcher's thread
//! (the *reporter*) formats the report, and the owner prints it.
//!
//! Only [`serve`] may allocate or take a lock.

use super::cause::Cause;
use super::{on_error, signal_stack, text};
use crate::arch::memcheck::Allocator;
use crate::arch::{Region, signal};
use crate::native::{exit, signals};
use crate::source::{self, CFrame, Loaded};
use crate::thread::{Thread, ThreadHandle};
use libc::ucontext_t;
use std::cell::UnsafeCell;
use std::fmt::{self, Write};
use std::mem::ManuallyDrop;
use std::ops::ControlFlow;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicPtr, AtomicU8, AtomicUsize};
use std::time::{Duration, Instant};

/// The system's ID of the thread whose crash this is, or 0.
static OWNER: AtomicI32 = AtomicI32::new(0);
static REPORTER: AtomicI32 = AtomicI32::new(0);
static STAGE: AtomicU8 = AtomicU8::new(Stage::Idle as u8);
static CRASH: Shared = Shared(UnsafeCell::new(None));
/// How many of the crash's frames have been recorded.
static DEPTH: AtomicUsize = AtomicUsize::new(0);
/// The best text so far.
static TEXT: AtomicPtr<String> = AtomicPtr::new(std::ptr::null_mut());
static IS_REPORTED: AtomicBool = AtomicBool::new(false);

/// As many as an 8 MiB stack holds.
const MAX_FRAMES: usize = 1 << 19;

#[derive(Clone, Copy)]
enum Stage {
    Idle,
    Walking,
    Recorded,
    Formatting,
    Formatted,
}

#[derive(Clone, Copy)]
struct Crash {
    cause: Cause,
    thread: Option<ThreadHandle>,
    /// Room for [`MAX_FRAMES`] code addresses, or null.
    frames: *mut usize,
}

struct Shared(UnsafeCell<Option<Crash>>);

// SAFETY: only the owner writes it, before the stage in which the reporter reads it.
unsafe impl Sync for Shared {}

impl Stage {
    fn begin(self) {
        STAGE.store(self as u8, SeqCst);
    }

    fn is_current(self) -> bool {
        STAGE.load(SeqCst) == self as u8
    }
}

impl Crash {
    fn current() -> Option<Crash> {
        // SAFETY: see `Shared`.
        unsafe { *CRASH.0.get() }
    }

    fn frames(&self) -> &[usize] {
        // SAFETY: that many have been written, and the memory is never unmapped.
        if self.frames.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(self.frames, DEPTH.load(SeqCst)) } }
    }

    fn add(&self, frame: CFrame) -> ControlFlow<()> {
        let Some(pointer) = frame.in_java else { return self.push(frame.address) };
        if let Some(handle) = self.thread {
            // SAFETY: it is the current thread, which the unwinder has found in that call. It does not return from it.
            unsafe { handle.into_thread().show_critical_call(frame.address + 1, pointer) };
        }
        ControlFlow::Continue(())
    }

    fn push(&self, address: usize) -> ControlFlow<()> {
        let depth = DEPTH.load(SeqCst);
        if self.frames.is_null() || depth == MAX_FRAMES {
            return ControlFlow::Break(());
        }
        // SAFETY: there is room, and only the owner writes.
        unsafe { self.frames.add(depth).write_volatile(address) };
        DEPTH.store(depth + 1, SeqCst);
        ControlFlow::Continue(())
    }
}

fn system_id() -> i32 {
    // SAFETY: it has no preconditions.
    unsafe { libc::gettid() }
}

fn wait(limit: Duration, is_done: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_done() && start.elapsed() < limit {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Prints a report on the current thread. Until [`release`], any other thread that crashes waits.
pub fn report(cause: Cause, context: Option<&mut ucontext_t>) {
    let me = system_id();
    wait(Duration::MAX, || OWNER.load(SeqCst) == me || OWNER.compare_exchange(0, me, SeqCst, SeqCst).is_ok());
    let room = Region::reserve(MAX_FRAMES * size_of::<usize>()).map(ManuallyDrop::new);
    let frames = room.map_or(std::ptr::null_mut(), |room| room.start() as *mut usize);
    let crash = Crash { cause, thread: signal_stack::attached_thread().map(Thread::handle), frames };
    // SAFETY: this thread is the owner, and no stage has begun.
    unsafe { *CRASH.0.get() = Some(crash) };
    DEPTH.store(0, SeqCst);
    TEXT.store(std::ptr::null_mut(), SeqCst);
    Stage::Walking.begin();
    match context {
        Some(context) => walk_from_signal(&crash, context),
        None => source::walk(|frame| crash.add(frame)),
    }
    print(&crash);
}

fn walk_from_signal(crash: &Crash, context: &mut ucontext_t) {
    let before = context.uc_mcontext;
    if let Cause::Jump(target) = crash.cause {
        // The unwinder reads this context, and would stop at the bad target. That was most likely reached by a call, so
        // simulate a return from it.
        let _ = crash.push(target);
        // SAFETY: the word at the stack pointer is in the stack, or else this is a second fault.
        let caller = unsafe { signal::return_address(context) };
        signal::return_to(context, caller.wrapping_sub(1));
        std::hint::black_box(&mut *context);
    }
    let mut signals = 0;
    source::walk(|frame| {
        signals += usize::from(frame.is_interrupted);
        // A handler that ran first, such as Python's, passes a fault on by raising it again.
        // Start over from the original fault.
        if frame.is_interrupted && signals == 2 && matches!(crash.cause, Cause::Sent(_, None)) {
            DEPTH.store(0, SeqCst);
        }
        if signals == 0 { ControlFlow::Continue(()) } else { crash.add(frame) }
    });
    context.uc_mcontext = before;
}

fn print(crash: &Crash) {
    Stage::Recorded.begin();
    if signals::wake_dispatcher() {
        wait(Duration::from_secs(5), || !Stage::Recorded.is_current());
        wait(Duration::from_secs(20), || !Stage::Formatting.is_current());
    }
    Stage::Idle.begin();
    // SAFETY: it is null, or a text that `serve` leaked.
    let text = unsafe { TEXT.load(SeqCst).as_ref() };
    if let Some(text) = text {
        on_error::save_report(text);
    }
    match text {
        Some(text) if matches!(crash.cause, Cause::Fatal(_)) => exit::print(true, text),
        Some(text) => _ = StandardError.write_str(text),
        None => _ = print_bare(crash),
    }
    IS_REPORTED.store(true, SeqCst);
}

fn print_bare(crash: &Crash) -> fmt::Result {
    writeln!(StandardError, "error[crash]: {}", crash.cause)?;
    crash.frames().iter().take(text::MAX_LINES).try_for_each(|&address| {
        let line = |library: &[u8], offset| writeln!(StandardError, "  C     {}+{offset:#x}", library.escape_ascii());
        Loaded::with_offset(address, line).unwrap_or_else(|| writeln!(StandardError, "  C     {address:#x}"))
    })
}

/// Standard error without a lock, unlike Rust's and C's.
struct StandardError;

impl Write for StandardError {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        // SAFETY: the file is never dropped, so it does not close the descriptor.
        let mut file = ManuallyDrop::new(unsafe { <std::fs::File as std::os::fd::FromRawFd>::from_raw_fd(2) });
        std::io::Write::write_all(&mut *file, text.as_bytes()).map_err(|_| fmt::Error)
    }
}

/// Formats the report of the recorded crash, if there is one.
/// The dispatcher's thread calls this each time that it wakes.
pub fn serve() {
    let advance = |from: Stage, to: Stage| STAGE.compare_exchange(from as u8, to as u8, SeqCst, SeqCst).is_ok();
    if !advance(Stage::Recorded, Stage::Formatting) {
        return;
    }
    REPORTER.store(system_id(), SeqCst);
    Allocator::keep_blocks(true);
    let crash = Crash::current().expect("it has been recorded");
    // SAFETY: the thread is waiting for this text. If it has given up, the process is ending and the text is unused.
    let thread = crash.thread.map(|handle| unsafe { handle.as_thread() });
    // The JVM stack may be damaged too, so publish a report without Java frames first.
    for thread in [None].into_iter().chain(thread.map(Some)) {
        TEXT.store(Box::leak(Box::new(text::describe(crash.cause, crash.frames(), thread))), SeqCst);
    }
    Allocator::keep_blocks(false);
    REPORTER.store(0, SeqCst);
    advance(Stage::Formatting, Stage::Formatted);
}

/// If the current thread has faulted in making a report, prints what there is and gives the first crash's cause.
pub fn resume_after_second_fault() -> Option<Cause> {
    let is_me = |id: &AtomicI32| Some(id.load(SeqCst)).is_some_and(|id| id != 0 && id == system_id());
    if is_me(&REPORTER) {
        Stage::Formatted.begin();
        wait(Duration::MAX, || false);
    }
    let crash = is_me(&OWNER).then(Crash::current)??;
    if Stage::Walking.is_current() {
        print(&crash);
    }
    Some(crash.cause)
}

/// Gives up ownership of the crash, since the host's handler may recover from it.
pub fn release() {
    OWNER.store(0, SeqCst);
}

/// Whether a report has been printed, so that an `abort` that follows needs none.
pub fn is_reported() -> bool {
    IS_REPORTED.load(SeqCst) || exit::is_aborting()
}

/// Keeps a thread that is about to exit from hiding another's crash.
pub fn wait_for_report() {
    wait(Duration::MAX, || OWNER.load(SeqCst) == 0);
}
