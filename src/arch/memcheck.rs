//! Talking to valgrind and to LeakSanitizer, which is part of ASan. Without them, each call here does nothing.

use super::registers::{thread_vector, valgrind_request, weak_symbol};
use parking_lot::Mutex;
use std::alloc::{GlobalAlloc, Layout, System};
use std::ops::Range;
use std::ptr::null_mut;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};

// The numbers of valgrind's client requests.
const RUNNING_ON_VALGRIND: usize = 0x1001;
const STACK_REGISTER: usize = 0x1501;
const STACK_DEREGISTER: usize = 0x1502;
const MAKE_MEM_NOACCESS: usize = 0x4d43_0000;

pub fn is_valgrind() -> bool {
    valgrind_request(RUNNING_ON_VALGRIND, 0, 0) != 0
}

/// LeakSanitizer's function that takes a range of roots, if that is loaded.
fn root_registrar() -> Option<extern "C" fn(usize, usize)> {
    let function = weak_symbol!("__lsan_register_root_region");
    // SAFETY: that is its prototype.
    unsafe { std::mem::transmute::<*const (), Option<extern "C" fn(usize, usize)>>(function) }
}

/// Whether ASan is loaded. Standalone LeakSanitizer does not count.
pub fn has_address_sanitizer() -> bool {
    !weak_symbol!("__asan_poison_memory_region").is_null()
}

/// Whether valgrind or LeakSanitizer is present. The answer never changes.
#[inline(always)]
pub fn is_watching() -> bool {
    const ABSENT: u8 = 1;
    static ANSWER: AtomicU8 = AtomicU8::new(0);
    #[cold]
    fn detect() -> bool {
        if ANSWER.load(Relaxed) == 0 {
            let is_there = is_valgrind() || root_registrar().is_some();
            ANSWER.store(ABSENT + u8::from(is_there), Relaxed);
        }
        ANSWER.load(Relaxed) != ABSENT
    }
    ANSWER.load(Relaxed) != ABSENT && detect()
}

/// Makes LeakSanitizer scan `addresses` for pointers. Valgrind already scans every mapping.
pub fn add_roots(addresses: Range<usize>) {
    if !addresses.is_empty()
        && let Some(register) = root_registrar()
    {
        register(addresses.start, addresses.len());
    }
}

/// Tells valgrind that nothing will touch `addresses` again, so it does not look for pointers there.
pub fn retire(addresses: Range<usize>) {
    // Valgrind prints a warning for a larger range.
    const MAX_BYTES: usize = 128 << 20;
    for start in addresses.clone().step_by(MAX_BYTES) {
        valgrind_request(MAKE_MEM_NOACCESS, start, MAX_BYTES.min(addresses.end - start));
    }
}

/// A stack that Sunda has mapped itself. It is registered with valgrind until this is dropped.
pub struct Stack(usize);

/// Each registered stack: valgrind's ID for it, and its addresses.
static STACKS: Mutex<Vec<(usize, Range<usize>)>> = Mutex::new(Vec::new());

impl Stack {
    pub fn register(addresses: Range<usize>) -> Option<Stack> {
        is_watching().then(|| {
            STACKS.lock().push((valgrind_request(STACK_REGISTER, addresses.start, addresses.end), addresses.clone()));
            Stack(addresses.start)
        })
    }

    pub fn all() -> Vec<Range<usize>> {
        STACKS.lock().iter().map(|(_, addresses)| addresses.clone()).collect()
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        for (id, _) in STACKS.lock().extract_if(.., |(_, addresses)| addresses.start == self.0) {
            valgrind_request(STACK_DEREGISTER, id, 0);
        }
    }
}

/// The system's allocator, for the launcher and `libjvm.so`. Under a leak checker it keeps every block in a list.
///
/// A hash table points only into the middle of its block, which valgrind calls "possibly lost". The list points at the
/// start of each block, so any leak that a checker reports is the program's and not Sunda's.
pub struct Allocator;

static KEEPS_BLOCKS: AtomicBool = AtomicBool::new(false);

