//! The compiler's thread, which starts with the first request, and the requests that wait for it.

use super::backend::Backend;
use crate::heap::{Global, Reach};
use crate::interpreter::tiers::Request;
use crate::mirror::class;
use crate::settings::options;
use crate::thread::{Thread, ThreadHandle};
use parking_lot::{Condvar, Mutex};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

struct Waiting {
    request: Request,
    /// Keeps the method's class loaded.
    class: Global,
    since: Instant,
    /// The entrance's count at that time.
    count: u32,
}

// SAFETY: a request only names records that are shared between threads, and a global reference is any thread's.
unsafe impl Send for Waiting {}

static QUEUE: Mutex<Vec<Waiting>> = Mutex::new(Vec::new());
/// A request has been added, or is done.
static CHANGED: Condvar = Condvar::new();
/// The process that the thread runs in, if it could be started. A child of `fork` does not have it.
static HOME: OnceLock<Option<u32>> = OnceLock::new();
static STARTING: Mutex<()> = Mutex::new(());

/// Building recurses once for each inlined method.
const STACK_BYTES: usize = 16 << 20;

/// A safepoint.
pub fn request(thread: &mut Thread, request: Request) {
    let entry_point = request.entry_point;
    if start(thread) != Some(std::process::id()) {
        return entry_point.postpone(u32::MAX);
    }
    let class = thread.globals.create(Reach::Strong, class::mirror(entry_point.method.holder()).get(thread));
    QUEUE.lock().push(Waiting { request, class, since: Instant::now(), count: entry_point.count.load(Relaxed) });
    CHANGED.notify_all();
    if !options().compiler.in_background {
        thread.blocking(|| CHANGED.wait_while(&mut QUEUE.lock(), |_| entry_point.is_queued.load(Relaxed)));
    }
}

fn start(thread: &mut Thread) -> Option<u32> {
    if HOME.get().is_none()
        && let Some(_starting) = STARTING.try_lock()
        && HOME.get().is_none()
    {
        let home = spawn(thread).map(|()| std::process::id());
        HOME.get_or_init(|| home);
    }
    HOME.get().copied().unwrap_or_else(|| thread.blocking(|| *HOME.wait()))
}

fn spawn(thread: &mut Thread) -> Option<()> {
    let backend = Backend::new()?;
    let handle = Thread::create(Some(thread), std::ptr::null(), 0).ok()?;
    let builder = std::thread::Builder::new().name("Sunda compiler".into()).stack_size(STACK_BYTES);
    let spawned = builder.spawn(move || serve(handle, backend));
    // SAFETY: no thread has adopted the block.
    spawned.map(drop).inspect_err(|_| unsafe { Thread::discard(Some(thread), handle) }).ok()
}

fn serve(handle: ThreadHandle, mut backend: Backend) {
    // SAFETY: the block was made for this thread.
    let thread = unsafe { Thread::adopt(handle) };
    loop {
        let Waiting { request, class, .. } = thread.blocking(take_hottest);
        let has_panicked = thread.scope(|thread| {
            let outcome = catch_unwind(AssertUnwindSafe(|| super::compile(thread, &mut backend, request)));
            // A panic may have left the thread blocked.
            thread.blocking(|| outcome.is_err())
        });
        if has_panicked {
            // That is a bug, which the panic has reported. Only a test of the compiler ends for it.
            eprintln!("Sunda: the compiler failed on {}, which stays interpreted", request.entry_point.method);
            if !options().compiler.in_background {
                std::process::abort();
            }
            request.entry_point.postpone(u32::MAX);
        }
        let queue = QUEUE.lock();
        request.entry_point.is_queued.store(false, Relaxed);
        drop(queue);
        CHANGED.notify_all();
        thread.globals.delete(Reach::Strong, class);
    }
}

/// A method whose callers have been compiled with it inside stops counting, and so waits until there is nothing else.
fn take_hottest() -> Waiting {
    let mut queue = QUEUE.lock();
    CHANGED.wait_while(&mut queue, |queue| queue.is_empty());
    let now = Instant::now();
    let rate = |waiting: &Waiting| {
        let passes = waiting.request.entry_point.count.load(Relaxed).saturating_sub(waiting.count);
        (u128::from(passes) << 20) / (now - waiting.since).as_micros().max(100)
    };
    let hottest = (0..queue.len()).max_by_key(|&index| rate(&queue[index])).unwrap_or(0);
    queue.swap_remove(hottest)
}
