//! A case's compiled files. They are kept under a hash of all that goes into them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use walkdir::WalkDir;

use super::{Case, ROOT, excerpt};
use crate::support::{Jdk, command, content_name, finish, kept};

const SECONDS: u32 = 600;
const DEBIAN_JNI: &str = "/usr/lib/x86_64-linux-gnu/jni:/usr/lib/jni";

/// Starts every script.
const PRELUDE: &str = r#"
ulimit -c 0
jni_flags=(-g -O1 -pthread -Wall -Wextra -Werror -Wno-unused-parameter
           -I"$COMMON" -I"$JAVA_HOME/include" -I"$JAVA_HOME/include/linux")
jni_cc() { cc "${jni_flags[@]}" "$@"; }
"#;

/// Their arguments are the case's `javac` and `cflags`.
const COMPILE_JAVA: &str = r#"
mkdir classes
shopt -s nullglob
sources=("$CASE"/*.java)
(( ${#sources[@]} == 0 )) || "$JAVAC" -J-XX:+UseSerialGC -J-XX:TieredStopAtLevel=1 \
    -g -encoding UTF-8 -proc:none -d classes -cp "$CP" -sourcepath "$COMMON" "$@" "${sources[@]}"
"#;
const COMPILE_C: &str = r#"
mkdir libs
shopt -s nullglob
for file in "$CASE"/*.c; do jni_cc -shared -fPIC "$file" -o "libs/lib$(basename "$file" .c).so" "$@"; done
for file in "$CASE"/*.cpp; do
    c++ "${jni_flags[@]}" -shared -fPIC "$file" -o "libs/lib$(basename "$file" .cpp).so" "$@"
done
"#;

pub struct Built<'a> {
    case: &'a Case,
    pub jdk: &'a Jdk,
    folder: PathBuf,
    jars: Vec<PathBuf>,
}

impl<'a> Built<'a> {
    pub fn new(case: &'a Case, jdk: &'a Jdk) -> Result<Built<'a>, String> {
        let jars: Vec<PathBuf> = case.spec.jars.iter().map(|jar| format!("/usr/share/java/{jar}.jar").into()).collect();
        let files = [&case.folder, &common()].map(WalkDir::new).into_iter().flat_map(WalkDir::sort_by_file_name);
        let sources: Vec<_> =
            files.map(|file| file.unwrap().into_path()).map(|file| (fs::read(&file).ok(), file)).collect();
        let installed = jars.iter().cloned().chain([jdk.home.join("lib/modules")]);
        let stamps: Vec<_> =
            installed.map(|file| (file.metadata().and_then(|facts| facts.modified()).ok(), file)).collect();
        let name = content_name((sources, stamps, PRELUDE, COMPILE_JAVA, COMPILE_C));
        let built = Built { case, jdk, folder: kept("cases").join(name), jars };
        built.once("built", || built.compile().map(|()| String::new()))?;
        Ok(built)
    }

    fn compile(&self) -> Result<(), String> {
        let spec = &self.case.spec;
        // A build may have been cut short. It cannot be made elsewhere and moved, since some hold their own path.
        let _ = fs::remove_dir_all(&self.folder);
        fs::create_dir(&self.folder).unwrap();
        let own_step = spec.build.as_deref().map(|script| (script, &[][..]));
        let javac_flags = [&self.jdk.javac_flags()[..], &spec.javac].concat();
        for (script, arguments) in
            [(COMPILE_JAVA, &javac_flags[..]), (COMPILE_C, &spec.cflags)].into_iter().chain(own_step)
        {
            let outcome = finish(self.shell(script, SECONDS).args(arguments).current_dir(&self.folder));
            if outcome.status != 0 {
                let (packages, message) = (&spec.packages, excerpt(&outcome.stderr));
                return Err(format!(
                    "it does not build; the Debian packages that it needs are {packages:?}\n{message}"
                ));
            }
        }
        Ok(())
    }

    /// The text that `make` gave when it first succeeded for this build, in any thread or process.
    pub fn once(&self, what: &str, make: impl FnOnce() -> Result<String, String>) -> Result<String, String> {
        fs::create_dir_all(kept("cases")).unwrap();
        let lock = File::create(self.folder.with_extension("lock")).unwrap();
        lock.lock().unwrap();
        let (file, partial) = (self.folder.join(what), self.folder.join("partial"));
        fs::read_to_string(&file).or_else(|_| {
            let text = make()?;
            fs::write(&partial, &text).and_then(|()| fs::rename(&partial, &file)).unwrap();
            Ok(text)
        })
    }

    /// `bash` running a script of the case. Arguments that are added become `$1` and so on.
    pub fn shell(&self, script: &str, seconds: u32) -> Command {
        let class_path = std::env::join_paths([&self.folder.join("classes")].into_iter().chain(&self.jars)).unwrap();
        let mut shell = command("bash", self.jdk, seconds);
        shell.args(["-euo", "pipefail", "-c", &format!("{PRELUDE}{script}"), &self.case.name]);
        shell.env("CASE", &self.case.folder).env("COMMON", common()).env("BUILT", &self.folder).env("CP", class_path);
        shell.env("JAVAC", self.jdk.tool("javac"));
        shell.env("LIBPATH", format!("{}/libs:{DEBIAN_JNI}", self.folder.display()));
        shell
    }
}

fn common() -> PathBuf {
    Path::new(ROOT).join("common")
}
