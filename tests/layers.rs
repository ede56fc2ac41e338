//! Each layer uses only those before it, and only one folder knows the processor, as `docs/architecture.md` says.

use std::path::Path;
use walkdir::WalkDir;

const LAYERS: &[&str] = &[
    "arch",
    "classfile",
    "options",
    "jdk",
    "settings",
    "log",
    "metadata",
    "heap",
    "thread",
    "mirror",
    "method_area",
    "interpreter",
    "compiler",
    "source",
    "link",
    "native",
    "check",
    "trace",
    "crash",
    "intrinsics",
    "attach",
    "jvmti",
    "inspector",
    "vm",
    "embed",
    "testing",
    "cli",
    "fuzzing",
];

/// The first name of each path that starts with `crate::`, also inside braces.
fn imports(source: &str) -> impl Iterator<Item = &str> {
    let paths = source.split("crate::").skip(1).flat_map(|rest| match rest.strip_prefix('{') {
        Some(list) => {
            let list = list.split('}').next().unwrap_or_default();
            assert!(!list.contains('{'), "nested braces would hide imports: {list}");
            list.split(',').collect()
        }
        None => vec![rest],
    });
    paths.filter_map(|path| path.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next())
}

#[test]
fn no_layer_imports_upward() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    // The types at the crate's root are those of `embed`.
    let rank = |name: &str| {
        LAYERS.iter().position(|&layer| layer == if name.starts_with(char::is_uppercase) { "embed" } else { name })
    };
    let mut upward = Vec::new();
    for entry in WalkDir::new(&root).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file()) {
        let path = entry.path().strip_prefix(&root).unwrap();
        let layer = path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        if !matches!(layer, "lib" | "main") {
            let own = rank(layer).unwrap_or_else(|| panic!("{layer} is not in the list of layers"));
            let source = std::fs::read_to_string(entry.path()).unwrap();
            upward.extend(
                imports(&source)
                    .filter(|name| rank(name) > Some(own))
                    .map(|name| format!("{} uses {name}", path.display())),
            );
        }
    }
    assert_eq!(upward, Vec::<String>::new());
}

/// Text that marks code for x86-64. `multiversion` is not among them, since it also builds a function for any processor.
const X86_64_MARKS: &[&str] = &[
    "asm!",
    "dynasm",
    "yaxpeax",
    "gregs",
    "REG_R",
    "[rip",
    "RAX",
    "X86_64",
    "core::arch",
    "std::arch",
    "arch::x86_64",
    "target_feature",
    "is_x86_feature_detected",
];

/// The files outside `src/arch/x86_64` that have such a mark, in order.
const X86_64_REMAINDER: &[&str] = &[
    // The jump of each export, and the same for the shim.
    "build.rs",
    "libjvm/src/lib.rs",
    // Assembly with no instructions, which suits any processor.
    "src/arch/mod.rs",
    "src/arch/unwind.rs",
    // The machine that an ELF file has to be for.
    "src/link/exports.rs",
    // The JDK's numbers for registers.
    "src/mirror/foreign.rs",
    // The machine in an ELF header.
    "src/native/stand_ins.rs",
];

#[test]
fn code_for_x86_64_stays_in_its_folder() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut marked = Vec::new();
    for entry in ["build.rs", "libjvm/src", "src"].into_iter().flat_map(|start| WalkDir::new(root.join(start))) {
        let entry = entry.unwrap();
        let path = entry.path().strip_prefix(root).unwrap();
        if path.extension().is_some_and(|extension| extension == "rs") && !path.starts_with("src/arch/x86_64") {
            let source = std::fs::read_to_string(entry.path()).unwrap();
            if X86_64_MARKS.iter().any(|mark| source.contains(mark)) {
                marked.push(path.display().to_string());
            }
        }
    }
    marked.sort();
    assert_eq!(marked, X86_64_REMAINDER, "code for x86-64 belongs in src/arch/x86_64");
}
