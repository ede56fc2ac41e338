//! Continuations: a JVM stack and a lock list, with no native stack. Mounting one swaps them with the thread's own.
//!
//! - A continuation's record (the [`Continuation`] struct) is at the high end of its stack, on the page of its first
//!   frames. The VM word of the Java object is [`RESERVED`] until it first runs, then the record's address,
//!   and 0 once it has ended.
//! - The record saves the stack that is not running: the continuation's while that is parked (unmounted), and the
//!   carrier's while it is mounted.
//! - A record is used only by the thread that has it mounted, or while the world is stopped. The JDK's Java code orders
//!   one mount after the previous one.
//! - A walk of a virtual thread's stack ends at its first frame. That of any other continuation goes on into the
//!   carrier's frames, and such a continuation shares the carrier's lock list.

use super::locals::PushedFrames;
use super::lock_list::LockList;
use super::queues::Ticket;
use super::slabs::{self, Stack};
use super::walk::Activations;
use super::{FramePointer, Frames, JvmStack, Local, PcRegister, Register, Shortage, Thread, Throws, callbacks};
use crate::heap::{Collection, ObjRef, Root, continuations};
use crate::metadata::{NoSafepoint, Slot, VM_WORD};
use crate::settings::{jdk, options};
use std::cell::Cell;
use std::time::Duration;

/// The VM word of a continuation that has a stack reserved for it, and has not started.
const RESERVED: i64 = 1;

pub struct Continuation {
    stack: Stack,
    /// The stack that is not running: the continuation's own if it is parked, and the carrier's if it is mounted.
    away: Cell<Side>,
    locks: LockList,
    pushed: PushedFrames,
    is_virtual: bool,
    is_mounted: Cell<bool>,
    /// False once a minor collection has found no young reference in the parked stack. Later ones then skip it.
    may_hold_young: Cell<bool>,
    /// While it is mounted: the enclosing continuation, and the thread's counts of interpreter loops,
    /// locks and pins at the time of mounting.
    parent: Cell<Option<&'static Continuation>>,
    interpreter_depth: Cell<u32>,
    outer_locks: Cell<u32>,
    outer_pins: Cell<u64>,
    /// Counts the monitors entered through JNI. With the checker on they pin, since it tracks them per carrier.
    native_monitors: Cell<u32>,
    /// What the interpreter does first when this is mounted again.
    pub resume_handler: Cell<usize>,
    /// The monitor that it unmounted to enter or wait on, and its position in that monitor's queues.
    pub(super) awaited: Slot,
    pub(super) ticket: Cell<Ticket>,
}

/// The saved state of a JVM stack that is not running.
#[derive(Clone, Copy)]
struct Side {
    top: FramePointer,
    pc: usize,
    limit: usize,
    watermark: usize,
}

/// Why a continuation cannot unmount. The values are the codes that `doYield` returns.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pin {
    CriticalSection = 2,
    Native = 3,
    Monitor = 4,
}

