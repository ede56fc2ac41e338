//! The options and the JDK of this process's one VM.

use crate::jdk::Jdk;
use crate::options::Options;
use std::sync::OnceLock;

static SETTINGS: OnceLock<(Options, Jdk)> = OnceLock::new();

/// Gives false if the process already has a VM.
pub fn install(options: Options, jdk: Jdk) -> bool {
    SETTINGS.set((options, jdk)).is_ok()
}

fn get() -> &'static (Options, Jdk) {
    SETTINGS.get().expect("boot installs the settings first")
}

pub fn options() -> &'static Options {
    &get().0
}

pub fn jdk() -> &'static Jdk {
    &get().1
}
