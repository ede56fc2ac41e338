//! Field and method descriptors (JVMS 4.3).

use super::Name;
use std::fmt;

/// A type, with all reference types as one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[repr(u8)]
pub enum Type {
    Boolean = b'Z',
    Byte = b'B',
    Char = b'C',
    Short = b'S',
    Int = b'I',
    Long = b'J',
    Float = b'F',
    Double = b'D',
    Reference = b'L',
    Void = b'V',
}

/// A computational type (JVMS 2.11.1): what a local variable or the operand stack holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Kind {
    Int,
    Long,
    Float,
    Double,
    Reference,
}

/// A field descriptor such as `[Ljava/lang/String;`, or `V`. Displays as Java source would.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FieldType<'a>(pub Name<'a>);

/// A method descriptor such as `(IJ)V`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MethodDescriptor<'a>(pub Name<'a>);

impl Type {
    pub const PRIMITIVES: [Type; 9] = {
        use Type::*;
        [Boolean, Byte, Char, Short, Int, Long, Float, Double, Void]
    };

    /// The type whose descriptor starts with `letter`.
    #[inline]
    pub const fn of(letter: u8) -> Type {
        match letter {
            b'Z' => Type::Boolean,
            b'B' => Type::Byte,
            b'C' => Type::Char,
            b'S' => Type::Short,
            b'I' => Type::Int,
            b'J' => Type::Long,
            b'F' => Type::Float,
            b'D' => Type::Double,
            b'L' | b'[' => Type::Reference,
            _ => Type::Void,
        }
    }

    #[inline]
    pub const fn kind(self) -> Option<Kind> {
        match self {
            Type::Void => None,
            Type::Long => Some(Kind::Long),
            Type::Float => Some(Kind::Float),
            Type::Double => Some(Kind::Double),
            Type::Reference => Some(Kind::Reference),
            _ => Some(Kind::Int),
        }
    }

    /// How many local variables a value takes.
    #[inline]
    pub const fn slots(self) -> usize {
        match self {
            Type::Void => 0,
            Type::Long | Type::Double => 2,
            _ => 1,
        }
    }

    /// The size of a field or an array element.
    #[inline]
    pub const fn bytes(self) -> usize {
        match self {
            Type::Boolean | Type::Byte | Type::Void => 1,
            Type::Char | Type::Short => 2,
            Type::Int | Type::Float | Type::Reference => 4,
            Type::Long | Type::Double => 8,
        }
    }

    pub const fn keyword(self) -> &'static str {
        match self {
            Type::Boolean => "boolean",
            Type::Byte => "byte",
            Type::Char => "char",
            Type::Short => "short",
            Type::Int => "int",
            Type::Long => "long",
            Type::Float => "float",
            Type::Double => "double",
            Type::Reference => "object",
            Type::Void => "void",
        }
    }
}

impl Kind {
    #[inline]
    pub const fn slots(self) -> usize {
        if matches!(self, Kind::Long | Kind::Double) { 2 } else { 1 }
    }
}

impl<'a> FieldType<'a> {
    #[inline]
    pub fn erased(self) -> Type {
        self.0.0.first().map_or(Type::Void, |&letter| Type::of(letter))
    }

    /// The name that a `Class` constant would have for this type, if it is a reference type.
    pub fn class_name(self) -> Option<Name<'a>> {
        match self.0.0 {
            [b'L', name @ .., b';'] => Some(Name(name)),
            [b'[', ..] => Some(self.0),
            _ => None,
        }
    }

    /// The type of an array's components.
    pub fn component(self) -> Option<FieldType<'a>> {
        self.0.0.strip_prefix(b"[").map(|rest| FieldType(Name(rest)))
    }

    pub fn dimensions(self) -> usize {
        self.0.0.iter().take_while(|&&byte| byte == b'[').count()
    }

    /// This type without any of its array dimensions.
    pub fn element(self) -> FieldType<'a> {
        FieldType(Name(&self.0.0[self.dimensions()..]))
    }

    /// Takes one descriptor from the front of `bytes`.
    #[inline]
    pub(super) fn take(bytes: &mut &'a [u8]) -> Option<Self> {
        let mut last = bytes.iter().position(|&byte| byte != b'[')?;
        match bytes[last] {
            b'L' => last += end_of_name(&bytes[last..])?,
            b')' => return None,
            _ => {}
        }
        bytes.split_off(..=last).map(|descriptor| FieldType(Name(descriptor)))
    }
}

/// Where the first `;` is.
#[inline]
fn end_of_name(bytes: &[u8]) -> Option<usize> {
    crate::arch::find_byte(bytes, b';')
}

impl fmt::Display for FieldType<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.element().class_name() {
            Some(name) => f.write_str(&name.dotted())?,
            None => f.write_str(self.element().erased().keyword())?,
        }
        f.write_str(&"[]".repeat(self.dimensions()))
    }
}

impl<'a> MethodDescriptor<'a> {
    #[inline]
    pub fn parameters(self) -> impl Iterator<Item = FieldType<'a>> + Clone {
        let mut rest = self.0.0.get(1..).unwrap_or_default();
        std::iter::from_fn(move || FieldType::take(&mut rest))
    }

    pub fn result(self) -> FieldType<'a> {
        // A class name may hold a parenthesis, so the parameters have to be stepped over.
        let start = 2 + self.parameters().map(|parameter| parameter.0.0.len()).sum::<usize>();
        FieldType(Name(self.0.0.get(start..).unwrap_or_default()))
    }

    /// The local variables that the parameters take, without a receiver.
    pub fn parameter_slots(self) -> usize {
        self.shape().0
    }

    /// [`Self::parameter_slots`] and the result's type, in one pass, which measurably shortens start-up.
    #[inline]
    pub fn shape(self) -> (usize, Type) {
        let mut rest = self.0.0.get(1..).unwrap_or_default();
        let mut slots = 0;
        while let Some(parameter) = FieldType::take(&mut rest) {
            slots += parameter.erased().slots();
        }
        (slots, FieldType(Name(rest.get(1..).unwrap_or_default())).erased())
    }

    /// The parameters as Java source would list them: `int, java.lang.String`.
    pub fn parameter_list(self) -> String {
        self.parameters().map(|parameter| parameter.to_string()).collect::<Vec<_>>().join(", ")
    }
}
