//! The events for allocated objects.

use super::environment::Environment;
use super::error::{Error, Outcome};
use super::events::{self, Event, Word};
use crate::thread::listener::Allocation;
use crate::thread::{Local, Thread, sampling};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

static INTERVAL: AtomicUsize = AtomicUsize::new(512 << 10);

pub fn set_interval(_: &'static Environment, bytes: i32) -> Outcome {
    INTERVAL.store(bytes.try_into().or(Err(Error::IllegalArgument))?, Relaxed);
    follow_events();
    Ok(())
}

/// Turns sampling on or off, as the events are.
pub fn follow_events() {
    sampling::set_interval(Event::SampledObjectAlloc.is_enabled().then(|| INTERVAL.load(Relaxed)));
}

pub fn post(thread: &mut Thread, object: Local, allocation: Allocation) {
    let event = match allocation {
        Allocation::Reflective => Event::VmObjectAlloc,
        Allocation::Sampled => Event::SampledObjectAlloc,
    };
    let (class, bytes) = (Word::Class(object.class(thread)), Word::Bits(object.get(thread).bytes() as u64));
    events::post(thread, event, &[Word::Jni, Word::Thread, Word::object(object), class, bytes]);
}
