//! What the compiler shows of its work: the log, the IR, the verifier's findings, and names for `perf`.

use super::ir::Graph;
use crate::arch::machine_code;
use crate::metadata::EntryPoint;
use crate::settings::{options, started};
use std::fs::{File, OpenOptions};
use std::io::Write;
use std::ops::Range;
use std::os::unix::fs::OpenOptionsExt;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// `perf` requires this path. An existing file could be another user's symbolic link, so it is removed, never opened.
static PERF_MAP: LazyLock<Option<File>> = LazyLock::new(|| {
    let path = format!("/tmp/perf-{}.map", std::process::id());
    let _ = std::fs::remove_file(&path);
    OpenOptions::new().write(true).create_new(true).mode(0o600).open(path).ok()
});

static TOTAL_MICROSECONDS: AtomicU64 = AtomicU64::new(0);

/// The time that all compilations have taken.
pub fn total_time() -> Duration {
    Duration::from_micros(TOTAL_MICROSECONDS.load(Relaxed))
}

/// Records a finished compilation in the total time, the log and `perf`'s map. Write errors are ignored.
pub fn compilation(entry_point: &EntryPoint, outcome: Result<Range<usize>, &str>, time: Duration) {
    TOTAL_MICROSECONDS.fetch_add(time.as_micros() as u64, Relaxed);
    if options().compiler.logs {
        let (now, version) = (started().elapsed().as_millis(), entry_point.version.load(Relaxed) + 1);
        let what = outcome
            .clone()
            .map_or_else(|reason| format!("not compiled, since {reason}"), |code| format!("{} bytes", code.len()));
        let _ = writeln!(
            std::io::stdout(),
            "[compiler] {now} ms: {entry_point} (version {version}) {what}, in {:.2} ms",
            time.as_secs_f64() * 1e3
        );
    }
    if let (true, Ok(code)) = (options().compiler.writes_perf_map, outcome) {
        let line = format!("{:x} {:x} {entry_point}\n", code.start, code.len());
        if let Some(mut file) = PERF_MAP.as_ref() {
            let _ = file.write_all(line.as_bytes());
        }
    }
}

/// Follows one compilation: verifies its graph after each step, and prints it if `-XX:PrintIR` names the method.
pub struct Observer {
    entry_point: &'static EntryPoint,
    /// It is printed at the end, in one piece.
    text: Option<String>,
}

impl Observer {
    pub fn new(entry_point: &'static EntryPoint) -> Observer {
        let (class, method) = (entry_point.method.holder(), entry_point.method.name());
        let is_named = |pattern: &String| {
            let qualified = format!("{class}.{method}");
            let simple = qualified.rmatch_indices('.').nth(1).map_or(&*qualified, |(dot, _)| &qualified[dot + 1..]);
            let matches =
                |name: &str| pattern.strip_suffix('*').map_or(pattern == name, |start| name.starts_with(start));
            matches(&qualified) || matches(simple)
        };
        Observer { entry_point, text: options().print_ir.iter().any(is_named).then(String::new) }
    }

    pub fn is_printing(&self) -> bool {
        self.text.is_some()
    }

    pub fn after(&mut self, step: &str, graph: &Graph, has_changed: bool) {
        let name = self.entry_point;
        match &mut self.text {
            Some(text) if has_changed => *text += &format!("== {name} after {step}\n{graph}"),
            Some(text) => *text += &format!("== {name} after {step}: unchanged\n"),
            None => {}
        }
        if options().compiler.verifies()
            && let Err(problem) = graph.verify()
        {
            panic!("the graph of {name} is invalid after {step}: {problem}\n{graph}");
        }
    }

    pub fn machine_code(&mut self, bytes: &[u8]) {
        if let Some(text) = &mut self.text {
            *text += &format!("== {} machine code\n{}", self.entry_point, machine_code::disassemble(bytes));
        }
    }

    pub fn print(self) {
        if let Some(text) = self.text {
            let _ = std::io::stdout().write_all(text.as_bytes());
        }
    }
}
