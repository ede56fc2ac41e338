//! Small programs that a test writes and launches.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::{Jdk, Outcome, command, content_name, finish, jdks, kept};

const SECONDS: u32 = 120;

/// Runs `Main.java` and `libnative.so` through `sunda run` on the oldest JDK. `c` may be empty.
/// The checker is off unless `options` turns it on, so that tests reach the ordinary crossings.
pub fn run_inline(java: &str, c: &str, options: &[&str]) -> Outcome {
    // The build cache knows a source by its path too, so the same text gets the same folder.
    let folder = kept("inline").join(content_name((java, c)));
    fs::create_dir_all(&folder).unwrap();
    let lock = File::create(folder.join("lock")).unwrap();
    lock.lock().unwrap();
    let sources = [("Main.java", java), ("native.c", c)].into_iter().filter(|(_, text)| !text.is_empty());
    let mut sunda = command(env!("CARGO_BIN_EXE_sunda"), &jdks()[0], SECONDS);
    sunda
        .current_dir(&folder)
        .env("CFLAGS", "-Wextra -Wno-unused-parameter -Werror")
        .args(["run", "-Xcheck:jni:off"])
        .args(options);
    for (name, text) in sources {
        fs::write(folder.join(name), text).unwrap();
        sunda.arg(name);
    }
    finish(&mut sunda)
}

/// A temporary folder, in which commands run, with a build cache of its own.
pub struct Project {
    folder: TempDir,
    pub jdk: &'static Jdk,
}

impl Project {
    /// On the oldest JDK.
    pub fn new() -> Project {
        Project::on(&jdks()[0])
    }

    pub fn on(jdk: &'static Jdk) -> Project {
        Project { folder: tempfile::tempdir().unwrap(), jdk }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Project {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
        self
    }

    /// Writes `CLASS.java` and compiles it into the folder itself.
    pub fn compile(&self, class: &str, source: &str) -> &Project {
        let file = format!("{class}.java");
        let mut javac = self.write(&file, source).command(self.jdk.tool("javac"));
        finish(javac.args(self.jdk.javac_flags()).args(["-d", ".", &file])).success();
        self
    }

    pub fn command(&self, program: PathBuf) -> Command {
        let mut command = command(program, self.jdk, SECONDS);
        command.current_dir(&self.folder).env("XDG_CACHE_HOME", self.path("cache"));
        command
    }

    /// The launcher under test.
    pub fn launcher(&self) -> Command {
        self.command(self.jdk.under_test().launcher)
    }

    /// Runs the launcher under test. Spaces separate the arguments.
    pub fn launch(&self, arguments: &str) -> Outcome {
        finish(self.launcher().args(arguments.split(' ')))
    }
}
