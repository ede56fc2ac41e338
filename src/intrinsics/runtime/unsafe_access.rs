//! `Unsafe`'s loads, stores and atomic operations.
//!
//! The caller of `Unsafe` promises that the address holds a value of the accessed type. Every `unsafe` block here
//! relies on that. Every load acquires and every store releases, since one function serves several access modes.
//!
//! A load or a store declines only if it has faulted past the end of a truncated mapped file. The next poll throws
//! `InternalError`.
#![expect(clippy::undocumented_unsafe_blocks, reason = "one condition for all, stated above")]

use super::Unused;
use crate::heap::{Base, Element, ObjRef, mark_card};
use crate::metadata::{Order, Ref, Slot};
use crate::native::intrinsic::{Group, Parameter, leaf, native};
use crate::thread::{FramePointer, Local, Register, Thread};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicI8, AtomicI16, AtomicI32, AtomicI64, AtomicU32, fence};

/// The address that `Unsafe`'s pair of base object (or null) and offset names. It is valid until the next safepoint.
#[derive(Clone, Copy)]
pub struct Place {
    pub address: usize,
    pub is_in_heap: bool,
}

impl Parameter for Place {
    const SLOTS: u16 = 3;

    #[inline(always)]
    unsafe fn read(_: &Thread, frame: FramePointer, register: Register) -> Option<Place> {
        let base = unsafe { Base::get().decode(frame.reference(register)) };
        let offset = unsafe { frame.get(Register::new(register.index() + 1)) };
        Some(Place {
            address: base.map_or(0, ObjRef::address).wrapping_add(offset as usize),
            is_in_heap: base.is_some(),
        })
    }
}

/// A value as an intrinsic receives it. `Bits` is its form in memory, and `stored_at` is its write barrier.
trait Stored: Parameter {
    type Bits: Copy;

    fn bits(self, thread: &Thread) -> Self::Bits;
    fn stored_at(_: Place) {}
}

impl<T: Element> Stored for T {
    type Bits = T;

    #[inline(always)]
    fn bits(self, _: &Thread) -> T {
        self
    }
}

impl Stored for Option<Local> {
    type Bits = Ref;

    #[inline(always)]
    fn bits(self, thread: &Thread) -> Ref {
        ObjRef::encode(self.map(|object| object.get(thread)))
    }

    #[inline(always)]
    fn stored_at(place: Place) {
        if place.is_in_heap {
            mark_card(Base::get(), unsafe { Slot::at(place.address) });
        }
    }
}

/// Sequentially consistent operations on bits that are aligned to their size.
trait Atomic: Copy + PartialEq {
    /// Compare-and-exchange. Returns the previous value.
    fn exchange_if(address: usize, expected: Self, value: Self) -> Self;
    fn swap(address: usize, value: Self) -> Self;
}

macro_rules! atomics {
    ($($type:ty: $atomic:ty, $wrap:expr, |$bits:ident| $unwrap:expr;)*) => {$(
        impl Atomic for $type {
            #[inline(always)]
            fn exchange_if(address: usize, expected: Self, value: Self) -> Self {
                let [expected, value] = [expected, value].map(|$bits| $unwrap);
                let outcome = unsafe { <$atomic>::from_ptr(address as _) }.compare_exchange(expected, value, SeqCst, SeqCst);
                $wrap(outcome.unwrap_or_else(|found| found))
            }

            #[inline(always)]
            fn swap(address: usize, $bits: Self) -> Self {
                $wrap(unsafe { <$atomic>::from_ptr(address as _) }.swap($unwrap, SeqCst))
            }
        }
    )*};
}

atomics! {
    i8: AtomicI8, i8::from, |bits| bits;
    i16: AtomicI16, i16::from, |bits| bits;
    i32: AtomicI32, i32::from, |bits| bits;
    i64: AtomicI64, i64::from, |bits| bits;
    Ref: AtomicU32, Ref, |bits| bits.0;
}

