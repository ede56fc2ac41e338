//! What a step says. It is plain data, which outlives the objects and classes that it describes.

use super::listing::Listing;
use crate::classfile::Type;
use crate::heap::Usage;
use crate::inspector::text;
use crate::source::Line;
use std::fmt;
use std::sync::Arc;

/// The state before an instruction, or before what a native method does next.
pub struct Step {
    /// From 1.
    pub number: usize,
    /// The thread's ID and its name.
    pub thread: (i64, String),
    pub op: String,
    pub operands: String,
    /// The innermost ones, the current frame first.
    pub frames: Vec<FrameSnapshot>,
    pub depth: usize,
    pub heap: Usage,
    pub changes: Changes,
}

/// What has happened since the step before, on any thread.
#[derive(Default)]
pub struct Changes {
    /// Each has a kind and a sentence.
    pub events: Vec<(&'static str, String)>,
    pub objects: Vec<ObjectSnapshot>,
    pub classes: Vec<ClassSnapshot>,
    /// A class's name, an index into its pool, and what that now stands for.
    pub constants: Vec<(String, u16, String)>,
}

pub struct FrameSnapshot {
    pub method: Arc<Listing>,
    /// `None` in a native method.
    pub pc: Option<u16>,
    pub line: Option<u16>,
    /// By slot. A frame that is stepped over shows none.
    pub locals: Vec<Value>,
    pub names: Vec<Option<String>>,
    /// Bottom first, with one entry for each value.
    pub stack: Vec<Value>,
    /// The offset at which the caller goes on, if that is bytecode.
    pub returns_to: Option<u16>,
    pub native: Option<NativeSnapshot>,
}

/// The state of a native method's frame.
pub struct NativeSnapshot {
    pub binding: String,
    /// The JNI function that it is calling.
    pub calling: Option<&'static str>,
    pub line: Option<Line>,
}

#[derive(Clone, PartialEq)]
pub enum Value {
    Unset,
    /// The second slot of a `long` or a `double`.
    Second,
    Primitive(Type, u64),
    Null,
    /// The number that the record has given it.
    Object(usize),
}

#[derive(Clone, PartialEq)]
pub struct ObjectSnapshot {
    pub number: usize,
    pub label: String,
    /// `eden`, `survivor`, `old`, `collected`, or `unwatched` once the record has stopped following it.
    pub space: &'static str,
    pub age: u32,
    pub bytes: usize,
    /// The first few fields or elements.
    pub fields: Vec<(String, Value)>,
}

#[derive(Clone, PartialEq)]
pub struct ClassSnapshot {
    pub name: String,
    pub state: String,
    pub statics: Vec<(String, Value)>,
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Value::Unset => f.write_str("-"),
            Value::Second => f.write_str("^"),
            Value::Primitive(ty, bits) => f.write_str(&text::primitive(ty, bits)),
            Value::Null => f.write_str("null"),
            Value::Object(number) => write!(f, "@{number}"),
        }
    }
}
