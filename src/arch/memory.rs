//! Address space that costs nothing until it is touched.

use super::memcheck::Stack;
use memmap2::{Advice, MmapOptions, MmapRaw, UncheckedAdvice};
use std::io;
use std::ops::Range;
use std::sync::OnceLock;

pub const PAGE: usize = 4096;

/// Zeroed, readable and writable pages, unmapped on drop.
pub struct Region(MmapRaw, Option<Stack>);

impl Region {
    pub fn reserve(bytes: usize) -> io::Result<Region> {
        MmapOptions::new().len(bytes).no_reserve_swap().map_anon().map(|map| Region(map.into(), None))
    }

    /// For a region so large that it would part the code mapped after it from the code mapped before. Calls are quicker
    /// if they do not go far. Linux maps from the top down, so this leaves a gap above the region where it can.
    pub fn reserve_apart(bytes: usize) -> io::Result<Region> {
        const GAP: usize = 2 << 30;
        let gap = (!super::memcheck::is_valgrind()).then(|| Region::reserve(GAP));
        let region = Region::reserve(bytes);
        drop(gap);
        region.or_else(|_| Region::reserve(bytes))
    }

    /// As [`Region::reserve`], and tells valgrind and LeakSanitizer that it is a stack.
    pub fn reserve_stack(bytes: usize) -> io::Result<Region> {
        let mut region = Region::reserve(bytes)?;
        region.1 = Stack::register(region.start()..region.end());
        Ok(region)
    }

    pub fn start(&self) -> usize {
        self.0.as_mut_ptr().expose_provenance()
    }

    pub fn end(&self) -> usize {
        self.start() + self.0.len()
    }

    /// Gives pages back to the system. They read as zero afterwards.
    ///
    /// # Safety
    /// Nothing may be using `addresses`, which must be page-aligned and inside the region.
    pub unsafe fn release(&self, addresses: Range<usize>) {
        let offset = addresses.start - self.start();
        // SAFETY: the caller has given up the contents.
        let released = unsafe { self.0.unchecked_advise_range(UncheckedAdvice::DontNeed, offset, addresses.len()) };
        if released.is_err() {
            // SAFETY: as above. The system refuses for locked memory, and callers count on zeroes.
            unsafe { (addresses.start as *mut u8).write_bytes(0, addresses.len()) };
        }
    }

    /// For a region of which only scattered pages will be used.
    pub fn avoid_huge_pages(&self) {
        // It fails only on a system that has none.
        let _ = self.0.advise(Advice::NoHugePage);
    }

    /// A hint, which the system may ignore.
    pub fn prefer_huge_pages(&self, addresses: Range<usize>) {
        if !addresses.is_empty() {
            let _ = self.0.advise_range(Advice::HugePage, addresses.start - self.start(), addresses.len());
        }
    }
}

/// Has the system supply pages that are about to be used in one call, which is quicker than a fault for each.
/// It is a hint, which the system may ignore.
pub fn populate(addresses: Range<usize>) {
    let start = addresses.start.next_multiple_of(PAGE);
    // SAFETY: it changes no contents.
    unsafe { libc::madvise(start as _, addresses.end.saturating_sub(start), libc::MADV_POPULATE_WRITE) };
}

/// Makes room for what boot takes from `malloc` on this thread, and gives its addresses. Only glibc's allocator gains.
/// A huge page would be no quicker: under a hypervisor that takes free memory back, it can cost 3 ms.
pub fn prepare_malloc() -> Range<usize> {
    // Freeing a block that glibc has mapped apart would make the whole process keep such blocks, so these are smaller.
    const BLOCK: usize = 120 << 10;
    const USED: usize = 11 << 18;
    // Past the room, each new page takes a system call.
    let blocks: [_; 34] = std::array::from_fn(|_| std::hint::black_box(Vec::<u8>::with_capacity(BLOCK)));
    let start = blocks[0].as_ptr().addr();
    // It keeps glibc from giving the others back.
    static FENCE: OnceLock<Vec<u8>> = OnceLock::new();
    FENCE.get_or_init(|| Vec::with_capacity(BLOCK));
    start..start + USED
}

/// As [`populate`], on another thread if one can be had. Meanwhile, whoever maps anything has to wait.
pub fn populate_ahead(addresses: Range<usize>) {
    let _ = std::thread::Builder::new().stack_size(64 << 10).spawn(move || populate(addresses));
}
