//! What `sunda step` and `sunda trace` share: running a program under a tool.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::words::Words;
use super::{LaunchError, java, run, say};
use crate::inspector::Output;
use crate::native::exit::{self, Phase};
use crate::testing::build::Language;
use crate::vm::Stream;

/// Ends a tool's work once Java has stopped with the given status. Returns any note for the user, or an error message.
type Finish = fn(i32) -> Result<Option<String>, String>;

pub fn create(path: Option<PathBuf>) -> Result<Option<Output>, LaunchError> {
    path.map(|path| Output::create(&path).map_err(|source| LaunchError::Unwritable { path, source })).transpose()
}

/// A command line for `sunda run`, if it names its program by source files, and otherwise for `java`.
pub struct ToolTarget {
    words: Vec<OsString>,
    /// The Java files for `sunda run` to build. Empty if this is a command line for `java`.
    pub java_files: Vec<PathBuf>,
}

impl ToolTarget {
    pub fn of(arguments: Vec<OsString>) -> Result<ToolTarget, LaunchError> {
        let mut unread = Words::new(None, arguments)?;
        let mut words = Vec::new();
        // An `@file` may be a pipe, so what is read of the options is kept.
        let starts_with_source = loop {
            let Some(word) = unread.next_escaped()? else { break false };
            let is_option = word.as_bytes().starts_with(b"-");
            let is_last = !is_option || java::ends_options(&word);
            let is_source = !is_option && Language::of(Path::new(&word)).is_some();
            let has_value = java::takes_value(&word) || run::takes_value(&word);
            words.push(word);
            if is_last {
                break is_source;
            }
            if has_value && let Some(value) = unread.next_escaped()? {
                words.push(value);
            }
        };
        words.extend(unread.rest());
        let java_files = if starts_with_source { run::java_files(&words)? } else { Vec::new() };
        Ok(ToolTarget { words, java_files })
    }

    /// Runs the program. The caller has installed the tool.
    pub fn launch(mut self, finish: Finish) -> Result<i32, LaunchError> {
        exit::set_exit_hook(move |status| std::process::exit(finish_tool(status, finish)));
        let status = if self.java_files.is_empty() {
            java(self.words)?
        } else {
            self.words.insert(0, "-Xcheck:jni:off".into());
            run::run(&self.words)?
        };
        Ok(if Phase::current() == Phase::Absent { status } else { finish_tool(status, finish) })
    }
}

/// Finishes the tool, and returns the program's status, or 1 if the program succeeded and the tool failed.
fn finish_tool(status: i32, finish: Finish) -> i32 {
    match finish(status) {
        Ok(note) => {
            if let Some(note) = note {
                say(Stream::Error, format!("note: {note}\n"));
            }
            status
        }
        Err(message) => {
            say(Stream::Error, format!("Error: {message}\n"));
            if status == 0 { 1 } else { status }
        }
    }
}
