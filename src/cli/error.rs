//! Why the launcher did not start a VM. Where `java` has the same failure, the words are `java`'s.

use std::ffi::OsString;
use std::io;
use std::path::PathBuf;

use super::words::VARIABLE;
use crate::jdk::JdkError;
use crate::options::OptionError;
use crate::testing::build::BuildError;

#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    #[error("{} requires {needs}", option.display())]
    MissingValue { option: OsString, needs: &'static str },
    #[error("Option {0} is not allowed with --source")]
    WithSource(&'static str),
    #[error("Unmatched quote in environment variable {VARIABLE}")]
    UnmatchedQuote,
    #[error("Option {} is not allowed in environment variable {VARIABLE}", .0.display())]
    OptionInVariable(OsString),
    #[error("Cannot specify main class in environment variable {VARIABLE}")]
    MainInVariable,
    #[error("could not open `{}': {source}", path.display())]
    ArgumentFile { path: PathBuf, source: io::Error },
    #[error("Unable to access jarfile {}", .0.display())]
    MissingJar(PathBuf),
    #[error("Invalid or corrupt jarfile {}", .0.display())]
    CorruptJar(PathBuf),
    #[error("{0}")]
    Usage(&'static str),
    #[error("{} is not a .java, .c or .cpp file; the program's arguments go after --", .0.display())]
    NotASource(PathBuf),
    #[error("no class in these files has a main method")]
    NoMain,
    #[error("{} have a main method, and none is named after its file", .0.join(" and "))]
    SeveralMains(Vec<String>),
    #[error("{} is not empty, and was not made by sunda home", .0.display())]
    HomeOccupied(PathBuf),
    #[error("cannot make {}: {source}", path.display())]
    Home { path: PathBuf, source: io::Error },
    #[error("cannot read {}: {source}", path.display())]
    Unreadable { path: PathBuf, source: io::Error },
    #[error("no class in {} has a native method", .0.display())]
    NoNatives(PathBuf),
    #[error("cannot write {}: {source}", path.display())]
    Unwritable { path: PathBuf, source: io::Error },
    #[error("{} is no source file, jar or library, and no folder with those or with classes", .0.display())]
    NothingToTest(PathBuf),
    #[error("{} is the folder of a package; name {}, and choose tests with --filter", path.display(), root.display())]
    PackageFolder { path: PathBuf, root: PathBuf },
    #[error("the folder {} has no .so file", .0.display())]
    NoLibraries(PathBuf),
    #[error("no test class has {0:?} in its name; --list names them")]
    NoSuchTest(String),
    #[error("no test ran for the filter {0}; its METHOD has to be a method's whole name")]
    NoSuchMethod(String),
    #[error("the tests need {0} on the class path, of the same release as the rest of JUnit")]
    NoJUnit(&'static str),
    #[error("the C compiler has no libasan.so; install GCC's, or set CC")]
    NoSanitizer,
    #[error("cannot run {test}: {source}")]
    Spawn { test: String, source: io::Error },
    #[error(transparent)]
    Option(#[from] OptionError),
    #[error(transparent)]
    Jdk(#[from] JdkError),
    #[error(transparent)]
    Build(#[from] BuildError),
}
