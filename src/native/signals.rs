//! Signals that Java handles, and `SIGQUIT`, which asks for a thread dump or for the attach listener.
//!
//! A handler only counts the signal and posts a semaphore. The *dispatcher* thread waits on that, and attaches to the
//! VM at the first signal, so most programs never pay for its `java.lang.Thread`. It also formats crash reports.

use super::boundary::{Function, enter_current};
use super::shim::Export;
use super::threads::{self, Group};
use super::{dispositions, exit, hooks};
use crate::mirror::known_methods;
use crate::settings::options;
use crate::thread::{Thread, args};
use libc::{SIG_DFL, SIG_ERR, SIG_IGN, SIGFPE, SIGHUP, SIGILL, SIGINT, SIGQUIT, SIGSEGV, SIGTERM, sighandler_t};
use std::cell::UnsafeCell;
use std::ffi::{CStr, c_char, c_int};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

known_methods! { "jdk/internal/misc/Signal" { DISPATCH = "dispatch" "(I)V"; } }

pub const EXPORTS: &[Export] = &[
    ("JVM_RegisterSignal", Function(register as _)),
    ("JVM_RaiseSignal", Function(raise as _)),
    ("JVM_FindSignal", Function(find as _)),
];

/// The value that stands for "dispatch to Java" in the handler argument and the result of `JVM_RegisterSignal`.
const JAVA_HANDLER: sighandler_t = 2;
const SHUTDOWN_SIGNALS: [c_int; 3] = [SIGHUP, SIGINT, SIGTERM];

static PENDING: [AtomicU32; 65] = [const { AtomicU32::new(0) }; 65];

struct Semaphore(UnsafeCell<libc::sem_t>);

// SAFETY: a semaphore is made to be shared.
unsafe impl Sync for Semaphore {}

// SAFETY: it is plain bytes, and `sem_init` comes before any use.
static ARRIVED: Semaphore = Semaphore(unsafe { std::mem::zeroed() });

/// The ID of the process in which the dispatcher runs, or `None` if it could not start.
/// A child of `fork` has no dispatcher.
static DISPATCHER: OnceLock<Option<u32>> = OnceLock::new();

/// What the dispatcher does for tools.
pub struct Diagnostics {
    pub thread_dump: fn(&mut Thread) -> String,
    /// Starts the attach listener if a tool has asked for it, and says whether one has. `SIGQUIT` then prints no dump.
    pub take_trigger: fn() -> bool,
    /// Makes the VM known to tools. Called once, when the process has lasted for `announce_after`.
    pub announce: fn(),
    pub announce_after: Duration,
}

static DIAGNOSTICS: OnceLock<Diagnostics> = OnceLock::new();

/// Whether `SIGQUIT` prints the thread dump.
static OWNS_QUIT: AtomicBool = AtomicBool::new(false);

/// Ignores `SIGXFSZ` until [`install`] takes over, so that a write past `ulimit -f` fails and does not end the process.
pub fn survive_file_limit() {
    if swap(libc::SIGXFSZ, None) == SIG_DFL {
        swap(libc::SIGXFSZ, Some(SIG_IGN));
    }
}

/// Installs the VM's signal handlers. A host's handlers stay in place, except that those of the crash signals are
/// chained to.
pub fn install(diagnostics: Diagnostics) {
    let has_dispatcher = start_dispatcher();
    let is_free = |signal| matches!(swap(signal, None), SIG_DFL | SIG_IGN);
    // Ignore these with a handler that does nothing. `SIG_IGN` is replaced too: child processes would inherit it,
    // whereas `exec` resets a handler to the default.
    let harmless = [libc::SIGPIPE, libc::SIGXFSZ].map(|signal| Some(signal).filter(|&signal| is_free(signal)));
    dispositions::claim(|| {
        (hooks::crash().install_handlers)();
        for signal in harmless.into_iter().flatten() {
            swap(signal, Some((ignore as *const ()).addr()));
        }
    });
    // HotSpot uses this one itself, so scripts that send it to a group of processes expect a VM to survive.
    if is_free(libc::SIGUSR2) {
        swap(libc::SIGUSR2, Some((ignore as *const ()).addr()));
    }
    if !options().reduce_signals && is_free(SIGQUIT) && has_dispatcher {
        swap(SIGQUIT, Some((note as *const ()).addr()));
        OWNS_QUIT.store(true, SeqCst);
        leave_quit_to_dispatcher();
    }
    DIAGNOSTICS.get_or_init(|| diagnostics);
}

