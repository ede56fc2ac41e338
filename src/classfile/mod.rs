//! Bytes to a typed class (JVMS 4). This layer knows nothing of a running VM.
//!
//! - Everything borrows the class file's bytes, and attributes are decoded only when asked for.
//! - [`ClassFile::parse`] finds the structure and no more. Accessors never panic: on a class that has not
//!   passed the format check they may give empty values.
#![forbid(unsafe_code)]

pub mod attributes;
mod class;
mod descriptor;
mod error;
pub mod flow;
mod instruction;
mod name;
mod opcodes;
mod pool;
mod reader;

pub use attributes::{Attributes, Bytecode, Handler};
pub use class::{Access, ClassFile, Member, Version};
pub use descriptor::{FieldType, Kind, MethodDescriptor, Type};
pub use error::ClassFormatError;
pub use instruction::{Bci, Condition, Instruction, Invocation, Operator, Shuffle, Switch};
pub use name::Name;
pub use pool::{Constant, ConstantPool, CpIndex, MemberRef};
