//! A warm method's profile, and the entry points of its compiled code.
//!
//! Threads update the counts without locking, so they are estimates. The compiler guards whatever it takes from them.

use super::{ClassId, Code, MethodRef};
use crate::classfile::{Bci, Instruction, Invocation};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicUsize};

pub struct Profile {
    pub call: EntryPoint,
    pub body: EntryPoint,
    /// In the order of the bytecode.
    pub loops: Box<[EntryPoint]>,
    flags: Box<[AtomicU8]>,
    /// Each instruction that has counters, with the index of its first counter.
    rows: Box<[(Bci, u32)]>,
    counters: Box<[AtomicU32]>,
    /// The translation that fills this profile in.
    pub recording: OnceLock<Translation>,
    /// A translation that also records, and can start at any instruction. Compiled code deoptimizes to it.
    pub resumable: OnceLock<Translation>,
}

pub struct Translation {
    pub code: &'static Code,
    /// The instructions at which a frame can enter, in order, each with the offset of its first operation. No
    /// operand-stack slot is deferred there.
    pub starts: Box<[(Bci, u32)]>,
}

/// Where a piece of compiled code is entered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// What compiled code calls for a method that is native or has an intrinsic. It has no Java frame.
    Wrapper,
    /// At the first instruction, with the arguments.
    Method,
    /// On-stack replacement (OSR): at a loop header, with the local variables.
    Osr(Bci),
}

pub struct EntryPoint {
    /// The address of the compiled code, or 0.
    address: AtomicUsize,
    /// How often the interpreter has passed here, and at what count it asks for a compilation.
    pub count: AtomicU32,
    pub due: AtomicU32,
    /// How many compilations have been retired, and how many of those because they speculated wrongly.
    pub version: AtomicU32,
    pub wrong_versions: AtomicU32,
    /// How often the current code has deoptimized for a wrong speculation, and how often for `DeoptReason::Expected`.
    pub failures: AtomicU32,
    pub expected_deopts: AtomicU32,
    pub is_queued: AtomicBool,
    pub method: MethodRef,
    pub kind: EntryKind,
}

bitflags::bitflags! {
    /// What has happened at an instruction.
    #[derive(Clone, Copy, PartialEq, Eq)]
    pub struct ProfileFlags: u8 {
        /// It threw, or what it called did.
        const THREW = 1;
        /// It is a handler that has caught something.
        const CAUGHT = 2;
        /// Compiled code has speculated wrongly at it.
        const SPECULATION_FAILED = 4;
        /// It is a loop header, and a guard that was hoisted out of the loop has failed.
        const HOISTED_GUARD_FAILED = 8;
        /// It is a loop header, and a predicate has failed that replaces a counted loop's range checks. The next flag
        /// is for the predicate that replaces its safepoint poll.
        const RANGE_PREDICATE_FAILED = 16;
        const TRIP_COUNT_EXCEEDED = 32;
    }
}

/// The classes of the objects that an instruction has seen.
#[repr(C)]
pub struct TypeProfile {
    /// The first few IDs, each with its count.
    rows: [[AtomicU32; 2]; 3],
    pub others: AtomicU32,
    pub nulls: AtomicU32,
}

#[inline(always)]
pub fn tally(counter: &AtomicU32) -> u32 {
    let count = counter.load(Relaxed).saturating_add(1);
    counter.store(count, Relaxed);
    count
}

impl TypeProfile {
    const COUNTERS: usize = size_of::<TypeProfile>() / size_of::<AtomicU32>();

    /// Whether an instruction has such a record.
    pub fn are_recorded(instruction: &Instruction) -> bool {
        use crate::classfile::Type::Reference;
        use Instruction::*;
        use Invocation::*;
        matches!(instruction, Invoke(Virtual | Interface, _) | CheckCast(_) | InstanceOf(_) | ArrayStore(Reference))
    }

    #[inline(always)]
    pub fn record(&self, class: Option<ClassId>) {
        let Some(ClassId(class)) = class else {
            tally(&self.nulls);
            return;
        };
        for [id, count] in &self.rows {
            if id.load(Relaxed) == 0 {
                id.store(class, Relaxed);
            }
            if id.load(Relaxed) == class {
                tally(count);
                return;
            }
        }
        tally(&self.others);
    }

    pub fn rows(&self) -> impl Iterator<Item = (ClassId, u32)> {
        self.rows.iter().map(|[id, count]| (ClassId(id.load(Relaxed)), count.load(Relaxed))).filter(|row| row.0.0 != 0)
    }
}

impl EntryPoint {
    fn new(method: MethodRef, kind: EntryKind, due: u32) -> EntryPoint {
        EntryPoint {
            address: 0.into(),
            count: 0.into(),
            due: due.into(),
            version: 0.into(),
            wrong_versions: 0.into(),
            failures: 0.into(),
            expected_deopts: 0.into(),
            is_queued: false.into(),
            method,
            kind,
        }
    }

    #[inline(always)]
    pub fn address(&self) -> usize {
        self.address.load(Acquire)
    }

