//! Running one test in a process of its own.
//!
//! The parent runs its own executable again, for that test alone. In the child the same call of `isolated` runs the
//! body, writes a verdict to a file and exits. A child that ends without a verdict has failed, whatever its status.

use crate::check;
use crate::embed::panic_message;
use crate::options::Rule;
use crate::{Error, Result};
use std::cell::Cell;
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::process::{ExitStatusExt, parent_id};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::PathBuf;
use std::process::{self, Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, thread};

/// Holds the parent's process ID, which call of `isolated` to run, and the file for the verdict.
const VARIABLE: &str = "SUNDA_ISOLATED";
const DEFAULT_LIMIT: Duration = Duration::from_secs(60);
/// How much of the end of a test's output is shown.
const MAX_OUTPUT: u64 = 1 << 20;

// The verdict file holds `STARTED`, and then one of the others and a message.
const STARTED: &str = "started\n";
const PASSED: &str = "passed\n";
const FAILED: &str = "failed\n";
const PANICKED: &str = "panicked\n";

/// Runs `body` in a new process, where it can start a VM of its own, under `cargo test` and under nextest.
///
/// If `body` returns an error, crashes, exits or takes more than a minute, the result is [`Error::Isolated`] with all
/// that the process printed, and other tests go on. If it panics, so does this function, with the same message.
///
/// The new process runs the test from its start, so what comes before the call runs twice; it ends with `body`. A test
/// can make several calls, from its own thread: in the process of a later one, the earlier ones return `Ok` without
/// running. In a program's `main`, the program is run again with its arguments.
#[track_caller]
pub fn isolated(body: impl FnOnce() -> Result<()>) -> Result<()> {
    isolated_within(DEFAULT_LIMIT, body)
}

/// As [`isolated`], with another time limit. It includes any time that fixtures take to compile.
#[track_caller]
pub fn isolated_within(limit: Duration, body: impl FnOnce() -> Result<()>) -> Result<()> {
    isolate(limit, None, body)
}

/// As [`isolated`], for a `body` that has to break a rule of the JNI checker, such as `"stale-local"`.
///
/// It passes if the checker reports `rule` as an error, which ends `body` there, or as a warning in a `body` that
/// succeeds. If the checker does not report it, the result is [`Error::Isolated`].
#[track_caller]
pub fn expect_finding(rule: &str, body: impl FnOnce() -> Result<()>) -> Result<()> {
    let rule = Rule::named(rule).ok_or_else(|| Error::Invalid(format!("the JNI checker has no rule \"{rule}\"")))?;
    isolate(DEFAULT_LIMIT, Some(rule), body)
}

#[track_caller]
fn isolate(limit: Duration, expected: Option<Rule>, body: impl FnOnce() -> Result<()>) -> Result<()> {
    thread_local!(static CALLS: Cell<usize> = const { Cell::new(0) });
    let call = CALLS.replace(CALLS.get() + 1);
    match child_assignment() {
        None => supervise(call, limit, expected),
        // Earlier calls have run in processes of their own, and the parent has their results.
        Some((own, _)) if call < own => Ok(()),
        Some((own, verdict)) if call == own => run_here(body, verdict),
        Some(_) => Err(Error::Invalid("`isolated` cannot be called inside `isolated`".into())),
    }
}

/// In a child: which call of `isolated` to run, and the verdict file. `None` in the parent, and also in a process that
/// the child has started, which inherits the variable.
fn child_assignment() -> Option<(usize, PathBuf)> {
    let value = env::var(VARIABLE).ok()?;
    let (call, verdict) = value.strip_prefix(&format!("{} ", parent_id()))?.split_once(' ')?;
    Some((call.parse().ok()?, verdict.into()))
}

fn run_here(body: impl FnOnce() -> Result<()>, file: PathBuf) -> ! {
    // Append, since the file system flushes a file to disk when it is truncated and rewritten.
    let report = |verdict: String| {
        let written = File::options().append(true).open(&file).and_then(|mut it| it.write_all(verdict.as_bytes()));
        written.unwrap_or_else(|error| eprintln!("{}: {error}", file.display()));
    };
    // Send only later output to the log. Earlier output is the harness's own, or the parent has printed it too.
    let _ = io::stdout().flush();
    // SAFETY: neither call touches memory.
    unsafe {
        libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO);
        libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
    }
    report(STARTED.into());
    report(match catch_unwind(AssertUnwindSafe(body)) {
        Ok(Ok(())) => PASSED.into(),
        Ok(Err(error)) => format!("{FAILED}{error:?}"),
        Err(payload) => format!("{PANICKED}{}", panic_message(&*payload)),
    });
    process::exit(0)
}

