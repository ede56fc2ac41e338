//! What the integration tests share: the JDKs to test on, and ways to run a launcher. See `tests/README.md`.
#![allow(dead_code, reason = "each test file uses a part")]

mod jdk;
mod process;
mod project;

#[allow(unused_imports, reason = "each test file uses a part")]
pub use {
    jdk::{Jdk, UPDATE_VERSIONS, Vm, jdks, updates},
    process::{Outcome, command, content_name, finish, kept},
    project::{Project, run_inline},
};
