//! The rules for attributes (JVMS 4.7), except for those in [`super::code`].

use super::{Checker, Result};
use crate::classfile::ClassFormatError::Truncated;
use crate::classfile::reader::Reader;
use crate::classfile::{Access, Attributes, Bytecode, Constant, ConstantPool, CpIndex, FieldType, Member, Type};
use rustc_hash::FxHashMap;

/// What a table of attributes belongs to.
#[derive(Clone, Copy)]
pub enum Owner<'a> {
    Class,
    Field(&'a Member<'a>),
    Method { arguments: usize, has_body: bool },
    Code(&'a Bytecode<'a>),
    Component,
}

const CLASS: u8 = 1;
const FIELD: u8 = 2;
const METHOD: u8 = 4;
const CODE: u8 = 8;
const COMPONENT: u8 = 16;
const ANNOTATED: u8 = CLASS | FIELD | METHOD | COMPONENT;

pub struct AttributeSpec {
    attribute: Attribute,
    pub since: u16,
    owners: u8,
    repeats: bool,
}

macro_rules! attributes {
    ($($name:ident $since:literal $repeats:literal $owners:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Attribute { $($name),* }

        pub fn find_spec(name: &[u8]) -> Option<AttributeSpec> {
            $(if name == stringify!($name).as_bytes() {
                let attribute = Attribute::$name;
                return Some(AttributeSpec { attribute, since: $since, owners: $owners, repeats: $repeats });
            })*
            None
        }
    };
}

attributes! { // name, first version, whether it may repeat, where it means something
    Code                                 45 false METHOD;
    LineNumberTable                      45 true  CODE;
    LocalVariableTable                   45 true  CODE;
    LocalVariableTypeTable               49 true  CODE;
    StackMapTable                        50 false CODE;
    ConstantValue                        45 false FIELD;
    Exceptions                           45 false METHOD;
    MethodParameters                     45 false METHOD;
    Signature                            49 false ANNOTATED;
    Synthetic                            45 true  CLASS | FIELD | METHOD;
    Deprecated                           45 true  CLASS | FIELD | METHOD;
    RuntimeVisibleAnnotations            49 false ANNOTATED;
    RuntimeInvisibleAnnotations          49 false ANNOTATED;
    RuntimeVisibleTypeAnnotations        49 false ANNOTATED;
    RuntimeInvisibleTypeAnnotations      49 false ANNOTATED;
    RuntimeVisibleParameterAnnotations   49 false METHOD;
    RuntimeInvisibleParameterAnnotations 49 false METHOD;
    AnnotationDefault                    49 false METHOD;
    SourceFile                           45 false CLASS;
    SourceDebugExtension                 45 false CLASS;
    InnerClasses                         45 false CLASS;
    EnclosingMethod                      49 false CLASS;
    BootstrapMethods                     51 false CLASS;
    NestHost                             55 false CLASS;
    NestMembers                          55 false CLASS;
    Record                               60 false CLASS;
    PermittedSubclasses                  61 false CLASS;
}

impl Attribute {
    fn fixed_length(self) -> Option<usize> {
        use Attribute::*;
        match self {
            Synthetic | Deprecated => Some(0),
            ConstantValue | Signature | SourceFile | NestHost => Some(2),
            EnclosingMethod => Some(4),
            _ => None,
        }
    }

    fn check_length(self, declared: usize, expected: usize) -> Result {
        require!(declared == expected, "Wrong {self:?} attribute length {declared}");
        Ok(())
    }
}

/// Called when the class's attribute table does not end where the file does. Fails if a fixed-length attribute declares
/// the wrong length, which is the more likely cause.
pub fn check_fixed_lengths(pool: &ConstantPool, mut table: Reader) -> Result {
    for _ in 0..table.u16().unwrap_or(0) {
        let Some((name, length)) = table.index().zip(table.u32()) else { break };
        if let Some(AttributeSpec { attribute, .. }) = find_spec(pool.utf8(name).0)
            && let Some(expected) = attribute.fixed_length()
        {
            attribute.check_length(length as usize, expected)?;
        }
        if table.take(length as usize).is_none() {
            break;
        }
    }
    Ok(())
}

/// The attributes that a table has.
#[derive(Clone, Copy, Default)]
pub struct AttributeSet(u32);

impl AttributeSet {
    pub fn has(self, attribute: Attribute) -> bool {
        self.0 & (1 << attribute as u32) != 0
    }
}

impl Owner<'_> {
    fn bit(self) -> u8 {
        match self {
            Owner::Class => CLASS,
            Owner::Field(_) => FIELD,
            Owner::Method { .. } => METHOD,
            Owner::Code(_) => CODE,
            Owner::Component => COMPONENT,
        }
    }

    /// How a message about a repeated attribute names the owner, if the attribute alone does not tell.
    fn message_suffix(self, attribute: Attribute) -> &'static str {
        use Attribute::*;
        match self {
            _ if matches!(attribute, Code | Exceptions | MethodParameters | ConstantValue) => "",
            Owner::Class | Owner::Code(_) => "",
            Owner::Field(_) => " for field",
            Owner::Method { .. } => " for method",
            Owner::Component => " for Record component",
        }
    }
}

