//! The files by which tools such as `jcmd` and `jps` find the VM. They are removed when it ends.

use parking_lot::Mutex;
use std::ffi::CString;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

struct Files {
    paths: Vec<CString>,
    is_closed: bool,
}

static FILES: Mutex<Files> = Mutex::new(Files { paths: Vec::new(), is_closed: false });
/// The ID of the process that made the files. A child of `fork` leaves them alone.
static OWNER: OnceLock<u32> = OnceLock::new();

/// Runs `make`, which creates the file at `path`, and has that removed when the VM ends. Fails if it has ended.
pub fn create<T>(path: &Path, make: impl FnOnce() -> io::Result<T>) -> io::Result<T> {
    let path = CString::new(path.as_os_str().as_bytes())?;
    let mut files = FILES.lock();
    if files.is_closed {
        return Err(io::Error::other("the VM has ended"));
    }
    let made = make()?;
    if !files.paths.contains(&path) {
        files.paths.push(path);
    }
    Ok(made)
}

/// Registers an `atexit` handler that removes the files, since C may call `exit` without ending the VM. Called at boot.
pub fn remove_at_exit() {
    extern "C" fn at_exit() {
        remove_all();
    }
    OWNER.get_or_init(|| {
        // SAFETY: the handler may run at any time.
        unsafe { libc::atexit(at_exit) };
        std::process::id()
    });
}

/// Removes the files, and lets no more be made. It does not allocate or wait for long, so a thread that has crashed may
/// call it.
pub fn remove_all() {
    const ATTEMPTS: usize = 1000;
    if OWNER.get() != Some(&std::process::id()) {
        return;
    }
    for _ in 0..ATTEMPTS {
        let Some(mut files) = FILES.try_lock() else {
            std::thread::sleep(Duration::from_micros(100));
            continue;
        };
        if !std::mem::replace(&mut files.is_closed, true) {
            for path in &files.paths {
                let _ = rustix::fs::unlink(path.as_c_str());
            }
        }
        return;
    }
}
