//! Intrinsics: Rust functions that stand for Java methods.
//!
//! An intrinsic is an ordinary function whose parameters are the method's, after the receiver if there is one.
//!
//! - A *native* one takes `&mut Thread` and returns [`Throws`].
//!   It runs with the PC undefined, in a segment of local references of its own.
//! - A *leaf* takes `&Thread`, so it cannot allocate, throw or block, and it must make no locals. It is tried first,
//!   and may decline by returning `None`, which leaves the call to the method's bytecode or native binding.
//! - A *pure* one is a leaf that writes nothing that Java can read, so the compiler keeps what it knows of memory.

use super::prefixes::wrapped_name;
use crate::heap::{Element, ObjRef};
use crate::interpreter::Answer;
use crate::metadata::{ClassRef, MethodRef, Ref};
use crate::thread::{FramePointer, Local, Register, Thread, Throws, Value, throw};

pub use crate::interpreter::ClosureBody as NativeBody;
pub use crate::interpreter::Leaf as LeafBody;

#[derive(Clone, Copy)]
pub enum Body {
    /// The closure's data pointer is the method that it stands for.
    Native(NativeBody),
    Leaf(LeafBody),
    Pure(LeafBody),
}

/// The intrinsics of one class of the boot loader.
pub struct Group {
    pub class: &'static str,
    /// Each method's name, descriptor and body. An empty descriptor matches any native method of that name, and a
    /// method with bytecode if it has no overloads.
    pub methods: &'static [(&'static str, &'static str, Body)],
}

impl Group {
    pub fn find(&self, method: MethodRef) -> impl Iterator<Item = Body> {
        let method = method.original();
        let name = method.is_native().then(|| wrapped_name(method)).flatten().unwrap_or(method.name());
        let descriptor = method.descriptor().0;
        let is_only = move || method.holder().methods.iter().all(|other| other == method || other.name() != name);
        let fits =
            move |wanted: &str| if wanted.is_empty() { method.is_native() || is_only() } else { descriptor == wanted };
        self.methods.iter().filter(move |entry| name == entry.0 && fits(entry.1)).map(|entry| entry.2)
    }
}

/// Builds a `&[Group]`:
///
/// ```text
/// intrinsics! { "java/lang/Object" { leaf "hashCode" "()I" => hash_code; native "clone" "" => clone; } }
/// ```
macro_rules! intrinsics {
    ($($class:literal { $($kind:ident $name:literal $descriptor:literal => $function:expr;)* })*) => {
        &[$($crate::native::intrinsic::Group {
            class: $class,
            methods: &[$(($name, $descriptor, $crate::native::intrinsic::$kind(&$function))),*],
        }),*]
    };
}
pub(crate) use intrinsics;

pub const fn native<A, F: Native<A>>(_: &F) -> Body {
    unsafe extern "C" fn run<A, F: Native<A>>(thread: &mut Thread, frame: FramePointer, _: *const ()) -> Answer {
        // SAFETY: the intrinsic is bound to the method that it was written for.
        unsafe { F::run(thread, frame) }.ok().into()
    }
    Body::Native(run::<A, F>)
}

pub const fn leaf<A, F: Leaf<A>>(_: &F) -> Body {
    Body::Leaf(run_leaf::<A, F>)
}

pub const fn pure<A, F: Leaf<A>>(_: &F) -> Body {
    Body::Pure(run_leaf::<A, F>)
}

unsafe extern "C" fn run_leaf<A, F: Leaf<A>>(thread: &Thread, frame: FramePointer) -> Answer {
    // SAFETY: the intrinsic is bound to the method that it was written for.
    unsafe { F::run(thread, frame) }.into()
}

/// Creates the one value of a zero-sized function type: a named function, or a closure that captures nothing.
#[inline(always)]
pub fn conjure<F: Copy>() -> F {
    const { assert!(size_of::<F>() == 0, "the function must capture nothing") };
    // SAFETY: the type has no bytes, and the table that names it was given a value of it.
    unsafe { std::mem::zeroed() }
}

/// A parameter type of an intrinsic. A null for `Local` or `ClassRef` is a `NullPointerException`,
/// or makes a leaf decline.
pub trait Parameter: Sized {
    const SLOTS: u16 = 1;

    /// # Safety
    /// The register holds an argument of the matching Java type.
    unsafe fn read(thread: &Thread, frame: FramePointer, register: Register) -> Option<Self>;
}

impl<T: Element> Parameter for T {
    const SLOTS: u16 = T::TYPE.slots() as u16;

    #[inline(always)]
    unsafe fn read(_: &Thread, frame: FramePointer, register: Register) -> Option<T> {
        // SAFETY: the caller's promise.
        Some(T::from_register(unsafe { frame.get(register) }))
    }
}

