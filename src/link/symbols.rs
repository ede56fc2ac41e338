//! The C names of native methods (JNI specification, "Resolving Native Method Names").
#![forbid(unsafe_code)]

use crate::classfile::{MethodDescriptor, Name};
use std::io::Write;

/// The short name, then the one with the parameter types.
pub fn names(class: Name, method: Name, descriptor: MethodDescriptor) -> impl Iterator<Item = Vec<u8>> + use<> {
    let short = mangle(class).zip(mangle(method)).map(|(class, method)| [b"Java_", &class[..], b"_", &method].concat());
    let parameters: Vec<u8> = descriptor.parameters().flat_map(|parameter| parameter.0.0).copied().collect();
    let long = short
        .as_ref()
        .zip(mangle(Name(&parameters)))
        .map(|(short, parameters)| [short, &b"__"[..], &parameters].concat());
    short.into_iter().chain(long)
}

/// `None` if a part starts with a digit that would read as an escape.
fn mangle(name: Name) -> Option<Vec<u8>> {
    let mut out = Vec::with_capacity(name.0.len() + 4);
    let mut starts_part = true;
    for unit in name.text().encode_utf16() {
        match u8::try_from(unit).unwrap_or(0xff) {
            b'0'..=b'3' if starts_part => return None,
            byte if byte.is_ascii_alphanumeric() => out.push(byte),
            b'/' => out.push(b'_'),
            b'_' => out.extend(b"_1"),
            b';' => out.extend(b"_2"),
            b'[' => out.extend(b"_3"),
            _ => write!(out, "_0{unit:04x}").ok()?,
        }
        starts_part = unit == u16::from(b'/');
    }
    Some(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(class: &str, method: &str, descriptor: &str, expected: &[&str]) {
        let names = names(class.into(), method.into(), MethodDescriptor(descriptor.into()));
        assert_eq!(names.map(|name| String::from_utf8(name).unwrap()).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn escapes() {
        check("p/A$B", "é_f", "([ILp/C;)V", &["Java_p_A_00024B__000e9_1f", "Java_p_A_00024B__000e9_1f___3ILp_C_2"]);
    }

    #[test]
    fn a_name_that_reads_as_an_escape_has_no_symbol() {
        check("p/1A", "f", "()V", &[]);
        check("p/A", "f", "(Lp/2B;)V", &["Java_p_A_f"]);
    }
}