impl Continuation {
    /// The record of a `Continuation` object that has started and not ended. It is valid until the continuation ends or
    /// its object is collected.
    pub fn of(object: ObjRef) -> Option<&'static Continuation> {
        let word = object.get::<i64>(VM_WORD);
        // SAFETY: see the module's header.
        (word > RESERVED).then(|| unsafe { &*(word as *const Continuation) })
    }

    /// As [`Continuation::of`], if it is not mounted.
    pub fn parked(object: ObjRef) -> Option<&'static Continuation> {
        Continuation::of(object).filter(|continuation| !continuation.is_mounted.get())
    }

    /// Gives the object an empty stack. `None` unless it has a reservation and has not started.
    pub fn start(object: ObjRef, is_virtual: bool) -> Option<&'static Continuation> {
        let stack = (object.get::<i64>(VM_WORD) == RESERVED).then(Stack::take)?;
        let address = stack.base() - size_of::<Continuation>().next_multiple_of(16);
        // SAFETY: the stack is this continuation's alone, and has room for the record and an entry frame.
        unsafe {
            let top = FramePointer::first(address);
            let side = Side { top, pc: PcRegister::UNDEFINED, limit: stack.limit(), watermark: stack.watermark() };
            (address as *mut Continuation).write(Continuation {
                stack,
                away: side.into(),
                locks: LockList::default(),
                pushed: PushedFrames::default(),
                is_virtual,
                is_mounted: false.into(),
                may_hold_young: true.into(),
                parent: None.into(),
                interpreter_depth: 0.into(),
                outer_locks: 0.into(),
                outer_pins: 0.into(),
                native_monitors: 0.into(),
                resume_handler: 0.into(),
                awaited: Slot::null(),
                ticket: Cell::default(),
            });
        }
        object.set(VM_WORD, address as i64);
        Continuation::of(object)
    }

    /// Frees the object's stack, or cancels its reservation.
    ///
    /// # Safety
    /// It is not mounted, and its record is not used again.
    pub unsafe fn discard(object: ObjRef) {
        match object.get::<i64>(VM_WORD) {
            0 => {}
            RESERVED => slabs::cancel(),
            // SAFETY: the caller's promise.
            record => unsafe { (record as *const Continuation).read().stack.give_back() },
        }
        object.set(VM_WORD, 0i64);
    }

    pub fn is_mounted(&self) -> bool {
        self.is_mounted.get()
    }

    pub fn is_virtual(&self) -> bool {
        self.is_virtual
    }

    fn first_frame(&self) -> FramePointer {
        // SAFETY: `start` made that frame.
        unsafe { FramePointer::at(std::ptr::from_ref(self).addr() - 16) }
    }

    /// Releases the unused pages of the stack. Call it just after unmounting.
    #[cold]
    fn trim_stack(&self) {
        let side = self.away.get();
        // SAFETY: the stack is not running, and holds nothing below its top frame but the arguments of a call.
        unsafe { self.stack.trim(side.top.next().address() - JvmStack::SMALL_FRAME) };
        self.away.set(Side { watermark: self.stack.watermark(), ..side });
    }

    /// While it is mounted: the frame of `enterSpecial`.
    pub fn entered_from(&self) -> FramePointer {
        self.away.get().top
    }

    /// The Java `Continuation` object. Only for a mounted continuation.
    pub fn object<'t>(&self, token: &'t NoSafepoint) -> ObjRef<'t> {
        assert!(self.is_mounted.get());
        // SAFETY: it is the first argument of `enterSpecial`.
        unsafe { self.entered_from().slot(Register::new(0)) }.get(token).expect("the receiver of `run`")
    }

    pub(super) fn activations(&self) -> Activations<'_> {
        Activations::at(self.away.get().top, self.away.get().pc)
    }

    /// The frames of the saved stack: the continuation's if it is parked, and the carrier's if it is mounted.
    pub fn frames(&self) -> Frames<'_> {
        self.activations().into()
    }

    /// The monitors in the saved lock list, in the order of [`Thread::held_monitors`].
    pub fn held_monitors<'t>(&self, token: &'t NoSafepoint) -> Vec<ObjRef<'t>> {
        self.locks.slots().filter_map(|slot| slot.get(token)).collect()
    }

    /// The monitor that a virtual thread has unmounted for.
    pub fn awaited<'t>(&self, token: &'t NoSafepoint) -> Option<ObjRef<'t>> {
        self.awaited.get(token)
    }

    /// Visits the references of the saved stack and lock list, and the awaited monitor.
    pub(super) fn for_each_slot(&self, mut visit: impl FnMut(&Slot)) {
        visit(&self.awaited);
        self.locks.slots().for_each(&mut visit);
        for activation in self.activations() {
            activation.for_each_slot(&mut visit);
        }
    }

    /// As [`crate::heap::Roots::update_young_parked`].
    pub(super) fn update_young(&self, mut update: impl FnMut(&Slot) -> bool) -> bool {
        if self.may_hold_young.replace(false) {
            self.for_each_slot(|slot| {
                if update(slot) {
                    self.may_hold_young.set(true);
                }
            });
        }
        self.may_hold_young.get()
    }
}

impl Thread {
    /// Makes sure that a new `Continuation` object will get a stack.
    pub fn reserve_stack(&mut self, object: Local) -> Throws<()> {
        // On failure, retry with growing sleeps, which let threads end that were started faster than they can run.
        // Halfway, collect, which frees the stacks of unreachable parked threads.
        let mut remedies = 0..9;
        while !slabs::reserve() {
            match remedies.next() {
                Some(4) => self.collect(Collection::Full, "No Stack"),
                Some(step) => self.blocking(|| std::thread::sleep(Duration::from_millis(1 << step))),
                None => return Err((callbacks().out_of_memory)(self, Shortage::Stacks)),
            }
        }
        object.get(self).set(VM_WORD, RESERVED);
        continuations::watch(object.get(self));
        Ok(())
    }

