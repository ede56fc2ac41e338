//! Crash reports, `sunda link`, `sunda test`, the inspector, and Sunda under other people's tools.

mod attach;
mod cache;
mod command_lines;
mod crashes;
mod dumps;
mod faults;
mod foreign;
mod hprof;
mod link;
mod others;
mod outputs;
mod places;
mod prototypes;
mod runner;
mod steps;
#[path = "../support/mod.rs"]
mod support;
mod traces;

use support::{Outcome, Project, finish};

/// Runs a bash script in the project. It has `$SUNDA`, `$LIBJVM`, `$FIXTURES`, `jni_cc` and `jni_cxx`.
fn shell(project: &Project, script: &str) -> Outcome {
    const PRELUDE: &str = r#"set -e; ulimit -c 0
        flags=(-g -O1 -pthread -Wall -Wextra -Werror -Wno-unused-parameter -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux")
        jni_cc() { cc "${flags[@]}" "$@"; }
        jni_cxx() { c++ "${flags[@]}" "$@"; }"#;
    let (vm, mut bash) = (project.jdk.under_test(), project.command("bash".into()));
    bash.env("SUNDA", vm.launcher).env("LIBJVM", vm.libjvm);
    bash.env("FIXTURES", concat!(env!("CARGO_MANIFEST_DIR"), "/tests/tools/fixtures"));
    finish(bash.arg("-c").arg(format!("{PRELUDE}\n{script}")))
}

/// Compiles a Java file of `fixtures/` and `NAME.c` there, both with debug information, and gives the folder.
fn build_fixture(java: &str, name: &str) -> std::path::PathBuf {
    let folder = support::kept(&format!("fixture-{name}"));
    let script = format!(
        r#"mkdir -p '{0}'; cd '{0}'; "$JAVA_HOME/bin/javac" -J-XX:TieredStopAtLevel=1 -g -d . "$FIXTURES/{java}"
        jni_cc -shared -fPIC "$FIXTURES/{name}.c" -o lib{name}.so"#,
        folder.display()
    );
    shell(&Project::new(), &script).success();
    folder
}

/// Checks that `text` has each of `parts`, in that order. Runs of spaces count as one.
#[track_caller]
fn assert_in_order(text: &str, parts: &[&str]) {
    let squeezed = text.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    parts.iter().fold(&*squeezed, |rest, part| {
        rest.split_once(part).unwrap_or_else(|| panic!("no {part:?} at its place in:\n{text}")).1
    });
}
