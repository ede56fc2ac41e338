//! The one walker over a JVM stack. An *activation* is what is on the stack; a compiled one stands for all the Java
//! frames that were inlined into it.

use super::{FramePointer, Register, Thread};
use crate::classfile::Bci;
use crate::heap::{ObjRef, Root};
use crate::metadata::compiled::{CallSite, DeoptPoint, FrameMap, Source};
use crate::metadata::{Code, Compiled, MethodRef, NoSafepoint, Slot, Traits};
use std::marker::PhantomData;

/// A method's frame, as Java would see it.
#[derive(Clone, Copy)]
pub struct Frame<'t> {
    pub pointer: FramePointer,
    pub code: &'static Code,
    /// The position in the method, which [`Code::bci`] decodes: an address inside the current operation or, in a
    /// compiled frame, a [`Code::compiled_pc`].
    pub pc: usize,
    /// Whether the next younger frame is this one's direct callee, and not an entry frame.
    pub is_calling: bool,
    /// The activation that a compiled frame is part of, and the index of its scope.
    compiled: Option<(CompiledFrame, u16)>,
    stack: PhantomData<&'t Thread>,
}

#[derive(Clone, Copy)]
pub struct CompiledFrame {
    pointer: FramePointer,
    pub compiled: &'static Compiled,
    pub(super) site: &'static CallSite,
    /// The frame that holds the return address into this one.
    callee: FramePointer,
    is_calling: bool,
}

pub enum Activation<'t> {
    Interpreted(Frame<'t>),
    Compiled(CompiledFrame),
}

impl<'t> Frame<'t> {
    #[inline]
    pub fn method(&self) -> MethodRef {
        self.code.method
    }

    /// `None` in a native method.
    pub fn bci(&self) -> Option<Bci> {
        self.code.bci(self.pc)
    }

    /// Visits the slots that hold references. Frames that are inlined into one activation all visit the same slots.
    pub fn for_each_slot(&self, mut visit: impl FnMut(&'t Slot)) {
        match self.compiled {
            Some((frame, _)) => frame.for_each_slot(visit),
            None => self.for_each_register(|_, slot| visit(slot)),
        }
    }

    fn for_each_register(&self, mut visit: impl FnMut(u16, &'t Slot)) {
        // SAFETY: the maps name only registers that the frame has.
        let slot = |index| unsafe { self.pointer.slot(Register::new(index)) };
        self.code.for_each_reference(self.pc, self.is_calling, |index| visit(index, slot(index)));
    }

    /// The bits of each register, and the object if it holds one. In a compiled frame, dead registers and virtual
    /// objects read as zero.
    pub fn registers<'o>(&self, token: &'o NoSafepoint) -> Vec<(u64, Option<ObjRef<'o>>)> {
        if let Some((frame, scope)) = self.compiled {
            let mut all = vec![(0, None); self.code.frame.end.into()];
            for &(register, source) in frame.registers_of(scope) {
                all[usize::from(register)] = frame.read(source, token);
            }
            return all;
        }
        // SAFETY: the frame has these registers, and its stack is mapped memory, so each has some value.
        let read = |index| (unsafe { self.pointer.get(Register::new(index)) }, None);
        let mut all: Vec<_> = (0..self.code.frame.end).map(read).collect();
        self.for_each_register(|index, slot| all[usize::from(index)].1 = slot.get(token));
        all
    }

    pub fn is_compiled(&self) -> bool {
        self.compiled.is_some()
    }

    /// Has the frame continue in the interpreter once its callee returns. False if its call site does not allow that.
    ///
    /// # Safety
    /// The frame is the current thread's, or is on a stack that is not running.
    pub unsafe fn deoptimize(&self) -> bool {
        let Some((frame, _)) = self.compiled else { return true };
        // SAFETY: the caller's promise.
        unsafe { frame.mark_for_deoptimization() };
        frame.is_marked()
    }

    /// Identifies this frame among all live ones: its activation's pointer, and its inlining depth in that activation.
    pub fn position(&self) -> (FramePointer, usize) {
        let depth = |(frame, scope): (CompiledFrame, u16)| frame.compiled.tables.scopes_from(Some(scope)).count() - 1;
        (self.pointer, self.compiled.map_or(0, depth))
    }

    /// The object in a local variable. Always `None` in a compiled frame,
    /// so use it only for methods that are never compiled.
    pub fn local_object<'o>(&self, local: u16, token: &'o NoSafepoint) -> Option<ObjRef<'o>> {
        let register = self.code.frame.reference_locals.unwrap_or(0) + local;
        let mut found = None;
        if self.compiled.is_none() {
            self.for_each_register(|index, slot| {
                if index == register {
                    found = slot.get(token);
                }
            });
        }
        found
    }
}

impl CompiledFrame {
    pub fn pointer(&self) -> FramePointer {
        self.pointer
    }

