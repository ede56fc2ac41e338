//! Where a tool writes.

use super::text::printable;
use std::fs::File;
use std::io::{self, Write};
use std::path::Path;

/// A file or a standard stream. Nothing is buffered, so a crash loses nothing. A failure does not stop the program.
pub struct Output {
    name: String,
    sink: Box<dyn Write + Send>,
    error: Option<io::Error>,
}

impl Output {
    pub fn create(path: &Path) -> io::Result<Output> {
        Ok(Output::new(path.display().to_string(), File::create(path)?))
    }

    pub fn new(name: impl Into<String>, sink: impl Write + Send + 'static) -> Output {
        Output { name: name.into(), sink: Box::new(sink), error: None }
    }

    /// A reader that has had enough, as `head` has, is no failure.
    pub fn is_failure(error: &io::Error) -> bool {
        error.kind() != io::ErrorKind::BrokenPipe
    }

    pub(super) fn write(&mut self, text: &str) {
        if self.error.is_none() {
            self.error = self.sink.write_all(text.as_bytes()).err();
        }
    }

    /// Writes a line that a terminal will only show.
    pub(super) fn line(&mut self, text: &str) {
        self.write(&(printable(text.trim_end()) + "\n"));
    }

    pub(super) fn outcome(&self) -> Result<(), String> {
        let error = self.error.as_ref().filter(|error| Output::is_failure(error));
        error.map_or(Ok(()), |error| Err(format!("cannot write {}: {error}", self.name)))
    }
}
