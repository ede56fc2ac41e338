//! Calling a native method under the checker, and the rules on how such a method returns.

use super::arguments::describe;
use super::call::Call;
use super::expected::Expected;
use super::site::{self, Owner, Site};
use super::state::Activation;
use crate::arch::FloatMode;
use crate::arch::stub::{Returned, Source};
use crate::arch::trampolines;
use crate::classfile::Type;
use crate::interpreter::{Answer, Closure};
use crate::metadata::MethodRef;
use crate::metadata::debugging::is_debuggable;
use crate::native::binding;
use crate::native::boundary::Handle;
use crate::native::call::widen;
use crate::native::library::NATIVE_LIBRARIES;
use crate::native::signature::Downcall;
use crate::options::Rule;
use crate::thread::listener::Probes;
use crate::thread::{FramePointer, Local, Register, Thread, Throws, Value};

use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::atomic::{AtomicPtr, AtomicUsize};

/// Whether calls of a method that is written in C are checked.
pub fn watches(method: MethodRef) -> bool {
    super::is_on() && (!method.holder().is_trusted || method.holder().name == NATIVE_LIBRARIES)
}

/// All that a checked call of one method needs.
struct Plan {
    method: MethodRef,
    function: &'static AtomicUsize,
    /// It reads the arguments from an array, not from the frame, since references are replaced with tickets.
    downcall: &'static Downcall,
    /// The register of each argument after the `JNIEnv`. `None` for the class of a static method.
    registers: Box<[Option<Register>]>,
    /// The arguments that are references, each with its index in `registers`.
    references: Box<[(u8, Option<Register>)]>,
    result: Type,
    returned: Expected,
    /// The start of the function that the method was last bound to, whose prototype has been checked.
    start: AtomicPtr<Site>,
}

/// The body of a native method whose calls are checked.
pub fn checked_body(method: MethodRef) -> Closure {
    let body = if is_debuggable() { run_probed } else { run };
    Closure { body, data: std::ptr::from_ref(Plan::of(method)).cast() }
}

#[inline(never)]
unsafe extern "C" fn run(thread: &mut Thread, frame: FramePointer, plan: *const ()) -> Answer {
    // SAFETY: the data is a plan, which is never freed.
    unsafe { &*plan.cast::<Plan>() }.run(thread, frame).ok().into()
}

/// As [`run`], where a debugger may want to hear of calls and returns.
unsafe extern "C" fn run_probed(thread: &mut Thread, frame: FramePointer, plan: *const ()) -> Answer {
    // SAFETY: the two functions have the same contract.
    let run = |thread: &mut Thread| unsafe { run(thread, frame, plan) };
    if thread.probes().is_empty() {
        return run(thread);
    }
    let outcome = thread.scope(|thread| {
        if thread.probes().contains(Probes::ENTRY) {
            thread.report(|listener, thread| listener.native_entered(thread));
        }
        let bits = run(thread).given();
        // SAFETY: the data is a plan, whose method has just returned the bits.
        let result = bits.map(|bits| unsafe { Value::from_register(thread, (*plan.cast::<Plan>()).result, bits) });
        thread.report(|listener, thread| listener.native_returning(thread, result));
        thread.check_exception().map(|()| result.map_or(0, |result| result.to_register(thread)))
    });
    outcome.ok().into()
}

/// Called in place of a native method. It writes its own return address to the word
/// that its `JNIEnv` argument points at.
#[unsafe(naked)]
unsafe extern "C" fn probe() {
    trampolines::store_return_address!()
}

impl Plan {
    fn of(method: MethodRef) -> &'static Plan {
        let parameters = (0..)
            .map(|index| Some(Register::new(index)))
            .zip(method.argument_slots())
            .filter(|(_, ty)| *ty != Type::Void);
        let all: Vec<_> = method.is_static().then_some((None, Type::Reference)).into_iter().chain(parameters).collect();
        let sources = (0..).step_by(8).zip(&all).map(|(offset, &(_, ty))| match ty {
            Type::Float | Type::Double => (ty, Source::Float(offset)),
            _ => (ty, Source::Integer(offset)),
        });
        let result = method.descriptor().result().erased();
        let downcall = Downcall::of_shape((sources.collect(), result));

        // Find the address that native methods return to, which is what a JNI function sees if the method tail-calls
        // it. It is the same for every call of one `Downcall`, which makes its calls from assembly or from `libffi`.
        let mut returns_to = 0usize;
        let mut values = vec![0; all.len()];
        // SAFETY: the probe suits any signature, and writes only to the word.
        unsafe { downcall.call((&raw mut returns_to).cast(), values.as_mut_ptr(), (probe as *const ()).addr()) };
        site::note_downcall_return(returns_to);

