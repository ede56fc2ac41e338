//! What the launcher wants of a VM once it has started.

use std::ffi::OsString;

/// Carried out in the order of the fields. The class path and `sun.java.command` are among the options' properties.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Request {
    /// The whole `-XshowSettings` option, for `LauncherHelper.showSettings`, which prints on standard error.
    pub settings: Option<OsString>,
    /// Where `VersionProps.print` should write, if at all.
    pub version: Option<Stream>,
    pub task: Task,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stream {
    Output,
    Error,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Task {
    /// Only start and stop, as for `-version` and `--validate-modules`.
    #[default]
    Nothing,
    /// `LauncherHelper.listModules`.
    ListModules,
    /// `LauncherHelper.describeModule`.
    DescribeModule(OsString),
    Run(Program),
}

/// A program, as `LauncherHelper.checkAndLoadMain` takes it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    pub mode: Mode,
    /// The class, the jar, or `module[/class]`. For a source file, the JDK's source launcher.
    pub name: OsString,
    /// For `main`. A source file is the first of them.
    pub arguments: Vec<OsString>,
    /// Load the main class, but do not call it.
    pub dry_run: bool,
}

/// How a program is named. The numbers are `LauncherHelper`'s.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Class = 1,
    Jar = 2,
    Module = 3,
    Source = 4,
}
