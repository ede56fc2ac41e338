//! Arenas: metadata that is unloaded together. Each loader has one, and so does each weak hidden class.

use super::code::OwnedCode;
use super::{Class, ClassRef, Compiled, Constraints, Loader, Module, Ref, Slot, poison};
use parking_lot::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

pub struct Arena {
    contents: Mutex<Contents>,
    /// Kept whether or not anything reaches it.
    pinned: AtomicBool,
    /// Reached by the full collection in progress.
    marked: AtomicBool,
    bytes: AtomicUsize,
}

#[derive(Default)]
#[expect(clippy::vec_box, reason = "records are referred to by address")]
struct Contents {
    code: Vec<OwnedCode>,
    classes: Vec<Box<Class>>,
    modules: Vec<Box<Module>>,
    loader: Option<Box<Loader>>,
    /// Blocks that are filled but never grown, so that a root stays at its address.
    roots: Vec<Vec<Slot>>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    pub bytes: usize,
    pub classes_loaded: usize,
    pub classes_unloaded: usize,
}

#[expect(clippy::vec_box, reason = "records are referred to by address")]
static ARENAS: Mutex<Vec<Box<Arena>>> = Mutex::new(Vec::new());
/// The roots that may hold a young object, so that a minor collection need not visit them all.
static RECENT_ROOTS: Mutex<Vec<&'static Slot>> = Mutex::new(Vec::new());
static BYTES: AtomicUsize = AtomicUsize::new(0);
static LOADED: AtomicUsize = AtomicUsize::new(0);
static UNLOADED: AtomicUsize = AtomicUsize::new(0);

/// Extends a record's lifetime to `'static`, which in this layer means "until its arena is unloaded":
/// see `metadata`'s header.
fn until_unloaded<T>(record: &T) -> &'static T {
    // SAFETY: every caller's record stays at its address until `unload_unmarked` drops its arena.
    unsafe { &*std::ptr::from_ref(record) }
}

impl Arena {
    /// Starts pinned, since nothing on the heap leads to it yet.
    pub fn new() -> &'static Arena {
        let arena =
            Box::new(Arena { contents: Mutex::default(), pinned: true.into(), marked: false.into(), bytes: 0.into() });
        let reference = until_unloaded(&*arena);
        ARENAS.lock().push(arena);
        reference.charge(size_of::<Arena>());
        reference
    }

    pub fn set_pinned(&self, pinned: bool) {
        self.pinned.store(pinned, Relaxed);
    }

    #[inline]
    pub fn is_pinned(&self) -> bool {
        self.pinned.load(Relaxed)
    }

    pub(super) fn charge(&self, bytes: usize) {
        self.bytes.fetch_add(bytes, Relaxed);
        BYTES.fetch_add(bytes, Relaxed);
    }

    /// Keeps `value` alive for as long as this arena is. Later stores to the root must be of old objects.
    pub fn add_root(&self, value: Ref) -> &'static Slot {
        let roots = &mut self.contents.lock().roots;
        if roots.last().is_none_or(|block| block.len() == block.capacity()) {
            roots.push(Vec::with_capacity(4 << roots.len().min(8)));
        }
        let block = roots.last_mut().expect("a block was just added");
        let root = until_unloaded(block.push_mut(Slot::null()));
        if !value.is_null() {
            root.store(value);
            RECENT_ROOTS.lock().push(root);
        }
        root
    }

    /// Keeps `class` loaded for as long as this arena is.
    pub fn depend_on(&self, class: &Class) {
        if !std::ptr::eq(self, class.arena) && !class.is_permanent() {
            self.add_root(class.mirror.load());
        }
    }

    pub(super) fn own_code(&self, code: OwnedCode) {
        self.contents.lock().code.push(code);
    }

    pub(super) fn own_class(&self, class: Box<Class>) -> ClassRef {
        self.charge(class.footprint());
        LOADED.fetch_add(class.redefines.is_none().into(), Relaxed);
        until_unloaded(&**self.contents.lock().classes.push_mut(class))
    }

    pub(super) fn own_module(&self, module: Module) -> &'static Module {
        until_unloaded(&**self.contents.lock().modules.push_mut(Box::new(module)))
    }

    pub(super) fn own_loader(&self, loader: Loader) -> &'static Loader {
        self.charge(size_of::<Loader>());
        until_unloaded(&**self.contents.lock().loader.insert(Box::new(loader)))
    }

    /// Its classes, without the records of later versions.
    pub fn classes(&self) -> Vec<ClassRef> {
        self.contents
            .lock()
            .classes
            .iter()
            .filter(|class| class.redefines.is_none())
            .map(|class| until_unloaded(&**class))
            .collect()
    }

    pub fn modules(&self) -> Vec<&'static Module> {
        self.contents.lock().modules.iter().map(|module| until_unloaded(&**module)).collect()
    }

    pub fn has_module(&self, name: &str) -> bool {
        self.contents.lock().modules.iter().any(|module| module.name.as_deref() == Some(name))
    }

    pub fn statistics() -> Statistics {
        let [bytes, classes_loaded, classes_unloaded] = [&BYTES, &LOADED, &UNLOADED].map(|count| count.load(Relaxed));
        Statistics { bytes, classes_loaded, classes_unloaded }
    }

    /// Every arena. They are good until the next safepoint.
    pub fn all() -> Vec<&'static Arena> {
        ARENAS.lock().iter().map(|arena| until_unloaded(&**arena)).collect()
    }
}

/// The collector's side.
impl Arena {
    pub fn for_each_root(&self, visit: impl FnMut(&Slot)) {
        self.contents.lock().roots.iter().flatten().for_each(visit);
    }

    /// Visits the roots that may be young. `visit` says whether one still is.
    pub fn retain_recent_roots(mut visit: impl FnMut(&Slot) -> bool) {
        RECENT_ROOTS.lock().retain(|root| visit(root));
    }

    /// Marks the arena. Returns true if it was not marked yet.
    #[inline]
    pub fn mark(&self) -> bool {
        !self.is_marked() && !self.marked.swap(true, Relaxed)
    }

    #[inline]
    pub fn is_marked(&self) -> bool {
        self.marked.load(Relaxed)
    }

    /// Frees the arenas that a full collection did not mark, and clears the marks of the others.
    ///
    /// # Safety
    /// The world is stopped, no object of an unmarked arena's classes is left, and none of its roots is recent.
    pub unsafe fn unload_unmarked(mut report: impl FnMut(&Class)) {
        Constraints::forget_unmarked();
        Compiled::free_unused();
        let dead: Vec<_> = ARENAS.lock().extract_if(.., |arena| !arena.marked.swap(false, Relaxed)).collect();
        for arena in &dead {
            BYTES.fetch_sub(arena.bytes.load(Relaxed), Relaxed);
            for class in &arena.contents.lock().classes {
                if class.redefines.is_none() {
                    report(class);
                    UNLOADED.fetch_add(1, Relaxed);
                }
                class.id.unregister();
            }
        }
        for arena in &dead {
            std::mem::take(&mut arena.contents.lock().classes).into_iter().for_each(poison::free);
        }
    }
}

impl Class {
    /// Whether this class belongs to one of the JDK's three loaders, and so is never unloaded.
    #[inline]
    pub fn is_permanent(&self) -> bool {
        std::ptr::eq(self.arena, self.loader.arena) && self.arena.is_pinned()
    }
}
