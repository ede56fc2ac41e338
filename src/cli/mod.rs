//! The launcher, which takes `java`'s command line, and its tools. `docs/options.md` is the user's view.
//!
//! The launcher spawns no thread before it starts the VM, so the VM finds the process single-threaded.
#![forbid(unsafe_code)]

pub mod argument_file;
mod classes;
mod completions;
mod error;
mod home;
mod inspect;
mod jar;
pub mod java;
mod link;
mod run;
mod step;
mod test;
#[cfg(test)]
mod tests;
mod trace;
pub mod words;

use std::env;
use std::ffi::OsString;
use std::io::{Write, stderr, stdout};
use std::path::{Path, PathBuf};

use clap::builder::{PathBufValueParser, TypedValueParser};

use crate::inspector::Output;
use crate::jdk::Jdk;
use crate::options::{OptionError, Options};
use crate::settings::read_options;
use crate::testing::build::Language;
use crate::vm::{self, Mode, Request, Stream, Task};
use error::LaunchError;
use java::Command;
use words::Words;

/// The variable that holds what `sunda test` has put at the start of `LD_PRELOAD`. Of the processes that a test starts,
/// only Sunda's own should preload that.
pub const SANITIZERS: &str = "SUNDA_SANITIZERS";

const HELP: &str = include_str!("help.txt");

/// Runs a command line, the program's own name included, and returns the exit status.
pub fn main(mut arguments: Vec<OsString>) -> i32 {
    // The `java` of a `sunda home` folder is only `java`, and must run a class named `run`.
    let program = if arguments.is_empty() { OsString::new() } else { arguments.remove(0) };
    let is_java = Path::new(&program).ends_with("java");
    let outcome = match arguments.split_first() {
        Some((tool, rest)) if tool == "run" && !is_java => run::run(rest),
        Some((tool, _)) if tool == "home" && !is_java => with_arguments(arguments, home::make),
        Some((tool, _)) if tool == "completions" && !is_java => with_arguments(arguments, completions::run),
        Some((tool, _)) if tool == "link" && !is_java => with_arguments(arguments, link::run),
        Some((tool, _)) if tool == "test" && !is_java => test::run(arguments),
        Some((tool, _)) if tool == "step" && !is_java => with_arguments(arguments, step::run),
        Some((tool, _)) if tool == "trace" && !is_java => with_arguments(arguments, trace::run),
        _ => java(arguments),
    };
    outcome.unwrap_or_else(|error| {
        match error {
            LaunchError::Option(error @ OptionError::Initialization(_)) => say(Stream::Output, format!("{error}\n")),
            LaunchError::Option(error) => {
                say(Stream::Error, format!("{error}\nError: Could not create the Java Virtual Machine.\n"));
            }
            error => say(Stream::Error, format!("Error: {error}\n")),
        }
        1
    })
}

/// Runs a tool, or prints its help. `words` start with its name.
fn with_arguments<A: clap::Parser>(
    words: Vec<OsString>,
    tool: impl FnOnce(A) -> Result<i32, LaunchError>,
) -> Result<i32, LaunchError> {
    let name = std::iter::once(A::command().get_name().into());
    A::try_parse_from(name.chain(words.into_iter().skip(1))).map_or_else(
        |error| {
            let _ = error.print();
            Ok(error.exit_code())
        },
        tool,
    )
}

/// `JDK_JAVA_OPTIONS`, and then the arguments.
fn with_variable(arguments: Vec<OsString>) -> Result<Words, LaunchError> {
    let variable = env::var_os(words::VARIABLE);
    if let Some(text) = &variable {
        say(Stream::Error, format!("NOTE: Picked up {}: {}\n", words::VARIABLE, text.display()));
    }
    Words::new(variable.as_deref(), arguments)
}

fn java(arguments: Vec<OsString>) -> Result<i32, LaunchError> {
    match java::parse(with_variable(arguments)?, env::var_os("CLASSPATH"))? {
        Command::Help(stream, status) => {
            say(stream, HELP);
            Ok(status)
        }
        Command::FullVersion(stream) => {
            let version = Jdk::find(None)?.version;
            match stream {
                Stream::Output => say(stream, format!("openjdk {version}\n")),
                Stream::Error => say(stream, format!("openjdk full version \"{version}\"\n")),
            }
            Ok(0)
        }
        Command::Launch(options, request) => launch(read_options(options, false)?, request),
    }
}

/// Adds what depends on the JDK or on the files named, and starts the VM.
fn launch(mut options: Options, mut request: Request) -> Result<i32, LaunchError> {
    if options.check.is_on && crate::trace::is_on() {
        return Err(LaunchError::Usage("sunda step and sunda trace cannot run with -Xcheck:jni"));
    }
    options.set_property("sun.java.launcher", "SUN_STANDARD".into());
    if let Task::Run(program) = &mut request.task {
        match program.mode {
            Mode::Jar => jar::check_jar(Path::new(&program.name))?,
            Mode::Source => {
                options.set_property("sun.java.launcher.mode", "source".into());
                let launcher = Jdk::find(options.property("java.home"))?.release.source_launcher();
                program.arguments.insert(0, std::mem::replace(&mut program.name, launcher.into()));
            }
            Mode::Class | Mode::Module => {}
        }
        let mut command = program.name.clone();
        command.extend(program.arguments.iter().flat_map(|argument| [" ".as_ref(), argument.as_os_str()]));
        options.set_property("sun.java.command", command);
    }
    Ok(vm::launch(options, request))
}

/// Prints, unless the stream is closed.
fn say(stream: Stream, text: impl AsRef<str>) {
    let text = text.as_ref().as_bytes();
    let _ = match stream {
        Stream::Output => stdout().write_all(text),
        Stream::Error => stderr().write_all(text),
    };
}

/// Prints a command's main output. Unlike [`say`], it reports a failure to write.
fn print(text: &[u8]) -> Result<i32, LaunchError> {
    match stdout().write_all(text).and_then(|()| stdout().flush()) {
        Err(source) if Output::is_failure(&source) => {
            Err(LaunchError::Unwritable { path: "standard output".into(), source })
        }
        _ => Ok(0),
    }
}

/// Reads the name of a file to write. If that name was forgotten, the next word is probably one of the program's files.
fn output_path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(|path| {
        let is_code = |end| ["jar", "class", "so", "h", "hpp"].iter().any(|&it| end == it);
        match Language::of(&path).is_some() || path.extension().is_some_and(is_code) {
            _ if path.as_os_str().as_encoded_bytes().starts_with(b"-") => {
                Err("put the name of the file to write after this option")
            }
            true => Err("that would overwrite code; put the name of the file to write after this option"),
            false => Ok(path),
        }
    })
}

/// `1 test` or `2 tests`.
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// `-Dkey=value` or `--option=value`, from the part before the `=` and the part after it.
fn assign(name: impl Into<OsString>, value: impl AsRef<std::ffi::OsStr>) -> OsString {
    let mut option = name.into();
    option.extend(["=".as_ref(), value.as_ref()]);
    option
}
