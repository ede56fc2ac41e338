//! A per-thread cache of lookups by name, for C code that looks its classes and members up on every call.
//!
//! An entry is keyed by a class that keeps the result loaded. Class IDs are never reused, so an entry whose class has
//! been unloaded never matches again.

use super::{Class, ClassId, ClassRef, FieldRef, MethodRef};
use crate::arch::{ends, same_bytes};
use crate::classfile::Name;
use std::cell::{Cell, OnceCell};

const ENTRIES: usize = 64;

#[derive(Default)]
pub struct Lookups {
    /// Keyed by the requesting class. The descriptor is empty.
    pub classes: Memo<ClassRef>,
    /// Keyed by the class that was searched.
    pub methods: Memo<MethodRef>,
    pub fields: Memo<FieldRef>,
}

pub struct Memo<T>(OnceCell<Box<Entries<T>>>);

type Entries<T> = [Cell<Option<Entry<T>>>; ENTRIES];

#[derive(Clone, Copy)]
struct Entry<T> {
    class: ClassId,
    name: *const [u8],
    descriptor: *const [u8],
    found: T,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Memo(OnceCell::new())
    }
}

#[inline(always)]
fn place(class: &Class, name: Name, descriptor: Name) -> usize {
    let [head, tail] = ends(name.0);
    let key = (head ^ tail.rotate_left(29)).wrapping_add(u64::from(class.id.0) << 8 | descriptor.0.len() as u64);
    (key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (u64::BITS - ENTRIES.ilog2())) as usize
}

impl<T: Copy> Memo<T> {
    #[inline(always)]
    pub fn get(&self, class: &Class, name: Name, descriptor: Name) -> Option<T> {
        let entry = self.0.get()?[place(class, name, descriptor)].get().filter(|entry| entry.class == class.id)?;
        // SAFETY: the entry's class is loaded, and keeps the name and the descriptor alive.
        let texts = unsafe { [&*entry.name, &*entry.descriptor] };
        (same_bytes(texts[0], name.0) && same_bytes(texts[1], descriptor.0)).then_some(entry.found)
    }

    /// `class` must keep `found`, `name` and `descriptor` alive.
    pub fn put(&self, class: &Class, name: Name<'static>, descriptor: Name<'static>, found: T) {
        let entries = self.0.get_or_init(|| Box::new([const { Cell::new(None) }; ENTRIES]));
        let entry = Entry { class: class.id, name: name.0, descriptor: descriptor.0, found };
        entries[place(class, name, descriptor)].set(Some(entry));
    }
}
