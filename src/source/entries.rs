//! The entries of a library's DWARF, and the references between them.
//!
//! A reference may lead to another unit (with LTO), to a type unit, or to the file that `dwz` makes. Units are parsed
//! when they are first needed.
#![forbid(unsafe_code)]

use super::Line;
use super::elf::Reader;
use super::split::SplitUnits;
use addr2line::SplitDwarfLoad;
use gimli::{
    AttributeValue, DebugInfoOffset, DebugTypeSignature, DebuggingInformationEntry, DwAt, DwLang, DwTag, Dwarf, Unit,
    UnitHeader, UnitOffset, UnitType, constants as dw,
};
use rustc_hash::FxHashMap;
use std::cell::OnceCell;
use std::ops::Range;
use std::sync::Arc;

/// The units of one file.
pub struct Units {
    dwarf: Arc<Dwarf<Reader>>,
    /// The sections that have the line tables. For a split DWARF file, these are the library's own.
    lines: Arc<Dwarf<Reader>>,
    /// The units of `.debug_info` in order, followed by those of `.debug_types`.
    slots: Vec<UnitSlot>,
    /// How many of `slots` are in `.debug_info`.
    in_info: usize,
    /// Each type unit's slot, and the type in it.
    types: FxHashMap<DebugTypeSignature, (usize, UnitOffset)>,
    supplement: Option<Box<Units>>,
    /// The address ranges of each unit's code, with the unit's index in `slots`.
    code: OnceCell<Vec<(Range<u64>, usize)>>,
}

struct UnitSlot {
    header: UnitHeader<Reader>,
    unit: OnceCell<Option<Box<Unit<Reader>>>>,
    /// For a skeleton unit: the file that has its entries.
    split: OnceCell<Option<Box<Units>>>,
}

#[derive(Clone)]
pub struct Entry<'a> {
    file: &'a Units,
    unit: &'a Unit<Reader>,
    raw: DebuggingInformationEntry<Reader>,
}

impl Units {
    pub fn new(dwarf: Arc<Dwarf<Reader>>) -> Units {
        let (mut info, mut type_units) = (dwarf.units(), dwarf.type_units());
        let mut headers: Vec<_> = std::iter::from_fn(|| info.next().ok()?).collect();
        let in_info = headers.len();
        headers.extend(std::iter::from_fn(|| type_units.next().ok()?));
        let mut types = FxHashMap::default();
        for (index, header) in headers.iter().enumerate() {
            if let UnitType::Type { type_signature, type_offset }
            | UnitType::SplitType { type_signature, type_offset } = header.type_()
            {
                types.insert(type_signature, (index, type_offset));
            }
        }
        let slot = |header| UnitSlot { header, unit: OnceCell::new(), split: OnceCell::new() };
        let supplement = dwarf.sup.clone().map(|dwarf| Box::new(Units::new(dwarf)));
        let slots = headers.into_iter().map(slot).collect();
        Units { lines: dwarf.clone(), dwarf, slots, in_info, types, supplement, code: OnceCell::new() }
    }

    /// The entry of every function, declarations included.
    pub fn functions<'a>(&'a self, split: &'a SplitUnits) -> impl Iterator<Item = Entry<'a>> {
        (0..self.in_info).flat_map(|index| self.functions_of(index, split))
    }

    /// The functions that start at `address`. There are several if the linker has folded them into one.
    pub fn functions_at<'a>(&'a self, address: u64, split: &'a SplitUnits) -> Vec<Entry<'a>> {
        let code = self.code.get_or_init(|| (0..self.in_info).flat_map(|index| self.code_of(index)).collect());
        let mut slots: Vec<_> = code.iter().filter(|(range, _)| range.contains(&address)).map(|it| it.1).collect();
        slots.dedup();
        let functions = slots.into_iter().flat_map(|index| self.functions_of(index, split));
        functions.filter(|function| function.starts().any(|start| start == address)).collect()
    }

    /// The unit is not kept, since most are never needed again.
    fn code_of(&self, index: usize) -> impl Iterator<Item = (Range<u64>, usize)> {
        let unit = self.dwarf.unit(self.slots[index].header);
        let mut ranges = unit.and_then(|unit| self.dwarf.unit_ranges(&unit)).ok();
        std::iter::from_fn(move || ranges.as_mut()?.next().ok()?).map(move |range| (range.begin..range.end, index))
    }

