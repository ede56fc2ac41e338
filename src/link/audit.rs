//! Compares a set of `native` methods with a set of libraries.

use super::exports::{self, Exports};
use super::prototype::Prototype;
use super::{LinkFinding, NativeMethod, Severity, dependencies, function, near_miss};
use crate::classfile::{FieldType, Name};
use crate::source::{Elf, file_name, mapped_files};
use object::{Object, ObjectSection};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Audit {
    /// The most severe first.
    pub findings: Vec<LinkFinding>,
    /// How many methods have a function, and how many of those had its prototype checked.
    pub linked: usize,
    pub compared: usize,
}

/// `jdk` is the home of the JDK whose own libraries these may need.
pub fn audit(methods: &BTreeSet<NativeMethod>, paths: &[PathBuf], jdk: Option<&Path>) -> Audit {
    let mut audit = Audit::default();
    let mut libraries = Vec::new();
    for path in paths {
        match open(path) {
            Ok(library) => libraries.push(library),
            Err(finding) => audit.findings.push(finding),
        }
    }
    let mut exports = Exports::default();
    let mut prototypes = BTreeMap::new();
    for library in &libraries {
        exports.add(&library.path, &library.file);
    }
    let java_symbols: Vec<_> =
        exports.0.keys().filter(|it| it.starts_with("Java_") && exports.has(it)).cloned().collect();
    for library in libraries.iter().rev() {
        prototypes.append(&mut function::native_methods(library));
        // `dlsym` on a library also searches its dependencies.
        for path in dependencies::resolve(library, &libraries, jdk, &mut audit.findings) {
            let Ok(bytes) = mapped_files::map(&path) else { continue };
            if let Ok(file) = exports::parse(&path, &bytes) {
                exports.add(&path, &file);
            }
        }
    }

    let mut users = BTreeMap::<_, Vec<_>>::new();
    let mut unbound = Vec::new();
    for method in methods {
        match method.symbols().into_iter().find(|symbol| exports.has(symbol)) {
            Some(symbol) => users.entry(symbol).or_default().push(method),
            None => unbound.push(method),
        }
    }
    for (symbol, methods) in &users {
        audit.check_function(symbol, methods, prototypes.get(symbol));
    }
    // If a library was unreadable, reporting each of its methods as unbound would only repeat that error.
    if libraries.len() == paths.len() {
        let mut claimed = users.into_keys().collect();
        audit.explain_unbound(&unbound, &libraries, &exports, &mut claimed);
        let unused: Vec<_> = java_symbols.into_iter().filter(|symbol| !claimed.contains(symbol)).collect();
        audit.list(Severity::Warning, "unused-symbol", "no native method has these functions' names", unused);
    }
    audit.findings.sort_by_key(|finding| finding.level);
    audit
}

fn open(path: &Path) -> Result<Elf, LinkFinding> {
    let unreadable = |error| LinkFinding::new(Severity::Error, "not-a-library", format!("{}: {error}", path.display()));
    exports::parse(path, &mapped_files::map(path).map_err(unreadable)?)?;
    Elf::open(path).map_err(unreadable)
}

impl Audit {
    fn check_function(&mut self, symbol: &str, methods: &[&NativeMethod], prototype: Option<&Prototype>) {
        self.linked += methods.len();
        if let [first, _, ..] = methods {
            let shape = |method: &NativeMethod| {
                let types = method.descriptor().parameters().chain([method.descriptor().result()]);
                types.map(FieldType::erased).collect::<Vec<_>>()
            };
            let level =
                if methods.iter().all(|it| shape(it) == shape(first)) { Severity::Warning } else { Severity::Error };
            let finding =
                LinkFinding::new(level, "shared-symbol", format!("{} methods all run {symbol}", methods.len()));
            let wanted = methods.iter().filter_map(|method| Some(format!("{}, for {method}", method.symbols().pop()?)));
            let finding = wanted.fold(finding, |finding, wanted| finding.detail("wanted", wanted));
            self.findings.push(finding.help("overloads need the long names, and no function with the short one"));
        } else if let Some(prototype) = prototype
            && prototype.is_comparable(methods[0].descriptor().parameters().count())
        {
            self.compared += 1;
            self.findings.extend(prototype.compare(methods[0]));
        }
    }

    fn explain_unbound(
        &mut self,
        methods: &[&NativeMethod],
        all: &[Elf],
        exports: &Exports,
        claimed: &mut BTreeSet<String>,
    ) {
        let (mut likely, mut possible) = (Vec::new(), Vec::new());
        let hidden_on_load = exports.0.iter().find(|(name, _)| name.contains("10JNI_OnLoad") || *name == "JNI_OnLoad");
        let hidden_on_load = hidden_on_load.filter(|_| !exports.has("JNI_OnLoad"));
        if let Some((symbol, function)) = hidden_on_load {
            let finding =
                LinkFinding::new(Severity::Error, "hidden-symbol", "JNI_OnLoad will not be called".to_owned());
            let finding = finding.detail("found", format!("{symbol}, in {}", function.library));
            self.findings
                .push(finding.help("declare it as jni.h does, with extern \"C\" and JNIEXPORT, and export it"));
        }
        for &method in methods {
            if method.uses_jna || all.iter().any(|library| names_method(library, method)) {
                likely.push(method.to_string());
                continue;
            }
            match near_miss::explain(method, exports, claimed) {
                (_, None) if exports.has("JNI_OnLoad") => possible.push(method.to_string()),
                (finding, None) => {
                    let names: Vec<_> = all.iter().map(|library| file_name(&library.path).to_string()).collect();
                    self.findings.push(finding.detail("searched", names.join(", ")));
                }
                (finding, Some(symbol)) => {
                    self.findings.push(finding);
                    claimed.insert(symbol.to_owned());
                }
            }
        }
        self.list(Severity::Note, "registered", "these have no symbol, but RegisterNatives may bind them", likely);
        let message = "these have no symbol; JNI_OnLoad may call RegisterNatives, but no library spells them out";
        self.list(Severity::Warning, "missing-symbol", message, possible);
    }

    fn list(&mut self, level: Severity, rule: &'static str, message: &str, items: Vec<String>) {
        if !items.is_empty() {
            let finding = LinkFinding::new(level, rule, message.to_owned());
            self.findings.push(items.into_iter().fold(finding, |finding, item| finding.detail("", item)));
        }
    }
}

/// Whether the library has the two strings that `RegisterNatives` takes for the method.
fn names_method(library: &Elf, method: &NativeMethod) -> bool {
    let data = [".rodata", ".data"].map(|name| library.file.section_by_name(name).and_then(|it| it.data().ok()));
    let has = |text: Name| data.iter().flatten().any(|it| memchr::memmem::find(it, &[text.0, &[0]].concat()).is_some());
    has(Name(&method.name)) && has(Name(&method.descriptor))
}
