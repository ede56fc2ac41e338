//! The files of the attach protocol, and who may use them. They are in `/tmp`, whatever `TMPDIR` says.

use crate::native::temporary_files;
use rustix::process::geteuid;
use std::fs::{self, Permissions};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{FileTypeExt, MetadataExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

const FOLDER: &str = "/tmp";

pub fn path() -> PathBuf {
    Path::new(FOLDER).join(format!(".java_pid{}", std::process::id()))
}

fn is_trusted(user: u32) -> bool {
    user == 0 || user == geteuid().as_raw()
}

/// Whether a tool has asked for the listener. A link does not count, since its target's owner did not make it.
pub fn has_trigger() -> bool {
    let name = format!(".attach_pid{}", std::process::id());
    let facts = [".", FOLDER].map(|folder| fs::symlink_metadata(Path::new(folder).join(&name)));
    facts.into_iter().flatten().any(|facts| facts.is_file() && is_trusted(facts.uid()))
}

/// Whether this user has a socket at [`path`].
pub fn exists() -> bool {
    fs::symlink_metadata(path()).is_ok_and(|facts| facts.file_type().is_socket() && facts.uid() == geteuid().as_raw())
}

/// The socket is made in a private folder, so that nobody can reach it before it has its mode.
pub fn bind() -> io::Result<UnixListener> {
    let path = path();
    temporary_files::create(&path, || {
        let private = Permissions::from_mode(0o700);
        let folder = tempfile::Builder::new().prefix(".sunda-attach").permissions(private).tempdir_in(FOLDER)?;
        let hidden = folder.path().join("socket");
        let listener = UnixListener::bind(&hidden)?;
        fs::set_permissions(&hidden, Permissions::from_mode(0o600))?;
        fs::rename(&hidden, &path)?;
        Ok(listener)
    })
}

/// Makes every `accept` on the socket fail with `EINVAL`, including one in progress.
pub fn shut_down(listener: &UnixListener) {
    // SAFETY: the descriptor is open.
    unsafe { libc::shutdown(listener.as_raw_fd(), libc::SHUT_RDWR) };
}

pub fn has_trusted_peer(stream: &UnixStream) -> bool {
    let mut peer = libc::ucred { pid: 0, uid: u32::MAX, gid: u32::MAX };
    let mut length = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: the length is the record's.
    let status = unsafe {
        libc::getsockopt(stream.as_raw_fd(), libc::SOL_SOCKET, libc::SO_PEERCRED, (&raw mut peer).cast(), &mut length)
    };
    status == 0 && is_trusted(peer.uid)
}
