//! Linking a concatenation of strings as `StringConcatFactory` would, without running it.
//!
//! A site calls an intrinsic, `join`, with its values and then its recipe. If Java has to convert some of the values to
//! strings, it calls a generated method `concat`, which does that and then calls `join`. Sites with the same erased
//! parameter types share one class with these methods.

use super::constants::{self, accessible_class};
use super::{Hidden, Origin, define, initialize};
use crate::classfile::{Access, Body, ClassWriter, Constant, CpIndex, FieldType, MethodDescriptor, Name, Type};
use crate::metadata::{ClassVersion, LinkedSite, Loader, MethodRef};
use crate::thread::{Thread, Throws};
use parking_lot::Mutex;
use std::collections::BTreeMap;

pub const BOOTSTRAP: [&str; 3] = [
    "java/lang/invoke/StringConcatFactory",
    "makeConcatWithConstants",
    "(Ljava/lang/invoke/MethodHandles$Lookup;Ljava/lang/String;Ljava/lang/invoke/MethodType;Ljava/lang/String;\
     [Ljava/lang/Object;)Ljava/lang/invoke/CallSite;",
];

/// The recipe's tags for an argument and for a further constant.
pub const VALUE: u8 = 1;
const CONSTANT: u8 = 2;
/// The JDK's limit.
const MAX_SLOTS: usize = 200;

const STRING: &str = "Ljava/lang/String;";
const OBJECT: &str = "Ljava/lang/Object;";

/// `site` is the `invokedynamic`'s constant. `None` leaves it to the JDK.
pub fn link(thread: &mut Thread, from: ClassVersion, site: CpIndex, statics: &[CpIndex]) -> Throws<Option<LinkedSite>> {
    static SHAPES: Mutex<BTreeMap<Vec<&str>, MethodRef>> = Mutex::new(BTreeMap::new());
    let pool = from.pool();
    let &[recipe] = statics else { return Ok(None) };
    let descriptor = MethodDescriptor(pool.member(site).descriptor);
    let Some(Constant::String(text)) = pool.get(recipe) else { return Ok(None) };
    let count = |mark: u8| memchr::memchr_iter(mark, pool.utf8(text).0).count();
    if descriptor.result().0 != STRING
        || descriptor.parameter_slots() > MAX_SLOTS
        || count(VALUE) != descriptor.parameters().count()
        || count(CONSTANT) != 0
    {
        return Ok(None);
    }
    for ty in descriptor.parameters().filter(|ty| ty.0 != STRING) {
        accessible_class(thread, from, ty)?;
    }
    let shape: Vec<_> = descriptor.parameters().map(erase).collect();
    let known = SHAPES.lock().get(&shape).copied();
    let method = match known {
        Some(method) => method,
        None => make(thread, &shape).map(|method| *SHAPES.lock().entry(shape).or_insert(method))?,
    };
    Ok(Some(LinkedSite { method, appendix: Some(constants::root(thread, from, recipe)?) }))
}

fn erase(ty: FieldType) -> &'static str {
    match ty.erased() {
        Type::Boolean => "Z",
        Type::Char => "C",
        Type::Byte | Type::Short | Type::Int => "I",
        Type::Long => "J",
        Type::Float => "F",
        Type::Double => "D",
        _ if ty.0 == STRING => STRING,
        _ => OBJECT,
    }
}

fn make(thread: &mut Thread, shape: &[&str]) -> Throws<MethodRef> {
    const NAME: &str = "java/lang/String$$Join";
    let describe = |types: &[&str]| format!("({}{STRING}){STRING}", types.concat());
    let converter = |ty: &str| match ty {
        OBJECT => Some(("java/lang/StringConcatHelper", "stringOf")),
        "F" | "D" => Some(("java/lang/String", "valueOf")),
        _ => None,
    };
    let joined: Vec<_> = shape.iter().map(|&ty| converter(ty).map_or(ty, |_| STRING)).collect();
    let mut writer = ClassWriter::new(NAME.into(), None);
    writer.method(Access::STATIC | Access::NATIVE, "join".into(), Name::new(&describe(&joined)), None);
    if joined != shape {
        let mut body = Body::default();
        let mut slot = 0;
        for &ty in shape.iter().chain([&STRING]) {
            body.load(Type::of(ty.as_bytes()[0]), &mut slot);
            if let Some((class, name)) = converter(ty) {
                body.with("invokestatic", writer.method_named(class, name, &format!("({ty}){STRING}")));
            }
        }
        body.with("invokestatic", writer.method_of(writer.this(), false, "join".into(), Name::new(&describe(&joined))));
        let body = Some((body.emit_return(Type::Reference), slot));
        writer.method(Access::STATIC, "concat".into(), Name::new(&describe(shape)), body);
    }
    let hidden = Some(Hidden { is_strong: true, is_privileged: true, nest_host: None, class_data: None });
    let origin = Origin { hidden, is_generated: true, ..Origin::new(Loader::boot(), Some(NAME.into())) };
    let class = define(thread, writer.finish().into(), origin)?;
    initialize(thread, class)?;
    Ok(class.methods.last().expect("it has at least `join`"))
}
