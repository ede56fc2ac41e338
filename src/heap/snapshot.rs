//! A graph of objects, taken out of one heap to be put into another whose classes have the same layouts.
//!
//! The objects lie back to back, as words. In a header, the class's ID is replaced by an index into a list of classes,
//! and each reference is replaced by a [`Place`]. Mirrors are not copied: a place names their class.

use super::object::EVERYWHERE;
use super::{Base, Heap, Mark, ObjRef, mark_card};
use crate::classfile::Type;
use crate::metadata::{ARRAY_ELEMENTS, ARRAY_LENGTH, ClassRef, FieldOffset, NoSafepoint, Ref, Shape, Slot};
use rustc_hash::FxHashMap;
use std::ops::Range;

/// An encoded reference: 0 for null; [`MIRROR`] plus a class's index;
/// or one more than an object's offset in units of 8 bytes.
pub type Place = u32;

const MIRROR: Place = 1 << 31;

#[derive(Default)]
pub struct Capture<'t> {
    pub classes: Vec<ClassRef>,
    /// In the order of their places.
    pub objects: Vec<ObjRef<'t>>,
    class_indices: FxHashMap<usize, u32>,
    places: FxHashMap<usize, Place>,
    bytes: usize,
}

impl<'t> Capture<'t> {
    pub fn index_of(&mut self, class: ClassRef) -> u32 {
        *self.class_indices.entry(std::ptr::from_ref(class).addr()).or_insert_with(|| {
            self.classes.push(class);
            self.classes.len() as u32 - 1
        })
    }

    /// Adds `object` to the snapshot. [`Capture::finish`] adds all that it reaches.
    pub fn add(&mut self, object: Option<ObjRef<'t>>) -> Place {
        let Some(object) = object else { return 0 };
        if let Some(class) = object.mirrored() {
            return MIRROR | self.index_of(class);
        }
        *self.places.entry(object.address()).or_insert_with(|| {
            self.objects.push(object);
            self.bytes += object.bytes();
            ((self.bytes - object.bytes()) / 8 + 1) as Place
        })
    }

    pub fn place_of(&self, object: ObjRef) -> Option<Place> {
        self.places.get(&object.address()).copied()
    }

    /// Returns the snapshot's words. `omit` returns the byte ranges of an object that are to be zeroed in them.
    pub fn finish(&mut self, omit: impl Fn(ObjRef) -> Vec<Range<usize>>) -> Vec<u32> {
        let mut words = Vec::new();
        let mut done = 0;
        while let Some(&object) = self.objects.get(done) {
            let mut bytes = vec![0; object.bytes()];
            for (byte, at) in bytes.iter_mut().zip(0..).skip(8) {
                *byte = object.get(FieldOffset(at));
            }
            for range in omit(object) {
                bytes[range].fill(0);
            }
            let first = words.len();
            words.extend(bytes.as_chunks().0.iter().map(|&word| u32::from_ne_bytes(word)));
            words[first] = self.index_of(object.class());
            words[first + 1] = object.existing_hash().map_or(0, |hash| (hash as u32) << Mark::HASH_SHIFT);
            object.for_each_slot(EVERYWHERE, |slot| {
                let word = &mut words[first + (slot.address() - object.address()) / 4];
                // SAFETY: the word was read just now, from an object that is good for `'t`.
                *word = self.add(unsafe { Base::get().decode(Ref(*word)) });
            });
            done += 1;
        }
        words
    }
}

/// Where the objects of a snapshot have gone.
pub struct Restored<'t, 'a> {
    start: usize,
    outline: &'a Outline<'a>,
    _token: &'t NoSafepoint,
}

/// A snapshot that has been checked: its objects fill it, and each reference in them leads to one of them.
pub struct Outline<'a> {
    classes: &'a [ClassRef],
    words: &'a [[u8; 4]],
    /// For each unit of 8 bytes, whether an object starts there.
    is_start: Vec<bool>,
}

