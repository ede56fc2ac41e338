//! Direct buffers: memory that C and Java share.

use crate::heap::ObjRef;
use crate::mirror::{known_classes, known_fields, known_methods};
use crate::native::boundary::{CPointer, Handle};
use crate::thread::{Local, Thread, Throws, args};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

known_classes! { DIRECT_BUFFER = "sun/nio/ch/DirectBuffer"; }
known_fields! { "java/nio/Buffer" { ADDRESS: i64 = "address"; CAPACITY: i32 = "capacity"; } }

known_methods! {
    "java/nio/DirectByteBuffer" {
        WITH_LONG_CAPACITY = "<init>" "(JJ)V";
        WITH_INT_CAPACITY = "<init>" "(JI)V";
    }
}

pub fn wrap(thread: &mut Thread, address: CPointer<u8>, capacity: i64) -> Throws<Local> {
    // SAFETY: JNI has C keep the memory for as long as Java uses the buffer.
    unsafe { new_direct_buffer(thread, address.get(), capacity) }
}

/// A direct `ByteBuffer` over memory outside the heap.
///
/// # Safety
/// The memory has that size, and lasts for as long as the buffer is used.
pub unsafe fn new_direct_buffer(thread: &mut Thread, address: *mut u8, capacity: i64) -> Throws<Local> {
    let address = address.expose_provenance() as i64;
    match WITH_LONG_CAPACITY.find(thread)? {
        Some(_) => WITH_LONG_CAPACITY.construct(thread, args![address, capacity]),
        // JDK 17 keeps the low 32 bits, as its HotSpot does. The checker reports a capacity that loses any.
        None => WITH_INT_CAPACITY.construct(thread, args![address, capacity as i32]),
    }
}

/// A one-entry cache: the ID of the first class that was found to implement `DirectBuffer`. Comparing with it is much
/// quicker than searching a class's interfaces.
static USUAL_CLASS: AtomicU32 = AtomicU32::new(0);

#[inline(always)]
fn direct(thread: &Thread, buffer: Handle) -> Option<ObjRef<'_>> {
    let buffer = buffer.get(thread)?;
    (buffer.class_id().0 == USUAL_CLASS.load(Relaxed) || is_direct(buffer)).then_some(buffer)
}

#[cold]
#[inline(never)]
fn is_direct(buffer: ObjRef) -> bool {
    let is_direct = DIRECT_BUFFER.is_instance(buffer);
    if is_direct && USUAL_CLASS.load(Relaxed) == 0 {
        USUAL_CLASS.store(buffer.class_id().0, Relaxed);
    }
    is_direct
}

#[inline(always)]
pub fn address(thread: &mut Thread, buffer: Handle) -> Throws<*mut u8> {
    Ok(direct(thread, buffer).map_or(0, |buffer| ADDRESS.get(buffer)) as *mut u8)
}

#[inline(always)]
pub fn capacity(thread: &mut Thread, buffer: Handle) -> Throws<i64> {
    Ok(direct(thread, buffer).map_or(-1, |buffer| CAPACITY.get(buffer).into()))
}
