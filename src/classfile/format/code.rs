//! The rules for a `Code` attribute and its tables (JVMS 4.7.3, 4.7.12 to 4.7.14).

use super::attributes::{Attribute, Owner};
use super::{Checker, Result, malformed};
use crate::classfile::attributes::LocalVariable;
use crate::classfile::reader::Reader;
use crate::classfile::{Bytecode, ClassFormatError, CpIndex, FieldType};
use smallvec::SmallVec;

impl Checker<'_> {
    pub(super) fn code(&mut self, bytes: &[u8], arguments: usize) -> Result {
        let mut reader = Reader(bytes);
        let code = Bytecode::parse(&mut reader).filter(|_| reader.0.is_empty());
        let code = code.ok_or_else(|| malformed(format_args!("Code segment has wrong length")))?;
        let length = code.bytes.len();
        require!(arguments <= code.max_locals.into(), "Arguments can't fit into locals");
        require!((1..=0xffff).contains(&length), "Invalid method Code length {length}");
        for handler in code.handlers() {
            require!(handler.start < handler.end && handler.end.index() <= length, "Illegal exception table range");
            require!(handler.target.index() < length, "Illegal exception table handler");
            let valid = handler.class.0 == 0 || self.is_class(handler.class);
            require!(valid, "Catch type in exception table has bad constant type");
        }
        let found = self.attributes(Owner::Code(&code), code.attributes)?;
        if self.major >= 49 && found.has(Attribute::LocalVariableTable) {
            self.distinct_locals(&code)?;
        }
        Ok(())
    }

    pub(super) fn line_numbers(&self, code: &Bytecode, table: &[u8]) -> Result {
        let mut starts = Reader(table).list(|row| Some(row.u32()? as usize >> 16));
        require!(starts.all(|start| start < code.bytes.len()), "Invalid pc in LineNumberTable");
        Ok(())
    }

    pub(super) fn locals(&mut self, code: &Bytecode, table: Attribute, bytes: &[u8]) -> Result {
        for row in Reader(bytes).list(LocalVariable::parse) {
            let LocalVariable { start, length, name, descriptor, slot } = row;
            require!(start.index() < code.bytes.len(), "Invalid start_pc {} in {table:?}", start.0);
            require!(row.end() <= code.bytes.len(), "Invalid length {length} in {table:?}");
            require!(self.is_utf8(name), "Name index {} in {table:?} has bad constant type", name.0);
            require!(self.is_utf8(descriptor), "Signature index {} in {table:?} has bad constant type", descriptor.0);
            self.field_name(name)?;
            let mut slots = 1;
            if table == Attribute::LocalVariableTable {
                self.field_descriptor(name, descriptor)?;
                slots = FieldType(self.pool.utf8(descriptor)).erased().slots();
            }
            require!(usize::from(slot) + slots <= code.max_locals.into(), "Invalid index {slot} in {table:?}");
        }
        Ok(())
    }

    /// No variable is listed twice, and each that has a generic type also has a descriptor.
    fn distinct_locals(&self, code: &Bytecode) -> Result {
        let variables = self.sorted_locals(code, "LocalVariableTable")?;
        for generic in self.sorted_locals(code, "LocalVariableTypeTable")? {
            if variables.binary_search(&generic).is_err() {
                let name = self.pool.utf8(CpIndex(generic as u16));
                return Err(ClassFormatError::UnmatchedVariableType(name.text().into()));
            }
        }
        Ok(())
    }

    /// The rows of all tables named `table`, sorted. Each is packed into a `u64` whose low 16 bits are the name's
    /// index.
    fn sorted_locals(&self, code: &Bytecode, table: &str) -> Result<SmallVec<[u64; 32]>> {
        let mut keys = SmallVec::<[u64; 32]>::new();
        for (_, bytes) in code.attributes.iter().filter(|&(name, _)| self.pool.utf8(name) == table) {
            keys.extend(Reader(bytes).list(LocalVariable::parse).map(|row| {
                [row.slot, row.start.0, row.length, row.name.0].iter().fold(0, |key, &part| key << 16 | u64::from(part))
            }));
        }
        keys.sort_unstable();
        for pair in keys.windows(2) {
            let name = CpIndex(pair[0] as u16);
            require!(pair[0] != pair[1], "Duplicated {table} attribute entry for '{}'", self.pool.utf8(name));
        }
        Ok(keys)
    }
}
