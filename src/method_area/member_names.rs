//! `java.lang.invoke.MemberName`: how method handles name a field or a method, and the VM's part in resolving one.

use super::{access, constraints, link, reflect, resolve, select};
use crate::classfile::{Access, Name};
use crate::heap::ObjRef;
use crate::metadata::{ClassRef, FieldRef, INJECTED_REFERENCES, Method, MethodRef, Traits, VM_WORD};
use crate::mirror::class::mirror;
use crate::mirror::{Object, known_classes, known_fields, string};
use crate::thread::{Local, Thread, Throws, throw};

known_classes! { RESOLVED_METHOD_NAME = "java/lang/invoke/ResolvedMethodName"; }

known_fields! {
    "java/lang/invoke/MemberName" {
        pub CLASS: Object = "clazz";
        pub NAME: Object = "name";
        pub TYPE: Object = "type";
        pub FLAGS: i32 = "flags";
        pub METHOD: Object = "method";
    }
    "java/lang/invoke/ResolvedMethodName" { VM_HOLDER: Object = "vmholder"; }
    "java/lang/invoke/MethodHandle" { pub FORM: Object = "form"; }
    "java/lang/invoke/LambdaForm" { pub VM_ENTRY: Object = "vmentry"; }
    "java/lang/invoke/MethodType" { RESULT: Object = "rtype"; PARAMETERS: Object = "ptypes"; }
}

pub const IS_METHOD: i32 = 1 << 16;
pub const IS_CONSTRUCTOR: i32 = 1 << 17;
pub const IS_FIELD: i32 = 1 << 18;
pub const CALLER_SENSITIVE: i32 = 1 << 20;
const TRUSTED_FINAL: i32 = 1 << 21;
const KIND_SHIFT: i32 = 24;

// JVMS 5.4.3.5
const GET_FIELD: i32 = 1;
const GET_STATIC: i32 = 2;
const PUT_FIELD: i32 = 3;
const PUT_STATIC: i32 = 4;
pub const INVOKE_VIRTUAL: i32 = 5;
const INVOKE_STATIC: i32 = 6;
const INVOKE_SPECIAL: i32 = 7;
const NEW_INVOKE_SPECIAL: i32 = 8;
const INVOKE_INTERFACE: i32 = 9;

/// The method of a resolved `MemberName`.
#[inline(always)]
pub fn target(member: ObjRef) -> Option<MethodRef> {
    METHOD.get(member).and_then(method_of)
}

/// The method of a `ResolvedMethodName`.
#[inline(always)]
pub fn method_of(resolved: ObjRef) -> Option<MethodRef> {
    // SAFETY: only `resolved_method_name` writes the word, and it makes the object keep the method's class loaded.
    unsafe { (resolved.get::<i64>(VM_WORD) as *const Method).as_ref() }
}

/// The method that `invokeBasic` on a `MethodHandle` runs.
#[inline(always)]
pub fn entry(handle: ObjRef) -> Option<MethodRef> {
    target(VM_ENTRY.get(FORM.get(handle)?)?)
}

/// Whether a call through a resolved `MemberName` depends on the receiver's class.
pub fn dispatches(member: ObjRef) -> bool {
    matches!(FLAGS.get(member) >> KIND_SHIFT & 0xf, INVOKE_VIRTUAL | INVOKE_INTERFACE)
}

/// The offset of a resolved `MemberName`'s field.
pub fn field_offset(member: ObjRef) -> i64 {
    member.get(VM_WORD)
}

pub fn resolved_method_name(thread: &mut Thread, method: MethodRef) -> Throws<Local> {
    let local = RESOLVED_METHOD_NAME.allocate(thread)?;
    let object = local.get(thread);
    object.set(VM_WORD, std::ptr::from_ref(method).expose_provenance() as i64);
    let holder = if VM_HOLDER.exists() { VM_HOLDER.offset() } else { INJECTED_REFERENCES[0] };
    object.set_ref(holder, Some(mirror(method.version().record()).get(thread)));
    Ok(local)
}

