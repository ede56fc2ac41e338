//! `sunda link`, and the same hints in an `UnsatisfiedLinkError`.

use crate::support::{Outcome, Project};
use crate::{assert_in_order, shell};

/// `java` is the body of the class `p.A`, which loads `liba.so`. `script` runs once that is built from `c`.
fn with(java: &str, c: &str, script: &str) -> Outcome {
    let project = Project::new();
    project.compile("A", &format!("package p; class A {{ static {{ System.loadLibrary(\"a\"); }} {java} }}"));
    project.write("a.c", format!("#include <jni.h>\n#define ENV JNIEnv *env, jclass cls\n{c}\n"));
    shell(&project, &format!("jni_cc -shared -fPIC a.c -o liba.so\n{script}"))
}

const LINK: &str = "\"$SUNDA\" link . liba.so";

#[test]
fn right_code_has_no_findings_in_c_or_in_cpp() {
    let java = "native String f(int[] a, double d, boolean b); static native long g_1(long p);
        static native void o(int i); static native void o(String s); static class $é { native void v(Object o); }";
    let c = "#ifdef __cplusplus\nextern \"C\" {\n#endif
        jstring Java_p_A_f(JNIEnv *env, jobject self, jintArray a, const double d, jboolean b) { return 0; }
        void *Java_p_A_g_11(ENV, char *p) { return p; }
        void Java_p_A_o__I(ENV, jint i) {}
        void Java_p_A_o__Ljava_lang_String_2(ENV, jobject s) {}
        void Java_p_A_00024_00024_000e9_v(JNIEnv *env, jobject self, jstring o) {}\n#ifdef __cplusplus\n}\n#endif";
    let script = format!(
        "{LINK}; jni_cxx -O2 -shared -fPIC -xc++ a.c -o liba.so; \"$JAVA_HOME/bin/jar\" cf a.jar p; \"$SUNDA\" link a.jar .
        mkdir jars; mv a.jar jars; \"$SUNDA\" link jars ."
    );
    let summary = "5 native methods: 5 with a function, 5 with its prototype compared; 0 errors, 0 warnings\n";
    assert_eq!(with(java, c, &script).success(), summary.repeat(3));
}

