//! Why a call of the API failed.
#![forbid(unsafe_code)]

use super::Exception;
use crate::thread::Thrown;
use std::fmt;

/// The result of a call of Sunda's API.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
///
/// `Debug` gives the message and any Java stack trace, since that is what `unwrap`, `main` and a test print.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Java threw.
    #[error(transparent)]
    Java(#[from] Exception),
    /// There is no class, method or field of that name.
    #[error("no {what}{}", near_miss.as_ref().map(|name| format!("; did you mean {name}?")).unwrap_or_default())]
    NotFound {
        /// What was looked for, such as `method demo.Hash.mx`.
        what: String,
        /// The most similar name, if one is close.
        near_miss: Option<String>,
    },
    /// The member exists, but not with these types.
    #[error("the types do not match\n  Rust: {rust}{}", lines(java))]
    Mismatch {
        /// The Rust side, written in Java's types.
        rust: String,
        /// Each member of that name.
        java: Vec<String>,
    },
    /// Several overloads match equally well.
    #[error(
        "several methods match; choose one by listing its parameters, as in \"name(int, String)\"\n  Rust: {rust}{}",
        lines(java)
    )]
    Ambiguous {
        /// The Rust side, written in Java's types.
        rust: String,
        /// The overloads that match.
        java: Vec<String>,
    },
    /// A value is not of the class that was needed.
    #[error("expected {expected}, found {found}")]
    WrongType {
        /// The type that was needed.
        expected: String,
        /// The value's class.
        found: String,
    },
    /// A value is null, and the Rust type is not an `Option`.
    #[error("expected {expected}, found null")]
    Null {
        /// The type that was needed.
        expected: String,
    },
    /// The request makes no sense for this member or object, such as setting a final field.
    #[error("{0}")]
    Invalid(String),
    /// Java was called while this thread had an array borrowed.
    #[error("cannot call Java while an array is borrowed; a closure that has a `Vm` parameter gets copies, and can")]
    Borrowed,
    /// The process already has a VM.
    #[error(
        "this process already has a VM, and can have only one: use `Vm::current()`, \
         or give each test its own process with `sunda::testing::isolated`"
    )]
    AlreadyStarted,
    /// The VM was started before a `fork`, and this is the child.
    #[error("the VM cannot be used after a fork, since its threads stayed in the parent process")]
    Forked,
    /// The VM did not start: a bad option, no JDK, or too little memory.
    #[error("cannot start the VM: {0}")]
    Start(String),
    /// A fixture was not built. The text holds the compiler's message.
    #[error("{0}")]
    Build(String),
    /// An isolated test failed, crashed or ran out of time.
    #[error("{reason}{}{}", if output.is_empty() { "" } else { "\n--- its output ---\n" }, output.trim_end())]
    Isolated {
        /// What happened.
        reason: String,
        /// What the test's process wrote to standard output and standard error.
        output: String,
    },
    /// Any other error, so that `?` works on it in a closure or a test.
    #[error(transparent)]
    Other(#[from] Box<dyn std::error::Error + Send + Sync>),
}

fn lines(members: &[String]) -> String {
    members.iter().map(|member| format!("\n  Java: {member}")).collect()
}

impl Error {
    /// The exception, if Java threw one.
    pub fn exception(&self) -> Option<&Exception> {
        if let Error::Java(exception) = self { Some(exception) } else { None }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Error {
        Error::Other(error.into())
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Java(exception) => fmt::Debug::fmt(exception, f),
            other => fmt::Display::fmt(other, f),
        }
    }
}

/// A failure in the Java state. It is one word, so that the paths that succeed stay in registers.
pub enum Failure {
    Thrown(Thrown),
    Error(Box<Error>),
}

pub type Attempt<T> = Result<T, Failure>;

impl From<Thrown> for Failure {
    #[inline]
    fn from(thrown: Thrown) -> Failure {
        Failure::Thrown(thrown)
    }
}

impl From<Error> for Failure {
    #[cold]
    fn from(error: Error) -> Failure {
        Failure::Error(Box::new(error))
    }
}

/// `invalid!("{field} is final")` is an `Err` of [`Error::Invalid`].
macro_rules! invalid {
    ($($message:tt)+) => { Err($crate::embed::Error::Invalid(format!($($message)+)).into()) };
}
pub(super) use invalid;
