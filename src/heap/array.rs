//! Typed views of arrays.

use super::{Base, ObjRef, Root, cards};
use crate::arch::move_bytes;
use crate::classfile::Type;
use crate::metadata::{ARRAY_ELEMENTS, Ref, Slot};
use std::marker::PhantomData;

/// A Rust type with the size and the bits of a Java primitive type. `u8` is `boolean` and `u16` is `char`.
///
/// # Safety
/// Every bit pattern of `TYPE`'s size is a value.
pub unsafe trait Element: Copy + Default + 'static {
    const TYPE: Type;
    /// As a frame's register holds it: anything narrower than an `int` is widened to one.
    fn to_register(self) -> u64;
    fn from_register(bits: u64) -> Self;
}

macro_rules! elements {
    ($($rust:ty: $java:ident, |$value:ident| $to:expr, |$bits:ident| $from:expr;)*) => {$(
        // SAFETY: integers and floats have no invalid values.
        unsafe impl Element for $rust {
            const TYPE: Type = Type::$java;

            #[inline(always)]
            fn to_register(self) -> u64 {
                let $value = self;
                $to
            }

            #[inline(always)]
            fn from_register($bits: u64) -> Self {
                $from
            }
        }
    )*};
}

elements! {
    u8: Boolean, |value| value.into(), |bits| bits as u8;
    i8: Byte, |value| (value as u32).into(), |bits| bits as i8;
    u16: Char, |value| value.into(), |bits| bits as u16;
    i16: Short, |value| (value as u32).into(), |bits| bits as i16;
    i32: Int, |value| (value as u32).into(), |bits| bits as i32;
    i64: Long, |value| value as u64, |bits| bits as i64;
    f32: Float, |value| value.to_bits().into(), |bits| f32::from_bits(bits as u32);
    f64: Double, |value| value.to_bits(), |bits| f64::from_bits(bits);
}

/// An array of an [`Element`] type, or of [`Ref`].
#[derive(Clone, Copy)]
pub struct Array<'t, T>(ObjRef<'t>, PhantomData<T>);

impl<'t> ObjRef<'t> {
    /// `None` unless this is an array of `T`.
    #[inline(always)]
    pub fn array<T: Element>(self) -> Option<Array<'t, T>> {
        (self.class().element_type() == Some(T::TYPE)).then_some(Array(self, PhantomData))
    }

    /// `None` unless this is an array of references.
    #[inline(always)]
    pub fn ref_array(self) -> Option<Array<'t, Ref>> {
        (self.class().element_type() == Some(Type::Reference)).then_some(Array(self, PhantomData))
    }

    /// # Safety
    /// This is an array whose elements have `T`'s size, and are references only if `T` is [`Ref`].
    #[inline(always)]
    pub unsafe fn array_unchecked<T>(self) -> Array<'t, T> {
        Array(self, PhantomData)
    }

    /// `None` unless this is an array.
    #[inline(always)]
    pub fn length(self) -> Option<usize> {
        // SAFETY: checked here.
        self.class().is_array().then(|| unsafe { self.length_unchecked() })
    }
}

impl<'t, T: Copy> Array<'t, T> {
    #[inline(always)]
    pub fn object(self) -> ObjRef<'t> {
        self.0
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        // SAFETY: an `Array` is made only from an array.
        unsafe { self.0.length_unchecked() }
    }

    #[inline(always)]
    pub fn elements(self) -> *mut T {
        (self.0.address() + ARRAY_ELEMENTS) as *mut T
    }

    /// The address of `count` elements from `start`, if they are all there.
    #[inline(always)]
    pub fn range(self, start: i32, count: i32) -> Option<*mut T> {
        let fits = u64::from(start as u32) + u64::from(count as u32) <= self.len() as u64;
        fits.then(|| self.elements().wrapping_add(start as u32 as usize))
    }
}

impl<'t, T: Element> Array<'t, T> {
    /// Another Java thread may change the elements meanwhile,
    /// so unsafe code must not rely on their values staying the same.
    #[inline(always)]
    pub fn as_slice(self) -> &'t [T] {
        // SAFETY: the elements are initialized, and cannot move during `'t`.
        unsafe { std::slice::from_raw_parts(self.elements(), self.len()) }
    }

    /// Panics unless `values` fits from `start`.
    #[inline]
    pub fn write(self, start: usize, values: &[T]) {
        assert!(start + values.len() <= self.len());
        // SAFETY: checked above.
        unsafe { move_bytes(values.as_ptr().cast(), self.elements().add(start).cast(), size_of_val(values)) };
    }
}

