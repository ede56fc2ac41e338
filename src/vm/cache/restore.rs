//! Putting a cache's objects and static fields in place.

use super::entry::{Entry, Word};
use crate::classfile::{FieldType, Name};
use crate::heap::snapshot::Outline;
use crate::heap::{Root, heap};
use crate::metadata::{ClassRef, FieldOffset, Loader, MIRROR_BYTES};
use crate::method_area::class_for;
use crate::mirror::intern::intern_all;
use crate::mirror::string::STRING;
use crate::thread::Thread;
use std::sync::atomic::Ordering::Relaxed;

/// Returns the classes of the restored objects. On failure, its only effect is to have loaded some classes.
pub fn restore(thread: &mut Thread, entry: &Entry) -> Option<Vec<ClassRef>> {
    let load = |name| class_for(thread, Loader::boot(), FieldType(Name(name))).map_err(|_| thread.clear_exception());
    let classes: Vec<_> = entry.classes.split(|&byte| byte == b'\n').map(load).collect::<Result<_, _>>().ok()?;
    let number = |word: &Word| u32::from_ne_bytes(*word);
    let class_at = |word: &Word| classes.get(number(word) as usize).copied();
    let list = |words: &[Word]| words.iter().map(class_at).collect::<Option<Vec<_>>>();
    let (instantiated, preinitialized) = (list(entry.instantiated)?, list(entry.preinitialized)?);
    let statics = |rows: &[[Word; 3]], are_references: bool| {
        let row = |[class, offset, value]: &[Word; 3]| {
            let class = class_at(class)?;
            let offset = number(offset);
            let fits = (MIRROR_BYTES..class.layout.mirror_bytes).contains(&offset)
                && offset % 4 == 0
                && class.layout.static_references.contains(&offset) == are_references;
            fits.then_some((class, FieldOffset(offset), number(value)))
        };
        rows.iter().map(row).collect::<Option<Vec<_>>>()
    };
    let references = statics(entry.references, true)?;
    let primitives = statics(entry.primitives, false)?;
    if super::has_assertions(&classes) {
        return None;
    }
    let outline = Outline::check(&classes, entry.objects)?;
    // SAFETY: the file is this user's own, and its checksum covers the key, which names the build and the module image.
    let objects = unsafe { heap().restore(thread, &outline) }?;

    let holder = |class: ClassRef| class.mirror.get(thread).expect("a loaded class has its mirror");
    for (class, offset, place) in references {
        holder(class).set_ref(offset, objects.get(place));
    }
    for (class, offset, bits) in primitives {
        holder(class).set(offset, bits as i32);
    }
    for class in preinitialized {
        class.has_cached_statics.store(true, Relaxed);
    }
    let interned = entry.interned.iter().filter_map(|place| objects.get(number(place)));
    intern_all(thread, interned.filter(|&string| STRING.is_instance(string)).collect());
    Some(instantiated)
}
