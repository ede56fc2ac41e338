//! A field of a loaded class.

use super::{Class, ClassRef, ClassVersion, Order};
use crate::classfile::{Access, Attributes, FieldType, Name, Type};
use std::sync::OnceLock;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{Acquire, Relaxed};

pub type FieldRef = &'static Field;

pub struct Field {
    holder: AtomicPtr<Class>,
    pub name: Name<'static>,
    pub descriptor: FieldType<'static>,
    pub access: Access,
    pub ty: Type,
    /// Its place among its class's fields.
    pub index: u16,
    pub offset: FieldOffset,
    id: OnceLock<&'static FieldId>,
}

/// A byte offset into an instance or, for a static field, into its class's mirror.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct FieldOffset(pub u32);

/// What a `jfieldID` points at. It outlives its class for a while: see `stale_ids`.
pub struct FieldId {
    pub offset: FieldOffset,
    pub is_volatile: bool,
    field: AtomicPtr<Field>,
}

impl Field {
    pub(super) fn new(holder: *mut Class, class: &Class, index: usize) -> Field {
        let (member, pool) = (class.file.fields[index], &class.file.pool);
        let descriptor = FieldType(pool.utf8(member.descriptor));
        Field {
            holder: AtomicPtr::new(holder),
            name: pool.utf8(member.name),
            descriptor,
            access: member.access,
            ty: descriptor.erased(),
            index: index as u16,
            offset: FieldOffset(0),
            id: OnceLock::new(),
        }
    }

    #[inline]
    pub fn holder(&self) -> ClassRef {
        // SAFETY: the class owns this field.
        unsafe { &*self.holder.load(Relaxed) }
    }

    /// Those that it has in one version of its class.
    pub fn attributes(&self, version: ClassVersion) -> Attributes<'static> {
        version.record().file.fields[usize::from(self.index)].attributes
    }

    pub fn is_static(&self) -> bool {
        self.access.contains(Access::STATIC)
    }

    #[inline]
    pub fn order(&self) -> Order {
        Order::volatile_if(self.access.contains(Access::VOLATILE))
    }

    /// A final field that not even reflection may change.
    pub fn is_trusted_final(&self) -> bool {
        self.access.contains(Access::FINAL)
            && (self.is_static() || self.holder().is_hidden || self.holder().is_record())
    }

    /// Whether the JDK promises that the field, and the elements of an array in it, change only from their default.
    pub fn is_stable(&self) -> bool {
        let first = self.holder().first_version();
        let mut annotations = self.attributes(first).annotations(first.pool());
        self.holder().is_privileged && annotations.any(|name| name == "Ljdk/internal/vm/annotation/Stable;")
    }

    pub fn id(&'static self) -> &'static FieldId {
        self.id.get_or_init(|| {
            let field = AtomicPtr::new(std::ptr::from_ref(self).cast_mut());
            let is_volatile = self.access.contains(Access::VOLATILE);
            Box::leak(Box::new(FieldId { offset: self.offset, is_volatile, field }))
        })
    }
}

impl Drop for Field {
    fn drop(&mut self) {
        if let Some(id) = self.id.get() {
            id.field.store(std::ptr::null_mut(), Relaxed);
            // SAFETY: `Field::id` made it.
            unsafe { super::stale_ids::retire(*id) };
        }
    }
}

impl FieldId {
    /// `None` once the class has unloaded.
    #[inline]
    pub fn field(&self) -> Option<FieldRef> {
        // SAFETY: the pointer is cleared when the field is dropped.
        unsafe { self.field.load(Acquire).as_ref() }
    }
}

impl Eq for Field {}

impl PartialEq for Field {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl std::hash::Hash for Field {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        std::ptr::hash(self, state);
    }
}