/// Makes `member` stand for `method`, which was found through the class `named`. Unless `dispatches`, it is called
/// without regard to the receiver's class.
pub fn set_method(
    thread: &mut Thread,
    member: Local,
    named: ClassRef,
    method: MethodRef,
    dispatches: bool,
) -> Throws<()> {
    let holder = method.holder();
    let (what, kind, class) = match () {
        _ if method.is_static() => (IS_METHOD, INVOKE_STATIC, holder),
        _ if method.is_constructor() => (IS_CONSTRUCTOR, INVOKE_SPECIAL, holder),
        _ if !dispatches || method.is_final() => (IS_METHOD, INVOKE_SPECIAL, holder),
        _ if !holder.is_interface() => (IS_METHOD, INVOKE_VIRTUAL, holder),
        _ if !named.is_interface() => (IS_METHOD, INVOKE_VIRTUAL, named),
        _ => (IS_METHOD, INVOKE_INTERFACE, holder),
    };
    let sensitive = if method.traits().contains(Traits::CALLER_SENSITIVE) { CALLER_SENSITIVE } else { 0 };
    let resolved = resolved_method_name(thread, method)?;
    METHOD.store(thread, member, resolved);
    CLASS.store(thread, member, mirror(class));
    FLAGS.set(member.get(thread), reflect::method_modifiers(method) | what | sensitive | kind << KIND_SHIFT);
    Ok(())
}

fn set_field(thread: &Thread, member: Local, field: FieldRef, is_setter: bool) {
    let kind =
        if field.is_static() { GET_STATIC } else { GET_FIELD } + if is_setter { PUT_FIELD - GET_FIELD } else { 0 };
    let trusted = if field.is_trusted_final() { TRUSTED_FINAL } else { 0 };
    member.get(thread).set(VM_WORD, i64::from(field.offset.0));
    CLASS.store(thread, member, mirror(field.holder()));
    FLAGS.set(member.get(thread), reflect::field_modifiers(field) | IS_FIELD | trusted | kind << KIND_SHIFT);
}

/// `MethodHandleNatives.init`: makes `member` stand for a `Field`, `Method` or `Constructor`.
pub fn init(thread: &mut Thread, member: Local, reflected: Local) -> Throws<()> {
    if let Some(field) = reflect::field_of(reflected.get(thread)) {
        set_field(thread, member, field, false);
        return expand(thread, member);
    }
    match reflect::method_of(reflected.get(thread)).filter(|method| !resolve::is_polymorphic(method)) {
        Some(method) => set_method(thread, member, method.holder(), method, true),
        None => Ok(()),
    }
}

/// `MethodHandleNatives.expand`: fills in the name and the type of a resolved `member`.
pub fn expand(thread: &mut Thread, member: Local) -> Throws<()> {
    let object = member.get(thread);
    let method = target(object);
    let is_static = Access::from_bits_retain(FLAGS.get(object) as u16).contains(Access::STATIC);
    let fields = CLASS.get(object).and_then(ObjRef::mirrored).into_iter().flat_map(|class| &class.fields);
    let field = fields
        .filter(|field| field.is_static() == is_static)
        .find(|field| i64::from(field.offset.0) == field_offset(object));
    let Some(name) = method.map(Method::name).or(field.map(|field| field.name)) else {
        return throw!(thread, Internal, "nothing to expand");
    };
    if NAME.get(object).is_none() {
        let name = string::intern_name(thread, name)?;
        NAME.store(thread, member, name);
    }
    if TYPE.get(member.get(thread)).is_none() {
        let ty = match (method, field) {
            (None, Some(field)) => Some(mirror(super::class_for(thread, field.holder().loader, field.descriptor)?)),
            (method, _) => method.map(|method| string::intern_name(thread, method.descriptor().0)).transpose()?,
        };
        TYPE.store(thread, member, ty);
    }
    Ok(())
}

/// The descriptor for a `Class`, a `MethodType` or a `String`.
pub fn descriptor(ty: ObjRef) -> Option<Vec<u8>> {
    if let Some(class) = ty.mirrored() {
        return Some(class.descriptor());
    }
    if string::STRING.is_instance(ty) {
        return Some(string::text(ty).encode());
    }
    let mut bytes = vec![b'('];
    for parameter in
        (ty.class().name == "java/lang/invoke/MethodType").then(|| PARAMETERS.get(ty))??.ref_array()?.iter()
    {
        bytes.extend(parameter?.mirrored()?.descriptor());
    }
    bytes.push(b')');
    bytes.extend(RESULT.get(ty)?.mirrored()?.descriptor());
    Some(bytes)
}

