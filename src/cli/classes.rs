//! The classes in a jar, in a folder or in one file, for the tools that look through them all.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::Path;

use super::{LaunchError, say};
use crate::classfile::ClassFile;
use crate::vm::Stream;

/// The largest class that is unpacked from a jar.
const MAX_CLASS_BYTES: u64 = 64 << 20;

/// Visits each class, with its bytes. One that cannot be read draws a warning.
pub fn for_each(path: &Path, mut visit: impl FnMut(&ClassFile, &[u8])) -> Result<(), LaunchError> {
    let mut read = |name: &dyn std::fmt::Display, bytes: &[u8]| match ClassFile::parse(bytes, u16::MAX) {
        Ok(class) => visit(&class, bytes),
        Err(error) => say(Stream::Error, format!("warning: {name} is left out: {error}\n")),
    };
    let is_class = |file: &Path| file.extension().is_some_and(|extension| extension == "class");
    let mut read_all = || -> io::Result<()> {
        if path.is_dir() || is_class(path) {
            for entry in walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name() {
                let entry = entry?;
                if entry.file_type().is_file() && is_class(entry.path()) {
                    read(&entry.path().display(), &fs::read(entry.path())?);
                }
            }
            return Ok(());
        }
        let mut jar = zip::ZipArchive::new(BufReader::new(File::open(path)?))?;
        for index in 0..jar.len() {
            let entry = jar.by_index(index)?;
            let mut bytes = Vec::new();
            let name = String::from_utf8_lossy(entry.name_raw()).into_owned();
            if is_class(name.as_ref()) {
                entry.take(MAX_CLASS_BYTES).read_to_end(&mut bytes)?;
                read(&name, &bytes);
            }
        }
        Ok(())
    };
    read_all().map_err(|source| LaunchError::Unreadable { path: path.to_owned(), source })
}
