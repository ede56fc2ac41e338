//! What the diagnostic commands do, where no other module does that.

use super::line::Arguments;
use crate::heap::{Collection, heap};
use crate::intrinsics::management::{VM_NAME, agent, flags, hprof, memory, vm_version};
use crate::log::clock::{self, Zone};
use crate::mirror::{KnownMethod, Object, known_fields, known_methods, string};
use crate::options::output_path;
use crate::settings::{jdk, options, started};
use crate::thread::{Thread, Throws, Value, args, throw};
use std::fmt::Write;
use std::sync::OnceLock;
use std::time::{SystemTime, UNIX_EPOCH};

known_methods! {
    "java/lang/System" { RUN_FINALIZATION = "runFinalization" ""; }
    "java/lang/ref/FinalizerHistogram" { FINALIZER_HISTOGRAM = "getFinalizerHistogram" ""; }
    "jdk/internal/vm/VMSupport" {
        SYSTEM_PROPERTIES = "serializePropertiesToByteArray" "()[B";
        AGENT_PROPERTIES = "serializeAgentPropertiesToByteArray" "()[B";
    }
    "jdk/internal/vm/ThreadDumper" {
        DUMP_AS_TEXT = "dumpThreads" "(Ljava/lang/String;Z)[B";
        DUMP_AS_JSON = "dumpThreadsToJson" "(Ljava/lang/String;Z)[B";
    }
}

known_fields! {
    "java/lang/ref/FinalizerHistogram$Entry" {
        INSTANCE_COUNT: i32 = "instanceCount";
        CLASS_NAME: Object = "className";
    }
}

/// Loads an agent into the running VM. It gives what `Agent_OnAttach` returned, or says why that was not called.
pub type AgentLoader = fn(&mut Thread, library: &str, is_absolute: bool, options: &str) -> Result<i32, String>;

static AGENT_LOADER: OnceLock<AgentLoader> = OnceLock::new();

pub fn set_agent_loader(loader: AgentLoader) {
    AGENT_LOADER.get_or_init(|| loader);
}

/// Gives the line from which tools read the agent's return code.
pub fn load_agent(thread: &mut Thread, library: &str, is_absolute: bool, options: &str) -> Result<String, String> {
    if crate::settings::options().monitoring.dynamic_agents_disabled {
        return Err("Dynamic agent loading is not enabled: -XX:+EnableDynamicAgentLoading allows it".into());
    }
    let load = AGENT_LOADER.get().expect("boot installs the loader before any Java runs");
    load(thread, library, is_absolute, options).map(|code| format!("return code: {code}\n"))
}

pub(super) fn agent_load(thread: &mut Thread, arguments: &Arguments) -> String {
    let (path, options) = (arguments.text("library path"), arguments.get("agent option"));
    let outcome = match options {
        _ if !path.ends_with(".jar") => load_agent(thread, path, true, options.unwrap_or_default()),
        Some(options) => load_agent(thread, "instrument", false, &format!("{path}={options}")),
        None => load_agent(thread, "instrument", false, path),
    };
    outcome.unwrap_or_else(|message| message + "\n")
}

/// Calls a method that returns text as a `byte[]`.
fn text_from(thread: &mut Thread, method: &KnownMethod, arguments: &[Value]) -> Throws<String> {
    let bytes = method.call(thread, arguments)?.object().and_then(|bytes| bytes.get(thread).array::<i8>());
    Ok(bytes.map(|bytes| String::from_utf8_lossy(bytes.as_bytes()).into_owned()).unwrap_or_default())
}

/// As `Properties.store` writes them.
pub fn system_properties(thread: &mut Thread) -> Throws<String> {
    text_from(thread, &SYSTEM_PROPERTIES, &[])
}

pub fn agent_properties(thread: &mut Thread) -> Throws<String> {
    text_from(thread, &AGENT_PROPERTIES, &[])
}

pub(super) fn dump_threads_to_file(thread: &mut Thread, arguments: &Arguments) -> Throws<String> {
    let method = match arguments.get("-format") {
        None | Some("plain") => &DUMP_AS_TEXT,
        Some("json") => &DUMP_AS_JSON,
        Some(other) => return throw!(thread, IllegalArgument, "The format '{other}' is neither plain nor json."),
    };
    let path = string::new(thread, &output_path(arguments.text("filepath")).to_string_lossy())?;
    text_from(thread, method, args![path, arguments.is_on("-overwrite")])
}

