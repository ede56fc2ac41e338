//! Starting, attaching and ending threads: those that Java starts, and those that native code attaches.

use super::boundary::Handle;
use super::exit::{self, Phase};
use super::{hooks, jni};
use crate::classfile::Name;
use crate::heap::{ObjRef, Root};
use crate::metadata::{Loader, Slot};
use crate::mirror::thread::{DAEMON, ID, PRIORITY, STACK_SIZE, STATUS, THREAD, name_of};
use crate::mirror::{self, known_methods, string, throwable};
use crate::settings::options;
use crate::thread::listener::Resource;
use crate::thread::{Exception, Local, NativeStack, Status, Thread, ThreadHandle, Throws, args, throw};
use parking_lot::{Condvar, Mutex};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::cell::Cell;
use std::io;
use std::sync::OnceLock;
use std::sync::atomic::AtomicI64;
use std::sync::atomic::Ordering::Relaxed;

known_methods! {
    "java/lang/Thread" {
        NAMED = "<init>" "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V";
        UNNAMED = "<init>" "(Ljava/lang/ThreadGroup;Ljava/lang/Runnable;)V";
        RUN = "run" "()V";
        DISPATCH = "dispatchUncaughtException" "(Ljava/lang/Throwable;)V";
        EXIT = "exit" "()V";
    }
    "java/lang/ThreadGroup" {
        SYSTEM_GROUP = "<init>" "()V";
        CHILD_GROUP = "<init>" "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V";
        ADD = "add" "(Ljava/lang/Thread;)V";
    }
}

pub const NORMAL_PRIORITY: i32 = 5;
/// The minimum stack size. A smaller request is rounded up to it.
const SMALLEST_STACK: usize = 64 << 10;

/// The counter that JDK 21 and later take thread IDs from.
pub static NEXT_ID: AtomicI64 = AtomicI64::new(0);

thread_local! {
    /// Whether `Thread.start` made the current thread, as opposed to a host program.
    pub static IS_STARTED_BY_JAVA: Cell<bool> = const { Cell::new(false) };
}

/// The system thread group, and "main".
static GROUPS: OnceLock<[&Slot; 2]> = OnceLock::new();

/// The platform threads that have started and not ended.
struct Living {
    by_id: FxHashMap<i64, ThreadHandle>,
    /// How many of them keep the VM alive.
    non_daemons: usize,
}

static LIVING: Mutex<Living> = Mutex::new(Living { by_id: FxHashMap::with_hasher(FxBuildHasher), non_daemons: 0 });
static THREAD_ENDED: Condvar = Condvar::new();

