//! The grammar of names and descriptors (JVMS 4.2, 4.3).

use super::{Checker, Result, malformed};
use crate::classfile::{ClassFormatError, CpIndex, Name};

/// Which characters a name may have.
#[derive(Clone, Copy, PartialEq)]
pub enum Grammar {
    Trusted,
    /// Before version 49, names were Java identifiers. Every non-ASCII character is accepted as a letter.
    Identifiers,
    Unqualified,
}

bitflags::bitflags! {
    #[derive(Clone, Copy)]
    pub struct Roles: u8 {
        const CLASS_NAME = 1;
        const FIELD_NAME = 2;
        const METHOD_NAME = 4;
        const FIELD_DESCRIPTOR = 8;
        const METHOD_DESCRIPTOR = 16;
    }
}

/// A kind of name, for checking one that is not in a class file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Syntax {
    ClassName,
    FieldDescriptor,
    MethodDescriptor,
}

impl Syntax {
    pub fn allows(self, name: Name) -> bool {
        let check = match self {
            Syntax::ClassName => Grammar::class_or_array,
            Syntax::FieldDescriptor => Grammar::field_descriptor,
            Syntax::MethodDescriptor => Grammar::method_descriptor,
        };
        check(Grammar::Unqualified, name.0).is_ok()
    }
}

pub(super) enum Flaw {
    Syntax,
    ClassName,
    Dimensions,
}

type Parsed<T = ()> = std::result::Result<T, Flaw>;

fn syntax(legal: bool) -> Parsed {
    if legal { Ok(()) } else { Err(Flaw::Syntax) }
}

fn is_reserved(byte: u8) -> bool {
    (byte == b'.') | (byte == b';') | (byte == b'[')
}

/// Without an early exit, so that the loop is vectorized.
fn any(bytes: &[u8], test: impl Fn(u8) -> bool) -> bool {
    bytes.iter().fold(false, |found, &byte| found | test(byte))
}

fn is_identifier(name: &[u8], separator: Option<u8>) -> bool {
    let legal =
        |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'$' | 0x80..) || Some(byte) == separator;
    name.first().is_some_and(|first| !first.is_ascii_digit()) && name.iter().all(|&byte| legal(byte))
}

impl Grammar {
    fn field_name(self, name: &[u8]) -> bool {
        match self {
            Grammar::Trusted => true,
            Grammar::Identifiers => is_identifier(name, None),
            Grammar::Unqualified => !name.is_empty() && !any(name, |byte| is_reserved(byte) | (byte == b'/')),
        }
    }

    fn method_name(self, name: &[u8]) -> bool {
        self == Grammar::Trusted
            || matches!(name, b"<init>" | b"<clinit>")
            || self.field_name(name) && !any(name, |byte| (byte == b'<') | (byte == b'>'))
    }

    fn class_name(self, name: &[u8]) -> bool {
        let (Some(&first), Some(&last)) = (name.first(), name.last()) else { return false };
        let empty_part =
            || name.iter().zip(&name[1..]).fold(false, |found, (&a, &b)| found | (a == b'/') & (b == b'/'));
        match self {
            Grammar::Trusted => true,
            Grammar::Identifiers => is_identifier(name, Some(b'/')) && !empty_part(),
            Grammar::Unqualified => first != b'/' && last != b'/' && !any(name, is_reserved) && !empty_part(),
        }
    }

    pub(super) fn class_or_array(self, name: &[u8]) -> Parsed {
        if name.starts_with(b"[") { self.field_descriptor(name) } else { syntax(self.class_name(name)) }
    }

    /// Steps over the field descriptor that `bytes` starts with.
    fn skip_type(self, bytes: &[u8]) -> Parsed<&[u8]> {
        let dimensions = bytes.iter().take_while(|&&byte| byte == b'[').count();
        match &bytes[dimensions..] {
            _ if dimensions > 255 => Err(Flaw::Dimensions),
            [b'Z' | b'B' | b'C' | b'S' | b'I' | b'J' | b'F' | b'D', rest @ ..] => Ok(rest),
            [b'L', rest @ ..] => {
                let end = memchr::memchr(b';', rest).ok_or(Flaw::Syntax)?;
                match self {
                    _ if self.class_name(&rest[..end]) => Ok(&rest[end + 1..]),
                    Grammar::Identifiers => Err(Flaw::Syntax),
                    _ => Err(Flaw::ClassName),
                }
            }
            _ => Err(Flaw::Syntax),
        }
    }

