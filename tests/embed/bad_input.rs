//! Mistakes, and what their messages say.

use crate::{assert_fails, fixture, with_vm};
use sunda::testing::{Fixture, isolated};
use sunda::{Error, Object, Result, Vm};

/// The bytes of a class with no constructor and one method: `static native int f(int)`.
fn class_file(name: &str) -> Vec<u8> {
    let text = |text: &str| [&[1, 0, text.len() as u8], text.as_bytes()].concat();
    let pool = [text(name), vec![7, 0, 1], text("java/lang/Object"), vec![7, 0, 3], text("f"), text("(I)I")].concat();
    let rest = [0, 2, 4, 0, 0, 1, 0x108, 5, 6, 0, 0].map(u16::to_be_bytes).concat();
    [vec![0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, 61, 0, 7], pool, rest].concat()
}

#[test]
fn a_closure_that_does_not_match_shows_both_signatures() -> Result<()> {
    isolated(|| {
        let parts = ["Rust: int Sample.mix(int, int)", "Java: static long Sample.mix(long, long)"];
        assert_fails(fixture().intrinsic("Sample.mix", |a: i32, b: i32| a + b).start(), &parts);
        let vm = Vm::current().unwrap();
        assert_fails(vm.intrinsic("Sample.calc", |_: i32, _: i32| ()), &["Rust: void", "Java: static int"]);
        assert_fails(vm.intrinsic("Sample.scaled", |factor: i32| factor), &["whose receiver comes first"]);
        assert_fails(vm.intrinsic("Sample.either", |_: &Object| ""), &["several methods match", "java.util.Set"]);
        assert_fails(vm.intrinsic("java.lang.Runnable.run", |_: &Object| ()), &["is abstract"]);
        assert_fails(vm.intrinsic("Sample.new", |_: &Object| ()), &["constructor"]);
        assert_fails(
            vm.call_static::<i32>("Sample", "calc", ("1", 2)),
            &["calc(java.lang.String, int)", "calc(int, int)"],
        );
        assert_fails(vm.call_static::<String>("Sample", "kind", ()), &["Rust: static", "Java: java.lang.String"]);
        assert_eq!(vm.call_static::<i32>("Sample", "calc", (1, 2))?, 3);
        let handle: Object = vm.call_static("java.lang.invoke.MethodHandles", "identity", vm.class("int")?)?;
        assert!(handle.call::<Object>("invoke", [Some(1)]).is_err());
        assert_eq!(handle.call::<i32>("invokeWithArguments", [Some(1)])?, 1);
        Ok(())
    })
}

#[test]
fn a_misspelt_name_gets_its_near_miss() -> Result<()> {
    with_vm(|vm| {
        assert_fails(vm.class("Sampel"), &["no class Sampel; did you mean Sample?"]);
        assert_fails(vm.class("java.util.Arraylist"), &["did you mean java.util.ArrayList?"]);
        assert_fails(vm.class("java.util.Map.Entry"), &["did you mean java.util.Map$Entry?"]);
        assert_fails(vm.class("String"), &["did you mean java.lang.String?"]);
        assert_fails(vm.call_static::<i32>("Sample", "clac", (1, 2)), &["no method Sample.clac; did you mean calc?"]);
        assert_fails(vm.get_static::<i64>("Sample", "totl"), &["did you mean total?"]);
        assert_fails(vm.intrinsic("Sample.mux", || ()), &["no method Sample.mux; did you mean mix?"]);
        assert_fails(vm.intrinsic("Sample.absent", || ()), &["no method Sample.absent"]);
        assert_fails(vm.intrinsic("Sample$Child.calc", || ()), &["did you mean Sample.calc?"]);
        assert_fails(vm.intrinsic("Smple.mix", || ()), &["did you mean Sample?"]);
        assert_fails(vm.intrinsic("demo.Sample.mix", || ()), &["did you mean Sample?"]);
        assert_fails(vm.intrinsic("java.lang.Sytem.nanoTime", || 0_i64), &["did you mean java.lang.System?"]);
        assert_fails(vm.intrinsic("mix", || ()), &["does not name a class and a method"]);
        for name in ["", ".", "[]", "[", "void", "é\0", "a..b", "[Lx", "Sample[]]"] {
            assert!(vm.class(name).is_err(), "{name:?}");
        }
        for name in ["", "(", "calc(", "calc(é", "calc(int)", "<clinit>"] {
            assert!(vm.call_static::<()>("Sample", name, (1, 2)).is_err(), "{name:?}");
        }
        Ok(())
    })
}

