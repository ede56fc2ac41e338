//! `StackWalker`. The VM fills a first batch of frames and calls Java back, and Java fetches further batches during
//! that callback.

use super::stack_traces;
use crate::classfile::Bci;
use crate::metadata::{MethodRef, Traits};
use crate::method_area::{member_names, reflect};
use crate::mirror::class::mirror;
use crate::mirror::virtual_thread::SCOPE;
use crate::mirror::{Object, known_fields, known_methods, string};
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Continuation, Frames, Local, Thread, Throws, args, throw};
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use std::ops::Range;

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/lang/StackStreamFactory" {
        leaf "checkStackWalkModes" "" => |_: &Thread| Some(true);
    }
    "java/lang/StackStreamFactory$AbstractStackWalker" {
        native "callStackWalk" "(JIII[Ljava/lang/Object;)Ljava/lang/Object;" => walk_17;
        native "callStackWalk"
            "(JILjdk/internal/vm/ContinuationScope;Ljdk/internal/vm/Continuation;II[Ljava/lang/Object;)Ljava/lang/Object;" => walk_21;
        native "callStackWalk"
            "(IILjdk/internal/vm/ContinuationScope;Ljdk/internal/vm/Continuation;II[Ljava/lang/Object;)Ljava/lang/Object;" => walk_25;
        native "fetchStackFrames" "(JJII[Ljava/lang/Object;)I" => fetch_17;
        native "fetchStackFrames" "(IJIII[Ljava/lang/Object;)I" => fetch_25;
        native "setContinuation" "(J[Ljava/lang/Object;Ljdk/internal/vm/Continuation;)V" => set_continuation;
    }
    "java/lang/StackFrameInfo" { native "expandStackFrameInfo" "" => expand; }
    "java/lang/StackTraceElement" { native "initStackTraceElement" "" => to_element; }
};

known_fields! {
    "java/lang/StackFrameInfo" {
        MEMBER_NAME: Object = "memberName";
        BCI: i32 = "bci";
        NAME: Object = "name";
        TYPE: Object = "type";
    }
    "java/lang/ClassFrameInfo" {
        CLASS_OR_METHOD: Object = "classOrMemberName";
        FLAGS: i32 = "flags";
    }
}

known_methods! { "java/lang/StackStreamFactory$AbstractStackWalker" { CALL_BACK = "doStackWalk" ""; } }

// The bits of a walk's mode.
const CLASSES_ONLY: i64 = 0x2;
const FINDS_CALLER: i64 = 0x4;
const SHOWS_HIDDEN: i64 = 0x20;
const LIVE_FRAMES: i64 = 0x100;

/// In a `ClassFrameInfo`'s flags, which are otherwise those of a `MemberName`.
const HIDDEN_MEMBER: i32 = 1 << 22;
const MEMBER_FLAGS: i32 = 0xff_ffff;

type Walk = std::iter::Take<Frames<'static>>;

thread_local! {
    /// The remaining frames of each walk in progress, outermost first. A walk's anchor is its index here, plus one.
    ///
    /// `ManuallyDrop`, because a thread that detaches as it exits runs Java after its thread-local destructors.
    static WALKS: RefCell<ManuallyDrop<Vec<Walk>>> = const { RefCell::new(ManuallyDrop::new(Vec::new())) };
}

/// Whose frames a walk goes over.
#[derive(Clone, Copy)]
enum Subject {
    /// The current thread's, as far as the continuation that has this scope.
    Current(Option<Local>),
    Parked(Local),
}

impl Subject {
    fn of(scope: Option<Local>, continuation: Option<Local>) -> Subject {
        continuation.map_or(Subject::Current(scope), Subject::Parked)
    }
}

/// Java keeps the continuation from running during the walk.
fn parked_frames(thread: &Thread, continuation: Local) -> Walk {
    Continuation::parked(continuation.get(thread)).map_or_else(Frames::default, Continuation::frames).take(usize::MAX)
}

