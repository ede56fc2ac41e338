//! `java`'s command line: the launcher's own options, and the program. All other options go to the VM.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use super::words::Words;
use super::{LaunchError, assign};
use crate::jdk::expand_wildcards;
use crate::vm::{Mode, Program, Request, Stream, Task};

/// What a command line asks for.
#[derive(Debug, PartialEq, Eq)]
pub enum Command {
    /// With the exit status.
    Help(Stream, i32),
    FullVersion(Stream),
    /// With the VM's options. For a source file, the program's name is still that file.
    Launch(Vec<OsString>, Request),
}

/// An option that the launcher knows.
#[derive(Clone, Copy)]
enum LauncherOption {
    ClassPath,
    Jar,
    Module,
    Source,
    /// A VM option whose value may be the next word: its long name.
    WithValue(&'static str),
    /// Another name for a VM option.
    Alias(&'static str),
    ListModules,
    DescribeModule,
    ValidateModules,
    DryRun,
    DisableFiles,
    ShowVersion(Stream),
    Version(Stream),
    FullVersion(Stream),
    Help(Stream),
}

/// Looks up a launcher option. If it takes a value, also returns the noun for the message about a missing one.
fn launcher_option(name: &str) -> Option<(LauncherOption, Option<&'static str>)> {
    const PATH: Option<&str> = Some("module path specification");
    const MODULE_OPTIONS: [&str; 7] = [
        "--add-modules",
        "--limit-modules",
        "--add-reads",
        "--add-exports",
        "--add-opens",
        "--patch-module",
        "--enable-native-access",
    ];
    Some(match name {
        "-cp" | "-classpath" | "--class-path" => (LauncherOption::ClassPath, Some("class path specification")),
        "-jar" => (LauncherOption::Jar, None),
        "-m" | "--module" => (LauncherOption::Module, Some("module name")),
        "--source" => (LauncherOption::Source, Some("source version")),
        "-p" | "--module-path" => (LauncherOption::WithValue("--module-path"), PATH),
        "--upgrade-module-path" => (LauncherOption::WithValue("--upgrade-module-path"), PATH),
        "--list-modules" => (LauncherOption::ListModules, None),
        "-d" | "--describe-module" => (LauncherOption::DescribeModule, Some("module name")),
        "--validate-modules" => (LauncherOption::ValidateModules, None),
        "--show-module-resolution" => (LauncherOption::Alias("-Djdk.module.showModuleResolution=true"), None),
        "-Xdiag" => (LauncherOption::Alias("-Dsun.java.launcher.diag=true"), None),
        "-noverify" => (LauncherOption::Alias("-Xverify:none"), None),
        "-verify" => (LauncherOption::Alias("-Xverify:all"), None),
        "-verifyremote" => (LauncherOption::Alias("-Xverify:remote"), None),
        "-debug" => (LauncherOption::Alias("-Xdebug"), None),
        "-noclassgc" => (LauncherOption::Alias("-Xnoclassgc"), None),
        "-verbosegc" => (LauncherOption::Alias("-verbose:gc"), None),
        "--dry-run" => (LauncherOption::DryRun, None),
        "--disable-@files" => (LauncherOption::DisableFiles, None),
        "-showversion" => (LauncherOption::ShowVersion(Stream::Error), None),
        "--show-version" => (LauncherOption::ShowVersion(Stream::Output), None),
        "-version" => (LauncherOption::Version(Stream::Error), None),
        "--version" => (LauncherOption::Version(Stream::Output), None),
        "-fullversion" => (LauncherOption::FullVersion(Stream::Error), None),
        "--full-version" | "-Xinternalversion" => (LauncherOption::FullVersion(Stream::Output), None),
        "-help" | "-h" | "-?" | "-X" => (LauncherOption::Help(Stream::Error), None),
        "--help" | "--help-extra" => (LauncherOption::Help(Stream::Output), None),
        _ => (
            LauncherOption::WithValue(MODULE_OPTIONS.into_iter().find(|&one| one == name)?),
            Some("modules to be specified"),
        ),
    })
}

impl LauncherOption {
    /// Options that choose or replace the program belong on the command line.
    fn allowed_in_variable(self) -> bool {
        !matches!(
            self,
            LauncherOption::Jar
                | LauncherOption::Module
                | LauncherOption::DryRun
                | LauncherOption::Version(_)
                | LauncherOption::FullVersion(_)
                | LauncherOption::Help(_)
        )
    }
}

/// Whether `word` is a launcher option whose value is the next word.
pub fn takes_value(word: &OsStr) -> bool {
    word.to_str().and_then(launcher_option).is_some_and(|(_, needs)| needs.is_some())
}

/// `option`, and if it takes a value, the `next` word.
pub fn with_value(
    option: OsString,
    next: impl FnOnce() -> Result<Option<OsString>, LaunchError>,
) -> Result<Vec<OsString>, LaunchError> {
    let Some(needs) = option.to_str().and_then(launcher_option).and_then(|(_, needs)| needs) else {
        return Ok(vec![option]);
    };
    match next()? {
        Some(value) => Ok(vec![option, value]),
        None => Err(LaunchError::MissingValue { option, needs }),
    }
}

/// Whether `word` chooses how the program is named, or changes how the words after it are read.
pub fn ends_options(word: &OsStr) -> bool {
    let own = launcher_option(split_long_option(word).0);
    matches!(
        own,
        Some((LauncherOption::Jar | LauncherOption::Module | LauncherOption::Source | LauncherOption::DisableFiles, _))
    )
}

/// Reads a command line. `class_path` is the variable `CLASSPATH`.
pub fn parse(mut words: Words, class_path: Option<OsString>) -> Result<Command, LaunchError> {
    let mut line = CommandLine { class_path: class_path.map(|path| expand_wildcards(&path)), ..CommandLine::default() };
    while let Some(word) = words.next()? {
        if !word.text.as_bytes().starts_with(b"-") {
            return if word.from_variable { Err(LaunchError::MainInVariable) } else { Ok(line.run(word.text, words)) };
        }
        let (name, attached) = split_long_option(&word.text);
        let Some((own, needs)) = launcher_option(name).filter(|(_, needs)| needs.is_some() || attached.is_none())
        else {
            line.add_vm_option(word.text);
            continue;
        };
        if word.from_variable && !own.allowed_in_variable() {
            return Err(LaunchError::OptionInVariable(word.text));
        }
        let value = match needs {
            None => OsString::new(),
            Some(needs) => match attached {
                Some(value) => Some(value.to_owned()),
                None => words.next()?.map(|word| word.text).filter(|value| !value.as_bytes().starts_with(b"-")),
            }
            .filter(|value| !value.is_empty() || matches!(own, LauncherOption::ClassPath))
            .ok_or(LaunchError::MissingValue { option: word.text, needs })?,
        };
        match own {
            LauncherOption::Jar if line.mode == Some(Mode::Source) => return Err(LaunchError::WithSource("-jar")),
            LauncherOption::Module if line.mode == Some(Mode::Source) => {
                return Err(LaunchError::WithSource("--module"));
            }
            LauncherOption::Jar => line.mode = Some(Mode::Jar),
            LauncherOption::Module => {
                line.mode = Some(Mode::Module);
                return Ok(line.run(value, words));
            }
            LauncherOption::Source => {
                line.mode = Some(Mode::Source);
                line.options.push(assign("-Djdk.internal.javac.source", value));
            }
            LauncherOption::ClassPath => line.class_path = Some(expand_wildcards(&value)),
            LauncherOption::WithValue(name) => line.options.push(assign(name, value)),
            LauncherOption::Alias(option) => line.options.push(option.into()),
            LauncherOption::ListModules => line.task = Some(Task::ListModules),
            LauncherOption::DescribeModule => line.task = Some(Task::DescribeModule(value)),
            LauncherOption::ValidateModules => {
                line.options.push("-Djdk.module.validation=true".into());
                line.task = Some(Task::Nothing);
            }
            LauncherOption::DryRun => line.dry_run = true,
            LauncherOption::DisableFiles => words.open_files = false,
            LauncherOption::ShowVersion(stream) => line.request.version = Some(stream),
            LauncherOption::Version(stream) => {
                line.request.version = Some(stream);
                return Ok(line.launch(Task::Nothing));
            }
            LauncherOption::FullVersion(stream) => return Ok(Command::FullVersion(stream)),
            LauncherOption::Help(stream) => return Ok(Command::Help(stream, 0)),
        }
    }
    line.without_program()
}

/// Splits `--name=value`. Any other option is returned whole as the name. A name that is not UTF-8 becomes empty.
fn split_long_option(option: &OsStr) -> (&str, Option<&OsStr>) {
    let bytes = option.as_bytes();
    let (name, value) = match bytes.iter().position(|&byte| byte == b'=') {
        Some(equals) if bytes.starts_with(b"--") => (&bytes[..equals], Some(OsStr::from_bytes(&bytes[equals + 1..]))),
        _ => (bytes, None),
    };
    (str::from_utf8(name).unwrap_or_default(), value)
}

/// A command line while it is read.
#[derive(Default)]
struct CommandLine {
    options: Vec<OsString>,
    class_path: Option<OsString>,
    mode: Option<Mode>,
    dry_run: bool,
    /// What to do instead of running a program.
    task: Option<Task>,
    request: Request,
}

impl CommandLine {
    fn add_vm_option(&mut self, option: OsString) {
        let bytes = option.as_bytes();
        if let Some(path) = bytes.strip_prefix(b"-Djava.class.path=") {
            self.class_path = Some(OsStr::from_bytes(path).to_owned());
        } else if bytes == b"-XshowSettings" || bytes.starts_with(b"-XshowSettings:") {
            self.request.settings = Some(option);
        } else if let [b'-', b'm', b's' | b'x', b'0'..=b'9', ..]
        | [b'-', b's', b's', b'0'..=b'9', ..]
        | [b'-', b'o', b's', b's', b'0'..=b'9', ..] = bytes
        {
            // The spellings of JDK 1.1, such as -mx1g, live on in scripts.
            self.options.push([OsStr::new("-X"), OsStr::from_bytes(&bytes[1..])].join(OsStr::new("")));
        } else {
            self.options.push(option);
        }
    }

    fn run(mut self, name: OsString, words: Words) -> Command {
        if self.mode.is_none() {
            self.class_path.get_or_insert(".".into());
        }
        let is_source = || name.as_bytes().ends_with(b".java") && Path::new(&name).exists();
        let mode = self.mode.unwrap_or_else(|| if is_source() { Mode::Source } else { Mode::Class });
        match mode {
            Mode::Class => {}
            Mode::Jar => self.class_path = Some(name.clone()),
            Mode::Module => {
                let module = name.as_bytes().split(|&byte| byte == b'/').next().unwrap_or_default();
                self.options.push(assign("-Djdk.module.main", OsStr::from_bytes(module)));
            }
            Mode::Source => self.options.push("--add-modules=ALL-DEFAULT".into()),
        }
        let program = Program { mode, name, arguments: words.rest(), dry_run: self.dry_run };
        self.launch(Task::Run(program))
    }

    fn without_program(self) -> Result<Command, LaunchError> {
        match (&self.task, self.mode) {
            (None, Some(Mode::Jar)) => {
                Err(LaunchError::MissingValue { option: "-jar".into(), needs: "jar file specification" })
            }
            (None, _) if self.request == Request::default() => {
                // A bad option is the likelier mistake, and says more than the help does.
                crate::options::Options::parse(self.options, false)?;
                Ok(Command::Help(Stream::Error, 1))
            }
            _ => Ok(self.launch(Task::Nothing)),
        }
    }

    fn launch(mut self, task: Task) -> Command {
        if let Some(path) = self.class_path {
            self.options.push(assign("-Djava.class.path", path));
        }
        Command::Launch(self.options, Request { task: self.task.unwrap_or(task), ..self.request })
    }
}
