//! Rust closures as the bodies of Java methods.

mod direct;
mod interface;
pub mod intrinsic;
mod parameter;

pub use interface::Implementation;
pub use parameter::Parameter;

use super::convert::Shape;
use super::error::{Attempt, Failure};
use super::lookup::{Role, RustSignature, Signature};
use super::{Error, FromJava, Primitive, ToJava, entry, for_each_tuple};
use crate::classfile::Type;
use crate::metadata::{ClassRef, MethodRef};
use crate::native::binding;
use crate::thread::{FramePointer, Thread, Throws, Value};
use parameter::Reader;
use std::any::Any;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// A Rust function that Java can call: an `Fn + Send + Sync + 'static` of up to 12 [`Parameter`]s that returns an
/// [`Outcome`]. Write out the parameters' types, since they choose the Java method. `Types` is inferred.
///
/// Java calls it on any thread, so its state must be safe to share:
///
/// ```compile_fail,E0277
/// let count = std::rc::Rc::new(std::cell::Cell::new(0));
/// sunda::Vm::builder().intrinsic("Main.next", move || count.replace(count.get() + 1));
/// ```
#[diagnostic::on_unimplemented(
    message = "Java cannot call this function",
    note = "it must be `Fn + Send + Sync + 'static`, with a `sunda::Parameter` type written for each parameter",
    note = "it must return a `sunda::Outcome` that borrows nothing from its parameters"
)]
pub trait Closure<Types>: Send + Sync + 'static {
    /// `None` for a parameter that has no Java counterpart, such as a `Vm`.
    #[doc(hidden)]
    const PARAMETERS: &'static [Option<Shape>];

    #[doc(hidden)]
    const RESULT: Shape;

    /// The C function for [`direct`], and whether it is a leaf. It may be called only if every type is primitive.
    #[doc(hidden)]
    const DIRECT: (*const (), bool);

    /// Gives the result as a register holds it.
    #[doc(hidden)]
    fn run(&self, thread: &mut Thread, reader: Reader, result: ClassRef) -> Attempt<u64>;
}

/// What a [`Closure`] can return: `()`, a [`ToJava`] value, or a `Result` of either.
///
/// An `Err` throws. An [`Exception`](crate::Exception), also inside an [`Error`], is thrown as it is.
/// [`Error::Null`] becomes a `NullPointerException` and [`Error::WrongType`] a `ClassCastException`. Any other error,
/// and a panic, becomes a `RuntimeException` with its message.
pub trait Outcome {
    #[doc(hidden)]
    const SHAPE: Shape;

    /// The value without any `Result`. Dropping it runs no user code, so it can be dropped in the Java state.
    #[doc(hidden)]
    type Success;

    #[doc(hidden)]
    fn settle(self) -> Attempt<Self::Success>;

    /// The value as the bits of a register, if it is primitive.
    #[doc(hidden)]
    fn to_bits(success: &Self::Success) -> Option<u64>;

    /// If `converts` is false, a primitive already has exactly the `target` type.
    #[doc(hidden)]
    fn to_value(success: &Self::Success, thread: &mut Thread, target: ClassRef, converts: bool) -> Attempt<Value>;
}

impl Outcome for () {
    const SHAPE: Shape = Shape::Primitive(Type::Void);
    type Success = ();

    #[inline(always)]
    fn settle(self) -> Attempt<()> {
        Ok(())
    }

    #[inline(always)]
    fn to_bits((): &()) -> Option<u64> {
        Some(0)
    }

    #[inline(always)]
    fn to_value((): &(), _: &mut Thread, _: ClassRef, _: bool) -> Attempt<Value> {
        Ok(Value::Void)
    }
}

impl<T: ToJava> Outcome for T {
    const SHAPE: Shape = T::SHAPE;
    type Success = T;

    #[inline(always)]
    fn settle(self) -> Attempt<T> {
        Ok(self)
    }

    #[inline(always)]
    fn to_bits(success: &T) -> Option<u64> {
        success.as_primitive()?.primitive_bits()
    }

    #[inline(always)]
    fn to_value(success: &T, thread: &mut Thread, target: ClassRef, converts: bool) -> Attempt<Value> {
        success.as_primitive().filter(|_| !converts).map_or_else(|| success.to_java(thread, target), Ok)
    }
}

impl<T: Outcome, E: Into<Box<dyn std::error::Error + Send + Sync>>> Outcome for Result<T, E> {
    const SHAPE: Shape = T::SHAPE;
    type Success = T::Success;

    #[inline(always)]
    fn settle(self) -> Attempt<T::Success> {
        self.map_err(|error| Failure::of_user(error.into()))?.settle()
    }

    #[inline(always)]
    fn to_bits(success: &T::Success) -> Option<u64> {
        T::to_bits(success)
    }

    #[inline(always)]
    fn to_value(success: &T::Success, thread: &mut Thread, target: ClassRef, converts: bool) -> Attempt<Value> {
        T::to_value(success, thread, target, converts)
    }
}

