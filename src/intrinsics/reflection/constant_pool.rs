//! `jdk.internal.reflect.ConstantPool`, through which the JDK reads annotations. Its `constantPoolOop` field holds the
//! class's mirror.

use crate::classfile::{Constant, CpIndex, Name};
use crate::metadata::ClassRef;
use crate::method_area::{constants, find_loaded, reflect, resolve};
use crate::mirror::class::mirror;
use crate::mirror::string::{self, STRING};
use crate::mirror::{Object, known_classes, known_fields};
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Local, Thread, Throws, throw};

/// Builds an intrinsic that looks up the constant at an index, and throws unless the constant matches `$pattern`.
macro_rules! at {
    ($pattern:pat, |$thread:pat_param, $class:pat_param, $index:pat_param| $result:expr) => {
        |thread: &mut Thread, _: Local, class: ClassRef, index: i32| {
            let index = check_index(thread, class, index)?;
            let Some($pattern) = class.reflected_constant(index) else {
                return throw!(thread, IllegalArgument, "Wrong type at constant pool index");
            };
            let ($thread, $class, $index) = (thread, class, index);
            $result
        }
    };
}

pub const INTRINSICS: &[Group] = intrinsics! {
    "jdk/internal/reflect/ConstantPool" {
        native "getSize0" "" => |_: &mut Thread, _: Local, class: ClassRef| Ok(class.reflected_count() as i32);
        native "getTagAt0" "" => tag;
        native "getIntAt0" "" => at!(Constant::Integer(value), |_, _, _| Ok(value));
        native "getLongAt0" "" => at!(Constant::Long(value), |_, _, _| Ok(value));
        native "getFloatAt0" "" => at!(Constant::Float(value), |_, _, _| Ok(value));
        native "getDoubleAt0" "" => at!(Constant::Double(value), |_, _, _| Ok(value));
        native "getUTF8At0" "" => at!(Constant::Utf8(text), |thread, _, _| string::from_name(thread, text));
        native "getStringAt0" "" => at!(Constant::String(_), |thread, class, index| constants::value(thread, class.first_version(), index));
        native "getClassAt0" "" => at!(Constant::Class(_), |thread, class, index| resolve::class(thread, class.first_version(), index));
        native "getClassAtIfLoaded0" "" => at!(Constant::Class(_), |thread, class, index| class_if_loaded(thread, class, index));
        native "getMethodAt0" "" => at!(Constant::Method { .. }, |thread, class, index| member(thread, class, index));
        native "getFieldAt0" "" => at!(Constant::Field { .. }, |thread, class, index| member(thread, class, index));
        native "getMethodAtIfLoaded0" "" => at!(Constant::Method { .. }, |thread, class, index| member_if_loaded(thread, class, index));
        native "getFieldAtIfLoaded0" "" => at!(Constant::Field { .. }, |thread, class, index| member_if_loaded(thread, class, index));
        native "getClassRefIndexAt0" "" => at!(Constant::Field { class, .. } | Constant::Method { class, .. }, |_, _, _| Ok(i32::from(class.0)));
        native "getMemberRefInfoAt0" "" => at!(Constant::Field { .. } | Constant::Method { .. }, |thread, class, index| {
            let member = class.file.pool.member(index);
            strings(thread, &[class.file.pool.class_name(member.class), member.name, member.descriptor])
        });
        native "getNameAndTypeRefIndexAt0" "" => at!(
            Constant::Field { name_and_type, .. } | Constant::Method { name_and_type, .. } | Constant::InvokeDynamic { name_and_type, .. },
            |_, _, _| Ok(i32::from(name_and_type.0))
        );
        native "getNameAndTypeRefInfoAt0" "" => at!(Constant::NameAndType { name, descriptor }, |thread, class, _| {
            strings(thread, &[name, descriptor].map(|index| class.file.pool.utf8(index)))
        });
    }
};

known_classes! { POOL = "jdk/internal/reflect/ConstantPool"; }
known_fields! { "jdk/internal/reflect/ConstantPool" { HANDLE: Object = "constantPoolOop"; } }

pub(super) fn of_class(thread: &mut Thread, class: ClassRef) -> Throws<Option<Local>> {
    if class.is_array() || class.is_primitive() {
        return Ok(None);
    }
    let pool = POOL.allocate(thread)?;
    HANDLE.store(thread, pool, mirror(class));
    Ok(Some(pool))
}

fn check_index(thread: &mut Thread, class: ClassRef, index: i32) -> Throws<CpIndex> {
    let index = u16::try_from(index).ok().filter(|&index| (1..class.reflected_count()).contains(&index.into()));
    index.map_or_else(
        || throw!(thread, IllegalArgument, "Constant pool index out of bounds"),
        |index| Ok(CpIndex(index)),
    )
}

fn tag(thread: &mut Thread, _: Local, class: ClassRef, index: i32) -> Throws<i8> {
    check_index(thread, class, index).map(|index| class.file.pool.tag(index).unwrap_or(0) as i8)
}

fn strings(thread: &mut Thread, names: &[Name]) -> Throws<Local> {
    let strings = names.iter().map(|&name| string::from_name(thread, name).map(Some)).collect::<Throws<Vec<_>>>()?;
    STRING.array_of(thread, &strings)
}

fn class_if_loaded(thread: &mut Thread, from: ClassRef, index: CpIndex) -> Throws<Option<ClassRef>> {
    from.first_version()
        .resolved(index)
        .map_or_else(|| find_loaded(thread, from.loader, from.file.pool.class_name(index)), |class| Ok(Some(class)))
}

/// A `Field`, `Method` or `Constructor`, with no check of access.
fn member(thread: &mut Thread, from: ClassRef, index: CpIndex) -> Throws<Local> {
    let member = from.file.pool.member(index);
    let named = resolve::class(thread, from.first_version(), member.class)?;
    if member.descriptor.starts_with("(") {
        let method = resolve::method_in(thread, named, (member.name, member.descriptor), member.interface)?;
        return reflect::method(thread, method);
    }
    let field = resolve::field_in(thread, named, member.name, member.descriptor)?;
    reflect::field(thread, field)
}

fn member_if_loaded(thread: &mut Thread, from: ClassRef, index: CpIndex) -> Throws<Option<Local>> {
    class_if_loaded(thread, from, from.file.pool.member(index).class)?.map(|_| member(thread, from, index)).transpose()
}
