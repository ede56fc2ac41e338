//! The Rust API, as its users see it. Each test has its own VM, through `sunda::testing`.

mod bad_input;
mod calls;
mod closures;
mod examples;
mod findings;
mod inspection;
mod interfaces;
mod isolation;
mod memory;
mod threads;

use sunda::testing::{Fixture, isolated};
use sunda::{Result, Vm};

fn fixture() -> Fixture {
    Fixture::new().java("tests/embed/fixtures/Sample.java").c("tests/embed/fixtures/sample.c")
}

#[track_caller]
fn with_vm(body: impl FnOnce(Vm) -> Result<()>) -> Result<()> {
    isolated(|| body(fixture().start()?))
}

/// The young objects move at every seventh safepoint, so a missing root shows.
#[track_caller]
fn with_stressed_vm(body: impl FnOnce(Vm) -> Result<()>) -> Result<()> {
    isolated(|| body(fixture().option("-XX:StressGCInterval=7").start()?))
}

/// Checks that there is an error, and that its message has each of `parts`.
#[track_caller]
fn assert_fails<T>(result: Result<T>, parts: &[&str]) {
    let message = result.err().expect("an error").to_string();
    assert!(parts.iter().all(|part| message.contains(part)), "expected {parts:?} in:\n{message}");
}
