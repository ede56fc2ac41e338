//! The diagnostic commands, in the order that `help` lists them.

use super::line::Type::{Boolean, Integer, Text};
use super::line::{Arguments, Parameter, Role, Type};
use super::{Command, Source, actions, help};
use crate::intrinsics::management::{agent, dump, flags, histogram};
use crate::thread::{Thread, Throws};

const LOW: &str = "Low";
const MEDIUM: &str = "Medium: it stops the program for a time that depends on its threads or its heap";
const HIGH: &str = "High: it stops the program to go through the whole heap";

const ALL: Parameter = option("-all", Boolean, "Include unreachable objects, and do not collect first");
const OVERWRITE: Parameter = option("-overwrite", Boolean, "Replace the file if it exists");
const PARALLEL: Parameter = option("-parallel", Integer, "Has no effect: one thread does the work");

#[rustfmt::skip]
pub static COMMANDS: &[Command] = &[
    command("GC.class_histogram", "Counts the instances of each class, and their bytes.", HIGH,
        &[ALL, PARALLEL],
        |thread, arguments, _| Ok(histogram::class_histogram(thread, !arguments.is_on("-all")))),
    command("GC.finalizer_info", "Counts the objects that are waiting to be finalized.", MEDIUM, &[],
        |thread, _, _| actions::finalizer_info(thread)),
    command("GC.heap_dump", "Writes the heap to a file, in HPROF format.", HIGH,
        &[mandatory("filename", "The file; %p stands for the process's ID"), ALL,
          option("-gz", Integer, "Compress with gzip, at a level from 1 to 9"), OVERWRITE, PARALLEL],
        |thread, arguments, _| actions::heap_dump(thread, arguments)).attach_only(),
    command("GC.heap_info", "Shows how full each of the heap's spaces is.", LOW, &[],
        |_, _, _| Ok(actions::heap_info())),
    command("GC.run", "Runs a full collection.", MEDIUM, &[],
        |thread, _, _| Ok(actions::collect(thread))),
    command("GC.run_finalization", "Runs the finalizers that are due.", MEDIUM, &[],
        |thread, _, _| actions::run_finalization(thread)),
    command("JVMTI.agent_load", "Loads a native agent or a Java agent.", LOW,
        &[mandatory("library path", "The absolute path of a library or a jar"),
          argument("agent option", "The agent's options")],
        |thread, arguments, _| Ok(actions::agent_load(thread, arguments))),
    command("ManagementAgent.start", "Starts the JMX agent's remote connector.", LOW, AGENT_PROPERTIES,
        |thread, arguments, _| actions::start_remote_agent(thread, arguments)).attach_only(),
    command("ManagementAgent.start_local", "Starts the JMX agent's connector for this machine.", LOW, &[],
        |thread, _, _| agent::call(thread, &agent::START_LOCAL, &[]).map(|_| String::new())).attach_only(),
    command("ManagementAgent.status", "Shows the JMX agent's connectors.", LOW, &[],
        |thread, _, _| actions::agent_status(thread)).attach_only(),
    command("ManagementAgent.stop", "Stops the JMX agent's remote connector.", LOW, &[],
        |thread, _, _| agent::call(thread, &agent::STOP_REMOTE, &[]).map(|_| String::new())).attach_only(),
    command("Thread.dump_to_file", "Writes every thread's stack to a file, with the virtual threads.", MEDIUM,
        &[mandatory("filepath", "The file; %p stands for the process's ID"),
          option("-format", Text, "plain or json"), OVERWRITE],
        |thread, arguments, _| actions::dump_threads_to_file(thread, arguments)).since(21),
    command("Thread.print", "Prints every thread's stack and locks, and any deadlock.", MEDIUM,
        &[option("-l", Boolean, "Also list the java.util.concurrent locks that each thread holds"),
          option("-e", Boolean, "Has no effect")],
        |thread, arguments, _| Ok(dump::describe_threads(thread, arguments.is_on("-l")))),
    command("VM.classloader_stats", "Counts the classes of each class loader.", LOW, &[],
        |thread, _, _| Ok(histogram::loader_statistics(thread))),
    command("VM.command_line", "Prints the options and the command that the VM started with.", LOW, &[],
        |_, _, _| Ok(actions::command_line())),
    command("VM.dynlibs", "Prints the process's memory map, which names its libraries.", LOW, &[],
        |thread, _, _| actions::memory_map(thread)),
    command("VM.flags", "Prints the flags that have been set, and the heap's size.", LOW,
        &[option("-all", Boolean, "Print every flag that Sunda reports")],
        |_, arguments, _| Ok(if arguments.is_on("-all") { flags::table() } else { flags::summary() })),
    command("VM.set_flag", "Changes one of the flags for heap dumps.", LOW,
        &[mandatory("flag name", "The flag, without -XX:"), argument("string value", "Its new value")],
        |_, arguments, _| Ok(actions::set_flag(arguments))),
    command("VM.system_properties", "Prints the system properties.", LOW, &[],
        |thread, _, _| actions::system_properties(thread)),
    command("VM.uptime", "Prints the time since the VM started.", LOW,
        &[option("-date", Boolean, "Print the date and the time first")],
        |_, arguments, _| Ok(actions::uptime(arguments.is_on("-date")))),
    command("VM.version", "Prints the versions of the VM and of the JDK.", LOW, &[],
        |_, _, _| Ok(actions::version())),
    command("help", "Lists the commands, or describes one.", LOW,
        &[argument("command name", "The command to describe"), option("-all", Boolean, "Say what each command does")],
        help),
];

const AGENT_PROPERTIES: &[Parameter] = &[
    property("config.file", Text),
    property("jmxremote.host", Text),
    property("jmxremote.port", Text),
    property("jmxremote.rmi.port", Text),
    property("jmxremote.local.port", Text),
    property("jmxremote.ssl", Text),
    property("jmxremote.registry.ssl", Text),
    property("jmxremote.authenticate", Text),
    property("jmxremote.password.file", Text),
    property("jmxremote.access.file", Text),
    property("jmxremote.login.config", Text),
    property("jmxremote.ssl.enabled.cipher.suites", Text),
    property("jmxremote.ssl.enabled.protocols", Text),
    property("jmxremote.ssl.need.client.auth", Text),
    property("jmxremote.ssl.config.file", Text),
    property("jmxremote.autodiscovery", Text),
    property("jdp.port", Integer),
    property("jdp.address", Text),
    property("jdp.source_addr", Text),
    property("jdp.ttl", Integer),
    property("jdp.pause", Integer),
    property("jdp.name", Text),
];

const fn command(
    name: &'static str,
    description: &'static str,
    impact: &'static str,
    parameters: &'static [Parameter],
    run: fn(&mut Thread, &Arguments, Source) -> Throws<String>,
) -> Command {
    Command { name, description, impact, parameters, is_attach_only: false, since: 0, run }
}

impl Command {
    const fn attach_only(self) -> Command {
        Command { is_attach_only: true, ..self }
    }

    const fn since(self, since: u16) -> Command {
        Command { since, ..self }
    }
}

const fn option(name: &'static str, ty: Type, description: &'static str) -> Parameter {
    Parameter { name, description, ty, role: Role::Option }
}

const fn property(name: &'static str, ty: Type) -> Parameter {
    option(name, ty, "The property of this name under com.sun.management")
}

const fn argument(name: &'static str, description: &'static str) -> Parameter {
    Parameter { name, description, ty: Text, role: Role::Argument }
}

const fn mandatory(name: &'static str, description: &'static str) -> Parameter {
    Parameter { name, description, ty: Text, role: Role::Mandatory }
}
