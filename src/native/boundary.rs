//! Turns ordinary Rust functions into the C functions that take a `JNIEnv`: JNI's own, and the `JVM_*` exports.
//!
//! The wrapper leaves the native state, decodes the arguments, calls the function, encodes its result (or the failure
//! value, if it threw) and goes back to the native state. A parameter's type knows how to decode itself. A panic
//! ends the process here and never unwinds into C.

use super::intrinsic::{conjure, for_each_arity};
use crate::classfile::Name;
use crate::heap::{Global, ObjRef, Reach};
use crate::metadata::{ClassRef, FieldId, MethodId, Ref, Slot};
use crate::thread::{Exception, Local, Thread, ThreadHandle, Throws};
use std::ffi::{CStr, c_char, c_void};

/// The address of a C function.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Function(pub *const ());

// SAFETY: it points at code.
unsafe impl Sync for Function {}
// SAFETY: as above.
unsafe impl Send for Function {}

/// Wraps a function that may run Java or make locals. It gets a segment of its own, and an exception that C left
/// pending is saved and cleared while it runs.
pub const fn scoped<A, F: Callable<A, true>>(_: &F) -> Function {
    F::ENTRY
}

/// Wraps a function that makes no locals, and uses no argument after it has reached a safepoint. This is a nanosecond
/// quicker than [`scoped`].
pub const fn direct<A, F: Callable<A, false>>(_: &F) -> Function {
    F::ENTRY
}

/// A `jobject`: the address of a slot, with its kind in the two lowest bits. 0 is null.
///
/// The checker hands out references in its own format, with both bits set. Only [`Handle::rooted`] accepts those.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Handle(usize);

const GLOBAL: usize = 1;
const WEAK: usize = 2;
const KIND: usize = 3;

impl Handle {
    pub const NULL: Handle = Handle(0);

    /// # Safety
    /// `bits` is null or a JNI reference that is valid on this thread. Safe methods rely on that.
    #[inline(always)]
    pub unsafe fn from_bits(bits: u64) -> Handle {
        Handle(bits as usize)
    }

    #[inline(always)]
    pub fn bits(self) -> u64 {
        self.0 as u64
    }

    #[inline(always)]
    pub fn of_local(local: Option<Local>) -> Handle {
        Handle(local.map_or(0, Local::address))
    }

    /// # Safety
    /// The reference is null, or has been read since the last safepoint.
    #[inline(always)]
    unsafe fn new_local(thread: &Thread, reference: Ref) -> Handle {
        // SAFETY: the caller's promise.
        Handle::of_local((!reference.is_null()).then(|| unsafe { thread.local_of(reference) }))
    }

    #[inline(always)]
    pub fn of_global(reach: Reach, global: Global) -> Handle {
        Handle(global.address() | if reach == Reach::Weak { WEAK } else { GLOBAL })
    }

    /// `None` for null and for a local reference.
    #[inline(always)]
    pub fn global(self) -> Option<(Reach, Global)> {
        let reach = match self.0 & KIND {
            GLOBAL => Reach::Strong,
            WEAK => Reach::Weak,
            _ => return None,
        };
        // SAFETY: only `of_global` sets these bits.
        Some((reach, unsafe { Global::at(self.0 & !KIND) }))
    }

    #[inline(always)]
    pub fn slot<'a>(self) -> Option<&'a Slot> {
        // SAFETY: a valid reference of any kind is the address of a slot.
        (self.0 != 0).then(|| unsafe { Slot::at(self.0 & !KIND) })
    }

    #[inline(always)]
    pub fn load(self) -> Ref {
        self.slot().map_or(Ref::NULL, Slot::load)
    }

    #[inline(always)]
    pub fn get(self, thread: &Thread) -> Option<ObjRef<'_>> {
        self.borrowed().map(|local| local.get(thread))
    }

    /// The same slot as a `Local`, without a copy. For a weak reference, that is valid only until the next safepoint.
    #[inline(always)]
    fn borrowed(self) -> Option<Local> {
        // SAFETY: the slot is a root, and C keeps a reference for as long as a call is using it.
        self.slot().and_then(|slot| unsafe { Local::in_slot(slot) })
    }

    /// A `Local` that stays valid across safepoints.
    /// A weak reference, or one of the checker's, is copied to a new slot.
    #[inline(always)]
    pub fn rooted(self, thread: &Thread) -> Option<Local> {
        if self.0 & WEAK == 0 { self.borrowed() } else { self.copied(thread) }
    }

    #[cold]
    fn copied(self, thread: &Thread) -> Option<Local> {
        let plain =
            if self.0 & KIND == KIND { (super::hooks::watch().plain_handle)(thread, self.bits()) } else { self };
        thread.local_or_null(plain.get(thread))
    }
}

