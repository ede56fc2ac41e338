//! `sunda::testing` itself.

use crate::assert_fails;
use std::time::Duration;
use sunda::testing::{Fixture, isolated, isolated_within};
use sunda::{Object, Result, Vm};

#[test]
fn each_call_has_a_fresh_vm_with_its_own_options() -> Result<()> {
    for megabytes in [16_i64, 64] {
        isolated(|| {
            let vm = Vm::builder().option(format!("-Xmx{megabytes}m")).start()?;
            let most: i64 = vm.call_static::<Object>("java.lang.Runtime", "getRuntime", ())?.call("maxMemory", ())?;
            assert!((megabytes / 2..=megabytes).contains(&(most >> 20)), "{most}");
            Ok(())
        })?;
    }
    assert!(Vm::current().is_none());
    Ok(())
}

#[test]
fn a_crash_fails_that_test_and_shows_its_output() {
    let outcome = isolated(|| {
        let java =
            "class Crash { static native void now(); static void run() { System.out.println(\"from Java\"); now(); } }";
        let cpp = "#include \"Crash.h\"\n#include <iostream>\n\
            void Java_Crash_now(JNIEnv *, jclass) { std::cout << TEXT << std::endl; *(volatile int *)8 = 1; }";
        let vm =
            Fixture::new().inline("Crash.java", java).inline("crash.cpp", cpp).c_flag("-DTEXT=\"from C++\"").start()?;
        println!("from Rust");
        vm.call_static("Crash", "run", ())
    });
    assert_fails(outcome, &["the test crashed with signal", "from Rust\nfrom Java\nfrom C++"]);
}

#[test]
fn a_test_that_hangs_is_killed() {
    let outcome = isolated_within(Duration::from_secs(2), || {
        eprintln!("about to hang");
        loop {
            std::thread::park();
        }
    });
    assert_fails(outcome, &["did not finish within 2s", "about to hang"]);
}

#[test]
fn an_error_or_an_early_exit_is_a_failure() {
    let failed = isolated(|| Vm::builder().start()?.call_static("java.lang.Integer", "parseInt", "x"));
    let exited = isolated(|| std::process::exit(0));
    let nested = isolated(|| isolated(|| Ok(())));
    assert_fails(failed, &["NumberFormatException", "at java.lang.Integer.parseInt"]);
    assert_fails(exited, &["ended early, with exit status: 0"]);
    assert_fails(nested, &["inside `isolated`"]);
}

#[test]
#[should_panic(expected = "in the child")]
fn a_panic_is_passed_on() {
    let _ = isolated(|| panic!("in the child"));
}

#[test]
fn another_thread_is_refused() {
    let on = |builder: std::thread::Builder| builder.spawn(|| isolated(|| Ok(()))).unwrap().join().unwrap();
    assert_fails(on(std::thread::Builder::new()), &["the test's own thread"]);
    assert_fails(on(std::thread::Builder::new().name("helper".into())), &["the test's own thread"]);
}
