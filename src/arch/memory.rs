//! Address space that costs nothing until it is touched.

use super::memcheck::Stack;
use memmap2::{Advice, MmapOptions, MmapRaw};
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

    /// For a region of which only scattered pages will be used.
    pub fn avoid_huge_pages(&self) {
        // This fails only on a system without huge pages.
        let _ = self.0.advise(Advice::NoHugePage);
    }
}

/// Address space that cannot be touched until it is committed, and is unmapped on drop. Strict overcommit and `ulimit -d`
/// charge a process only for the committed part.
pub struct Reservation(Range<usize>);

impl Reservation {
    pub fn new(bytes: usize) -> io::Result<Reservation> {
        let bytes = bytes.next_multiple_of(PAGE);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the system chooses the address, so nothing is replaced.
        let start = unsafe { libc::mmap(std::ptr::null_mut(), bytes, libc::PROT_NONE, flags, -1, 0) };
        if start == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Reservation(start.expose_provenance()..start.addr() + bytes))
    }

    /// For a reservation so large that it would separate code mapped later from code mapped earlier, and distant calls
    /// are slower. Linux maps from the top down, so this tries to leave a gap above the reservation for later mappings.
    pub fn with_gap_above(bytes: usize) -> io::Result<Reservation> {
        const GAP: usize = 2 << 30;
        let gap = (!super::memcheck::is_valgrind()).then(|| Reservation::new(GAP));
        let reservation = Reservation::new(bytes);
        drop(gap);
        reservation.or_else(|_| Reservation::new(bytes))
    }

    pub fn addresses(&self) -> Range<usize> {
        self.0.clone()
    }

    /// Makes the pages that overlap `addresses` readable and writable. Newly committed pages read as zero.
    pub fn commit(&self, addresses: Range<usize>) -> io::Result<()> {
        let start = (addresses.start / PAGE * PAGE).max(self.0.start);
        let bytes = addresses.end.min(self.0.end).saturating_sub(start);
        // SAFETY: the pages are this reservation's, and keep their contents.
        let status = unsafe { libc::mprotect(start as _, bytes, libc::PROT_READ | libc::PROT_WRITE) };
        if status == 0 { Ok(()) } else { Err(io::Error::last_os_error()) }
    }

    /// A hint, which the system may ignore.
    pub fn prefer_huge_pages(&self, addresses: Range<usize>) {
        if !addresses.is_empty() {
            // SAFETY: it changes no contents.
            unsafe { libc::madvise(addresses.start as _, addresses.len(), libc::MADV_HUGEPAGE) };
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: `new` mapped just these pages.
        unsafe { libc::munmap(self.0.start as _, self.0.len()) };
    }
}

/// Gives pages back to the system. They read as zero afterwards.
///
/// # Safety
/// Nothing is using `addresses`, which are whole, writable pages of a [`Region`] or a [`Reservation`].
pub unsafe fn release(addresses: Range<usize>) {
    // SAFETY: the caller has given up the contents.
    unsafe {
        if libc::madvise(addresses.start as _, addresses.len(), libc::MADV_DONTNEED) != 0 {
            // `madvise` fails for locked memory, and callers rely on zeroes.
            (addresses.start as *mut u8).write_bytes(0, addresses.len());
        }
    }
}

/// Prefaults pages that are about to be used, in one system call, which is quicker than a fault for each. It is a hint,
/// which the system may ignore.
pub fn populate(addresses: Range<usize>) {
    let start = addresses.start.next_multiple_of(PAGE);
    // SAFETY: it changes no contents.
    unsafe { libc::madvise(start as _, addresses.end.saturating_sub(start), libc::MADV_POPULATE_WRITE) };
}

/// Grows this thread's `malloc` arena to what boot will need, and returns the addresses to prefault. It helps only with
/// glibc's allocator. A huge page would be no quicker: under a hypervisor that reclaims free memory, one can cost 3 ms.
pub fn prepare_malloc() -> Range<usize> {
    // Stay below glibc's `mmap` threshold. Freeing a block that was mapped separately would raise that threshold for
    // the whole process.
    const BLOCK: usize = 120 << 10;
    const USED: usize = 11 << 18;
    // Grow the arena in advance, since each later extension by a page takes a system call.
    let blocks: [_; 34] = std::array::from_fn(|_| std::hint::black_box(Vec::<u8>::with_capacity(BLOCK)));
    let start = blocks[0].as_ptr().addr();
    // A live block above the others keeps glibc from trimming the arena when they are freed.
    static TRIM_GUARD: OnceLock<Vec<u8>> = OnceLock::new();
    TRIM_GUARD.get_or_init(|| Vec::with_capacity(BLOCK));
    start..start + USED
}

/// As [`populate`], on another thread if one can be spawned. Any `mmap` blocks while it runs.
pub fn populate_ahead(addresses: Range<usize>) {
    let _ = std::thread::Builder::new().stack_size(64 << 10).spawn(move || populate(addresses));
}
