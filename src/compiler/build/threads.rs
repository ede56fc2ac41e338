//! Intrinsics for the thread natives that only load or store a field of the thread block.
//! See `virtual/park` in the benchmarks.
//!
//! These loads are never merged or hoisted, since a virtual thread may be on another carrier after any call.
//! `Thread.currentThread()` is the exception: it is the same object on every carrier.

use super::Builder;
use super::intrinsics::Replacement;
use super::jdk_classes::JdkClass;
use crate::classfile::{Operator, Type};
use crate::compiler::ir::{Alias, Value};
use crate::metadata::MethodRef;
use crate::thread::listener::has_listener;
use crate::thread::offsets;

impl Builder<'_> {
    pub(super) fn thread_intrinsic(&mut self, method: MethodRef, arguments: &[Value]) -> Replacement {
        let object = |offset| Self::thread_field(offset, Type::Reference, Alias::Untracked);
        let pins = Self::thread_field(offsets::PINS, Type::Long, Alias::Untracked);
        match Some(method.name().0).filter(|_| method.is_native())? {
            b"setCurrentThread" | b"notifyJvmtiStart" | b"notifyJvmtiEnd" | b"notifyJvmtiDisableSuspend"
                if has_listener() =>
            {
                return None;
            }
            name @ (b"currentThread" | b"currentCarrierThread" | b"scopedValueCache") => {
                let offset = match name {
                    b"currentThread" => offsets::OBJECT,
                    b"currentCarrierThread" => offsets::CARRIER,
                    _ => offsets::SCOPED_VALUE_CACHE,
                };
                // Only the code that mounts virtual threads sees the current thread change.
                let is_fixed = offset == offsets::OBJECT
                    && !self.frames.iter().any(|it| JdkClass::Mounter.is(it.code.method.holder()));
                let alias = if is_fixed { Alias::CurrentThread } else { Alias::Untracked };
                let value = self.load(Self::thread_field(offset, Type::Reference, alias), &[]);
                self.declare_as(value, method.descriptor().result(), method.holder());
                return Some(Ok(Some(value)));
            }
            b"setCurrentThread" => self.store(object(offsets::OBJECT), &[], arguments[1]),
            b"setScopedValueCache" => self.store(object(offsets::SCOPED_VALUE_CACHE), &[], arguments[0]),
            name @ (b"pin" | b"unpin") => {
                let count = self.load(pins, &[]);
                if name == b"unpin" {
                    let is_unpinned = self.is_zero(count);
                    if let Err(stop) = self.guard(!is_unpinned, |this| this.shared_state(true)) {
                        return Some(Err(stop));
                    }
                }
                let count = self.with_number(if name == b"pin" { Operator::Add } else { Operator::Sub }, count, 1);
                self.store(pins, &[], count);
            }
            name if name.starts_with(b"notifyJvmti") => {}
            _ => return None,
        }
        Some(Ok(None))
    }
}
