//! A call from C through an upcall stub. The arguments go straight from the saved registers
//! and stack (the [`Image`]) to the frame.

use super::stubs::Stub;
use crate::arch::image::{Image, Receiver, Word};
use crate::interpreter::Call;
use crate::metadata::debugging::is_debuggable;
use crate::metadata::{Moves, Traits};
use crate::method_area::member_names;
use crate::mirror::{known_methods, throwable};
use crate::native::call::widen;
use crate::native::threads::{self, AttachError};
use crate::native::{boundary, exit, hooks};
use crate::thread::bridge::Switch;
use crate::thread::call_in::Finisher;
use crate::thread::{FramePointer, Thread, ThreadHandle, Thrown, Throws, args};
use std::ffi::c_void;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

known_methods! { "java/lang/invoke/MethodHandle" { CUSTOMIZE = "customize" "()V"; } }

/// After this many calls the JDK is asked to customize the handle: to give it a `LambdaForm` of its own, in which it is
/// a constant that the compiler can inline through. See the benchmark `foreign/upcall-qsort`.
const CUSTOMIZE_THRESHOLD: u64 = 100;

pub struct Upcalls;

impl Receiver for Upcalls {
    unsafe extern "C" fn receive(image: Image, number: u32) {
        let stub = Stub::numbered(number as usize);
        let handle = Thread::current().unwrap_or_else(attach);
        // SAFETY: it is the current thread, which is seen to be in the native state. The image is of the stub's call.
        unsafe {
            if !handle.into_thread().is_in_native() {
                (hooks::crash().fatal_error)(
                    "an upcall came from a function that was linked as critical, or from a signal handler",
                );
            }
            boundary::enter::<true, ()>(handle.address() as *mut c_void, |thread| {
                if thread.allows_fast_upcalls() || !is_debuggable() && watch_for_end(Ending::ForbidFastUpcalls) {
                    thread.allow_fast_upcalls();
                }
                let is_warmed_up = stub.is_warmed_up.load(Relaxed);
                let outcome =
                    if is_warmed_up { call(thread, stub, image) } else { call_slowly(thread, number as usize, image) };
                outcome.map(drop).map_err(|thrown| end_vm(thread, thrown))
            });
        }
    }
}

impl Finisher for Upcalls {
    unsafe extern "C" fn finish(
        thread: &mut Thread,
        entry: FramePointer,
        switch: Switch,
        frame: FramePointer,
        value: u64,
    ) -> u64 {
        // SAFETY: the caller's promise.
        let outcome =
            thread.scope(|thread| unsafe { Call::finish_after_switch(thread, entry, (switch, frame, value)) });
        outcome.unwrap_or_else(|thrown| end_vm(thread, thrown))
    }
}

/// The clean-up that a thread which has made upcalls needs when it exits. `Detach` includes the other.
#[derive(Clone, Copy)]
enum Ending {
    ForbidFastUpcalls = 1,
    Detach = 2,
}

/// Arranges for `ending` to be done when the current thread exits, by the destructor of a pthread key. False if the
/// system refuses.
#[cold]
fn watch_for_end(ending: Ending) -> bool {
    extern "C" fn end(ending: *mut c_void) {
        if let Some(handle) = Thread::current() {
            // SAFETY: it is the current thread.
            unsafe { handle.into_thread() }.forbid_fast_upcalls();
        }
        if ending.addr() == Ending::Detach as usize {
            threads::detach();
        }
    }
    static KEY: LazyLock<Option<libc::pthread_key_t>> = LazyLock::new(|| {
        let mut key = 0;
        // SAFETY: `key` is writable.
        (unsafe { libc::pthread_key_create(&raw mut key, Some(end)) } == 0).then_some(key)
    });
    // SAFETY: the key is valid, and its value is never read through.
    KEY.is_some_and(|key| unsafe {
        let most = libc::pthread_getspecific(key).addr().max(ending as usize);
        libc::pthread_setspecific(key, std::ptr::without_provenance(most)) == 0
    })
}

