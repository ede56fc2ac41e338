//! Lets one thread at a time change a class. Otherwise a retransformation could install bytes that it had read before
//! another thread's redefinition, and so undo that.

use crate::metadata::ClassRef;
use crate::thread::Thread;
use parking_lot::{Condvar, Mutex};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// The address of the owning thread's block, by class ID.
static OWNERS: Mutex<FxHashMap<u32, usize>> = Mutex::new(FxHashMap::with_hasher(FxBuildHasher));
static RELEASED: Condvar = Condvar::new();

/// Is held across safepoints and callbacks. Dropping it releases the classes.
pub struct Claim(Vec<u32>);

impl Claim {
    /// Takes all of the classes at one moment. A hook may claim again what its thread already has.
    pub fn new(thread: &mut Thread, classes: impl Iterator<Item = ClassRef>) -> Claim {
        let (me, mut ids) = (thread.handle().address(), classes.map(|class| class.id.0).collect::<Vec<_>>());
        thread.blocking(|| {
            let mut owners = OWNERS.lock();
            RELEASED.wait_while(&mut owners, |owners| ids.iter().any(|id| owners.get(id).is_some_and(|it| *it != me)));
            ids.retain(|&id| owners.insert(id, me).is_none());
        });
        Claim(ids)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        let mut owners = OWNERS.lock();
        for id in &self.0 {
            owners.remove(id);
        }
        RELEASED.notify_all();
    }
}
