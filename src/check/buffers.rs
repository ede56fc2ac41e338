//! The memory of `ByteBuffer.allocateDirect`. A buffer gets pages of its own,
//! so that they can be quarantined when it is freed.

use super::call::Call;
use super::site::Site;
use super::{arenas, quarantine};
use crate::arch::{Region, memcheck};
use crate::options::Rule;
use crate::thread::Thread;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Further buffers come from `malloc`, since each takes at least a page,
/// and perhaps one of the process's limited mappings.
const MAX_BUFFERS: usize = 8192;

/// How many of the calls that gave C a buffer's address are remembered.
/// Any of them may be the source of a dangling pointer.
const MAX_SITES: usize = 4;

/// The live buffers by address, each with the latest calls that gave C its address.
static BUFFERS: Mutex<BTreeMap<usize, (Region, Vec<&Site>)>> = Mutex::new(BTreeMap::new());
static FREED: AtomicU64 = AtomicU64::new(0);

/// For `Unsafe.allocateMemory`. `None` means that the caller should use `malloc`.
pub fn allocate_buffer(thread: &Thread, bytes: usize) -> Option<usize> {
    // These tools know the bounds only of blocks from `malloc`, and see a use after `free` by themselves.
    if memcheck::has_address_sanitizer() || memcheck::is_valgrind() {
        return None;
    }
    let caller = thread.frames().map(|frame| frame.method().holder()).find(|it| it.name != "jdk/internal/misc/Unsafe");
    if caller?.name.package() == "jdk/internal/foreign" {
        return arenas::allocate(thread, bytes);
    }
    if caller?.name != "java/nio/DirectByteBuffer" {
        return None;
    }
    let mut buffers = Some(BUFFERS.lock()).filter(|buffers| buffers.len() < MAX_BUFFERS)?;
    let pages = Region::reserve(bytes).ok()?;
    let address = pages.start();
    buffers.insert(address, (pages, Vec::new()));
    Some(address)
}

/// For `Unsafe.freeMemory`. False if the memory is not from [`allocate_buffer`].
pub fn free_buffer(thread: &Thread, address: usize) -> bool {
    let Some((pages, obtained)) = BUFFERS.lock().remove(&address) else { return arenas::free(thread, address) };
    FREED.fetch_add(1, Relaxed);
    if !obtained.is_empty() {
        quarantine::admit(pages, Rule::DanglingBuffer, obtained, None);
    }
    true
}

/// The pages of the buffers and segments that have not been freed.
pub fn watched_memory() -> Vec<Range<usize>> {
    let mut all = arenas::watched_memory();
    all.extend(BUFFERS.lock().values().map(|(pages, _)| pages.start()..pages.end()));
    all
}

impl Call<'_> {
    /// Records that this call of `GetDirectBufferAddress` has returned `address`.
    #[inline]
    pub fn note_buffer(&mut self, address: usize) {
        let seen = (address, self.site.address, FREED.load(Relaxed));
        if std::mem::replace(&mut self.state().last_buffer, seen) != seen
            && let Some((_, (pages, obtained))) = BUFFERS.lock().range_mut(..=address).next_back()
            && address < pages.end()
        {
            obtained.retain(|site| site.address != self.site.address);
            obtained.insert(0, self.site);
            obtained.truncate(MAX_SITES);
        }
    }
}
