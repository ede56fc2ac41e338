//! Tells a collector's listeners of each collection, on a thread that starts with the first listener.

use super::memory;
use crate::heap::Report;
use crate::mirror::{known_methods, string};
use crate::native::boundary::enter_current;
use crate::native::intrinsic::{Group, intrinsics};
use crate::native::threads;
use crate::settings::options;
use crate::thread::{COLLECTION_OBSERVER, Thread, Throws, args, throw};
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::{SystemTime, UNIX_EPOCH};

pub const INTRINSICS: &[Group] = intrinsics! {
    "com/sun/management/internal/GarbageCollectorExtImpl" { native "setNotificationEnabled" "" => start; }
};

known_methods! {
    "com/sun/management/internal/GarbageCollectorExtImpl" {
        BUILDER = "getGcInfoBuilder" "";
        NOTIFY = "createGCNotification" "";
    }
}

const NAME: &str = "Notification Thread";
/// Listeners that fall this many collections behind miss some.
const BACKLOG: usize = 1024;

/// The bean itself drops a notification that has no listener, so the thread is never stopped.
fn start(thread: &mut Thread) -> Throws<()> {
    let (sender, receiver) = sync_channel(BACKLOG);
    if COLLECTION_OBSERVER.set(sender).is_ok()
        && let Err(error) = threads::with_stack(options().stack_size).spawn(|| serve(receiver))
    {
        return throw!(thread, OutOfMemory, "unable to create the {NAME}: {error}");
    }
    Ok(())
}

fn serve(collections: Receiver<(Report, String)>) {
    if threads::attach_to(threads::Group::System, Some(NAME.into()), true).is_ok() {
        for (report, cause) in collections {
            // A listener's exception ends only that notification.
            enter_current(|thread| notify(thread, &report, &cause).inspect_err(|_| thread.clear_exception()));
        }
    }
}

fn notify(thread: &mut Thread, report: &Report, cause: &str) -> Throws<()> {
    let (collector, name) = memory::collector_of(thread, report)?;
    let builder = BUILDER.call(thread, args![collector])?.object();
    let info = memory::describe_collection(thread, builder, report)?;
    let action = if report.is_full { "end of major GC" } else { "end of minor GC" };
    let (name, action, cause) = (string::new(thread, name)?, string::new(thread, action)?, string::new(thread, cause)?);
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64;
    NOTIFY.call(thread, args![collector, now, name, action, cause, info]).map(drop)
}
