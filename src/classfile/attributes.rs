//! Attributes (JVMS 4.7), decoded on demand.

use super::reader::Reader;
use super::{Access, Bci, ConstantPool, CpIndex, FieldType, Name, annotations};

/// A counted table of attributes.
#[derive(Clone, Copy, Default)]
pub struct Attributes<'a>(&'a [u8]);

/// A method's `Code` attribute.
#[derive(Clone, Copy)]
pub struct Bytecode<'a> {
    pub max_stack: u16,
    pub max_locals: u16,
    pub bytes: &'a [u8],
    handlers: &'a [u8],
    pub attributes: Attributes<'a>,
}

/// A row of an exception table. `end` is exclusive, and a `class` of 0 catches everything.
#[derive(Clone, Copy, Debug)]
pub struct Handler {
    pub start: Bci,
    pub end: Bci,
    pub target: Bci,
    pub class: CpIndex,
}

/// A row of a `LocalVariableTable` or a `LocalVariableTypeTable`.
#[derive(Clone, Copy)]
pub struct LocalVariable {
    pub start: Bci,
    pub length: u16,
    pub name: CpIndex,
    pub descriptor: CpIndex,
    pub slot: u16,
}

#[derive(Clone, Copy)]
pub struct InnerClass {
    pub inner: CpIndex,
    pub outer: CpIndex,
    pub name: CpIndex,
    pub access: Access,
}

#[derive(Clone, Copy)]
pub struct RecordComponent<'a> {
    pub name: CpIndex,
    pub descriptor: CpIndex,
    pub attributes: Attributes<'a>,
}

impl<'a> Attributes<'a> {
    pub(super) fn parse(reader: &mut Reader<'a>) -> Option<Self> {
        let start = reader.0;
        for _ in 0..reader.u16()? {
            attribute(reader)?;
        }
        Some(Attributes(&start[..start.len() - reader.0.len()]))
    }

    /// Each attribute's name and contents.
    pub fn iter(self) -> impl Iterator<Item = (CpIndex, &'a [u8])> {
        Reader(self.0).list(attribute)
    }

    pub fn find(self, pool: &ConstantPool, name: &str) -> Option<&'a [u8]> {
        self.iter().find(|&(index, _)| pool.utf8(index) == name).map(|(_, bytes)| bytes)
    }

    fn reader(self, pool: &ConstantPool, name: &str) -> Reader<'a> {
        Reader(self.find(pool, name).unwrap_or_default())
    }

    /// The constant in `ConstantValue`, `Signature`, `SourceFile` or `NestHost`.
    pub fn index(self, pool: &ConstantPool, name: &str) -> Option<CpIndex> {
        self.reader(pool, name).index()
    }

    /// The classes in `Exceptions`, `NestMembers` or `PermittedSubclasses`.
    pub fn indices(self, pool: &ConstantPool, name: &str) -> impl Iterator<Item = CpIndex> + use<'a> {
        self.reader(pool, name).list(Reader::index)
    }

    pub fn code(self, pool: &ConstantPool) -> Option<Bytecode<'a>> {
        Bytecode::parse(&mut self.reader(pool, "Code"))
    }

    pub fn inner_classes(self, pool: &ConstantPool) -> impl Iterator<Item = InnerClass> + use<'a> {
        self.reader(pool, "InnerClasses").list(|r| {
            let inner = r.index()?;
            let outer = r.index()?;
            let name = r.index()?;
            Some(InnerClass { inner, outer, name, access: Access::from_bits_retain(r.u16()?) })
        })
    }

    /// The class, and the name and type of the method (or 0).
    pub fn enclosing_method(self, pool: &ConstantPool) -> Option<(CpIndex, CpIndex)> {
        let mut reader = self.reader(pool, "EnclosingMethod");
        Some((reader.index()?, reader.index()?))
    }

    /// Each bootstrap method's handle and arguments.
    pub fn bootstrap_methods(self, pool: &ConstantPool) -> impl Iterator<Item = (CpIndex, Vec<CpIndex>)> + use<'a> {
        self.reader(pool, "BootstrapMethods")
            .list(|r| Some((r.index()?, (0..r.u16()?).map(|_| r.index()).collect::<Option<_>>()?)))
    }

    pub fn record_components(self, pool: &ConstantPool) -> impl Iterator<Item = RecordComponent<'a>> + use<'a> {
        self.reader(pool, "Record").list(|r| {
            Some(RecordComponent { name: r.index()?, descriptor: r.index()?, attributes: Attributes::parse(r)? })
        })
    }

    /// Each parameter's name (or 0) and flags, if the method has the attribute.
    pub fn method_parameters(self, pool: &ConstantPool) -> Option<Vec<(CpIndex, u16)>> {
        let mut reader = self.reader(pool, "MethodParameters");
        (0..reader.u8()?).map(|_| Some((reader.index()?, reader.u16()?))).collect()
    }

    /// The descriptors of the annotations that are visible at run time.
    pub fn annotations<'p>(self, pool: &ConstantPool<'p>) -> impl Iterator<Item = Name<'p>> {
        self.reader(pool, "RuntimeVisibleAnnotations").list(annotations::skip).map(|index| pool.utf8(index))
    }
}

