//! Deriving a class from the bytes of its file (JVMS 5.3.5).

use super::{access, boot_source, constraints, describe_loader, load};
use crate::classfile::{Access, ClassFile, ClassFormatError, FormatRules, Name};
use crate::heap::Collection;
use crate::metadata::{Arena, Class, ClassRef, DefineError, Definition, LoaderRef};
use crate::mirror::class::{self, mirror};
use crate::mirror::{known_methods, throwable};
use crate::options::Verify;
use crate::settings::{jdk, options};
use crate::thread::{Local, Shortage, Thread, Thrown, Throws, args, doors, throw};
use std::borrow::Cow;
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

known_methods! { "java/lang/ClassLoader" { ADD_CLASS = "addClass" "(Ljava/lang/Class;)V"; } }

/// All that is known of a class besides its bytes.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub loader: LoaderRef,
    /// The name that the class has to have. For a hidden class, the name that its own is made from.
    pub name: Option<Name<'a>>,
    pub protection_domain: Option<Local>,
    /// Where the bytes are from. It starts with `jrt:` for the JDK's modules.
    pub source: Option<&'a str>,
    pub hidden: Option<Hidden>,
    /// The boot loader looked it up, so another thread's doing the same is no error.
    pub(super) is_found_by_vm: bool,
    /// The VM wrote it, and has made the checks.
    pub(super) is_generated: bool,
}

#[derive(Clone, Copy)]
pub struct Hidden {
    /// Unloaded only with its loader.
    pub is_strong: bool,
    /// The JDK's own annotations count in it.
    pub is_privileged: bool,
    pub nest_host: Option<ClassRef>,
    pub class_data: Option<Local>,
}

impl<'a> Origin<'a> {
    pub fn new(loader: LoaderRef, name: Option<Name<'a>>) -> Self {
        let (protection_domain, source, hidden) = (None, None, None);
        Origin { loader, name, protection_domain, source, hidden, is_found_by_vm: false, is_generated: false }
    }

    /// Whether the bytes come straight from the JDK's module image.
    fn is_from_image(&self) -> bool {
        let is_jrt =
            |source: &str| source.starts_with("jrt:") && self.loader.arena.is_pinned() && options().patches.is_empty();
        self.source.map_or(self.is_found_by_vm, is_jrt)
    }

    fn needs_verifying(&self) -> bool {
        match options().verify {
            _ if self.is_generated => false,
            Verify::All => true,
            Verify::Application => !self.loader.is_boot() && !self.is_from_image(),
            Verify::None => false,
        }
    }
}

