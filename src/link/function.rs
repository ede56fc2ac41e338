//! Finds a function in a library's DWARF, and reads its prototype.
//!
//! A wrong answer would end a correct program. So no prototype is returned unless it is certain which function is
//! meant, and its language, its calling convention and the list of its parameters are all understood.

use super::c_type::DwarfType;
use super::prototype::Prototype;
use crate::source::{self, Elf, Entry, SplitUnits, Units};
use gimli::{AttributeValue, DwAt, DwLang, constants as dw};
use object::{Object, ObjectSymbol, SymbolKind};
use std::collections::BTreeMap;
use std::sync::Arc;

const C: [DwLang; 6] =
    [dw::DW_LANG_C, dw::DW_LANG_C89, dw::DW_LANG_C99, dw::DW_LANG_C11, dw::DW_LANG_C17, dw::DW_LANG_C23];
/// The other languages whose DWARF describes parameters as they are really passed. Fortran's, for one, does not.
const LIKE_C: [DwLang; 8] = [
    dw::DW_LANG_C_plus_plus,
    dw::DW_LANG_C_plus_plus_03,
    dw::DW_LANG_C_plus_plus_11,
    dw::DW_LANG_C_plus_plus_14,
    dw::DW_LANG_C_plus_plus_17,
    dw::DW_LANG_C_plus_plus_20,
    dw::DW_LANG_C_plus_plus_23,
    dw::DW_LANG_Rust,
];

/// The prototypes of a library's exported `Java_` functions, by name. Empty without debug information.
pub fn native_methods(library: &Elf) -> BTreeMap<String, Prototype> {
    let symbols = library.file.dynamic_symbols().filter(|it| it.is_definition() && it.kind() == SymbolKind::Text);
    let addresses: BTreeMap<_, _> = symbols.filter_map(|it| Some((it.name().ok()?, it.address()))).collect();
    let units = Units::new(Arc::new(library.separate_debug_file().as_ref().unwrap_or(library).dwarf()));
    let split = SplitUnits::new(&library.path);

    // For each name, the functions that have it: whether each is at the symbol's address, and its prototype.
    let mut by_name = BTreeMap::<String, Vec<(bool, Option<Prototype>)>>::new();
    for entry in units.functions(&split).filter(|entry| !entry.has(dw::DW_AT_declaration)) {
        let Some(function) = Subprogram::of(entry) else { continue };
        let Some(name) = function.symbol().filter(|name| name.starts_with("Java_")) else { continue };
        let Some(&address) = addresses.get(&*name) else { continue };
        // A function that the linker folded into another may have no address, or 0. One with any other address than the
        // symbol's is not the exported function.
        let starts: Vec<_> = function.0[0].starts().filter(|&start| start != 0).collect();
        if starts.is_empty() || starts.contains(&address) {
            by_name.entry(name).or_default().push((!starts.is_empty(), function.prototype()));
        }
    }
    let mut prototypes = BTreeMap::new();
    for (name, mut found) in by_name {
        if found.iter().any(|(has_address, _)| *has_address) {
            found.retain(|(has_address, _)| *has_address);
        }
        found.dedup();
        if let Ok([(_, Some(prototype))]) = <[_; 1]>::try_from(found) {
            prototypes.insert(name, prototype);
        }
    }
    prototypes
}

/// The prototype of the loaded function that starts at `address`.
///
/// Several may start there, as aliases or because their code is the same. In that case this picks the one whose symbol
/// is in `names`, if any.
pub fn at(address: usize, names: &[String]) -> Option<Prototype> {
    source::with_functions_at(address, |symbols, entries| {
        let functions: Vec<_> = entries.into_iter().map(Subprogram::of).collect::<Option<_>>()?;
        if let Some(name) = names.iter().find(|name| symbols.contains(&name.as_str())) {
            let mut named = functions.iter().filter(|function| function.symbol().as_ref() == Some(name));
            return named.next().filter(|_| named.next().is_none())?.prototype();
        }
        let [function] = &functions[..] else { return None };
        function.has_symbols(symbols).then(|| function.prototype())?
    })
}

