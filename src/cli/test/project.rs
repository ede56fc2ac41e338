//! The project under test: the paths on the command line, once they are built.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use super::arguments::{Arguments, Sanitizer};
use super::frameworks;
use crate::classfile::ClassFile;
use crate::cli::java::{self, Command};
use crate::cli::words::Words;
use crate::cli::{LaunchError, run, say};
use crate::jdk::{self, Jdk};
use crate::options::{CheckOptions, Options};
use crate::testing::build::{Build, Language};
use crate::vm::Stream;

pub struct Project {
    pub jdk: Jdk,
    /// The jars and folders that hold the tests.
    pub roots: Vec<PathBuf>,
    /// The roots, followed by their dependencies.
    pub class_path: Vec<PathBuf>,
    pub library_path: Vec<PathBuf>,
    pub vm_options: Vec<OsString>,
    pub check: CheckOptions,
    /// Whether options bring classes that are not on the class path.
    pub has_other_classes: bool,
}

#[derive(Default)]
struct Inputs {
    build: Build,
    roots: Vec<PathBuf>,
    libraries: Vec<PathBuf>,
}

impl Project {
    pub fn build(arguments: &Arguments) -> Result<Project, LaunchError> {
        let mut vm_options = [&["-Xcheck:jni".into(), "-ea".into()], &arguments.vm_options[..]].concat();
        let words = vm_options.iter().cloned().chain(["Main".into()]).collect();
        let Command::Launch(words, _) = java::parse(Words::new(None, words)?, None)? else {
            return Err(LaunchError::Usage("-X alone is not an option of sunda test"));
        };
        let options = Options::parse(words, false)?;
        let jdk = Jdk::find(options.property("java.home"))?;

        let mut inputs = Inputs::default();
        arguments.paths.iter().try_for_each(|path| inputs.add(path))?;
        let Inputs { mut build, mut roots, libraries } = inputs;
        let named = if arguments.class_path.is_empty() {
            &Vec::from_iter(env::var_os("CLASSPATH"))
        } else {
            &arguments.class_path
        };
        let used = named.iter().flat_map(|path| env::split_paths(&jdk::expand_wildcards(path)).collect::<Vec<_>>());
        let used: Vec<_> = used.filter(|entry| !entry.as_os_str().is_empty()).collect();
        build.class_path = [&roots[..], &used, &tests_first(resources_of(&build.java))].concat();
        if build.java.is_empty() && roots.is_empty() {
            roots.extend(used.into_iter().filter(|entry| entry.is_dir()));
        }
        build.class_path.extend(frameworks::for_sources(&build.java, &build.class_path));
        build.javac_flags = run::javac_flags(&options, &jdk);
        build.c_flags = arguments.c_flags.clone();
        build.c_flags.extend(arguments.sanitize.iter().flat_map(|sanitizer| sanitizer.c_flags()).map(OsString::from));
        let built = build.run(&jdk)?;
        say(Stream::Error, &built.warnings);
        for sanitizer in &arguments.sanitize {
            for library in libraries.iter().filter(|library| !sanitizer.is_built_into(library)) {
                let (library, [flag, _]) = (library.display(), sanitizer.c_flags());
                say(
                    Stream::Error,
                    format!("warning: {library} was built without {flag}, so its code is not checked\n"),
                );
            }
        }

        let usual = options.property("java.library.path").map_or_else(jdk::default_library_path, ToOwned::to_owned);
        vm_options.extend(run::native_access(&jdk, &vm_options));
        Ok(Project {
            jdk,
            roots: built.classes.iter().cloned().chain(roots).collect(),
            class_path: built.classes.into_iter().chain(build.class_path).collect(),
            library_path: built
                .library_folders
                .into_iter()
                .chain(libraries.iter().filter_map(|library| library.parent().map(Path::to_owned)))
                .chain(env::split_paths(&usual))
                .collect(),
            vm_options,
            has_other_classes: options.arguments.iter().any(|option| {
                let starts = ["--module-path", "--upgrade-module-path", "--patch-module", "-Xbootclasspath"];
                starts.iter().any(|start| option.as_encoded_bytes().starts_with(start.as_bytes()))
            }),
            check: options.check,
        })
    }
}

impl Sanitizer {
    fn is_built_into(self, library: &Path) -> bool {
        let prefix = match self {
            Sanitizer::Address => "__asan_",
            Sanitizer::Undefined => "__ubsan_",
        };
        fs::read(library).is_ok_and(|bytes| memchr::memmem::find(&bytes, prefix.as_bytes()).is_some())
    }

