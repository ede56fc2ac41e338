//! The JNI checker beyond one case for each rule, which is `cases/misuse`: its settings, its places and its silence.

#[path = "../support/mod.rs"]
mod support;

use serde_json::Value;
use std::fs;
use std::sync::LazyLock;
use support::{Outcome, command, finish, jdks};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/checker");

/// Runs a scenario of `Main.java` through `sunda run`, with these settings of `-Xcheck:jni`.
fn run(scenario: &str, settings: &[&str]) -> Outcome {
    fn launch(scenario: &str, settings: &[&str]) -> Outcome {
        let mut sunda = command(env!("CARGO_BIN_EXE_sunda"), &jdks()[0], 120);
        sunda.current_dir(FOLDER).env("CFLAGS", "-Wextra -Wno-unused-parameter -Werror").arg("run");
        sunda.args(settings.iter().map(|setting| format!("-Xcheck:jni:{setting}")));
        finish(sunda.args(["Main.java", "native.c", "wrapped.cpp", "--", scenario]))
    }
    static BUILT: LazyLock<String> = LazyLock::new(|| launch("warnings", &[]).success());
    LazyLock::force(&BUILT);
    launch(scenario, settings)
}

/// `text` with each `@NAME` replaced by the place of the line that has the comment `/* NAME */`.
fn with_places(text: &str) -> String {
    let place = |name: &str| {
        let found = ["native.c", "wrapped.cpp"].into_iter().find_map(|file| {
            let source = fs::read_to_string(format!("{FOLDER}/{file}")).unwrap();
            Some(format!("{file}:{}", source.lines().position(|line| line.contains(&format!("/* {name} */")))? + 1))
        });
        found.unwrap_or_else(|| panic!("no line is marked {name}"))
    };
    let mut parts = text.split('@');
    parts.next().unwrap().to_owned()
        + &parts
            .map(|part| part.split_at(part.find(|c: char| !c.is_ascii_uppercase()).unwrap_or(part.len())))
            .map(|(name, rest)| place(name) + rest)
            .collect::<String>()
}

/// Checks the status, the number of findings, and that standard error has each of `texts`.
#[track_caller]
fn check(outcome: &Outcome, status: i32, findings: usize, texts: &[&str]) {
    let said = &outcome.stderr;
    assert_eq!((outcome.status, said.matches("[jni::").count()), (status, findings), "\n{said}");
    for text in texts.iter().map(|text| with_places(text)) {
        assert!(said.contains(&text), "no {text:?} in:\n{said}");
    }
}

#[test]
fn correct_code_is_silent_and_does_as_it_would_unchecked() {
    let outcome = run("correct", &["deny=all"]);
    check(&outcome, 0, 0, &[]);
    assert_eq!(outcome.stdout, "[8, 8]\n[9, 8]\ntrue\ntrue\nthrown\n");
}

#[test]
fn critical_arrays_are_committed_and_released_in_any_order() {
    let outcome = run("commits", &["deny=all"]);
    check(&outcome, 0, 0, &[]);
    assert_eq!(outcome.stdout, "[6]\n[6]\n[12]\n[6]\n");
}

#[test]
fn errors_name_the_lines_that_explain_them() {
    for (scenario, texts) in [
        ("old-stale", &["stale-local", "used     @USE, in Main.useClass()", "created  @CACHE, by FindClass"][..]),
        ("stale-argument", &["stale-local", "@USE,", "of Main.cacheArgument(java.lang.Object)"]),
        ("stale-result", &["stale-local]: the native method returned", "Main.returnCached()", "created  @CACHE"]),
        ("popped", &["stale-local", "@POPPED,", "popped   @POP,", "created  @INNER,"]),
        ("deleted", &["deleted-ref", "@DELETED,", "deleted  @DELETE,"]),
        ("tail-call", &["null-argument", "native.c:", "(the last call in Java_Main_tailCall)"]),
        ("in-libc", &["use-after-release", "used     @STRLEN,", "released @RELEASE,", "obtained @LEND,"]),
        ("twice", &["bad-release", "@TWICE,", "released @ONCE,"]),
        ("late-overrun", &["elements-overrun]: index 5 was written", "only 4 elements", "obtained @FOUR,"]),
        ("detached", &["wrong-thread-env", "after thread \"worker\" had detached", "@DETACHED,"]),
        ("unattached", &["wrong-thread-env", "@UNATTACHED,"]),
    ] {
        check(&run(scenario, &[]), 70, 1, texts);
    }
}