/// `MethodHandleNatives.resolve`: looks up what `member` names. Access is checked if there is a `caller`.
pub fn resolve(thread: &mut Thread, member: Local, caller: Option<ClassRef>, modes: i32) -> Throws<()> {
    // The public lookup belongs to no class loader.
    const UNCONDITIONAL: i32 = 0x20;
    let lookup = Lookup { caller, constrained: caller.filter(|_| modes & UNCONDITIONAL == 0) };
    let object = member.get(thread);
    if target(object).is_some() {
        return Ok(());
    }
    let parts = (CLASS.get(object).and_then(ObjRef::mirrored), NAME.get(object), TYPE.get(object).and_then(descriptor));
    let (Some(named), Some(name), Some(descriptor)) = parts else {
        return throw!(thread, IllegalArgument, "nothing to resolve");
    };
    let flags = FLAGS.get(object);
    let kind = flags >> KIND_SHIFT & 0xf;
    let name = string::text(name).encode();
    let (name, descriptor) = (Name(&name), Name(&descriptor));
    let named = linked_owner(thread, named)?;
    if flags & IS_FIELD != 0 {
        let field = lookup.field(thread, named, (name, descriptor))?;
        set_field(thread, member, field, matches!(kind, PUT_FIELD | PUT_STATIC));
        return Ok(());
    }
    if name == "<clinit>" || (name == "<init>") != (flags & IS_CONSTRUCTOR != 0) {
        return throw!(thread, NoSuchMethod, "{named}.{name}{descriptor}");
    }
    match lookup.method(thread, kind, named, (name, descriptor))? {
        Some(method) => set_method(thread, member, named, method, matches!(kind, INVOKE_VIRTUAL | INVOKE_INTERFACE)),
        None => throw!(thread, NoSuchMethod, "method resolution failed"),
    }
}

/// Resolves the member that a method handle constant of `from` names, before the JDK does. So a failure throws the VM's
/// own error, and not the JDK's translation of it.
pub(super) fn check_constant(
    thread: &mut Thread,
    from: ClassRef,
    kind: i32,
    named: ClassRef,
    member: (Name, Name),
) -> Throws<()> {
    let lookup = Lookup { caller: Some(from), constrained: Some(from) };
    let named = linked_owner(thread, named)?;
    match kind {
        GET_FIELD..=PUT_STATIC => lookup.field(thread, named, member).map(drop),
        _ => lookup.method(thread, kind, named, member).map(drop),
    }
}

/// The class in which to look for the members of `named`.
fn linked_owner(thread: &mut Thread, named: ClassRef) -> Throws<ClassRef> {
    let owner = if named.is_array() { named.super_class.unwrap_or(named) } else { named };
    link(thread, owner).map(|()| owner)
}

/// On whose behalf a member is looked up.
struct Lookup {
    /// The class whose access is checked.
    caller: Option<ClassRef>,
    /// The class whose loader is constrained.
    constrained: Option<ClassRef>,
}

impl Lookup {
    /// Java checks a field's access itself.
    fn field(&self, thread: &mut Thread, named: ClassRef, (name, descriptor): (Name, Name)) -> Throws<FieldRef> {
        let field = resolve::field_in(thread, named, name, descriptor)?;
        if let Some(caller) = self.constrained {
            constraints::for_field(thread, caller, field)?;
        }
        Ok(field)
    }

    /// `None` for a signature-polymorphic method, whose handles the JDK synthesizes.
    fn method(
        &self,
        thread: &mut Thread,
        kind: i32,
        named: ClassRef,
        member: (Name, Name),
    ) -> Throws<Option<MethodRef>> {
        let in_interface = kind != INVOKE_VIRTUAL && (kind == INVOKE_INTERFACE || named.is_interface());
        let method = resolve::method_in(thread, named, member, in_interface)?;
        if let Some(caller) = self.caller {
            access::check_method(thread, caller, named, method)?;
        }
        if let Some(caller) = self.constrained {
            constraints::for_method(thread, caller, named, method)?;
        }
        resolve::check_constructor(thread, named, method)?;
        if resolve::is_polymorphic(method) {
            return Ok(None);
        }
        check_static(thread, method, kind == INVOKE_STATIC)?;
        match kind {
            INVOKE_SPECIAL | NEW_INVOKE_SPECIAL => select::special(thread, self.caller, named, method).map(Some),
            _ => Ok(Some(method)),
        }
    }
}

/// Throws `IncompatibleClassChangeError` unless the method's being static matches `expected`.
pub fn check_static(thread: &mut Thread, method: MethodRef, expected: bool) -> Throws<()> {
    match (method.is_static(), expected) {
        (false, true) => throw!(thread, IncompatibleClassChange, "Expected static method '{method}'"),
        (true, false) if method.holder().is_interface() => {
            throw!(thread, IncompatibleClassChange, "Expected instance not static method '{method}'")
        }
        (true, false) => throw!(thread, IncompatibleClassChange, "Expecting non-static method '{method}'"),
        _ => Ok(()),
    }
}
