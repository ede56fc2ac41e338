//! Formats values, methods and calls as text.

use crate::classfile::Type;
use crate::heap::ObjRef;
use crate::metadata::Method;
use crate::mirror::string::{self, STRING};
use crate::thread::Thread;
use crate::trace::{Crossing, Datum, JniCall};

/// How many characters of a string are shown.
const MAX_CHARACTERS: usize = 60;

/// Escapes what a terminal would act on, and what would reorder the line.
pub fn printable(text: &str) -> String {
    let mut out = String::with_capacity(text.len() + 1);
    for c in text.chars() {
        match c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            true => out.extend(c.escape_default()),
            false => out.push(c),
        }
    }
    out
}

pub fn quoted(text: &str) -> String {
    match text.char_indices().nth(MAX_CHARACTERS) {
        Some((end, _)) => format!("{:?}...", &text[..end]),
        None => format!("{text:?}"),
    }
}

/// `Main.calc`.
pub fn method_name(method: &Method) -> String {
    format!("{}.{}", method.holder(), method.name())
}

pub fn thread_name(thread: &Thread) -> String {
    thread.java_thread().map(crate::mirror::thread::label_of).unwrap_or_default()
}

/// As Java source would have it. `bits` are a register's.
pub fn primitive(ty: Type, bits: u64) -> String {
    match ty {
        Type::Boolean => (bits as u8 != 0).to_string(),
        Type::Char => char::from_u32((bits as u16).into())
            .map_or_else(|| format!("'\\u{:04x}'", bits as u16), |c| format!("{c:?}")),
        Type::Long => format!("{}L", bits as i64),
        Type::Float => match f32::from_bits(bits as u32) {
            value if value.is_finite() => format!("{value:?}f"),
            value => format!("{value:?}"),
        },
        Type::Double => format!("{:?}", f64::from_bits(bits)),
        _ => (bits as i32).to_string(),
    }
}

/// `"text"`, `Main.class`, `int[3]` or `java.util.Date`.
pub fn object(object: ObjRef) -> String {
    if let Some(text) = STRING.is_instance(object).then(|| string::constructed_text(object)).flatten() {
        return quoted(&text.slice(0..2 * MAX_CHARACTERS + 2).unwrap_or(text).to_string());
    }
    let name = object.class().source_name();
    match (object.mirrored(), object.length()) {
        (Some(class), _) => format!("{}.class", class.source_name()),
        (_, Some(length)) => name.replacen("[]", &format!("[{length}]"), 1),
        _ => name,
    }
}

pub fn datum(datum: Datum) -> String {
    match datum {
        Datum::Nothing => "void".into(),
        Datum::Primitive(ty, bits) => primitive(ty, bits),
        Datum::Object(found) => found.map_or_else(|| "null".into(), object),
        Datum::Stale(bits) => format!("<dead reference {bits:#x}>"),
        Datum::Method(method) => method_name(method),
        Datum::Field(field) => format!("{}.{}", field.holder(), field.name),
        Datum::Text(text) => quoted(&crate::classfile::Name(&text.0[..text.0.len().min(8 * MAX_CHARACTERS)]).text()),
        Datum::Pointer(0) => "NULL".into(),
        Datum::Pointer(address) => format!("{address:#x}"),
    }
}

/// `(a, b)`, for before the call.
pub fn arguments(thread: &Thread, call: &JniCall) -> String {
    list(&call.arguments(thread))
}

pub fn list(data: &[Datum]) -> String {
    format!("({})", data.iter().copied().map(datum).collect::<Vec<_>>().join(", "))
}

/// The native method, or the function of a downcall.
pub fn crossing_name(crossing: &Crossing) -> String {
    let function = || crossing.site.place().symbol.clone().unwrap_or_else(|| crossing.site.place().to_string());
    if crossing.downcall.is_some() { function() } else { method_name(crossing.method) }
}

/// `= 5`, and the exception if one is pending. Empty if there is neither.
pub fn outcome(thread: &Thread, result: Datum) -> String {
    let value = (!matches!(result, Datum::Nothing)).then(|| format!("= {}", datum(result)));
    let pending = thread.pending_exception().map(|exception| format!("with {} pending", exception.class()));
    value.into_iter().chain(pending).collect::<Vec<_>>().join(" ")
}
