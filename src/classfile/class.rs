//! The outline of a class file (JVMS 4.1, 4.5, 4.6).

use super::format::check_fixed_lengths;
use super::reader::Reader;
use super::{Attributes, ClassFormatError, ConstantPool, CpIndex, Name};

#[derive(Default)]
pub struct ClassFile<'a> {
    pub version: Version,
    pub pool: ConstantPool<'a>,
    pub access: Access,
    pub this_class: CpIndex,
    pub super_class: CpIndex,
    pub interfaces: Vec<CpIndex>,
    pub fields: Vec<Member<'a>>,
    pub methods: Vec<Member<'a>>,
    pub attributes: Attributes<'a>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: u16,
    pub minor: u16,
}

/// A field or a method.
#[derive(Clone, Copy)]
pub struct Member<'a> {
    pub access: Access,
    pub name: CpIndex,
    pub descriptor: CpIndex,
    pub attributes: Attributes<'a>,
}

bitflags::bitflags! {
    /// Access flags. Some bits mean one thing on a class, another on a field and a third on a method.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Access: u16 {
        const PUBLIC = 0x1;
        const PRIVATE = 0x2;
        const PROTECTED = 0x4;
        const STATIC = 0x8;
        const FINAL = 0x10;
        const SUPER = 0x20;
        const SYNCHRONIZED = 0x20;
        const VOLATILE = 0x40;
        const BRIDGE = 0x40;
        const TRANSIENT = 0x80;
        const VARARGS = 0x80;
        const NATIVE = 0x100;
        const INTERFACE = 0x200;
        const ABSTRACT = 0x400;
        const STRICT = 0x800;
        const SYNTHETIC = 0x1000;
        const ANNOTATION = 0x2000;
        const ENUM = 0x4000;
        const MODULE = 0x8000;
    }
}

impl Version {
    /// The newest format that Sunda reads: Java 25's.
    pub const NEWEST_MAJOR: u16 = 69;
    /// The minor version of a class that uses preview features.
    pub const PREVIEW_MINOR: u16 = 0xffff;
}

impl<'a> ClassFile<'a> {
    pub fn source_file(&self) -> Option<Name<'a>> {
        self.attributes.index(&self.pool, "SourceFile").map(|index| self.pool.utf8(index))
    }

    /// Finds the parts of a class file whose major version is at most `newest_major`.
    pub fn parse(bytes: &'a [u8], newest_major: u16) -> Result<Self, ClassFormatError> {
        use ClassFormatError::Truncated;
        let mut reader = Reader(bytes);
        let (magic, minor, major) = (|| Some((reader.u32()?, reader.u16()?, reader.u16()?)))().ok_or(Truncated)?;
        if magic != 0xCAFE_BABE {
            return Err(ClassFormatError::Magic(magic));
        }
        let version = Version { major, minor };
        if !(45..=newest_major.min(Version::NEWEST_MAJOR)).contains(&major) {
            return Err(ClassFormatError::Version(version));
        }
        let pool = ConstantPool::parse(bytes, &mut reader)?;
        let class = Self::up_to_attributes(version, pool, &mut reader).ok_or(Truncated)?;
        let table = reader;
        let fault = match Attributes::parse(&mut reader) {
            Some(attributes) if reader.0.is_empty() => return Ok(ClassFile { attributes, ..class }),
            Some(_) => ClassFormatError::ExtraBytes,
            None => Truncated,
        };
        check_fixed_lengths(&class.pool, table).and(Err(fault))
    }

    fn up_to_attributes(version: Version, pool: ConstantPool<'a>, reader: &mut Reader<'a>) -> Option<Self> {
        Some(ClassFile {
            version,
            pool,
            access: Access::from_bits_retain(reader.u16()?),
            this_class: reader.index()?,
            super_class: reader.index()?,
            interfaces: counted(reader, Reader::index)?,
            fields: counted(reader, Member::parse)?,
            methods: counted(reader, Member::parse)?,
            attributes: Attributes::default(),
        })
    }

    pub fn name(&self) -> Name<'a> {
        self.pool.class_name(self.this_class)
    }

    /// The flags that count for `method`. A `<clinit>` is static and has code, whatever its own flags say (JVMS 4.6).
    pub fn method_access(&self, method: &Member) -> Access {
        if self.pool.utf8(method.name) == "<clinit>" { Access::STATIC } else { method.access }
    }
}

fn counted<'a, T>(reader: &mut Reader<'a>, item: impl Fn(&mut Reader<'a>) -> Option<T>) -> Option<Vec<T>> {
    let count = reader.u16()?.into();
    let mut items = Vec::with_capacity(count);
    for _ in 0..count {
        items.push(item(reader)?);
    }
    Some(items)
}

impl<'a> Member<'a> {
    fn parse(reader: &mut Reader<'a>) -> Option<Self> {
        Some(Member {
            access: Access::from_bits_retain(reader.u16()?),
            name: reader.index()?,
            descriptor: reader.index()?,
            attributes: Attributes::parse(reader)?,
        })
    }
}
