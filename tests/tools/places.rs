//! A finding has the user's own line, whatever the files are called and however they were built.

use crate::support::Project;
use crate::{assert_in_order, shell};

const MAIN: &str =
    "class Main { static native int f(); public static void main(String[] a) { System.load(a[0]); f(); } }";

/// Runs each build, which makes `libc.so` of `a.cpp` and `jni.h`, and checks the places of its finding.
fn check(header: &str, builds: &[&str], places: &[&str]) {
    let project = Project::new();
    project.compile("Main", MAIN).write("own/jni.h", header);
    let source = "#include <jni.h>\n#include \"own/jni.h\"\n\
                  extern \"C\" jint Java_Main_f(JNIEnv *env, jclass) { return misuse(env) + 1; }";
    project.write("a.cpp", source);
    for build in builds {
        let script = format!(
            r#"{build} "${{flags[@]:2}}" -shared -fPIC a.cpp -o libc.so; "$SUNDA" -Xcheck:jni Main "$PWD/libc.so""#
        );
        assert_in_order(&shell(&project, &script).stderr, places);
    }
}

#[test]
fn a_users_header_may_be_called_jni_h() {
    let header = "static inline jint misuse(JNIEnv *env) {
        jstring text = env->NewStringUTF(\"\");
        env->DeleteLocalRef(text);
        return env->GetStringLength(text) + 1;
    }";
    let builds =
        ["g++ -g -O0", "g++ -g -O2", "g++ -g -O2 -gsplit-dwarf", "g++ -g -O2 -flto", "clang++ -O2 -gline-tables-only"];
    check(header, &builds, &["deleted-ref", "used jni.h:4,", "deleted jni.h:3,", "created jni.h:2,"]);
}

#[test]
fn a_users_library_may_be_called_libc_so() {
    let header = "static inline jint misuse(JNIEnv *env) {
        jstring text = env->NewStringUTF(\"a\");
        const char *chars = env->GetStringUTFChars(text, nullptr);
        env->ReleaseStringUTFChars(text, chars);
        return __builtin_strlen(chars);
    }";
    check(header, &["g++ -g -O0"], &["use-after-release", "used jni.h:5,"]);
}
