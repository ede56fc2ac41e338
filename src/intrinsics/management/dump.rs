//! The thread dump that `SIGQUIT` prints, in the shape of HotSpot's.

use super::deadlocks::{self, Locks};
use super::view::{View, is_shown};
use crate::heap::{ObjRef, Root};
use crate::mirror::thread::name_of;
use crate::mirror::thread::{DAEMON, ID};
use crate::mirror::throwable::describe_frame;
use crate::mirror::virtual_thread::VIRTUAL_THREAD;
use crate::source::{self, Place};
use crate::thread::{Status, Thread, World};
use std::sync::atomic::Ordering::Acquire;

/// How many unmounted virtual threads are shown.
const MAX_UNMOUNTED: usize = 100;

/// One thread's part of the dump. The line for its C function, if any, goes between `head` and `rest`.
struct Entry {
    head: String,
    function: Option<usize>,
    rest: String,
}

/// Every thread's frames and locks, and any deadlock.
pub fn thread_dump(thread: &mut Thread) -> String {
    let (entries, omitted, deadlocks) = thread.stop_world(|current, world| {
        let (mut locks, synchronizers) = (Locks::new(current, world), deadlocks::owned_synchronizers(current, world));
        let mut threads: Vec<_> = deadlocks::running(current, world).collect();
        let (shown, unmounted) = (threads.len() + MAX_UNMOUNTED, unmounted(current, world));
        unmounted.iter().for_each(|view| locks.add(view));
        threads.extend(unmounted);
        let entries = threads.iter().take(shown).map(|view| {
            let owned = synchronizers.iter().filter(|entry| entry.1 == view.object).map(|entry| entry.0);
            entry(current, view, &locks, owned)
        });
        let describe = |(waiter, lock, owner)| {
            format!("  {} waits for {}, which is held by {}\n", name(waiter), lock_name(lock), name(owner))
        };
        let deadlocks = deadlocks::deadlocked(&locks, threads.iter(), true).into_iter().map(describe);
        (entries.collect::<Vec<_>>(), threads.len().saturating_sub(shown), deadlocks.collect::<String>())
    });
    // A stopped thread may hold the system loader's lock, which finding a symbol takes.
    let threads = thread.blocking(|| entries.into_iter().map(Entry::text).collect::<String>());
    let omitted = if omitted == 0 { String::new() } else { format!("Virtual threads not shown: {omitted}\n\n") };
    let heading = if deadlocks.is_empty() { "" } else { "Found a Java-level deadlock:\n" };
    format!("Full thread dump Sunda:\n\n{threads}{omitted}{heading}{deadlocks}")
}

/// Those that own a monitor come first, since others may be waiting for them.
fn unmounted<'w>(current: &'w Thread, world: &World) -> Vec<View<'w>> {
    let mut views = Vec::new();
    if let Some(class) = VIRTUAL_THREAD.if_loaded() {
        let view = |object: ObjRef<'w>| object.is_instance_of(class).then(|| View::unmounted(current, object));
        world.for_each_object(current, |object| views.extend(view(object).flatten()));
    }
    views.sort_by_cached_key(|view| (view.owned_monitors().next().is_none(), ID.get(view.object)));
    views
}

fn entry<'w>(
    current: &'w Thread,
    view: &View<'w>,
    locks: &Locks<'w>,
    synchronizers: impl Iterator<Item = ObjRef<'w>>,
) -> Entry {
    let kind = match view.running_on.and_then(|other| other.carrier.get(current)) {
        _ if !VIRTUAL_THREAD.is_instance(view.object) => {
            if DAEMON.get(view.object) != 0 { " daemon" } else { "" }.into()
        }
        Some(carrier) => format!(" virtual, on {}", name(carrier)),
        None => " virtual, unmounted".to_owned(),
    };
    let (name_and_id, state) = (format!("{:?} #{}", name_of(view.object), ID.get(view.object)), state(view.status));
    let mut head = format!("{name_and_id}{kind}\n   java.lang.Thread.State: {state}\n");
    let mut frames = view.trace().peekable();
    let native = frames.peek().map(|(method, _)| *method).filter(|method| method.is_native());
    let is_in_native = view.running_on.is_some_and(Thread::is_in_native);
    let function = native.map(|method| method.native_function().load(Acquire)).filter(|&at| at != 0 && is_in_native);
    head.extend(frames.next().map(describe_frame));

    let mut rest = String::new();
    if let Some((lock, owner)) = locks.awaited(view) {
        let verb = match view.awaited {
            Some(_) if view.status == Status::Blocked as i32 => "waiting to lock",
            Some(_) => "waiting on",
            None => "parking to wait for",
        };
        let owner = owner.map(|owner| format!(", held by {}", name(owner)));
        rest += &format!("\t- {verb} {}{}\n", lock_name(lock), owner.unwrap_or_default());
    }
    let locked = |lock| format!("\t- locked {}\n", lock_name(lock));
    let mut entries = view.entries(is_shown).into_iter().peekable();
    for (place, frame) in frames.enumerate() {
        let own = std::iter::from_fn(|| entries.next_if(|entry| entry.1 == Some(place)));
        rest.extend(own.map(|entry| locked(entry.0)).chain([describe_frame(frame)]));
    }
    rest.extend(entries.map(|entry| entry.0).chain(synchronizers).map(locked));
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

/// Quoted, with control characters escaped. Most virtual threads have only an ID.
fn name(thread: ObjRef) -> String {
    let name = name_of(thread);
    if name.is_empty() { format!("#{}", ID.get(thread)) } else { format!("{name:?}") }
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
