//! Calls. A call copies its arguments from wherever they are straight into the callee's frame.
//!
//! | word | holds |
//! | --- | --- |
//! | 1 | the target's code |
//! | 2 | what the [`Dispatch`] needs besides |
//! | 3, and 4 for five or six slots | the register of each argument slot; for more, the first register and the count |
//! | last | an inline cache's class, the caller's frame size in units of 16 bytes, and the register for the result |
//!
//! A static call has no inline cache. If its last argument is a constant, that takes the cache's place,
//! and word 2 is `HAS_CONSTANT`.

use super::bodies::Body;
use super::{frames, null_pointer};
use crate::interpreter::link;
use crate::interpreter::machine::{Assembler, Handler, Machine, Pc, Step, handler, specialize};
use crate::metadata::debugging::is_debuggable;
use crate::metadata::{Class, ClassId, Code, Method, Slot};
use crate::thread::Register;
use std::sync::atomic::Ordering::Relaxed;

pub const TARGET: usize = 1;
pub const EXTRA: usize = 2;
const ARGUMENTS: isize = 24;
const HAS_CONSTANT: usize = 1;

/// How a call finds its target.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Dispatch {
    Static,
    /// As `Static`, with a receiver that must not be null.
    Direct,
    /// As `Direct`, with a receiver that must implement the interface in word 2.
    Checked,
    /// As `Static`, with the *appendix* as a last argument: the object in the root that word 2 points at.
    Appendix,
    /// As `Direct`, with that last argument.
    DirectAppendix,
    /// A monomorphic inline cache: as `Direct` while the receiver has the cached class. Word 2 is the resolved method,
    /// as it is for `Vtable` and `Itable`.
    Cached,
    Vtable,
    Itable,
    /// `Object.<init>`, which does nothing unless the object is finalized.
    Nothing,
}

const DISPATCHES: [Dispatch; 9] = {
    use Dispatch::*;
    [Static, Direct, Checked, Appendix, DirectAppendix, Cached, Vtable, Itable, Nothing]
};

/// How a call lists its arguments: the number of slots, or [`Form::RANGE`].
#[derive(Clone, Copy)]
pub struct Form(usize);

impl Form {
    const RANGE: usize = 7;

    pub fn of(slots: usize) -> Form {
        Form(slots.min(Self::RANGE))
    }

    /// Whether the arguments have to be in consecutive registers.
    pub fn is_range(self) -> bool {
        self.0 == Self::RANGE
    }

    #[inline(always)]
    pub fn words(self) -> usize {
        if matches!(self.0, 5 | 6) { 6 } else { 5 }
    }

    #[inline(always)]
    fn cache(self, pc: Pc) -> &'static std::sync::atomic::AtomicU32 {
        pc.half_word(8 * self.words() - 8)
    }

    pub fn set_cache(self, pc: Pc, class: ClassId) {
        self.cache(pc).store(class.0, Relaxed);
    }

    pub fn handler(self, dispatch: Dispatch) -> Handler {
        specialize!(dispatch as usize, DISPATCH: usize [0, 1, 2, 3, 4, 5, 6, 7, 8] => {
            specialize!(self.0, FORM: usize [0, 1, 2, 3, 4, 5, 6, 7] => handler(call::<DISPATCH, FORM, false>))
        })
    }

    /// As [`Form::handler`], for a call whose one target is `code`.
    pub fn handler_for(self, pc: Pc, dispatch: Dispatch, code: &Code) -> Handler {
        let body = [Body::Leaf, Body::Closure].into_iter().find(|body| body.starts(code) && !is_debuggable());
        if dispatch == Dispatch::Static && pc.word(EXTRA).load(Relaxed) == HAS_CONSTANT {
            return specialize!(self.0, FORM: usize [1, 2, 3, 4, 5, 6] => match body {
                Some(Body::Leaf) => handler(call_in_place::<false, true, FORM, true>),
                Some(Body::Closure) => handler(call_in_place::<false, false, FORM, true>),
                None => handler(call::<{ Dispatch::Static as usize }, FORM, true>),
            });
        }
        let Some(body) = body.filter(|_| dispatch != Dispatch::Checked) else { return self.handler(dispatch) };
        specialize!(dispatch == Dispatch::Direct, DIRECT: bool [false, true] => {
            specialize!(body == Body::Leaf, LEAF: bool [false, true] => {
                specialize!(self.0, FORM: usize [0, 1, 2, 3, 4, 5, 6, 7] => handler(call_in_place::<DIRECT, LEAF, FORM, false>))
            })
        })
    }

    /// Pushes the callee's frame, with the arguments and then the appendix,
    /// and moves the machine to the callee's entry.
    #[inline(always)]
    #[expect(clippy::needless_range_loop, reason = "an iterator might not be inlined")]
    pub fn push_frame<const CONSTANT: bool>(self, m: &mut Machine, code: &'static Code, appendix: Option<&Slot>) {
        let next = m.pc.after(self.words());
        let callee = m.frame.below(16 * usize::from(next.operand::<u16>(-4)));
        let count = if self.is_range() { m.pc.operand(ARGUMENTS + 2) } else { self.0 as u16 };
        // All the arguments are read before any is written, since a load may have to wait for an earlier store's address.
        let mut listed = [0; Self::RANGE];
        for index in 0..if self.is_range() { 0 } else { self.0 } {
            listed[index] = match CONSTANT && index + 1 == self.0 {
                true => self.cache(m.pc).load(Relaxed).into(),
                false => m.bits(m.pc.operand(ARGUMENTS + 2 * index as isize)),
            };
        }
        // SAFETY: the caller's frame has passed the stack check, and the stack's slack has room for any arguments.
        unsafe {
            for index in 0..count {
                let bits = match self.is_range() {
                    true => m.bits(Register::new(receiver(m.pc).index() + index)),
                    false => listed[usize::from(index)],
                };
                // Volatile keeps the compiler from merging the copies into wide stores, which reads would stall on.
                callee.register(Register::new(index)).write_volatile(bits);
            }
            appendix.inspect(|appendix| callee.set(Register::new(count), appendix.load().0.into()));
            callee.link(m.frame, next.address(), Some(code));
        }
        (m.pc, m.frame) = (Pc::entry(code), callee);
    }
}

