//! What a library's file offers to JNI.

use super::{LinkFinding, Severity};
use crate::source::file_name;
use object::{Architecture, Object, ObjectKind, ObjectSymbol, SymbolKind};
use std::collections::BTreeMap;
use std::path::Path;

/// The functions whose names look meant for JNI, by name.
#[derive(Default)]
pub struct Exports(pub BTreeMap<String, JniSymbol>);

pub struct JniSymbol {
    pub library: String,
    pub is_exported: bool,
}

impl Exports {
    /// If two functions have the same name, the first exported one wins.
    pub fn add(&mut self, path: &Path, file: &object::File) {
        let exported = file.dynamic_symbols().map(|symbol| (symbol, true));
        for (symbol, is_exported) in exported.chain(file.symbols().map(|symbol| (symbol, false))) {
            let is_code = !symbol.is_undefined() && matches!(symbol.kind(), SymbolKind::Text | SymbolKind::Unknown);
            // A dot marks a part that the compiler split off.
            let is_for_jni = |name: &&str| {
                (name.to_ascii_lowercase().contains("java_") || name.contains("JNI_OnLoad")) && !name.contains('.')
            };
            if let Some(name) = symbol.name().ok().filter(|_| is_code).filter(is_for_jni)
                && !self.has(name)
            {
                self.0.insert(name.to_owned(), JniSymbol { library: file_name(path).to_string(), is_exported });
            }
        }
    }

    pub fn has(&self, symbol: &str) -> bool {
        self.0.get(symbol).is_some_and(|function| function.is_exported)
    }
}

/// The file, if it is a shared library for this machine.
pub fn parse<'a>(path: &Path, bytes: &'a [u8]) -> Result<object::File<'a>, LinkFinding> {
    let fault = |rule, what: &str| LinkFinding::new(Severity::Error, rule, format!("{} is {what}", path.display()));
    let foreign = |what: &str| fault("wrong-architecture", what).help("use a build for x86-64 Linux");
    let file = match (object::File::parse(bytes), bytes) {
        (Ok(file), _) => file,
        (_, [b'M', b'Z', ..]) => return Err(foreign("a library for Windows")),
        (_, [0xce | 0xcf, 0xfa, 0xed, 0xfe, ..] | [0xca, 0xfe, 0xba, 0xbe, 0, 0, 0, ..=16, ..]) => {
            return Err(foreign("a library for macOS"));
        }
        (Err(error), [0x7f, b'E', b'L', b'F', ..]) => {
            return Err(fault("not-a-library", &format!("damaged or cut short: {error}")));
        }
        (_, [b'!', b'<', b'a', b'r', b'c', b'h', ..]) => {
            return Err(fault("not-a-library", "a static library").help("link it with -shared"));
        }
        _ => return Err(fault("not-a-library", "not a shared library: it has no ELF header")),
    };
    match (file.architecture(), file.kind()) {
        (Architecture::X86_64, ObjectKind::Dynamic) => Ok(file),
        (Architecture::X86_64, _) => Err(fault("not-a-library", "not a shared library").help("link it with -shared")),
        (other, _) => Err(foreign(&format!("built for {other:?}, and this machine is x86-64"))),
    }
}
