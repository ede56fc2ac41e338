//! Tables of what fills the heap and the method area.

use crate::heap::{Collection, Root};
use crate::metadata::{Arena, ClassId, ClassRef};
use crate::thread::Thread;
use rustc_hash::FxHashMap;
use std::cmp::Reverse;
use std::fmt::Write;

/// The instances of each class and their bytes, in the layout of `jmap -histo`. If `is_live`, it collects first.
pub fn class_histogram(thread: &mut Thread, is_live: bool) -> String {
    if is_live {
        thread.collect(Collection::Full, "Heap Inspection Initiated GC");
    }
    let mut rows: Vec<_> = thread.stop_world(|current, world| {
        let mut totals = FxHashMap::<ClassId, (ClassRef, usize, usize)>::default();
        world.for_each_object(current, |object| {
            let (_, count, bytes) = totals.entry(object.class_id()).or_insert((object.class(), 0, 0));
            *count += 1;
            *bytes += object.bytes();
        });
        totals.into_values().map(|(class, count, bytes)| (Reverse(bytes), name_with_module(class), count)).collect()
    });
    rows.sort();
    let mut text = format!(" num     #instances         #bytes  class name (module)\n{}\n", "-".repeat(55));
    let (mut all_instances, mut all_bytes) = (0, 0);
    for (rank, (Reverse(bytes), name, count)) in (1..).zip(rows) {
        let _ = writeln!(text, "{rank:4}: {count:13} {bytes:14}  {name}");
        all_instances += count;
        all_bytes += bytes;
    }
    text + &format!("Total {all_instances:13} {all_bytes:14}\n")
}

fn name_with_module(class: ClassRef) -> String {
    match (&class.module.name, class.module.version.get()) {
        (Some(module), Some(version)) => format!("{class} ({module}@{version})"),
        (Some(module), None) => format!("{class} ({module})"),
        (None, _) => class.to_string(),
    }
}

/// How many classes each loader has defined.
pub(super) fn loader_statistics(thread: &Thread) -> String {
    let mut counts = FxHashMap::<(usize, String), usize>::default();
    for class in Arena::all().into_iter().flat_map(Arena::classes).filter(|class| !class.is_primitive()) {
        let loader = match class.loader.object.and_then(|root| root.get(thread)) {
            Some(object) => (object.address(), object.class().to_string()),
            None => (0, "<boot class loader>".to_owned()),
        };
        *counts.entry(loader).or_default() += 1;
    }
    let (loaders, classes) = (counts.len(), counts.values().sum::<usize>());
    let mut rows: Vec<_> = counts.into_iter().map(|(loader, count)| (Reverse(count), loader)).collect();
    rows.sort();
    let mut text = String::from("ClassLoader         Classes  Type\n");
    for (Reverse(count), (address, name)) in rows {
        let _ = writeln!(text, "{address:#018x} {count:8}  {name}");
    }
    text + &format!("Total = {loaders:<10} {classes:8}\n")
}
