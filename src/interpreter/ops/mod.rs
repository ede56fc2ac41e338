//! The handlers, by subject. Each file also says which handler an instruction gets.
//!
//! In the comments, `a`, `b` and `c` are registers, `k` is a 32-bit operand, and words are numbered from the handler.

pub mod arithmetic;
pub mod arrays;
pub mod blocking;
pub mod bodies;
pub mod branches;
pub mod calls;
pub mod compiled;
pub mod continuations;
pub mod fields;
pub mod frames;
pub mod monitors;
pub mod moves;
pub mod objects;
pub mod probes;
pub mod profile;

use super::machine::{Machine, Resume};
use crate::thread::{Throws, throw};

fn null_pointer(m: &mut Machine) -> Throws<Resume> {
    throw!(m.thread, NullPointer)
}
