//! Why a thread is ending the process.

use crate::arch::{self, PAGE, stack};
use crate::thread::Thread;
use libc::{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGSEGV, siginfo_t, ucontext_t};
use std::ffi::c_int;
use std::fmt;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// JNI's `FatalError`.
    Fatal(&'static str),
    /// `-XX:+CrashOnOutOfMemoryError`, and what ran out.
    OutOfMemory(&'static str),
    Abort,
    UncaughtException,
    /// A signal from `kill` or `raise`, with the sender's ID if that is another process.
    Sent(c_int, Option<libc::pid_t>),
    StackOverflow,
    Access {
        is_write: bool,
        address: usize,
    },
    Jump(usize),
    /// The processor gives no address for a fault of this kind.
    Protection,
    Bus(usize),
    Arithmetic,
    Illegal,
}

pub const SIGNALS: [(c_int, &str); 5] =
    [(SIGSEGV, "SIGSEGV"), (SIGBUS, "SIGBUS"), (SIGILL, "SIGILL"), (SIGFPE, "SIGFPE"), (SIGABRT, "SIGABRT")];

impl Cause {
    pub fn of(info: &siginfo_t, context: &ucontext_t, thread: Option<&Thread>) -> Cause {
        // SAFETY: both are plain numbers, whichever the signal has.
        let (address, sender) = unsafe { (info.si_addr().addr(), info.si_pid()) };
        let other = Some(sender).filter(|&sender| sender as u32 != std::process::id());
        match info.si_signo {
            SIGABRT if other.is_none() => Cause::Abort,
            signal if info.si_code <= 0 => Cause::Sent(signal, other),
            SIGBUS => Cause::Bus(address),
            SIGFPE => Cause::Arithmetic,
            SIGILL => Cause::Illegal,
            _ if info.si_code == libc::SI_KERNEL => Cause::Protection,
            _ if address == arch::signal::pc(context) => Cause::Jump(address),
            _ if is_overflow(address, arch::signal::stack_pointer(context), thread) => Cause::StackOverflow,
            _ => Cause::Access { is_write: arch::signal::is_write(context), address },
        }
    }

    pub fn signal(self) -> c_int {
        match self {
            Cause::Fatal(_) | Cause::OutOfMemory(_) | Cause::Abort | Cause::UncaughtException => SIGABRT,
            Cause::Sent(signal, _) => signal,
            Cause::StackOverflow | Cause::Access { .. } | Cause::Jump(_) | Cause::Protection => SIGSEGV,
            Cause::Bus(_) => SIGBUS,
            Cause::Arithmetic => SIGFPE,
            Cause::Illegal => SIGILL,
        }
    }

    pub fn help(self) -> Option<&'static str> {
        Some(match self {
            Cause::UncaughtException => "catch it in the native method, and throw a Java exception with ThrowNew",
            Cause::StackOverflow => "look for endless recursion or a large local array; -Xss makes the stack larger",
            Cause::Bus(_) => "a mapped file may have been truncated, or its disk may be full",
            Cause::Illegal => "the code may need a newer processor, or has reached a trap for undefined behaviour",
            Cause::Access { .. } | Cause::Jump(_) | Cause::Protection => {
                "`sunda test --sanitize address` finds the misuse of JNI or of memory that may have led here"
            }
            _ => return None,
        })
    }
}

/// Whether `address` is between the stack pointer and the stack's lowest page.
fn is_overflow(address: usize, pointer: usize, thread: Option<&Thread>) -> bool {
    // Only in native code: compiled Java has its stack pointer on the JVM stack.
    thread.is_some_and(Thread::is_in_native)
        && (pointer.saturating_sub(PAGE)..stack::bounds().start + PAGE).contains(&address)
}

/// It does not allocate.
impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !matches!(self, Cause::Fatal(_)) {
            write!(
                f,
                "{}: ",
                SIGNALS.iter().find(|(signal, _)| *signal == self.signal()).map_or("", |(_, name)| name)
            )?;
        }
        let kind = |is_write| if is_write { "write to" } else { "read of" };
        match *self {
            Cause::Fatal(message) => write!(f, "FATAL ERROR in native method: {message}"),
            Cause::OutOfMemory(kind) => write!(f, "java.lang.OutOfMemoryError: {kind}"),
            Cause::Abort => write!(f, "abort was called"),
            Cause::UncaughtException => write!(f, "a C++ exception was not caught"),
            Cause::Sent(_, Some(process)) => write!(f, "sent by process {process}"),
            Cause::Sent(_, None) => write!(f, "raised by this process"),
            Cause::StackOverflow => write!(f, "StackOverflowError: the native method stack is full"),
            Cause::Access { is_write, address: address @ ..PAGE } => {
                write!(f, "{} {address:#x}, through a null pointer", kind(is_write))
            }
            Cause::Access { is_write, address } => write!(f, "{} {address:#x}, which is not allowed", kind(is_write)),
            Cause::Jump(address) => write!(f, "jump to {address:#x}, which is not code"),
            Cause::Protection => write!(f, "use of a wild or misaligned pointer"),
            Cause::Bus(address) => write!(f, "nothing backs the memory at {address:#x}"),
            Cause::Arithmetic => write!(f, "division by zero, or another fault in arithmetic"),
            Cause::Illegal => write!(f, "illegal instruction"),
        }
    }
}
