//! A clock that moves only when Rust says so, in place of the VM's own.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};
use sunda::{Object, Vm};

pub fn main() -> sunda::Result<()> {
    let millis = Arc::new(AtomicI64::new(946_684_799_000));
    let (for_system, for_instant) = (millis.clone(), millis.clone());
    let vm = Vm::builder()
        .intrinsic("java.lang.System.currentTimeMillis", move || for_system.load(Relaxed))
        // `java.time` reads the clock through this one, as nanoseconds since a given second.
        .intrinsic("jdk.internal.misc.VM.getNanoTimeAdjustment", move |second: i64| {
            (for_instant.load(Relaxed) - second * 1000).saturating_mul(1_000_000)
        })
        .start()?;
    let now = || vm.call_static::<Object>("java.time.Instant", "now", ())?.call::<String>("toString", ());

    println!("{}", now()?);
    millis.fetch_add(1000, Relaxed);
    println!("{}", now()?);
    assert_eq!(now()?, "2000-01-01T00:00:00Z");
    assert_eq!(vm.new_object("java.util.Date", ())?.call::<i64>("getTime", ())?, 946_684_800_000);
    Ok(())
}
