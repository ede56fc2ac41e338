//! `--sweep`: fails each JNI call site that a test reaches, one per run, to see what the library's error paths do.
//!
//! The test may well fail then, as Java gets an `OutOfMemoryError`. Only a crash, a checker error or a leak that the
//! plain run lacks is reported.

use std::collections::HashSet;

use super::arguments::Arguments;
use super::launch::{Launcher, Purpose, Run};
use super::verdict::{Case, Outcome, Verdict};
use super::{in_parallel, report};
use crate::cli::{LaunchError, counted, say};
use crate::vm::Stream;

/// The warnings that mean that a resource was not released.
const LEAKS: [&str; 5] = ["never-released", "global-leak", "monitor-held", "unbalanced-frame", "thread-exit-attached"];

#[derive(Clone, Copy)]
pub struct Counts {
    pub sites: usize,
    pub skipped: usize,
}

/// Adds a case for each call site to the verdict of the first test that reaches it.
pub fn run(launcher: &Launcher, verdicts: &mut [Verdict], arguments: &Arguments) -> Result<Counts, LaunchError> {
    let passed: Vec<_> = (0..verdicts.len()).filter(|&index| !verdicts[index].is_failure()).collect();
    let plain =
        in_parallel(arguments.jobs(), &passed, |&index| launcher.run(verdicts[index].test, Purpose::Sweep(None)));
    let plain = plain.into_iter().collect::<Result<Vec<_>, _>>()?;
    let mut trials = Vec::new();
    let mut seen = HashSet::new();
    for (&index, plain) in passed.iter().zip(&plain) {
        if let Some(fault) = fault(plain) {
            let name = "with no call failing".to_owned();
            say(
                Stream::Output,
                format!("FAIL {}, {name}\n{}", verdicts[index].test.class, report::indented(&fault, "    ")),
            );
            let class = verdicts[index].test.class.clone();
            verdicts[index].cases.push(Case { class, name, time: plain.time, outcome: Outcome::Errored(fault) });
        } else {
            trials.extend(plain.sites.iter().filter(|(site, _)| seen.insert(site)).map(|site| (index, plain, site)));
        }
    }
    let left_out = verdicts.iter().filter(|verdict| verdict.is_failure()).count();
    let note =
        if left_out > 0 { format!(", leaving out {} that failed", counted(left_out, "test")) } else { String::new() };
    say(Stream::Output, format!("\nsweeping {}{note}\n", counted(trials.len(), "call site")));
    let cases = in_parallel(arguments.jobs(), &trials, |&(index, plain, (site, place))| {
        let test = verdicts[index].test;
        let run = launcher.run(test, Purpose::Sweep(Some(site)))?;
        let name = format!("failing {} at {place}", site.rsplit(':').next().unwrap_or(site));
        let (word, outcome) = match new_faults(plain, &run) {
            Some(new_faults) => {
                ("FAIL", Outcome::Errored(format!("{new_faults}\nrepeat with: -Xcheck:jni:fail-at={site}")))
            }
            None if run.findings_of("note").next().is_none() => ("skip", Outcome::Skipped(why_skipped(&run))),
            None => ("ok", Outcome::Passed),
        };
        let mut text = format!("{word:4} {}, {name}\n", test.class);
        if let Outcome::Errored(detail) | Outcome::Skipped(detail) = &outcome {
            text += &report::indented(detail, "    ");
        }
        if arguments.verbose {
            text += &report::excerpt(&run.output, true);
        }
        say(Stream::Output, text);
        Ok((index, Case { class: verdicts[index].test.class.clone(), name, time: run.time, outcome }))
    });
    let mut counts = Counts { sites: trials.len(), skipped: 0 };
    for (index, case) in cases.into_iter().collect::<Result<Vec<_>, LaunchError>>()? {
        counts.skipped += usize::from(matches!(case.outcome, Outcome::Skipped(_)));
        verdicts[index].cases.push(case);
    }
    Ok(counts)
}

/// For a run in which no call was made to fail.
fn why_skipped(run: &Run) -> String {
    match run.code() {
        0 => "the test did not reach this call when it ran again: it takes another path, or loads another build".into(),
        status => format!("the test ended with status {status} before it reached this call again"),
    }
}

fn new_faults(plain: &Run, run: &Run) -> Option<String> {
    let usual: HashSet<_> = plain.findings.iter().map(report::identity).collect();
    let is_new_leak = |finding: &&serde_json::Value| {
        LEAKS.iter().any(|rule| finding["rule"] == *rule) && !usual.contains(&report::identity(finding))
    };
    let leaks = run.findings_of("warning").filter(is_new_leak);
    let leaks: String = leaks.filter_map(|finding| finding["text"].as_str()).collect();
    Some(fault(run).unwrap_or_default() + &leaks)
        .filter(|new_faults| !new_faults.is_empty())
        .map(|new_faults| new_faults.trim_end().to_owned())
}

/// What stopped the process, with the report that it printed.
fn fault(run: &Run) -> Option<String> {
    const STARTS: [&str; 4] = ["error[jni::", "error[crash]", "ERROR: ", "Full thread dump"];
    let fault = run.fault()?;
    let report = STARTS.into_iter().find_map(|start| run.output.rfind(start)).map_or("", |start| &run.output[start..]);
    Some(if report.starts_with(&fault) { report.to_owned() } else { format!("{fault}\n{report}") })
}
