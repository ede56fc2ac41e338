//! The format of the cache's contents: a sequence of length-prefixed sections.
#![forbid(unsafe_code)]

use crate::heap::snapshot::Place;

/// Numbers are in native byte order. A class is stored as an index into `classes`.
pub struct Entry<'a> {
    /// A field descriptor on each line.
    pub classes: &'a [u8],
    /// The classes that have instances.
    pub instantiated: &'a [Word],
    /// The classes whose static fields are all here, so that their initializers must not run.
    pub preinitialized: &'a [Word],
    /// For each static reference: its class, its offset and a [`Place`].
    pub references: &'a [[Word; 3]],
    /// For each other word of the static fields that is not 0: its class, its offset and its bits.
    pub primitives: &'a [[Word; 3]],
    /// The places of the interned strings.
    pub interned: &'a [Word],
    pub objects: &'a [Word],
    /// See [`super::classes::Copies`].
    pub file_names: &'a [u8],
    pub file_index: &'a [[Word; 2]],
}

pub type Word = [u8; size_of::<Place>()];

impl<'a> Entry<'a> {
    pub fn parse(mut bytes: &'a [u8]) -> Option<Entry<'a>> {
        let mut section = || {
            let (length, rest) = bytes.split_first_chunk()?;
            let section;
            (section, bytes) = rest.split_at_checked(u32::from_ne_bytes(*length) as usize)?;
            Some(section)
        };
        let (classes, file_names) = (section()?, section()?);
        let mut words = || Some(section()?.as_chunks().0);
        Some(Entry {
            classes,
            file_names,
            instantiated: words()?,
            preinitialized: words()?,
            references: words()?.as_chunks().0,
            primitives: words()?.as_chunks().0,
            interned: words()?,
            objects: words()?,
            file_index: words()?.as_chunks().0,
        })
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let (references, primitives) = (self.references.as_flattened(), self.primitives.as_flattened());
        let words = [
            self.instantiated,
            self.preinitialized,
            references,
            primitives,
            self.interned,
            self.objects,
            self.file_index.as_flattened(),
        ];
        let sections = [self.classes, self.file_names].into_iter().chain(words.map(<[Word]>::as_flattened));
        sections.flat_map(|section| [&(section.len() as u32).to_ne_bytes(), section].concat()).collect()
    }
}