    fn functions_of<'a>(&'a self, index: usize, split: &SplitUnits) -> impl Iterator<Item = Entry<'a>> + use<'a> {
        let (file, index) = self.split_file(index, split).map_or((self, index), |file| (file, 0));
        file.unit(index).into_iter().flat_map(move |unit| {
            let mut entries = unit.entries();
            std::iter::from_fn(move || {
                loop {
                    let raw = entries.next_dfs().ok()??;
                    if raw.tag() == dw::DW_TAG_subprogram {
                        return Some(Entry { file, unit, raw: raw.clone() });
                    }
                }
            })
        })
    }

    fn unit(&self, index: usize) -> Option<&Unit<Reader>> {
        let slot = self.slots.get(index)?;
        slot.unit.get_or_init(|| self.dwarf.unit(slot.header).ok().map(Box::new)).as_deref()
    }

    fn split_file(&self, index: usize, split: &SplitUnits) -> Option<&Units> {
        let load = || {
            let skeleton = self.unit(index)?;
            let mut file = Units::new(split.load(&SplitDwarfLoad {
                dwo_id: skeleton.dwo_id?,
                comp_dir: skeleton.comp_dir,
                path: skeleton.dwo_name().ok()?.and_then(|name| self.dwarf.attr_string(skeleton, name).ok()),
                parent: self.dwarf.clone(),
            })?);
            file.lines = self.dwarf.clone();
            let first = file.slots.first()?;
            let mut unit = file.dwarf.unit(first.header).ok()?;
            unit.copy_relocated_attributes(skeleton);
            unit.line_program = skeleton.line_program.clone();
            first.unit.get_or_init(|| Some(Box::new(unit)));
            Some(Box::new(file))
        };
        self.slots[index].split.get_or_init(load).as_deref()
    }

    fn entry(&self, index: usize, offset: UnitOffset) -> Option<Entry<'_>> {
        let unit = self.unit(index)?;
        Some(Entry { file: self, unit, raw: unit.entry(offset).ok()? })
    }

    fn entry_in_section(&self, offset: DebugInfoOffset) -> Option<Entry<'_>> {
        let index = self.slots[..self.in_info].partition_point(|it| it.header.offset().0 <= offset.0).checked_sub(1)?;
        self.entry(index, offset.to_unit_offset(&self.slots[index].header)?)
    }
}

impl<'a> Entry<'a> {
    pub fn tag(&self) -> DwTag {
        self.raw.tag()
    }

    pub fn value(&self, name: DwAt) -> Option<AttributeValue<Reader>> {
        self.raw.attr_value(name)
    }

    /// Whether the attribute is there, and is not a flag that is false.
    pub fn has(&self, name: DwAt) -> bool {
        self.value(name).is_some_and(|value| value != AttributeValue::Flag(false))
    }

    pub fn number(&self, name: DwAt) -> Option<usize> {
        self.value(name)?.udata_value()?.try_into().ok()
    }

    pub fn text(&self, name: DwAt) -> Option<String> {
        Some(self.file.dwarf.attr_string(self.unit, self.value(name)?).ok()?.to_string_lossy().into_owned())
    }

    /// The entry that an attribute refers to.
    pub fn follow(&self, name: DwAt) -> Option<Entry<'a>> {
        match self.value(name)? {
            AttributeValue::UnitRef(offset) => Some(Entry { raw: self.unit.entry(offset).ok()?, ..*self }),
            AttributeValue::DebugInfoRef(offset) => self.file.entry_in_section(offset),
            AttributeValue::DebugInfoRefSup(offset) => self.file.supplement.as_ref()?.entry_in_section(offset),
            AttributeValue::DebugTypesRef(signature) => {
                let &(index, offset) = self.file.types.get(&signature)?;
                self.file.entry(index, offset)
            }
            _ => None,
        }
    }

    /// `None` if any of them is damaged.
    pub fn children(&self) -> Option<Vec<Entry<'a>>> {
        let mut tree = self.unit.entries_tree(Some(self.raw.offset())).ok()?;
        let mut nodes = tree.root().ok()?.children();
        let mut children = Vec::new();
        while let Some(node) = nodes.next().ok()? {
            children.push(Entry { raw: node.entry().clone(), ..*self });
        }
        Some(children)
    }

    /// The start of each piece of a function's code.
    pub fn starts(&self) -> impl Iterator<Item = u64> {
        let mut ranges = self.file.dwarf.die_ranges(self.unit, &self.raw).ok();
        std::iter::from_fn(move || ranges.as_mut()?.next().ok()?).map(|range| range.begin)
    }

    /// The source language of the entry's unit.
    pub fn language(&self) -> Option<DwLang> {
        match self.unit.entries().next_dfs().ok()??.attr_value(dw::DW_AT_language)? {
            AttributeValue::Language(language) => Some(language),
            _ => None,
        }
    }

    /// Where the source declares it.
    pub fn line(&self) -> Option<Line> {
        let AttributeValue::FileIndex(index) = self.value(dw::DW_AT_decl_file)? else { return None };
        let name = self.unit.line_program.as_ref()?.header().file(index)?.path_name();
        let file = self.file.lines.attr_line_string(name).ok()?.to_string_lossy().into_owned().into();
        Some(Line { file, number: self.number(dw::DW_AT_decl_line)?.try_into().ok()? })
    }
}
