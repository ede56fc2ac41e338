//! Making and throwing `Throwable`s, and the backtraces that they carry.

use super::{Object, class, known_classes, known_fields, known_methods, string};
use crate::arch::same_bytes;
use crate::classfile::{Bci, Name};
use crate::heap::{ObjRef, Root};
use crate::metadata::{ClassRef, Code, Loader, MethodRef, Slot, Traits};
use crate::settings::options;
use crate::thread::{Exception, Local, Shortage, Thread, Thrown, Throws, args, callbacks, throw};
use smallvec::SmallVec;
use std::sync::OnceLock;

known_classes! {
    pub THROWABLE = "java/lang/Throwable";
    STACK_OVERFLOW = "java/lang/StackOverflowError";
    OUT_OF_MEMORY = "java/lang/OutOfMemoryError";
}

known_fields! {
    "java/lang/Throwable" {
        pub MESSAGE: Object = "detailMessage";
        pub BACKTRACE: Object = "backtrace";
        pub CAUSE: Object = "cause";
        DEPTH: i32 = "depth";
        STACK_TRACE: Object = "stackTrace";
    }
}

known_methods! { "java/lang/Throwable" { INIT_CAUSE = "initCause" "(Ljava/lang/Throwable;)Ljava/lang/Throwable;"; } }

/// Thrown when even the heap's reserve cannot hold an error. It has no stack trace.
static LAST_OUT_OF_MEMORY: OnceLock<&Slot> = OnceLock::new();

/// Readies the errors that are thrown when Java cannot run.
pub fn prepare(thread: &mut Thread) -> Throws<()> {
    STACK_OVERFLOW.initialized(thread)?;
    let error = OUT_OF_MEMORY.allocate(thread)?;
    let message = string::new(thread, Shortage::Heap.message())?;
    MESSAGE.store(thread, error, message);
    LAST_OUT_OF_MEMORY.get_or_init(|| Loader::boot().arena.add_root(error.get(thread).compressed()));
    Ok(())
}

/// Constructs an instance of `class`, with the message if there is one.
pub fn new(thread: &mut Thread, class: ClassRef, message: Option<Local>) -> Throws<Local> {
    if !class.is_initialized() {
        (callbacks().initialize)(thread, class)?;
    }
    let descriptor = if message.is_some() { "(Ljava/lang/String;)V" } else { "()V" };
    let (name, descriptor) = (Name::new("<init>"), Name::new(descriptor));
    let known = thread.lookups.methods.get(class, name, descriptor);
    let Some(constructor) = known.or_else(|| class.method(name, descriptor)) else {
        return throw!(thread, NoSuchMethod, "{class}.<init>{descriptor}");
    };
    if known.is_none() && class.is_initialized() {
        thread.lookups.methods.put(class, name, descriptor, constructor);
    }
    class::construct(thread, constructor, &args![message][..message.iter().len()])
}

/// Whether [`new`] can construct the class, with a message and without.
pub fn takes_message(class: ClassRef) -> bool {
    ["(Ljava/lang/String;)V", "()V"]
        .iter()
        .all(|&descriptor| class.method("<init>".into(), descriptor.into()).is_some())
}

/// Throws what `make` makes, or else what making it threw.
pub fn throw_made(thread: &mut Thread, make: impl FnOnce(&mut Thread) -> Throws<Local>) -> Thrown {
    thread.clear_exception();
    thread.scope(|thread| make(thread).map_or_else(|thrown| thrown, |made| thread.throw(made.get(thread))))
}

fn new_by_name(thread: &mut Thread, class: &str, message: Option<&str>) -> Throws<Local> {
    // Early in boot, exit instead: a failure to load the error's class would recurse in throwing about that.
    if LAST_OUT_OF_MEMORY.get().is_none() {
        eprintln!(
            "Error occurred during initialization of VM\n{}: {}",
            Name::new(class).dotted(),
            message.unwrap_or("")
        );
        std::process::exit(1);
    }
    let class = (callbacks().load_boot_class)(thread, class.into())?;
    let message = message.map(|message| string::new(thread, message)).transpose()?;
    new(thread, class, message)
}

