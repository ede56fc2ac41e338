//! The prototypes of a library's `Java_` functions, from its DWARF, and whether they suit their methods.

use super::{Declaration, Finding, Level};
use crate::classfile::{FieldType, Name, Type};
use crate::native::source::{self, Elf, Line, Reader};
use gimli::{AttributeValue, DebuggingInformationEntry, Dwarf, Unit, constants as dw};
use std::collections::BTreeMap;

pub struct Prototype {
    pub result: CType,
    pub parameters: Vec<CType>,
    pub is_variadic: bool,
    place: Option<Line>,
}

pub struct CType {
    /// As the source has it.
    pub spelling: String,
    pub shape: Shape,
    /// The name from `jni.h`, if it is a reference.
    reference: Option<String>,
    /// The size of a struct or a union of C's.
    aggregate: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    Void,
    Integer(usize),
    Float(usize),
    Pointer,
    /// Such as a wrapper in Rust or C++. It is taken on trust.
    Other,
}

type Entry = DebuggingInformationEntry<Reader>;

/// Empty without debug information.
pub fn read(library: &Elf) -> BTreeMap<String, Prototype> {
    let dwarf = library.separate_debug_file().as_ref().unwrap_or(library).dwarf();
    let (mut headers, mut found) = (dwarf.units(), BTreeMap::new());
    while let Ok(Some(header)) = headers.next() {
        let Ok(unit) = dwarf.unit(header) else { continue };
        let (source, mut entries) = (Source { dwarf: &dwarf, unit: &unit }, unit.entries());
        while let Ok(Some(entry)) = entries.next_dfs() {
            if entry.tag() == dw::DW_TAG_subprogram && entry.attr_value(dw::DW_AT_declaration).is_none() {
                let name = source.name(entry).filter(|name| name.starts_with("Java_"));
                found.extend(
                    name.and_then(|name| Some((name, source.prototype(entry).filter(Prototype::could_be_jni)?))),
                );
            }
        }
    }
    found
}

/// That of the loaded function that starts at `address`, whatever its name.
pub fn at(address: usize) -> Option<Prototype> {
    source::with_unit(address, |unit, address| {
        let (source, mut entries, mut found) =
            (Source { dwarf: unit.dwarf, unit: unit.unit }, unit.entries(), Vec::new());
        while let Ok(Some(entry)) = entries.next_dfs() {
            if let Some(mut ranges) =
                Some(entry).filter(|it| it.tag() == dw::DW_TAG_subprogram).and_then(|it| unit.die_ranges(it).ok())
                && std::iter::from_fn(|| ranges.next().ok()?).any(|range| range.begin == address)
            {
                found.push(entry.clone());
            }
        }
        // A linker may fold functions whose code is the same.
        let [function] = &found[..] else { return None };
        // A function that is inlined somewhere, or that is a member in C++, is described by another entry.
        let follow = |entry: &Entry, link| match entry.attr_value(link) {
            None => Some(entry.clone()),
            Some(AttributeValue::UnitRef(offset)) => unit.entry(offset).ok(),
            Some(_) => None,
        };
        source.prototype(&follow(&follow(function, dw::DW_AT_abstract_origin)?, dw::DW_AT_specification)?)
    })
}

struct Source<'a> {
    dwarf: &'a Dwarf<Reader>,
    unit: &'a Unit<Reader>,
}

