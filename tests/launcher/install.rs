//! What a newcomer meets: installing, help, completions and colour.

use std::fs;
use std::path::Path;

use crate::support::{Project, finish};

const TOOLS: [&str; 7] = ["run", "test", "link", "step", "trace", "home", "completions"];

#[test]
fn an_installed_copy_can_be_moved_and_removed() {
    let project = Project::new();
    let built = Path::new(env!("CARGO_BIN_EXE_sunda")).parent().unwrap().to_str().unwrap();
    let install = |from, to| {
        finish(project.command(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/install").into()).args([from, to]))
            .success()
    };
    install(built, "first");
    fs::rename(project.path("first"), project.path("my café")).unwrap();
    let make_home = || finish(project.command(project.path("my café/bin/sunda")).args(["home", "jdk"]));
    assert_eq!(make_home().stderr, "");
    assert!(project.path("jdk/lib/server/libjvm.so").is_file());
    assert!(finish(project.command(project.path("jdk/bin/java")).arg("--version")).success().contains("Sunda"));

    fs::remove_file(project.path("my café/lib/sunda/libjvm.so")).unwrap();
    assert!(make_home().stderr.contains("use `make install`"));
    assert!(!project.path("jdk/lib/server/libjvm.so").exists());

    install("--remove", "my café");
    let mut left = walkdir::WalkDir::new(project.path("my café")).into_iter().flatten();
    assert!(left.all(|entry| entry.file_type().is_dir()));
}

#[test]
fn each_tool_has_help_with_an_example() {
    let project = Project::new();
    let overview = project.launch("--help").success();
    for tool in TOOLS {
        let help = project.launch(&format!("{tool} --help")).success();
        let name = format!("sunda {tool} ");
        assert!(overview.contains(&name) && help.split_once("Example").unwrap().1.contains(&name), "{help}");
    }
}

#[test]
fn bash_completes_tools_and_their_options() {
    let project = Project::new();
    project.write("complete", project.launch("completions bash").success());
    let complete = |words: &str| {
        let line = format!(
            r#". ./complete; COMP_WORDS=(sunda {words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
               _sunda sunda "${{COMP_WORDS[-1]}}" "${{COMP_WORDS[-2]}}"; echo "${{COMPREPLY[@]}}""#
        );
        finish(project.command("bash".into()).args(["-c", &line])).success()
    };
    assert_eq!([complete("tr"), complete("test --ju")], ["trace\n", "--junit-xml\n"]);
    assert!(TOOLS.iter().all(|tool| complete("''").contains(tool)));
}

#[test]
fn colour_follows_the_terminal_and_no_color() {
    let project = Project::new();
    project.compile("Main", "class Main { native void f(); }").write("libnone.so", "");
    let sunda = env!("CARGO_BIN_EXE_sunda");
    for tool in ["link . libnone.so", "link --help"] {
        let on_terminal = |settings: &str| {
            let line = format!("TERM=xterm {settings} '{sunda}' {tool}");
            finish(project.command("script".into()).env_remove("CLICOLOR").args(["-qc", &line, "/dev/null"])).stdout
        };
        let outputs = [on_terminal(""), on_terminal("NO_COLOR=1"), project.launch(tool).stdout];
        assert!(outputs.iter().all(|output| output.contains("link")), "{outputs:?}");
        assert_eq!(outputs.map(|output| output.contains('\x1b')), [true, false, false], "{tool}");
    }
}
