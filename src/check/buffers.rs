//! The memory of `ByteBuffer.allocateDirect`, which gets pages of its own so that it can go into quarantine.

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

/// Any more come from `malloc`, since each takes a page at the least, and perhaps one of the process's mappings.
const MOST_BUFFERS: usize = 8192;

/// Any of the calls that gave C an address in a buffer may be the one whose result was kept.
const MOST_SITES: usize = 4;

/// By address, each with the latest of those calls.
static BUFFERS: Mutex<BTreeMap<usize, (Region, Vec<&Site>)>> = Mutex::new(BTreeMap::new());
static FREED: AtomicU64 = AtomicU64::new(0);

/// For `Unsafe.allocateMemory`. `None` leaves it to `malloc`.
pub fn allocate_buffer(thread: &Thread, bytes: usize) -> Option<usize> {
    // These tools know the bounds only of blocks from `malloc`, and see a use after `free` by themselves.
    if memcheck::has_address_sanitizer() || memcheck::is_valgrind() {
        return None;
    }
    let caller = thread.frames().map(|frame| frame.method().holder()).find(|it| it.name != "jdk/internal/misc/Unsafe");
    if caller?.name.package() == "jdk/internal/foreign" {
        return arenas::allocate(thread, bytes);
    }
    caller.filter(|class| class.name == "java/nio/DirectByteBuffer")?;
    let mut buffers = Some(BUFFERS.lock()).filter(|buffers| buffers.len() < MOST_BUFFERS)?;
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
    /// C has been given `address`.
    #[inline]
    pub fn note_buffer(&mut self, address: usize) {
        let seen = (address, self.site.address, FREED.load(Relaxed));
        if std::mem::replace(&mut self.state().last_buffer, seen) != seen
            && let Some((_, (pages, obtained))) = BUFFERS.lock().range_mut(..=address).next_back()
            && address < pages.end()
        {
            obtained.retain(|site| site.address != self.site.address);
            obtained.insert(0, self.site);
            obtained.truncate(MOST_SITES);
        }
    }
}