/// Runs the user's code in the native state, and catches its panic.
#[inline(always)]
pub fn in_native<T>(thread: &mut Thread, body: impl FnOnce() -> Attempt<T>) -> Attempt<T> {
    thread.enter_native();
    let attempt = catching(body);
    end_if_forked();
    thread.leave_native();
    // The code may have thrown through the raw `JNIEnv`.
    thread.check_exception()?;
    attempt
}

#[inline(always)]
fn catching<T>(body: impl FnOnce() -> Attempt<T>) -> Attempt<T> {
    catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| Err(panicked(payload)))
}

/// The text of a panic.
pub fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    text.unwrap_or("(not a string)")
}

#[cold]
fn panicked(payload: Box<dyn Any + Send>) -> Failure {
    let message = format!("Rust panicked: {}", panic_message(&*payload));
    // A payload's own `Drop` may panic, and that must not unwind into the interpreter either.
    std::mem::forget(catch_unwind(AssertUnwindSafe(|| drop(payload))));
    Error::Invalid(message).into()
}

#[inline(always)]
fn end_if_forked() {
    #[cold]
    fn end() -> ! {
        eprintln!("error: a closure returned to Java in a child process: {}", Error::Forked);
        // SAFETY: it has no preconditions.
        unsafe { libc::_exit(1) }
    }
    if entry::is_forked() {
        end();
    }
}

/// Defines `$name`, the C function for closures with these parameters.
macro_rules! direct {
    ($name:ident $($A:ident $a:ident)*) => {
        #[allow(unused_mut, clippy::too_many_arguments, reason = "there may be no parameters, or many")]
        extern "C" fn $name<const IS_LEAF: bool, Function, R: Outcome, $($A: Parameter),*>(
            function: &Function,
            $($a: u64),*
        ) -> direct::Returned
        where
            Function: for<'a> Fn($($A::Lent<'a>),*) -> R,
        {
            let returned = direct::run(|| {
                $(let mut $a = $A::hold_bits($a).expect("the parameter is primitive");)*
                Ok(R::to_bits(&function($($A::lend(&mut $a)),*).settle()?).expect("the result is primitive"))
            });
            if !IS_LEAF {
                end_if_forked();
            }
            returned
        }
    };
}

macro_rules! closure {
    ($($A:ident $a:ident)*) => {
        impl<Function, R: Outcome, $($A: Parameter),*> Closure<fn($($A),*) -> R> for Function
        where
            // The first bound infers the types. The second keeps what is lent from outliving the call.
            Function: Fn($($A),*) -> R + for<'a> Fn($($A::Lent<'a>),*) -> R + Send + Sync + 'static,
        {
            const PARAMETERS: &'static [Option<Shape>] = &[$($A::SHAPE),*];
            const RESULT: Shape = R::SHAPE;
            const DIRECT: (*const (), bool) = {
                direct!(function $($A $a)*);
                (function::<false, Function, R, $($A),*> as *const (), false)
            };

            #[inline(always)]
            #[allow(unused, clippy::too_many_arguments, reason = "there may be no parameters, or many")]
            fn run(&self, thread: &mut Thread, mut reader: Reader, result: ClassRef) -> Attempt<u64> {
                #[inline(always)]
                fn call<R, $($A),*>(function: &impl Fn($($A),*) -> R, $($a: $A),*) -> R {
                    function($($a),*)
                }
                reader.copies = false $(|| $A::SHAPE.is_none())*;
                // Dropping the held parameters may collect, so drop them before the result becomes a raw reference.
                let success = {
                    $(let mut $a = $A::hold(thread, &mut reader)?;)*
                    in_native(thread, || call::<R, $($A::Lent<'_>),*>(self, $($A::lend(&mut $a)),*).settle())?
                };
                Ok(R::to_value(&success, thread, result, reader.converts)?.to_register(thread))
            }
        }
    };
}

closure!();
for_each_tuple!(closure);

/// A [`Closure`] over [`Primitive`]s that Java calls without leaving the Java state, which makes the call cheaper.
///
/// It has to be short and must not block, since no collection can start until it returns. A call from it into Java
/// gives an error.
///
/// ```
/// let vm = sunda::Vm::builder().start()?;
/// vm.intrinsic("java.lang.Integer.sum", sunda::Leaf(|a: i32, b: i32| a.saturating_add(b)))?;
/// assert_eq!(vm.call_static::<i32>("java.lang.Integer", "sum", (i32::MAX, 1))?, i32::MAX);
/// # Ok::<(), sunda::Error>(())
/// ```
#[repr(transparent)]
pub struct Leaf<F>(pub F);

