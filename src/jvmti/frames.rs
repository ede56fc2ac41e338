//! Stack traces, and requests to hear when a frame is popped.

use super::boundary::{Context, Input, Out, id_of};
use super::error::{Error, Outcome, require};
use super::memory;
use super::thread_records::{self, FramePop};
use super::threads::{self, JavaThread};
use crate::classfile::Instruction;
use crate::heap::ObjRef;
use crate::intrinsics::management::view::View;
use crate::metadata::MethodId;
use crate::mirror::virtual_thread::VIRTUAL_THREAD;
use crate::native::boundary::Handle;
use crate::thread::{Frame, Local, Thread, World};

#[derive(Clone, Copy)]
#[repr(C)]
pub struct FrameInfo {
    pub method: &'static MethodId,
    pub location: i64,
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct StackInfo {
    thread: Handle,
    state: i32,
    frames: *mut FrameInfo,
    frame_count: i32,
}

impl FrameInfo {
    pub fn of(frame: &Frame) -> FrameInfo {
        let location = if frame.method().is_native() { -1 } else { frame.bci().map_or(0, |bci| bci.0.into()) };
        FrameInfo { method: id_of(frame.method()), location }
    }
}

/// The frames that agents see, innermost first. Those in which a virtual thread has unmounted are left out.
pub fn visible<'w>(view: &View<'w>) -> impl Iterator<Item = Frame<'w>> + use<'w> {
    let is_unmounted = view.running_on.is_none() && VIRTUAL_THREAD.is_instance(view.object);
    view.frames().skip_while(move |frame| {
        let method = frame.method();
        is_unmounted && (method.holder().name == "jdk/internal/vm/Continuation" || method.name() == "yieldContinuation")
    })
}

/// The method and location of each visible frame.
fn places<'w>(view: &View<'w>) -> impl Iterator<Item = FrameInfo> + use<'w> {
    let is_blocked = view.awaited.is_some();
    visible(view).enumerate().map(move |(depth, frame)| {
        let mut info = FrameInfo::of(&frame);
        // As on HotSpot, a thread that waits to enter a `synchronized` block is shown at the block's first instruction.
        if depth == 0
            && is_blocked
            && let Some((Instruction::MonitorEnter, next)) =
                frame.method().bytecode().zip(frame.bci()).and_then(|(code, bci)| code.instruction(bci))
        {
            info.location = next.0.into();
        }
        info
    })
}

pub fn at_depth<'w>(view: &View<'w>, depth: i32) -> Outcome<Frame<'w>> {
    visible(view).nth(depth.try_into().or(Err(Error::IllegalArgument))?).ok_or(Error::NoMoreFrames)
}

pub fn count(cx: &mut Context, target: JavaThread, out: Out<i32>) -> Outcome {
    out.set(target.inspect(cx.thread, |_, view| Ok(visible(view).count() as i32))?)
}

pub fn location(
    cx: &mut Context,
    target: JavaThread,
    depth: i32,
    method: Out<&'static MethodId>,
    location: Out<i64>,
) -> Outcome {
    let depth = usize::try_from(depth).or(Err(Error::IllegalArgument))?;
    let info = target.inspect(cx.thread, |_, view| places(view).nth(depth).ok_or(Error::NoMoreFrames))?;
    method.set(info.method)?;
    location.set(info.location)
}

/// A negative `start` counts from the outermost frame.
pub fn trace(
    cx: &mut Context,
    target: JavaThread,
    start: i32,
    most: i32,
    buffer: Out<FrameInfo>,
    count: Out<i32>,
) -> Outcome {
    let most = usize::try_from(most).or(Err(Error::IllegalArgument))?;
    let frames: Vec<_> = target.inspect(cx.thread, |_, view| {
        let distance = start.unsigned_abs() as usize;
        let skipped = match start {
            0 => Some(0),
            1.. => visible(view).nth(distance).map(|_| distance),
            ..0 => visible(view).count().checked_sub(distance),
        };
        Ok(places(view).skip(skipped.ok_or(Error::IllegalArgument)?).take(most).collect())
    })?;
    // SAFETY: the buffer has room for `most` frames.
    unsafe { buffer.fill(&frames) };
    count.set(frames.len() as i32)
}