    pub fn deopt_point(&self) -> Option<&'static DeoptPoint> {
        self.site.deopt_point.map(|index| &self.compiled.tables.deopt_points[usize::from(index)])
    }

    /// The live registers of the inlined Java frame with this scope. A native method's frame has none.
    fn registers_of(&self, scope: u16) -> &'static [(u16, Source)] {
        let tables = &self.compiled.tables;
        let Some(point) = self.deopt_point() else { return &[] };
        let inner = tables.frames_at(point).count().checked_sub(tables.scopes_from(Some(scope)).count());
        inner.and_then(|inner| tables.frames_at(point).nth(inner)).unwrap_or_default()
    }

    /// A value of this frame's state, as a register would hold it, and the object if it is one.
    pub fn read<'o>(&self, source: Source, token: &'o NoSafepoint) -> (u64, Option<ObjRef<'o>>) {
        let tables = &self.compiled.tables;
        let frame = self.pointer.address();
        let slot = match source {
            Source::Number(index) => return (tables.numbers[usize::from(index)], None),
            Source::Saved(index) => {
                let address = frame - usize::from(tables.frame_map.saves) + FrameMap::save_offset(index.into());
                // SAFETY: the compiler has said that the frame has a value there.
                return (unsafe { (address as *const u64).read() }, None);
            }
            Source::Object(index) => tables.objects[usize::from(index)],
            // SAFETY: the compiler has said that the frame has a reference there, and it is in the stack map.
            Source::Spilled(index) => unsafe {
                Slot::at(frame - usize::from(tables.frame_map.spills) + usize::from(index) * size_of::<Slot>())
            },
            Source::Virtual(_) | Source::Passed(_) | Source::PassedReference(_) => return (0, None),
        };
        (slot.load().0.into(), slot.get(token))
    }

    /// Where a frame that is marked for deoptimization keeps its return address.
    #[inline(always)]
    fn original_pc(pointer: FramePointer, compiled: &Compiled) -> *mut usize {
        (pointer.address() - usize::from(compiled.tables.frame_map.saves)) as *mut usize
    }

    /// Whether the frame is marked for lazy deoptimization: its callee returns to the landing pad.
    pub(super) fn is_marked(&self) -> bool {
        // SAFETY: the walk that found this frame came to it from the callee's.
        unsafe { self.callee.return_address() >= self.compiled.landing_pad() }
    }

    /// Lazy deoptimization: patches the callee's return address to the landing pad, if this call site allows that.
    ///
    /// # Safety
    /// The frame is the current thread's, or is on a stack that is not running.
    pub(super) unsafe fn mark_for_deoptimization(&self) {
        if self.site.deopt_point.is_none() || self.site.is_inline || self.is_marked() {
            return;
        }
        // SAFETY: the caller's promise. Code with such a call site has that word in its frame.
        unsafe {
            Self::original_pc(self.pointer, self.compiled).write(self.callee.return_address());
            self.callee.set_return_address(self.compiled.landing_pad());
        }
    }

    fn for_each_slot<'t>(&self, visit: impl FnMut(&'t Slot)) {
        let roots = &self.compiled.tables.roots[self.site.roots.start as usize..self.site.roots.end as usize];
        // SAFETY: the compiler has said that the frame has references there.
        roots.iter().map(|&root| unsafe { Slot::at(self.pointer.address() - usize::from(root)) }).for_each(visit);
    }
}

impl<'t> Activation<'t> {
    pub fn for_each_slot(&self, visit: impl FnMut(&'t Slot)) {
        match self {
            Activation::Interpreted(frame) => frame.for_each_slot(visit),
            Activation::Compiled(frame) => frame.for_each_slot(visit),
        }
    }
}

/// A stack's activations, innermost first.
#[derive(Clone, Default)]
pub struct Activations<'t> {
    pointer: FramePointer,
    pc: usize,
    callee: FramePointer,
    is_calling: bool,
    stack: PhantomData<&'t Thread>,
}

impl Activations<'_> {
    /// From a stack's top frame and its PC.
    #[inline]
    pub(super) fn at(pointer: FramePointer, pc: usize) -> Self {
        Activations { pointer, pc, ..Activations::default() }
    }
}

impl<'t> Iterator for Activations<'t> {
    type Item = Activation<'t>;

