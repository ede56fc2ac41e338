//! The launcher's tools, and what it says about bad input.

mod flags;
mod hard_places;
mod install;
mod intrinsics;
mod limits;
#[path = "../support/mod.rs"]
mod support;

use std::fs;

use support::{Project, finish, jdks, run_inline};

const HELLO: &str = r#"class Hello { public static void main(String[] args) { System.out.println("hello"); } }"#;

const ADDER: &str = r#"
package demo;
public class Main {
    static native int add(int n);
    public static void main(String[] args) {
        System.loadLibrary("native");
        System.out.println(add(2) + " " + System.getProperty("p") + " " + String.join("|", args));
        System.exit(args.length);
    }
}"#;

const ADDER_C: &str = r#"
#include "demo_Main.h"
#include "step.h"
JNIEXPORT jint JNICALL Java_demo_Main_add(JNIEnv *env, jclass class, jint n) { return n + STEP; }
"#;

fn adder(project: Project) -> Project {
    project.write("Main.java", ADDER).write("c/native.c", ADDER_C).write("c/step.h", "#define STEP 3\n");
    project
}

#[test]
fn run_passes_options_arguments_and_the_exit_status() {
    for jdk in jdks() {
        let outcome = adder(Project::on(jdk)).launch("run -Dp=q c/native.c Main.java -- -cp -- @x B.java");
        assert_eq!((outcome.status, &*outcome.stdout, &*outcome.stderr), (4, "5 q -cp|--|@x|B.java\n", ""));
    }
}

#[test]
fn run_compiles_again_only_what_changed() {
    let project = adder(Project::new());
    // The C compiler warns each time that it runs, and `javac` likewise.
    project
        .write("c/step.h", "#warning c-compiler\n#define STEP 3\n")
        .write("Old.java", "class Old { Object o = new Integer(1); }");
    let run = || {
        let outcome = project.launch("run Main.java Old.java c/native.c");
        (outcome.stderr.contains("Old.java"), outcome.stderr.contains("c-compiler"), outcome.success())
    };
    assert_eq!(run(), (true, true, "5 null \n".into()));
    project.write("Main.java", ADDER);
    assert_eq!(run(), (false, false, "5 null \n".into()));
    project.write("c/step.h", "#warning c-compiler\n#define STEP 4\n");
    assert_eq!(run(), (false, true, "6 null \n".into()));
    project.write("Main.java", ADDER.replace("add(2)", "add(3)"));
    assert_eq!(run().2, "7 null \n");
}

#[test]
fn run_links_libraries() {
    let java = r#"public class Main {
        static native double root(double x);
        public static void main(String[] args) { System.loadLibrary("native"); System.out.print(root(27)); }
    }"#;
    let c = "#include <math.h>\n#include \"Main.h\"\n\
             jdouble Java_Main_root(JNIEnv *env, jclass class, jdouble x) { return round(cbrt(x)); }";
    assert_eq!(run_inline(java, c, &["-lm"]).success(), "3.0");
}

#[test]
fn run_compiles_against_the_class_path() {
    let project = Project::new();
    project.write(
        "src/User.java",
        "class Other { public static void main(String[] args) { System.out.print(Limit.N); } }",
    );
    for limit in ["1", "22"] {
        project.compile("Limit", &format!("class Limit {{ static final int N = {limit}; }}"));
        assert_eq!(project.launch("run -cp . src/User.java").success(), limit);
    }
}

#[test]
fn run_says_what_is_wrong_with_its_files() {
    let project = Project::new();
    project.write("Hello.java", HELLO).write("Bad.java", "class Bad { int x = ; }").write("bad.c", "int x = ;");
    project.write("Idle.java", "class Idle {}").write("bad.cpp", "");
    project.launch("run Bad.java").fails_with(&["Bad.java:1: error: illegal start of expression"]);
    project.launch("run Hello.java bad.c").fails_with(&["bad.c did not compile", "bad.c:1:9: error"]);
    project.launch("run Hello.java absent.c").fails_with(&["absent.c: No such file"]);
    project.launch("run Hello.java bad.c bad.cpp").fails_with(&["both become libbad.so"]);
    project.launch("run Hello.java word").fails_with(&["word is not", "after --"]);
    project.launch("run Idle.java").fails_with(&["no class in these files has a main method"]);
    project.launch("run").fails_with(&["needs a Java file"]);
    let mut without_compiler = project.launcher();
    finish(without_compiler.env("CC", "absent-cc").args(["run", "Hello.java", "bad.c"])).fails_with(&["absent-cc"]);
}

#[test]
fn a_tool_name_counts_only_as_the_first_argument() {
    let project = Project::new();
    assert_eq!(project.compile("run", &HELLO.replace("Hello", "run")).launch("-cp . run").success(), "hello\n");
}