pub(super) fn heap_dump(thread: &mut Thread, arguments: &Arguments) -> Throws<String> {
    let gzip_level = arguments.get("-gz").map_or(Ok(0), hprof::gzip_level);
    let gzip_level = gzip_level.or_else(|message| throw!(thread, IllegalArgument, "{message}"))?;
    let path = output_path(arguments.text("filename"));
    let destination = hprof::Destination { path: &path, gzip_level, overwrite: arguments.is_on("-overwrite") };
    Ok(hprof::dump_and_report(thread, &destination, !arguments.is_on("-all")))
}

/// Unlike `System.gc()`, it ignores `-XX:+DisableExplicitGC`.
pub(super) fn collect(thread: &mut Thread) -> String {
    thread.collect(Collection::Explicit, "Diagnostic Command");
    String::new()
}

pub(super) fn run_finalization(thread: &mut Thread) -> Throws<String> {
    RUN_FINALIZATION.call(thread, &[]).map(|_| String::new())
}

pub(super) fn finalizer_info(thread: &mut Thread) -> Throws<String> {
    if !options().finalization {
        return Ok("Finalization is disabled\n".into());
    }
    let entries = FINALIZER_HISTOGRAM.call(thread, &[])?.object().and_then(|entries| entries.get(thread).ref_array());
    let Some(entries) = entries.filter(|entries| entries.len() > 0) else {
        return Ok("No instances waiting for finalization found\n".into());
    };
    let mut text = String::from("Unreachable instances waiting for finalization\n#instances  class name\n");
    for entry in entries.iter().flatten() {
        let name = CLASS_NAME.get(entry).map(string::to_rust).unwrap_or_default();
        let _ = writeln!(text, "{:10}  {name}", INSTANCE_COUNT.get(entry));
    }
    Ok(text)
}

pub(super) fn heap_info() -> String {
    let usage = heap().usage();
    let pools = memory::POOLS.into_iter().enumerate().map(|(pool, name)| (name, memory::pool_usage(&usage, pool)));
    let mut text = String::new();
    for (name, space) in [("Heap", usage.total())].into_iter().chain(pools) {
        let max = if space.max == usize::MAX { String::new() } else { format!(", max {}K", space.max >> 10) };
        let _ = writeln!(text, "{name:<15} total {}K, used {}K{max}", space.committed >> 10, space.used >> 10);
    }
    text
}

pub(super) fn start_remote_agent(thread: &mut Thread, arguments: &Arguments) -> Throws<String> {
    let properties: Vec<_> =
        arguments.iter().map(|(name, value)| format!("com.sun.management.{name}={value}")).collect();
    let properties = string::new(thread, &properties.join(","))?;
    agent::call(thread, &agent::START_REMOTE, args![properties]).map(|_| String::new())
}

pub(super) fn agent_status(thread: &mut Thread) -> Throws<String> {
    let status = agent::call(thread, &agent::STATUS, &[])?.object();
    Ok(status.map(|status| string::to_rust(status.get(thread))).unwrap_or_default() + "\n")
}

pub(super) fn command_line() -> String {
    let property = |key, default: &str| options().property(key).map_or(default.into(), |it| it.display().to_string());
    let mut text = String::from("VM Arguments:\n");
    if !options().arguments.is_empty() {
        let _ = writeln!(text, "jvm_args: {} ", options().argument_line());
    }
    let _ = writeln!(text, "java_command: {}", property("sun.java.command", "<unknown>"));
    let _ = writeln!(text, "java_class_path (initial): {}", property("java.class.path", "<not set>"));
    let _ = writeln!(text, "Launcher Type: {}", property("sun.java.launcher", "generic"));
    text
}

pub(super) fn memory_map(thread: &mut Thread) -> Throws<String> {
    match thread.blocking(|| std::fs::read("/proc/self/maps")) {
        Ok(map) => Ok(format!("Dynamic libraries:\n{}", String::from_utf8_lossy(&map))),
        Err(error) => throw!(thread, Internal, "cannot read /proc/self/maps: {error}"),
    }
}

pub(super) fn set_flag(arguments: &Arguments) -> String {
    let outcome = flags::set(arguments.text("flag name"), arguments.text("string value"), flags::Origin::Management);
    outcome.map_or_else(|error| format!("{error}\n"), |()| String::new())
}

pub(super) fn uptime(with_date: bool) -> String {
    let uptime = format!("{:.3} s\n", started().elapsed().as_secs_f64());
    if !with_date {
        return uptime;
    }
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
    let [time, zone] = [c"%FT%T", c"%z"].map(|pattern| clock::format(now, Zone::Local, pattern));
    format!("{time}.{:03}{zone}: {uptime}", now.subsec_millis())
}

pub(super) fn version() -> String {
    format!("{VM_NAME} version {}\nJDK {}\n", vm_version(), jdk().version)
}
