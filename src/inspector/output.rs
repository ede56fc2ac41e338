//! Where a tool writes.

use super::Destination;
use super::text::printable;
use std::io::{self, Write};
use std::path::Path;

/// A file or a standard stream. Nothing is buffered, so a crash loses nothing. A failure does not stop the program.
///
/// A file keeps its old contents until the first write.
pub struct Output {
    name: String,
    sink: Sink,
}

enum Sink {
    Unwritten(Destination),
    Open(Box<dyn Write + Send>),
    Failed(io::Error),
}

impl Output {
    pub fn create(path: &Path) -> io::Result<Output> {
        Ok(Output { name: path.display().to_string(), sink: Sink::Unwritten(Destination::open(path)?) })
    }

    pub fn new(name: impl Into<String>, sink: impl Write + Send + 'static) -> Output {
        Output { name: name.into(), sink: Sink::Open(Box::new(sink)) }
    }

    /// A broken pipe, as when the reader is `head`, is not a failure.
    pub fn is_failure(error: &io::Error) -> bool {
        error.kind() != io::ErrorKind::BrokenPipe
    }

    pub(super) fn write(&mut self, text: &str) {
        let written = match std::mem::replace(&mut self.sink, Sink::Open(Box::new(io::sink()))) {
            Sink::Unwritten(file) => file.replace(text.as_bytes()).map(|file| Sink::Open(Box::new(file))),
            Sink::Open(mut sink) => sink.write_all(text.as_bytes()).map(|()| Sink::Open(sink)),
            Sink::Failed(error) => Err(error),
        };
        self.sink = written.unwrap_or_else(Sink::Failed);
    }

    /// Writes a line, with any control characters escaped.
    pub(super) fn line(&mut self, text: &str) {
        self.lines([text]);
    }

    /// Writes them all at once.
    pub(super) fn lines(&mut self, lines: impl IntoIterator<Item = impl AsRef<str>>) {
        self.write(&lines.into_iter().map(|line| printable(line.as_ref().trim_end()) + "\n").collect::<String>());
    }

    pub(super) fn outcome(&self) -> Result<(), String> {
        match &self.sink {
            Sink::Failed(error) if Output::is_failure(error) => Err(format!("cannot write {}: {error}", self.name)),
            _ => Ok(()),
        }
    }
}
