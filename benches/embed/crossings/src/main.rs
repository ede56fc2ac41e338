//! Crossings through Sunda's API, beside the `jni` crate on HotSpot: `crossings CLASSES [VM OPTIONS]`.
//!
//! Each side runs in processes of its own, which take turns. A row's time is its fastest batch, and HotSpot's is the
//! better of its default collector and the serial one.

mod with_jni;
mod with_sunda;

use std::env;
use std::process::{Command, ExitCode};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

const SIDE: &str = "CROSSINGS_SIDE";
const ROUNDS: usize = 3;
const BATCH: Duration = Duration::from_millis(10);
const MIB: i32 = 1 << 20;

#[derive(Clone, Copy)]
enum Work {
    /// A method of `Crossings` that calls Rust in a loop.
    Loop(&'static str),
    CallSum,
    CallWithString,
    CallWithBytes,
}

/// The name, the work, its size, and the least ratio that passes.
const ROWS: [(&str, Work, i32, f64); 15] = [
    ("Java calls a leaf closure", Work::Loop("loopLeafAdd"), 1, 3.0),
    ("Java calls a closure", Work::Loop("loopAdd"), 1, 2.0),
    ("Rust calls a handle", Work::CallSum, 1, 5.0),
    ("closure takes &str, 16 B", Work::Loop("loopReadString"), 16, 1.0),
    ("closure takes &str, 1 MiB", Work::Loop("loopReadString"), MIB, 1.0),
    ("closure takes &[u8], 16 B", Work::Loop("loopReadBytes"), 16, 1.0),
    ("closure takes &[u8], 1 MiB", Work::Loop("loopReadBytes"), MIB, 1.0),
    ("closure gives &str, 16 B", Work::Loop("loopMakeString"), 16, 1.0),
    ("closure gives &str, 1 MiB", Work::Loop("loopMakeString"), MIB, 1.0),
    ("closure gives &[u8], 16 B", Work::Loop("loopMakeBytes"), 16, 1.0),
    ("closure gives &[u8], 1 MiB", Work::Loop("loopMakeBytes"), MIB, 1.0),
    ("handle takes &str, 16 B", Work::CallWithString, 16, 1.0),
    ("handle takes &str, 1 MiB", Work::CallWithString, MIB, 1.0),
    ("handle takes &[u8], 16 B", Work::CallWithBytes, 16, 1.0),
    ("handle takes &[u8], 1 MiB", Work::CallWithBytes, MIB, 1.0),
];

fn text(size: i32) -> &'static str {
    static TEXT: LazyLock<String> = LazyLock::new(|| "x".repeat(MIB as usize));
    &TEXT[..size as usize]
}

/// Prints each row's nanoseconds. `run` does the work a number of times, and gives the sum of the results.
fn measure(mut run: impl FnMut(Work, i32, i32) -> i64) {
    for (name, work, size, _) in ROWS {
        let mut time = |times: i32| {
            let start = Instant::now();
            assert_eq!(run(work, times, size), i64::from(times) * i64::from(size), "{name}");
            start.elapsed()
        };
        let times = (4..30).map(|power| 1 << power).find(|&times| time(times).min(time(times)) >= BATCH).unwrap();
        let fastest = (0..10).map(|_| time(times)).min().unwrap();
        println!("{}", fastest.as_nanos() as f64 / f64::from(times));
    }
}

fn main() -> ExitCode {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let (classes, options) = arguments.split_first().expect("the folder of Crossings.class");
    let options = || [format!("-Djava.class.path={classes}")].into_iter().chain(options.iter().cloned());
    match env::var(SIDE).as_deref() {
        Ok("sunda") => with_sunda::run(options()).unwrap(),
        Ok(_) => with_jni::run(options()).unwrap(),
        Err(_) => return compare(&arguments),
    }
    ExitCode::SUCCESS
}

fn compare(arguments: &[String]) -> ExitCode {
    let mut best = [[f64::INFINITY; ROWS.len()]; 2];
    for _ in 0..ROUNDS {
        for (column, side, extra) in [(0, "sunda", None), (1, "jni", None), (1, "jni", Some("-XX:+UseSerialGC"))] {
            let output =
                Command::new(env::current_exe().unwrap()).args(arguments).args(extra).env(SIDE, side).output().unwrap();
            assert!(output.status.success(), "{side} failed: {}", String::from_utf8_lossy(&output.stderr));
            for (best, line) in best[column].iter_mut().zip(String::from_utf8_lossy(&output.stdout).lines()) {
                *best = best.min(line.parse().unwrap());
            }
        }
    }
    println!("{:30}{:>12}{:>12}{:>8}{:>8}", "ns", "Sunda", "jni crate", "ratio", "needs");
    let mut code = ExitCode::SUCCESS;
    for (((name, _, _, needed), ours), theirs) in ROWS.into_iter().zip(best[0]).zip(best[1]) {
        let ratio = theirs / ours;
        println!(
            "{name:30}{ours:12.1}{theirs:12.1}{ratio:8.2}{needed:8}{}",
            if ratio < needed { "  SHORT" } else { "" }
        );
        if ratio < needed {
            code = ExitCode::FAILURE;
        }
    }
    code
}
