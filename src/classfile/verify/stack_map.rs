//! Reading a `StackMapTable` (JVMS 4.7.4).

use super::{Fault, Marks, Result, Value, Verifier};
use crate::classfile::reader::Reader;
use crate::classfile::{Bci, Constant, CpIndex};
use std::ops::Range;

/// A method's declared frames.
#[derive(Default)]
pub struct StackMap {
    /// In the order of the code.
    entries: Vec<FrameEntry>,
    /// A frame shares its local variables with the one before, where it can.
    locals: Vec<Value>,
    stacks: Vec<Value>,
}

struct FrameEntry {
    bci: Bci,
    locals: Range<usize>,
    stack: Range<usize>,
    this_uninitialized: bool,
}

#[derive(Clone, Copy)]
pub struct DeclaredFrame<'m> {
    pub bci: Bci,
    pub locals: &'m [Value],
    pub stack: &'m [Value],
    pub this_uninitialized: bool,
}

impl StackMap {
    pub fn frames(&self) -> impl Iterator<Item = DeclaredFrame<'_>> {
        self.entries.iter().map(|entry| self.declared(entry))
    }

    pub fn at(&self, bci: Bci) -> Option<DeclaredFrame<'_>> {
        Some(self.declared(&self.entries[self.entries.binary_search_by_key(&bci, |entry| entry.bci).ok()?]))
    }

    fn declared(&self, entry: &FrameEntry) -> DeclaredFrame<'_> {
        let (locals, stack) = (&self.locals[entry.locals.clone()], &self.stacks[entry.stack.clone()]);
        DeclaredFrame { bci: entry.bci, locals, stack, this_uninitialized: entry.this_uninitialized }
    }
}

fn truncated() -> Fault {
    Fault::unreadable("access beyond the end of attribute")
}

fn bad_size() -> Fault {
    Fault::format(format_args!("StackMapTable format error: bad type array size"))
}

impl Verifier<'_, '_> {
    /// Fills `map`, starting from the frame on entry.
    pub(super) fn read_stack_map(&mut self, map: &mut StackMap) -> Result {
        map.entries.clear();
        let table = self.code.attributes.find(self.pool, "StackMapTable").filter(|table| !table.is_empty());
        let Some(mut reader) = table.map(Reader) else { return Ok(()) };
        map.stacks.clear();
        map.locals.clone_from(&self.frame.locals);
        let mut locals = 0..map.locals.len();
        let mut this_uninitialized = self.frame.this_uninitialized;
        let mut earliest = 0;
        for _ in 0..reader.u16().ok_or_else(truncated)? {
            let kind = reader.u8().ok_or_else(truncated)?;
            let delta = if kind < 128 { (kind % 64).into() } else { reader.u16().ok_or_else(truncated)? };
            let before = locals.clone();
            let base = map.stacks.len();
            match kind {
                0..64 | 251 => {}
                64..128 | 247 => self.read_types(&mut reader, 1, &mut map.stacks)?,
                128..247 => return Err(Fault::unreadable("reserved frame type")),
                248..251 => {
                    for _ in kind..251 {
                        let last = map.locals[locals.clone()].last().ok_or_else(bad_size)?;
                        locals.end -= 1 + usize::from(*last == Value::High);
                    }
                }
                252..255 => {
                    if locals.end != map.locals.len() {
                        self.types.budget.keep(locals.len())?;
                        locals.start = map.locals.len();
                        map.locals.extend_from_within(before.clone());
                    }
                    self.read_types(&mut reader, (kind - 251).into(), &mut map.locals)?;
                    locals.end = map.locals.len();
                }
                255 => {
                    locals.start = map.locals.len();
                    for slots in [&mut map.locals, &mut map.stacks] {
                        let count = reader.u16().ok_or_else(truncated)?;
                        self.read_types(&mut reader, count, slots)?;
                    }
                    locals.end = map.locals.len();
                }
            }
            let stack = base..map.stacks.len();
            if locals.len() > self.code.max_locals.into() || stack.len() > self.code.max_stack.into() {
                return Err(bad_size());
            }
            if locals != before {
                self.types.budget.spend(locals.len())?;
                this_uninitialized = map.locals[locals.clone()].contains(&Value::UninitializedThis);
            }
            let offset = earliest + usize::from(delta);
            require!(self.is_instruction(offset), "StackMapTable error: bad offset");
            map.entries.push(FrameEntry { bci: Bci(offset as u16), locals: locals.clone(), stack, this_uninitialized });
            earliest = offset + 1;
        }
        if reader.0.is_empty() { Ok(()) } else { Err(Fault::unreadable("wrong attribute size")) }
    }

    fn read_types(&mut self, reader: &mut Reader, count: u16, slots: &mut Vec<Value>) -> Result {
        use Value::*;
        for _ in 0..count {
            let value = match reader.u8().ok_or_else(truncated)? {
                tag @ 0..7 => [Top, Int, Float, Double, Long, Null, UninitializedThis][usize::from(tag)],
                7 => match reader.u16().map(CpIndex).ok_or_else(truncated)? {
                    class if matches!(self.pool.get(class), Some(Constant::Class(_))) => self.types.class(class)?,
                    _ => return Err(Fault::unreadable("bad class index")),
                },
                8 => match reader.u16().ok_or_else(truncated)? {
                    new if self.marked(new.into(), Marks::NEW) => Uninitialized(Bci(new)),
                    _ => {
                        return Err(Fault::format(format_args!(
                            "StackMapTable format error: bad offset for Uninitialized"
                        )));
                    }
                },
                _ => return Err(Fault::unreadable("bad verification type")),
            };
            slots.extend(value.slots());
        }
        Ok(())
    }
}
