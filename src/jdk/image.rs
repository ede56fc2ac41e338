//! `lib/modules`, the JDK's module image.
//!
//! The file has a header, two tables of a perfect hash, the resources' locations, their names, and then their bytes.
//! Every offset comes from the file, so every read is checked: a damaged entry is a class that is not there.

use std::borrow::Cow;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use memmap2::Mmap;

const MAGIC: u32 = 0xcafe_dada;
const VERSION: u32 = 0x0001_0000;
const HEADER_SIZE: usize = 28;
/// The multiplier of the names' hash, and its first seed.
const FNV_PRIME: u32 = 0x0100_0193;
/// A compressed resource starts with a magic number, two sizes, its compressor's name and settings, and a flag.
const COMPRESSED_MAGIC: u32 = 0xcafe_fafa;
const COMPRESSOR_NAME_AT: usize = 20;
const COMPRESSED_HEADER_SIZE: usize = 29;

/// A mapped module image.
pub struct ModuleImage {
    path: PathBuf,
    map: Mmap,
    slots: u32,
    // Where each part starts. The table of redirects follows the header.
    offsets: usize,
    locations: usize,
    strings: usize,
    resources: usize,
}

/// What is wrong with a module image.
#[derive(Debug, thiserror::Error)]
pub enum ImageError {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("it is damaged, or is not a module image")]
    Damaged,
    #[error("jlink compressed it with {0}; Sunda reads only zip compression")]
    Compressor(String),
}

/// A resource's attributes. The first four are offsets of strings: `/module/parent/base.extension`.
struct Location {
    module: usize,
    parent: usize,
    base: usize,
    extension: usize,
    offset: usize,
    compressed_size: usize,
    size: usize,
}

impl ModuleImage {
    pub fn open(path: &Path) -> Result<ModuleImage, ImageError> {
        // SAFETY: nobody writes to the image of an installed JDK; an upgrade replaces the file, and leaves this one.
        let map = unsafe { Mmap::map(&File::open(path)?)? };
        let header = |index: usize| word(&map, 4 * index).ok_or(ImageError::Damaged);
        let slots = header(4)?;
        let offsets = HEADER_SIZE + 4 * slots as usize;
        let locations = offsets + 4 * slots as usize;
        let strings = locations + header(5)? as usize;
        let resources = strings + header(6)? as usize;
        if header(0)? != MAGIC || header(1)? != VERSION || slots == 0 || resources > map.len() {
            return Err(ImageError::Damaged);
        }
        let image = ModuleImage { path: path.to_owned(), map, slots, offsets, locations, strings, resources };
        let object = image.locate(b"java.base", b"java/lang/Object", b"class").ok_or(ImageError::Damaged)?;
        image.contents(&object)?;
        Ok(image)
    }