/// A pointer that C has passed. Only the wrappers make one, and the function that gets it may rely on what its
/// specification says that the pointer points at. So safe Rust cannot call such a function with a pointer of its own.
#[repr(transparent)]
pub struct CPointer<T>(*mut T);

impl<T> CPointer<T> {
    #[inline(always)]
    pub fn get(&self) -> *mut T {
        self.0
    }

    /// Steps to the next element of an array, and returns the one that this was at.
    #[inline(always)]
    pub fn advance(&mut self) -> *mut T {
        let next = self.0.wrapping_add(1);
        std::mem::replace(&mut self.0, next)
    }
}

/// A parameter type of a wrapped function. A null where the type allows none is a `NullPointerException`.
pub trait Argument: Sized {
    type Raw: Copy;

    /// # Safety
    /// `raw` is what the function's contract says that C passes.
    unsafe fn decode<const SCOPED: bool>(thread: &Thread, raw: Self::Raw) -> Option<Self>;
}

/// A result type of a wrapped function.
pub trait Reply {
    type Raw;
    /// The result with each `Local` replaced by a raw reference, so that it outlives the function's segment.
    type Settled;
    /// What C gets when the function throws.
    const FAILURE: Self::Raw;

    fn settle(self, thread: &Thread) -> Self::Settled;
    fn encode(settled: Self::Settled, thread: &Thread) -> Self::Raw;
}

macro_rules! arguments {
    ($($({$generic:ident})? $type:ty: |$thread:pat_param, $raw:ident: $raw_type:ty| $decode:expr;)*) => {$(
        impl$(<$generic>)? Argument for $type {
            type Raw = $raw_type;

            #[inline(always)]
            #[allow(unused_unsafe, reason = "most types need none")]
            unsafe fn decode<const SCOPED: bool>($thread: &Thread, $raw: $raw_type) -> Option<Self> {
                // SAFETY: the caller's promise: a pointer is null, or valid for the call.
                unsafe { $decode }
            }
        }
    )*};
}

macro_rules! replies {
    ($($({$generic:ident})? $type:ty: $raw:ty = $failure:expr, |$value:pat_param| $encode:expr;)*) => {$(
        impl$(<$generic>)? Reply for $type {
            type Raw = $raw;
            type Settled = Self;
            const FAILURE: $raw = $failure;

            #[inline(always)]
            fn settle(self, _: &Thread) -> Self {
                self
            }

            #[inline(always)]
            fn encode($value: Self, _: &Thread) -> $raw {
                $encode
            }
        }
    )*};
}

macro_rules! scalars {
    ($($type:ty)*) => {
        arguments! { $($type: |_, raw: $type| Some(raw);)* }
        replies! { $($type: $type = 0 as $type, |value| value;)* }
    };
}

scalars!(u8 i8 u16 i16 i32 i64 f32 f64 usize);

/// A `jint` that is 0 for success, and -1 if the function throws.
pub struct Status(pub i32);

arguments! {
    bool: |_, raw: u8| Some(raw != 0);
    {T} CPointer<T>: |_, raw: *mut T| Some(CPointer(raw));
    Handle: |_, raw: Handle| Some(raw);
    Local: |thread, raw: Handle| if SCOPED { raw.rooted(thread) } else { raw.borrowed() };
    Option<Local>: |thread, raw: Handle| Some(Local::decode::<SCOPED>(thread, raw));
    ClassRef: |thread, raw: Handle| Local::decode::<SCOPED>(thread, raw)?.get(thread).mirrored();
    Option<ClassRef>: |thread, raw: Handle| Some(ClassRef::decode::<SCOPED>(thread, raw));
    Name<'_>: |_, raw: *const c_char| (!raw.is_null()).then(|| Name(CStr::from_ptr(raw).to_bytes()));
    Option<Name<'_>>: |thread, raw: *const c_char| Some(Name::decode::<SCOPED>(thread, raw));
    &'static MethodId: |_, raw: Option<&'static MethodId>| raw;
    &'static FieldId: |_, raw: Option<&'static FieldId>| raw;
}

