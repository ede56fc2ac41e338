//! Runs all of a test's methods, in as many VMs as that takes, and says what became of each.

use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use super::discover::{Test, TestKind};
use super::events::{Events, TestMethod};
use super::launch::{Launcher, Purpose, Run};
use crate::cli::LaunchError;

/// A class gets no new VM after this many have hit a limit, since each one takes until the limit.
const MAX_STOPPED: usize = 3;

pub struct Verdict<'a> {
    pub test: &'a Test,
    /// Never empty. Whenever a VM ends with methods left to run, another is started.
    pub runs: Vec<Run>,
    pub cases: Vec<Case>,
}

pub struct Case {
    /// The test's class, or a class nested in it.
    pub class: String,
    pub name: String,
    pub time: Duration,
    pub outcome: Outcome,
}

pub enum Outcome {
    Passed,
    Skipped(String),
    /// The first line is the message, and the rest is the stack trace.
    Failed(String),
    /// As `Failed`, for a fault in native code or in the process as a whole.
    Errored(String),
}

impl<'a> Verdict<'a> {
    pub fn run(test: &'a Test, launcher: &Launcher) -> Result<Verdict<'a>, LaunchError> {
        let mut verdict = Verdict { test, runs: Vec::new(), cases: Vec::new() };
        let (mut waiting, mut reached) = (Vec::new(), Vec::new());
        loop {
            let run = launcher.run(test, Purpose::Test { has_run: &reached })?;
            let mut events = Events::read(&run.events, &test.class);
            if verdict.runs.is_empty() {
                if events.is_done {
                    // What was planned and did not start is inside something that failed or was skipped.
                    events.planned.clear();
                }
                waiting.append(&mut events.planned);
            }
            let waited = waiting.len();
            remove_reached(&mut waiting, &events.reached);
            reached.append(&mut events.reached);
            let is_done = events.is_done;
            verdict.add(run, events);
            if waiting.is_empty() {
                return Ok(verdict);
            }
            let stopped = verdict.runs.iter().filter(|run| run.status.is_err()).count();
            let reason = if is_done {
                "not run: the VM ended before it, and a new one could not go on from there"
            } else if waiting.len() == waited {
                "not run: the VM ended before it got to any more tests"
            } else if stopped == MAX_STOPPED {
                "not run: too many of the class's VMs had to be stopped"
            } else {
                continue;
            };
            verdict.cases.extend(waiting.into_iter().map(|method| method.into_case(Outcome::Skipped(reason.into()))));
            return Ok(verdict);
        }
    }

    fn add(&mut self, run: Run, events: Events) {
        let Events { mut cases, unfinished, open, is_done, .. } = events;
        let whole =
            |name: &str, time, outcome| Case { class: self.test.class.clone(), name: name.into(), time, outcome };
        if self.test.kind == TestKind::Main {
            cases.push(whole("main", run.time, run.outcome_of_main()));
        } else if let Some(fault) = run.fault().or_else(|| {
            let status = run.code();
            (status != 0 || !is_done).then(|| {
                format!("the VM ended with status {status} before {} had finished", self.test.kind.framework())
            })
        }) {
            if unfinished.is_empty() {
                cases.push(whole("(the VM)", Duration::ZERO, Outcome::Errored(fault.clone())));
            }
            // Of tests that ran in parallel, any may be to blame, and none has passed.
            for index in unfinished {
                cases[index].outcome = Outcome::Errored(fault.clone());
            }
            for method in open {
                let rest = TestMethod { name: format!("{}[any later invocations]", method.name), ..method };
                cases.push(rest.into_case(Outcome::Skipped("not run: the VM ended in an earlier one".into())));
            }
        }
        self.cases.append(&mut cases);
        self.runs.push(run);
    }

    pub fn time(&self) -> Duration {
        self.runs.iter().map(|run| run.time).sum()
    }

    pub fn warnings(&self) -> impl Iterator<Item = &serde_json::Value> {
        self.runs.iter().flat_map(|run| run.findings_of("warning"))
    }

    pub fn failures(&self) -> impl Iterator<Item = (&Case, &str)> {
        self.cases.iter().filter_map(|case| match &case.outcome {
            Outcome::Failed(text) | Outcome::Errored(text) => Some((case, &**text)),
            Outcome::Passed | Outcome::Skipped(_) => None,
        })
    }

    /// A case's name may continue with the method's parameters and the number of its invocation. A class that is
    /// skipped as a whole is one case.
    pub fn has_method(&self, method: &str) -> bool {
        self.cases.iter().any(|case| {
            case.name.split(['(', '[']).next() == Some(method)
                || case.name.starts_with(&self.test.class) && matches!(case.outcome, Outcome::Skipped(_))
        })
    }

    pub fn is_failure(&self) -> bool {
        self.failures().next().is_some()
    }
}

/// Removes one method for each ID, since several may share one.
fn remove_reached(waiting: &mut Vec<TestMethod>, reached: &[String]) {
    let mut counts = HashMap::<&str, usize>::new();
    for id in reached {
        *counts.entry(id).or_default() += 1;
    }
    waiting.retain(|method| match counts.get_mut(&*method.id) {
        Some(count @ 1..) => {
            *count -= 1;
            false
        }
        _ => true,
    });
}

impl Run {
    fn outcome_of_main(&self) -> Outcome {
        match (self.fault(), self.code()) {
            (Some(fault), _) => Outcome::Errored(fault),
            (None, 0) => Outcome::Passed,
            (None, status) => {
                let thrown =
                    self.output.lines().rev().find_map(|line| line.strip_prefix("Exception in thread \"main\" "));
                Outcome::Failed(thrown.map_or_else(|| format!("exit status {status}"), str::to_owned))
            }
        }
    }

    pub fn code(&self) -> i32 {
        self.status.as_ref().ok().and_then(|status| status.code()).unwrap_or(-1)
    }

    /// In a line, what stopped the process from outside Java: the checker, a signal, a sanitizer or a limit.
    pub fn fault(&self) -> Option<String> {
        let status = match &self.status {
            Ok(status) if status.success() => return None,
            Ok(status) => status,
            Err(reason) => return Some(reason.clone()),
        };
        let last = |starts: &[&str]| {
            self.output
                .lines()
                .rev()
                .find_map(|line| starts.iter().find_map(|start| Some(line[line.find(start)?..].to_owned())))
        };
        let finding = self.findings.iter().find(|finding| finding["level"] == "error");
        (finding.and_then(|finding| Some(finding["text"].as_str()?.lines().next()?.to_owned())))
            .or_else(|| last(&["error[crash]: "]))
            .or_else(|| last(&["SUMMARY: AddressSanitizer", "SUMMARY: LeakSanitizer", "runtime error: "]))
            .or_else(|| status.signal().map(|_| format!("ended by {status}")))
    }

    /// The checker's findings of one level, as it printed them.
    pub fn findings_of(&self, level: &str) -> impl Iterator<Item = &serde_json::Value> {
        self.findings.iter().filter(move |finding| finding["level"] == level)
    }
}
