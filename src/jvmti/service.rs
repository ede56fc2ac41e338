//! The service thread, which posts the events that arise where no callback may run: in a collection, or on the compiler's
//! thread. It starts at the first of those, and agents do not see it.

use super::environment::Environment;
use super::events::{self, Event, Word};
use crate::heap::{Global, Reach};
use crate::native::threads::{self, Group};
use crate::settings::options;
use crate::thread::{self, Thread};
use parking_lot::{Mutex, ReentrantMutex};
use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Once, OnceLock};

/// An event whose arguments are no references.
pub struct Job {
    pub event: Event,
    /// `None` for all that want the event.
    pub env: Option<&'static Environment>,
    pub arguments: Vec<u64>,
    /// Keeps loaded what the arguments name.
    pub mirror: Option<Global>,
}

static QUEUE: Mutex<VecDeque<Job>> = Mutex::new(VecDeque::new());
static QUEUED: thread::Event = thread::Event::new();
/// The service thread's block.
static BLOCK: OnceLock<usize> = OnceLock::new();

thread_local!(static IS_CURRENT: std::cell::Cell<bool> = const { std::cell::Cell::new(false) });

pub fn is_current() -> bool {
    IS_CURRENT.get()
}

pub fn runs_on(block: &Thread) -> bool {
    BLOCK.get() == Some(&block.handle().address())
}

pub fn submit(job: Job) {
    static START: Once = Once::new();
    QUEUE.lock().push_back(job);
    QUEUED.set();
    // Without the thread, the events still go out at the next flush.
    START.call_once(|| _ = threads::with_stack(options().stack_size).spawn(serve));
}

fn serve() {
    IS_CURRENT.set(true);
    let Ok(handle) = threads::attach_to(Group::System, Some("Service Thread".into()), true) else { return };
    handle.is_hidden.store(true, Relaxed);
    BLOCK.get_or_init(|| handle.address());
    while super::boundary::with_attached_thread(flush).is_ok() {
        QUEUED.wait(None);
    }
}

/// It is held across callbacks, so it is only ever waited for in the blocked state.
static POSTING: ReentrantMutex<()> = ReentrantMutex::new(());

/// As [`flush`], unless another thread is posting. That one's callback may be waiting for a lock of the caller's.
pub fn try_flush(thread: &mut Thread) {
    if let Some(_posting) = POSTING.try_lock() {
        flush(thread);
    }
}

/// Once this returns, all events that were queued before have been posted.
pub fn flush(thread: &mut Thread) {
    let _posting = thread.blocking(|| POSTING.lock());
    while let Some(job) = { QUEUE.lock().pop_front() } {
        let arguments: Vec<_> = job.arguments.into_iter().map(Word::Bits).collect();
        events::post_to(thread, job.event, |env| job.env.is_none_or(|wanted| wanted == env), &arguments);
        if let Some(mirror) = job.mirror {
            thread.globals.delete(Reach::Strong, mirror);
        }
    }
}
