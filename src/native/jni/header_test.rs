//! Checks the function table against `bindgen`'s reading of each installed JDK's `jni.h`.

use super::declaration::{CType, Declaration};
use super::table::DECLARATIONS;
use crate::jdk::Jdk;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// The C types of a function's parameters after the `JNIEnv`, and then of its result. `None` if it has no wrapper.
macro_rules! signature {
    (scoped $function:expr) => {
        Some($crate::native::boundary::c_types::<_, _, true>(&$function))
    };
    (direct $function:expr) => {
        Some($crate::native::boundary::c_types::<_, _, false>(&$function))
    };
    ($other:ident $($function:expr)?) => {
        None
    };
}
pub(super) use signature;

/// Reduces a type, as Rust or as `bindgen` names it, to what the calling convention sees.
pub fn abi(name: &str) -> &str {
    match name.trim() {
        "jboolean" => "u8",
        "jbyte" => "i8",
        "jchar" => "u16",
        "jshort" => "i16",
        "jint" | "jsize" | "jobjectRefType" => "i32",
        "jvmtiEventMode" | "jvmtiEvent" | "jvmtiError" | "jvmtiVerboseFlag" | "jvmtiHeapObjectFilter" => "i32",
        "jlong" | "jlocation" => "i64",
        "jfloat" => "f32",
        "jdouble" => "f64",
        name @ ("u8" | "i8" | "u16" | "i16" | "i32" | "i64" | "f32" | "f64" | "()") => name,
        _ => "pointer",
    }
}

fn declared_abi(ty: CType) -> String {
    match ty {
        CType::Nothing => "()".into(),
        CType::Variadic => "...".into(),
        CType::Size | CType::Capacity | CType::Status => "i32".into(),
        CType::Value(ty) => abi(&format!("j{}", ty.keyword())).into(),
        _ => "pointer".into(),
    }
}

/// The types whose names match `types`, from one of a JDK's headers, as Rust text.
pub fn read_bindings(home: &Path, header: &str, types: &str) -> String {
    let include = home.join("include");
    let bindings = bindgen::Builder::default()
        .header(include.join(header).display().to_string())
        .clang_args([include.clone(), include.join("linux")].map(|folder| format!("-I{}", folder.display())))
        .allowlist_type(types)
        .formatter(bindgen::Formatter::None)
        .generate();
    bindings.expect("libclang reads the header").to_string()
}

/// Each slot's name and types. A variadic function's end in `...` and its result.
pub fn read_table(bindings: &str, name: &str) -> Vec<(String, Vec<String>)> {
    let (_, fields) = bindings.split_once(&format!("pub struct {name} {{")).expect("the header has the table");
    let slots = fields.split_once('}').expect("the struct ends").0.split("pub ").skip(1).map(|field| {
        let (name, ty) = field.split_once(':').expect("a field has a type");
        let (parameters, rest) = ty.split_once("fn (").and_then(|(_, rest)| rest.split_once(')')).unwrap_or_default();
        let parameters = parameters.split(',').skip(1).filter(|parameter| !parameter.trim().is_empty());
        let parameters = parameters.map(|parameter| parameter.split_once(':').map_or("...", |(_, ty)| abi(ty)));
        let result = rest.split_once("->").map_or("()", |(_, ty)| abi(ty.trim_end_matches([' ', ',', '>'])));
        (name.trim().to_owned(), parameters.chain([result]).map(String::from).collect())
    });
    slots.collect()
}

pub fn homes_with_headers() -> BTreeSet<PathBuf> {
    let others = std::fs::read_dir("/usr/lib/jvm").into_iter().flatten().flatten();
    let jdks = others.filter_map(|entry| Jdk::find(Some(entry.path().as_os_str())).ok()).chain(Jdk::find(None));
    let homes: BTreeSet<_> =
        jdks.filter_map(|jdk| jdk.home.canonicalize().ok()).filter(|home| home.join("include").exists()).collect();
    assert!(!homes.is_empty(), "no JDK has its headers");
    homes
}

#[test]
fn the_table_agrees_with_jni_h() {
    let declared = super::table::bodies();
    assert_eq!(declared.len(), 232);

    for home in homes_with_headers() {
        let header = read_table(&read_bindings(&home, "jni.h", "JNINativeInterface_"), "JNINativeInterface_");
        assert!((234..=236).contains(&header.len()), "{} has {} slots", home.display(), header.len());
        for ((slot, how, types), (index, (header_name, header_types))) in
            declared.iter().zip(header.iter().enumerate().skip(4))
        {
            let Declaration { name, parameters, result, .. } = DECLARATIONS[*slot];
            assert_eq!((*slot, name), (index, &**header_name));
            let declared: Vec<_> = parameters.iter().chain([&result]).map(|&ty| declared_abi(ty)).collect();
            assert_eq!(declared, *header_types, "{name}");
            assert_eq!(*how == "variadic", header_types.iter().any(|ty| ty == "..."), "{name}");
            if let Some(types) = types {
                assert_eq!(types.iter().map(|ty| abi(ty)).collect::<Vec<_>>(), *header_types, "{name}");
            }
        }
    }
}
