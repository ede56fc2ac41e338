//! Wildcards in a class path, which the class library leaves to whoever starts the VM.

use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Replaces each entry `folder/*` with the jars in that folder, sorted by name.
pub fn expand_wildcards(class_path: &OsStr) -> OsString {
    let entries = class_path.as_bytes().split(|&byte| byte == b':').map(OsStr::from_bytes);
    let entries: Vec<_> = entries.flat_map(|entry| jars(entry).unwrap_or_else(|| vec![entry.to_owned()])).collect();
    entries.join(OsStr::new(":"))
}

fn jars(entry: &OsStr) -> Option<Vec<OsString>> {
    let folder = entry.as_bytes().strip_suffix(b"*").filter(|folder| folder.is_empty() || folder.ends_with(b"/"))?;
    let folder = Path::new(OsStr::from_bytes(folder));
    let is_jar = |name: &[u8]| (name.ends_with(b".jar") || name.ends_with(b".JAR")) && !name.contains(&b':');
    let names = fs::read_dir(folder.join(".")).ok()?.flatten().map(|file| file.file_name());
    let mut jars: Vec<OsString> =
        names.filter(|name| is_jar(name.as_bytes())).map(|name| folder.join(name).into()).collect();
    jars.sort();
    (!jars.is_empty() && !Path::new(entry).exists()).then_some(jars)
}
