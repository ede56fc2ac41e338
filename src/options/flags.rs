//! The table of all VM options.
//!
//! A row has one or more spellings. `-XX:` flags are spelt without that prefix, and their [`Effect`] says whether they
//! take a sign or a value. Any other spelling that ends in `*` takes the rest of the option as its value.

use std::ffi::OsStr;

use super::draft::Draft;
use super::{OptionError, Verify};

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
    /// Has no effect, for a reason that the user should hear. A switch that is off is silent.
    Notice(&'static str),
    /// Makes a promise that Sunda cannot keep. A switch may be turned off.
    Refused(&'static str),
}

use Effect::*;

const ANY: usize = usize::MAX;
const INT: usize = i32::MAX as usize;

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
    ("MaxRAM", Number(0, ANY, |d, size| d.heap.ram = Some(size))),
    ("MaxRAMPercentage", Percentage(|d, share| d.heap.max_percentage = Some(share))),
    ("MinRAMPercentage", Percentage(|d, share| d.heap.min_percentage = Some(share))),
    ("InitialRAMPercentage", Percentage(|d, share| d.heap.initial_percentage = Some(share))),
    ("MaxRAMFraction", Number(1, ANY, |d, parts| d.heap.max_percentage = Some(100.0 / parts as f64))),
    ("UseContainerSupport", Switch(|d, on| d.heap.ignore_container = !on)),
    ("UseTLAB", Switch(|d, on| d.options.heap.use_tlab = on)),
    ("TLABSize", Number(0, INT, |d, size| d.options.heap.tlab_size = (size != 0).then_some(size.max(2048)))),
    ("StressGC", Switch(|d, on| d.options.heap.stress = on.then_some(1))),
    ("StressGCInterval", Number(1, INT, |d, interval| d.options.heap.stress = Some(interval as u32))),
    ("DisableExplicitGC", Switch(|d, on| d.options.explicit_gc = !on)),
    ("ExitOnOutOfMemoryError", Switch(|d, on| d.options.exit_on_out_of_memory = on)),
    ("--finalization=*", Text(Draft::finalization)),

    // The other data areas
    ("-Xss*", Size("thread stack size", |d, size| d.options.stack_size = size)),
    ("ThreadStackSize", Number(0, 1 << 20, |d, kib| d.options.stack_size = kib << 10)),
    ("MaxMetaspaceSize", Number(0, ANY, |d, size| d.options.max_metaspace = Some(size))),
    ("MaxDirectMemorySize", Number(0, ANY / 2, |d, size| d.set("sun.nio.MaxDirectMemorySize", size.to_string()))),

    // Classes and modules
    ("-ea -enableassertions", Plain(|d| d.options.assertions.default = true)),
    ("-da -disableassertions", Plain(|d| d.options.assertions.default = false)),
    ("-ea:* -enableassertions:*", Text(|d, target| d.assert_in(target, true))),
    ("-da:* -disableassertions:*", Text(|d, target| d.assert_in(target, false))),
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
    ("LinkCallSitesDirectly", Switch(|d, on| d.options.link_in_rust = on)),
    ("FuseInstructions", Switch(|d, on| d.options.fuse = on)),
    ("ShowCodeDetailsInExceptionMessages", Switch(|d, on| d.options.helpful_null_pointers = on)),
    ("MaxJavaStackTraceDepth", Number(0, INT, |d, depth| d.options.max_trace_depth = if depth == 0 { ANY } else { depth })),
    ("ActiveProcessorCount", Number(0, INT, |d, count| d.options.active_processors = (count != 0).then_some(count))),
    ("MaxFDLimit", Switch(|d, on| d.options.raise_descriptor_limit = on)),
    ("AutoBoxCacheMax", Number(0, INT, |d, most| d.set("java.lang.Integer.IntegerCache.high", most.to_string()))),
    ("-Xrs", Plain(|d| d.options.reduce_signals = true)),
    ("ReduceSignalUsage", Switch(|d, on| d.options.reduce_signals = on)),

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
    ("DoEscapeAnalysis", Switch(|d, on| d.options.compiler.removes_allocations = on)),
    ("UseOnStackReplacement", Switch(|d, on| d.options.compiler.enters_loops = on)),
    ("PrintCompilation", Switch(|d, on| d.options.compiler.logs = on)),
    ("PerfMap DumpPerfMapAtExit", Switch(|d, on| d.options.compiler.writes_perf_map = on)),

    // Logs
    ("-verbose -verbose:class", Plain(|d| d.options.log.class = true)),
    ("-verbose:gc", Plain(|d| d.options.log.gc = true)),
    ("-verbose:jni", Plain(|d| d.options.log.jni = true)),
    ("PrintGC PrintGCDetails", Switch(|d, on| d.options.log.gc = on)),
    ("-Xlog -Xlog:*", Text(Draft::log)),

    // Read before all others, by `Draft::read`
    ("IgnoreUnrecognizedVMOptions", Switch(|_, _| {})),
    ("VMOptionsFile", Refused("one options file may not name another")),

    // Accepted: they tune parts of HotSpot that Sunda does not have, and no correct program can tell
    ("-server -client -Xnoclassgc -Xdebug -Xnoagent -Xminf* -Xmaxf*", Plain(|_| {})),
    ("UseSerialGC UseParallelGC UseG1GC UseZGC ZGenerational UseShenandoahGC UseEpsilonGC UseNUMA \
      UseAdaptiveSizePolicy UseGCOverheadLimit UseDynamicNumberOfGCThreads UseStringDeduplication AlwaysPreTouch \
      ExplicitGCInvokesConcurrent ParallelRefProcEnabled ScavengeBeforeFullGC ResizeTLAB ResizePLAB ClassUnloading \
      ShrinkHeapInSteps UseCompressedOops UseCompressedClassPointers UseCompactObjectHeaders UseLargePages \
      UseTransparentHugePages UseBiasedLocking TieredCompilation \
      EliminateLocks OptimizeStringConcat UseSuperWord UseCountedLoopSafepoints \
      UseCodeCacheFlushing SegmentedCodeCache DontCompileHugeMethods OmitStackTraceInFastThrow DebugNonSafepoints \
      PreserveFramePointer RestrictContended UseThreadPriorities UsePerfData PerfDisableSharedMem \
      DisableAttachMechanism EnableDynamicAgentLoading AutoCreateSharedArchive CreateCoredumpOnCrash PrintWarnings \
      AllowUserSignalHandlers UnlockExperimentalVMOptions UnlockDiagnosticVMOptions",
        Switch(|_, _| {})),
    ("MinHeapSize SoftMaxHeapSize OldSize MinHeapFreeRatio MaxHeapFreeRatio InitialSurvivorRatio TargetSurvivorRatio \
      InitialTenuringThreshold PretenureSizeThreshold MinTLABSize MaxGCPauseMillis GCTimeRatio \
      AdaptiveSizePolicyWeight ParallelGCThreads ConcGCThreads InitiatingHeapOccupancyPercent G1HeapRegionSize \
      G1ReservePercent G1NewSizePercent G1MaxNewSizePercent G1HeapWastePercent G1MixedGCCountTarget \
      G1MixedGCLiveThresholdPercent G1RSetUpdatingPauseTimePercent G1PeriodicGCInterval ShenandoahGCHeuristics \
      ShenandoahGCMode ZCollectionInterval SoftRefLRUPolicyMSPerMB LargePageSizeInBytes MetaspaceSize \
      MinMetaspaceFreeRatio MaxMetaspaceFreeRatio CompressedClassSpaceSize StringTableSize \
      TieredStopAtLevel CICompilerCount CompileThresholdScaling CompileCommand MaxInlineLevel \
      MaxInlineSize FreqInlineSize InlineSmallCode LoopUnrollLimit TypeProfileLevel UseAVX UseSSE \
      ReservedCodeCacheSize InitialCodeCacheSize CompilerThreadStackSize VMThreadStackSize ThreadPriorityPolicy \
      GuaranteedSafepointInterval SharedArchiveFile AOTCache HeapDumpPath ErrorFile",
        Text(|_, _| Ok(()))),

    // Accepted with a notice
    ("HeapDumpOnOutOfMemoryError", Notice("Sunda writes no heap dumps")),
    ("-Xloggc:* -verbose:* NativeMemoryTracking PrintCommandLineFlags",
        Notice("Sunda does not write this log")),
    ("-splash:*", Notice("Sunda shows no splash screen")),
    ("--illegal-access=*", Notice("it has no effect since JDK 17")),

    // Refused
    ("-javaagent:* -agentlib:* -agentpath:* -Xrun*", Refused("Sunda has no JVMTI, so it cannot run agents or debuggers")),
    ("StartFlightRecording FlightRecorder FlightRecorderOptions", Refused("Sunda has no flight recorder")),
    ("OnError OnOutOfMemoryError CrashOnOutOfMemoryError",
        Refused("Sunda takes no action on errors but -XX:+ExitOnOutOfMemoryError")),
    ("-Xshare:dump ArchiveClassesAtExit DumpLoadedClassList AOTCacheOutput", Refused("Sunda writes no class archives")),
    ("RestoreMXCSROnJNICalls", Refused("only -Xcheck:jni puts the floating-point mode back after a native method")),
    ("EnableJVMCI UseJVMCICompiler", Refused("Sunda has no JVMCI")),
    ("PrintFlagsFinal PrintFlagsInitial", Refused("Sunda does not have HotSpot's table of flags")),
    ("Flags", Refused("use -XX:VMOptionsFile or an @file")),
    ("-Xbootclasspath:* -Xbootclasspath/p:*", Refused("the JDK dropped it; use --patch-module")),
];