#[derive(Debug, thiserror::Error)]
pub enum AttachError {
    #[error("the VM is not running")]
    NotRunning,
    #[error("the thread is inside a call from Java")]
    InsideJava,
    #[error("cannot make the thread's JVM stack: {0}")]
    Stack(#[from] io::Error),
    #[error("cannot make the thread's java.lang.Thread: {0}")]
    Java(String),
}

fn register(handle: ThreadHandle, object: ObjRef) {
    let is_daemon = DAEMON.get(object) != 0;
    handle.is_daemon.store(is_daemon, Relaxed);
    let mut living = LIVING.lock();
    living.by_id.insert(ID.get(object), handle);
    living.non_daemons += usize::from(!is_daemon);
}

fn unregister(handle: ThreadHandle, object: ObjRef) {
    let mut living = LIVING.lock();
    living.by_id.remove(&ID.get(object));
    if !handle.is_daemon.load(Relaxed) {
        living.non_daemons -= 1;
        THREAD_ENDED.notify_all();
    }
}

/// Runs `body` on the living platform thread that has this ID, which cannot end meanwhile.
pub fn with_id<T>(id: i64, body: impl FnOnce(ThreadHandle) -> T) -> Option<T> {
    LIVING.lock().by_id.get(&id).copied().map(body)
}

/// How many platform threads are alive, and how many of those are daemons.
pub fn count() -> (usize, usize) {
    let living = LIVING.lock();
    (living.by_id.len(), living.by_id.len().saturating_sub(living.non_daemons))
}

/// Waits until every other non-daemon thread has ended.
pub(super) fn wait_for_others(thread: &mut Thread) {
    let own = usize::from(!thread.shared.is_daemon.load(Relaxed));
    thread.blocking(|| THREAD_ENDED.wait_while(&mut LIVING.lock(), |living| living.non_daemons > own));
}

fn bind(thread: &Thread, object: ObjRef) {
    thread.object.set(Some(object));
    thread.carrier.set(Some(object));
    mirror::thread::set_handle(object, Some(thread.handle()));
}

/// Gives the current thread a block, in the Java state, with no `java.lang.Thread` yet.
pub fn enter<'a>() -> io::Result<&'a mut Thread> {
    assert!(Thread::current().is_none(), "the thread is already attached");
    (hooks::crash().prepare_thread)();
    // SAFETY: the block is new, and the thread is not attached.
    Thread::create(None, jni::functions(), options().stack_size).map(|handle| unsafe { Thread::adopt(handle) })
}

/// Makes the current thread's `java.lang.Thread`. The object is bound before its constructor runs, since that calls
/// `Thread.currentThread()`.
fn construct(thread: &mut Thread, group: Local, name: Option<Name>, is_daemon: bool) -> Throws<Local> {
    let object = THREAD.allocate(thread)?;
    bind(thread, object.get(thread));
    PRIORITY.set(object.get(thread), NORMAL_PRIORITY);
    let name = name.map(|name| string::from_name(thread, name)).transpose()?;
    if name.is_some() { &NAMED } else { &UNNAMED }.call(thread, args![object, group, name])?;
    DAEMON.set(object.get(thread), is_daemon.into());
    // Only JDK 17's `ThreadGroup` keeps a list of its threads.
    if ADD.find(thread)?.is_some() {
        ADD.call(thread, args![group, object])?;
    }
    mirror::thread::set_status(thread, Status::Runnable);
    register(thread.handle(), object.get(thread));
    Ok(object)
}

/// Makes the first thread groups, and makes `thread` "main".
pub fn become_main(thread: &mut Thread) -> Throws<()> {
    let system = SYSTEM_GROUP.construct(thread, &[])?;
    let name = string::new(thread, "main")?;
    let main = CHILD_GROUP.construct(thread, args![system, name])?;
    GROUPS.get_or_init(|| [system, main].map(|group| Loader::boot().arena.add_root(group.get(thread).compressed())));
    let object = construct(thread, main, Some("main".into()), false)?;
    NEXT_ID.store(ID.get(object.get(thread)) + 1, Relaxed);
    Ok(())
}

/// The group that has no parent, once boot has made it.
pub fn system_group() -> Option<Local> {
    Local::of_root(GROUPS.get()?[0])
}

/// Attaches the current thread, unless it is attached already. It is left in the native state.
pub fn attach(name: Option<&str>, daemon: bool) -> Result<ThreadHandle, AttachError> {
    let name = name.map(simd_cesu8::mutf8::encode);
    attach_to(Group::Main, name.as_deref().map(Name), daemon)
}

/// The thread group of a thread that attaches.
#[derive(Clone, Copy)]
pub enum Group {
    System,
    Main,
    /// A global reference. Null stands for "main".
    Given(Handle),
}

#[inline]
pub fn attach_to(group: Group, name: Option<Name>, is_daemon: bool) -> Result<ThreadHandle, AttachError> {
    let groups = GROUPS.get().filter(|_| Phase::current() != Phase::Ended).ok_or(AttachError::NotRunning)?;
    // Callbacks often attach only to get their `JNIEnv`.
    Thread::current().map_or_else(|| attach_anew(groups, group, name, is_daemon), Ok)
}

#[inline(never)]
fn attach_anew(
    groups: &[&'static Slot; 2],
    group: Group,
    name: Option<Name>,
    is_daemon: bool,
) -> Result<ThreadHandle, AttachError> {
    let thread = enter()?;
    let outcome = thread.scope(|thread| {
        let given = if let Group::Given(handle) = group { handle.rooted(thread) } else { None };
        let group = given.or_else(|| Local::of_root(groups[usize::from(!matches!(group, Group::System))]));
        let make = |thread: &mut Thread| construct(thread, group.expect("boot made the groups"), name, is_daemon);
        // A program that has filled its heap must still be able to end, and to handle a signal,
        // so retry with the reserve.
        let made = make(thread).or_else(|thrown| {
            thread.catch_only(thrown, Exception::OutOfMemory).and_then(|_| thread.with_reserve(make))
        });
        made.map(drop).map_err(|thrown| throwable::summary(thread.catch(thrown).get(thread)))
    });
    if let Err(reason) = outcome {
        if let Some(object) = thread.carrier.get(thread) {
            mirror::thread::set_handle(object, None);
        }
        // SAFETY: this is the current thread, and its last use.
        unsafe { thread.detach() };
        return Err(AttachError::Java(reason));
    }
    thread.report(|listener, thread| listener.thread_started(thread));
    thread.enter_native();
    Ok(thread.handle())
}

/// Detaches the current thread, which is in the native state or not attached. False if it is inside a Java call.
/// A pending exception goes to the thread's handler.
pub fn detach() -> bool {
    let Some(handle) = Thread::current().filter(|_| Phase::current() != Phase::Ended) else { return true };
    // SAFETY: it is the current thread.
    let thread = unsafe { handle.into_thread() };
    if thread.frames().next().is_some() {
        return false;
    }
    thread.leave_native();
    // SAFETY: it has no frames, and this is its last use.
    unsafe { finish(thread) };
    true
}

/// Ends the current thread: passes a pending exception to its uncaught-exception handler, runs `Thread.exit`, wakes the
/// threads that are joining it, and detaches it.
///
/// # Safety
/// As for [`Thread::detach`].
unsafe fn finish(thread: &mut Thread) {
    (hooks::watch().detaching)(thread);
    if let Some(object) = thread.local_or_null(thread.carrier.get(thread)) {
        if let Err(thrown) = thread.check_exception() {
            let exception = thread.catch(thrown);
            if let Err(thrown) = DISPATCH.call(thread, args![object, exception]) {
                let class = thread.catch(thrown).class(thread);
                let name = name_of(object.get(thread));
                let place = format!("the UncaughtExceptionHandler in thread \"{name}\"");
                thread.blocking(|| exit::print(true, &format!("\nException: {class} thrown from {place}\n")));
            }
        }
        if EXIT.call(thread, args![object]).is_err() {
            thread.clear_exception();
        }
        thread.report(|listener, thread| listener.thread_ending(thread));
        unregister(thread.handle(), object.get(thread));
        thread.synchronized(object, |thread| {
            mirror::thread::set_status(thread, Status::Terminated);
            mirror::thread::set_handle(object.get(thread), None);
            thread.notify(object, true).expect("the thread owns the monitor");
        });
    }
    // SAFETY: the caller's promise.
    unsafe { thread.detach() };
}

/// Sets the operating system's name for the current thread, which `top` and debuggers show.
pub fn set_system_name(name: &str) {
    let mut bytes = [0u8; 16];
    let length = name.floor_char_boundary(bytes.len() - 1);
    bytes[..length].copy_from_slice(&name.as_bytes()[..length]);
    // SAFETY: the last byte is still NUL.
    unsafe { libc::prctl(libc::PR_SET_NAME, bytes.as_ptr()) };
}

/// A builder of threads on which native code has `bytes` of stack.
pub fn with_stack(bytes: usize) -> std::thread::Builder {
    std::thread::Builder::new().stack_size(bytes.saturating_add(NativeStack::MARGIN))
}

/// `Thread.start0`.
pub fn start(thread: &mut Thread, object: Local) -> Throws<()> {
    start_with(thread, object, |thread, object| _ = RUN.call(thread, args![object]))
}

/// Starts a thread that runs `body`, which is given its `java.lang.Thread`.
pub fn start_with(
    thread: &mut Thread,
    object: Local,
    body: impl FnOnce(&mut Thread, Local) + Send + 'static,
) -> Throws<()> {
    const REFUSAL: &str = "unable to create native thread: possibly out of memory or process/resource limits reached";
    let refuse = |thread: &mut Thread| {
        thread.report(|listener, thread| listener.out_of_memory(thread, Resource::Threads, REFUSAL));
        throw!(thread, OutOfMemory, "{REFUSAL}")
    };
    if mirror::thread::handle(object.get(thread)).is_some() {
        return throw!(thread, IllegalThreadState);
    }
    let bytes = match STACK_SIZE.get(object.get(thread)) {
        ..=0 => options().stack_size,
        bytes => SMALLEST_STACK.max(bytes as usize),
    };
    let Ok(handle) = Thread::create(Some(thread), jni::functions(), bytes) else {
        return refuse(thread);
    };
    // SAFETY: no thread is running on the block yet.
    bind(unsafe { handle.into_thread() }, object.get(thread));
    STATUS.set(object.get(thread), Status::Runnable as i32);
    register(handle, object.get(thread));
    if thread.blocking(|| with_stack(bytes).spawn(move || run(handle, body))).is_ok() {
        return Ok(());
    }
    // The operating system has refused. Undo the above: status 0 is `NEW`.
    STATUS.set(object.get(thread), 0);
    mirror::thread::set_handle(object.get(thread), None);
    unregister(handle, object.get(thread));
    // SAFETY: the thread that would have used the block did not start.
    unsafe { Thread::discard(Some(thread), handle) };
    refuse(thread)
}

/// The body of a started thread. It is `extern "C"` so that a panic aborts the process, which would otherwise wait for
/// ever for this thread's next safepoint.
#[expect(improper_ctypes_definitions, reason = "only Rust calls it")]
extern "C" fn run(handle: ThreadHandle, body: impl FnOnce(&mut Thread, Local)) {
    (hooks::crash().prepare_thread)();
    // SAFETY: `start` made the block for this new thread.
    let thread = unsafe { Thread::adopt(handle) };
    let object = thread.local(thread.carrier.get(thread).expect("`start` bound the thread"));
    IS_STARTED_BY_JAVA.set(true);
    set_system_name(&name_of(object.get(thread)));
    thread.report(|listener, thread| listener.thread_started(thread));
    body(thread, object);
    // SAFETY: it has no frames, and this is its last use.
    unsafe { finish(thread) };
}
