//! An agent's callbacks, each of which is checked as if it were a native method, and what JVMTI gives to an agent.

use super::call::{Call, handle};
use super::ids;
use super::site::{Owner, Site};
use super::state::{Activation, State};
use crate::metadata::{FieldId, MethodId};
use crate::native::boundary::Handle;
use crate::native::jni::declaration::CType;
use crate::options::Rule;
use crate::thread::Thread;

/// Runs `call` in the native state, with a local frame of its own. `function` is the callback that it calls.
/// Each of the `arguments` that is marked as a reference is a plain handle, and is replaced by a ticket.
pub fn run_callback(
    thread: &mut Thread,
    function: usize,
    arguments: impl Iterator<Item = (u64, bool)>,
    call: impl FnOnce(&[u64]),
) {
    thread.enter_native();
    let start = Site::of_function(function);
    thread.leave_native();
    let frame = thread.jvm_stack.top();
    let mut checked = Call::new(thread, start, start.owner != Owner::Jdk);
    let state = checked.state();
    state.activations += 1;
    let (number, outer_sections) = (state.activations, state.sections.count());
    let mut own = Activation { frame, start: Some(start), number, outer_sections, ..Activation::default() };
    // SAFETY: the outer activation is restored below, before `own` goes out of scope.
    let outer = unsafe { state.switch_to(&raw mut own) };
    state.locals.begin_call();
    let track =
        |(bits, is_reference)| if is_reference { local_for_agent(checked.thread, handle(bits)).bits() } else { bits };
    let arguments: Vec<u64> = arguments.map(track).collect();

    checked.thread.enter_native();
    call(&arguments);
    checked.thread.leave_native();

    if checked.state().native().may_hold_resources || checked.state().is_in_critical_section() {
        checked.settle_activation();
    }
    if let Some(pushed) = checked.state().locals.end_call() {
        pushed.report(checked.thread, Rule::UnbalancedFrame, |it| {
            it.saying("the callback returns with a local frame still pushed").labelled("pushed")
        });
    }
    // SAFETY: it was current, and its call is still running.
    unsafe { checked.state().switch_to(outer) };
}

/// What an agent gets for a new local reference: a ticket, if the checker will see the running call return.
pub fn local_for_agent(thread: &Thread, plain: Handle) -> Handle {
    if !super::is_on() || plain == Handle::NULL {
        return plain;
    }
    let state = State::of(thread);
    let Activation { frame, start, .. } = *state.native();
    match start.filter(|start| start.owner != Owner::Jdk && frame == thread.jvm_stack.top()) {
        // SAFETY: a ticket is a valid reference while the checker is on.
        Some(start) => unsafe { Handle::from_bits(state.locals.add_uncounted(plain, start)) },
        None => plain,
    }
}

/// Makes an ID valid in JNI calls, and returns it.
pub fn method_for_agent(id: &'static MethodId) -> &'static MethodId {
    if super::is_on() {
        ids::remember(CType::MethodId, std::ptr::from_ref(id).expose_provenance() as u64);
    }
    id
}

/// As [`method_for_agent`].
pub fn field_for_agent(id: &'static FieldId) -> &'static FieldId {
    if super::is_on() {
        ids::remember(CType::FieldId, std::ptr::from_ref(id).expose_provenance() as u64);
    }
    id
}
