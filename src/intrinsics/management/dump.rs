//! The thread dump of `SIGQUIT` and `jstack`. It has the shape of HotSpot's, which other tools parse.

use super::deadlocks::{self, Locks, Wait};
use super::view::{View, all_unmounted, is_shown};
use crate::heap::{ObjRef, Root};
use crate::log::clock::{self, Zone};
use crate::mirror::thread::name_of;
use crate::mirror::thread::{DAEMON, ID, PRIORITY};
use crate::mirror::throwable::describe_frame;
use crate::mirror::virtual_thread::VIRTUAL_THREAD;
use crate::source::{self, Place};
use crate::thread::{Status, Thread, World};
use std::sync::atomic::Ordering::{Acquire, Relaxed};
use std::time::{SystemTime, UNIX_EPOCH};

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
    describe_threads(thread, true)
}

/// As [`thread_dump`]. Listing the synchronizers that each thread owns takes a walk of the heap.
pub fn describe_threads(thread: &mut Thread, with_synchronizers: bool) -> String {
    let (entries, omitted, deadlocks) = thread.stop_world(|current, world| {
        let mut locks = Locks::new(current, world);
        let synchronizers =
            if with_synchronizers { deadlocks::owned_synchronizers(current, world) } else { Vec::new() };
        let mut threads: Vec<_> = deadlocks::running(current, world).collect();
        let (shown, unmounted) = (threads.len() + MAX_UNMOUNTED, unmounted(current, world));
        unmounted.iter().for_each(|view| locks.add(view));
        threads.extend(unmounted);
        let entries = threads.iter().take(shown).map(|view| {
            let owned = synchronizers.iter().filter(|entry| entry.1 == view.object).map(|entry| entry.0);
            entry(current, view, &locks, owned)
        });
        let cycles = deadlocks::cycles(&deadlocks::deadlocked(&locks, threads.iter(), true));
        (entries.collect::<Vec<_>>(), threads.len().saturating_sub(shown), describe_deadlocks(&cycles))
    });
    // A stopped thread may hold the system loader's lock, which finding a symbol takes.
    let threads = thread.blocking(|| entries.into_iter().map(Entry::text).collect::<String>());
    let omitted = if omitted == 0 { String::new() } else { format!("Virtual threads not shown: {omitted}\n\n") };
    let now = clock::format(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default(), Zone::Local, c"%F %T");
    format!("{now}\nFull thread dump Sunda:\n\n{threads}{omitted}{deadlocks}")
}

fn describe_deadlocks(cycles: &[Vec<Wait>]) -> String {
    let mut text = String::new();
    for cycle in cycles {
        text += "Found one Java-level deadlock:\n=============================\n";
        for &(waiter, lock, owner) in cycle {
            let (address, class) = (lock.address(), lock.class());
            let wait = if deadlocks::PARK_BLOCKER.get(waiter) == Some(lock) {
                format!("waiting for ownable synchronizer {address:#018x}, (a {class})")
            } else {
                format!("waiting to lock monitor {address:#018x} (object {address:#018x}, a {class})")
            };
            text += &format!("{}:\n  {wait},\n  which is held by {}\n\n", name(waiter), name(owner));
        }
    }
    match cycles.len() {
        0 => text,
        1 => text + "Found 1 deadlock.\n\n",
        count => text + &format!("Found {count} deadlocks.\n\n"),
    }
}

/// Those that own a monitor come first, since others may be waiting for them.
fn unmounted<'w>(current: &'w Thread, world: &World) -> Vec<View<'w>> {
    let mut views = all_unmounted(current, world);
    views.sort_by_cached_key(|view| (view.owned_monitors().next().is_none(), ID.get(view.object)));
    views
}

fn entry<'w>(
    current: &'w Thread,
    view: &View<'w>,
    locks: &Locks<'w>,
    synchronizers: impl Iterator<Item = ObjRef<'w>>,
) -> Entry {
    let (name_and_id, state) = (format!("{:?} #{}", name_of(view.object), ID.get(view.object)), state(view.status));
    let mut head = format!("{name_and_id} {}\n   java.lang.Thread.State: {state}\n", particulars(current, view));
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
            None => "parking to wait for ",
        };
        rest += &format!("\t- {verb} {}\n", lock_name(lock));
        rest.extend(owner.map(|owner| format!("\t- held by {}\n", name(owner))));
    }
    let locked = |lock| format!("\t- locked {}\n", lock_name(lock));
    let mut entries = view.entries(is_shown).into_iter().peekable();
    for (place, frame) in frames.enumerate() {
        let own = std::iter::from_fn(|| entries.next_if(|entry| entry.1 == Some(place)));
        rest.extend(own.map(|entry| locked(entry.0)).chain([describe_frame(frame)]));
    }
    rest.extend(entries.map(|entry| locked(entry.0)));
    let synchronizers: String = synchronizers.map(|lock| format!("\t- {}\n", lock_name(lock))).collect();
    if !synchronizers.is_empty() {
        rest += &format!("\n   Locked ownable synchronizers:\n{synchronizers}");
    }
    Entry { head, function, rest }
}

/// What follows a thread's name and ID. `nid` is the operating system's ID, which `top -H` shows.
fn particulars(current: &Thread, view: &View) -> String {
    if VIRTUAL_THREAD.is_instance(view.object) {
        let carrier = view.running_on.and_then(|other| other.carrier.get(current));
        return carrier.map_or("virtual, unmounted".into(), |carrier| format!("virtual, on {}", name(carrier)));
    }
    let daemon = if DAEMON.get(view.object) != 0 { "daemon " } else { "" };
    let handle = crate::mirror::thread::handle(view.object);
    let (block, system_id) = handle.map_or((0, 0), |handle| (handle.address(), handle.system_id.load(Relaxed)));
    let activity = match view.awaited {
        Some(_) if view.status == Status::Blocked as i32 => "waiting for monitor entry",
        Some(_) => "in Object.wait()",
        None if view.status == Status::Runnable as i32 => "runnable",
        None => "waiting on condition",
    };
    format!("{daemon}prio={} tid={block:#018x} nid={system_id:#x} {activity}", PRIORITY.get(view.object))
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
