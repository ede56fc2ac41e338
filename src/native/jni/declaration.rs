//! The types with which `table` declares a JNI function. They say more than `jni.h` does, so that the checked and
//! traced tables need no code for each function.

use crate::classfile::{Syntax, Type};
use crate::heap::Reach;

#[derive(Clone, Copy)]
pub struct Declaration {
    pub slot: usize,
    pub name: &'static str,
    /// Those after the `JNIEnv`. There are at most four, and only the last can be floating-point.
    pub parameters: &'static [CType],
    pub result: CType,
    pub role: Role,
}

/// The type of a parameter or of a result. An object or a C string may be null only if the name starts with `Maybe`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CType {
    Nothing,
    Value(Type),
    /// A length or a count.
    Size,
    /// A number of local references.
    Capacity,
    /// 0, or negative for a failure.
    Status,

    Object,
    MaybeObject,
    /// A `jobject` that need not be valid, as for `GetObjectRefType`.
    Anything,
    Class,
    ThrowableClass,
    Throwable,
    String,
    MaybeLoader,
    ReflectedMethod,
    ReflectedField,
    AnyArray,
    PrimitiveArray,
    Array(Type),
    /// A new reference.
    Local,
    Global(Reach),

    MethodId,
    FieldId,
    /// A call's arguments: as `...`, as a `va_list`, or as an array of `jvalue`.
    Variadic,
    List,
    Values,

    /// A C string in modified UTF-8.
    Text,
    MaybeText,
    Name(Syntax),
    MaybeClassName,
    Pointer,
    /// Where to put a result.
    Out,
    /// Memory for as many items as the parameter with this index says.
    Buffer(usize),
}

/// What a function does that its prototype does not show.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Ordinary,
    /// It can fail with `OutOfMemoryError`, and is otherwise ordinary.
    Fallible,
    /// It inspects, clears or reports an exception, so it may be called while one is pending.
    Examine,
    Call(Dispatch),
    /// It gets or sets a field.
    Field,
    /// `ToReflectedMethod` and `ToReflectedField`.
    Reflect,
    /// `RegisterNatives`.
    Register,
    /// It deletes a strong or weak global reference or, for `None`, a local one.
    Delete(Option<Reach>),
    PushFrame,
    PopFrame,
    /// `EnsureLocalCapacity`.
    Reserve,
    Lock,
    Unlock,
    /// It gives C the contents of an array or a string, until the matching `Release`.
    Lend(Lent),
    Release(Lent),
    /// `NewObjectArray`, whose initial element must be of the element class.
    FillObjects,
    /// `SetBooleanArrayRegion`.
    FillBooleans,
    /// `NewDirectByteBuffer`.
    WrapMemory,
    /// `GetDirectBufferAddress`.
    ShowMemory,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dispatch {
    Virtual,
    Nonvirtual,
    Static,
    New,
}

/// Memory that C borrows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lent {
    Elements,
    Chars,
    UtfChars,
    CriticalElements,
    CriticalChars,
}

impl Declaration {
    pub const RESERVED: Declaration =
        Declaration { slot: 0, name: "", parameters: &[], result: CType::Nothing, role: Role::Ordinary };
}

impl CType {
    /// The Java type of a value that C stores or gets.
    #[inline(always)]
    pub fn erased(self) -> Type {
        match self {
            CType::Nothing => Type::Void,
            CType::Value(ty) => ty,
            _ => Type::Reference,
        }
    }
}

impl Role {
    /// Whether the specification allows a call while an exception is pending.
    #[inline(always)]
    pub fn is_safe_with_exception(self) -> bool {
        use Role::*;
        matches!(self, Examine | Delete(_) | PushFrame | PopFrame | Unlock | Release(_))
    }

    #[inline(always)]
    pub fn is_safe_in_critical_section(self) -> bool {
        matches!(self, Role::Lend(lent) | Role::Release(lent) if lent.is_critical())
    }

    /// Whether a call can end in an `OutOfMemoryError`.
    #[inline(always)]
    pub fn is_fallible(self) -> bool {
        use Role::*;
        matches!(
            self,
            Fallible | Call(_) | Reflect | Register | PushFrame | Reserve | Lock | Lend(_) | FillObjects | WrapMemory
        )
    }
}

impl Lent {
    #[inline(always)]
    pub fn is_critical(self) -> bool {
        matches!(self, Lent::CriticalElements | Lent::CriticalChars)
    }

    #[inline(always)]
    pub fn is_of_array(self) -> bool {
        matches!(self, Lent::Elements | Lent::CriticalElements)
    }
}

/// The names that the table's rows use.
pub(super) mod vocabulary {
    pub use super::{CType::*, Dispatch::*, Lent::*};
    pub use crate::classfile::Type::*;
    pub use crate::heap::Reach::*;

    use super::{CType, Syntax};

    pub const BOOLEAN: CType = Value(Boolean);
    pub const BYTE: CType = Value(Byte);
    pub const CHAR: CType = Value(Char);
    pub const SHORT: CType = Value(Short);
    pub const INT: CType = Value(Int);
    pub const LONG: CType = Value(Long);
    pub const FLOAT: CType = Value(Float);
    pub const DOUBLE: CType = Value(Double);
    pub const CLASS_NAME: CType = Name(Syntax::ClassName);
    pub const FIELD_TYPE: CType = Name(Syntax::FieldDescriptor);
    pub const METHOD_TYPE: CType = Name(Syntax::MethodDescriptor);
}
