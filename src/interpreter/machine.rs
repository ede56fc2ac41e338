//! The interpreter's registers, and the encoding of its operations.
//!
//! An operation is two or more 8-byte words: its handler; the operands `a`, `b` and `k` (whose low half is `c`); and
//! extra words. Some are patched once resolved, operands first and handler last, while other threads run them.
//!
//! A [`Machine`] is made only for an operation that the translator wrote, in the frame of its method. That is what
//! makes its accessors safe: registers are in the frame, and hold what the bytecode's types say.

use super::run::Exit;
use crate::heap::{Base, Element, ObjRef};
use crate::metadata::{Code, Ref};
use crate::thread::{FramePointer, Register, Thread, Throws};
use parking_lot::Mutex;
use std::any::TypeId;
use std::hash::BuildHasher;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU32, AtomicUsize};

/// The address of an operation.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(transparent)]
pub struct Pc(usize);

pub struct Machine<'t> {
    pub pc: Pc,
    pub frame: FramePointer,
    pub thread: &'t mut Thread,
    pub base: Base,
}

/// Takes a machine's four parts, so that they stay in registers from one handler to the next.
pub type Handler = unsafe fn(Pc, FramePointer, &mut Thread, Base) -> Step;

/// Runs with the PC stored, in a segment of locals of its own.
pub type SlowPath = fn(&mut Machine) -> Throws<Resume>;

/// Where execution continues after a slow path.
pub enum Resume {
    /// At an operation of the thread's current frame.
    At(Pc),
    /// At the same operation, this once with another handler.
    With(Handler),
}

/// What a handler returns to the loop. It is one word,
/// since LLVM does not make a tail call of a function that returns a pair.
pub struct Step(usize);

pub(super) enum Decoded {
    /// Continue at the thread's stored PC.
    Continue,
    Slow(SlowPath),
    /// The method above the nearest entry frame has returned.
    Finished,
}

/// The handler that runs `body`, which is marked `#[inline(always)]`.
pub const fn handler<F: Fn(Machine) -> Step + Copy>(_: F) -> Handler {
    unsafe fn enter<F: Fn(Machine) -> Step + Copy>(
        pc: Pc,
        frame: FramePointer,
        thread: &mut Thread,
        base: Base,
    ) -> Step {
        const { assert!(size_of::<F>() == 0, "a handler captures nothing") };
        // SAFETY: the type has no bytes, and `handler` was given a value of it.
        (unsafe { std::mem::zeroed::<F>() })(Machine { pc, frame, thread, base })
    }
    enter::<F>
}

impl Step {
    pub(super) const FINISHED: Step = Step(0);
    const CONTINUE: Step = Step(1);

    /// Takes a slow path from wherever the thread's stored PC and frame are.
    #[inline(always)]
    pub fn slow(path: SlowPath) -> Step {
        Step(path as usize)
    }

    #[inline(always)]
    pub(super) fn decode(self) -> Decoded {
        match self.0 {
            0 => Decoded::Finished,
            1 => Decoded::Continue,
            // SAFETY: only `slow` makes any other step.
            path => Decoded::Slow(unsafe { std::mem::transmute::<usize, SlowPath>(path) }),
        }
    }
}

/// An operand type for which every bit pattern is a value.
pub(super) trait PlainOperand: Copy {}

impl PlainOperand for Register {}
impl PlainOperand for i16 {}
impl PlainOperand for u16 {}
impl PlainOperand for i32 {}
impl PlainOperand for u64 {}

const TAG_SHIFT: u32 = 48;

/// In a debug build, the bits above an address that say what it points at. They are never 0, so null has no type.
#[inline(always)]
fn type_tag<T: 'static>() -> usize {
    if !cfg!(debug_assertions) {
        return 0;
    }
    (rustc_hash::FxBuildHasher.hash_one(TypeId::of::<T>()) as usize | 1) << TAG_SHIFT
}

fn tagged<T>(value: &'static T) -> usize {
    std::ptr::from_ref(value).expose_provenance() | type_tag::<T>()
}

/// Held while patching, so that the operands of two patches never mix.
pub(super) static PATCHING: Mutex<()> = Mutex::new(());

#[expect(
    clippy::undocumented_unsafe_blocks,
    reason = "a `Pc` is an operation, and a handler reads only its own operands"
)]
impl Pc {
    /// # Safety
    /// An operation starts at `address`.
    #[inline(always)]
    pub(super) unsafe fn at(address: usize) -> Pc {
        Pc(address)
    }

