//! Raw references to objects, and their headers.
//!
//! A header is a [`ClassId`] and a [`Mark`]. Accessors take offsets that come from the object's own class or a
//! superclass. Debug builds check that each access is inside the object, and that no number is taken for a reference.

use super::Element;
use crate::arch::move_bytes;
use crate::classfile::Type;
use crate::metadata::{ARRAY_ELEMENTS, ARRAY_LENGTH, Class, ClassId, ClassRef, FieldOffset};
use crate::metadata::{Layout, MIRROR_BYTES, NoSafepoint, Order, Ref, Shape, Slot, VM_WORD};
use std::cell::{Cell, UnsafeCell};
use std::marker::PhantomData;
use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

/// An object. It borrows a [`NoSafepoint`], so it cannot be kept across anything that may move the object.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct ObjRef<'t>(NonZeroUsize, PhantomData<&'t NoSafepoint>);

/// The address that references are relative to. Hot loops keep a copy in a register.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Base(pub(super) usize);

struct WrittenOnce(UnsafeCell<usize>);

// SAFETY: it is written before there is an object, or a second thread in the VM.
unsafe impl Sync for WrittenOnce {}

static BASE: WrittenOnce = WrittenOnce(UnsafeCell::new(0));

/// The second word of a header: two lock bits, four of age, and an identity hash that is 0 until asked for.
pub struct Mark;

impl Mark {
    pub const LOCKED: u32 = 1;
    /// Some thread is parked, waiting for the lock.
    pub const CONTENDED: u32 = 2;
    pub(super) const AGE_SHIFT: u32 = 2;
    pub(super) const AGE_MAX: u32 = 15;
    pub const HASH_SHIFT: u32 = 6;
}

impl Base {
    #[inline(always)]
    pub fn get() -> Base {
        // SAFETY: see `WrittenOnce`.
        Base(unsafe { *BASE.0.get() })
    }

    /// # Safety
    /// Called once, before any other use of the heap.
    pub(super) unsafe fn set(address: usize) {
        // SAFETY: the caller's promise.
        unsafe { *BASE.0.get() = address };
    }

    #[inline(always)]
    pub fn address(self, reference: Ref) -> usize {
        self.0 + 8 * reference.0 as usize
    }

    #[inline(always)]
    pub fn compress(self, address: usize) -> Ref {
        Ref(((address - self.0) / 8) as u32)
    }

    /// # Safety
    /// `reference` has been read since the last safepoint, and the result is not used after the next.
    #[inline(always)]
    pub unsafe fn decode<'t>(self, reference: Ref) -> Option<ObjRef<'t>> {
        // SAFETY: the caller's promise.
        (!reference.is_null()).then(|| unsafe { self.decode_non_null(reference) })
    }

    /// # Safety
    /// As for [`Base::decode`], and `reference` is not null.
    #[inline(always)]
    pub unsafe fn decode_non_null<'t>(self, reference: Ref) -> ObjRef<'t> {
        // SAFETY: the caller's promise.
        unsafe { ObjRef::at(self.address(reference)) }
    }
}

/// Reading and writing a slot outside the heap.
pub trait Root {
    fn get<'t>(&self, token: &'t NoSafepoint) -> Option<ObjRef<'t>>;
    fn set(&self, value: Option<ObjRef>);
}

impl Root for Slot {
    #[inline(always)]
    fn get<'t>(&self, _: &'t NoSafepoint) -> Option<ObjRef<'t>> {
        // SAFETY: the collector keeps a root up to date, and the token holds it off.
        unsafe { Base::get().decode(self.load()) }
    }

    #[inline(always)]
    fn set(&self, value: Option<ObjRef>) {
        self.store(ObjRef::encode(value));
    }
}

impl<'t> ObjRef<'t> {
    /// # Safety
    /// An object starts at `address`, and stays there for `'t`.
    #[inline(always)]
    pub unsafe fn at(address: usize) -> Self {
        // SAFETY: no object is at address 0.
        ObjRef(unsafe { NonZeroUsize::new_unchecked(address) }, PhantomData)
    }

    /// Makes zeroed memory an object. `length` is 0 unless it is an array.
    ///
    /// # Safety
    /// `address` was just allocated, with the size of such an object.
    #[inline(always)]
    pub unsafe fn initialize(address: usize, class: ClassId, length: Option<u32>) -> Self {
        // SAFETY: the caller's promise.
        unsafe {
            (address as *mut ClassId).write(class);
            if let Some(length) = length {
                ((address + ARRAY_LENGTH.0 as usize) as *mut u32).write(length);
            }
            Self::at(address)
        }
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0.get()
    }

