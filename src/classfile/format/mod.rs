//! Format checking (JVMS 4.8): all that can be said of a class file without reading its instructions or other classes.
//!
//! - It accepts what HotSpot accepts, so the contents of annotations, generic signatures and `MethodParameters` are
//!   left to reflection, and those of `StackMapTable` to the verifier.
//! - A `Utf8` constant is checked once for each role that it plays, however often it is used.

/// Returns [`ClassFormatError::Malformed`] with the message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        if !$condition {
            return Err(super::malformed(format_args!($($message)+)));
        }
    };
}

mod attributes;
mod code;
mod constants;
mod declarations;
mod names;
#[cfg(test)]
mod tests;

use super::{ClassFile, ClassFormatError, Constant, ConstantPool, CpIndex, Version};
pub(super) use attributes::check_fixed_lengths;
pub use constants::is_modified_utf8;
pub use names::Syntax;
use names::{Grammar, Roles};

#[derive(Clone, Copy, Debug, Default)]
pub struct FormatRules {
    /// The JDK's class file version, if its preview features are enabled.
    pub preview_major: Option<u16>,
    /// Whether any characters may stand in a name. Descriptors still need their structure.
    pub trusted_names: bool,
}

type Result<T = ()> = std::result::Result<T, ClassFormatError>;

struct Checker<'a> {
    class: &'a ClassFile<'a>,
    pool: &'a ConstantPool<'a>,
    major: u16,
    grammar: Grammar,
    /// For each constant: the roles for which it has already passed its check.
    roles: Vec<Roles>,
    /// How many bootstrap methods the constants refer to.
    bootstraps: usize,
}

impl ClassFile<'_> {
    /// Checks that this is a well-formed class or interface.
    pub fn check_format(&self, rules: FormatRules) -> Result {
        let Version { major, minor } = self.version;
        match minor {
            _ if major < 56 => {}
            0 => {}
            Version::PREVIEW_MINOR if rules.preview_major == Some(major) => {}
            Version::PREVIEW_MINOR => return Err(ClassFormatError::Preview(self.version)),
            _ => return Err(ClassFormatError::Version(self.version)),
        }
        let grammar = match major {
            _ if rules.trusted_names => Grammar::Trusted,
            ..49 => Grammar::Identifiers,
            _ => Grammar::Unqualified,
        };
        let roles = vec![Roles::empty(); self.pool.count()];
        Checker { class: self, pool: &self.pool, major, grammar, roles, bootstraps: 0 }.class()
    }

    /// Whether the attribute `name` is defined for this class file version. If not, it was not checked and must be
    /// ignored.
    pub fn recognizes(&self, name: &str) -> bool {
        attributes::find_spec(name.as_bytes()).is_some_and(|known| known.since <= self.version.major)
    }
}

impl Checker<'_> {
    fn is_utf8(&self, index: CpIndex) -> bool {
        matches!(self.pool.get(index), Some(Constant::Utf8(_)))
    }

    fn is_class(&self, index: CpIndex) -> bool {
        matches!(self.pool.get(index), Some(Constant::Class(_)))
    }

    fn is_name_and_type(&self, index: CpIndex) -> bool {
        matches!(self.pool.get(index), Some(Constant::NameAndType { .. }))
    }

    fn is_array(&self, class: CpIndex) -> bool {
        self.pool.class_name(class).starts_with("[")
    }
}

#[cold]
fn malformed(message: std::fmt::Arguments) -> ClassFormatError {
    ClassFormatError::Malformed(message.to_string())
}