    #[inline(always)]
    pub fn entry(code: &Code) -> Pc {
        Pc(code.entry())
    }

    #[inline(always)]
    pub(super) fn after_return(exit: &'static Exit) -> Pc {
        Pc(exit.address())
    }

    #[inline(always)]
    pub fn address(self) -> usize {
        self.0
    }

    #[inline(always)]
    pub(super) fn after(self, words: usize) -> Pc {
        Pc(self.0 + 8 * words)
    }

    #[inline(always)]
    pub(super) fn offset(self, bytes: i32) -> Pc {
        Pc(self.0.wrapping_add_signed(bytes as isize))
    }

    /// A number or a register that is never patched.
    #[inline(always)]
    pub(super) fn operand<T: PlainOperand>(self, offset: isize) -> T {
        unsafe { self.raw_operand(offset) }
    }

    /// An operand that is never patched, of a type that has invalid values, such as a function pointer.
    ///
    /// # Safety
    /// The operation was written with a `T` there.
    #[inline(always)]
    pub unsafe fn raw_operand<T: Copy>(self, offset: isize) -> T {
        unsafe { (self.0.wrapping_add_signed(offset) as *const T).read() }
    }

    #[inline(always)]
    pub(super) fn half_word(self, offset: usize) -> &'static AtomicU32 {
        unsafe { AtomicU32::from_ptr((self.0 + offset) as *mut u32) }
    }

    #[inline(always)]
    pub(super) fn word(self, index: usize) -> &'static AtomicUsize {
        unsafe { AtomicUsize::from_ptr((self.0 + 8 * index) as *mut usize) }
    }

    /// A word that has been set to a `&'static T`. Debug builds check that.
    #[inline(always)]
    pub fn pointer<T>(self, index: usize) -> &'static T {
        let address = self.word(index).load(Relaxed) ^ type_tag::<T>();
        debug_assert!(address >> TAG_SHIFT == 0, "word {index} is not a pointer to {}", std::any::type_name::<T>());
        unsafe { &*(address as *const T) }
    }

    pub(super) fn set_pointer<T>(self, index: usize, value: &'static T) {
        self.word(index).store(tagged(value), Relaxed);
    }

    #[inline(always)]
    pub(super) fn handler(self) -> Handler {
        unsafe { std::mem::transmute::<usize, Handler>(self.word(0).load(Acquire)) }
    }

    pub(super) fn set_handler(self, handler: Handler) {
        self.word(0).store(handler as usize, Release);
    }

    #[inline(always)]
    pub fn a(self) -> Register {
        self.operand(8)
    }

    #[inline(always)]
    pub fn b(self) -> Register {
        self.operand(10)
    }

    #[inline(always)]
    pub(super) fn c(self) -> Register {
        self.operand(12)
    }

    /// Operand `b`, read as an immediate.
    #[inline(always)]
    pub(super) fn small(self) -> i16 {
        self.operand(10)
    }

    #[inline(always)]
    pub fn k(self) -> u32 {
        self.half_word(12).load(Relaxed)
    }

    #[inline(always)]
    pub(super) fn set_k(self, value: u32) {
        self.half_word(12).store(value, Relaxed);
    }
}

