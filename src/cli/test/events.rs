//! Reads what a runner has written through `Log.java`.

use std::collections::HashMap;
use std::time::Duration;

use super::verdict::{Case, Outcome};

/// What happened in one VM.
#[derive(Default)]
pub struct Events {
    pub cases: Vec<Case>,
    /// The methods that it meant to run.
    pub planned: Vec<TestMethod>,
    /// The IDs of all that has started, failed or been skipped.
    pub reached: Vec<String>,
    /// The cases that were running at the end.
    pub unfinished: Vec<usize>,
    /// The methods with several invocations that it was in the middle of.
    pub open: Vec<TestMethod>,
    /// Whether the runner got to its own end.
    pub is_done: bool,
}

pub struct TestMethod {
    pub id: String,
    pub class: String,
    pub name: String,
}

impl Events {
    /// `test` is the class that was run.
    pub fn read(log: &str, test: &str) -> Events {
        let fields: Vec<_> = log.split_terminator('\0').collect();
        let mut events = Events::default();
        let mut started = HashMap::new();
        for &[kind, id, class, name, detail, time] in fields.as_chunks().0 {
            let class = if class.is_empty() { test } else { class };
            let method = || TestMethod { id: id.to_owned(), class: class.to_owned(), name: name.to_owned() };
            match kind {
                "done" => events.is_done = true,
                "plan" => events.planned.push(method()),
                "open" => {
                    events.reached.push(id.to_owned());
                    events.open.push(method());
                }
                "close" => events.open.retain(|open| open.id != id),
                _ => {
                    let time = time.parse().unwrap_or(0_i64);
                    // Two of JUnit 4's tests may have one description.
                    if kind == "start" || !started.contains_key(id) {
                        started.insert(id, (events.cases.len(), time));
                        events.reached.push(id.to_owned());
                        events.cases.push(method().into_case(Outcome::Passed));
                    }
                    let (index, start) = started[id];
                    events.cases[index].time = Duration::from_nanos(time.wrapping_sub(start).try_into().unwrap_or(0));
                    events.update(index, kind, detail);
                }
            }
        }
        events
    }

    fn update(&mut self, index: usize, kind: &str, detail: &str) {
        match (kind, &mut self.cases[index].outcome) {
            ("start", _) => self.unfinished.push(index),
            ("end", _) => self.unfinished.retain(|&other| other != index),
            ("fail", Outcome::Failed(earlier)) => *earlier += &without_runner(detail),
            ("fail", outcome) => *outcome = Outcome::Failed(without_runner(detail)),
            (_, outcome @ Outcome::Passed) => *outcome = Outcome::Skipped(detail.to_owned()),
            _ => {}
        }
    }
}

impl TestMethod {
    pub fn into_case(self, outcome: Outcome) -> Case {
        Case { class: self.class, name: self.name, time: Duration::ZERO, outcome }
    }
}

/// A stack trace without the frames of the test framework, or of the reflection through which it calls tests.
fn without_runner(trace: &str) -> String {
    const NOISE: [&str; 7] = [
        "org.junit.",
        "junit.framework.",
        "org.testng.",
        "sunda.test.",
        "java.base/jdk.internal.reflect.",
        "java.base/java.lang.reflect.",
        "java.base/java.lang.invoke.",
    ];
    let mut kept = String::new();
    let mut has_own_frame = false;
    let mut is_below_test = false;
    for line in trace.lines() {
        let frame = line.trim_start().strip_prefix("at ").filter(|_| line.starts_with('\t'));
        let is_noise = frame.is_some_and(|frame| NOISE.iter().any(|start| frame.starts_with(start)));
        // Below the test's own frames, the JDK's frames belong to the framework.
        is_below_test = frame.is_some() && (is_below_test || is_noise && has_own_frame);
        has_own_frame = frame.is_some() && (has_own_frame || !is_noise);
        if !(is_noise || is_below_test && frame.is_some_and(|frame| frame.starts_with("java.base/"))) {
            kept.extend([line, "\n"]);
        }
    }
    kept
}
