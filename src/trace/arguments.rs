//! Decodes the arguments and results of JNI functions, from their declarations.
//!
//! A reference is dereferenced only if it is live, since the untraced function might never look at it. Other pointers
//! are dereferenced only where the untraced function would do so too.

use super::JniCall;
use crate::arch::VaList;
use crate::arch::stub::Returned;
use crate::classfile::{Name, Type};
use crate::heap::{Global, ObjRef};
use crate::metadata::{ARRAY_ELEMENTS, FieldId, FieldRef, MethodId, MethodRef};
use crate::native::boundary::Handle;
use crate::native::call::widen;
use crate::native::jni::calls::Arguments;
use crate::native::jni::declaration::{CType, Lent, Role};
use crate::thread::Thread;
use std::ffi::CStr;

/// An argument or a result.
#[derive(Clone, Copy)]
pub enum Datum<'t> {
    Nothing,
    /// With its bits as a register holds them.
    Primitive(Type, u64),
    Object(Option<ObjRef<'t>>),
    /// A value that should be a reference, but is not a live one.
    Stale(u64),
    Method(MethodRef),
    Field(FieldRef),
    Text(Name<'t>),
    Pointer(u64),
}

impl<'t> Datum<'t> {
    /// A value as C holds it.
    pub(super) fn of(thread: &'t Thread, ty: Type, bits: u64) -> Datum<'t> {
        match ty {
            Type::Void => Datum::Nothing,
            Type::Reference => Datum::reference(thread, bits),
            _ => Datum::Primitive(ty, widen(ty, bits)),
        }
    }

    /// A word of a call through `java.lang.foreign`, whose moves do not tell an address from a `long`.
    pub fn of_word(ty: Type, bits: u64) -> Datum<'static> {
        match ty {
            Type::Void => Datum::Nothing,
            Type::Long if (1 << 32..1 << 47).contains(&bits) => Datum::Pointer(bits),
            _ => Datum::Primitive(ty, widen(ty, bits)),
        }
    }

    fn reference(thread: &'t Thread, bits: u64) -> Datum<'t> {
        const KIND: u64 = 3;
        let address = (bits & !KIND) as usize;
        let is_argument = || {
            thread.frames().filter(|frame| frame.code.frame.is_native).any(|frame| {
                let mut is_found = false;
                frame.for_each_slot(|slot| is_found |= slot.address() as u64 == bits);
                is_found
            })
        };
        // SAFETY: the handle is followed only once it has been found among the roots.
        let handle = unsafe { Handle::from_bits(bits) };
        let is_live = match bits & KIND {
            0 => bits == 0 || thread.is_live_local(address) || is_argument(),
            kind => {
                [crate::heap::Reach::Strong, crate::heap::Reach::Weak].get(kind as usize - 1).is_some_and(|&reach| {
                    Global::exists(reach, address) && handle.global().is_some_and(|(_, global)| global.is_in_use())
                })
            }
        };
        if is_live { Datum::Object(handle.get(thread)) } else { Datum::Stale(bits) }
    }

    fn declared(thread: &'t Thread, ty: CType, bits: u64, float_argument: f64) -> Datum<'t> {
        use CType::*;
        match ty {
            Value(Type::Float | Type::Double) => Datum::of(thread, ty.erased(), float_argument.to_bits()),
            Size | Capacity | Status => Datum::of(thread, Type::Int, bits),
            Pointer | Out | Buffer(_) | Variadic | List | Values => Datum::Pointer(bits),
            MethodId | FieldId | Text | MaybeText | Name(_) | MaybeClassName if bits == 0 => Datum::Pointer(0),
            MethodId => {
                // SAFETY: the function takes an ID of this kind, whose class the caller keeps loaded.
                unsafe { &*(bits as *const self::MethodId) }.method().map_or(Datum::Pointer(bits), Datum::Method)
            }
            // SAFETY: as above.
            FieldId => unsafe { &*(bits as *const self::FieldId) }.field().map_or(Datum::Pointer(bits), Datum::Field),
            Text | MaybeText | Name(_) | MaybeClassName => {
                // SAFETY: the function takes a C string, which outlives the call.
                Datum::Text(self::Name(unsafe { CStr::from_ptr(bits as *const _) }.to_bytes()))
            }
            _ => Datum::of(thread, ty.erased(), bits),
        }
    }
}

impl JniCall<'_> {
    /// One of the declared parameters, after the `JNIEnv`.
    pub fn argument<'t>(&self, thread: &'t Thread, index: usize) -> Datum<'t> {
        let ty = self.function.parameters.get(index);
        ty.map_or(Datum::Nothing, |&ty| Datum::declared(thread, ty, self.raw[index], self.float_argument))
    }

    /// All the arguments, with a Java method's argument list expanded. Call this before the JNI function runs, since
    /// that consumes a `va_list`.
    pub fn arguments<'t>(&self, thread: &'t Thread) -> Vec<Datum<'t>> {
        let mut all: Vec<_> = (0..self.function.parameters.len()).map(|index| self.argument(thread, index)).collect();
        if let [.., Datum::Method(method), Datum::Pointer(list)] = all[..] {
            let mut take = |source: &mut dyn FnMut(Type) -> u64| {
                all.pop();
                let types = method.descriptor().parameters().map(|parameter| parameter.erased());
                all.extend(types.map(|ty| Datum::of(thread, ty, source(ty))));
            };
            // SAFETY: C has passed what the method declares. A copy of a `va_list` leaves the original as it is.
            unsafe {
                if self.function.parameters.last() == Some(&CType::Values) {
                    let mut values = list as *const u64;
                    take(&mut |ty| Arguments::next(&mut values, ty));
                } else if let Some(mut copy) = (list as *const VaList).as_ref().copied() {
                    take(&mut |ty| Arguments::next(&mut (&raw mut copy), ty));
                }
            }
        }
        all
    }

    /// Whether the copy that `Release<Type>ArrayElements` is about to write back is identical to the array.
    pub fn is_unchanged(&self, thread: &Thread) -> bool {
        let (Datum::Object(Some(array)), Role::Release(Lent::Elements)) =
            (self.argument(thread, 0), self.function.role)
        else {
            return false;
        };
        let ty = array.class().element_type().filter(|&ty| self.function.parameters[0] == CType::Array(ty));
        let bytes = array.length().zip(ty).map_or(0, |(length, ty)| length * ty.bytes());
        let copy = self.raw[1] as *const _;
        let elements = (array.address() + ARRAY_ELEMENTS) as *const _;
        // SAFETY: the array has this many bytes, and so has the copy that C was lent of it.
        bytes > 0 && self.raw[1] != 0 && unsafe { libc::memcmp(copy, elements, bytes) } == 0
    }

    pub(super) fn result<'t>(&self, thread: &'t Thread, returned: &Returned) -> Datum<'t> {
        Datum::declared(thread, self.function.result, returned.integer, returned.float)
    }
}