/// Throws a new instance of a class of the boot loader.
pub fn throw_new(thread: &mut Thread, class: &str, message: Option<&str>) -> Thrown {
    throw_made(thread, |thread| new_by_name(thread, class, message))
}

/// Throws a new exception whose cause is set by `initCause`.
pub fn throw_with_cause(thread: &mut Thread, exception: Exception, message: Option<&str>, cause: Local) -> Thrown {
    throw_made(thread, |thread| {
        let made = new_by_name(thread, exception.class_name(), message)?;
        INIT_CAUSE.call(thread, args![made, cause]).map(|_| made)
    })
}

/// Throws a new exception that wraps `cause`, by the constructor that takes just that.
pub fn throw_wrapping(thread: &mut Thread, exception: Exception, cause: Local) -> Thrown {
    throw_made(thread, |thread| {
        let class = (callbacks().load_boot_class)(thread, exception.class_name().into())?;
        (callbacks().initialize)(thread, class)?;
        let constructor = class.method("<init>".into(), "(Ljava/lang/Throwable;)V".into());
        class::construct(thread, constructor.expect("the exception can wrap another"), args![cause])
    })
}

fn without_constructor(thread: &mut Thread, class: ClassRef) -> Throws<Local> {
    let error = thread.new_instance(class)?;
    fill_in_stack_trace(thread, error).map(|()| error)
}

/// Needs no stack, since no constructor runs.
#[cold]
pub fn throw_stack_overflow(thread: &mut Thread) -> Thrown {
    throw_made(thread, |thread| STACK_OVERFLOW.get(thread).and_then(|class| without_constructor(thread, class)))
}

/// For recursion in the VM: a `StackOverflowError` if the native stack is nearly full.
#[inline]
pub fn check_native_stack(thread: &mut Thread) -> Throws<()> {
    if thread.native_stack.is_exhausted() { Err(throw_stack_overflow(thread)) } else { Ok(()) }
}

pub fn throw_out_of_memory(thread: &mut Thread, shortage: Shortage) -> Thrown {
    let last = LAST_OUT_OF_MEMORY.get().and_then(|root| root.get(thread));
    match last {
        None => return throw_new(thread, Exception::OutOfMemory.class_name(), Some(shortage.message())),
        Some(last) if thread.is_using_reserve() => return thread.throw(last),
        Some(_) => {}
    }
    thread.with_reserve(|thread| {
        throw_made(thread, |thread| {
            let error = OUT_OF_MEMORY.get(thread).and_then(|class| without_constructor(thread, class))?;
            let message = string::new(thread, shortage.message())?;
            MESSAGE.store(thread, error, message);
            Ok(error)
        })
    })
}

