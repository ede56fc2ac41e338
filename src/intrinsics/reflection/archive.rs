//! The natives of HotSpot's class archive, answering that there is none.

use crate::native::intrinsic::{Group, intrinsics};
use crate::thread::{Local, Thread, Throws, throw};

pub const INTRINSICS: &[Group] = intrinsics! {
    "jdk/internal/misc/CDS" {
        leaf "isDumpingClassList0" "" => |_: &Thread| Some(false);
        leaf "isDumpingArchive0" "" => |_: &Thread| Some(false);
        leaf "isSharingEnabled0" "" => |_: &Thread| Some(false);
        leaf "needsClassInitBarrier0" "" => |_: &Thread| Some(false);
        leaf "getCDSConfigStatus" "" => |_: &Thread| Some(0i32);
        leaf "getRandomSeedForDumping" "" => |_: &Thread| Some(0i64);
        leaf "initializeFromArchive" "" => |_: &Thread| Some(());
        native "dumpClassList" "" => dump;
        native "dumpDynamicArchive" "" => dump;
    }
};

fn dump(thread: &mut Thread, _file: Option<Local>) -> Throws<()> {
    throw!(thread, UnsupportedOperation, "Sunda does not write class archives")
}
