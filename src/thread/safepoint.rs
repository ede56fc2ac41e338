//! Thread states, and stopping threads without signals: all of them for a safepoint, or a few for a handshake.
//!
//! A thread stores its state and then tests its requests, with no fence in between. The thread that stops others stores
//! the requests and then reads the states. It calls `membarrier` in between, which acts as a fence on both sides. Where
//! that call is denied, the permanent `FENCE` request sends every transition through a slow path with a real fence.

use super::{Thread, ThreadHandle};
use crate::arch::membarrier;
use parking_lot::{Mutex, MutexGuard};
use std::cell::RefCell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{compiler_fence, fence};
use std::time::{Duration, Instant};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    /// Waiting inside the VM. It leaves this state through a fence.
    Blocked,
    /// Running Java or the VM's own code, and free to touch the heap.
    Java,
    /// Running C.
    Native,
}

const STOP: u32 = 1;
/// A stress option, such as `-XX:+StressGC`, has work to do at every poll.
const STRESS: u32 = 2;
/// The thread has been suspended, or has an asynchronous exception or a fault in `Unsafe` to throw.
const ATTENTION: u32 = 4;
/// The requests that a safepoint poll has to act on.
pub const POLLS: u32 = STOP | STRESS | ATTENTION;
const FENCE: u32 = 8;

/// Every attached thread. Only the holder of its lock may stop threads. A thread that is stopped for long waits for the
/// same lock, and so resumes when it is released.
struct Registry {
    threads: Vec<ThreadHandle>,
    /// The requests that are permanently set for every thread.
    standing: u32,
    census: Census,
}

/// How many threads have ever been attached, and the most at one time.
pub struct Census {
    pub started: u64,
    pub peak: usize,
    /// How many attached threads are the VM's own, such as the compiler's. They have no JNI function table, and are
    /// left out of `started` and `peak`.
    pub unlisted: usize,
}

static REGISTRY: Mutex<Registry> =
    Mutex::new(Registry { threads: Vec::new(), standing: FENCE, census: Census { started: 0, peak: 0, unlisted: 0 } });

/// Proof that every other thread is blocked or in native code, and will stay so.
pub struct World(MutexGuard<'static, Registry>);

/// Proof that no thread attaches or detaches, and that no collection starts.
/// Other threads run until [`Handshake::stop`].
pub struct Handshake {
    registry: RefCell<MutexGuard<'static, Registry>>,
    current: ThreadHandle,
    stopped: RefCell<Vec<ThreadHandle>>,
}

/// Waits for the lock in the blocked state, since its holder may be waiting for this thread to stop. Returning to the
/// Java state then needs no poll: nobody else can be stopping threads.
fn lock_registry(current: Option<&mut Thread>) -> MutexGuard<'static, Registry> {
    let Some(thread) = current else { return REGISTRY.lock() };
    thread.set_state(State::Blocked);
    let registry = REGISTRY.lock();
    thread.set_state(State::Java);
    registry
}

/// Waits for `is_over` without sleeping, for about as long as a small collection takes. Threads that sleep on the
/// registry's lock wake one after another, and each takes longer to wake than such a collection does.
fn wait_briefly(is_over: impl Fn() -> bool) {
    const LONGEST: Duration = Duration::from_micros(400);
    let start = Instant::now();
    while !is_over() && start.elapsed() < LONGEST {
        std::thread::yield_now();
    }
}

/// Replaces the thread's requests. If it has to poll, this also raises its frame limit, so that the stack check at the
/// next method entry fails and serves as the poll.
fn request(thread: &Thread, requests: u32) {
    let requests = requests | if thread.needs_attention() { ATTENTION } else { 0 };
    let polls = requests & POLLS != 0;
    thread.shared.frame_limit.store(if polls { usize::MAX } else { thread.jvm_stack.watermark }, Relaxed);
    thread.shared.requests.store(requests, Release);
}

impl Registry {
    fn request_all(&self, requests: u32) {
        for handle in &self.threads {
            // SAFETY: `request` touches only atomics and, once the thread has stopped, its stack's watermark.
            request(unsafe { handle.as_thread() }, self.standing | requests);
        }
    }

    /// Waits for `only`, or for all threads if that is `None`, to leave the Java state. They have been asked to stop.
    fn await_stop(&mut self, only: Option<ThreadHandle>, current: ThreadHandle) {
        fence(SeqCst);
        // A blocked thread fences when it wakes, so `membarrier` is needed only if some thread is in Java or in C.
        let is_awake =
            |handle: &ThreadHandle| *handle != current && handle.state.load(Acquire) != State::Blocked as u32;
        let handles = if only.is_some() { only.as_slice() } else { &self.threads };
        if self.standing & FENCE == 0 && handles.iter().any(is_awake) && !membarrier::fence_all_threads() {
            self.standing |= FENCE;
            self.start_fencing();
        }
        for handle in handles.iter().filter(|&&handle| handle != current) {
            for attempt in (0u32..).take_while(|_| handle.state.load(Acquire) == State::Java as u32) {
                // The thread may have overwritten the raised limit: see `set_watermark`.
                if handle.frame_limit.load(Relaxed) != usize::MAX {
                    handle.frame_limit.store(usize::MAX, Relaxed);
                }
                match attempt {
                    ..200 => std::hint::spin_loop(),
                    200..300 => std::thread::yield_now(),
                    _ => std::thread::sleep(Duration::from_micros(50)),
                }
            }
        }
    }

