//! Closures as instances of interfaces.

use crate::{assert_fails, with_stressed_vm, with_vm};
use std::sync::atomic::{AtomicI32, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError, TryRecvError};
use std::time::Duration;
use sunda::{Object, Result};

#[test]
fn a_closure_implements_a_functional_interface() -> Result<()> {
    with_stressed_vm(|vm| {
        for offset in [1, 2] {
            let visitor =
                vm.implement("Sample$Visitor", move |a: i64, b: f64, c: &str| a + b as i64 + c.len() as i64 + offset)?;
            assert_eq!(vm.call_static::<i64>("Sample", "visit", &visitor)?, (1 << 40) + 5 + offset);
        }
        assert_eq!(vm.call_static::<String>("Sample", "both", vm.implement("Sample$Both", || "ab")?)?, "abab");

        let ascending = vm.implement("java.util.Comparator", |a: i32, b: i32| a.cmp(&b) as i32)?;
        let numbers = vm.object([Some(1), Some(3), Some(2)])?;
        vm.call_static::<()>("java.util.Arrays", "sort", (&numbers, ascending.call::<Object>("reversed", ())?))?;
        assert_eq!(numbers.to::<Vec<Option<i32>>>()?, [Some(3), Some(2), Some(1)]);
        assert_fails(ascending.call::<i32>("compare", (1, "2")), &["ClassCastException", "found java.lang.String"]);
        Ok(())
    })
}

#[test]
fn closures_implement_several_methods() -> Result<()> {
    with_vm(|vm| {
        static NEXT: AtomicI32 = AtomicI32::new(0);
        let iterator = vm.implementation("java.util.Iterator").method("hasNext", || NEXT.load(Relaxed) < 3);
        let iterator =
            iterator.method("next", || NEXT.fetch_add(1, Relaxed)).method("toString", || "counter").finish()?;
        let (sender, receiver) = mpsc::channel();
        iterator.call::<()>(
            "forEachRemaining",
            vm.implement("java.util.function.Consumer", move |n: i32| sender.send(n))?,
        )?;
        assert_eq!(receiver.try_iter().collect::<Vec<_>>(), [0, 1, 2]);
        assert_eq!(vm.call_static::<String>("java.lang.String", "valueOf", &iterator)?, "counter");

        let partial = vm.implementation("java.util.Iterator").method("hasNext", || true).finish()?;
        assert_fails(partial.call::<Object>("next", ()), &["AbstractMethodError"]);
        assert_fails(vm.implement("java.util.Iterator", || true), &["not a functional interface", "hasNext, next"]);
        assert_fails(vm.implement("Sample", || ()), &["Sample is not an interface"]);
        assert_fails(vm.implement("java.lang.Runnable", |_: i32| ()), &["Runnable.run(int)", "Runnable.run()"]);
        assert_fails(vm.implementation("java.lang.Runnable").method("rum", || ()).finish(), &["did you mean run?"]);
        Ok(())
    })
}

#[test]
fn a_closure_is_dropped_when_its_object_is_collected() -> Result<()> {
    with_vm(|vm| {
        let ((sender, receiver), captured) = (mpsc::channel(), vm.object("captured")?);
        let task = vm.implement("java.lang.Runnable", move || sender.send(captured.to::<String>().unwrap()))?;
        let list = vm.new_object("java.util.ArrayList", ())?;
        list.call::<()>("add", task)?;
        vm.collect_garbage()?;
        assert_eq!(receiver.try_recv(), Err(TryRecvError::Empty));
        assert_eq!(vm.call_static::<i32>("Sample", "throughC", list.call::<Object>("remove", 0)?)?, 0);
        assert_eq!(receiver.recv().unwrap(), "captured");
        vm.collect_garbage()?;
        assert_eq!(receiver.recv_timeout(Duration::from_secs(30)), Err(RecvTimeoutError::Disconnected));
        Ok(())
    })
}

#[test]
fn the_word_that_leads_to_a_closure_cannot_be_set() -> Result<()> {
    with_vm(|vm| {
        assert_fails(vm.implement("Sample$Saved", || ())?.set("data", 8i64), &["final"]);
        Ok(())
    })
}

#[test]
fn a_serialized_copy_refuses_to_run() -> Result<()> {
    with_vm(|vm| {
        let copy: Object = vm.call_static("Sample", "copy", vm.implement("Sample$Saved", || ())?)?;
        assert_fails(copy.call::<()>("run", ()), &["IllegalStateException"]);
        Ok(())
    })
}
