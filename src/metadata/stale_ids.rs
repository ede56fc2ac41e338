//! The JNI IDs of members whose class has been unloaded.
//! Using one is an error, which is detected for as long as the ID is kept here.

use crate::settings::options;
use parking_lot::Mutex;
use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// How many are kept. The checker keeps them all, since it knows each by its address.
const KEPT: usize = 4096;

static KEEPS_ALL: AtomicBool = AtomicBool::new(false);

/// For agents, which may ask about an ID long after its class has gone.
pub fn keep_all_stale_ids() {
    KEEPS_ALL.store(true, Relaxed);
}

/// # Safety
/// The ID is from `Box::leak`, and its member is being dropped.
pub(super) unsafe fn retire<T: Send + Sync>(id: &'static T) {
    static STALE: Mutex<VecDeque<Box<dyn Send>>> = Mutex::new(VecDeque::new());
    if !options().check.is_on && !KEEPS_ALL.load(Relaxed) {
        let mut stale = STALE.lock();
        if stale.len() == KEPT {
            stale.pop_front();
        }
        // SAFETY: the caller's promise.
        stale.push_back(unsafe { Box::from_raw(std::ptr::from_ref(id).cast_mut()) });
    }
}
