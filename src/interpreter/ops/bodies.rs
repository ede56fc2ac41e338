//! Methods whose body is a Rust function. A call that is linked to one runs it in place, without a jump to the
//! method's own operation and back: see "Java calls a closure" in `benches/embed`.

use crate::interpreter::machine::{Assembler, Handler, Machine, Pc, Resume, Step, handler};
use crate::metadata::debugging::is_debuggable;
use crate::metadata::{Code, Moves};
use crate::thread::{FramePointer, PcRegister, Thread, Throws};

/// Does a whole method's work from the arguments in its frame, or declines and leaves it to the next operation. It
/// reaches no safepoint. From compiled code, the frame pointer is valid only for reading those arguments.
pub type Leaf = unsafe extern "C" fn(&Thread, FramePointer) -> Answer;

/// An `Option<u64>` that compiled code can read: a result as a register holds it.
#[repr(C)]
pub struct Answer {
    bits: u64,
    is_given: u64,
}

impl From<Option<u64>> for Answer {
    #[inline(always)]
    fn from(result: Option<u64>) -> Answer {
        Answer { bits: result.unwrap_or(0), is_given: result.is_some().into() }
    }
}

impl Answer {
    #[inline(always)]
    pub fn given(self) -> Option<u64> {
        (self.is_given != 0).then_some(self.bits)
    }
}

/// Runs with the PC undefined, in its own segment of locals, and gives no answer if it throws. The frame pointer is as
/// for a [`Leaf`].
pub type ClosureBody = unsafe extern "C" fn(&mut Thread, FramePointer, data: *const ()) -> Answer;

/// A function, with the data that it captured. Both last for ever.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Closure {
    pub body: ClosureBody,
    pub data: *const (),
}

/// A C function that does what a [`Closure`] does, for compiled code to call in place.
pub struct Direct {
    /// It takes `data` and the method's arguments, and returns the result and a failure, which is 0 if there is none.
    pub function: *const (),
    pub data: *const (),
    pub moves: &'static Moves,
    /// Throws the failure that is its argument.
    pub raise: ClosureBody,
}

impl Direct {
    /// Appends a pointer to `direct`, or null, after the operation of an embedder's closure. It is never freed.
    pub fn append_to(direct: Option<Direct>, operations: &mut Vec<u64>) {
        operations.push(direct.map_or(0, |direct| Box::into_raw(Box::new(direct)).expose_provenance() as u64));
    }

    pub fn of(code: &Code) -> Option<&'static Direct> {
        Closure::of(code).filter(|_| code.frame.is_embedders)?;
        // SAFETY: an embedder's closure is followed by the word that `append_to` writes.
        unsafe { Pc::entry(code).raw_operand(24) }
    }
}

/// What a method's first operation runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Body {
    Leaf,
    Closure,
}

/// Indexed by [`Body`]. A Rust function can have several addresses, so handlers are always written from,
/// and compared with, this table.
static HANDLERS: [Handler; 2] = [handler(alone::<true>), handler(alone::<false>)];

impl Body {
    #[inline(always)]
    pub fn starts(self, code: &Code) -> bool {
        Pc::entry(code).handler() as usize == HANDLERS[self as usize] as usize
    }

    /// Runs the body in the machine's operation and frame, and returns to `next` in `caller`.
    #[inline(always)]
    pub fn run(self, mut m: Machine, next: Pc, caller: FramePointer) -> Step {
        match self {
            // SAFETY: this is the first operation of the method that the leaf is for.
            Body::Leaf => match unsafe { m.pc.raw_operand::<Leaf>(8)(m.thread, m.frame) }.given() {
                Some(result) => m.return_to(next, caller, Some(result)),
                None => m.next(2),
            },
            // SAFETY: the operation was written by `Closure::emit`.
            Body::Closure => match unsafe { m.pc.raw_operand::<Closure>(8) }.call(&mut m) {
                Some(result) => m.return_to(next, caller, Some(result)),
                None => Step::slow(rethrow),
            },
        }
    }
}

#[inline(always)]
fn alone<const LEAF: bool>(m: Machine) -> Step {
    // A debugger must see the bytecode that the leaf stands for.
    if LEAF
        && is_debuggable()
        && !m.code().frame.is_native
        && (m.thread.must_interpret() || m.code().method.is_probed())
    {
        return m.next(2);
    }
    let (next, caller) = m.caller();
    if LEAF { Body::Leaf } else { Body::Closure }.run(m, next, caller)
}

pub fn emit_leaf(out: &mut Assembler, leaf: Leaf) {
    out.words.extend([HANDLERS[Body::Leaf as usize] as usize as u64, leaf as usize as u64]);
}

pub fn leaf_of(code: &Code) -> Option<Leaf> {
    // SAFETY: the operation was written by `emit_leaf`.
    Body::Leaf.starts(code).then(|| unsafe { Pc::entry(code).raw_operand(8) })
}

impl Closure {
    /// The closure that `code` runs, after its leaf if it has one.
    /// `None` if it runs something else, or is `synchronized`.
    pub fn of(code: &Code) -> Option<Closure> {
        let pc = Pc::entry(code).after(if code.frame.has_leaf { 2 } else { 0 });
        // SAFETY: the operation was written by `emit`.
        (pc.handler() as usize == HANDLERS[Body::Closure as usize] as usize).then(|| unsafe { pc.raw_operand(8) })
    }

    /// Writes the operation that is the whole of a method that is not `synchronized`.
    pub fn emit(self, out: &mut Assembler) {
        out.word(HANDLERS[Body::Closure as usize] as usize as u64);
        self.emit_operands(out);
    }

    pub fn emit_operands(self, out: &mut Assembler) {
        out.words.extend([self.body as usize as u64, self.data.expose_provenance() as u64]);
    }

    /// The machine's frame is that of the method that this closure was bound to. `None` if it has thrown.
    #[inline(always)]
    pub fn call(self, m: &mut Machine) -> Option<u64> {
        m.thread.jvm_stack.set_top(m.frame);
        m.thread.pc.set(PcRegister::UNDEFINED);
        let segment = m.thread.begin_segment();
        // SAFETY: the frame holds the arguments that the closure was bound for.
        let result = unsafe { (self.body)(m.thread, m.frame, self.data) }.given();
        m.thread.end_segment(segment);
        result
    }
}

/// The slow path for a native method that has thrown.
pub fn rethrow(m: &mut Machine) -> Throws<Resume> {
    Err(m.thread.check_exception().expect_err("the native method threw"))
}
