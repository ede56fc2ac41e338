//! Each layer uses only those before it, as `docs/architecture.md` says.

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