impl Allocator {
    /// Stops freeing blocks and growing them in place, for a crash report. Both take the lock of the block's `malloc`
    /// arena, which the thread that crashed may hold.
    pub fn keep_blocks(keeps: bool) {
        KEEPS_BLOCKS.store(keeps, Relaxed);
    }
}

/// The list's links. They come first in a block, so that the list points at the block's start.
#[repr(C)]
struct Links {
    previous: *mut Links,
    next: *mut Links,
}

/// The address of the newest block.
static LIST_HEAD: std::sync::Mutex<usize> = std::sync::Mutex::new(0);

/// The layout with the links, and where the caller's part starts.
fn linked(layout: Layout) -> Option<(Layout, usize)> {
    Layout::new::<Links>().extend(layout).ok()
}

#[cold]
unsafe fn allocate_linked(layout: Layout) -> *mut u8 {
    keep_thread_vector();
    let Some((whole, offset)) = linked(layout) else { return null_mut() };
    // SAFETY: the layout is not empty, and the list's blocks belong to whoever holds the lock.
    unsafe {
        let block = System.alloc(whole).cast::<Links>();
        if block.is_null() {
            return null_mut();
        }
        let mut newest = LIST_HEAD.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        block.write(Links { previous: null_mut(), next: *newest as *mut Links });
        if let Some(next) = (*block).next.as_mut() {
            next.previous = block;
        }
        *newest = block.expose_provenance();
        block.cast::<u8>().add(offset)
    }
}

#[cold]
unsafe fn free_linked(pointer: *mut u8, layout: Layout) {
    let Some((whole, offset)) = linked(layout) else { return };
    // SAFETY: the block is from `allocate_linked`, and the list's blocks belong to whoever holds the lock.
    unsafe {
        let block = pointer.sub(offset);
        let mut newest = LIST_HEAD.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let Links { previous, next } = block.cast::<Links>().read();
        match previous.as_mut() {
            Some(previous) => previous.next = next,
            None => *newest = next.expose_provenance(),
        }
        if let Some(next) = next.as_mut() {
            next.previous = previous;
        }
        System.dealloc(block, whole);
    }
}

/// Makes this thread's DTV (glibc's vector of thread-local blocks) reachable for a leak checker. glibc points only into
/// its middle, and the VM's threads outlive `main`, so it would be reported as possibly lost. Allocation also calls
/// this.
pub fn keep_thread_vector() {
    // A pthread key, since a thread-local of a `dlopen`ed library would itself be reachable only through the vector.
    static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
        let mut key = 0;
        // SAFETY: it writes the key, which has no destructor.
        (unsafe { libc::pthread_key_create(&mut key, None) } == 0).then_some(key)
    });
    let second_entry = thread_vector();
    if let Some(key) = *KEY {
        // SAFETY: the key has been made.
        unsafe { libc::pthread_setspecific(key, (second_entry - 16) as *const _) };
    }
}

// SAFETY: `is_watching` never changes, so a block is freed in the way that it was allocated.
#[expect(clippy::undocumented_unsafe_blocks, reason = "each passes its caller's promise on")]
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        unsafe { if is_watching() { allocate_linked(layout) } else { System.alloc(layout) } }
    }

    #[inline]
    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        if !KEEPS_BLOCKS.load(Relaxed) {
            unsafe { if is_watching() { free_linked(pointer, layout) } else { System.dealloc(pointer, layout) } }
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        if !is_watching() {
            return unsafe { System.alloc_zeroed(layout) };
        }
        let pointer = unsafe { allocate_linked(layout) };
        if !pointer.is_null() {
            unsafe { pointer.write_bytes(0, layout.size()) };
        }
        pointer
    }

    #[inline]
    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        if !is_watching() && !KEEPS_BLOCKS.load(Relaxed) {
            return unsafe { System.realloc(old, layout, size) };
        }
        let new = unsafe { self.alloc(Layout::from_size_align_unchecked(size, layout.align())) };
        if !new.is_null() {
            unsafe {
                new.copy_from_nonoverlapping(old, size.min(layout.size()));
                self.dealloc(old, layout);
            }
        }
        new
    }
}
