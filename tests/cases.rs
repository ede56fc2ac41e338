//! Runs each program in `tests/cases/GROUP/NAME` on Sunda and on the JDK's own VM, and compares them.

mod rig;
mod support;

use libtest_mimic::{Arguments, Trial};
use rig::Case;
use support::{Jdk, jdks, updates};

/// More runs on the oldest JDK: a name, the VM options, and the groups or cases.
const VARIANTS: &[(&str, &str, &[&str])] = &[
    ("libffi", "-XX:+UseLibffi", &["jni"]),
    (
        "checked",
        "-Xcheck:jni",
        &[
            "jni",
            "libraries",
            "hosts/rust-invocation",
            "stress/critical-vs-gc",
            "stress/attach-churn",
            "agents/c-agent",
            "agents/coverage",
            "agents/jdb-session",
        ],
    ),
    ("fenced", "-XX:-UseSystemMemoryBarrier", &["jni/threads", "stress/threads-cross-gc", "stress/critical-vs-gc"]),
    (
        "compiled",
        "-Xcomp",
        &[
            "jni",
            "language",
            "faults",
            "areas/calc",
            "libraries/jna",
            "stress/threads-cross-gc",
            "stress/monitor-contention",
            "agents/native-prefix",
        ],
    ),
    ("compiled-checked", "-Xcomp -Xcheck:jni", &["jni/calls", "jni/references", "jni/threads"]),
    ("compiled-gc-stress", "-Xcomp -XX:StressGCInterval=97", &["jni/calls", "jni/exceptions", "language/handles"]),
    (
        "deopt-stress",
        "-Xcomp -XX:StressDeoptInterval=7",
        &[
            "jni/calls",
            "jni/exceptions",
            "jni/many-arguments",
            "jni/primitives",
            "language/handles",
            "language/threads",
        ],
    ),
    ("workers-2", "-XX:ParallelGCThreads=2 -XX:-UseDynamicNumberOfGCThreads", FOR_WORKERS),
    ("workers-8", "-XX:ParallelGCThreads=8 -XX:-UseDynamicNumberOfGCThreads", FOR_WORKERS),
    ("workers-32", "-XX:ParallelGCThreads=32 -XX:-UseDynamicNumberOfGCThreads", &["stress/object-graphs"]),
    (
        "workers-gc-stress",
        "-XX:ParallelGCThreads=3 -XX:-UseDynamicNumberOfGCThreads -XX:StressGCInterval=49999",
        &["stress/object-graphs"],
    ),
    ("unfused", "-XX:-FuseInstructions", &["language/bytecodes-arithmetic", "language/bytecodes-control"]),
    ("gc-stress", "-XX:+StressGC", &["jni/first", "jni/arrays", "jni/calls", "jni/fields", "areas/calc"]),
    (
        "gc-stress",
        "-XX:StressGCInterval=97",
        &["jni/critical", "jni/exceptions", "jni/references", "jni/strings", "jni/threads", "language/handles"],
    ),
];

/// What runs with several workers in every collection, however small.
const FOR_WORKERS: &[&str] = &["areas/reference-strengths", "stress/object-graphs", "stress/loader-churn"];

/// Likewise on the newest JDK, for what the oldest lacks.
const NEWEST_VARIANTS: &[(&str, &str, &[&str])] = &[
    ("checked", "-Xcheck:jni", &["jni/virtual-threads", "language/foreign-calls"]),
    ("compiled", "-Xcomp", &["language/foreign-calls", "language/foreign-memory"]),
    ("gc-stress", "-XX:StressGCInterval=997", &["language/foreign-calls"]),
    ("small-heap", "-Xmx64m", &["stress/thousand-pins"]),
    ("small-heap", "-Xmx12m", &["stress/pinned-arrays"]),
    ("small-eden", "-Xmn1m -XX:SurvivorRatio=1 -XX:MaxTenuringThreshold=2", &["stress/pinned-arrays"]),
    (
        "workers-gc-stress",
        "-Xmx16m -XX:ParallelGCThreads=3 -XX:-UseDynamicNumberOfGCThreads -XX:StressGCInterval=997",
        &["stress/pinned-arrays"],
    ),
    ("workers-8", "-XX:ParallelGCThreads=8 -XX:-UseDynamicNumberOfGCThreads", &["language/virtual-garbage"]),
    ("compiled", "-Xcomp", &["jni/virtual-threads", "language/virtual-carriers", "language/virtual-garbage"]),
    ("compiled-gc-stress", "-Xcomp -XX:StressGCInterval=997", &["language/virtual-monitors"]),
    ("gc-stress", "-XX:StressGCInterval=97", &["language/virtual-continuations"]),
    ("deopt-stress", "-Xcomp -XX:StressDeoptInterval=101", &["language/foreign-calls", "language/virtual-monitors"]),
];

/// What also runs on the newest updates of the JDK: the cases that lean most on what an update may change.
const ON_UPDATES: &[&str] = &[
    "areas/management",
    "areas/reference-strengths",
    "jni/first",
    "language/diagnostics",
    "language/foreign-calls",
    "language/virtual-continuations",
    "language/virtual-monitors",
    "launcher/newest-updates",
];

fn main() {
    let mut trials = Vec::new();
    for case in Case::all() {
        let mut add = |label: &str, jdk: &'static Jdk, option: Option<&'static str>| {
            if jdk.language_level() >= case.spec.jdk {
                let is_repeated_app = case.name.starts_with("apps/") && jdk.home != jdks()[0].home;
                let (is_ignored, case) = (case.spec.slow || is_repeated_app, case.clone());
                let trial = Trial::test(format!("{label}::{}", case.name), move || Ok(case.check(jdk, option)?));
                trials.push(trial.with_ignored_flag(is_ignored));
            }
        };
        // The checker is the same on every JDK.
        for jdk in jdks().iter().take(if case.name.starts_with("misuse/") { 1 } else { usize::MAX }) {
            add(&format!("jdk{}", jdk.feature), jdk, None);
        }
        if ON_UPDATES.contains(&&*case.name) {
            for jdk in updates() {
                add(&format!("update{}", jdk.feature), jdk, None);
            }
        }
        let newest = jdks().last().filter(|_| jdks()[0].feature < case.spec.jdk);
        for (variants, jdk) in [(VARIANTS, jdks().first()), (NEWEST_VARIANTS, newest)] {
            for ((label, option, names), jdk) in variants.iter().zip(jdk.into_iter().cycle()) {
                if names.iter().any(|name| std::path::Path::new(&case.name).starts_with(name)) {
                    add(label, jdk, Some(option));
                }
            }
        }
    }
    // By JDK, so that tests that run side by side seldom wait for one build.
    trials.sort_by_key(|trial| trial.name().to_owned());
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}
