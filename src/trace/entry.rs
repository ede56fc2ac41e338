//! The functions of the traced table, which all share one body.

use super::{Crossing, JniCall, observer};
use crate::arch::stub::Returned;
use crate::arch::trampolines;
use crate::check::{Owner, ReturnSlot, SiteCache, call_plain};
use crate::native::exit::Phase;
use crate::native::jni::declaration::CType;
use crate::native::jni::table::{DECLARATIONS, Table, Watcher, watching_table};
use crate::thread::Thread;
use std::cell::RefCell;
use std::ffi::c_void;

thread_local! {
    static SITES: RefCell<SiteCache> = RefCell::new(SiteCache::new());
}

pub static TRACED: Table = watching_table::<TracingWatcher>();

struct TracingWatcher;

impl Watcher for TracingWatcher {
    /// The trampoline passes the return address's slot and the table index in the sixth integer and second
    /// floating-point argument registers, which no JNI function uses.
    #[unsafe(naked)]
    unsafe extern "C" fn entry<const SLOT: usize>() {
        trampolines::return_slot_as_sixth!(number = SLOT, fixed)
    }
}

unsafe extern "C" fn fixed(
    env: *mut c_void,
    a: u64,
    b: u64,
    c: u64,
    d: u64,
    caller: ReturnSlot,
    float_argument: f64,
    slot: f64,
) -> Returned {
    // SAFETY: C has called the function of this slot.
    unsafe { run(env, slot.to_bits() as usize, [a, b, c, d], float_argument, caller) }
}

/// `native/variadics.c` comes here, with a `va_list` as the last argument.
pub(super) unsafe extern "C" fn variadic(
    env: *mut c_void,
    raw: &[u64; 4],
    slot: usize,
    caller: ReturnSlot,
) -> Returned {
    // SAFETY: C has called the function of this slot.
    unsafe { run(env, slot, *raw, 0.0, caller) }
}

unsafe fn run(env: *mut c_void, slot: usize, raw: [u64; 4], float_argument: f64, caller: ReturnSlot) -> Returned {
    let function = &DECLARATIONS[slot];
    // A variadic function arrives with a `va_list`, so call its `...V` form, which is the next in the table.
    let plain = slot + usize::from(function.parameters.last() == Some(&CType::Variadic));
    // SAFETY: C has called this function, with these arguments.
    let forward = || unsafe { call_plain(env, plain, raw, float_argument) };
    let Some(handle) =
        Thread::current().filter(|handle| handle.address() == env.addr() && Phase::current() != Phase::Ended)
    else {
        return forward();
    };
    // SAFETY: it is the current thread's block. The plain function borrows it too, so each use here is a new borrow.
    let thread = || unsafe { handle.into_thread() };
    Crossing::in_frame(thread().jvm_stack.top(), |crossing| {
        if crossing.is_some_and(|crossing| !crossing.is_shown.get()) {
            return forward();
        }
        let site = SITES.with_borrow_mut(|sites| sites.find(caller, (function.name, slot), None));
        let site = match (site.owner, crossing) {
            // The native function tail-called JNI, so it left no return address of its own.
            (Owner::Host, Some(crossing)) => crossing.site,
            (Owner::Host | Owner::Jdk, None) => return forward(),
            _ => site,
        };
        let call = JniCall { function, site, crossing, raw, float_argument };
        if let Some(crossing) = crossing {
            crossing.calling.set(Some((function.name, site)));
        }
        let text = in_java(thread(), |thread| observer().call(thread, &call));
        let returned = forward();
        if let Some(crossing) = crossing {
            crossing.calling.set(None);
        }
        if let Some(text) = text {
            in_java(thread(), |thread| observer().returned(thread, &call, text, call.result(thread, &returned)));
        }
        returned
    })
}

fn in_java<T>(thread: &mut Thread, body: impl FnOnce(&Thread) -> T) -> T {
    thread.leave_native();
    let result = body(thread);
    thread.enter_native();
    result
}