/// One thread's part of a moment's stack traces.
struct Trace {
    thread: Local,
    state: i32,
    frames: Vec<FrameInfo>,
}

impl Trace {
    fn of(current: &Thread, world: &World, object: ObjRef, most: usize) -> Trace {
        let thread = current.local(object);
        let view = View::of(current, world, thread.get(current));
        let frames = view.iter().flat_map(places).take(most).collect();
        Trace { thread, state: threads::state_bits(current, object, view.as_ref()), frames }
    }
}

/// Returns the traces in one block, with all frames after the threads.
fn put_traces(cx: &mut Context, traces: &[Trace], out: Out<*mut StackInfo>) -> Outcome {
    let head = traces.len() * size_of::<StackInfo>();
    let block =
        memory::allocate_bytes(head + traces.iter().map(|trace| size_of_val(&trace.frames[..])).sum::<usize>())?;
    let mut frames = block.wrapping_add(head).cast::<FrameInfo>();
    for (index, trace) in traces.iter().enumerate() {
        let info = StackInfo {
            thread: cx.handle(trace.thread),
            state: trace.state,
            frames,
            frame_count: trace.frames.len() as i32,
        };
        // SAFETY: the block has room for every trace and every frame, and both types have the same alignment.
        unsafe {
            block.cast::<StackInfo>().add(index).write(info);
            frames.copy_from_nonoverlapping(trace.frames.as_ptr(), trace.frames.len());
            frames = frames.add(trace.frames.len());
        }
    }
    out.set(block.cast())
}

pub fn all_traces(cx: &mut Context, most: i32, out: Out<*mut StackInfo>, count: Out<i32>) -> Outcome {
    let most = usize::try_from(most).or(Err(Error::IllegalArgument))?;
    let traces: Vec<_> = cx.thread.stop_world(|current, world| {
        threads::visible(current, world).into_iter().map(|object| Trace::of(current, world, object, most)).collect()
    });
    put_traces(cx, &traces, out)?;
    count.set(traces.len() as i32)
}

pub fn listed_traces(
    cx: &mut Context,
    count: i32,
    list: Input<Handle>,
    most: i32,
    out: Out<*mut StackInfo>,
) -> Outcome {
    let most = usize::try_from(most).or(Err(Error::IllegalArgument))?;
    // SAFETY: the array has `count` elements.
    let targets = unsafe { list.items(count) }?.iter().map(|&handle| JavaThread::named(cx.thread, handle));
    let targets = targets.collect::<Outcome<Vec<_>>>()?;
    let traces: Vec<_> = cx.thread.stop_world(|current, world| {
        targets.iter().map(|target| Trace::of(current, world, target.0.get(current), most)).collect()
    });
    put_traces(cx, &traces, out)
}

pub fn notify_pop(cx: &mut Context, target: JavaThread, depth: i32) -> Outcome {
    let (env, key) = (cx.env, target.key(cx.thread));
    target.inspect_at_rest(cx.thread, |_, view| {
        let frame = at_depth(view, depth)?;
        // SAFETY: the stack is the current thread's, or the world is stopped.
        require(!frame.method().is_native() && unsafe { frame.deoptimize() }, Error::OpaqueFrame)?;
        let request =
            FramePop { env, method: frame.method().original(), height: visible(view).count() - depth as usize };
        thread_records::with_record(key, |record| {
            let is_new = !record.frame_pops.contains(&request);
            record.frame_pops.extend(is_new.then_some(request));
            require(is_new || !crate::settings::jdk().release.has_jvmti_25_rules(), Error::Duplicate)
        })
    })?;
    if target.is_current(cx.thread) {
        thread_records::refresh_own(cx.thread);
    } else {
        thread_records::refresh_all(cx.thread);
    }
    Ok(())
}

pub fn clear_pops(cx: &mut Context, target: JavaThread) -> Outcome {
    let (env, key) = (cx.env, target.key(cx.thread));
    target.inspect_at_rest(cx.thread, |_, _| {
        thread_records::with_record(key, |record| record.frame_pops.retain(|request| request.env != env));
        Ok(())
    })?;
    thread_records::refresh_all(cx.thread);
    Ok(())
}
