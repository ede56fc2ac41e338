//! The files `/tmp/hsperfdata_USER/PID`. No link is followed, and no folder is used that another user could write.

use crate::native::temporary_files;
use memmap2::{MmapMut, MmapOptions};
use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;
use rustix::process::{Pid, geteuid, test_kill_process};
use std::ffi::{CStr, OsStr, OsString};
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

/// Tools look here, whatever `TMPDIR` says.
pub const TEMPORARY: &str = "/tmp";
const PREFIX: &str = "hsperfdata_";

fn user_name() -> Option<OsString> {
    let mut buffer = vec![0; 16 << 10];
    // SAFETY: zeroes are a valid record, the length is the buffer's, and the name is a C string in that buffer.
    unsafe {
        let (mut record, mut found) = (std::mem::zeroed(), std::ptr::null_mut());
        libc::getpwuid_r(geteuid().as_raw(), &mut record, buffer.as_mut_ptr(), buffer.len(), &mut found);
        found.as_ref().map(|user| OsStr::from_bytes(CStr::from_ptr(user.pw_name).to_bytes()).to_owned())
    }
}

/// The owner of a folder that is no link, and that nobody else can write.
fn sole_owner(folder: &Path) -> Option<u32> {
    let facts = fs::symlink_metadata(folder).ok()?;
    (facts.is_dir() && facts.mode() & 0o022 == 0).then(|| facts.uid())
}

/// Makes this user's folder, if it is missing. A user without a name goes by a number.
pub fn own_folder() -> Option<PathBuf> {
    let user = geteuid().as_raw();
    let mut name = OsString::from(PREFIX);
    name.push(user_name().unwrap_or_else(|| user.to_string().into()));
    let folder = Path::new(TEMPORARY).join(name);
    let _ = DirBuilder::new().mode(0o755).create(&folder);
    (sole_owner(&folder) == Some(user)).then_some(folder)
}

/// Opening a pipe must not wait.
fn open_existing(path: &Path) -> io::Result<File> {
    File::options().read(true).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)
}

/// A VM locks its file, as HotSpot does. Containers that share the folder can tell in no other way that it is alive.
fn remove_unless_locked(path: &Path) -> io::Result<()> {
    let file = open_existing(path)?;
    flock(&file, FlockOperation::NonBlockingLockExclusive)?;
    fs::remove_file(path)
}

/// Makes this process's file. The mapping keeps the lock, so no descriptor stays open.
pub fn create(folder: &Path, contents: &[u8]) -> io::Result<MmapMut> {
    let path = folder.join(std::process::id().to_string());
    temporary_files::create(&path, || {
        let _ = remove_unless_locked(&path);
        // It gets its name only once it is complete.
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(contents)?;
        flock(&file, FlockOperation::NonBlockingLockExclusive)?;
        // SAFETY: only this user can open the file, and tools only read it.
        let map = unsafe { MmapMut::map_mut(file.as_file()) }?;
        file.persist_noclobber(&path)?;
        Ok(map)
    })
}

/// Removes the files of processes that no longer exist, and gives their IDs.
pub fn remove_stale(folder: &Path) -> Vec<u32> {
    let is_dead = |id: i32| id > 0 && Pid::from_raw(id).is_some_and(|id| test_kill_process(id) == Err(Errno::SRCH));
    let mut removed = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        if let Some(process) = entry.file_name().to_str().and_then(|name| name.parse().ok())
            && is_dead(process)
            && remove_unless_locked(&entry.path()).is_ok()
        {
            removed.push(process as u32);
        }
    }
    removed
}

/// Maps another VM's file. If several users have one for this ID, the newest counts.
pub fn open(process: i32) -> Option<MmapMut> {
    let mut found = Vec::new();
    for entry in fs::read_dir(TEMPORARY).ok()?.flatten() {
        if entry.file_name().as_bytes().starts_with(PREFIX.as_bytes())
            && let Some(owner) = sole_owner(&entry.path())
            && let Ok(file) = open_existing(&entry.path().join(process.to_string()))
            && let Ok(facts) = file.metadata()
            && facts.is_file()
            && facts.uid() == owner
        {
            found.push((facts.ctime(), file));
        }
    }
    let (_, file) = found.into_iter().max_by_key(|(time, _)| *time)?;
    // SAFETY: only Java reads the memory, and an access past a truncated end throws there. Writes stay private.
    unsafe { MmapOptions::new().map_copy(&file) }.ok().filter(|map| !map.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::{PermissionsExt, symlink};

    #[test]
    fn a_link_or_a_folder_that_others_can_write_is_not_used() {
        let parent = tempfile::tempdir().unwrap();
        let (folder, link) = (parent.path().join("folder"), parent.path().join("link"));
        DirBuilder::new().mode(0o755).create(&folder).unwrap();
        symlink(&folder, &link).unwrap();
        assert_eq!(sole_owner(&folder), Some(geteuid().as_raw()));
        assert_eq!(sole_owner(&link), None);
        for mode in [0o775, 0o757] {
            fs::set_permissions(&folder, fs::Permissions::from_mode(mode)).unwrap();
            assert_eq!(sole_owner(&folder), None);
        }
    }

    #[test]
    fn a_link_in_place_of_the_file_is_not_followed() {
        let folder = tempfile::tempdir().unwrap();
        let precious = folder.path().join("precious");
        fs::write(&precious, "kept").unwrap();
        symlink(&precious, folder.path().join(std::process::id().to_string())).unwrap();
        assert_eq!(create(folder.path(), b"counters").unwrap_err().kind(), io::ErrorKind::AlreadyExists);
        assert_eq!(fs::read(precious).unwrap(), b"kept");
    }
}
