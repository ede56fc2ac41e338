//! Where to look for the JDK.

use std::env;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::{HOME_MARKER, IMAGE};

/// The folder to use, and what named it. One that the user named is returned even if it holds no JDK.
pub fn home(property: Option<&OsStr>) -> Option<(PathBuf, &'static str)> {
    if let Some(home) = property {
        return Some((home.into(), "-Djava.home"));
    }
    let libraries = loaded_java_libraries();
    let own_home = |file: &Path, place| root_of(file, place).filter(|home| home.join(HOME_MARKER).exists());
    let from = |origin| move |home| (home, origin);
    env::current_exe()
        .ok()
        .and_then(|launcher| own_home(&launcher, "bin/java"))
        .or_else(|| libraries.iter().find_map(|library| own_home(library, "lib/server/libjvm.so")))
        .map(from("sunda home"))
        .or_else(|| libraries.iter().find_map(|library| root_of(library, "lib/libjli.so")).map(from("libjli.so")))
        .or_else(|| env::var_os("JAVA_HOME").filter(|home| !home.is_empty()).map(PathBuf::from).map(from("JAVA_HOME")))
        .or_else(|| on_path().map(from("java on PATH")))
}

/// Skips a `java` that is not in a JDK, such as a script or a link to Sunda itself.
fn on_path() -> Option<PathBuf> {
    env::split_paths(&env::var_os("PATH")?).find_map(|folder| {
        let java = Some(folder.join("java")).filter(|java| java.exists())?.canonicalize().ok()?;
        root_of(&java, "bin/java").filter(|home| home.join(IMAGE).exists() || home.join("release").exists())
    })
}

/// The folder in which `file` is at the relative path `place`.
pub fn root_of(file: &Path, place: &str) -> Option<PathBuf> {
    let depth = Path::new(place).components().count();
    file.ancestors().nth(depth).filter(|_| file.ends_with(place)).map(Path::to_owned)
}

fn loaded_java_libraries() -> Vec<PathBuf> {
    unsafe extern "C" fn visit(object: *mut libc::dl_phdr_info, _: usize, found: *mut c_void) -> c_int {
        // SAFETY: the loader passes a record whose name is a C string, and `found` is the vector below.
        let (name, found) = unsafe { (CStr::from_ptr((*object).dlpi_name), &mut *found.cast::<Vec<PathBuf>>()) };
        let path = Path::new(OsStr::from_bytes(name.to_bytes()));
        if path.ends_with("libjli.so") || path.ends_with("libjvm.so") {
            found.push(path.to_owned());
        }
        0
    }
    let mut found = Vec::<PathBuf>::new();
    // SAFETY: `visit` runs only during this call, which alone uses `found`.
    unsafe { libc::dl_iterate_phdr(Some(visit), (&raw mut found).cast()) };
    found
}
