//! Thread contention monitoring, for `ThreadMXBean`: how long each thread has been blocked and has waited. It is
//! measured only while a program has enabled it.

use super::Status;
use parking_lot::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

static IS_MEASURED: AtomicBool = AtomicBool::new(false);

#[derive(Default)]
pub struct Contention(Mutex<Times>);

#[derive(Clone, Copy, Default)]
struct Times {
    blocked: Duration,
    waited: Duration,
    /// The thread's status, and when it began.
    current: Option<(Status, Instant)>,
}

impl Contention {
    pub fn is_measured() -> bool {
        IS_MEASURED.load(Relaxed)
    }

    pub fn set_measured(is_measured: bool) {
        IS_MEASURED.store(is_measured, Relaxed);
    }

    /// Called at each change of the thread's status.
    #[inline]
    pub fn enter(&self, status: Status) {
        if Contention::is_measured() {
            let (mut times, now) = (self.0.lock(), Instant::now());
            *times = Times { current: Some((status, now)), ..times.until(now) };
        }
    }

    /// The time blocked on monitors, and the time spent waiting, sleeping or parked. They include the present wait.
    pub fn times(&self) -> [Duration; 2] {
        let times = self.0.lock().until(Instant::now());
        [times.blocked, times.waited]
    }

    pub fn reset(&self) {
        *self.0.lock() = Times::default();
    }
}

impl Times {
    fn until(mut self, now: Instant) -> Times {
        match self.current.take() {
            None | Some((Status::Runnable | Status::Terminated, _)) => {}
            Some((Status::Blocked, since)) => self.blocked += now - since,
            Some((_, since)) => self.waited += now - since,
        }
        self
    }
}
