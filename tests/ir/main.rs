//! What each pass of the compiler does to a graph, as `-XX:PrintIR` shows it. See `tests/README.md` for updating a snapshot.
#![cfg(feature = "compiler")]

#[path = "../support/mod.rs"]
mod support;

use support::{Outcome, run_inline};

/// What HotSpot prints.
const RESULT: &str = "sum 809750\n";

fn run(options: &[&str]) -> Outcome {
    let common = ["-Xbatch", "-XX:CompileThreshold=200", "-XX:-UseOnStackReplacement"];
    run_inline(include_str!("Main.java"), "", &[&common, options].concat())
}

/// The steps of a method's first compilation that print something: each one's name and its text.
fn steps(method: &str, options: &[&str]) -> Vec<(String, String)> {
    let output = run(&[&[&*format!("-XX:PrintIR=Main.{method}")], options].concat()).success();
    let printed = output.strip_suffix(RESULT).unwrap_or_else(|| panic!("a wrong result: {output}"));
    let mut steps = Vec::new();
    for section in printed.split(&format!("== Main::{method} ")).skip(1) {
        let (title, text) = section.split_once('\n').unwrap();
        if !text.is_empty() {
            steps.push((title.trim_start_matches("after ").to_owned(), text.to_owned()));
        }
        if title == "machine code" {
            break;
        }
    }
    steps
}

/// Gives the graph before and after the first change that the pass makes, and checks that the pass can be switched off.
fn effect(pass: &str, method: &str) -> String {
    let without = steps(method, &[&format!("-XX:DisablePass={pass}")]);
    assert!(without.len() > 1 && without.iter().all(|step| step.0 != pass));
    let steps = steps(method, &[]);
    let index = steps.iter().position(|step| step.0 == pass).unwrap_or_else(|| panic!("{pass} has changed nothing"));
    format!("before:\n{}\nafter:\n{}", steps[index - 1].1, steps[index].1)
}

macro_rules! passes {
    ($($test:ident: $pass:literal, $method:literal;)*) => {$(
        #[test]
        fn $test() {
            insta::assert_snapshot!(stringify!($test), effect($pass, $method), $pass);
        }
    )*};
}

passes! {
    simplify: "simplify", "simplify";
    gvn: "gvn", "gvn";
    load_elimination: "load-elimination", "loadElimination";
    branch_folding: "branch-folding", "branchFolding";
    dce: "dce", "dce";
    scalar_replacement: "scalar-replacement", "scalarReplacement";
    licm: "licm", "licm";
    range_checks: "range-checks", "rangeChecks";
    poll_elimination: "poll-elimination", "pollElimination";
}

#[test]
fn the_machine_code_comes_last() {
    let (title, code) = steps("dce", &[]).pop().unwrap();
    assert_eq!(title, "machine code");
    assert!(code.starts_with("     0: push rbp\n") && code.contains(": ret\n"), "{code}");
}

#[test]
fn a_pattern_names_several_methods() {
    let output = run(&["-XX:PrintIR=Main::l*,Main.dce"]).success();
    let is_printed = |method| output.contains(&format!("== Main::{method} after build"));
    assert_eq!(["licm", "loadElimination", "dce", "gvn"].map(is_printed), [true, true, true, false]);
}

#[test]
fn a_pass_that_does_not_exist_is_refused() {
    run(&["-XX:DisablePass=gvn,inlining"]).fails_with(&["no pass 'inlining'", "simplify, gvn, load-elimination"]);
}
