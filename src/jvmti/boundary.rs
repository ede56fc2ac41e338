//! Turns Rust functions into JVMTI's C functions. A wrapper checks the phase, the environment and the capability, and
//! decodes the arguments, each of which knows its own error.
//!
//! There are two kinds of body. One takes an [`Environment`], and runs on any thread in whatever state that is in. The other
//! takes a [`Context`], and runs in the Java state.

use super::capabilities::Capabilities;
use super::environment::Environment;
use super::error::{self, Error, Outcome, require};
use super::phase::Phase;
use super::table::DECLARATIONS;
use crate::check;
use crate::classfile::Name;
use crate::metadata::{ClassRef, FieldId, FieldRef, MethodId, MethodRef};
use crate::mirror::class::{self, keep_version};
use crate::native::boundary::{Function, Handle};
use crate::thread::{Exception, Local, Thread, Thrown, Throws};
use std::ffi::{CStr, c_char};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::SeqCst;

/// What a function needs of the VM and of the environment.
#[derive(Clone, Copy)]
pub struct Declaration {
    #[cfg(test)]
    pub name: &'static str,
    pub phases: &'static [Phase],
    pub capability: Capabilities,
}

/// A call of a function that runs in the Java state. Its locals end with it, except for those that [`Context::handle`] makes.
pub struct Context<'t> {
    pub env: &'static Environment,
    pub thread: &'t mut Thread,
    results: Vec<Local>,
}

impl Context<'_> {
    /// A new local reference for the agent. Do not call it inside an inner scope.
    pub fn handle(&mut self, object: impl Into<Option<Local>>) -> Handle {
        let result = object.into().map(|object| self.thread.local(object.get(self.thread)));
        self.results.extend(result);
        check::local_for_agent(self.thread, Handle::of_local(result))
    }

    pub fn handles(&mut self, objects: impl IntoIterator<Item = Local>) -> Vec<Handle> {
        objects.into_iter().map(|object| self.handle(object)).collect()
    }

    pub fn class_handles(&mut self, classes: impl IntoIterator<Item = ClassRef>) -> Vec<Handle> {
        self.handles(classes.into_iter().map(class::mirror))
    }

    /// Runs Java, and turns an exception into an error.
    pub fn run<T>(&mut self, body: impl FnOnce(&mut Thread) -> Throws<T>) -> Outcome<T> {
        body(self.thread).map_err(|thrown| Context::error_for(self.thread, thrown))
    }

    pub fn error_for(thread: &Thread, thrown: Thrown) -> Error {
        match thread.catch(thrown).get(thread) {
            exception if Exception::OutOfMemory.matches(exception) => Error::OutOfMemory,
            exception if Exception::IllegalArgument.matches(exception) => Error::IllegalArgument,
            _ => Error::Internal,
        }
    }
}

/// Runs `body` in the Java state. A thread that is in that state already is in a callback that may not use the heap.
pub fn with_attached_thread<T>(body: impl FnOnce(&mut Thread) -> T) -> Outcome<T> {
    // SAFETY: it is the current thread's block.
    let thread = Thread::current().map(|handle| unsafe { handle.into_thread() });
    let thread = thread.filter(|thread| thread.is_in_native()).ok_or(Error::UnattachedThread)?;
    require(Phase::current() != Phase::Dead, Error::WrongPhase)?;
    thread.leave_native();
    let result = thread.scope(|thread| without_exception(thread, body));
    thread.enter_native();
    Ok(result)
}

/// Runs `body` with no exception pending. Afterwards the pending exception is the earlier one again, or none.
pub fn without_exception<T>(thread: &mut Thread, body: impl FnOnce(&mut Thread) -> T) -> T {
    let earlier = thread.check_exception().err().map(|thrown| thread.catch(thrown));
    let result = body(thread);
    thread.clear_exception();
    if let Some(earlier) = earlier {
        let _ = thread.throw(earlier.get(thread));
    }
    result
}

/// Where a result goes. Only the wrappers make one, from a pointer that the specification says is valid to write.
pub struct Out<T>(NonNull<T>);

impl<T> Out<T> {
    /// It cannot fail. It returns an outcome since it is the last step of most functions.
    pub fn set(self, value: T) -> Outcome {
        // SAFETY: see the type.
        unsafe { self.0.write(value) };
        Ok(())
    }

    /// # Safety
    /// The buffer has room for the items.
    pub unsafe fn fill(self, items: &[T])
    where
        T: Copy,
    {
        // SAFETY: the caller's promise.
        unsafe { self.0.as_ptr().copy_from_nonoverlapping(items.as_ptr(), items.len()) }
    }
}

/// What the agent passes in. Only the wrappers make one, from a pointer that the specification says is valid to read.
pub struct Input<T>(NonNull<T>);

