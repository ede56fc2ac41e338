//! Contiguous copies of the class files that a short run loads. In the module image they are scattered among pages that
//! such a run does not need.
//!
//! The index is part of the [`super::entry::Entry`]. It has a CRC for each file, so an unused file is never read.
#![forbid(unsafe_code)]

use super::entry::Word;
use crate::metadata::Loader;
use crate::method_area::boot_source::{self, CachedFile};
use crate::settings::jdk;

/// Classes that programs commonly load after boot. Each line has a package, then the names of its classes.
const LOADED_AFTER_BOOT: &str = include_str!("later.txt");

#[derive(Default)]
pub struct Copies {
    /// A name on each line.
    pub names: Vec<u8>,
    /// Each file's length and CRC.
    pub index: Vec<[Word; 2]>,
    pub files: Vec<u8>,
}

pub fn copy() -> Copies {
    let rows = LOADED_AFTER_BOOT.lines().skip(1).filter_map(|line| line.split_once(' '));
    let later = rows.flat_map(|(package, names)| names.split(' ').map(move |name| format!("{package}/{name}").into()));
    let loaded = Loader::boot().arena.classes().into_iter().map(|class| class.name.0.to_vec());
    // A run that has the cache never loads the classes that build the module graph.
    let names = loaded.chain(later).filter(|name| !name.starts_with(b"jdk/internal/module/SystemModules"));
    let mut copies = Copies::default();
    let mut seen = rustc_hash::FxHashSet::default();
    for name in names.filter(|name| seen.insert(name.clone())) {
        if let Some(file) = jdk().image.class(b"java.base", &name) {
            copies.names.extend(name.into_iter().chain([b'\n']));
            copies.index.push([file.len() as u32, crc32fast::hash(&file)].map(u32::to_ne_bytes));
            copies.files.extend_from_slice(&file);
        }
    }
    copies
}

pub fn install(names: &'static [u8], index: &[[Word; 2]], mut files: &'static [u8]) {
    let rows = names.split(|&byte| byte == b'\n').zip(index).map_while(|(name, row)| {
        let [length, crc] = row.map(u32::from_ne_bytes);
        Some((name, CachedFile { bytes: files.split_off(..length as usize)?, crc }))
    });
    let mut all = rustc_hash::FxHashMap::with_capacity_and_hasher(index.len(), Default::default());
    all.extend(rows);
    boot_source::CACHED.get_or_init(|| all);
}
