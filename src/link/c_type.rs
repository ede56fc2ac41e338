//! A parameter's or a result's type in DWARF, and how a call passes it.

use crate::source::Entry;
use gimli::{AttributeValue, constants as dw};

#[derive(PartialEq)]
pub struct DwarfType {
    /// As the source has it.
    pub spelling: String,
    pub shape: PassingClass,
    /// The name from `jni.h`, if it is a reference.
    pub(super) reference: Option<String>,
    /// The size of a C struct or union that is passed word by word.
    aggregate: Option<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum PassingClass {
    Void,
    /// Of 1, 2, 4 or 8 bytes.
    Integer(usize),
    /// Of 4 or 8 bytes.
    Float(usize),
    Pointer,
    /// Anything else, such as a wrapper in Rust or C++, a vector or a complex number. It is taken on trust.
    Other,
}

const REFERENCES: &str = "jobject jclass jstring jthrowable jweak jarray jobjectArray jbooleanArray jbyteArray \
                          jcharArray jshortArray jintArray jlongArray jfloatArray jdoubleArray";

/// Damaged DWARF may have cycles, so a type that is nested more deeply is not understood.
const MAX_DEPTH: usize = 32;
/// A struct with more members than this, nested ones included, is not understood either.
const MAX_MEMBERS: usize = 4096;

impl DwarfType {
    pub(super) fn unknown(spelling: &str) -> DwarfType {
        DwarfType::plain(spelling.to_owned(), PassingClass::Other)
    }

    fn plain(spelling: String, shape: PassingClass) -> DwarfType {
        DwarfType { spelling, shape, reference: None, aggregate: None }
    }

    /// The type of `user`, which is a parameter or a function. Only C is known to pass a struct by value: C++ passes
    /// many through a hidden pointer.
    pub(super) fn of(user: &Entry, is_c: bool) -> DwarfType {
        DwarfType::at_depth(user, is_c, 0)
    }

    fn at_depth(user: &Entry, is_c: bool, depth: usize) -> DwarfType {
        if !user.has(dw::DW_AT_type) {
            return DwarfType::plain("void".into(), PassingClass::Void);
        }
        let Some(entry) = type_of(user).filter(|_| depth < MAX_DEPTH) else { return DwarfType::unknown("?") };
        let name = entry.text(dw::DW_AT_name).unwrap_or_default();
        let inner = || DwarfType::at_depth(&entry, is_c, depth + 1);
        match entry.tag() {
            dw::DW_TAG_typedef => {
                let inner = inner();
                let is_jni = REFERENCES.split(' ').any(|known| known == name);
                DwarfType {
                    reference: if is_jni { Some(name.clone()) } else { inner.reference },
                    spelling: name,
                    ..inner
                }
            }
            dw::DW_TAG_const_type | dw::DW_TAG_volatile_type | dw::DW_TAG_restrict_type => inner(),
            tag @ (dw::DW_TAG_structure_type | dw::DW_TAG_union_type) if is_c => {
                let keyword = if tag == dw::DW_TAG_union_type { "union" } else { "struct" };
                let is_plain = natural_alignment(&entry, 0, &mut 0).is_some();
                let aggregate = entry.number(dw::DW_AT_byte_size).filter(|_| is_plain);
                DwarfType { aggregate, ..DwarfType::unknown(format!("{keyword} {name}").trim_end()) }
            }
            _ => match scalar_shape(&entry) {
                // Rust names its pointer types.
                PassingClass::Pointer if name.is_empty() => {
                    DwarfType::plain(inner().spelling + " *", PassingClass::Pointer)
                }
                shape => DwarfType::plain(name, shape),
            },
        }
    }

    /// How many words a call takes to pass it, if that is known.
    pub fn words(&self) -> Option<usize> {
        match self.shape {
            PassingClass::Void => Some(0),
            PassingClass::Integer(_) | PassingClass::Float(_) | PassingClass::Pointer => Some(1),
            PassingClass::Other => self.aggregate.map(|bytes| bytes.div_ceil(8)),
        }
    }
}

/// The type entry of `user`. If that is only a stub for a type in a type unit, this follows it to the definition.
fn type_of<'a>(user: &Entry<'a>) -> Option<Entry<'a>> {
    let entry = user.follow(dw::DW_AT_type)?;
    if entry.has(dw::DW_AT_signature) { entry.follow(dw::DW_AT_signature) } else { Some(entry) }
}

fn scalar_shape(entry: &Entry) -> PassingClass {
    const INTEGERS: [dw::DwAte; 6] = [
        dw::DW_ATE_signed,
        dw::DW_ATE_unsigned,
        dw::DW_ATE_signed_char,
        dw::DW_ATE_unsigned_char,
        dw::DW_ATE_boolean,
        dw::DW_ATE_UTF,
    ];
    let is_encoded_as = |encoding| entry.value(dw::DW_AT_encoding) == Some(AttributeValue::Encoding(encoding));
    match (entry.tag(), entry.number(dw::DW_AT_byte_size)) {
        (dw::DW_TAG_pointer_type | dw::DW_TAG_reference_type | dw::DW_TAG_rvalue_reference_type, None | Some(8)) => {
            PassingClass::Pointer
        }
        (dw::DW_TAG_enumeration_type, Some(size @ (1 | 2 | 4 | 8))) => PassingClass::Integer(size),
        (dw::DW_TAG_base_type, Some(size @ (1 | 2 | 4 | 8))) if INTEGERS.into_iter().any(is_encoded_as) => {
            PassingClass::Integer(size)
        }
        (dw::DW_TAG_base_type, Some(size @ (4 | 8))) if is_encoded_as(dw::DW_ATE_float) => PassingClass::Float(size),
        _ => PassingClass::Other,
    }
}

/// `None` unless the type is made of integers, floats and pointers that are aligned as usual. The calling convention
/// has other rules for the rest: packed and over-aligned structs, and those with a vector or a `long double`.
fn natural_alignment(entry: &Entry, depth: usize, members_seen: &mut usize) -> Option<usize> {
    if depth > MAX_DEPTH || entry.has(dw::DW_AT_alignment) || entry.has(dw::DW_AT_GNU_vector) {
        return None;
    }
    match entry.tag() {
        dw::DW_TAG_typedef
        | dw::DW_TAG_const_type
        | dw::DW_TAG_volatile_type
        | dw::DW_TAG_restrict_type
        | dw::DW_TAG_array_type
        | dw::DW_TAG_member => natural_alignment(&type_of(entry)?, depth + 1, members_seen),
        dw::DW_TAG_structure_type | dw::DW_TAG_union_type if !entry.has(dw::DW_AT_declaration) => {
            let mut widest = 1;
            for member in entry.children()?.iter().filter(|child| child.tag() == dw::DW_TAG_member) {
                *members_seen += 1;
                if *members_seen > MAX_MEMBERS {
                    return None;
                }
                let alignment = natural_alignment(member, depth + 1, members_seen)?;
                // Bit fields and the members of a union have no `DW_AT_data_member_location`.
                if !member.number(dw::DW_AT_data_member_location).unwrap_or(0).is_multiple_of(alignment) {
                    return None;
                }
                widest = widest.max(alignment);
            }
            Some(widest)
        }
        _ => match scalar_shape(entry) {
            PassingClass::Integer(size) | PassingClass::Float(size) => Some(size),
            PassingClass::Pointer => Some(8),
            PassingClass::Void | PassingClass::Other => None,
        },
    }
}
