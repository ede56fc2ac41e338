//! One environment's tags: a table of weak references, keyed by identity hash, which does not change when an object moves.

use crate::heap::{Global, ObjRef, Reach};
use crate::thread::Thread;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

#[derive(Default)]
pub struct Tags(HashTable<Tagged>);

struct Tagged {
    object: Global,
    identity: i32,
    tag: i64,
}

/// An identity hash has no high bits, and the table needs them.
fn spread(identity: i32) -> u64 {
    (identity as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15)
}

impl Tags {
    /// 0 if the object has none.
    pub fn get(&self, thread: &Thread, object: ObjRef) -> i64 {
        let find = |identity| self.0.find(spread(identity), |entry| entry.object.get(thread) == Some(object));
        object.existing_hash().and_then(find).map_or(0, |entry| entry.tag)
    }

    /// 0 removes the tag.
    pub fn set(&mut self, thread: &Thread, object: ObjRef, tag: i64) {
        let identity = thread.identity_hash(object);
        let is_its = |entry: &Tagged| entry.object.get(thread) == Some(object);
        match self.0.entry(spread(identity), is_its, |entry| spread(entry.identity)) {
            Entry::Occupied(entry) if tag == 0 => thread.globals.delete(Reach::Weak, entry.remove().0.object),
            Entry::Occupied(mut entry) => entry.get_mut().tag = tag,
            Entry::Vacant(_) if tag == 0 => {}
            Entry::Vacant(entry) => {
                _ = entry.insert(Tagged { object: thread.globals.create(Reach::Weak, object), identity, tag })
            }
        }
    }

    /// Runs a callback that may change the object's tag.
    pub fn lend<T>(&mut self, thread: &Thread, object: ObjRef, callback: impl FnOnce(*mut i64) -> T) -> T {
        let before = self.get(thread, object);
        let mut tag = before;
        let result = callback(&raw mut tag);
        if tag != before {
            self.set(thread, object, tag);
        }
        result
    }

    /// The tag of the object's class.
    pub fn of_class(&self, thread: &Thread, object: ObjRef) -> i64 {
        self.get(thread, crate::mirror::class::mirror(object.class()).get(thread))
    }

    pub fn iter<'t>(&self, thread: &'t Thread) -> impl Iterator<Item = (ObjRef<'t>, i64)> {
        self.0.iter().filter_map(|entry| Some((entry.object.get(thread)?, entry.tag)))
    }

    /// Removes the entries of freed objects, and visits their tags.
    pub fn sweep(&mut self, thread: &Thread, mut freed: impl FnMut(i64)) {
        for entry in self.0.extract_if(|entry| entry.object.get(thread).is_none()) {
            thread.globals.delete(Reach::Weak, entry.object);
            freed(entry.tag);
        }
    }

    pub fn clear(&mut self, thread: &Thread) {
        for entry in std::mem::take(&mut self.0) {
            thread.globals.delete(Reach::Weak, entry.object);
        }
    }
}
