//! Closures that are bound to methods by name, both in loaded classes and in classes that are loaded later.
#![forbid(unsafe_code)]

use super::Body;
use crate::classfile::Name;
use crate::embed::error::{Attempt, invalid};
use crate::embed::lookup::{self, Role, Signature};
use crate::heap::Root;
use crate::metadata::{Arena, ClassRef};
use crate::method_area::{LINK_HOOK, link};
use crate::thread::{Thread, Throws, throw};
use parking_lot::RwLock;
use std::sync::Arc;

pub struct Intrinsic {
    class: String,
    internal_class: Box<[u8]>,
    method: String,
    body: Arc<dyn Body>,
}

/// Oldest first, so that a later closure for the same method wins. No thread reaches a safepoint while it holds the
/// lock.
static ADDED: RwLock<Vec<Arc<Intrinsic>>> = RwLock::new(Vec::new());

impl Intrinsic {
    pub fn new(name: &str, body: Arc<dyn Body>) -> crate::Result<Arc<Intrinsic>> {
        let (class, method) = lookup::split_member(name)?;
        let internal_class = lookup::internal_name(class).into_boxed_slice();
        Ok(Arc::new(Intrinsic { class: class.into(), internal_class, method: method.into(), body }))
    }

    /// Binds the method in every class of that name, now and from now on. The caller keeps `self`, so that the
    /// closure is not dropped in the Java state.
    pub fn add(self: &Arc<Self>, thread: &mut Thread) -> Attempt<()> {
        let found = lookup::find_class(thread, &self.class)?;
        let mut classes = self.loaded_classes(thread);
        if found.is_none() && classes.is_empty() {
            lookup::refuse_misspelt_class(thread, &self.class)?;
        }
        // Nothing changes unless the closure matches everywhere.
        classes.iter().try_for_each(|class| self.choose(thread, class).map(drop))?;
        LINK_HOOK.get_or_init(|| bind_all);
        ADDED.write().push(self.clone());
        // Another thread may have linked one more meanwhile.
        classes = self.loaded_classes(thread);
        classes.into_iter().try_for_each(|class| {
            link(thread, class)?;
            let signature = self.choose(thread, class)?;
            self.body.clone().bind(signature);
            thread.invalidate_broken_code();
            Ok(())
        })
    }

    fn is_for(&self, class: ClassRef) -> bool {
        class.name == Name(&self.internal_class)
    }

    /// The loaded classes of this name. Their mirrors are rooted in the current segment, which keeps them loaded.
    fn loaded_classes(&self, thread: &Thread) -> Vec<ClassRef> {
        let all = Arena::all().into_iter().flat_map(|arena| arena.classes());
        all.filter(|class| self.is_for(class) && thread.local_or_null(class.mirror.get(thread)).is_some()).collect()
    }

    fn choose(&self, thread: &mut Thread, class: ClassRef) -> Attempt<Signature> {
        let methods = lookup::named(class, class.methods.iter(), &self.method)?;
        if methods[0].is_constructor() {
            return invalid!("a closure cannot stand for a constructor of {class}");
        }
        let signature = self.body.choose(thread, Role::Intrinsic, class, &methods)?;
        if signature.method.is_abstract() {
            return invalid!(
                "{} is abstract: name a class that implements it, or use `Vm::implement`",
                signature.method
            );
        }
        Ok(signature)
    }
}

/// Checks the closures for a class that has just been defined, so that a mismatch shows now and not when it is linked.
pub fn check_all(thread: &mut Thread, class: ClassRef) -> Attempt<()> {
    added_for(class).iter().try_for_each(|intrinsic| intrinsic.choose(thread, class).map(drop))
}

fn added_for(class: ClassRef) -> Vec<Arc<Intrinsic>> {
    ADDED.read().iter().filter(|intrinsic| intrinsic.is_for(class)).cloned().collect()
}

fn bind_all(thread: &mut Thread, class: ClassRef) -> Throws<()> {
    added_for(class).iter().try_for_each(|intrinsic| match intrinsic.choose(thread, class) {
        Ok(signature) => {
            intrinsic.body.clone().bind(signature);
            Ok(())
        }
        Err(failure) => {
            let error = failure.into_error(thread);
            throw!(thread, Linkage, "cannot bind the Rust intrinsic for {class}.{}: {error}", intrinsic.method)
        }
    })
}