replies! {
    (): () = (), |()| ();
    bool: u8 = 0, |value| value.into();
    Status: i32 = -1, |status| status.0;
    {T} *const T: *const T = std::ptr::null(), |pointer| pointer;
    {T} *mut T: *mut T = std::ptr::null_mut(), |pointer| pointer;
    Handle: Handle = Handle::NULL, |handle| handle;
    Option<&'static MethodId>: Option<&'static MethodId> = None, |id| id;
    Option<&'static FieldId>: Option<&'static FieldId> = None, |id| id;
}

macro_rules! object_replies {
    ($($type:ty: |$value:ident, $thread:pat_param| $settle:expr;)*) => {$(
        impl Reply for $type {
            type Raw = Handle;
            type Settled = Ref;
            const FAILURE: Handle = Handle::NULL;

            #[inline(always)]
            fn settle(self, $thread: &Thread) -> Ref {
                let $value = self;
                $settle
            }

            #[inline(always)]
            fn encode(reference: Ref, thread: &Thread) -> Handle {
                // SAFETY: the function has just returned it, and there has been no safepoint since.
                unsafe { Handle::new_local(thread, reference) }
            }
        }
    )*};
}

object_replies! {
    Ref: |reference, _| reference;
    Local: |local, thread| local.get(thread).compressed();
    Option<Local>: |local, thread| ObjRef::encode(local.map(|local| local.get(thread)));
    ClassRef: |class, _| class.mirror.load();
    Option<ClassRef>: |class, _| class.map_or(Ref::NULL, |class| class.mirror.load());
}

/// Runs `body` in the Java state, for C code that holds `env`.
///
/// # Safety
/// `env` is the current thread's `JNIEnv`, and the thread is in the native state.
#[inline(always)]
pub unsafe fn enter<const SCOPED: bool, R: Reply>(
    env: *mut c_void,
    body: impl FnOnce(&mut Thread) -> Throws<R>,
) -> R::Raw {
    // SAFETY: the caller's promise.
    let thread = unsafe { thread_of(env) };
    thread.leave_native();
    reply::<SCOPED, R>(thread, body)
}

/// # Safety
/// `env` is the current thread's `JNIEnv`.
#[inline(always)]
unsafe fn thread_of<'a>(env: *mut c_void) -> &'a mut Thread {
    // SAFETY: the caller's promise.
    unsafe { ThreadHandle::at(env.addr()).unwrap_unchecked().into_thread() }
}

/// Runs `body`, and goes back to the native state.
#[inline(always)]
fn reply<const SCOPED: bool, R: Reply>(thread: &mut Thread, body: impl FnOnce(&mut Thread) -> Throws<R>) -> R::Raw {
    let outcome = if SCOPED {
        let segment = thread.begin_segment();
        let outcome = preserving_exception(thread, body).map(|reply| reply.settle(thread));
        thread.end_segment(segment);
        outcome
    } else {
        body(thread).map(|reply| reply.settle(thread))
    };
    let raw = outcome.map_or(R::FAILURE, |settled| R::encode(settled, thread));
    thread.enter_native();
    raw
}

/// Throws `NullPointerException` for a null argument that must not be null, and returns to the native state.
#[cold]
#[inline(never)]
extern "C" fn refuse_null<R: Reply>(thread: &mut Thread) -> R::Raw {
    reply::<false, R>(thread, |thread| Err(thread.throw_new(Exception::NullPointer, None)))
}

/// As [`enter`], for a C function that gets no `JNIEnv`. `None` if the current thread is not attached.
/// The thread must be in the native state, as it is whenever C runs.
pub fn enter_current<R: Reply>(body: impl FnOnce(&mut Thread) -> Throws<R>) -> Option<R::Raw> {
    // SAFETY: this is the current thread's block.
    Thread::current().map(|handle| unsafe { enter::<true, R>(handle.address() as *mut c_void, body) })
}

