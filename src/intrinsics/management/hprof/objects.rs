//! The records for classes, instances and arrays.
//!
//! The format has no place for the fields of a `Class`, or for what the method area keeps alive. Both appear as static
//! fields whose names are in angle brackets, so that a reader finds every path to an object.

use super::writer::{Fields, Id, NO_TRACE, Record, SubRecord, Writer};
use crate::classfile::Type;
use crate::heap::{ObjRef, Root};
use crate::metadata::{Arena, Class, ClassId, ClassRef, FieldRef};
use crate::mirror::boxes::with_element;
use crate::mirror::class::{self, CLASS, OBJECT};
use crate::thread::Thread;
use rustc_hash::FxHashMap;

/// HotSpot's name for the array of a class's resolved constants. Here an arena's first class has those of all.
const ARENA_ROOTS: &[u8] = b"<resolved_references>";

pub fn id(object: Option<ObjRef>) -> Id {
    object.map_or(0, |object| object.address() as Id)
}

/// An object's class is known by its mirror's address.
fn class_id(class: &Class) -> Id {
    crate::heap::Base::get().address(class.mirror.load()) as Id
}

fn instance_fields(class: ClassRef) -> impl Iterator<Item = FieldRef> {
    class.fields.iter().filter(|field| !field.is_static())
}

fn size_of_value(ty: Type) -> usize {
    if ty == Type::Reference { size_of::<Id>() } else { ty.bytes() }
}

/// The bytes of an instance's values, with those that it inherits.
fn size_of_values(class: ClassRef) -> u32 {
    class.ancestors().flat_map(instance_fields).map(|field| size_of_value(field.ty) as u32).sum()
}

fn put_value(fields: &mut Fields, object: ObjRef, field: FieldRef) {
    with_element!(field.ty, T => fields.0.extend(object.get::<T>(field.offset).to_be_bytes()),
        _ => _ = fields.id(id(object.get_ref(field.offset))));
}

/// The loaded classes, but for the primitive types, whose mirrors are plain instances in a dump.
pub struct Classes {
    arenas: Vec<(&'static Arena, Vec<ClassRef>)>,
    serials: FxHashMap<ClassId, u32>,
    /// The references in a mirror that have no place of their own, each with the ID of its name in brackets.
    mirror_fields: Vec<(FieldRef, Id)>,
}

impl Classes {
    /// Writes the names of the classes and of their fields.
    pub fn declare(writer: &mut Writer, current: &Thread) -> Classes {
        let mut classes = Classes { arenas: Vec::new(), serials: FxHashMap::default(), mirror_fields: Vec::new() };
        for arena in Arena::all() {
            let mut members = arena.classes();
            members.retain(|class| !class.is_primitive() && class.mirror.get(current).is_some());
            for &class in &members {
                let (serial, name) = (classes.serials.len() as u32 + 1, writer.name(class.name.0));
                classes.serials.insert(class.id, serial);
                writer.record(
                    Record::LoadClass,
                    Fields::default().u32(serial).id(class_id(class)).u32(NO_TRACE).id(name),
                );
                for field in &class.fields {
                    writer.name(field.name.0);
                }
            }
            classes.arenas.push((arena, members));
        }
        writer.name(ARENA_ROOTS);
        for field in CLASS.if_loaded().into_iter().flat_map(instance_fields) {
            if field.ty == Type::Reference && field.name != "classLoader" {
                classes.mirror_fields.push((field, writer.name(&[b"<", field.name.0, b">"].concat())));
            }
        }
        classes
    }

    pub fn serial(&self, class: &Class) -> u32 {
        self.serials.get(&class.id).copied().unwrap_or(0)
    }

