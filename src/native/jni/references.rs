//! Local, global and weak references, and monitors.

use crate::heap::Reach;
use crate::metadata::Ref;
use crate::native::boundary::{Handle, Status};
use crate::thread::{Local, Thread, Throws, throw};
use jni_sys::{JNI_ERR, JNI_OK, jobjectRefType};

/// As on HotSpot, `EnsureLocalCapacity` and `PushLocalFrame` fail if asked for more than this. They reserve nothing,
/// since the table of local references grows without limit.
const MAX_CAPACITY: i32 = 1 << 16;

pub fn new_local(_: &mut Thread, handle: Handle) -> Throws<Ref> {
    Ok(handle.load())
}

/// A global reference is ignored.
pub fn delete_local(thread: &mut Thread, handle: Handle) -> Throws<()> {
    if let Some(slot) = handle.slot()
        && handle.global().is_none()
    {
        thread.delete_local(slot);
    }
    Ok(())
}

pub fn new_global<const WEAK: bool>(thread: &mut Thread, handle: Handle) -> Throws<Handle> {
    let reach = if WEAK { Reach::Weak } else { Reach::Strong };
    Ok(handle.get(thread).map_or(Handle::NULL, |object| Handle::of_global(reach, thread.globals.create(reach, object))))
}

/// A reference of another kind is ignored.
pub fn delete_global<const WEAK: bool>(thread: &mut Thread, handle: Handle) -> Throws<()> {
    let reach = if WEAK { Reach::Weak } else { Reach::Strong };
    if let Some((actual_reach, global)) = handle.global()
        && actual_reach == reach
    {
        thread.globals.delete(reach, global);
    }
    Ok(())
}

pub fn is_same(_: &mut Thread, first: Handle, second: Handle) -> Throws<bool> {
    Ok(first.load() == second.load())
}

pub fn kind(_: &mut Thread, handle: Handle) -> Throws<i32> {
    use jobjectRefType::*;
    Ok(match handle.global() {
        None if handle == Handle::NULL => JNIInvalidRefType,
        None => JNILocalRefType,
        Some((_, global)) if !global.is_in_use() => JNIInvalidRefType,
        Some((Reach::Strong, _)) => JNIGlobalRefType,
        Some((Reach::Weak, _)) => JNIWeakGlobalRefType,
    } as i32)
}

pub fn ensure_capacity(_: &mut Thread, capacity: i32) -> Throws<Status> {
    Ok(Status(if (0..=MAX_CAPACITY).contains(&capacity) { JNI_OK } else { JNI_ERR }))
}

#[inline(always)]
pub fn push_frame(thread: &mut Thread, capacity: i32) -> Throws<Status> {
    let status = ensure_capacity(thread, capacity)?;
    if status.0 == JNI_OK {
        thread.push_local_frame();
    }
    Ok(status)
}

#[inline(always)]
pub fn pop_frame(thread: &mut Thread, result: Handle) -> Throws<Ref> {
    // Read it before its slot is popped. The JNI wrapper makes the new local reference, in the outer frame.
    let result = result.load();
    thread.pop_local_frame();
    Ok(result)
}

pub fn enter_monitor(thread: &mut Thread, object: Local) -> Throws<Status> {
    thread.lock(object);
    thread.count_native_monitor(1);
    Ok(Status(JNI_OK))
}

pub fn exit_monitor(thread: &mut Thread, object: Local) -> Throws<Status> {
    if thread.unlock(object.get(thread)) {
        thread.count_native_monitor(-1);
        Ok(Status(JNI_OK))
    } else {
        throw!(thread, IllegalMonitorState, "current thread is not owner")
    }
}
