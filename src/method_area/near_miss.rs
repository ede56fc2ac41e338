//! Finding what a misspelt name was meant to be.

use crate::classfile::Name;
use crate::settings::{jdk, options};
use std::fs::File;
use std::io::BufReader;
use std::path::Path;

/// The most files that are scanned in a folder on the class path.
/// It could be a home folder, and a hint is not worth reading all of that.
const MAX_FILES: usize = 50_000;

/// The edit distance between the names, if it is small enough for a typo.
fn distance(name: &str, candidate: &str) -> Option<usize> {
    let limit = (simple_name(name).len() / 3).clamp(1, 2);
    let edits = || strsim::osa_distance(&name.to_lowercase(), &candidate.to_lowercase());
    (name.len().abs_diff(candidate.len()) <= limit && name != candidate).then(edits).filter(|&edits| edits <= limit)
}

fn simple_name(name: &str) -> &str {
    name.rsplit(['.', '/', '$']).next().unwrap_or(name)
}

pub fn among(name: &str, candidates: impl Iterator<Item: AsRef<str>>) -> Option<String> {
    let close = candidates.filter_map(|other| Some((distance(name, other.as_ref())?, other.as_ref().to_owned())));
    close.min().map(|(_, nearest)| nearest)
}

/// A class of the class path or of the JDK that is spelt almost like `name`, or one of the class path that differs
/// only in its package.
pub fn class(name: &str) -> Option<String> {
    let name = &name.replace('/', ".");
    let class_path = options().property("java.class.path").unwrap_or_default();
    let own: Vec<String> = std::env::split_paths(class_path).flat_map(|entry| classes_in(&entry)).collect();
    among(name, own.iter())
        .or_else(|| own.into_iter().find(|class| class != name && simple_name(class) == simple_name(name)))
        .or_else(|| among(name, jdk_classes().filter(|class| class.bytes().next() == name.bytes().next())))
}

/// A class of the standard library that differs only in its package.
pub fn in_java_package(name: &str) -> Option<String> {
    let namesakes = jdk_classes().filter(|class| class.starts_with("java.") && simple_name(class) == simple_name(name));
    namesakes.min_by_key(|class| (class.contains('$'), !class.starts_with("java.util."), class.len()))
}

fn jdk_classes() -> impl Iterator<Item = String> {
    jdk().image.class_names().map(|(package, name)| format!("{}.{}", Name(package).dotted(), Name(name)))
}

fn classes_in(entry: &Path) -> Vec<String> {
    let class = |file: &str| Some(file.strip_suffix(".class")?.replace('/', "."));
    let entry = if entry.as_os_str().is_empty() { Path::new(".") } else { entry };
    if entry.is_dir() {
        let is_package = |found: &walkdir::DirEntry| !found.file_name().as_encoded_bytes().starts_with(b".");
        let files = walkdir::WalkDir::new(entry).min_depth(1).into_iter().filter_entry(is_package).take(MAX_FILES);
        return files.flatten().filter_map(|file| class(file.path().strip_prefix(entry).ok()?.to_str()?)).collect();
    }
    let jar = File::open(entry).ok().and_then(|file| zip::ZipArchive::new(BufReader::new(file)).ok());
    jar.map_or_else(Vec::new, |jar| jar.file_names().filter_map(|file| class(&file.ok()?)).collect())
}
