//! The step of a build that makes one C or C++ file a shared library.

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::cache::{Cache, Recipe};
use super::{BuildError, Language, at, locate, run_compiler};
use crate::jdk::Jdk;

const TARGET: &str = "x86_64-unknown-linux-gnu";
/// Without probes, a large frame steps over a stack's guard page and into other memory.
const FLAGS: &str = "-shared -pthread -fstack-clash-protection -MMD -MT inputs";
/// The variables that choose the compiler and its flags, with the prefixes and suffixes that `cc` knows too.
const VARIABLES: [&str; 8] =
    ["CC", "CXX", "CFLAGS", "CXXFLAGS", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "LIBRARY_PATH"];

/// Compiles `NAME.c` or `NAME.cpp`, and returns the folder that holds `libNAME.so`.
pub fn compile(
    source: &Path,
    flags: &[OsString],
    headers: Option<&Path>,
    cache: &Cache,
    jdk: &Jdk,
    warnings: &mut String,
) -> Result<PathBuf, BuildError> {
    let mut recipe = Recipe::default();
    let located = locate(source)?;
    recipe.add(FLAGS).add(&located).add_all(flags).add_all(headers).add(&jdk.home).add(&jdk.version);
    let mut variables: Vec<_> =
        env::vars_os().filter(|(name, _)| name.to_str().is_some_and(affects_compiler)).collect();
    variables.sort();
    recipe.add_all(variables.iter().flat_map(|(name, value)| [name, value]));
    if !flags.is_empty() || !variables.is_empty() {
        // They may name folders relative to this one.
        recipe.add_all(env::current_dir());
    }
    let in_variables = variables.iter().flat_map(|(_, value)| value.as_bytes().split(u8::is_ascii_whitespace));
    let words: Vec<_> = flags.iter().map(OsString::as_os_str).chain(in_variables.map(OsStr::from_bytes)).collect();
    let folders = library_folders(&words);
    let searched =
        env::split_paths(&env::var_os("LIBRARY_PATH").unwrap_or_default()).chain(folders.clone()).collect::<Vec<_>>();
    let found = searched.iter().flat_map(fs::read_dir).flatten().flatten().map(|entry| entry.path());
    // Static archives are copied into the library, so a change to one makes the library stale.
    let is_copied = |file: &PathBuf| file.extension().is_some_and(|end| end == "a") && file.is_file();
    let named = words.iter().map(PathBuf::from).filter(|file| file.is_file());
    for file in found.filter(is_copied).chain(named).collect::<BTreeSet<_>>() {
        recipe.add_stamp(&file);
    }

    cache.output(&recipe, |output| {
        let mut library = OsString::from("lib");
        library.extend([source.file_stem().unwrap_or_default(), ".so".as_ref()]);
        let rule = output.join("inputs.d");
        let include = jdk.home.join("include");
        let mut command = compiler(source, output)?.to_command();
        command.args(FLAGS.split(' ')).arg("-MF").arg(&rule).arg("-o").arg(output.join(library));
        command.arg("-isystem").arg(&include).arg("-isystem").arg(include.join("linux"));
        command.args(headers.iter().flat_map(|folder| [Path::new("-I"), folder])).arg(&located).args(flags);
        // Add an rpath, so that a shared library that was found at link time is also found at load time.
        for folder in &folders {
            command.args(["-Xlinker", "-rpath", "-Xlinker"]).arg(folder);
        }
        let advice = "install a C and C++ compiler (Debian: build-essential), or set CC and CXX";
        *warnings += &run_compiler(&mut command, source.display().to_string(), advice)?;
        prerequisites(&fs::read(&rule).map_err(at(&rule))?).iter().map(|input| locate(input)).collect()
    })
}

/// The absolute paths of the folders that `-L` names.
fn library_folders(words: &[&OsStr]) -> Vec<PathBuf> {
    let named = words.iter().enumerate().filter_map(|(index, word)| match word.as_bytes().strip_prefix(b"-L")? {
        [] => words.get(index + 1).copied(),
        folder => Some(OsStr::from_bytes(folder)),
    });
    named.flat_map(std::path::absolute).collect()
}

/// A library that comes with the C compiler, such as `libasan.so`.
pub fn runtime_library(name: &str) -> Option<PathBuf> {
    let scratch = tempfile::tempdir().ok()?;
    let mut command = compiler(Path::new("a.c"), scratch.path()).ok()?.to_command();
    let answer = command.arg(format!("-print-file-name={name}")).output().ok()?.stdout;
    Some(PathBuf::from(OsString::from_vec(answer.trim_ascii_end().into()))).filter(|path| path.is_absolute())
}

fn affects_compiler(name: &str) -> bool {
    let name = name.trim_start_matches("HOST_").trim_end_matches(TARGET).trim_end_matches("x86_64_unknown_linux_gnu");
    VARIABLES.contains(&name.trim_end_matches('_'))
}

/// Outside a build script, `cc` has to be told what Cargo would say.
fn compiler(source: &Path, scratch: &Path) -> Result<cc::Tool, BuildError> {
    cc::Build::new()
        .cpp(Language::of(source) == Some(Language::Cpp))
        .target(TARGET)
        .host(TARGET)
        .out_dir(scratch)
        .opt_level(1)
        .debug(true)
        .pic(true)
        .warnings(true)
        .extra_warnings(false)
        .inherit_rustflags(false)
        .cargo_metadata(false)
        .cargo_warnings(false)
        .emit_rerun_if_env_changed(false)
        .try_get_compiler()
        .map_err(|error| BuildError::NoCompiler(error.to_string()))
}

/// The files after the colon of a `make` rule: the source, and the headers that are not the system's.
fn prerequisites(rule: &[u8]) -> Vec<PathBuf> {
    let mut bytes = rule.iter().copied().skip_while(|&byte| byte != b':').skip(1).peekable();
    let mut paths = vec![Vec::new()];
    while let Some(byte) = bytes.next() {
        let escaped = match byte {
            b'\\' => bytes.next_if(|next| b" #\n".contains(next)),
            b'$' => bytes.next_if_eq(&b'$'),
            _ => None,
        };
        match (escaped, byte) {
            (Some(b'\n'), _) | (None, b' ' | b'\n') => paths.push(Vec::new()),
            _ => {
                if let Some(path) = paths.last_mut() {
                    path.push(escaped.unwrap_or(byte));
                }
            }
        }
    }
    paths.into_iter().filter(|path| !path.is_empty()).map(|path| OsString::from_vec(path).into()).collect()
}
