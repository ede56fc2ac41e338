//! The values of the HotSpot flags that scripts, tools and libraries ask for.

use std::ffi::OsStr;
use std::fmt;

use super::{HeapDumpOptions, Options};

pub struct Flag {
    /// HotSpot's name for its type.
    ty: &'static str,
    pub name: &'static str,
    pub value: FlagValue,
    /// Whether an option has set it.
    pub is_given: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FlagValue {
    Switch(bool),
    Number(i128),
    Text(String),
}

impl Options {
    /// In the order of their names. `heap_dump` stands in for the options' own, which a tool may have changed.
    pub fn flags(&self, heap_dump: &HeapDumpOptions) -> Vec<Flag> {
        use FlagValue::Switch;
        let number = |number: usize| FlagValue::Number(number as i128);
        let text = |text: &OsStr| FlagValue::Text(text.to_string_lossy().into_owned());
        let (heap, monitoring, on_error) = (&self.heap, &self.monitoring, &self.on_error);
        let direct_memory = self.property("sun.nio.MaxDirectMemorySize").and_then(|size| size.to_str()?.parse().ok());
        let trace_depth = if self.max_trace_depth == usize::MAX { 0 } else { self.max_trace_depth };
        let rows = [
            ("int", "ActiveProcessorCount", self.active_processors.map_or(FlagValue::Number(-1), number), None),
            ("bool", "BackgroundCompilation", Switch(self.compiler.in_background), Some("-Xbatch")),
            ("bool", "CheckJNICalls", Switch(self.check.is_on), Some("-Xcheck:jni")),
            ("bool", "CompactStrings", Switch(true), None),
            ("intx", "CompileThreshold", FlagValue::Number(self.compiler.threshold.into()), None),
            ("bool", "CrashOnOutOfMemoryError", Switch(on_error.crash_on_out_of_memory), None),
            ("bool", "DisableAttachMechanism", Switch(monitoring.attach_disabled), None),
            ("bool", "DisableExplicitGC", Switch(!self.explicit_gc), None),
            ("bool", "EnableDynamicAgentLoading", Switch(!monitoring.dynamic_agents_disabled), None),
            ("ccstr", "ErrorFile", text(on_error.report_file.as_deref().unwrap_or_default()), None),
            ("bool", "ExitOnOutOfMemoryError", Switch(on_error.exit_on_out_of_memory), None),
            ("int", "HeapDumpGzipLevel", FlagValue::Number(heap_dump.gzip_level.into()), None),
            ("bool", "HeapDumpOnOutOfMemoryError", Switch(heap_dump.on_out_of_memory), None),
            ("ccstr", "HeapDumpPath", text(&heap_dump.path), None),
            ("size_t", "InitialHeapSize", number(heap.initial), Some("-Xms")),
            ("bool", "ManagementServer", Switch(self.wants_management_agent()), Some("-Dcom.sun.management")),
            ("uint64_t", "MaxDirectMemorySize", number(direct_memory.unwrap_or(0)), None),
            ("size_t", "MaxHeapSize", number(heap.max), Some("-Xmx")),
            ("int", "MaxJavaStackTraceDepth", number(trace_depth), None),
            ("size_t", "MaxMetaspaceSize", number(self.max_metaspace.unwrap_or(usize::MAX)), None),
            ("size_t", "MaxNewSize", number(heap.young_max), Some("-Xmn")),
            ("uint64_t", "MaxRAM", number(heap.ram()), None),
            ("uint", "MaxTenuringThreshold", number(heap.tenuring_threshold.into()), None),
            ("size_t", "MinHeapSize", number(heap.initial), Some("-Xms")),
            ("size_t", "NewSize", number(heap.young_initial), Some("-Xmn")),
            ("int", "ObjectAlignmentInBytes", number(8), None),
            ("ccstrlist", "OnError", text(&on_error.on_crash.0), None),
            ("ccstrlist", "OnOutOfMemoryError", text(&on_error.on_out_of_memory.0), None),
            ("uint", "ParallelGCThreads", number(self.collector_workers()), None),
            ("bool", "PerfDisableSharedMem", Switch(monitoring.perf_data_private), None),
            ("bool", "ReduceSignalUsage", Switch(self.reduce_signals), Some("-Xrs")),
            ("bool", "ShowCodeDetailsInExceptionMessages", Switch(self.helpful_null_pointers), None),
            ("bool", "StackTraceInThrowable", Switch(self.stack_traces), None),
            ("bool", "StartAttachListener", Switch(monitoring.listen_at_start), None),
            ("uintx", "SurvivorRatio", number(heap.survivor_ratio), None),
            ("intx", "ThreadStackSize", number(self.stack_size >> 10), Some("-Xss")),
            ("bool", "UseCompiler", Switch(self.compiler.is_enabled), Some("-Xint")),
            ("bool", "UseCompressedClassPointers", Switch(true), None),
            ("bool", "UseCompressedOops", Switch(true), None),
            ("bool", "UseContainerSupport", Switch(!heap.ignore_container), None),
            ("bool", "UseG1GC", Switch(false), None),
            ("bool", "UseParallelGC", Switch(!heap.is_serial), None),
            ("bool", "UsePerfData", Switch(!monitoring.perf_data_disabled), None),
            ("bool", "UseSerialGC", Switch(heap.is_serial), None),
            ("bool", "UseShenandoahGC", Switch(false), None),
            ("bool", "UseTLAB", Switch(heap.use_tlab), None),
            ("bool", "UseZGC", Switch(false), None),
        ];
        let flag = |(ty, name, value, spelling)| Flag { ty, name, value, is_given: self.sets(name, spelling) };
        rows.into_iter().map(flag).collect()
    }

    /// Whether an option names this `-XX:` flag, or starts with its other spelling.
    fn sets(&self, name: &str, spelling: Option<&str>) -> bool {
        self.arguments.iter().filter_map(|option| option.to_str()).any(|option| {
            let flag = option.strip_prefix("-XX:").map(|flag| flag.trim_start_matches(['+', '-']));
            flag.is_some_and(|flag| flag.split('=').next() == Some(name))
                || spelling.is_some_and(|spelling| option.starts_with(spelling))
        })
    }

    /// What `-XX:+PrintFlagsFinal` prints.
    pub fn table(&self) -> String {
        let flags = self.flags(&self.monitoring.heap_dump);
        let rows = flags.iter().map(|flag| flag.row(if flag.is_given { "command line" } else { "default" }));
        format!("[Global flags]\n{}", rows.collect::<String>())
    }
}

impl Flag {
    /// A line of the table of flags, in HotSpot's layout.
    pub fn row(&self, origin: &str) -> String {
        format!("{:>9} {:<40} = {:<41} {{product}} {{{origin}}}\n", self.ty, self.name, self.value)
    }

    /// The option that would give it its value.
    pub fn option(&self) -> String {
        match &self.value {
            FlagValue::Switch(true) => format!("-XX:+{}", self.name),
            FlagValue::Switch(false) => format!("-XX:-{}", self.name),
            value => format!("-XX:{}={value}", self.name),
        }
    }
}

impl fmt::Display for FlagValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            FlagValue::Switch(on) => on.fmt(f),
            FlagValue::Number(number) => number.fmt(f),
            FlagValue::Text(text) => text.fmt(f),
        }
    }
}