/// A function's DWARF entry, followed by the entries that it refers to for its attributes: its abstract origin, and its
/// declaration in a class.
struct Subprogram<'a>(Vec<Entry<'a>>);

impl<'a> Subprogram<'a> {
    fn of(mut entry: Entry<'a>) -> Option<Subprogram<'a>> {
        const MAX_CHAIN: usize = 8;
        let mut chain = Vec::new();
        while chain.len() < MAX_CHAIN {
            chain.push(entry.clone());
            match [dw::DW_AT_abstract_origin, dw::DW_AT_specification].into_iter().find(|&link| entry.has(link)) {
                Some(link) => entry = entry.follow(link)?,
                None => return Some(Subprogram(chain)),
            }
        }
        None
    }

    /// The first entry with the attribute.
    fn holder_of(&self, name: DwAt) -> Option<&Entry<'a>> {
        self.0.iter().find(|entry| entry.has(name))
    }

    fn text(&self, name: DwAt) -> Option<String> {
        self.holder_of(name)?.text(name)
    }

    fn linkage_name(&self) -> Option<String> {
        self.text(dw::DW_AT_linkage_name).or_else(|| self.text(dw::DW_AT_MIPS_linkage_name))
    }

    fn symbol(&self) -> Option<String> {
        self.linkage_name().or_else(|| self.text(dw::DW_AT_name))
    }

    /// Whether all of `symbols` are this function's.
    fn has_symbols(&self, symbols: &[&str]) -> bool {
        // GCC leaves out the mangled name of a C++ function that is local to its file.
        if matches!(symbols, [only] if only.starts_with("_Z")) && self.linkage_name().is_none() {
            return true;
        }
        let Some(own) = self.symbol() else { return false };
        // Compilers add suffixes such as `.lto_priv.0`, and linkers add versions.
        let is_suffix = |rest: &str| rest.is_empty() || rest.starts_with(['.', '@']);
        symbols.iter().all(|symbol| symbol.strip_prefix(&own).is_some_and(is_suffix))
    }

    fn prototype(&self) -> Option<Prototype> {
        // With LTO, the unit that holds the code may name another language than the source's. A unit from `dwz` names
        // none.
        let language = self.0.iter().rev().find_map(Entry::language)?;
        let is_c = C.contains(&language);
        // Without a prototype, as in K&R's style, arguments are promoted unless a header says otherwise.
        let is_understood =
            if is_c { self.holder_of(dw::DW_AT_prototyped).is_some() } else { LIKE_C.contains(&language) };
        let convention = self.0.iter().find_map(|entry| entry.value(dw::DW_AT_calling_convention));
        if !is_understood || convention.is_some_and(|it| it != AttributeValue::CallingConvention(dw::DW_CC_normal)) {
            return None;
        }

        let mut parameters = Vec::new();
        let mut is_variadic = false;
        for child in self.0.last()?.children()? {
            match child.tag() {
                // Constructors, destructors and closures have hidden parameters, which are not all listed.
                dw::DW_TAG_formal_parameter if child.has(dw::DW_AT_artificial) => return None,
                dw::DW_TAG_formal_parameter if !child.has(dw::DW_AT_type) => return None,
                dw::DW_TAG_formal_parameter => parameters.push(DwarfType::of(&child, is_c)),
                dw::DW_TAG_GNU_formal_parameter_pack | dw::DW_TAG_GNU_template_parameter_pack => return None,
                dw::DW_TAG_unspecified_parameters => is_variadic = true,
                _ => {}
            }
        }
        // With line tables only (`-g1`), every function appears to have no parameters and no result.
        if !is_c && parameters.is_empty() && self.holder_of(dw::DW_AT_type).is_none() {
            return None;
        }
        let mut result = DwarfType::of(self.holder_of(dw::DW_AT_type).unwrap_or(&self.0[0]), is_c);
        if self.holder_of(dw::DW_AT_noreturn).is_some() {
            result = DwarfType::unknown(&result.spelling);
        }
        Some(Prototype { result, parameters, is_variadic, place: self.0.iter().find_map(Entry::line) })
    }
}
