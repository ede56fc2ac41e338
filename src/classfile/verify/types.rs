//! Verification types (JVMS 4.10.1.2), and how they relate.
//!
//! Where inference merges two classes, the result is the set of both, not their common superclass. The set is
//! assignable to the same classes, needs no class loading to compute, and never names a superclass that this class's
//! loader might resolve differently.

use super::budget::Budget;
use super::{ClassName, Fault, Hierarchy, Mode, Result};
use crate::classfile::{
    Access, Bci, ClassFile, Constant, CpIndex, FieldType, Kind, MemberRef, MethodDescriptor, Name, Type,
};
use rustc_hash::FxHashMap;
use std::ops::Range;
use std::rc::Rc;

/// The type of what one slot of a frame holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Top,
    Int,
    Float,
    Long,
    Double,
    /// The second slot of a `long` or `double`.
    High,
    Null,
    UninitializedThis,
    /// Made by the `new` at this index.
    Uninitialized(Bci),
    /// Pushed by a `jsr` to this index.
    ReturnAddress(Bci),
    /// A class or interface, or an array of that many dimensions of it.
    Object(u8, ClassId),
    /// An array of that many dimensions of a primitive type.
    Primitives(u8, Type),
}

/// An interned class name, or a set of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ClassId(u32);

const WELL_KNOWN: [&str; 4] =
    ["java/lang/Object", "java/lang/Throwable", "java/lang/Cloneable", "java/io/Serializable"];
const OBJECT: ClassId = ClassId(0);
const THROWABLE: ClassId = ClassId(1);
const ARRAY_INTERFACES: [ClassId; 2] = [ClassId(2), ClassId(3)];

impl Value {
    pub const OBJECT: Value = Value::Object(0, OBJECT);
    pub const THROWABLE: Value = Value::Object(0, THROWABLE);

    pub fn of(kind: Kind) -> Value {
        match kind {
            Kind::Int => Value::Int,
            Kind::Long => Value::Long,
            Kind::Float => Value::Float,
            Kind::Double => Value::Double,
            Kind::Reference => Value::OBJECT,
        }
    }

    pub fn of_type(erased: Type) -> Value {
        erased.kind().map_or(Value::Top, Value::of)
    }

    pub fn is_wide(self) -> bool {
        matches!(self, Value::Long | Value::Double)
    }

    pub fn slots(self) -> impl Iterator<Item = Value> {
        [self, Value::High].into_iter().take(1 + usize::from(self.is_wide()))
    }

    pub fn is_initialized(self) -> bool {
        matches!(self, Value::Null | Value::Object(..) | Value::Primitives(..))
    }

    pub fn is_reference(self) -> bool {
        self.is_initialized() || matches!(self, Value::UninitializedThis | Value::Uninitialized(_))
    }

    /// Whether `astore` moves it, which is what [`crate::classfile::flow::References`] tracks.
    pub fn is_address(self) -> bool {
        self.is_reference() || matches!(self, Value::ReturnAddress(_))
    }

    pub fn dimensions(self) -> u8 {
        if let Value::Object(dimensions, _) | Value::Primitives(dimensions, _) = self { dimensions } else { 0 }
    }

    pub fn array(self) -> Option<Value> {
        match self {
            Value::Object(dimensions, class) => Some(Value::Object(dimensions.checked_add(1)?, class)),
            Value::Primitives(dimensions, element) => Some(Value::Primitives(dimensions.checked_add(1)?, element)),
            _ => None,
        }
    }

    /// The components of an array of references.
    pub fn component(self) -> Option<Value> {
        match self {
            Value::Null => Some(Value::Null),
            Value::Object(dimensions @ 1.., class) => Some(Value::Object(dimensions - 1, class)),
            Value::Primitives(dimensions @ 2.., element) => Some(Value::Primitives(dimensions - 1, element)),
            _ => None,
        }
    }

