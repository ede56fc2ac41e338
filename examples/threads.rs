//! Rust threads that share a Java object, and a Java thread that runs Rust.

use std::thread;
use sunda::{Object, Vm};

pub fn main() -> sunda::Result<()> {
    let vm = Vm::builder().start()?;
    let total = vm.new_object("java.util.concurrent.atomic.AtomicLong", ())?;
    let add = vm.method::<(&Object, i64), i64>("java.util.concurrent.atomic.AtomicLong", "addAndGet")?;

    // Each thread attaches on its first call, and detaches when it ends.
    thread::scope(|scope| {
        let workers = [1, 2, 3, 4].map(|step| {
            let (add, total) = (&add, &total);
            scope.spawn(move || (0..1000).try_for_each(|_| add.call((total, step)).map(drop)))
        });
        workers.into_iter().try_for_each(|worker| worker.join().expect("the worker does not panic"))
    })?;

    let shared = total.clone();
    let task = vm.implement("java.lang.Runnable", move || shared.call::<()>("incrementAndGet", ()))?;
    let java_thread = vm.new_object("java.lang.Thread", &task)?;
    java_thread.call::<()>("start", ())?;
    java_thread.call::<()>("join", ())?;

    let sum: i64 = total.call("get", ())?;
    println!("the total is {sum}");
    assert_eq!(sum, 10_001);
    Ok(())
}