#[inline(always)]
pub fn receiver(pc: Pc) -> Register {
    pc.operand(ARGUMENTS)
}

/// Writes a call that is not linked yet. There is a register for each argument slot, though the last one is
/// not read if there is a `constant`.
pub fn emit(out: &mut Assembler, arguments: &[Register], constant: Option<u32>, frame_bytes: u32, result: Register) {
    let form = Form::of(arguments.len());
    let mut listed = [0; 8];
    for (bits, register) in listed.iter_mut().zip(arguments) {
        *bits = register.bits();
    }
    if form.is_range() {
        listed[1] = arguments.len() as u16;
    }
    let unlinked = match constant {
        Some(_) => specialize!(form.0, FORM: usize [1, 2, 3, 4, 5, 6] => handler(unlinked_with_constant::<FORM>)),
        None => link::CALL,
    };
    out.words.extend([unlinked as usize as u64, 0, constant.map_or(0, |_| HAS_CONSTANT as u64)]);
    let pack = |four: &[u16]| four.iter().rev().fold(0, |word, &bits| word << 16 | u64::from(bits));
    out.words.extend(listed.chunks(4).take(form.words() - 4).map(pack));
    // A frame has fewer than 2^16 registers, of 8 bytes each.
    out.word(pack(&[0, 0, (frame_bytes / 16) as u16, result.bits()]) | u64::from(constant.unwrap_or(0)));
}

#[inline(always)]
fn call<const DISPATCH: usize, const FORM: usize, const CONSTANT: bool>(mut m: Machine) -> Step {
    let (dispatch, form, pc) = (DISPATCHES[DISPATCH], Form(FORM), m.pc);
    let code = match dispatch {
        Dispatch::Static | Dispatch::Appendix => Some(pc.pointer(TARGET)),
        _ => {
            let Some(receiver) = m.object(receiver(pc)) else { return m.slow(null_pointer) };
            match dispatch {
                Dispatch::Nothing if !receiver.class_id().has_finalizer() => return m.next(form.words()),
                Dispatch::Nothing => return m.slow(link::register_finalizer),
                Dispatch::Checked => {
                    receiver.class().is_subtype_of(pc.pointer::<Class>(EXTRA)).then(|| pc.pointer(TARGET))
                }
                Dispatch::Cached => (receiver.class_id().0 == form.cache(pc).load(Relaxed)).then(|| pc.pointer(TARGET)),
                Dispatch::Vtable => pc
                    .pointer::<Method>(EXTRA)
                    .vtable_index()
                    .and_then(|index| receiver.class().vtable.get(index)?.code()),
                Dispatch::Itable => receiver.class().selected_for(pc.pointer(EXTRA)).and_then(Method::code),
                _ => Some(pc.pointer(TARGET)),
            }
        }
    };
    let Some(code) = code else { return m.slow(link::call) };
    let limit = m.thread.frame_limit();
    form.push_frame::<CONSTANT>(
        &mut m,
        code,
        matches!(dispatch, Dispatch::Appendix | Dispatch::DirectAppendix).then(|| pc.pointer(EXTRA)),
    );
    if m.frame.address() < limit { m.slow(frames::check_entry) } else { m.next(0) }
}

/// A `Static` or `Direct` call that runs the target's [`Body`] itself, unless the target has been replaced since.
#[inline(always)]
fn call_in_place<const DIRECT: bool, const LEAF: bool, const FORM: usize, const CONSTANT: bool>(
    mut m: Machine,
) -> Step {
    if DIRECT && m.object(receiver(m.pc)).is_none() {
        return m.slow(null_pointer);
    }
    let body = if LEAF { Body::Leaf } else { Body::Closure };
    let (code, next, caller) = (m.pc.pointer(TARGET), m.pc.after(Form(FORM).words()), m.frame);
    let (limit, is_current) = (m.thread.frame_limit(), body.starts(code));
    Form(FORM).push_frame::<CONSTANT>(&mut m, code, None);
    if m.frame.address() < limit {
        return m.slow(frames::check_entry);
    }
    if !is_current {
        std::hint::cold_path();
        return m.next(0);
    }
    body.run(m, next, caller)
}

/// Stores the constant argument in its register first, since the slow path reads every argument from a register.
#[inline(always)]
fn unlinked_with_constant<const FORM: usize>(m: Machine) -> Step {
    m.set_bits(m.pc.operand(ARGUMENTS + 2 * (FORM as isize - 1)), Form(FORM).cache(m.pc).load(Relaxed).into());
    m.slow(link::call)
}
