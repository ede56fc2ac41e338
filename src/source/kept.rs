//! The files of the libraries that the program has loaded, the JDK's aside.
//!
//! Many a library is unpacked from a jar, loaded and deleted at once. A mapping keeps its symbols within reach,
//! and costs no memory until they are read.

use memmap2::Mmap;
use parking_lot::Mutex;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

/// With the system loader's handle of each.
static KEPT: Mutex<Vec<(usize, PathBuf, Arc<Mmap>)>> = Mutex::new(Vec::new());

pub fn keep(handle: usize, path: &Path, map: Mmap) {
    KEPT.lock().push((handle, path.to_owned(), Arc::new(map)));
}

pub fn forget(handle: usize) {
    let mut kept = KEPT.lock();
    kept.iter().rposition(|(other, ..)| *other == handle).map(|index| kept.remove(index));
}

/// In the order of loading.
pub fn libraries() -> Vec<(PathBuf, Arc<Mmap>)> {
    // A crash report must not wait for ever for a thread that crashed in here.
    let kept = KEPT.try_lock_for(Duration::from_secs(1));
    kept.iter().flat_map(|kept| kept.iter()).map(|(_, path, map)| (path.clone(), map.clone())).collect()
}

pub(super) fn find(path: &Path) -> Option<Arc<Mmap>> {
    libraries().into_iter().rfind(|(other, _)| other == path).map(|(_, map)| map)
}

pub fn map(path: &Path) -> io::Result<Mmap> {
    // Opening a pipe would wait.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    // SAFETY: a library that changes under us is as fatal to the system loader's own mapping of it.
    unsafe { Mmap::map(&File::open(path)?) }
}
