//! The options and the JDK of this process's one VM.

use crate::jdk::{Jdk, JdkError};
use crate::options::{OptionError, Options};
use parking_lot::Mutex;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Instant;

static SETTINGS: OnceLock<(Options, Jdk, Instant)> = OnceLock::new();

/// The JDK that [`read_options`] last found, and the `-Djava.home` that it was given. Boot need not look for it again.
static FOUND: Mutex<Option<(Option<OsString>, Jdk)>> = Mutex::new(None);

/// As [`Options::parse`], after the options that are stored in the JDK's image. A missing JDK is left for boot to
/// report.
pub fn read_options(
    arguments: impl IntoIterator<Item = OsString>,
    ignore_unrecognized: bool,
) -> Result<Options, OptionError> {
    Options::parse_with_defaults(arguments, ignore_unrecognized, |home| {
        let jdk = Jdk::find(home).ok();
        let line = jdk.as_ref().and_then(|jdk| jdk.image.options()).map(|line| OsString::from_vec(line.into_owned()));
        *FOUND.lock() = jdk.map(|jdk| (home.map(OsStr::to_owned), jdk));
        line
    })
}

/// The JDK to run on with these options.
pub fn find_jdk(options: &Options) -> Result<Jdk, JdkError> {
    let home = options.property("java.home");
    match FOUND.lock().take() {
        Some((named, jdk)) if named.as_deref() == home => Ok(jdk),
        _ => Jdk::find(home),
    }
}

/// Gives false if the process already has a VM.
pub fn install(options: Options, jdk: Jdk) -> bool {
    SETTINGS.set((options, jdk, Instant::now())).is_ok()
}

fn get() -> &'static (Options, Jdk, Instant) {
    SETTINGS.get().expect("boot installs the settings first")
}

pub fn options() -> &'static Options {
    &get().0
}

pub fn jdk() -> &'static Jdk {
    &get().1
}

/// When the VM began to boot.
pub fn started() -> Instant {
    get().2
}

/// Sunda's folder among the user's caches. It may not exist.
pub fn cache_folder() -> Option<PathBuf> {
    let named = std::env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|folder| folder.is_absolute());
    let home = || std::env::home_dir().filter(|home| home.is_absolute()).map(|home| home.join(".cache"));
    named.or_else(home).map(|folder| folder.join("sunda"))
}