impl<T: Copy> Input<T> {
    pub fn pointer(&self) -> *const T {
        self.0.as_ptr()
    }

    pub fn read(&self) -> T {
        // SAFETY: see the type.
        unsafe { self.0.read() }
    }

    /// # Safety
    /// `count` is the length that the agent has given for this array.
    pub unsafe fn items(&self, count: i32) -> Outcome<&[T]> {
        let count = count.try_into().or(Err(Error::IllegalArgument))?;
        // SAFETY: the caller's promise.
        Ok(unsafe { std::slice::from_raw_parts(self.pointer(), count) })
    }
}

/// A parameter type of a wrapped function.
pub trait Parameter: Sized {
    type Raw: Copy;

    /// `thread` is `None` for a function that does not enter the Java state.
    ///
    /// # Safety
    /// `raw` is what the specification says that C passes.
    unsafe fn decode(thread: Option<&Thread>, raw: Self::Raw) -> Outcome<Self>;
}

/// Implements [`Parameter`] for a type that is decoded from a reference: `Type: |thread, handle| outcome;`.
macro_rules! reference_parameters {
    ($($type:ty: |$thread:ident, $handle:ident| $decode:expr;)*) => {$(
        impl $crate::jvmti::boundary::Parameter for $type {
            type Raw = $crate::native::boundary::Handle;

            unsafe fn decode(
                thread: Option<&$crate::thread::Thread>,
                $handle: Self::Raw,
            ) -> $crate::jvmti::error::Outcome<Self> {
                let $thread = thread.ok_or($crate::jvmti::error::Error::UnattachedThread)?;
                $decode
            }
        }
    )*};
}
pub(super) use reference_parameters;

macro_rules! parameters {
    ($($({$generic:ident})? $type:ty: |$thread:pat_param, $raw:ident: $raw_type:ty| $decode:expr;)*) => {$(
        impl$(<$generic>)? Parameter for $type {
            type Raw = $raw_type;

            #[allow(unused_unsafe, reason = "most types need none")]
            unsafe fn decode($thread: Option<&Thread>, $raw: $raw_type) -> Outcome<Self> {
                // SAFETY: the caller's promise: a pointer is null, or valid for the call.
                unsafe { $decode }
            }
        }
    )*};
}

parameters! {
    i32: |_, raw: i32| Ok(raw);
    i64: |_, raw: i64| Ok(raw);
    f32: |_, raw: f32| Ok(raw);
    f64: |_, raw: f64| Ok(raw);
    usize: |_, raw: usize| Ok(raw);
    bool: |_, raw: u8| Ok(raw != 0);
    Handle: |_, raw: Handle| Ok(raw);
    {T} Out<T>: |_, raw: *mut T| NonNull::new(raw).map(Out).ok_or(Error::NullPointer);
    {T} Option<Out<T>>: |_, raw: *mut T| Ok(NonNull::new(raw).map(Out));
    {T} Input<T>: |_, raw: *mut T| NonNull::new(raw).map(Input).ok_or(Error::NullPointer);
    {T} Option<Input<T>>: |_, raw: *mut T| Ok(NonNull::new(raw).map(Input));
    Option<Name<'_>>: |_, raw: *const c_char| Ok((!raw.is_null()).then(|| Name(CStr::from_ptr(raw).to_bytes())));
    Name<'_>: |thread, raw: *const c_char| Option::<Name>::decode(thread, raw)?.ok_or(Error::NullPointer);
    FieldRef: |_, raw: Option<&'static FieldId>| raw.and_then(FieldId::field).ok_or(Error::InvalidFieldid);
    MethodRef: |thread, raw: Option<&'static MethodId>| body_of(thread.ok_or(Error::UnattachedThread)?, raw);
}

reference_parameters! {
    Option<Local>: |thread, handle| Ok(handle.rooted(thread));
    Local: |thread, handle| handle.rooted(thread).ok_or(Error::InvalidObject);
    ClassRef: |thread, handle| class_of(thread, handle);
    Option<ClassRef>: |thread, handle| (handle != Handle::NULL).then(|| class_of(thread, handle)).transpose();
}

pub fn class_of(thread: &Thread, handle: Handle) -> Outcome<ClassRef> {
    handle.rooted(thread).and_then(|mirror| mirror.get(thread).mirrored()).ok_or(Error::InvalidClass)
}

/// An ID stands for its method's newest body, unless it is an obsolete one's. That stays loaded for the call.
fn body_of(thread: &Thread, id: Option<&MethodId>) -> Outcome<MethodRef> {
    let (id, method) = id.zip(id.and_then(MethodId::method)).ok_or(Error::InvalidMethodid)?;
    let body = if id.is_obsolete { method } else { method.newest() };
    keep_version(thread, body.version());
    Ok(body)
}

