//! The stubs that lead into and out of compiled code. Their instructions are in `arch`, in modules of the same names.

pub mod bridge;
pub mod call_in;
pub mod call_out;
