//! The table of VM options, except for those in `accepted.rs`.
//!
//! A row has one or more spellings. `-XX:` flags are spelt without that prefix, and their [`Effect`] says whether they
//! take a sign or a value. Any other spelling that ends in `*` takes the rest of the option as its value.

use std::ffi::OsStr;

use super::draft::Draft;
use super::{Agent, OptionError, Pass, Verify};

/// What a flag takes, and what it does with that.
#[derive(Clone, Copy)]
pub enum Effect {
    Plain(fn(&mut Draft)),
    /// `-XX:+Name` or `-XX:-Name`.
    Switch(fn(&mut Draft, bool)),
    Text(fn(&mut Draft, &OsStr) -> Result<(), OptionError>),
    /// A size in bytes, and its name in the message for a bad one.
    Size(&'static str, fn(&mut Draft, usize)),
    /// A number or a size, from the first bound to the second.
    Number(usize, usize, fn(&mut Draft, usize)),
    Percentage(fn(&mut Draft, f64)),
    /// The value goes to the class library in this system property.
    Property(&'static str),
    /// Likewise, but each use gets a property of its own: `.0`, `.1` and so on.
    Numbered(&'static str),
    /// Takes any number, and has no effect.
    AnyNumber,
    /// Has no effect, for a reason that the user should hear.
    Notice(&'static str),
    /// Is an error, for this reason: it asks for something that Sunda cannot do.
    Refused(&'static str),
    /// Has no effect with one of the listed values or signs, which ask for what Sunda does anyway. With any other, the
    /// second field's effect applies.
    Unless(&'static [&'static str], &'static Effect),
}

use Effect::*;
use std::time::Duration;

const ANY: usize = usize::MAX;
const INT: usize = i32::MAX as usize;
/// A switch that is off, or a text that is empty.
const OFF: &[&str] = &["-", ""];
const ON: &[&str] = &["+"];

#[rustfmt::skip]
pub const FLAGS: &[(&str, Effect)] = &[
    ("-D*", Text(Draft::define)),

    // The heap
    ("-Xmx* MaxHeapSize", Size("maximum heap size", |d, size| d.heap.max = Some(size))),
    ("-Xms* InitialHeapSize", Size("initial heap size", |d, size| d.heap.initial = Some(size))),
    ("-Xmn*", Size("initial young generation size", |d, size| {
        (d.heap.young_initial, d.heap.young_max) = (Some(size), Some(size));
    })),
    ("NewSize", Number(0, ANY, |d, size| d.heap.young_initial = Some(size))),
    ("MaxNewSize", Number(0, ANY, |d, size| d.heap.young_max = Some(size))),
    ("NewRatio", Number(0, ANY, |d, ratio| d.heap.new_ratio = Some(ratio))),
    ("SurvivorRatio", Number(1, INT, |d, ratio| d.options.heap.survivor_ratio = ratio)),
    ("MaxTenuringThreshold", Number(0, 16, |d, age| d.options.heap.tenuring_threshold = age as u8)),
    ("AlwaysTenure", Switch(|d, on| if on { d.options.heap.tenuring_threshold = 0 })),
    ("NeverTenure", Switch(|d, on| if on { d.options.heap.tenuring_threshold = 16 })),
    ("MaxRAM", Number(0, ANY, |d, size| d.heap.ram = Some(size))),
    ("MaxRAMPercentage", Percentage(|d, share| d.heap.max_percentage = Some(share))),
    ("MinRAMPercentage", Percentage(|d, share| d.heap.min_percentage = Some(share))),
    ("InitialRAMPercentage", Percentage(|d, share| d.heap.initial_percentage = Some(share))),
    ("MinRAMFraction", Number(1, ANY, |d, parts| d.heap.min_percentage = Some(100.0 / parts as f64))),
    ("InitialRAMFraction", Number(1, ANY, |d, parts| d.heap.initial_percentage = Some(100.0 / parts as f64))),
    ("MaxRAMFraction DefaultMaxRAMFraction", Number(1, ANY, |d, parts| d.heap.max_percentage = Some(100.0 / parts as f64))),
    ("AggressiveHeap", Switch(|d, on| if on { d.heap.max_percentage = Some(50.0) })),
    ("ErgoHeapSizeLimit", Number(0, ANY, |d, size| d.heap.default_limit = (size != 0).then_some(size))),
    ("UseContainerSupport", Switch(|d, on| d.heap.ignore_container = !on)),
    ("UseTLAB", Switch(|d, on| d.options.heap.use_tlab = on)),
    ("TLABSize", Number(0, INT, |d, size| d.options.heap.tlab_size = (size != 0).then_some(size.max(2048)))),
    ("UseSerialGC", Switch(|d, on| d.options.heap.is_serial = on)),
    ("ParallelGCThreads", Number(0, INT, |d, count| d.options.heap.workers = (count != 0).then_some(count))),
    ("UseDynamicNumberOfGCThreads", Switch(|d, on| d.options.heap.dynamic_workers = on)),
    ("MaxGCPauseMillis", Number(1, ANY, |d, ms| d.options.heap.pause_goal = Duration::from_millis(ms as u64))),
    ("StressGC", Switch(|d, on| d.options.heap.stress = on.then_some(1))),
    ("StressGCInterval", Number(1, INT, |d, interval| d.options.heap.stress = Some(interval as u32))),
    ("DisableExplicitGC", Switch(|d, on| d.options.explicit_gc = !on)),
    ("--finalization=*", Text(Draft::finalization)),

    // The other data areas
    ("-Xss*", Size("thread stack size", |d, size| d.options.stack_size = size)),
    ("ThreadStackSize", Number(0, 1 << 20, |d, kib| d.options.stack_size = kib << 10)),
    ("MaxMetaspaceSize", Number(0, ANY, |d, size| d.options.max_metaspace = Some(size))),
    ("MaxDirectMemorySize", Number(0, ANY / 2, |d, size| d.set("sun.nio.MaxDirectMemorySize", size.to_string()))),

    // Classes and modules
    ("-ea -enableassertions", Plain(|d| d.options.assertions.default = true)),
    ("-da -disableassertions", Plain(|d| d.options.assertions.default = false)),
    ("-ea:* -enableassertions:*", Text(|d, target| d.set_assertions(target, true))),
    ("-da:* -disableassertions:*", Text(|d, target| d.set_assertions(target, false))),
    ("-esa -enablesystemassertions", Plain(|d| d.options.assertions.system_default = true)),
    ("-dsa -disablesystemassertions", Plain(|d| d.options.assertions.system_default = false)),
    ("-Xverify -Xverify:all -Xfuture", Plain(|d| d.options.verify = Verify::All)),
    ("-Xverify:remote", Plain(|d| d.options.verify = Verify::Application)),
    ("-Xverify:none", Plain(|d| d.options.verify = Verify::None)),
    ("-Xverify:*", Text(|_, mode| Err(OptionError::Verification(mode.display().to_string())))),
    ("BytecodeVerificationRemote", Switch(|d, on| d.options.verify = if on { Verify::Application } else { Verify::None })),
    ("BytecodeVerificationLocal", Switch(|d, on| if on { d.options.verify = Verify::All })),
    ("--enable-preview", Plain(|d| d.options.enable_preview = true)),
    ("-Xbootclasspath/a:*", Text(Draft::append_to_boot_path)),
    ("--patch-module=*", Text(Draft::patch_module)),
    ("--module-path=*", Property("jdk.module.path")),
    ("--upgrade-module-path=*", Property("jdk.module.upgrade.path")),
    ("--limit-modules=*", Property("jdk.module.limitmods")),
    ("--add-modules=*", Numbered("jdk.module.addmods")),
    ("--add-reads=*", Numbered("jdk.module.addreads")),
    ("--add-exports=*", Numbered("jdk.module.addexports")),
    ("--add-opens=*", Numbered("jdk.module.addopens")),
    ("--enable-native-access=*", Numbered("jdk.module.enable.native.access")),
    ("--illegal-native-access=*", Property("jdk.module.illegal.native.access")),
    ("--sun-misc-unsafe-memory-access=*", Text(Draft::unsafe_memory_access)),

    // Execution
    ("UseLibffi", Switch(|d, on| d.options.use_libffi = on)),
    ("UseSystemMemoryBarrier", Switch(|d, on| d.options.use_membarrier = on)),
    ("-Xshare:auto -Xshare:on", Plain(|d| d.options.use_cache = true)),
    ("-Xshare:off", Plain(|d| d.options.use_cache = false)),
    ("UseSharedSpaces", Switch(|d, on| d.options.use_cache = on)),
    ("RestoreMXCSROnJNICalls", Switch(|d, on| d.options.restore_float_mode = on)),
    ("StackTraceInThrowable", Switch(|d, on| d.options.stack_traces = on)),
    ("LinkCallSitesDirectly", Switch(|d, on| d.options.link_in_rust = on)),
    ("FuseInstructions", Switch(|d, on| d.options.fuse = on)),
    ("ShowCodeDetailsInExceptionMessages", Switch(|d, on| d.options.helpful_null_pointers = on)),
    ("MaxJavaStackTraceDepth", Number(0, INT, |d, depth| d.options.max_trace_depth = if depth == 0 { ANY } else { depth })),
    ("ActiveProcessorCount", Text(Draft::processor_count)),
    ("MaxFDLimit", Switch(|d, on| d.options.raise_descriptor_limit = on)),
    ("AutoBoxCacheMax", Number(0, INT, |d, most| d.set("java.lang.Integer.IntegerCache.high", most.to_string()))),
    ("-Xrs", Plain(|d| d.options.reduce_signals = true)),
    ("ReduceSignalUsage", Switch(|d, on| d.options.reduce_signals = on)),

    // Errors
    ("ExitOnOutOfMemoryError", Switch(|d, on| d.options.on_error.exit_on_out_of_memory = on)),
    ("CrashOnOutOfMemoryError", Switch(|d, on| d.options.on_error.crash_on_out_of_memory = on)),
    ("OnOutOfMemoryError", Text(|d, commands| { d.options.on_error.on_out_of_memory.add(commands); Ok(()) })),
    ("OnError", Text(|d, commands| { d.options.on_error.on_crash.add(commands); Ok(()) })),
    ("ErrorFile", Text(|d, name| { d.options.on_error.report_file = (!name.is_empty()).then(|| name.into()); Ok(()) })),
    ("CreateCoredumpOnCrash CreateMinidumpOnCrash", Switch(|d, on| d.options.on_error.avoid_core_dump = !on)),

    // Monitoring
    ("DisableAttachMechanism", Switch(|d, on| d.options.monitoring.attach_disabled = on)),
    ("EnableDynamicAgentLoading", Switch(|d, on| d.options.monitoring.dynamic_agents_disabled = !on)),
    ("StartAttachListener", Switch(|d, on| d.options.monitoring.listen_at_start = on)),
    ("UsePerfData", Switch(|d, on| d.options.monitoring.perf_data_disabled = !on)),
    ("PerfDisableSharedMem", Switch(|d, on| d.options.monitoring.perf_data_private = on)),
    ("ManagementServer", Switch(|d, on| d.options.monitoring.management_server = on)),
    ("HeapDumpOnOutOfMemoryError", Switch(|d, on| d.options.monitoring.heap_dump.on_out_of_memory = on)),
    ("HeapDumpPath", Text(|d, path| { d.options.monitoring.heap_dump.path = path.into(); Ok(()) })),
    ("HeapDumpGzipLevel", Number(0, 9, |d, level| d.options.monitoring.heap_dump.gzip_level = level as u32)),

    // Agents
    ("-javaagent:*", Text(|d, text| d.add_agent(Agent::java(text)))),
    ("-agentlib:*", Text(|d, text| d.add_agent(Agent::native(text, false)))),
    ("-agentpath:*", Text(|d, text| d.add_agent(Agent::native(text, true)))),
    ("-Xrun*", Text(|d, text| d.add_agent(Agent::run(text)))),
    ("EnableDynamicAgentLoading", Switch(|d, on| d.options.dynamic_agents = Some(on))),

    // The JNI checker
    ("-Xcheck:jni", Plain(|d| d.options.check.is_on = true)),
    ("-Xcheck:jni:*", Text(|d, setting| d.options.check.configure(setting))),
    ("CheckJNICalls", Switch(|d, on| d.options.check.is_on = on)),

    // The compiler
    ("-Xint", Plain(|d| d.options.compiler.is_enabled = false)),
    ("-Xmixed", Plain(|d| d.options.compiler.is_enabled = cfg!(feature = "compiler"))),
    ("UseCompiler", Switch(|d, on| d.options.compiler.is_enabled = on && cfg!(feature = "compiler"))),
    ("-Xcomp", Plain(|d| (d.options.compiler.threshold, d.options.compiler.in_background) = (10, false))),
    ("-Xbatch", Plain(|d| d.options.compiler.in_background = false)),
    ("BackgroundCompilation", Switch(|d, on| d.options.compiler.in_background = on)),
    ("CompileThreshold", Number(0, INT, |d, calls| d.options.compiler.threshold = calls as u32)),
    ("Inline", Switch(|d, on| d.options.compiler.inlines = on)),
    ("DoEscapeAnalysis", Switch(|d, on| d.options.compiler.set_runs(Pass::ScalarReplacement, on))),
    ("DisablePass", Text(Draft::disable_passes)),
    ("PrintIR", Text(Draft::print_ir)),
    ("StressDeopt", Switch(|d, on| d.options.compiler.stress_interval = on.then_some(1))),
    ("StressDeoptInterval", Number(1, INT, |d, interval| d.options.compiler.stress_interval = Some(interval as u32))),
    ("UseOnStackReplacement", Switch(|d, on| d.options.compiler.uses_osr = on)),
    ("PrintCompilation", Switch(|d, on| d.options.compiler.logs = on)),
    ("PerfMap DumpPerfMapAtExit", Switch(|d, on| d.options.compiler.writes_perf_map = on)),

    // Logs
    ("-verbose -verbose:class", Text(|d, _| d.log("class+load,class+unload".as_ref()))),
    ("-verbose:gc", Text(|d, _| d.log("gc".as_ref()))),
    ("-verbose:jni", Text(|d, _| d.log("jni+resolve".as_ref()))),
    ("-Xlog:help", Refused("see the section on logs in docs/options.md")),
    ("-Xlog -Xlog:*", Text(Draft::log)),
    ("-Xloggc:*", Text(|d, file| { d.gc_log_file = Some(file.into()); Ok(()) })),
    ("PrintGC", Switch(|d, on| d.print_gc = on)),
    ("PrintGCDetails", Switch(|d, on| d.print_gc_details = on)),
    ("PrintFlagsFinal", Switch(|d, on| d.options.print_flags = on)),
    ("PrintWarnings", Switch(|d, on| d.hide_notices = !on)),
    ("DisplayVMOutputToStderr", Switch(|d, on| d.options.messages_to_stderr = on)),

    // Read before all others, by `Draft::read`
    ("IgnoreUnrecognizedVMOptions", Switch(|_, _| {})),
    ("VMOptionsFile", Refused("one options file may not name another")),

    // Accepted, like the flags of `accepted.rs`
    ("-server -client -native -Xnoclassgc -Xdebug -Xnoagent -Xminf* -Xmaxf* -Xmaxjitcodesize* -Xoss*", Plain(|_| {})),

    // Accepted with a notice: the program runs the same, but some output is missing
    ("HeapDumpBeforeFullGC HeapDumpAfterFullGC", Unless(OFF, &Notice("Sunda does not dump the heap at collections"))),
    ("-verbose:* -Xprof NativeMemoryTracking CITime LogCompilation LogVMOutput LogTouchedMethods PerfDataSaveToFile
      PrintAssembly PrintClassHistogram PrintCodeCache PrintCodeCacheOnCompilation PrintCodeHeapAnalytics
      PrintCommandLineFlags PrintCompilerMemoryStatisticsAtExit PrintConcurrentLocks PrintExtendedThreadInfo
      PrintFlagsRanges PrintInlining PrintInterpreter PrintIntrinsics PrintMemoryMapAtExit
      PrintMetaspaceStatisticsAtExit PrintNMTStatistics PrintOptoAssembly PrintStringTableStatistics PrintTieredEvents
      PrintVMInfoAtExit PrintVMOptions SafepointTimeout TraceDeoptimization",
        Unless(&["-", "off"], &Notice("Sunda does not write this log"))),
    ("ShowHiddenFrames ShowCarrierFrames", Unless(OFF, &Notice("Sunda leaves these frames out of stack traces"))),
    ("ErrorFileToStdout SuppressFatalErrorMessage", Unless(OFF, &Notice("Sunda reports a crash on standard error"))),
    ("DisplayVMOutput", Unless(ON, &Notice("Sunda always prints its messages"))),
    ("-splash:*", Notice("Sunda shows no splash screen")),
    ("--illegal-access=* -checksource -cs -noasyncgc", Notice("it has no effect since JDK 17")),

    // Refused
    ("StartFlightRecording", Unless(OFF, &Refused("Sunda has no flight recorder"))),
    ("-Xshare:dump DumpSharedSpaces ArchiveClassesAtExit DumpLoadedClassList AOTCacheOutput PrintSharedArchiveAndExit",
        Unless(OFF, &Refused("Sunda has no class archives"))),
    ("AOTMode", Unless(&["", "off", "auto", "on"], &Refused("Sunda has no class archives"))),
    ("EnableJVMCI EnableJVMCIProduct UseJVMCICompiler UseGraalJIT", Unless(OFF, &Refused("Sunda has no JVMCI"))),
    ("PrintFlagsInitial", Unless(OFF, &Refused("use -XX:+PrintFlagsFinal"))),
    ("AllowParallelDefineClass AlwaysLockClassLoader PreserveAllAnnotations RelaxAccessControlCheck",
        Unless(OFF, &Refused(ONLY_THE_DEFAULT))),
    ("RegisterFinalizersAtInit UseSignalChaining VMContinuations", Unless(ON, &Refused(ONLY_THE_DEFAULT))),
    ("hashCode", Unless(&["5"], &Refused(ONLY_THE_DEFAULT))),
    ("MaxJNILocalCapacity", Unless(&["65536"], &Refused(ONLY_THE_DEFAULT))),
    ("AllocateHeapAt", Unless(OFF, &Refused("Sunda's heap cannot be in a file"))),
    ("UseContainerCpuShares", Unless(OFF, &Refused("use -XX:ActiveProcessorCount"))),
    ("AbortVMOnException AbortVMOnSafepointTimeout AbortVMOnVMOperationTimeout DiagnoseSyncOnValueBasedClasses
      MallocLimit PauseAtExit PauseAtStartup ReplayCompiles SelfDestructTimer ShowMessageBoxOnError WhiteBoxAPI",
        Unless(&["-", "", "0", "0.000000"], &Refused("Sunda lacks this aid for debugging HotSpot"))),
    ("Flags", Refused("use -XX:VMOptionsFile or an @file")),
    ("-Xbootclasspath:* -Xbootclasspath/p:*", Refused("the JDK dropped it; use --patch-module")),
];

const ONLY_THE_DEFAULT: &str = "it changes what programs do, and Sunda has only the default behaviour";
