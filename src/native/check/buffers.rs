//! The memory of `ByteBuffer.allocateDirect`, which gets pages of its own so that it can go into quarantine.

use super::call::Call;
use super::quarantine;
use super::site::Site;
use crate::arch::Region;
use crate::options::Rule;
use crate::thread::Thread;
use parking_lot::Mutex;
use std::collections::BTreeMap;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Any more come from `malloc`, since each takes a page at the least, and perhaps one of the process's mappings.
const MOST_BUFFERS: usize = 8192;

/// By address, each with the last call that gave C an address in it.
static BUFFERS: Mutex<BTreeMap<usize, (Region, Option<&Site>)>> = Mutex::new(BTreeMap::new());
static FREED: AtomicU64 = AtomicU64::new(0);

/// For `Unsafe.allocateMemory`. `None` leaves it to `malloc`.
pub fn allocate_buffer(thread: &Thread, bytes: usize) -> Option<usize> {
    let caller = thread.frames().map(|frame| frame.method().holder()).find(|it| it.name != "jdk/internal/misc/Unsafe");
    caller.filter(|class| class.name == "java/nio/DirectByteBuffer")?;
    let mut buffers = Some(BUFFERS.lock()).filter(|buffers| buffers.len() < MOST_BUFFERS)?;
    let pages = Region::reserve(bytes).ok()?;
    let address = pages.start();
    buffers.insert(address, (pages, None));
    Some(address)
}

/// For `Unsafe.freeMemory`. False if the memory is not from [`allocate_buffer`].
pub fn free_buffer(address: usize) -> bool {
    let Some((pages, obtained)) = BUFFERS.lock().remove(&address) else { return false };
    FREED.fetch_add(1, Relaxed);
    if let Some(obtained) = obtained {
        quarantine::admit(pages, Rule::DanglingBuffer, obtained, None);
    }
    true
}

impl Call<'_> {
    /// C has been given `address`.
    #[inline]
    pub fn note_buffer(&mut self, address: usize) {
        let seen = (address, FREED.load(Relaxed));
        if std::mem::replace(&mut self.state().last_buffer, seen) != seen
            && let Some((_, (pages, obtained))) = BUFFERS.lock().range_mut(..=address).next_back()
            && address < pages.end()
        {
            *obtained = Some(self.site);
        }
    }
}