/// Runs `body` with any pending exception cleared, since libraries do call JNI with one pending. As on HotSpot, it is
/// pending again afterwards, unless `body` has thrown another.
#[inline(always)]
fn preserving_exception<T>(thread: &mut Thread, body: impl FnOnce(&mut Thread) -> Throws<T>) -> Throws<T> {
    let earlier = thread.check_exception().err().map(|thrown| set_aside(thread, thrown));
    let outcome = body(thread);
    if let Some(earlier) = earlier.filter(|_| thread.check_exception().is_ok()) {
        std::hint::cold_path();
        let _ = thread.throw(earlier.get(thread));
    }
    outcome
}

#[cold]
fn set_aside(thread: &Thread, thrown: crate::thread::Thrown) -> Local {
    thread.catch(thrown)
}

pub trait Callable<A, const SCOPED: bool> {
    const ENTRY: Function;

    #[cfg(test)]
    fn c_types() -> Vec<&'static str>;
}

/// The names of the C parameter types after the `JNIEnv`, followed by that of the result type.
#[cfg(test)]
pub fn c_types<A, F: Callable<A, SCOPED>, const SCOPED: bool>(_: &F) -> Vec<&'static str> {
    F::c_types()
}

macro_rules! arities {
    ($(($($A:ident $a:ident)*))*) => {$(
        impl<Body, R: Reply, $($A: Argument,)* const SCOPED: bool> Callable<($($A,)*), SCOPED> for Body
        where
            Body: Fn(&mut Thread, $($A),*) -> Throws<R> + Copy,
        {
            const ENTRY: Function = {
                // The rare cases are tail calls of separate functions, so that a short function needs no stack frame.
                unsafe extern "C" fn entry<Body, R: Reply, $($A: Argument,)* const SCOPED: bool>(env: *mut c_void, $($a: $A::Raw),*) -> R::Raw
                where
                    Body: Fn(&mut Thread, $($A),*) -> Throws<R> + Copy,
                {
                    // SAFETY: C calls this with its own `JNIEnv`, and with the arguments that JNI specifies.
                    unsafe {
                        let thread = thread_of(env);
                        if SCOPED {
                            thread.leave_native();
                        } else if !thread.try_leave_native() {
                            return delayed::<Body, R, $($A,)*>(thread, $($a),*);
                        }
                        run::<Body, R, $($A,)* SCOPED>(thread, $($a),*)
                    }
                }

                #[cold]
                #[inline(never)]
                unsafe extern "C" fn delayed<Body, R: Reply, $($A: Argument),*>(thread: &mut Thread, $($a: $A::Raw),*) -> R::Raw
                where
                    Body: Fn(&mut Thread, $($A),*) -> Throws<R> + Copy,
                {
                    thread.finish_leaving_native();
                    // SAFETY: as in `entry`.
                    unsafe { run::<Body, R, $($A,)* false>(thread, $($a),*) }
                }

                #[inline(always)]
                #[allow(clippy::too_many_arguments, reason = "as many as the C function has")]
                unsafe fn run<Body, R: Reply, $($A: Argument,)* const SCOPED: bool>(thread: &mut Thread, $($a: $A::Raw),*) -> R::Raw
                where
                    Body: Fn(&mut Thread, $($A),*) -> Throws<R> + Copy,
                {
                    if SCOPED {
                        return reply::<true, R>(thread, |thread| {
                            // SAFETY: as in `entry`.
                            $(let $a = thread.non_null(unsafe { $A::decode::<true>(thread, $a) })?;)*
                            conjure::<Body>()(thread, $($a),*)
                        });
                    }
                    // SAFETY: as in `entry`.
                    $(let Some($a) = (unsafe { $A::decode::<false>(thread, $a) }) else { return refuse_null::<R>(thread) };)*
                    reply::<false, R>(thread, |thread| conjure::<Body>()(thread, $($a),*))
                }

                Function(entry::<Body, R, $($A,)* SCOPED> as *const ())
            };

            #[cfg(test)]
            fn c_types() -> Vec<&'static str> {
                vec![$(std::any::type_name::<$A::Raw>(),)* std::any::type_name::<R::Raw>()]
            }
        }
    )*};
}

for_each_arity!(arities);
