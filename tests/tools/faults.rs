//! `fixtures/Faults.java` and its library, which are built once.

use crate::shell;
use crate::support::{Outcome, Project, kept};
use std::sync::Once;

/// Runs `script` in a folder that has the class, `libfaults.so`, `asan/libfaults.so` and `host`.
/// `$FAULTS` is the launcher's arguments, but for the name of the fault.
pub fn run(script: &str) -> Outcome {
    const BUILD: &str = r#"rm -rf "$BUILT"; mkdir -p "$BUILT/asan"; cd "$BUILT"
        "$JAVA_HOME/bin/javac" -d . "$FIXTURES/Faults.java"
        jni_cc -shared -fPIC -fno-omit-frame-pointer "$FIXTURES/faults.c" -o libfaults.so
        jni_cc -shared -fPIC -fsanitize=address "$FIXTURES/faults.c" -o asan/libfaults.so
        jni_cc "$FIXTURES/host.c" -o host -ldl"#;
    static BUILT: Once = Once::new();
    let project = Project::new();
    let in_shell = |script| shell(&project, &format!("BUILT='{}'\n{script}", kept("faults").display()));
    BUILT.call_once(|| _ = in_shell(BUILD).success());
    in_shell(&format!("cp -r \"$BUILT\"/* .; FAULTS='-Djava.library.path=. Faults'\n{script}"))
}

/// The place in `faults.c` whose comment is `label`.
pub fn line(label: &str) -> String {
    let index = include_str!("fixtures/faults.c").lines().position(|line| line.ends_with(&format!("/* {label} */")));
    format!("faults.c:{}", index.unwrap() + 1)
}
