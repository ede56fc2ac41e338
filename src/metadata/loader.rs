//! A class loader's record: the classes, packages and modules that it has.

use super::dictionary::Dictionary;
use super::{Arena, ClassRef, Draft, Module, ModuleRef, Package, Ref, Slot};
use crate::classfile::Name;
use parking_lot::{Mutex, RwLock};
use rustc_hash::FxHashMap;
use std::sync::{Arc, LazyLock, OnceLock};

pub type LoaderRef = &'static Loader;

pub struct Loader {
    pub arena: &'static Arena,
    /// The root that holds the `ClassLoader`. `None` for the boot loader.
    pub object: Option<&'static Slot>,
    pub unnamed_module: ModuleRef,
    /// For the loader of a generated reflection accessor: the parent, which resolves names in its place.
    pub stands_in_for: OnceLock<LoaderRef>,
    /// The classes that this loader has defined or initiated (JVMS 5.3).
    classes: Dictionary,
    /// The packages of its named modules.
    packages: RwLock<FxHashMap<Box<[u8]>, Arc<Package>>>,
}

static BOOT: LazyLock<LoaderRef> = LazyLock::new(|| Loader::make(None));

impl Loader {
    #[inline]
    pub fn boot() -> LoaderRef {
        *BOOT
    }

    /// The record for a `ClassLoader`. Its arena is pinned until the object points back at it.
    pub fn new(object: Ref) -> LoaderRef {
        Loader::make(Some(object))
    }

    fn make(object: Option<Ref>) -> LoaderRef {
        let arena = Arena::new();
        arena.own_loader(Loader {
            arena,
            object: object.map(|object| arena.add_root(object)),
            unnamed_module: Module::new(arena, None, true),
            stands_in_for: OnceLock::new(),
            classes: Dictionary::default(),
            packages: RwLock::default(),
        })
    }

    #[inline]
    pub fn is_boot(&self) -> bool {
        self.object.is_none()
    }

    #[inline]
    pub fn find(&self, name: Name) -> Option<ClassRef> {
        self.classes.get(name)
    }

    /// The classes that this loader has defined or been recorded as initiating, without arrays.
    pub fn known_classes(&self) -> Vec<ClassRef> {
        self.classes.classes()
    }

    /// Records that this loader resolves the class's name to `class`. It had no class of that name.
    fn record(&self, class: ClassRef) {
        self.arena.depend_on(class);
        self.classes.insert(class);
    }

    pub fn package(&self, name: Name) -> Option<Arc<Package>> {
        self.packages.read().get(name.0).cloned()
    }

    pub fn add_packages(&self, names: impl Iterator<Item = Vec<u8>>, module: ModuleRef) {
        self.packages.write().extend(names.map(|name| (name.into(), Arc::new(Package::new(module)))));
    }

    /// The named module that has the package.
    pub fn module_of(&self, package: Name) -> Option<ModuleRef> {
        self.packages.read().get(package.0).map(|package| package.module)
    }
}

impl PartialEq for Loader {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

/// Loading constraints (JVMS 5.3.4): for each name, the sets of loaders that must resolve it to the same class.
#[derive(Default)]
pub struct Constraints(FxHashMap<Box<[u8]>, Vec<Agreement>>);

/// Why a loader cannot have another class of some name.
#[derive(Clone, Copy)]
pub enum Conflict {
    /// It already has this class of that name.
    Duplicate(ClassRef),
    /// A constraint requires it to resolve the name to this class.
    Constraint(ClassRef),
}

struct Agreement {
    class: Option<ClassRef>,
    loaders: rustc_hash::FxHashSet<Member>,
}

#[derive(Clone, Copy)]
struct Member(LoaderRef);

impl PartialEq for Member {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl Eq for Member {}

impl std::hash::Hash for Member {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self.0, state);
    }
}

static CONSTRAINTS: LazyLock<Mutex<Constraints>> = LazyLock::new(Mutex::default);

impl Constraints {
    /// Requires both loaders to give one class for `name`. False if they already differ.
    #[expect(clippy::mutable_key_type, reason = "a loader is hashed by its address")]
    pub fn require(name: Name, loaders: [LoaderRef; 2]) -> bool {
        let mut constraints = CONSTRAINTS.lock();
        let loaded = loaders.map(|loader| loader.find(name));
        if let [Some(first), Some(second)] = loaded {
            return first == second;
        }
        let sets = constraints.0.entry(name.0.into()).or_default();
        let involved = |set: &Agreement| loaders.iter().any(|&loader| set.loaders.contains(&Member(loader)));
        let promised = sets.iter().filter(|set| involved(set)).map(|set| set.class);
        let classes: Vec<_> = promised.chain(loaded).flatten().collect();
        if classes.windows(2).any(|pair| pair[0] != pair[1]) {
            return false;
        }
        let mut parts: Vec<_> = sets.extract_if(.., |set| involved(set)).map(|set| set.loaders).collect();
        parts.sort_by_key(|part| part.len());
        let mut merged = parts.pop().unwrap_or_default();
        merged.extend(parts.into_iter().flatten().chain(loaders.map(Member)));
        sets.push(Agreement { class: classes.first().copied(), loaders: merged });
        true
    }

    /// Records that `loader` has initiated the loading of `class`.
    pub fn record(loader: LoaderRef, class: ClassRef) -> Result<(), Conflict> {
        let mut constraints = CONSTRAINTS.lock();
        match constraints.check(loader, class.name) {
            Err(Conflict::Constraint(required)) if required == class => {}
            outcome => outcome?,
        }
        constraints.bind(loader, class);
        Ok(())
    }

    /// Whether [`Constraints::define`] would succeed now.
    pub fn may_define(draft: &Draft) -> Result<(), Conflict> {
        CONSTRAINTS.lock().check(draft.loader, draft.name)
    }

    /// Commits a class and records it in its loader. A class that is refused gets an arena of its own, which is
    /// unloaded once its mirror is collected.
    pub fn define(draft: Draft, mirror: Ref) -> Result<ClassRef, Conflict> {
        let mut constraints = CONSTRAINTS.lock();
        if let Err(conflict) = constraints.check(draft.loader, draft.name) {
            draft.commit_alone(mirror);
            return Err(conflict);
        }
        let class = draft.commit(mirror);
        constraints.bind(class.loader, class);
        Ok(class)
    }

    fn agreement(&mut self, loader: LoaderRef, name: Name) -> Option<&mut Agreement> {
        self.0.get_mut(name.0)?.iter_mut().find(|set| set.loaders.contains(&Member(loader)))
    }

    fn check(&mut self, loader: LoaderRef, name: Name) -> Result<(), Conflict> {
        if let Some(known) = loader.find(name) {
            return Err(Conflict::Duplicate(known));
        }
        match self.agreement(loader, name).and_then(|set| set.class) {
            Some(required) => Err(Conflict::Constraint(required)),
            None => Ok(()),
        }
    }

    fn bind(&mut self, loader: LoaderRef, class: ClassRef) {
        if let Some(set) = self.agreement(loader, class.name) {
            set.class = Some(class);
        }
        loader.record(class);
    }

    pub(super) fn forget_unmarked() {
        CONSTRAINTS.lock().0.retain(|_, sets| {
            sets.retain_mut(|set| {
                set.class = set.class.filter(|class| class.arena.is_marked());
                set.loaders.retain(|member| member.0.arena.is_marked());
                set.loaders.len() > 1
            });
            !sets.is_empty()
        });
    }
}
