//! `Unsafe`'s operations on classes: field offsets, array layout, initialization, allocation and definition.

use super::{Unused, nothing};
use crate::classfile::{Name, Type};
use crate::metadata::{ARRAY_ELEMENTS, ClassRef, FieldRef};
use crate::method_area::{self, Origin, reflect};
use crate::mirror::{class, string, throwable};
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Exception, Local, Thread, Throws, throw};

pub const INTRINSICS: &[Group] = intrinsics! {
    "jdk/internal/misc/Unsafe" {
        leaf "registerNatives" "" => nothing;
        native "allocateInstance" "" => allocate_instance;
        native "objectFieldOffset0" "" => field_offset::<false>;
        native "staticFieldOffset0" "" => field_offset::<true>;
        native "staticFieldBase0" "" => |thread: &mut Thread, _: Unused, of: Local| Ok(field(thread, of, true)?.holder());
        native "objectFieldOffset1" "" => named_field_offset;
        native "arrayBaseOffset0" "" => |thread: &mut Thread, _: Unused, of: ClassRef| element(thread, of).map(|_| ARRAY_ELEMENTS as i32);
        native "arrayIndexScale0" "" => |thread: &mut Thread, _: Unused, of: ClassRef| element(thread, of).map(|ty| ty.bytes() as i32);
        native "shouldBeInitialized0" "" => |_: &mut Thread, _: Unused, class: ClassRef| Ok(!class.is_initialized());
        native "ensureClassInitialized0" "" => |thread: &mut Thread, _: Unused, class: ClassRef| method_area::initialize(thread, class);
        native "defineClass0" "" => define_class;
        native "throwException" "" => |thread: &mut Thread, _: Unused, it: Local| -> Throws<()> { Err(thread.throw(it.get(thread))) };
        native "getUncompressedObject" "" => |thread: &mut Thread| -> Throws<()> {
            throw!(thread, UnsupportedOperation, "Sunda does not implement Unsafe.getUncompressedObject")
        };
    }
};

/// A method handle makes its objects this way, and then runs the constructor.
fn allocate_instance(thread: &mut Thread, _: Unused, class: ClassRef) -> Throws<Local> {
    method_area::instantiable(thread, class, Exception::InstantiationException)?;
    thread.new_instance(class).map(|object| thread.made_reflectively(object))
}

fn field(thread: &mut Thread, reflected: Local, is_static: bool) -> Throws<FieldRef> {
    let field = reflect::field_of(reflected.get(thread)).filter(|field| field.is_static() == is_static);
    field.map_or_else(|| throw!(thread, IllegalArgument), Ok)
}

fn field_offset<const STATIC: bool>(thread: &mut Thread, _: Unused, reflected: Local) -> Throws<i64> {
    field(thread, reflected, STATIC).map(|field| field.offset.0.into())
}

fn named_field_offset(thread: &mut Thread, _: Unused, class: ClassRef, name: Local) -> Throws<i64> {
    let name = string::text(name.get(thread)).encode();
    class
        .field_named(Name(&name))
        .map_or_else(|| throw!(thread, Internal, "{}", Name(&name)), |field| Ok(field.offset.0.into()))
}

fn element(thread: &mut Thread, class: ClassRef) -> Throws<Type> {
    class
        .element_type()
        .ok_or_else(|| throwable::throw_new(thread, "java/io/InvalidClassException", Some(&class.to_string())))
}

#[expect(clippy::too_many_arguments, reason = "the Java method's")]
fn define_class(
    thread: &mut Thread,
    _: Unused,
    name: Option<Local>,
    bytes: Local,
    start: i32,
    length: i32,
    loader: Option<Local>,
    protection_domain: Option<Local>,
) -> Throws<ClassRef> {
    let all = bytes.get(thread).array::<i8>().map_or(&[][..], |array| array.as_bytes());
    let bytes = all.get(start as u32 as usize..).and_then(|rest| rest.get(..length as u32 as usize));
    let Some(bytes) = bytes.map(<[u8]>::to_vec) else { return throw!(thread, ArrayIndexOutOfBounds) };
    let name = name.map(|name| Name(&string::text(name.get(thread)).encode()).with_slashes());
    let loader = class::loader_of(loader.map(|loader| loader.get(thread)));
    let mut origin = Origin::new(loader, name.as_deref().map(Name));
    origin.protection_domain = protection_domain;
    method_area::define(thread, bytes.into(), origin)
}
