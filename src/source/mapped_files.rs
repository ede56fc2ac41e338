//! The files of the loaded libraries, other than the JDK's.
//!
//! Many libraries are unpacked from a jar, loaded and then deleted. Mapping the file keeps its symbols readable, and
//! costs no memory until they are read.

use memmap2::Mmap;
use parking_lot::Mutex;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

/// Each library's `dlopen` handle, path and mapping.
static KEPT: Mutex<Vec<(usize, PathBuf, Arc<Mmap>)>> = Mutex::new(Vec::new());

pub fn keep(handle: usize, path: &Path, map: Mmap) {
    KEPT.lock().push((handle, path.to_owned(), Arc::new(map)));
}

pub fn forget(handle: usize) {
    let mut kept = KEPT.lock();
    if let Some(index) = kept.iter().rposition(|(other, ..)| *other == handle) {
        kept.remove(index);
    }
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
    // Opening a FIFO would block.
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    // SAFETY: a library that changes under us is as fatal to the system loader's own mapping of it.
    unsafe { Mmap::map(&File::open(path)?) }
}
