//! `sunda test`, on the project in `fixtures/suite`.

use crate::support::{Outcome, Project, jdks, kept};
use crate::{assert_in_order, shell};

/// `suite` runs the tool on the project's sources. The builds outlast the run.
fn run_in(project: &Project, script: &str) -> Outcome {
    let cache = kept("cache");
    shell(
        project,
        &format!(
            "export XDG_CACHE_HOME='{}'; suite() {{ \"$SUNDA\" test \"$FIXTURES/suite\" \"$@\"; }}\n{script}",
            cache.display()
        ),
    )
}

fn run(script: &str) -> Outcome {
    run_in(&Project::new(), script)
}

#[test]
fn tests_are_found_filtered_and_sharded() {
    let mains =
        ["Asserts", "Careless", "Exits", "Hangs", "Overruns", "Passes", "Stale"].map(|it| format!("Mains${it}\n"));
    let all = format!("Five\nFour\n{}", mains.concat());
    assert_eq!(run("suite --list").success(), all);
    assert_eq!(run("for k in 1 2 3 4; do suite --list --shard $k/4; done | sort").success(), all);
    assert_eq!(run("suite --list -f Fi --filter Pass").success(), "Five\nMains$Passes\n");
    run("suite -f Six").fails_with(&["no test class has \"Six\""]);
    run("suite -f Four#absent").fails_with(&["no test ran"]);
}

#[test]
fn junit_4_and_5_give_each_methods_result_also_as_xml() {
    let read_xml = r#"import sys, xml.etree.ElementTree as tree
for case in sorted(tree.parse("out/r.xml").iter("testcase"), key=lambda case: case.get("name")):
    print(case.get("classname"), case.get("name"), *[f"{it.tag}: {it.get('message')}" for it in case])"#;
    for jdk in jdks() {
        let project = Project::on(jdk);
        project.write("read.py", read_xml);
        let outcome =
            run_in(&project, "suite -j1 -f Five -f Four --junit-xml out/r.xml || echo status $?; python3 read.py");
        #[rustfmt::skip]
        assert_in_order(&outcome.success(), &[
            "[1/2] FAIL Five (5 tests", "expected: <5> but was: <4>\n \tat Five.wrong(Five.java:9)\n[2/2] FAIL Four",
            "zCrashes: error[crash]: SIGSEGV", "codec.c:9", "failed: Five#wrong", "failed: Four#zCrashes",
            "5 passed, 2 failed, 2 skipped, 1 JNI warning", "status 1",
            "Five doubles(int)[1]\n", "Four ignored skipped", "Four inherited\n", "Five$Inner inside\n",
            "Five later skipped: not yet",
            "Five wrong failure: org.opentest4j.AssertionFailedError: <&\u{fffd}\">", "Four zCrashes error: error[crash]",
        ]);
    }
}

#[test]
fn a_warning_is_shown_and_can_be_denied() {
    let report = run("suite -f Four#warns -f Five#doubles -Xcheck:jni:json=found; wc -l <found").success();
    assert_in_order(
        &report,
        &["warning[jni::unchecked-exception]", "3 passed, 0 failed, 0 skipped, 1 JNI warning", "\n1\n"],
    );
    run("suite -f Four#warns -Xcheck:jni:deny=warnings").fails_with(&["Four#warns: error[jni::unchecked-exception]"]);
}

#[test]
fn each_way_to_fail_is_named() {
    run("suite -f Asserts -f Exits -f Passes -f Stale").fails_with(&[
        "Mains$Asserts#main: java.lang.AssertionError: not fine",
        "Mains$Exits#early: the VM ended with status 0 before JUnit had finished",
        "Mains$Stale#main: error[jni::stale-local]",
        "1 passed, 3 failed",
    ]);
    run("suite -f Hangs --timeout 2").fails_with(&["timed out after 2 s", "at Mains$Hangs.main(Four.java:20)"]);
    assert_in_order(&run("suite -f Asserts -Dfine=true").success(), &["1 passed, 0 failed"]);
}

#[test]
fn it_takes_what_another_build_made() {
    let script = r#"jars=/usr/share/java; cp=$jars/junit-jupiter-api.jar:$jars/junit-jupiter-params.jar:$jars/opentest4j.jar
        cp=$cp:$jars/junit-platform-commons.jar:$jars/apiguardian-api.jar:$jars/univocity-parsers.jar
        "$JAVA_HOME/bin/javac" -cp $cp -h . -d 'my "classes"' "$FIXTURES"/suite/{Codec,Five}.java
        mkdir build; jni_cc -I. -shared -fPIC "$FIXTURES/suite/codec.c" -o build/libcodec.so
        "$SUNDA" test build -cp "my \"classes\":$cp" -f '#doubles'"#;
    assert_in_order(&run(script).success(), &["ok Five", "2 passed"]);
}

