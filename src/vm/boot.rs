//! Starting the VM, in the order that the JDK's class library depends on.

use super::cache::Cache;
use super::{host, watch};
use crate::arch::{self, PAGE};
use crate::crash::{self, on_error};
use crate::heap::Heap;
use crate::jdk::{ImageError, Jdk, JdkError};
use crate::log::{self, LogError, Topic};
use crate::metadata::UNCOMPILED_ENTRY;
use crate::mirror::{self, class, known_classes, known_fields, known_methods, string, throwable};
use crate::native::exit::{self, Phase};
use crate::native::shim::{self, ShimError};
use crate::native::{binding, leaks, library, signals, threads};
use crate::options::Options;
use crate::thread::{self, Thread, Thrown, Throws, VmCallbacks, args};
use crate::{attach, check, interpreter, intrinsics, jvmti, method_area, settings};
use libloading::os::unix::Library;
use parking_lot::Mutex;
use std::io;
use std::sync::Once;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

known_classes! {
    SYSTEM = "java/lang/System";
    MODULE = "java/lang/Module";
    UNSAFE_CONSTANTS = "jdk/internal/misc/UnsafeConstants";
    METHOD = "java/lang/reflect/Method";
    FINALIZER = "java/lang/ref/Finalizer";
    METHOD_HANDLE = "java/lang/invoke/MethodHandle";
    MEMBER_NAME = "java/lang/invoke/MemberName";
    HANDLE_NATIVES = "java/lang/invoke/MethodHandleNatives";
}

known_fields! {
    "jdk/internal/misc/UnsafeConstants" {
        ADDRESS_SIZE: i32 = "ADDRESS_SIZE0";
        PAGE_SIZE: i32 = "PAGE_SIZE";
        UNALIGNED_ACCESS: u8 = "UNALIGNED_ACCESS";
    }
}

known_methods! {
    "java/lang/System" {
        PHASE_1 = "initPhase1" "()V";
        PHASE_2 = "initPhase2" "(ZZ)I";
        PHASE_3 = "initPhase3" "()V";
        SET_PROPERTY = "setProperty" "";
    }
}

