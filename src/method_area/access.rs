//! Access control (JVMS 5.4.4): classes, members, nests and sealed types.

use super::{describe_loader, resolve};
use crate::classfile::Access;
use crate::heap::Root;
use crate::metadata::{Class, ClassRef, FieldRef, MethodRef, Module};
use crate::mirror::class::{PARENT, loader_of};
use crate::mirror::throwable;
use crate::thread::{Exception, Thread, Throws, throw};

/// Why `from` may not access `class`, or `None` if it may. The reason is empty if the class is simply not public.
fn refusal(thread: &Thread, from: &Class, class: ClassRef) -> Option<String> {
    let class = class.element();
    if from.is_trusted || class.is_primitive() || from.is_in_package_of(class) {
        return None;
    }
    if !class.access.contains(Access::PUBLIC) {
        return Some(String::new());
    }
    let (own, other) = (from.module, class.module);
    let package = class.loader.package(class.name.package()).filter(|_| own != other);
    let is_read = own.reads(other);
    if is_read && package.is_none_or(|package| package.is_exported_to(own)) {
        return None;
    }
    let [own_name, other_name] = [own, other].map(|module| module_name(thread, module));
    let reason = match is_read {
        true => format!("{other_name} does not export {} to {own_name}", class.name.package().dotted()),
        false => format!("{own_name} does not read {other_name}"),
    };
    Some(format!("class {from} (in {own_name}) cannot access class {class} (in {other_name}) because {reason}"))
}

fn module_name(thread: &Thread, module: &Module) -> String {
    let hash = || module.object().and_then(|root| root.get(thread)).map_or(0, |object| thread.identity_hash(object));
    module.name.as_ref().map_or_else(|| format!("unnamed module @{:#x}", hash()), |name| format!("module {name}"))
}

pub fn check_class(thread: &mut Thread, from: ClassRef, class: ClassRef) -> Throws<()> {
    match refusal(thread, from, class) {
        None => Ok(()),
        Some(reason) if reason.is_empty() => {
            let class = class.element();
            let whereabouts = joint_whereabouts(thread, class, from);
            throw!(thread, IllegalAccess, "failed to access class {class} from class {from} ({whereabouts})")
        }
        Some(reason) => throw!(thread, IllegalAccess, "{reason}"),
    }
}

/// Checks that a new class may extend and implement what it does.
pub(super) fn check_supertypes(thread: &mut Thread, class: ClassRef) -> Throws<()> {
    for &parent in class.super_class.iter().chain(&class.interfaces).filter(|_| !class.is_trusted) {
        let role = if parent.is_interface() { "superinterface" } else { "superclass" };
        if parent.attribute("PermittedSubclasses").is_some() && !permits(parent, class) {
            let verb = match (parent.is_interface(), class.is_interface()) {
                (false, _) => "inherit from sealed class",
                (true, false) => "implement sealed interface",
                (true, true) => "extend sealed interface",
            };
            return throw!(thread, IncompatibleClassChange, "class {class} cannot {verb} {parent}");
        }
        // Some subclasses of these (reflection's generated accessors) are not verified, so others must not extend them.
        if parent.name.package() == "jdk/internal/reflect"
            && parent.loader.is_boot()
            && !parent.is_interface()
            && !class.loader.is_boot()
            && class.loader.stands_in_for.get().is_none()
        {
            let loader = describe_loader(thread, class.loader);
            return throw!(
                thread,
                IllegalAccess,
                "class {class} loaded by {loader} cannot access jdk/internal/reflect superclass {parent}"
            );
        }
        match refusal(thread, class, parent) {
            None => {}
            Some(reason) if reason.is_empty() => {
                let is_abstract = !parent.is_interface() && parent.access.contains(Access::ABSTRACT);
                let adjective = if is_abstract { "abstract " } else { "" };
                let whereabouts = joint_whereabouts(thread, class, parent);
                return throw!(
                    thread,
                    IllegalAccess,
                    "class {class} cannot access its {adjective}{role} {parent} ({whereabouts})"
                );
            }
            Some(reason) => {
                let check = if parent.is_interface() { "check" } else { "access check" };
                return throw!(thread, IllegalAccess, "{role} {check} failed: {reason}");
            }
        }
    }
    Ok(())
}

fn permits(sealed: &Class, class: &Class) -> bool {
    let pool = &sealed.file.pool;
    sealed.module == class.module
        && (class.access.contains(Access::PUBLIC) || class.is_in_package_of(sealed))
        && sealed.file.attributes.indices(pool, "PermittedSubclasses").any(|index| pool.class_name(index) == class.name)
}

/// Checks that `from` may use a field that it names through the class `named`.
pub(super) fn check_field(thread: &mut Thread, from: ClassRef, named: ClassRef, field: FieldRef) -> Throws<()> {
    let holder = field.holder();
    let access = field.access - Access::ABSTRACT;
    if may_use_member(thread, from, named, holder, access)? {
        return Ok(());
    }
    refuse_member(thread, from, holder, access, format!("field {holder}.{}", field.name))
}

/// As [`check_field`]. An array's `clone` is public.
pub(super) fn check_method(thread: &mut Thread, from: ClassRef, named: ClassRef, method: MethodRef) -> Throws<()> {
    let holder = method.holder();
    let is_array_clone = named.is_array() && method.name() == "clone";
    if is_array_clone || may_use_member(thread, from, named, holder, method.access)? {
        return Ok(());
    }
    refuse_member(thread, from, holder, method.access, format!("method '{method}'"))
}

