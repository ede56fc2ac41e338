//! Sources that are compiled for a test, and the VM that runs them.
#![forbid(unsafe_code)]

use super::build::{Build, BuildError, Cache, Language};
use crate::jdk::{self, Jdk};
use crate::{Builder, Closure, Error, Exit, Result, Vm};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// Java, C and C++ sources, and a VM to run them in.
///
/// The Java files are compiled together by the JDK's `javac`. Each `NAME.c` or `NAME.cpp` becomes `libNAME.so`, can
/// include the headers of `javac -h`, and is loaded at the start, so `System.loadLibrary` is optional. The output is
/// kept by content in `~/.cache/sunda`, which tests can share while they run in parallel.
///
/// Java's assertions and the JNI checker are on, and `System.exit` is refused with a `SecurityException`. Relative
/// paths start from the current folder, which in a test is the package's root.
#[derive(Clone, Debug)]
#[must_use = "`start` builds the fixture and starts the VM"]
pub struct Fixture {
    build: Build,
    /// File names, each with its text.
    inline: Vec<(String, String)>,
    vm: Builder,
}

impl Fixture {
    /// A fixture with no sources.
    pub fn new() -> Fixture {
        Fixture {
            build: Build::default(),
            inline: Vec::new(),
            vm: Vm::builder().option("-ea").option("-Xcheck:jni").on_exit(|_| Exit::Refuse),
        }
    }

    /// Adds a Java source file.
    pub fn java(mut self, file: impl Into<PathBuf>) -> Self {
        self.build.java.push(file.into());
        self
    }

    /// Adds a C file, or a C++ file if its name ends in `.cpp`, `.cc` or `.cxx`.
    pub fn c(mut self, file: impl Into<PathBuf>) -> Self {
        self.build.native.push(file.into());
        self
    }

    /// Adds source text. The end of `file_name` gives the language, as in `Main.java`, `native.c` or `native.cpp`.
    pub fn inline(mut self, file_name: &str, text: &str) -> Self {
        self.inline.push((file_name.into(), text.into()));
        self
    }

    /// Adds an argument for the C and C++ compilers, such as `-lz` or `-DDEBUG`.
    pub fn c_flag(mut self, flag: impl Into<OsString>) -> Self {
        self.build.c_flags.push(flag.into());
        self
    }

    /// Adds an argument for `javac`.
    pub fn javac_flag(mut self, flag: impl Into<OsString>) -> Self {
        self.build.javac_flags.push(flag.into());
        self
    }

    /// Adds a jar or a folder to the class path of both `javac` and the VM.
    pub fn class_path(mut self, entry: impl Into<PathBuf>) -> Self {
        self.vm = self.vm.class_path(entry);
        self
    }

    /// As [`Builder::option`]. `-Djava.home` also chooses the `javac`.
    pub fn option(mut self, option: impl Into<OsString>) -> Self {
        self.vm = self.vm.option(option);
        self
    }

    /// As [`Builder::intrinsic`].
    pub fn intrinsic<Types: 'static>(mut self, method: &str, closure: impl Closure<Types>) -> Self {
        self.vm = self.vm.intrinsic(method, closure);
        self
    }

    /// Compiles what has changed, and starts the VM.
    pub fn start(self) -> Result<Vm> {
        self.build()?.start()
    }

    /// Compiles what has changed, and gives the VM's builder for settings that a fixture does not have. The
    /// compilers' warnings go to standard error.
    pub fn build(self) -> Result<Builder> {
        let Fixture { mut build, inline, mut vm } = self;
        let home = vm.options.iter().rev().find_map(|option| option.as_bytes().strip_prefix(b"-Djava.home="));
        let jdk = Jdk::find(home.map(OsStr::from_bytes)).map_err(|error| Error::Start(error.to_string()))?;
        let cache = Cache::of_user().map_err(failed)?;
        for (name, text) in &inline {
            let is_plain = Path::new(name).components().all(|part| matches!(part, std::path::Component::Normal(_)));
            let sources = match Language::of(Path::new(name)).filter(|_| is_plain) {
                Some(Language::Java) => &mut build.java,
                Some(Language::C | Language::Cpp) => &mut build.native,
                None => return Err(Error::Build(format!("\"{name}\" is not the name of a .java, .c or .cpp file"))),
            };
            sources.push(cache.source(name, text).map_err(failed)?);
        }
        for entry in &vm.class_path {
            build.class_path.extend(std::env::split_paths(&jdk::expand_wildcards(entry.as_os_str())));
        }
        let built = build.run_in(&cache, &jdk).map_err(failed)?;
        eprint!("{}", built.warnings);

        vm.class_path.splice(..0, built.classes);
        if jdk.release.restricts_jni() && !build.native.is_empty() {
            vm = vm.option("--enable-native-access=ALL-UNNAMED");
        }
        for (source, folder) in build.native.iter().zip(built.library_folders) {
            let name = [OsStr::new("lib"), source.file_stem().unwrap_or_default(), ".so".as_ref()].join(OsStr::new(""));
            vm = vm.library(folder.join(name)).library_path(folder);
        }
        Ok(vm)
    }
}

impl Default for Fixture {
    fn default() -> Fixture {
        Fixture::new()
    }
}

fn failed(error: BuildError) -> Error {
    Error::Build(error.to_string())
}
