//! Showing an observer the downcalls and upcalls of `java.lang.foreign`.

use super::{Crossing, Datum, INNERMOST, Upcall, observer};
use crate::check::Site;
use crate::classfile::Type;
use crate::metadata::MethodRef;
use crate::thread::{Thread, Throws};

/// Runs `call`, a downcall from `caller`, and reports its function, arguments and result to the observer.
pub fn downcall(
    thread: &mut Thread,
    caller: MethodRef,
    (function, arguments, result): (usize, Vec<Datum<'static>>, Type),
    call: impl FnOnce(&mut Thread) -> Throws<u64>,
) -> Throws<u64> {
    if !observer().watches(caller) {
        return call(thread);
    }
    thread.enter_native();
    let site = Site::of_function(function);
    thread.leave_native();
    let outer = INNERMOST.get();
    let crossing = Crossing {
        method: caller,
        downcall: Some(arguments),
        frame: thread.jvm_stack.top(),
        site,
        calling: None.into(),
        is_shown: false.into(),
        outer,
    };
    INNERMOST.set(&raw const crossing);
    crossing.is_shown.set(observer().enter(thread, &crossing));
    let outcome = call(thread);
    if crossing.is_shown.get() {
        observer().leave(thread, &crossing, datum(result, &outcome));
    }
    INNERMOST.set(outer);
    outcome
}

pub fn upcall(
    thread: &mut Thread,
    upcall: &Upcall,
    result: Type,
    call: impl FnOnce(&mut Thread) -> Throws<u64>,
) -> Throws<u64> {
    let is_shown = Crossing::in_frame(thread.jvm_stack.top(), |crossing| {
        crossing.is_none_or(|it| it.is_shown.get()) && observer().upcall(thread, upcall, crossing)
    });
    let outcome = call(thread);
    if is_shown {
        observer().upcall_returned(thread, datum(result, &outcome));
    }
    outcome
}

fn datum(ty: Type, outcome: &Throws<u64>) -> Datum<'static> {
    outcome.as_ref().map_or(Datum::Nothing, |&bits| Datum::of_word(ty, bits))
}
