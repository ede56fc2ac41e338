//! Where things are in an object.
//!
//! Every object starts with an 8-byte header. An array's length follows it, and its elements start at 16.
//! A class's static fields are in its mirror, after the fields of `java.lang.Class`.

use super::{Class, Field, FieldOffset};
use crate::classfile::{Attributes, Type};
use std::cmp::Reverse;
use std::ops::Range;

const HEADER_BYTES: u32 = 8;
pub const ARRAY_LENGTH: FieldOffset = FieldOffset(8);
pub const ARRAY_ELEMENTS: usize = 16;

/// The room for the instance fields of `java.lang.Class`. It is fixed, because classes load before that one.
pub const MIRROR_BYTES: u32 = 128;

/// A word that the VM adds to some of the JDK's classes, to point at its own record.
pub const VM_WORD: FieldOffset = FieldOffset(8);
/// The reference fields that the VM adds after that word.
pub const INJECTED_REFERENCES: [FieldOffset; 2] = [FieldOffset(16), FieldOffset(20)];

/// What the collector has to know of an object beyond its reference fields.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Shape {
    #[default]
    Plain,
    /// A `java.lang.ref.Reference`, whose referent is not among its reference fields.
    Reference(Strength),
    /// A `java.lang.Class`.
    Mirror,
    /// A `java.lang.ClassLoader`.
    Loader,
    /// A `jdk.internal.vm.Continuation`, which may own a JVM stack.
    Continuation,
    Array(Type),
    /// `int.class` and its kin, which have no instances.
    Primitive(Type),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    Soft,
    Weak,
    Final,
    Phantom,
}

#[derive(Default)]
pub struct Layout {
    pub shape: Shape,
    /// The size of an instance, a multiple of 8. 0 for arrays and mirrors, whose size varies.
    pub instance_bytes: u32,
    /// The offsets of an instance's strong reference fields, inherited ones included.
    pub references: Box<[FieldOffset]>,
    /// The size of this class's mirror, and the offsets in it of the static reference fields.
    pub mirror_bytes: u32,
    pub static_references: Range<u32>,
    /// Where a subclass's fields can start.
    fields_end: u32,
}

impl Layout {
    pub(super) fn without_fields(shape: Shape) -> Layout {
        Layout { shape, mirror_bytes: MIRROR_BYTES, ..Layout::default() }
    }

    /// Gives each of `fields` its offset.
    pub(super) fn compute(class: &Class, fields: &mut [Field]) -> Layout {
        let parent = class.super_class.map(|parent| &parent.layout);
        let mut shape = parent.map_or(Shape::Plain, |parent| parent.shape);
        let mut end = parent.map_or(HEADER_BYTES, |parent| parent.fields_end);
        let mut references = parent.map_or(Vec::new(), |parent| parent.references.to_vec());

        let name = if class.loader.is_boot() { class.name.0.strip_prefix(b"java/lang/") } else { None };
        let mut injected = None;
        match name.unwrap_or_default() {
            b"Class" => (shape, injected) = (Shape::Mirror, Some(2)),
            b"ClassLoader" => (shape, injected) = (Shape::Loader, Some(0)),
            b"Module" | b"invoke/MemberName" => injected = Some(0),
            b"invoke/ResolvedMethodName" => injected = Some(1),
            b"ref/SoftReference" => shape = Shape::Reference(Strength::Soft),
            b"ref/WeakReference" => shape = Shape::Reference(Strength::Weak),
            b"ref/FinalReference" => shape = Shape::Reference(Strength::Final),
            b"ref/PhantomReference" => shape = Shape::Reference(Strength::Phantom),
            _ if class.loader.is_boot() && class.name == "jdk/internal/vm/Continuation" => {
                (shape, injected) = (Shape::Continuation, Some(0))
            }
            _ => {}
        }
        if let Some(count) = injected {
            references.extend(&INJECTED_REFERENCES[..count]);
            end = INJECTED_REFERENCES[0].0 + 4 * count as u32;
        }

        let (mut statics, mut instance): (Vec<_>, Vec<_>) = fields.iter_mut().partition(|field| field.is_static());
        // Libraries guess the offset of `AccessibleObject.override` from a class with a single `boolean`. That field
        // comes after a reference, so put this one at the same offset.
        if end == HEADER_BYTES && !class.loader.is_boot() && matches!(&*instance, [only] if only.ty == Type::Boolean) {
            end += 4;
        }
        let fields_end = place_apart(class, &mut instance, end);
        let is_referent = |field: &Field| name == Some(b"ref/Reference") && field.name == "referent";
        let strong = instance.iter().filter(|field| field.ty == Type::Reference && !is_referent(field));
        references.extend(strong.map(|field| field.offset));

        let mirror_bytes = place(&mut statics, MIRROR_BYTES).next_multiple_of(8);
        let mut offsets = statics.iter().filter(|field| field.ty == Type::Reference).map(|field| field.offset.0);
        let static_references = offsets.next().map_or(0..0, |first| first..offsets.next_back().unwrap_or(first) + 4);

        assert!(shape != Shape::Mirror || fields_end <= MIRROR_BYTES, "java.lang.Class has outgrown MIRROR_BYTES");
        let instance_bytes = if shape == Shape::Mirror { 0 } else { fields_end.next_multiple_of(8) };
        Layout { shape, instance_bytes, references: references.into(), mirror_bytes, static_references, fields_end }
    }
}

/// As [`place`], but fields that the JDK marks `@Contended` get cache lines of their own.
/// See the benchmark `virtual/park`.
fn place_apart(class: &Class, fields: &mut [&mut Field], end: u32) -> u32 {
    const CACHE_LINE: u32 = 64;
    // Looking at every class's annotations would slow start-up.
    if !class.loader.is_boot() || !class.name.starts_with("java/util/concurrent/") {
        return place(fields, end);
    }
    let is_marked = |attributes: Attributes| {
        attributes.annotations(&class.file.pool).any(|name| name == "Ljdk/internal/vm/annotation/Contended;")
    };
    let is_apart = |field: &Field| is_marked(class.file.fields[usize::from(field.index)].attributes);
    fields.sort_by_key(|field| is_apart(field));
    let (plain, apart) = fields.split_at_mut(fields.partition_point(|field| !is_apart(field)));
    let padding = if is_marked(class.file.attributes) { CACHE_LINE } else { 0 };
    let end = place(plain, end + padding);
    if apart.is_empty() { end + padding } else { place(apart, end + CACHE_LINE) + CACHE_LINE }
}

/// Places the widest fields first, with the references together, and gives the end.
fn place(fields: &mut [&mut Field], mut end: u32) -> u32 {
    fields.sort_by_key(|field| (Reverse(field.ty.bytes()), field.ty == Type::Reference));
    // A four-byte field fills the gap that an inherited one may leave before the first `long`.
    if end.next_multiple_of(4) % 8 == 4
        && let Some(filler) = fields.iter().position(|field| field.ty.bytes() == 4)
    {
        fields[..=filler].rotate_right(1);
    }
    for field in fields {
        let bytes = field.ty.bytes() as u32;
        field.offset = FieldOffset(end.next_multiple_of(bytes));
        end = field.offset.0 + bytes;
    }
    end
}
