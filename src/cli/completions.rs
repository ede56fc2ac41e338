//! `sunda completions SHELL`.

use clap::{Arg, ArgAction, Command, CommandFactory, ValueHint};
use clap_complete::Shell;

use super::{LaunchError, home, link, print, step, test, trace};

const EXAMPLES: &str = "Examples:
  sunda completions bash > ~/.local/share/bash-completion/completions/sunda
  sunda completions fish > ~/.config/fish/completions/sunda.fish";

const ZSH_FILES: &str = r#"_sunda() {
    _sunda_tools "$@"
    (( compstate[nmatches] )) || _files
}

_sunda_tools() {"#;
const FISH_FILES: &str = "complete -c sunda -n __fish_sunda_needs_command --force-files\n";

/// Prints a script with which a shell completes Sunda's tools and their options.
#[derive(clap::Parser)]
#[command(name = "sunda completions", after_help = EXAMPLES)]
pub struct Arguments {
    shell: Shell,
}

pub fn run(arguments: Arguments) -> Result<i32, LaunchError> {
    let tools = [
        launcher("run").about("Builds Java, C and C++ files, and runs them"),
        test::Arguments::command().name("test"),
        link::Arguments::command().name("link"),
        step::Arguments::command().name("step"),
        trace::Arguments::command().name("trace"),
        home::Arguments::command().name("home"),
        Arguments::command().name("completions"),
    ];
    let mut sunda = launcher("sunda").subcommands(tools).disable_help_subcommand(true);
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut sunda, "sunda", &mut script);
    // `clap` offers either tools or files as the first word, and the launcher takes both.
    let script = String::from_utf8_lossy(&script).into_owned();
    let script = match arguments.shell {
        Shell::Zsh => script.replacen("_sunda() {", ZSH_FILES, 1),
        Shell::Fish => script + FISH_FILES,
        _ => script,
    };
    print(script.as_bytes())
}

/// As much of `java`'s command line as `clap` can describe, which has no long options with one dash.
fn launcher(name: &'static str) -> Command {
    let option = |name: &'static str| Arg::new(name).long(name);
    let paths =
        ["class-path", "module-path", "upgrade-module-path"].map(|name| option(name).value_hint(ValueHint::AnyPath));
    let values = ["module", "source", "add-modules", "add-reads", "add-exports", "add-opens", "enable-native-access"];
    let switches =
        ["version", "dry-run", "enable-preview", "list-modules"].map(|name| option(name).action(ArgAction::SetTrue));
    let command = Command::new(name).args(paths).args(values.map(option)).args(switches);
    if name == "run" { command.arg(Arg::new("FILES").num_args(1..).value_hint(ValueHint::FilePath)) } else { command }
}
