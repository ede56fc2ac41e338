//! The launcher runs from the `libjvm.so` of its own build, if that is beside it.
//!
//! Linux maps an executable terabytes away from its libraries, and on some processors an indirect call over that
//! distance takes a nanosecond longer. That is a third of the time of the benchmark `crossing/fields`.

use crate::native::library;
use crate::source::Loaded;
use memmap2::Mmap;
use object::{Object, ObjectSection};
use std::ffi::CString;
use std::fs::File;
use std::path::Path;

/// Changes with the sources and the settings that Sunda is built from.
pub const BUILD: [u8; 16] = *env!("SUNDA_BUILD").as_bytes().first_chunk().expect("build.rs gives that many");

/// Gives the exit status, or `None` if the launcher has to do its own work.
pub fn run() -> Option<i32> {
    let launcher = std::env::current_exe().ok()?;
    let places = ["libjvm.so", "../lib/server/libjvm.so"].map(|place| launcher.with_file_name(place));
    let path = places.into_iter().find(|path| is_same_build(path) == Some(true))?;
    // `RTLD_GLOBAL`, as when the JDK's launcher loads a VM.
    let libjvm =
        library::open(&CString::new(path.into_os_string().into_encoded_bytes()).ok()?, libc::RTLD_GLOBAL).ok()?;
    let main = library::symbol(&libjvm, c"sunda_main")?;
    libjvm.into_raw();
    // SAFETY: the library is of this very build, which gives the function that type.
    Some(unsafe { std::mem::transmute::<usize, extern "C" fn() -> i32>(main) }())
}

/// Called in `libjvm.so` when it takes over. Releases the launcher's pages, which are no longer needed.
pub fn take_over() {
    Loaded::release_program();
}

/// Whether the file is from the same build as the launcher. This reads the file without loading it, since a process
/// cannot unload a `libjvm.so`.
fn is_same_build(path: &Path) -> Option<bool> {
    // SAFETY: a library that changes under us is as fatal to the system loader's own mapping of it.
    let bytes = unsafe { Mmap::map(&File::open(path).ok()?) }.ok()?;
    Some(object::File::parse(&*bytes).ok()?.section_by_name(".sunda.build")?.data().ok()? == BUILD)
}
