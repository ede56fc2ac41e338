//! The class loads in progress, tracked to detect circular ones (JVMS 5.3.5) even when they span several threads.

use crate::classfile::Name;
use crate::metadata::LoaderRef;
use crate::thread::{Local, Thread, Throws, throw};
use parking_lot::{Condvar, Mutex};

struct Load {
    thread: usize,
    loader: LoaderRef,
    name: Box<[u8]>,
    /// The direct supertype that the thread is loading for the class. `None` if it is asking the loader for the class.
    supertype: Option<Box<[u8]>>,
}

/// No thread reaches a safepoint while it holds this.
static LOADS: Mutex<Vec<Load>> = Mutex::new(Vec::new());
static FINISHED: Condvar = Condvar::new();

impl Load {
    fn is_of(&self, loader: LoaderRef, name: Name) -> bool {
        self.loader == loader && *self.name == *name.0
    }
}

/// Runs `body` as a step in loading the class `name`: loading `supertype`, or with `None` asking the loader.
/// It is a `ClassCircularityError` if this thread is already inside a step of that kind for the class.
pub(super) fn step<T>(
    thread: &mut Thread,
    loader: LoaderRef,
    name: Name,
    supertype: Option<Name>,
    body: impl FnOnce(&mut Thread) -> Throws<T>,
) -> Throws<T> {
    let me = thread.handle().address();
    let is_this_step =
        |load: &Load| load.thread == me && load.supertype.is_some() == supertype.is_some() && load.is_of(loader, name);
    let mut loads = LOADS.lock();
    if loads.iter().any(is_this_step) {
        drop(loads);
        return throw!(thread, ClassCircularity, "{name}");
    }
    loads.push(Load { thread: me, loader, name: name.0.into(), supertype: supertype.map(|name| name.0.into()) });
    drop(loads);

    let result = body(thread);

    let mut loads = LOADS.lock();
    if let Some(index) = loads.iter().rposition(is_this_step) {
        loads.remove(index);
    }
    FINISHED.notify_all();
    result
}

/// The supertype that some thread is loading for the class.
pub(super) fn awaited_supertype(loader: LoaderRef, name: Name) -> Option<Box<[u8]>> {
    LOADS.lock().iter().filter(|load| load.is_of(loader, name)).find_map(|load| load.supertype.clone())
}

/// Waits until no other thread is asking the loader for the class. This thread owns the loader's `monitor`, so such a
/// thread must have released it, as old loaders do with `wait` to avoid deadlock.
/// So this notifies it, and releases the monitor meanwhile.
pub(super) fn wait_for_others(thread: &mut Thread, loader: LoaderRef, name: Name, monitor: Local) -> Throws<()> {
    let me = thread.handle().address();
    let is_busy = |loads: &mut Vec<Load>| {
        let mut asking = loads.iter().filter(|load| load.supertype.is_none() && load.is_of(loader, name));
        asking.any(|load| load.thread != me)
    };
    while is_busy(&mut LOADS.lock()) {
        thread.notify(monitor, true)?;
        let mut entries = 0;
        while thread.unlock(monitor.get(thread)) {
            entries += 1;
        }
        thread.blocking(|| FINISHED.wait_while(&mut LOADS.lock(), is_busy));
        thread.wait_while_suspended();
        for _ in 0..entries {
            thread.lock(monitor);
        }
    }
    Ok(())
}
