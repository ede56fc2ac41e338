//! The API on many threads.

use crate::{fixture, with_vm};
use std::cell::RefCell;
use std::sync::{Arc, Barrier};
use std::thread;
use sunda::testing::isolated;
use sunda::{Object, Result, Vm};

fn current_thread(vm: Vm) -> Object {
    vm.call_static("java.lang.Thread", "currentThread", ()).unwrap()
}

#[test]
fn a_thread_attaches_by_itself_and_detaches_when_it_ends() -> Result<()> {
    isolated(|| {
        thread_local!(static KEPT: RefCell<Option<Object>> = const { RefCell::new(None) });
        let (vm, main) = thread::spawn(|| fixture().start().map(|vm| (vm, current_thread(vm)))).join().unwrap()?;
        let worker = thread::Builder::new().name("worker".into()).spawn(move || {
            KEPT.with_borrow_mut(|kept| *kept = Some(current_thread(vm)));
            current_thread(vm)
        });
        let worker = worker?.join().unwrap();
        assert_eq!(worker.call::<String>("getName", ())?, "worker");
        assert!(!worker.call::<bool>("isAlive", ())? && !main.call::<bool>("isAlive", ())?);
        Ok(())
    })
}

#[test]
fn a_blocked_closure_does_not_hold_up_collection() -> Result<()> {
    with_vm(|vm| {
        let barrier = Arc::new(Barrier::new(2));
        let inside = barrier.clone();
        vm.intrinsic("Sample.mix", move |a: &str, b: &Object| {
            inside.wait();
            inside.wait();
            b.to().map(|b: String| b + a)
        })?;
        let caller = thread::spawn(move || vm.call_static::<String>("Sample", "mix", ("a", "b")));
        barrier.wait();
        vm.collect_garbage()?;
        barrier.wait();
        assert_eq!(caller.join().unwrap()?, "ba");
        Ok(())
    })
}

#[test]
fn threads_borrow_allocate_and_implement_at_once() -> Result<()> {
    isolated(|| {
        let add = |from: &[i32], to: &mut [i32]| to.iter_mut().zip(from).for_each(|(to, from)| *to += from);
        let vm = fixture().option("-Xmx16m").intrinsic("Sample.combine", add).start()?;
        let work = |step: i32| -> Result<()> {
            let sums = vm.new_array("int", 2000)?;
            for round in 0..500 {
                vm.call_static::<()>("Sample", "combine", ([step; 2000], &sums))?;
                let supplier = vm.implement("java.util.function.IntSupplier", move || round * step)?;
                assert_eq!(supplier.call::<i32>("getAsInt", ())?, round * step);
            }
            assert_eq!(sums.to::<Vec<i32>>()?, [500 * step; 2000]);
            Ok(())
        };
        thread::scope(|scope| {
            [1, 2, 3, 4].map(|step| scope.spawn(move || work(step))).map(|t| t.join().unwrap().unwrap())
        });
        assert!(vm.heap()?.minor_collections > 0);
        Ok(())
    })
}