impl<'a> Outline<'a> {
    pub fn check(classes: &'a [ClassRef], words: &'a [[u8; 4]]) -> Option<Outline<'a>> {
        let mut outline = Outline { classes, words, is_start: vec![false; words.len() / 2] };
        let word = |at: usize| Some(u32::from_ne_bytes(*words.get(at)?));
        let mut at = 0;
        let mut places = Vec::with_capacity(words.len() / 2);
        while at < words.len() {
            let layout = &classes.get(word(at)? as usize)?.layout;
            let bytes = match layout.shape {
                // Only the hash may be set in the mark word: a lock bit would have no owner.
                _ if word(at + 1)?.trailing_zeros() < Mark::HASH_SHIFT => return None,
                Shape::Plain | Shape::Loader => layout.instance_bytes as usize,
                Shape::Array(element) => ObjRef::array_bytes(element, word(at + ARRAY_LENGTH.0 as usize / 4)? as usize),
                _ => return None,
            };
            let object = words.get(at..at + bytes / 4)?;
            places.extend(layout.references.iter().map(|offset| object[offset.0 as usize / 4]));
            if layout.shape == Shape::Array(Type::Reference) {
                places.extend(&object[ARRAY_ELEMENTS / 4..]);
            }
            outline.is_start[at / 2] = true;
            at += object.len();
        }
        places.into_iter().all(|place| outline.has(u32::from_ne_bytes(place))).then_some(outline)
    }

    #[inline]
    pub fn has(&self, place: Place) -> bool {
        match place {
            0 => true,
            MIRROR.. => ((place - MIRROR) as usize) < self.classes.len(),
            _ => self.is_start.get(place as usize - 1) == Some(&true),
        }
    }
}

impl Heap {
    /// Puts a snapshot in the old generation. `None` if that has no room.
    ///
    /// # Safety
    /// The snapshot was captured from classes of the same definitions, so that each field holds what its type allows.
    pub unsafe fn restore<'t, 'a>(&self, token: &'t NoSafepoint, outline: &'a Outline) -> Option<Restored<'t, 'a>> {
        let (base, bytes) = (Base::get(), outline.words.as_flattened());
        let mut spaces = self.lock();
        let start = spaces.take_old_within_size(bytes.len())?;
        crate::arch::populate(start..start + bytes.len());
        let restored = Restored { start, outline, _token: token };
        // SAFETY: the memory has just been allocated. The outline's objects fill it, and each gets its class before its
        // slots are visited.
        unsafe {
            std::ptr::copy_nonoverlapping(bytes.as_ptr(), start as *mut u8, bytes.len());
            let mut address = start;
            while address < start + bytes.len() {
                let object = ObjRef::initialize(address, outline.classes[*(address as *const u32) as usize].id, None);
                object.for_each_slot(EVERYWHERE, |slot| restored.store(slot, slot.load().0));
                spaces.starts.record(base, address..address + object.bytes());
                address += object.bytes();
            }
        }
        Some(restored)
    }
}

impl<'t> Restored<'t, '_> {
    /// `None` for null, and for a place that the outline does not have.
    #[inline]
    pub fn get(&self, place: Place) -> Option<ObjRef<'t>> {
        match place {
            _ if place == 0 || !self.outline.has(place) => None,
            // SAFETY: a class's mirror is a root, and the token holds off the collector.
            MIRROR.. => unsafe { Base::get().decode(self.outline.classes[(place - MIRROR) as usize].mirror.load()) },
            // SAFETY: an object starts there, and the token holds off the collector.
            _ => Some(unsafe { ObjRef::at(self.start + 8 * (place as usize - 1)) }),
        }
    }

    #[inline]
    fn store(&self, slot: &Slot, place: Place) {
        slot.store(ObjRef::encode(self.get(place)));
        if place >= MIRROR {
            mark_card(Base::get(), slot);
        }
    }
}
