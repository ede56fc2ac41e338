//! The checker and `sunda link` on the debug information of several compilers: they find each wrong prototype in
//! `fixtures/prototypes`, and no other.

use crate::shell;
use crate::support::{Project, jdks};
use std::sync::LazyLock;

/// Has the classes. `Downcalls` needs JDK 25.
static CLASSES: LazyLock<(Project, bool)> = LazyLock::new(|| {
    let recent = jdks().iter().find(|jdk| jdk.feature >= 25);
    let (project, sources) = recent.map_or_else(|| (Project::new(), "Natives"), |jdk| (Project::on(jdk), "*"));
    shell(&project, &format!(r#""$JAVA_HOME/bin/javac" -d . "$FIXTURES"/prototypes/{sources}.java"#)).success();
    (project, recent.is_some())
});

/// `build` makes `a.so`, and can use `build_c COMPILER FLAGS...`. `wrong` has the functions that are to be reported.
#[track_caller]
fn check(build: &str, wrong: &[&str]) {
    let (classes, has_downcalls) = &*CLASSES;
    let (folder, main) = (classes.path(""), if *has_downcalls { "Downcalls" } else { "Natives" });
    let script = format!(
        r#"build_c() {{
            "$1" "${{flags[@]}}" -O2 -fPIC "${{@:2}}" -Wno-unused-command-line-argument -c "$FIXTURES"/prototypes/*.c
            "$1" "${{flags[@]}}" -O2 -shared "${{@:2}}" -Wno-unused-command-line-argument -xnone first.o second.o -o a.so
        }}
        build_rust() {{ rustc --edition 2024 --crate-type cdylib -g "$@" "$FIXTURES/prototypes/natives.rs" -o a.so; }}
        {build}
        "$SUNDA" -Xcheck:jni:warn=all --enable-native-access=ALL-UNNAMED -cp '{0}' {main} "$PWD/a.so"
        "$SUNDA" link '{0}' a.so || true"#,
        folder.display()
    );
    let outcome = shell(&Project::on(classes.jdk), &script);
    let (findings, report) = (outcome.stderr.clone(), outcome.success());
    let context = format!("{build}\n{findings}{report}");
    assert!(report.starts_with("3.0 2.5 7 1.0\n"), "{context}");

    let is_called = |name: &&&str| *has_downcalls || !matches!(**name, "narrowed" | "halved");
    let (wrong, lines): (Vec<_>, Vec<_>) =
        (wrong.iter().filter(is_called).collect(), findings.lines().filter(|line| line.contains("[jni::")).collect());
    assert_eq!(lines.len(), wrong.len(), "{context}");
    for (line, name) in lines.iter().zip(&wrong) {
        assert!(line.contains("-mismatch]") && line.contains(**name), "{context}");
    }
    let linked: Vec<_> = report.lines().filter(|line| line.contains("[link::wrong-prototype]")).collect();
    assert_eq!(linked.len(), usize::from(wrong.contains(&&"wrong")), "{context}");
    assert!(linked.iter().all(|line| line.contains("Natives.wrong")), "{context}");
}

const IN_C: &[&str] = &["wrong", "mistaken", "narrowed", "halved"];
/// A struct in another language is taken on trust.
const NOT_IN_C: &[&str] = &["wrong", "mistaken", "narrowed"];

/// Each form of DWARF is tried in one language as version 4, and in the other as version 5.
fn check_forms(c: &str, cxx: &str, versions: [u32; 2]) {
    for form in ["", "-gsplit-dwarf", "-fdebug-types-section", "-flto"] {
        check(&format!("build_c {c} -gdwarf-{} {form}", versions[0]), IN_C);
        check(&format!("build_c {cxx} -xc++ -std=c++17 -gdwarf-{} {form}", versions[1]), NOT_IN_C);
    }
}

#[test]
fn gcc_is_understood() {
    check_forms("gcc", "g++", [4, 5]);
    check("build_c gcc -gdwarf-5 -fdebug-types-section", IN_C);
    check("build_c gcc -gdwarf-5 -gsplit-dwarf", IN_C);
}

#[test]
fn clang_is_understood() {
    check_forms("clang -fuse-ld=lld", "clang++ -fuse-ld=lld", [5, 4]);
}

#[test]
fn rustc_is_understood() {
    for flags in ["-Cdwarf-version=4", "-O -Cdwarf-version=5 -Csplit-debuginfo=packed", "-O -Clto"] {
        check(&format!("build_rust {flags}"), NOT_IN_C);
    }
}

#[test]
fn debug_information_is_followed_to_other_files() {
    check("build_c gcc -gdwarf-4 -gsplit-dwarf; dwp -e a.so; rm *.dwo", IN_C);
    check("build_c gcc -gdwarf-4; cp a.so b.so; dwz -m common a.so b.so", IN_C);
}

#[test]
fn folded_functions_are_not_taken_for_each_other() {
    for linker in ["gold", "lld"] {
        check(&format!("build_c gcc -ffunction-sections -fuse-ld={linker} -Wl,--icf=all,-Bsymbolic"), IN_C);
    }
}

#[test]
fn debug_information_without_types_is_not_compared() {
    for build in [
        "build_c gcc -g0 -g1",
        "build_c clang++ -xc++ -std=c++17 -gline-tables-only",
        "build_c gcc -gsplit-dwarf; rm *.dwo",
        "build_rust -Cdebuginfo=limited",
    ] {
        check(build, &[]);
    }
}
