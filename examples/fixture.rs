//! JNI round trips as tests, each in its own process with its own VM.
//!
//! In a test file, `adds` would have `#[test]` in front of it.

use sunda::testing::{Fixture, isolated};

fn adder() -> Fixture {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/adder");
    Fixture::new().java(format!("{folder}/Adder.java")).c(format!("{folder}/adder.c"))
}

fn adds() -> sunda::Result<()> {
    isolated(|| {
        let vm = adder().option("-Xmx16m").start()?;
        assert_eq!(vm.call_static::<i32>("Adder", "add", (2, 3))?, 5);
        Ok(())
    })
}

fn crashes() -> sunda::Result<()> {
    isolated(|| adder().start()?.call_static("Adder", "crash", ()))
}

pub fn main() -> sunda::Result<()> {
    // A crash fails that test alone.
    let (crashed, added) = (crashes(), adds());
    println!("crashes: {crashed:?}\nadds: {added:?}");
    assert!(crashed.is_err());
    added
}