#[test]
fn each_wrong_name_is_explained() {
    let java = "static native void absent(); static native void checksum(); static native void hidden();
        static native void moved(); static native void over(long l); static native void snake_case();
        static native void twin(); static native void twin(int i);";
    let c = "void Java_p_A_cheksum(ENV) {} void Java_A_moved(ENV) {} void Java_p_A_over__I(ENV, jint i) {}
        __attribute__((visibility(\"hidden\"))) void Java_p_A_hidden(ENV) {}
        void Java_p_A_snake_case(ENV) {} void Java_p_A_twin(ENV) {} void Java_p_B_gone(ENV) {}";
    let outcome = with(java, c, LINK);
    #[rustfmt::skip]
    assert_in_order(&outcome.stdout, &[
        "error[link::shared-symbol]", "Java_p_A_twin__I",
        "error[link::missing-symbol]: void p.A.absent()", "wanted Java_p_A_absent",
        "error[link::misspelt-symbol]", "wanted Java_p_A_checksum", "found Java_p_A_cheksum, in liba.so",
        "error[link::hidden-symbol]", "JNIEXPORT",
        "found Java_A_moved", "another package",
        "wanted Java_p_A_over__J", "other parameter types",
        "wanted Java_p_A_snake_1case", "_1",
        "warning[link::unused-symbol]", "Java_p_B_gone", "7 errors, 1 warning",
    ]);
    assert_eq!(outcome.status, 1);
}

#[test]
fn prototypes_that_disagree_have_their_lines() {
    let java = "static native int a(int i); static native long b(); static native void c(byte[] b);
        static native void d(double d); static native void e(long l); static native boolean f();";
    let c = "jint Java_p_A_a(JNIEnv *env, jint i) { return i; }
        jint Java_p_A_b(ENV) { return 0; }
        void Java_p_A_c(ENV, jintArray b) {}
        void Java_p_A_d(ENV, float d) {}
        void Java_p_A_e(ENV, int l) {}
        int Java_p_A_f(ENV) { return 0; }";
    #[rustfmt::skip]
    assert_in_order(&with(java, c, LINK).stdout, &[
        "parameter 2 is jint, not jclass", "wanted jint (JNIEnv *, jclass, jint)", "found jint (JNIEnv *, jint), at a.c:3",
        "it returns jint, not jlong", "a.c:4", "is jintArray, not jbyteArray", "is float, not jdouble", "is int, not jlong",
        "warning[link::wrong-prototype]", "it returns int, not jboolean", "5 errors, 1 warning",
    ]);
}

#[test]
fn register_natives_is_no_fault_and_nothing_runs() {
    let c = "#include <stdio.h>
        __attribute__((constructor)) static void start(void) { fclose(fopen(\"ran\", \"w\")); }
        static jint f(ENV) { return 1; }
        jint JNI_OnLoad(JavaVM *vm, void *env) {
            JNINativeMethod table = {\"listed\", \"()I\", f};
            return (*(JNIEnv *)env)->RegisterNatives(env, 0, &table, 1);
        }";
    let report =
        with("static native int listed(); static native int forgotten();", c, &format!("{LINK}; test ! -e ran"))
            .success();
    assert_in_order(&report, &["warning[link::missing-symbol]", "forgotten", "note[link::registered]", "listed"]);
}

const CALL: &str = "static native int f(); public static void main(String[] a) { f(); }";
const FUNCTION: &str = "jint Java_p_A_f(ENV) { return 0; }";

/// Each of `changes` spoils the library. Both the tool and a run have to say how.
#[test]
fn a_run_gets_the_tools_hints() {
    let changes = [
        ("jni_cxx -shared -fPIC -xc++ a.c -o liba.so", "extern \"C\""),
        ("printf '\\267' | dd of=liba.so bs=1 seek=18 conv=notrunc status=none", "built for Aarch64"),
        ("printf MZ%064d 0 >liba.so", "a library for Windows"),
        ("truncate -s 40 liba.so", "cut short"),
        (
            "cc -shared -xc /dev/null -o libb.so; jni_cc -shared -fPIC a.c -L. -Wl,--no-as-needed -lb -o liba.so; rm libb.so",
            "liba.so needs libb.so",
        ),
    ];
    let both = format!("{LINK} || echo status $?; \"$SUNDA\" -Djava.library.path=. p.A 2>&1 || true; cp good liba.so");
    let script: String = changes.iter().map(|(change, _)| format!("{change}; {both}\n")).collect();
    let parts = changes.map(|(_, hint)| ["error[link::", hint, "status 1", "UnsatisfiedLinkError", "Suppressed", hint]);
    assert_in_order(&with(CALL, FUNCTION, &format!("cp liba.so good\n{script}")).success(), parts.as_flattened());
}

#[test]
fn a_forgotten_library_is_a_fault_but_libm_is_there() {
    let c = "#include <math.h>\nint decode(void);\njint Java_p_A_f(ENV) { return env ? lgamma((long)env) : decode(); }";
    let outcome = with(CALL, c, &format!("\"$SUNDA\" -Djava.library.path=. p.A; {LINK}"));
    outcome.fails_with(&["error[link::undefined-symbol]", "wanted   decode\n"]);
}

#[test]
fn bad_input_is_named() {
    let project = Project::new();
    project.write("a.jar", "no jar").write("empty/A.class", "no class");
    project.launch("link a.jar liba.so").fails_with(&["cannot read a.jar"]);
    project.launch("link empty liba.so").fails_with(&["A.class is left out", "no class in empty has a native method"]);
    assert_eq!(project.launch("link a.jar").status, 2);
    assert!(project.launch("link --help").success().contains("Example:"));
}
