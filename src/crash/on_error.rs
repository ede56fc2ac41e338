//! What options ask for on a crash and when memory runs out: commands, a file with the report, and how the process ends.

use crate::mirror::throwable;
use crate::native::{exit, temporary_files};
use crate::settings::options;
use crate::thread::{Shortage, Thread, Thrown};
use std::ffi::{CStr, CString, OsString, c_char};
use std::fs::File;
use std::io::Write;
use std::os::fd::FromRawFd;
use std::os::unix::ffi::OsStringExt;
use std::ptr::null;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

/// Made at boot, since a thread that has crashed must not allocate.
struct CrashPlan {
    commands: Vec<Command>,
    report_path: Option<CString>,
}

static PLAN: OnceLock<CrashPlan> = OnceLock::new();

pub fn prepare() {
    let wanted = &options().on_error;
    PLAN.get_or_init(|| CrashPlan {
        commands: wanted.on_crash.expanded().filter_map(Command::new).collect(),
        report_path: wanted.report_path().and_then(|path| CString::new(path.into_vec()).ok()),
    });
}

/// Copies a crash's report to the file of `-XX:ErrorFile`. It does not allocate.
pub(super) fn save_report(report: &str) {
    let Some(path) = PLAN.get().and_then(|plan| plan.report_path.as_ref()) else { return };
    let flags = libc::O_WRONLY | libc::O_CREAT | libc::O_TRUNC | libc::O_CLOEXEC;
    // SAFETY: the path is a C string.
    let descriptor = unsafe { libc::open(path.as_ptr(), flags, 0o666) };
    if descriptor >= 0 {
        // SAFETY: the descriptor is new, and ours alone.
        let _ = unsafe { File::from_raw_fd(descriptor) }.write_all(report.as_bytes());
    }
}

/// Called when a crash has been reported, and the process is about to die. Only the first call acts.
/// It does not allocate.
pub(super) fn after_crash() {
    static HAS_RUN: AtomicBool = AtomicBool::new(false);
    let Some(plan) = PLAN.get().filter(|_| !HAS_RUN.swap(true, SeqCst)) else { return };
    for command in &plan.commands {
        // Not through `exit::print`, which may allocate or take a lock.
        // SAFETY: the length is the text's.
        unsafe { libc::write(libc::STDERR_FILENO, command.announcement.as_ptr().cast(), command.announcement.len()) };
        command.run();
    }
    temporary_files::remove_all();
    if options().on_error.avoid_core_dump {
        exit::run_abort_hook();
        end_at_once(1);
    }
}

/// Does what the options ask for, and then throws `OutOfMemoryError` if the process goes on.
pub fn out_of_memory(thread: &mut Thread, shortage: Shortage) -> Thrown {
    static HAVE_COMMANDS_RUN: AtomicBool = AtomicBool::new(false);
    let wanted = &options().on_error;
    let error = || format!("java.lang.OutOfMemoryError: {}", shortage.message());
    if !wanted.on_out_of_memory.0.is_empty() && !HAVE_COMMANDS_RUN.load(SeqCst) {
        // The usual command kills the process, and no thread should go on with a full heap meanwhile.
        thread.stop_world(|_, _| {
            if !HAVE_COMMANDS_RUN.swap(true, SeqCst) {
                let given = wanted.on_out_of_memory.0.display();
                exit::print(false, &format!("#\n# {}\n# -XX:OnOutOfMemoryError=\"{given}\"\n", error()));
                for command in wanted.on_out_of_memory.expanded().filter_map(Command::new) {
                    exit::print(false, &command.announcement);
                    command.run();
                }
            }
        });
    }
    if wanted.crash_on_out_of_memory {
        thread.stop_world_for_ever();
        exit::print(false, &format!("Aborting due to {}\n", error()));
        super::report_out_of_memory(shortage.message());
        after_crash();
        exit::abort("");
    }
    if wanted.exit_on_out_of_memory {
        thread.stop_world_for_ever();
        exit::print(false, &format!("Terminating due to {}\n", error()));
        end_at_once(3);
    }
    throwable::throw_out_of_memory(thread, shortage)
}

/// Exits without running exit handlers, which may need the VM.
fn end_at_once(status: i32) -> ! {
    temporary_files::remove_all();
    // SAFETY: it has no preconditions.
    unsafe { libc::_exit(status) }
}

/// A command for the shell.
struct Command {
    text: CString,
    announcement: String,
}

impl Command {
    fn new(text: OsString) -> Option<Command> {
        let announcement = format!("#   Executing /bin/sh -c \"{}\"...\n", text.display());
        Some(Command { text: CString::new(text.into_vec()).ok()?, announcement })
    }

    /// Runs the command and waits for it. Unlike `fork`,
    /// `posix_spawn` takes none of `malloc`'s locks and copies no memory.
    fn run(&self) {
        const SHELL: &CStr = c"/bin/sh";
        unsafe extern "C" {
            static environ: *const *mut c_char;
        }
        let arguments = [c"sh".as_ptr(), c"-c".as_ptr(), self.text.as_ptr(), null()];
        let mut child = 0;
        // SAFETY: the arguments and the environment are lists of C strings that end in null.
        unsafe {
            if libc::posix_spawn(&mut child, SHELL.as_ptr(), null(), null(), arguments.as_ptr().cast(), environ) == 0 {
                while libc::waitpid(child, &mut 0, 0) < 0 && *libc::__errno_location() == libc::EINTR {}
            }
        }
    }
}