    pub fn dump(&self, writer: &mut Writer, current: &Thread) {
        let array_class = OBJECT.if_loaded().and_then(|object| object.array_class.get());
        for (arena, members) in &self.arenas {
            // The arena's own address is outside the heap, so no object has it.
            let roots_id = array_class.map(|_| std::ptr::from_ref(*arena).addr() as Id);
            for (index, class) in members.iter().enumerate() {
                self.dump_class(writer, class, roots_id.filter(|_| index == 0), current);
                if arena.is_pinned() && class.loader.is_boot() {
                    writer.begin(SubRecord::StickyClass).id(class_id(class));
                }
            }
            if let Some((roots_id, array_class)) = roots_id.zip(array_class).filter(|_| !members.is_empty()) {
                let mut roots = Vec::new();
                arena.for_each_root(|slot| roots.extend(slot.get(current)));
                // Their loader already refers to its named classes.
                roots.retain(|root| {
                    root.mirrored().is_none_or(|it| {
                        it.is_hidden || !self.serials.contains_key(&it.id) || !std::ptr::eq(it.arena, *arena)
                    })
                });
                dump_object_array(writer, roots_id, array_class, roots.into_iter().map(Some));
            }
        }
    }

    fn dump_class(&self, writer: &mut Writer, class: ClassRef, arena_roots: Option<Id>, current: &Thread) {
        let mirror = class::mirror(class).get(current);
        let mut statics = Fields::default();
        let mut static_count = 0usize;
        for field in class.fields.iter().filter(|field| field.is_static()) {
            put_value(statics.id(writer.name(field.name.0)).ty(field.ty), mirror, field);
            static_count += 1;
        }
        let hidden = self.mirror_fields.iter().map(|&(field, name)| (name, id(mirror.get_ref(field.offset))));
        let hidden = hidden.chain(arena_roots.map(|roots| (writer.name(ARENA_ROOTS), roots)));
        for (name, value) in hidden.filter(|&(_, value)| value != 0).take(usize::from(u16::MAX) - static_count) {
            statics.id(name).ty(Type::Reference).id(value);
            static_count += 1;
        }
        let mut declared = Fields::default();
        for field in instance_fields(class) {
            declared.id(writer.name(field.name.0)).ty(field.ty);
        }

        let super_class = class.super_class.map_or(0, class_id);
        let loader = class.loader.object.and_then(|root| root.get(current));
        let fields = writer.begin(SubRecord::Class).id(class_id(class)).u32(NO_TRACE).id(super_class).id(id(loader));
        fields.id(id(class::signers(mirror))).id(id(class::protection_domain(mirror)));
        // Two reserved IDs, an instance's size, and an empty constant pool.
        fields.id(0).id(0).u32(size_of_values(class)).u16(0);
        fields.u16(static_count as u16).0.extend(statics.0);
        fields.u16(instance_fields(class).count() as u16).0.extend(declared.0);
    }
}

/// Writes any object but the mirror of one of the [`Classes`].
pub fn dump(writer: &mut Writer, object: ObjRef) {
    if writer.has_failed() || object.mirrored().is_some_and(|class| !class.is_primitive()) {
        return;
    }
    let (class, own_id) = (object.class(), id(Some(object)));
    let Some(element) = class.element_type() else {
        let fields = writer.begin(SubRecord::Instance).id(own_id).u32(NO_TRACE).id(class_id(class));
        fields.u32(size_of_values(class));
        for field in class.ancestors().flat_map(instance_fields) {
            put_value(fields, object, field);
        }
        return;
    };
    with_element!(element, T => {
        let values = object.array::<T>().expect("an array of its class's elements").as_slice();
        let values = &values[..values.len().min(Writer::most_elements(size_of::<T>()))];
        writer.begin(SubRecord::PrimitiveArray).id(own_id).u32(NO_TRACE).u32(values.len() as u32).ty(element);
        writer.elements(values.iter().map(|value| value.to_be_bytes()));
    }, _ => dump_object_array(writer, own_id, class, object.ref_array().expect("an array of references").iter()));
}

fn dump_object_array<'t>(
    writer: &mut Writer,
    own_id: Id,
    class: &Class,
    elements: impl ExactSizeIterator<Item = Option<ObjRef<'t>>>,
) {
    let elements = elements.take(Writer::most_elements(size_of::<Id>()));
    writer.begin(SubRecord::ObjectArray).id(own_id).u32(NO_TRACE).u32(elements.len() as u32).id(class_id(class));
    writer.elements(elements.map(|element| id(element).to_be_bytes()));
}
