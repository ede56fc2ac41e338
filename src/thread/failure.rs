//! Java exceptions, as Rust sees them.

use super::{Local, Thread, callbacks};
use crate::heap::{ObjRef, Root};

/// Proof that an exception is pending on the thread.
#[derive(Debug)]
#[must_use]
pub struct Thrown(());

pub type Throws<T> = Result<T, Thrown>;

/// `throw!(thread, IllegalArgument, "bad {index}")` throws, and is an `Err`. The message is optional.
macro_rules! throw {
    ($thread:expr, $exception:ident) => {
        Err($thread.throw_new($crate::thread::Exception::$exception, None))
    };
    ($thread:expr, $exception:ident, $($message:tt)+) => {{
        let message = format!($($message)+);
        Err($thread.throw_new($crate::thread::Exception::$exception, Some(&message)))
    }};
}
pub(crate) use throw;

macro_rules! exceptions {
    ($($variant:ident $class:literal)*) => {
        /// The exceptions and errors that the VM throws.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[expect(clippy::enum_variant_names, reason = "two names have both an error and an exception")]
        pub enum Exception {
            $($variant,)*
        }

        impl Exception {
            pub const fn class_name(self) -> &'static str {
                match self {
                    $(Exception::$variant => concat!("java/lang/", $class),)*
                }
            }
        }
    };
}

exceptions! {
    AbstractMethod "AbstractMethodError"
    Arithmetic "ArithmeticException"
    ArrayIndexOutOfBounds "ArrayIndexOutOfBoundsException"
    ArrayStore "ArrayStoreException"
    BootstrapMethod "BootstrapMethodError"
    ClassCast "ClassCastException"
    ClassCircularity "ClassCircularityError"
    ClassFormat "ClassFormatError"
    ClassNotFound "ClassNotFoundException"
    CloneNotSupported "CloneNotSupportedException"
    Error "Error"
    ExceptionInInitializer "ExceptionInInitializerError"
    IllegalAccess "IllegalAccessError"
    IllegalAccessException "IllegalAccessException"
    IllegalArgument "IllegalArgumentException"
    IllegalMonitorState "IllegalMonitorStateException"
    IllegalState "IllegalStateException"
    IllegalThreadState "IllegalThreadStateException"
    IncompatibleClassChange "IncompatibleClassChangeError"
    IndexOutOfBounds "IndexOutOfBoundsException"
    Instantiation "InstantiationError"
    InstantiationException "InstantiationException"
    Internal "InternalError"
    Interrupted "InterruptedException"
    InvocationTarget "reflect/InvocationTargetException"
    Linkage "LinkageError"
    NegativeArraySize "NegativeArraySizeException"
    NoClassDefFound "NoClassDefFoundError"
    NoSuchField "NoSuchFieldError"
    NoSuchMethod "NoSuchMethodError"
    NullPointer "NullPointerException"
    OutOfMemory "OutOfMemoryError"
    Security "SecurityException"
    StackOverflow "StackOverflowError"
    StringIndexOutOfBounds "StringIndexOutOfBoundsException"
    UnsatisfiedLink "UnsatisfiedLinkError"
    UnsupportedOperation "UnsupportedOperationException"
    Verify "VerifyError"
    VirtualMachine "VirtualMachineError"
}

impl Exception {
    /// Whether `object` is an instance of this exception's class.
    pub fn matches(self, object: ObjRef) -> bool {
        object.class().ancestors().any(|class| class.name == self.class_name() && class.loader.is_boot())
    }
}

impl Thread {
    #[cold]
    pub fn throw_new(&mut self, exception: Exception, message: Option<&str>) -> Thrown {
        (callbacks().throw)(self, exception.class_name(), message)
    }

    /// Makes `throwable` the pending exception.
    #[inline]
    pub fn throw(&self, throwable: ObjRef) -> Thrown {
        self.pending.set(Some(throwable));
        Thrown(())
    }

    #[inline(always)]
    pub fn pending_exception(&self) -> Option<ObjRef<'_>> {
        self.pending.get(self)
    }

    /// An `Err` if an exception is pending. It reads no object, so the thread need not be in the Java state.
    #[inline(always)]
    pub fn check_exception(&self) -> Throws<()> {
        if self.pending.load().is_null() { Ok(()) } else { Err(Thrown(())) }
    }

    #[inline]
    pub fn clear_exception(&self) {
        self.pending.set(None);
    }

    /// Catches the exception that `thrown` stands for.
    pub fn catch(&self, _: Thrown) -> Local {
        let exception = self.local(self.pending_exception().expect("`Thrown` proves that an exception is pending"));
        self.clear_exception();
        exception
    }

    /// Catches the exception if it is an instance of `class`, and passes it on otherwise.
    pub fn catch_only(&self, thrown: Thrown, class: Exception) -> Throws<Local> {
        match self.pending_exception() {
            Some(exception) if class.matches(exception) => Ok(self.catch(thrown)),
            _ => Err(thrown),
        }
    }

    /// `local`, or a `NullPointerException`.
    #[inline]
    pub fn non_null<T>(&mut self, local: Option<T>) -> Throws<T> {
        local.ok_or_else(|| self.throw_new(Exception::NullPointer, None))
    }
}
