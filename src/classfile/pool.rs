//! The constant pool (JVMS 4.4), decoded an entry at a time.

use super::reader::Reader;
use super::{ClassFormatError, Name};

/// An index into a constant pool. 0 stands for "none" where the format allows that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct CpIndex(pub u16);

impl CpIndex {
    pub fn nonzero(self) -> Option<Self> {
        (self.0 != 0).then_some(self)
    }
}

#[derive(Default)]
pub struct ConstantPool<'a> {
    /// The class file, up to the end of the pool.
    bytes: &'a [u8],
    /// Where each entry's tag is. 0 for entry 0 and for the second half of a `long` or `double`.
    offsets: Box<[u32]>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Constant<'a> {
    Utf8(Name<'a>),
    Integer(i32),
    Float(f32),
    Long(i64),
    Double(f64),
    Class(CpIndex),
    String(CpIndex),
    Field { class: CpIndex, name_and_type: CpIndex },
    Method { class: CpIndex, name_and_type: CpIndex, interface: bool },
    NameAndType { name: CpIndex, descriptor: CpIndex },
    MethodHandle { kind: u8, member: CpIndex },
    MethodType(CpIndex),
    Dynamic { bootstrap: u16, name_and_type: CpIndex },
    InvokeDynamic { bootstrap: u16, name_and_type: CpIndex },
    Module(CpIndex),
    Package(CpIndex),
}

/// A symbolic reference to a field or method. `class` is 0 for a dynamic constant or call site.
#[derive(Clone, Copy, Debug, Default)]
pub struct MemberRef<'a> {
    pub class: CpIndex,
    pub name: Name<'a>,
    pub descriptor: Name<'a>,
    pub interface: bool,
}

impl<'a> ConstantPool<'a> {
    /// `reader` is at the pool's count, inside `bytes`.
    pub(super) fn parse(bytes: &'a [u8], reader: &mut Reader<'a>) -> Result<Self, ClassFormatError> {
        use ClassFormatError::Truncated;
        let mut offsets = vec![0; reader.u16().ok_or(Truncated)?.into()].into_boxed_slice();
        let mut index = 1;
        while index < offsets.len() {
            // The offset fits in a `u32`: even in the largest possible pool, the last constant starts just below 2^32.
            offsets[index] = (bytes.len() - reader.0.len()) as u32;
            // `ok_or` would make and drop an error for each constant, which shows in a profile of parsing.
            let Some((&tag, rest)) = reader.0.split_first() else { return Err(Truncated) };
            let length = match tag {
                1 => 2 + usize::from(Reader(rest).u16().unwrap_or(0)),
                7 | 8 | 16 | 19 | 20 => 2,
                15 => 3,
                3 | 4 | 9..=12 | 17 | 18 => 4,
                5 | 6 => {
                    index += 1;
                    8
                }
                _ => return Err(ClassFormatError::ConstantTag(tag)),
            };
            let Some(_) = reader.take(1 + length) else { return Err(Truncated) };
            index += 1;
        }
        Ok(ConstantPool { bytes: &bytes[..bytes.len() - reader.0.len()], offsets })
    }

    /// The entries, as the class file has them.
    pub fn entry_bytes(&self) -> &'a [u8] {
        self.offsets.get(1).map_or(&[], |&first| &self.bytes[first as usize..])
    }

    /// One more than the highest index.
    pub fn count(&self) -> usize {
        self.offsets.len()
    }

    #[inline]
    fn entry(&self, index: CpIndex) -> Option<(u8, Reader<'a>)> {
        let offset = *self.offsets.get(usize::from(index.0)).filter(|&&offset| offset != 0)?;
        let mut reader = Reader(self.bytes.get(offset as usize..)?);
        Some((reader.u8()?, reader))
    }

    pub fn tag(&self, index: CpIndex) -> Option<u8> {
        self.entry(index).map(|(tag, _)| tag)
    }

    #[inline(always)]
    pub fn get(&self, index: CpIndex) -> Option<Constant<'a>> {
        let (tag, mut r) = self.entry(index)?;
        Some(match tag {
            1 => Constant::Utf8(Name(r.u16().and_then(|length| r.take(length.into()))?)),
            3 => Constant::Integer(r.u32()? as i32),
            4 => Constant::Float(f32::from_bits(r.u32()?)),
            5 => Constant::Long(r.u64()? as i64),
            6 => Constant::Double(f64::from_bits(r.u64()?)),
            7 => Constant::Class(r.index()?),
            8 => Constant::String(r.index()?),
            9 => Constant::Field { class: r.index()?, name_and_type: r.index()? },
            10 | 11 => Constant::Method { class: r.index()?, name_and_type: r.index()?, interface: tag == 11 },
            12 => Constant::NameAndType { name: r.index()?, descriptor: r.index()? },
            15 => Constant::MethodHandle { kind: r.u8()?, member: r.index()? },
            16 => Constant::MethodType(r.index()?),
            17 => Constant::Dynamic { bootstrap: r.u16()?, name_and_type: r.index()? },
            18 => Constant::InvokeDynamic { bootstrap: r.u16()?, name_and_type: r.index()? },
            19 => Constant::Module(r.index()?),
            _ => Constant::Package(r.index()?),
        })
    }

    #[inline]
    pub fn utf8(&self, index: CpIndex) -> Name<'a> {
        match self.entry(index) {
            Some((1, mut r)) => Name(r.u16().and_then(|length| r.take(length.into())).unwrap_or_default()),
            _ => Name::default(),
        }
    }

    pub fn class_name(&self, index: CpIndex) -> Name<'a> {
        match self.get(index) {
            Some(Constant::Class(name)) => self.utf8(name),
            _ => Name::default(),
        }
    }

    #[inline]
    pub fn name_and_type(&self, index: CpIndex) -> (Name<'a>, Name<'a>) {
        match self.get(index) {
            Some(Constant::NameAndType { name, descriptor }) => (self.utf8(name), self.utf8(descriptor)),
            _ => Default::default(),
        }
    }

    /// The descriptor of [`Self::member`], for code that is known to be valid.
    #[inline]
    pub fn descriptor_of(&self, member: CpIndex) -> Name<'a> {
        let second = |index| self.entry(index).and_then(|(_, mut r)| r.index().and(r.index())).unwrap_or_default();
        self.utf8(second(second(member)))
    }

    /// The field, method, dynamic constant or call site at `index`.
    #[inline]
    pub fn member(&self, index: CpIndex) -> MemberRef<'a> {
        let (class, name_and_type, interface) = match self.get(index) {
            Some(Constant::Field { class, name_and_type }) => (class, name_and_type, false),
            Some(Constant::Method { class, name_and_type, interface }) => (class, name_and_type, interface),
            Some(Constant::Dynamic { name_and_type, .. } | Constant::InvokeDynamic { name_and_type, .. }) => {
                (CpIndex(0), name_and_type, false)
            }
            _ => return MemberRef::default(),
        };
        let (name, descriptor) = self.name_and_type(name_and_type);
        MemberRef { class, name, descriptor, interface }
    }
}
