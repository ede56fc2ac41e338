//! The record of a piece of compiled code: which Java frames its frames stand for, where they keep their values, and what
//! the code assumes.
//!
//! A full collection frees code that no frame is running, once it has been retired or one of its classes is unloading.
//! While a frame runs it, those classes stay loaded.

pub use super::assumptions::Assumption;
use super::assumptions::take_broken_flag;
use super::{ClassRef, Code, EntryPoint, ProfileFlags, Slot};
use crate::arch::code_space::{self, CodeAllocation, GRANULE};
use crate::classfile::{Bci, Type};
use parking_lot::Mutex;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};

pub struct Compiled {
    pub entry_point: &'static EntryPoint,
    /// The entry point's version that this is the code for.
    pub version: u32,
    pub code: CodeAllocation,
    pub tables: Tables,
    /// The classes that must stay loaded while the code runs.
    pub classes: Box<[ClassRef]>,
    pub assumptions: Box<[Assumption]>,
    /// An assumption has been broken, so every frame that is running the code must be deoptimized.
    pub is_invalid: AtomicBool,
    /// Set during a full collection if a frame is running the code.
    pub is_running: AtomicBool,
}

/// A cell for a record, allocated first so that the machine code can embed its address.
pub type CompiledCell = OnceLock<Compiled>;

#[derive(Default)]
pub struct Tables {
    pub frame_map: FrameMap,
    /// The offset of the landing pad: the instructions that a frame returns to once it has been marked for deoptimization.
    pub landing_pad: u32,
    pub scopes: Vec<Scope>,
    /// In order of offset.
    pub calls: Vec<CallSite>,
    /// The return offsets of critical downcalls. The thread's top frame is not stored during one.
    pub critical_returns: Vec<u32>,
    /// The stack maps: distances below the frame pointer at which references are.
    pub roots: Vec<u16>,
    pub deopt_points: Vec<DeoptPoint>,
    pub frames: Vec<FrameRecord>,
    /// Each an interpreter register, and where its value is.
    pub registers: Vec<(u16, Source)>,
    pub virtual_objects: Vec<VirtualObject>,
    pub numbers: Vec<u64>,
    pub objects: Vec<&'static Slot>,
    /// The inline caches of type tests and interface calls.
    pub caches: Vec<Box<[AtomicU64]>>,
}

/// Where the parts of a compiled frame start, as distances below its frame pointer.
#[derive(Clone, Copy, Default)]
pub struct FrameMap {
    /// The spill slots, which hold references.
    pub spills: u16,
    /// A word for the return address that deoptimization has replaced, and then the save slots, which hold primitives.
    pub saves: u16,
    /// The caller's value of each callee-saved register, or 0 if the code leaves that register alone.
    pub registers: [u16; FrameMap::CALLEE_SAVED],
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
    /// The offset of the call's first instruction.
    pub offset: u32,
    /// `None` in a wrapper.
    pub scope: Option<u16>,
    pub roots: Range<u32>,
    /// `None` in a wrapper, and for a call that is not a safepoint.
    pub deopt_point: Option<u16>,
    /// It is an inline native call, which does not return through the JVM stack.
    pub is_inline: bool,
}

/// A point at which the interpreter can take over. If an exception is pending, the innermost frame throws it.
pub struct DeoptPoint {
    /// The innermost frame's scope. `None` in a wrapper.
    pub scope: Option<u16>,
    /// Indices into the tables: the innermost frame's record, and the virtual objects.
    pub frame: u32,
    pub objects: Range<u32>,
    pub reason: DeoptReason,
    pub resume: Resume,
}

/// The live registers of one interpreter frame.
pub struct FrameRecord {
    pub caller: Option<u32>,
    pub registers: Range<u32>,
}

/// An object that scalar replacement has removed.
pub struct VirtualObject {
    /// The index of its class's mirror among the tables' objects.
    pub class: u16,
    pub length: u16,
    /// By offset.
    pub fields: Box<[(u16, Type, Source)]>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum DeoptReason {
    /// A path was reached that the profile had never seen. The interpreter records it when it resumes.
    Unprofiled,
    /// A speculation has failed. These flags, at the innermost frame's instruction, keep it from being made again.
    FailedSpeculation(ProfileFlags),
    /// The deoptimization was foreseen, as for a check that is known to fail at times,
    /// so recompiling should not remove it.
    Expected,
    /// Code with an OSR entry in an inner loop has reached the header of the loop around it.
    OuterLoop,
}

/// Where the innermost frame resumes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Resume {
    /// At the start of its instruction.
    Reexecute,
    /// After its instruction, which is a call. `result` is the type of the value that it returns,
    /// which is still in C's form if `is_jni`.
    AfterCall { result: Type, is_jni: bool },
    /// Before its method begins, with only the arguments.
    MethodEntry,
}

/// Where a value is. Each variant has an index.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    /// Among the values that a failing guard has stored in the thread block.
    Passed(u16),
    PassedReference(u16),
    /// In a save slot of the frame.
    Saved(u16),
    /// In a spill slot of the frame.
    Spilled(u16),
    /// Among the tables' constants.
    Number(u16),
    Object(u16),
    /// Among the deoptimization point's virtual objects.
    Virtual(u16),
}

