//! What tools may do with a running VM, and when it dumps its heap.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::Options;
use super::on_error::with_process_id;

#[derive(Clone, Debug, Default)]
pub struct MonitoringOptions {
    pub attach_disabled: bool,
    /// `-XX:-EnableDynamicAgentLoading`.
    pub dynamic_agents_disabled: bool,
    /// Whether to listen for tools before one has asked.
    pub listen_at_start: bool,
    /// `-XX:-UsePerfData`.
    pub perf_data_disabled: bool,
    /// `-XX:+PerfDisableSharedMem`.
    pub perf_data_private: bool,
    /// `-XX:+ManagementServer`.
    pub management_server: bool,
    pub heap_dump: HeapDumpOptions,
}

/// These can also be changed while the VM runs.
#[derive(Clone, Debug, Default)]
pub struct HeapDumpOptions {
    pub on_out_of_memory: bool,
    /// A file or a folder, in which `%p` stands for the process's ID. Empty for the current folder.
    pub path: OsString,
    /// 0 for no compression.
    pub gzip_level: u32,
}

impl HeapDumpOptions {
    pub const HIGHEST_GZIP_LEVEL: u32 = 9;

    /// Where the dump goes when memory runs out.
    pub fn file(&self) -> PathBuf {
        let path = output_path(&self.path);
        if !path.as_os_str().is_empty() && !path.is_dir() {
            return path;
        }
        let suffix = if self.gzip_level == 0 { "" } else { ".gz" };
        path.join(format!("java_pid{}.hprof{suffix}", std::process::id()))
    }
}

/// The file that a user names for output, with `%p` replaced.
pub fn output_path(name: impl AsRef<OsStr>) -> PathBuf {
    with_process_id(name.as_ref().as_bytes()).into()
}

impl Options {
    /// Whether the JMX agent starts with the VM. As on HotSpot, any of its properties asks for that.
    pub fn wants_management_agent(&self) -> bool {
        self.monitoring.management_server
            || self.properties.iter().any(|(key, _)| key.as_bytes().starts_with(b"com.sun.management"))
    }

    /// The main class or jar, and the program's arguments.
    pub fn java_command(&self) -> String {
        self.property("sun.java.command").unwrap_or_default().to_string_lossy().into_owned()
    }

    /// [`Options::arguments`], with spaces between them.
    pub fn argument_line(&self) -> String {
        self.arguments.join(OsStr::new(" ")).to_string_lossy().into_owned()
    }
}