    pub(super) fn field_descriptor(self, bytes: &[u8]) -> Parsed {
        syntax(self.skip_type(bytes)?.is_empty())
    }

    pub(super) fn method_descriptor(self, bytes: &[u8]) -> Parsed {
        let mut rest = bytes.strip_prefix(b"(").ok_or(Flaw::Syntax)?;
        loop {
            match rest {
                b")V" => return Ok(()),
                [b')', result @ ..] => return self.field_descriptor(result),
                _ => rest = self.skip_type(rest)?,
            }
        }
    }
}

impl Flaw {
    #[cold]
    fn error(self, syntax_error: ClassFormatError) -> ClassFormatError {
        match self {
            Flaw::Syntax => syntax_error,
            Flaw::ClassName => {
                malformed(format_args!("Class name is empty or contains illegal character in descriptor"))
            }
            Flaw::Dimensions => malformed(format_args!("Array type descriptor has more than 255 dimensions")),
        }
    }
}

/// In these methods, each index is that of a `Utf8` constant.
impl Checker<'_> {
    fn check_role(&mut self, index: CpIndex, role: Roles, check: impl FnOnce(Grammar, &[u8]) -> Parsed) -> Parsed {
        let roles = self.roles.get_mut(usize::from(index.0)).ok_or(Flaw::Syntax)?;
        if !roles.contains(role) {
            check(self.grammar, self.pool.utf8(index).0)?;
            roles.insert(role);
        }
        Ok(())
    }

    fn illegal_name(&self, of: &'static str, name: CpIndex) -> ClassFormatError {
        ClassFormatError::IllegalName { of, name: self.pool.utf8(name).text().into() }
    }

    pub(super) fn illegal_descriptor(&self, of: &'static str, name: Name, descriptor: Name) -> ClassFormatError {
        ClassFormatError::IllegalDescriptor { of, name: name.text().into(), descriptor: descriptor.text().into() }
    }

    pub(super) fn class_name(&mut self, name: CpIndex) -> Result {
        self.check_role(name, Roles::CLASS_NAME, Grammar::class_or_array)
            .map_err(|flaw| flaw.error(self.illegal_name("class", name)))
    }

    pub(super) fn field_name(&mut self, name: CpIndex) -> Result {
        self.check_role(name, Roles::FIELD_NAME, |grammar, name| syntax(grammar.field_name(name)))
            .map_err(|_| self.illegal_name("field", name))
    }

    pub(super) fn method_name(&mut self, name: CpIndex) -> Result {
        self.check_role(name, Roles::METHOD_NAME, |grammar, name| syntax(grammar.method_name(name)))
            .map_err(|_| self.illegal_name("method", name))
    }

    pub(super) fn field_descriptor(&mut self, name: CpIndex, descriptor: CpIndex) -> Result {
        self.check_role(descriptor, Roles::FIELD_DESCRIPTOR, Grammar::field_descriptor).map_err(|flaw| {
            flaw.error(self.illegal_descriptor("Field", self.pool.utf8(name), self.pool.utf8(descriptor)))
        })
    }

    pub(super) fn method_descriptor(&mut self, name: Name, index: CpIndex) -> Result {
        let descriptor = self.pool.utf8(index);
        let suits_name = match name.0 {
            b"<clinit>" if self.major >= 51 => descriptor == "()V",
            [b'<', ..] => descriptor.0.ends_with(b")V"),
            _ => true,
        };
        self.check_role(index, Roles::METHOD_DESCRIPTOR, Grammar::method_descriptor)
            .and(syntax(suits_name))
            .map_err(|flaw| flaw.error(self.illegal_descriptor("Method", name, descriptor)))
    }
}