    /// Sets the address of the compiled code. 0 sends execution back to the interpreter.
    pub(super) fn set_address(&self, address: usize) {
        let has_leaf = self.method.code().is_some_and(|code| code.frame.has_leaf);
        let is_entry = self.kind == EntryKind::Wrapper || self.kind == EntryKind::Method && !has_leaf;
        let is_entry = is_entry && (self.kind == EntryKind::Wrapper || !self.method.is_superseded());
        // The method's entry is set first and cleared last,
        // so a thread that sees the address and retires the code clears both.
        if is_entry && address != 0 {
            self.method.original().set_entry(address);
        }
        self.address.store(address, Release);
        if is_entry && address == 0 {
            self.method.original().set_entry(0);
        }
    }

    /// Counts one pass. True if that makes a compilation due.
    #[inline(always)]
    pub fn pass(&self) -> bool {
        tally(&self.count) >= self.due.load(Relaxed)
    }

    /// Makes a compilation due after `passes` more.
    pub fn postpone(&self, passes: u32) {
        self.due.store(self.count.load(Relaxed).saturating_add(passes), Relaxed);
    }

    /// Stops entering the compiled code, and lets the interpreter profile for `passes` more before the next
    /// compilation. Frames that are running the code continue.
    pub fn retire(&self, passes: u32) {
        self.set_address(0);
        self.version.fetch_add(1, Relaxed);
        self.failures.store(0, Relaxed);
        self.expected_deopts.store(0, Relaxed);
        self.postpone(passes);
    }
}

impl Profile {
    /// `calls` and `iterations` are the compilation thresholds for the method and for its loops.
    pub(super) fn new(method: MethodRef, calls: u32, iterations: u32) -> Profile {
        let mut rows = Vec::new();
        let mut heads = Vec::new();
        let mut counters = 0;
        let mut bci = Bci(0);
        while let Some((instruction, next)) = method.bytecode().and_then(|code| code.instruction(bci)) {
            instruction.for_each_target(|target| {
                if target <= bci {
                    heads.push(target);
                }
            });
            let count = match instruction {
                Instruction::If(..) | Instruction::IfCompare(..) => 2,
                Instruction::Goto(target) if target <= bci => 1,
                Instruction::Switch(switch) => 1 + switch.cases().len(),
                _ if TypeProfile::are_recorded(&instruction) => TypeProfile::COUNTERS,
                _ => 0,
            };
            if count != 0 {
                rows.push((bci, counters as u32));
            }
            counters += count;
            bci = next;
        }
        heads.sort_unstable();
        heads.dedup();
        method.version().arena.charge(size_of::<Profile>() + bci.index() + 4 * counters + size_of_val(&rows[..]));
        Profile {
            call: EntryPoint::new(method, EntryKind::Wrapper, calls),
            body: EntryPoint::new(method, EntryKind::Method, calls),
            loops: heads.into_iter().map(|head| EntryPoint::new(method, EntryKind::Osr(head), iterations)).collect(),
            flags: (0..bci.0.max(1)).map(|_| 0.into()).collect(),
            rows: rows.into(),
            counters: (0..counters).map(|_| 0.into()).collect(),
            recording: OnceLock::new(),
            resumable: OnceLock::new(),
        }
    }

    /// For a jump, how often it went to each of its targets in the order of [`Instruction::for_each_target`], and then
    /// how often it fell through. A `goto` is counted only if it goes back.
    pub fn counters(&self, bci: Bci) -> &[AtomicU32] {
        let Ok(row) = self.rows.binary_search_by_key(&bci, |row| row.0) else { return &[] };
        let end = self.rows.get(row + 1).map_or(self.counters.len(), |next| next.1 as usize);
        &self.counters[self.rows[row].1 as usize..end]
    }

    /// The type profile at `bci`, whose instruction must be one for which [`TypeProfile::are_recorded`].
    pub fn types(&self, bci: Bci) -> &TypeProfile {
        // SAFETY: a record is just that many counters.
        unsafe { &*self.counters(bci)[..TypeProfile::COUNTERS].as_ptr().cast() }
    }

    pub fn loop_at(&self, bci: Bci) -> Option<&EntryPoint> {
        let head = |entry_point: &EntryPoint| if let EntryKind::Osr(head) = entry_point.kind { head } else { Bci(0) };
        self.loops.binary_search_by_key(&bci, head).ok().map(|index| &self.loops[index])
    }

    pub fn flags(&self, bci: Bci) -> ProfileFlags {
        ProfileFlags::from_bits_retain(self.flags[bci.index()].load(Relaxed))
    }

    pub fn set_flags(&self, bci: Bci, flags: ProfileFlags) {
        if !self.flags(bci).contains(flags) {
            self.flags[bci.index()].fetch_or(flags.bits(), Relaxed);
        }
    }
}

impl Translation {
    /// The address of the operation that starts the instruction.
    pub fn start(&self, bci: Bci) -> usize {
        let index = self.starts.binary_search_by_key(&bci, |start| start.0).expect("the translation can start there");
        self.code.entry() + self.starts[index].1 as usize
    }
}

/// As the compiler's log names it: `demo.Main::add`, and for an OSR entry `demo.Main::add @ 12`.
impl std::fmt::Display for EntryPoint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&format!("{}::{}", self.method.holder(), self.method.name()).replace(char::is_control, "?"))?;
        if let EntryKind::Osr(header) = self.kind { write!(f, " @ {}", header.0) } else { Ok(()) }
    }
}
