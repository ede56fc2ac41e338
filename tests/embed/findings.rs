//! The JNI checker in a fixture.

use crate::assert_fails;
use sunda::testing::{Fixture, expect_finding, isolated};
use sunda::{Object, Result, Vm};

const JAVA: &str = "class Buggy {
    static native int length(String text);
    static native void leak(String text);
    static native long share(Object object);
    static native boolean isSame(long raw, Object object);
}";

const C: &str = r#"#include "Buggy.h"
jint Java_Buggy_length(JNIEnv *env, jclass class, jstring text) { return 0 + (*env)->GetStringLength(env, text); }
void Java_Buggy_leak(JNIEnv *env, jclass class, jstring text) { (*env)->GetStringUTFChars(env, text, NULL); }
jlong Java_Buggy_share(JNIEnv *env, jclass class, jobject object) { return (jlong)(*env)->NewGlobalRef(env, object); }
jboolean Java_Buggy_isSame(JNIEnv *env, jclass class, jlong raw, jobject object) {
    return (*env)->IsSameObject(env, (jobject)raw, object);
}"#;

fn start() -> Result<Vm> {
    Fixture::new().inline("Buggy.java", JAVA).inline("buggy.c", C).start()
}

fn pass_null() -> Result<()> {
    start()?.call_static::<i32>("Buggy", "length", (sunda::NULL,)).map(drop)
}

#[test]
fn an_error_fails_the_test() {
    assert_fails(isolated(pass_null), &["the JNI checker ended the test: error[jni::null-argument]", "buggy.c:2"]);
}

#[test]
fn a_test_can_expect_an_error() -> Result<()> {
    expect_finding("null-argument", pass_null)
}

#[test]
fn a_test_can_expect_a_leak() -> Result<()> {
    expect_finding("never-released", || start()?.call_static("Buggy", "leak", ("text",)))
}

#[test]
fn an_expected_finding_has_to_come() {
    assert_fails(expect_finding("stale-local", || start().map(drop)), &["did not report stale-local"]);
}

#[test]
fn another_error_is_not_the_expected_one() {
    assert_fails(expect_finding("stale-locals", pass_null), &["no rule \"stale-locals\""]);
    assert_fails(expect_finding("stale-local", pass_null), &["error[jni::null-argument]"]);
}

#[test]
fn references_pass_between_rust_and_checked_c() -> Result<()> {
    isolated(|| {
        let vm = start()?;
        let object: Object = vm.call_static("java.lang.Thread", "currentThread", ())?;
        assert!(vm.call_static::<bool>("Buggy", "isSame", (object.as_raw() as i64, &object))?);
        let raw: i64 = vm.call_static("Buggy", "share", (&object,))?;
        // SAFETY: it is a global reference.
        assert_eq!(unsafe { Object::from_raw(vm, raw as *mut _) }?, Some(object));
        Ok(())
    })
}
