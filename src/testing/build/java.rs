//! The Java step of a build.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::cache::{Cache, Recipe};
use super::{Build, BuildError, at, files_under, locate, run_compiler};
use crate::jdk::Jdk;

pub const CLASSES: &str = "classes";
pub const HEADERS: &str = "headers";

/// The `-J` options suit a run of under a second. An empty source path keeps `javac` to the files that it is given.
const FLAGS: &str = "-J-XX:+UseSerialGC -J-XX:TieredStopAtLevel=1 -g -encoding UTF-8 -proc:none --source-path=";

/// Compiles the Java files, and returns the folder that holds [`CLASSES`] and [`HEADERS`].
pub fn compile(build: &Build, cache: &Cache, jdk: &Jdk, warnings: &mut String) -> Result<PathBuf, BuildError> {
    let javac = jdk.home.join("bin/javac");
    let sources = build.java.iter().map(|source| locate(source)).collect::<Result<Vec<_>, _>>()?;
    let mut recipe = Recipe::default();
    recipe.add(FLAGS).add_stamp(jdk.image.path()).add_all(&sources).add_all(&build.javac_flags);
    let module_paths = build.javac_flags.iter().filter_map(|flag| flag.as_bytes().strip_prefix(b"--module-path="));
    let modules = module_paths.flat_map(|path| env::split_paths(OsStr::from_bytes(path)));
    for entry in build.class_path.iter().cloned().chain(modules) {
        let is_code =
            |file: &PathBuf| *file == entry || file.extension().is_some_and(|end| end == "class" || end == "jar");
        for file in files_under(&entry).filter(is_code) {
            recipe.add_stamp(&std::path::absolute(&file).map_err(at(&file))?);
        }
    }
    cache.output(&recipe, |output| {
        let (classes, headers) = (output.join(CLASSES), output.join(HEADERS));
        [&classes, &headers].into_iter().try_for_each(|folder| fs::create_dir(folder).map_err(at(folder)))?;
        let class_path: Vec<_> = [&classes].into_iter().chain(&build.class_path).map(|path| path.as_os_str()).collect();
        let copies = tempfile::tempdir().map_err(at(&env::temp_dir()))?;
        let mut command = Command::new(&javac);
        command.args(FLAGS.split(' ')).arg("-d").arg(&classes).arg("-h").arg(&headers);
        command.arg("-cp").arg(class_path.join(OsStr::new(":"))).args(&build.javac_flags);
        let mut files = Vec::new();
        // Skip `module-info.java`, since the classes run on the class path.
        for (index, source) in build.java.iter().filter(|file| !file.ends_with("module-info.java")).enumerate() {
            files.push((without_byte_order_mark(source, &copies.path().join(index.to_string()))?, source));
        }
        command.args(files.iter().map(|(given, _)| given));
        // These are meant for Sunda, and `javac` runs on the JDK's own VM.
        command.env_remove("JAVA_TOOL_OPTIONS").env_remove("_JAVA_OPTIONS").env_remove("JDK_JAVAC_OPTIONS");
        let names: Vec<_> = build.java.iter().map(|source| source.display().to_string()).collect();
        let mut outcome =
            run_compiler(&mut command, names.join(", "), "compiling Java needs a full JDK, not only a runtime");
        if let Ok(message) | Err(BuildError::Compile { message, .. }) = &mut outcome {
            for (copy, source) in files.iter().filter(|(given, source)| given != *source) {
                *message = message.replace(&*copy.to_string_lossy(), &source.to_string_lossy());
            }
        }
        *warnings += &outcome?;
        Ok(sources.clone())
    })
}

/// `javac` rejects a byte order mark, which some editors save. Such a file is copied to `folder` without it.
fn without_byte_order_mark(source: &Path, folder: &Path) -> Result<PathBuf, BuildError> {
    let text = fs::read(source).map_err(at(source))?;
    let Some(text) = text.strip_prefix("\u{feff}".as_bytes()) else { return Ok(source.to_owned()) };
    let copy = folder.join(source.file_name().unwrap_or_default());
    fs::create_dir(folder).and_then(|()| fs::write(&copy, text)).map_err(at(&copy))?;
    Ok(copy)
}