#[test]
fn home_makes_a_jdk_whose_java_is_sunda() {
    let project = Project::new();
    let source = r#"class run { public static void main(String[] args) {
        System.out.print(System.getProperty("java.home") + " " + System.getProperty("java.vm.name").contains("Sunda"));
        System.out.print(" " + System.getProperty("java.vendor"));
    } }"#;
    project.compile("run", source);
    project.launch("home jdk").success();
    // What the user has added or replaced stays.
    std::os::unix::fs::symlink(project.path("run.class"), project.path("jdk/run.class")).unwrap();
    std::fs::remove_file(project.path("jdk/bin/jar")).unwrap();
    project.write("jdk/bin/jar", "mine").launch("home jdk").success();
    assert!(project.path("jdk/run.class").exists() && !project.path("jdk/bin/jar").is_symlink());
    let home = project.path("jdk").canonicalize().unwrap();
    let mut java = project.command(home.join("bin/java"));
    assert_eq!(finish(java.env("JAVA_HOME", "/absent").arg("run")).success(), format!("{} true Sunda", home.display()));
    let release = std::fs::read_to_string(home.join("release")).unwrap();
    assert!(release.starts_with("IMPLEMENTOR=\"Sunda\"\n") && release.contains("\nMODULES="), "{release}");
    assert!(finish(project.command(home.join("bin/javac")).arg("--version")).success().starts_with("javac"));
    project.launch("home .").fails_with(&["is not empty"]);
}

#[test]
fn a_missing_class_or_jar_is_named() {
    let project = Project::new();
    project.launch("Absent").fails_with(&["Could not find or load main class Absent", "ClassNotFoundException"]);
    project.launch("-jar absent.jar").fails_with(&["Unable to access jarfile absent.jar"]);
    project.write("text.jar", HELLO).launch("-jar text.jar").fails_with(&["Invalid or corrupt jarfile text.jar"]);
}

#[test]
fn a_missing_library_is_named() {
    let project = Project::new();
    project
        .compile("Main", ADDER)
        .launch("demo.Main")
        .fails_with(&["UnsatisfiedLinkError: no native in java.library.path"]);
}

#[test]
fn a_damaged_class_file_is_named() {
    let project = Project::new();
    let class = fs::read(project.compile("Hello", HELLO).path("Hello.class")).unwrap();
    let patched = |at: usize, byte| [&class[..at], &[byte], &class[at + 1..]].concat();
    for (damaged, error) in [
        (Vec::new(), "ClassFormatError"),
        (class[..class.len() / 2].to_vec(), "ClassFormatError"),
        ([&class[..], &[0]].concat(), "ClassFormatError"),
        (patched(0, 0), "ClassFormatError"),
        (patched(10, 99), "ClassFormatError"),
        (patched(7, 200), "UnsupportedClassVersionError"),
    ] {
        project.write("Hello.class", damaged).launch("Hello").fails_with(&["Hello", error]);
    }
    project.write("Other.class", class).launch("Other").fails_with(&["NoClassDefFoundError", "wrong name"]);
}

#[test]
fn a_missing_or_unsupported_jdk_is_named() {
    let project = Project::new();
    project.write("old/release", "JAVA_VERSION=\"1.8.0_402\"\n");
    project.write("broken/release", "JAVA_VERSION=\"21\"\r\n").write("broken/lib/modules", HELLO);
    let with_home = |home: &str| finish(project.launcher().env("JAVA_HOME", home).arg("-version"));
    with_home("absent").fails_with(&["no JDK in absent (from JAVA_HOME)"]);
    with_home("old").fails_with(&["JDK 1.8.0_402", "17, 21 or 25"]);
    with_home("broken").fails_with(&["broken/lib/modules", "damaged"]);
    let mut bare = project.command("env".into());
    finish(bare.arg("-i").arg(env!("CARGO_BIN_EXE_sunda")).arg("-version")).fails_with(&["no JDK found"]);
}

#[test]
fn a_bad_option_is_named() {
    let project = Project::new();
    project.launch("--no-such Hello").fails_with(&["Unrecognized option: --no-such", "Could not create"]);
    project.launch("-XX:+NoSuch Hello").fails_with(&["Unrecognized VM option 'NoSuch'"]);
    project.launch("-Xmx1q Hello").fails_with(&["Invalid maximum heap size: -Xmx1q"]);
    project.launch("-javaagent:a.jar Hello").fails_with(&["Error opening zip file or JAR manifest missing : a.jar"]);
    project.write("wide", b"\xff\xfe-\0e\0a\0").launch("@wide Hello").fails_with(&["wide", "UTF-16"]);
}

#[test]
fn the_demo_crosses_the_boundary_three_ways() {
    let demo = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/demo");
    let project = Project::new();
    let mut sunda = project.launcher();
    sunda.current_dir(demo).env("CFLAGS", "-Wextra -Wno-unused-parameter -Werror").args(["run", "Demo.java", "demo.c"]);
    let output = finish(&mut sunda).success();
    for text in ["currentTimeMillis() = ", "add(100, 200) = 300", "[4, 5, 9, 15, 26, 31]"] {
        assert!(output.contains(text), "{output}");
    }
}

#[test]
fn another_vm_in_the_process_is_refused() {
    let project = Project::new();
    let other = project.jdk.reference().libjvm;
    finish(project.launcher().env("LD_PRELOAD", other).arg("-version")).fails_with(&["another Java VM's libjvm.so"]);
}
