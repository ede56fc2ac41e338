//! Deriving a class from the bytes of its file (JVMS 5.3.5).

use super::load::{check_length, load_supertype};
use super::{access, boot_source, constraints, describe_loader, link};
use crate::classfile::{Access, ClassFile, ClassFormatError, FormatRules, Name};
use crate::heap::Collection;
use crate::jdk::contents;
use crate::metadata::{Arena, Class, ClassRef, Conflict, Constraints, DefineError, Definition, Draft, LoaderRef};
use crate::mirror::{class, known_methods, throwable};
use crate::options::Verify;
use crate::settings::{jdk, options};
use crate::thread::listener::ClassBytes;
use crate::thread::{Exception, Local, Shortage, Thread, Thrown, Throws, args, callbacks, throw};
use std::borrow::Cow;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

known_methods! { "java/lang/ClassLoader" { ADD_CLASS = "addClass" "(Ljava/lang/Class;)V"; } }

/// All that is known of a class besides its bytes.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub loader: LoaderRef,
    /// The name that the class must have. For a hidden class, the prefix of its name.
    pub name: Option<Name<'a>>,
    pub protection_domain: Option<Local>,
    /// Where the bytes are from. It is `jrt:/MODULE` for the runtime image.
    pub source: Option<&'a str>,
    pub hidden: Option<Hidden>,
    /// The boot loader found it by name, so it is no error if another thread defines it first.
    pub(super) is_found_by_vm: bool,
    /// The VM generated it, so it needs no verification or access checks.
    pub(super) is_generated: bool,
}

#[derive(Clone, Copy)]
pub struct Hidden {
    /// Unloaded only with its loader.
    pub is_strong: bool,
    /// Whether the VM honours the JDK's internal annotations in it.
    pub is_privileged: bool,
    pub nest_host: Option<ClassRef>,
    pub class_data: Option<Local>,
}

impl<'a> Origin<'a> {
    pub fn new(loader: LoaderRef, name: Option<Name<'a>>) -> Self {
        Origin {
            loader,
            name,
            protection_domain: None,
            source: None,
            hidden: None,
            is_found_by_vm: false,
            is_generated: false,
        }
    }

    /// Whether the class is one of the JDK's own, straight from the runtime image. An application's modules may be
    /// there too, and the application loader defines them.
    fn is_jdks(&self, thread: &Thread) -> bool {
        let Some(source) = self.source else { return self.is_found_by_vm };
        let Some(module) = source.strip_prefix("jrt:/") else { return false };
        let is_builtin_loader = self.loader.arena.is_pinned();
        (class::is_privileged(thread, self.loader) || is_builtin_loader && contents::is_tool_module(module))
            && !options().patches.iter().any(|(patched, _)| patched == module)
    }

    fn needs_verifying(&self, is_jdks: bool) -> bool {
        match options().verify {
            _ if self.is_generated => false,
            Verify::All => true,
            Verify::Application => !self.loader.is_boot() && !is_jdks,
            Verify::None => false,
        }
    }
}

