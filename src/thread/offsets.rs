//! Where generated code finds things in the thread block.

use super::Thread;
use crate::heap::Tlab;
use crate::metadata::Slot;
use std::mem::offset_of;

pub const PENDING: usize = offset_of!(Thread, pending);
pub const HAS_INVALID_FRAME: usize = offset_of!(Thread, has_invalid_frame);
pub const TOP_FRAME: usize = offset_of!(Thread, jvm_stack.top);
pub const TLAB_TOP: usize = offset_of!(Thread, tlab) + Tlab::TOP;
pub const TLAB_END: usize = offset_of!(Thread, tlab) + Tlab::END;
pub const LOCALS_TOP: usize = offset_of!(Thread, locals.top);
pub const LOCALS_FLOOR: usize = offset_of!(Thread, locals.floor);
pub const LOCKS_TOP: usize = offset_of!(Thread, locks.top);
pub const LOCKS_END: usize = offset_of!(Thread, locks.end);
pub const STATE: usize = offset_of!(Thread, shared.state);
pub const REQUESTS: usize = offset_of!(Thread, shared.requests);
pub const FRAME_LIMIT: usize = offset_of!(Thread, shared.frame_limit);
pub const HAS_FAULTED: usize = offset_of!(Thread, shared.has_faulted);
pub const OBJECT: usize = offset_of!(Thread, object);
pub const CARRIER: usize = offset_of!(Thread, carrier);
pub const SCOPED_VALUE_CACHE: usize = offset_of!(Thread, scoped_value_cache);
pub const PINS: usize = offset_of!(Thread, pins);
pub const LINKER_BUFFERS: usize = offset_of!(Thread, linker_buffers);
pub const NATIVE_POINTER: usize = offset_of!(Thread, bridge.native_pointer);
pub const OPERAND: usize = offset_of!(Thread, bridge.operand);
pub const VALUES: usize = offset_of!(Thread, bridge.values);

/// How many arrays compiled code can pin for one downcall.
pub const DOWNCALL_ARRAY_COUNT: usize = 16;

/// The slot for one of those arrays.
pub const fn downcall_array(index: usize) -> usize {
    offset_of!(Thread, downcall_arrays) + index * size_of::<Slot>()
}
