//! The real ASan, valgrind, gdb and Python, with no flags or suppressions for Sunda's sake.

use crate::faults::{line, run};
use crate::support::{Outcome, Project};
use crate::{assert_in_order, build_fixture, shell};

fn under_asan(command: &str) -> Outcome {
    run(&format!("mv asan/* .; LD_PRELOAD=$(cc -print-file-name=libasan.so) {command}"))
}

#[test]
fn asan_reports_nothing_in_a_clean_program() {
    for command in ["\"$SUNDA\" $FAULTS clean", "\"$SUNDA\" -Xcheck:jni $FAULTS clean", "./host \"$LIBJVM\" clean"] {
        let outcome = under_asan(command);
        assert_eq!((outcome.status, &*outcome.stderr, &*outcome.stdout), (0, "", "4\nsurvived\n"), "{command}");
    }
}

#[test]
fn asan_finds_an_overrun_and_leaks() {
    let check =
        |what, parts: &[&str]| assert_in_order(&under_asan(&format!("\"$SUNDA\" $FAULTS {what}")).stderr, parts);
    check("overrun", &["heap-buffer-overflow", &line("poke"), &line("overrun")]);
    check("leak", &[&line("leak"), "9872 byte(s) leaked in 8 allocation(s)"]);
    check("dropped", &["Java_Faults_allocate", "10 byte(s) leaked in 2 allocation(s)"]);
}

const VALGRIND: &str = "valgrind --leak-check=full --error-exitcode=9 \"$SUNDA\" $FAULTS";

#[test]
fn valgrind_reports_nothing_in_a_clean_program() {
    let outcome = run(&format!("{VALGRIND} clean"));
    assert_in_order(&outcome.stderr, &["definitely lost: 0 bytes", "possibly lost: 0 bytes", "0 errors from 0"]);
    assert_eq!(outcome.success(), "4\nsurvived\n");
}

#[test]
fn valgrind_finds_an_overrun_and_leaks() {
    let report = run(&format!("{VALGRIND} overrun leak dropped")).stderr;
    let leaks = ["10 bytes in 2 blocks are definitely lost", "9,872 bytes in 8 blocks", &line("leak")];
    assert_in_order(
        &report,
        &[&["Invalid write of size 1", &line("overrun")][..], &leaks, &["4 errors from 4"]].concat(),
    );
}

#[test]
fn gdb_stops_only_at_the_fault_and_shows_every_c_frame() {
    let session = run("gdb -nx -batch -ex run -ex backtrace --args \"$SUNDA\" $FAULTS clean nested:nested:null").stdout;
    let upcall = line("upcall");
    assert_in_order(
        &session,
        &["4\n", "SIGSEGV", "#0", &line("poke"), &line("null"), &upcall, &upcall, "start_thread"],
    );
    assert!(!session.contains("?? ()"), "{session}");
}

#[test]
fn faulthandler_is_harmless_and_both_report_a_crash() {
    for when in ["before", "after"] {
        let python = |what| run(&format!("python3 \"$FIXTURES/host.py\" \"$LIBJVM\" {when} {what}"));
        let clean = python("clean");
        assert_eq!((clean.status, &*clean.stderr), (0, ""));
        let crash = python("null");
        assert_in_order(&crash.stderr, &["error[crash]: SIGSEGV", &line("poke"), "Faults.main"]);
        assert_in_order(&crash.stderr, &["Fatal Python error", "host.py"]);
        assert_eq!(crash.status, 139);
    }
}

#[test]
fn the_checker_hides_no_overrun_from_valgrind() {
    let folder = build_fixture("Bounds.java", "bounds");
    let script = format!(
        "cd '{}'; valgrind -q \"$SUNDA\" -Xmx64m -Xcheck:jni -Djava.library.path=. -Dpast=buffer,elements,critical,chars Bounds",
        folder.display()
    );
    let report = shell(&Project::new(), &script).stderr;
    assert_in_order(&report, &["inBuffer", "inElements", "inCritical", "inChars"]);
    assert_eq!(report.matches("0 bytes after a block of size 16").count(), 4, "{report}");
}
