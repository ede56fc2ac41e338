//! Making objects: from the TLAB, then from the heap, then after collecting, and only then an `OutOfMemoryError`.

use super::{Local, Thread, Throws, callbacks, throw};
use crate::classfile::Type;
use crate::heap::{Collection, Fill, ObjRef, Placement, heap, references};
use crate::metadata::{ARRAY_ELEMENTS, ClassRef, VM_WORD};
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

/// The exhausted resource that an `OutOfMemoryError` names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shortage {
    Heap,
    ArraySize,
    Metaspace,
    Stacks,
}

impl Shortage {
    pub fn message(self) -> &'static str {
        match self {
            Shortage::Heap => "Java heap space",
            Shortage::ArraySize => "Requested array size exceeds VM limit",
            Shortage::Metaspace => "Metaspace",
            Shortage::Stacks => "unable to create virtual thread: no room for another stack",
        }
    }
}

const LONGEST_ARRAY: usize = i32::MAX as usize - 2;

impl Thread {
    /// A zeroed instance of `class`, which is concrete and not `java.lang.Class`. No initializer runs.
    #[inline]
    pub fn new_instance(&mut self, class: ClassRef) -> Throws<Local> {
        assert!(class.layout.instance_bytes != 0, "{class} has no plain instances");
        let address = self.allocate(class.layout.instance_bytes as usize, Fill::Zeros)?;
        // SAFETY: just allocated, with the class's size.
        let object = self.local(unsafe { ObjRef::initialize(address, class.id, None) });
        Ok(self.sampled(object))
    }

    /// A zeroed array. `class` is an array class.
    #[inline]
    pub fn new_array(&mut self, class: ClassRef, length: usize) -> Throws<Local> {
        self.allocate_array(class, length, Fill::Zeros)
    }

    /// An array of primitives whose elements may be left uninitialized, since the caller is about to write them all.
    /// The gain shows in the 1 MiB rows of `benches/embed`.
    #[inline]
    pub fn new_array_to_fill(&mut self, class: ClassRef, length: usize) -> Throws<Local> {
        assert!(class.element_type() != Some(Type::Reference), "the collector would read the elements");
        self.allocate_array(class, length, Fill::NotElements)
    }

    #[inline(always)]
    fn allocate_array(&mut self, class: ClassRef, length: usize, fill: Fill) -> Throws<Local> {
        let element = class.element_type().expect("an array class");
        if length > LONGEST_ARRAY {
            return Err((callbacks().out_of_memory)(self, Shortage::ArraySize));
        }
        let address = self.allocate(ObjRef::array_bytes(element, length), fill)?;
        // SAFETY: just allocated, with that array's size.
        let array = self.local(unsafe { ObjRef::initialize(address, class.id, Some(length as u32)) });
        Ok(self.sampled(array))
    }

    /// An object with the class and the contents of `original`, which is not a `java.lang.Class`.
    #[inline(always)]
    pub fn new_copy(&mut self, original: Local) -> Throws<Local> {
        let bytes = original.get(self).bytes();
        // The copy overwrites everything, so ask for the least zeroing. That still covers an array header, which would
        // overrun a smaller object.
        let address = self.allocate(bytes, if bytes >= ARRAY_ELEMENTS { Fill::NotElements } else { Fill::Zeros })?;
        // SAFETY: just allocated, with the original's size.
        let copy = self.local(unsafe { original.get(self).copy_to(address, bytes) });
        Ok(self.sampled(copy))
    }

    /// Checks an array length from Java code, and throws `NegativeArraySizeException` if it is negative.
    #[inline]
    pub fn array_length(&mut self, length: i32) -> Throws<usize> {
        usize::try_from(length).or_else(|_| throw!(self, NegativeArraySize, "{length}"))
    }

