//! `java.lang.ref`: the collector's side is in `heap/references.rs`.

use super::nothing;
use crate::heap::ObjRef;
use crate::heap::references::{PENDING, referent};
use crate::metadata::Ref;
use crate::native::intrinsic::{Group, intrinsics};
use crate::settings::options;
use crate::thread::{Local, Thread, Throws, wait_for_pending_references};

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/lang/ref/Reference" {
        leaf "get0" "" => |thread: &Thread, this: Local| Some(referent(this.get(thread))?.load());
        leaf "refersTo0" "" => refers_to;
        leaf "refersTo" "" => refers_to;
        leaf "clear0" "" => clear;
        leaf "hasReferencePendingList" "" => |_: &Thread| Some(!PENDING.load().is_null());
        leaf "getAndClearReferencePendingList" "" => take_pending;
        native "waitForReferencePendingList" "" => wait_for_pending;
    }
    "java/lang/ref/PhantomReference" {
        leaf "refersTo0" "" => refers_to;
        leaf "clear0" "" => clear;
    }
    "java/lang/ref/Finalizer" {
        leaf "isFinalizationEnabled" "" => |_: &Thread| Some(options().finalization);
        leaf "reportComplete" "" => nothing;
    }
};

fn refers_to(thread: &Thread, this: Local, object: Option<Local>) -> Option<bool> {
    Some(referent(this.get(thread))?.load() == ObjRef::encode(object.map(|object| object.get(thread))))
}

fn clear(thread: &Thread, this: Local) -> Option<()> {
    referent(this.get(thread)).map(|slot| slot.store(Ref::NULL))
}

/// Only the reference handler takes from the list, and only a collection adds to it.
fn take_pending(_: &Thread) -> Option<Ref> {
    let list = PENDING.load();
    PENDING.store(Ref::NULL);
    Some(list)
}

fn wait_for_pending(thread: &mut Thread) -> Throws<()> {
    wait_for_pending_references(thread);
    Ok(())
}