macro_rules! leaf {
    ($($A:ident $a:ident)*) => {
        impl<Function, R: Outcome, $($A: Primitive + FromJava),*> Closure<Leaf<fn($($A),*) -> R>> for Leaf<Function>
        where
            Function: Fn($($A),*) -> R + Send + Sync + 'static,
        {
            const PARAMETERS: &'static [Option<Shape>] = &[$(<$A as Parameter>::SHAPE),*];
            const RESULT: Shape = R::SHAPE;
            const DIRECT: (*const (), bool) = {
                direct!(function $($A $a)*);
                (function::<true, Function, R, $($A),*> as *const (), true)
            };

            #[inline(always)]
            #[allow(unused, reason = "there may be no parameters")]
            fn run(&self, thread: &mut Thread, mut reader: Reader, result: ClassRef) -> Attempt<u64> {
                $(let mut $a = $A::hold(thread, &mut reader)?;)*
                let success = catching(|| (self.0)($(<$A as Parameter>::lend(&mut $a)),*).settle())?;
                Ok(R::to_value(&success, thread, result, reader.converts)?.to_register(thread))
            }
        }
    };
}

leaf!();
for_each_tuple!(leaf);

/// A type-erased [`Closure`].
pub trait Body: Send + Sync {
    /// The overload of `methods` that the closure's types stand for.
    fn choose(&self, thread: &mut Thread, role: Role, class: ClassRef, methods: &[MethodRef]) -> Attempt<Signature>;

    /// # Safety
    /// `signature` is from [`Body::choose`], and `frame` is the current frame, with its arguments from `register` on.
    unsafe fn run(&self, thread: &mut Thread, frame: FramePointer, register: u16, signature: &Signature)
    -> Throws<u64>;

    /// Binds the method to this closure, which is never freed. `signature` is from [`Body::choose`], for
    /// [`Role::Intrinsic`].
    fn bind(self: Arc<Self>, signature: Signature);
}

struct Typed<F, Types>(F, PhantomData<fn() -> Types>);

pub fn erase<Types: 'static>(closure: impl Closure<Types>) -> Arc<dyn Body> {
    Arc::new(Typed(closure, PhantomData))
}

impl<Types: 'static, F: Closure<Types>> Body for Typed<F, Types> {
    fn choose(&self, thread: &mut Thread, role: Role, class: ClassRef, methods: &[MethodRef]) -> Attempt<Signature> {
        let parameters: Vec<Shape> = F::PARAMETERS.iter().copied().flatten().collect();
        RustSignature { role, parameters: &parameters, classes: &[], result: F::RESULT }.choose(thread, class, methods)
    }

    unsafe fn run(
        &self,
        thread: &mut Thread,
        frame: FramePointer,
        register: u16,
        signature: &Signature,
    ) -> Throws<u64> {
        // SAFETY: the caller's promise.
        unsafe { self.run_as::<true>(thread, frame, register, signature) }
    }

    fn bind(self: Arc<Self>, signature: Signature) {
        let shapes = F::PARAMETERS.iter().flatten();
        let unboxes = shapes
            .zip(&signature.parameters)
            .any(|(shape, java)| matches!(shape, Shape::Primitive(_)) && !java.is_primitive());
        let widens = matches!(F::RESULT, Shape::Primitive(ty) if ty != signature.result.ty());
        let body = if unboxes || widens { Self::bound::<true> } else { Self::bound::<false> };
        let method = signature.method;
        let (function, is_leaf) = F::DIRECT;
        // A zero-sized closure gets a small dangling address, which compiled code loads with a shorter instruction.
        let closure = if size_of::<F>() == 0 { std::ptr::dangling() } else { std::ptr::from_ref(&self.0) };
        let is_primitive = |shape: Option<Shape>| matches!(shape, Some(Shape::Primitive(_)));
        let is_all_primitive = F::PARAMETERS.iter().copied().chain([Some(F::RESULT)]).all(is_primitive);
        let is_direct = is_all_primitive && !unboxes && !widens && method.is_static();
        let direct = if is_direct { direct::describe(method, function, closure.cast(), is_leaf) } else { None };
        // Another thread may be running an earlier binding, so none is ever freed.
        let data = Box::into_raw(Box::new((self, signature))).cast_const().cast();
        binding::bind_closure(method, binding::Closure { body, data }, direct);
    }
}

impl<Types, F: Closure<Types>> Typed<F, Types> {
    /// # Safety
    /// As for [`Body::run`] and [`Reader::new`].
    #[inline(always)]
    unsafe fn run_as<const CONVERTS: bool>(
        &self,
        thread: &mut Thread,
        frame: FramePointer,
        register: u16,
        signature: &Signature,
    ) -> Throws<u64> {
        // SAFETY: the caller's promise.
        let reader = unsafe { Reader::new(frame, register, &signature.parameters, CONVERTS) };
        self.0.run(thread, reader, signature.result).map_err(|failure| failure.throw(thread))
    }

    /// The body of a method that [`Body::bind`] has bound.
    unsafe extern "C" fn bound<const CONVERTS: bool>(
        thread: &mut Thread,
        frame: FramePointer,
        data: *const (),
    ) -> binding::Answer {
        // SAFETY: `data` is the pair that `bind` made, and the frame is that of its signature's method.
        unsafe {
            let (typed, signature) = &*data.cast::<(Arc<Self>, Signature)>();
            typed.run_as::<CONVERTS>(thread, frame, 0, signature).ok().into()
        }
    }
}
