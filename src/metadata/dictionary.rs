//! A loader's classes by name. A lookup writes nothing, so any number of threads can make one at once.
//!
//! It is a hash table with linear probing, from which nothing is removed. It grows into a new table of four times the
//! size. The old one stays for whoever is still reading it, and goes with the loader.

use super::ClassRef;
use crate::classfile::Name;
use parking_lot::Mutex;
use std::hash::BuildHasher;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

/// A class, and its name's hash, which saves most comparisons of names.
type Entry = OnceLock<(u32, ClassRef)>;

const FIRST_SIZE: usize = 8;

#[derive(Default)]
pub struct Dictionary {
    /// The last has room for more classes than a VM can have.
    tables: [OnceLock<Box<[Entry]>>; 12],
    current: AtomicUsize,
    /// The number of classes. Whoever adds one holds this lock.
    count: Mutex<usize>,
}

fn hash(name: Name) -> u32 {
    rustc_hash::FxBuildHasher.hash_one(name.0) as u32
}

/// The entries in the order of a search. A table's size is a power of two, and it is never full.
fn probe(table: &[Entry], hash: u32) -> impl Iterator<Item = &Entry> {
    (hash as usize..).map(move |index| &table[index & (table.len() - 1)])
}

fn place(table: &[Entry], entry: (u32, ClassRef)) {
    if let Some(free) = probe(table, entry.0).find(|free| free.get().is_none()) {
        free.get_or_init(|| entry);
    }
}

impl Dictionary {
    fn table(&self) -> Option<&[Entry]> {
        self.tables[self.current.load(Acquire)].get().map(|table| &**table)
    }

    #[inline]
    pub fn get(&self, name: Name) -> Option<ClassRef> {
        let hash = hash(name);
        let mut entries = probe(self.table()?, hash).map_while(Entry::get);
        entries.find(|entry| entry.0 == hash && entry.1.name == name).map(|entry| entry.1)
    }

    pub fn classes(&self) -> Vec<ClassRef> {
        self.entries().map(|entry| entry.1).collect()
    }

    fn entries(&self) -> impl Iterator<Item = (u32, ClassRef)> {
        self.table().into_iter().flatten().filter_map(Entry::get).copied()
    }

    /// There is no class of that name yet.
    pub fn insert(&self, class: ClassRef) {
        let mut count = self.count.lock();
        *count += 1;
        let mut level = self.current.load(Acquire);
        if 4 * *count > 3 * (FIRST_SIZE << (2 * level)) {
            level += 1;
        }
        let table = self.tables[level].get_or_init(|| {
            let table: Box<[Entry]> = (0..FIRST_SIZE << (2 * level)).map(|_| Entry::new()).collect();
            self.entries().for_each(|entry| place(&table, entry));
            table
        });
        place(table, (hash(class.name), class));
        self.current.store(level, Release);
    }
}
