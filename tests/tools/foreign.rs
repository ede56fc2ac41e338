//! The diagnostics for `java.lang.foreign`. They need JDK 25.

use crate::support::{Outcome, Project, jdks};
use crate::{assert_in_order, shell};
use std::sync::LazyLock;

/// Has `fixtures/Handles.java` and `fixtures/handles.c`, built once.
static PROJECT: LazyLock<Option<Project>> = LazyLock::new(|| {
    let project = Project::on(jdks().iter().find(|jdk| jdk.feature >= 25)?);
    let script = r#""$JAVA_HOME/bin/javac" -J-XX:TieredStopAtLevel=1 -g -d . "$FIXTURES/Handles.java"
        jni_cc -shared -fPIC "$FIXTURES/handles.c" -o libhandles.so"#;
    shell(&project, script).success();
    Some(project)
});

fn run(options: &str, what: &str) -> Option<Outcome> {
    let script = format!(r#"exec "$SUNDA" {options} -Djava.library.path=. Handles {what}"#);
    PROJECT.as_ref().map(|project| shell(project, &script))
}

/// `parts` are of both outputs.
#[track_caller]
fn check(options: &str, what: &str, status: i32, parts: &[&str]) {
    let Some(outcome) = run(&format!("{options} --enable-native-access=ALL-UNNAMED"), what) else { return };
    assert_in_order(&format!("{}{}", outcome.stderr, outcome.stdout), parts);
    assert_eq!(outcome.status, status, "{}", outcome.stderr);
}

#[test]
fn the_checker_compares_descriptors_with_prototypes() {
    let fault = "takes double as parameter 2, but its descriptor passes a float";
    check("-Xcheck:jni", "float", 70, &["error[jni::descriptor-mismatch]", fault, "handles.c:14", "Handles.java:35"]);
    check("-Xcheck:jni", "narrow", 0, &["warning[jni::descriptor-drift]", "parameter 1", "handles.c:14", "6.0\n"]);
    check("-Xcheck:jni", "old-style", 0, &["3.0\n"]);
}

#[test]
fn the_checker_sees_c_use_what_is_closed() {
    let (closed, from) = ("closed Handles.main(Handles.java:32)", "from Handles.main");
    let parts =
        ["error[jni::closed-upcall]", "called handles.c:7", closed, "created Handles.main(Handles.java:29)", from];
    check("-Xcheck:jni", "closed-stub", 70, &parts);
    let parts =
        ["error[jni::closed-arena]", "used handles.c:11", closed, "created Handles.main(Handles.java:30)", from];
    check("-Xcheck:jni", "closed-arena", 70, &parts);
}

#[test]
fn crashes_have_both_kinds_of_frame() {
    let outer = ["C apply handles.c:7", "Java Handles.main Handles.java:38"];
    check("", "crash", 139, &[&["read of 0x0", "Java Handles.act Handles.java:18"], &outer[..]].concat());
    for what in ["hot", "hot-critical"] {
        check(
            "-Xbatch",
            what,
            139,
            &[&["C at handles.c:16", "Hot.call", "Hot.crash", "Handles.back"], &outer[..]].concat(),
        );
    }
    check("", "closed-stub", 134, &[&["a stub whose arena is closed"], &outer[..]].concat());
}

#[test]
fn an_exception_that_escapes_ends_the_vm() {
    check("", "throw", 1, &["IllegalStateException: from the upcall", "Handles.java:17", "Handles.java:38"]);
    check("", "endless", 1, &["StackOverflowError", "Handles.back"]);
}

#[test]
fn trace_and_step_show_both_directions() {
    let upcall = "> upcall(20) to the stub of Handles.main(Handles.java:29) at handles.c:7";
    check("trace", "plain", 0, &["> keep(0x", "> apply(20) at handles.c:6", upcall, "< upcall = 40", "< apply = 42"]);
    check("step", "plain", 0, &["downcall apply(20)", "upcall(20)", "imul", "return = 42"]);
}

#[test]
fn native_access_is_enforced() {
    let Some(denied) = run("--illegal-native-access=deny", "plain") else { return };
    denied.fails_with(&["IllegalCallerException"]);
    let warned = run("", "plain").unwrap();
    assert_in_order(&warned.stderr, &["WARNING: A restricted method", "--enable-native-access=ALL-UNNAMED"]);
    assert_eq!(warned.success(), "42\n");
}

#[test]
fn the_example_calls_zlib_and_libm() {
    let Some(project) = &*PROJECT else { return };
    let output = shell(project, r#""$SUNDA" run "$FIXTURES/../../../examples/zlib/Zlib.java""#).success();
    assert_in_order(&output, &["compressed 14001 bytes", "restored: true", "log2(1024) = 10.0"]);
}
