//! The functions of the checked table. There is one body, which the compiler specializes for each declaration.

use super::call::{Arguments, Call, call_plain, handle};
use super::finding::{self, Finding};
use super::site::{Owner, ReturnSlot, SiteCache};
use super::state::State;
use crate::arch::stub::Returned;
use crate::arch::trampolines;
use crate::native::exit::Phase;
use crate::native::jni::declaration::{CType, Declaration, Dispatch, Role};
use crate::native::jni::table::{DECLARATIONS, Table, Watcher, watching_table};
use crate::options::Rule;
use crate::thread::Thread;
use std::ffi::c_void;

pub static CHECKED: Table = watching_table::<Checker>();

struct Checker;

impl Watcher for Checker {
    /// Passes the address of the return address as a sixth integer argument, which no JNI function has.
    #[unsafe(naked)]
    unsafe extern "C" fn entry<const SLOT: usize>() {
        trampolines::return_slot_as_sixth!(specialized::<SLOT>)
    }
}

unsafe extern "C" fn specialized<const SLOT: usize>(
    env: *mut c_void,
    a: u64,
    b: u64,
    c: u64,
    d: u64,
    caller: ReturnSlot,
    real: f64,
) -> Returned {
    let function = const { &DECLARATIONS[SLOT] };
    if const { matches!(DECLARATIONS[SLOT].name.as_bytes(), b"ExceptionCheck") } {
        if let Some(answer) = check_for_exception(env) {
            return Returned { integer: answer.into(), float: 0.0 };
        }
        // SAFETY: C has called this function.
        return unsafe { run_apart::<SLOT>(env, caller) };
    }
    // SAFETY: C has called the function of this slot.
    unsafe {
        match const { matches!(DECLARATIONS[SLOT].role, Role::Call(_)) } {
            true => upcall(env, &[a, b, c, d], SLOT, caller),
            false => run(env, function, [a, b, c, d], real, caller),
        }
    }
}

/// The fast path of `ExceptionCheck`, which correct code calls after nearly every call: see `checked/exception-check`.
/// `None` if the full checks are needed.
#[inline(always)]
fn check_for_exception(env: *mut c_void) -> Option<bool> {
    // SAFETY: it is the current thread's block.
    let thread = unsafe { Thread::current().filter(|handle| handle.address() == env.addr())?.into_thread() };
    let state = (!thread.checker.get().is_null()).then(|| State::of(thread))?;
    (!state.provokes && state.sections.count() == 0 && state.native().frame == thread.jvm_stack.top()).then(|| {
        state.native().unchecked = None;
        thread.check_exception().is_err()
    })
}

#[inline(never)]
unsafe extern "C" fn run_apart<const SLOT: usize>(env: *mut c_void, caller: ReturnSlot) -> Returned {
    // SAFETY: the caller's promise that C has called this function, which takes no arguments.
    unsafe { run(env, const { &DECLARATIONS[SLOT] }, [0; 4], 0.0, caller) }
}

/// The shared body of the many functions that call Java. The wrappers in `native/variadics.c` call it too.
#[inline(never)]
unsafe extern "C" fn upcall(env: *mut c_void, raw: &Arguments, slot: usize, caller: ReturnSlot) -> Returned {
    let function = &DECLARATIONS[slot];
    let Role::Call(dispatch) = function.role else { unreachable!("only calls come here") };
    // The C wrapper has turned `...` into a `va_list`, so the plain function to call is the `V` one in the next slot.
    let unchecked = slot + usize::from(function.parameters.last() == Some(&CType::Variadic));
    // SAFETY: C has called this function, with these arguments.
    let Some(mut call) = (unsafe { begin(env, function, caller) }) else {
        // SAFETY: as above.
        return unsafe { call_plain(env, unchecked, *raw, 0.0) };
    };
    call.check_context(Role::Call(dispatch));
    let had_exception = call.has_exception();
    let returned = match call.state().provokes && call.provoke(function) {
        true => None,
        false => call.call_java(function, dispatch, raw),
    };
    // A constructor's failure shows in the result.
    if dispatch != Dispatch::New && call.tracks_locals {
        call.state().native().unchecked = Some(call.site);
    }
    end(call, function.result, returned, had_exception)
}

pub fn install() {
    route_variadics(upcall);
}

/// Sets the function that the wrappers in `native/variadics.c` forward to. Called before any C runs.
pub fn route_variadics(target: unsafe extern "C" fn(*mut c_void, &Arguments, usize, ReturnSlot) -> Returned) {
    unsafe extern "C" {
        static mut sunda_check_variadic: *const ();
    }
    // SAFETY: no C has run yet, and the function has the type that C declares.
    unsafe { sunda_check_variadic = target as *const () };
}

#[inline(always)]
unsafe fn run(env: *mut c_void, function: &Declaration, raw: Arguments, real: f64, caller: ReturnSlot) -> Returned {
    // SAFETY: C has called this function, with these arguments.
    let Some(mut call) = (unsafe { begin(env, function, caller) }) else {
        // SAFETY: as above.
        let returned = unsafe { call_plain(env, function.slot, raw, real) };
        super::ids::remember(function.result, returned.integer);
        return returned;
    };
    call.check_context(function.role);
    let had_exception = call.has_exception();
    let returned = match call.state().provokes && call.provoke(function) {
        true => None,
        false => perform(&mut call, function, raw, real),
    };
    end(call, function.result, returned, had_exception)
}