        Box::leak(Box::new(Plan {
            method,
            function: method.native_function(),
            downcall,
            registers: all.iter().map(|argument| argument.0).collect(),
            references: (0..=u8::MAX)
                .zip(all)
                .filter_map(|(index, it)| (it.1 == Type::Reference).then_some((index, it.0)))
                .collect(),
            result,
            returned: Expected::default(),
            start: AtomicPtr::default(),
        }))
    }

    #[inline(always)]
    fn run(&self, thread: &mut Thread, frame: FramePointer) -> Throws<u64> {
        // SAFETY: it is null or a site, and those are never freed.
        let start = match unsafe { self.start.load(Acquire).as_ref() } {
            Some(start) if start.address == self.function.load(Acquire) => start,
            _ => self.bind(thread)?,
        };
        let mut call = Call::new(thread, start, start.owner != Owner::Jdk);
        if call.state().provokes {
            call.move_objects();
        }
        // SAFETY: the slot is a root, and a class whose method runs has a mirror.
        let class =
            self.method.is_static().then(|| unsafe { call.thread.local_of(self.method.holder().mirror.load()) });
        let top = call.thread.jvm_stack.top();
        let tracks_locals = call.tracks_locals;
        let state = call.state();
        state.activations += 1;
        let number = state.activations;
        let outer_sections = state.sections.count();
        let mut own = Activation {
            frame: top,
            start: Some(start),
            number,
            unchecked: None,
            outer_sections,
            may_hold_resources: false,
        };
        // SAFETY: the outer activation is restored below, before `own` goes out of scope.
        let outer = unsafe { state.switch_to(&raw mut own) };
        state.locals.begin_call();
        for (value, &register) in state.values.iter_mut().zip(&self.registers) {
            // SAFETY: it is a register of this frame.
            *value = register.map_or(0, |register| unsafe { frame.get(register) });
        }
        for &(index, register) in &self.references {
            // SAFETY: such a register is a root until the call returns.
            let plain =
                Handle::of_local(register.map_or(class, |register| unsafe { Local::in_slot(frame.slot(register)) }));
            let is_tracked = plain != Handle::NULL && tracks_locals;
            state.values[usize::from(index)] =
                if is_tracked { state.locals.add_uncounted(plain, start) } else { plain.bits() };
        }
        let values = state.values.as_mut_ptr();

        crate::arch::stop_cpp_exceptions();
        call.thread.enter_native();
        // SAFETY: the call is for this method's signature. The library promises that its function has the same one.
        let returned = unsafe { self.downcall.call(call.thread.env(), values, start.address) };
        call.thread.leave_native();

        if FloatMode::enter() != FloatMode::STANDARD {
            start.report(call.thread, Rule::FloatMode, |it| {
                it.saying("the native method returns with the floating-point mode changed")
            });
        }
        let state = call.state();
        if state.native().may_hold_resources || state.is_in_critical_section() || state.provokes {
            call.settle_activation();
        }
        let result = call.thread.check_exception().map(|()| self.check_result(&mut call, returned));
        if let Some(pushed) = call.state().locals.end_call() {
            pushed.report(call.thread, Rule::UnbalancedFrame, |it| {
                it.saying("the native method returns with a local frame still pushed").labelled("pushed")
            });
        }
        // SAFETY: it was current, and its call is still running.
        unsafe { call.state().switch_to(outer) };
        result
    }

    #[cold]
    #[inline(never)]
    fn bind(&self, thread: &mut Thread) -> Throws<&'static Site> {
        let function = binding::bind(thread, self.method)?;
        // Go to the native state, since reading debug information is slow and takes the system loader's lock.
        thread.enter_native();
        let start = Site::of_native(function, std::ptr::from_ref(self).addr());
        let disagreement = super::signature::compare(self.method, start);
        thread.leave_native();
        if let Some((rule, message)) = disagreement {
            start.report(thread, rule, |it| it.saying(message));
        }
        self.start.store(std::ptr::from_ref(start).cast_mut(), Release);
        Ok(start)
    }

    /// Gives the result as a register holds it.
    #[inline(always)]
    fn check_result(&self, call: &mut Call, returned: Returned) -> u64 {
        match self.result {
            Type::Void => 0,
            Type::Int => (returned.integer as u32).into(),
            Type::Reference => self.check_object(call, returned.integer),
            ty @ (Type::Float | Type::Double) => widen(ty, returned.float.to_bits()),
            ty => {
                if ty == Type::Boolean {
                    call.check_range(ty, (returned.integer as u8).into());
                }
                widen(ty, returned.integer)
            }
        }
    }

    #[inline(always)]
    fn check_object(&self, call: &mut Call, bits: u64) -> u64 {
        let Some(object) = call.resolve(bits).and_then(|plain| plain.get(call.thread)) else { return 0 };
        let declared = || self.method.descriptor().result();
        if !self.returned.accepts(object, || (declared(), self.method.holder())) {
            call.report(Rule::WrongReturnType, |it| {
                let message = format!("{} {}, where it declares {}", call.given(), describe(object), declared());
                it.saying(message).after("created", super::references::Ticket::of(bits).and_then(|it| it.site()))
            });
        }
        object.compressed().0.into()
    }
}

impl Call<'_> {
    #[inline(never)]
    pub(super) fn settle_activation(&mut self) {
        if self.state().is_in_critical_section() {
            self.abandon_sections("the native method returns");
        }
        self.check_committed();
        self.check_holds();
        let state = self.state();
        let number = state.native().number;
        state.ledger.end_activation(number);
        if state.provokes {
            self.move_objects();
        }
    }
}