    /// The `java.lang.Class` for `class`, with room for its static fields. It is allocated in the old generation.
    pub fn new_mirror(&mut self, class_class: ClassRef, class: ClassRef) -> Throws<Local> {
        let address = self.allocate_slowly(class.layout.mirror_bytes as usize, Placement::Old, Fill::Zeros)?;
        // SAFETY: just allocated, with the mirror size of `class`. The VM word written here gives the object that size.
        let mirror = unsafe {
            ((address + VM_WORD.0 as usize) as *mut ClassRef).write(class);
            ObjRef::initialize(address, class_class.id, None)
        };
        Ok(self.local(mirror))
    }

    /// Allocates an instance, or an array of `length`, that scalar replacement had removed. The program believes that
    /// the object exists already, so this takes from the heap's reserve if collecting makes no room.
    pub fn materialize(&mut self, class: ClassRef, length: u16) -> Throws<Local> {
        let element = class.element_type();
        let bytes = element.map_or(class.layout.instance_bytes as usize, |ty| ObjRef::array_bytes(ty, length.into()));
        assert!(bytes != 0, "{class} has no plain instances");
        let address = (self.tlab.allocate(bytes))
            .or_else(|| self.allocate_or_collect(bytes, Placement::Young, Fill::Zeros))
            .or_else(|| heap().allocate(&self.tlab, bytes, Placement::Reserve, Fill::Zeros))
            .ok_or_else(|| (callbacks().out_of_memory)(self, Shortage::Heap))?;
        // SAFETY: just allocated, with that object's size.
        Ok(self.local(unsafe { ObjRef::initialize(address, class.id, element.map(|_| length.into())) }))
    }

    /// Runs `body` with allocation that never collects and may use the heap's last reserve.
    pub fn with_reserve<T>(&mut self, body: impl FnOnce(&mut Thread) -> T) -> T {
        let before = self.uses_reserve.replace(true);
        let result = body(self);
        self.uses_reserve.set(before);
        result
    }

    pub fn is_using_reserve(&self) -> bool {
        self.uses_reserve.get()
    }

    #[inline(always)]
    fn allocate(&mut self, bytes: usize, fill: Fill) -> Throws<usize> {
        self.tlab.allocate(bytes).map_or_else(|| self.allocate_slowly(bytes, Placement::Young, fill), Ok)
    }

    #[inline(never)]
    fn allocate_slowly(&mut self, bytes: usize, placement: Placement, fill: Fill) -> Throws<usize> {
        self.allocate_or_collect(bytes, placement, fill)
            .ok_or_else(|| (callbacks().out_of_memory)(self, Shortage::Heap))
    }

    fn allocate_or_collect(&mut self, bytes: usize, placement: Placement, fill: Fill) -> Option<usize> {
        if self.is_stressed() {
            self.stress();
        }
        let attempt = |thread: &Thread, placement| heap().allocate(&thread.tlab, bytes, placement, fill);
        if let Some(address) = attempt(self, placement) {
            return Some(address);
        }
        if self.uses_reserve.get() {
            return attempt(self, Placement::Reserve);
        }
        // Do not grow the heap for an object that can never fit.
        let wanted = if heap().could_hold(bytes) { bytes } else { 0 };
        let after_collecting = |thread: &mut Thread, kinds: &[Collection]| {
            let retry = |thread: &Thread| attempt(thread, placement);
            thread.stop_world_unless(retry, |thread, world| {
                kinds.iter().find_map(|&kind| {
                    world.collect(kind, wanted, "Allocation Failure");
                    retry(thread)
                })
            })
        };
        let mut address = after_collecting(self, &[Collection::Minor, Collection::Full, Collection::LastResort]);
        // The heap may be full of garbage whose finalizers have not kept up. They get some time.
        for milliseconds in [10, 100] {
            if address.is_none() && references::AWAITS_FINALIZER.load(Relaxed) {
                self.blocking(|| std::thread::sleep(Duration::from_millis(milliseconds)));
                address = after_collecting(self, &[Collection::LastResort]);
            }
        }
        address
    }
}
