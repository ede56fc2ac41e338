//! VM options, as `JNI_CreateJavaVM` takes them. `docs/options.md` is the user's view.
//!
//! - Every flag is a row of the table in `flags.rs`, or is on a list in `accepted/`. Any other is an error.
//! - Later options win. In order: the runtime image's, `JAVA_TOOL_OPTIONS`, the caller's, `_JAVA_OPTIONS`.
//! - An [`Options`] is resolved: sizes are bytes, and defaults are filled in.
#![forbid(unsafe_code)]

mod accepted;
mod agent;
mod assertions;
mod check;
mod compiler;
pub mod container;
mod draft;
mod error;
mod flags;
mod heap;
pub mod log;
mod monitoring;
mod on_error;
mod processors;
mod rules;
mod syntax;
mod table;
#[cfg(test)]
mod tests;

use std::ffi::{OsStr, OsString};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

pub use agent::Agent;
pub use assertions::Assertions;
pub use check::CheckOptions;
pub use compiler::{CompilerOptions, Pass};
pub use draft::Draft;
pub use error::OptionError;
pub use heap::HeapOptions;
pub use log::Log;
pub use monitoring::{HeapDumpOptions, MonitoringOptions, output_path};
pub use on_error::ErrorOptions;
pub use rules::{Level, Rule};
pub use syntax::{read_file, split_words};
pub use table::{Flag, FlagValue};

/// What the user asked of the VM.
#[derive(Clone, Debug)]
pub struct Options {
    /// System properties, each key once: from `-D`, and those that carry options to the class library.
    pub properties: Vec<(OsString, OsString)>,
    /// The options as `RuntimeMXBean.getInputArguments` lists them.
    pub arguments: Vec<OsString>,
    pub heap: HeapOptions,
    /// The size of each of a thread's two stacks, a multiple of the page size.
    pub stack_size: usize,
    pub max_metaspace: Option<usize>,
    pub verify: Verify,
    pub enable_preview: bool,
    pub assertions: Assertions,
    /// From `-Xbootclasspath/a`.
    pub boot_append: Vec<PathBuf>,
    /// From `--patch-module`: a module's name, and where to look first.
    pub patches: Vec<(String, Vec<PathBuf>)>,
    pub use_libffi: bool,
    pub use_membarrier: bool,
    pub raise_descriptor_limit: bool,
    /// Whether to read and write the start-up cache.
    pub use_cache: bool,
    /// Whether the interpreter fuses common sequences of instructions.
    pub fuse: bool,
    /// Whether the VM links lambdas and string concatenation itself.
    pub link_in_rust: bool,
    pub compiler: CompilerOptions,
    /// The methods whose compilations are printed: `Class.method`, or a prefix of that and `*`.
    pub print_ir: Vec<String>,
    pub log: Log,
    pub check: CheckOptions,
    /// Whether `System.gc()` collects.
    pub explicit_gc: bool,
    pub helpful_null_pointers: bool,
    /// The most frames that a throwable records; `usize::MAX` if there is no limit.
    pub max_trace_depth: usize,
    /// `-Xrs`: leave `SIGINT`, `SIGTERM`, `SIGHUP` and `SIGQUIT` alone.
    pub reduce_signals: bool,
    pub active_processors: Option<usize>,
    pub finalization: bool,
    pub on_error: ErrorOptions,
    pub monitoring: MonitoringOptions,
    pub agents: Vec<Agent>,
    /// `EnableDynamicAgentLoading`, if it was given.
    pub dynamic_agents: Option<bool>,
    /// Whether a throwable records its stack.
    pub stack_traces: bool,
    /// Whether to undo a change that C makes to the floating-point mode, when it returns.
    pub restore_float_mode: bool,
    /// Whether the messages that HotSpot prints on standard output go to standard error.
    pub messages_to_stderr: bool,
    /// Whether to print [`Options::table`] at the start.
    pub print_flags: bool,
}

/// Which classes go through the verifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verify {
    None,
    /// All but the JDK's own.
    Application,
    All,
}

impl Options {
    /// Reads `arguments` and the option variables of the environment. Notices go to standard error.
    pub fn parse(
        arguments: impl IntoIterator<Item = OsString>,
        ignore_unrecognized: bool,
    ) -> Result<Options, OptionError> {
        Options::parse_with_defaults(arguments, ignore_unrecognized, |_| None)
    }

    /// As [`Options::parse`], after the line of options that `defaults` gives for the value of `-Djava.home`.
    pub fn parse_with_defaults(
        arguments: impl IntoIterator<Item = OsString>,
        ignore_unrecognized: bool,
        defaults: impl FnOnce(Option<&OsStr>) -> Option<OsString>,
    ) -> Result<Options, OptionError> {
        let mut all = options_from_variable("JAVA_TOOL_OPTIONS")?;
        all.extend(arguments);
        all.extend(options_from_variable("_JAVA_OPTIONS")?);
        let mut all = draft::with_options_files(all)?;
        let home = all.iter().rev().find_map(|option| option.as_bytes().strip_prefix(b"-Djava.home="));
        if let Some(line) = defaults(home.map(OsStr::from_bytes)) {
            let words = split_words(&line).ok_or_else(|| OptionError::UnmatchedQuote("the runtime image".into()))?;
            all.splice(..0, draft::with_options_files(words)?);
        }
        let (options, notices) = Draft::read(all, ignore_unrecognized)?;
        for notice in notices {
            let _ = writeln!(std::io::stderr(), "Sunda warning: {notice}");
        }
        Ok(options)
    }

    /// The value that the options give to a system property.
    pub fn property(&self, key: &str) -> Option<&OsStr> {
        self.properties.iter().find(|(name, _)| name == key).map(|(_, value)| value.as_os_str())
    }

    /// Sets a system property, in place of any value that it has.
    pub fn set_property(&mut self, key: &str, value: OsString) {
        self.properties.retain(|(name, _)| name != key);
        self.properties.push((key.into(), value));
    }
}

impl Default for Options {
    /// The options of an empty command line, on a machine with 1 GiB of memory.
    fn default() -> Options {
        Options {
            properties: Vec::new(),
            arguments: Vec::new(),
            heap: HeapOptions::default(),
            stack_size: draft::DEFAULT_STACK,
            max_metaspace: None,
            verify: Verify::Application,
            enable_preview: false,
            assertions: Assertions::default(),
            boot_append: Vec::new(),
            patches: Vec::new(),
            use_libffi: false,
            use_membarrier: true,
            raise_descriptor_limit: true,
            use_cache: true,
            fuse: true,
            link_in_rust: true,
            compiler: CompilerOptions::default(),
            print_ir: Vec::new(),
            log: Log::default(),
            check: CheckOptions::default(),
            explicit_gc: true,
            helpful_null_pointers: true,
            max_trace_depth: 1024,
            reduce_signals: false,
            active_processors: None,
            finalization: true,
            on_error: ErrorOptions::default(),
            monitoring: MonitoringOptions::default(),
            agents: Vec::new(),
            dynamic_agents: None,
            stack_traces: true,
            restore_float_mode: false,
            messages_to_stderr: false,
            print_flags: false,
        }
    }
}

fn options_from_variable(variable: &str) -> Result<Vec<OsString>, OptionError> {
    let Some(text) = std::env::var_os(variable) else { return Ok(Vec::new()) };
    let _ = writeln!(std::io::stderr(), "Picked up {variable}: {}", text.display());
    split_words(&text).ok_or_else(|| OptionError::UnmatchedQuote(variable.to_owned()))
}
