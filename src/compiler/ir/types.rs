//! The type of a reference: a lattice of what is known about its class, and about null.

use crate::classfile::Access;
use crate::metadata::ClassRef;

#[derive(Clone, Copy, Default)]
pub struct ReferenceType {
    /// Unless it is null, the object is an instance of this.
    pub class: Option<ClassRef>,
    /// The object is not of a subclass.
    pub is_exact: bool,
    pub is_non_null: bool,
}

impl ReferenceType {
    /// An instance of `class`, or null.
    pub fn of(class: Option<ClassRef>) -> ReferenceType {
        let is_exact = class.is_some_and(|class| class.element().access.contains(Access::FINAL));
        ReferenceType { class, is_exact, is_non_null: false }
    }

    /// An instance of `class`, and never null.
    pub fn non_null(class: Option<ClassRef>) -> ReferenceType {
        ReferenceType { is_non_null: true, ..ReferenceType::of(class) }
    }

    pub fn exactly(class: ClassRef) -> ReferenceType {
        ReferenceType { class: Some(class), is_exact: true, is_non_null: true }
    }

    pub fn exact_class(self) -> Option<ClassRef> {
        self.class.filter(|_| self.is_exact)
    }

    /// The type of a value that is known to have both types. Only one class can be kept: an exact one if there is one,
    /// and otherwise `other`'s if it is a subtype of `self`'s or `self`'s is an interface.
    pub fn intersect(self, other: ReferenceType) -> ReferenceType {
        let is_narrower =
            |class: ClassRef| self.class.is_none_or(|known| class.is_subtype_of(known) || known.is_interface());
        let best =
            if !self.is_exact && (other.is_exact || other.class.is_some_and(is_narrower)) { other } else { self };
        ReferenceType { is_non_null: self.is_non_null || other.is_non_null, ..best }
    }

    /// The type of a value that has one type or the other, as at a phi: their nearest common superclass.
    pub fn union(self, other: ReferenceType) -> ReferenceType {
        let class = self.class.zip(other.class).and_then(|(a, b)| a.ancestors().find(|class| b.is_subtype_of(class)));
        let is_exact = self.is_exact && other.is_exact && self.class == other.class;
        ReferenceType { class, is_exact, is_non_null: self.is_non_null && other.is_non_null }
    }
}
