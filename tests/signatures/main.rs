//! Calls with random signatures, in both directions.

mod foreign;
mod jni;
#[path = "../support/mod.rs"]
mod support;
