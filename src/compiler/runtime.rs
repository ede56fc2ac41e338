//! The slow paths of compiled code. One that throws deoptimizes its caller,
//! so the code needs no exception check after it.

use crate::classfile::Type;
use crate::heap::{Base, ObjRef, cards};
use crate::interpreter::remainder;
use crate::interpreter::{self, Answer};
use crate::metadata::{Class, ClassId, Method, Ref};
use crate::mirror::{class, throwable};
use crate::thread::{FramePointer, Local, Register, Thread, Throws};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Relaxed, Release};

/// A slow path. It is called through a stub that preserves every register, takes two words and returns one.
pub type SlowPathFn = unsafe extern "C" fn(&mut Thread, u64, u64) -> u64;

/// How many classes an inline cache has room for. It is direct-mapped, by the low bits of the class's ID.
pub const CACHED_CLASSES: usize = 32;

/// # Safety
/// Compiled code has held the reference since its last safepoint, and it is not null.
unsafe fn object<'t>(reference: u64) -> ObjRef<'t> {
    // SAFETY: the caller's promise.
    unsafe { Base::get().decode(Ref(reference as u32)).unwrap_unchecked() }
}

/// # Safety
/// `address` is that of a record which the calling code keeps loaded.
unsafe fn record<T>(address: u64) -> &'static T {
    // SAFETY: the caller's promise.
    unsafe { &*(address as *const T) }
}

/// Runs `body` in a segment of locals of its own. If it throws, the calling frame is marked for lazy deoptimization,
/// and the interpreter handles the exception.
fn deoptimize_if_thrown(thread: &mut Thread, body: impl FnOnce(&mut Thread) -> Throws<u64>) -> u64 {
    thread.scope(body).unwrap_or_else(|_| {
        thread.deoptimize_caller();
        0
    })
}

/// The slow path of `Op::Enter`. The frame is below the frame limit, which means a stack overflow, a poll request, or a
/// continuation's stack that has grown past its watermark.
pub unsafe extern "C" fn enter(thread: &mut Thread, _: u64, _: u64) -> u64 {
    deoptimize_if_thrown(thread, |thread| {
        if !thread.has_room_for(thread.jvm_stack.top().address()) {
            return Err(throwable::throw_stack_overflow(thread));
        }
        thread.poll_in_java().map(|()| 0)
    })
}

pub unsafe extern "C" fn poll(thread: &mut Thread, _: u64, _: u64) -> u64 {
    deoptimize_if_thrown(thread, |thread| thread.poll_in_java().map(|()| 0))
}

pub unsafe extern "C" fn after_native(thread: &mut Thread, _: u64, _: u64) -> u64 {
    if thread.take_invalid_frame() || thread.check_exception().is_err() {
        thread.deoptimize_caller();
    }
    0
}

pub unsafe extern "C" fn allocate(thread: &mut Thread, class: u64, length: u64) -> u64 {
    // SAFETY: the code names the class.
    let class: &Class = unsafe { record(class) };
    deoptimize_if_thrown(thread, |thread| {
        if class.is_array() {
            return Ok(thread.new_array(class, length as u32 as usize)?.compressed(thread).0.into());
        }
        let object = thread.new_instance(class)?.get(thread);
        // Compiled code omits the write barrier for the first stores to a new instance, and this one may be old.
        cards::mark_range(object.address()..object.address() + object.bytes());
        Ok(object.compressed().0.into())
    })
}

/// `monitorenter`. A virtual thread that has to wait is diverted to the interpreter, where it can unmount. The
/// reference is returned for that case.
pub unsafe extern "C" fn lock(thread: &mut Thread, reference: u64, _: u64) -> u64 {
    // SAFETY: the code has checked the object, and has called this as a slow path.
    unsafe {
        match thread.preemptible() {
            None => thread.scope(|thread| thread.lock(thread.local(object(reference)))),
            Some(_) if thread.try_lock(object(reference)) => {}
            Some(_) => thread.divert(),
        }
    }
    reference
}

/// Nonzero if the thread is not the owner.
pub unsafe extern "C" fn unlock(thread: &mut Thread, reference: u64, _: u64) -> u64 {
    // SAFETY: the code has checked it.
    (!thread.unlock(unsafe { object(reference) })).into()
}