#[expect(clippy::undocumented_unsafe_blocks, reason = "see the module's header")]
impl Machine<'_> {
    #[inline(always)]
    pub fn bits(&self, register: Register) -> u64 {
        unsafe { self.frame.get(register) }
    }

    #[inline(always)]
    pub fn set_bits(&self, register: Register, bits: u64) {
        unsafe { self.frame.set(register, bits) }
    }

    #[inline(always)]
    pub fn get<T: Element>(&self, register: Register) -> T {
        T::from_register(self.bits(register))
    }

    #[inline(always)]
    pub fn set<T: Element>(&self, register: Register, value: T) {
        self.set_bits(register, value.to_register());
    }

    #[inline(always)]
    pub fn decode(&self, reference: Ref) -> Option<ObjRef<'_>> {
        unsafe { self.base.decode(reference) }
    }

    #[inline(always)]
    pub fn object(&self, register: Register) -> Option<ObjRef<'_>> {
        self.decode(Ref(self.bits(register) as u32))
    }

    #[inline(always)]
    pub fn set_object(&self, register: Register, object: ObjRef) {
        self.set_bits(register, self.base.compress(object.address()).0.into());
    }

    #[inline(always)]
    pub fn code(&self) -> &'static Code {
        unsafe { self.frame.code().unwrap_unchecked() }
    }

    /// Continues at `pc` in `frame`. An optimized build makes this a tail call. Any other build returns to the loop,
    /// since its calls would pile up on the native stack.
    #[inline(always)]
    pub(super) fn go(self, pc: Pc, frame: FramePointer) -> Step {
        if cfg!(sibling_calls) {
            return unsafe { pc.handler()(pc, frame, self.thread, self.base) };
        }
        self.thread.pc.set(pc.0);
        self.thread.jvm_stack.set_top(frame);
        Step::CONTINUE
    }

    /// Goes on after this operation, which is `words` long.
    #[inline(always)]
    pub fn next(self, words: usize) -> Step {
        let (pc, frame) = (self.pc.after(words), self.frame);
        self.go(pc, frame)
    }

    /// Tail-calls another handler for this operation.
    /// That keeps a rare case's register saves and calls out of the common one.
    #[inline(always)]
    pub(super) fn defer(self, handler: Handler) -> Step {
        let handler = unsafe { std::mem::transmute::<usize, Handler>(crate::arch::opaque(handler as usize)) };
        unsafe { handler(self.pc, self.frame, self.thread, self.base) }
    }

    /// The return address, and the caller's frame.
    #[inline(always)]
    pub(super) fn caller(&self) -> (Pc, FramePointer) {
        unsafe { (Pc(self.frame.return_address()), self.frame.caller()) }
    }

    /// Pops the frame.
    #[inline(always)]
    pub fn finish(self, result: Option<u64>) -> Step {
        let (pc, caller) = self.caller();
        self.return_to(pc, caller, result)
    }

    /// As [`Machine::finish`], given what [`Machine::caller`] would give. A call ends with the register for its result.
    #[inline(always)]
    pub(super) fn return_to(self, pc: Pc, caller: FramePointer, result: Option<u64>) -> Step {
        if let Some(bits) = result {
            unsafe { caller.set(pc.operand(-2), bits) };
        }
        self.go(pc, caller)
    }

    #[inline(always)]
    pub fn slow(self, path: SlowPath) -> Step {
        std::hint::cold_path();
        self.thread.pc.set(self.pc.0);
        self.thread.jvm_stack.set_top(self.frame);
        Step::slow(path)
    }

    /// From a slow path: gives this operation the handler that `write` returns, once that has set its operands.
    pub(super) fn patch(&self, write: impl FnOnce(Pc) -> Option<Handler>) {
        let _patching = PATCHING.lock();
        // In code that has been replaced, the first operation redirects to the replacement and must not be overwritten.
        let code = self.code();
        let may_patch =
            self.pc != Pc::entry(code) || code.method.code().is_some_and(|current| std::ptr::eq(current, code));
        if may_patch && let Some(handler) = write(self.pc) {
            self.pc.set_handler(handler);
        }
    }
}

/// Writes operations.
#[derive(Default)]
pub struct Assembler {
    pub words: Vec<u64>,
}

impl Assembler {
    /// In bytes.
    pub fn offset(&self) -> u32 {
        8 * self.words.len() as u32
    }

    /// `a` and `b` are the bits of a [`Register`] or a number.
    #[inline]
    pub(super) fn raw(&mut self, handler: Handler, a: u16, b: u16, k: u32) {
        self.words.extend([handler as usize as u64, u64::from(a) | u64::from(b) << 16 | u64::from(k) << 32]);
    }

    #[inline]
    pub fn op(&mut self, handler: Handler, a: Register, b: Register, k: u32) {
        self.raw(handler, a.bits(), b.bits(), k);
    }

    #[inline]
    pub fn word(&mut self, word: u64) {
        self.words.push(word);
    }

    pub fn pointer<T>(&mut self, value: &'static T) {
        self.word(tagged(value) as u64);
    }
}

/// Turns a run-time value into a constant: `specialize!(n, N: usize [1, 2] => f::<N>())`.
macro_rules! specialize {
    ($value:expr, $name:ident: $type:ty [$($case:expr),+] => $body:expr) => {
        match $value {
            $(value if value == $case => {
                const $name: $type = $case;
                $body
            })+
            _ => unreachable!("every case is listed"),
        }
    };
}
pub(super) use specialize;