/// Makes a class and its mirror, and records it in its loader. The current segment is left holding the mirror, which
/// is all that keeps a weak hidden class loaded. A failure leaves nothing of the class in the method area.
pub fn define(thread: &mut Thread, bytes: Cow<'static, [u8]>, origin: Origin) -> Throws<ClassRef> {
    let Origin { loader, name, protection_domain, .. } = origin;
    let mut file = ClassBytes { bytes, transformation: None, loader, name, protection_domain };
    if origin.hidden.is_none() {
        thread.report(|listener, thread| listener.class_file(thread, &mut file));
    }
    let draft = derive(thread, file, &origin)?;
    // SAFETY: the checks do not keep the class, and the draft is committed as soon as it has a mirror.
    let class = unsafe { draft.class() };
    access::check_supertypes(thread, class)?;
    if class.is_hidden {
        link::check(thread, class)?;
    } else if let Err(conflict) = Constraints::may_define(&draft) {
        return resolve_conflict(thread, class, conflict, &origin);
    }
    let mirror = class::new_mirror(thread, class, origin.protection_domain)?;
    let class = match origin.hidden {
        Some(hidden) => {
            let class = if hidden.is_strong { draft.commit(mirror) } else { draft.commit_alone(mirror) };
            class::CLASS_DATA.store(thread, class::mirror(class), hidden.class_data);
            class.arena.depend_on(class.nest_host.get_or_init(|| hidden.nest_host.unwrap_or(class)));
            class
        }
        None => match Constraints::define(draft, mirror) {
            Ok(class) => class,
            Err(conflict) => return resolve_conflict(thread, class, conflict, &origin),
        },
    };
    if let Some(loader) = origin.loader.object.and_then(Local::of_root).filter(|_| !class.is_hidden) {
        ADD_CLASS.call(thread, args![loader, class::mirror(class)])?;
    }
    if crate::log::is_on(crate::log::Topic::ClassLoad) {
        let image = format!("jrt:/{}", class.module.name.as_deref().unwrap_or_default());
        let source = origin.source.unwrap_or(if origin.is_found_by_vm { &image } else { "__JVM_DefineClass__" });
        crate::log::write(crate::log::Topic::ClassLoad, format_args!("{class} source: {source}"));
    }
    thread.report(|listener, thread| listener.class_loaded(thread, class));
    Ok(class)
}

/// Parses the class, loads its supertypes and lays it out.
fn derive(thread: &mut Thread, file: ClassBytes, origin: &Origin) -> Throws<Draft> {
    if let Some(name) = origin.name {
        check_length(thread, name, Exception::NoClassDefFound)?;
    }
    make_room(thread, file.bytes.len())?;
    let is_jdks = origin.is_jdks(thread);
    let needs_verifying = origin.needs_verifying(is_jdks);
    // What an agent has written is checked even in the JDK's classes, which stay trusted.
    let is_agents = file.transformation.is_some() && options().verify != Verify::None;
    let parsed = parse(file.bytes, is_jdks, needs_verifying || is_agents, is_jdks || origin.is_generated);
    let name = origin.name.unwrap_or("<Unknown>".into());
    let mut definition = parsed.map_err(|error| throw_format_error(thread, &error, name))?;
    definition.transformation = file.transformation;
    let name = definition.file().name();
    if let Some(expected) = origin.name.filter(|&expected| expected != name && origin.hidden.is_none()) {
        return throw!(thread, NoClassDefFound, "{expected} (wrong name: {name})");
    }
    let is_privileged = class::is_privileged(thread, origin.loader);
    if name.starts_with("java/") && !is_privileged {
        let loader = describe_loader(thread, origin.loader);
        let package = name.package().dotted();
        return throw!(
            thread,
            Security,
            "Class loader (instance of): {loader} tried to load prohibited package name: {package}"
        );
    }
    let supertypes = load_supertypes(thread, definition.file(), origin.loader)?;

    let is_accessor =
        |class: ClassRef| class.name == "jdk/internal/reflect/MagicAccessorImpl" && class.loader.is_boot();
    let is_generated_accessor = origin.loader.stands_in_for.get().is_some()
        && supertypes.0.is_some_and(|parent| parent.ancestors().any(is_accessor));
    let hidden_name = origin.hidden.map(|_| {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        [origin.name.unwrap_or(name).0, format!("+{:#018x}", NEXT.fetch_add(1, Relaxed)).as_bytes()].concat()
    });
    let package = hidden_name.as_deref().map_or(name, Name).package();
    let module =
        if origin.loader.is_boot() { boot_source::module_of(package) } else { origin.loader.module_of(package) };
    let name = name.dotted();
    definition.hidden_name = hidden_name;
    definition.is_privileged = is_privileged || origin.hidden.is_some_and(|hidden| hidden.is_privileged);
    definition.is_trusted = is_jdks && !needs_verifying || is_generated_accessor || origin.is_generated;
    definition.needs_verifying = (needs_verifying || is_agents) && !is_generated_accessor;

    let module = module.unwrap_or(origin.loader.unnamed_module);
    Class::define(definition, supertypes, origin.loader, module).or_else(|error| match error {
        DefineError::OverridesFinal(_) => throw!(thread, IncompatibleClassChange, "class {name} {error}"),
        DefineError::TooManyClasses => Err((callbacks().out_of_memory)(thread, Shortage::Metaspace)),
    })
}

