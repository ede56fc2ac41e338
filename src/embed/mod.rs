//! The public Rust API. `docs/embedding.md` is the user's view.
//!
//! - User code runs only in the native state, so it can block without holding up a collection. Every call goes
//!   through `entry`, and nothing in the Java state runs a user's closure, `Drop` or `Display`.
//! - Users hold only roots, never addresses. The one exception is a `Loan`, which pins its array.
//! - The traits are sealed by their hidden methods, whose parameter types no other crate can name.

mod buffer;
mod builder;
mod class;
mod cleanup;
mod closure;
mod convert;
mod entry;
mod error;
mod exception;
mod field;
mod inspect;
mod loan;
mod lookup;
mod method;
mod object;
mod synthetic;
mod vm;

pub use builder::{Builder, Exit};
pub use class::{AsClass, Class};
pub(crate) use closure::panic_message;
pub use closure::{Closure, Implementation, Leaf, Outcome, Parameter};
pub use convert::{Arguments, FromJava, Primitive, ToJava};
pub use error::{Error, Result};
pub use exception::Exception;
pub use field::Field;
pub use inspect::{Binding, Frame, HeapUsage, Space, Stack};
pub use method::Method;
pub use object::{NULL, Object};
pub use vm::Vm;

/// Calls a macro with lists of type and variable names, for tuples and closures of 1 to 12 members.
macro_rules! for_each_tuple {
    ($macro:ident) => {
        $crate::embed::for_each_tuple!($macro [] A a B b C c D d E e F f G g H h I i J j K k L l);
    };
    ($macro:ident [$($done:tt)*]) => {};
    ($macro:ident [$($done:tt)*] $Type:ident $name:ident $($rest:tt)*) => {
        $macro!($($done)* $Type $name);
        $crate::embed::for_each_tuple!($macro [$($done)* $Type $name] $($rest)*);
    };
}
use for_each_tuple;