fn attribute<'a>(reader: &mut Reader<'a>) -> Option<(CpIndex, &'a [u8])> {
    let (name, length) = (reader.index()?, reader.u32()?);
    Some((name, reader.take(length as usize)?))
}

impl<'a> Bytecode<'a> {
    pub(super) fn parse(reader: &mut Reader<'a>) -> Option<Self> {
        Some(Bytecode {
            max_stack: reader.u16()?,
            max_locals: reader.u16()?,
            bytes: reader.u32().and_then(|length| reader.take(length as usize))?,
            handlers: reader.u16().and_then(|count| reader.take(8 * usize::from(count)))?,
            attributes: Attributes::parse(reader)?,
        })
    }

    pub fn handlers(&self) -> impl ExactSizeIterator<Item = Handler> + Clone + use<'a> {
        self.handlers.as_chunks::<8>().0.iter().map(|row| {
            let [start, end, target, class] = [0, 2, 4, 6].map(|at| u16::from_be_bytes([row[at], row[at + 1]]));
            Handler { start: Bci(start), end: Bci(end), target: Bci(target), class: CpIndex(class) }
        })
    }

    /// The rows of the `LineNumberTable`s: where each line's code starts, and its number.
    pub fn lines(&self, pool: &ConstantPool) -> impl Iterator<Item = (u16, u16)> {
        let tables = self.attributes.iter().filter(|&(name, _)| pool.utf8(name) == "LineNumberTable");
        tables.flat_map(|(_, table)| Reader(table).list(|r| Some((r.u16()?, r.u16()?))))
    }

    /// The source line of the instruction at `bci`.
    pub fn line(&self, pool: &ConstantPool, bci: Bci) -> Option<u16> {
        let mut best = None;
        for (start, line) in self.lines(pool) {
            if start == bci.0 {
                return Some(line);
            }
            if start < bci.0 && best.is_none_or(|(before, _)| start >= before) {
                best = Some((start, line));
            }
        }
        best.map(|(_, line)| line)
    }

    /// The name and type that the source gave the local variable in `slot` at `bci`.
    pub fn local_variable<'p>(
        &self,
        pool: &ConstantPool<'p>,
        slot: u16,
        bci: Bci,
    ) -> Option<(Name<'p>, FieldType<'p>)> {
        let row =
            self.local_variables(pool).find(|row| row.slot == slot && row.start <= bci && bci.index() < row.end())?;
        Some((pool.utf8(row.name), FieldType(pool.utf8(row.descriptor))))
    }

    pub fn local_variables(&self, pool: &ConstantPool) -> impl Iterator<Item = LocalVariable> {
        self.variables_in(pool, "LocalVariableTable")
    }

    /// The variables that have a generic signature, which is in place of their descriptor.
    pub fn generic_variables(&self, pool: &ConstantPool) -> impl Iterator<Item = LocalVariable> {
        self.variables_in(pool, "LocalVariableTypeTable")
    }

    fn variables_in(&self, pool: &ConstantPool, attribute: &str) -> impl Iterator<Item = LocalVariable> {
        let tables = self.attributes.iter().filter(move |&(name, _)| pool.utf8(name) == attribute);
        tables.flat_map(|(_, table)| Reader(table).list(LocalVariable::parse))
    }
}

impl LocalVariable {
    pub(super) fn parse(reader: &mut Reader) -> Option<Self> {
        Some(LocalVariable {
            start: Bci(reader.u16()?),
            length: reader.u16()?,
            name: reader.index()?,
            descriptor: reader.index()?,
            slot: reader.u16()?,
        })
    }

    pub fn end(&self) -> usize {
        self.start.index() + usize::from(self.length)
    }
}

impl Handler {
    pub fn covers(&self, bci: Bci) -> bool {
        self.start <= bci && bci < self.end
    }
}
