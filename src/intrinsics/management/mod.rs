//! `java.lang.management` and `com.sun.management`, and the diagnostics that tools share with them.
//!
//! The natives of libmanagement and libmanagement_ext only pass each call on to a table that the VM gives them. Sunda
//! replaces those natives with intrinsics, so a call reaches the table only if Sunda does not implement it.

pub mod agent;
mod allocation;
pub mod commands;
mod deadlocks;
pub mod dump;
pub mod flags;
pub mod histogram;
pub mod hprof;
mod memory;
mod notifications;
pub mod perf_data;
mod snapshot;
pub mod threads;
mod thresholds;
pub mod view;

use super::Export;
use super::runtime::Unused;
use crate::log::{self, Topic};
use crate::metadata::Arena;
use crate::native::boundary::{CPointer, Function, scoped};
use crate::native::intrinsic::{Group, intrinsics};
use crate::settings::{jdk, started};
use crate::thread::{Thread, Throws, throw};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{SystemTime, UNIX_EPOCH};

pub const INTRINSICS: &[&[Group]] = &[
    RUNTIME,
    allocation::INTRINSICS,
    commands::INTRINSICS,
    deadlocks::INTRINSICS,
    flags::INTRINSICS,
    hprof::INTRINSICS,
    memory::INTRINSICS,
    notifications::INTRINSICS,
    perf_data::INTRINSICS,
    snapshot::INTRINSICS,
    threads::INTRINSICS,
    thresholds::INTRINSICS,
];
pub const EXPORTS: &[&[Export]] = &[&[("JVM_GetManagement", Function(table as *const ()))], perf_data::EXPORTS];

pub const VM_NAME: &str = "Sunda 64-Bit VM";

const RUNTIME: &[Group] = intrinsics! {
    "sun/management/VMManagementImpl" {
        leaf "getTotalClassCount" "" => |_: &Thread| Some(Arena::statistics().classes_loaded as i64);
        leaf "getUnloadedClassCount" "" => |_: &Thread| Some(Arena::statistics().classes_unloaded as i64);
        leaf "getVerboseClass" "" => |_: &Thread| Some(log::is_on(Topic::ClassLoad));
        leaf "getVerboseGC" "" => |_: &Thread| Some(log::is_on(Topic::Gc));
        leaf "getProcessId" "" => |_: &Thread| Some(std::process::id() as i32);
        leaf "getUptime0" "" => |_: &Thread| Some(started().elapsed().as_millis() as i64);
        leaf "getStartupTime" "" => start_time;
        leaf "getTotalCompileTime" "" => compile_time;
    }
    "sun/management/ClassLoadingImpl" {
        native "setVerboseClass" "" => |_: &mut Thread, is_on: bool| set_verbose(&[Topic::ClassLoad, Topic::ClassUnload], is_on);
    }
    "sun/management/MemoryImpl" {
        native "setVerboseGC" "" => |_: &mut Thread, _: Unused, is_on: bool| set_verbose(&[Topic::Gc], is_on);
    }
};

fn set_verbose(topics: &[Topic], is_on: bool) -> Throws<()> {
    log::set_verbose(topics, is_on);
    Ok(())
}

pub fn vm_version() -> String {
    format!("{}-sunda-{}", jdk().version, env!("CARGO_PKG_VERSION"))
}

/// In milliseconds.
fn compile_time(_: &Thread) -> Option<i64> {
    #[cfg(feature = "compiler")]
    return Some(crate::compiler::total_time().as_millis() as i64);
    #[cfg(not(feature = "compiler"))]
    Some(0)
}

fn start_time(_: &Thread) -> Option<i64> {
    Some((SystemTime::now() - started().elapsed()).duration_since(UNIX_EPOCH).unwrap_or_default().as_millis() as i64)
}

/// The version that the libraries asked for. The slots that Sunda fills are alike in all.
static VERSION: AtomicI32 = AtomicI32::new(0);

static TABLE: [Function; 48] = {
    let mut table = [scoped(&not_built); 48];
    table[2] = scoped(&|_: &mut Thread| Ok(VERSION.load(Relaxed)));
    table[3] = scoped(&optional_support);
    table
};

extern "C" fn table(version: i32) -> *const Function {
    VERSION.store(version, Relaxed);
    TABLE.as_ptr()
}

fn not_built(thread: &mut Thread) -> Throws<i64> {
    let native = thread.frames().next().map(|frame| format!("{}.{}", frame.method().holder(), frame.method().name()));
    throw!(thread, UnsupportedOperation, "Sunda does not implement {}", native.as_deref().unwrap_or("this call"))
}

fn optional_support(_: &mut Thread, bits: CPointer<u32>) -> Throws<i32> {
    // From the lowest: thresholds, compilation time, contention times, the CPU time of this thread and of others, owned
    // monitors, owned synchronizers, allocated bytes, and diagnostic commands.
    const ALL: u32 = (1 << 9) - 1;
    // SAFETY: libmanagement passes a struct of 32 bit-fields.
    unsafe { bits.get().write(ALL) };
    Ok(0)
}