fn get<T: Stored>(thread: &Thread, _: Unused, place: Place) -> Option<T::Bits> {
    let bits = Order::Acquire.load(|| unsafe { (place.address as *const T::Bits).read_unaligned() });
    thread.unless_faulted(bits)
}

fn get_boolean(thread: &Thread, this: Unused, place: Place) -> Option<bool> {
    get::<u8>(thread, this, place).map(|byte| byte != 0)
}

#[inline(always)]
fn store<T: Stored>(thread: &Thread, place: Place, value: T, order: Order) -> Option<()> {
    order.store(|| unsafe { (place.address as *mut T::Bits).write_unaligned(value.bits(thread)) });
    T::stored_at(place);
    thread.unless_faulted(())
}

fn put<T: Stored>(thread: &Thread, _: Unused, place: Place, value: T) -> Option<()> {
    store(thread, place, value, Order::Release)
}

fn put_volatile<T: Stored>(thread: &Thread, _: Unused, place: Place, value: T) -> Option<()> {
    store(thread, place, value, Order::Volatile)
}

fn get_absolute<T: Element>(thread: &Thread, this: Unused, address: i64) -> Option<T> {
    get::<T>(thread, this, Place { address: address as usize, is_in_heap: false })
}

fn put_absolute<T: Element>(thread: &Thread, this: Unused, address: i64, value: T) -> Option<()> {
    put(thread, this, Place { address: address as usize, is_in_heap: false }, value)
}

fn exchange<T: Stored<Bits: Atomic>>(
    thread: &Thread,
    _: Unused,
    place: Place,
    expected: T,
    value: T,
) -> Option<T::Bits> {
    let found = Atomic::exchange_if(place.address, expected.bits(thread), value.bits(thread));
    T::stored_at(place);
    Some(found)
}

fn set_if<T: Stored<Bits: Atomic> + Copy>(
    thread: &Thread,
    this: Unused,
    place: Place,
    expected: T,
    value: T,
) -> Option<bool> {
    exchange(thread, this, place, expected, value).map(|found| found == expected.bits(thread))
}

fn swap<T: Stored<Bits: Atomic>>(thread: &Thread, _: Unused, place: Place, value: T) -> Option<T::Bits> {
    let found = Atomic::swap(place.address, value.bits(thread));
    T::stored_at(place);
    Some(found)
}

fn add_int(_: &Thread, _: Unused, place: Place, delta: i32) -> Option<i32> {
    Some(unsafe { AtomicI32::from_ptr(place.address as _) }.fetch_add(delta, SeqCst))
}

fn add_long(_: &Thread, _: Unused, place: Place, delta: i64) -> Option<i64> {
    Some(unsafe { AtomicI64::from_ptr(place.address as _) }.fetch_add(delta, SeqCst))
}

fn full_fence(_: &Thread) -> Option<()> {
    fence(SeqCst);
    Some(())
}

