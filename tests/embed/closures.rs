//! Java calling Rust.

use crate::{assert_fails, fixture, with_stressed_vm, with_vm};
use std::sync::mpsc;
use sunda::testing::isolated;
use sunda::{Exception, Exit, Leaf, NULL, Object, Result, Vm};

#[test]
fn types_choose_the_overload_and_convert() -> Result<()> {
    with_stressed_vm(|vm| {
        vm.intrinsic("Sample.mix", |a: i64, b: i64| a ^ b.rotate_left(7))?;
        vm.intrinsic("Sample.mix", |a: &str, b: String| format!("{a}+{b}"))?;
        assert_eq!(vm.call_static::<i64>("Sample", "mix", (1, 1))?, 129);
        assert_eq!(vm.call_static::<String>("Sample", "mix", ("é", "b"))?, "é+b");

        vm.intrinsic("Sample.wide", |z: bool, b: i8, c: u16, s: i16, i: i32, j: i64, f: f32, d: f64, t: &str| {
            format!("{:?}", (z, b, c, s, i, j, f, d, t))
        })?;
        let all = (true, -1_i8, 65_000_u16, -3_i16, -4, 1_i64 << 40, 1.5_f32, -2.25, "t");
        assert_eq!(vm.call_static::<String>("Sample", "wide", all)?, format!("{all:?}"));

        vm.intrinsic("Sample.table", |names: Vec<String>, flags: Vec<bool>, boxed: i32| {
            vec![names.iter().map(|name| name.len() as i32).collect(), vec![flags[0].into(), boxed]]
        })?;
        assert_eq!(vm.call_static::<Vec<Vec<i32>>>("Sample", "table", (["a", "bcd"], [true], 8))?, [[1, 3], [1, 8]]);

        vm.intrinsic("Sample.same", |boxed: i64| boxed + 1)?;
        assert_eq!(vm.call_static::<i64>("Sample", "same", 1_i64)?, 2);

        vm.intrinsic("Sample.scaled", |this: &Object, factor: i32| this.get("count").map(|count: i32| count * factor))?;
        assert_eq!(vm.new_object("Sample", 6)?.call::<i32>("scaled", 7)?, 42);
        Ok(())
    })
}

#[test]
fn null_needs_an_option() -> Result<()> {
    with_vm(|vm| {
        vm.intrinsic("Sample.maybe", |text: Option<&str>, bytes: Option<&[u8]>, object: Option<&Object>| {
            text.map(|text| format!("{text} {bytes:?} {}", object.is_some()))
        })?;
        let maybe = vm.method::<(Option<&str>, Option<&[u8]>, Option<&Object>), Option<String>>("Sample", "maybe")?;
        assert_eq!(maybe.call((None, None, NULL))?, None);
        assert_eq!(maybe.call((Some("a"), Some(&[1]), NULL))?.unwrap(), "a Some([1]) false");
        vm.intrinsic("Sample.maybe", |_: &str, _: &[u8], _: &Object| "all there")?;
        assert_fails(maybe.call((Some("a"), Some(&[1]), NULL)), &["NullPointerException"]);
        // The loan of the array has ended, or this would be refused.
        vm.collect_garbage()
    })
}

#[test]
fn a_closure_replaces_a_method_that_has_already_run() -> Result<()> {
    with_vm(|vm| {
        let calc = vm.method::<(i32, i32), i32>("Sample", "calc")?;
        assert_eq!((vm.call_static("Sample", "calcTwice", 2)?, vm.call_static("Sample", "inC", 1)?), (6, 2));
        vm.intrinsic("Sample.calc", |a: i32, b: i32| a * b)?;
        vm.intrinsic("Sample.inC", |a: i32| -a)?;
        assert_eq!((vm.call_static("Sample", "calcTwice", 2)?, vm.call_static("Sample", "inC", 1)?), (8, -1));
        assert_eq!(calc.call((3, 4))?, 12);

        assert!(vm.new_object("java.util.Date", ())?.call::<i64>("getTime", ())? > 5);
        vm.intrinsic("java.lang.System.currentTimeMillis", || 5_i64)?;
        assert_eq!(vm.new_object("java.util.Date", ())?.call::<i64>("getTime", ())?, 5);
        Ok(())
    })
}

#[test]
fn errors_and_panics_become_exceptions() -> Result<()> {
    with_vm(|vm| {
        let attempt = || vm.call_static::<String>("Sample", "attempt", ());
        vm.intrinsic("Sample.act", || Err::<(), _>(Exception::new("java.io.IOException", "disk")))?;
        assert_eq!(attempt()?, "java.io.IOException: disk");
        vm.intrinsic("Sample.act", || "x".parse::<i32>().map(drop))?;
        assert_eq!(attempt()?, "java.lang.RuntimeException: invalid digit found in string");
        vm.intrinsic("Sample.act", || assert_eq!(1 + 1, 3, "sums"))?;
        assert!(
            attempt()?.starts_with("java.lang.RuntimeException: Rust panicked: assertion `left == right` failed: sums")
        );
        vm.intrinsic("Sample.act", || Err::<(), _>(Exception::new("java.io.IOExeption", "")))?;
        assert!(attempt()?.ends_with("did you mean java.io.IOException?"));
        vm.intrinsic("Sample.act", || Err::<(), _>(Exception::new("java.lang.String", "")))?;
        assert!(attempt()?.ends_with("which is not a Throwable"));

        // What Java threw passes through Rust as the same object.
        let (sender, receiver) = mpsc::channel();
        vm.intrinsic("Sample.act", move |vm: Vm| {
            let result = vm.call_static::<()>("Sample", "fail", ());
            result.inspect_err(|error| sender.send(error.exception().unwrap().clone()).unwrap())
        })?;
        let error = vm.call_static::<()>("Sample", "act", ()).unwrap_err();
        assert_eq!(error.exception().unwrap().object(), receiver.recv().unwrap().object());
        Ok(())
    })
}

