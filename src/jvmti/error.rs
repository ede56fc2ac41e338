//! The error codes.

use crate::method_area::redefine::Refusal;

pub type Outcome<T = ()> = Result<T, Error>;

macro_rules! errors {
    ($($variant:ident = $code:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Error {
            $($variant = $code,)*
        }

        impl Error {
            pub const ALL: &[Error] = &[$(Error::$variant),*];
        }
    };
}

errors! {
    InvalidThread = 10,
    InvalidThreadGroup = 11,
    InvalidPriority = 12,
    ThreadNotSuspended = 13,
    ThreadSuspended = 14,
    ThreadNotAlive = 15,
    InvalidObject = 20,
    InvalidClass = 21,
    ClassNotPrepared = 22,
    InvalidMethodid = 23,
    InvalidLocation = 24,
    InvalidFieldid = 25,
    InvalidModule = 26,
    NoMoreFrames = 31,
    OpaqueFrame = 32,
    TypeMismatch = 34,
    InvalidSlot = 35,
    Duplicate = 40,
    NotFound = 41,
    InvalidMonitor = 50,
    NotMonitorOwner = 51,
    Interrupt = 52,
    InvalidClassFormat = 60,
    CircularClassDefinition = 61,
    FailsVerification = 62,
    UnsupportedRedefinitionMethodAdded = 63,
    UnsupportedRedefinitionSchemaChanged = 64,
    InvalidTypestate = 65,
    UnsupportedRedefinitionHierarchyChanged = 66,
    UnsupportedRedefinitionMethodDeleted = 67,
    UnsupportedVersion = 68,
    NamesDontMatch = 69,
    UnsupportedRedefinitionClassModifiersChanged = 70,
    UnsupportedRedefinitionMethodModifiersChanged = 71,
    UnsupportedRedefinitionClassAttributeChanged = 72,
    UnsupportedOperation = 73,
    UnmodifiableClass = 79,
    UnmodifiableModule = 80,
    NotAvailable = 98,
    MustPossessCapability = 99,
    NullPointer = 100,
    AbsentInformation = 101,
    InvalidEventType = 102,
    IllegalArgument = 103,
    NativeMethod = 104,
    ClassLoaderUnsupported = 106,
    OutOfMemory = 110,
    AccessDenied = 111,
    WrongPhase = 112,
    Internal = 113,
    UnattachedThread = 115,
    InvalidEnvironment = 116,
}

/// The `jvmtiError` that C gets.
pub fn code(outcome: Outcome) -> i32 {
    outcome.map_or_else(|error| error as i32, |()| 0)
}

/// The name that `jvmti.h` has for a code.
pub fn name(code: i32) -> Option<String> {
    let variant = match code {
        0 => "None".to_owned(),
        _ => format!("{:?}", Error::ALL.iter().find(|&&error| error as i32 == code)?),
    };
    let mut name = String::from("JVMTI_ERROR");
    for letter in variant.chars() {
        if letter.is_ascii_uppercase() {
            name.push('_');
        }
        name.push(letter.to_ascii_uppercase());
    }
    Some(name)
}

pub fn require(condition: bool, otherwise: Error) -> Outcome {
    if condition { Ok(()) } else { Err(otherwise) }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Error {
        match refusal {
            Refusal::Format => Error::InvalidClassFormat,
            Refusal::Version => Error::UnsupportedVersion,
            Refusal::Name => Error::NamesDontMatch,
            Refusal::Supertypes => Error::UnsupportedRedefinitionHierarchyChanged,
            Refusal::ClassModifiers => Error::UnsupportedRedefinitionClassModifiersChanged,
            Refusal::Attribute => Error::UnsupportedRedefinitionClassAttributeChanged,
            Refusal::Fields => Error::UnsupportedRedefinitionSchemaChanged,
            Refusal::MethodAdded => Error::UnsupportedRedefinitionMethodAdded,
            Refusal::MethodDeleted => Error::UnsupportedRedefinitionMethodDeleted,
            Refusal::MethodModifiers => Error::UnsupportedRedefinitionMethodModifiersChanged,
            Refusal::Verification => Error::FailsVerification,
            Refusal::OutOfMemory => Error::OutOfMemory,
        }
    }
}
