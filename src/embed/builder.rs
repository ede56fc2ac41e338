//! Describing a VM, and starting it.
#![forbid(unsafe_code)]

use super::closure::{Body, erase, intrinsic::Intrinsic};
use super::entry::{self, enter};
use super::{Closure, Error, Exception, Object, Result, Vm};
use crate::jdk;
use crate::mirror::known_methods;
use crate::options::Options;
use crate::thread::args;
use crate::vm::{self, StartError};
use std::ffi::{OsStr, OsString};
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};

known_methods! { "java/lang/Shutdown" { EXIT = "exit" "(I)V"; HALT = "halt" "(I)V"; } }

static HAS_STARTED: AtomicBool = AtomicBool::new(false);

pub fn has_started() -> bool {
    HAS_STARTED.load(Acquire)
}

/// Describes the VM to start, from [`Vm::builder`]. Mistakes are reported by [`Builder::start`].
#[derive(Clone, Default)]
#[must_use = "`start` starts the VM"]
pub struct Builder {
    pub(crate) options: Vec<OsString>,
    pub(crate) class_path: Vec<PathBuf>,
    library_path: Vec<PathBuf>,
    libraries: Vec<PathBuf>,
    intrinsics: Vec<(String, Arc<dyn Body>)>,
    exit_hook: Option<Arc<dyn Fn(i32) -> Exit + Send + Sync>>,
}

/// The host's answer when Java wants to end the process.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// End the process, as Java asked.
    Allow,
    /// Throw a `SecurityException` at the caller. The VM goes on, and no shutdown hook runs.
    Refuse,
}

impl Builder {
    /// Adds a jar or a folder to the class path, or with `folder/*` all the jars in a folder. It must exist.
    pub fn class_path(mut self, entry: impl Into<PathBuf>) -> Self {
        self.class_path.push(entry.into());
        self
    }

    /// Adds a folder for `System.loadLibrary` to search, ahead of the usual ones.
    pub fn library_path(mut self, folder: impl Into<PathBuf>) -> Self {
        self.library_path.push(folder.into());
        self
    }

    /// Loads a JNI library at the start, as [`Vm::load_library`] does.
    pub fn library(mut self, file: impl Into<PathBuf>) -> Self {
        self.libraries.push(file.into());
        self
    }

    /// Adds a VM option, such as `-Xmx64m`, `-ea` or `--add-opens=java.base/java.lang=ALL-UNNAMED`.
    ///
    /// `-Xrs` is on, which leaves the host's signals to the host. `-XX:-ReduceSignalUsage` gives them to Java.
    pub fn option(mut self, option: impl Into<OsString>) -> Self {
        self.options.push(option.into());
        self
    }

    /// Sets a system property. `java.home` chooses the JDK, which is otherwise that of `JAVA_HOME` or on `PATH`.
    pub fn property(self, key: &str, value: impl AsRef<OsStr>) -> Self {
        self.option([OsStr::new("-D"), key.as_ref(), "=".as_ref(), value.as_ref()].join(OsStr::new("")))
    }

    /// As [`Vm::intrinsic`]. It is in place once the JDK has started, and before any of the application runs.
    pub fn intrinsic<Types: 'static>(mut self, method: &str, closure: impl Closure<Types>) -> Self {
        self.intrinsics.push((method.into(), erase(closure)));
        self
    }

    /// Asks `hook`, with the status, whenever Java calls `System.exit` or `Runtime.halt`. Without one they are allowed.
    pub fn on_exit(mut self, hook: impl Fn(i32) -> Exit + Send + Sync + 'static) -> Self {
        self.exit_hook = Some(Arc::new(hook));
        self
    }

    /// Starts the VM, with the current thread as Java's "main". A process can have only one.
    ///
    /// An error about an intrinsic or a library comes after the VM is up, so another `start` cannot follow it.
    pub fn start(self) -> Result<Vm> {
        if entry::is_forked() {
            return Err(Error::Forked);
        }
        let intrinsics = self.intrinsics.iter().map(|(name, body)| Intrinsic::new(name, body.clone()));
        let intrinsics = intrinsics.collect::<Result<Vec<_>>>()?;
        vm::start(self.read_options()?).map_err(|error| match error {
            StartError::AlreadyStarted => Error::AlreadyStarted,
            other => Error::Start(other.to_string()),
        })?;
        entry::watch_for_fork();
        entry::detach_at_thread_end();
        HAS_STARTED.store(true, Release);

        let vm = Vm::STARTED;
        if let Some(hook) = self.exit_hook {
            for (name, proceed) in [("java.lang.Runtime.exit", &EXIT), ("java.lang.Runtime.halt", &HALT)] {
                let hook = hook.clone();
                vm.intrinsic(name, move |_: &Object, status: i32| match hook(status) {
                    Exit::Allow => enter(|thread| Ok(proceed.call(thread, args![status]).map(drop)?)),
                    Exit::Refuse => {
                        let message = format!("the host refused to exit with status {status}");
                        Err(Exception::new("java.lang.SecurityException", message).into())
                    }
                })?;
            }
        }
        intrinsics.iter().try_for_each(|intrinsic| enter(|thread| intrinsic.add(thread)))?;
        self.libraries.iter().try_for_each(|library| vm.load_library(library))?;
        Ok(vm)
    }

    fn read_options(&self) -> Result<Options> {
        let arguments = ["-Xrs".into()].into_iter().chain(self.options.iter().cloned());
        let mut options =
            crate::settings::read_options(arguments, false).map_err(|error| Error::Start(error.to_string()))?;
        let class_path = self.class_path.iter().map(|entry| jdk::expand_wildcards(entry.as_os_str()));
        let class_path: Vec<_> = class_path.flat_map(|path| std::env::split_paths(&path).collect::<Vec<_>>()).collect();
        if let Some(missing) = class_path.iter().find(|entry| !entry.exists()) {
            return Err(Error::Start(format!("{} is on the class path, but does not exist", missing.display())));
        }
        prepend(&mut options, "java.class.path", &class_path, None);
        prepend(&mut options, "java.library.path", &self.library_path, Some(jdk::default_library_path()));
        Ok(options)
    }
}

/// Puts `entries` at the front of a path that an option may have set.
fn prepend(options: &mut Options, key: &str, entries: &[PathBuf], default: Option<OsString>) {
    if !entries.is_empty() {
        let rest = options.property(key).or(default.as_deref());
        let all: Vec<_> = entries.iter().map(|entry| entry.as_os_str()).chain(rest).collect();
        options.set_property(key, all.join(OsStr::new(":")));
    }
}

impl fmt::Debug for Builder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Builder")
            .field("options", &self.options)
            .field("class_path", &self.class_path)
            .finish_non_exhaustive()
    }
}