    #[inline(always)]
    fn next(&mut self) -> Option<Activation<'t>> {
        let mut has_passed_entry = false;
        while self.pointer.address() != 0 {
            let Activations { pointer, pc, callee, is_calling, stack } = *self;
            self.callee = pointer;
            // SAFETY: the thread is borrowed, so its frames stay as they are.
            unsafe {
                (self.pointer, self.pc, self.is_calling) = (pointer.caller(), pointer.return_address(), false);
                if let Some(compiled) = Compiled::around(pc) {
                    let is_marked = pc >= compiled.landing_pad();
                    let pc = if is_marked { CompiledFrame::original_pc(pointer, compiled).read() } else { pc };
                    let site = compiled.call_returning_to(pc);
                    return Some(Activation::Compiled(CompiledFrame {
                        pointer,
                        compiled,
                        site,
                        callee,
                        is_calling: !has_passed_entry,
                    }));
                }
                if pointer.is_adapter() || pointer.code().is_some() {
                    // A return address is just past the call, so the byte before it is inside the call.
                    (self.pc, self.is_calling) = (self.pc - 1, true);
                } else {
                    // An entry frame that returns into compiled code belongs to a stub, and is part of an ordinary
                    // call. Any other means that Rust or C lies between the two Java frames.
                    has_passed_entry |= Compiled::around(self.pc).is_none();
                }
                if let Some(code) = if pointer.is_adapter() { None } else { pointer.code() } {
                    return Some(Activation::Interpreted(Frame {
                        pointer,
                        code,
                        pc,
                        is_calling,
                        compiled: None,
                        stack,
                    }));
                }
            }
        }
        None
    }
}

/// A stack's frames, innermost first.
#[derive(Clone, Default)]
pub struct Frames<'t> {
    activations: Activations<'t>,
    /// The next scope of a compiled activation.
    inlined: Option<(CompiledFrame, u16)>,
}

impl<'t> From<Activations<'t>> for Frames<'t> {
    #[inline]
    fn from(activations: Activations<'t>) -> Self {
        Frames { activations, inlined: None }
    }
}

impl<'t> Iterator for Frames<'t> {
    type Item = Frame<'t>;

    #[inline(always)]
    fn next(&mut self) -> Option<Frame<'t>> {
        loop {
            if let Some((frame, index)) = self.inlined {
                let scope = frame.compiled.tables.scopes[usize::from(index)];
                self.inlined = scope.parent.map(|parent| (CompiledFrame { is_calling: true, ..frame }, parent));
                let (pointer, code, pc) = (frame.pointer, scope.code, Code::compiled_pc(scope.bci));
                return Some(Frame {
                    pointer,
                    code,
                    pc,
                    is_calling: frame.is_calling,
                    compiled: Some((frame, index)),
                    stack: PhantomData,
                });
            }
            match self.activations.next()? {
                Activation::Interpreted(frame) => return Some(frame),
                Activation::Compiled(frame) => self.inlined = frame.site.scope.map(|scope| (frame, scope)),
            }
        }
    }
}

impl Thread {
    #[inline]
    pub(super) fn activations(&self) -> Activations<'_> {
        Activations::at(self.jvm_stack.top(), self.pc.raw())
    }

    /// The frames of `Thread.currentThread()`. For a virtual thread, they do not include its carrier's.
    #[inline]
    pub fn frames(&self) -> Frames<'_> {
        self.activations().into()
    }

    /// If a signal has interrupted compiled code, makes stack walks start at that code's caller. The stored top frame
    /// is stale then, and the interrupted frame cannot be decoded, since only call sites map back to bytecode.
    ///
    /// # Safety
    /// `pc` and `frame` are this thread's `rip` and `rbp` at the signal, and the thread does not resume that code.
    pub unsafe fn show_interrupted(&self, pc: usize, frame: usize) {
        if Compiled::around(pc).is_some() {
            // SAFETY: a compiled frame starts with the caller's frame pointer and the return address.
            let (caller, return_address) =
                unsafe { (FramePointer::at(frame).caller(), FramePointer::at(frame).return_address()) };
            self.jvm_stack.set_top(caller);
            self.pc.set(return_address);
        }
    }

    /// If `pc` is the return address of a critical downcall, makes stack walks start at the calling frame. Such a call
    /// does not store the top frame itself.
    ///
    /// # Safety
    /// This thread is in that call, and `frame` is the `rbp` of the compiled code that made it.
    pub unsafe fn show_critical_call(&self, pc: usize, frame: usize) {
        let is_critical =
            |it: &Compiled| it.tables.critical_returns.contains(&((pc - it.code.addresses().start) as u32));
        if Compiled::around(pc).is_some_and(is_critical) {
            // SAFETY: the caller's promise.
            self.jvm_stack.set_top(unsafe { FramePointer::at(frame) });
            self.pc.set(pc);
        }
    }

    /// Whether the top frame may extend down to `address`. The callees of a `@ReservedStackAccess` method may use the
    /// reserved zone, so that a lock operation that has begun leaves its lock consistent.
    pub fn has_room_for(&mut self, address: usize) -> bool {
        if address < self.jvm_stack.watermark {
            self.lower_watermark(address);
        }
        let is_lock_operation = |frame: Frame| frame.method().traits().contains(Traits::RESERVED_STACK);
        address >= self.jvm_stack.limit()
            || address >= self.jvm_stack.reserved_limit() && self.frames().skip(1).take(16).any(is_lock_operation)
    }
}
