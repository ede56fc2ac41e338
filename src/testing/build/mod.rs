//! Builds fixtures: Java by the JDK's `javac`, and each `NAME.c` or `NAME.cpp` into `libNAME.so`.
//!
//! The Java files are one step and each library is another. A step whose inputs are unchanged runs no compiler.
#![forbid(unsafe_code)]

mod cache;
mod java;
mod native;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use crate::classfile::{ClassFile, Name};
use crate::jdk::Jdk;
pub use cache::Cache;
pub use native::runtime_library;

/// What to build. [`Cache::source`] makes a file of inline text.
#[derive(Clone, Debug, Default)]
pub struct Build {
    pub java: Vec<PathBuf>,
    /// C and C++ files. They can include the headers that `javac -h` writes for the Java files.
    pub native: Vec<PathBuf>,
    /// What the Java files are compiled against.
    pub class_path: Vec<PathBuf>,
    pub javac_flags: Vec<OsString>,
    /// They follow the source file, so `-l` works.
    pub c_flags: Vec<OsString>,
}

/// Folders in the cache, which never change once they are there.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Built {
    pub classes: Option<PathBuf>,
    /// One for each library.
    pub library_folders: Vec<PathBuf>,
    /// What the compilers that had to run said.
    pub warnings: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Java,
    C,
    Cpp,
}

/// Why a fixture was not built.
#[derive(Debug, thiserror::Error)]
pub enum BuildError {
    #[error("{what} did not compile\n{}", message.trim_end())]
    Compile { what: String, message: String },
    #[error("cannot run {}: {source}; {advice}", tool.display())]
    Tool { tool: OsString, source: io::Error, advice: &'static str },
    #[error("no C compiler: {0}")]
    NoCompiler(String),
    #[error("{} and {} would both become lib{name}.so", first.display(), second.display())]
    SameLibrary { first: PathBuf, second: PathBuf, name: String },
    #[error("no folder for the build cache: set XDG_CACHE_HOME to an absolute path without a colon")]
    NoCache,
    #[error("cannot keep builds in {}: {source}; set XDG_CACHE_HOME to another folder", path.display())]
    CacheUnusable { path: PathBuf, source: io::Error },
    #[error("the sources kept changing while they were compiled")]
    SourcesKeptChanging,
    #[error("{}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
}

impl Build {
    /// Builds in the user's cache.
    pub fn run(&self, jdk: &Jdk) -> Result<Built, BuildError> {
        self.run_in(&Cache::of_user()?, jdk)
    }

    pub fn run_in(&self, cache: &Cache, jdk: &Jdk) -> Result<Built, BuildError> {
        for (index, second) in self.native.iter().enumerate() {
            if let Some(first) = self.native[..index].iter().find(|first| first.file_stem() == second.file_stem()) {
                let name = first.file_stem().unwrap_or_default().display().to_string();
                return Err(BuildError::SameLibrary { first: first.clone(), second: second.clone(), name });
            }
        }
        if !self.native.is_empty() {
            cache.check_libraries_load()?;
        }
        let mut built = Built::default();
        let java = (!self.java.is_empty()).then(|| java::compile(self, cache, jdk, &mut built.warnings)).transpose()?;
        let headers = java.as_ref().map(|folder| folder.join(java::HEADERS));
        for source in &self.native {
            let folder = native::compile(source, &self.c_flags, headers.as_deref(), cache, jdk, &mut built.warnings)?;
            built.library_folders.push(folder);
        }
        built.classes = java.map(|folder| folder.join(java::CLASSES));
        Ok(built)
    }
}

impl Built {
    /// The binary names of the classes that declare a `main` method, sorted.
    pub fn main_classes(&self) -> Result<Vec<String>, BuildError> {
        let mut names = Vec::new();
        for file in self.classes.iter().flat_map(|folder| files_under(folder)) {
            let bytes = fs::read(&file).map_err(at(&file))?;
            let Ok(class) = ClassFile::parse(&bytes, u16::MAX) else { continue };
            if class.methods.iter().any(|method| class.pool.utf8(method.name) == Name::new("main")) {
                names.push(class.name().dotted());
            }
        }
        Ok(names)
    }
}

impl Language {
    /// By the file's extension.
    pub fn of(file: &Path) -> Option<Language> {
        match file.extension()?.to_str()? {
            "java" => Some(Language::Java),
            "c" => Some(Language::C),
            "cpp" | "cc" | "cxx" => Some(Language::Cpp),
            _ => None,
        }
    }
}

/// Runs a compiler, and returns its warnings.
fn run_compiler(command: &mut Command, what: String, advice: &'static str) -> Result<String, BuildError> {
    let output = command.stdin(Stdio::null()).output();
    let output = output.map_err(|source| BuildError::Tool { tool: command.get_program().into(), source, advice })?;
    let message = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    if output.status.success() { Ok(message) } else { Err(BuildError::Compile { what, message }) }
}

/// The files in a folder and below it, sorted; or the file itself.
fn files_under(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = walkdir::WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().flatten();
    entries.filter(|entry| entry.file_type().is_file()).map(walkdir::DirEntry::into_path)
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> BuildError {
    move |source| BuildError::File { path: path.to_owned(), source }
}

/// The absolute path of a source file, which must exist.
fn locate(source: &Path) -> Result<PathBuf, BuildError> {
    fs::metadata(source).and_then(|_| std::path::absolute(source)).map_err(at(source))
}