#[test]
fn an_intrinsic_waits_for_its_class_and_is_checked_then() -> Result<()> {
    isolated(|| {
        let builder = fixture().intrinsic("late.Good.f", |n: i32| n + 1).intrinsic("late.Mismatched.f", |n: i64| n);
        let vm = builder.intrinsic("late.Lacking.g", |n: i32| n).start()?;
        let good = vm.define_class(&class_file("late/Good"))?;
        assert_eq!((vm.call_static(&good, "f", 1)?, vm.call_static("late.Good", "f", 2)?), (2, 3));
        assert_fails(vm.define_class(&class_file("late/Mismatched")), &["f(long)", "f(int)"]);
        assert_fails(vm.call_static::<i32>("late.Mismatched", "f", 1), &["LinkageError", "f(long)", "f(int)"]);
        assert_fails(vm.define_class(&class_file("late/Lacking")), &["no method late.Lacking.g; did you mean f?"]);
        assert_fails(vm.define_class(b"not a class"), &["ClassFormatError"]);
        Ok(())
    })
}

#[test]
fn a_process_has_one_vm() -> Result<()> {
    isolated(|| {
        assert_fails(Vm::builder().option("-Xnonsense").start(), &["Unrecognized option: -Xnonsense"]);
        assert_fails(Vm::builder().class_path("absent.jar").start(), &["absent.jar", "does not exist"]);
        assert!(Vm::current().is_none());
        let vm = Vm::builder().property("port", "Merak").start()?;
        assert_fails(Vm::builder().start(), &["already has a VM", "isolated"]);
        assert_eq!(vm.call_static::<String>("java.lang.System", "getProperty", "port")?, "Merak");
        Ok(())
    })
}

#[test]
fn the_child_of_a_fork_is_refused() -> Result<()> {
    /// The exit status of a child.
    fn wait_for(child: i32) -> i32 {
        let mut status = 0;
        // SAFETY: `status` is writable.
        assert_eq!(unsafe { libc::waitpid(child, &raw mut status, 0) }, child);
        assert!(libc::WIFEXITED(status));
        libc::WEXITSTATUS(status)
    }
    with_vm(|vm| {
        let text = vm.object("text")?;
        // SAFETY: the child only makes calls that must be refused, and ends.
        let child = unsafe { libc::fork() };
        if child == 0 {
            let errors =
                [vm.collect_garbage().err(), text.call::<i32>("length", ()).err(), Vm::builder().start().err()];
            drop(text);
            // SAFETY: it has no preconditions.
            unsafe { libc::_exit(errors.iter().filter(|error| matches!(error, Some(Error::Forked))).count() as i32) };
        }
        assert_eq!(wait_for(child), 3);
        // SAFETY: the child returns to Sunda, which ends it.
        vm.intrinsic("Sample.depth", |_: i32| unsafe { libc::fork() })?;
        assert_eq!(wait_for(vm.call_static("Sample", "depth", 0)?), 1);
        Ok(())
    })
}

#[test]
fn a_fixture_that_does_not_compile_shows_the_compilers_message() {
    assert_fails(Fixture::new().inline("A.java", "class A { Strin s; }").build(), &["A.java:1", "cannot find symbol"]);
    assert_fails(Fixture::new().inline("a.c", "int f(void) { return absent; }").build(), &["a.c:1", "absent"]);
    assert_fails(Fixture::new().java("tests/Absent.java").build(), &["tests/Absent.java", "No such file"]);
    assert_fails(Fixture::new().inline("a.rs", "").build(), &["a.rs", "is not the name of"]);
}