pub fn cause(throwable: ObjRef<'_>) -> Option<ObjRef<'_>> {
    CAUSE.get(throwable).filter(|&cause| cause != throwable)
}

/// The class and the message, as `toString` usually gives them, without running Java.
pub fn summary(throwable: ObjRef) -> String {
    match MESSAGE.get(throwable) {
        Some(message) => format!("{}: {}", throwable.class(), string::text(message)),
        None => throwable.class().to_string(),
    }
}

/// `Throwable.fillInStackTrace`.
///
/// A backtrace is a `long[]` with the code and the PC of each frame, and one more word if the innermost frame was
/// hidden. If some of the classes can be unloaded, it is an `Object[]` of that array and of their mirrors,
/// which keeps them loaded.
pub fn fill_in_stack_trace(thread: &mut Thread, throwable: Local) -> Throws<()> {
    let class = throwable.class(thread);
    let mut words = SmallVec::<[[i64; 2]; 32]>::new();
    let mut kept = Vec::<ClassRef>::new();
    let limit = if options().stack_traces { options().max_trace_depth } else { 0 };
    // Skip the throwable's own frames at the top: first those of `fillInStackTrace`,
    // and then those of its constructors.
    let mut own = &["fillInStackTrace", "<init>"][..];
    let mut top_is_hidden = None;
    for frame in thread.frames() {
        let method = frame.method();
        if !own.is_empty() {
            let name = class.is_subtype_of(method.holder()).then(|| method.name().0);
            let matched = own.iter().position(|own| name.is_some_and(|name| same_bytes(name, own.as_bytes())));
            own = &own[matched.unwrap_or(own.len())..];
            if !own.is_empty() {
                continue;
            }
        }
        let is_hidden = method.traits().contains(Traits::HIDDEN);
        top_is_hidden.get_or_insert(is_hidden);
        if words.len() == limit {
            break;
        }
        if is_hidden {
            continue;
        }
        words.push([std::ptr::from_ref(frame.code).expose_provenance() as i64, frame.pc as i64]);
        let record = method.version().record();
        if !record.is_permanent() && kept.last().is_none_or(|last| !std::ptr::eq(last.arena, record.arena)) {
            kept.push(record);
        }
    }
    let depth = words.len();
    words.push([0; 2]);

    let mut backtrace =
        class::primitive_array(thread, &words.as_flattened()[..2 * depth + usize::from(top_is_hidden == Some(true))])?;
    if !kept.is_empty() {
        let items: Vec<_> = [backtrace].into_iter().chain(kept.into_iter().map(class::mirror)).map(Some).collect();
        backtrace = class::OBJECT.array_of(thread, &items)?;
    }
    BACKTRACE.store(thread, throwable, backtrace);
    STACK_TRACE.store(thread, throwable, None);
    DEPTH.set(throwable.get(thread), depth as i32);
    Ok(())
}

pub fn copy_backtrace(from: ObjRef, to: ObjRef) {
    BACKTRACE.set(to, BACKTRACE.get(from));
    DEPTH.set(to, DEPTH.get(from));
}

fn words(backtrace: ObjRef<'_>) -> &[i64] {
    let words = backtrace.ref_array().map_or(Some(backtrace), |items| items.iter().next().flatten());
    words.and_then(ObjRef::array).map_or(&[], |words| words.as_slice())
}

/// A backtrace's methods, innermost first, each with its instruction unless it is native.
/// They stay loaded for as long as the backtrace is alive.
pub fn frames(backtrace: ObjRef<'_>) -> impl ExactSizeIterator<Item = (MethodRef, Option<Bci>)> {
    words(backtrace).as_chunks().0.iter().map(|&[code, pc]| {
        // SAFETY: only `fill_in_stack_trace` makes backtraces, and it keeps the code's class loaded.
        let code = unsafe { &*(code as *const Code) };
        (code.method, code.bci(pc as usize))
    })
}

/// Whether the frame that threw is left out of the backtrace.
pub fn has_hidden_top(backtrace: ObjRef) -> bool {
    words(backtrace).len() % 2 == 1
}

/// A line of a stack trace.
pub fn describe_frame((method, bci): (MethodRef, Option<Bci>)) -> String {
    format!("\tat {}\n", frame_text(method, bci))
}

/// `Main.main(Main.java:12)`.
pub fn frame_text(method: MethodRef, bci: Option<Bci>) -> String {
    format!("{}.{}({})", method.holder(), method.name(), place_of(method, bci))
}

/// What a stack trace has in parentheses.
pub fn place_of(method: MethodRef, bci: Option<Bci>) -> String {
    match (method.version().record().file.source_file(), bci.and_then(|bci| method.line(bci))) {
        _ if method.is_native() => "Native Method".to_owned(),
        (Some(source), Some(line)) => format!("{source}:{line}"),
        (Some(source), None) => source.to_string(),
        (None, _) => "Unknown Source".to_owned(),
    }
}
