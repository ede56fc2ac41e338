//! The table of interned strings. It holds them weakly.
//!
//! The table is in stripes, each with a lock. In front of it is a cache that is only read when it hits, so threads that
//! intern known strings never meet. A weak reference that the table has made is never deleted, and is reused only for
//! another interned string. So whatever string the cache leads to is an interned one, and it needs no invalidation.

use super::{Text, string};
use crate::classfile::Name;
use crate::heap::{Global, ObjRef, Reach};
use crate::thread::{Local, Thread, Throws};
use hashbrown::HashTable;
use parking_lot::{Mutex, MutexGuard};
use std::hash::BuildHasher;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

/// It has a cache line of its own.
#[repr(align(64))]
struct Stripe {
    strings: HashTable<(u64, Global)>,
    /// The references of strings that have died.
    spare: Vec<Global>,
}

const STRIPE_COUNT: usize = 32;

static STRIPES: [Mutex<Stripe>; STRIPE_COUNT] =
    [const { Mutex::new(Stripe { strings: HashTable::new(), spare: Vec::new() }) }; _];

/// The addresses of references to strings that `String.intern` has found, by hash. Each has two places, side by side.
static CACHE: [[AtomicUsize; 2]; 2048] = [const { [const { AtomicUsize::new(0) }; 2] }; _];

fn hash(text: Text) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(text)
}

/// Chooses by the middle bits of the hash, since a table uses those at both ends.
fn lock(hash: u64) -> MutexGuard<'static, Stripe> {
    STRIPES[(hash >> 32) as usize % STRIPE_COUNT].lock()
}

fn string_if_equal<'t>(thread: &'t Thread, reference: Global, text: Text) -> Option<ObjRef<'t>> {
    reference.get(thread).filter(|&string| string::text(string) == text)
}

impl Stripe {
    fn find<'t>(&self, thread: &'t Thread, hash: u64, text: Text) -> Option<(Global, ObjRef<'t>)> {
        let mut candidates = self.strings.iter_hash(hash).filter(|entry| entry.0 == hash);
        candidates.find_map(|&(_, reference)| Some((reference, string_if_equal(thread, reference, text)?)))
    }

    fn insert(&mut self, thread: &Thread, hash: u64, string: ObjRef) {
        if self.strings.len() == self.strings.capacity() {
            let dead = self.strings.extract_if(|entry| entry.1.get(thread).is_none());
            self.spare.extend(dead.map(|entry| entry.1));
            // Leaving as much room as is in use keeps the sweeps rare.
            self.strings.reserve(self.strings.len().max(32), |entry| entry.0);
        }
        let reused = self.spare.pop().inspect(|reference| reference.set(string));
        let reference = reused.unwrap_or_else(|| thread.globals.create(Reach::Weak, string));
        self.strings.insert_unique(hash, (hash, reference), |entry| entry.0);
    }
}

/// `String.intern`.
pub fn intern<'t>(thread: &'t Thread, string: ObjRef<'t>) -> ObjRef<'t> {
    let text = string::text(string);
    let hash = hash(text);
    let places = &CACHE[hash as usize % CACHE.len()];
    let cached = places.iter().map(|place| place.load(Acquire)).filter(|&address| address != 0);
    // SAFETY: the cache holds only the addresses of references.
    let mut cached = cached.map(|address| unsafe { Global::at(address) });
    if let Some(known) = cached.find_map(|reference| string_if_equal(thread, reference, text)) {
        return known;
    }
    let mut stripe = lock(hash);
    let Some((reference, known)) = stripe.find(thread, hash, text) else {
        stripe.insert(thread, hash, string);
        return string;
    };
    places[1].store(places[0].load(Acquire), Release);
    places[0].store(reference.address(), Release);
    known
}

/// Interns strings that are known to be distinct, and not in the table yet.
pub fn intern_all(thread: &Thread, strings: Vec<ObjRef>) {
    for stripe in &STRIPES {
        stripe.lock().strings.reserve(2 * strings.len() / STRIPE_COUNT, |entry| entry.0);
    }
    for string in strings {
        let hash = hash(string::text(string));
        lock(hash).insert(thread, hash, string);
    }
}

pub fn is_interned(thread: &Thread, string: ObjRef) -> bool {
    look_up(thread, string::text(string)) == Some(string)
}

fn look_up<'t>(thread: &'t Thread, text: Text) -> Option<ObjRef<'t>> {
    let hash = hash(text);
    lock(hash).find(thread, hash, text).map(|(_, string)| string)
}

/// The interned string for modified UTF-8.
pub fn intern_name(thread: &mut Thread, name: Name) -> Throws<Local> {
    if name.0.is_ascii()
        && let Some(known) = look_up(thread, Text::Latin1(name.0))
    {
        return Ok(thread.local(known));
    }
    let string = string::from_name(thread, name)?;
    Ok(thread.local(intern(thread, string.get(thread))))
}