    fn c_flags(self) -> [&'static str; 2] {
        match self {
            Sanitizer::Address => ["-fsanitize=address", "-fno-omit-frame-pointer"],
            Sanitizer::Undefined => ["-fsanitize=undefined", "-fno-sanitize-recover=undefined"],
        }
    }
}

impl Inputs {
    /// Adds a file or a folder. A folder's compiled classes, jars and libraries count only if it has no sources of that
    /// kind.
    fn add(&mut self, path: &Path) -> Result<(), LaunchError> {
        let unreadable = |source| LaunchError::Unreadable { path: path.to_owned(), source };
        let files =
            if fs::metadata(path).map_err(unreadable)?.is_dir() { files_in(path) } else { Ok(vec![path.into()]) };
        let files = files.map_err(unreadable)?;
        let ending_in =
            |end: &'static str| files.iter().filter(move |file| file.extension().is_some_and(|it| it == end));
        let (java, native): (Vec<_>, Vec<_>) = files
            .iter()
            .filter(|file| Language::of(file).is_some())
            .partition(|file| Language::of(file) == Some(Language::Java));
        let is_classes = java.is_empty() && path.is_dir() && ending_in("class").next().is_some();
        let jars: Vec<_> = ending_in("jar").filter(|_| java.is_empty() && !is_classes).cloned().collect();
        let libraries: Vec<_> = ending_in("so").filter(|_| native.is_empty()).collect();
        if java.is_empty() && native.is_empty() && !is_classes && jars.is_empty() && libraries.is_empty() {
            return Err(LaunchError::NothingToTest(path.to_owned()));
        }
        self.roots.extend(jars);
        if is_classes {
            self.roots.extend(tests_first(roots_in(path, ending_in("class"))?));
        }
        for library in libraries {
            self.libraries.push(std::path::absolute(library).map_err(unreadable)?);
        }
        for (sources, files) in [(&mut self.build.java, java), (&mut self.build.native, native)] {
            // A file may be named both by itself and by its folder.
            let is_new = |file: &&PathBuf| !sources.contains(file);
            sources.append(&mut files.into_iter().filter(is_new).cloned().collect());
        }
        Ok(())
    }
}

/// The class path roots at or below `path`, such as `target/classes` for `target`.
fn roots_in<'a>(path: &Path, classes: impl Iterator<Item = &'a PathBuf>) -> Result<BTreeSet<PathBuf>, LaunchError> {
    let root_of = |file: &PathBuf| {
        let bytes = fs::read(file).ok()?;
        let depth = ClassFile::parse(&bytes, u16::MAX).ok()?.name().0.split(|&byte| byte == b'/').count();
        Some(std::path::absolute(file).ok()?.ancestors().nth(depth)?.to_owned())
    };
    let mut roots = BTreeSet::new();
    let top = std::path::absolute(path).unwrap_or_default();
    for root in classes.filter_map(root_of) {
        if root == top {
            return Ok([path.to_owned()].into());
        }
        roots.insert(root);
    }
    match roots.iter().find(|root| !root.starts_with(&top)) {
        Some(root) => Err(LaunchError::PackageFolder { path: path.to_owned(), root: root.clone() }),
        None => Ok(roots),
    }
}

/// Maven and Gradle keep the resources of `src/test/java` in `src/test/resources`.
fn resources_of(sources: &[PathBuf]) -> BTreeSet<PathBuf> {
    let folders = sources.iter().flat_map(|source| source.ancestors()).filter(|folder| folder.ends_with("java"));
    folders.map(|folder| folder.with_file_name("resources")).filter(|folder| folder.is_dir()).collect()
}

/// As in Maven and Gradle, a test's file hides the program's of the same name.
fn tests_first(folders: BTreeSet<PathBuf>) -> Vec<PathBuf> {
    let mut folders = Vec::from_iter(folders);
    folders.sort_by_key(|folder| ["main/resources", "classes", "main"].iter().any(|end| folder.ends_with(end)));
    folders
}

/// Hidden files are left out, and so are the trial programs that CMake writes.
fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let is_wanted = |entry: &walkdir::DirEntry| {
        entry.depth() == 0
            || !entry.file_name().as_encoded_bytes().starts_with(b".") && entry.file_name() != "CMakeFiles"
    };
    let entries = walkdir::WalkDir::new(folder).sort_by_file_name().into_iter().filter_entry(is_wanted);
    let paths = entries.map(|entry| Ok(entry?.into_path())).collect::<io::Result<Vec<_>>>()?;
    Ok(paths.into_iter().filter(|path| path.is_file()).collect())
}
