//! The interpreter.
//!
//! On its first call a method is translated to a register form, in which local variables and operand-stack slots are
//! both registers of the frame. Each operation starts with the address of its handler, and each handler ends by
//! jumping to the next one's.
//!
//! - A Java call pushes a frame on the JVM stack and never recurses in Rust.
//! - A handler does the common case only, and never reaches a safepoint. For anything else it stores the PC and
//!   returns to the loop in `run`, naming a *slow path*. Slow paths resolve, patch operations, allocate and throw.
//! - The optimizer makes a handler's last call a jump only if no local's address has escaped. So a handler passes
//!   just numbers and pointers to whatever is not inlined, and `tests/handlers.rs` checks the machine code.
//! - A slow path may change the thread's JVM stack, for a continuation. The loop goes on with whichever is current.
//! - A method that gets warm is translated again, with operations that fill in its profile. `tiers` has the rest.
//! - Only verified or trusted bytecode gets here, so handlers check what Java checks at run time and nothing more.

pub mod deferred;
mod deoptimize;
mod frame_state;
mod link;
mod machine;
mod ops;
mod redefinition;
mod run;
mod stepping;
pub mod tiers;
mod translate;
mod unwind;

pub use link::finalize_later;
pub use machine::{Assembler, Handler, Machine, Pc, Step, handler};
pub use ops::arithmetic::remainder;
pub(crate) use ops::arithmetic::{Number, with_number};
pub use ops::bodies::{Answer, Closure, ClosureBody, Direct, Leaf, emit_leaf, leaf_of, rethrow};
pub use ops::continuations::engine_code;
pub use ops::frames::redirect;
pub use redefinition::install_versions;
pub use run::{Call, invoke};
pub use stepping::emit_native_step;
pub use translate::{has_probes, translate};
