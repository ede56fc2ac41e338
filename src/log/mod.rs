//! Writes the logs of `-Xlog` and `-verbose`, in HotSpot's layout.
//!
//! A line is written at once and in one piece, so none is lost in a crash. Failing to write one never stops the program.

pub mod clock;
pub mod colour;
mod file;

use crate::options::Log;
pub use crate::options::log::Topic;
use crate::options::log::{Decorator, Output, Target};
use crate::settings::started;
use file::LogFile;
use parking_lot::Mutex;
use std::fmt::{Arguments, Write as _};
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{SystemTime, UNIX_EPOCH};

/// Each output, and its file if it has one. Nothing reaches a safepoint while it holds the lock.
static OUTPUTS: Mutex<Vec<(Output, Option<LogFile>)>> = Mutex::new(Vec::new());

#[derive(Debug, thiserror::Error)]
#[error("cannot open the log file '{}': {source}", path.display())]
pub struct LogError {
    path: PathBuf,
    source: io::Error,
}

/// Opens the files. Called before the VM boots.
pub fn open(log: &Log) -> Result<(), LogError> {
    let mut outputs = Vec::new();
    for output in &log.outputs {
        let file = match &output.target {
            Target::File(name) => Some(LogFile::open(name, output.file_count, output.file_size)?),
            Target::Stdout | Target::Stderr => None,
        };
        outputs.push((output.clone(), file));
    }
    publish_topics(&outputs);
    *OUTPUTS.lock() = outputs;
    Ok(())
}

/// A bit for each topic that some output takes.
static TOPICS: AtomicU8 = AtomicU8::new(0);

fn publish_topics(outputs: &[(Output, Option<LogFile>)]) {
    let topics = outputs.iter().flat_map(|(output, _)| &output.topics);
    TOPICS.store(topics.fold(0, |bits, &topic| bits | 1 << topic as u8), Relaxed);
}

#[inline]
pub fn is_on(topic: Topic) -> bool {
    TOPICS.load(Relaxed) & 1 << topic as u8 != 0
}

/// Turns topics on or off on standard output, while the VM runs.
pub fn set_verbose(topics: &[Topic], is_on: bool) {
    let mut outputs = OUTPUTS.lock();
    if outputs.iter().all(|(output, _)| output.target != Target::Stdout) {
        let decorators = vec![Decorator::Uptime, Decorator::Level, Decorator::Tags];
        outputs.push((Output { decorators, ..Output::new(Target::Stdout) }, None));
    }
    for (output, _) in outputs.iter_mut().filter(|(output, _)| output.target == Target::Stdout) {
        output.topics.retain(|topic| !topics.contains(topic));
        output.topics.extend(topics.iter().filter(|_| is_on));
    }
    publish_topics(&outputs);
}

/// Writes a line to each output that takes `topic`.
pub fn write(topic: Topic, message: Arguments) {
    for (output, file) in OUTPUTS.lock().iter_mut().filter(|(output, _)| output.topics.contains(&topic)) {
        let mut line = String::new();
        for &decorator in &output.decorators {
            let _ = write!(line, "[{}]", decoration(decorator, topic));
        }
        let gap = if line.is_empty() { "" } else { " " };
        let _ = writeln!(line, "{gap}{message}");
        let _ = match file {
            Some(file) => file.write(line.as_bytes()),
            None if output.target == Target::Stderr => io::stderr().write_all(line.as_bytes()),
            None => io::stdout().write_all(line.as_bytes()),
        };
    }
}

fn decoration(decorator: Decorator, topic: Topic) -> String {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let uptime = started().elapsed();
    let iso_8601 = |zone| {
        let (time, offset) = (clock::format(now, zone, c"%Y-%m-%dT%H:%M:%S"), clock::format(now, zone, c"%z"));
        format!("{time}.{:03}{offset}", now.subsec_millis())
    };
    match decorator {
        Decorator::Time => iso_8601(clock::Zone::Local),
        Decorator::UtcTime => iso_8601(clock::Zone::Utc),
        Decorator::Uptime => format!("{:.3}s", uptime.as_secs_f64()),
        Decorator::TimeMillis => format!("{}ms", now.as_millis()),
        Decorator::UptimeMillis => format!("{}ms", uptime.as_millis()),
        Decorator::TimeNanos => format!("{}ns", clock::monotonic().as_nanos()),
        Decorator::UptimeNanos => format!("{}ns", uptime.as_nanos()),
        Decorator::Hostname => hostname(),
        Decorator::Pid => std::process::id().to_string(),
        // SAFETY: it has no preconditions.
        Decorator::Tid => unsafe { libc::gettid() }.to_string(),
        Decorator::Level => "info".to_owned(),
        Decorator::Tags => topic.tags().join(","),
    }
}

fn hostname() -> String {
    rustix::system::uname().nodename().to_string_lossy().into_owned()
}
