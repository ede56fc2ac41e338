//! Saying what has been compiled: to the user, and to `perf`.

use crate::metadata::{EntryKind, EntryPoint};
use crate::settings::{options, started};
use std::fs::{File, OpenOptions};
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// `perf` looks for just this name. A file that is there already may be another user's trap, so it is never opened.
static PERF_MAP: LazyLock<Option<File>> = LazyLock::new(|| {
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let _ = std::fs::remove_file(&path);
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path).ok()
});

/// A closed output is no reason to stop the program.
pub fn compilation(entry_point: &EntryPoint, outcome: Result<Range<usize>, &str>, time: Duration) {
    let name = || {
        let place =
            if let EntryKind::Osr(header) = entry_point.kind { format!(" @ {}", header.0) } else { String::new() };
        format!("{}::{}{place}", entry_point.method.holder(), entry_point.method.name()).replace(char::is_control, "?")
    };
    if options().compiler.logs {
        let (now, version) = (started().elapsed().as_millis(), entry_point.version.load(Relaxed) + 1);
        let what = outcome
            .clone()
            .map_or_else(|reason| format!("not compiled, since {reason}"), |code| format!("{} bytes", code.len()));
        let _ = writeln!(
            std::io::stdout(),
            "[compiler] {now} ms: {} (version {version}) {what}, in {:.2} ms",
            name(),
            time.as_secs_f64() * 1e3
        );
    }
    if let (true, Ok(code)) = (options().compiler.writes_perf_map, outcome) {
        let line = format!("{:x} {:x} {}\n", code.start, code.len(), name());
        PERF_MAP.as_ref().map(|mut file| file.write_all(line.as_bytes()));
    }
}