impl Source<'_> {
    fn text(&self, value: AttributeValue<Reader>) -> Option<String> {
        Some(self.dwarf.attr_string(self.unit, value).ok()?.to_string_lossy().into_owned())
    }

    fn name(&self, entry: &Entry) -> Option<String> {
        self.text(entry.attr_value(dw::DW_AT_name)?)
    }

    fn prototype(&self, function: &Entry) -> Option<Prototype> {
        let mut tree = self.unit.entries_tree(Some(function.offset())).ok()?;
        let (mut children, mut parameters) = (tree.root().ok()?.children(), Vec::new());
        let mut is_variadic = false;
        while let Some(child) = children.next().ok()? {
            match child.entry().tag() {
                dw::DW_TAG_formal_parameter => parameters.push(self.type_of(child.entry(), 0)),
                dw::DW_TAG_unspecified_parameters => is_variadic = true,
                _ => {}
            }
        }
        let is_prototyped = function.attr_value(dw::DW_AT_prototyped).is_some();
        // A function in the style of K&R is passed a `float` as a `double`.
        for parameter in parameters.iter_mut().filter(|it| it.shape == Shape::Float(4) && !is_prototyped && self.is_c())
        {
            parameter.shape = Shape::Float(8);
        }
        // Debug information of lines alone shows every function as taking nothing.
        (!parameters.is_empty() || is_prototyped).then(|| Prototype {
            result: self.type_of(function, 0),
            parameters,
            is_variadic,
            place: self.place(function),
        })
    }

    fn place(&self, function: &Entry) -> Option<Line> {
        let AttributeValue::FileIndex(index) = function.attr_value(dw::DW_AT_decl_file)? else { return None };
        let file = self.text(self.unit.line_program.as_ref()?.header().file(index)?.path_name())?.into();
        Some(Line { file, number: function.attr_value(dw::DW_AT_decl_line)?.udata_value()? as u32 })
    }

    fn type_of(&self, user: &Entry, depth: usize) -> CType {
        let plain =
            |spelling: &str, shape| CType { spelling: spelling.to_owned(), shape, reference: None, aggregate: None };
        let entry = match user.attr_value(dw::DW_AT_type) {
            None => return plain("void", Shape::Void),
            Some(AttributeValue::UnitRef(offset)) if depth < 32 => self.unit.entry(offset).ok(),
            Some(_) => None,
        };
        let Some(entry) = entry else { return plain("?", Shape::Other) };
        let (name, inner) = (self.name(&entry).unwrap_or_default(), || self.type_of(&entry, depth + 1));
        let size = entry.attr_value(dw::DW_AT_byte_size).and_then(|size| size.udata_value()).unwrap_or(0) as usize;
        match entry.tag() {
            dw::DW_TAG_typedef => {
                let (inner, is_jni) = (inner(), REFERENCES.split(' ').any(|known| known == name));
                CType { reference: if is_jni { Some(name.clone()) } else { inner.reference }, spelling: name, ..inner }
            }
            dw::DW_TAG_const_type | dw::DW_TAG_volatile_type | dw::DW_TAG_restrict_type => inner(),
            dw::DW_TAG_pointer_type | dw::DW_TAG_reference_type => plain(&(inner().spelling + " *"), Shape::Pointer),
            dw::DW_TAG_base_type | dw::DW_TAG_enumeration_type => {
                let is_float = entry.attr_value(dw::DW_AT_encoding) == Some(AttributeValue::Encoding(dw::DW_ATE_float));
                plain(&name, if is_float { Shape::Float(size) } else { Shape::Integer(size) })
            }
            tag @ (dw::DW_TAG_structure_type | dw::DW_TAG_union_type) if self.is_c() => {
                let keyword = if tag == dw::DW_TAG_union_type { "union" } else { "struct" };
                CType { aggregate: Some(size), ..plain(format!("{keyword} {name}").trim_end(), Shape::Other) }
            }
            _ => plain(&name, Shape::Other),
        }
    }

    /// Other languages may pass a struct by its address.
    fn is_c(&self) -> bool {
        let language =
            self.unit.entries().next_dfs().ok().flatten().and_then(|root| root.attr_value(dw::DW_AT_language));
        let all = [dw::DW_LANG_C, dw::DW_LANG_C89, dw::DW_LANG_C99, dw::DW_LANG_C11, dw::DW_LANG_C17];
        matches!(language, Some(AttributeValue::Language(language)) if all.contains(&language))
    }
}

const REFERENCES: &str = "jobject jclass jstring jthrowable jweak jarray jobjectArray jbooleanArray jbyteArray \
                          jcharArray jshortArray jintArray jlongArray jfloatArray jdoubleArray";

/// The name that `javac -h` gives a type.
pub fn c_name(java: FieldType) -> String {
    match (java.erased(), java.component().map(FieldType::erased)) {
        (Type::Void, _) => "void".to_owned(),
        (_, Some(component)) => format!("j{}Array", component.keyword()),
        _ if java.0 == "Ljava/lang/String;" => "jstring".to_owned(),
        _ if java.0 == "Ljava/lang/Class;" => "jclass".to_owned(),
        (other, _) => format!("j{}", other.keyword()),
    }
}

