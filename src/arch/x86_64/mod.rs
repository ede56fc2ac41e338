//! All that is particular to x86-64. The rest of the VM uses it through `arch`.

pub mod aes;
mod ascii;
pub mod bridge;
mod bytes;
pub mod call_in;
pub mod call_out;
mod float_mode;
pub mod image;
#[cfg(feature = "compiler")]
pub mod machine_code;
pub mod registers;
pub mod signal;
pub mod stub;
pub mod thunks;
pub mod trampolines;
pub mod transition;
mod va_list;

pub use ascii::Unit;
pub use bytes::{copy_bytes, ends, find_byte, move_bytes, prefetch, same_bytes};
pub use float_mode::FloatMode;
pub use va_list::VaList;