/// Whether the VM handles `SIGQUIT`.
pub fn owns_quit() -> bool {
    OWNS_QUIT.load(SeqCst)
}

/// Blocks `SIGQUIT` in the current thread, so that asking for a thread dump interrupts none of its system calls.
pub fn leave_quit_to_dispatcher() {
    if owns_quit() {
        dispositions::mask(libc::SIG_BLOCK, [SIGQUIT]);
    }
}

/// Returns the signal's previous handler, or `SIG_ERR`, and installs `handler` if that is given.
fn swap(signal: c_int, handler: Option<sighandler_t>) -> sighandler_t {
    let old = match handler {
        // SAFETY: a handler is one of this file's, or one that was there before.
        Some(handler) => unsafe { dispositions::set(signal, handler, libc::SA_RESTART | libc::SA_SIGINFO) },
        None => dispositions::get(signal),
    };
    old.map_or(SIG_ERR, |old| old.sa_sigaction)
}

extern "C" fn ignore(signal: c_int, info: &mut libc::siginfo_t, context: &mut libc::ucontext_t) {
    if let Some(action) = dispositions::chained(signal).filter(dispositions::has_handler) {
        // SAFETY: it is the handler that a library has set for this signal.
        unsafe { dispositions::call(&action, info, context) };
    }
}

/// The handler of a signal that the dispatcher serves: counts it, and wakes that thread.
extern "C" fn note(signal: c_int) {
    if let Some(count) = PENDING.get(signal as usize) {
        count.fetch_add(1, SeqCst);
        // SAFETY: the semaphore is ready before this handler is set, and posting is safe in a handler.
        unsafe { libc::sem_post(ARRIVED.0.get()) };
    }
}

fn start_dispatcher() -> bool {
    let process = DISPATCHER.get_or_init(|| {
        // SAFETY: this runs once, before any other use.
        unsafe { libc::sem_init(ARRIVED.0.get(), 0, 0) };
        threads::with_stack(options().stack_size).spawn(dispatch).ok().map(|_| std::process::id())
    });
    process.is_some()
}

/// Wakes the dispatcher. False if this process has none. Async-signal-safe.
pub fn wake_dispatcher() -> bool {
    // SAFETY: the semaphore is ready once there is a dispatcher.
    DISPATCHER.get() == Some(&Some(std::process::id())) && unsafe { libc::sem_post(ARRIVED.0.get()) } == 0
}

fn dispatch() {
    const NAME: &str = "Signal Dispatcher";
    crate::arch::memcheck::keep_thread_vector();
    let diagnostics = DIAGNOSTICS.wait();
    let mut announce_at = Some(SystemTime::now() + diagnostics.announce_after);
    loop {
        if !options().reduce_signals {
            // A parent may have left these blocked, and attaching blocks `SIGQUIT`. Some thread has to take them.
            dispositions::mask(libc::SIG_UNBLOCK, SHUTDOWN_SIGNALS.into_iter().chain([SIGQUIT]));
        }
        wait_for_signal(announce_at);
        (hooks::crash().serve)();
        if announce_at.take_if(|at| *at <= SystemTime::now()).is_some() {
            (diagnostics.announce)();
        }
        for (signal, count) in (0..).zip(&PENDING) {
            for _ in 0..count.swap(0, SeqCst) {
                if signal == SIGQUIT && (diagnostics.take_trigger)() {
                    continue;
                }
                match threads::attach_to(Group::System, Some(NAME.into()), true) {
                    Ok(_) => {
                        enter_current(|thread| {
                            handle(thread, signal);
                            Ok(())
                        });
                    }
                    // The shutdown hooks cannot run without a VM, but the signal must still end the process.
                    Err(_) if SHUTDOWN_SIGNALS.contains(&signal) => {
                        swap(signal, Some(SIG_DFL));
                        raise(signal);
                    }
                    Err(_) => {}
                }
            }
        }
    }
}

