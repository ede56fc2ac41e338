//! `MethodHandleNatives`. The work is in [`member_names`].

use crate::classfile::Type;
use crate::metadata::ClassRef;
use crate::method_area::member_names;
use crate::mirror::{Object, boxes, class, known_fields};
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Local, Thread, Throws, throw};
use std::sync::atomic::{Ordering, fence};

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/lang/invoke/MethodHandleNatives" {
        leaf "registerNatives" "" => |_: &Thread| Some(());
        native "init" "" => member_names::init;
        native "expand" "" => member_names::expand;
        native "resolve" "" => resolve;
        native "objectFieldOffset" "" => field_offset;
        native "staticFieldOffset" "" => field_offset;
        native "staticFieldBase" "" => |thread: &mut Thread, member: Local| Ok(member_names::CLASS.load(thread, member));
        native "getMemberVMInfo" "" => describe;
        native "setCallSiteTargetNormal" "" => set_target;
        native "setCallSiteTargetVolatile" "" => set_target;
        // Sunda keeps no dependency context for call sites, and has no named constants for the JDK's assertions to
        // compare.
        leaf "clearCallSiteContext" "" => |_: &Thread| Some(());
        leaf "getNamedCon" "" => |_: &Thread| Some(0i32);
    }
    // Only reflection and JNI reach these: a call in bytecode links to another method.
    "java/lang/invoke/MethodHandle" {
        native "invoke" "" => |thread: &mut Thread| refuse(thread, "invoke");
        native "invokeExact" "" => |thread: &mut Thread| refuse(thread, "invokeExact");
    }
};

known_fields! { "java/lang/invoke/CallSite" { TARGET: Object = "target"; } }

fn refuse(thread: &mut Thread, name: &str) -> Throws<()> {
    throw!(thread, UnsupportedOperation, "MethodHandle.{name} cannot be invoked reflectively")
}

fn resolve(
    thread: &mut Thread,
    member: Local,
    caller: Option<Local>,
    modes: i32,
    is_speculative: bool,
) -> Throws<Option<Local>> {
    let caller: Option<ClassRef> = caller.and_then(|caller| caller.get(thread).mirrored());
    match member_names::resolve(thread, member, caller, modes) {
        Err(_) if is_speculative => {
            thread.clear_exception();
            Ok(None)
        }
        outcome => outcome.map(|()| Some(member)),
    }
}

fn field_offset(thread: &mut Thread, member: Local) -> Throws<i64> {
    Ok(member_names::field_offset(member.get(thread)))
}

/// `getMemberVMInfo`, which only the JDK's assertions use. Returns a pair: for a field, its offset and its class; for a
/// method, its index (negative unless it is dispatched virtually) and the `MemberName` itself.
fn describe(thread: &mut Thread, member: Local) -> Throws<Local> {
    let (index, target) = match member_names::target(member.get(thread)) {
        Some(method) => {
            (if member_names::dispatches(member.get(thread)) { method.index.into() } else { -2 }, Some(member))
        }
        None => (member_names::field_offset(member.get(thread)), member_names::CLASS.load(thread, member)),
    };
    let index = boxes::wrap(thread, Type::Long, index.into())?;
    class::OBJECT.array_of(thread, &[index, target])
}

fn set_target(thread: &mut Thread, site: Local, target: Option<Local>) -> Throws<()> {
    TARGET.store(thread, site, target);
    fence(Ordering::SeqCst);
    Ok(())
}