#[test]
fn asan_finds_an_overrun_and_nothing_else() {
    let outcome = run("suite --sanitize address -f Overruns -f Passes -f Five#doubles -f Four#inherited");
    outcome.fails_with(&[
        "Overruns#main: SUMMARY: AddressSanitizer: heap-buffer-overflow",
        "codec.c:23",
        "4 passed, 1 failed",
    ]);
}

#[test]
fn a_library_built_without_the_sanitizer_is_named() {
    let project = Project::new();
    project.write("Passes.java", "class Passes { public static void main(String[] args) {} }").write("libplain.so", "");
    let outcome = project.launch("test Passes.java libplain.so --sanitize undefined");
    assert!(outcome.stderr.contains("libplain.so was built without -fsanitize=undefined"), "{}", outcome.stderr);
}

#[test]
fn a_sweep_finds_each_bad_error_path() {
    let outcome = run("suite --sweep -j1 -f Careless");
    #[rustfmt::skip]
    assert_in_order(&outcome.stdout, &[
        "sweeping 6 call sites", "ok Mains$Careless, failing NewGlobalRef at codec.c:28",
        "FAIL Mains$Careless, failing GetByteArrayElements at codec.c:29", "SIGSEGV", "codec.c:30", "-Xcheck:jni:fail-at=",
        "failing NewStringUTF at codec.c:31", "never-released", "failing NewStringUTF at codec.c:34", "77 byte(s) leaked",
        "ok Mains$Careless, failing NewGlobalRef at codec.c:38", "failing NewIntArray at codec.c:39", "global-leak",
        "3 passed, 4 failed",
    ]);
    assert_eq!(outcome.status, 1);
}

#[test]
fn bad_input_is_named() {
    let project = Project::new();
    project.write("notes.txt", "").write("A.java", "class A {}").write("B.java", "class B {");
    project.launch("test absent").fails_with(&["cannot read absent"]);
    project.launch("test notes.txt").fails_with(&["notes.txt is no source file"]);
    project.launch("test A.java").fails_with(&["found no test"]);
    project.launch("test B.java").fails_with(&["B.java did not compile"]);
    project.launch("test A.java -Xnothing").fails_with(&["-Xnothing"]);
    for arguments in ["test", "test . --shard 3/2", "test . --timeout 0", "test . -j0", "test . --sanitize thread"] {
        assert_eq!(project.launch(arguments).status, 2, "{arguments}");
    }
    assert!(project.launch("test --help").success().contains("Examples:"));
}

#[test]
fn each_filter_has_to_name_a_method() {
    assert_in_order(&run("suite -f 'Five#doubles' -f 'Passes#main'").success(), &["passed"]);
    run("suite -f 'Five#doubles' -f 'Four#absent'").fails_with(&["no test ran for the filter Four#absent"]);
    run("suite -f 'Four#absent' --shard 1/1").fails_with(&["no test ran for the filter"]);
    run("suite --list > /dev/full").fails_with(&["cannot write standard output"]);
}

#[test]
fn a_report_behind_a_link_is_treated_like_any_other() {
    let project = Project::new();
    project.write("B.java", "class B {").write("r.xml", "<testsuites/>").write("notes", "mine");
    run_in(&project, "ln -s r.xml old; ln -s notes other").success();
    project.launch("test B.java --junit-xml old").fails_with(&["did not compile"]);
    project.launch("test B.java --junit-xml other").fails_with(&["is no JUnit report"]);
    assert_eq!(run_in(&project, "cat old other").success(), "<testsuites/>mine");
}

#[test]
fn an_inner_class_runs_once_and_can_be_named() {
    let source = "import org.junit.jupiter.api.*;
        @org.junit.runner.RunWith(org.junit.experimental.runners.Enclosed.class) public class Old {
            public static class Left { @org.junit.Test public void a() {} @org.junit.Test public void b() {} }
            public static class Right { @org.junit.Test public void c() {} }
            public static class Both { @org.junit.Test public void d() {} @Test void e() {} }
        }
        class Recent {
            @Test void f() {}
            @Nested class Middle { @Test void g() {} @Nested class Deep { @Test void h() {} @Test void i() {} } }
            public static class Mixed { @org.junit.Test public void j() {} @Test void k() {} }
        }";
    let script = r#"for filters in '' '-f Left' '-f Left#b -f Right' '-f Deep' '-f Middle#g -f Recent#f' '-f Mixed'; do
            "$SUNDA" test Old.java $filters --junit-xml r.xml > log
            echo $(grep -c '<testsuite ' r.xml) $(grep -oP '<testcase .* name="\K\w+' r.xml | sort)
        done"#;
    let found = run_in(Project::new().write("Old.java", source), script).success();
    assert_eq!(found, "4 a b c d e f g h i j k\n1 a b\n1 b c\n1 h i\n2 f g\n1 j k\n");
}

