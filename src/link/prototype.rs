//! The prototype of a C function, and whether it suits a `native` method, as `sunda link` judges that.

use super::c_type::{DwarfType, PassingClass};
use super::{LinkFinding, NativeMethod, Severity};
use crate::classfile::{FieldType, Name, Type};
use crate::source::Line;

#[derive(PartialEq)]
pub struct Prototype {
    pub result: DwarfType,
    pub parameters: Vec<DwarfType>,
    pub is_variadic: bool,
    pub(super) place: Option<Line>,
}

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

impl DwarfType {
    /// Compares this C type with a Java type. A mismatch is an error if it garbles the value, and otherwise a warning.
    fn mismatch_level(&self, java: FieldType, is_result: bool) -> Option<Severity> {
        let wanted = c_name(java);
        let bytes = java.erased().bytes();
        match (self.shape, java.erased()) {
            (PassingClass::Other, _) | (PassingClass::Void, Type::Void) => None,
            (_, Type::Void) => Some(Severity::Warning),
            (PassingClass::Pointer, Type::Reference) => match self.reference.as_deref() {
                Some("jobject" | "jweak") => None,
                Some("jarray") if java.dimensions() > 0 => None,
                Some(name) => (name != wanted && wanted != "jobject").then_some(Severity::Error),
                None => (self.spelling == "char *").then_some(Severity::Error),
            },
            // A pointer in a `long` is everyday practice.
            (PassingClass::Pointer, Type::Long) if self.reference.is_none() => None,
            (PassingClass::Float(size), Type::Float | Type::Double) if size == bytes => None,
            (PassingClass::Integer(8), Type::Reference) => Some(Severity::Warning),
            (PassingClass::Integer(_), Type::Float | Type::Double | Type::Reference) => Some(Severity::Error),
            (PassingClass::Integer(size), _) if size == bytes => None,
            (PassingClass::Integer(size), _) if size > bytes && (is_result || size == 4) => Some(Severity::Warning),
            _ => Some(Severity::Error),
        }
    }
}

impl Prototype {
    /// Whether it can be compared with that of a native method with `count` parameters.
    pub fn is_comparable(&self, count: usize) -> bool {
        // A parameter of an unknown type may stand for zero or several Java values, so the counts must then match.
        let is_understood = self.parameters.iter().all(|parameter| parameter.shape != PassingClass::Other);
        // The `JNIEnv` and the receiver come first.
        !self.is_variadic && !self.parameters.is_empty() && (is_understood || self.parameters.len() == count + 2)
    }

    pub fn compare(&self, method: &NativeMethod) -> Option<LinkFinding> {
        let receiver = FieldType(Name::new(if method.is_static { "Ljava/lang/Class;" } else { "Ljava/lang/Object;" }));
        let java: Vec<_> = [receiver].into_iter().chain(method.descriptor().parameters()).collect();
        let (env, rest) = self.parameters.split_first()?;
        let mut faults = Vec::new();
        if env.reference.is_some() || !matches!(env.shape, PassingClass::Pointer | PassingClass::Other) {
            let level = if env.shape == PassingClass::Integer(8) { Severity::Warning } else { Severity::Error };
            faults.push((level, format!("parameter 1 is {}, not JNIEnv *", env.spelling)));
        }
        for (number, (c, &java)) in (2..).zip(rest.iter().zip(&java)) {
            if let Some(level) = c.mismatch_level(java, false) {
                faults.push((level, format!("parameter {number} is {}, not {}", c.spelling, c_name(java))));
            }
        }
        if rest.len() != java.len() {
            // It is harmless for C to omit only an unused receiver.
            let level = if rest.is_empty() && java.len() == 1 { Severity::Warning } else { Severity::Error };
            faults.push((level, format!("it takes {} parameters, not {}", rest.len() + 1, java.len() + 1)));
        }
        let result = method.descriptor().result();
        if let Some(level) = self.result.mismatch_level(result, true) {
            faults.push((level, format!("it returns {}, not {}", self.result.spelling, c_name(result))));
        }

        let (level, fault) = faults.into_iter().min_by_key(|(level, _)| *level)?;
        let wanted: Vec<_> = java.into_iter().map(c_name).collect();
        let found: Vec<_> = self.parameters.iter().map(|parameter| &*parameter.spelling).collect();
        let place = self.place.as_ref().map(|place| format!(", at {place}")).unwrap_or_default();
        let finding =
            LinkFinding::new(level, "wrong-prototype", format!("the function of {method} disagrees: {fault}"))
                .detail("wanted", format!("{} (JNIEnv *, {})", c_name(result), wanted.join(", ")))
                .detail("found", format!("{} ({}){place}", self.result.spelling, found.join(", ")));
        Some(finding.help("include the header that javac -h writes, and the C compiler checks this"))
    }
}
