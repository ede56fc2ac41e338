//! Checking one argument by its declared type, and the values that C stores in bulk.

use super::call::{Arguments, Call};
use super::references::Ticket;
use crate::classfile::{Name, Syntax, Type, is_modified_utf8};
use crate::heap::{ObjRef, Reach};
use crate::metadata::ClassRef;
use crate::mirror::{known_classes, string};
use crate::native::jni::declaration::{CType, Declaration};
use crate::options::Rule;
use jni_sys::JNINativeMethod;
use std::ffi::{CStr, c_char};

known_classes! {
    THROWABLE = "java/lang/Throwable";
    CLASS_LOADER = "java/lang/ClassLoader";
    EXECUTABLE = "java/lang/reflect/Executable";
    FIELD = "java/lang/reflect/Field";
}

/// The most local references that HotSpot promises.
const MAX_LOCALS: i32 = 1 << 16;
/// The class file version whose rule for modified UTF-8 applies to JNI's strings.
const CLASS_VERSION: u16 = 61;

impl CType {
    #[inline(always)]
    fn accepts(self, object: ObjRef) -> bool {
        match self {
            CType::Class => object.mirrored().is_some(),
            CType::ThrowableClass => {
                object.mirrored().zip(THROWABLE.if_loaded()).is_some_and(|(class, all)| class.is_subtype_of(all))
            }
            CType::Throwable => THROWABLE.is_instance(object),
            CType::String => string::STRING.is_instance(object),
            CType::MaybeLoader => CLASS_LOADER.is_instance(object),
            CType::ReflectedMethod => EXECUTABLE.is_instance(object),
            CType::ReflectedField => FIELD.is_instance(object),
            CType::AnyArray => object.class().is_array(),
            CType::PrimitiveArray => object.class().element_type().is_some_and(|ty| ty != Type::Reference),
            CType::Array(ty) => object.class().element_type() == Some(ty),
            _ => true,
        }
    }

    fn description(self) -> String {
        String::from(match self {
            CType::Class => "a class",
            CType::ThrowableClass => "a subclass of Throwable",
            CType::Throwable => "a Throwable",
            CType::String => "a String",
            CType::MaybeLoader => "a ClassLoader",
            CType::ReflectedMethod => "a Method or a Constructor",
            CType::ReflectedField => "a Field",
            CType::AnyArray => "an array",
            CType::PrimitiveArray => "an array of primitives",
            CType::Array(Type::Reference) => "an array of objects",
            CType::Array(ty) => return format!("an array of {}", ty.keyword()),
            CType::MethodId => "a method ID",
            CType::FieldId => "a field ID",
            CType::Values => "an array of arguments",
            CType::Text | CType::Name(_) => "a name",
            CType::Out | CType::Buffer(_) | CType::Pointer => "memory",
            _ => "an object",
        })
    }
}

/// `a java.lang.String`, or `the class demo.Main`.
pub fn describe(object: ObjRef) -> String {
    let name = object.class().source_name();
    match object.mirrored() {
        Some(class) => format!("the class {}", class.source_name()),
        None if name.starts_with(['a', 'e', 'i', 'o', 'A', 'E', 'I', 'O']) => format!("an {name}"),
        None => format!("a {name}"),
    }
}

