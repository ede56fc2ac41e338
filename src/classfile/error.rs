//! What can be wrong with a class file.

use super::Version;

/// Why bytes are not a class file. [`ClassFormatError::message`] gives the text that a program sees.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum ClassFormatError {
    #[error("Truncated class file")]
    Truncated,
    #[error("Incompatible magic value {0}")]
    Magic(u32),
    #[error("class file version {}.{} is not supported", .0.major, .0.minor)]
    Version(Version),
    #[error("class file version {}.{} needs preview features", .0.major, .0.minor)]
    Preview(Version),
    #[error("Unknown constant tag {0}")]
    ConstantTag(u8),
    #[error("Extra bytes at the end")]
    ExtraBytes,
    #[error("a module declaration is not a class")]
    Module,
    /// `of` is `class`, `field` or `method`.
    #[error("Illegal {of} name \"{name}\"")]
    IllegalName { of: &'static str, name: Box<str> },
    #[error("{of} \"{name}\" has illegal signature \"{descriptor}\"")]
    IllegalDescriptor { of: &'static str, name: Box<str>, descriptor: Box<str> },
    /// `of` is `class` or `field`.
    #[error("Illegal {of} modifiers: 0x{flags:X}")]
    IllegalFlags { of: &'static str, flags: u16 },
    #[error("Method {name} has illegal modifiers: 0x{flags:X}")]
    IllegalMethodFlags { name: Box<str>, flags: u16 },
    #[error("LVTT entry for '{0}' does not match any LVT entry")]
    UnmatchedVariableType(Box<str>),
    /// Any other violation. No caller needs to tell these apart.
    #[error("{0}")]
    Malformed(String),
    /// A table of a `Code` attribute that only the verifier reads.
    #[error("{cause} in method '{method}'")]
    MalformedCode { cause: String, method: Box<str> },
}

impl ClassFormatError {
    /// The exception that reports this error.
    pub fn exception_class(&self) -> &'static str {
        match self {
            Self::Version(_) | Self::Preview(_) => "java/lang/UnsupportedClassVersionError",
            Self::Module => "java/lang/NoClassDefFoundError",
            _ => "java/lang/ClassFormatError",
        }
    }

    /// The exception's message, as HotSpot words it. `class_name` is in internal form, and `newest_major` is the
    /// class file version of the JDK that is running.
    pub fn message(&self, class_name: &str, newest_major: u16) -> String {
        match self {
            Self::Truncated | Self::MalformedCode { .. } => self.to_string(),
            Self::Version(version) | Self::Preview(version) => version_message(*version, class_name, newest_major),
            Self::ExtraBytes => format!("{self} of class file {class_name}"),
            Self::Module => format!("{class_name} is not a class because access_flag ACC_MODULE is set"),
            Self::IllegalName { of: "field" | "method", .. } => format!("{self} in class {class_name}"),
            Self::IllegalDescriptor { of, name, descriptor } => {
                format!("{of} \"{name}\" in class {class_name} has illegal signature \"{descriptor}\"")
            }
            Self::IllegalFlags { of, flags } => format!("Illegal {of} modifiers in class {class_name}: 0x{flags:X}"),
            Self::IllegalMethodFlags { name, flags } => {
                format!("Method {name} in class {class_name} has illegal modifiers: 0x{flags:X}")
            }
            Self::UnmatchedVariableType(name) => {
                format!("LVTT entry for '{name}' in class file {class_name} does not match any LVT entry")
            }
            _ => format!("{self} in class file {class_name}"),
        }
    }
}

fn version_message(Version { major, minor }: Version, name: &str, newest: u16) -> String {
    let version = format!("(class file version {major}.{minor})");
    if major < 45 {
        format!("{name} {version} was compiled with an invalid major version")
    } else if major > newest {
        format!(
            "{name} has been compiled by a more recent version of the Java Runtime {version}, \
             this version of the Java Runtime only recognizes class file versions up to {newest}.0"
        )
    } else if minor != Version::PREVIEW_MINOR {
        format!("{name} {version} was compiled with an invalid non-zero minor version")
    } else if major != newest {
        format!(
            "{name} {version} was compiled with preview features that are unsupported. \
             This version of the Java Runtime only recognizes preview features for class file version {newest}.{minor}"
        )
    } else {
        format!("Preview features are not enabled for {name} {version}. Try running with '--enable-preview'")
    }
}
