//! Threads: finding them, their state, signalling them, and agents' own.

use super::boundary::{Context, Out, reference_parameters};
use super::error::{Error, Outcome, require};
use super::thread_records::{self, Key, RECORDS};
use super::{memory, service};
use crate::heap::ObjRef;
use crate::intrinsics::management::threads::{living, total_time};
use crate::intrinsics::management::view::View;
use crate::mirror::thread::{self, DAEMON, GROUP, ID, INTERRUPTED, NAME, PRIORITY, STATUS, THREAD};
use crate::mirror::virtual_thread::{self, State, VIRTUAL_THREAD};
use crate::mirror::{Object, known_fields, known_methods, string};
use crate::native::boundary::Handle;
use crate::native::threads;
use crate::thread::{Local, Status, Thread, World, args};
use std::ffi::c_void;
use std::sync::atomic::Ordering::Relaxed;

known_fields! { "java/lang/Thread" { CONTEXT_LOADER: Object = "contextClassLoader"; } }
known_methods! {
    "java/lang/Thread" {
        INTERRUPT = "interrupt" "()V";
        VIRTUAL_GROUP = "virtualThreadGroup" "";
    }
}

/// A `jthread`. As a parameter, null stands for the current thread.
#[derive(Clone, Copy)]
pub struct JavaThread(pub Local);

/// A `jthread` that may not be null.
pub struct NamedThread(pub JavaThread);

reference_parameters! {
    JavaThread: |thread, handle| JavaThread::of(thread, handle);
    NamedThread: |thread, handle| JavaThread::named(thread, handle).map(NamedThread);
}

impl JavaThread {
    pub fn of(thread: &Thread, handle: Handle) -> Outcome<JavaThread> {
        match handle {
            Handle::NULL => thread.local_or_null(thread.java_thread()).map(JavaThread).ok_or(Error::InvalidThread),
            _ => JavaThread::named(thread, handle),
        }
    }

    pub fn named(thread: &Thread, handle: Handle) -> Outcome<JavaThread> {
        let object = handle.rooted(thread).filter(|object| THREAD.is_instance(object.get(thread)));
        object.map(JavaThread).ok_or(Error::InvalidThread)
    }

    pub fn key(self, thread: &Thread) -> Key {
        Key::of(self.0.get(thread))
    }

    pub fn is_virtual(self, thread: &Thread) -> bool {
        VIRTUAL_THREAD.is_instance(self.0.get(thread))
    }

    pub fn is_current(self, thread: &Thread) -> bool {
        thread.java_thread() == Some(self.0.get(thread))
    }

    pub fn alive(self, thread: &Thread) -> Outcome<JavaThread> {
        let object = self.0.get(thread);
        let is_alive = match self.is_virtual(thread) {
            true => virtual_thread::status(object).is_some(),
            false => thread::handle(object).is_some(),
        };
        require(is_alive || self.is_current(thread), Error::ThreadNotAlive).map(|()| self)
    }

    /// Runs `body` while this thread's frames and monitors hold still. It must not reach a safepoint.
    pub fn inspect<T>(self, thread: &mut Thread, body: impl FnOnce(&Thread, &View) -> Outcome<T>) -> Outcome<T> {
        if self.is_current(thread) {
            return body(thread, &View::running(thread, thread, self.0.get(thread)));
        }
        if !self.is_virtual(thread) {
            return thread.handshake(|current, handshake| {
                let object = self.0.get(current);
                let block = thread::stop(current, handshake, object).ok_or(Error::ThreadNotAlive)?;
                body(current, &View::platform(current, block, object))
            });
        }
        thread.stop_world(|current, world| {
            body(current, &View::of(current, world, self.0.get(current)).ok_or(Error::ThreadNotAlive)?)
        })
    }

