use tempfile::TempDir;

use super::*;

fn setting() -> (TempDir, Cache, Jdk) {
    let folder = tempfile::Builder::new().prefix("a #1 $x ").tempdir().unwrap();
    let cache = Cache::new(folder.path().join("cache")).unwrap();
    (folder, cache, Jdk::find(None).unwrap())
}

#[test]
fn a_library_is_built_again_only_for_new_contents() {
    let (folder, cache, jdk) = setting();
    let build = Build { native: vec![folder.path().join("n.c")], ..Build::default() };
    fs::write(&build.native[0], "#include <jni.h>\n#include \"my n.h\"\njint n(void) { int idle; return N; }\n")
        .unwrap();
    let with_header = |text| {
        fs::write(folder.path().join("my n.h"), text).unwrap();
        build.run_in(&cache, &jdk).unwrap()
    };
    let [first, again, changed, back] = ["#define N 1", "#define N 1", "#define N 2", "#define N 1"].map(with_header);
    assert!(first.library_folders[0].join("libn.so").exists());
    assert_eq!(
        [&first, &again, &changed, &back].map(|built| built.warnings.contains("idle")),
        [true, false, true, false]
    );
    assert_ne!(first.library_folders, changed.library_folders);
    assert_eq!(first.library_folders, back.library_folders);
}

#[test]
fn parallel_builds_of_inline_sources_agree() {
    let (_folder, cache, jdk) = setting();
    let run = || {
        let java =
            "\u{feff}package p; class A { static native int f(); public static void main(String[] a) {} } class B {}";
        let cpp = "#include \"p_A.h\"\njint Java_p_A_f(JNIEnv *, jclass) { return *new int(1); }";
        let (java, native) = (vec![cache.source("A.java", java).unwrap()], vec![cache.source("a.cpp", cpp).unwrap()]);
        Build { java, native, ..Build::default() }.run_in(&cache, &jdk).unwrap()
    };
    let [first, second, third] =
        std::thread::scope(|scope| [(); 3].map(|()| scope.spawn(run)).map(|t| t.join().unwrap()));
    assert!(first == second && second == third);
    assert_eq!(first.main_classes().unwrap(), ["p.A"]);
}
