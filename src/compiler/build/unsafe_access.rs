//! `Unsafe`'s loads, stores and atomic operations. None is moved or merged.

use super::Builder;
use super::intrinsics::Replacement;
use super::jdk_classes::JdkClass;
use crate::classfile::{Kind, Type};
use crate::compiler::ir::{Access, Alias, Atomic, Op, Order, Place, Test, Value, Values};
use crate::metadata::MethodRef;
use crate::thread::offsets;

const TYPES: [&str; 9] = ["Reference", "Boolean", "Byte", "Char", "Short", "Int", "Long", "Float", "Double"];

/// Splits a name such as `getAndAddIntAcquire` into its verb, its type and its memory order.
fn parse(name: &str) -> Option<(&str, Type, Order)> {
    let (row, (verb, suffix)) = TYPES.iter().enumerate().find_map(|(row, ty)| Some((row, name.split_once(ty)?)))?;
    let order = match suffix {
        "" | "Unaligned" if matches!(verb, "get" | "put") => Order::Plain,
        "" | "Volatile" => Order::Volatile,
        "Acquire" => Order::Acquire,
        "Release" => Order::Release,
        "Opaque" | "Plain" => Order::Opaque,
        _ => return None,
    };
    Some((verb, if row == 0 { Type::Reference } else { Type::PRIMITIVES[row - 1] }, order))
}

impl Builder<'_> {
    pub(super) fn unsafe_intrinsic(&mut self, method: MethodRef, arguments: &[Value]) -> Replacement {
        let name = method.name().text();
        match &*name {
            "fullFence" => _ = self.effect(Op::Fence(Order::Volatile), None, &[]),
            "loadFence" | "loadLoadFence" => _ = self.effect(Op::Fence(Order::Acquire), None, &[]),
            "storeFence" | "storeStoreFence" => _ = self.effect(Op::Fence(Order::Release), None, &[]),
            "allocateInstance" => {
                let class =
                    self.known_class(arguments[1]).filter(|class| class.is_initialized() && !class.is_array())?;
                return Some(self.instantiate(class).map(Some));
            }
            _ => return self.checked_access(parse(&name)?, arguments.get(1..)?),
        }
        Some(Ok(None))
    }

    /// An access that may fault, as one to a truncated mapped file does. The signal handler sets `has_faulted`,
    /// and `InternalError` is thrown at the next poll, which may be outside the `try` block. So if a handler here could
    /// catch that error, a guard tests the flag at once, and deoptimizes to before the access. The interpreter then
    /// repeats it, which is safe for a load or a store, but not for an atomic update.
    fn checked_access(&mut self, name: (&str, Type, Order), arguments: &[Value]) -> Replacement {
        let is_repeatable = matches!(name.0, "get" | "put");
        let before = (is_repeatable && self.catches_faults()).then(|| self.shared_state(true));
        let result = self.unsafe_access(name, arguments)?;
        let Some(state) = before.filter(|_| self.may_fault) else { return Some(Ok(result)) };
        let has_faulted = self.load(Self::thread_field(offsets::HAS_FAULTED, Type::Boolean, Alias::Untracked), &[]);
        let is_clear = self.is_zero(has_faulted);
        Some(self.guard(is_clear, |_| state).map(|()| result))
    }

    /// Whether a handler around the current instruction, in any inlined frame, names `InternalError`,
    /// `VirtualMachineError` or `Error`. One for `Throwable`, or a `finally`, does not count.
    fn catches_faults(&self) -> bool {
        self.frames.iter().any(|frame| {
            let pool = frame.code.method.version().pool();
            let mut classes = frame.flow.handlers(frame.bci).iter().filter_map(|handler| handler.class.nonzero());
            classes.any(|class| JdkClass::named(pool.class_name(class)) == Some(JdkClass::InternalError))
        })
    }

    /// Builds the access, and gives its result if it has one. The outer `None` means that it has no intrinsic.
    fn unsafe_access(&mut self, (verb, ty, order): (&str, Type, Order), arguments: &[Value]) -> Option<Option<Value>> {
        let is_atomic = matches!(ty, Type::Int | Type::Long | Type::Reference);
        let (atomic, operands) = match verb {
            "get" => (None, 0),
            "put" => (None, 1),
            "compareAndSet" | "weakCompareAndSet" | "compareAndExchange" if is_atomic => {
                (Some(Atomic::CompareExchange), 2)
            }
            "getAndSet" if is_atomic => (Some(Atomic::Swap), 1),
            "getAndAdd" if is_atomic => (Some(Atomic::Add), 1),
            _ => return None,
        };
        let (place, operands) = arguments.split_at(arguments.len().checked_sub(operands)?);
        let kinds: Vec<Kind> = place.iter().map(|&value| self.graph.kind(value)).collect();
        let (place, mut inputs): (Place, Values) = match kinds[..] {
            [Kind::Long] => (Place::Address, place.into()),
            // The base is the constant null, so the offset is an absolute address.
            [Kind::Reference, Kind::Long] if self.graph.integer(place[0]).is_some() => {
                (Place::Address, place[1..].into())
            }
            [Kind::Reference, Kind::Long] if self.type_of(place[0]).is_non_null => (Place::ObjectOffset, place.into()),
            [Kind::Reference, Kind::Long] => (Place::ObjectOrAddress, place.into()),
            _ => return None,
        };
        // A plain load, or a plain store outside the heap, invalidates no earlier load. A plain store into an array
        // invalidates the elements of that type. Anything else is a barrier.
        let alias = match (verb, order, place) {
            ("get", Order::Plain, _) | ("put", Order::Plain, Place::Address) => Alias::Untracked,
            ("put", Order::Plain, Place::ObjectOffset) => {
                match self.type_of(inputs[0]).class.and_then(|class| class.element_type()) {
                    Some(Type::Boolean) | None => Alias::Any,
                    Some(element) => Alias::Element(element),
                }
            }
            _ => Alias::Any,
        };
        self.may_fault |= place != Place::ObjectOffset && ty != Type::Reference;
        let mut access = Access { place, offset: 0, ty, alias, order };
        // Turn a constant offset into a field load, so that reading a field through a `VarHandle` does not make its
        // object escape.
        if let Some(offset @ 0..0x10000) =
            (verb == "get" && place == Place::ObjectOffset).then(|| self.graph.integer(inputs[1])).flatten()
        {
            access = Access { place: Place::Object, offset: offset as i32, ..access };
            inputs.pop();
        }
        if let Some(atomic) = atomic {
            inputs.extend_from_slice(operands);
            let found = self.effect(Op::Atomic(atomic, access), ty.kind(), &inputs);
            let succeeded = verb.ends_with("AndSet") && verb != "getAndSet";
            let succeeded = succeeded.then(|| self.test(Test::Equal, found, operands[0]));
            return Some(Some(succeeded.map_or(found, |succeeded| self.boolean(succeeded))));
        }
        match (operands.first(), ty) {
            (Some(&value), _) => self.store(access, &inputs, value),
            (None, Type::Boolean) => {
                let byte = self.load(access, &inputs);
                let is_false = self.is_zero(byte);
                return Some(Some(self.boolean(!is_false)));
            }
            (None, _) => return Some(Some(self.load(access, &inputs))),
        }
        Some(None)
    }
}
