//! What the compiler promises besides right results, which `random_programs` and the `compiled` cases check.

#[path = "../support/mod.rs"]
mod support;

use support::{Outcome, run_inline};

const JAVA: &str = include_str!("Main.java");
const C: &str = include_str!("native.c");

/// Runs one of `Main`'s methods. The program waits for each compilation, and logs it.
fn run(scenario: &str, options: &[&str]) -> Outcome {
    let scenario = format!("-Dscenario={scenario}");
    run_inline(JAVA, C, &[&["-Xbatch", "-XX:+PrintCompilation", &scenario], options].concat())
}

/// The program's own lines, and how often `method` was compiled.
fn lines(outcome: Outcome, method: &str) -> (String, usize) {
    let output = outcome.success();
    let (log, own): (Vec<_>, Vec<_>) = output.lines().partition(|line| line.starts_with("[compiler]"));
    assert_eq!(log.iter().find(|line| line.contains("not compiled")), None);
    (own.join("\n"), log.iter().filter(|line| line.contains(&format!(" {method} ("))).count())
}

#[test]
fn a_guard_that_keeps_failing_leads_to_few_compilations() {
    let (output, compilations) = lines(run("surprises", &[]), "Main::classify");
    assert_eq!(output, "4470000");
    assert!((2..=8).contains(&compilations), "{compilations}");
}

#[test]
fn code_whose_check_keeps_failing_is_retired_ever_more_seldom() {
    let (output, compilations) = lines(run("failing", &["-XX:-Inline"]), "Main::element");
    assert_eq!(output, "300000");
    assert!((2..=5).contains(&compilations), "{compilations}");
}

#[test]
fn deoptimization_can_collect_while_it_rebuilds_objects() {
    let (output, compilations) = lines(run("materialize", &["-XX:StressGCInterval=7"]), "Main::measure");
    assert_eq!((&*output, compilations > 0), ("40070000", true));
}

#[test]
fn objects_that_do_not_escape_are_not_made() {
    assert_eq!(lines(run("garbage", &["-Xmn8m"]), "Main::distance"), ("collected: false".into(), 1));
    assert_eq!(lines(run("garbage", &["-Xmn8m", "-XX:-DoEscapeAnalysis"]), "Main::distance").0, "collected: true");
}

#[test]
fn loops_see_other_threads_and_let_them_collect() {
    assert_eq!(lines(run("spin", &[]), "").0, "stopped\ncleared");
}

#[test]
fn compiled_recursion_overflows_and_recovers() {
    let (output, compilations) = lines(run("overflow", &[]), "Main::deepen");
    assert_eq!((&*output, compilations > 0), ("3 overflows, lock held: false", true));
}

#[test]
fn a_class_that_was_inlined_into_the_jdk_unloads_and_its_code_is_freed() {
    assert_eq!(lines(run("unload", &[]), "").0, "unloaded: 40\nsize: 1");
}

#[test]
fn code_is_named_for_perf_and_never_writable() {
    assert_eq!(lines(run("maps", &["-XX:+PerfMap"]), "Main::classify").0, "named: true\nwritable: 0");
}

#[test]
fn a_program_runs_where_executable_memory_is_denied() {
    let output = run("denied", &[]).success();
    let is_compiled = |line: &str| line.contains("Main::") && !line.contains("not compiled");
    assert!(output.ends_with("4470000\n") && !output.lines().any(is_compiled), "{output}");
}

#[test]
fn compiled_code_passes_arguments_to_c_and_sees_a_new_binding() {
    assert_eq!(lines(run("natives", &[]), "Main::cross").0, "50000 right\n-1\nunbound");
}

#[test]
fn a_crash_below_compiled_code_shows_inlined_frames_and_outer_c() {
    let outcome = run("crash", &[]);
    let places = ["native.c:", "Main.poke", "Main.inner", "Main.callback", "native.c:", "Main.upcall", "Main.crash"];
    let rest = places.iter().try_fold(&*outcome.stderr, |text, place| Some(text.split_once(place)?.1));
    assert!(outcome.stdout.contains("Main::callback") && rest.is_some(), "{}", outcome.stderr);
}

#[test]
fn a_fault_in_compiled_code_shows_its_callers() {
    let outcome = run("fault", &[]);
    assert!(outcome.stdout.contains("Main::peek"), "{}", outcome.stdout);
    assert_eq!(outcome.status, 128 + libc::SIGSEGV);
    let lines: Vec<_> = outcome.stderr.lines().collect();
    assert!(lines[0].contains("SIGSEGV: read of 0x0") && lines[2].contains("Main.fault"), "{}", outcome.stderr);
    assert!(lines[4].contains("Main.main") && lines[5].contains("note:"), "{}", outcome.stderr);
}