    /// The class file for a name such as `java/lang/Object`. It is borrowed unless the image is compressed.
    pub fn class(&self, module: &[u8], name: &[u8]) -> Option<Cow<'_, [u8]>> {
        self.contents(&self.locate(module, name, b"class")?).ok()
    }

    /// The whole file, if it is the one at `path` and a Java buffer can hold it.
    pub fn bytes_if_at(&self, path: &Path) -> Option<&[u8]> {
        (path == self.path && i32::try_from(self.map.len()).is_ok()).then_some(&self.map)
    }

    /// The VM options that `jlink --add-options` has stored, as one line.
    pub fn options(&self) -> Option<Cow<'_, [u8]>> {
        self.contents(&self.locate(b"java.base", b"jdk/internal/vm/options", b"")?).ok()
    }

    /// The package and the simple name of every class, in no order.
    pub fn class_names(&self) -> impl Iterator<Item = (&[u8], &[u8])> {
        (0..self.slots as usize).filter_map(|slot| {
            let location = self.location(word(&self.map, self.offsets + 4 * slot)? as usize)?;
            self.string(location.parent)
                .zip(self.string(location.base))
                .filter(|_| self.string(location.extension) == Some(b"class"))
        })
    }

    pub fn bytes(&self) -> &[u8] {
        &self.map
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    fn locate(&self, module: &[u8], name: &[u8], extension: &[u8]) -> Option<Location> {
        let dot: &[u8] = if extension.is_empty() { b"" } else { b"." };
        let slot_for = |seed: u32| {
            let parts: [&[u8]; 6] = [b"/", module, b"/", name, dot, extension];
            let hash =
                parts.into_iter().flatten().fold(seed, |hash, &byte| hash.wrapping_mul(FNV_PRIME) ^ u32::from(byte));
            ((hash & 0x7fff_ffff) % self.slots) as usize
        };
        // A negative redirect is the slot, bitwise inverted. A positive one is the seed with which to hash the name
        // again.
        let slot = match word(&self.map, HEADER_SIZE + 4 * slot_for(FNV_PRIME))? as i32 {
            0 => return None,
            inverted @ ..0 => !inverted as usize,
            seed => slot_for(seed as u32),
        };
        let location = self.location(word(&self.map, self.offsets + 4 * slot)? as usize)?;
        let (parent, base) = match memchr::memrchr(b'/', name) {
            Some(0) => return None,
            Some(slash) => (&name[..slash], &name[slash + 1..]),
            None => (&b""[..], name),
        };
        let names = [
            (location.base, base),
            (location.parent, parent),
            (location.module, module),
            (location.extension, extension),
        ];
        names.into_iter().all(|(offset, expected)| self.string(offset) == Some(expected)).then_some(location)
    }

    /// Each attribute is a byte with its kind and its length, and then a big-endian value. Kind 0 ends the list.
    fn location(&self, offset: usize) -> Option<Location> {
        let mut rest = self.map[self.locations..self.strings].get(offset..)?;
        let mut values = [0; 8];
        while let (&tag @ 8.., tail) = rest.split_first()? {
            let (value, tail) = tail.split_at_checked(usize::from(tag & 7) + 1)?;
            *values.get_mut(usize::from(tag >> 3))? = value.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
            rest = tail;
        }
        let [_, module, parent, base, extension, offset, compressed_size, size] = values;
        Some(Location { module, parent, base, extension, offset, compressed_size, size })
    }

    fn string(&self, offset: usize) -> Option<&[u8]> {
        let text = self.map[self.strings..self.resources].get(offset..)?;
        Some(&text[..memchr::memchr(0, text)?])
    }

    fn contents(&self, location: &Location) -> Result<Cow<'_, [u8]>, ImageError> {
        let stored = |size| self.map[self.resources..].get(location.offset..)?.get(..size);
        match location.compressed_size {
            0 => stored(location.size).map(Cow::Borrowed).ok_or(ImageError::Damaged),
            size => self.inflate(stored(size).ok_or(ImageError::Damaged)?, location.size).map(Cow::Owned),
        }
    }

    #[cold]
    fn inflate(&self, stored: &[u8], size: usize) -> Result<Vec<u8>, ImageError> {
        let (header, deflated) = stored.split_at_checked(COMPRESSED_HEADER_SIZE).ok_or(ImageError::Damaged)?;
        let compressor = word(header, COMPRESSOR_NAME_AT).and_then(|name| self.string(name as usize));
        match compressor.filter(|_| word(header, 0) == Some(COMPRESSED_MAGIC)) {
            Some(b"zip") => {}
            Some(other) => return Err(ImageError::Compressor(String::from_utf8_lossy(other).into_owned())),
            None => return Err(ImageError::Damaged),
        }
        let mut bytes = Vec::new();
        flate2::bufread::ZlibDecoder::new(deflated).take(size as u64).read_to_end(&mut bytes)?;
        if bytes.len() == size { Ok(bytes) } else { Err(ImageError::Damaged) }
    }
}

fn word(bytes: &[u8], at: usize) -> Option<u32> {
    Some(u32::from_ne_bytes(*bytes.get(at..)?.first_chunk()?))
}
