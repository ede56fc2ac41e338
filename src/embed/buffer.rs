//! Direct byte buffers.
#![forbid(unsafe_code)]

use super::entry::enter;
use super::error::{Attempt, invalid};
use super::{Object, Result, Vm, cleanup};
use crate::heap::ObjRef;
use crate::mirror::{self, KnownMethod, known_classes, known_fields, known_methods};
use crate::thread::args;

known_classes! { BYTE_BUFFER = "java/nio/ByteBuffer"; }

known_fields! {
    "java/nio/Buffer" {
        ADDRESS: i64 = "address";
        CAPACITY: i32 = "capacity";
        SEGMENT: mirror::Object = "segment";
    }
    "java/nio/ByteBuffer" {
        ARRAY: mirror::Object = "hb";
        IS_READ_ONLY: u8 = "isReadOnly";
    }
}

known_methods! {
    "java/nio/DirectByteBuffer" {
        WITH_INT_CAPACITY = "<init>" "(JI)V";
        WITH_LONG_CAPACITY = "<init>" "(JJ)V";
    }
    "java/nio/Bits" {
        RESERVE = "reserveMemory" "(JJ)V";
        UNRESERVE = "unreserveMemory" "(JJ)V";
    }
}

/// Bytes that count against the JDK's direct-memory limit. The JDK starts a collection when it nears that limit, and so
/// frees them. Nothing else would: the buffer objects are too small to fill the heap.
struct Reserved(Vec<u8>);

impl Reserved {
    fn new(bytes: Vec<u8>) -> Result<Reserved> {
        Reserved::account(&RESERVE, &bytes).map(|()| Reserved(bytes))
    }

    fn account(method: &KnownMethod, bytes: &Vec<u8>) -> Result<()> {
        let size = bytes.capacity() as i64;
        enter(|thread| Ok(method.call(thread, args![size, size]).map(drop)?))
    }
}

impl Drop for Reserved {
    fn drop(&mut self) {
        // Unreserving only subtracts from counters, so an error is not expected.
        let _ = Reserved::account(&UNRESERVE, &self.0);
    }
}

impl Vm {
    /// A direct `ByteBuffer` over `bytes`, which are not copied. They are freed when the buffer and all its views
    /// have been collected, and count towards `-XX:MaxDirectMemorySize` until then.
    /// [`Object::with_slice`] borrows them again.
    pub fn direct_buffer(self, bytes: Vec<u8>) -> Result<Object> {
        let Ok(capacity) = i32::try_from(bytes.len()) else {
            return invalid!("a buffer holds at most {} bytes, not {}", i32::MAX, bytes.len());
        };
        let mut bytes = Reserved::new(bytes)?;
        let address = bytes.0.as_mut_ptr().expose_provenance() as i64;
        let buffer = enter(|thread| {
            let buffer = match WITH_INT_CAPACITY.find(thread)? {
                Some(_) => WITH_INT_CAPACITY.construct(thread, args![address, capacity]),
                None => WITH_LONG_CAPACITY.construct(thread, args![address, i64::from(capacity)]),
            }?;
            Ok(Object::new(thread, buffer.get(thread)))
        })?;
        cleanup::drop_after(&buffer, bytes).map(|()| buffer)
    }
}

pub fn is_buffer(object: ObjRef) -> bool {
    BYTE_BUFFER.is_instance(object)
}

/// The memory of a `ByteBuffer`, which lasts as long as the buffer does. `T` is a byte.
pub fn contents<T>(buffer: ObjRef, is_mutable: bool) -> Attempt<*mut [T]> {
    if ARRAY.get(buffer).is_some() {
        return invalid!("the buffer is not direct; borrow its array() instead");
    }
    if SEGMENT.get(buffer).is_some() {
        return invalid!("cannot borrow a view of a MemorySegment, which Java may close at any time");
    }
    if is_mutable && IS_READ_ONLY.get(buffer) != 0 {
        return invalid!("the buffer is read-only");
    }
    Ok(match ADDRESS.get(buffer) {
        // An empty mapping has no address.
        0 => std::ptr::slice_from_raw_parts_mut(std::ptr::dangling_mut(), 0),
        address => std::ptr::slice_from_raw_parts_mut(address as *mut T, CAPACITY.get(buffer) as usize),
    })
}