/// The miss handler of a subtype test's inline cache. The cache starts with the class to test against. Each later word
/// has a class ID in its low half and the answer in its high half, so one atomic store updates both.
pub unsafe extern "C" fn is_subtype(_: &mut Thread, cache: u64, id: u64) -> u64 {
    if id as u32 == 0 {
        return 0;
    }
    // SAFETY: the code owns the cache, and has an object of that class.
    let (cache, class) = unsafe { (record::<[AtomicU64; 1 + CACHED_CLASSES]>(cache), ClassId(id as u32).class()) };
    // SAFETY: the code names the class.
    let answer = u64::from(class.is_subtype_of(unsafe { record(cache[0].load(Relaxed)) }));
    cache[1 + id as usize % CACHED_CLASSES].store(answer << 32 | u64::from(id as u32), Relaxed);
    answer
}

/// The miss handler of an interface call's inline cache. Returns the selected method, or 0 if there is none yet. The
/// cache starts with the interface's method. Each later entry is two words: a class ID and the method selected for it.
/// An entry is written only once, the method first, so a reader that sees the ID also sees its method.
pub unsafe extern "C" fn selected(_: &mut Thread, cache: u64, id: u64) -> u64 {
    // SAFETY: as above.
    let (cache, class) = unsafe { (record::<[AtomicU64; 1 + 2 * CACHED_CLASSES]>(cache), ClassId(id as u32).class()) };
    // SAFETY: as above.
    let Some(method) = class.selected_for(unsafe { record::<Method>(cache[0].load(Relaxed)) }) else { return 0 };
    let entry = &cache[1 + id as usize % CACHED_CLASSES * 2..];
    let address = std::ptr::from_ref(method).expose_provenance() as u64;
    if entry[1].load(Relaxed) == 0 && entry[1].compare_exchange(0, address, Relaxed, Relaxed).is_ok() {
        entry[0].store((id as u32).into(), Release);
    }
    address
}

pub unsafe extern "C" fn can_store(_: &mut Thread, array: u64, value: u64) -> u64 {
    // SAFETY: the code has objects of those classes, and has tested both for null.
    let (array, value) = unsafe { (ClassId(array as u32).class(), ClassId(value as u32).class()) };
    array.component.is_some_and(|component| value.is_subtype_of(component)).into()
}

pub unsafe extern "C" fn float_remainder(_: &mut Thread, a: u64, b: u64) -> u64 {
    (remainder(f32::from_bits(a as u32).into(), f32::from_bits(b as u32).into()) as f32).to_bits().into()
}

pub unsafe extern "C" fn double_remainder(_: &mut Thread, a: u64, b: u64) -> u64 {
    remainder(f64::from_bits(a), f64::from_bits(b)).to_bits()
}

/// `multianewarray`. The frame holds the address of the class, and then `dimensions` lengths that are not negative.
pub unsafe extern "C" fn new_nested_arrays(thread: &mut Thread, frame: FramePointer, dimensions: *const ()) -> Answer {
    // SAFETY: the code has passed those.
    let register = |index: usize| unsafe { frame.get(Register::new(index as u16)) };
    let lengths: Vec<_> =
        (0..dimensions.addr()).map(|index| register(Type::Long.slots() + index) as u32 as usize).collect();
    // SAFETY: the code names the class.
    let array = class::new_multi_array(thread, unsafe { record(register(0)) }, &lengths);
    array.ok().map(|array| array.compressed(thread).0.into()).into()
}

pub unsafe extern "C" fn register_finalizer(thread: &mut Thread, frame: FramePointer, _: *const ()) -> Answer {
    // SAFETY: the code has passed the object, and keeps its slot a root.
    let object = unsafe { Local::in_slot(frame.slot(Register::new(0))) };
    interpreter::finalize_later(thread, object).ok().map(|()| 0).into()
}

/// Reads `errno` after an inline downcall. It is called as a leaf, so no safepoint can change `errno` first.
pub unsafe extern "C" fn errno(_: &Thread, _: FramePointer) -> Answer {
    // SAFETY: it is this thread's own.
    Some(unsafe { *libc::__errno_location() } as u32 as u64).into()
}
