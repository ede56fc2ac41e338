//! The launcher's use of the VM: start it, run a program's `main`, and wait for its threads.

use super::{Program, Request, StartError, Stream, Task, boot, host};
use crate::classfile::Name;
use crate::metadata::ClassRef;
use crate::mirror::{KnownField, class, known_classes, known_fields, known_methods, string};
use crate::native::boundary::enter_current;
use crate::native::library::platform_string;
use crate::native::{exit, threads};
use crate::options::Options;
use crate::settings::options;
use crate::thread::{Exception, Thread, Throws, Value, args, throw};
use crate::{interpreter, method_area};
use std::ffi::c_void;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

known_classes! { HELPER = "sun/launcher/LauncherHelper"; }

known_fields! {
    "sun/launcher/LauncherHelper" {
        MAIN_TYPE: i32 = "mainType";
        IS_STATIC_MAIN: u8 = "isStaticMain";
        NO_ARGUMENT_MAIN: u8 = "noArgMain";
    }
}

known_methods! {
    "sun/launcher/LauncherHelper" {
        LOAD_MAIN = "checkAndLoadMain" "(ZILjava/lang/String;)Ljava/lang/Class;";
        SHOW_SETTINGS = "showSettings" "(ZLjava/lang/String;JJJ)V";
        LIST_MODULES = "listModules" "()V";
        DESCRIBE_MODULE = "describeModule" "(Ljava/lang/String;)V";
    }
    "java/lang/VersionProps" { PRINT_VERSION = "print" "(Z)V"; }
}

/// Starts a VM, carries out `request`, and returns the process's exit status.
pub fn launch(options: Options, request: Request) -> i32 {
    boot::register_membarrier(&options);
    crate::arch::limits::fit_malloc();
    // Run `main` on a new thread: the initial thread's stack size comes from the shell's limit, not from `-Xss`.
    let main = threads::with_stack(options.stack_size).spawn(move || run(options, &request));
    load_locale();
    let outcome = main.map_err(StartError::Stack).and_then(|main| main.join().unwrap_or(Ok(101)));
    outcome.inspect_err(host::report).unwrap_or(1)
}

/// Preloads the locale while the VM boots. The C library caches the locale files, which speeds up the JDK's
/// `setlocale`.
fn load_locale() {
    // Freeing the locale would unload those files, and dropping the pointer would look like a leak to a leak checker.
    #[used]
    static KEPT: AtomicPtr<c_void> = AtomicPtr::new(std::ptr::null_mut());
    // SAFETY: the name is a C string, and the locale is a new one that nothing uses.
    KEPT.store(unsafe { libc::newlocale(libc::LC_ALL_MASK, c"".as_ptr(), std::ptr::null_mut()) }, Relaxed);
}

fn run(options: Options, request: &Request) -> Result<i32, StartError> {
    boot::start(options)?;
    let succeeded = enter_current(|thread| run_request(thread, request).map(|()| true)) == Some(1);
    // To the program, the "main" thread ends here: an uncaught exception goes to its handler, and `join` on it returns.
    threads::detach();
    if let Err(error) = exit::destroy() {
        exit::print(true, &format!("Error: cannot shut the VM down: {error}\n"));
        return Ok(1);
    }
    Ok(if succeeded { 0 } else { 1 })
}

fn run_request(thread: &mut Thread, request: &Request) -> Throws<()> {
    if let Some(option) = &request.settings {
        let option = platform_string(thread, option)?;
        // As under `java`, a size is shown only if a flag has set it.
        let given = |flag: &str, size: usize| {
            let is_given = options().arguments.iter().any(|word| word.as_encoded_bytes().starts_with(flag.as_bytes()));
            if is_given { size as i64 } else { 0 }
        };
        let heap = &options().heap;
        let stack = given("-Xss", options().stack_size);
        SHOW_SETTINGS.call(thread, args![true, option, given("-Xms", heap.initial), given("-Xmx", heap.max), stack])?;
    }
    if let Some(stream) = request.version {
        PRINT_VERSION.call(thread, args![stream == Stream::Error])?;
    }
    match &request.task {
        Task::Nothing => Ok(()),
        Task::ListModules => LIST_MODULES.call(thread, &[]).map(drop),
        Task::DescribeModule(name) => {
            let name = platform_string(thread, name)?;
            DESCRIBE_MODULE.call(thread, args![name]).map(drop)
        }
        Task::Run(program) => run_main(thread, program),
    }
}

fn run_main(thread: &mut Thread, program: &Program) -> Throws<()> {
    let name = platform_string(thread, &program.name)?;
    let mirror = LOAD_MAIN.call(thread, args![true, program.mode as i32, name])?.object();
    let class = mirror.and_then(|mirror| mirror.get(thread).mirrored());
    let class = thread.non_null(class)?;
    if program.dry_run {
        return Ok(());
    }
    method_area::initialize(thread, class)?;

    let (is_static, takes_arguments) = shape_of_main(thread);
    let mut arguments = Vec::new();
    if !is_static {
        arguments.push(instantiate(thread, class)?);
    }
    if takes_arguments {
        let strings = program.arguments.iter().map(|argument| platform_string(thread, argument).map(Some));
        let strings = strings.collect::<Throws<Vec<_>>>()?;
        arguments.push(string::STRING.array_of(thread, &strings)?.into());
    }
    let descriptor = Name::new(if takes_arguments { "([Ljava/lang/String;)V" } else { "()V" });
    let mut declared =
        class.ancestors().chain(class.all_interfaces()).filter_map(|class| class.method("main".into(), descriptor));
    match declared.find(|main| main.is_static() == is_static && !main.is_abstract()) {
        Some(main) if is_static => interpreter::invoke(thread, main, &arguments).map(drop),
        Some(main) => {
            let main = method_area::select::select(thread, class, main)?;
            interpreter::invoke(thread, main, &arguments).map(drop)
        }
        None => throw!(thread, NoSuchMethod, "main"),
    }
}

/// Whether the `main` that the JDK has chosen is static, and whether it takes the arguments.
fn shape_of_main(thread: &Thread) -> (bool, bool) {
    const WITHOUT_ARGUMENTS: i32 = 1;
    const NOT_STATIC: i32 = 2;
    let helper = HELPER.statics(thread).expect("the class has run");
    if IS_STATIC_MAIN.exists() {
        let is_set = |flag: &KnownField<u8>| flag.get(helper) != 0;
        return (is_set(&IS_STATIC_MAIN), !is_set(&NO_ARGUMENT_MAIN));
    }
    let bits = if MAIN_TYPE.exists() { MAIN_TYPE.get(helper) } else { 0 };
    (bits & NOT_STATIC == 0, bits & WITHOUT_ARGUMENTS == 0)
}

fn instantiate(thread: &mut Thread, class: ClassRef) -> Throws<Value> {
    method_area::instantiable(thread, class, Exception::InstantiationException)?;
    match class.method("<init>".into(), "()V".into()) {
        Some(constructor) => class::construct(thread, constructor, &[]).map(Value::from),
        None => throw!(thread, NoSuchMethod, "{class}.<init>()V"),
    }
}
