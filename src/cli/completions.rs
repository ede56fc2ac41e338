//! `sunda completions SHELL`.

use clap::{Arg, ArgAction, Command, CommandFactory, ValueHint};
use clap_complete::Shell;

use super::{LaunchError, home, link, say, step, test, trace};
use crate::vm::Stream;

const EXAMPLES: &str = "Examples:
  sunda completions bash > ~/.local/share/bash-completion/completions/sunda
  sunda completions fish > ~/.config/fish/completions/sunda.fish";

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
    let (mut sunda, mut script) = (launcher("sunda").subcommands(tools).disable_help_subcommand(true), Vec::new());
    clap_complete::generate(arguments.shell, &mut sunda, "sunda", &mut script);
    say(Stream::Output, String::from_utf8_lossy(&script));
    Ok(0)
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