/// Why the VM did not start.
#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error("this process has already started a VM, and can have only one")]
    AlreadyStarted,
    #[error(transparent)]
    Jdk(#[from] JdkError),
    #[error(transparent)]
    Shim(#[from] ShimError),
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    Agent(#[from] jvmti::AgentError),
    #[error("cannot load the JDK's libjava.so: {0}")]
    LibJava(String),
    #[error("Could not reserve enough space for object heap: {0}; try a smaller -Xmx")]
    Heap(io::Error),
    #[error("cannot make the main thread: {0}")]
    Stack(io::Error),
    /// The exception, with its stack trace.
    #[error("{0}")]
    Java(String),
    /// The JDK has said why, on standard output.
    #[error("the JDK could not make its boot layer of modules")]
    BootLayer,
}

impl StartError {
    /// Whether a limit on the process may be the cause.
    pub(super) fn may_be_resource_limit(&self) -> bool {
        match self {
            StartError::Heap(_) | StartError::Stack(_) => true,
            StartError::Jdk(JdkError::Image { source: ImageError::Io(error), .. }) => {
                error.kind() == io::ErrorKind::OutOfMemory
            }
            StartError::Java(exception) => exception.contains("unable to create native thread"),
            _ => false,
        }
    }
}

/// Boots the VM on the current thread, which stays attached as "main" and is left in the native state.
pub fn start(options: Options) -> Result<(), StartError> {
    if Phase::current() != Phase::Absent {
        return Err(StartError::AlreadyStarted);
    }
    let jdk = settings::find_jdk(&options)?;
    start_on(jdk, options)
}

pub(super) fn start_on(jdk: Jdk, options: Options) -> Result<(), StartError> {
    static STARTING: Mutex<()> = Mutex::new(());
    {
        let _starting = STARTING.lock();
        if Phase::current() != Phase::Absent {
            return Err(StartError::AlreadyStarted);
        }
        crash::HOOKS.install();
        watch::HOOKS.install();
        signals::survive_file_limit();
        arch::limits::reserve_standard_streams();
        log::open(&options.log)?;
        shim::install(host::exports())?;
        register_membarrier(&options);
        settings::install(options, jdk);
        Phase::Booting.begin();
    }
    let outcome = boot();
    let phase = if outcome.is_ok() { Phase::Running } else { Phase::Ended };
    phase.begin();
    outcome
}

/// Registers for `membarrier(2)`. In a single-threaded process that takes microseconds. Otherwise it takes
/// milliseconds, during which the process cannot exit, so a background thread does it, and only once the process has
/// run for a while.
pub(super) fn register_membarrier(options: &Options) {
    const DELAY: Duration = Duration::from_millis(100);
    static ONCE: Once = Once::new();
    if options.use_membarrier {
        ONCE.call_once(|| {
            let flag = library::symbol(&Library::this(), c"__libc_single_threaded");
            // SAFETY: glibc declares it as a `char`.
            if flag.is_some_and(|flag| unsafe { (flag as *const u8).read_volatile() } != 0) {
                thread::use_membarrier();
            } else {
                // If the thread cannot be spawned, thread-state transitions keep using a fence.
                let _ = std::thread::Builder::new().spawn(|| {
                    std::thread::sleep(DELAY);
                    thread::use_membarrier();
                });
            }
        });
    }
}

fn boot() -> Result<(), StartError> {
    if settings::options().raise_descriptor_limit {
        arch::limits::allow_all_descriptors();
    }
    on_error::prepare();
    if settings::options().print_flags {
        exit::print(false, &settings::options().table());
    }
    // Tools that read a GC log tell its format by this line.
    log::write(
        Topic::Gc,
        format_args!("Using {}", if settings::options().heap.is_serial { "Serial" } else { "Parallel" }),
    );
    let malloc_range = arch::prepare_malloc();
    library::load_libjava().map_err(StartError::LibJava)?;
    jvmti::load_agents()?;
    Heap::create(&settings::options().heap).map_err(StartError::Heap)?;
    VmCallbacks {
        load_boot_class: method_area::load_boot,
        initialize: method_area::initialize,
        invoke: interpreter::invoke,
        prepare: binding::prepare,
        throw: throwable::throw_new,
        out_of_memory: intrinsics::out_of_memory,
        set_status: mirror::thread::set_status,
        take_interrupt: mirror::thread::take_interrupt,
        notify_unmounted: mirror::virtual_thread::notify,
    }
    .install();
    UNCOMPILED_ENTRY.store(thread::bridge::call_interpreted as *const () as usize, Relaxed);
    binding::install_intrinsics(intrinsics::groups());

    let thread = threads::enter().map_err(StartError::Stack)?;
    let cache = Cache::open();
    // Boot has now made all of its initial memory mappings.
    arch::populate_ahead(malloc_range);
    let outcome = thread.scope(|thread| match start_library(thread, cache) {
        Ok(true) => Ok(()),
        Ok(false) => Err(StartError::BootLayer),
        Err(thrown) => Err(StartError::Java(describe(thread, thrown))),
    });
    #[cfg(feature = "compiler")]
    crate::compiler::enable();
    if outcome.is_ok() && settings::options().heap.stress.or(settings::options().compiler.stress_interval).is_some() {
        thread.start_stress();
    }
    thread.enter_native();
    outcome
}

/// False if the module system has refused the options.
fn start_library(thread: &mut Thread, cache: Cache) -> Throws<bool> {
    class::OBJECT.get(thread)?;
    check::start(thread, class::finish_bootstrap)?;
    string::STRING.get(thread)?;
    jvmti::announce_early_start(thread);
    let restored = cache.restore(thread);
    for class in [&string::STRING, &SYSTEM, &class::CLASS, &UNSAFE_CONSTANTS] {
        class.initialized(thread)?;
    }
    let constants = UNSAFE_CONSTANTS.statics(thread).expect("the class is initialized");
    ADDRESS_SIZE.set(constants, size_of::<usize>() as i32);
    PAGE_SIZE.set(constants, PAGE as i32);
    UNALIGNED_ACCESS.set(constants, 1);
    throwable::prepare(thread)?;

    threads::become_main(thread)?;
    for class in [&MODULE, &METHOD, &FINALIZER] {
        class.initialized(thread)?;
    }
    attach::install(jvmti::attach_agent);
    leaks::install();
    PHASE_1.call(thread, &[])?;
    // These initializers depend on one another, so two threads that started with different ones would deadlock.
    for class in [&METHOD_HANDLE, &MEMBER_NAME, &HANDLE_NATIVES] {
        class.initialized(thread)?;
    }
    restored.into_iter().try_for_each(|class| method_area::initialize(thread, class))?;
    if !cache.start_modules(thread, |thread| Ok(PHASE_2.call(thread, args![false, false])?.int() == 0))? {
        return Ok(false);
    }
    thread.restart_hashes();
    jvmti::announce_start(thread);
    PHASE_3.call(thread, &[])?;
    // Gradle's toolchains tell one folder from another by this property, which the class library has set to its own vendor.
    if settings::jdk().is_sunda_home() {
        let (key, vendor) = (string::new(thread, "java.vendor")?, string::new(thread, "Sunda")?);
        SET_PROPERTY.call(thread, args![key, vendor])?;
    }
    jvmti::announce_live(thread);
    attach::open();
    intrinsics::start_management_agent(thread).map(|()| true)
}

/// The exception and its causes, without running Java, which may not work yet.
fn describe(thread: &Thread, thrown: Thrown) -> String {
    const MAX_CAUSES: usize = 16;
    let chain = std::iter::successors(Some(thread.catch(thrown).get(thread)), |&exception| throwable::cause(exception));
    let parts = chain.take(MAX_CAUSES).map(|exception| {
        let frames = throwable::BACKTRACE.get(exception).into_iter().flat_map(throwable::frames);
        throwable::summary(exception) + "\n" + &frames.map(throwable::describe_frame).collect::<String>()
    });
    parts.collect::<Vec<_>>().join("Caused by: ").trim_end().to_owned()
}
