//! The constants that a redefined class's annotations name.
//!
//! The JDK takes an annotation's bytes when it makes a `Method` or a `Field`, and looks up their constants later, when the
//! class may have another version. So reflection sees one pool that only grows: the first version's, and then each constant
//! that a later version's annotations have needed. Those annotations are rewritten to its indices.

use super::{Class, ClassVersion};
use crate::classfile::{Constant, CpIndex, Name};
use parking_lot::Mutex;

#[derive(Default)]
pub(super) struct AnnotationPool(Mutex<Vec<Added>>);

/// The kinds of constant that an annotation can name. Floats are kept as bits, so that NaN equals itself.
#[derive(PartialEq, Eq)]
enum Added {
    Utf8(Box<[u8]>),
    Integer(i32),
    Long(i64),
    Float(u32),
    Double(u64),
}

impl Added {
    fn of(constant: Constant) -> Option<Added> {
        Some(match constant {
            Constant::Utf8(text) => Added::Utf8(text.0.into()),
            Constant::Integer(value) => Added::Integer(value),
            Constant::Long(value) => Added::Long(value),
            Constant::Float(value) => Added::Float(value.to_bits()),
            Constant::Double(value) => Added::Double(value.to_bits()),
            _ => return None,
        })
    }
}

impl ClassVersion {
    /// The index by which reflection knows one of this version's constants. `None` if an annotation cannot name that kind,
    /// or the pool is full.
    pub fn reflected_index(self, index: CpIndex) -> Option<CpIndex> {
        let class = self.class();
        let constant = Added::of(self.pool().get(index)?)?;
        if class.file.pool.get(index).and_then(Added::of).as_ref() == Some(&constant) {
            return Some(index);
        }
        let mut added = class.newest.annotation_pool.get_or_init(Box::default).0.lock();
        let position = added.iter().position(|known| *known == constant).unwrap_or(added.len());
        let index = u16::try_from(class.file.pool.count() + position).ok()?;
        if position == added.len() {
            added.push(constant);
        }
        Some(CpIndex(index))
    }
}

impl Class {
    /// One more than the highest index of the pool that reflection sees.
    pub fn reflected_count(&self) -> usize {
        self.file.pool.count() + self.newest.annotation_pool.get().map_or(0, |pool| pool.0.lock().len())
    }

    pub fn reflected_constant(&self, index: CpIndex) -> Option<Constant<'_>> {
        let Some(position) = usize::from(index.0).checked_sub(self.file.pool.count()) else {
            return self.file.pool.get(index);
        };
        Some(match *self.newest.annotation_pool.get()?.0.lock().get(position)? {
            // SAFETY: the text is boxed, and is not dropped before the class is.
            Added::Utf8(ref text) => Constant::Utf8(Name(unsafe { &*std::ptr::from_ref(&**text) })),
            Added::Integer(value) => Constant::Integer(value),
            Added::Long(value) => Constant::Long(value),
            Added::Float(bits) => Constant::Float(f32::from_bits(bits)),
            Added::Double(bits) => Constant::Double(f64::from_bits(bits)),
        })
    }
}
