//! `sunda link JAR_OR_DIR LIB...`: compare `native` methods with libraries, without running either.

use std::collections::BTreeSet;
use std::io::stdout;
use std::path::{Path, PathBuf};

use super::{LaunchError, classes, counted, say};
use crate::classfile::Access;
use crate::jdk::Jdk;
use crate::link::{self, NativeMethod, Severity};
use crate::log::colour;
use crate::vm::Stream;

/// Compares native methods with libraries, without running either. Ends with status 1 on a definite fault.
#[derive(clap::Parser)]
#[command(name = "sunda link", after_help = "Example:\n  sunda link target/classes build/libcodec.so")]
pub struct Arguments {
    /// A jar, or a folder of classes or of jars; or several, separated by colons
    #[arg(value_name = "JAR_OR_DIR")]
    classes: PathBuf,
    /// Shared libraries, or folders that hold them. Prototypes are compared if they were built with -g
    #[arg(value_name = "LIB", required = true)]
    libraries: Vec<PathBuf>,
}

pub fn run(arguments: Arguments) -> Result<i32, LaunchError> {
    let Arguments { classes, libraries } = arguments;
    let entries: Vec<_> =
        if classes.exists() { vec![classes.clone()] } else { std::env::split_paths(&classes).collect() };
    let mut methods = BTreeSet::new();
    let jars: Vec<_> = entries.iter().flat_map(|entry| files_in(entry, "jar")).collect();
    for entry in entries.iter().chain(&jars) {
        classes::for_each(entry, |class, bytes| {
            let natives = class.methods.iter().filter(|method| method.access.contains(Access::NATIVE));
            methods.extend(natives.map(|method| NativeMethod {
                class: class.name().0.to_vec(),
                name: class.pool.utf8(method.name).0.to_vec(),
                descriptor: class.pool.utf8(method.descriptor).0.to_vec(),
                is_static: method.access.contains(Access::STATIC),
                uses_jna: !class.name().starts_with("com/sun/jna/")
                    && memchr::memmem::find(bytes, b"com/sun/jna/Native").is_some(),
            }));
        })?;
    }
    if methods.is_empty() {
        return Err(LaunchError::NoNatives(classes));
    }
    let libraries: Vec<_> = libraries.iter().map(|path| libraries_at(path)).collect::<Result<Vec<_>, _>>()?.concat();
    let home = Jdk::find(None).ok().map(|jdk| jdk.home);
    let audit = link::audit(&methods, &libraries, home.as_deref());

    for finding in &audit.findings {
        say(Stream::Output, colour::label(&stdout(), &format!("{finding}\n")));
    }
    let count = |level| audit.findings.iter().filter(|finding| finding.level == level).count();
    let hint = if audit.compared < audit.linked { " (that needs -g)" } else { "" };
    let summary = format!(
        "{}: {} with a function, {} with its prototype compared{hint}; {}, {}\n",
        counted(methods.len(), "native method"),
        audit.linked,
        audit.compared,
        counted(count(Severity::Error), "error"),
        counted(count(Severity::Warning), "warning"),
    );
    say(Stream::Output, summary);
    Ok((count(Severity::Error) > 0).into())
}

/// The libraries in a folder, or else the path itself.
fn libraries_at(path: &Path) -> Result<Vec<PathBuf>, LaunchError> {
    if !path.is_dir() {
        return Ok(vec![path.to_owned()]);
    }
    let found = files_in(path, "so");
    if found.is_empty() { Err(LaunchError::NoLibraries(path.to_owned())) } else { Ok(found) }
}

fn files_in(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let files = std::fs::read_dir(folder).into_iter().flatten().flatten().map(|file| file.path());
    let mut found: Vec<_> = files.filter(|file| file.extension().is_some_and(|end| end == extension)).collect();
    found.sort();
    found
}
