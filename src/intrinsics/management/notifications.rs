//! The thread that tells listeners of collections and of exceeded thresholds. It starts with the first of either.

use super::{memory, thresholds};
use crate::heap::{Report, heap};
use crate::mirror::{known_methods, string};
use crate::native::boundary::enter_current;
use crate::native::intrinsic::{Group, intrinsics};
use crate::native::threads;
use crate::settings::options;
use crate::thread::{COLLECTION_OBSERVER, Thread, Throws, args, throw};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

pub const INTRINSICS: &[Group] = intrinsics! {
    "com/sun/management/internal/GarbageCollectorExtImpl" { native "setNotificationEnabled" "" => report_collections; }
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
/// Large objects and classes fill a pool with no collection, so usage thresholds are also checked this often.
const POLL_INTERVAL: Duration = Duration::from_millis(100);

static REPORTS_COLLECTIONS: AtomicBool = AtomicBool::new(false);

/// The bean itself drops a notification that has no listener, so this is never undone.
fn report_collections(thread: &mut Thread) -> Throws<()> {
    REPORTS_COLLECTIONS.store(true, Relaxed);
    start_thread(thread)
}

pub(super) fn start_thread(thread: &mut Thread) -> Throws<()> {
    let (sender, receiver) = sync_channel(BACKLOG);
    if COLLECTION_OBSERVER.set(sender).is_ok()
        && let Err(error) = threads::with_stack(options().stack_size).spawn(|| serve(receiver))
    {
        return throw!(thread, OutOfMemory, "unable to create the {NAME}: {error}");
    }
    Ok(())
}

fn serve(collections: Receiver<(Report, String)>) {
    if threads::attach_to(threads::Group::System, Some(NAME.into()), true).is_err() {
        return;
    }
    // A listener's exception ends only that notification.
    let run = |task: &dyn Fn(&mut Thread) -> Throws<()>| {
        enter_current(|thread| task(thread).inspect_err(|_| thread.clear_exception()));
    };
    loop {
        match collections.recv_timeout(POLL_INTERVAL) {
            Ok((report, cause)) => {
                run(&|thread| thresholds::check_collection(thread, &report));
                if REPORTS_COLLECTIONS.load(Relaxed) {
                    run(&|thread| notify(thread, &report, &cause));
                }
            }
            Err(_) if thresholds::is_usage_watched() => run(&|thread| thresholds::check_usage(thread, &heap().usage())),
            Err(_) => {}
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
