//! The records for threads' stacks, and for the roots that threads and C hold.

use super::objects::{Classes, id};
use super::writer::{Fields, Id, NO_TRACE, Record, SubRecord, Writer};
use crate::heap::{Global, ObjRef, Reach, Root, references};
use crate::intrinsics::management::deadlocks;
use crate::intrinsics::management::view::{self, View};
use crate::thread::{Frame, Thread, World};
use rustc_hash::FxHashSet;

// A frame's line, where it has none.
const UNKNOWN_LINE: i32 = -1;
const NATIVE_LINE: i32 = -3;
/// A root's frame, where that is not known.
const NO_FRAME: u32 = u32::MAX;

/// Each thread with its serial number.
fn numbered<'a, 'w>(threads: &'a [View<'w>]) -> impl Iterator<Item = (u32, &'a View<'w>)> {
    (1..).zip(threads)
}

fn trace_of(thread_serial: u32) -> u32 {
    NO_TRACE + thread_serial
}

/// Writes the stack of each platform and virtual thread, and gives those threads.
pub fn declare_stacks<'w>(
    writer: &mut Writer,
    classes: &Classes,
    current: &'w Thread,
    world: &'w World,
) -> Vec<View<'w>> {
    let threads: Vec<_> = deadlocks::running(current, world).chain(view::all_unmounted(current, world)).collect();
    let mut last_frame: Id = 0;
    for (serial, view) in numbered(&threads) {
        let mut trace = Fields::default();
        trace.u32(trace_of(serial)).u32(serial).u32(view.frames().count() as u32);
        for frame in view.frames() {
            last_frame += 1;
            trace.id(last_frame);
            declare_frame(writer, classes, last_frame, &frame);
        }
        writer.record(Record::Trace, &trace);
    }
    threads
}

fn declare_frame(writer: &mut Writer, classes: &Classes, frame_id: Id, frame: &Frame) {
    let method = frame.method();
    let source = method.holder().file.source_file().map_or(&b"Unknown Source"[..], |name| name.0);
    let line = frame.bci().and_then(|bci| method.line(bci)).map_or(UNKNOWN_LINE, i32::from);
    let line = if method.is_native() { NATIVE_LINE } else { line };
    let mut fields = Fields::default();
    fields.id(frame_id).id(writer.name(method.name().0)).id(writer.name(method.descriptor().0.0));
    fields.id(writer.name(source)).u32(classes.serial(method.holder())).u32(line as u32);
    writer.record(Record::Frame, &fields);
}

pub fn dump(writer: &mut Writer, threads: &[View], current: &Thread, world: &World) {
    for (serial, view) in numbered(threads) {
        writer.begin(SubRecord::Thread).id(id(Some(view.object))).u32(serial).u32(trace_of(serial));
        dump_frames(writer, serial, view, current);
        for monitor in view.owned_monitors() {
            writer.begin(SubRecord::Monitor).id(id(Some(monitor)));
        }
        if let Some(other) = view.running_on {
            other.for_each_local(|slot| {
                if let Some(object) = slot.get(current) {
                    writer.begin(SubRecord::JniLocal).id(id(Some(object))).u32(serial).u32(NO_FRAME);
                }
            });
        }
    }
    Global::for_each(Reach::Strong, |slot| {
        if let Some(object) = slot.get(current) {
            writer.begin(SubRecord::JniGlobal).id(id(Some(object))).id(std::ptr::from_ref(slot).addr() as Id);
        }
    });
    let exceptions = world.threads().filter_map(Thread::pending_exception);
    for object in exceptions.chain(references::PENDING.get(current)) {
        writer.begin(SubRecord::UnknownRoot).id(id(Some(object)));
    }
}

fn dump_frames(writer: &mut Writer, serial: u32, view: &View, current: &Thread) {
    // What has been written for the Java frames of the present activation.
    let mut written = FxHashSet::default();
    let mut frames = (0..).zip(view.frames()).peekable();
    while let Some((depth, frame)) = frames.next() {
        let mut objects: Vec<ObjRef> = frame.registers(current).into_iter().filter_map(|(_, object)| object).collect();
        written.extend(objects.iter().map(|object| object.address()));
        // Compiled code also holds references that are in no variable. They go with the outermost of its frames.
        if frames.peek().is_none_or(|(_, caller)| caller.pointer.address() != frame.pointer.address()) {
            frame.for_each_slot(|slot| objects.extend(slot.get(current).filter(|it| written.insert(it.address()))));
            written.clear();
        }
        for object in objects {
            writer.begin(SubRecord::JavaFrame).id(id(Some(object))).u32(serial).u32(depth);
        }
    }
}
