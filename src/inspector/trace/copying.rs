//! How many bytes a JNI call copies between the heap and C.

use crate::classfile::Type;
use crate::heap::ObjRef;
use crate::mirror::Text;
use crate::mirror::string::{self, STRING};
use crate::native::jni::declaration::{CType, Lent, Role};
use crate::thread::Thread;
use crate::trace::{Datum, JniCall};
use jni_sys::JNI_ABORT;

/// An argument that is an `int`.
pub fn number(thread: &Thread, call: &JniCall, index: usize) -> i32 {
    if let Datum::Primitive(_, bits) = call.argument(thread, index) { bits as i32 } else { 0 }
}

/// What the call is about to copy, if it succeeds.
pub fn bytes(thread: &Thread, call: &JniCall) -> usize {
    let object = || if let Datum::Object(object) = call.argument(thread, 0) { object } else { None };
    let text = || object().filter(|&it| STRING.is_instance(it)).and_then(string::constructed_text);
    let elements = |array: ObjRef| Some(array.length()? * array.class().element_type()?.bytes());
    let count = |index| usize::try_from(number(thread, call, index)).ok();
    let copied = match (call.function.role, call.function.parameters) {
        (Role::Release(Lent::Elements), _) if number(thread, call, 2) == JNI_ABORT => None,
        (Role::Lend(Lent::Elements) | Role::Release(Lent::Elements), _) => object().and_then(elements),
        (Role::Lend(Lent::Chars), _) => text().map(|text| 2 * text.len()),
        (Role::Lend(Lent::UtfChars), _) => text().map(Text::encoded_len),
        (Role::Lend(Lent::CriticalChars), _) => {
            text().filter(|it| matches!(it, Text::Latin1(_))).map(|it| 2 * it.len())
        }
        (_, &[CType::Array(ty), .., CType::Buffer(index)]) => count(index).map(|count| count * ty.bytes()),
        (_, &[CType::String, .., CType::Buffer(_)]) => count(1).zip(count(2)).and_then(|(start, count)| {
            let part = text()?.slice(start..start + count)?;
            Some(if call.function.name.contains("UTF") { part.encoded_len() } else { 2 * count })
        }),
        (_, &[CType::Buffer(index), CType::Size]) => count(index).map(|count| count * Type::Char.bytes()),
        (_, &[CType::MaybeText]) => {
            if let Datum::Text(text) = call.argument(thread, 0) {
                Some(text.0.len())
            } else {
                None
            }
        }
        _ => None,
    };
    copied.unwrap_or(0)
}
