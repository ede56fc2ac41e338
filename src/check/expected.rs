//! Whether an object has a declared type. No class is loaded to find out, which could change the program.

use crate::classfile::FieldType;
use crate::heap::ObjRef;
use crate::metadata::{ClassRef, LoaderRef};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// The type check of one parameter, result or field. It caches the last two classes that passed.
#[derive(Default)]
pub struct Expected([AtomicU32; 2]);

impl Expected {
    /// `declared` gives the type, and the class that names it.
    #[inline(always)]
    pub fn accepts<'a>(&self, object: ObjRef, declared: impl FnOnce() -> (FieldType<'a>, ClassRef)) -> bool {
        self.0.iter().any(|known| known.load(Relaxed) == object.class_id().0) || self.learn(object, declared)
    }

    #[inline(never)]
    fn learn<'a>(&self, object: ObjRef, declared: impl FnOnce() -> (FieldType<'a>, ClassRef)) -> bool {
        let (ty, holder) = declared();
        let fits = fits(object.class(), ty, holder.loader);
        if fits {
            self.0[1].store(self.0[0].load(Relaxed), Relaxed);
            self.0[0].store(object.class_id().0, Relaxed);
        }
        fits
    }
}

fn fits(class: ClassRef, ty: FieldType, loader: LoaderRef) -> bool {
    if let Some(component) = ty.component() {
        return class.component.is_some_and(|class| fits(class, component, loader));
    }
    match ty.class_name() {
        None => class.ty() == ty.erased(),
        Some(_) if class.is_primitive() => false,
        Some(name) if name == "java/lang/Object" => true,
        Some(name) => match loader.find(name) {
            Some(declared) => class.is_subtype_of(declared),
            None => class.ancestors().chain(class.all_interfaces()).any(|class| class.name == name),
        },
    }
}