impl CType {
    /// How many words a call takes to pass it, if that is known.
    pub fn words(&self) -> Option<usize> {
        match self.shape {
            Shape::Void => Some(0),
            Shape::Integer(..=8) | Shape::Float(..=8) | Shape::Pointer => Some(1),
            _ => self.aggregate.map(|bytes| bytes.div_ceil(8)),
        }
    }

    /// An error where a value would be garbled, and a warning where it gets through all the same.
    fn against(&self, java: FieldType, is_result: bool) -> Option<Level> {
        let (wanted, bytes) = (c_name(java), java.erased().bytes());
        match (self.shape, java.erased()) {
            (Shape::Other, _) | (Shape::Void, Type::Void) => None,
            (_, Type::Void) => Some(Level::Warning),
            (Shape::Pointer, Type::Reference) => match self.reference.as_deref() {
                Some("jobject" | "jweak") => None,
                Some("jarray") if java.dimensions() > 0 => None,
                Some(name) => (name != wanted && wanted != "jobject").then_some(Level::Error),
                None => (self.spelling == "char *").then_some(Level::Error),
            },
            // A pointer in a `long` is everyday practice.
            (Shape::Pointer, Type::Long) if self.reference.is_none() => None,
            (Shape::Float(size), Type::Float | Type::Double) if size == bytes => None,
            (Shape::Integer(_), Type::Float | Type::Double | Type::Reference) => Some(Level::Error),
            (Shape::Integer(size), _) if size == bytes => None,
            (Shape::Integer(size), _) if size > bytes && (is_result || size == 4) => Some(Level::Warning),
            _ => Some(Level::Error),
        }
    }
}

impl Prototype {
    /// Whether it can be compared with a native method's.
    pub fn could_be_jni(&self) -> bool {
        !self.is_variadic && !self.parameters.is_empty()
    }

    pub fn compare(&self, method: &Declaration) -> Option<Finding> {
        let receiver = FieldType(Name::new(if method.is_static { "Ljava/lang/Class;" } else { "Ljava/lang/Object;" }));
        let java: Vec<_> = [receiver].into_iter().chain(method.descriptor().parameters()).collect();
        let (env, rest) = self.parameters.split_first()?;
        let mut faults = Vec::new();
        if env.reference.is_some() || !matches!(env.shape, Shape::Pointer | Shape::Other) {
            faults.push((Level::Error, format!("parameter 1 is {}, not JNIEnv *", env.spelling)));
        }
        for (number, (c, &java)) in (2..).zip(rest.iter().zip(&java)) {
            let level = c.against(java, false);
            faults.extend(level.map(|it| (it, format!("parameter {number} is {}, not {}", c.spelling, c_name(java)))));
        }
        if rest.len() != java.len() {
            // Nothing is lost if C leaves out only a receiver that it does not use.
            let level = if rest.is_empty() && java.len() == 1 { Level::Warning } else { Level::Error };
            faults.push((level, format!("it takes {} parameters, not {}", rest.len() + 1, java.len() + 1)));
        }
        let result = method.descriptor().result();
        let level = self.result.against(result, true);
        faults.extend(level.map(|it| (it, format!("it returns {}, not {}", self.result.spelling, c_name(result)))));

        let (level, fault) = faults.into_iter().min_by_key(|(level, _)| *level)?;
        let wanted: Vec<_> = java.into_iter().map(c_name).collect();
        let found: Vec<_> = self.parameters.iter().map(|parameter| &*parameter.spelling).collect();
        let place = self.place.as_ref().map(|place| format!(", at {place}")).unwrap_or_default();
        let finding = Finding::new(level, "wrong-prototype", format!("the function of {method} disagrees: {fault}"))
            .detail("wanted", format!("{} (JNIEnv *, {})", c_name(result), wanted.join(", ")))
            .detail("found", format!("{} ({}){place}", self.result.spelling, found.join(", ")));
        Some(finding.help("include the header that javac -h writes, and the C compiler checks this"))
    }
}
