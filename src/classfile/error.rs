//! What can be wrong with a class file.

use super::Version;

/// Why bytes are not a class file.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ClassFormatError {
    #[error("Truncated class file")]
    Truncated,
    #[error("Incompatible magic value {0}")]
    Magic(u32),
    #[error("class file version {}.{} is not supported", .0.major, .0.minor)]
    Version(Version),
    #[error("Unknown constant tag {0}")]
    ConstantTag(u8),
    #[error("Extra bytes at the end")]
    ExtraBytes,
}
