//! Diagnostic commands, which `jcmd` and the `DiagnosticCommand` bean run from one table.

mod actions;
mod bean;
pub mod line;
mod table;

use crate::thread::{Thread, Throws, throw};
use line::{Arguments, Parameter, Role, Type};
use std::fmt::Write;

pub use actions::{AgentLoader, agent_properties, load_agent, set_agent_loader, system_properties};
pub use bean::INTRINSICS;
pub use table::COMMANDS;

pub struct Command {
    pub name: &'static str,
    description: &'static str,
    /// How much it disturbs the program.
    impact: &'static str,
    pub parameters: &'static [Parameter],
    /// Whether the bean, which may be reached over a network, leaves it out.
    is_attach_only: bool,
    /// The first release of the JDK that has what it needs.
    since: u16,
    run: fn(&mut Thread, &Arguments, Source) -> Throws<String>,
}

/// Who has given a command.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Attach,
    Bean,
}

fn available(source: Source) -> impl Iterator<Item = &'static Command> {
    let release = crate::settings::jdk().release.feature();
    COMMANDS.iter().filter(move |it| it.since <= release && (source == Source::Attach || !it.is_attach_only))
}

fn find(name: &str, source: Source) -> Option<&'static Command> {
    available(source).find(|command| command.name == name)
}

/// Runs each line of `text`, and gives the output. A bad line throws `IllegalArgumentException`.
pub fn execute(thread: &mut Thread, text: &str, source: Source) -> Throws<String> {
    let mut lines: Vec<_> = text.lines().map(line::split_name).collect();
    lines.retain(|(name, _)| !name.is_empty() && !name.starts_with('#'));
    // An argument of one of the bean's operations must not bring a second command with it.
    if source == Source::Bean && lines.len() > 1 {
        return throw!(thread, IllegalArgument, "Invalid syntax: more than one diagnostic command");
    }
    let mut output = String::new();
    for (name, rest) in lines {
        let Some(command) = find(name, source) else {
            return throw!(
                thread,
                IllegalArgument,
                "Unknown diagnostic command '{name}'; 'help' lists those that Sunda has"
            );
        };
        if matches!(rest.trim_ascii(), "-h" | "-help" | "--help") {
            output += &command.help();
            continue;
        }
        match Arguments::parse(rest, command.parameters) {
            Ok(arguments) => output += &(command.run)(thread, &arguments, source)?,
            Err(error) => return throw!(thread, IllegalArgument, "{error}"),
        }
    }
    Ok(output)
}

fn help(_: &mut Thread, arguments: &Arguments, source: Source) -> Throws<String> {
    if let Some(name) = arguments.get("command name") {
        let unknown = || format!("Help unavailable : '{name}' : No such command\n");
        return Ok(find(name, source).map_or_else(unknown, Command::help));
    }
    if arguments.is_on("-all") {
        return Ok(available(source)
            .map(|command| format!("{}\n\t{}\n\n", command.name, command.description))
            .collect());
    }
    let names: String = available(source).map(|command| format!("{}\n", command.name)).collect();
    Ok(format!("The following commands are available:\n{names}\nFor one command's details, use 'help <command>'.\n"))
}

impl Command {
    fn help(&self) -> String {
        let (options, arguments): (Vec<_>, Vec<_>) = self.parameters.iter().partition(|it| it.role == Role::Option);
        let Command { name, description, impact, .. } = self;
        let mut text = format!("{name}\n{description}\n\nImpact: {impact}\n\nSyntax : {name}");
        if !options.is_empty() {
            text += " [options]";
        }
        for Parameter { name, role, .. } in &arguments {
            text += &if *role == Role::Mandatory { format!(" <{name}>") } else { format!(" [<{name}>]") };
        }
        text += "\n";
        for (heading, parameters) in [("Arguments:", arguments), ("Options: (as <key> or <key>=<value>)", options)] {
            if !parameters.is_empty() {
                let _ = writeln!(text, "\n{heading}");
            }
            for Parameter { name, description, ty, role } in parameters {
                let optional = if *role == Role::Mandatory { "" } else { "[optional] " };
                let default = if *ty == Type::Boolean { "false" } else { "no default value" };
                let _ = writeln!(text, "\t{name} : {optional}{description} ({}, {default})", ty.name());
            }
        }
        text
    }
}