impl<'t> Array<'t, i8> {
    #[inline(always)]
    pub fn as_bytes(self) -> &'t [u8] {
        Array::<u8>(self.0, PhantomData).as_slice()
    }

    #[inline]
    pub fn write_bytes(self, start: usize, bytes: &[u8]) {
        Array::<u8>(self.0, PhantomData).write(start, bytes);
    }
}

impl<'t> Array<'t, Ref> {
    #[inline(always)]
    fn slots(self) -> &'t [Slot] {
        // SAFETY: the elements are slots, and cannot move during `'t`.
        unsafe { std::slice::from_raw_parts(self.elements().cast(), self.len()) }
    }

    /// Panics if `index` is out of bounds.
    #[inline(always)]
    pub fn get(self, index: usize) -> Option<ObjRef<'t>> {
        // SAFETY: read just now, from an array that is good for `'t`.
        unsafe { Base::get().decode(self.slots()[index].load()) }
    }

    /// As [`Self::get`], without decoding.
    #[inline(always)]
    pub fn compressed(self, index: usize) -> Ref {
        self.slots()[index].load()
    }

    /// Panics if `index` is out of bounds. The caller has checked [`Self::accepts`], or knows the types.
    #[inline(always)]
    pub fn set(self, index: usize, value: Option<ObjRef>) {
        let slot = &self.slots()[index];
        slot.set(value);
        cards::mark_card(Base::get(), slot);
    }

    #[inline(always)]
    pub fn accepts(self, value: Option<ObjRef>) -> bool {
        value.zip(self.0.class().component).is_none_or(|(value, component)| value.is_instance_of(component))
    }

    pub fn iter(self) -> impl ExactSizeIterator<Item = Option<ObjRef<'t>>> {
        (0..self.len()).map(move |index| self.get(index))
    }

    /// Stores without checking the type. False if the range is out of bounds.
    #[inline]
    pub fn fill(self, start: i32, count: i32, value: Option<ObjRef>) -> bool {
        let Some(to) = self.range(start, count) else { return false };
        // SAFETY: the range is in bounds. On x86-64, wide stores do not tear aligned four-byte elements.
        unsafe { std::slice::from_raw_parts_mut(to, count as usize) }.fill(ObjRef::encode(value));
        if value.is_some() {
            cards::mark_range(to.addr()..to.addr() + 4 * count as usize);
        }
        true
    }

    /// Copies from another array, and stops at an element of the wrong type.
    /// False if there is one, or if a range is out of bounds.
    pub fn copy_checking(self, start: i32, source: Self, source_start: i32, count: i32) -> bool {
        let Some((to, component)) = self.range(start, count).zip(self.0.class().component) else { return false };
        let Some(from) = source.slots().get(source_start as u32 as usize..).and_then(|rest| rest.get(..count as usize))
        else {
            return false;
        };
        cards::mark_range(to.addr()..to.addr() + 4 * from.len());
        let base = Base::get();
        let mut accepted = component.id;
        for (from, to) in from.iter().zip(&self.slots()[start as usize..]) {
            let reference = from.load();
            // SAFETY: read just now, from an array that is good for `'t`.
            if let Some(element) = unsafe { base.decode(reference) }.filter(|element| element.class_id() != accepted) {
                if !element.is_instance_of(component) {
                    return false;
                }
                accepted = element.class_id();
            }
            to.store(reference);
        }
        true
    }

    /// Copies without checking types. The ranges may overlap. False if either is out of bounds.
    #[inline(always)]
    pub fn copy_from(self, start: i32, source: Self, source_start: i32, count: i32) -> bool {
        let Some((to, from)) = self.range(start, count).zip(source.range(source_start, count)) else { return false };
        // SAFETY: both ranges are in bounds.
        unsafe { move_bytes(from.cast(), to.cast(), 4 * count as usize) };
        cards::mark_range(to.addr()..to.addr() + 4 * count as usize);
        true
    }
}
