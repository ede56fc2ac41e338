//! Random Java methods give HotSpot's results, exceptions and stack traces: interpreted with instructions fused and
//! apart, compiled at several thresholds, while objects move, while frames are deoptimized, and while a Rust host
//! rebinds methods that they have inlined.
//!
//! `SUNDA_TEST_SEED` picks the first program, and `SUNDA_TEST_MINUTES` goes on with the next ones for that long.

mod generator;
#[path = "../support/mod.rs"]
mod support;

use libtest_mimic::{Arguments, Trial};
use std::time::{Duration, Instant};
use sunda::{Object, Vm};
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

/// The runs in a Rust host, which is this program again.
const HOSTED_RUNS: [(&str, u32); 2] = [("-Xcomp", 120), ("-XX:CompileThreshold=100 -Xmn1m", 1200)];

fn number(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |text| text.parse().expect("it is a number"))
}

fn check(seed: u64) {
    let project = Project::new();
    project.compile("Main", &generator::program(seed, METHODS));
    let mut expected = std::collections::HashMap::new();
    let runs = RUNS.map(|run| (run, false)).into_iter().chain(HOSTED_RUNS.map(|run| (run, true)));
    for ((options, calls), is_hosted) in runs {
        let expected = expected.entry(calls).or_insert_with(|| {
            let mut java = project.command(project.jdk.home.join("bin/java"));
            String::from_utf8(java.args(["-Xint", "Main", &calls.to_string()]).output().unwrap().stdout).unwrap()
        });
        assert_eq!(expected.lines().count(), METHODS);
        let outcome = if is_hosted {
            let mut host = project.command(std::env::current_exe().unwrap());
            support::finish(host.args(["host", options, &calls.to_string()]))
        } else {
            project.launch(&format!("{options} Main {calls}"))
        };
        let wrong = expected.lines().zip(outcome.stdout.lines().chain([""])).position(|(right, given)| right != given);
        assert_eq!(wrong, None, "the method that differs, with seed {seed} and {options}: {}", outcome.stderr);
    }
}

/// Runs `Main` from the current folder, with a `Prelude.rebind` that really rebinds.
fn host(options: &str, calls: &str) -> sunda::Result<()> {
    let vm =
        options.split(' ').fold(Vm::builder(), |builder, option| builder.option(option)).class_path(".").start()?;
    vm.intrinsic("Prelude.rebind", |vm: Vm, method: String, bias: i32| {
        vm.intrinsic(&method, move |x: i32| x.wrapping_add(bias)).map(|()| None::<Object>)
    })?;
    vm.call_static("Main", "main", vec![calls])
}

fn main() {
    if let [_, mode, options, calls] = &std::env::args().collect::<Vec<_>>()[..]
        && mode == "host"
    {
        return host(options, calls).unwrap();
    }
    let trial = Trial::test("random_methods_give_hotspots_results", || {
        random_methods_give_hotspots_results();
        Ok(())
    });
    libtest_mimic::run(&Arguments::from_args(), vec![trial]).exit();
}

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
