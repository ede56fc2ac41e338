//! The method area as a record sees it: classes as they load, their static fields, and constants as they resolve.

use super::listing::{self, Listing};
use super::objects::{MAX_FIELDS, Objects};
use super::record::{self, Changes};
use crate::classfile::{Bci, CpIndex};
use crate::heap::Root;
use crate::inspector::{is_of_jdk, text};
use crate::metadata::{Arena, Class, ClassRef, Field, LinkKey, Method, MethodRef, Slot, Statistics};
use crate::thread::Thread;
use rustc_hash::{FxHashMap, FxHashSet};

/// How many of the program's classes, the newest, have their static fields read at each step.
const MAX_CLASSES: usize = 24;
/// How many of the JDK's classes an event names.
const MAX_NAMES: usize = 3;

#[derive(Default)]
pub struct MethodArea {
    /// How many classes had been loaded and unloaded at the step before.
    counts: Option<(usize, usize)>,
    /// Each class's ID and address.
    loaded: FxHashSet<(u32, usize)>,
    /// The program's own classes. [`MethodArea::begin`] removes any that has unloaded before it can be dereferenced.
    own: Vec<((u32, usize), ClassRef, Option<record::ClassSnapshot>)>,
    /// For each listing, the instructions whose constant is still symbolic.
    symbolic: FxHashMap<usize, Vec<(Bci, CpIndex)>>,
    /// The constants already reported as resolved, each with its class's address.
    direct: FxHashSet<(usize, CpIndex)>,
}

fn key(class: ClassRef) -> (u32, usize) {
    (class.id.0, std::ptr::from_ref(class).addr())
}

impl MethodArea {
    /// Reports the classes that have been loaded or unloaded since the previous step.
    pub fn begin(&mut self, statistics: &Statistics, changes: &mut Changes) {
        let now = (statistics.classes_loaded, statistics.classes_unloaded);
        let before = self.counts.replace(now);
        if before == Some(now) {
            return;
        }
        let mut all: Vec<_> = Arena::all().into_iter().flat_map(Arena::classes).collect();
        all.retain(|class| !class.is_array() && !class.is_primitive());
        all.sort_by_key(|class| class.id.0);
        let known = std::mem::replace(&mut self.loaded, all.iter().copied().map(key).collect());
        self.own.retain(|(key, ..)| self.loaded.contains(key));
        let new = all.into_iter().filter(|&class| !known.contains(&key(class)));
        let (jdk, own): (Vec<_>, Vec<_>) = new.partition(|class| is_of_jdk(class));
        self.own.extend(own.iter().filter(|class| !class.is_hidden).map(|&class| (key(class), class, None)));
        let Some(before) = before else { return };
        if !jdk.is_empty() {
            let names = jdk.iter().take(MAX_NAMES).map(|class| class.to_string()).collect::<Vec<_>>().join(", ");
            let more = (jdk.len() > MAX_NAMES).then(|| format!(" and {} more of the JDK's", jdk.len() - MAX_NAMES));
            changes.events.push(("class", format!("loaded {names}{}", more.unwrap_or_default())));
        }
        changes.events.extend(own.iter().map(|class| ("class", format!("loaded {class}"))));
        if now.1 > before.1 {
            self.direct.clear();
            changes.events.push(("class", format!("classes unloaded: {}", now.1 - before.1)));
        }
    }

    pub fn read_classes(&mut self, thread: &Thread, objects: &mut Objects, changes: &mut Changes) {
        let first = self.own.len().saturating_sub(MAX_CLASSES);
        for (_, class, shown) in &mut self.own[first..] {
            let Some(mirror) = class.mirror.get(thread) else { continue };
            let statics = class.fields.iter().filter(|field| field.is_static()).take(MAX_FIELDS);
            let statics = statics.map(|field| objects.field(thread, mirror, field)).collect();
            let now = record::ClassSnapshot {
                name: class.to_string(),
                state: format!("{:?}", class.state()).to_lowercase(),
                statics,
            };
            if shown.as_ref() != Some(&now) {
                changes.classes.push(shown.insert(now).clone());
            }
        }
    }

    /// Reports the method's newly resolved constants. Those that are resolved when the method is first seen make no
    /// event.
    pub fn resolve(&mut self, thread: &Thread, method: MethodRef, listing: &Listing, changes: &mut Changes) {
        let class = method.holder();
        let is_new = !self.symbolic.contains_key(&listing.number);
        let all = || listing.rows.iter().filter_map(|row| Some((Bci(row.pc), row.constant?))).collect();
        self.symbolic.entry(listing.number).or_insert_with(all).retain(|&(bci, index)| {
            let Some(target) = target(thread, method, bci, index) else { return true };
            if self.direct.insert((key(class).1, index)) {
                let text =
                    format!("resolved #{} {} to {target}", index.0, listing::constant(method.version().pool(), index));
                if !is_new {
                    changes.events.push(("constant", text));
                }
                changes.constants.push((listing.class.clone(), index.0, target));
            }
            false
        });
    }
}

/// What the constant of an instruction has resolved to.
fn target(thread: &Thread, method: MethodRef, bci: Bci, index: CpIndex) -> Option<String> {
    let class = method.version();
    let field = |field: &Field| {
        format!(
            "offset {} in {}{}",
            field.offset.0,
            if field.is_static() { "the statics of " } else { "" },
            field.holder()
        )
    };
    let callee = |callee: &Method| match callee.vtable_index().filter(|_| !callee.holder().is_interface()) {
        Some(entry) => format!("the method in {}, at vtable entry {entry}", callee.holder()),
        None => format!("the method in {}", callee.holder()),
    };
    let linked = |key| class.linked(key)?.ok().map(|_| "a linked call site".to_owned());
    (class.resolved::<Class>(index).map(|class| format!("the class {class}")))
        .or_else(|| class.resolved(index).map(field))
        .or_else(|| class.resolved(index).map(callee))
        .or_else(|| {
            class.resolved::<Slot>(index).map(|root| {
                root.get(thread).map_or_else(|| "null".into(), |it| format!("the object {}", text::object(it)))
            })
        })
        .or_else(|| linked(LinkKey::Instruction { method: method.index, bci }))
        .or_else(|| linked(LinkKey::Constant(index)))
}
