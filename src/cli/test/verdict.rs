//! What a run says of each of a test's methods.

use std::collections::HashMap;
use std::os::unix::process::ExitStatusExt;
use std::time::Duration;

use super::discover::{Kind, Test};
use super::launch::Run;

pub struct Verdict<'a> {
    pub test: &'a Test,
    pub run: Run,
    pub cases: Vec<Case>,
}

pub struct Case {
    /// It may be one that is nested in the test's.
    pub class: String,
    pub name: String,
    pub time: Duration,
    pub outcome: Outcome,
}

pub enum Outcome {
    Passed,
    Skipped(String),
    /// The first line says what, and the others where.
    Failed(String),
    /// The same, when the fault is in native code or in the process as a whole.
    Broke(String),
}

impl<'a> Verdict<'a> {
    pub fn of(test: &'a Test, run: Run) -> Verdict<'a> {
        let (mut cases, unfinished, is_done) = read_events(&run.events, &test.class);
        let fault = run.fault().map(Outcome::Broke).or_else(|| match (run.code(), test.kind) {
            (0, Kind::Main) => None,
            (0, _) if is_done => None,
            (status, Kind::Main) => {
                let thrown =
                    run.output.lines().rev().find_map(|line| line.strip_prefix("Exception in thread \"main\" "));
                Some(Outcome::Failed(thrown.map_or_else(|| format!("exit status {status}"), str::to_owned)))
            }
            (status, _) => Some(Outcome::Broke(format!("the VM ended with status {status} before JUnit had finished"))),
        });
        match (fault, unfinished) {
            (fault, _) if test.kind == Kind::Main => {
                cases.push(Case {
                    class: test.class.clone(),
                    name: "main".into(),
                    time: run.time,
                    outcome: fault.unwrap_or(Outcome::Passed),
                });
            }
            (Some(outcome), Some(index)) => cases[index].outcome = outcome,
            (Some(outcome), None) => {
                cases.push(Case { class: test.class.clone(), name: "(the VM)".into(), time: Duration::ZERO, outcome })
            }
            (None, _) => {}
        }
        Verdict { test, run, cases }
    }

    pub fn failures(&self) -> impl Iterator<Item = (&Case, &str)> {
        self.cases.iter().filter_map(|case| match &case.outcome {
            Outcome::Failed(text) | Outcome::Broke(text) => Some((case, &**text)),
            Outcome::Passed | Outcome::Skipped(_) => None,
        })
    }

    /// A case's name may go on with the method's parameters and the number of its round. A class that is skipped
    /// as a whole is one case.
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

impl Run {
    fn code(&self) -> i32 {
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

/// The cases, the one that was running at the end, and whether the runner got to its own end.
fn read_events(log: &str, test: &str) -> (Vec<Case>, Option<usize>, bool) {
    let fields: Vec<_> = log.split_terminator('\0').collect();
    let (mut cases, mut started, mut running) = (Vec::new(), HashMap::new(), Vec::new());
    for &[kind, id, class, name, detail, time] in fields.as_chunks().0 {
        let time = time.parse().unwrap_or(0_i64);
        if kind == "done" {
            return (cases, None, true);
        }
        // Two of JUnit 4's tests may have one description.
        if kind == "start" || !started.contains_key(id) {
            started.insert(id, (cases.len(), time));
            let class = if class.is_empty() { test } else { class }.to_owned();
            cases.push(Case { class, name: name.to_owned(), time: Duration::ZERO, outcome: Outcome::Passed });
        }
        let (index, start) = started[id];
        cases[index].time = Duration::from_nanos(time.wrapping_sub(start).try_into().unwrap_or(0));
        match (kind, &mut cases[index].outcome) {
            ("start", _) => running.push(index),
            ("end", _) => running.retain(|&other| other != index),
            ("fail", Outcome::Failed(earlier)) => *earlier += &without_runner(detail),
            ("fail", outcome) => *outcome = Outcome::Failed(without_runner(detail)),
            (_, outcome @ Outcome::Passed) => *outcome = Outcome::Skipped(detail.to_owned()),
            _ => {}
        }
    }
    (cases, running.pop(), false)
}

/// A stack trace without the frames of JUnit and of what it calls tests through.
fn without_runner(trace: &str) -> String {
    const NOISE: [&str; 6] = [
        "org.junit.",
        "junit.framework.",
        "sunda.test.",
        "java.base/jdk.internal.reflect.",
        "java.base/java.lang.reflect.",
        "java.base/java.lang.invoke.",
    ];
    let (mut kept, mut has_own_frame, mut is_below_test) = (String::new(), false, false);
    for line in trace.lines() {
        let frame = line.trim_start().strip_prefix("at ").filter(|_| line.starts_with('\t'));
        let is_noise = frame.is_some_and(|frame| NOISE.iter().any(|start| frame.starts_with(start)));
        // Further out than the test, the JDK's frames are JUnit's streams.
        is_below_test = frame.is_some() && (is_below_test || is_noise && has_own_frame);
        has_own_frame = frame.is_some() && (has_own_frame || !is_noise);
        if !(is_noise || is_below_test && frame.is_some_and(|frame| frame.starts_with("java.base/"))) {
            kept.extend([line, "\n"]);
        }
    }
    kept
}
