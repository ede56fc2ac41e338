//! Initializing a class (JVMS 5.5).

use super::{constants, link};
use crate::classfile::Access;
use crate::metadata::{ClassRef, ClassState, Shape};
use crate::mirror::class::mirror;
use crate::mirror::{self, boxes, known_classes, string, throwable};
use crate::thread::{Exception, Local, Thread, Thrown, Throws, callbacks, throw};
use parking_lot::{Condvar, Mutex};
use std::sync::atomic::Ordering::Relaxed;

known_classes! { INITIALIZER_ERROR = "java/lang/ExceptionInInitializerError"; }

/// Guards every class's step into and out of `Initializing`.
static STATES: Mutex<()> = Mutex::new(());
static FINISHED: Condvar = Condvar::new();

/// Returns once the class is initialized, or at once if this thread is initializing it.
#[inline]
pub fn initialize(thread: &mut Thread, class: ClassRef) -> Throws<()> {
    if class.is_initialized() || class.initializer.load(Relaxed) == thread.handle().address() {
        return Ok(());
    }
    thread.scope(|thread| initialize_slowly(thread, class))
}

fn initialize_slowly(thread: &mut Thread, class: ClassRef) -> Throws<()> {
    link(thread, class)?;
    throwable::check_native_stack(thread)?;
    // A weak hidden class has nothing else to keep it loaded until its initializer has a frame.
    thread.local(mirror(class).get(thread));
    let me = thread.handle().address();
    let state = thread.blocking(|| {
        let mut states = STATES.lock();
        FINISHED.wait_while(&mut states, |()| class.state() == ClassState::Initializing);
        let state = class.state();
        if state == ClassState::Linked {
            class.initializer.store(me, Relaxed);
            class.advance(ClassState::Initializing);
        }
        state
    });
    if state != ClassState::Linked {
        thread.wait_while_suspended();
    }
    match state {
        ClassState::Initialized => return Ok(()),
        ClassState::Erroneous => return Err(throw_erroneous(thread, class)),
        _ => {}
    }

    let outcome = run(thread, class).map_err(|thrown| thread.catch(thrown));
    if let Err(exception) = outcome
        && remember_failure(thread, class, exception).is_err()
    {
        thread.clear_exception();
    }
    let states = STATES.lock();
    class.initializer.store(0, Relaxed);
    class.advance(if outcome.is_ok() { ClassState::Initialized } else { ClassState::Erroneous });
    FINISHED.notify_all();
    drop(states);
    outcome.map_err(|exception| match Exception::Error.matches(exception.get(thread)) {
        true => thread.throw(exception.get(thread)),
        false => throwable::throw_wrapping(thread, Exception::ExceptionInInitializer, exception),
    })
}

fn run(thread: &mut Thread, class: ClassRef) -> Throws<()> {
    let is_cached = class.has_cached_statics.load(Relaxed);
    let version = crate::mirror::class::newest_version(thread, class);
    for field in class.fields.iter().filter(|field| field.is_static() && !is_cached) {
        if let Some(index) = field.attributes(version).index(version.pool(), "ConstantValue") {
            let value = constants::value(thread, version, index)?;
            boxes::write(thread, mirror(class).get(thread), field.offset, field.ty, value);
        }
    }
    if !class.is_interface() {
        if let Some(parent) = class.super_class {
            initialize(thread, parent)?;
        }
        initialize_superinterfaces(thread, class)?;
    }
    let initializer = class.method("<clinit>".into(), "()V".into()).filter(|_| !is_cached);
    initializer.map_or(Ok(()), |initializer| (callbacks().invoke)(thread, initializer, &[]).map(drop))
}

/// Whether an interface has yet to be initialized along with a class that implements it.
pub(super) fn is_due(interface: ClassRef) -> bool {
    !interface.is_initialized() && interface.methods.iter().any(|method| !method.is_abstract() && !method.is_static())
}

/// Initializes the superinterfaces that have a default method, each after its own superinterfaces.
fn initialize_superinterfaces(thread: &mut Thread, class: ClassRef) -> Throws<()> {
    for &interface in &class.interfaces {
        if interface.all_interfaces().any(is_due) {
            initialize_superinterfaces(thread, interface)?;
        }
        if is_due(interface) {
            initialize(thread, interface)?;
        }
    }
    Ok(())
}

/// Keeps a description of the exception, with its stack trace, as the cause of later errors.
fn remember_failure(thread: &mut Thread, class: ClassRef, exception: Local) -> Throws<()> {
    let name = thread.java_thread().and_then(|object| mirror::thread::NAME.get(object)).map(string::to_rust);
    let message =
        format!("Exception {} [in thread \"{}\"]", throwable::summary(exception.get(thread)), name.unwrap_or_default());
    let message = string::new(thread, &message)?;
    let error_class = INITIALIZER_ERROR.get(thread)?;
    let error = throwable::new(thread, error_class, Some(message))?;
    throwable::copy_backtrace(exception.get(thread), error.get(thread));
    class.initialization_error.get_or_init(|| class.arena.add_root(error.get(thread).compressed()));
    Ok(())
}

fn throw_erroneous(thread: &mut Thread, class: ClassRef) -> Thrown {
    let message = format!("Could not initialize class {class}");
    match class.initialization_error.get().copied().and_then(Local::of_root) {
        Some(cause) => throwable::throw_with_cause(thread, Exception::NoClassDefFound, Some(&message), cause),
        None => thread.throw_new(Exception::NoClassDefFound, Some(&message)),
    }
}

/// Initializes a class that is about to get an instance. Throws `refusal` if it cannot have one.
#[inline(always)]
pub fn instantiable(thread: &mut Thread, class: ClassRef, refusal: Exception) -> Throws<()> {
    let is_concrete =
        !class.access.intersects(Access::ABSTRACT | Access::INTERFACE) && class.layout.instance_bytes != 0;
    if is_concrete && class.is_initialized() { Ok(()) } else { initialize_or_refuse(thread, class, refusal) }
}

#[cold]
fn initialize_or_refuse(thread: &mut Thread, class: ClassRef, refusal: Exception) -> Throws<()> {
    if class.access.intersects(Access::ABSTRACT | Access::INTERFACE) {
        return Err(thread.throw_new(refusal, Some(&class.to_string())));
    }
    match (class.layout.shape, refusal) {
        (Shape::Mirror, Exception::Instantiation) => throw!(thread, IllegalAccess, "{class}"),
        (Shape::Mirror, _) => throw!(thread, IllegalAccessException, "{class}"),
        _ => initialize(thread, class),
    }
}
