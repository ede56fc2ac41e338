//! One checked call of a JNI function, and the rules on when a function may be called.

use super::finding::Finding;
use super::site::Site;
use super::state::State;
use crate::arch::stub::Returned;
use crate::heap::ObjRef;
use crate::native::boundary::Handle;
use crate::native::jni::declaration::Role;
use crate::native::jni::table::PLAIN;
use crate::options::Rule;
use crate::thread::Thread;
use std::ffi::c_void;

/// The integer registers after the `JNIEnv`. The bits beyond an argument's width are unspecified.
pub type Arguments = [u64; 4];

/// A JNI call or the return of a native method, on a thread that is in the Java state.
pub struct Call<'t> {
    pub thread: &'t mut Thread,
    state: *mut State,
    pub site: &'static Site,
    /// False where the checker cannot see when local references die: in a Rust closure, or in the JDK.
    pub tracks_locals: bool,
}

/// Calls a function of the plain table.
///
/// # Safety
/// `env` is the current thread's, in the native state, and the arguments are those of the function.
#[inline(always)]
pub unsafe fn call_plain(env: *mut c_void, slot: usize, [a, b, c, d]: Arguments, real: f64) -> Returned {
    type Any = unsafe extern "C" fn(*mut c_void, u64, u64, u64, u64, f64) -> Returned;
    // SAFETY: the caller's promise. Every JNI function takes its arguments from these registers, and returns in one of
    // the two of `Returned`. `opaque` hides the address, so that the optimizer does not see two types for one function.
    unsafe { std::mem::transmute::<usize, Any>(crate::arch::opaque(PLAIN[slot].0.addr()))(env, a, b, c, d, real) }
}

impl<'t> Call<'t> {
    #[inline(always)]
    pub fn new(thread: &'t mut Thread, site: &'static Site, tracks_locals: bool) -> Call<'t> {
        Call { state: State::of(thread), thread, site, tracks_locals }
    }

    #[inline(always)]
    pub fn state(&mut self) -> &mut State {
        self.parts().1
    }

    #[inline(always)]
    pub fn parts(&mut self) -> (&Thread, &mut State) {
        // SAFETY: only C code can re-enter the checker, and running C needs `&mut Thread`,
        // which the result keeps borrowed.
        (self.thread, unsafe { &mut *self.state })
    }

    /// The object that a plain handle refers to.
    #[inline(always)]
    pub fn object(&self, plain: u64) -> Option<ObjRef<'_>> {
        handle(plain).get(self.thread)
    }

    /// Calls the plain function, with arguments that have been checked and converted to plain handles.
    #[inline(always)]
    pub fn forward(&mut self, slot: usize, plain: Arguments, real: f64) -> Returned {
        self.thread.enter_native();
        // SAFETY: this is the current thread, in the native state,
        // and the arguments have been checked for this function.
        let returned = unsafe { call_plain(self.thread.env(), slot, plain, real) };
        self.thread.leave_native();
        returned
    }

    #[inline(always)]
    pub fn report(&self, rule: Rule, describe: impl FnOnce(Finding) -> Finding) {
        self.site.report(self.thread, rule, describe);
    }

    /// The start of a message about a value.
    #[cold]
    pub fn given(&self) -> String {
        match self.site.function {
            "" => "the native method returned".into(),
            function => format!("{function} was given"),
        }
    }

    #[inline(always)]
    pub fn has_exception(&self) -> bool {
        self.thread.check_exception().is_err()
    }

    /// Checks that the function may be called now.
    #[inline(always)]
    pub fn check_context(&mut self, role: Role) {
        if !role.is_safe_in_critical_section() && self.state().is_in_critical_section() {
            self.report_in_critical_section(role);
        }
        if role == Role::Examine {
            self.state().native().unchecked = None;
        } else if !role.is_safe_with_exception() && (self.has_exception() || self.state().native().unchecked.is_some())
        {
            self.report_exception(role);
        }
    }

    #[cold]
    #[inline(never)]
    fn report_in_critical_section(&mut self, role: Role) {
        let rule = if matches!(role, Role::Call(_)) { Rule::UpcallInCritical } else { Rule::CallInCritical };
        let function = self.site.function;
        let opened = self.state().sections.innermost();
        self.report(rule, |it| {
            it.saying(format!("{function} was called in a critical section")).after("opened", opened)
        });
    }

    #[cold]
    #[inline(never)]
    fn report_exception(&mut self, role: Role) {
        let function = self.site.function;
        let unchecked = self.state().native().unchecked.take();
        let raised = self.state().raised_by;
        match self.thread.pending_exception() {
            Some(exception) => {
                let rule =
                    if matches!(role, Role::Call(_)) { Rule::UpcallWithException } else { Rule::ExceptionPending };
                self.report(rule, |it| {
                    let exception = crate::mirror::throwable::summary(exception);
                    it.saying(format!("{function} was called with an exception pending: {exception}"))
                        .after("raised", raised)
                });
            }
            None => self.report(Rule::UncheckedException, |it| {
                it.saying(format!("{function} follows a call into Java with no check for an exception"))
                    .after("after", unchecked)
            }),
        }
    }
}

/// The `Handle` for a resolved argument, or for a result of the plain table.
#[inline(always)]
pub fn handle(plain: u64) -> Handle {
    // SAFETY: this module's callers pass only what `Call::resolve` or the plain table has given them.
    unsafe { Handle::from_bits(plain) }
}
