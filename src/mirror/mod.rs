//! Typed views of the JDK's own objects: strings, classes, threads, throwables and boxes.
//!
//! Fields and methods are found by name on first use, so one build serves every supported JDK.

pub mod boxes;
pub mod class;
pub mod foreign;
pub mod intern;
mod known;
pub mod string;
pub mod text;
pub mod thread;
pub mod throwable;
pub mod virtual_thread;

pub use known::{KnownClass, KnownField, KnownMethod, Object};
pub(crate) use known::{known_classes, known_fields, known_methods};
pub use text::Text;