/// Waits until a handler posts the semaphore, or until the deadline. It may also return spuriously, on `EINTR`.
fn wait_for_signal(deadline: Option<SystemTime>) {
    let deadline = deadline.map(|at| at.duration_since(UNIX_EPOCH).unwrap_or_default());
    let deadline = deadline.map(|at| libc::timespec { tv_sec: at.as_secs() as i64, tv_nsec: at.subsec_nanos().into() });
    // SAFETY: `start_dispatcher` made the semaphore ready.
    unsafe {
        match deadline {
            Some(deadline) => libc::sem_timedwait(ARRIVED.0.get(), &deadline),
            None => libc::sem_wait(ARRIVED.0.get()),
        };
    }
}

/// Prints the thread dump, as `SIGQUIT` does.
pub fn dump_data(thread: &mut Thread) {
    let dump = DIAGNOSTICS.get().map(|diagnostics| (diagnostics.thread_dump)(thread)).unwrap_or_default();
    thread.blocking(|| exit::print(false, &dump));
    thread.report(|listener, thread| listener.dump_requested(thread));
}

fn handle(thread: &mut Thread, signal: c_int) {
    if signal == SIGQUIT {
        dump_data(thread);
    } else if let Err(thrown) = DISPATCH.call(thread, args![signal]) {
        let class = thread.catch(thrown).class(thread);
        thread.blocking(|| exit::print(true, &format!("Sunda warning: {class} in dispatching signal {signal}\n")));
    }
}

extern "C" fn register(signal: c_int, handler: sighandler_t) -> sighandler_t {
    let ours = (note as *const ()).addr();
    let is_shutdown = SHUTDOWN_SIGNALS.contains(&signal);
    if matches!(signal, SIGFPE | SIGILL | SIGSEGV | SIGQUIT) || is_shutdown && options().reduce_signals {
        return SIG_ERR;
    }
    // A shutdown signal that is ignored, as under `nohup`, stays ignored.
    if is_shutdown && swap(signal, None) == SIG_IGN {
        return SIG_IGN;
    }
    if handler == JAVA_HANDLER && !start_dispatcher() {
        return SIG_ERR;
    }
    let old = swap(signal, Some(if handler == JAVA_HANDLER { ours } else { handler }));
    if old == ours { JAVA_HANDLER } else { old }
}

extern "C" fn raise(signal: c_int) -> bool {
    let is_shutdown = SHUTDOWN_SIGNALS.contains(&signal);
    if options().reduce_signals && (is_shutdown || signal == SIGQUIT) || is_shutdown && swap(signal, None) == SIG_IGN {
        return false;
    }
    // SAFETY: it takes any number.
    unsafe { libc::raise(signal) == 0 }
}

unsafe extern "C" fn find(name: *const c_char) -> c_int {
    const BY_NUMBER: &str = "HUP INT QUIT ILL TRAP ABRT/IOT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM TERM STKFLT CHLD/CLD \
                             CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM PROF WINCH IO/POLL PWR SYS";
    // SAFETY: libjava passes a C string.
    let name = unsafe { CStr::from_ptr(name) }.to_bytes();
    let name = name.strip_prefix(b"SIG").unwrap_or(name);
    let index = BY_NUMBER.split(' ').position(|names| names.split('/').any(|known| known.as_bytes() == name));
    index.map_or(-1, |index| index as c_int + 1)
}
