//! The compiler's thread, which starts with the first request, and its queue of requests.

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
    /// Keeps the method's body loaded.
    class: Global,
    since: Instant,
    /// The entry point's count of calls or iterations when the request was queued.
    count: u32,
}

// SAFETY: a request only names records that are shared between threads, and any thread may use a global reference.
unsafe impl Send for Waiting {}

static QUEUE: Mutex<Vec<Waiting>> = Mutex::new(Vec::new());
/// Notified when a request is queued, and when a compilation ends.
static CHANGED: Condvar = Condvar::new();
/// The ID of the process in which the compiler's thread runs, or `None` if it could not start.
/// A child of `fork` has no such thread.
static HOME: OnceLock<Option<u32>> = OnceLock::new();
static STARTING: Mutex<()> = Mutex::new(());

/// The stack is large because the graph builder recurses once for each inlined method.
const STACK_BYTES: usize = 16 << 20;

/// Queues a compilation, and waits for it unless compiling is in the background. It may reach a safepoint.
pub fn request(thread: &mut Thread, request: Request) {
    let entry_point = request.entry_point;
    if start(thread) != Some(std::process::id()) {
        return entry_point.postpone(u32::MAX);
    }
    let class = thread.globals.create(Reach::Strong, class::mirror(entry_point.method.version().record()).get(thread));
    QUEUE.lock().push(Waiting { request, class, since: Instant::now(), count: entry_point.count.load(Relaxed) });
    CHANGED.notify_all();
    if !options().compiler.in_background {
        thread.blocking(|| CHANGED.wait_while(&mut QUEUE.lock(), |_| entry_point.is_queued.load(Relaxed)));
    }
}

/// Starts the compiler's thread on the first call, and returns [`HOME`]. A thread that loses the race waits in the
/// blocked state, since the winner may need a safepoint to end before it can register the new thread.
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
    if builder.spawn(move || serve(handle, backend)).is_err() {
        // SAFETY: no thread has adopted the block.
        unsafe { Thread::discard(Some(thread), handle) };
        return None;
    }
    Some(())
}

fn serve(handle: ThreadHandle, mut backend: Backend) {
    // SAFETY: the block was made for this thread.
    let thread = unsafe { Thread::adopt(handle) };
    loop {
        let Waiting { request, class, .. } = thread.blocking(take_hottest);
        let has_panicked = thread.scope(|thread| {
            let outcome = catch_unwind(AssertUnwindSafe(|| super::compile(thread, &mut backend, request)));
            // A panic may have left the thread in the blocked state. `blocking` returns it to the Java state.
            thread.blocking(|| outcome.is_err())
        });
        if has_panicked {
            // That is a bug, which the panic has reported. It ends the process only without background compilation, as
            // in tests.
            eprintln!("Sunda: the compiler failed on {}, which stays interpreted", request.entry_point.method);
            if !options().compiler.in_background {
                std::process::abort();
            }
            request.entry_point.postpone(u32::MAX);
        }
        // The flag is cleared under the lock, so that a thread that waits in `request` cannot miss the notification.
        let queue = QUEUE.lock();
        request.entry_point.is_queued.store(false, Relaxed);
        drop(queue);
        CHANGED.notify_all();
        thread.globals.delete(Reach::Strong, class);
    }
}

/// Waits for a request, and takes the one whose count has risen fastest. A method that has been inlined into its
/// compiled callers stops counting, and so comes last.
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
