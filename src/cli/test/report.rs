//! What `sunda test` prints: a line for each test as it ends, what went wrong, and a summary.

use std::collections::HashSet;
use std::time::Duration;

use parking_lot::Mutex;

use super::verdict::{Outcome, Verdict};
use crate::cli::{counted, say};
use crate::log::colour;
use crate::vm::Stream;

/// How many of the last lines of a failed test's output are shown.
const MAX_LINES: usize = 100;

pub struct Progress {
    total: usize,
    is_verbose: bool,
    /// How many have ended, and the warnings that have been shown.
    state: Mutex<(usize, HashSet<String>)>,
}

impl Progress {
    pub fn new(total: usize, is_verbose: bool) -> Progress {
        Progress { total, is_verbose, state: Mutex::default() }
    }

    pub fn show(&self, verdict: &Verdict) {
        let (Verdict { test, runs, cases }, total) = (verdict, self.total);
        let (ended, shown) = &mut *self.state.lock();
        *ended += 1;
        let is_skipped = cases.iter().all(|case| matches!(case.outcome, Outcome::Skipped(_)));
        let word = if verdict.is_failure() {
            "FAIL"
        } else if is_skipped {
            "skip"
        } else {
            "ok"
        };
        let width = total.to_string().len();
        let size = counted(cases.len(), "test");
        let seconds = verdict.time().as_secs_f64();
        let word = colour::label(&std::io::stdout(), &format!("{word:4}"));
        let mut text = format!("[{ended:width$}/{total}] {word} {} ({size}, {seconds:.2} s)\n", test.class);
        for (case, failure) in verdict.failures() {
            let holder = if case.class == test.class { String::new() } else { format!("{}#", case.class) };
            text += &indented(&format!("{holder}{}: {failure}", case.name), "    ");
        }
        if verdict.is_failure() || self.is_verbose {
            text.extend(runs.iter().map(|run| excerpt(&run.output, self.is_verbose)));
        } else {
            let warnings = verdict.warnings().filter(|finding| shown.insert(identity(finding)));
            text.extend(warnings.map(|finding| indented(finding["text"].as_str().unwrap_or_default(), "    ")));
        }
        say(Stream::Output, text);
    }
}

/// A finding's rule and its place, which are the same in every run.
pub fn identity(finding: &serde_json::Value) -> String {
    let blamed = &finding["places"][0];
    // A place with no line has the name of the library's file, which may be another in each run.
    format!("{} {}", finding["rule"], blamed[if blamed["line"].is_null() { "site" } else { "place" }])
}

pub fn indented(text: &str, margin: &str) -> String {
    text.trim_end().lines().map(|line| format!("{}\n", format!("{margin}{line}").trim_end())).collect()
}

pub fn excerpt(output: &str, is_verbose: bool) -> String {
    let lines: Vec<_> = output.lines().collect();
    let skipped = if is_verbose { 0 } else { lines.len().saturating_sub(MAX_LINES) };
    let note = if skipped > 0 {
        format!("[{} before these; -v shows all]\n", counted(skipped, "line"))
    } else {
        String::new()
    };
    indented(&(note + &lines[skipped..].join("\n")), "    | ")
}

pub fn summarize(verdicts: &[Verdict], time: Duration) {
    let mut text = String::from("\n");
    for verdict in verdicts {
        for (case, failure) in verdict.failures() {
            text += &format!("failed: {}#{}: {}\n", case.class, case.name, failure.lines().next().unwrap_or_default());
        }
    }
    let outcomes = || verdicts.iter().flat_map(|verdict| &verdict.cases).map(|case| &case.outcome);
    let passed = outcomes().filter(|outcome| matches!(outcome, Outcome::Passed)).count();
    let skipped = outcomes().filter(|outcome| matches!(outcome, Outcome::Skipped(_))).count();
    let failed = outcomes().count() - passed - skipped;
    let warnings: HashSet<_> = verdicts.iter().flat_map(Verdict::warnings).map(identity).collect();
    let warnings = counted(warnings.len(), "JNI warning");
    let seconds = time.as_secs_f64();
    say(
        Stream::Output,
        text + &format!("{passed} passed, {failed} failed, {skipped} skipped, {warnings} ({seconds:.2} s)\n"),
    );
}