    #[inline(always)]
    pub fn compressed(self) -> Ref {
        Base::get().compress(self.address())
    }

    #[inline(always)]
    pub fn encode(object: Option<Self>) -> Ref {
        object.map_or(Ref::NULL, Self::compressed)
    }

    #[inline(always)]
    pub fn class_id(self) -> ClassId {
        // SAFETY: every object starts with its class's ID, which never changes.
        unsafe { (self.address() as *const ClassId).read() }
    }

    #[inline(always)]
    pub fn class(self) -> ClassRef {
        // SAFETY: this object has not been reclaimed.
        unsafe { self.class_id().class() }
    }

    #[inline(always)]
    pub fn is_instance_of(self, class: &Class) -> bool {
        self.class_id() == class.id || self.class().is_subtype_of(class)
    }

    #[inline(always)]
    pub fn is_primitive_array(self) -> bool {
        matches!(self.class().layout.shape, Shape::Array(element) if element != Type::Reference)
    }

    #[inline(always)]
    pub fn mark(self) -> &'t AtomicU32 {
        // SAFETY: the second word of the header.
        unsafe { AtomicU32::from_ptr((self.address() + 4) as *mut u32) }
    }

    /// Whether some thread held its monitor just now.
    pub fn is_locked(self) -> bool {
        self.mark().load(Relaxed) & Mark::LOCKED != 0
    }

    /// How many minor collections a young object has survived.
    pub fn age(self) -> u32 {
        self.mark().load(Relaxed) >> Mark::AGE_SHIFT & Mark::AGE_MAX
    }

    /// The identity hash, if anything has asked for it.
    #[inline(always)]
    pub fn existing_hash(self) -> Option<i32> {
        Some((self.mark().load(Relaxed) >> Mark::HASH_SHIFT) as i32).filter(|&hash| hash != 0)
    }

    /// The identity hash, which is generated on first use.
    /// `seed` is the state of the thread's xorshift generator, and not 0.
    pub fn identity_hash(self, seed: &Cell<u32>) -> i32 {
        loop {
            if let Some(hash) = self.existing_hash() {
                return hash;
            }
            let next = seed.get() ^ seed.get() << 13;
            let next = next ^ next >> 17;
            seed.set(next ^ next << 5);
            let with_hash = |mark| (mark >> Mark::HASH_SHIFT == 0).then_some(mark | seed.get() << Mark::HASH_SHIFT);
            let _ = self.mark().fetch_update(Relaxed, Relaxed, with_hash);
        }
    }

    #[inline(always)]
    fn field_address<T>(self, offset: FieldOffset) -> usize {
        let start = offset.0 as usize;
        debug_assert!(start >= 8 && start + size_of::<T>() <= self.bytes(), "{offset:?} is outside {}", self.class());
        debug_assert!(start.is_multiple_of(size_of::<T>()), "{offset:?} is not aligned");
        self.address() + start
    }

    /// Whether the field or element at `offset` holds a reference, strong or not.
    fn has_reference_at(self, offset: FieldOffset) -> bool {
        if let Some(element) = self.class().element_type() {
            return element == Type::Reference && offset.0 as usize >= ARRAY_ELEMENTS;
        }
        let is_static = |class: ClassRef| class.layout.static_references.contains(&offset.0);
        let mut fields = self.class().ancestors().flat_map(|class| &class.fields);
        self.class().layout.references.contains(&offset)
            || self.mirrored().is_some_and(is_static)
            || fields.any(|field| field.offset == offset && field.ty == Type::Reference && !field.is_static())
    }

    /// A plain load.
    #[inline(always)]
    pub fn get<T: Element>(self, offset: FieldOffset) -> T {
        // SAFETY: the offset is of a field of this object. Volatile, because Java threads may race.
        unsafe { (self.field_address::<T>(offset) as *const T).read_volatile() }
    }

    /// A plain store.
    #[inline(always)]
    pub fn set<T: Element>(self, offset: FieldOffset, value: T) {
        debug_assert!(
            !self.class().layout.references.contains(&offset),
            "{offset:?} is a reference of {}",
            self.class()
        );
        // SAFETY: as in `get`.
        unsafe { (self.field_address::<T>(offset) as *mut T).write_volatile(value) }
    }

    #[inline(always)]
    pub fn load<T: Element>(self, offset: FieldOffset, order: Order) -> T {
        order.load(|| self.get(offset))
    }

    #[inline(always)]
    pub fn store<T: Element>(self, offset: FieldOffset, value: T, order: Order) {
        order.store(|| self.set(offset, value));
    }

    /// A slot's loads acquire and its stores release. Whoever stores into it must then call [`super::mark_card`].
    #[inline(always)]
    pub fn slot(self, offset: FieldOffset) -> &'t Slot {
        debug_assert!(self.has_reference_at(offset), "{offset:?} is not a reference of {}", self.class());
        // SAFETY: the offset is of a reference field or element of this object.
        unsafe { Slot::at(self.field_address::<Slot>(offset)) }
    }

    #[inline(always)]
    pub fn get_ref(self, offset: FieldOffset) -> Option<Self> {
        // SAFETY: read just now, from an object that is good for `'t`.
        unsafe { Base::get().decode(self.slot(offset).load()) }
    }

    #[inline(always)]
    pub fn set_ref(self, offset: FieldOffset, value: Option<ObjRef>) {
        let slot = self.slot(offset);
        slot.set(value);
        super::mark_card(Base::get(), slot);
    }

    /// The class that this object stands for, if it is a `java.lang.Class`.
    #[inline(always)]
    pub fn mirrored(self) -> Option<ClassRef> {
        // SAFETY: a mirror has its class from the moment it is made, and keeps it loaded.
        (self.class().layout.shape == Shape::Mirror).then(|| unsafe { self.mirrored_unchecked() })
    }

    /// # Safety
    /// This object is a `java.lang.Class`.
    #[inline(always)]
    pub unsafe fn mirrored_unchecked(self) -> ClassRef {
        // SAFETY: see `mirrored`.
        unsafe { *((self.address() + VM_WORD.0 as usize) as *const ClassRef) }
    }

    /// The size, a multiple of 8.
    #[inline(always)]
    pub fn bytes(self) -> usize {
        // SAFETY: it is the object's own layout.
        unsafe { self.bytes_with(&self.class().layout) }
    }

    /// As [`ObjRef::bytes`], without reading the header.
    ///
    /// # Safety
    /// `layout` is that of the object's class.
    #[inline(always)]
    pub(super) unsafe fn bytes_with(self, layout: &Layout) -> usize {
        match layout.shape {
            _ if layout.instance_bytes != 0 => layout.instance_bytes as usize,
            // SAFETY: the shape says what the object is.
            Shape::Array(element) => Self::array_bytes(element, unsafe { self.length_unchecked() }),
            // SAFETY: as above.
            _ => unsafe { self.mirrored_unchecked() }.layout.mirror_bytes.max(MIRROR_BYTES) as usize,
        }
    }

    #[inline(always)]
    pub fn array_bytes(element: Type, length: usize) -> usize {
        (ARRAY_ELEMENTS + length * element.bytes()).next_multiple_of(8)
    }

    /// # Safety
    /// This object is an array.
    #[inline(always)]
    pub unsafe fn length_unchecked(self) -> usize {
        // SAFETY: the caller's promise. A length never changes.
        unsafe { ((self.address() + ARRAY_LENGTH.0 as usize) as *const u32).read() as usize }
    }

    /// Makes a new object with this one's class and contents.
    ///
    /// # Safety
    /// `address` was just allocated, with a zeroed header, and `bytes` is the size of both.
    #[inline(always)]
    pub unsafe fn copy_to(self, address: usize, bytes: usize) -> Self {
        // Mark the cards, since the copy is in the old generation if it is large or came from the heap's reserve.
        if self.class().element_type().is_none_or(|element| element == Type::Reference) {
            super::cards::mark_range(address..address + bytes);
        }
        // SAFETY: the caller's promise.
        unsafe {
            move_bytes((self.address() + 8) as *const u8, (address + 8) as *mut u8, bytes - 8);
            Self::initialize(address, self.class_id(), None)
        }
    }

    /// Visits the strong reference slots: all of an instance's, and those of an array that are in `window`.
    #[inline(always)]
    pub(super) fn for_each_slot(self, window: Range<usize>, mut visit: impl FnMut(&'t Slot)) {
        let layout = &self.class().layout;
        // SAFETY: the layout says where the references are, and what the object is.
        unsafe {
            for offset in &layout.references {
                visit(Slot::at(self.address() + offset.0 as usize));
            }
            let run = match layout.shape {
                Shape::Array(Type::Reference) => {
                    let start = self.address() + ARRAY_ELEMENTS;
                    start.max(window.start)..(start + 4 * self.length_unchecked()).min(window.end)
                }
                Shape::Mirror => {
                    let statics = &self.mirrored_unchecked().layout.static_references;
                    self.address() + statics.start as usize..self.address() + statics.end as usize
                }
                _ => return,
            };
            for address in run.step_by(4) {
                visit(Slot::at(address));
            }
        }
    }
}

/// A window that leaves nothing out.
pub(super) const EVERYWHERE: Range<usize> = 0..usize::MAX;
