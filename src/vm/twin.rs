//! The launcher runs from the `libjvm.so` of its own build, if that is beside it.
//!
//! Linux maps a program terabytes away from all its libraries, and some processors take a nanosecond longer over each
//! indirect call that goes so far. That is a third of `crossing/fields`.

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
    let path = places.into_iter().find(|path| is_twin(path) == Some(true))?;
    // Global, as the JDK's launcher loads a VM.
    let twin =
        library::open(&CString::new(path.into_os_string().into_encoded_bytes()).ok()?, libc::RTLD_GLOBAL).ok()?;
    let main = library::symbol(&twin, c"sunda_main")?;
    twin.into_raw();
    // SAFETY: the library is of this very build, which gives the function that type.
    Some(unsafe { std::mem::transmute::<usize, extern "C" fn() -> i32>(main) }())
}

/// The library's side.
pub fn take_over() {
    Loaded::release_program();
}

/// It has to be known before loading, since a process cannot get rid of a `libjvm.so`.
fn is_twin(path: &Path) -> Option<bool> {
    // SAFETY: a library that changes under us is as fatal to the system loader's own mapping of it.
    let bytes = unsafe { Mmap::map(&File::open(path).ok()?) }.ok()?;
    Some(object::File::parse(&*bytes).ok()?.section_by_name(".sunda.build")?.data().ok()? == BUILD)
}
