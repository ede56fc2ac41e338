//! From the names that users write to classes, methods and fields.
#![forbid(unsafe_code)]

mod overload;

pub use overload::{Role, RustSignature, Signature};

use super::Error;
use super::error::{Attempt, invalid};
use crate::classfile::{Access, Name, Type};
use crate::metadata::{ClassRef, FieldRef, LoaderRef, MethodRef};
use crate::method_area::find;
use crate::method_area::near_miss;
use crate::mirror::{class as mirrors, known_methods};
use crate::thread::{Exception, Thread, Throws};
use smallvec::SmallVec;
use std::sync::OnceLock;

known_methods! { "java/lang/ClassLoader" { SYSTEM_LOADER = "getSystemClassLoader" "()Ljava/lang/ClassLoader;"; } }

pub type Methods = SmallVec<[MethodRef; 8]>;

/// The loader of the class path.
pub fn system_loader(thread: &mut Thread) -> Throws<LoaderRef> {
    static LOADER: OnceLock<LoaderRef> = OnceLock::new();
    if let Some(loader) = LOADER.get() {
        return Ok(loader);
    }
    let object = SYSTEM_LOADER.call(thread, &[])?.object();
    Ok(LOADER.get_or_init(|| mirrors::loader_of(object.map(|object| object.get(thread)))))
}

/// `java.lang.String` as class files spell it.
pub fn internal_name(name: &str) -> SmallVec<[u8; 64]> {
    simd_cesu8::mutf8::encode(name).iter().map(|&byte| if byte == b'.' { b'/' } else { byte }).collect()
}

/// The class, primitive type or array type of that name, if the system loader has it.
pub fn find_class(thread: &mut Thread, name: &str) -> Throws<Option<ClassRef>> {
    let element = name.trim_end_matches("[]");
    let class = match Type::PRIMITIVES.into_iter().find(|&ty| ty != Type::Void && ty.keyword() == element) {
        Some(ty) => Some(mirrors::primitive(ty)),
        None => {
            let loader = system_loader(thread)?;
            find(thread, loader, Name(&internal_name(element)))
                .or_else(|thrown| thread.catch_only(thrown, Exception::ClassNotFound).map(|_| None))?
        }
    };
    let mut dimensions = 0..(name.len() - element.len()) / 2;
    class.map(|class| dimensions.try_fold(class, |class, _| mirrors::array_class(thread, class))).transpose()
}

pub fn class(thread: &mut Thread, name: &str) -> Attempt<ClassRef> {
    find_class(thread, name)?.ok_or_else(|| {
        let near_miss = thread.blocking(|| near_miss::class(name).or_else(|| near_miss::in_java_package(name)));
        Error::NotFound { what: format!("class {name}"), near_miss }.into()
    })
}

/// For a class that is not found but may be defined later: fails only if the name looks like a typo.
pub fn refuse_misspelt_class(thread: &mut Thread, name: &str) -> Attempt<()> {
    match thread.blocking(|| near_miss::class(name)) {
        None if !name.starts_with("java.") => Ok(()),
        near_miss => Err(Error::NotFound { what: format!("class {name}"), near_miss }.into()),
    }
}

/// Splits `demo.Hash.mix(java.lang.String)` into the class and the method.
pub fn split_member(name: &str) -> Result<(&str, &str), Error> {
    match name[..name.find('(').unwrap_or(name.len())].rfind('.') {
        Some(dot) => Ok((&name[..dot], &name[dot + 1..])),
        None => invalid!("\"{name}\" does not name a class and a method, as \"demo.Hash.mix\" does"),
    }
}

/// The VM's soundness depends on the private state of the JDK's classes, so only their public members are visible. All
/// members of other classes are.
fn is_visible(holder: ClassRef, access: Access) -> bool {
    access.contains(Access::PUBLIC) || !holder.is_privileged
}

fn supertypes(class: ClassRef) -> impl Iterator<Item = ClassRef> + Clone {
    class.ancestors().chain(class.all_interfaces()).collect::<SmallVec<[_; 16]>>().into_iter()
}

/// The methods that a call through `class` can reach, nearest first.
pub fn members(class: ClassRef) -> impl Iterator<Item = MethodRef> + Clone {
    let is_inherited =
        |method: MethodRef| !(method.is_static() && method.holder().is_interface() || method.is_constructor());
    supertypes(class).flat_map(|holder| &holder.methods).filter(move |&method| {
        is_visible(method.holder(), method.access) && (method.holder() == class || is_inherited(method))
    })
}

/// Those of `methods` that `name` stands for: `add`, `add(int, String)`, `add(ILjava/lang/String;)V`, or `new`.
/// There is at least one.
pub fn named(class: ClassRef, methods: impl Iterator<Item = MethodRef> + Clone, name: &str) -> Attempt<Methods> {
    let (simple, parameters) = name.split_at(name.find('(').unwrap_or(name.len()));
    let encoded = simd_cesu8::mutf8::encode(if simple == "new" { "<init>" } else { simple.trim() });
    let methods = methods.filter(|method| method.name() != "<clinit>");
    let mut overloads = Methods::new();
    for method in methods.clone().filter(|method| method.name() == Name(&encoded)) {
        // An override hides what it overrides.
        if overloads.iter().all(|nearer| nearer.descriptor() != method.descriptor()) {
            overloads.push(method);
        }
    }
    if overloads.is_empty() {
        let is_inherited = |method: &MethodRef| method.holder() != class && method.name() == Name(&encoded);
        let near_miss = match members(class).find(is_inherited) {
            Some(inherited) => Some(format!("{}.{simple}", inherited.holder())),
            None => near_miss::among(simple, methods.map(|method| method.name().text())),
        };
        return Err(Error::NotFound { what: format!("method {class}.{simple}"), near_miss }.into());
    }
    let chosen: Methods = overloads.iter().copied().filter(|method| has_parameters(method, parameters)).collect();
    if chosen.is_empty() {
        let java = overloads.iter().map(|method| overload::describe(method)).collect();
        return Err(Error::Mismatch { rust: format!("{class}.{name}"), java }.into());
    }
    Ok(chosen)
}

fn has_parameters(method: MethodRef, list: &str) -> bool {
    if list.is_empty() || method.descriptor().0 == list {
        return true;
    }
    let Some(list) = list[1..].trim_end().strip_suffix(')') else { return false };
    let mut written = list.split(',').map(str::trim).filter(|written| !written.is_empty());
    let names = |written: &str, full: String| {
        full.strip_suffix(written).is_some_and(|rest| rest.is_empty() || rest.ends_with(['.', '$']))
    };
    method.descriptor().parameters().all(|ty| written.next().is_some_and(|written| names(written, ty.to_string())))
        && written.next().is_none()
}

pub fn field(class: ClassRef, name: &str) -> Attempt<FieldRef> {
    let fields = supertypes(class).flat_map(|holder| &holder.fields);
    let fields = fields.filter(|field| is_visible(field.holder(), field.access));
    let encoded = simd_cesu8::mutf8::encode(name);
    fields.clone().find(|field| field.name == Name(&encoded)).ok_or_else(|| {
        let near_miss = near_miss::among(name, fields.map(|field| field.name.text()));
        Error::NotFound { what: format!("field {class}.{name}"), near_miss }.into()
    })
}
