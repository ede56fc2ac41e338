//! What `sunda step` and `sunda trace` share: running a program under a tool.

use std::ffi::OsString;
use std::path::PathBuf;

use super::{LaunchError, java, run, say};
use crate::inspector::Output;
use crate::native::exit::{self, Phase};
use crate::vm::Stream;

/// Ends a tool's work once Java has stopped. It gives a note, or what went wrong.
type Finish = fn() -> Result<Option<String>, String>;

pub fn create(path: Option<PathBuf>) -> Result<Option<Output>, LaunchError> {
    path.map(|path| Output::create(&path).map_err(|source| LaunchError::Unwritable { path, source })).transpose()
}

/// `words` are for `java`, or for `sunda run` if they name source files. The tool has been installed.
pub fn launch(mut words: Vec<OsString>, finish: Finish) -> Result<i32, LaunchError> {
    exit::set_exit_hook(move |status| std::process::exit(conclude(status, finish)));
    let status = if run::java_files(&words).is_some() {
        words.insert(0, "-Xcheck:jni:off".into());
        run::run(&words)?
    } else {
        java(words)?
    };
    Ok(if Phase::current() == Phase::Absent { status } else { conclude(status, finish) })
}

/// The program's status stands, unless only the tool has failed.
fn conclude(status: i32, finish: Finish) -> i32 {
    match finish() {
        Ok(note) => {
            note.inspect(|note| say(Stream::Error, format!("note: {note}\n")));
            status
        }
        Err(message) => {
            say(Stream::Error, format!("Error: {message}\n"));
            if status == 0 { 1 } else { status }
        }
    }
}