#[test]
fn no_failing_test_of_a_maven_project_is_passed_over() {
    let project = Project::new();
    let fails = r#"{ throw new Error("" + getClass().getResource("/data")); }"#;
    let source = format!(
        "package p; import org.junit.jupiter.api.*;
        public class MixedTest {{
            @org.junit.Test public void old() {fails}
            @Test void recent() {{}}
            @Nested static class Apart {{ @Test void alone() {fails} }}
            static class Half extends junit.framework.TestCase {{ @Test void adds() {{}} }}
            @Disabled static class Off {{ @Test void never() {{}} }}
        }}"
    );
    project.write("src/test/java/p/MixedTest.java", source).write("src/test/resources/data", "");
    project.write("src/main/java/p/App.java", "package p; class App {}").write("src/main/resources/data", "");
    #[rustfmt::skip]
    assert_in_order(&run_in(&project, r#""$SUNDA" test . || true; "$SUNDA" test . -f 'Off#never'"#).success(), &[
        "failed: p.MixedTest#old", "test/resources/data", "failed: p.MixedTest$Apart#alone", "2 passed, 2 failed, 1 skipped",
        "0 passed, 0 failed, 1 skipped",
    ]);

    project.write("Sub.java", "package q; class Base {} class SubTest extends Base {}");
    run_in(&project, r#""$JAVA_HOME/bin/javac" -d target/test-classes Sub.java; rm target/*/q/Base.class"#).success();
    assert_in_order(&project.launch("test target").stdout, &["FAIL q.SubTest", "NoClassDefFoundError: q/Base"]);
    project.launch("test target/test-classes/q").fails_with(&["is the folder of a package", "test-classes, and"]);
    project
        .write("pom.xml", "<project/>")
        .launch("test target --junit-xml pom.xml")
        .fails_with(&["is no JUnit report"]);
}

#[test]
fn a_tests_processes_get_the_sanitizer_only_if_sundas_and_end_with_its_timeout() {
    let project = Project::new();
    let source = r#"public class Starts { public static void main(String[] args) throws Exception {
        String own = ProcessHandle.current().info().command().get();
        if (args.length > 0) System.exit(java.nio.file.Files.readString(java.nio.file.Path.of("/proc/self/maps")).contains("libasan") ? 0 : 1);
        if (new ProcessBuilder(own, "-cp", System.getProperty("java.class.path"), "Starts", "again").start().waitFor() != 0) return;
        new ProcessBuilder("bash", "-c", "echo \"[$LD_PRELOAD]\" > seen; echo $$ > id; exec sleep 60").start().waitFor();
    } }"#;
    project.write("Starts.java", source);
    let script = r#""$SUNDA" test Starts.java --sanitize address --timeout 5 > log || cat seen
        for _ in {1..100}; do grep -qs '^State:.*[RS] ' "/proc/$(cat id)/status" || exit 0; sleep 0.1; done; exit 1"#;
    assert_eq!(run_in(&project, script).success(), "[]\n");
}

