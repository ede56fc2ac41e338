//! The record of a piece of compiled code: what its frames stand for, where they keep references, and how to turn one
//! back into the interpreter's.
//!
//! Code is freed by a full collection that finds no frame running it, once it has been retired or a class that it
//! depends on is unloading. While a frame runs it, those classes stay loaded.

use super::{ClassRef, Code, Entrance, Notes, Slot};
use crate::arch::code_space::{self, GRANULE, Placed};
use crate::classfile::{Bci, Type};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32, AtomicU64};

pub struct Compiled {
    pub entrance: &'static Entrance,
    /// The entrance's version that this is the code for.
    pub version: u32,
    pub code: Placed,
    pub tables: Tables,
    pub dependencies: Box<[ClassRef]>,
    pub is_running: AtomicBool,
}

/// A record's place, whose address the code can name before the record exists.
pub type CompiledCell = OnceLock<Compiled>;

#[derive(Default)]
pub struct Tables {
    pub scopes: Vec<Scope>,
    /// In order of offset.
    pub calls: Vec<CallSite>,
    /// The offsets that critical calls of C return to. Nothing on the stack leads to the frame during one.
    pub critical_returns: Vec<u32>,
    /// Distances below the frame pointer.
    pub roots: Vec<u16>,
    pub exits: Vec<Exit>,
    pub assignments: Vec<Assignment>,
    pub numbers: Vec<u64>,
    pub objects: Vec<&'static Slot>,
    /// What the code remembers of type tests and interface calls.
    pub caches: Vec<Box<[AtomicU64]>>,
}

/// A Java frame that a compiled frame stands for, with the frames that it was inlined into.
#[derive(Clone, Copy)]
pub struct Scope {
    pub code: &'static Code,
    /// `None` in a native method.
    pub bci: Option<Bci>,
    pub parent: Option<u16>,
}

pub struct CallSite {
    /// Of the call's first instruction.
    pub offset: u32,
    /// `None` in code that only passes a call on.
    pub scope: Option<u16>,
    pub roots: Range<u32>,
}

/// A way from compiled code back to the interpreter. If an exception is pending, the innermost frame throws it.
pub struct Exit {
    /// `None` to make the call afresh, with the arguments that the assignments give.
    pub scope: Option<u16>,
    pub assignments: Range<u32>,
    pub reason: Reason,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reason {
    /// The profile was wrong. The interpreter corrects it as it goes on.
    Surprise,
    /// A guess was wrong that only this note, at the innermost frame's instruction, will prevent.
    Guess(Notes),
    /// Compiling again should not avoid it, as for a check that is known to fail at times.
    Expected,
    /// Code that started at an inner loop has come to the head of the loop around it.
    OuterLoop,
}

#[derive(Clone, Copy)]
pub enum Assignment {
    /// Starts the registers of the next frame, outermost first.
    Frame,
    Register(u16, Source),
    /// Starts the fields of the next object that was never allocated. This names the mirror of its class.
    Object {
        class: u16,
        length: u16,
    },
    Field(u16, Type, Source),
}

/// Each is an index: of the values that the code passed, the numbers, the objects, or the exit's new objects.
#[derive(Clone, Copy)]
pub enum Source {
    Passed(u16),
    PassedReference(u16),
    Number(u16),
    Object(u16),
    New(u16),
}

static OWNERS: [AtomicPtr<Compiled>; code_space::BYTES / GRANULE] =
    [const { AtomicPtr::new(std::ptr::null_mut()) }; code_space::BYTES / GRANULE];
#[expect(clippy::vec_box, reason = "records are referred to by address")]
static ALL: Mutex<Vec<Box<CompiledCell>>> = Mutex::new(Vec::new());

/// Changes when all compiled code goes stale. Code that might be running then compares it after each call.
pub static EPOCH: AtomicU32 = AtomicU32::new(0);

impl Tables {
    pub fn shrink(&mut self) {
        self.scopes.shrink_to_fit();
        self.calls.shrink_to_fit();
        self.roots.shrink_to_fit();
        self.exits.shrink_to_fit();
        self.assignments.shrink_to_fit();
    }
}

impl Compiled {
    /// The code that `address` is in. It must be running.
    #[inline(always)]
    pub fn around(address: usize) -> Option<&'static Compiled> {
        // SAFETY: code that is running is not freed.
        unsafe { OWNERS[code_space::offset_of(address)? / GRANULE].load(Acquire).as_ref() }
    }

    pub fn call_returning_to(&self, address: usize) -> &CallSite {
        let (calls, offset) = (&self.tables.calls, (address - self.code.addresses().start) as u32);
        &calls[calls.partition_point(|call| call.offset < offset) - 1]
    }

    /// Makes this its entrance's code, unless the [`EPOCH`] has moved on.
    pub fn install(self, cell: Box<CompiledCell>, epoch: u32) {
        let mut all = ALL.lock();
        if EPOCH.load(Relaxed) == epoch {
            let compiled = all.push_mut(cell).get_or_init(|| self);
            for offset in compiled.code.addresses().step_by(GRANULE).filter_map(code_space::offset_of) {
                OWNERS[offset / GRANULE].store(std::ptr::from_ref(compiled).cast_mut(), Release);
            }
            compiled.entrance.set_address(compiled.code.addresses().start);
        }
    }

    fn is_current(&self) -> bool {
        self.entrance.address() == self.code.addresses().start
    }

    /// Retires all code, because a method has changed. The world is stopped.
    pub fn retire_all() {
        let all = ALL.lock();
        EPOCH.fetch_add(1, Relaxed);
        for compiled in all.iter().filter_map(|cell| cell.get()).filter(|compiled| compiled.is_current()) {
            compiled.entrance.set_address(0);
            compiled.entrance.postpone(0);
        }
    }

    /// A full collection has marked the arenas, and the code that is running.
    pub(super) fn free_unused() {
        ALL.lock().retain(|cell| {
            let Some(compiled) = cell.get() else { return false };
            if compiled.is_current() && !compiled.dependencies.iter().all(|class| class.arena.is_marked()) {
                compiled.entrance.set_address(0);
                compiled.entrance.postpone(0);
            }
            compiled.is_running.swap(false, Relaxed) || compiled.is_current()
        });
    }
}
