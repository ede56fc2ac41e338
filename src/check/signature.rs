//! Whether a C function, by its DWARF, has the prototype of the native method that it is bound to.

use super::site::{Owner, Site};
use crate::classfile::{FieldType, Name, Type};
use crate::link::c_type::PassingClass;
use crate::link::function;
use crate::link::prototype::{Prototype, c_name};
use crate::link::symbols;
use crate::metadata::MethodRef;
use crate::options::Rule;

/// The rule that `start`'s function breaks, and the message. `None` also without debug information.
pub fn compare(method: MethodRef, start: &Site) -> Option<(Rule, String)> {
    if start.owner != Owner::Library {
        return None;
    }
    let names = symbols::names(method.holder().name, method.name(), method.descriptor());
    let names: Vec<_> = names.map(|name| Name(&name).to_string()).collect();
    let found = function::at(start.address, &names)?;
    if !found.is_comparable(method.descriptor().parameters().count()) {
        return None;
    }
    let receiver = FieldType(Name::new(if method.is_static() { "Ljava/lang/Class;" } else { "Ljava/lang/Object;" }));
    let parameters: Vec<_> = [receiver].into_iter().chain(method.descriptor().parameters()).collect();
    let result = method.descriptor().result();
    let (rule, fault) = faults(&found, &parameters, result).min_by_key(|(rule, _)| *rule != Rule::SignatureMismatch)?;
    let name = start.place().symbol.as_deref().unwrap_or("the function");
    let wanted: Vec<_> = parameters.into_iter().map(c_name).collect();
    Some((rule, format!("{name} {fault}, but Java calls it as {} (JNIEnv *, {})", c_name(result), wanted.join(", "))))
}

fn faults(found: &Prototype, parameters: &[FieldType], result: FieldType) -> impl Iterator<Item = (Rule, String)> {
    let taken = found.parameters.get(1..).unwrap_or_default();
    let mut faults = Vec::new();
    if taken.len() == parameters.len() {
        for (number, (c, java)) in (2..).zip(taken.iter().zip(parameters)) {
            if let Some(rule) = disagreement(c.shape, java.erased()) {
                faults.push((rule, format!("takes {} as parameter {number}", c.spelling)));
            }
        }
    } else {
        // Floating-point values have registers of their own, so leaving out another parameter does not shift them.
        let floats = taken.iter().filter(|c| matches!(c.shape, PassingClass::Float(_))).count();
        let has_too_many = floats > parameters.iter().filter(|java| is_float(java.erased())).count();
        let rule = if has_too_many { Rule::SignatureMismatch } else { Rule::SignatureDrift };
        let spellings: Vec<_> = found.parameters.iter().map(|c| &*c.spelling).collect();
        faults.push((rule, format!("takes ({})", spellings.join(", "))));
    }
    let rule = disagreement(found.result.shape, result.erased());
    faults.into_iter().chain(rule.map(|rule| (rule, format!("returns {}", found.result.spelling))))
}

fn is_float(ty: Type) -> bool {
    matches!(ty, Type::Float | Type::Double)
}

fn disagreement(c: PassingClass, java: Type) -> Option<Rule> {
    match (c, java) {
        // A pointer in a `long` is everyday practice.
        (PassingClass::Other, _)
        | (PassingClass::Void, Type::Void)
        | (PassingClass::Pointer, Type::Reference | Type::Long) => None,
        (_, Type::Void) => Some(Rule::SignatureDrift),
        (PassingClass::Void, _) => Some(Rule::SignatureMismatch),
        _ if matches!(c, PassingClass::Float(_)) != is_float(java) => Some(Rule::SignatureMismatch),
        (PassingClass::Integer(8), Type::Reference) => None,
        (PassingClass::Integer(bytes) | PassingClass::Float(bytes), _)
            if bytes == java.bytes() && java != Type::Reference =>
        {
            None
        }
        _ => Some(Rule::SignatureDrift),
    }
}
