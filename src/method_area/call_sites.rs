//! Linking `invokedynamic`, and calls of signature-polymorphic methods. The JDK gives an ordinary method to call.

use super::resolve::{fail_again, failing_alike};
use super::{constants, initialize, member_names};
use crate::classfile::{Bci, Constant, CpIndex, MethodDescriptor};
use crate::metadata::{ClassRef, LinkKey, LinkedSite, MethodRef};
use crate::mirror::class::{self, mirror};
use crate::mirror::{known_methods, string};
use crate::thread::{Local, Thread, Throws, Value, args, throw};

known_methods! {
    "java/lang/invoke/MethodHandleNatives" {
        LINK_CALL_SITE = "linkCallSite" "";
        LINK_METHOD = "linkMethod" "";
    }
}

/// The `invokedynamic` at `bci` in `caller`, whose constant is `index`.
pub fn dynamic(thread: &mut Thread, caller: MethodRef, bci: Bci, index: CpIndex) -> Throws<LinkedSite> {
    let from = caller.holder();
    link(thread, from, LinkKey::Instruction { method: caller.index, bci }, |thread, appendix| {
        let Some(Constant::InvokeDynamic { bootstrap, .. }) = from.file.pool.get(index) else {
            return throw!(thread, Verify, "constant {} of {from} is not a call site", index.0);
        };
        let ty = |thread: &mut Thread| {
            constants::method_type(thread, from, MethodDescriptor(from.file.pool.member(index).descriptor))
        };
        constants::call_bootstrap(thread, &LINK_CALL_SITE, (from, index, bootstrap), ty, Some(appendix))
    })
}

/// A call of `method`, which is signature polymorphic, through a constant of `from`.
pub fn polymorphic(thread: &mut Thread, from: ClassRef, index: CpIndex, method: MethodRef) -> Throws<LinkedSite> {
    link(thread, from, LinkKey::Constant(index), |thread, appendix| {
        let ty = constants::method_type(thread, from, MethodDescriptor(from.file.pool.member(index).descriptor))?;
        let name = string::intern_name(thread, method.name())?;
        let arguments = args![mirror(from), member_names::INVOKE_VIRTUAL, mirror(method.holder()), name, ty, appendix];
        LINK_METHOD.call(thread, arguments).map(Value::object)
    })
}

/// `ask` gives a `MemberName`, and may put an appendix in the array that it is given.
fn link(
    thread: &mut Thread,
    from: ClassRef,
    key: LinkKey,
    ask: impl FnOnce(&mut Thread, Local) -> Throws<Option<Local>>,
) -> Throws<LinkedSite> {
    if let Some(Ok(site)) = from.linked(key) {
        return Ok(site);
    }
    let site = failing_alike(thread, from, key, |thread| {
        let holder = class::OBJECT.array_of(thread, &[None])?;
        let Some(method) = ask(thread, holder)?.and_then(|member| member_names::target(member.get(thread))) else {
            return throw!(thread, Linkage, "the JDK linked a call site of {from} to no method");
        };
        from.arena.depend_on(method.holder());
        initialize(thread, method.holder())?;
        let appendix = holder.get(thread).ref_array().and_then(|holder| holder.get(0));
        Ok(LinkedSite { method, appendix: appendix.map(|appendix| from.arena.add_root(appendix.compressed())) })
    });
    // Of threads that race, all go the way of the first.
    match site {
        Ok(site) => from.record_link(key, Ok(site)).map_err(|earlier| fail_again(thread, earlier)),
        Err(thrown) => from.linked(key).and_then(Result::ok).inspect(|_| thread.clear_exception()).ok_or(thrown),
    }
}
