//! Access control (JVMS 5.4.4): classes, members, nests and sealed types.

use super::{describe_loader, resolve};
use crate::classfile::Access;
use crate::metadata::{Class, ClassRef, Module};
use crate::thread::{Exception, Thread, Throws, throw};

/// Why `from` may not name `class`, if it may not.
fn refusal(from: &Class, class: ClassRef) -> Option<String> {
    let class = class.element();
    if from.is_trusted || class.is_primitive() || from.is_in_package_of(class) {
        return None;
    }
    if !class.access.contains(Access::PUBLIC) {
        return Some(String::new());
    }
    let (own, other) = (from.module, class.module);
    let package = class.loader.package(class.name.package()).filter(|_| own != other);
    let [own_name, other_name] = [own, other].map(|module| module_name(module));
    let reason = if !own.reads(other) {
        format!("{own_name} does not read {other_name}")
    } else if package.is_some_and(|package| !package.is_exported_to(own)) {
        format!("{other_name} does not export {} to {own_name}", class.name.package().dotted())
    } else {
        return None;
    };
    Some(format!("class {from} (in {own_name}) cannot access class {class} (in {other_name}) because {reason}"))
}

fn module_name(module: &Module) -> String {
    module.name.as_ref().map_or_else(
        || format!("unnamed module @{:#x}", std::ptr::from_ref(module).addr() as u32),
        |name| format!("module {name}"),
    )
}

pub fn check_class(thread: &mut Thread, from: ClassRef, class: ClassRef) -> Throws<()> {
    match refusal(from, class) {
        None => Ok(()),
        Some(reason) if reason.is_empty() => {
            let (class, whereabouts) = (class.element(), joint_whereabouts(thread, class.element(), from));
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
        match refusal(class, parent) {
            None => {}
            Some(reason) if reason.is_empty() => {
                let is_abstract = !parent.is_interface() && parent.access.contains(Access::ABSTRACT);
                let (adjective, whereabouts) =
                    (if is_abstract { "abstract " } else { "" }, joint_whereabouts(thread, class, parent));
                return throw!(
                    thread,
                    IllegalAccess,
                    "class {class} cannot access its {adjective}{role} {parent} ({whereabouts})"
                );
            }
            Some(reason) => return throw!(thread, IllegalAccess, "{role} access check failed: {reason}"),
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

/// Whether `from` may use a member of `holder` that it names through the class `named`.
pub fn may_use_member(
    thread: &mut Thread,
    from: ClassRef,
    named: ClassRef,
    holder: ClassRef,
    access: Access,
) -> Throws<bool> {
    if access.contains(Access::PUBLIC) || from == holder || from.is_trusted {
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

/// The class's nest host, which is itself if the one that it names is missing or does not agree.
pub fn nest_host(thread: &mut Thread, class: ClassRef) -> Throws<ClassRef> {
    if let Some(&host) = class.nest_host.get() {
        return Ok(host);
    }
    let index = class.attribute("NestHost").and_then(|_| class.file.attributes.index(&class.file.pool, "NestHost"));
    let host = match index.map(|index| resolve::class(thread, class, index)).transpose() {
        Ok(host) => host,
        Err(thrown) if thread.pending_exception().is_some_and(|error| Exception::VirtualMachine.matches(error)) => {
            return Err(thrown);
        }
        Err(_) => {
            thread.clear_exception();
            None
        }
    };
    let lists_it = |host: &ClassRef| {
        let (pool, has_members) = (&host.file.pool, host.attribute("NestMembers").is_some());
        has_members
            && host.file.attributes.indices(pool, "NestMembers").any(|index| pool.class_name(index) == class.name)
    };
    Ok(class
        .nest_host
        .get_or_init(|| host.filter(|host| host.is_in_package_of(class)).filter(lists_it).unwrap_or(class)))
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
    let module = match (&class.module.name, class.module.version.get()) {
        (Some(name), Some(version))
            if !class.module.location.get().is_some_and(|location| location.starts_with("jrt:")) =>
        {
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

/// As [`whereabouts`], for two classes.
pub fn joint_whereabouts(thread: &Thread, first: ClassRef, second: ClassRef) -> String {
    if first.module == second.module {
        return format!("{first} and {second} are in {}", home(thread, first));
    }
    format!("{}; {}", whereabouts(thread, first), whereabouts(thread, second))
}
