//! The `libjvm.so` that the JDK's libraries link against.
//!
//! It is a table of jumps, one for each name in `native/exports.txt`: all that JDK 17, 21 and 25 import, sorted.
//! Each jump first puts its index in `r11`, so that an unimplemented export can report its own name. The `libjvm` crate
//! builds a real library with such a table. A process that does not run from that one loads the *shim*: a library with
//! only the table, which `build.rs` makes and this file embeds. An import that is not on the list is left to
//! `stand_ins.rs`.

use super::boundary::{Function, enter_current};
use super::{exit, library};
use crate::arch::trampolines;
use crate::thread::{Throws, throw};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY};
use std::ffi::CString;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// A function that the JDK's libraries import from `libjvm.so`.
pub type Export = (&'static str, Function);

const NAMES: &str = include_str!("../../native/exports.txt");
const IMAGE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/shim.so"));

/// The table of the library that serves this process.
static TABLE: OnceLock<&[AtomicUsize]> = OnceLock::new();

#[derive(Debug, thiserror::Error)]
pub enum ShimError {
    #[error("another Java VM's libjvm.so is already loaded in this process")]
    OtherVm,
    #[error(
        "cannot load Sunda's stand-in for libjvm.so; allow memfd_create, or set TMPDIR to a writable folder that is not \
         mounted noexec\n  from memory: {memory}\n  from a temporary file: {file}"
    )]
    Load { memory: io::Error, file: io::Error },
    #[error("cannot write Sunda's stand-in for libjvm.so, of {0} bytes; raise ulimit -f")]
    FileLimit(usize),
}

/// Points each jump of `table` at its function.
pub fn fill(table: &'static [AtomicUsize], exports: impl Iterator<Item = &'static Export>) {
    let names: Vec<_> = NAMES.lines().collect();
    for entry in table {
        entry.store((unimplemented_export as *const ()).addr(), Relaxed);
    }
    for (name, function) in exports {
        if let Ok(index) = names.binary_search(name) {
            table[index].store(function.0.expose_provenance(), Relaxed);
        }
    }
    TABLE.get_or_init(|| table);
}

/// Makes sure that the system loader resolves the name `libjvm.so` to Sunda.
pub fn install(exports: impl Iterator<Item = &'static Export>) -> Result<(), ShimError> {
    if TABLE.get().is_none() {
        let shim = load_image(IMAGE)?;
        let table = library::symbol(&shim, c"sunda_exports").expect("build.rs exports the table");
        shim.into_raw();
        // SAFETY: `build.rs` made it with one word for each name, and the library stays loaded.
        fill(unsafe { std::slice::from_raw_parts(table as *const AtomicUsize, NAMES.lines().count()) }, exports);
    }
    // The system loader resolves a soname to the first library loaded with it, so check that this is ours.
    // SAFETY: this loads nothing, so no initializer runs.
    let first = unsafe { Library::open(Some("libjvm.so"), RTLD_LAZY | libc::RTLD_NOLOAD) };
    let function = first.ok().and_then(|first| library::symbol(&first, c"JNI_CreateJavaVM"));
    let ours = TABLE.get().and_then(|table| library_base(table.as_ptr().addr()));
    if function.and_then(library_base) == ours { Ok(()) } else { Err(ShimError::OtherVm) }
}

fn library_base(address: usize) -> Option<usize> {
    let mut found = std::mem::MaybeUninit::uninit();
    // SAFETY: `dladdr` takes any address, and fills the record if it succeeds.
    unsafe {
        (libc::dladdr(address as *const _, found.as_mut_ptr()) != 0).then(|| found.assume_init().dli_fbase.addr())
    }
}

/// Whether `libjvm.so` has this symbol.
pub(super) fn has(name: &str) -> bool {
    NAMES.lines().any(|own| own == name)
}

/// Loads a library from its bytes, and makes its symbols visible to all others.
pub(super) fn load_image(image: &[u8]) -> Result<Library, ShimError> {
    load_from_memory(image).or_else(|memory| {
        if memory.kind() == io::ErrorKind::FileTooLarge {
            return Err(ShimError::FileLimit(image.len()));
        }
        let temporary = load_from_file(image, &std::env::temp_dir());
        temporary.or_else(|file| load_from_cache(image).ok_or(ShimError::Load { memory, file }))
    })
}

fn load(path: &Path) -> io::Result<Library> {
    // Global, as the JDK's launcher loads a VM: libraries look for `JNI_GetCreatedJavaVMs` without linking to it.
    library::open(&CString::new(path.as_os_str().as_encoded_bytes())?, RTLD_GLOBAL).map_err(io::Error::other)
}

fn load_from_memory(image: &[u8]) -> io::Result<Library> {
    // SAFETY: the name is a C string.
    let descriptor = unsafe { libc::memfd_create(c"libjvm.so".as_ptr(), libc::MFD_CLOEXEC) };
    if descriptor < 0 {
        return Err(io::Error::last_os_error());
    }
    // SAFETY: the descriptor is new, and ours alone.
    let mut file = unsafe { File::from_raw_fd(descriptor) };
    file.write_all(image)?;
    // Not `/proc/self`: a debugger opens the same path, and would find one of its own pipes there and block on it.
    let process = Path::new("/proc").join(std::fs::read_link("/proc/self")?);
    let shim = load(&process.join(format!("fd/{}", file.as_raw_fd())))?;
    // Keep the descriptor open. The loader remembers the path,
    // and would mistake a later file with this number for the shim.
    let _ = file.into_raw_fd();
    Ok(shim)
}

/// A fallback for hardened systems, which mount the temporary folder `noexec`.
fn load_from_cache(image: &[u8]) -> Option<Library> {
    let folder = crate::settings::cache_folder()?;
    std::fs::create_dir_all(&folder).and_then(|()| load_from_file(image, &folder)).ok()
}

fn load_from_file(image: &[u8], folder: &Path) -> io::Result<Library> {
    let mut file = tempfile::NamedTempFile::with_suffix_in("-libjvm.so", folder)?;
    file.write_all(image)?;
    load(file.path())
}

/// The target of every export that Sunda does not implement.
#[unsafe(naked)]
extern "C" fn unimplemented_export() {
    trampolines::pass_export_index!(refuse_export)
}

extern "C" fn refuse_export(index: u32) -> usize {
    refuse(NAMES.lines().nth(index as usize).unwrap_or_default())
}

/// Throws `UnsatisfiedLinkError` for an unimplemented export, and returns 0, which most exports use for failure.
pub(super) fn refuse(name: &str) -> usize {
    let message = format!("Sunda does not implement {name}");
    enter_current(|thread| -> Throws<usize> { throw!(thread, UnsatisfiedLink, "{message}") })
        .unwrap_or_else(|| exit::abort(&format!("{message}\n")))
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_names_are_sorted() {
        assert!(super::NAMES.lines().is_sorted_by(|a, b| a < b));
    }
}
