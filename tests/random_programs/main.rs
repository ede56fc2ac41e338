//! Random Java methods give HotSpot's results, exceptions and stack traces: interpreted with instructions fused and
//! apart, compiled at several thresholds, while objects move, and while frames are deoptimized.
//!
//! `SUNDA_TEST_SEED` picks the first program, and `SUNDA_TEST_MINUTES` goes on with the next ones for that long.

mod generator;
#[path = "../support/mod.rs"]
mod support;

use std::time::{Duration, Instant};
use support::Project;

const METHODS: usize = 60;

/// Each with how many times a method is called.
const RUNS: [(&str, u32); 9] = [
    ("-Xint", 120),
    ("-Xint -XX:-FuseInstructions", 120),
    ("-Xbatch -XX:CompileThreshold=20", 120),
    ("-Xbatch -XX:CompileThreshold=200 -Xmn1m", 1200),
    ("-XX:CompileThreshold=100 -Xmn1m", 1200),
    ("-Xint -XX:StressGCInterval=31", 3),
    ("-Xcomp -XX:StressGCInterval=499", 120),
    ("-Xcomp -XX:StressDeoptInterval=13", 120),
    ("-Xcomp -XX:StressDeoptInterval=101 -XX:StressGCInterval=1009", 120),
];

fn number(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().expect("it is a number"))
}

fn check(seed: u64) {
    let project = Project::new();
    project.compile("Main", &generator::program(seed, METHODS));
    let mut expected = std::collections::HashMap::new();
    for (options, calls) in RUNS {
        let expected = expected.entry(calls).or_insert_with(|| {
            let mut java = project.command(project.jdk.home.join("bin/java"));
            String::from_utf8(java.args(["-Xint", "Main", &calls.to_string()]).output().unwrap().stdout).unwrap()
        });
        assert_eq!(expected.lines().count(), METHODS);
        let outcome = project.launch(&format!("{options} Main {calls}"));
        let wrong = expected.lines().zip(outcome.stdout.lines().chain([""])).position(|(right, given)| right != given);
        assert_eq!(wrong, None, "the method that differs, with seed {seed} and {options}: {}", outcome.stderr);
    }
}

#[test]
fn random_methods_give_hotspots_results() {
    let end = Instant::now() + Duration::from_secs(60 * number("SUNDA_TEST_MINUTES", 0));
    for seed in number("SUNDA_TEST_SEED", 17).. {
        check(seed);
        println!("seed {seed} passed");
        if Instant::now() >= end {
            break;
        }
    }
}
