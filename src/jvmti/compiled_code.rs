//! The events for compiled code, which profilers use to name addresses.

use super::boundary::{Context, id_of};
use super::capabilities::Capabilities;
use super::error::{Error, Outcome, require};
use super::events::{self, Event, Word};
use super::service::{self, Job};
use crate::heap::Reach;
use crate::metadata::{Compiled, MethodRef};
use crate::mirror::class::{keep_version, mirror};
use crate::thread::Thread;
use parking_lot::Mutex;
use std::ops::Range;

/// The start of each piece of code that an agent has been told of, and its method's ID.
static ANNOUNCED: Mutex<Vec<(usize, u64)>> = Mutex::new(Vec::new());

/// The arguments of `CompiledMethodLoad`. It has no map from addresses to locations.
fn announce(body: MethodRef, code: Range<usize>) -> Vec<u64> {
    let id = std::ptr::from_ref(id_of(body)).expose_provenance() as u64;
    let mut announced = ANNOUNCED.lock();
    if let Err(place) = announced.binary_search(&(code.start, id)) {
        announced.insert(place, (code.start, id));
    }
    vec![id, code.len() as u64, code.start as u64]
}

pub fn loaded(thread: &Thread, body: MethodRef, code: Range<usize>) {
    if Event::CompiledMethodLoad.is_enabled() || Event::CompiledMethodUnload.is_enabled() {
        let mirror = thread.globals.create(Reach::Strong, mirror(body.version().record()).get(thread));
        service::submit(Job {
            event: Event::CompiledMethodLoad,
            env: None,
            arguments: announce(body, code),
            mirror: Some(mirror),
        });
    }
}

/// Called after each collection, which is when code is freed.
pub fn find_unloaded() {
    for (start, id) in ANNOUNCED.lock().extract_if(.., |&mut (start, _)| Compiled::around(start).is_none()) {
        service::submit(Job {
            event: Event::CompiledMethodUnload,
            env: None,
            arguments: vec![id, start as u64],
            mirror: None,
        });
    }
}

pub fn generate_events(cx: &mut Context, number: i32) -> Outcome {
    match Event::numbered(number) {
        Some(Event::CompiledMethodLoad) => {}
        // The interpreter and its stubs are part of Sunda's own binary, where a profiler finds their symbols.
        Some(Event::DynamicCodeGenerated) => return Ok(()),
        _ => return Err(Error::IllegalArgument),
    }
    let env = cx.env;
    require(env.has(Capabilities::GENERATE_COMPILED_METHOD_LOAD_EVENTS), Error::MustPossessCapability)?;
    let mut all = Vec::new();
    Compiled::for_each(|compiled| {
        keep_version(cx.thread, compiled.entry_point.method.version());
        all.push(announce(compiled.entry_point.method, compiled.code.addresses()));
    });
    for arguments in all {
        let arguments: Vec<_> = arguments.into_iter().map(Word::Bits).collect();
        events::post_to(cx.thread, Event::CompiledMethodLoad, |other| other == env, &arguments);
    }
    Ok(())
}
