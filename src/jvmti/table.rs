//! The one declaration of JVMTI's functions.
//!
//! A row has the function's number, its name, the phases in which it may be called, the capabilities that it needs, and its
//! body. The body's parameter types are its prototype.

use super::boundary::{self, Declaration};
use super::capabilities::{self, Capabilities};
use super::phase::Phase;
use super::{allocations, breakpoints, classes, compiled_code, diversions, environment, events, frames, groups, heap};
use super::{
    jni_table, locals, members, memory, modules, monitors, raw_monitors, redefinition, suspension, system, threads,
};
use crate::native::boundary::Function;
use crate::thread::Local;

/// The specification numbers the functions from 1.
const SLOTS: usize = 156;

pub type Table = [Function; SLOTS];

const ANY: &[Phase] = &[Phase::OnLoad, Phase::Primordial, Phase::Start, Phase::Live, Phase::Dead];
const LOAD: &[Phase] = &[Phase::OnLoad];
const LOAD_LIVE: &[Phase] = &[Phase::OnLoad, Phase::Live];
const START_LIVE: &[Phase] = &[Phase::Start, Phase::Live];
const LIVE: &[Phase] = &[Phase::Live];

macro_rules! functions {
    ($($number:literal $name:ident $phases:ident [$($capability:ident)*] $body:expr;)*) => {
        pub static FUNCTIONS: Table = {
            let mut table = [Function(std::ptr::null()); SLOTS];
            $(table[$number - 1] = boundary::wrap::<{ $number - 1 }, _, _, _>(&$body);)*
            table
        };

        pub static DECLARATIONS: [Declaration; SLOTS] = {
            let reserved = Declaration { #[cfg(test)] name: "", phases: &[], capability: Capabilities::empty() };
            let mut table = [reserved; SLOTS];
            $(table[$number - 1] = Declaration {
                #[cfg(test)]
                name: stringify!($name),
                phases: $phases,
                capability: Capabilities::empty()$(.union(Capabilities::$capability))*,
            };)*
            table
        };

        /// For each slot in use, the C types of its body.
        #[cfg(test)]
        pub fn prototypes() -> Vec<(usize, Vec<&'static str>)> {
            vec![$(($number - 1, boundary::c_types(&$body))),*]
        }
    };
}

functions! {
      2 SetEventNotificationMode              LOAD_LIVE  []                                     events::set_mode;
      3 GetAllModules                         LIVE       []                                     modules::all;
      4 GetAllThreads                         LIVE       []                                     threads::all;
      5 SuspendThread                         LIVE       [SUSPEND]                              suspension::suspend;
      6 ResumeThread                          LIVE       [SUSPEND]                              suspension::resume;
      7 StopThread                            LIVE       [SIGNAL_THREAD]                        threads::stop;
      8 InterruptThread                       LIVE       [SIGNAL_THREAD]                        threads::interrupt;
      9 GetThreadInfo                         LIVE       []                                     threads::info;
     10 GetOwnedMonitorInfo                   LIVE       [GET_OWNED_MONITOR_INFO]               monitors::owned;
     11 GetCurrentContendedMonitor            LIVE       [GET_CURRENT_CONTENDED_MONITOR]        monitors::contended;
     12 RunAgentThread                        LIVE       []                                     threads::run_agent_thread;
     13 GetTopThreadGroups                    LIVE       []                                     groups::top;
     14 GetThreadGroupInfo                    LIVE       []                                     groups::info;
     15 GetThreadGroupChildren                LIVE       []                                     groups::children;
     16 GetFrameCount                         LIVE       []                                     frames::count;
     17 GetThreadState                        LIVE       []                                     threads::state;
     18 GetCurrentThread                      START_LIVE []                                     threads::current;
     19 GetFrameLocation                      LIVE       []                                     frames::location;
     20 NotifyFramePop                        LIVE       [GENERATE_FRAME_POP_EVENTS]            frames::notify_pop;
     21 GetLocalObject                        LIVE       [ACCESS_LOCAL_VARIABLES]               locals::get_object;
     22 GetLocalInt                           LIVE       [ACCESS_LOCAL_VARIABLES]               locals::get::<i32>;
     23 GetLocalLong                          LIVE       [ACCESS_LOCAL_VARIABLES]               locals::get::<i64>;
     24 GetLocalFloat                         LIVE       [ACCESS_LOCAL_VARIABLES]               locals::get::<f32>;
     25 GetLocalDouble                        LIVE       [ACCESS_LOCAL_VARIABLES]               locals::get::<f64>;
     26 SetLocalObject                        LIVE       [ACCESS_LOCAL_VARIABLES]               locals::set::<Option<Local>>;
     27 SetLocalInt                           LIVE       [ACCESS_LOCAL_VARIABLES]               locals::set::<i32>;
     28 SetLocalLong                          LIVE       [ACCESS_LOCAL_VARIABLES]               locals::set::<i64>;
     29 SetLocalFloat                         LIVE       [ACCESS_LOCAL_VARIABLES]               locals::set::<f32>;
     30 SetLocalDouble                        LIVE       [ACCESS_LOCAL_VARIABLES]               locals::set::<f64>;
     31 CreateRawMonitor                      LOAD_LIVE  []                                     raw_monitors::create;
     32 DestroyRawMonitor                     LOAD_LIVE  []                                     raw_monitors::destroy;
     33 RawMonitorEnter                       ANY        []                                     raw_monitors::enter;
     34 RawMonitorExit                        ANY        []                                     raw_monitors::exit;
     35 RawMonitorWait                        ANY        []                                     raw_monitors::wait;
     36 RawMonitorNotify                      ANY        []                                     raw_monitors::notify::<1>;
     37 RawMonitorNotifyAll                   ANY        []                                     raw_monitors::notify::<{ usize::MAX }>;
     38 SetBreakpoint                         LIVE       [GENERATE_BREAKPOINT_EVENTS]           breakpoints::set;
     39 ClearBreakpoint                       LIVE       [GENERATE_BREAKPOINT_EVENTS]           breakpoints::clear;
     40 GetNamedModule                        LIVE       []                                     modules::named;
     41 SetFieldAccessWatch                   LIVE       [GENERATE_FIELD_ACCESS_EVENTS]         breakpoints::watch::<false>;
     42 ClearFieldAccessWatch                 LIVE       [GENERATE_FIELD_ACCESS_EVENTS]         breakpoints::unwatch::<false>;
     43 SetFieldModificationWatch             LIVE       [GENERATE_FIELD_MODIFICATION_EVENTS]   breakpoints::watch::<true>;
     44 ClearFieldModificationWatch           LIVE       [GENERATE_FIELD_MODIFICATION_EVENTS]   breakpoints::unwatch::<true>;
     45 IsModifiableClass                     START_LIVE []                                     redefinition::is_modifiable;
     46 Allocate                              ANY        []                                     memory::allocate;
     47 Deallocate                            ANY        []                                     memory::deallocate;
     48 GetClassSignature                     START_LIVE []                                     classes::signature;
     49 GetClassStatus                        START_LIVE []                                     classes::status;
     50 GetSourceFileName                     START_LIVE [GET_SOURCE_FILE_NAME]                 classes::source_file;
     51 GetClassModifiers                     START_LIVE []                                     classes::modifiers;
     52 GetClassMethods                       START_LIVE []                                     classes::methods;
     53 GetClassFields                        START_LIVE []                                     classes::fields;
     54 GetImplementedInterfaces              START_LIVE []                                     classes::interfaces;
     55 IsInterface                           START_LIVE []                                     classes::is_interface;
     56 IsArrayClass                          START_LIVE []                                     classes::is_array;
     57 GetClassLoader                        START_LIVE []                                     classes::loader;
     58 GetObjectHashCode                     START_LIVE []                                     heap::hash_code;
     59 GetObjectMonitorUsage                 LIVE       [GET_MONITOR_INFO]                     monitors::usage;
     60 GetFieldName                          START_LIVE []                                     members::field_name;
     61 GetFieldDeclaringClass                START_LIVE []                                     members::field_holder;
     62 GetFieldModifiers                     START_LIVE []                                     members::field_modifiers;
     63 IsFieldSynthetic                      START_LIVE [GET_SYNTHETIC_ATTRIBUTE]              members::is_field_synthetic;
     64 GetMethodName                         START_LIVE []                                     members::method_name;
     65 GetMethodDeclaringClass               START_LIVE []                                     members::method_holder;
     66 GetMethodModifiers                    START_LIVE []                                     members::method_modifiers;
     67 ClearAllFramePops                     LIVE       [GENERATE_FRAME_POP_EVENTS]            frames::clear_pops;
     68 GetMaxLocals                          START_LIVE []                                     members::max_locals;
     69 GetArgumentsSize                      START_LIVE []                                     members::arguments_size;
     70 GetLineNumberTable                    START_LIVE [GET_LINE_NUMBERS]                     members::lines;
     71 GetMethodLocation                     START_LIVE []                                     members::extent;
     72 GetLocalVariableTable                 LIVE       [ACCESS_LOCAL_VARIABLES]               members::variables;
     73 SetNativeMethodPrefix                 ANY        [SET_NATIVE_METHOD_PREFIX]             redefinition::set_prefix;
     74 SetNativeMethodPrefixes               ANY        [SET_NATIVE_METHOD_PREFIX]             redefinition::set_prefixes;
     75 GetBytecodes                          START_LIVE [GET_BYTECODES]                        members::bytecodes;
     76 IsMethodNative                        START_LIVE []                                     members::is_native;
     77 IsMethodSynthetic                     START_LIVE [GET_SYNTHETIC_ATTRIBUTE]              members::is_method_synthetic;
     78 GetLoadedClasses                      LIVE       []                                     classes::all;
     79 GetClassLoaderClasses                 LIVE       []                                     classes::of_loader;
     80 PopFrame                              LIVE       [POP_FRAME]                            diversions::pop_frame;
     81 ForceEarlyReturnObject                LIVE       [FORCE_EARLY_RETURN]                   diversions::return_value::<Option<Local>>;
     82 ForceEarlyReturnInt                   LIVE       [FORCE_EARLY_RETURN]                   diversions::return_value::<i32>;
     83 ForceEarlyReturnLong                  LIVE       [FORCE_EARLY_RETURN]                   diversions::return_value::<i64>;
     84 ForceEarlyReturnFloat                 LIVE       [FORCE_EARLY_RETURN]                   diversions::return_value::<f32>;
     85 ForceEarlyReturnDouble                LIVE       [FORCE_EARLY_RETURN]                   diversions::return_value::<f64>;
     86 ForceEarlyReturnVoid                  LIVE       [FORCE_EARLY_RETURN]                   diversions::return_void;
     87 RedefineClasses                       LIVE       [REDEFINE_CLASSES]                     redefinition::redefine;
     88 GetVersionNumber                      ANY        []                                     environment::version;
     89 GetCapabilities                       ANY        []                                     capabilities::possessed;
     90 GetSourceDebugExtension               START_LIVE [GET_SOURCE_DEBUG_EXTENSION]           classes::debug_extension;
     91 IsMethodObsolete                      START_LIVE []                                     members::is_obsolete;
     92 SuspendThreadList                     LIVE       [SUSPEND]                              suspension::change_list::<true>;
     93 ResumeThreadList                      LIVE       [SUSPEND]                              suspension::change_list::<false>;
     94 AddModuleReads                        LIVE       []                                     modules::add_reads;
     95 AddModuleExports                      LIVE       []                                     modules::add_exports;
     96 AddModuleOpens                        LIVE       []                                     modules::add_opens;
     97 AddModuleUses                         LIVE       []                                     modules::add_uses;
     98 AddModuleProvides                     LIVE       []                                     modules::add_provides;
     99 IsModifiableModule                    LIVE       []                                     modules::is_modifiable;
    100 GetAllStackTraces                     LIVE       []                                     frames::all_traces;
    101 GetThreadListStackTraces              LIVE       []                                     frames::listed_traces;
    102 GetThreadLocalStorage                 START_LIVE []                                     threads::storage;
    103 SetThreadLocalStorage                 START_LIVE []                                     threads::set_storage;
    104 GetStackTrace                         LIVE       []                                     frames::trace;
    106 GetTag                                START_LIVE [TAG_OBJECTS]                          heap::tag;
    107 SetTag                                START_LIVE [TAG_OBJECTS]                          heap::set_tag;
    108 ForceGarbageCollection                LIVE       []                                     heap::collect;
    109 IterateOverObjectsReachableFromObject LIVE       [TAG_OBJECTS]                          heap::legacy::reachable_from;
    110 IterateOverReachableObjects           LIVE       [TAG_OBJECTS]                          heap::legacy::reachable;
    111 IterateOverHeap                       LIVE       [TAG_OBJECTS]                          heap::legacy::all;
    112 IterateOverInstancesOfClass           LIVE       [TAG_OBJECTS]                          heap::legacy::instances;
    114 GetObjectsWithTags                    LIVE       [TAG_OBJECTS]                          heap::objects_with_tags;
    115 FollowReferences                      LIVE       [TAG_OBJECTS]                          heap::callbacks::follow_references;
    116 IterateThroughHeap                    LIVE       [TAG_OBJECTS]                          heap::callbacks::iterate;
    118 SuspendAllVirtualThreads              LIVE       [SUSPEND SUPPORT_VIRTUAL_THREADS]      suspension::change_all_virtual::<true>;
    119 ResumeAllVirtualThreads               LIVE       [SUSPEND SUPPORT_VIRTUAL_THREADS]      suspension::change_all_virtual::<false>;
    120 SetJNIFunctionTable                   START_LIVE []                                     jni_table::set;
    121 GetJNIFunctionTable                   START_LIVE []                                     jni_table::get;
    122 SetEventCallbacks                     LOAD_LIVE  []                                     events::set_callbacks;
    123 GenerateEvents                        LIVE       []                                     compiled_code::generate_events;
    124 GetExtensionFunctions                 LOAD_LIVE  []                                     system::extensions;
    125 GetExtensionEvents                    LOAD_LIVE  []                                     system::extensions;
    126 SetExtensionEventCallback             LOAD_LIVE  []                                     system::set_extension_callback;
    127 DisposeEnvironment                    ANY        []                                     environment::dispose;
    128 GetErrorName                          ANY        []                                     system::error_name;
    129 GetJLocationFormat                    ANY        []                                     system::location_format;
    130 GetSystemProperties                   LOAD_LIVE  []                                     system::property_names;
    131 GetSystemProperty                     LOAD_LIVE  []                                     system::property;
    132 SetSystemProperty                     LOAD       []                                     system::set_property;
    133 GetPhase                              ANY        []                                     environment::phase;
    134 GetCurrentThreadCpuTimerInfo          START_LIVE [GET_CURRENT_THREAD_CPU_TIME]          system::cpu_timer;
    135 GetCurrentThreadCpuTime               START_LIVE [GET_CURRENT_THREAD_CPU_TIME]          threads::own_cpu_time;
    136 GetThreadCpuTimerInfo                 LIVE       [GET_THREAD_CPU_TIME]                  system::cpu_timer;
    137 GetThreadCpuTime                      LIVE       [GET_THREAD_CPU_TIME]                  threads::cpu_time;
    138 GetTimerInfo                          ANY        []                                     system::timer;
    139 GetTime                               ANY        []                                     system::time;
    140 GetPotentialCapabilities              LOAD_LIVE  []                                     capabilities::potential;
    142 AddCapabilities                       LOAD_LIVE  []                                     capabilities::add;
    143 RelinquishCapabilities                LOAD_LIVE  []                                     capabilities::relinquish;
    144 GetAvailableProcessors                ANY        []                                     system::processors;
    145 GetClassVersionNumbers                START_LIVE []                                     classes::version;
    146 GetConstantPool                       START_LIVE [GET_CONSTANT_POOL]                    classes::constant_pool;
    147 GetEnvironmentLocalStorage            ANY        []                                     environment::storage;
    148 SetEnvironmentLocalStorage            ANY        []                                     environment::set_storage;
    149 AddToBootstrapClassLoaderSearch       LOAD_LIVE  []                                     system::append_to_boot_path;
    150 SetVerboseFlag                        ANY        []                                     system::set_verbose;
    151 AddToSystemClassLoaderSearch          LOAD_LIVE  []                                     system::append_to_class_path;
    152 RetransformClasses                    LIVE       [RETRANSFORM_CLASSES]                  redefinition::retransform;
    153 GetOwnedMonitorStackDepthInfo         LIVE       [GET_OWNED_MONITOR_STACK_DEPTH_INFO]   monitors::owned_with_depths;
    154 GetObjectSize                         START_LIVE []                                     heap::size;
    155 GetLocalInstance                      LIVE       [ACCESS_LOCAL_VARIABLES]               locals::receiver;
    156 SetHeapSamplingInterval               LOAD_LIVE  [GENERATE_SAMPLED_OBJECT_ALLOC_EVENTS] allocations::set_interval;
}
