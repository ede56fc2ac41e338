//! Large and unusual input works, or is refused at once.

use std::fs::{self, File};
use std::io::Write;

use zip::write::SimpleFileOptions;

use crate::support::{Project, finish, run_inline};

#[test]
fn jars_work_as_real_tools_write_them() {
    let project = Project::new();
    let class = fs::read(project.compile("Hello", crate::HELLO).path("Hello.class")).unwrap();
    fs::remove_file(project.path("Hello.class")).unwrap();
    let script = "#!/bin/sh\nexec java -jar \"$0\" \"$@\"\n";
    for (name, front, comment, more) in
        [("my café.jar", "", "", 0), ("script.jar", script, "signed", 0), ("zip64.jar", "", "", 65_536)]
    {
        let mut zip = zip::ZipWriter::new(std::io::Cursor::new(Vec::new()));
        let stored = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        for (name, bytes) in [("META-INF/MANIFEST.MF", &b"Main-Class: Hello\r\n\r\n"[..]), ("Hello.class", &class)] {
            zip.start_file(name, SimpleFileOptions::default().large_file(more > 0)).unwrap();
            zip.write_all(bytes).unwrap();
        }
        (0..more).for_each(|index| zip.start_file(format!("r/{index}"), stored).unwrap());
        zip.set_comment(comment).unwrap();
        project.write(name, [front.as_bytes(), zip.finish().unwrap().get_ref()].concat());
        assert_eq!(finish(project.launcher().args(["-jar", name])).success(), "hello\n");
        project.write("args", format!("\u{feff}\"-Xbootclasspath/a:{name}\"\r\nHello\r\n"));
        assert_eq!(project.launch("@args").success(), "hello\n");
    }
    File::create(project.path("huge")).unwrap().set_len(1 << 36).unwrap();
    project.launch("@huge").fails_with(&["huge", "larger than 64 MiB"]);
}

#[test]
fn past_a_limit_a_program_gets_an_error_and_goes_on() {
    let project = Project::new();
    let output = project
        .compile("Limits", include_str!("Limits.java"))
        .launch("-Xmx64m -XX:MaxMetaspaceSize=16m Limits")
        .success();
    assert_eq!(output, include_str!("limits.txt"));
}

#[test]
fn an_intrinsic_stays_bound_with_a_warning() {
    let java = r#"public class Main { public static void main(String[] args) {
        System.loadLibrary("native");
        System.out.println(Runtime.getRuntime().availableProcessors());
    } }"#;
    let c = r#"#include <jni.h>
        static jint count(JNIEnv *env, jobject self) { return 99; }
        jint JNI_OnLoad(JavaVM *vm, void *reserved) {
            JNIEnv *env;
            (*vm)->GetEnv(vm, (void **)&env, JNI_VERSION_1_8);
            JNINativeMethod entry = {"availableProcessors", "()I", count};
            (*env)->RegisterNatives(env, (*env)->FindClass(env, "java/lang/Runtime"), &entry, 1);
            return JNI_VERSION_1_8;
        }"#;
    let outcome = run_inline(java, c, &["-XX:ActiveProcessorCount=3"]);
    assert!(outcome.stderr.contains("does not displace the intrinsic for"), "{}", outcome.stderr);
    assert_eq!(outcome.success(), "3\n");
}