    /// For when `membarrier` is denied after it has worked, as by a seccomp filter that the program installs.
    ///
    /// A thread that missed the new request may still have its state in its processor's store buffer. That drains
    /// within microseconds, and at any interrupt, so this waits for longer than two of the slowest timer's ticks.
    #[cold]
    fn start_fencing(&self) {
        const DRAIN: Duration = Duration::from_millis(25);
        for handle in &self.threads {
            handle.requests.fetch_or(FENCE, SeqCst);
        }
        std::thread::sleep(DRAIN);
    }
}

pub(super) fn register(current: Option<&mut Thread>, new: &mut Thread) {
    let mut registry = lock_registry(current);
    new.set_state(State::Blocked);
    request(new, registry.standing);
    new.position.set(registry.threads.len());
    registry.threads.push(new.handle());
    if new.jni_functions.get().is_null() {
        registry.census.unlisted += 1;
    } else {
        registry.census.started += 1;
        registry.census.peak = registry.census.peak.max(registry.threads.len() - registry.census.unlisted);
    }
}

pub(super) fn unregister(current: Option<&mut Thread>, old: &mut Thread) {
    let mut registry = lock_registry(current);
    registry.census.unlisted -= usize::from(old.jni_functions.get().is_null());
    let threads = &mut registry.threads;
    threads.swap_remove(old.position.get());
    if let Some(moved) = threads.get(old.position.get()) {
        // SAFETY: a thread's position belongs to whoever holds the registry.
        unsafe { moved.as_thread() }.position.set(old.position.get());
    }
}

/// Takes the fence out of transitions, if `membarrier` is available. The current thread must not be in the Java state.
pub fn use_membarrier() {
    if membarrier::register() {
        let mut registry = REGISTRY.lock();
        registry.standing &= !FENCE;
        for handle in &registry.threads {
            handle.requests.fetch_and(!FENCE, Release);
        }
    }
}

impl Thread {
    #[inline(always)]
    pub(super) fn set_state(&self, state: State) {
        self.shared.state.store(state as u32, Release);
    }

    /// Whether a loop should call [`Thread::poll`].
    #[inline(always)]
    pub fn is_poll_requested(&self) -> bool {
        self.shared.requests.load(Relaxed) & POLLS != 0
    }

    /// A new frame below this address has either overflowed the stack or should poll.
    #[inline(always)]
    pub fn frame_limit(&self) -> usize {
        self.shared.frame_limit.load(Relaxed)
    }

    /// Sets the watermark and the frame limit. The store may overwrite a limit that another thread has just raised to
    /// request a poll. So this checks the requests afterwards and, as there is no fence,
    /// `await_stop` also raises it again.
    #[inline]
    pub(super) fn set_watermark(&mut self, watermark: usize) {
        self.jvm_stack.watermark = watermark;
        self.shared.frame_limit.store(watermark, Relaxed);
        compiler_fence(SeqCst);
        if self.is_poll_requested() {
            self.shared.frame_limit.store(usize::MAX, Relaxed);
        }
    }

    /// A safepoint.
    pub fn poll(&mut self) {
        let requests = self.shared.requests.load(Acquire);
        if requests & STOP != 0 {
            self.wait_for_world();
        }
        if requests & STRESS != 0 {
            self.stress();
        }
        self.wait_while_suspended();
    }

    /// Makes the current thread poll, without taking a lock.
    pub(super) fn request_attention(&self) {
        self.shared.requests.fetch_or(ATTENTION, Relaxed);
        self.shared.frame_limit.store(usize::MAX, Relaxed);
    }

    /// Recomputes this thread's requests, which clears `ATTENTION` once its cause is gone.
    pub(super) fn renew_requests(&mut self) {
        let registry = lock_registry(Some(self));
        request(self, registry.standing);
    }

    pub(super) fn is_stressed(&self) -> bool {
        self.shared.requests.load(Relaxed) & STRESS != 0
    }

    /// From now on every safepoint of every thread does what the stress options ask for.
    pub fn start_stress(&mut self) {
        let mut registry = lock_registry(Some(self));
        registry.standing |= STRESS;
        registry.request_all(0);
    }

    fn wait_for_world(&mut self) {
        self.set_state(State::Blocked);
        wait_briefly(|| self.shared.requests.load(Relaxed) & STOP == 0);
        if self.try_unblock() {
            return;
        }
        // Fair, so that a thread that stops the world again and again cannot starve the rest.
        MutexGuard::unlock_fair(lock_registry(Some(self)));
    }

