//! What agents can ask about fields and methods.

use super::boundary::{Context, Out};
use super::classes::generic_signature;
use super::error::{Error, Outcome, require};
use super::memory;
use crate::classfile::{Access, Attributes, Bytecode};
use crate::metadata::{ClassRef, ClassVersion, FieldRef, MethodRef};
use crate::mirror::class::mirror;
use crate::native::boundary::Handle;

type TextOut = Option<Out<*mut u8>>;

/// The field, if the class has or inherits it.
pub fn field_of(class: ClassRef, field: FieldRef) -> Outcome<FieldRef> {
    require(!class.is_primitive(), Error::InvalidClass)?;
    require(class.is_subtype_of(field.holder()), Error::InvalidFieldid).map(|()| field)
}

fn is_synthetic(access: Access, version: ClassVersion, attributes: Attributes) -> bool {
    access.contains(Access::SYNTHETIC) || attributes.find(version.pool(), "Synthetic").is_some()
}

pub fn field_name(
    _: &mut Context,
    class: ClassRef,
    field: FieldRef,
    name: TextOut,
    descriptor: TextOut,
    generic: TextOut,
) -> Outcome {
    let version = field_of(class, field)?.holder().newest_version();
    memory::put_text(name, Some(field.name.0))?;
    memory::put_text(descriptor, Some(field.descriptor.0.0))?;
    memory::put_text(generic, generic_signature(version, field.attributes(version)))
}

pub fn field_holder(cx: &mut Context, class: ClassRef, field: FieldRef, out: Out<Handle>) -> Outcome {
    out.set(cx.handle(mirror(field_of(class, field)?.holder())))
}

pub fn field_modifiers(_: &mut Context, class: ClassRef, field: FieldRef, out: Out<i32>) -> Outcome {
    out.set(field_of(class, field)?.access.bits().into())
}

pub fn is_field_synthetic(_: &mut Context, class: ClassRef, field: FieldRef, out: Out<bool>) -> Outcome {
    let version = field_of(class, field)?.holder().newest_version();
    out.set(is_synthetic(field.access, version, field.attributes(version)))
}

pub fn method_name(_: &mut Context, body: MethodRef, name: TextOut, descriptor: TextOut, generic: TextOut) -> Outcome {
    memory::put_text(name, Some(body.name().0))?;
    memory::put_text(descriptor, Some(body.descriptor().0.0))?;
    memory::put_text(generic, generic_signature(body.version(), body.attributes()))
}

pub fn method_holder(cx: &mut Context, body: MethodRef, out: Out<Handle>) -> Outcome {
    out.set(cx.handle(mirror(body.holder())))
}

pub fn method_modifiers(_: &mut Context, body: MethodRef, out: Out<i32>) -> Outcome {
    out.set(body.access.bits().into())
}

pub fn is_native(_: &mut Context, body: MethodRef, out: Out<bool>) -> Outcome {
    out.set(body.is_native())
}

pub fn is_method_synthetic(_: &mut Context, body: MethodRef, out: Out<bool>) -> Outcome {
    out.set(is_synthetic(body.access, body.version(), body.attributes()))
}

pub fn is_obsolete(_: &mut Context, body: MethodRef, out: Out<bool>) -> Outcome {
    out.set(body.is_obsolete())
}

/// `None` for an abstract method.
fn code_of(body: MethodRef) -> Outcome<Option<Bytecode<'static>>> {
    require(!body.is_native(), Error::NativeMethod).map(|()| body.bytecode())
}

pub fn max_locals(_: &mut Context, body: MethodRef, out: Out<i32>) -> Outcome {
    out.set(code_of(body)?.map_or(0, |code| code.max_locals.into()))
}

pub fn arguments_size(_: &mut Context, body: MethodRef, out: Out<i32>) -> Outcome {
    code_of(body)?;
    out.set(body.argument_slots().count() as i32)
}

pub fn extent(_: &mut Context, body: MethodRef, start: Out<i64>, end: Out<i64>) -> Outcome {
    let (first, last) = code_of(body)?.map_or((-1, -1), |code| (0, code.bytes.len() as i64 - 1));
    start.set(first)?;
    end.set(last)
}

pub fn bytecodes(_: &mut Context, body: MethodRef, count: Out<i32>, bytes: Out<*mut u8>) -> Outcome {
    memory::put_list(count, bytes, code_of(body)?.map_or(&[], |code| code.bytes))
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Line {
    start: i64,
    number: i32,
}

pub fn lines(_: &mut Context, body: MethodRef, count: Out<i32>, list: Out<*mut Line>) -> Outcome {
    let code = code_of(body)?.ok_or(Error::AbsentInformation)?;
    let lines =
        code.lines(body.version().pool()).map(|(start, number)| Line { start: start.into(), number: number.into() });
    let lines: Vec<_> = lines.collect();
    require(!lines.is_empty(), Error::AbsentInformation)?;
    memory::put_list(count, list, &lines)
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Variable {
    start: i64,
    length: i32,
    name: *mut u8,
    descriptor: *mut u8,
    generic: *mut u8,
    slot: i32,
}

pub fn variables(_: &mut Context, body: MethodRef, count: Out<i32>, list: Out<*mut Variable>) -> Outcome {
    let (version, code) = (body.version(), code_of(body)?);
    let pool = version.pool();
    // A method with no variables may have no table, so the information is absent only if the whole class has none.
    let has_table = |code: Bytecode| code.attributes.find(pool, "LocalVariableTable").is_some();
    require(version.methods.iter().filter_map(|method| method.bytecode()).any(has_table), Error::AbsentInformation)?;
    let mut variables = Vec::new();
    for (code, row) in code.iter().flat_map(|code| code.local_variables(pool).map(move |row| (code, row))) {
        let generic =
            code.generic_variables(pool).find(|it| (it.start, it.length, it.slot) == (row.start, row.length, row.slot));
        variables.push(Variable {
            start: row.start.0.into(),
            length: row.length.into(),
            name: memory::text(pool.utf8(row.name).0)?,
            descriptor: memory::text(pool.utf8(row.descriptor).0)?,
            generic: memory::optional_text(generic.map(|generic| pool.utf8(generic.descriptor).0))?,
            slot: row.slot.into(),
        });
    }
    memory::put_list(count, list, &variables)
}
