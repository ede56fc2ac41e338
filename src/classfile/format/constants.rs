//! The constant pool's rules (JVMS 4.4).

use super::{Checker, Result};
use crate::classfile::{ClassFormatError, Constant, CpIndex, Name};

impl Checker<'_> {
    pub(super) fn constants(&mut self) -> Result {
        let pool = self.pool;
        require!(pool.count() > 0, "Illegal constant pool size 0");
        let entries = || (1..pool.count() as u16).filter_map(|index| Some((CpIndex(index), pool.get(CpIndex(index))?)));
        entries().try_for_each(|(index, constant)| self.structure(index, constant))?;
        entries().try_for_each(|(_, constant)| self.names(constant))
    }

    /// Checks that the class's version has such constants, and that this one refers to the right kinds of others.
    fn structure(&mut self, index: CpIndex, constant: Constant) -> Result {
        use Constant::*;
        let tag = || self.pool.tag(index).unwrap_or(0);
        let since = match constant {
            MethodHandle { .. } | MethodType(_) | InvokeDynamic { .. } => 51,
            Dynamic { .. } => 55,
            _ => 0,
        };
        require!(self.major >= since, "Class file version does not support constant tag {}", tag());
        let refers = |valid: bool, to: CpIndex| -> Result {
            require!(valid, "Invalid constant pool index {}", to.0);
            Ok(())
        };
        match constant {
            Utf8(text) => require!(is_modified_utf8(text.0, self.major), "Illegal UTF8 string in constant pool"),
            Integer(_) | Float(_) => {}
            Long(_) | Double(_) => {
                require!(usize::from(index.0) + 1 < self.pool.count(), "Invalid constant pool entry {}", index.0);
            }
            Class(text) | String(text) | MethodType(text) => refers(self.is_utf8(text), text)?,
            Field { class, name_and_type } | Method { class, name_and_type, .. } => {
                refers(self.is_class(class), class)?;
                refers(self.is_name_and_type(name_and_type), name_and_type)?;
            }
            NameAndType { name, descriptor } => {
                refers(self.is_utf8(name), name)?;
                refers(self.is_utf8(descriptor), descriptor)?;
            }
            MethodHandle { kind, member } => self.handle_target(index, kind, member)?,
            Dynamic { bootstrap, name_and_type } | InvokeDynamic { bootstrap, name_and_type } => {
                refers(self.is_name_and_type(name_and_type), name_and_type)?;
                self.bootstraps = self.bootstraps.max(usize::from(bootstrap) + 1);
            }
            Module(_) | Package(_) => return Err(ClassFormatError::ConstantTag(tag())),
        }
        Ok(())
    }

    // JVMS 4.4.8
    fn handle_target(&self, index: CpIndex, kind: u8, member: CpIndex) -> Result {
        require!((1..=9).contains(&kind), "Bad method handle kind at constant pool index {}", index.0);
        let valid = match self.pool.get(member) {
            Some(Constant::Field { .. }) => kind <= 4,
            Some(Constant::Method { interface: false, .. }) => (5..=8).contains(&kind),
            Some(Constant::Method { interface: true, .. }) => kind == 9 || matches!(kind, 6 | 7) && self.major >= 52,
            _ => false,
        };
        let expected = match kind {
            ..=4 => "a field",
            9 => "an interface method",
            _ => "a method",
        };
        require!(valid, "Invalid constant pool index {} (not {expected})", member.0);
        Ok(())
    }

    /// Checks the names and descriptors that a constant leads to.
    fn names(&mut self, constant: Constant) -> Result {
        use Constant::*;
        match constant {
            Class(name) => self.class_name(name)?,
            MethodType(descriptor) => self.method_descriptor(Name::new("type"), descriptor)?,
            NameAndType { name, descriptor } => {
                for text in [descriptor, name] {
                    require!(
                        !self.pool.utf8(text).0.is_empty(),
                        "Illegal zero length constant pool entry at {}",
                        text.0
                    );
                }
                if self.pool.utf8(descriptor).starts_with("(") {
                    self.method_name(name)?;
                    self.method_descriptor(self.pool.utf8(name), descriptor)?;
                } else {
                    self.field_name(name)?;
                    self.field_descriptor(name, descriptor)?;
                }
            }
            Field { name_and_type, .. } => _ = self.member_name("Field", name_and_type)?,
            Dynamic { name_and_type, .. } => _ = self.member_name("CONSTANT_Dynamic", name_and_type)?,
            InvokeDynamic { name_and_type, .. } => _ = self.member_name("Method", name_and_type)?,
            Method { name_and_type, interface, .. } => {
                let name = self.member_name("Method", name_and_type)?;
                let callable = interface || !name.starts_with("<") || name == "<init>";
                require!(callable, "Bad method name at constant pool index {}", self.name_index(name_and_type));
            }
            MethodHandle { kind: kind @ 5..=8, member } => {
                if let Some(Method { name_and_type, .. }) = self.pool.get(member) {
                    let constructs = kind == 8;
                    let name = self.pool.name_and_type(name_and_type).0;
                    let of = if constructs { "constructor" } else { "method" };
                    let at = self.name_index(name_and_type);
                    require!(constructs == (name == "<init>"), "Bad {of} name at constant pool index {at}");
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The name in `name_and_type`. Checks that its descriptor is a method descriptor if and only if `of` is `Method`.
    fn member_name(&self, of: &'static str, name_and_type: CpIndex) -> Result<Name<'_>> {
        let (name, descriptor) = self.pool.name_and_type(name_and_type);
        if descriptor.starts_with("(") != (of == "Method") {
            return Err(self.illegal_descriptor(of, name, descriptor));
        }
        Ok(name)
    }

    fn name_index(&self, name_and_type: CpIndex) -> u16 {
        if let Some(Constant::NameAndType { name, .. }) = self.pool.get(name_and_type) { name.0 } else { 0 }
    }
}

/// JVMS 4.4.7. Surrogates need not come in pairs, and up to version 47 a character may take more bytes than it needs.
pub fn is_modified_utf8(mut bytes: &[u8], major: u16) -> bool {
    if bytes.iter().fold(true, |ascii, byte| ascii & (1..0x80).contains(byte)) {
        return true;
    }
    loop {
        bytes = match bytes {
            [] => return true,
            [1..0x80, rest @ ..] | [0xc0, 0x80, rest @ ..] | [0xc2..0xe0, 0x80..0xc0, rest @ ..] => rest,
            [0xe0, 0xa0..0xc0, 0x80..0xc0, rest @ ..] | [0xe1..0xf0, 0x80..0xc0, 0x80..0xc0, rest @ ..] => rest,
            [0xc0 | 0xc1, 0x80..0xc0, rest @ ..] | [0xe0, 0x80..0xc0, 0x80..0xc0, rest @ ..] if major <= 47 => rest,
            _ => return false,
        }
    }
}
