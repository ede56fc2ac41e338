//! Linking `invokedynamic`, and calls of signature-polymorphic methods. The JDK gives an ordinary method to call.

use super::failures::link_once;
use super::{concatenations, constants, initialize, lambdas, member_names};
use crate::classfile::{Bci, Constant, CpIndex, MethodDescriptor};
use crate::metadata::{ClassVersion, LinkKey, LinkedSite, MethodRef};
use crate::mirror::class::{self, mirror};
use crate::mirror::{known_methods, string};
use crate::settings::options;
use crate::thread::{Local, Thread, Throws, Value, args, throw};

known_methods! {
    "java/lang/invoke/MethodHandleNatives" {
        LINK_CALL_SITE = "linkCallSite" "";
        LINK_METHOD = "linkMethod" "";
    }
}

/// The `invokedynamic` at `bci` in `caller`, whose constant is `index`.
pub fn dynamic(thread: &mut Thread, caller: MethodRef, bci: Bci, index: CpIndex) -> Throws<LinkedSite> {
    let from = caller.version();
    let key = LinkKey::Instruction { method: caller.index, bci };
    if from.linked(key).is_none() {
        // Ignore a failure here: the JDK's linker will meet the same one below, and report it in its own way.
        match thread.scope(|thread| link_in_rust(thread, from, index)) {
            Ok(Some(site)) => _ = from.record_link(key, Ok(site)),
            Ok(None) => {}
            Err(_) => thread.clear_exception(),
        }
    }
    link(thread, from, key, |thread, appendix| {
        let Some(Constant::InvokeDynamic { bootstrap, .. }) = from.pool().get(index) else {
            return throw!(thread, Verify, "constant {} of {from} is not a call site", index.0);
        };
        let ty = |thread: &mut Thread| {
            constants::method_type(thread, from, MethodDescriptor(from.pool().member(index).descriptor))
        };
        constants::call_bootstrap(thread, &LINK_CALL_SITE, (from, index, bootstrap), ty, Some(appendix))
    })
}

/// Links a site without running Java, if it has one of the two bootstrap methods that nearly every site has.
fn link_in_rust(thread: &mut Thread, from: ClassVersion, index: CpIndex) -> Throws<Option<LinkedSite>> {
    const INVOKE_STATIC: u8 = 6;
    let pool = from.pool();
    let Some(Constant::InvokeDynamic { bootstrap, .. }) = pool.get(index) else { return Ok(None) };
    let Some((handle, statics)) = from.bootstrap_method(bootstrap) else { return Ok(None) };
    let Some(Constant::MethodHandle { kind: INVOKE_STATIC, member }) = pool.get(*handle) else { return Ok(None) };
    let member = pool.member(member);
    let is = |wanted: [&str; 3]| [pool.class_name(member.class), member.name, member.descriptor] == wanted;
    match () {
        () if member.interface || !options().link_in_rust => Ok(None),
        () if is(lambdas::BOOTSTRAP) => lambdas::link(thread, from, index, statics),
        () if is(concatenations::BOOTSTRAP) => concatenations::link(thread, from, index, statics),
        () => Ok(None),
    }
}

/// A call of `method`, which is signature polymorphic, through a constant of `from`.
pub fn polymorphic(thread: &mut Thread, from: ClassVersion, index: CpIndex, method: MethodRef) -> Throws<LinkedSite> {
    link(thread, from, LinkKey::Constant(index), |thread, appendix| {
        let ty = constants::method_type(thread, from, MethodDescriptor(from.pool().member(index).descriptor))?;
        let name = string::intern_name(thread, method.name())?;
        let arguments =
            args![mirror(from.class()), member_names::INVOKE_VIRTUAL, mirror(method.holder()), name, ty, appendix];
        LINK_METHOD.call(thread, arguments).map(Value::object)
    })
}

/// `ask` gives a `MemberName`, and may put an appendix in the array that it is given.
fn link(
    thread: &mut Thread,
    from: ClassVersion,
    key: LinkKey,
    ask: impl FnOnce(&mut Thread, Local) -> Throws<Option<Local>>,
) -> Throws<LinkedSite> {
    link_once(thread, from, key, |thread| {
        let holder = class::OBJECT.array_of(thread, &[None])?;
        let Some(method) = ask(thread, holder)?.and_then(|member| member_names::target(member.get(thread))) else {
            return throw!(thread, Linkage, "the JDK linked a call site of {from} to no method");
        };
        from.arena.depend_on(method.holder());
        initialize(thread, method.holder())?;
        let appendix = holder.get(thread).ref_array().and_then(|holder| holder.get(0));
        Ok(LinkedSite { method, appendix: appendix.map(|appendix| from.arena.add_root(appendix.compressed())) })
    })
}
