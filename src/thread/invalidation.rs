//! Invalidation of compiled code, and lazy deoptimization of its running frames.
//!
//! No code is patched. While a thread is stopped, the return address into each affected frame is saved in that frame
//! and replaced by the address of the code's landing pad. When the callee returns, the pad switches to the interpreter,
//! which rebuilds the Java frames from the call site's frame state.
//!
//! An inline native call keeps its return address on the native stack, so this does not reach it. Instead the thread's
//! `has_invalid_frame` flag is set, which the code tests after the call.

use super::walk::{Activation, CompiledFrame};
use super::{Continuation, Thread, World};
use crate::heap::continuations;
use crate::metadata::debugging::is_debuggable;
use crate::metadata::{Compiled, has_broken_assumptions};
use crate::settings::{options, started};
use std::io::Write;
use std::sync::atomic::Ordering::Relaxed;

fn compiled_frames<'t>(activations: impl Iterator<Item = Activation<'t>>) -> impl Iterator<Item = CompiledFrame> {
    activations.filter_map(|activation| if let Activation::Compiled(frame) = activation { Some(frame) } else { None })
}

impl World {
    /// Marks the frames of the chosen code for deoptimization, on all stacks.
    fn deoptimize_frames(&self, current: &Thread, is_chosen: impl Fn(&Compiled) -> bool) {
        for thread in self.threads() {
            // SAFETY: the world is stopped.
            unsafe { thread.deoptimize_frames(&is_chosen) };
        }
        continuations::for_each(current, |object| {
            let Some(parked) = Continuation::parked(object) else { return };
            for frame in compiled_frames(parked.activations()).filter(|frame| is_chosen(frame.compiled)) {
                // SAFETY: the stack is not running, and cannot be mounted while the world is stopped.
                unsafe { frame.mark_for_deoptimization() };
            }
        });
    }
}

impl Thread {
    /// Marks this thread's frames of the chosen code for deoptimization.
    ///
    /// # Safety
    /// It is the current thread, or is stopped.
    pub unsafe fn deoptimize_frames(&self, is_chosen: impl Fn(&Compiled) -> bool) {
        for frame in self.compiled_frames().filter(|frame| is_chosen(frame.compiled)) {
            if frame.site.is_inline {
                self.has_invalid_frame.set(1);
            }
            // SAFETY: the caller's promise.
            unsafe { frame.mark_for_deoptimization() };
        }
    }

    /// Innermost first, with those of the carrier if a virtual thread is mounted.
    fn compiled_frames(&self) -> impl Iterator<Item = CompiledFrame> {
        let carriers = self.all_mounted().filter(|mounted| mounted.is_virtual()).flat_map(|it| it.activations());
        compiled_frames(self.activations().chain(carriers))
    }

    /// The frame of the compiled code that has just called a stub.
    pub fn calling_frame(&self) -> CompiledFrame {
        let Some(Activation::Compiled(frame)) = self.activations().next() else {
            panic!("no compiled code has called")
        };
        frame
    }

    /// Once this returns, no thread runs code whose assumptions were broken before the call.
    pub fn invalidate_broken_code(&mut self) {
        if has_broken_assumptions() {
            self.change_and_invalidate(|_, _| {});
        }
    }

    /// Runs `change` with the world stopped, and invalidates what that has broken before any thread resumes.
    pub fn change_and_invalidate(&mut self, change: impl FnOnce(&Thread, &World)) {
        let names = self.stop_world(|current, world| {
            change(current, world);
            let invalidated = Compiled::invalidate_broken();
            if !invalidated.is_empty() {
                world.deoptimize_frames(current, |compiled| compiled.is_invalid.load(Relaxed));
            }
            invalidated.iter().filter(|_| options().compiler.logs).map(ToString::to_string).collect::<Vec<_>>()
        });
        for name in names {
            // A closed output is no reason to stop the program.
            let _ =
                writeln!(std::io::stdout(), "[compiler] {} ms: {name} invalidated", started().elapsed().as_millis());
        }
    }

    /// For `-XX:+StressDeopt`. The code itself stays valid.
    pub(super) fn deoptimize_all_frames(&mut self) {
        self.stop_world(|current, world| world.deoptimize_frames(current, |_| true));
    }

    /// For a slow path of compiled code: the code deoptimizes when the slow path returns.
    pub fn deoptimize_caller(&self) {
        // SAFETY: it is this thread's own frame.
        unsafe { self.calling_frame().mark_for_deoptimization() };
    }

    /// The check after an inline native call: whether the calling frame must deoptimize. Clears `has_invalid_frame`,
    /// unless an outer frame still needs it. Deoptimization stress and debuggers also mark frames of valid code, so
    /// with those the flag alone decides.
    pub fn take_invalid_frame(&self) -> bool {
        if self.has_invalid_frame.get() == 0 {
            return false;
        }
        let is_invalid = |frame: &CompiledFrame| frame.compiled.is_invalid.load(Relaxed);
        let needs_flag = |frame: CompiledFrame| frame.site.is_inline && (is_invalid(&frame) || is_debuggable());
        let has_more = self.compiled_frames().skip(1).any(needs_flag);
        self.has_invalid_frame.set(has_more.into());
        is_invalid(&self.calling_frame()) || options().compiler.stress_interval.is_some() || is_debuggable()
    }
}
