//! Support for tests of native code.

pub(crate) mod build;