impl Call<'_> {
    /// Checks an argument, and returns the value to pass to the plain function. `None` if the call must be skipped.
    #[inline(always)]
    pub fn check_argument(&mut self, function: &Declaration, index: usize, raw: &Arguments) -> Option<u64> {
        let Some(&ty) = function.parameters.get(index) else { return Some(0) };
        let bits = raw[index];
        match ty {
            CType::MaybeObject => return Some(self.resolve(bits)?.bits()),
            CType::Anything => return Some(self.try_resolve(bits).unwrap_or_default().bits()),
            CType::MaybeLoader | CType::MaybeText | CType::MaybeClassName if bits == 0 => {}
            CType::Object
            | CType::Class
            | CType::ThrowableClass
            | CType::Throwable
            | CType::String
            | CType::MaybeLoader
            | CType::ReflectedMethod
            | CType::ReflectedField
            | CType::AnyArray
            | CType::PrimitiveArray
            | CType::Array(_) => return self.check_object(ty, bits),
            CType::Text | CType::MaybeText => self.check_text(bits, None)?,
            CType::Name(syntax) => self.check_text(bits, Some(syntax))?,
            CType::MaybeClassName => self.check_text(bits, Some(Syntax::ClassName))?,
            CType::Size if (bits as i32) < 0 => self.report_size("a negative length", (bits as i32).into()),
            CType::Capacity if !(0..=MAX_LOCALS).contains(&(bits as i32)) => {
                self.report_size("a capacity that is not from 0 to 65536", (bits as i32).into());
            }
            CType::Out if bits == 0 => self.report_null(ty)?,
            CType::Buffer(count) if bits == 0 && raw[count] as i32 > 0 => self.report_null(ty)?,
            _ => {}
        }
        Some(bits)
    }

    /// Checks a reference against `ty`, and returns its plain handle. If the rule against null is allowed, null is
    /// passed on, and the plain function throws.
    #[inline(always)]
    pub fn check_object(&mut self, ty: CType, bits: u64) -> Option<u64> {
        let plain = self.resolve(bits)?;
        match plain.get(self.thread) {
            Some(object) if ty.accepts(object) => Some(plain.bits()),
            object => self.report_object(ty, bits, object).then_some(0),
        }
    }

    /// Reports a reference that is null, cleared or of the wrong type. Returns true in the first two cases.
    #[cold]
    #[inline(never)]
    fn report_object(&self, ty: CType, bits: u64, object: Option<ObjRef>) -> bool {
        let created = Ticket::of(bits).filter(|ticket| ticket.reach() == Some(Reach::Weak)).and_then(Ticket::site);
        match object {
            Some(object) => self.report(Rule::WrongObjectType, |it| {
                it.saying(format!("{} {}, where it takes {}", self.given(), describe(object), ty.description()))
            }),
            None if bits == 0 => _ = self.report_null(ty),
            None => self.report(Rule::ClearedWeak, |it| {
                let message = format!("{} a weak reference whose object has been collected", self.given());
                it.saying(message).labelled("used").after("created", created)
            }),
        }
        object.is_none()
    }

    /// Always returns `None`, so that the caller can skip the call with `?`.
    #[cold]
    #[inline(never)]
    pub fn report_null(&self, ty: CType) -> Option<()> {
        let describe = || format!("{} NULL, where it takes {}", self.given(), ty.description());
        self.report(Rule::NullArgument, |it| it.saying(describe()));
        None
    }

    #[cold]
    #[inline(never)]
    fn report_size(&self, what: &str, size: i64) {
        self.report(Rule::BadSize, |it| it.saying(format!("{} {what}: {size}", self.given())));
    }

    #[inline(never)]
    fn check_text(&self, address: u64, syntax: Option<Syntax>) -> Option<()> {
        const SHOWN: usize = 60;
        if address == 0 {
            return self.report_null(CType::Text);
        }
        // SAFETY: JNI has C pass a C string.
        let text = unsafe { CStr::from_ptr(address as *const c_char) }.to_bytes();
        let quoted = |text: &[u8]| {
            format!(
                "\"{}\"{}",
                text[..text.len().min(SHOWN)].escape_ascii(),
                if text.len() > SHOWN { "..." } else { "" }
            )
        };
        if !text.is_ascii() && !is_modified_utf8(text, CLASS_VERSION) {
            self.report(Rule::InvalidUtf8, |it| {
                it.saying(format!("{} text that is not modified UTF-8: {}", self.given(), quoted(text)))
            });
        } else if let Some(syntax) = syntax.filter(|syntax| !syntax.allows(Name(text))) {
            let what = if syntax == Syntax::ClassName { "class name" } else { "descriptor" };
            self.report(Rule::BadName, |it| {
                it.saying(format!("{} a malformed {what}: {}", self.given(), quoted(text)))
            });
        }
        Some(())
    }

    pub fn check_registrations(&self, entries: u64, count: i32) -> Option<()> {
        (0..usize::try_from(count).unwrap_or(0)).try_for_each(|index| {
            // SAFETY: JNI has C pass that many entries.
            let entry = unsafe { (entries as *const JNINativeMethod).add(index).read() };
            self.check_text(entry.name.addr() as u64, None)?;
            self.check_text(entry.signature.addr() as u64, Some(Syntax::MethodDescriptor))
        })
    }

    pub fn check_memory(&self, address: u64, capacity: i64) {
        if !(0..=i32::MAX.into()).contains(&capacity) {
            self.report_size("a capacity that is not from 0 to 2147483647", capacity);
        } else if address == 0 && capacity > 0 {
            self.report_null(CType::Pointer);
        }
    }

    pub fn check_initial_element(&self, class: u64, element: u64) {
        let class: Option<ClassRef> = self.object(class).and_then(ObjRef::mirrored);
        if let Some((class, element)) = class.zip(self.object(element)).filter(|(class, it)| !it.is_instance_of(class))
        {
            self.report(Rule::WrongArgumentType, |it| {
                it.saying(format!("{} {} for an array of {}", self.given(), describe(element), class.source_name()))
            });
        }
    }

    pub fn check_boolean_region(&self, [array, start, count, buffer]: Arguments) {
        let array = self.object(array).and_then(ObjRef::array::<u8>);
        if count as i32 > 0 && array.is_some_and(|array| array.range(start as i32, count as i32).is_some()) {
            // SAFETY: JNI has C pass that many values.
            self.check_booleans(unsafe { std::slice::from_raw_parts(buffer as *const u8, count as u32 as usize) });
        }
    }

    pub fn check_booleans(&self, values: &[u8]) {
        if let Some(&greatest) = values.iter().max() {
            self.check_range(Type::Boolean, greatest.into());
        }
    }

    /// Checks that `value`, which C has passed as a `ty`, is in that type's range.
    #[inline(always)]
    pub fn check_range(&self, ty: Type, value: i32) {
        let fits = match ty {
            Type::Boolean => matches!(value, 0 | 1),
            Type::Byte => i8::try_from(value).is_ok(),
            Type::Char => u16::try_from(value).is_ok(),
            Type::Short => i16::try_from(value).is_ok(),
            _ => true,
        };
        if !fits {
            self.report(Rule::BadBoolean, |it| it.saying(format!("{} {value} as a j{}", self.given(), ty.keyword())));
        }
    }
}
