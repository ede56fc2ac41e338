//! The start-up cache, bypassing its checksum: any objects that pass `Outline::check` must form a sound heap.
//!
//! The first use starts a VM. The classes are fixed, since only their layouts matter.

use crate::Vm;
use crate::classfile::{FieldType, Name};
use crate::heap::snapshot::{Capture, Outline};
use crate::heap::{Collection, Mark, heap};
use crate::metadata::{ClassRef, Loader};
use crate::method_area::class_for;
use crate::native::boundary::enter_current;
use crate::thread::{Thread, Throws};
use crate::vm::cache::entry::Entry;
use std::sync::Once;
use std::sync::atomic::Ordering::Relaxed;

const CLASSES: [&str; 6] =
    ["[Ljava/lang/Object;", "Ljava/lang/String;", "[B", "[J", "Ljava/util/HashMap$Node;", "Ljava/lang/Class;"];

pub fn seeds() -> Vec<Vec<u8>> {
    let array = [0, 7 << Mark::HASH_SHIFT, 4, 0, 1, 5, 0, 1 << 31];
    let others = [2, 0, 3, 0, 0x636261, 0, 4, 0, 0, 0, 0, 0, 3, 0, 1, 0, 9, 9];
    let objects: Vec<_> = array.into_iter().chain(others).map(u32::to_ne_bytes).collect();
    let word = 1u32.to_ne_bytes();
    let zero = [0; 4];
    let entry = Entry {
        classes: b"[B",
        instantiated: &[zero],
        preinitialized: &[],
        references: &[[zero, zero, word]],
        primitives: &[],
        interned: &[word],
        objects: &objects,
        file_names: b"A\n",
        file_index: &[[word, zero]],
    };
    vec![entry.to_bytes()]
}

pub fn check(bytes: &[u8]) -> bool {
    static STARTED: Once = Once::new();
    STARTED.call_once(|| _ = Vm::builder().option("-Xmx32m").option("-Xrs").start().expect("the VM starts"));
    let Some(entry) = Entry::parse(bytes) else { return false };
    let written = entry.to_bytes();
    assert_eq!(Entry::parse(&written).map(|entry| entry.to_bytes()).as_ref(), Some(&written));
    enter_current(|thread| thread.scope(|thread| restore(thread, &entry))) == Some(1)
}

fn restore(thread: &mut Thread, entry: &Entry) -> Throws<bool> {
    let load = |name| class_for(thread, Loader::boot(), FieldType(Name::new(name)));
    let classes: Vec<ClassRef> = CLASSES.into_iter().map(load).collect::<Throws<_>>()?;
    let Some(outline) = Outline::check(&classes, entry.objects) else { return Ok(false) };
    // SAFETY: no Java code gets these objects, and the collector does not read the types of fields.
    let Some(objects) = (unsafe { heap().restore(thread, &outline) }) else {
        thread.collect(Collection::Full, "fuzzing");
        return Ok(false);
    };
    // Capturing them again follows every reference.
    let mut capture = Capture::default();
    for place in 1..=entry.objects.len() as u32 / 2 {
        capture.add(objects.get(place));
    }
    assert_eq!(capture.finish(|_| Vec::new()).len(), entry.objects.len());
    let has_only_a_hash = |mark: u32| mark.trailing_zeros() >= Mark::HASH_SHIFT;
    assert!(capture.objects.iter().all(|object| has_only_a_hash(object.mark().load(Relaxed))));
    Ok(true)
}