    /// The dimensions and element of a class or array type, with an array of primitives counted as an `Object`.
    fn classes(self) -> Option<(u8, ClassId)> {
        match self {
            Value::Object(dimensions, class) => Some((dimensions, class)),
            Value::Primitives(dimensions, _) => Some((dimensions.checked_sub(1)?, OBJECT)),
            _ => None,
        }
    }
}

/// A parsed descriptor. A field's has only a result.
#[derive(Clone, Copy)]
pub struct Signature {
    start: u32,
    count: u16,
    pub slots: u32,
    pub result: Option<Value>,
}

impl Signature {
    /// Indices for [`Types::parameter`].
    pub fn parameters(self) -> Range<usize> {
        self.start as usize..self.start as usize + usize::from(self.count)
    }
}

enum Class<'a> {
    Single {
        name: Name<'a>,
        is_interface: Option<bool>,
    },
    /// A sorted set of classes, each of which is a `Single`.
    Union(Rc<[ClassId]>),
}

/// The cached result for one constant.
#[derive(Clone, Copy)]
enum Memo {
    Unknown,
    Class(Value),
    Descriptor(Signature),
    Protected(bool),
}

/// The types that one class mentions.
pub struct Types<'a> {
    class: &'a ClassFile<'a>,
    hierarchy: &'a mut dyn Hierarchy<Error = Fault>,
    mode: Mode,
    pub budget: Budget,
    pub this: Value,
    classes: Vec<Class<'a>>,
    names: FxHashMap<Name<'a>, ClassId>,
    unions: FxHashMap<Rc<[ClassId]>, ClassId>,
    subclasses: FxHashMap<(ClassId, ClassId), bool>,
    memos: Vec<Memo>,
    parameters: Vec<Value>,
}

impl<'a> Types<'a> {
    pub(super) fn new(
        class: &'a ClassFile<'a>,
        hierarchy: &'a mut dyn Hierarchy<Error = Fault>,
        mode: Mode,
    ) -> Result<Self> {
        let expected = 8 + class.pool.count() / 8;
        let mut types = Types {
            class,
            hierarchy,
            mode,
            budget: Budget::new(),
            this: Value::Top,
            classes: Vec::with_capacity(expected),
            names: FxHashMap::with_capacity_and_hasher(expected, Default::default()),
            unions: FxHashMap::default(),
            subclasses: FxHashMap::default(),
            memos: vec![Memo::Unknown; class.pool.count()],
            parameters: Vec::with_capacity(expected),
        };
        for name in WELL_KNOWN {
            types.intern(Name::new(name));
        }
        let name = class.name();
        let this = if types.hierarchy.is_hidden() { types.add(name) } else { types.intern(name) };
        types.classes[this.0 as usize] =
            Class::Single { name, is_interface: Some(class.access.contains(Access::INTERFACE)) };
        types.this = Value::Object(0, this);
        *types.memo(class.this_class)? = Memo::Class(types.this);
        Ok(types)
    }

    fn add(&mut self, name: Name<'a>) -> ClassId {
        self.classes.push(Class::Single { name, is_interface: None });
        ClassId(self.classes.len() as u32 - 1)
    }

    fn intern(&mut self, name: Name<'a>) -> ClassId {
        let next = ClassId(self.classes.len() as u32);
        let id = *self.names.entry(name).or_insert(next);
        if id == next { self.add(name) } else { id }
    }

    pub fn named(&mut self, name: &'static str) -> Value {
        Value::Object(0, self.intern(Name::new(name)))
    }

    fn memo(&mut self, index: CpIndex) -> Result<&mut Memo> {
        let memo = self.memos.get_mut(usize::from(index.0));
        memo.ok_or_else(|| Fault::invalid(format_args!("Illegal constant pool index {}", index.0)))
    }

    /// `None` for `void`.
    fn of_descriptor(&mut self, descriptor: FieldType<'a>) -> Option<Value> {
        let dimensions = u8::try_from(descriptor.dimensions()).ok()?;
        let element = descriptor.element();
        Some(match element.class_name() {
            Some(name) => Value::Object(dimensions, self.intern(name)),
            None if dimensions > 0 => Value::Primitives(dimensions, element.erased()),
            None => Value::of(element.erased().kind()?),
        })
    }