#[test]
fn each_call_site_is_reported_once() {
    check(&run("warnings", &[]), 0, 2, &["@LATIN,", "@EMOJI,", "from     Main.main(Main.java:"]);
    check(&run("wrappers", &[]), 0, 3, &["200 as a jbyte\n  called   @FIRST,", "@SECOND,", "@THIRD,"]);
}

#[test]
fn each_registered_function_has_its_prototype_checked() {
    let outcome = run("registered", &[]);
    check(
        &outcome,
        70,
        2,
        &["drift]: Members::narrow(", "takes jshort as parameter 3", "@NARROW,", "returns void", "@VOID,"],
    );
    assert_eq!(outcome.stdout, "2\n3\n");
}

#[test]
fn a_rule_is_allowed_or_denied_for_all_code_or_one_library() {
    check(&run("warnings", &["off"]), 0, 0, &[]);
    check(&run("warnings", &["allow=invalid-utf8"]), 0, 0, &[]);
    check(&run("warnings", &["allow=invalid-utf8@wrapped"]), 0, 2, &[]);
    check(&run("warnings", &["deny=warnings@native"]), 70, 1, &["error[jni::invalid-utf8]"]);
    let outcome = run("old-stale", &["warn=stale-local"]);
    check(&outcome, 0, 1, &["warning[jni::stale-local]"]);
    assert_eq!(outcome.stdout, "false\n");
    check(&run("in-libc", &["warn=use-after-release"]), 0, 1, &["warning[jni::use-after-release]"]);
}

#[test]
fn findings_are_appended_as_json() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let json = format!("json={}", file.path().display());
    let said = run("warnings", &[&json]).stderr + &run("popped", &[&json]).stderr;
    let text = fs::read_to_string(file).unwrap();
    let findings: Vec<Value> = text.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(findings.iter().map(|finding| finding["text"].as_str().unwrap()).collect::<String>(), said);
    let (error, created) = (&findings[2], &findings[2]["places"][2]);
    assert_eq!([&error["level"], &error["rule"], &error["thread"]], ["error", "stale-local", "main"]);
    assert_eq!([&created["label"], &created["function"]], ["created", "NewStringUTF"]);
    assert_eq!(format!("native.c:{}", created["line"]), with_places("@INNER"));
}

#[test]
fn a_call_fails_by_its_number_or_its_site() {
    let file = tempfile::NamedTempFile::new().unwrap();
    assert_eq!(run("fragile", &[&format!("sites={}", file.path().display())]).success(), "4\n4\n");
    let sites = fs::read_to_string(file).unwrap();
    let (names, places): (Vec<_>, Vec<_>) = sites.lines().map(|line| line.split_once('\t').unwrap()).unzip();
    assert_eq!(places.join(" "), with_places("@CHARS @LEAKS"));

    let outcome = run("fragile", &["fail=3"]);
    check(&outcome, 0, 1, &["note[jni::forced-failure]", "@CHARS,"]);
    assert_eq!(outcome.stdout, "4\nGetStringUTFChars was made to fail\n");
    let by_file = format!("libnative.so+{}", names[1].split_once('+').unwrap().1);
    for site in [names[1], places[1], &by_file] {
        let outcome = run("fragile", &[&format!("fail-at={site}")]);
        check(&outcome, 0, 2, &["@LEAKS,", "never-released", "obtained @CHARS, in Main.fragile"]);
        assert_eq!(outcome.stdout, "NewStringUTF was made to fail\n4\n");
    }
    check(&run("fragile", &["fail=2", "deny=never-released"]), 70, 2, &["error[jni::never-released]"]);
}

#[test]
fn even_the_oldest_object_moves_at_a_crossing() {
    assert_eq!(run("move", &["move"]).success(), "true true\n");
    let outcome = run("move", &["leak-limit=1"]);
    check(&outcome, 0, 1, &["global-leak", "created  @WEAK, in Main.watch"]);
    assert_eq!(outcome.stdout, "false false\n");
}

#[test]
fn memory_does_not_grow_with_calls() {
    let megabytes: i64 = run("churn", &[]).success().trim().parse().unwrap();
    assert!(megabytes < 8, "{megabytes} MiB");
}
