//! Java exceptions as Rust errors, and Rust errors as Java exceptions.
#![forbid(unsafe_code)]

use super::error::{Attempt, Failure, invalid};
use super::{Error, Frame, Object, lookup};
use crate::method_area::instantiable;
use crate::mirror::{KnownMethod, known_methods, string, throwable};
use crate::thread::{self, Local, Thread, Thrown, args};
use std::fmt;

known_methods! {
    "java/lang/Throwable" {
        GET_MESSAGE = "getMessage" "()Ljava/lang/String;";
        GET_CAUSE = "getCause" "()Ljava/lang/Throwable;";
    }
}

/// A limit on the chain of causes, since an overridden `getCause` can return new ones without end.
const MAX_CAUSES: usize = 100;

/// A Java exception: one that Java threw, or one for a closure to throw.
///
/// `Display` gives the class and the message, and `Debug` adds the stack trace and the causes.
#[derive(Clone, thiserror::Error)]
#[error("{class}{}", message.as_ref().map(|message| format!(": {message}")).unwrap_or_default())]
pub struct Exception {
    class: Box<str>,
    message: Option<Box<str>>,
    #[source]
    cause: Option<Box<Exception>>,
    stack: Box<[Frame]>,
    object: Option<Object>,
}

impl Exception {
    /// An exception for a closure to return. Its class needs a constructor that takes a `String`.
    pub fn new(class: &str, message: impl Into<String>) -> Exception {
        let message = Some(message.into().into());
        Exception { class: class.into(), message, cause: None, stack: Box::default(), object: None }
    }

    /// Wraps a `Throwable`, so that a closure can throw that very object.
    pub fn from_object(throwable: &Object) -> super::Result<Exception> {
        super::entry::enter(|thread| {
            let class = throwable::THROWABLE.get(thread)?;
            let local = throwable.checked(thread, class)?;
            Ok(Exception::describe(thread, local, &mut Vec::new()))
        })
    }

    /// The name of its class, such as `java.io.IOException`.
    pub fn class(&self) -> &str {
        &self.class
    }

    /// What `getMessage` gave.
    pub fn message(&self) -> Option<&str> {
        self.message.as_deref()
    }

    /// What `getCause` gave.
    pub fn cause(&self) -> Option<&Exception> {
        self.cause.as_deref()
    }

    /// The frames in which it was made, innermost first.
    pub fn stack(&self) -> &[Frame] {
        &self.stack
    }

    /// The `Throwable` itself. `None` for one from [`Exception::new`].
    pub fn object(&self) -> Option<&Object> {
        self.object.as_ref()
    }

    /// `chain` is the chain of exceptions that led here through `getCause`, which detects cycles.
    fn describe(thread: &mut Thread, throwable: Local, chain: &mut Vec<Local>) -> Exception {
        // Java cannot run when the stack or the heap is full. In that case, read the fields directly.
        let mut ask = |method: &KnownMethod| {
            method.call(thread, args![throwable]).map(|value| value.object()).map_err(|_| thread.clear_exception())
        };
        let (message, cause) = (ask(&GET_MESSAGE), ask(&GET_CAUSE));
        let message = message.unwrap_or_else(|()| throwable::MESSAGE.load(thread, throwable));
        let cause = cause.unwrap_or_else(|()| thread.local_or_null(throwable::cause(throwable.get(thread))));
        chain.push(throwable);
        let is_new = |cause: &Local| chain.iter().all(|earlier| earlier.get(thread) != cause.get(thread));
        let cause = cause.filter(|cause| chain.len() <= MAX_CAUSES && is_new(cause));
        let cause = cause.map(|cause| Box::new(Exception::describe(thread, cause, chain)));

        let object = throwable.get(thread);
        let frames = throwable::BACKTRACE.get(object).into_iter().flat_map(throwable::frames);
        Exception {
            class: object.class().to_string().into(),
            message: message.map(|message| string::to_rust(message.get(thread)).into()),
            cause,
            stack: frames.map(|(method, bci)| Frame::new(method, bci)).collect(),
            object: Some(Object::new(thread, object)),
        }
    }

    fn to_throwable(&self, thread: &mut Thread) -> Attempt<Local> {
        if let Some(object) = &self.object {
            return Ok(object.local());
        }
        let class = lookup::class(thread, &self.class)?;
        if !class.is_subtype_of(throwable::THROWABLE.get(thread)?) {
            return invalid!("cannot throw {class}, which is not a Throwable");
        }
        instantiable(thread, class, thread::Exception::Instantiation)?;
        let message = string::new(thread, self.message().unwrap_or_default())?;
        Ok(throwable::new(thread, class, Some(message))?)
    }
}

impl fmt::Debug for Exception {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")?;
        self.stack.iter().try_for_each(|frame| write!(f, "\n\tat {frame}"))?;
        self.cause.iter().try_for_each(|cause| write!(f, "\nCaused by: {cause:?}"))
    }
}

impl Failure {
    /// Converts the failure to an error for a Rust caller. No exception is pending afterwards.
    #[cold]
    pub(super) fn into_error(self, thread: &mut Thread) -> Error {
        match self {
            Failure::Error(error) => *error,
            Failure::Thrown(thrown) => thread.scope(|thread| {
                let throwable = thread.catch(thrown);
                Exception::describe(thread, throwable, &mut Vec::new()).into()
            }),
        }
    }

    /// Throws the failure in Java. It must not be [`Error::Other`], whose `Display` and `Drop` run the user's code.
    #[cold]
    pub(super) fn throw(self, thread: &mut Thread) -> Thrown {
        let error = match self {
            Failure::Thrown(thrown) => return thrown,
            Failure::Error(error) => *error,
        };
        let class = match &error {
            Error::Java(exception) => {
                return match exception.to_throwable(thread) {
                    Ok(throwable) => thread.throw(throwable.get(thread)),
                    Err(failure) => failure.throw(thread),
                };
            }
            Error::Null { .. } => thread::Exception::NullPointer.class_name(),
            Error::WrongType { .. } => thread::Exception::ClassCast.class_name(),
            _ => "java/lang/RuntimeException",
        };
        throwable::throw_new(thread, class, Some(&error.to_string()))
    }

    /// Converts an error that a closure returned. This runs the user's code, so call it only in the native state.
    #[cold]
    pub(super) fn of_user(error: Box<dyn std::error::Error + Send + Sync>) -> Failure {
        match error.downcast::<Error>().map(|error| *error) {
            Ok(Error::Other(inner)) => Failure::of_user(inner),
            Ok(error) => error.into(),
            Err(other) => match other.downcast::<Exception>() {
                Ok(exception) => Error::Java(*exception).into(),
                Err(other) => Error::Invalid(other.to_string()).into(),
            },
        }
    }
}
