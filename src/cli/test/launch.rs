//! Runs one test in a process of its own, and collects its status, output and reports.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::process::{Pid, Signal, kill_process};

use super::arguments::{Arguments, Sanitizer};
use super::discover::{Test, TestKind};
use super::frameworks;
use super::project::Project;
use crate::cli::{LaunchError, SANITIZERS, assign, say};
use crate::testing::build;
use crate::vm::Stream;

/// Of a test's output, this much of the end is kept.
const KEPT_OUTPUT: u64 = 1 << 20;
/// A test that prints more is stopped, before it fills the disk.
const MAX_OUTPUT: u64 = 1 << 30;

pub struct Launcher<'a> {
    project: &'a Project,
    arguments: &'a Arguments,
    runners: BTreeMap<TestKind, (&'static str, Vec<PathBuf>)>,
    /// The libraries to preload: `sanitizer` in every run, and `leak_checker` only in a sweep.
    sanitizer: Vec<PathBuf>,
    leak_checker: Vec<PathBuf>,
}

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// An ordinary run. It skips the tests in `has_run`, which are IDs from an earlier VM's events.
    Test { has_run: &'a [String] },
    /// A run of a sweep: every leak is reported, and the given call site, if any, is made to fail.
    Sweep(Option<&'a str>),
}

/// The results of one process.
pub struct Run {
    /// The error says why it was stopped.
    pub status: Result<ExitStatus, String>,
    pub time: Duration,
    /// Both streams.
    pub output: String,
    /// What `Log.java` wrote.
    pub events: String,
    pub findings: Vec<serde_json::Value>,
    /// The call sites that may fail, each with its place. Only a sweep asks for them.
    pub sites: Vec<(String, String)>,
}

impl<'a> Launcher<'a> {
    pub fn new(project: &'a Project, arguments: &'a Arguments, tests: &[Test]) -> Result<Self, LaunchError> {
        let mut runners = BTreeMap::new();
        for kind in BTreeSet::from_iter(tests.iter().map(|test| test.kind).filter(|&kind| kind != TestKind::Main)) {
            runners.insert(kind, frameworks::runner(kind, project)?);
        }
        // ASan must be the first library, and it looks for the C++ runtime as it starts, so that is preloaded too.
        let (mut sanitizer, mut leak_checker) = (Vec::new(), Vec::new());
        if arguments.sanitize.contains(&Sanitizer::Address) {
            sanitizer.push(build::runtime_library("libasan.so").ok_or(LaunchError::NoSanitizer)?);
            sanitizer.extend(build::runtime_library("libstdc++.so"));
        } else if arguments.sweep && env::var_os("LD_PRELOAD").is_none() {
            leak_checker.extend(build::runtime_library("liblsan.so"));
            if leak_checker.is_empty() {
                say(Stream::Error, "warning: the C compiler has no liblsan.so, so leaks from malloc are not found\n");
            }
        }
        Ok(Launcher { project, arguments, runners, sanitizer, leak_checker })
    }

    pub fn run(&self, test: &Test, purpose: Purpose) -> Result<Run, LaunchError> {
        self.try_run(test, purpose).map_err(|source| LaunchError::Spawn { test: test.class.clone(), source })
    }

    fn try_run(&self, test: &Test, purpose: Purpose) -> io::Result<Run> {
        let advise = |error: io::Error| io::Error::other(format!("{error}; set TMPDIR to a writable folder"));
        let folder = tempfile::tempdir().map_err(advise)?;
        let [events, findings, sites] = ["events", "findings", "sites"].map(|name| folder.path().join(name));
        let mut settings = Vec::new();
        let mut preloaded = Vec::from_iter(&self.sanitizer);
        if let Purpose::Sweep(failing) = purpose {
            settings.extend(["-Xcheck:jni:leak-limit=1", "-Xcheck:jni:warn=global-leak"].map(OsString::from));
            settings.push(failing.map_or(assign("-Xcheck:jni:sites", &sites), |it| assign("-Xcheck:jni:fail-at", it)));
            preloaded.extend(&self.leak_checker);
        }
        // Any setting turns the checker on.
        if self.project.check.is_on || !settings.is_empty() {
            settings.push(assign("-Xcheck:jni:json", &findings));
        }
        let mut output = tempfile::tempfile()?;
        let mut command = self.command(test, purpose, &settings, &events)?;
        // Its output goes into reports.
        command.env_remove("CLICOLOR_FORCE");
        if !preloaded.is_empty() {
            let sanitizers = join(preloaded.iter().copied());
            let inherited = env::var_os("LD_PRELOAD").map(PathBuf::from);
            command.env("LD_PRELOAD", join(preloaded.into_iter().chain(&inherited))).env(SANITIZERS, sanitizers);
        }
        let start = Instant::now();
        let child = command.stdin(Stdio::null()).stdout(output.try_clone()?).stderr(output.try_clone()?).spawn()?;
        let status = wait(child, self.arguments.timeout, &output)?;
        let time = start.elapsed();

        let skipped = output.metadata()?.len().saturating_sub(KEPT_OUTPUT);
        let mut bytes = Vec::new();
        output.seek(SeekFrom::Start(skipped))?;
        output.take(KEPT_OUTPUT).read_to_end(&mut bytes)?;
        let cut = if skipped > 0 { format!("[{skipped} bytes left out]\n") } else { String::new() };
        let text = |file: &Path| String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned();
        let findings = text(&findings);
        if let (Some(file), Purpose::Test { .. }) = (&self.project.check.json, purpose) {
            io::Write::write_all(&mut File::options().create(true).append(true).open(file)?, findings.as_bytes())?;
        }
        Ok(Run {
            status,
            time,
            output: cut + &String::from_utf8_lossy(&bytes),
            events: text(&events),
            findings: findings.lines().filter_map(|line| serde_json::from_str(line).ok()).collect(),
            sites: text(&sites)
                .lines()
                .filter_map(|line| line.split_once('\t'))
                .map(|(a, b)| (a.into(), b.into()))
                .collect(),
        })
    }

    fn command(&self, test: &Test, purpose: Purpose, settings: &[OsString], events: &Path) -> io::Result<Command> {
        let project = self.project;
        let runner = self.runners.get(&test.kind);
        let mut command = Command::new(env::current_exe()?);
        command.args(&project.vm_options).args(settings);
        command.arg(assign("-Djava.library.path", join(project.library_path.iter())));
        let class_path = project.class_path.iter().chain(runner.into_iter().flat_map(|(_, more)| more));
        // One argument holds at most 128 KiB, which a large project's class path exceeds.
        let file = events.with_file_name("arguments");
        let class_path = join(class_path);
        let escaped = class_path.as_encoded_bytes().iter().flat_map(|byte| match byte {
            b'\\' => b"\\\\",
            b'"' => b"\\\"",
            b'\n' => b"\\n",
            _ => std::slice::from_ref(byte),
        });
        fs::write(&file, Vec::from_iter(b"-cp \"".iter().chain(escaped).chain(b"\"").copied()))?;
        command.arg([OsStr::new("@"), file.as_os_str()].join(OsStr::new("")));
        if let Some((main, _)) = runner {
            let has_run = if let Purpose::Test { has_run } = purpose { has_run } else { &[] };
            let file = events.with_file_name("has-run");
            fs::write(&file, has_run.iter().flat_map(|id| [id, "\0"]).collect::<String>())?;
            command.arg(main).arg(events).arg(file);
        }
        command.arg(&test.class).args(runner.into_iter().flat_map(|_| &test.filters));
        Ok(command)
    }
}

fn join<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> OsString {
    Vec::from_iter(paths.map(|path| path.as_os_str())).join(OsStr::new(":"))
}

fn wait(mut child: Child, limit: Duration, output: &File) -> io::Result<Result<ExitStatus, String>> {
    let start = Instant::now();
    let reason = loop {
        if let Some(status) = child.try_wait()? {
            return Ok(Ok(status));
        } else if output.metadata()?.len() > MAX_OUTPUT {
            break "printed more than 1 GiB".to_owned();
        } else if start.elapsed() > limit {
            // The VM answers with a dump of its threads, which shows where it is stuck.
            kill_process(Pid::from_child(&child), Signal::QUIT)?;
            thread::sleep(Duration::from_millis(500));
            break format!("timed out after {} s", limit.as_secs_f64());
        }
        thread::sleep((start.elapsed() / 50).clamp(Duration::from_micros(500), Duration::from_millis(20)));
    };
    let started = descendants(child.id());
    child.kill()?;
    for process in started {
        let _ = kill_process(process, Signal::KILL);
    }
    child.wait().map(|_| Err(reason))
}

/// Finds the descendants in `/proc`. A test has no process group to kill, since Ctrl-C would not reach a separate
/// group.
fn descendants(root: u32) -> Vec<Pid> {
    let with_parent = |entry: fs::DirEntry| -> Option<(u32, u32)> {
        let id = entry.file_name().to_str()?.parse().ok()?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        Some((id, String::from_utf8_lossy(&stat).rsplit_once(')')?.1.split_whitespace().nth(1)?.parse().ok()?))
    };
    let mut others: Vec<_> = fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(with_parent).collect();
    let mut family = vec![root];
    while let Some(child) = others.iter().position(|(_, parent)| family.contains(parent)) {
        family.push(others.swap_remove(child).0);
    }
    family[1..].iter().filter_map(|&id| Pid::from_raw(id as i32)).collect()
}