    /// The type that a `Class` constant names.
    pub fn class(&mut self, index: CpIndex) -> Result<Value> {
        if let Memo::Class(value) = *self.memo(index)? {
            return Ok(value);
        }
        let name = self.class.pool.class_name(index);
        self.budget.spend(name.0.len())?;
        let value = match name.0 {
            [b'[', ..] => self.of_descriptor(FieldType(name)).unwrap_or(Value::Top),
            _ => Value::Object(0, self.intern(name)),
        };
        *self.memo(index)? = Memo::Class(value);
        Ok(value)
    }

    /// The descriptor in a `Utf8` constant.
    pub fn signature(&mut self, index: CpIndex) -> Result<Signature> {
        if let Memo::Descriptor(signature) = *self.memo(index)? {
            return Ok(signature);
        }
        let text = self.class.pool.utf8(index);
        let mut signature = Signature { start: self.parameters.len() as u32, count: 0, slots: 0, result: None };
        let mut result = text.0;
        if let Some(rest) = text.0.strip_prefix(b"(") {
            result = rest;
            for parameter in MethodDescriptor(text).parameters() {
                let value = self.of_descriptor(parameter).unwrap_or(Value::Top);
                self.parameters.push(value);
                signature.count += 1;
                signature.slots += 1 + u32::from(value.is_wide());
                result = &result[parameter.0.0.len()..];
            }
            result = result.get(1..).unwrap_or_default();
        }
        signature.result = self.of_descriptor(FieldType(Name(result)));
        *self.memo(index)? = Memo::Descriptor(signature);
        Ok(signature)
    }

    /// The descriptor of a field, method, dynamic constant or call site.
    pub fn member_signature(&mut self, index: CpIndex) -> Result<Signature> {
        use Constant::*;
        let pool = &self.class.pool;
        if let Some(
            Field { name_and_type, .. }
            | Method { name_and_type, .. }
            | Dynamic { name_and_type, .. }
            | InvokeDynamic { name_and_type, .. },
        ) = pool.get(index)
            && let Some(NameAndType { descriptor, .. }) = pool.get(name_and_type)
        {
            return self.signature(descriptor);
        }
        Err(Fault::invalid(format_args!("Illegal type at constant pool entry {}", index.0)))
    }

    pub fn parameter(&self, index: usize) -> Value {
        self.parameters[index]
    }

    /// Whether `object` may be the receiver of the field or method at `index`, as far as `protected` goes (JVMS 4.10.1.8).
    pub fn may_access(&mut self, object: Value, index: CpIndex) -> Result<bool> {
        if object == self.this {
            return Ok(true);
        }
        let protected = match *self.memo(index)? {
            Memo::Protected(known) => known,
            _ => {
                let MemberRef { class, name, descriptor, .. } = self.class.pool.member(index);
                let owner = self.class.pool.class_name(class);
                let protected = class != self.class.this_class
                    && !owner.starts_with("[")
                    && self.hierarchy.is_protected_elsewhere(owner, name, descriptor, descriptor.starts_with("("))?;
                *self.memo(index)? = Memo::Protected(protected);
                protected
            }
        };
        Ok(!protected || object != Value::OBJECT && self.is_assignable(object, self.this)?)
    }

    #[inline]
    pub fn is_assignable(&mut self, from: Value, to: Value) -> Result<bool> {
        if from == to || to == Value::Top { Ok(true) } else { self.is_subtype(from, to) }
    }

    fn is_subtype(&mut self, from: Value, to: Value) -> Result<bool> {
        let (Some((dimensions, class)), Value::Object(to_dimensions, to_class)) = (from.classes(), to) else {
            return Ok(from == Value::Null && to.is_initialized());
        };
        if dimensions < to_dimensions || to_class == OBJECT {
            return Ok(dimensions >= to_dimensions);
        }
        // HotSpot's inference accepts an array of primitives as any interface, as if it were a plain object.
        if dimensions > to_dimensions || from.dimensions() > to_dimensions && self.mode == Mode::Checking {
            return Ok(ARRAY_INTERFACES.contains(&to_class));
        }
        let Class::Union(members) = &self.classes[class.0 as usize] else { return self.is_subclass(class, to_class) };
        let members = members.clone();
        self.budget.keep(members.len())?;
        members.iter().try_fold(true, |all, &member| Ok(all && self.is_subclass(member, to_class)?))
    }

