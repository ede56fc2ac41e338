//! The threads that help the one that collects. They start when a collection first wants them, and sleep in between.
//!
//! A job never waits for a helper to start or to wake: one that comes too late just takes no part. And nothing here
//! registers a thread-local destructor, as `parking_lot` would. So C code that holds the dynamic linker's lock holds up
//! no collection.

use crate::arch::start_plain_thread;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// Workers do not recurse, but computing a method's reference maps takes some stack.
const STACK_BYTES: usize = 512 << 10;

type Job<'a> = &'a (dyn Fn(usize) + Sync);

struct Pool {
    /// The job that helpers may join, with the numbers that they have not taken yet.
    open: Option<(Job<'static>, std::ops::Range<usize>)>,
    /// How many helpers are in a job.
    running: usize,
    started: usize,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { open: None, running: 0, started: 0 });
static POSTED: Condvar = Condvar::new();
static FINISHED: Condvar = Condvar::new();

/// No lock of the collector is ever poisoned, since a worker's panic aborts the process.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Calls `job` with 0 on this thread, and with some or all of the other numbers below `workers` on helpers. Returns when
/// all those calls have.
pub fn run(workers: usize, job: Job) {
    if workers == 1 {
        return job(0);
    }
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = lock(&ONE_AT_A_TIME);
    {
        let mut pool = lock(&POOL);
        while pool.started + 1 < workers && start_plain_thread(c"Sunda collector", STACK_BYTES, help) {
            pool.started += 1;
        }
        // SAFETY: this neither returns nor unwinds before the job is closed and every helper has left it.
        pool.open = Some((unsafe { std::mem::transmute::<Job, Job<'static>>(job) }, 1..workers));
    }
    for _ in 1..workers {
        POSTED.notify_one();
    }
    if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| job(0))).is_err() {
        std::process::abort();
    }
    let mut pool = lock(&POOL);
    pool.open = None;
    drop(FINISHED.wait_while(pool, |pool| pool.running > 0));
}

fn help() {
    let mut pool = lock(&POOL);
    loop {
        let Some((job, number)) = pool.open.as_mut().and_then(|(job, numbers)| Some((*job, numbers.next()?))) else {
            pool = POSTED.wait(pool).unwrap_or_else(PoisonError::into_inner);
            continue;
        };
        pool.running += 1;
        drop(pool);
        job(number);
        pool = lock(&POOL);
        pool.running -= 1;
        if pool.running == 0 {
            FINISHED.notify_all();
        }
    }
}
