//! Checks the parallel collector's protocols under every interleaving, with `loom`'s atomics in place of the real ones.

#[path = "../src/heap/parallel/forwarding.rs"]
mod forwarding;
#[path = "../src/heap/parallel/termination.rs"]
mod termination;

use loom::sync::atomic::Ordering::SeqCst;
use loom::sync::{Arc, atomic};
use loom::thread;
use termination::Termination;

#[derive(Default)]
struct Pause(());

impl Pause {
    fn wait(&mut self) {
        thread::yield_now();
    }
}

/// Runs `worker` on `count` threads, the first of which is this one.
fn on_workers<T: 'static, R: 'static>(shared: &Arc<T>, count: u32, worker: fn(&T, u32) -> R) -> Vec<R> {
    let start = |number| {
        let shared = Arc::clone(shared);
        thread::spawn(move || worker(&shared, number))
    };
    let others: Vec<_> = (1..count).map(start).collect();
    let own = worker(shared, 0);
    [own].into_iter().chain(others.into_iter().map(|other| other.join().unwrap())).collect()
}

fn check(preemptions: usize, model: fn()) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(preemptions);
    builder.max_branches = 100_000;
    builder.check(model);
}

const HEADER: u64 = 5 << 32 | 77;

/// As a scavenger does. The worker with the number 1 has no room at hand. `Ok` means that this worker makes the copy.
fn evacuate(header: &atomic::AtomicU64, number: u32) -> Result<u32, u32> {
    let own = 100 + number;
    let seen = forwarding::read(header)?;
    assert_eq!(seen.0, HEADER);
    if number == 1 {
        forwarding::claim(header, seen)?;
        forwarding::forward(header, own);
    } else {
        forwarding::try_forward(header, seen, own)?;
    }
    Ok(own)
}

#[test]
fn one_worker_copies_an_object_and_all_agree_on_the_copy() {
    check(4, || {
        let header = Arc::new(atomic::AtomicU64::new(HEADER));
        let outcomes = on_workers(&header, 2, evacuate);
        let copies: Vec<_> = outcomes.iter().flatten().collect();
        let [&copy] = *copies else { panic!("{outcomes:?}") };
        assert!(outcomes.iter().all(|&outcome| outcome == Ok(copy) || outcome == Err(copy)), "{outcomes:?}");
        assert_eq!(forwarding::read(&header).err(), Some(copy));
    });
}

/// Two workers' queues, each with room for one batch. A batch is the number of items that follow from it.
struct Team {
    termination: Termination,
    offered: [atomic::AtomicUsize; 2],
    done: atomic::AtomicUsize,
}

const ITEMS: usize = 3;

/// As a work list does. Each item is done and then offers the next, so the work can change hands at any step.
fn work(team: &Team, number: u32) -> usize {
    let take = |queue: &atomic::AtomicUsize| Some(queue.swap(0, SeqCst)).filter(|&batch| batch != 0);
    let own = &team.offered[number as usize];
    let mut batch = (number == 0).then_some(ITEMS);
    if number > 0 {
        team.termination.join();
    }
    loop {
        if let Some(items) = batch {
            team.done.fetch_add(1, SeqCst);
            own.swap(items - 1, SeqCst);
        }
        let is_any_offered = || team.offered.iter().any(|queue| queue.load(SeqCst) != 0);
        batch = team.termination.find_work(is_any_offered, || team.offered.iter().find_map(take));
        if batch.is_none() {
            return team.done.load(SeqCst);
        }
    }
}

#[test]
fn workers_end_when_all_work_is_done_and_no_sooner() {
    check(3, || {
        let (offered, done) = Default::default();
        let team = Arc::new(Team { termination: Termination::new(2), offered, done });
        assert!(team.termination.is_anyone_idle(), "a worker that has not started wants work");
        assert_eq!(on_workers(&team, 2, work), [ITEMS; 2]);
    });
}
