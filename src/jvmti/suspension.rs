//! Suspending and resuming threads. A suspended thread stops at its next safepoint poll, or when it comes back from C.
//!
//! A thread that suspends itself stops before the function returns. A mounted virtual thread holds its carrier up.

use super::boundary::{Context, Input, Out};
use super::error::{self, Error, Outcome, require};
use super::thread_records::{self, Key, RECORDS};
use super::threads::{JavaThread, NamedThread};
use crate::native::boundary::Handle;
use crate::thread::Thread;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static HAS_BEEN_USED: AtomicBool = AtomicBool::new(false);

/// Until this is true, a carrier need not ask whether the virtual thread that it mounts is suspended.
pub fn has_been_used() -> bool {
    HAS_BEEN_USED.load(Relaxed)
}

fn record(thread: &Thread, target: JavaThread, is_suspended: bool) -> Outcome {
    let key = target.alive(thread)?.key(thread);
    let mut records = RECORDS.lock();
    let refusal = if is_suspended { Error::ThreadSuspended } else { Error::ThreadNotSuspended };
    require(records.is_suspended(key) != is_suspended, refusal)?;
    records.by_thread.entry(key).or_default().is_suspended = Some(is_suspended);
    Ok(())
}

fn apply(thread: &mut Thread) -> Outcome {
    // Stopping the world publishes this.
    HAS_BEEN_USED.store(true, Relaxed);
    thread_records::refresh_all(thread);
    thread.wait_while_suspended();
    Ok(())
}

pub fn suspend(cx: &mut Context, target: JavaThread) -> Outcome {
    record(cx.thread, target, true)?;
    apply(cx.thread)
}

pub fn resume(cx: &mut Context, NamedThread(target): NamedThread) -> Outcome {
    record(cx.thread, target, false)?;
    apply(cx.thread)
}

pub fn change_list<const SUSPENDED: bool>(
    cx: &mut Context,
    count: i32,
    list: Input<Handle>,
    results: Out<i32>,
) -> Outcome {
    let change = |&handle: &Handle| record(cx.thread, JavaThread::named(cx.thread, handle)?, SUSPENDED);
    // SAFETY: both arrays have `count` elements.
    unsafe { results.fill(&list.items(count)?.iter().map(change).map(error::code).collect::<Vec<_>>()) };
    apply(cx.thread)
}

pub fn change_all_virtual<const SUSPENDED: bool>(
    cx: &mut Context,
    count: i32,
    except: Option<Input<Handle>>,
) -> Outcome {
    let handles = match &except {
        // SAFETY: the array has `count` elements.
        Some(except) => unsafe { except.items(count) }?,
        None if count == 0 => &[],
        None => return Err(if count < 0 { Error::IllegalArgument } else { Error::NullPointer }),
    };
    let keys = handles.iter().map(|&handle| Ok(JavaThread::named(cx.thread, handle)?.key(cx.thread)));
    let keys = keys.collect::<Outcome<Vec<_>>>()?;
    require(keys.iter().all(|key| matches!(key, Key::Virtual(_))), Error::InvalidThread)?;

    let mut records = RECORDS.lock();
    let unchanged: Vec<_> = keys.into_iter().map(|key| (key, records.is_suspended(key))).collect();
    records.are_virtual_suspended = SUSPENDED;
    for (_, record) in records.by_thread.iter_mut().filter(|(key, _)| matches!(key, Key::Virtual(_))) {
        record.is_suspended = None;
    }
    for (key, is_suspended) in unchanged {
        records.by_thread.entry(key).or_default().is_suspended = Some(is_suspended);
    }
    drop(records);
    apply(cx.thread)
}
