//! The address space of compiled methods. No page is ever writable and executable at once.
//!
//! Methods share pages. To add one, the pages are copied and edited elsewhere, and one `mremap` then replaces the
//! originals, so a thread that is running in them never sees them unmapped.

use super::PAGE;
use memmap2::MmapMut;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::io;
use std::ops::Range;
use std::sync::OnceLock;

/// Small enough that a mapping for each page stays under the system's default limit on mappings.
pub const BYTES: usize = 128 << 20;
/// The unit of allocation. No two methods share a granule.
pub const GRANULE: usize = 128;

static START: OnceLock<usize> = OnceLock::new();
/// The start and the length of each free range. No two touch.
static FREE: Mutex<BTreeMap<usize, usize>> = Mutex::new(BTreeMap::new());

/// Executable code, until it is dropped.
pub struct CodeAllocation(Range<usize>);

/// Fails where the system denies executable memory.
pub fn reserve() -> io::Result<()> {
    // Map near the VM's own code: some processors take a nanosecond longer over a distant indirect jump.
    let near = (reserve as *const ()).addr().saturating_sub(8 * BYTES) / PAGE * PAGE;
    let protection = libc::PROT_READ | libc::PROT_EXEC;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the address is only a hint.
    let space = unsafe { libc::mmap(near as _, BYTES, protection, flags, -1, 0) };
    if space == libc::MAP_FAILED {
        return Err(io::Error::last_os_error());
    }
    FREE.lock().insert(*START.get_or_init(|| space.expose_provenance()), BYTES);
    // Some systems deny only the change from writable to executable.
    CodeAllocation::new(&[0], &[], 0).map(drop)
}

/// Where `address` is in the space, if it is.
#[inline(always)]
pub fn offset_of(address: usize) -> Option<usize> {
    Some(address.wrapping_sub(*START.get()?)).filter(|&offset| offset < BYTES)
}

/// Whether a 32-bit displacement leads from anywhere in the space to `address`.
pub fn reaches(address: usize) -> bool {
    START.get().is_some_and(|start| start.abs_diff(address) < i32::MAX as usize - BYTES)
}

impl CodeAllocation {
    /// `code` is position-independent except for `links`, its relocations. Each is the offset at which a 32-bit
    /// displacement ends, and a target address that the space [`reaches`]. The code starts `shift` bytes into a
    /// [`GRANULE`].
    pub fn new(code: &[u8], links: &[(usize, usize)], shift: usize) -> io::Result<CodeAllocation> {
        let bytes = (shift + code.len()).next_multiple_of(GRANULE);
        let mut free = FREE.lock();
        let (&start, &room) = free.iter().find(|(_, room)| **room >= bytes).ok_or(io::ErrorKind::OutOfMemory)?;
        let pages = start / PAGE * PAGE..(start + bytes).next_multiple_of(PAGE);
        let mut copy = MmapMut::map_anon(pages.len())?;
        // SAFETY: the whole space is readable, and only whoever holds the lock changes it.
        copy.copy_from_slice(unsafe { std::slice::from_raw_parts(pages.start as *const u8, pages.len()) });
        let entry = start + shift;
        copy[entry - pages.start..][..code.len()].copy_from_slice(code);
        for &(end, target) in links {
            let distance = target.wrapping_sub(entry + end) as u32;
            copy[entry - pages.start + end - 4..][..4].copy_from_slice(&distance.to_le_bytes());
        }
        let copy = copy.make_exec()?;
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        // SAFETY: the new pages differ from the old only where no code is.
        if unsafe { libc::mremap(copy.as_ptr() as _, pages.len(), pages.len(), flags, pages.start) } == libc::MAP_FAILED
        {
            return Err(io::Error::last_os_error());
        }
        std::mem::forget(copy);
        free.remove(&start);
        if room > bytes {
            free.insert(start + bytes, room - bytes);
        }
        Ok(CodeAllocation(entry..start + bytes))
    }

    pub fn addresses(&self) -> Range<usize> {
        self.0.clone()
    }
}

impl Drop for CodeAllocation {
    fn drop(&mut self) {
        let mut free = FREE.lock();
        let end = self.0.end + free.remove(&self.0.end).unwrap_or(0);
        let own = self.0.start / GRANULE * GRANULE;
        let before = free.range(..own).next_back().filter(|&(start, bytes)| start + bytes == own);
        let start = before.map_or(own, |(&start, _)| start);
        free.insert(start, end - start);
    }
}