/// Starts a checked call, and leaves the native state.
/// `None`, with the state unchanged, for an unchecked call from the JDK.
#[inline(always)]
unsafe fn begin<'t>(env: *mut c_void, function: &Declaration, caller: ReturnSlot) -> Option<Call<'t>> {
    let callee = (function.name, function.slot);
    let handle = match Thread::current() {
        Some(handle) if handle.address() == env.addr() => handle,
        _ => wrong_thread(callee, caller),
    };
    // SAFETY: it is the current thread's block.
    let thread = unsafe { handle.into_thread() };
    let native = State::of(thread).native().start;
    let site = State::of(thread).sites.find(caller, callee, native);
    let is_watched = State::of(thread).native().frame == thread.jvm_stack.top() || is_outside_java(thread);
    let is_jdks = site.owner != Owner::Library && (site.is_in_jdk_agent || !is_watched && is_in_jdk(thread));
    if is_jdks && handle.address() == env.addr() {
        return None;
    }
    thread.leave_native();
    Some(Call::new(thread, site, is_watched && site.owner != Owner::Jdk))
}

/// If the thread has no Java frames, makes its first activation the current one.
#[inline(never)]
fn is_outside_java(thread: &Thread) -> bool {
    let is_outside = thread.frames().next().is_none();
    if is_outside {
        State::of(thread).native().frame = thread.jvm_stack.top();
    }
    is_outside
}

/// Whether the top frame is the JDK's. That does not count once the VM has ended, since a host's exit handlers then run
/// under the frame of `Shutdown.halt0`.
#[inline(never)]
fn is_in_jdk(thread: &Thread) -> bool {
    let is_jdks =
        thread.frames().next().is_some_and(|it| it.method().holder().is_trusted && !it.code.frame.is_embedders);
    is_jdks && Phase::current() != Phase::Ended
}

/// Reports a `JNIEnv` that is not the current thread's. If the rule is allowed, returns the current thread for the call
/// to use. A thread that is not attached has no `JNIEnv`, so then the process ends regardless.
#[cold]
#[inline(never)]
fn wrong_thread(callee: (&'static str, usize), caller: ReturnSlot) -> crate::thread::ThreadHandle {
    let site = SiteCache::new().find(caller, callee, None);
    let function = callee.0;
    finding::with_current_thread(|thread| match thread {
        Some(thread) => {
            let message = format!("{function} was called through the JNIEnv of another thread");
            let native = State::of(thread).native().start;
            SiteCache::new().find(caller, callee, native).report(thread, Rule::WrongThreadEnv, |it| it.saying(message));
            thread.handle()
        }
        None => {
            let message = match super::attachment::former_name() {
                Some(name) => format!("{function} was called after thread \"{name}\" had detached"),
                None => format!("{function} was called on a thread that is not attached"),
            };
            Finding::new(Rule::WrongThreadEnv, site).saying(message).publish();
            finding::stop()
        }
    })
}

/// `None` if the call was skipped.
#[inline(always)]
fn perform(call: &mut Call, function: &Declaration, raw: Arguments, real: f64) -> Option<Returned> {
    let plain = [
        call.check_argument(function, 0, &raw)?,
        call.check_argument(function, 1, &raw)?,
        call.check_argument(function, 2, &raw)?,
        call.check_argument(function, 3, &raw)?,
    ];
    let integer = |integer: u64| Returned { integer, float: 0.0 };
    match function.role {
        Role::Lend(lent) if lent.is_critical() => return call.open_section(function, lent, plain).map(integer),
        Role::Lend(lent) => return call.lend(lent, plain).map(integer),
        Role::Release(lent) => return call.release(function, lent, plain).map(|()| integer(0)),
        Role::Field => call.check_field(function, plain)?,
        Role::Reflect => call.check_reflected(function.parameters[1], plain)?,
        Role::Register => call.check_registrations(plain[1], plain[2] as i32)?,
        Role::Delete(reach) => call.delete(raw[0], handle(plain[0]), reach)?,
        Role::Unlock => call.unlocking(plain[0]),
        Role::FillObjects => call.check_initial_element(plain[1], plain[2]),
        Role::FillBooleans => call.check_boolean_region(plain),
        Role::WrapMemory => call.check_memory(plain[0], plain[1] as i64),
        _ => {}
    }
    let returned = call.forward(function.slot, plain, real);
    let site = call.site;
    let has_succeeded = returned.integer as i32 == 0;
    match function.role {
        Role::PushFrame if has_succeeded && call.tracks_locals => call.state().locals.push(plain[0] as u32, site),
        Role::PopFrame if call.tracks_locals && !call.state().locals.pop(site) => call
            .report(Rule::UnbalancedFrame, |it| {
                it.saying("PopLocalFrame was called with no frame of this call to pop")
            }),
        Role::Reserve if has_succeeded && call.tracks_locals => call.state().locals.reserve(plain[0] as u32),
        Role::Lock if has_succeeded => call.locked(plain[0]),
        Role::ShowMemory => call.note_buffer(returned.integer as usize),
        _ => {}
    }
    Some(returned)
}

#[inline(always)]
fn end(mut call: Call, result: CType, returned: Option<Returned>, had_exception: bool) -> Returned {
    let failure = Returned { integer: if result == CType::Status { -1i64 as u64 } else { 0 }, float: 0.0 };
    let mut returned = returned.unwrap_or(failure);
    match result {
        CType::Local => returned.integer = call.new_local(handle(returned.integer)),
        CType::Global(reach) => returned.integer = call.new_global(handle(returned.integer), reach),
        CType::MethodId | CType::FieldId => call.state().ids.remember(result, returned.integer),
        _ => {}
    }
    if call.has_exception() && !had_exception {
        call.state().raised_by = Some(call.site);
    }
    call.thread.enter_native();
    returned
}
