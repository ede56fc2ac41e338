//! What each request does.

use super::request::Request;
use crate::intrinsics::management::{commands, dump, flags, histogram, hprof};
use crate::mirror::throwable;
use crate::native::signals;
use crate::thread::{Thread, Throws};
use std::fs::File;
use std::io::Write;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// The output, or a message that says why there is none.
pub type Reply = Result<String, String>;

/// The status that goes with such a message.
pub const FAILED: i32 = -1;

pub fn perform(thread: &mut Thread, request: &Request) -> Reply {
    let [first, second, third] = [0, 1, 2].map(|index| request.argument(index));
    match &*request.operation {
        "getversion" => Ok("2".into()),
        "load" => commands::load_agent(thread, first, second == "true", third),
        "properties" => caught(thread, commands::system_properties),
        "agentProperties" => caught(thread, commands::agent_properties),
        "threaddump" => {
            let with_synchronizers = request.arguments.iter().any(|option| option.contains('l'));
            Ok(dump::describe_threads(thread, with_synchronizers))
        }
        "datadump" => {
            signals::dump_data(thread);
            Ok(String::new())
        }
        "dumpheap" => dump_heap(thread, first, is_live(second)?, third),
        "inspectheap" => inspect_heap(thread, is_live(first)?, second),
        "printflag" => {
            Ok(flags::find(first).map_or_else(|| format!("no such flag '{first}'"), |it| it.option()) + "\n")
        }
        "setflag" => match flags::set(first, second, flags::Origin::Attach) {
            Ok(()) => Ok(String::new()),
            Err(error) => Err(error.to_string()),
        },
        "jcmd" => caught(thread, |thread| commands::execute(thread, first, commands::Source::Attach)),
        other => Err(format!("Operation {other} not recognized!")),
    }
}

fn caught(thread: &mut Thread, body: impl FnOnce(&mut Thread) -> Throws<String>) -> Reply {
    body(thread).map_err(|thrown| throwable::summary(thread.catch(thrown).get(thread)))
}

fn is_live(argument: &str) -> Result<bool, String> {
    match argument {
        "" | "-live" => Ok(true),
        "-all" => Ok(false),
        _ => Err(format!("Invalid argument: {argument} is neither -live nor -all")),
    }
}

fn dump_heap(thread: &mut Thread, path: &str, is_live: bool, gzip_level: &str) -> Reply {
    if path.is_empty() {
        return Err("No dump file specified".into());
    }
    let gzip_level = if gzip_level.is_empty() { 0 } else { hprof::gzip_level(gzip_level)? };
    let destination = hprof::Destination { path: Path::new(path), gzip_level, overwrite: false };
    Ok(hprof::dump_and_report(thread, &destination, is_live))
}

/// With a `path`, the histogram goes into that file, which must be new.
fn inspect_heap(thread: &mut Thread, is_live: bool, path: &str) -> Reply {
    let text = histogram::class_histogram(thread, is_live);
    if path.is_empty() {
        return Ok(text);
    }
    let write = || File::options().write(true).create_new(true).mode(0o600).open(path)?.write_all(text.as_bytes());
    thread.blocking(write).map_err(|error| format!("Unable to write {path}: {error}"))?;
    Ok(format!("Heap inspection file created: {path}\n"))
}
