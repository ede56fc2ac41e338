//! What the launcher itself does with class paths: wildcards, and a first look at the jar of `-jar`.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::BufReader;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;

use super::LaunchError;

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

/// The class library would report these two faults only as an unexpected error.
pub fn check_jar(path: &Path) -> Result<(), LaunchError> {
    let file = File::open(path).map_err(|_| LaunchError::MissingJar(path.to_owned()))?;
    if ends_like_a_zip(&file).is_some() || zip::ZipArchive::new(BufReader::new(file)).is_ok() {
        return Ok(());
    }
    Err(LaunchError::CorruptJar(path.to_owned()))
}

/// Without a comment, a zip ends in a record of 22 bytes. Finding that saves reading the whole directory.
fn ends_like_a_zip(file: &File) -> Option<()> {
    let mut signature = [0; 4];
    file.read_exact_at(&mut signature, file.metadata().ok()?.len().checked_sub(22)?).ok()?;
    (&signature == b"PK\x05\x06").then_some(())
}