    /// As [`JavaThread::inspect`], for a thread that must be the current one or be suspended.
    pub fn inspect_at_rest<T>(
        self,
        thread: &mut Thread,
        body: impl FnOnce(&Thread, &View) -> Outcome<T>,
    ) -> Outcome<T> {
        self.inspect(thread, |current, view| {
            let is_at_rest = self.is_current(current) || RECORDS.lock().is_suspended(self.key(current));
            require(is_at_rest, Error::ThreadNotSuspended)?;
            body(current, view)
        })
    }
}

/// The platform threads that agents may see, oldest first.
pub fn visible<'w>(current: &'w Thread, world: &'w World) -> Vec<ObjRef<'w>> {
    let threads = living(current, world).filter(|(block, object)| !service::runs_on(block) && STATUS.get(*object) != 0);
    let mut objects: Vec<_> = threads.map(|(_, object)| object).collect();
    objects.sort_by_key(|&object| ID.get(object));
    objects
}

pub fn all(cx: &mut Context, count: Out<i32>, list: Out<*mut Handle>) -> Outcome {
    let threads: Vec<_> = cx
        .thread
        .stop_world(|current, world| visible(current, world).into_iter().map(|it| current.local(it)).collect());
    memory::put_list(count, list, &cx.handles(threads))
}

pub fn current(cx: &mut Context, out: Out<Handle>) -> Outcome {
    out.set(cx.handle(cx.thread.local_or_null(cx.thread.java_thread())))
}

/// The `JVMTI_THREAD_STATE` bits of a thread. `view` is `None` if it is not alive.
pub fn state_bits(current: &Thread, object: ObjRef, view: Option<&View>) -> i32 {
    const SUSPENDED: i32 = 0x10_0000;
    const IS_INTERRUPTED: i32 = 0x20_0000;
    const IN_NATIVE: i32 = 0x40_0000;
    let Some(view) = view else {
        let is_new = match VIRTUAL_THREAD.is_instance(object) {
            true => virtual_thread::is_in_state(object, State::New),
            false => STATUS.get(object) == 0,
        };
        return if is_new { 0 } else { Status::Terminated as i32 };
    };
    let is_suspended =
        RECORDS.lock().is_suspended(Key::of(object)) || view.running_on.is_some_and(Thread::is_suspended);
    let is_in_native = view.running_on.is_some_and(|block| block.is_in_native() && block.handle() != current.handle());
    let flags = [(is_suspended, SUSPENDED), (INTERRUPTED.get(object) != 0, IS_INTERRUPTED), (is_in_native, IN_NATIVE)];
    flags.into_iter().fold(view.status, |bits, (is_set, flag)| if is_set { bits | flag } else { bits })
}

pub fn state(cx: &mut Context, target: JavaThread, out: Out<i32>) -> Outcome {
    let bits = target.inspect(cx.thread, |current, view| Ok(state_bits(current, view.object, Some(view))));
    out.set(bits.unwrap_or_else(|_| state_bits(cx.thread, target.0.get(cx.thread), None)))
}

#[repr(C)]
pub struct ThreadInfo {
    name: *mut u8,
    priority: i32,
    is_daemon: bool,
    group: Handle,
    context_loader: Handle,
}

pub fn info(cx: &mut Context, target: JavaThread, out: Out<ThreadInfo>) -> Outcome {
    let is_virtual = target.is_virtual(cx.thread);
    let group = match is_virtual {
        true if virtual_thread::is_in_state(target.0.get(cx.thread), State::Terminated) => None,
        true => cx.run(|thread| VIRTUAL_GROUP.call(thread, &[]))?.object(),
        false if STATUS.get(target.0.get(cx.thread)) == Status::Terminated as i32 => None,
        false => cx.thread.local_or_null(GROUP.get_ref(target.0.get(cx.thread))),
    };
    let (group, context_loader) = (cx.handle(group), cx.handle(CONTEXT_LOADER.load(cx.thread, target.0)));
    let object = target.0.get(cx.thread);
    out.set(ThreadInfo {
        name: memory::text(&NAME.get(object).map(|name| string::text(name).encode()).unwrap_or_default())?,
        priority: if is_virtual { threads::NORMAL_PRIORITY } else { PRIORITY.get(object) },
        is_daemon: is_virtual || DAEMON.get(object) != 0,
        group,
        context_loader,
    })
}

