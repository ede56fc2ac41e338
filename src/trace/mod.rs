//! Shows crossings and JNI calls to an [`Observer`], for `sunda step` and `sunda trace`.
//!
//! - As with the checker, tracing swaps in another JNI table and another call operation, so an untraced run tests no
//!   flag.
//! - C gets plain references. The checker is off.
//! - The observer runs in the Java state and reaches no safepoint.

mod arguments;
mod downcall;
mod entry;
mod foreign;
pub mod watch;

pub use arguments::Datum;
pub use downcall::downcall_handler;
pub use entry::TRACED;

use crate::check::{self, Site};
use crate::metadata::MethodRef;
use crate::native::jni::declaration::Declaration;
use crate::thread::{FramePointer, Thread};
use std::cell::Cell;
use std::sync::OnceLock;

pub trait Observer: Sync {
    /// Whether calls of a method that is written in C are shown. It is asked once.
    fn watches(&self, method: MethodRef) -> bool;
    /// Returns false to hide the rest of this crossing. The method's frame is the current one.
    fn enter(&self, thread: &Thread, crossing: &Crossing) -> bool;
    fn leave(&self, thread: &Thread, crossing: &Crossing, result: Datum);
    /// Returns `None` to hide the rest of this call, or else a text that is passed on to [`Observer::returned`].
    fn call(&self, thread: &Thread, call: &JniCall) -> Option<String>;
    fn returned(&self, thread: &Thread, call: &JniCall, text: String, result: Datum);
    /// Returns false to hide the rest of this upcall. `crossing` is `None` on a thread that C has started.
    fn upcall(&self, thread: &Thread, upcall: &Upcall, crossing: Option<&Crossing>) -> bool;
    fn upcall_returned(&self, thread: &Thread, result: Datum);
}

/// A call from C through an upcall stub.
pub struct Upcall {
    pub site: &'static Site,
    /// The place in Java that made the stub.
    pub created: String,
    pub arguments: Vec<Datum<'static>>,
}

/// A call of a C function, as a `native` method or through a downcall handle, in progress.
pub struct Crossing {
    /// The native method, or the one that has called the handle.
    pub method: MethodRef,
    /// The arguments, if this is a call through a downcall handle.
    pub downcall: Option<Vec<Datum<'static>>>,
    pub frame: FramePointer,
    /// The start of the function.
    pub site: &'static Site,
    /// The JNI function that the C code is calling now, and the call site.
    pub calling: Cell<Option<(&'static str, &'static Site)>>,
    is_shown: Cell<bool>,
    outer: *const Crossing,
}

/// A call of a JNI function, in progress.
pub struct JniCall<'a> {
    pub function: &'static Declaration,
    pub site: &'static Site,
    /// `None` in `JNI_OnLoad`, and on a thread that C has attached.
    pub crossing: Option<&'a Crossing>,
    raw: [u64; 4],
    float_argument: f64,
}

static OBSERVER: OnceLock<&dyn Observer> = OnceLock::new();

thread_local! {
    static INNERMOST: Cell<*const Crossing> = const { Cell::new(std::ptr::null()) };
}

/// Called before the VM starts.
pub fn install(observer: &'static dyn Observer) {
    OBSERVER.get_or_init(|| observer);
    check::route_variadics(entry::variadic);
}

pub fn is_on() -> bool {
    OBSERVER.get().is_some()
}

pub fn watches(method: MethodRef) -> bool {
    OBSERVER.get().is_some_and(|observer| observer.watches(method))
}

fn observer() -> &'static dyn Observer {
    *OBSERVER.get().expect("nothing is traced without an observer")
}

impl Crossing {
    /// Gives `body` the current thread's crossing whose method has this frame.
    pub fn in_frame<T>(frame: FramePointer, body: impl FnOnce(Option<&Crossing>) -> T) -> T {
        // SAFETY: a crossing is in the list only while the call that owns it is on this thread's native stack.
        let mut open = std::iter::successors(unsafe { INNERMOST.get().as_ref() }, |it| unsafe { it.outer.as_ref() });
        body(open.find(|it| it.frame >= frame).filter(|it| it.frame == frame))
    }
}
