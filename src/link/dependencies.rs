//! A library's dependencies. The system loader finds them in its trace mode (as for `ldd`), which runs none of their
//! code.

use super::{LinkFinding, Severity};
use crate::source::{Elf, Loaded, demangle, file_name, mapped_files};
use object::elf::{DT_AUDIT, DT_DEPAUDIT};
use object::{Object, ObjectSymbol};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

const LOADER: &str = "/lib64/ld-linux-x86-64.so.2";
/// The most undefined symbols that a finding lists.
const MAX_NAMES: usize = 8;

pub fn missing(library: &Path, needed: &str) -> LinkFinding {
    let message = format!("{} needs {needed}, which the system cannot find", file_name(library));
    let help =
        "java.library.path does not apply to it: put its folder in LD_LIBRARY_PATH, or link with -Wl,-rpath,'$ORIGIN'";
    LinkFinding::new(Severity::Error, "missing-dependency", message).help(help)
}

/// The files that loading `library` would load too. `given` are all that the program loads itself.
pub fn resolve(library: &Elf, given: &[Elf], jdk: Option<&Path>, findings: &mut Vec<LinkFinding>) -> Vec<PathBuf> {
    let name = file_name(&library.path);
    let unchecked =
        |why| LinkFinding::new(Severity::Warning, "unchecked", format!("what {name} needs is not checked: {why}"));
    if has_auditor(library) {
        findings.push(unchecked("the system loader would run its audit library".to_owned()));
        return Vec::new();
    }
    let mut loader = Command::new(LOADER);
    loader.arg(&library.path).env("LD_TRACE_LOADED_OBJECTS", "1").env("LC_ALL", "C").stdin(Stdio::null());
    // `LD_WARN` and `LD_BIND_NOW` would make the loader relocate, which runs the library's `ifunc` resolvers.
    let output = match loader.env_remove("LD_WARN").env_remove("LD_BIND_NOW").env_remove("LD_PRELOAD").output() {
        Ok(output) => output,
        Err(error) => {
            findings.push(unchecked(format!("{LOADER}: {error}")));
            return Vec::new();
        }
    };
    let mut files = Vec::new();
    let mut is_complete = output.status.success();
    let lines = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    for line in lines.lines().collect::<BTreeSet<_>>() {
        let entry = line.strip_prefix('\t').map(|entry| entry.split_once(" => ").unwrap_or((entry, entry)));
        match entry {
            Some((needed, "not found")) => {
                let in_jdk = |folder| jdk.is_some_and(|home| home.join(folder).join(needed).exists());
                if given.iter().any(|other| other.path.ends_with(needed)) {
                    let finding = LinkFinding { level: Severity::Warning, ..missing(&library.path, needed) };
                    findings.push(finding.help("this works only if that library has a soname and is loaded first"));
                } else if needed != "libjvm.so" && !in_jdk("lib") {
                    findings.push(missing(&library.path, needed));
                }
                is_complete &= needed == "libjvm.so";
            }
            Some((_, found)) => files.extend(found.rsplit_once(" (0x").map(|(path, _)| PathBuf::from(path))),
            None if line.contains("not found") || !output.status.success() => {
                let reason = line.strip_prefix(&format!("{}: ", library.path.display())).unwrap_or(line);
                findings.push(LinkFinding::new(Severity::Error, "unloadable", format!("{name} cannot load: {reason}")));
                is_complete = false;
            }
            None => {}
        }
    }
    if is_complete && let Some(finding) = undefined(library, &files) {
        findings.push(finding);
    }
    files
}

fn has_auditor(library: &Elf) -> bool {
    let object::File::Elf64(file) = &library.file else { return false };
    let entries = file.elf_dynamic_table().into_iter().flat_map(|table| table.iter().collect::<Vec<_>>());
    entries.map(|entry| entry.tag).any(|tag| tag == DT_AUDIT || tag == DT_DEPAUDIT)
}

/// Reports the symbols that neither a dependency nor the VM defines.
fn undefined(library: &Elf, dependencies: &[PathBuf]) -> Option<LinkFinding> {
    let is_vm_symbol =
        |name: &&str| ["JNI_", "JVM_", "jio_", "__asan_", "__ubsan_"].iter().any(|it| name.starts_with(it));
    let imports = library.file.dynamic_symbols().filter(|symbol| symbol.is_undefined() && !symbol.is_weak());
    let mut names: BTreeSet<_> =
        imports.filter_map(|symbol| symbol.name().ok()).filter(|it| !is_vm_symbol(it)).collect();
    // A library can count on `libc` and `libm` in any VM, even if it does not name them.
    let own = Loaded::all().into_iter().flat_map(|library| [library.path.with_file_name("libm.so.6"), library.path]);
    for bytes in dependencies.iter().cloned().chain(own).filter_map(|path| mapped_files::map(&path).ok()) {
        let Ok(file) = object::File::parse(&*bytes) else { continue };
        let defined = file.dynamic_symbols().filter(|symbol| !symbol.is_undefined());
        for name in defined.filter_map(|symbol| symbol.name().ok()) {
            names.remove(name);
        }
    }
    if names.is_empty() {
        return None;
    }
    let mut shown: Vec<_> = names.iter().take(MAX_NAMES).map(|name| demangle(name)).collect();
    if names.len() > MAX_NAMES {
        shown.push(format!("and {} more", names.len() - MAX_NAMES));
    }
    let message = format!("{} uses symbols that none of its dependencies defines", file_name(&library.path));
    let finding = LinkFinding::new(Severity::Error, "undefined-symbol", message).detail("wanted", shown.join(", "));
    Some(finding.help("add the missing -l option; with -Wl,--no-undefined the linker checks this"))
}