/// The record for each granule of the code space.
static OWNERS: [AtomicPtr<Compiled>; code_space::BYTES / GRANULE] =
    [const { AtomicPtr::new(std::ptr::null_mut()) }; code_space::BYTES / GRANULE];
#[expect(clippy::vec_box, reason = "records are referred to by address")]
static ALL: Mutex<Vec<Box<CompiledCell>>> = Mutex::new(Vec::new());

impl FrameMap {
    pub const CALLEE_SAVED: usize = crate::arch::registers::CALLEE_SAVED;

    /// In bytes from the start of `saves`.
    pub fn save_offset(slot: usize) -> usize {
        8 * (1 + slot)
    }
}

impl Tables {
    pub fn shrink(&mut self) {
        self.scopes.shrink_to_fit();
        self.calls.shrink_to_fit();
        self.roots.shrink_to_fit();
        self.deopt_points.shrink_to_fit();
        self.frames.shrink_to_fit();
        self.registers.shrink_to_fit();
        self.virtual_objects.shrink_to_fit();
    }

    /// A scope and its parents, innermost first.
    pub fn scopes_from(&self, innermost: Option<u16>) -> impl Iterator<Item = Scope> {
        let at = |index: u16| self.scopes[usize::from(index)];
        std::iter::successors(innermost.map(at), move |scope| scope.parent.map(at))
    }

    /// The registers of each frame at a point, innermost first.
    pub fn frames_at(&self, point: &DeoptPoint) -> impl Iterator<Item = &[(u16, Source)]> {
        let at = |index: u32| &self.frames[index as usize];
        let records = std::iter::successors(Some(at(point.frame)), move |frame| frame.caller.map(at));
        records.map(|frame| &self.registers[frame.registers.start as usize..frame.registers.end as usize])
    }
}

impl Compiled {
    /// The code that `address` is in. It must be running.
    #[inline(always)]
    pub fn around(address: usize) -> Option<&'static Compiled> {
        // SAFETY: code that is running is not freed.
        unsafe { OWNERS[code_space::offset_of(address)? / GRANULE].load(Acquire).as_ref() }
    }

    #[inline]
    pub fn landing_pad(&self) -> usize {
        self.code.addresses().start + self.tables.landing_pad as usize
    }

    pub fn call_returning_to(&self, address: usize) -> &CallSite {
        let calls = &self.tables.calls;
        let offset = (address - self.code.addresses().start) as u32;
        &calls[calls.partition_point(|call| call.offset < offset) - 1]
    }

    /// Makes this its entry point's code, unless an assumption was broken while it was being compiled.
    ///
    /// The current thread must be in the Java state.
    /// Invalidation stops the world, so that for any later break waits until this is done.
    pub fn install(self, cell: Box<CompiledCell>) {
        if !self.assumptions.iter().all(|assumption| assumption.watch()) {
            return;
        }
        let mut all = ALL.lock();
        let compiled = all.push_mut(cell).get_or_init(|| self);
        for offset in compiled.code.addresses().step_by(GRANULE).filter_map(code_space::offset_of) {
            OWNERS[offset / GRANULE].store(std::ptr::from_ref(compiled).cast_mut(), Release);
        }
        compiled.entry_point.set_address(compiled.code.addresses().start);
    }

    /// Visits all code that has been installed and not freed.
    pub fn for_each(visit: impl FnMut(&Compiled)) {
        ALL.lock().iter().filter_map(|cell| cell.get()).for_each(visit);
    }

    fn is_current(&self) -> bool {
        self.entry_point.address() == self.code.addresses().start
    }

    /// Marks and retires the code whose assumptions are broken, and returns its entry points.
    /// The world must be stopped.
    pub fn invalidate_broken() -> Vec<&'static EntryPoint> {
        let mut invalidated = Vec::new();
        if !take_broken_flag() {
            return invalidated;
        }
        for compiled in ALL.lock().iter().filter_map(|cell| cell.get()) {
            let mut is_broken = false;
            for assumption in compiled.assumptions.iter().filter(|assumption| !assumption.holds()) {
                assumption.unwatch();
                is_broken = true;
            }
            if !is_broken || compiled.is_invalid.swap(true, Relaxed) {
                continue;
            }
            if compiled.is_current() {
                compiled.entry_point.retire(0);
            }
            invalidated.push(compiled.entry_point);
        }
        invalidated
    }

    /// Frees the code that is neither current nor running.
    /// A full collection must have marked the arenas and the running code.
    pub(super) fn free_unused() {
        ALL.lock().retain(|cell| {
            let Some(compiled) = cell.get() else { return false };
            if compiled.is_current() && !compiled.classes.iter().all(|class| class.arena.is_marked()) {
                compiled.entry_point.set_address(0);
                compiled.entry_point.postpone(0);
            }
            compiled.is_running.swap(false, Relaxed) || compiled.is_current()
        });
    }
}
