//! Why a `native` method will not link, read from the libraries' files without running them.
//!
//! `sunda link` asks about a whole jar, and an `UnsatisfiedLinkError` about one method or one library.
#![forbid(unsafe_code)]

mod audit;
pub mod c_type;
mod dependencies;
mod exports;
pub mod function;
pub mod hints;
mod near_miss;
pub mod prototype;
pub mod symbols;

pub use audit::audit;

use crate::classfile::{MethodDescriptor, Name};
use std::fmt;

/// A `native` method.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NativeMethod {
    pub class: Vec<u8>,
    pub name: Vec<u8>,
    pub descriptor: Vec<u8>,
    pub is_static: bool,
    /// Whether its class uses JNA, which binds methods to generated functions through `RegisterNatives`.
    pub uses_jna: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// A definite fault.
    Error,
    Warning,
    Note,
}

pub struct LinkFinding {
    pub level: Severity,
    pub rule: &'static str,
    pub message: String,
    /// Each is a label and a text.
    pub details: Vec<(&'static str, String)>,
    pub help: Option<String>,
}

impl NativeMethod {
    fn descriptor(&self) -> MethodDescriptor<'_> {
        MethodDescriptor(Name(&self.descriptor))
    }

    /// The short name, then the one with the parameter types.
    fn symbols(&self) -> Vec<String> {
        let names = symbols::names(Name(&self.class), Name(&self.name), self.descriptor());
        names.map(|name| Name(&name).to_string()).collect()
    }
}

impl fmt::Display for NativeMethod {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let class = Name(&self.class).dotted();
        let name = Name(&self.name);
        let descriptor = self.descriptor();
        write!(f, "{} {class}.{name}({})", descriptor.result(), descriptor.parameter_list())
    }
}

impl LinkFinding {
    fn new(level: Severity, rule: &'static str, message: String) -> LinkFinding {
        LinkFinding { level, rule, message, details: Vec::new(), help: None }
    }

    fn detail(mut self, label: &'static str, text: impl fmt::Display) -> LinkFinding {
        self.details.push((label, text.to_string()));
        self
    }

    fn help(self, help: impl Into<String>) -> LinkFinding {
        LinkFinding { help: Some(help.into()), ..self }
    }

    /// The lines after the first.
    fn explanation(&self) -> String {
        let details = self.details.iter().map(|(label, text)| format!("\n  {label:8} {text}"));
        details.chain(self.help.iter().map(|help| format!("\n  help: {help}"))).collect()
    }
}

impl fmt::Display for LinkFinding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let level = ["error", "warning", "note"][self.level as usize];
        writeln!(f, "{level}[link::{}]: {}{}", self.rule, self.message, self.explanation())
    }
}
