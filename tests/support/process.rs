//! Running a program with a time limit, in an environment that does not depend on the user's.

use std::env;
use std::ffi::OsStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::Jdk;

/// How a process ended. After a signal the status is 128 and its number, as in a shell.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A command that is killed, with all that it started, after `seconds` times `SUNDA_TEST_SLACK`.
pub fn command(program: impl AsRef<OsStr>, jdk: &Jdk, seconds: u32) -> Command {
    let slack: f64 = env::var("SUNDA_TEST_SLACK").map_or(1.0, |slack| slack.parse().expect("SUNDA_TEST_SLACK"));
    let mut command = Command::new("timeout");
    command.args(["--verbose", "--signal=KILL"]).arg((f64::from(seconds) * slack).to_string()).arg(program);
    for variable in
        ["JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS", "CLASSPATH", "CLICOLOR_FORCE", "NO_COLOR"]
    {
        command.env_remove(variable);
    }
    command.env("JAVA_HOME", &jdk.home).env("XDG_CACHE_HOME", kept("cache")).env("LC_ALL", "C.UTF-8").env("TZ", "UTC");
    command.stdin(Stdio::null());
    command
}

pub fn finish(command: &mut Command) -> Outcome {
    let output = command.output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    // Escapes keep different bad bytes different.
    let text = |bytes: &[u8]| {
        bytes.utf8_chunks().map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii())).collect()
    };
    let status = output.status.code().or(output.status.signal().map(|signal| 128 + signal)).unwrap();
    Outcome { status, stdout: text(&output.stdout), stderr: text(&output.stderr) }
}

/// A path that lasts from one run of the tests to the next, until `cargo clean`.
pub fn kept(name: &str) -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join(name)
}

/// A file name that changes with `contents`.
pub fn content_name(contents: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    contents.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

impl Outcome {
    /// Standard output, after a run that must have succeeded.
    #[track_caller]
    pub fn success(self) -> String {
        assert_eq!(self.status, 0, "\n{}{}", self.stdout, self.stderr);
        self.stdout
    }

    /// Checks for status 1, each of `texts` on either stream, and no panic.
    #[track_caller]
    pub fn fails_with(&self, texts: &[&str]) {
        let said = format!("{}{}", self.stdout, self.stderr);
        assert!(self.status == 1 && !said.contains("panicked"), "status {}\n{said}", self.status);
        for text in texts {
            assert!(said.contains(text), "no {text:?} in:\n{said}");
        }
    }
}
