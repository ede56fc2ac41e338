//! Captures a step from the state of the running thread.

use super::listing::{self, Listing, SlotKind};
use super::method_area::MethodArea;
use super::objects::Objects;
use super::record::{Changes, FrameSnapshot, NativeSnapshot, Step, Value};
use super::{NativeStep, Scope};
use crate::classfile::flow::Slots;
use crate::classfile::{Bci, Instruction, Kind, Type};
use crate::heap::{ObjRef, heap};
use crate::inspector::text;
use crate::metadata::{Arena, MethodRef, Traits};
use crate::mirror::thread::ID;
use crate::thread::{self, Thread};
use crate::trace::Crossing;
use rustc_hash::FxHashMap;
use std::sync::Arc;

/// A step has this many of the innermost frames.
const MAX_FRAMES: usize = 24;

#[derive(Default)]
pub struct Capture {
    /// Keyed by the method's address. Cleared when a class unloads, since addresses may then be reused.
    listings: FxHashMap<usize, Arc<Listing>>,
    listed: usize,
    unloaded: usize,
    objects: Objects,
    method_area: MethodArea,
    changes: Changes,
}

impl Capture {
    /// Adds an event to the next step.
    pub fn note(&mut self, kind: &'static str, text: String) {
        self.changes.events.push((kind, text));
    }

    pub fn step(&mut self, thread: &Thread, scope: &Scope, number: usize, native: Option<NativeStep>) -> Step {
        let usage = heap().usage();
        let statistics = Arena::statistics();
        if std::mem::replace(&mut self.unloaded, statistics.classes_unloaded) != statistics.classes_unloaded {
            self.listings.clear();
        }
        self.objects.begin(thread, &usage, &mut self.changes);
        self.method_area.begin(&statistics, &mut self.changes);

        let is_shown =
            |(index, frame): &(usize, thread::Frame)| *index == 0 || !frame.method().traits().contains(Traits::HIDDEN);
        let mut shown = thread.frames().enumerate().filter(is_shown).map(|(_, frame)| frame);
        let live: Vec<_> = shown.by_ref().take(MAX_FRAMES + 1).collect();
        let depth = live.len() + shown.count();
        let mut frames = Vec::new();
        for (index, frame) in live.iter().enumerate().take(MAX_FRAMES) {
            let is_stepped = index == 0 || scope.enters(frame.method());
            let returns_to = live.get(index + 1).and_then(return_address);
            frames.push(FrameSnapshot { returns_to, ..self.frame(thread, frame, is_stepped) });
        }
        self.method_area.read_classes(thread, &mut self.objects, &mut self.changes);
        self.objects.end(thread, &mut self.changes);

        let row = frames.first().and_then(|frame| frame.method.row(frame.pc?));
        let (op, operands) = match native {
            Some(NativeStep { op, operands }) => (op.into(), operands),
            None => row.map(|row| (row.op.clone(), row.operands.clone())).unwrap_or_default(),
        };
        let thread = (thread.java_thread().map_or(0, |object| ID.get(object)), text::thread_name(thread));
        Step { number, thread, op, operands, frames, depth, heap: usage, changes: std::mem::take(&mut self.changes) }
    }

    fn listing(&mut self, method: MethodRef, has_rows: bool) -> Arc<Listing> {
        let listing = self.listings.entry(std::ptr::from_ref(method).addr()).or_insert_with(|| {
            self.listed += 1;
            Arc::new(Listing::new(self.listed - 1, method, has_rows))
        });
        listing.clone()
    }

    fn frame(&mut self, thread: &Thread, live: &thread::Frame, is_stepped: bool) -> FrameSnapshot {
        let method = live.method();
        let layout = live.code.frame;
        let bci = live.bci();
        let listing = self.listing(method, is_stepped && !layout.is_native);
        self.method_area.resolve(thread, method, &listing, &mut self.changes);
        let known = match bci {
            Some(bci) => listing.row(bci.0).and_then(|row| row.slots.clone()),
            None => is_stepped.then(|| Slots { locals: listing::arguments(method), stack: Vec::new() }),
        };
        let Slots { locals, mut stack } = known.unwrap_or(Slots { locals: Vec::new(), stack: Vec::new() });
        let code = method.bytecode();
        let pool = method.version().pool();
        if let Some((call @ Instruction::Invoke(..), _)) = code.zip(bci).and_then(|(code, bci)| code.instruction(bci))
            && live.is_calling
        {
            // The call's arguments now belong to the callee's frame.
            stack.truncate(stack.len().saturating_sub(call.stack_effect(pool).0));
        }
        let name = |slot: u16| {
            let declared = code.zip(bci).and_then(|(code, bci)| code.local_variable(pool, slot, bci));
            let this = (slot == 0 && !method.is_static()).then(|| "this".into());
            declared.map(|(name, _)| name.to_string()).or(this)
        };
        let registers = live.registers(thread);
        let references = layout.reference_locals.unwrap_or(0);
        let mut stack = self.values(thread, &stack, &registers, (layout.stack, layout.stack));
        stack.retain(|value| *value != Value::Second);
        FrameSnapshot {
            pc: bci.map(|bci| bci.0),
            line: bci.and_then(|bci| method.line(bci)),
            names: (0..locals.len() as u16).map(name).collect(),
            locals: self.values(thread, &locals, &registers, (0, references)),
            stack,
            returns_to: None,
            native: layout.is_native.then(|| Crossing::in_frame(live.pointer, native)),
            method: listing,
        }
    }

    /// The values of `slots`. `first` holds the first slot's register, for primitives and for references.
    fn values(
        &mut self,
        thread: &Thread,
        slots: &[SlotKind],
        registers: &[(u64, Option<ObjRef>)],
        first: (u16, u16),
    ) -> Vec<Value> {
        let mut values = Vec::new();
        for (slot, &holds) in slots.iter().enumerate() {
            let read = |first: u16| registers.get(usize::from(first) + slot).copied().unwrap_or_default();
            let is_whole = slots.get(slot + 1) == Some(&SlotKind::Second);
            let follows_first = matches!(values.last(), Some(Value::Primitive(Type::Long | Type::Double, _)));
            values.push(match holds {
                SlotKind::First(Kind::Reference) => self.objects.value(thread, read(first.1).1),
                SlotKind::First(Kind::Int) => Value::Primitive(Type::Int, read(first.0).0),
                SlotKind::First(Kind::Float) => Value::Primitive(Type::Float, read(first.0).0),
                SlotKind::First(Kind::Long) if is_whole => Value::Primitive(Type::Long, read(first.0).0),
                SlotKind::First(Kind::Double) if is_whole => Value::Primitive(Type::Double, read(first.0).0),
                SlotKind::Second if follows_first => Value::Second,
                _ => Value::Unset,
            });
        }
        values
    }
}

/// Where `caller` resumes: after its call, or at the same instruction if the VM ran Java on that instruction's behalf.
fn return_address(caller: &thread::Frame) -> Option<u16> {
    let bci = caller.bci()?;
    let Bci(next) = if caller.is_calling { caller.method().bytecode()?.instruction(bci)?.1 } else { bci };
    Some(next)
}

fn native(crossing: Option<&Crossing>) -> NativeSnapshot {
    let Some(crossing) = crossing else {
        return NativeSnapshot { binding: "a Rust intrinsic".into(), calling: None, line: None };
    };
    let (calling, site) = crossing.calling.get().map_or((None, crossing.site), |(name, site)| (Some(name), site));
    NativeSnapshot { binding: crossing.site.place().function(), calling, line: site.place().line.clone() }
}
