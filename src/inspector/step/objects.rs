//! The heap as a record sees it: the objects that the frames lead to, and the collections.
//!
//! An object keeps its number when it moves, since a weak reference follows it.

use super::record::{Changes, ObjectSnapshot, Value};
use crate::classfile::Type;
use crate::heap::{Element, Global, ObjRef, Reach, SpaceName, Usage, heap};
use crate::inspector::{is_of_jdk, text};
use crate::metadata::{ARRAY_ELEMENTS, Field, FieldOffset};
use crate::mirror::boxes::with_element;
use crate::thread::Thread;
use rustc_hash::FxHashMap;
use std::collections::VecDeque;

/// How many objects a step looks at, and how many are followed through a collection.
const MAX_OBJECTS: usize = 48;
/// How many of an object's fields or elements are shown.
pub const MAX_FIELDS: usize = 8;

#[derive(Default)]
pub struct Objects {
    /// By address.
    known: FxHashMap<usize, Tracked>,
    count: usize,
    /// The number of the current step.
    current_step: usize,
    /// The worklist: objects that this step has reached and has not yet inspected.
    queue: VecDeque<usize>,
    /// The counts of minor and full collections at the previous step.
    collections: Option<(u64, u64)>,
}

struct Tracked {
    number: usize,
    reference: Global,
    last_seen: usize,
    shown: Option<ObjectSnapshot>,
}

impl Objects {
    /// Reports any collections since the previous step, and finds where the objects have moved.
    pub fn begin(&mut self, thread: &Thread, usage: &Usage, changes: &mut Changes) {
        self.current_step += 1;
        let now = (usage.minor.0, usage.full.0);
        let Some(before) = self.collections.replace(now).filter(|&before| before != now) else { return };
        let [eden, survivor, old] = usage.spaces().map(|space| space.used >> 10);
        for (kind, count) in [("minor", now.0 - before.0), ("full", now.1 - before.1)] {
            let what = if count == 1 { format!("a {kind} collection") } else { format!("{count} {kind} collections") };
            let text = format!(
                "{what}; now Eden has {eden} KiB, the survivors {survivor} KiB and the old generation {old} KiB"
            );
            if count > 0 {
                changes.events.push(("collection", text));
            }
        }
        let mut all: Vec<_> = self.known.drain().map(|(_, known)| known).collect();
        all.sort_by_key(|known| (std::cmp::Reverse(known.last_seen), known.number));
        for (rank, mut known) in all.into_iter().enumerate() {
            let object = known.reference.get(thread);
            if let Some(shown) = known.shown.take() {
                match object {
                    _ if rank >= MAX_OBJECTS => {
                        changes.objects.push(ObjectSnapshot { space: "unwatched", fields: Vec::new(), ..shown })
                    }
                    Some(object) => known.shown = Some(moved(shown, object, changes)),
                    None => {
                        changes.events.push(("object", format!("@{} {} was collected", shown.number, shown.label)));
                        changes.objects.push(ObjectSnapshot { space: "collected", fields: Vec::new(), ..shown });
                    }
                }
            }
            match object {
                Some(object) => _ = self.known.insert(object.address(), known),
                None => thread.globals.delete(Reach::Weak, known.reference),
            }
        }
    }

    pub fn value(&mut self, thread: &Thread, object: Option<ObjRef>) -> Value {
        let Some(object) = object else { return Value::Null };
        let known = self.known.entry(object.address()).or_insert_with(|| {
            self.count += 1;
            Tracked {
                number: self.count,
                reference: thread.globals.create(Reach::Weak, object),
                last_seen: 0,
                shown: None,
            }
        });
        if std::mem::replace(&mut known.last_seen, self.current_step) != self.current_step {
            self.queue.push_back(object.address());
        }
        Value::Object(known.number)
    }

    /// A field's name and its value. A static one is in the class's mirror.
    pub fn field(&mut self, thread: &Thread, object: ObjRef, field: &Field) -> (String, Value) {
        (field.name.to_string(), self.read(thread, object, field.ty, field.offset))
    }

    fn read(&mut self, thread: &Thread, object: ObjRef, ty: Type, offset: FieldOffset) -> Value {
        with_element!(
            ty,
            T => Value::Primitive(ty, object.get::<T>(offset).to_register()),
            _ => self.value(thread, object.get_ref(offset))
        )
    }

    /// Inspects the objects that this step has reached, breadth first, and reports those that have changed.
    pub fn end(&mut self, thread: &Thread, changes: &mut Changes) {
        for _ in 0..MAX_OBJECTS {
            let Some(address) = self.queue.pop_front() else { break };
            let Tracked { number, reference, .. } = self.known[&address];
            let Some(object) = reference.get(thread) else { continue };
            let (space, age) = place(object);
            let fields = self.fields(thread, object);
            let now = ObjectSnapshot { number, label: text::object(object), space, age, bytes: object.bytes(), fields };
            if let Some(known) = self.known.get_mut(&address).filter(|known| known.shown.as_ref() != Some(&now)) {
                if known.shown.is_none() {
                    changes.events.push(("object", format!("@{number} is {}, in {space}", now.label)));
                }
                changes.objects.push(now.clone());
                known.shown = Some(now);
            }
        }
        self.queue.clear();
    }

    fn fields(&mut self, thread: &Thread, object: ObjRef) -> Vec<(String, Value)> {
        let class = object.class();
        if let Some((ty, length)) = class.element_type().zip(object.length()) {
            let offset = |index| FieldOffset((ARRAY_ELEMENTS + index * ty.bytes()) as u32);
            let element = |index| (format!("[{index}]"), self.read(thread, object, ty, offset(index)));
            return (0..length.min(MAX_FIELDS)).map(element).collect();
        }
        // Hide the fields of the JDK's classes, which would crowd out the program's own, except for the value of a box.
        let is_shown = |field: &&Field| {
            let is_box = field.name == "value" && field.ty != Type::Reference;
            !field.is_static() && (is_box || !is_of_jdk(field.holder()))
        };
        let fields = class.ancestors().flat_map(|class| class.fields.iter()).filter(is_shown);
        fields.take(MAX_FIELDS).map(|field| self.field(thread, object, field)).collect()
    }
}

/// The object's space, and its age if it is young.
fn place(object: ObjRef) -> (&'static str, u32) {
    match heap().space_of(object) {
        SpaceName::Old => ("old", 0),
        SpaceName::Eden => ("eden", object.age()),
        SpaceName::Survivor => ("survivor", object.age()),
    }
}

fn moved(before: ObjectSnapshot, object: ObjRef, changes: &mut Changes) -> ObjectSnapshot {
    let (space, age) = place(object);
    if (space, age) == (before.space, before.age) {
        return before;
    }
    let fate =
        if space == "old" { "was promoted to the old generation".into() } else { format!("survived, at age {age}") };
    changes.events.push(("object", format!("@{} {} {fate}", before.number, before.label)));
    let now = ObjectSnapshot { space, age, ..before };
    changes.objects.push(now.clone());
    now
}