pub fn stop(cx: &mut Context, NamedThread(target): NamedThread, exception: Local) -> Outcome {
    require(crate::mirror::throwable::THROWABLE.is_instance(exception.get(cx.thread)), Error::InvalidObject)?;
    let send = |current: &Thread, view: &View| {
        view.running_on.ok_or(Error::OpaqueFrame)?.stop_with(exception.get(current));
        Ok(())
    };
    if target.is_virtual(cx.thread) {
        return target.inspect_at_rest(cx.thread, send);
    }
    target.inspect(cx.thread, send)?;
    // As with `Thread.stop`, the thread is also interrupted, so that it comes out of any wait.
    if !target.is_current(cx.thread) {
        thread::interrupt(target.0.get(cx.thread));
    }
    Ok(())
}

pub fn interrupt(cx: &mut Context, NamedThread(target): NamedThread) -> Outcome {
    if target.alive(cx.thread)?.is_virtual(cx.thread) {
        return cx.run(|thread| INTERRUPT.call(thread, args![target.0])).map(drop);
    }
    thread::interrupt(target.0.get(cx.thread));
    Ok(())
}

pub fn run_agent_thread(
    cx: &mut Context,
    NamedThread(target): NamedThread,
    function: usize,
    data: usize,
    priority: i32,
) -> Outcome {
    require(function != 0, Error::NullPointer)?;
    require(!target.is_virtual(cx.thread), Error::UnsupportedOperation)?;
    require((1..=10).contains(&priority), Error::InvalidPriority)?;
    let object = target.0.get(cx.thread);
    require(STATUS.get(object) == 0, Error::InvalidThread)?;
    DAEMON.set(object, 1);
    PRIORITY.set(object, priority);
    let env = cx.env.address();
    // SAFETY: the agent has passed a `jvmtiStartFunction`.
    let function = unsafe { std::mem::transmute::<usize, extern "C" fn(usize, *mut c_void, usize)>(function) };
    cx.run(|thread| {
        threads::start_with(thread, target.0, move |thread, _| {
            thread.shared.is_hidden.store(true, Relaxed);
            thread.enter_native();
            function(env, thread.env(), data);
            thread.leave_native();
        })
    })
}

/// The current thread has storage even before it has a `java.lang.Thread`.
fn storage_key(thread: &Thread, target: Handle) -> Outcome<Key> {
    match target {
        Handle::NULL => Ok(Key::own(thread)),
        _ => JavaThread::named(thread, target)?.alive(thread).map(|target| target.key(thread)),
    }
}

pub fn storage(cx: &mut Context, target: Handle, out: Out<usize>) -> Outcome {
    out.set(thread_records::read_view(cx.env, storage_key(cx.thread, target)?, |view| view.storage).unwrap_or(0))
}

pub fn set_storage(cx: &mut Context, target: Handle, data: usize) -> Outcome {
    thread_records::with_view_of(cx.env, storage_key(cx.thread, target)?, |view| view.storage = data);
    Ok(())
}

pub fn cpu_time(cx: &mut Context, target: JavaThread, out: Out<i64>) -> Outcome {
    require(!target.is_virtual(cx.thread), Error::UnsupportedOperation)?;
    out.set(total_time(thread::handle(target.0.get(cx.thread)).ok_or(Error::ThreadNotAlive)?))
}

pub fn own_cpu_time(_: &'static super::environment::Environment, out: Out<i64>) -> Outcome {
    out.set(total_time(Thread::current().ok_or(Error::UnattachedThread)?))
}
