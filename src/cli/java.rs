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
enum Own {
    ClassPath,
    Jar,
    Module,
    Source,
    /// A VM option whose value may be the next word: its long name.
    Valued(&'static str),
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
fn own_option(name: &str) -> Option<(Own, Option<&'static str>)> {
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
        "-cp" | "-classpath" | "--class-path" => (Own::ClassPath, Some("class path specification")),
        "-jar" => (Own::Jar, None),
        "-m" | "--module" => (Own::Module, Some("module name")),
        "--source" => (Own::Source, Some("source version")),
        "-p" | "--module-path" => (Own::Valued("--module-path"), PATH),
        "--upgrade-module-path" => (Own::Valued("--upgrade-module-path"), PATH),
        "--list-modules" => (Own::ListModules, None),
        "-d" | "--describe-module" => (Own::DescribeModule, Some("module name")),
        "--validate-modules" => (Own::ValidateModules, None),
        "--show-module-resolution" => (Own::Alias("-Djdk.module.showModuleResolution=true"), None),
        "-Xdiag" => (Own::Alias("-Dsun.java.launcher.diag=true"), None),
        "-noverify" => (Own::Alias("-Xverify:none"), None),
        "-verify" => (Own::Alias("-Xverify:all"), None),
        "-verifyremote" => (Own::Alias("-Xverify:remote"), None),
        "-debug" => (Own::Alias("-Xdebug"), None),
        "-noclassgc" => (Own::Alias("-Xnoclassgc"), None),
        "-verbosegc" => (Own::Alias("-verbose:gc"), None),
        "--dry-run" => (Own::DryRun, None),
        "--disable-@files" => (Own::DisableFiles, None),
        "-showversion" => (Own::ShowVersion(Stream::Error), None),
        "--show-version" => (Own::ShowVersion(Stream::Output), None),
        "-version" => (Own::Version(Stream::Error), None),
        "--version" => (Own::Version(Stream::Output), None),
        "-fullversion" => (Own::FullVersion(Stream::Error), None),
        "--full-version" | "-Xinternalversion" => (Own::FullVersion(Stream::Output), None),
        "-help" | "-h" | "-?" | "-X" => (Own::Help(Stream::Error), None),
        "--help" | "--help-extra" => (Own::Help(Stream::Output), None),
        _ => (Own::Valued(MODULE_OPTIONS.into_iter().find(|&one| one == name)?), Some("modules to be specified")),
    })
}

impl Own {
    /// Options that choose or replace the program belong on the command line.
    fn allowed_in_variable(self) -> bool {
        !matches!(self, Own::Jar | Own::Module | Own::DryRun | Own::Version(_) | Own::FullVersion(_) | Own::Help(_))
    }
}

/// Whether `word` is a launcher option whose value is the next word.
pub fn takes_value(word: &OsStr) -> bool {
    word.to_str().and_then(own_option).is_some_and(|(_, needs)| needs.is_some())
}

/// `option`, and if it takes a value, the `next` word.
pub fn with_value(
    option: OsString,
    next: impl FnOnce() -> Result<Option<OsString>, LaunchError>,
) -> Result<Vec<OsString>, LaunchError> {
    let Some(needs) = option.to_str().and_then(own_option).and_then(|(_, needs)| needs) else {
        return Ok(vec![option]);
    };
    match next()? {
        Some(value) => Ok(vec![option, value]),
        None => Err(LaunchError::MissingValue { option, needs }),
    }
}

/// Whether `word` chooses how the program is named, or changes how the words after it are read.
pub fn ends_options(word: &OsStr) -> bool {
    let own = own_option(split_long_option(word).0);
    matches!(own, Some((Own::Jar | Own::Module | Own::Source | Own::DisableFiles, _)))
}

/// Reads a command line. `class_path` is the variable `CLASSPATH`.
pub fn parse(mut words: Words, class_path: Option<OsString>) -> Result<Command, LaunchError> {
    let mut line = Line { class_path: class_path.map(|path| expand_wildcards(&path)), ..Line::default() };
    while let Some(word) = words.next()? {
        if !word.text.as_bytes().starts_with(b"-") {
            return if word.from_variable { Err(LaunchError::MainInVariable) } else { Ok(line.run(word.text, words)) };
        }
        let (name, attached) = split_long_option(&word.text);
        let Some((own, needs)) = own_option(name).filter(|(_, needs)| needs.is_some() || attached.is_none()) else {
            line.pass_on(word.text);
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
            .filter(|value| !value.is_empty() || matches!(own, Own::ClassPath))
            .ok_or(LaunchError::MissingValue { option: word.text, needs })?,
        };
        match own {
            Own::Jar if line.mode == Some(Mode::Source) => return Err(LaunchError::WithSource("-jar")),
            Own::Module if line.mode == Some(Mode::Source) => return Err(LaunchError::WithSource("--module")),
            Own::Jar => line.mode = Some(Mode::Jar),
            Own::Module => {
                line.mode = Some(Mode::Module);
                return Ok(line.run(value, words));
            }
            Own::Source => {
                line.mode = Some(Mode::Source);
                line.options.push(assign("-Djdk.internal.javac.source", value));
            }
            Own::ClassPath => line.class_path = Some(expand_wildcards(&value)),
            Own::Valued(name) => line.options.push(assign(name, value)),
            Own::Alias(option) => line.options.push(option.into()),
            Own::ListModules => line.task = Some(Task::ListModules),
            Own::DescribeModule => line.task = Some(Task::DescribeModule(value)),
            Own::ValidateModules => {
                line.options.push("-Djdk.module.validation=true".into());
                line.task = Some(Task::Nothing);
            }
            Own::DryRun => line.dry_run = true,
            Own::DisableFiles => words.open_files = false,
            Own::ShowVersion(stream) => line.request.version = Some(stream),
            Own::Version(stream) => {
                line.request.version = Some(stream);
                return Ok(line.launch(Task::Nothing));
            }
            Own::FullVersion(stream) => return Ok(Command::FullVersion(stream)),
            Own::Help(stream) => return Ok(Command::Help(stream, 0)),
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
struct Line {
    options: Vec<OsString>,
    class_path: Option<OsString>,
    mode: Option<Mode>,
    dry_run: bool,
    /// What to do instead of running a program.
    task: Option<Task>,
    request: Request,
}

impl Line {
    fn pass_on(&mut self, option: OsString) {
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