macro_rules! parameters {
    ($($type:ty: |$thread:pat_param, $frame:ident, $register:ident| $read:expr;)*) => {$(
        impl Parameter for $type {
            #[inline(always)]
            unsafe fn read($thread: &Thread, $frame: FramePointer, $register: Register) -> Option<Self> {
                // SAFETY: the caller's promise. An argument's register is a root for the whole call.
                unsafe { $read }
            }
        }
    )*};
}

parameters! {
    bool: |_, frame, register| Some(frame.get(register) as u8 != 0);
    Local: |_, frame, register| Local::in_slot(frame.slot(register));
    Option<Local>: |_, frame, register| Some(Local::in_slot(frame.slot(register)));
    ClassRef: |thread, frame, register| Local::in_slot(frame.slot(register))?.get(thread).mirrored();
}

/// A result type of an intrinsic. A leaf returns an object as a [`Ref`].
pub trait Outcome {
    fn into_register(self, thread: &Thread) -> u64;
}

impl<T: Element> Outcome for T {
    #[inline(always)]
    fn into_register(self, _: &Thread) -> u64 {
        self.to_register()
    }
}

macro_rules! outcomes {
    ($($type:ty: |$value:pat_param, $thread:pat_param| $bits:expr;)*) => {$(
        impl Outcome for $type {
            #[inline(always)]
            fn into_register(self, $thread: &Thread) -> u64 {
                let $value = self;
                $bits
            }
        }
    )*};
}

outcomes! {
    (): |(), _| 0;
    bool: |value, _| value.into();
    Ref: |reference, _| reference.0.into();
    Local: |local, thread| local.get(thread).compressed().0.into();
    Option<Local>: |local, thread| ObjRef::encode(local.map(|local| local.get(thread))).0.into();
    ClassRef: |class, _| class.mirror.load().0.into();
    Option<ClassRef>: |class, _| class.map_or(0, |class| class.mirror.load().0.into());
    Value: |value, thread| value.to_register(thread);
}

pub trait Native<A> {
    /// # Safety
    /// `frame` is the current frame, and holds arguments that match the function's parameters.
    unsafe fn run(thread: &mut Thread, frame: FramePointer) -> Throws<u64>;
}

pub trait Leaf<A> {
    /// # Safety
    /// As for [`Native::run`].
    unsafe fn run(thread: &Thread, frame: FramePointer) -> Option<u64>;
}

/// Reads parameters from consecutive registers.
pub trait Parameters: Sized {
    /// # Safety
    /// As for [`Native::run`].
    unsafe fn read(thread: &Thread, frame: FramePointer) -> Option<Self>;
}

macro_rules! arities {
    ($(($($A:ident $a:ident)*))*) => {$(
        impl<$($A: Parameter),*> Parameters for ($($A,)*) {
            #[inline(always)]
            #[allow(unused, reason = "there may be no parameters")]
            unsafe fn read(thread: &Thread, frame: FramePointer) -> Option<Self> {
                let mut next = 0;
                Some(($({
                    next += $A::SLOTS;
                    // SAFETY: the caller's promise.
                    unsafe { $A::read(thread, frame, Register::new(next - $A::SLOTS)) }?
                },)*))
            }
        }

        impl<Function, R: Outcome, $($A: Parameter),*> Native<($($A,)*)> for Function
        where
            Function: Fn(&mut Thread, $($A),*) -> Throws<R> + Copy,
        {
            #[inline(always)]
            unsafe fn run(thread: &mut Thread, frame: FramePointer) -> Throws<u64> {
                // SAFETY: the caller's promise.
                let Some(($($a,)*)) = (unsafe { Parameters::read(thread, frame) }) else { return throw!(thread, NullPointer) };
                conjure::<Function>()(thread, $($a),*).map(|result| result.into_register(thread))
            }
        }

        impl<Function, R: Outcome, $($A: Parameter),*> Leaf<($($A,)*)> for Function
        where
            Function: Fn(&Thread, $($A),*) -> Option<R> + Copy,
        {
            #[inline(always)]
            unsafe fn run(thread: &Thread, frame: FramePointer) -> Option<u64> {
                // SAFETY: the caller's promise.
                let ($($a,)*) = unsafe { Parameters::read(thread, frame) }?;
                conjure::<Function>()(thread, $($a),*).map(|result| result.into_register(thread))
            }
        }
    )*};
}

/// Calls a macro with lists of type and variable names, for functions of 0 to 9 parameters.
macro_rules! for_each_arity {
    ($macro:ident) => {
        $macro! {
            () (A a) (A a B b) (A a B b C c) (A a B b C c D d) (A a B b C c D d E e) (A a B b C c D d E e F f)
            (A a B b C c D d E e F f G g) (A a B b C c D d E e F f G g H h) (A a B b C c D d E e F f G g H h I i)
        }
    };
}
pub(crate) use for_each_arity;

for_each_arity!(arities);