impl Checker<'_> {
    pub(super) fn attributes(&mut self, owner: Owner, attributes: Attributes) -> Result<AttributeSet> {
        use Attribute::*;
        let mut found = AttributeSet::default();
        for (name, bytes) in attributes.iter() {
            require!(self.is_utf8(name), "Attribute name has bad constant pool index {}", name.0);
            let Some(AttributeSpec { attribute, since, owners, repeats }) = find_spec(self.pool.utf8(name).0) else {
                continue;
            };
            let instance_field = matches!(owner, Owner::Field(field) if !field.access.contains(Access::STATIC));
            if self.major < since || owners & owner.bit() == 0 || attribute == ConstantValue && instance_field {
                continue;
            }
            require!(
                repeats || !found.has(attribute),
                "Multiple {attribute:?} attributes{}",
                owner.message_suffix(attribute)
            );
            if let NestHost | NestMembers = attribute {
                let rival = if attribute == NestHost { NestMembers } else { NestHost };
                require!(!found.has(rival), "Conflicting {rival:?} and {attribute:?} attributes");
            }
            found.0 |= 1 << attribute as u32;
            self.attribute(owner, attribute, bytes)?;
        }
        Ok(found)
    }

    fn attribute(&mut self, owner: Owner, attribute: Attribute, bytes: &[u8]) -> Result {
        use Attribute::*;
        let count = usize::from(Reader(bytes).u16().unwrap_or(0));
        let length = match attribute {
            MethodParameters => 1 + 4 * usize::from(Reader(bytes).u8().unwrap_or(0)),
            Exceptions | NestMembers | PermittedSubclasses => 2 + 2 * count,
            LineNumberTable => 2 + 4 * count,
            // Some early compilers padded this one.
            InnerClasses if self.major < 49 => bytes.len().max(2 + 8 * count),
            InnerClasses => 2 + 8 * count,
            LocalVariableTable | LocalVariableTypeTable => 2 + 10 * count,
            _ => attribute.fixed_length().unwrap_or(bytes.len()),
        };
        attribute.check_length(bytes.len(), length)?;

        let mut reader = Reader(bytes);
        let first = reader.index().unwrap_or_default();
        let classes = |role| Reader(bytes).list(Reader::index).try_for_each(|index| self.class_index(role, index));
        match (attribute, owner) {
            (Code, Owner::Method { arguments, has_body }) => {
                require!(has_body, "Code attribute in native or abstract methods");
                self.code(bytes, arguments)?;
            }
            (LineNumberTable, Owner::Code(code)) => self.line_numbers(code, bytes)?,
            (LocalVariableTable | LocalVariableTypeTable, Owner::Code(code)) => self.locals(code, attribute, bytes)?,
            (ConstantValue, Owner::Field(field)) => self.constant_value(field, first)?,
            (Signature | SourceFile, _) => {
                require!(self.is_utf8(first), "Invalid {attribute:?} attribute at constant pool index {}", first.0);
            }
            (Exceptions, _) => classes("Exception")?,
            (NestHost, _) => self.class_index("Nest-host", first)?,
            (NestMembers, _) => classes("Nest member")?,
            (PermittedSubclasses, _) => {
                require!(!self.class.access.contains(Access::FINAL), "PermittedSubclasses attribute in final class");
                classes("Permitted subclass")?;
            }
            (EnclosingMethod, _) => {
                require!(self.is_class(first), "Invalid or out-of-bounds class index in EnclosingMethod attribute");
                let valid = reader.index().is_some_and(|method| method.0 == 0 || self.is_name_and_type(method));
                require!(valid, "Invalid or out-of-bounds method index in EnclosingMethod attribute");
            }
            (InnerClasses, _) => self.inner_classes()?,
            (BootstrapMethods, _) => self.bootstrap_methods(Reader(bytes))?,
            (Record, _) => self.record(Reader(bytes))?,
            _ => {}
        }
        Ok(())
    }

    fn class_index(&self, role: &str, index: CpIndex) -> Result {
        require!(self.is_class(index), "{role} class_info_index {} has bad constant type", index.0);
        Ok(())
    }

    fn constant_value(&self, field: &Member, value: CpIndex) -> Result {
        let field_type = FieldType(self.pool.utf8(field.descriptor));
        let constant = self.pool.get(value);
        require!(constant.is_some(), "Bad initial value index {} in ConstantValue attribute", value.0);
        let fits = match (constant, field_type.erased()) {
            (Some(Constant::Integer(_)), Type::Boolean | Type::Byte | Type::Char | Type::Short | Type::Int) => true,
            (Some(Constant::Long(_)), Type::Long) | (Some(Constant::Float(_)), Type::Float) => true,
            (Some(Constant::Double(_)), Type::Double) => true,
            (Some(Constant::String(_)), _) => field_type.0 == "Ljava/lang/String;",
            _ => false,
        };
        require!(fits || field_type.erased() != Type::Reference, "Bad string initial value");
        require!(fits, "Inconsistent constant value type");
        Ok(())
    }

    fn inner_classes(&self) -> Result {
        let mut rows = FxHashMap::default();
        for row in self.class.attributes.inner_classes(self.pool) {
            let inner = row.inner;
            let outer = row.outer;
            let name = row.name;
            require!(self.is_class(inner), "inner_class_info_index {} has bad constant type", inner.0);
            require!(outer.0 == 0 || self.is_class(outer), "outer_class_info_index {} has bad constant type", outer.0);
            require!(!self.is_array(outer), "Outer class is an array class");
            require!(name.0 == 0 || self.is_utf8(name), "inner_name_index {} has bad constant type", name.0);
            require!(inner != outer, "Class is both outer and inner class");
            self.class_flags(row.access, true)?;
            let facts = (outer, name, row.access);
            require!(
                self.major < 49 || rows.insert(inner, facts) != Some(facts),
                "Duplicate entry in InnerClasses attribute"
            );
        }
        Ok(())
    }

    fn bootstrap_methods(&self, mut reader: Reader) -> Result {
        use Constant::*;
        let mut next =
            || reader.index().ok_or_else(|| super::malformed(format_args!("Bad length on BootstrapMethods")));
        let count = next()?.0;
        require!(self.bootstraps <= count.into(), "Short length on BootstrapMethods");
        for _ in 0..count {
            let handle = next()?;
            let valid = matches!(self.pool.get(handle), Some(MethodHandle { .. }));
            require!(valid, "bootstrap_method_index {} has bad constant type", handle.0);
            for _ in 0..next()?.0 {
                let argument = next()?;
                let loadable = self.pool.get(argument).is_some_and(|constant| {
                    matches!(constant, Integer(_) | Float(_) | Long(_) | Double(_) | Class(_) | String(_))
                        || matches!(constant, MethodHandle { .. } | MethodType(_) | Dynamic { .. })
                });
                require!(loadable, "argument_index {} has bad constant type", argument.0);
            }
        }
        require!(reader.0.is_empty(), "Bad length on BootstrapMethods");
        Ok(())
    }

    fn record(&mut self, mut reader: Reader) -> Result {
        for _ in 0..reader.u16().ok_or(Truncated)? {
            let (name, descriptor) = reader.index().zip(reader.index()).ok_or(Truncated)?;
            for (index, role) in [(name, "name"), (descriptor, "descriptor")] {
                require!(self.is_utf8(index), "Invalid constant pool index {} for {role} in Record attribute", index.0);
            }
            self.field_name(name)?;
            self.field_descriptor(name, descriptor)?;
            self.attributes(Owner::Component, Attributes::parse(&mut reader).ok_or(Truncated)?)?;
        }
        require!(reader.0.is_empty(), "Record attribute has wrong length");
        Ok(())
    }
}
