//! The stubs that lead into and out of compiled code.

pub mod bridge;
pub mod call_in;
pub mod call_out;