/// The methods of each family, for each of its types: the name in a method, the descriptor, and the Rust type.
macro_rules! accessors {
    (
        any: $($any:literal $code:literal $type:ty = $get:expr),*;
        absolute: $($absolute:literal $absolute_code:literal $absolute_type:ty),*;
        unaligned: $($unaligned:literal $unaligned_code:literal $unaligned_type:ty),*;
        atomic: $($atomic:literal $atomic_type:ty),*;
        add: $($add:literal $adder:expr),*;
    ) => {&[
        $(
            (concat!("get", $any), concat!("(Ljava/lang/Object;J)", $code), leaf(&$get)),
            (concat!("get", $any, "Volatile"), "", leaf(&$get)),
            (concat!("get", $any, "Acquire"), "", leaf(&$get)),
            (concat!("get", $any, "Opaque"), "", leaf(&$get)),
            (concat!("put", $any), concat!("(Ljava/lang/Object;J", $code, ")V"), leaf(&put::<$type>)),
            (concat!("put", $any, "Volatile"), "", leaf(&put_volatile::<$type>)),
            (concat!("put", $any, "Release"), "", leaf(&put::<$type>)),
            (concat!("put", $any, "Opaque"), "", leaf(&put::<$type>)),
            (concat!("get", $any), concat!("(Ljava/lang/Object;J)", $code), native(&Thread::poll_in_java)),
            (concat!("get", $any, "Volatile"), "", native(&Thread::poll_in_java)),
            (concat!("put", $any), concat!("(Ljava/lang/Object;J", $code, ")V"), native(&Thread::poll_in_java)),
            (concat!("put", $any, "Volatile"), "", native(&Thread::poll_in_java)),
        )*
        $(
            (concat!("get", $absolute), concat!("(J)", $absolute_code), leaf(&get_absolute::<$absolute_type>)),
            (concat!("put", $absolute), concat!("(J", $absolute_code, ")V"), leaf(&put_absolute::<$absolute_type>)),
        )*
        $(
            (concat!("get", $unaligned, "Unaligned"), concat!("(Ljava/lang/Object;J)", $unaligned_code), leaf(&get::<$unaligned_type>)),
            (concat!("put", $unaligned, "Unaligned"), concat!("(Ljava/lang/Object;J", $unaligned_code, ")V"), leaf(&put::<$unaligned_type>)),
        )*
        $(
            (concat!("compareAndSet", $atomic), "", leaf(&set_if::<$atomic_type>)),
            (concat!("weakCompareAndSet", $atomic), "", leaf(&set_if::<$atomic_type>)),
            (concat!("weakCompareAndSet", $atomic, "Plain"), "", leaf(&set_if::<$atomic_type>)),
            (concat!("weakCompareAndSet", $atomic, "Acquire"), "", leaf(&set_if::<$atomic_type>)),
            (concat!("weakCompareAndSet", $atomic, "Release"), "", leaf(&set_if::<$atomic_type>)),
            (concat!("compareAndExchange", $atomic), "", leaf(&exchange::<$atomic_type>)),
            (concat!("compareAndExchange", $atomic, "Acquire"), "", leaf(&exchange::<$atomic_type>)),
            (concat!("compareAndExchange", $atomic, "Release"), "", leaf(&exchange::<$atomic_type>)),
            (concat!("getAndSet", $atomic), "", leaf(&swap::<$atomic_type>)),
            (concat!("getAndSet", $atomic, "Acquire"), "", leaf(&swap::<$atomic_type>)),
            (concat!("getAndSet", $atomic, "Release"), "", leaf(&swap::<$atomic_type>)),
        )*
        $(
            (concat!("getAndAdd", $add), "", leaf(&$adder)),
            (concat!("getAndAdd", $add, "Acquire"), "", leaf(&$adder)),
            (concat!("getAndAdd", $add, "Release"), "", leaf(&$adder)),
        )*
        ("fullFence", "", leaf(&full_fence)),
        ("loadFence", "", leaf(&super::nothing)),
        ("storeFence", "", leaf(&super::nothing)),
        ("loadLoadFence", "", leaf(&super::nothing)),
        ("storeStoreFence", "", leaf(&super::nothing)),
    ]};
}

pub const INTRINSICS: &[Group] = &[Group {
    class: "jdk/internal/misc/Unsafe",
    methods: accessors! {
        any: "Reference" "Ljava/lang/Object;" Option<Local> = get::<Option<Local>>, "Boolean" "Z" u8 = get_boolean,
            "Byte" "B" i8 = get::<i8>, "Char" "C" u16 = get::<u16>, "Short" "S" i16 = get::<i16>,
            "Int" "I" i32 = get::<i32>, "Long" "J" i64 = get::<i64>,
            "Float" "F" f32 = get::<f32>, "Double" "D" f64 = get::<f64>;
        absolute: "Byte" "B" i8, "Char" "C" u16, "Short" "S" i16, "Int" "I" i32, "Long" "J" i64,
            "Float" "F" f32, "Double" "D" f64;
        unaligned: "Char" "C" u16, "Short" "S" i16, "Int" "I" i32, "Long" "J" i64;
        atomic: "Reference" Option<Local>, "Byte" i8, "Short" i16, "Int" i32, "Long" i64;
        add: "Int" add_int, "Long" add_long;
    },
}];
