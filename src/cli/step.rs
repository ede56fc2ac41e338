//! `sunda step [OPTIONS] JAVA_ARGUMENTS...`: record a run bytecode by bytecode.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use super::{LaunchError, inspect, output_path};
use crate::inspector::Output;
use crate::inspector::step::{self, Outputs, Scope};

const EXAMPLES: &str = "Examples:
  sunda step --from Main.calc -cp classes Main
  sunda step --html steps.html Main.java native.c";

/// Records a run bytecode by bytecode, with the JVM's data areas at each step. By default it prints a table.
#[derive(clap::Parser)]
#[command(name = "sunda step", after_help = EXAMPLES)]
pub struct Arguments {
    /// Record the first call of this method, in place of main
    #[arg(long, value_name = "CLASS.METHOD", value_parser = method)]
    from: Option<(String, String)>,
    /// Record at most this many steps. The program runs to its end all the same
    #[arg(long, value_name = "N", default_value = "10000")]
    limit: NonZeroUsize,
    /// Step through the JDK's own Java too
    #[arg(long)]
    jdk: bool,
    /// Write a line of JSON for each step
    #[arg(long, value_name = "FILE", value_parser = output_path())]
    json: Option<PathBuf>,
    /// Write a page that draws the data areas, and plays the steps
    #[arg(long, value_name = "FILE", value_parser = output_path())]
    html: Option<PathBuf>,
    /// Folders with Java sources for the page, separated by colons
    #[arg(long, value_name = "PATH", value_delimiter = ':')]
    source_path: Vec<PathBuf>,
    /// As for java; or source files, as for sunda run
    #[arg(value_name = "JAVA_ARGUMENTS", required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<OsString>,
}

/// Also takes a method as people copy it: `p/Main.calc`, `Main::calc`, `Main#calc` or `Main.calc()`.
fn method(text: &str) -> Result<(String, String), &'static str> {
    let name = text.trim().trim_end_matches("()").replace("::", ".").replace(['/', '#'], ".");
    match name.rsplit_once('.') {
        _ if name.contains('(') => Err("leave out the parameters: the record starts at any method of that name"),
        Some((class, method)) if !class.is_empty() && !method.is_empty() => Ok((class.into(), method.into())),
        _ => Err("name a class and a method, as in Main.calc"),
    }
}

pub fn run(arguments: Arguments) -> Result<i32, LaunchError> {
    let Arguments { from, limit, jdk, json, html, source_path: mut sources, words } = arguments;
    let program = inspect::ToolTarget::of(words)?;
    sources.extend_from_slice(&program.java_files);
    let table = (json.is_none() && html.is_none()).then(|| Output::new("standard output", std::io::stdout()));
    let outputs = Outputs { table, json: inspect::create(json)?, html: inspect::create(html)?, sources };
    step::install(Scope { from, limit: limit.get(), enters_jdk: jdk }, outputs);
    program.launch(|_| step::finish())
}
