//! The Java Native Interface: the functions behind a `JNIEnv`, and behind a `JavaVM`.
//!
//! Each is an ordinary Rust function, which `table` wraps for C. As on HotSpot they trust C to follow the
//! specification, but a null where an object is needed throws `NullPointerException` and does not crash.

mod arrays;
mod buffers;
pub mod calls;
mod classes;
pub mod declaration;
mod exceptions;
mod fields;
#[cfg(test)]
pub mod header_test;
pub mod invocation;
mod members;
mod references;
mod strings;
pub mod table;

pub use buffers::new_direct_buffer;
pub use table::functions;
