//! Crash reports. `tests/cases/faults` has more.

use crate::assert_in_order;
use crate::faults::{line, run};
use crate::support::run_inline;

#[track_caller]
fn check(script: &str, status: i32, parts: &[&str]) {
    let outcome = run(script);
    assert_in_order(&outcome.stderr, &[&["error[crash]: "], parts].concat());
    assert_eq!((outcome.status, outcome.stderr.matches("error[crash]").count()), (status, 1), "{}", outcome.stderr);
    assert!(outcome.stderr.lines().count() < 32, "{}", outcome.stderr);
}

#[track_caller]
fn check_fault(what: &str, status: i32, parts: &[&str]) {
    check(&format!("exec \"$SUNDA\" $FAULTS {what}"), status, parts);
}

#[test]
fn each_signal_has_its_line() {
    check_fault("null", 139, &["SIGSEGV: write to 0x0", "\"main\"", &line("poke"), &line("null"), "Faults.main"]);
    check_fault("divide", 136, &["SIGFPE", &line("divide")]);
    check_fault("trap", 132, &["SIGILL", &line("trap")]);
    check_fault("assert", 134, &["SIGABRT", "__assert_fail", &line("assert")]);
    check_fault("handle", 139, &["read of 0x10", "Rust", &line("handle"), "Faults.run"]);
}

#[test]
fn frames_interleave_even_after_a_jump_to_nowhere() {
    let upcall = ["Faults.run", "Faults.callback", &line("upcall")];
    let first = ["jump to 0x0", &line("jump")];
    let parts = [&first[..], &upcall, &upcall, &["Faults.run", "Faults.main"]];
    check_fault("nested:nested:jump", 139, &parts.concat());
}

#[test]
fn an_overflow_is_named_and_recursion_is_folded() {
    check_fault("mutual", 139, &["native method stack", "those 2 frames", "Java_Faults_run", "Faults.main"]);
    check_fault("large", 139, &["native method stack", &line("large")]);
    check_fault("deep", 139, &["Faults.deep", "that frame 499 more times", "Faults.main"]);
}

#[test]
fn damage_to_the_stack_or_to_malloc_does_not_stop_a_report() {
    check_fault("smash", 139, &[&line("poke"), "Faults.main"]);
    check_fault("corrupt", 134, &["SIGABRT", &line("corrupt"), "Faults.main"]);
}

#[test]
fn a_huge_frame_a_held_malloc_lock_and_a_restored_handler_get_whole_reports() {
    let java = r#"public class Main {
        static native void f();
        public static void main(String[] args) { System.loadLibrary("native"); f(); }
    }"#;
    for (body, cause) in [
        ("volatile char room[2 << 20]; room[0] = 1; (void)room;", "native method stack"),
        ("long *volatile p = malloc(4096); ((volatile long *)p)[4096 / 8 + 1] = 1; free(p);", "SIGABRT"),
        ("signal(SIGSEGV, signal(SIGSEGV, SIG_IGN)); *(volatile int *)16 = 1;", "SIGSEGV: write to 0x10"),
    ] {
        let includes = ["jni", "signal", "stdlib"].map(|name| format!("#include <{name}.h>\n")).concat();
        let c = format!("{includes}void Java_Main_f(JNIEnv *env, jclass cls) {{ {body} (*env)->GetVersion(env); }}");
        assert_in_order(&run_inline(java, &c, &["-Xcheck:jni"]).stderr, &[cause, "native.c:4", "Main.main"]);
    }
}

#[test]
fn any_thread_may_crash_and_only_the_first_reports() {
    check_fault("threads", 139, &["\"worker\"", &line("poke")]);
    check_fault("unattached", 139, &[&line("poke")]);
}

#[test]
fn debug_files_are_found_by_build_id_and_a_stripped_library_has_offsets() {
    let split = r#"id=$(readelf -n libfaults.so | sed -n 's/.*Build ID: //p'); mkdir -p debug/.build-id/${id:0:2}
        objcopy --only-keep-debug libfaults.so debug/.build-id/${id:0:2}/${id:2}.debug; strip libfaults.so"#;
    check(&format!("{split}; SUNDA_DEBUG_PATH=debug \"$SUNDA\" $FAULTS null"), 139, &["poke", &line("poke")]);
    check(&format!("{split}; \"$SUNDA\" $FAULTS null"), 139, &["libfaults.so+0x", "Java_Faults_run+0x"]);
}

#[test]
fn a_library_that_was_deleted_after_loading_still_has_lines() {
    check_fault("deleted", 139, &[&line("poke")]);
}

#[test]
fn a_cpp_exception_never_reaches_a_handler_beyond_java() {
    let script = r#"cat >n.cpp <<'END'
        #include <jni.h>
        extern "C" void Java_Faults_run(JNIEnv *env, jclass cls, jstring name) {
            if (!name) throw 1;
            try { env->CallStaticVoidMethod(cls, env->GetStaticMethodID(cls, "callback", "(Ljava/lang/String;)V"), nullptr); }
            catch (...) {}
        }
END
        jni_cxx -shared -fPIC n.cpp -o libfaults.so; "$SUNDA" $OPTION $FAULTS outer"#;
    for option in ["", "-XX:+UseLibffi", "-Xcheck:jni"] {
        let parts = ["C++ exception", "n.cpp:3", "Faults.callback", "n.cpp:4", "Faults.main"];
        check(&format!("OPTION={option}\n{script}"), 134, &parts);
    }
}

#[test]
fn a_crash_in_an_initializer_or_in_a_forked_child_is_reported() {
    let library = |body| {
        format!(
            "echo '#include <stdlib.h>\n#include <unistd.h>\n#include <sys/wait.h>
        __attribute__((constructor)) static void start(void) {{ {body} }}' >n.c
        jni_cc -shared -fPIC n.c -o libfaults.so; \"$SUNDA\" -Xrs $FAULTS"
        )
    };
    check(&library("abort();"), 134, &["start n.c:4", "NativeLibraries.load", "Faults.main"]);
    check(&library("if (fork() == 0) abort(); wait(NULL);"), 0, &["SIGABRT", "libfaults.so+0x"]);
}

#[test]
fn a_hosts_handler_runs_after_a_report_and_recovers_without_one() {
    check("./host \"$LIBJVM\" null", 42, &[&line("poke"), "Faults.main"]);
    let recovered = run("./host \"$LIBJVM\" nothing barrier");
    assert_eq!((&*recovered.stderr.clone(), &*recovered.success()), ("", "survived\n"));
}

#[test]
fn a_truncated_mapping_is_an_internal_error_and_stays_mapped() {
    assert_eq!(run("\"$SUNDA\" $FAULTS truncated").success(), "InternalError\n".repeat(7) + "42\nsurvived\n");
}
