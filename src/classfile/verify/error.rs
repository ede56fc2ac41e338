//! Why a class is not verifiable.

use super::listing::listing;
use crate::classfile::{Bci, ClassFile, ClassFormatError, MethodDescriptor};
use std::fmt;

#[derive(Debug, thiserror::Error)]
pub enum VerifyFailure<E> {
    #[error(transparent)]
    Invalid(VerifyError),
    #[error(transparent)]
    Format(ClassFormatError),
    /// The hierarchy could not answer.
    #[error(transparent)]
    Lookup(E),
}

/// Displays as the message of a `java.lang.VerifyError`.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{phrase}\nException Details:\n  Location:\n    {method} @{}: {mnemonic}\n  Reason:\n    {}\n{listing}", bci.0,
    reason.as_deref().unwrap_or("Error exists in the bytecode"))]
pub struct VerifyError {
    /// The class, name and descriptor: `Main.run(I)V`.
    pub method: Box<str>,
    pub bci: Bci,
    pub mnemonic: &'static str,
    /// The rule that is broken, in HotSpot's words where it has the rule.
    pub phrase: Box<str>,
    /// What was found, and what was expected.
    pub reason: Option<Box<str>>,
    /// The method's code and tables.
    pub listing: Box<str>,
}

pub type Result<T = ()> = std::result::Result<T, Fault>;

/// A verification failure, as it propagates inside the verifier. Boxed, so that results stay small.
pub struct Fault(Box<FaultDetails>);

struct FaultDetails {
    kind: FaultKind,
    phrase: String,
    reason: Option<String>,
    method: Option<usize>,
    bci: Bci,
}

#[derive(PartialEq)]
enum FaultKind {
    Invalid,
    Format,
    Unreadable,
    Lookup,
}

impl Fault {
    #[cold]
    fn new(kind: FaultKind, phrase: fmt::Arguments) -> Fault {
        Fault(Box::new(FaultDetails { kind, phrase: phrase.to_string(), reason: None, method: None, bci: Bci(0) }))
    }

    pub fn invalid(phrase: fmt::Arguments) -> Fault {
        Fault::new(FaultKind::Invalid, phrase)
    }

    pub fn format(phrase: fmt::Arguments) -> Fault {
        Fault::new(FaultKind::Format, phrase)
    }

    /// A `StackMapTable` that does not parse.
    pub fn unreadable(cause: &str) -> Fault {
        Fault::new(FaultKind::Unreadable, format_args!("StackMapTable format error: {cause}"))
    }

    pub fn lookup() -> Fault {
        Fault::new(FaultKind::Lookup, format_args!("A class is missing"))
    }

    pub fn because(mut self, reason: String) -> Fault {
        self.0.reason = Some(reason);
        self
    }

    pub fn at(mut self, method: usize, bci: Bci) -> Fault {
        (self.0.method, self.0.bci) = (Some(method), bci);
        self
    }

    /// Whether a class of version 50 gets a second chance, with type inference.
    pub fn fails_over(&self) -> bool {
        matches!(self.0.kind, FaultKind::Invalid | FaultKind::Format)
    }

    pub fn into_failure<E>(self, class: &ClassFile) -> VerifyFailure<E> {
        let FaultDetails { kind, phrase, reason, method, bci } = *self.0;
        let Some(method) = method.and_then(|index| class.methods.get(index)) else {
            return VerifyFailure::Format(ClassFormatError::Malformed(phrase));
        };
        let owner = class.name();
        let name = class.pool.utf8(method.name);
        let descriptor = class.pool.utf8(method.descriptor);
        if let FaultKind::Format | FaultKind::Unreadable = kind {
            let descriptor = MethodDescriptor(descriptor);
            let method = format!("{} {}.{name}({})", descriptor.result(), owner.dotted(), descriptor.parameter_list());
            return VerifyFailure::Format(ClassFormatError::MalformedCode { cause: phrase, method: method.into() });
        }
        let code = method.attributes.code(&class.pool);
        VerifyFailure::Invalid(VerifyError {
            method: format!("{owner}.{name}{descriptor}").into(),
            bci,
            mnemonic: code.and_then(|code| code.mnemonic(bci)).unwrap_or("<invalid>"),
            phrase: phrase.into(),
            reason: reason.map(Into::into),
            listing: code.map(|code| listing(&code, &class.pool)).unwrap_or_default().into(),
        })
    }
}
