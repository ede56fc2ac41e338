//! A case: reading its `case.toml`, running it, and judging the outcome. `tests/README.md` has the format.

mod build;

use std::fs;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use similar::TextDiff;

use crate::support::{Jdk, Outcome, Vm, finish};
use build::Built;

const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases");

#[derive(Clone)]
pub struct Case {
    /// `GROUP/NAME`.
    pub name: String,
    pub spec: Spec,
    folder: PathBuf,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spec {
    about: String,
    pub jdk: u16,
    pub slow: bool,
    packages: Vec<String>,
    jars: Vec<String>,
    javac: Vec<String>,
    cflags: Vec<String>,
    build: Option<String>,
    options: Vec<String>,
    main: Option<String>,
    args: Vec<String>,
    command: Option<String>,
    status: i32,
    timeout: Option<u32>,
    stderr: Vec<String>,
    finding: Option<String>,
}

impl Case {
    pub fn all() -> Vec<Case> {
        let files = walkdir::WalkDir::new(ROOT).min_depth(3).max_depth(3).into_iter().map(Result::unwrap);
        files.filter(|file| file.file_name() == "case.toml").map(|file| Case::read(file.path())).collect()
    }

    fn read(file: &Path) -> Case {
        let folder = file.parent().unwrap().to_owned();
        let name = folder.strip_prefix(ROOT).unwrap().display().to_string();
        let spec = toml::from_str(&fs::read_to_string(file).unwrap()).unwrap_or_else(|error| panic!("{name}: {error}"));
        Case { name, spec, folder }
    }

    /// Runs the case with more of Sunda's options, if any. The error says how it differed from the JDK's own VM.
    pub fn check(&self, jdk: &Jdk, option: Option<&str>) -> Result<(), String> {
        let built = Built::new(self, jdk)?;
        if let Some(label) = &self.spec.finding {
            return self.check_finding(&built, label, option);
        }
        let expected = self.expected_output(&built)?;
        let vm = jdk.under_test();
        let got = self.run(&built, &vm, option.filter(|_| vm.is_sunda));
        let fault = if got.status != self.spec.status {
            format!("status {}, expected {}", got.status, self.spec.status)
        } else if got.stdout != expected {
            "the output differs".to_owned()
        } else if got.stderr.contains("error[jni::") {
            "a finding in correct code".to_owned()
        } else if let Some(text) = self.spec.stderr.iter().find(|text| !got.stderr.contains(*text)) {
            format!("standard error lacks {text:?}")
        } else {
            return Ok(());
        };
        let diff = TextDiff::from_lines(&expected, &got.stdout).unified_diff().context_radius(1).to_string();
        let hint = if vm.libjvm.exists() { "" } else { "\nnote: there is no libjvm.so; `make test` builds it" };
        Err(format!("{fault}\n{}\n{}\n{}{hint}", self.spec.about, excerpt(&diff), excerpt(&got.stderr)))
    }

    /// The checker has to report `label` once, and nothing else. The JDK's own VM has no say.
    fn check_finding(&self, built: &Built, label: &str, option: Option<&str>) -> Result<(), String> {
        let vm = built.jdk.under_test();
        if !vm.is_sunda {
            return Ok(());
        }
        let (got, status) = (self.run(built, &vm, option), if label.starts_with("error") { 70 } else { 0 });
        let fault = if got.status != status {
            format!("status {}, expected {status}", got.status)
        } else if !got.stderr.contains(label) || got.stderr.matches("[jni::").count() != 1 {
            format!("expected one {label} and no other finding")
        } else if let Some(text) = self.spec.stderr.iter().find(|text| !got.stderr.contains(*text)) {
            format!("standard error lacks {text:?}")
        } else {
            return Ok(());
        };
        Err(format!("{fault}\n{}\n{}", self.spec.about, excerpt(&got.stderr)))
    }

    /// `expected.txt`, or else what the JDK's own VM prints, which is kept with the build.
    fn expected_output(&self, built: &Built) -> Result<String, String> {
        fs::read_to_string(self.folder.join("expected.txt")).or_else(|_| {
            built.once("reference-output", || match self.run(built, &built.jdk.reference(), None) {
                Outcome { status, stdout, .. } if status == self.spec.status && !stdout.is_empty() => Ok(stdout),
                Outcome { status, stderr, .. } => {
                    Err(format!("the JDK's own VM fails this case with status {status}\n{}", excerpt(&stderr)))
                }
            })
        })
    }

    fn run(&self, built: &Built, vm: &Vm, extra: Option<&str>) -> Outcome {
        const RUN_MAIN: &str = r#"exec $JAVA -Djava.library.path="$LIBPATH" -cp "$CP" "$@""#;
        let script = self.spec.command.as_deref().unwrap_or(RUN_MAIN);
        let mut shell = built.shell(script, self.spec.timeout.unwrap_or(60));
        shell.arg(self.spec.main.as_deref().unwrap_or("Main")).args(&self.spec.args);

        // Scripts split $JAVA at spaces, which the launcher's own path may have.
        let (scratch, links) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
        let launcher = links.path().join(vm.launcher.file_name().unwrap());
        std::os::unix::fs::symlink(&vm.launcher, &launcher).unwrap();
        let options =
            self.spec.options.iter().map(String::as_str).chain(extra.into_iter().flat_map(|extra| extra.split(' ')));
        let java: Vec<_> = [launcher.to_str().unwrap()].into_iter().chain(options).collect();
        if let Some(extra) = extra
            && !script.contains("$JAVA ")
        {
            // A host makes the VM itself.
            shell.env("JAVA_TOOL_OPTIONS", extra);
        }
        finish(shell.current_dir(&scratch).env("JAVA", java.join(" ")).env("LIBJVM", &vm.libjvm))
    }
}

/// The start and the end of a long text.
fn excerpt(text: &str) -> String {
    let mut lines: Vec<_> = text.lines().collect();
    if lines.len() > 50 {
        lines.splice(30..lines.len() - 15, ["..."]);
    }
    lines.join("\n")
}