    /// Runs `wait` in the blocked state, in which a collection may run. It must not touch the heap, and must not return
    /// holding a lock that a thread in the Java state might want.
    pub fn blocking<T>(&mut self, wait: impl FnOnce() -> T) -> T {
        self.set_state(State::Blocked);
        let result = wait();
        self.unblock();
        result
    }

    pub(super) fn unblock(&mut self) {
        if !self.try_unblock() {
            self.wait_for_world();
        }
    }

    /// Enters the Java state. If false, the thread has been asked to stop, and must not touch the heap.
    fn try_unblock(&self) -> bool {
        self.shared.state.store(State::Java as u32, SeqCst);
        self.shared.requests.load(SeqCst) & STOP == 0
    }

    /// Every attached thread, at this moment.
    pub fn all(&mut self) -> Vec<ThreadHandle> {
        lock_registry(Some(self)).threads.clone()
    }

    pub fn census<T>(&mut self, body: impl FnOnce(&mut Census) -> T) -> T {
        body(&mut lock_registry(Some(self)).census)
    }

    /// Runs `body` while no other thread can touch the heap or its own frames. It must not allocate or run Java.
    pub fn stop_world<T>(&mut self, body: impl FnOnce(&Thread, &World) -> T) -> T {
        let registry = lock_registry(Some(self));
        self.run_stopped(registry, body)
    }

    /// As [`Thread::stop_world`], for a need that other threads have at the same time. If one of them has stopped the
    /// world first, `retry` succeeds, and the world is not stopped again.
    pub(super) fn stop_world_unless<T>(
        &mut self,
        retry: impl Fn(&Thread) -> Option<T>,
        body: impl FnOnce(&Thread, &World) -> Option<T>,
    ) -> Option<T> {
        if REGISTRY.is_locked() {
            self.blocking(|| wait_briefly(|| !REGISTRY.is_locked()));
            if let Some(result) = retry(self) {
                return Some(result);
            }
        }
        let registry = lock_registry(Some(self));
        retry(self).or_else(|| self.run_stopped(registry, body))
    }

    fn run_stopped<T>(&self, registry: MutexGuard<'static, Registry>, body: impl FnOnce(&Thread, &World) -> T) -> T {
        let world = self.stop_others(registry);
        let result = body(self, &world);
        world.0.request_all(0);
        MutexGuard::unlock_fair(world.0);
        result
    }

    /// Ends the VM: every other thread blocks permanently when it next needs the heap.
    /// This one continues in the native state.
    pub fn stop_world_for_ever(&mut self) {
        let registry = lock_registry(Some(self));
        std::mem::forget(self.stop_others(registry));
        request(self, 0);
        self.enter_native();
    }

    fn stop_others(&self, mut registry: MutexGuard<'static, Registry>) -> World {
        registry.request_all(STOP);
        registry.await_stop(None, self.handle());
        World(registry)
    }

    /// Runs `body`, which stops just the threads that it needs. It must not allocate or run Java.
    pub fn handshake<T>(&mut self, body: impl FnOnce(&Thread, &Handshake) -> T) -> T {
        let registry = lock_registry(Some(self)).into();
        let handshake = Handshake { registry, current: self.handle(), stopped: RefCell::default() };
        let result = body(self, &handshake);
        let registry = handshake.registry.into_inner();
        for handle in handshake.stopped.into_inner() {
            // SAFETY: it has stopped.
            request(unsafe { handle.as_thread() }, registry.standing);
        }
        MutexGuard::unlock_fair(registry);
        result
    }
}

impl Handshake {
    /// Stops one thread until the handshake ends. `None` if it is no longer attached. Its block may have been reused by
    /// another thread, so the caller must check the result's identity.
    pub fn stop(&self, handle: ThreadHandle) -> Option<&Thread> {
        let mut registry = self.registry.borrow_mut();
        // SAFETY: until the thread has stopped, this reads only its position, which the registry guards, and its
        // atomics.
        let thread = unsafe { handle.as_thread() };
        if registry.threads.get(thread.position.get()) != Some(&handle) {
            return None;
        }
        request(thread, registry.standing | STOP);
        registry.await_stop(Some(handle), self.current);
        self.stopped.borrow_mut().push(handle);
        Some(thread)
    }
}

impl World {
    /// `None` if that thread is no longer attached.
    pub fn thread(&self, handle: ThreadHandle) -> Option<&Thread> {
        // SAFETY: blocks are never freed, the registry guards a block's position, and an attached thread is stopped.
        let thread = unsafe { handle.as_thread() };
        (self.0.threads.get(thread.position.get()) == Some(&handle)).then_some(thread)
    }

    /// Every attached thread, the current one included.
    pub fn threads(&self) -> impl Iterator<Item = &Thread> {
        // SAFETY: a thread that is not in the Java state leaves its block alone.
        self.0.threads.iter().map(|handle| unsafe { handle.as_thread() })
    }
}
