//! `sunda run [OPTIONS] FILES [-- ARGS]`: build Java and C sources, and run the round trip.

use std::env;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use super::java::{self, Command};
use super::words::{Word, Words};
use super::{LaunchError, launch, say, with_variable};
use crate::jdk::{self, Jdk};
use crate::options::Options;
use crate::testing::build::{Build, Built, Language};
use crate::vm::{Mode, Program, Stream, Task};

const HELP: &str = include_str!("run_help.txt");
const USAGE: LaunchError = LaunchError::Usage("sunda run needs a Java file, as in: sunda run Main.java native.c");

pub fn run(arguments: &[OsString]) -> Result<i32, LaunchError> {
    let mut halves = arguments.splitn(2, |word| word == "--");
    let (ours, arguments) = (halves.next().unwrap_or_default(), halves.next().unwrap_or_default());
    let (mut build, mut options) = partition_words(ours)?;

    // The main class is known only after the build, which needs the options. Until then a name stands in for it.
    options.push("Main".into());
    let class_path = env::var_os("CLASSPATH").unwrap_or_default();
    let (mut options, mut request) = match java::parse(with_variable(options)?, Some(class_path))? {
        Command::Launch(options, request) => (options, request),
        Command::Help(..) | Command::FullVersion(_) => {
            say(Stream::Output, HELP);
            return Ok(0);
        }
    };
    let Task::Run(program @ Program { mode: Mode::Class, .. }) = &mut request.task else {
        return Err(LaunchError::Usage(
            "sunda run builds source files and runs them, so it takes no --source, -jar, -m or -version",
        ));
    };
    options.insert(0, "-Xcheck:jni".into());
    if build.java.is_empty() {
        return Err(USAGE);
    }
    let named_home = options.iter().rev().find_map(|option| option.as_bytes().strip_prefix(b"-Djava.home="));
    let jdk = Jdk::find(named_home.map(OsStr::from_bytes))?;
    options.extend(native_access(&jdk, &options));
    let mut options = crate::settings::read_options(options, false)?;

    let class_path = env::split_paths(options.property("java.class.path").unwrap_or_default());
    build.class_path = class_path.filter(|entry| !entry.as_os_str().is_empty()).collect();
    build.javac_flags = javac_flags(&options, &jdk);
    let built = build.run(&jdk)?;
    say(Stream::Error, &built.warnings);

    program.name = main_class(&build, &built)?.into();
    program.arguments = arguments.to_vec();
    let join = |entries: Vec<&OsStr>| entries.join(OsStr::new(":"));
    let class_path = join(built.classes.iter().chain(&build.class_path).map(|path| path.as_os_str()).collect());
    options.set_property("java.class.path", class_path);
    let usual = options.property("java.library.path").map_or_else(jdk::default_library_path, OsStr::to_owned);
    let library_path = join(built.library_folders.iter().map(|path| path.as_os_str()).chain([&*usual]).collect());
    options.set_property("java.library.path", library_path);
    launch(options, request)
}

/// The Java files of a command line that starts with a source file. Empty if it is really `java`'s source-file mode,
/// with arguments for the program.
pub fn java_files(arguments: &[OsString]) -> Result<Vec<PathBuf>, LaunchError> {
    let ours = arguments.split(|word| word == "--").next().unwrap_or_default();
    let is_native = |word: &OsString| matches!(Language::of(Path::new(word)), Some(Language::C | Language::Cpp));
    match partition_words(ours) {
        Ok((build, _)) => Ok(build.java),
        Err(error) if ours.iter().any(is_native) => Err(error),
        Err(_) => Ok(Vec::new()),
    }
}

/// Whether `word` is an option of the C compiler's whose value is the next word.
pub fn takes_value(word: &OsStr) -> bool {
    matches!(word.as_bytes(), b"-l" | b"-L" | b"-I")
}

/// The sources and C flags, and the words that are left for the launcher.
fn partition_words(words: &[OsString]) -> Result<(Build, Vec<OsString>), LaunchError> {
    let mut build = Build::default();
    let mut options = Vec::new();
    let mut words = Words::new(None, words.to_vec())?;
    while let Some(Word { text: word, .. }) = words.next()? {
        words.open_files &= word != "--disable-@files";
        match word.as_bytes() {
            [b'-', b'l' | b'L' | b'I', ..] => {
                let value = if takes_value(&word) { words.next()?.map(|value| value.text) } else { None };
                build.c_flags.extend([word].into_iter().chain(value));
            }
            [b'-', ..] => options.extend(java::with_value(word, || words.next_escaped())?),
            _ => match Language::of(Path::new(&word)) {
                Some(Language::Java) => build.java.push(word.into()),
                Some(Language::C | Language::Cpp) => build.native.push(word.into()),
                None => return Err(LaunchError::NotASource(word.into())),
            },
        }
    }
    Ok((build, options))
}

/// The VM options that the compiler needs too.
pub fn javac_flags(options: &Options, jdk: &Jdk) -> Vec<OsString> {
    let shared = ["--add-modules=", "--add-exports=", "--module-path="];
    let is_shared = |option: &&OsString| shared.iter().any(|name| option.as_bytes().starts_with(name.as_bytes()));
    let mut flags: Vec<_> = options.arguments.iter().filter(is_shared).cloned().collect();
    if options.enable_preview {
        flags.extend(["--enable-preview".into(), format!("--source={}", jdk.release.feature()).into()]);
    }
    flags
}

/// Of the classes with a `main`: the first that is named after a source file, else the only one.
fn main_class(build: &Build, built: &Built) -> Result<String, LaunchError> {
    let mut mains = built.main_classes()?;
    let named_after =
        |file: &Path| mains.iter().find(|class| class.rsplit('.').next().map(OsStr::new) == file.file_stem());
    match build.java.iter().find_map(|file| named_after(file)) {
        Some(class) => Ok(class.clone()),
        None if mains.len() > 1 => Err(LaunchError::SeveralMains(mains)),
        None => mains.pop().ok_or(LaunchError::NoMain),
    }
}

/// The option that lets the class path call native code, unless the user has set `--illegal-native-access`.
pub fn native_access(jdk: &Jdk, options: &[OsString]) -> Option<OsString> {
    let is_decided = options.iter().any(|option| option.as_bytes().starts_with(b"--illegal-native-access"));
    (jdk.release.restricts_jni() && !is_decided).then(|| "--enable-native-access=ALL-UNNAMED".into())
}