/// The ID that agents know a body by.
pub fn id_of(body: MethodRef) -> &'static MethodId {
    check::method_for_agent(if body.is_obsolete() { body.obsolete_id() } else { body.id() })
}

fn admit(slot: usize, env: Option<&'static Environment>) -> Outcome<&'static Environment> {
    let declaration = &DECLARATIONS[slot];
    let env = env.ok_or(Error::InvalidEnvironment)?;
    require(declaration.phases.contains(&Phase::of(env)), Error::WrongPhase)?;
    require(!env.is_disposed.load(SeqCst), Error::InvalidEnvironment)?;
    require(env.has(declaration.capability), Error::MustPossessCapability)?;
    Ok(env)
}

fn in_context(env: &'static Environment, body: &mut dyn FnMut(&mut Context) -> Outcome) -> Outcome {
    // SAFETY: it is the current thread's block.
    let thread = Thread::current().map(|handle| unsafe { handle.into_thread() });
    let thread = thread.filter(|thread| thread.is_in_native()).ok_or(Error::UnattachedThread)?;
    thread.leave_native();
    let segment = thread.begin_segment();
    let (outcome, results) = without_exception(thread, |thread| {
        let mut context = Context { env, thread, results: Vec::new() };
        (body(&mut context), context.results)
    });
    thread.end_segment_keeping(segment, &results);
    thread.enter_native();
    outcome
}

/// Marks a body that takes an [`Environment`].
pub struct AnyThread;
/// Marks a body that takes a [`Context`].
pub struct InJava;

pub trait Wrappable<Kind, Parameters, const SLOT: usize> {
    const ENTRY: Function;

    /// The names of the C types of the parameters after the environment.
    #[cfg(test)]
    fn c_types() -> Vec<&'static str>;
}

pub const fn wrap<const SLOT: usize, K, P, F: Wrappable<K, P, SLOT>>(_: &F) -> Function {
    F::ENTRY
}

#[cfg(test)]
pub fn c_types<K, P, F: Wrappable<K, P, 0>>(_: &F) -> Vec<&'static str> {
    F::c_types()
}

macro_rules! arities {
    ($(($($A:ident $a:ident)*))*) => {$(
        impl<Body, $($A: Parameter,)* const SLOT: usize> Wrappable<AnyThread, ($($A,)*), SLOT> for Body
        where
            Body: Fn(&'static Environment, $($A),*) -> Outcome + Copy,
        {
            const ENTRY: Function = {
                unsafe extern "C" fn entry<Body, $($A: Parameter,)* const SLOT: usize>(
                    env: Option<&'static Environment>,
                    $($a: $A::Raw),*
                ) -> i32
                where
                    Body: Fn(&'static Environment, $($A),*) -> Outcome + Copy,
                {
                    error::code(admit(SLOT, env).and_then(|env| {
                        // SAFETY: C calls this with the arguments that JVMTI specifies.
                        $(let $a = unsafe { $A::decode(None, $a) }?;)*
                        crate::native::intrinsic::conjure::<Body>()(env, $($a),*)
                    }))
                }
                Function(entry::<Body, $($A,)* SLOT> as *const ())
            };

            #[cfg(test)]
            fn c_types() -> Vec<&'static str> {
                vec![$(std::any::type_name::<$A::Raw>()),*]
            }
        }

        impl<Body, $($A: Parameter,)* const SLOT: usize> Wrappable<InJava, ($($A,)*), SLOT> for Body
        where
            Body: Fn(&mut Context, $($A),*) -> Outcome + Copy,
        {
            const ENTRY: Function = {
                unsafe extern "C" fn entry<Body, $($A: Parameter,)* const SLOT: usize>(
                    env: Option<&'static Environment>,
                    $($a: $A::Raw),*
                ) -> i32
                where
                    Body: Fn(&mut Context, $($A),*) -> Outcome + Copy,
                {
                    let mut call = |context: &mut Context| {
                        // SAFETY: C calls this with the arguments that JVMTI specifies.
                        $(let $a = unsafe { $A::decode(Some(context.thread), $a) }?;)*
                        crate::native::intrinsic::conjure::<Body>()(context, $($a),*)
                    };
                    error::code(admit(SLOT, env).and_then(|env| in_context(env, &mut call)))
                }
                Function(entry::<Body, $($A,)* SLOT> as *const ())
            };

            #[cfg(test)]
            fn c_types() -> Vec<&'static str> {
                vec![$(std::any::type_name::<$A::Raw>()),*]
            }
        }
    )*};
}

arities!(() (A a) (A a B b) (A a B b C c) (A a B b C c D d) (A a B b C c D d E e));
