//! A log file that rotates: when it is full, or is there at the start, it becomes `NAME.0`, `NAME.1` and so on.
#![forbid(unsafe_code)]

use super::{LogError, clock, hostname};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

pub struct LogFile {
    path: PathBuf,
    file: File,
    written: usize,
    /// How many older files are kept; 0 if the file does not rotate.
    count: usize,
    /// The size at which it rotates, or 0 for none.
    limit: usize,
    /// The number that it gets when it next rotates.
    next: usize,
}

impl LogFile {
    pub fn open(name: &Path, count: usize, limit: usize) -> Result<LogFile, LogError> {
        let path = expand(name);
        LogFile::open_at(path.clone(), count, limit).map_err(|source| LogError { path, source })
    }

    fn open_at(path: PathBuf, count: usize, limit: usize) -> io::Result<LogFile> {
        let earlier = fs::metadata(&path).ok();
        // Do not rotate a pipe or a device, nor `/dev/stdout` when that links to a file.
        let is_special = earlier.as_ref().is_some_and(|metadata| !metadata.is_file()) || is_system_link(&path);
        let count = if is_special { 0 } else { count };
        // The first number that is free, or else that of the oldest file.
        let age = |&number: &usize| fs::metadata(numbered(&path, number, count)).and_then(|it| it.modified()).ok();
        let mut next = (0..count).min_by_key(age).unwrap_or(0);
        if earlier.is_some() && count != 0 {
            // If the folder is not writable, or another process has just moved the file, the log is added to what is there.
            let _ = fs::rename(&path, numbered(&path, next, count));
            next = (next + 1) % count;
        }
        let file = append_to(&path)?;
        if count == 0 && !is_special {
            file.set_len(0)?;
        }
        Ok(LogFile { path, file, written: 0, count, limit, next })
    }

    pub fn write(&mut self, line: &[u8]) -> io::Result<()> {
        self.file.write_all(line)?;
        self.written += line.len();
        if self.count != 0 && self.limit != 0 && self.written >= self.limit {
            // If someone has removed the file, the log goes on in a new one.
            let _ = fs::rename(&self.path, numbered(&self.path, self.next, self.count));
            self.next = (self.next + 1) % self.count;
            self.written = 0;
            self.file = append_to(&self.path)?;
        }
        Ok(())
    }
}

fn append_to(path: &Path) -> io::Result<File> {
    File::options().create(true).append(true).open(path)
}

fn is_system_link(path: &Path) -> bool {
    path.is_symlink() && (path.starts_with("/dev") || path.starts_with("/proc"))
}

/// All the numbers of one log have the same width.
fn numbered(path: &Path, number: usize, count: usize) -> PathBuf {
    let width = (count - 1).to_string().len();
    let mut name = path.as_os_str().to_owned();
    name.push(format!(".{number:0width$}"));
    name.into()
}

/// Replaces the first `%p` by the process's ID, the first `%t` by the time, and the first `%hn` by the host's name.
fn expand(name: &Path) -> PathBuf {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let time = clock::format(now, clock::Zone::Local, c"%Y-%m-%d_%H-%M-%S");
    let mut name = name.as_os_str().as_bytes().to_vec();
    for (mark, text) in [("%p", std::process::id().to_string()), ("%t", time), ("%hn", hostname())] {
        if let Some(start) = memchr::memmem::find(&name, mark.as_bytes()) {
            name.splice(start..start + mark.len(), text.bytes());
        }
    }
    OsString::from_vec(name).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_that_cannot_be_renamed_is_added_to() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("gc.log");
        fs::write(&path, "old\n").unwrap();
        fs::create_dir(folder.path().join("gc.log.0")).unwrap();
        LogFile::open(&path, 1, 0).unwrap().write(b"new\n").unwrap();
        assert_eq!(fs::read_to_string(path).unwrap(), "old\nnew\n");
    }
}
