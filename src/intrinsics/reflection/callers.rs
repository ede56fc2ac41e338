//! Natives that ask who is calling.

use crate::heap::{ObjRef, Root};
use crate::intrinsics::Export;
use crate::metadata::{ClassRef, Traits};
use crate::method_area::reflect::{is_declared_by, is_plumbing};
use crate::mirror::class::{self, mirror};
use crate::mirror::{Object, known_classes, known_fields};
use crate::native::boundary::scoped;
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Local, Thread, Throws, throw};

pub const INTRINSICS: &[Group] = intrinsics! {
    "jdk/internal/reflect/Reflection" { native "getCallerClass" "" => caller; }
    "jdk/internal/misc/VM" { native "latestUserDefinedLoader0" "" => latest_user_defined_loader; }
    "java/security/AccessController" {
        native "getStackAccessControlContext" "" => stack_context;
        native "getInheritedAccessControlContext" "" => inherited_context;
        leaf "ensureMaterializedForStackWalk" "" => |_: &Thread| Some(());
    }
};

/// Not an intrinsic, since on JDK 25 `SecurityManager.getClassContext` is bytecode that means something else.
pub const EXPORTS: &[Export] = &[("JVM_GetClassContext", scoped(&class_context))];

known_classes! {
    CONTEXT = "java/security/AccessControlContext";
    DOMAIN = "java/security/ProtectionDomain";
}

known_fields! {
    "java/security/AccessControlContext" {
        DOMAINS: Object = "context";
        PRIVILEGED_CONTEXT: Object = "privilegedContext";
        IS_PRIVILEGED: u8 = "isPrivileged";
        IS_AUTHORIZED: u8 = "isAuthorized";
    }
    "java/lang/Thread" { INHERITED: Object = "inheritedAccessControlContext"; }
}

fn caller(thread: &mut Thread) -> Throws<Option<ClassRef>> {
    let mut methods = thread.frames().skip(1).map(|frame| frame.method());
    if methods.next().is_some_and(|asking| !asking.traits().contains(Traits::CALLER_SENSITIVE)) {
        return throw!(thread, Internal, "CallerSensitive annotation expected at frame 1");
    }
    Ok(methods.find(|method| !is_plumbing(method)).map(|method| method.holder()))
}

fn latest_user_defined_loader(thread: &mut Thread) -> Throws<Option<Local>> {
    let mut loaders = thread.frames().map(|frame| frame.method().holder().loader);
    let loader = loaders.find(|loader| !class::is_privileged(thread, loader) && loader.stands_in_for.get().is_none());
    Ok(loader.and_then(|loader| Local::of_root(loader.object?)))
}

fn class_context(thread: &mut Thread) -> Throws<Local> {
    let methods = thread.frames().map(|frame| frame.method());
    let methods = methods.filter(|method| !method.is_native() && !is_plumbing(method));
    let classes: Vec<_> = methods.map(|method| method.holder()).collect();
    class::mirrors_of(thread, &classes)
}

/// The protection domains on the stack, as far as the nearest `doPrivileged`. Null if that shows only the JDK's code.
fn stack_context(thread: &mut Thread) -> Throws<Option<Local>> {
    let (mut domains, mut privileged) = (Vec::<ObjRef>::new(), None);
    for frame in thread.frames() {
        let mut class = frame.method().holder();
        if is_declared_by(frame.method(), "java/security/AccessController", "executePrivileged") {
            privileged = Some(thread.local_or_null(frame.local_object(1, thread)));
            class = frame.local_object(2, thread).and_then(ObjRef::mirrored).unwrap_or(class);
        }
        domains.extend(class::protection_domain(mirror(class).get(thread)).filter(|new| domains.last() != Some(new)));
        if privileged.is_some() {
            break;
        }
    }
    let domains: Vec<_> = domains.into_iter().map(|domain| Some(thread.local(domain))).collect();
    if domains.is_empty() && matches!(privileged, Some(None)) {
        return Ok(None);
    }
    let domains = (!domains.is_empty()).then(|| DOMAIN.array_of(thread, &domains)).transpose()?;
    let context = CONTEXT.allocate(thread)?;
    DOMAINS.store(thread, context, domains);
    PRIVILEGED_CONTEXT.store(thread, context, privileged.flatten());
    IS_PRIVILEGED.set(context.get(thread), privileged.is_some().into());
    IS_AUTHORIZED.set(context.get(thread), 1);
    Ok(Some(context))
}

fn inherited_context(thread: &mut Thread) -> Throws<Option<Local>> {
    Ok(thread.local_or_null(thread.carrier.get(thread).and_then(|object| INHERITED.get(object))))
}