/// Attaches the current thread as a daemon, until it exits.
#[cold]
fn attach() -> ThreadHandle {
    let handle = threads::attach(None, true).unwrap_or_else(|error| {
        if let AttachError::NotRunning = error {
            // The process is most likely exiting already. Give it time to do so with its own status.
            std::thread::sleep(Duration::from_secs(5));
        }
        exit::abort(&format!("Sunda cannot attach a thread for an upcall: {error}\n"))
    });
    watch_for_end(Ending::Detach);
    handle
}

/// An upcall through a stub that is not warmed up or is closed, or while the checker or the tracer is on. It counts the
/// calls, and at the threshold customizes the handle and opens the fast path.
///
/// # Safety
/// As for [`call`].
#[cold]
unsafe fn call_slowly(thread: &mut Thread, number: usize, image: Image) -> Throws<u64> {
    let stub = Stub::numbered(number);
    let calls = stub.calls.fetch_add(1, Relaxed) + 1;
    let handle =
        thread.local_or_null(stub.target(thread).filter(|_| calls == CUSTOMIZE_THRESHOLD).map(|target| target.0));
    match handle.map(|handle| CUSTOMIZE.call(thread, args![handle])) {
        Some(Ok(_)) if !super::is_watched() => stub.open_fast_path(thread, number),
        // Customizing is only an optimization, so running out of memory or stack in it is ignored.
        Some(Err(_)) => thread.clear_exception(),
        _ => {}
    }
    stub.is_warmed_up.store(calls >= CUSTOMIZE_THRESHOLD && !super::is_watched(), Relaxed);
    // SAFETY: the caller's promise.
    unsafe {
        if super::is_watched() { (hooks::watch().upcall)(thread, stub, image) } else { call(thread, stub, image) }
    }
}

/// Makes the upcall. If it has a single result, returns that as a register holds it.
///
/// # Safety
/// `image` is of the call that C is making through `stub`.
#[inline(always)]
pub unsafe fn call(thread: &mut Thread, stub: &Stub, image: Image) -> Throws<u64> {
    let Some((handle, moves)) = stub.target(thread) else {
        (hooks::crash().fatal_error)("an upcall came through a stub whose arena is closed")
    };
    let entry = member_names::entry(handle);
    // The raw reference stays valid until it is pushed: `Call::new` reaches no safepoint unless it throws.
    let handle = handle.compressed();
    let mut buffer = [0u64; 4];
    let Moves { arguments, results, .. } = moves;
    let mut call = thread.non_null(entry).and_then(|method| Call::new(thread, method))?;
    // SAFETY: the entry takes its handle and then what the moves are for. Two results fit in the buffer.
    unsafe {
        image.set(Word::RESULT_BUFFER, buffer.as_mut_ptr().expose_provenance() as u64);
        call.push(handle.0.into(), 1);
        for argument in arguments {
            let bits = image.get(argument.word);
            if argument.ty.slots() == 2 { call.push(bits, 2) } else { call.push(widen(argument.ty, bits), 1) }
        }
        let result = call.run(thread)?;
        match **results {
            [(word, _)] => image.set(word, result),
            _ => {
                for &(word, offset) in results {
                    image.set(word, buffer.as_ptr().byte_add(offset).read_volatile());
                }
            }
        }
        Ok(result)
    }
}

/// Ends the VM for an exception that escaped from an upcall. The JDK normally does that itself, so this is reached when
/// it lacked the stack or the memory. Hence it runs no Java.
#[cold]
fn end_vm(thread: &mut Thread, thrown: Thrown) -> ! {
    const MAX_FRAMES: usize = 64;
    let summary = throwable::summary(thread.catch(thrown).get(thread));
    let shown = thread.frames().filter(|frame| !frame.method().traits().contains(Traits::HIDDEN));
    let frames: String = shown.take(MAX_FRAMES).map(|it| throwable::describe_frame((it.method(), it.bci()))).collect();
    exit::print(true, &format!("{summary}\n{frames}An exception has escaped from an upcall, which ends the VM.\n"));
    exit::halt(thread, 1)
}
