//! What must hold of each parser, whatever its input. `fuzz/` runs these under libFuzzer, and the tests here run them on
//! seeded mutants.
//!
//! Each has `seeds`, and a `check` that panics on a fault and says whether the parser accepted the input.

pub mod attach_request;
pub mod class_file;
pub mod descriptor;
pub mod modified_utf8;
pub mod module_image;
pub mod options;
pub mod start_cache;
#[cfg(test)]
mod tests;
