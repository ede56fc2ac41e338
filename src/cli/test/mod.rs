//! `sunda test PATH...`: build what is given, and run each test class in a checked VM of its own.

mod arguments;
mod discover;
mod events;
mod frameworks;
mod launch;
mod project;
mod report;
mod sweep;
mod verdict;
mod xml;

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use super::{LaunchError, print, with_arguments};
pub use arguments::Arguments;
use discover::Test;
use launch::Launcher;
use project::Project;
use report::Progress;
use verdict::Verdict;

/// `words` start with the tool's name.
pub fn run(words: Vec<OsString>) -> Result<i32, LaunchError> {
    let [own, vm_options, c_flags] = arguments::partition_words(words)?;
    with_arguments(own, |arguments| test(Arguments { vm_options, c_flags, ..arguments }))
}

fn test(arguments: Arguments) -> Result<i32, LaunchError> {
    let start = Instant::now();
    if let Some(path) = arguments.junit_xml.as_ref().filter(|_| !arguments.list) {
        xml::check_replaceable(path).map_err(|source| LaunchError::Unwritable { path: path.clone(), source })?;
    }
    let project = Project::build(&arguments)?;
    let mut tests = discover::select(discover::find(&project)?, &arguments.filter)?;
    let (index, count) = arguments.shard.unwrap_or((1, 1));
    let classes: BTreeSet<_> = tests.iter().map(|test| test.class.clone()).collect();
    let own: BTreeSet<_> = classes.into_iter().skip(index - 1).step_by(count).collect();
    let elsewhere: Vec<_> = tests.extract_if(.., |test| !own.contains(&test.class)).collect();
    if arguments.list {
        tests.dedup_by(|a, b| a.class == b.class);
        return print(tests.iter().flat_map(|test| [&test.class, "\n"]).collect::<String>().as_bytes());
    }
    let launcher = Launcher::new(&project, &arguments, &tests)?;
    let progress = Progress::new(tests.len(), arguments.verbose);
    let verdicts = in_parallel(arguments.jobs(), &tests, |test| {
        let verdict = Verdict::run(test, &launcher)?;
        progress.show(&verdict);
        Ok(verdict)
    });
    let mut verdicts = verdicts.into_iter().collect::<Result<Vec<_>, LaunchError>>()?;
    let swept = arguments.sweep.then(|| sweep::run(&launcher, &mut verdicts, &arguments)).transpose()?;
    report::summarize(&verdicts, start.elapsed());
    let has_failed = verdicts.iter().any(Verdict::is_failure);
    let outcome = if has_failed { Ok(()) } else { check_something_ran(&arguments, &verdicts, &elsewhere, swept) };
    let has_results = outcome.is_ok() || verdicts.iter().any(|verdict| !verdict.cases.is_empty());
    if let Some(path) = arguments.junit_xml.as_ref().filter(|_| has_results) {
        xml::write(path, &verdicts).map_err(|source| LaunchError::Unwritable { path: path.clone(), source })?;
    }
    outcome.map(|()| has_failed.into())
}

/// Fails if the run did not do what was asked, as when a filter matched nothing. `elsewhere` has the other shards'
/// tests.
fn check_something_ran(
    arguments: &Arguments,
    verdicts: &[Verdict],
    elsewhere: &[Test],
    swept: Option<sweep::Counts>,
) -> Result<(), LaunchError> {
    for (text, method) in arguments.filter.iter().filter_map(|filter| filter.split_once('#')) {
        let has_run = verdicts.iter().any(|verdict| verdict.test.is_named_by(text) && verdict.has_method(method));
        if !has_run && !method.is_empty() && !elsewhere.iter().any(|test| test.is_named_by(text)) {
            return Err(LaunchError::NoSuchMethod(format!("{text}#{method}")));
        }
    }
    let is_whole = arguments.shard.is_none();
    if is_whole && verdicts.iter().all(|verdict| verdict.cases.is_empty()) {
        return Err(LaunchError::Usage("no test ran"));
    }
    match swept {
        Some(sweep::Counts { sites: 0, .. }) if is_whole => {
            Err(LaunchError::Usage("nothing was swept: the tests reach no JNI call that may fail"))
        }
        Some(sweep::Counts { sites, skipped }) if sites > 0 && skipped == sites => {
            Err(LaunchError::Usage("nothing was swept: every call site was skipped"))
        }
        _ => Ok(()),
    }
}

/// The results are in the order of `items`.
fn in_parallel<'a, T: Sync, R: Send>(jobs: usize, items: &'a [T], work: impl Fn(&'a T) -> R + Sync) -> Vec<R> {
    let next = AtomicUsize::new(0);
    let worker = || {
        let indices = std::iter::repeat_with(|| next.fetch_add(1, Relaxed));
        indices.map_while(|index| Some((index, work(items.get(index)?)))).collect::<Vec<_>>()
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let spawn = |_| std::thread::Builder::new().spawn_scoped(scope, worker).ok();
        let (others, own): (Vec<_>, _) = ((1..jobs.min(items.len())).map_while(spawn).collect(), worker());
        others.into_iter().flat_map(|worker| worker.join().expect("a worker does not panic")).chain(own).collect()
    });
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}