#[test]
fn recursion_through_rust_ends_in_a_stack_overflow_error() -> Result<()> {
    with_vm(|vm| {
        let descend = vm.method::<i32, i32>("Sample", "descend")?;
        let again = descend.clone();
        vm.intrinsic("Sample.depth", move |n: i32| if n == 0 { Ok(0) } else { again.call(n - 1) })?;
        assert_eq!(descend.call(50)?, 51);
        assert_fails(descend.call(i32::MAX), &["StackOverflowError"]);
        assert_eq!(descend.call(1)?, 2);
        Ok(())
    })
}

#[test]
fn a_hook_decides_about_exit() {
    let outcome = isolated(|| {
        let vm = fixture().build()?.on_exit(|status| if status == 7 { Exit::Allow } else { Exit::Refuse }).start()?;
        let runtime: Object = vm.call_static("java.lang.Runtime", "getRuntime", ())?;
        let hook = vm.implement("java.lang.Runnable", || println!("the shutdown hook ran"))?;
        runtime.call::<()>("addShutdownHook", vm.new_object("java.lang.Thread", hook)?)?;
        assert_fails(vm.call_static::<()>("java.lang.System", "exit", 3), &["SecurityException", "status 3"]);
        assert_fails(runtime.call::<()>("halt", 4), &["SecurityException", "status 4"]);
        println!("still running");
        vm.call_static("java.lang.System", "exit", 7)
    });
    assert_fails(outcome, &["ended early, with exit status: 7", "still running\nthe shutdown hook ran"]);
}

#[test]
fn shutdown_hooks_run_on_request() -> Result<()> {
    with_vm(|vm| {
        let (sender, receiver) = mpsc::channel();
        let hook = vm.new_object("java.lang.Thread", vm.implement("java.lang.Runnable", move || sender.send(()))?)?;
        vm.call_static::<Object>("java.lang.Runtime", "getRuntime", ())?.call::<()>("addShutdownHook", hook)?;
        vm.run_shutdown_hooks()?;
        vm.run_shutdown_hooks()?;
        assert_eq!(receiver.try_iter().count(), 1);
        Ok(())
    })
}

#[test]
fn a_leaf_runs_and_throws_but_cannot_call_java() -> Result<()> {
    with_vm(|vm| {
        vm.intrinsic("Sample.mix", Leaf(|a: i64, b: i64| a / b))?;
        assert_eq!(vm.call_static::<i64>("Sample", "mix", (12, 4))?, 3);
        assert_fails(vm.call_static::<i64>("Sample", "mix", (12, 0)), &["RuntimeException", "divide by zero"]);
        vm.intrinsic("Sample.depth", Leaf(move |n: i32| vm.call_static::<i32>("Sample", "calc", (n, n))))?;
        assert_fails(vm.call_static::<i32>("Sample", "depth", 1), &["a leaf closure cannot call Java"]);
        Ok(())
    })
}

#[test]
fn a_new_body_counts_at_once_in_running_compiled_code() -> Result<()> {
    isolated(|| {
        let vm = fixture().build()?.option("-Xbatch").start()?;
        vm.intrinsic("Sample.depth", |vm: Vm, left: i32| {
            if left == 0 { vm.intrinsic("Sample.calc", |_: i32, _: i32| 0).map(|()| 0) } else { Ok(0) }
        })?;
        assert_eq!(vm.call_static::<i64>("Sample", "sumAround", (200_000, 150_000))?, 150_000);
        Ok(())
    })
}

#[test]
fn compiled_code_passes_every_primitive_type_to_a_closure() -> Result<()> {
    isolated(|| {
        let vm = fixture().build()?.option("-Xbatch").start()?;
        vm.intrinsic("Sample.low", |n: i32| n as i8)?;
        vm.intrinsic("Sample.isOdd", Leaf(|n: i32| n % 2 == 1))?;
        vm.intrinsic("Sample.half", Leaf(|n: i32| n as f32 / 2.0))?;
        let expected: f64 = vm.call_static("Sample", "blendAll", 200_000)?;
        let blend = |z: bool, b: i8, c: u16, s: i16, i: i32, j: i64, f: f32, d: f64, k: i32, g: f32| {
            let whole = i64::from(i32::from(z) + i32::from(b) + i32::from(c) + i32::from(s) + i) + j;
            f64::from(whole as f32 + f) + d + f64::from(k) + f64::from(g)
        };
        vm.intrinsic("Sample.blend", blend)?;
        assert_eq!(vm.call_static::<f64>("Sample", "blendAll", 200_000)?, expected);
        Ok(())
    })
}

#[test]
fn compiled_code_catches_what_a_closure_over_primitives_throws() -> Result<()> {
    isolated(|| {
        let vm = fixture().build()?.option("-Xbatch").option("-Xmn1m").start()?;
        let sometimes = |n: i32| match n % 50_000 {
            49_998 => panic!("at {n}"),
            49_999 => Err(format!("at {n}")),
            _ => Ok(1),
        };
        vm.intrinsic("Sample.depth", Leaf(sometimes))?;
        assert_eq!(vm.call_static::<String>("Sample", "survive", 300_000)?, "[299988, 12]");
        vm.intrinsic("Sample.depth", move |n: i32| {
            // Collections move the caller's array meanwhile.
            vm.call_static::<String>("java.lang.String", "valueOf", n).expect("it cannot fail");
            sometimes(n)
        })?;
        assert_eq!(vm.call_static::<String>("Sample", "survive", 300_000)?, "[299988, 12]");
        Ok(())
    })
}
