//! The cache's files, in `sunda/start` of the user's cache folder.
//!
//! A file holds, in order: the length of the head; a CRC of the key and the head; the head (an `Entry`); and the tail
//! (class files, each with its own CRC in the head).

use crate::settings::{cache_folder, jdk};
use crate::vm::own_libjvm::BUILD;
use memmap2::{Advice, Mmap};
use std::fs::{self, DirBuilder, File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Duration;

const MAX_FILES: usize = 16;
const MAX_AGE: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// Identifies the cache file for this build of Sunda and this exact module image.
pub struct Key {
    folder: PathBuf,
    name: String,
}

impl Key {
    pub fn of_process() -> Option<Key> {
        let image = fs::metadata(jdk().image.path()).ok()?;
        // In a container, different images can have the same mtime and inode number. So also hash the start of the
        // image's index, which depends on the contents.
        let index = crc32fast::hash(jdk().image.bytes().get(..4096)?);
        let size = image.len();
        let inode = image.ino();
        let time = image.mtime();
        let nanoseconds = image.mtime_nsec();
        let name = format!("{}-{size:x}-{index:x}-{inode:x}-{time:x}.{nanoseconds:x}", BUILD.escape_ascii());
        Some(Key { folder: cache_folder()?.join("start"), name })
    }

    fn checksum(&self, contents: &[u8]) -> [u8; 4] {
        let mut hasher = crc32fast::Hasher::new();
        hasher.update(self.name.as_bytes());
        hasher.update(jdk().version.as_bytes());
        hasher.update(contents);
        hasher.finalize().to_ne_bytes()
    }

    /// The head and the tail.
    pub fn read(&self) -> Option<(&'static [u8], &'static [u8])> {
        // `O_NONBLOCK`, so that the open does not hang if the path is a FIFO.
        let file = File::options().read(true).custom_flags(libc::O_NONBLOCK).open(self.folder.join(&self.name)).ok()?;
        let metadata = file.metadata().ok()?;
        if !metadata.is_file() || !is_private(&metadata) {
            return None;
        }
        // SAFETY: only this user can write the file, and Sunda replaces one instead of changing it.
        let map = unsafe { Mmap::map(&file) }.ok()?;
        let (length, rest) = map.split_first_chunk()?;
        let (&checksum, rest) = rest.split_first_chunk()?;
        let length = u32::from_ne_bytes(*length) as usize;
        // One call maps what the checksum is about to read. It is only advice.
        let _ = map.advise_range(Advice::PopulateRead, 0, (8 + length).min(map.len()));
        if checksum != self.checksum(rest.get(..length)?) {
            return None;
        }
        static KEPT: OnceLock<Mmap> = OnceLock::new();
        Some(KEPT.get_or_init(|| map)[8..].split_at(length))
    }

    /// Calls `contents` only after a file has been created to hold them.
    pub fn write(&self, contents: impl FnOnce() -> Option<(Vec<u8>, Vec<u8>)>) -> io::Result<()> {
        // Under `sudo` the home folder may belong to another user, who could not remove files that we create in it.
        let nearest = self.folder.ancestors().find_map(|folder| fs::metadata(folder).ok());
        if nearest.is_none_or(|metadata| !is_owned_by_user(&metadata) && metadata.mode() & libc::S_ISVTX == 0) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        DirBuilder::new().recursive(true).mode(0o700).create(&self.folder)?;
        self.prune()?;
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        let (head, tail) = contents().ok_or(io::ErrorKind::Unsupported)?;
        let front = [(head.len() as u32).to_ne_bytes(), self.checksum(&head)];
        // Write in 64 KB chunks: Linux sizes its page-cache folios by the writes, and one page fault maps a whole
        // folio.
        [front.as_flattened(), &head, &tail].concat().chunks(64 << 10).try_for_each(|piece| file.write_all(piece))?;
        file.persist(self.folder.join(&self.name))?;
        Ok(())
    }

    /// Deletes old and surplus files. If one is still needed, the next run that misses it creates it again.
    fn prune(&self) -> io::Result<()> {
        let age = |file: &fs::DirEntry| file.metadata().ok()?.modified().ok()?.elapsed().ok();
        let mut files: Vec<_> =
            fs::read_dir(&self.folder)?.flatten().filter_map(|file| Some((age(&file)?, file.path()))).collect();
        // Other first runs may be writing these.
        files.retain(|(age, path)| age.as_secs() > 60 || !path.file_name().is_some_and(is_temporary));
        files.sort();
        for (rank, (age, path)) in files.iter().enumerate() {
            if rank + 1 >= MAX_FILES || *age > MAX_AGE {
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

fn is_temporary(name: &std::ffi::OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".tmp")
}

fn is_owned_by_user(metadata: &Metadata) -> bool {
    metadata.uid() == rustix::process::geteuid().as_raw()
}

/// Whoever can write the file can make the VM do anything.
fn is_private(metadata: &Metadata) -> bool {
    is_owned_by_user(metadata) && metadata.mode() & 0o022 == 0
}
