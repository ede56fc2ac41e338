//! The natives of `Continuation` and `VirtualThread`. Those that switch stacks are in `interpreter/ops/continuations.rs`.

use super::nothing;
use crate::mirror::virtual_thread::{self, NEXT, ON_WAITING_LIST, SCOPE, TARGET};
use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::listener::{Listener, has_listener};
use crate::thread::{Local, Thread, Throws, throw};

pub const INTRINSICS: &[Group] = intrinsics! {
    "jdk/internal/vm/ContinuationSupport" { leaf "isSupported0" "" => |_: &Thread| Some(true); }
    "jdk/internal/vm/Continuation" {
        native "registerNatives" "" => virtual_thread::prepare;
        native "<init>" "(Ljdk/internal/vm/ContinuationScope;Ljava/lang/Runnable;)V" => construct;
        leaf "pin" "" => pin;
        leaf "unpin" "" => unpin;
        native "unpin" "" => |thread: &mut Thread| -> Throws<()> { throw!(thread, IllegalState, "Not pinned") };
    }
    "java/lang/VirtualThread" {
        native "takeVirtualThreadListToUnblock" "" => take_unblocked;
        leaf "registerNatives" "" => nothing;
        leaf "postPinnedEvent" "" => nothing;
        leaf "notifyJvmtiStart" "" => unless_heard;
        leaf "notifyJvmtiEnd" "" => unless_heard;
        native "notifyJvmtiStart" "" => |thread: &mut Thread| report(thread, |it, thread| it.thread_started(thread));
        native "notifyJvmtiEnd" "" => |thread: &mut Thread| report(thread, |it, thread| it.thread_ending(thread));
        leaf "notifyJvmtiMount" "" => nothing;
        leaf "notifyJvmtiUnmount" "" => nothing;
        leaf "notifyJvmtiHideFrames" "" => nothing;
        leaf "notifyJvmtiDisableSuspend" "" => defer_suspension;
    }
};

/// Reserves the stack in the constructor, so that a failure reaches the program. If the first `run` failed instead, the
/// JDK's scheduler would drop both the error and the thread.
fn construct(thread: &mut Thread, this: Local, scope: Option<Local>, target: Option<Local>) -> Throws<()> {
    SCOPE.store(thread, this, scope);
    TARGET.store(thread, this, target);
    thread.reserve_stack(this)
}

fn defer_suspension(thread: &Thread, is_on: bool) -> Option<()> {
    // With no listener, compiled code leaves these calls out.
    thread.defer_suspension(is_on && has_listener());
    Some(())
}

fn unless_heard(_: &Thread) -> Option<()> {
    (!has_listener()).then_some(())
}

fn report(thread: &mut Thread, event: fn(&dyn Listener, &mut Thread)) -> Throws<()> {
    thread.report(event);
    Ok(())
}

fn pin(thread: &Thread) -> Option<()> {
    thread.pins.update(|pins| pins + 1);
    Some(())
}

fn unpin(thread: &Thread) -> Option<()> {
    let pins = thread.pins.get().checked_sub(1);
    pins.map(|pins| thread.pins.set(pins)).or(thread.mounted().is_none().then_some(()))
}

/// Links the unblocked virtual threads into a list, and returns its head or null. The only caller has finished with the
/// previous list, so a thread whose `ON_WAITING_LIST` flag is set is already in this one.
fn take_unblocked(thread: &mut Thread) -> Throws<Option<Local>> {
    let (mut first, mut last) = (None, None::<Local>);
    thread.take_unblocked(|thread, unblocked| {
        if ON_WAITING_LIST.get(unblocked) == 0 {
            ON_WAITING_LIST.set(unblocked, 1);
            let unblocked = thread.local(unblocked);
            if let Some(previous) = last.replace(unblocked) {
                NEXT.store(thread, previous, unblocked);
            }
            first.get_or_insert(unblocked);
        }
    });
    Ok(first)
}