fn current_frames(thread: &mut Thread, scope: Option<Local>, skipped: i32) -> Throws<Walk> {
    let base = CALL_BACK.get(thread)?.holder();
    let is_own =
        |method: MethodRef| method.holder().is_subtype_of(base) || method.holder().name == "java/lang/StackWalker";
    let mut frames = thread.frames();
    let own = frames.clone().take_while(|frame| is_own(frame.method())).count();
    frames.by_ref().take(own + skipped.max(0) as usize).for_each(drop);
    // The walk of a virtual thread already ends at its own outermost frame, so only nested continuations need a limit.
    let mut nested = thread.all_mounted().take_while(|continuation| !continuation.is_virtual());
    let last = nested.find(|it| SCOPE.get(it.object(thread)) == scope.map(|scope| scope.get(thread)));
    let count = last.and_then(|last| frames.clone().position(|frame| frame.pointer == last.entered_from()));
    // SAFETY: these frames are callers of `walk`, so they stay until it returns, and it drops the result first.
    Ok(unsafe { std::mem::transmute::<Frames<'_>, Frames<'static>>(frames) }.take(count.unwrap_or(usize::MAX)))
}

/// Runs a walk whose first batch goes in `batch`. The callback is given `reported(count)` as that batch's size.
fn walk(
    thread: &mut Thread,
    (walker, subject): (Local, Subject),
    (mode, skipped): (i64, i32),
    (buffer, batch): (Local, Range<i32>),
    reported: impl FnOnce(i32) -> i32,
) -> Throws<Option<Local>> {
    if mode & LIVE_FRAMES != 0 {
        return throw!(thread, UnsupportedOperation, "Sunda does not implement LiveStackFrame");
    }
    let frames = match subject {
        Subject::Parked(continuation) => parked_frames(thread, continuation),
        Subject::Current(scope) => current_frames(thread, scope, skipped)?,
    };
    let anchor = WALKS.with_borrow_mut(|walks| {
        walks.push(frames);
        walks.len() as i64
    });
    let result = fill(thread, mode, anchor, buffer, batch.clone()).and_then(|count| {
        CALL_BACK.call(thread, args![walker, anchor, skipped, reported(count), batch.start, batch.start + count])
    });
    WALKS.with_borrow_mut(|walks| {
        walks.pop();
        walks.shrink_to_fit();
    });
    result.map(|value| value.object())
}

/// Describes a walk's next frames in `batch`, and gives their number.
fn fill(thread: &mut Thread, mode: i64, anchor: i64, buffer: Local, batch: Range<i32>) -> Throws<i32> {
    let shows_hidden = mode & (SHOWS_HIDDEN | FINDS_CALLER) == SHOWS_HIDDEN;
    let fits = batch.start >= 0 && buffer.get(thread).length() >= Some(batch.end as usize);
    let frames = WALKS.with_borrow_mut(|walks| {
        let frames = walks.get_mut(usize::try_from(anchor - 1).ok().filter(|_| fits)?)?;
        let frames = frames.filter(|frame| shows_hidden || !frame.method().traits().contains(Traits::HIDDEN));
        Some(frames.take(batch.len()).map(|frame| (frame.method(), frame.bci())).collect::<Vec<_>>())
    });
    let Some(frames) = frames else { return throw!(thread, Internal, "doStackWalk: corrupted buffers") };
    if let Some((method, _)) = frames.first().filter(|_| mode & FINDS_CALLER != 0)
        && method.traits().contains(Traits::CALLER_SENSITIVE)
    {
        return throw!(
            thread,
            UnsupportedOperation,
            "StackWalker::getCallerClass called from @CallerSensitive '{method}' method"
        );
    }
    for (index, &frame) in (batch.start as usize..).zip(&frames) {
        thread.scope(|thread| describe(thread, mode, (buffer, index), frame))?;
    }
    Ok(frames.len() as i32)
}

fn describe(
    thread: &mut Thread,
    mode: i64,
    (buffer, index): (Local, usize),
    (method, bci): (MethodRef, Option<Bci>),
) -> Throws<()> {
    let (class, slots) = (mirror(method.holder()), buffer.get(thread).ref_array());
    if let Some(slots) = slots.filter(|slots| slots.accepts(Some(class.get(thread)))) {
        slots.set(index, Some(class.get(thread)));
        return Ok(());
    }
    let info = thread.local_or_null(slots.and_then(|slots| slots.get(index)));
    let info = thread.non_null(info)?;
    if mode & CLASSES_ONLY == 0 {
        BCI.set(info.get(thread), bci.map_or(0, |bci| bci.0.into()));
    }
    if MEMBER_NAME.exists() {
        let member = MEMBER_NAME.load(thread, info);
        let member = thread.non_null(member)?;
        return member_names::set_method(thread, member, method.holder(), method, true);
    }
    let subject = if mode & CLASSES_ONLY != 0 { class } else { member_names::resolved_method_name(thread, method)? };
    CLASS_OR_METHOD.store(thread, info, subject);
    let traits = [(Traits::CALLER_SENSITIVE, member_names::CALLER_SENSITIVE), (Traits::HIDDEN, HIDDEN_MEMBER)];
    let traits: i32 = traits.into_iter().filter(|&(bit, _)| method.traits().contains(bit)).map(|(_, flag)| flag).sum();
    let kind = if method.is_constructor() { member_names::IS_CONSTRUCTOR } else { member_names::IS_METHOD };
    let info = info.get(thread);
    FLAGS.set(info, FLAGS.get(info) & !MEMBER_FLAGS | reflect::method_modifiers(method) | kind | traits);
    Ok(())
}