    /// The innermost continuation that is running on this thread.
    #[inline(always)]
    pub fn mounted(&self) -> Option<&'static Continuation> {
        self.mounted.get()
    }

    /// Innermost first.
    pub fn all_mounted(&self) -> impl Iterator<Item = &'static Continuation> + use<> {
        std::iter::successors(self.mounted(), |continuation| continuation.parent.get())
    }

    /// The virtual thread that is running on this one. Its record has the carrier's frames and locks.
    pub fn carried(&self) -> Option<&'static Continuation> {
        self.all_mounted().find(|continuation| continuation.is_virtual)
    }

    /// The frames of the platform thread, whether or not it is carrying a virtual one.
    pub fn platform_frames(&self) -> Frames<'_> {
        self.carried().map_or_else(|| self.frames(), Continuation::frames)
    }

    /// Notes that the mounted continuation's stack has grown down to `address`.
    pub(super) fn lower_watermark(&mut self, address: usize) {
        if let Some(continuation) = self.mounted() {
            continuation.stack.deepen(address);
            self.set_watermark(continuation.stack.watermark());
        }
    }

    /// Exchanges the thread's JVM stack, PC and pushed local frames with those that the record has saved. For a virtual
    /// thread it exchanges the lock lists too.
    fn swap_sides(&mut self, continuation: &Continuation) {
        let JvmStack { limit, watermark, .. } = self.jvm_stack;
        let side = continuation.away.replace(Side { top: self.jvm_stack.top(), pc: self.pc.raw(), limit, watermark });
        self.jvm_stack.set_top(side.top);
        self.pc.set(side.pc);
        self.jvm_stack.limit = side.limit;
        self.set_watermark(side.watermark);
        self.locals.swap_pushed(&continuation.pushed);
        if continuation.is_virtual {
            self.locks.swap(&continuation.locks);
        }
    }

    /// Makes the continuation's top frame and PC the thread's.
    ///
    /// # Safety
    /// It is parked, and the caller is a slow path of `enterSpecial`, with the PC stored.
    pub unsafe fn mount(&mut self, continuation: &'static Continuation) {
        if !continuation.is_virtual {
            // SAFETY: it is an entry frame on a stack that is not running.
            unsafe { continuation.first_frame().link(self.jvm_stack.top(), self.pc.raw(), None) };
        }
        self.swap_sides(continuation);
        continuation.is_mounted.set(true);
        continuation.parent.set(self.mounted.replace(Some(continuation)));
        continuation.interpreter_depth.set(self.interpreter_depth.get());
        continuation.outer_pins.set(self.pins.take());
        continuation.outer_locks.set(if continuation.is_virtual { 0 } else { self.locks.count() });
    }

    /// Switches back to the frame of `enterSpecial`, and returns the object of the continuation that it unmounted.
    ///
    /// # Safety
    /// The caller is a slow path with the PC stored, and either nothing pins the continuation or it has no frames left.
    pub unsafe fn unmount(&mut self) -> ObjRef<'_> {
        let continuation = self.mounted().expect("a continuation is mounted");
        self.swap_sides(continuation);
        self.mounted.set(continuation.parent.take());
        self.pins.set(continuation.outer_pins.get());
        continuation.is_mounted.set(false);
        continuation.may_hold_young.set(true);
        if continuation.stack.is_deep() {
            continuation.trim_stack();
        }
        // SAFETY: it is an entry frame on a stack that is not running. The top frame is that of `enterSpecial`.
        let object = unsafe {
            continuation.first_frame().link(FramePointer::default(), PcRegister::UNDEFINED, None);
            self.jvm_stack.top().slot(Register::new(0)).get(self).expect("the receiver of `run`")
        };
        continuations::remember(object.address());
        object
    }

    /// Why a mounted continuation cannot unmount, if it cannot. Call it only from a slow path of the interpreter.
    pub fn pin_of(&self, continuation: &Continuation) -> Option<Pin> {
        let monitors_pin = !continuation.is_virtual || !jdk().release.unmounts_for_monitors();
        let mut inner = self.all_mounted().take_while(|&inner| !std::ptr::eq(inner, continuation));
        if self.pins.get() != 0 || inner.any(|inner| inner.outer_pins.get() != 0) {
            Some(Pin::CriticalSection)
        } else if continuation.native_monitors.get() != 0 && options().check.is_on
            || monitors_pin && self.locks.count() > continuation.outer_locks.get()
        {
            Some(Pin::Monitor)
        } else {
            // If native code or the VM has called Java since the mount, its frames are on the native stack, and that
            // call has started another interpreter loop.
            (self.interpreter_depth.get() != continuation.interpreter_depth.get() || self.is_in_critical_section())
                .then_some(Pin::Native)
        }
    }

    /// For JNI's `MonitorEnter` and `MonitorExit`.
    #[inline]
    pub fn count_native_monitor(&self, change: i32) {
        if let Some(continuation) = self.mounted() {
            continuation.native_monitors.update(|count| count.saturating_add_signed(change));
        }
    }
}
