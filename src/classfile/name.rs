//! Text as class files hold it.

use std::borrow::Cow;
use std::fmt;

/// A name, descriptor or string constant, in modified UTF-8 (JVMS 4.4.7).
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Name<'a>(pub &'a [u8]);

impl<'a> Name<'a> {
    /// For text without NUL or supplementary characters, where UTF-8 and modified UTF-8 agree.
    pub const fn new(text: &'a str) -> Self {
        Name(text.as_bytes())
    }

    pub fn text(self) -> Cow<'a, str> {
        simd_cesu8::mutf8::decode_lossy(self.0)
    }

    /// A class name as Java source writes it: `java.lang.String`.
    pub fn dotted(self) -> String {
        self.text().replace('/', ".")
    }

    /// As [`Name::dotted`], in modified UTF-8.
    pub fn with_dots(self) -> Vec<u8> {
        self.replacing(b'/', b'.')
    }

    /// The internal form of a name with dots.
    pub fn with_slashes(self) -> Vec<u8> {
        self.replacing(b'.', b'/')
    }

    fn replacing(self, old: u8, new: u8) -> Vec<u8> {
        self.0.iter().map(|&byte| if byte == old { new } else { byte }).collect()
    }

    /// The package of a class name: `java/lang`, or empty.
    pub fn package(self) -> Name<'a> {
        Name(&self.0[..self.0.iter().rposition(|&byte| byte == b'/').unwrap_or(0)])
    }

    pub fn starts_with(self, prefix: &str) -> bool {
        self.0.starts_with(prefix.as_bytes())
    }
}

impl<'a> From<&'a str> for Name<'a> {
    fn from(text: &'a str) -> Self {
        Name::new(text)
    }
}

impl PartialEq<&str> for Name<'_> {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        self.0 == other.as_bytes()
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text())
    }
}

impl fmt::Debug for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text().fmt(f)
    }
}
