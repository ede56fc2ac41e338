//! `sunda trace [OPTIONS] JAVA_ARGUMENTS...`: show or profile crossings and JNI calls.

use std::ffi::OsString;
use std::path::PathBuf;

use super::{LaunchError, inspect, output_path};
use crate::inspector::Output;
use crate::inspector::trace::{self, Filter, Outputs, Rank};

const EXAMPLES: &str = "Examples:
  sunda trace Main.java native.c
  sunda trace --summary --library sqlite -jar app.jar";

/// Prints each native method call, JNI call, downcall and upcall, with its arguments, result, thread and C line.
#[derive(clap::Parser)]
#[command(name = "sunda trace", after_help = EXAMPLES)]
pub struct Arguments {
    /// Only libraries whose file name holds this text. May be repeated
    #[arg(long, value_name = "TEXT")]
    library: Vec<String>,
    /// Only native methods whose Class.method holds this text, or downcalls whose C function does. May be repeated
    #[arg(long, value_name = "TEXT")]
    method: Vec<String>,
    /// Trace the JDK's own libraries too
    #[arg(long)]
    jdk: bool,
    /// Rank the native methods and point out waste, in place of the lines
    #[arg(long)]
    summary: bool,
    /// What the summary ranks them by
    #[arg(long, value_name = "KEY", default_value = "time", requires = "summary")]
    sort: Rank,
    /// Write trace events for Perfetto, in place of the lines unless there is --output
    #[arg(long, value_name = "FILE", value_parser = output_path())]
    perfetto: Option<PathBuf>,
    /// Write the lines or the summary here, and not on standard error
    #[arg(short, long, value_name = "FILE", value_parser = output_path())]
    output: Option<PathBuf>,
    /// As for java; or source files, as for sunda run
    #[arg(value_name = "JAVA_ARGUMENTS", required = true, trailing_var_arg = true, allow_hyphen_values = true)]
    words: Vec<OsString>,
}

pub fn run(arguments: Arguments) -> Result<i32, LaunchError> {
    let Arguments { library, method, jdk, summary, sort, perfetto, output, words } = arguments;
    if output.is_some() && output == perfetto {
        return Err(LaunchError::Usage("--output and --perfetto need a file each"));
    }
    let program = inspect::ToolTarget::of(words)?;
    let standard = (summary || perfetto.is_none()).then(|| Output::new("standard error", std::io::stderr()));
    let text = inspect::create(output)?.or(standard);
    let (summary, lines) = if summary { (text.map(|out| (out, sort)), None) } else { (None, text) };
    let outputs = Outputs { lines, summary, perfetto: inspect::create(perfetto)? };
    trace::install(Filter { libraries: library, methods: method, includes_jdk: jdk }, outputs);
    program.launch(trace::finish)
}
