//! Why options were not taken. The words are HotSpot's wherever it has the same failure, since scripts look for them.

/// A bad VM option. An option is quoted as it was typed, except that a flag loses its `-XX:` prefix.
#[derive(Debug, thiserror::Error)]
pub enum OptionError {
    #[error("Unrecognized option: {0}")]
    Unrecognized(String),
    #[error("Unrecognized VM option '{0}'")]
    UnrecognizedFlag(String),
    #[error("Missing +/- setting for VM option '{0}'")]
    MissingSign(String),
    #[error("Unexpected +/- setting in VM option '{0}'")]
    UnexpectedSign(String),
    #[error("Improperly specified VM option '{0}'")]
    Improper(String),
    #[error("{flag} is outside the allowed range [ {min} ... {max} ]\nImproperly specified VM option '{flag}'")]
    OutOfRange { flag: String, min: usize, max: usize },
    #[error("Invalid {what}: {option}")]
    InvalidSize { what: &'static str, option: String },
    #[error("The Java thread stack size specified is too small. Specify at least {0}k")]
    StackTooSmall(usize),
    #[error("Unrecognized verification option: -Xverify:{0}")]
    Verification(String),
    #[error("Invalid finalization value '{0}', must be 'disabled' or 'enabled'.")]
    Finalization(String),
    #[error("Value specified to --sun-misc-unsafe-memory-access not recognized: '{0}'")]
    UnsafeMemoryAccess(String),
    #[error("Invalid -Xcheck:jni:{setting}: {reason}")]
    Check { setting: String, reason: String },
    #[error("{reason}\nInvalid -Xlog option '-Xlog:{option}'")]
    Log { option: String, reason: String },
    #[error("-XX:DisablePass knows no pass '{name}'. The passes are {known}")]
    UnknownPass { name: String, known: String },
    #[error("Missing '=' in --patch-module specification")]
    PatchWithoutPath,
    #[error("Unmatched quote in {0}")]
    UnmatchedQuote(String),
    #[error("Could not open options file '{path}': {source}")]
    OptionsFile { path: String, source: std::io::Error },
    #[error("{option} is not supported: {reason}")]
    Refused { option: String, reason: &'static str },
    /// Options that are well formed, but with which no VM can start. HotSpot prints these on standard output.
    #[error("Error occurred during initialization of VM\n{0}")]
    Initialization(&'static str),
}