    /// Neither class is a union. Every class is assignable to every interface.
    fn is_subclass(&mut self, class: ClassId, superclass: ClassId) -> Result<bool> {
        if class == superclass || self.is_interface(superclass)? {
            return Ok(true);
        }
        if let Some(&known) = self.subclasses.get(&(class, superclass)) {
            return Ok(known);
        }
        let answer = self.hierarchy.is_subclass(self.class_ref(class), self.class_ref(superclass))?;
        self.subclasses.insert((class, superclass), answer);
        Ok(answer)
    }

    fn is_interface(&mut self, class: ClassId) -> Result<bool> {
        match &mut self.classes[class.0 as usize] {
            Class::Single { is_interface: Some(known), .. } => Ok(*known),
            Class::Single { name, is_interface } => Ok(*is_interface.insert(self.hierarchy.is_interface(*name)?)),
            Class::Union(_) => Ok(false),
        }
    }

    fn class_ref(&self, class: ClassId) -> ClassName<'a> {
        match self.classes[class.0 as usize] {
            Class::Single { name, .. } if Value::Object(0, class) != self.this => ClassName::Named(name),
            _ => ClassName::Current,
        }
    }

    /// The least type that both are assignable to (JVMS 4.10.2.2).
    pub fn merge(&mut self, a: Value, b: Value) -> Result<Value> {
        Ok(match (a.classes(), b.classes()) {
            _ if a == b => a,
            (Some(_), None) if b == Value::Null => a,
            (None, Some(_)) if a == Value::Null => b,
            (Some((m, a)), Some((n, b))) if m == n => Value::Object(m, self.union(a, b)?),
            (Some((m, _)), Some((n, _))) => Value::Object(m.min(n), OBJECT),
            _ => Value::Top,
        })
    }

    fn members<'s>(&'s self, class: &'s ClassId) -> &'s [ClassId] {
        match &self.classes[class.0 as usize] {
            Class::Union(members) => members,
            Class::Single { .. } => std::slice::from_ref(class),
        }
    }

    fn union(&mut self, a: ClassId, b: ClassId) -> Result<ClassId> {
        if a == OBJECT || b == OBJECT {
            return Ok(OBJECT);
        }
        let mut members = [self.members(&a), self.members(&b)].concat();
        self.budget.keep(members.len())?;
        members.sort();
        members.dedup();
        Ok(*self.unions.entry(members.into()).or_insert_with_key(|members| {
            self.classes.push(Class::Union(members.clone()));
            ClassId(self.classes.len() as u32 - 1)
        }))
    }

    /// A type as messages show it.
    pub fn show(&self, value: Value) -> String {
        let brackets = "[".repeat(value.dimensions().into());
        match value {
            Value::Top => "top".into(),
            Value::Int => "integer".into(),
            Value::Float => "float".into(),
            Value::Long => "long".into(),
            Value::Double => "double".into(),
            Value::High => "long_or_double_2nd".into(),
            Value::Null => "null".into(),
            Value::UninitializedThis => "uninitializedThis".into(),
            Value::Uninitialized(bci) => format!("uninitialized {}", bci.0),
            Value::ReturnAddress(_) => "returnAddress".into(),
            Value::Primitives(_, element) => format!("'{brackets}{}'", element as u8 as char),
            Value::Object(dimensions, class) => {
                let names = self.members(&class).iter().map(|&member| match self.class_ref(member) {
                    ClassName::Named(name) => name,
                    ClassName::Current => self.class.name(),
                });
                let quote = |name| if dimensions == 0 { format!("'{name}'") } else { format!("'{brackets}L{name};'") };
                names.map(quote).collect::<Vec<_>>().join(" or ")
            }
        }
    }
}
