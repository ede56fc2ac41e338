//! An ELF file on disk, and the debug information that belongs to it.

use super::mapped_files;
use gimli::{Dwarf, EndianSlice, LittleEndian};
use object::{Object, ObjectSection};
use parking_lot::Mutex;
use std::any::Any;
use std::borrow::Cow;
use std::ffi::OsStr;
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub type Reader = EndianSlice<'static, LittleEndian>;

/// It stays mapped until the process ends, so open each file once.
pub struct Elf {
    pub path: PathBuf,
    pub file: object::File<'static>,
    pub bytes: &'static [u8],
}

impl Elf {
    pub fn open(path: &Path) -> io::Result<Elf> {
        let map = mapped_files::find(path).map_or_else(|| mapped_files::map(path).map(Arc::new), Ok)?;
        object::File::parse(&**map).map_err(io::Error::other)?;
        let bytes: &[u8] = retain(map);
        Ok(Elf {
            path: path.canonicalize().unwrap_or_else(|_| path.into()),
            file: object::File::parse(bytes).map_err(io::Error::other)?,
            bytes,
        })
    }

    /// The file that its debug information was moved to, looked for where gdb looks.
    pub fn separate_debug_file(&self) -> Option<Elf> {
        if self.file.has_debug_symbols() {
            return None;
        }
        self.file.build_id().ok().flatten().and_then(by_build_id).or_else(|| self.by_debuglink())
    }

    fn by_debuglink(&self) -> Option<Elf> {
        let (name, checksum) = self.file.gnu_debuglink().ok()??;
        let folder = self.path.parent()?;
        let relative = folder.strip_prefix("/").ok()?;
        let folders = [folder.into(), folder.join(".debug")].into_iter();
        let folders = folders.chain(debug_folders().into_iter().map(|root| root.join(relative)));
        let mut files = folders.filter_map(|folder| Elf::open(&folder.join(OsStr::from_bytes(name))).ok());
        files.find(|file| crc32fast::hash(file.bytes) == checksum)
    }

    /// Its own DWARF sections, which may be empty.
    pub fn dwarf(&self) -> Dwarf<Reader> {
        let mut dwarf = self.sections();
        // `dwz` moves what several libraries have in common to a file of its own.
        if let Ok(Some((name, id))) = self.file.gnu_debugaltlink() {
            let named = Elf::open(&self.path.with_file_name(OsStr::from_bytes(name))).ok();
            if let Some(common) = named.filter(|file| file.has_build_id(id)).or_else(|| by_build_id(id)) {
                dwarf.set_sup(common.sections());
            }
        }
        dwarf
    }

    fn sections(&self) -> Dwarf<Reader> {
        let Ok(dwarf) = Dwarf::load(|id| Ok::<_, std::convert::Infallible>(self.section(Some(id.name()))));
        dwarf
    }

    /// Empty if there is no such section.
    pub(super) fn section(&self, name: Option<&str>) -> Reader {
        let section = name.and_then(|name| self.file.section_by_name(name));
        let bytes = match section.map(|section| section.uncompressed_data()) {
            Some(Ok(Cow::Borrowed(bytes))) => bytes,
            Some(Ok(Cow::Owned(bytes))) => retain(bytes),
            _ => &[],
        };
        EndianSlice::new(bytes, LittleEndian)
    }

    fn has_build_id(&self, id: &[u8]) -> bool {
        self.file.build_id() == Ok(Some(id))
    }
}

/// Keeps `value` for good, where a leak checker can see that it is wanted.
fn retain<T: Any + Sync>(value: T) -> &'static T {
    static RETAINED: Mutex<Vec<&(dyn Any + Sync)>> = Mutex::new(Vec::new());
    let value = &*Box::leak(Box::new(value));
    RETAINED.lock().push(value);
    value
}

fn debug_folders() -> Vec<PathBuf> {
    let own = std::env::var_os("SUNDA_DEBUG_PATH");
    own.iter().flat_map(std::env::split_paths).chain(["/usr/lib/debug".into()]).collect()
}

fn by_build_id(id: &[u8]) -> Option<Elf> {
    let digits: String = id.iter().map(|byte| format!("{byte:02x}")).collect();
    let (first, rest) = digits.split_at_checked(2)?;
    let name = format!(".build-id/{first}/{rest}.debug");
    debug_folders().iter().filter_map(|root| Elf::open(&root.join(&name)).ok()).find(|file| file.has_build_id(id))
}
