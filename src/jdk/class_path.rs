//! Folders and jars that the boot loader searches. The class library's own loaders read all other class paths.
#![forbid(unsafe_code)]

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use parking_lot::Mutex;
use zip::ZipArchive;

/// A search path. As in `java`, an entry that is missing or cannot be read has no classes.
pub struct ClassPath {
    entries: Vec<(PathBuf, OnceLock<OpenEntry>)>,
}

enum OpenEntry {
    Folder,
    Jar(Mutex<ZipArchive<BufReader<File>>>),
    Unreadable,
}

impl ClassPath {
    /// Opens nothing yet.
    pub fn new(entries: &[PathBuf]) -> ClassPath {
        ClassPath { entries: entries.iter().map(|path| (path.clone(), OnceLock::new())).collect() }
    }

    pub fn is_jar(path: &Path) -> bool {
        matches!(OpenEntry::open(path), OpenEntry::Jar(_))
    }

    /// The first class file for a name such as `java/lang/Object`, in modified UTF-8, and the entry that has it.
    pub fn class(&self, name: &[u8]) -> Option<(Vec<u8>, &Path)> {
        // A name with a dot or a leading slash is no class's, and could lead out of a folder.
        if self.entries.is_empty() || name.contains(&b'.') || name.starts_with(b"/") {
            return None;
        }
        let file = format!("{}.class", simd_cesu8::mutf8::decode(name).ok()?);
        self.entries.iter().find_map(|(path, source)| {
            let bytes = match source.get_or_init(|| OpenEntry::open(path)) {
                OpenEntry::Folder => std::fs::read(path.join(&file)).ok()?,
                OpenEntry::Jar(jar) => {
                    let mut bytes = Vec::new();
                    jar.lock().by_name(&file).ok()?.read_to_end(&mut bytes).ok()?;
                    bytes
                }
                OpenEntry::Unreadable => return None,
            };
            Some((bytes, path.as_path()))
        })
    }
}

impl OpenEntry {
    fn open(path: &Path) -> OpenEntry {
        if path.is_dir() {
            return OpenEntry::Folder;
        }
        let jar = File::open(path).ok().and_then(|file| ZipArchive::new(BufReader::new(file)).ok());
        jar.map_or(OpenEntry::Unreadable, |jar| OpenEntry::Jar(Mutex::new(jar)))
    }
}
