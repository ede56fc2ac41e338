//! Downcalls and upcalls under the checker or an observer.

use crate::arch::image::{Image, Word};
use crate::check::{self, Owner, Site};
use crate::classfile::Type;
use crate::metadata::{Move, Moves};
use crate::native::foreign::stubs::Stub;
use crate::native::foreign::{downcall, upcall, user_frame};
use crate::thread::{FramePointer, Thread, Throws};
use crate::trace::{self, Datum};
use std::cell::Cell;

thread_local! {
    /// The function of the innermost downcall, or 0.
    static CURRENT_DOWNCALL: Cell<usize> = const { Cell::new(0) };
}

/// # Safety
/// As for [`downcall::call`].
pub unsafe fn downcall(thread: &mut Thread, frame: FramePointer, moves: &'static Moves) -> Throws<u64> {
    // SAFETY: the caller's promise. This only reads the argument words, and dereferences none of them.
    let words = || moves.arguments.iter().zip(unsafe { downcall::words(frame, moves) });
    let function = words().find(|(it, _)| it.word == Word::FUNCTION).map_or(0, |(_, bits)| bits as usize);
    if check::is_on() {
        check::foreign::check_descriptor(thread, function, moves);
    }
    let outer = CURRENT_DOWNCALL.replace(function);
    // SAFETY: the caller's promise.
    let call = |thread: &mut Thread| unsafe { downcall::call(thread, frame, moves) };
    let result = match trace::is_on().then(|| user_frame(thread)).flatten().map(|frame| frame.method()) {
        Some(caller) => {
            trace::foreign::downcall(thread, caller, (function, decode_arguments(words()), moves.result), call)
        }
        None => call(thread),
    };
    CURRENT_DOWNCALL.set(outer);
    result
}

/// # Safety
/// As for [`upcall::call`].
#[cold]
pub unsafe fn upcall(thread: &mut Thread, stub: &Stub, image: Image) -> Throws<u64> {
    // SAFETY: the caller's promise, for this and all that follows.
    unsafe {
        let moves = stub.target(thread).map(|target| target.1);
        let Some(moves) = moves.filter(|_| trace::is_on()) else {
            if moves.is_none() && check::is_on() {
                let history = stub.history.lock().clone();
                let site = caller(thread, image.return_address());
                check::foreign::report_closed_stub(thread, site, history.created, history.closed);
                for word in Word::RESULTS {
                    image.set(word, 0);
                }
                return Ok(0);
            }
            return upcall::call(thread, stub, image);
        };
        let site = caller(thread, image.return_address());
        let created = stub.history.lock().created.clone();
        let arguments = decode_arguments(moves.arguments.iter().map(|it| (it, image.get(it.word))));
        let call = trace::Upcall { site, created: created.unwrap_or_default(), arguments };
        trace::foreign::upcall(thread, &call, moves.result, |thread| upcall::call(thread, stub, image))
    }
}

/// The C code that made the upcall. A function that tail-calls the stub leaves no return address, so the start of the
/// downcall's function is used instead.
fn caller(thread: &mut Thread, return_address: usize) -> &'static Site {
    // Go to the native state, since reading debug information is slow and takes the system loader's lock.
    thread.enter_native();
    let site = Site::at(return_address - 1);
    let site = if site.owner == Owner::Host && CURRENT_DOWNCALL.get() != 0 {
        Site::of_function(CURRENT_DOWNCALL.get())
    } else {
        site
    };
    thread.leave_native();
    site
}

fn decode_arguments<'m>(words: impl Iterator<Item = (&'m Move, u64)>) -> Vec<Datum<'static>> {
    let passed = words.filter(|(it, _)| it.word.is_argument());
    passed.map(|(it, bits)| Datum::of_word(if it.ty == Type::Reference { Type::Long } else { it.ty }, bits)).collect()
}
