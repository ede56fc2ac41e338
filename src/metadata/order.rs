//! Memory orders, for the heap's accessors and the compiler's IR alike.

use std::sync::atomic::Ordering::{Acquire, Release, SeqCst};
use std::sync::atomic::fence;

/// The access modes of `VarHandle`. The compiler moves no access across one that is not `Plain`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Order {
    Plain,
    Opaque,
    Acquire,
    Release,
    Volatile,
}

impl Order {
    #[inline(always)]
    pub const fn volatile_if(is_volatile: bool) -> Order {
        if is_volatile { Order::Volatile } else { Order::Plain }
    }

    /// Runs a single load with the fence that this order needs. On x86-64 that is no instruction.
    #[inline(always)]
    pub fn load<T>(self, load: impl FnOnce() -> T) -> T {
        let value = load();
        if matches!(self, Order::Acquire | Order::Volatile) {
            fence(Acquire);
        }
        value
    }

    /// Runs a single store with the fences that this order needs. On x86-64 only a volatile one needs an instruction.
    #[inline(always)]
    pub fn store(self, store: impl FnOnce()) {
        if !matches!(self, Order::Release | Order::Volatile) {
            return store();
        }
        fence(Release);
        store();
        if self == Order::Volatile {
            fence(SeqCst);
        }
    }
}
