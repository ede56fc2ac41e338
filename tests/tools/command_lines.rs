//! What the tools make of their words and files, slips included.

use crate::shell;
use crate::support::Project;

const MAIN: &str = r#"class Main {
    static native int get();
    public static void main(String[] args) { System.loadLibrary("native"); System.out.print(get()); }
}"#;
const NATIVE: &str = "#include \"Main.h\"\nint g(void);\njint Java_Main_get(JNIEnv *env, jclass class) { return g(); }";

#[test]
fn a_forgotten_output_name_overwrites_no_source() {
    let project = Project::new();
    project.write("Main.java", MAIN);
    for option in ["step --html", "step --json", "trace -o", "trace --perfetto", "test --junit-xml"] {
        let outcome = project.launch(&format!("{option} Main.java native.c"));
        assert!(outcome.status == 2 && outcome.stderr.contains("would overwrite code"), "{option}");
        assert_eq!(std::fs::read_to_string(project.path("Main.java")).unwrap(), MAIN);
    }
}

#[test]
fn a_build_follows_its_libraries_and_relative_folders() {
    let project = Project::new();
    project.write("Main.java", MAIN).write("native.c", NATIVE);
    let script = r#"mkdir static shared a b
        for n in 1 2; do
            echo "int g(void) { return $n; }" > g.c; cc -fPIC -c g.c; ar rcs static/libg.a g.o
            "$SUNDA" run Main.java native.c -L static -lg
        done
        echo "int g(void) { return 3; }" > g.c; cc -fPIC -shared g.c -o shared/libg.so
        "$SUNDA" run Main.java native.c -Lshared -lg
        echo "int g(void) { return 4; }" > a/g.h; echo "int g(void) { return 5; }" > b/g.h
        top=$PWD; { echo '#include <g.h>'; cat native.c; } > a/native.c
        for folder in a b; do (cd $folder; CFLAGS=-I. "$SUNDA" run "$top/Main.java" "$top/a/native.c"); done"#;
    assert_eq!(shell(&project, script).success(), "12345");
}

#[test]
fn only_a_line_that_starts_with_a_source_is_built() {
    let project = Project::new();
    let echo = "class Echo { public static void main(String[] args) { System.out.print(String.join(\" \", args)); } }";
    project.compile("Echo", echo).write("Main.java", MAIN).write("native.c", NATIVE);
    assert_eq!(shell(&project, r#""$SUNDA" trace @<(echo -cp . Echo) Main.java @x"#).success(), "Main.java @x");
    assert!(
        project.launch("trace -m jdk.compiler/com.sun.tools.javac.Main -version Main.java").success().contains("javac")
    );
    project.launch("trace Main.java native.c one").fails_with(&["arguments go after --"]);
}

#[test]
fn run_takes_argument_files_and_modules_and_names_its_slips() {
    let project = Project::new();
    let main = "package p; class A { public static void main(String[] args) { System.out.print(System.getProperty(\"k\")); } }";
    project
        .write("module-info.java", "module m {}")
        .write("A.java", main)
        .write("args", "module-info.java\r\nA.java\r\n");
    assert_eq!(shell(&project, r#"JDK_JAVA_OPTIONS=-Dk=v "$SUNDA" run @args"#).success(), "v");
    project.launch("run A.java -cp").fails_with(&["-cp requires class path"]);
    project.launch("test A.java -p").fails_with(&["-p requires module path"]);
    project.launch("run --source 17 A.java").fails_with(&["takes no --source"]);
    project.write("Marked.java", "\u{feff}class Marked {");
    project.launch("run Marked.java").fails_with(&["\nMarked.java:1: error"]);
}
