//! `Unsafe`'s operations on blocks of memory, and the handshake that closes a shared memory scope.
//!
//! Java has checked the sizes, and its caller promises that the memory is mapped. A leaf declines only if it has
//! faulted past the end of a truncated mapped file, and the poll that follows throws `InternalError`.

use super::unsafe_access::Place;
use super::{Unused, nothing};
use crate::arch::move_bytes;
use crate::check;
use crate::metadata::Traits;
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Local, Thread, Throws, throw};

pub const INTRINSICS: &[Group] = intrinsics! {
    "jdk/internal/misc/Unsafe" {
        leaf "allocateMemory0" "" => allocate;
        native "allocateMemory0" "" => allocate_watched;
        leaf "reallocateMemory0" "" => reallocate;
        leaf "freeMemory0" "" => |_: &Thread, _: Unused, address: i64| (!check::is_on()).then(|| free(address));
        native "freeMemory0" "" => free_watched;
        leaf "setMemory0" "" => fill;
        native "setMemory0" "" => Thread::poll_in_java;
        leaf "copyMemory0" "" => copy;
        native "copyMemory0" "" => Thread::poll_in_java;
        leaf "copySwapMemory0" "" => copy_swapping;
        native "copySwapMemory0" "" => Thread::poll_in_java;
        leaf "getLoadAverage0" "" => load_average;
        native "writeback0" "" => write_back;
        native "writebackPreSync0" "" => write_back;
        native "writebackPostSync0" "" => write_back;
    }
    "jdk/internal/misc/ScopedMemoryAccess" {
        leaf "registerNatives" "" => nothing;
        native "closeScope0" "" => close_scope;
    }
};

fn allocate(thread: &Thread, this: Unused, bytes: i64) -> Option<i64> {
    if check::is_on() { None } else { reallocate(thread, this, 0, bytes) }
}

/// Under the checker, a direct buffer or a memory segment gets its own pages, so that a use after free in C faults.
fn allocate_watched(thread: &mut Thread, this: Unused, bytes: i64) -> Throws<i64> {
    let pages = check::allocate_buffer(thread, bytes as usize).map(|address| address as i64);
    Ok(pages.or_else(|| reallocate(thread, this, 0, bytes)).unwrap_or(0))
}

fn reallocate(_: &Thread, _: Unused, address: i64, bytes: i64) -> Option<i64> {
    // SAFETY: the address is 0, or an earlier result of this function.
    Some(unsafe { libc::realloc(address as *mut _, bytes as usize) }.expose_provenance() as i64)
}

fn free(address: i64) {
    // SAFETY: the address is from `reallocate`.
    unsafe { libc::free(address as *mut _) };
}

fn free_watched(thread: &mut Thread, _: Unused, address: i64) -> Throws<()> {
    if !check::free_buffer(thread, address as usize) {
        free(address);
    }
    Ok(())
}

fn fill(thread: &Thread, _: Unused, place: Place, bytes: i64, value: i8) -> Option<()> {
    // SAFETY: see the top of the file.
    unsafe { (place.address as *mut u8).write_bytes(value as u8, bytes as usize) };
    thread.unless_faulted(())
}

fn copy(thread: &Thread, _: Unused, from: Place, to: Place, bytes: i64) -> Option<()> {
    // SAFETY: see the top of the file.
    unsafe { move_bytes(from.address as *const u8, to.address as *mut u8, bytes as usize) };
    thread.unless_faulted(())
}

fn copy_swapping(thread: &Thread, this: Unused, from: Place, to: Place, bytes: i64, element: i64) -> Option<()> {
    fn reverse_each<const SIZE: usize>(bytes: &mut [u8]) {
        bytes.as_chunks_mut::<SIZE>().0.iter_mut().for_each(|element| element.reverse());
    }
    copy(thread, this, from, to, bytes)?;
    // SAFETY: see the top of the file.
    let copied = unsafe { std::slice::from_raw_parts_mut(to.address as *mut u8, bytes as usize) };
    match element {
        2 => reverse_each::<2>(copied),
        4 => reverse_each::<4>(copied),
        _ => reverse_each::<8>(copied),
    }
    Some(())
}

fn load_average(thread: &Thread, _: Unused, averages: Local, count: i32) -> Option<i32> {
    let averages = averages.get(thread).array::<f64>()?.range(0, count)?;
    // SAFETY: the array has room for that many.
    Some(unsafe { libc::getloadavg(averages, count) })
}

/// Boot leaves the size of a cache line at 0, which tells Java not to call these.
fn write_back(thread: &mut Thread) -> Throws<()> {
    throw!(thread, UnsupportedOperation, "Sunda does not implement Unsafe.writebackMemory")
}

/// Waits until no thread is inside a scoped access to `scope`. Java has already marked the scope closed, so only
/// accesses that passed their check earlier can remain. Because this waits, it never reports failure (JDK 21) or throws
/// into another thread (JDK 25).
///
/// Compiled code repeats the check after each safepoint outside a scoped access. Inside one, it keeps a shared scope in
/// its frame, where this scan finds it.
fn close_scope(thread: &mut Thread, _: Unused, scope: Local) -> Throws<bool> {
    while thread.stop_world(|me, world| {
        let (scope, mut is_in_use) = (scope.get(me).compressed(), false);
        let frames = world.threads().filter(|other| other.handle() != me.handle()).flat_map(Thread::frames);
        for access in frames.filter(|frame| frame.method().traits().contains(Traits::SCOPED)) {
            access.for_each_slot(|slot| is_in_use |= slot.load() == scope);
        }
        is_in_use
    }) {
        thread.blocking(std::thread::yield_now);
    }
    Ok(true)
}
