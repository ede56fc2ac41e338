//! The options and the JDK of this process's one VM.

use crate::jdk::Jdk;
use crate::options::Options;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::Instant;

static SETTINGS: OnceLock<(Options, Jdk, Instant)> = OnceLock::new();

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