#[track_caller]
fn supervise(call: usize, limit: Duration, expected: Option<Rule>) -> Result<()> {
    let mut command = Command::new(env::current_exe()?);
    // The test harness names a test's thread after it.
    match thread::current().name() {
        Some("main") => command.args(env::args_os().skip(1)),
        Some(test) => command.args([test, "--exact", "--include-ignored", "--nocapture", "--test-threads=1"]),
        None => return Err(Error::Invalid("`isolated` has to be called on the test's own thread".into())),
    };
    // Files, since a pipe would stay open for as long as any process that the test has started.
    let (mut log, verdict) = (tempfile::tempfile()?, tempfile::NamedTempFile::new()?);
    command.env(VARIABLE, format!("{} {call} {}", process::id(), verdict.path().display()));
    let status = wait(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(log.try_clone()?).spawn()?, limit)?;
    let output = tail(&mut log)?;
    let verdict = fs::read_to_string(&verdict)?;

    let verdict = verdict.strip_prefix(STARTED).filter(|last| !last.is_empty()).unwrap_or(&verdict);
    let (kind, message) = verdict.split_at(verdict.find('\n').map_or(0, |end| end + 1));
    let is_stopped = status.and_then(|status| status.code()) == Some(check::ERROR_STATUS);
    let error = output.lines().find_map(|line| Some(&line[line.find("error[jni::")?..])).filter(|_| is_stopped);
    let is_reported = |rule: Rule| output.contains(&format!("[jni::{}]", rule.name()));
    let ends_as_expected = expected.is_some_and(|rule| {
        is_stopped && matches!(kind, STARTED | PASSED) && output.contains(&format!("error[jni::{}]", rule.name()))
    });
    let has_passed = ends_as_expected || kind == PASSED && status.is_some_and(|status| status.success());
    let reason = match (status, kind) {
        _ if has_passed => match expected.filter(|&rule| !is_reported(rule)) {
            Some(rule) => format!("the JNI checker did not report {}", rule.name()),
            None => {
                print!("{output}");
                return Ok(());
            }
        },
        (_, STARTED | PASSED) if let Some(error) = error => format!("the JNI checker ended the test: {error}"),
        (_, PANICKED) => {
            print!("{output}");
            panic!("{message}");
        }
        (_, FAILED) => message.into(),
        (None, _) => format!("the test did not finish within {limit:?}"),
        (Some(status), _) if status.signal().is_some() => format!("the test crashed with {status}"),
        (Some(status), PASSED) => format!("the test passed, but its process ended with {status}"),
        (Some(status), STARTED) => format!("the test's process ended early, with {status}"),
        (Some(status), _) => format!(
            "the new process ended with {status} before it reached this call of `isolated`, \
             which has to be on the test's own thread"
        ),
    };
    Err(Error::Isolated { reason, output })
}

/// `None` if the child had to be killed.
fn wait(mut child: Child, limit: Duration) -> io::Result<Option<ExitStatus>> {
    let id = child.id();
    let (ended, has_ended) = mpsc::channel();
    let is_late = thread::scope(|scope| {
        // `WNOWAIT` leaves the child unreaped, so that its ID cannot be reused before the kill.
        scope.spawn(move || {
            // SAFETY: all zeros is a `siginfo_t`, and it is writable.
            while unsafe { libc::waitid(libc::P_PID, id, &mut std::mem::zeroed(), libc::WEXITED | libc::WNOWAIT) } != 0
                && io::Error::last_os_error().kind() == io::ErrorKind::Interrupted
            {}
            ended.send(())
        });
        has_ended.recv_timeout(limit).is_err().then(|| child.kill()).transpose()
    });
    let status = child.wait()?;
    Ok(is_late?.is_none().then_some(status))
}

fn tail(log: &mut File) -> io::Result<String> {
    let skipped = log.metadata()?.len().saturating_sub(MAX_OUTPUT);
    let mut bytes = if skipped > 0 { format!("[{skipped} bytes left out]\n").into_bytes() } else { Vec::new() };
    log.seek(SeekFrom::Start(skipped))?;
    log.take(MAX_OUTPUT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