/// Makes a class and its mirror, and records it in its loader. The current segment is left holding the mirror, which
/// is all that keeps a weak hidden class loaded.
pub fn define(thread: &mut Thread, bytes: Cow<'static, [u8]>, origin: Origin) -> Throws<ClassRef> {
    make_room(thread, bytes.len())?;
    let mut definition = parse(thread, bytes, &origin)?;
    let name = definition.file().name();
    if let Some(expected) = origin.name.filter(|&expected| expected != name && origin.hidden.is_none()) {
        return throw!(thread, NoClassDefFound, "{expected} (wrong name: {name})");
    }
    let is_privileged = class::is_privileged(thread, origin.loader);
    if name.starts_with("java/") && !is_privileged {
        let (loader, package) = (describe_loader(thread, origin.loader), name.package().dotted());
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
    definition.is_trusted =
        origin.is_from_image() && !origin.needs_verifying() || is_generated_accessor || origin.is_generated;
    definition.needs_verifying = origin.needs_verifying() && !is_generated_accessor;

    let own_arena = origin.hidden.filter(|hidden| !hidden.is_strong).map(|_| Arena::new());
    let (arena, module) = (own_arena.unwrap_or(origin.loader.arena), module.unwrap_or(origin.loader.unnamed_module));
    let class = Class::define(definition, supertypes, origin.loader, arena, module).or_else(|error| match error {
        DefineError::OverridesFinal(_) => throw!(thread, IncompatibleClassChange, "class {name} {error}"),
        DefineError::TooManyClasses => Err((doors().out_of_memory)(thread, Shortage::Metaspace)),
    });
    let class = class.and_then(|class| {
        access::check_supertypes(thread, class)?;
        class::create_mirror(thread, class, origin.protection_domain).map(|()| class)
    });
    own_arena.inspect(|arena| arena.set_pinned(false));
    let class = publish(thread, class?, &origin)?;
    if options().log.class {
        let image = format!("jrt:/{}", class.module.name.as_deref().unwrap_or_default());
        let source = origin.source.unwrap_or(if origin.is_found_by_vm { &image } else { "__JVM_DefineClass__" });
        crate::log::write(crate::log::Topic::ClassLoad, format_args!("{class} source: {source}"));
    }
    Ok(class)
}

fn parse(thread: &mut Thread, bytes: Cow<'static, [u8]>, origin: &Origin) -> Throws<Definition> {
    let newest = jdk().release.class_major();
    let parsed = Definition::parse(bytes, |bytes| {
        let file = ClassFile::parse(bytes, newest)?;
        if origin.needs_verifying() || !(origin.is_from_image() || origin.is_generated) {
            // The JDK's own classes may use preview features at any time.
            let preview_major = (options().enable_preview || origin.is_from_image()).then_some(newest);
            file.check_format(FormatRules { preview_major, trusted_names: !origin.needs_verifying() })?;
        }
        Ok(file)
    });
    parsed.map_err(|error| throw_format_error(thread, &error, origin.name.unwrap_or("<Unknown>".into())))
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
    // It has no destructor, since a thread that detaches as it ends runs Java after those have run.
    type Entries = ManuallyDrop<Vec<(LoaderRef, Vec<u8>)>>;
    thread_local!(static IN_PROGRESS: RefCell<Entries> = const { RefCell::new(ManuallyDrop::new(Vec::new())) });
    let (name, pool) = (file.name(), &file.pool);
    let indices = || file.interfaces.iter().copied().chain(file.super_class.nonzero());
    let known: Option<Vec<_>> = indices().map(|index| loader.find(pool.class_name(index))).collect();
    let mut loaded = match known {
        Some(known) => known,
        None if IN_PROGRESS.with_borrow(|all| all.iter().any(|entry| entry.0 == loader && entry.1 == name.0)) => {
            return throw!(thread, ClassCircularity, "{name}");
        }
        None => {
            IN_PROGRESS.with_borrow_mut(|all| all.push((loader, name.0.into())));
            let loaded = indices().map(|index| load(thread, loader, pool.class_name(index))).collect::<Throws<_>>();
            IN_PROGRESS.with_borrow_mut(|all| {
                all.pop();
                all.shrink_to_fit();
            });
            loaded?
        }
    };
    let super_class = file.super_class.nonzero().and_then(|_| loaded.pop());
    if let Some(class) = loaded.iter().find(|class| !class.is_interface()) {
        let (name, whereabouts) = (name.dotted(), access::whereabouts(thread, class));
        return throw!(
            thread,
            IncompatibleClassChange,
            "class {name} can not implement {class}, because it is not an interface ({whereabouts})"
        );
    }
    match super_class {
        Some(parent) if parent.is_interface() => {
            throw!(thread, IncompatibleClassChange, "class {} has interface {parent} as super class", name.dotted())
        }
        Some(parent) if parent.access.contains(Access::FINAL) => {
            throw!(thread, IncompatibleClassChange, "class {} cannot inherit from final class {parent}", name.dotted())
        }
        _ => Ok((super_class, loaded.into())),
    }
}

fn publish(thread: &mut Thread, class: ClassRef, origin: &Origin) -> Throws<ClassRef> {
    if let Some(hidden) = origin.hidden {
        class::CLASS_DATA.store(thread, mirror(class), hidden.class_data);
        class.arena.depend_on(class.nest_host.get_or_init(|| hidden.nest_host.unwrap_or(class)));
        return Ok(class);
    }
    let recorded = constraints::record(thread, origin.loader, class)?;
    if recorded != class && !origin.is_found_by_vm {
        let (loader, whereabouts) =
            (describe_loader(thread, origin.loader), access::whereabouts_with_parent(thread, recorded));
        let kind = access::kind(class);
        return throw!(
            thread,
            Linkage,
            "loader {loader} attempted duplicate {kind} definition for {class}. ({whereabouts})"
        );
    }
    if let Some(loader) = origin.loader.object.and_then(Local::of_root) {
        ADD_CLASS.call(thread, args![loader, mirror(class)])?;
    }
    Ok(recorded)
}

/// Collects once the method area has doubled since it last did, or has reached its limit.
fn make_room(thread: &mut Thread, bytes: usize) -> Throws<()> {
    const FIRST_THRESHOLD: usize = 16 << 20;
    static THRESHOLD: AtomicUsize = AtomicUsize::new(FIRST_THRESHOLD);
    let (limit, needed) = (options().max_metaspace.unwrap_or(usize::MAX), || Arena::statistics().bytes + bytes);
    if needed() > THRESHOLD.load(Relaxed).min(limit) {
        thread.collect_and_wait(Collection::Full, "Metadata GC Threshold");
        THRESHOLD.store((2 * needed()).max(FIRST_THRESHOLD), Relaxed);
        if needed() > limit {
            thread.collect_and_wait(Collection::LastResort, "Metadata GC Clear Soft References");
        }
    }
    if needed() > limit { Err((doors().out_of_memory)(thread, Shortage::Metaspace)) } else { Ok(()) }
}
