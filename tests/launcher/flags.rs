//! Every flag of each JDK's HotSpot acts, is accepted, or is refused for a reason that the manual gives.

use std::collections::BTreeSet;

use crate::support::{Jdk, Project, finish, jdks, updates};

const MANUAL: &str = include_str!("../../docs/options.md");
const UNLOCK: [&str; 2] = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+UnlockExperimentalVMOptions"];

struct Flag {
    ty: String,
    name: String,
    value: String,
}

impl Flag {
    /// A line of `-XX:+PrintFlagsFinal`.
    fn parse(line: &str) -> Option<Flag> {
        let (declaration, rest) = line.split_once(" = ")?;
        let (ty, name) = declaration.trim().split_once(' ')?;
        Some(Flag { ty: ty.into(), name: name.into(), value: rest.split('{').next()?.trim().into() })
    }

    fn with(&self, value: &str) -> String {
        match (&*self.ty, value) {
            ("bool", "true") => format!("-XX:+{}", self.name),
            ("bool", _) => format!("-XX:-{}", self.name),
            _ => format!("-XX:{}={value}", self.name),
        }
    }

    /// The flag with a value that it does not have.
    fn changed(&self) -> String {
        match &*self.ty {
            "bool" => self.with(if self.value == "true" { "false" } else { "true" }),
            "ccstr" | "ccstrlist" => self.with("other"),
            _ => self.with(&self.value.parse().map_or(1, |number: u64| number.saturating_add(1)).to_string()),
        }
    }
}

fn hotspot_flags(jdk: &'static Jdk) -> Vec<Flag> {
    let project = Project::on(jdk);
    let mut java = project.command(jdk.reference().launcher);
    let table = finish(java.args(UNLOCK).args(["-Xms16m", "-Xmx256m", "-XX:+PrintFlagsFinal", "-version"])).success();
    let flags: Vec<_> = table.lines().filter_map(Flag::parse).collect();
    assert!(flags.len() > 800, "{table}");
    flags
}

#[test]
fn all_flags_are_taken_with_the_values_that_hotspot_has() {
    for jdk in jdks().iter().chain(updates()) {
        let flags = hotspot_flags(jdk).into_iter().filter(|flag| flag.name != "PrintFlagsFinal");
        let project = Project::on(jdk);
        // HotSpot's 0 stands for "not given" here, and a limit of 0 is one that both VMs would keep.
        let options = flags.map(|flag| flag.with(&flag.value)).filter(|option| option != "-XX:MaxDirectMemorySize=0");
        let outcome = finish(project.launcher().args(options).arg("--version"));
        assert_eq!((outcome.status, &*outcome.stderr), (0, ""), "JDK {}", jdk.feature);
    }
}

#[test]
fn a_changed_flag_is_taken_or_is_refused_in_the_manual() {
    let (_, refusals) = MANUAL.split_once("## Refused").unwrap();
    let listed: BTreeSet<_> = refusals.split(|c: char| !c.is_alphanumeric()).collect();
    let flags = jdks().iter().chain(updates()).flat_map(hotspot_flags);
    let mut options: BTreeSet<_> = flags.map(|flag| flag.changed()).collect();
    options.remove("-XX:+IgnoreUnrecognizedVMOptions");
    let project = Project::new();
    // With no program, the launcher reads its options and then prints its help.
    loop {
        let said = finish(project.launcher().args(&options)).stderr;
        if said.contains("Usage: sunda") {
            break;
        }
        let (option, reason) = said.split_once(" is not supported: ").unwrap_or_else(|| panic!("{said}"));
        let name = option.trim_start_matches("-XX:").trim_start_matches(['+', '-']).split('=').next().unwrap();
        assert!(options.remove(option) && !reason.starts_with('\n') && listed.contains(name), "{said}");
    }
}

#[test]
fn all_log_tags_are_known() {
    for jdk in jdks().iter().chain(updates()) {
        let project = Project::on(jdk);
        let help = finish(project.command(jdk.reference().launcher).arg("-Xlog:help")).success();
        let tags = help.lines().skip_while(|line| !line.starts_with("Available log tags")).nth(1).unwrap();
        project.launch(&format!("-Xlog:{}:file=all.log --version", tags.replace(' ', ""))).success();
    }
}

#[test]
fn the_options_of_launch_scripts_start_a_vm() {
    let project = Project::new();
    for script in include_str!("scripts.txt").split("\n\n") {
        let options = script.lines().filter(|line| !line.starts_with('#')).flat_map(|line| line.split(' '));
        let outcome = finish(project.launcher().args(options).arg("--version"));
        assert!(outcome.status == 0 && outcome.stdout.contains("Sunda"), "{script}\n{}", outcome.stderr);
    }
}

#[test]
fn scripts_can_read_the_sizes_that_were_chosen() {
    let table = Project::new().launch("-XX:MaxRAM=1g -Xms32m -XX:+PrintFlagsFinal -version").success();
    let value = |name| table.lines().filter_map(Flag::parse).find(|flag| flag.name == name).unwrap().value;
    assert_eq!([value("MaxHeapSize"), value("InitialHeapSize")], [256 << 20, 32 << 20].map(|n: i32| n.to_string()));
}
