//! The thread dump that `SIGQUIT` prints, in the shape of HotSpot's.

use super::deadlocks::{self, Locks};
use super::threads::living;
use crate::heap::ObjRef;
use crate::metadata::Traits;
use crate::mirror::thread::{DAEMON, ID, STATUS};
use crate::native::source::{self, Place};
use crate::native::threads::{describe_frame, name_of};
use crate::settings::options;
use crate::thread::{Blocker, Status, Thread};
use std::sync::atomic::Ordering::Acquire;

/// One thread's part, with a gap for the C function that it is in.
struct Entry {
    head: String,
    function: Option<usize>,
    rest: String,
}

/// Every thread's frames and locks, and any deadlock.
pub fn thread_dump(thread: &mut Thread) -> String {
    let (entries, deadlocks) = thread.stop_world(|current, world| {
        let (locks, synchronizers) = (Locks::new(current, world), deadlocks::owned_synchronizers(current, world));
        let entries = living(current, world).map(|(other, object)| {
            let owned = synchronizers.iter().filter(|entry| entry.1 == object).map(|entry| entry.0);
            entry(current, (other, object), &locks, owned)
        });
        let describe = |(waiter, lock, owner)| {
            format!("  {} waits for {}, which is held by {}\n", name(waiter), lock_name(lock), name(owner))
        };
        let deadlocks = deadlocks::deadlocked(current, world, true).into_iter().map(describe);
        (entries.collect::<Vec<_>>(), deadlocks.collect::<String>())
    });
    // A stopped thread may hold the system loader's lock, which finding a symbol takes.
    let threads = thread.blocking(|| entries.into_iter().map(Entry::text).collect::<String>());
    let heading = if deadlocks.is_empty() { "" } else { "Found a Java-level deadlock:\n" };
    format!("Full thread dump Sunda:\n\n{threads}{heading}{deadlocks}")
}

fn entry<'w>(
    current: &'w Thread,
    (other, object): (&Thread, ObjRef<'w>),
    locks: &Locks<'w>,
    synchronizers: impl Iterator<Item = ObjRef<'w>>,
) -> Entry {
    let daemon = if DAEMON.get(object) != 0 { " daemon" } else { "" };
    let mut head = format!(
        "{} #{}{daemon}\n   java.lang.Thread.State: {}\n",
        name(object),
        ID.get(object),
        state(STATUS.get(object))
    );
    let shown = other.frames().filter(|frame| !frame.method().traits().contains(Traits::HIDDEN));
    let mut frames = shown.take(options().max_trace_depth).map(|frame| (frame.method(), frame.bci())).peekable();
    let native = frames.peek().map(|(method, _)| *method).filter(|method| method.is_native());
    let function =
        native.map(|method| method.native_function().load(Acquire)).filter(|&at| at != 0 && other.is_in_native());
    head.extend(frames.next().map(describe_frame));

    let mut rest = String::new();
    if let Some((lock, owner)) = locks.awaited(other, object) {
        let verb = match other.blocked_on(current) {
            Some((_, Blocker::Entering)) => "waiting to lock",
            Some((_, Blocker::Waiting)) => "waiting on",
            None => "parking to wait for",
        };
        let owner = owner.map(|owner| format!(", held by {}", name(owner)));
        rest += &format!("\t- {verb} {}{}\n", lock_name(lock), owner.unwrap_or_default());
    }
    rest.extend(frames.map(describe_frame));
    let held = deadlocks::owned_monitors(current, other).into_iter().rev().chain(synchronizers);
    rest.extend(held.map(|lock| format!("\t- locked {}\n", lock_name(lock))));
    Entry { head, function, rest }
}

impl Entry {
    fn text(self) -> String {
        let place = self.function.and_then(|address| source::locate_inlined(address).pop());
        format!("{}{}{}\n", self.head, place.as_ref().map(function_line).unwrap_or_default(), self.rest)
    }
}

fn function_line(place: &Place) -> String {
    let line = place.line.as_ref().map(|line| format!(" ({line})"));
    format!("\t- in the C function {}{}\n", place.function(), line.unwrap_or_default())
}

/// Quoted, with control characters escaped.
fn name(thread: ObjRef) -> String {
    format!("{:?}", name_of(thread))
}

fn lock_name(lock: ObjRef) -> String {
    let of_class = lock.mirrored().map(|class| format!(" for {class}"));
    format!("<{:#018x}> (a {}{})", lock.address(), lock.class(), of_class.unwrap_or_default())
}

fn state(status: i32) -> &'static str {
    const NAMES: [(Status, &str); 7] = [
        (Status::Blocked, "BLOCKED (on object monitor)"),
        (Status::Waiting, "WAITING (on object monitor)"),
        (Status::TimedWaiting, "TIMED_WAITING (on object monitor)"),
        (Status::Parked, "WAITING (parking)"),
        (Status::TimedParked, "TIMED_WAITING (parking)"),
        (Status::Sleeping, "TIMED_WAITING (sleeping)"),
        (Status::Terminated, "TERMINATED"),
    ];
    NAMES.into_iter().find_map(|(known, name)| (known as i32 == status).then_some(name)).unwrap_or("RUNNABLE")
}
