//! Calling Java methods and constructors.

use super::convert::{Raw, Shape};
use super::entry::enter;
use super::error::Attempt;
use super::lookup::{self, Role, RustSignature, Signature};
use super::{Arguments, Class, FromJava, Result};
use crate::interpreter::Call;
use crate::metadata::{ClassRef, MethodRef};
use crate::method_area::{initialize, instantiable, select};
use crate::thread::{Exception, Local, Thread, Throws};
use smallvec::SmallVec;
use std::fmt;
use std::marker::PhantomData;

/// A method or a constructor that has been looked up once, from [`Vm::method`](crate::Vm::method).
///
/// `A` is its arguments, after the receiver if it is an instance method, and `R` is its result. It keeps its class
/// loaded, and any thread can use it.
pub struct Method<A, R> {
    target: ResolvedMethod,
    _class: Class,
    // Covariant, so that a handle for `&'static str` takes any `&str`. No value of either type is kept.
    types: PhantomData<fn() -> (A, R)>,
}

impl<A: Arguments, R: FromJava> Method<A, R> {
    pub(super) fn find(thread: &mut Thread, class: ClassRef, name: &str) -> Attempt<Self> {
        let wanted = RustSignature { role: Role::Call, parameters: A::SHAPES, classes: &[], result: R::SHAPE };
        let target = ResolvedMethod::find(thread, class, name, &wanted)?;
        Ok(Method { target, _class: Class::new(thread, class), types: PhantomData })
    }

    /// Calls the method. For an instance method, the receiver's class selects the override.
    #[inline]
    pub fn call(&self, arguments: A) -> Result<R> {
        enter(|thread| self.target.call(thread, None, &arguments))
    }
}

impl<A, R> Clone for Method<A, R> {
    fn clone(&self) -> Self {
        Method { target: self.target.clone(), _class: self._class.clone(), types: PhantomData }
    }
}

impl<A, R> fmt::Debug for Method<A, R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Method({})", self.target.signature.method)
    }
}

/// Looks a method up and calls it: on `receiver` if there is one, and else as a static method or a constructor.
pub(super) fn call_by_name<A: Arguments, R: FromJava>(
    thread: &mut Thread,
    class: ClassRef,
    receiver: Option<Local>,
    name: &str,
    arguments: &A,
) -> Attempt<R> {
    let classes: SmallVec<[_; 6]> = (0..A::SHAPES.len()).map(|index| arguments.class_of(thread, index)).collect();
    let role = if receiver.is_some() { Role::CallOn } else { Role::CallStatic };
    let wanted = RustSignature { role, parameters: A::SHAPES, classes: &classes, result: R::SHAPE };
    ResolvedMethod::find(thread, class, name, &wanted)?.call(thread, receiver, arguments)
}

#[derive(Clone)]
struct ResolvedMethod {
    signature: Signature,
    kind: CallKind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum CallKind {
    Static,
    Instance,
    Constructor,
}

impl ResolvedMethod {
    fn find(thread: &mut Thread, class: ClassRef, name: &str, wanted: &RustSignature) -> Attempt<ResolvedMethod> {
        let signature = wanted.choose(thread, class, &lookup::named(class, lookup::members(class), name)?)?;
        let kind = match signature.method {
            method if method.is_static() => CallKind::Static,
            method if method.is_constructor() => CallKind::Constructor,
            _ => CallKind::Instance,
        };
        Ok(ResolvedMethod { signature, kind })
    }

    /// `A` and `R` fit the signature. `receiver` is an instance of the method's class, unless that is an argument.
    #[inline(always)]
    fn call<A: Arguments, R: FromJava>(
        &self,
        thread: &mut Thread,
        mut receiver: Option<Local>,
        arguments: &A,
    ) -> Attempt<R> {
        let Signature { mut method, result, ref parameters } = self.signature;
        let values = arguments.to_values(thread, parameters)?;
        let values = values.as_ref();

        match self.kind {
            CallKind::Static => initialize(thread, method.holder())?,
            CallKind::Constructor => receiver = Some(allocate(thread, method)?),
            CallKind::Instance => {
                let object = receiver.or_else(|| values.first()?.object());
                let class = object.ok_or_else(|| super::convert::null(Shape::Object))?.class(thread);
                method = select::select(thread, class, method)?;
            }
        }
        let mut call = Call::new(thread, method)?;
        // SAFETY: each value has been converted to the type of its parameter, and no safepoint comes in between.
        let bits = unsafe {
            if let Some(receiver) = receiver {
                call.push(receiver.get(thread).compressed().0.into(), 1);
            }
            for value in values {
                call.push(value.to_register(thread), value.slots());
            }
            call.run(thread)?
        };
        let raw = match self.kind {
            CallKind::Constructor => Raw::Object(receiver.map(|object| object.get(thread))),
            // SAFETY: the method has just returned a value of this type.
            _ => unsafe { Raw::of_register(thread, result.ty(), bits) },
        };
        R::from_java(thread, raw)
    }
}

fn allocate(thread: &mut Thread, constructor: MethodRef) -> Throws<Local> {
    instantiable(thread, constructor.holder(), Exception::InstantiationException)?;
    thread.new_instance(constructor.holder())
}