fn walk_17(
    thread: &mut Thread,
    walker: Local,
    mode: i64,
    skipped: i32,
    size: i32,
    start: i32,
    buffer: Local,
) -> Throws<Option<Local>> {
    walk(thread, (walker, Subject::Current(None)), (mode, skipped), (buffer, start..start + size), |_| size)
}

#[expect(clippy::too_many_arguments, reason = "the JDK's signature")]
fn walk_21(
    thread: &mut Thread,
    walker: Local,
    mode: i64,
    skipped: i32,
    scope: Option<Local>,
    continuation: Option<Local>,
    size: i32,
    start: i32,
    buffer: Local,
) -> Throws<Option<Local>> {
    walk(thread, (walker, Subject::of(scope, continuation)), (mode, skipped), (buffer, start..start + size), |_| size)
}

#[expect(clippy::too_many_arguments, reason = "the JDK's signature")]
fn walk_25(
    thread: &mut Thread,
    walker: Local,
    mode: i32,
    skipped: i32,
    scope: Option<Local>,
    continuation: Option<Local>,
    end: i32,
    start: i32,
    buffer: Local,
) -> Throws<Option<Local>> {
    walk(thread, (walker, Subject::of(scope, continuation)), (mode.into(), skipped), (buffer, start..end), |count| {
        count
    })
}

/// Continues the walk with the frames of `continuation`, the parent of the parked continuation just walked.
fn set_continuation(thread: &mut Thread, _: Local, anchor: i64, _buffer: Local, continuation: Local) -> Throws<()> {
    let frames = parked_frames(thread, continuation);
    WALKS.with_borrow_mut(|walks| walks.get_mut((anchor as usize).wrapping_sub(1)).map(|walk| *walk = frames));
    Ok(())
}

/// Gives the end of the batch.
fn fetch_17(
    thread: &mut Thread,
    _: Local,
    mode: i64,
    anchor: i64,
    size: i32,
    start: i32,
    buffer: Local,
) -> Throws<i32> {
    fill(thread, mode, anchor, buffer, start..start + size).map(|count| start + count)
}

/// Gives the size of the batch.
#[expect(clippy::too_many_arguments, reason = "the JDK's signature")]
fn fetch_25(
    thread: &mut Thread,
    _: Local,
    mode: i32,
    anchor: i64,
    _last_size: i32,
    end: i32,
    start: i32,
    buffer: Local,
) -> Throws<i32> {
    fill(thread, mode.into(), anchor, buffer, start..end)
}

fn method_of(thread: &mut Thread, info: Local) -> Throws<MethodRef> {
    let info = info.get(thread);
    let method = match MEMBER_NAME.exists() {
        true => MEMBER_NAME.get(info).and_then(member_names::target),
        false => CLASS_OR_METHOD.get(info).and_then(member_names::method_of),
    };
    thread.non_null(method)
}

fn expand(thread: &mut Thread, info: Local) -> Throws<()> {
    let method = method_of(thread, info)?;
    for (field, text) in [(&NAME, method.name()), (&TYPE, method.descriptor().0)] {
        if field.get(info.get(thread)).is_none() {
            let text = string::intern_name(thread, text)?;
            field.store(thread, info, text);
        }
    }
    Ok(())
}

fn to_element(thread: &mut Thread, element: Local, info: Local) -> Throws<()> {
    let (method, bci) = (method_of(thread, info)?, Bci(BCI.get(info.get(thread)) as u16));
    stack_traces::describe(thread, element, (method, Some(bci)))
}