pub(super) fn parse(
    bytes: Cow<'static, [u8]>,
    is_jdks: bool,
    needs_verifying: bool,
    is_trusted: bool,
) -> Result<Definition, ClassFormatError> {
    let newest = jdk().release.class_major();
    Definition::parse(bytes, |bytes| {
        let file = ClassFile::parse(bytes, newest)?;
        if needs_verifying || !is_trusted {
            // The JDK's own classes may use preview features at any time.
            let preview_major = (options().enable_preview || is_jdks).then_some(newest);
            file.check_format(FormatRules { preview_major, trusted_names: !needs_verifying })?;
        }
        Ok(file)
    })
}

pub(super) fn throw_format_error(thread: &mut Thread, error: &ClassFormatError, name: Name) -> Thrown {
    let message = error.message(&name.text(), jdk().release.class_major());
    throwable::throw_new(thread, error.exception_class(), Some(&message))
}

fn load_supertypes(
    thread: &mut Thread,
    file: &ClassFile,
    loader: LoaderRef,
) -> Throws<(Option<ClassRef>, Box<[ClassRef]>)> {
    let (name, pool) = (file.name(), &file.pool);
    let mut interfaces = Vec::with_capacity(file.interfaces.len());
    for &index in &file.interfaces {
        let class = load_supertype(thread, loader, name, pool.class_name(index))?;
        if !class.is_interface() {
            let name = name.dotted();
            let whereabouts = access::whereabouts(thread, class);
            return throw!(
                thread,
                IncompatibleClassChange,
                "class {name} can not implement {class}, because it is not an interface ({whereabouts})"
            );
        }
        interfaces.push(class);
    }
    let super_name = file.super_class.nonzero().map(|index| pool.class_name(index));
    let super_class = super_name.map(|parent| load_supertype(thread, loader, name, parent)).transpose()?;
    match super_class {
        Some(parent) if parent.is_interface() => {
            throw!(thread, IncompatibleClassChange, "class {} has interface {parent} as super class", name.dotted())
        }
        Some(parent) if parent.access.contains(Access::FINAL) => {
            throw!(thread, IncompatibleClassChange, "class {} cannot inherit from final class {parent}", name.dotted())
        }
        _ => Ok((super_class, interfaces.into())),
    }
}

/// The outcome of defining `class` in a loader that has a duplicate or a conflicting constraint.
fn resolve_conflict(thread: &mut Thread, class: &Class, conflict: Conflict, origin: &Origin) -> Throws<ClassRef> {
    let message = match conflict {
        Conflict::Duplicate(known) if origin.is_found_by_vm => return Ok(known),
        Conflict::Duplicate(known) => format!(
            "loader {} attempted duplicate {} definition for {class}. ({})",
            describe_loader(thread, origin.loader),
            access::kind(class),
            access::whereabouts_with_parent(thread, known)
        ),
        Conflict::Constraint(required) => constraints::violation_on_loading(thread, origin.loader, class, required),
    };
    throw!(thread, Linkage, "{message}")
}

/// Runs a full collection, to unload classes, if the method area has doubled since the last one or has reached its
/// limit.
pub(super) fn make_room(thread: &mut Thread, bytes: usize) -> Throws<()> {
    const FIRST_THRESHOLD: usize = 16 << 20;
    static THRESHOLD: AtomicUsize = AtomicUsize::new(FIRST_THRESHOLD);
    let limit = options().max_metaspace.unwrap_or(usize::MAX);
    let needed = || Arena::statistics().bytes + bytes;
    if needed() > THRESHOLD.load(Relaxed).min(limit) {
        thread.collect(Collection::Full, "Metadata GC Threshold");
        THRESHOLD.store((2 * needed()).max(FIRST_THRESHOLD), Relaxed);
        if needed() > limit {
            thread.collect(Collection::LastResort, "Metadata GC Clear Soft References");
        }
    }
    if needed() > limit { Err((callbacks().out_of_memory)(thread, Shortage::Metaspace)) } else { Ok(()) }
}
