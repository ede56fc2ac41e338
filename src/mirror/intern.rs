//! The table of interned strings. It holds them weakly.

use super::{Text, string};
use crate::classfile::Name;
use crate::heap::{Global, ObjRef, Reach};
use crate::thread::{Local, Thread, Throws};
use hashbrown::HashTable;
use parking_lot::Mutex;
use std::hash::BuildHasher;

static TABLE: Mutex<HashTable<(u64, Global)>> = Mutex::new(HashTable::new());

fn hash(text: Text) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(text)
}

fn find<'t>(thread: &'t Thread, table: &HashTable<(u64, Global)>, hash: u64, text: Text) -> Option<ObjRef<'t>> {
    let candidates = table.iter_hash(hash).filter(|entry| entry.0 == hash);
    candidates.filter_map(|entry| entry.1.get(thread)).find(|&string| string::text(string) == text)
}

/// `String.intern`.
pub fn intern<'t>(thread: &'t Thread, string: ObjRef<'t>) -> ObjRef<'t> {
    let mut table = TABLE.lock();
    let text = string::text(string);
    let hash = hash(text);
    find(thread, &table, hash, text).unwrap_or_else(|| {
        if table.len() == table.capacity() {
            for (_, dead) in table.extract_if(|entry| entry.1.get(thread).is_none()) {
                thread.globals.delete(Reach::Weak, dead);
            }
            // Leaving as much room as is in use keeps the sweeps rare.
            let live = table.len();
            table.reserve(live.max(1024), |entry| entry.0);
        }
        table.insert_unique(hash, (hash, thread.globals.create(Reach::Weak, string)), |entry| entry.0);
        string
    })
}

/// Interns strings that are known to be distinct, and not in the table yet.
pub fn intern_all(thread: &Thread, strings: Vec<ObjRef>) {
    let mut table = TABLE.lock();
    table.reserve(2 * strings.len(), |entry| entry.0);
    for string in strings {
        let hash = hash(string::text(string));
        table.insert_unique(hash, (hash, thread.globals.create(Reach::Weak, string)), |entry| entry.0);
    }
}

pub fn is_interned(thread: &Thread, string: ObjRef) -> bool {
    let text = string::text(string);
    find(thread, &TABLE.lock(), hash(text), text) == Some(string)
}

/// The interned string for modified UTF-8.
pub fn intern_name(thread: &mut Thread, name: Name) -> Throws<Local> {
    let text = Text::Latin1(name.0);
    if name.0.is_ascii()
        && let Some(known) = find(thread, &TABLE.lock(), hash(text), text)
    {
        return Ok(thread.local(known));
    }
    let string = string::from_name(thread, name)?;
    Ok(thread.local(intern(thread, string.get(thread))))
}