/// Runs classes of `fixtures/endings`, and gives the report's cases, sorted: each name and the first letter of its result.
fn cases_of(options: &str) -> String {
    let read_xml = r#"import xml.etree.ElementTree as tree
for suite in tree.parse("r.xml").iter("testsuite"):
    print(suite.get("name")[8:], *sorted(case.get("name") + ":" + (case[0].tag[0] if len(case) else "p") for case in suite.iter("testcase")))"#;
    let script =
        format!(r#""$SUNDA" test "$FIXTURES/endings" {options} --junit-xml r.xml >&2 || true; python3 read.py"#);
    run_in(Project::new().write("read.py", read_xml), &script).success()
}

#[test]
fn the_methods_after_the_end_of_a_vm_run_in_another_or_are_reported() {
    let expected = "Decorated a:p b:e c:s\n\
                    Early (the VM):e a:s\n\
                    Five a:e b(int)[1]:p b(int)[2]:e b(int)[any later invocations]:s c:p\n\
                    Four a:p b:e c:e d:f\n\
                    Suite a:p b:e c:p\n";
    assert_eq!(cases_of("-f Decorated -f Early -f Five -f Four -f Suite"), expected);
    assert_eq!(cases_of("-f Hangs --timeout 3"), "Hangs a:e b:p\n");
}

#[test]
fn a_suite_of_junit_5_runs() {
    let project = Project::new();
    project.write("Part.java", "class Part { @org.junit.jupiter.api.Test void fails() { throw new Error(); } }");
    project.write("All.java", "import org.junit.platform.suite.api.*; @Suite @SelectClasses(Part.class) class All {}");
    let output = run_in(&project, r#""$SUNDA" test All.java Part.java || true"#).success();
    assert_in_order(&output, &["FAIL All", "0 passed, 2 failed"]);
}

#[test]
fn testng_classes_run() {
    let expected = "Next a:p b:e c[1]:p c[2]:f d:s\nNextChained a:p b:p c:p\n\
                    NextUnprepared a:s prepare:f\nNextUnprovided a:f b:s\n";
    assert_eq!(cases_of("-f Next"), expected);
    assert_eq!(cases_of("-f NextChained#b"), "NextChained a:p b:p\n");
}

const BOUNDS: &str = r#""$SUNDA" test "$FIXTURES/Bounds.java" "$FIXTURES/bounds.c""#;

#[test]
fn the_checker_hides_no_overrun_from_asan() {
    let jdk = jdks().iter().max_by_key(|jdk| jdk.feature).unwrap();
    let project = Project::on(jdk);
    run_in(&project, &format!("{BOUNDS} --sanitize address")).success();
    let kinds = ["buffer", "elements", "critical", "chars"].into_iter().chain((jdk.feature >= 25).then_some("segment"));
    for kind in kinds {
        let outcome = run_in(&project, &format!("{BOUNDS} --sanitize address -Dpast={kind}"));
        outcome.fails_with(&["SUMMARY: AddressSanitizer: heap-buffer-overflow", "bounds.c:"]);
    }
}

#[test]
fn a_block_that_a_direct_buffer_points_to_has_not_leaked() {
    assert_in_order(&run(&format!("{BOUNDS} --sweep")).success(), &["sweeping 3 call sites", "4 passed, 0 failed"]);
}

/// Loads a copy of `liba.so` that has a new name, and calls it unless it is to fail there and the property is set.
fn sweep_copy(c: &str, c_flags: &str, options: &str) -> Outcome {
    let java = r#"import java.nio.file.*;
        public class Copy {
            static native void call(Object object);
            public static void main(String[] args) throws Exception {
                Path copy = Files.createTempFile(Path.of("").toAbsolutePath(), "lib", ".so");
                System.load(Files.write(copy, Files.readAllBytes(Path.of("liba.so"))).toString());
                Files.delete(copy);
                boolean isTrial = ProcessHandle.current().info().commandLine().get().contains("fail-at");
                if (!(isTrial && Boolean.getBoolean("shy"))) call("");
            }
        }"#;
    let project = Project::new();
    project.write("Copy.java", java);
    project.write("a.c", format!("#include <jni.h>\nvoid Java_Copy_call(JNIEnv *env, jclass c, jobject o) {{ {c} }}"));
    let build = format!("jni_cc -shared -fPIC {c_flags} a.c -o liba.so");
    run_in(&project, &format!(r#"{build}; "$SUNDA" test Copy.java --sweep {options}"#))
}

#[test]
fn a_sweep_knows_a_library_without_a_build_id_or_lines_by_its_contents() {
    // The reference leaks in every run, so the failure of the second call does not get the blame.
    let c = r#"if ((*env)->NewGlobalRef(env, o)) (*env)->NewStringUTF(env, "");"#;
    let report = sweep_copy(c, "-g0 -O0 -Wl,--build-id=none", "").success();
    assert_in_order(&report, &["sweeping 2 call sites", "3 passed, 0 failed, 0 skipped"]);
}

#[test]
fn a_sweep_that_fails_no_call_is_no_pass() {
    let outcome = sweep_copy(r#"(*env)->NewStringUTF(env, "");"#, "", "-Dshy=true");
    outcome.fails_with(&["skip Copy, failing NewStringUTF", "did not reach this call", "every call site was skipped"]);
    sweep_copy("", "", "").fails_with(&["the tests reach no JNI call that may fail"]);
}