fn refuse_member(thread: &mut Thread, from: ClassRef, holder: ClassRef, access: Access, member: String) -> Throws<()> {
    let words = [(Access::ABSTRACT, "abstract "), (Access::PROTECTED, "protected "), (Access::PRIVATE, "private ")];
    let adjectives: String =
        words.into_iter().filter(|&(flag, _)| access.contains(flag)).map(|(_, word)| word).collect();
    let mut faults = Vec::new();
    for class in [from, holder].into_iter().filter(|class| access.contains(Access::PRIVATE) && !class.is_hidden) {
        if let Err(fault) = claimed_host(thread, class)? {
            faults.push(fault);
        }
    }
    let faults = if faults.is_empty() { String::new() } else { format!(", ({})", faults.join(", ")) };
    let whereabouts = joint_whereabouts(thread, from, holder);
    throw!(thread, IllegalAccess, "class {from} tried to access {adjectives}{member} ({whereabouts}){faults}")
}

fn may_use_member(
    thread: &mut Thread,
    from: ClassRef,
    named: ClassRef,
    holder: ClassRef,
    access: Access,
) -> Throws<bool> {
    if access.contains(Access::PUBLIC) || from == holder {
        return Ok(true);
    }
    if access.contains(Access::PRIVATE) {
        return Ok(nest_host(thread, from)? == nest_host(thread, holder)?);
    }
    let is_related = access.contains(Access::STATIC) || named.is_subtype_of(from) || from.is_subtype_of(named);
    let as_subclass =
        access.contains(Access::PROTECTED) && !from.is_interface() && from.is_subtype_of(holder) && is_related;
    Ok(as_subclass || from.is_in_package_of(holder))
}

/// The class's nest host. That is the class itself if the host
/// that it names is missing or does not list it as a member.
pub fn nest_host(thread: &mut Thread, class: ClassRef) -> Throws<ClassRef> {
    if let Some(&host) = class.nest_host.get() {
        return Ok(host);
    }
    let host = claimed_host(thread, class)?.unwrap_or(class);
    Ok(class.nest_host.get_or_init(|| host))
}

/// The nest host that the class's file names, or the reason why that is not valid.
fn claimed_host(thread: &mut Thread, class: ClassRef) -> Throws<Result<ClassRef, String>> {
    let index = class.attribute("NestHost").and_then(|_| class.file.attributes.index(&class.file.pool, "NestHost"));
    let Some(index) = index else { return Ok(Ok(class)) };
    let host = match resolve::class(thread, class.first_version(), index) {
        Ok(host) => host,
        Err(thrown) if thread.pending_exception().is_some_and(|error| Exception::VirtualMachine.matches(error)) => {
            return Err(thrown);
        }
        Err(thrown) => {
            let host = class.file.pool.class_name(index);
            let error = thread.catch(thrown);
            let error = throwable::summary(error.get(thread));
            return Ok(Err(format!("Nest host resolution of {class} with host {host} failed: {error}")));
        }
    };
    let pool = &host.file.pool;
    let has_members = host.attribute("NestMembers").is_some();
    let fault =
        match host.file.attributes.indices(pool, "NestMembers").any(|index| pool.class_name(index) == class.name) {
            _ if !host.is_in_package_of(class) => "types are in different packages",
            _ if host.is_array() => "host is not an instance class",
            true if has_members => return Ok(Ok(host)),
            _ => "current type is not listed as a nest member",
        };
    let [own, other] = [class, host].map(|class| describe_loader(thread, class.loader));
    Ok(Err(format!("Type {class} (loader: {own}) is not a nest member of type {host} (loader: {other}): {fault}")))
}

/// `class`, `interface` or `abstract class`.
pub fn kind(class: &Class) -> &'static str {
    match (class.is_interface(), class.access.contains(Access::ABSTRACT)) {
        (true, _) => "interface",
        (false, true) => "abstract class",
        (false, false) => "class",
    }
}

fn home(thread: &Thread, class: ClassRef) -> String {
    let is_jdks = |location: &String| location.starts_with("jrt:/java.") || location.starts_with("jrt:/jdk.");
    let module = match (&class.module.name, class.module.version.get()) {
        (Some(name), Some(version)) if !class.module.location.get().is_some_and(is_jdks) => {
            format!("module {name}@{version}")
        }
        (Some(name), _) => format!("module {name}"),
        (None, _) => "unnamed module".into(),
    };
    format!("{module} of loader {}", describe_loader(thread, class.loader))
}

/// `demo.Main is in unnamed module of loader 'app'`.
pub fn whereabouts(thread: &Thread, class: ClassRef) -> String {
    format!("{class} is in {}", home(thread, class))
}

/// As [`whereabouts`], and names the loader's parent unless the loader is one of the JDK's.
pub(super) fn whereabouts_with_parent(thread: &Thread, class: ClassRef) -> String {
    let object = class.loader.object.and_then(|root| root.get(thread)).filter(|_| !class.loader.arena.is_pinned());
    let parent =
        object.map(|object| format!(", parent loader {}", describe_loader(thread, loader_of(PARENT.get(object)))));
    whereabouts(thread, class) + parent.as_deref().unwrap_or_default()
}

/// As [`whereabouts`], for two classes.
pub fn joint_whereabouts(thread: &Thread, first: ClassRef, second: ClassRef) -> String {
    if first.module == second.module {
        return format!("{first} and {second} are in {}", home(thread, first));
    }
    format!("{}; {}", whereabouts(thread, first), whereabouts(thread, second))
}
