//! A file that a tool will write. What it holds now is replaced only once there is something to put in its place.

use std::fs::{self, File, Metadata, Permissions};
use std::io::{self, Write};
use std::os::fd::AsFd;
use std::os::unix::fs::{MetadataExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};
use tempfile::NamedTempFile;

pub enum Destination {
    /// A pipe, a device or one of the process's descriptors, such as `/dev/stdout`. Output is added to it.
    Stream(File),
    /// A regular file, or one that does not exist yet. The path is absolute, and is no symbolic link.
    File(PathBuf),
}

impl Destination {
    /// Fails now if writing would, and changes nothing.
    pub fn open(path: &Path) -> io::Result<Destination> {
        let existing = match fs::metadata(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            other => Some(other?),
        };
        if let Some(stream) = existing.as_ref().and_then(standard_stream) {
            return Ok(Destination::Stream(stream));
        }
        match (follow_links(path)?, existing) {
            (Some(target), None) => temporary_beside(&target).map(|_| Destination::File(target)),
            (Some(target), Some(file)) if file.is_file() => {
                File::options().write(true).open(&target).map(|_| Destination::File(target))
            }
            _ => File::options().append(true).open(path).map(Destination::Stream),
        }
    }

    /// Makes `bytes` the contents. More can be added through the result.
    pub fn replace(self, bytes: &[u8]) -> io::Result<File> {
        let path = match self {
            Destination::Stream(mut stream) => return stream.write_all(bytes).map(|()| stream),
            Destination::File(path) => path,
        };
        if let Some(mut replacement) = replacement_for(&path)? {
            replacement.as_file_mut().write_all(bytes)?;
            // This fails for a file that is a mount point, as in a container.
            if let Ok(file) = replacement.persist(&path) {
                return Ok(file);
            }
        }
        let mut file = File::create(path)?;
        file.write_all(bytes).map(|()| file)
    }
}

/// Standard output or error, if that is the same file. Opening the file again would overwrite it from its start.
fn standard_stream(file: &Metadata) -> Option<File> {
    let streams = [io::stdout().as_fd().try_clone_to_owned(), io::stderr().as_fd().try_clone_to_owned()];
    let is_same = |other: Metadata| (other.dev(), other.ino()) == (file.dev(), file.ino());
    streams.into_iter().flatten().map(File::from).find(|stream| stream.metadata().is_ok_and(is_same))
}

/// Where the links at `path` lead, even if no file is there. `None` for a descriptor's link in `/proc`.
fn follow_links(path: &Path) -> io::Result<Option<PathBuf>> {
    /// As in Linux.
    const MAX_LINKS: usize = 40;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        let (Some(folder), Ok(target)) = (path.parent(), fs::read_link(&path)) else { return Ok(Some(path)) };
        if folder.canonicalize()?.starts_with("/proc") {
            return Ok(None);
        }
        path = folder.join(target);
    }
    Err(rustix::io::Errno::LOOP.into())
}

/// It has the mode that any new file would have.
fn temporary_beside(path: &Path) -> io::Result<NamedTempFile> {
    let create = |name: &Path| File::create_new(name);
    tempfile::Builder::new().prefix(".sunda").make_in(path.parent().unwrap_or(path), create)
}

/// A temporary file to replace the one at `path`, with the same owner and mode. `None` if the file must be written in
/// place: it has other hard links, or the folder's permissions or the owner rule out a new one.
fn replacement_for(path: &Path) -> io::Result<Option<NamedTempFile>> {
    let Ok(old) = fs::metadata(path) else { return temporary_beside(path).map(Some) };
    if old.nlink() > 1 {
        return Ok(None);
    }
    let made = temporary_beside(path).and_then(|new| {
        fchown(new.as_file(), Some(old.uid()), Some(old.gid()))?;
        new.as_file().set_permissions(Permissions::from_mode(old.mode()))?;
        Ok(new)
    });
    match made {
        Err(error) if error.kind() == io::ErrorKind::StorageFull => Err(error),
        other => Ok(other.ok()),
    }
}
