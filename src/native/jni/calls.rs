//! Calling Java: `Call<Type>Method` (virtual, nonvirtual and static), and `NewObject`.
//! Arguments go straight from C to the frame.

use super::{classes, members};
use crate::arch::{VaList, opaque};
use crate::classfile::Type;
use crate::heap::Element;
use crate::interpreter::Call;
use crate::metadata::{ClassRef, MethodId, MethodRef, Ref};
use crate::method_area::select;
use crate::native::boundary::{CPointer, Handle};
use crate::native::call::widen;
use crate::thread::{Local, Thread, Throws};

/// Where C has put a call's arguments.
pub trait Arguments {
    /// The bits of the next argument. Those beyond its type's width are unspecified.
    ///
    /// # Safety
    /// Another argument remains, and it has type `ty`.
    unsafe fn next(&mut self, ty: Type) -> u64;
}

impl Arguments for *mut VaList {
    #[inline(always)]
    unsafe fn next(&mut self, ty: Type) -> u64 {
        // SAFETY: the caller's promise. C passes a variadic `float` as a `double`.
        unsafe {
            match ty {
                Type::Float => ((**self).double() as f32).to_register(),
                Type::Double => (**self).double().to_register(),
                _ => (**self).integer(),
            }
        }
    }
}

/// An array of `jvalue`.
impl Arguments for *const u64 {
    #[inline(always)]
    unsafe fn next(&mut self, _: Type) -> u64 {
        // SAFETY: the caller's promise. Volatile, since C need not have written all of a union.
        unsafe { std::mem::replace(self, self.add(1)).read_volatile() }
    }
}

impl Arguments for CPointer<VaList> {
    #[inline(always)]
    unsafe fn next(&mut self, ty: Type) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { self.get().next(ty) }
    }
}

impl Arguments for CPointer<u64> {
    #[inline(always)]
    unsafe fn next(&mut self, ty: Type) -> u64 {
        // SAFETY: the caller's promise.
        unsafe { self.advance().cast_const().next(ty) }
    }
}

/// The result type of a `Call<Type>Method`.
pub trait Returned {
    fn from_result(bits: u64, id: &MethodId) -> Self;
}

impl<T: Element> Returned for T {
    #[inline(always)]
    fn from_result(bits: u64, _: &MethodId) -> T {
        T::from_register(bits)
    }
}

impl Returned for () {
    #[inline(always)]
    fn from_result(_: u64, _: &MethodId) {}
}

impl Returned for Ref {
    /// Libraries do call a `void` method with `CallObjectMethod`.
    /// They get null, so that stray bits are never taken for a reference.
    #[inline(always)]
    fn from_result(bits: u64, id: &MethodId) -> Ref {
        if id.result == Type::Reference { Ref(bits as u32) } else { Ref::NULL }
    }
}

#[inline(always)]
fn call<R: Returned>(
    thread: &mut Thread,
    method: MethodRef,
    receiver: Option<Local>,
    id: &MethodId,
    mut from: impl Arguments,
) -> Throws<R> {
    let mut call = Call::new(thread, method)?;
    // SAFETY: JNI has C pass the arguments that the method declares.
    let result = unsafe {
        if let Some(receiver) = receiver {
            call.push(receiver.compressed(thread).0.into(), 1);
        }
        for &ty in &id.parameters {
            // Test the commonest types first. `opaque` keeps the optimizer from turning the comparisons into a jump
            // table, which is slower.
            let is = |wanted: Type| opaque(ty as usize ^ wanted as usize) == 0;
            if is(Type::Int) {
                call.push(from.next(Type::Int) as u32 as u64, 1);
            } else if is(Type::Long) {
                call.push(from.next(Type::Long), 2);
            } else if is(Type::Reference) {
                call.push(Handle::from_bits(from.next(Type::Reference)).load().0.into(), 1);
            } else {
                call.push(widen(ty, from.next(ty)), ty.slots());
            }
        }
        call.run(thread)?
    };
    Ok(R::from_result(result, id))
}

#[inline(always)]
pub fn virtually<R: Returned, A: Arguments>(
    thread: &mut Thread,
    receiver: Local,
    id: &'static MethodId,
    arguments: A,
) -> Throws<R> {
    let method = members::method(thread, id)?;
    // HotSpot ignores the receiver of a static method, and some libraries count on that.
    if method.is_static() {
        std::hint::cold_path();
        return exactly(thread, None, id, arguments);
    }
    let method = select::select(thread, receiver.class(thread), method)?;
    call(thread, method, Some(receiver), id, arguments)
}

/// Calls the method that `id` names, with no virtual dispatch. It is also the slow path where C has used the wrong kind
/// of call: a static method ignores the receiver, and an instance method without one throws `NullPointerException`.
#[inline(never)]
fn exactly<R: Returned, A: Arguments>(
    thread: &mut Thread,
    receiver: Option<Local>,
    id: &MethodId,
    arguments: A,
) -> Throws<R> {
    let method = members::method(thread, id)?;
    let receiver = if method.is_static() { None } else { Some(thread.non_null(receiver)?) };
    call(thread, method, receiver, id, arguments)
}

pub fn nonvirtually<R: Returned, A: Arguments>(
    thread: &mut Thread,
    receiver: Local,
    _class: Handle,
    id: &'static MethodId,
    arguments: A,
) -> Throws<R> {
    exactly(thread, Some(receiver), id, arguments)
}

#[inline(always)]
pub fn statically<R: Returned, A: Arguments>(
    thread: &mut Thread,
    _class: Handle,
    id: &'static MethodId,
    arguments: A,
) -> Throws<R> {
    match id.method().filter(|method| method.is_static()) {
        Some(method) => call(thread, method, None, id, arguments),
        None => {
            std::hint::cold_path();
            exactly(thread, None, id, arguments)
        }
    }
}

#[inline(always)]
pub fn construct<A: Arguments>(
    thread: &mut Thread,
    class: ClassRef,
    id: &'static MethodId,
    arguments: A,
) -> Throws<Local> {
    let object = classes::allocate(thread, class)?;
    match id.method().filter(|method| !method.is_static()) {
        Some(method) => call::<()>(thread, method, Some(object), id, arguments),
        None => exactly::<(), A>(thread, Some(object), id, arguments),
    }
    .map(|()| object)
}
