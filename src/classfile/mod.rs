//! Bytes to a typed class (JVMS 4). This layer knows nothing of a running VM.
//!
//! - Everything borrows the class file's bytes, and attributes are decoded only when asked for.
//! - [`ClassFile::parse`] finds the structure and no more. Accessors never panic: on a class that has not
//!   passed [`ClassFile::check_format`] they may give empty values.
#![forbid(unsafe_code)]

pub mod annotations;
#[cfg(test)]
mod assembler;
pub mod attributes;
mod class;
mod descriptor;
pub mod equivalence;
mod error;
pub mod flow;
mod format;
mod instruction;
mod name;
mod null_pointer;
mod opcodes;
mod pool;
mod reader;
mod verify;
mod writer;

pub use attributes::{Attributes, Bytecode};
pub use class::{Access, ClassFile, Member, Version};
pub use descriptor::{FieldType, Kind, MethodDescriptor, Type};
pub use error::ClassFormatError;
pub use format::{FormatRules, Syntax, is_modified_utf8};
pub use instruction::{Bci, Condition, Instruction, Invocation, Operator, Shuffle, Switch};
pub use name::Name;
pub use null_pointer::null_pointer_message;
pub use pool::{Constant, ConstantPool, CpIndex, MemberRef};
pub use verify::{ClassName, Hierarchy, VerifyFailure, verify};
pub use writer::{Body, ClassWriter};
