//! Turns what the VM reports into events.

use super::events::{self, Event, Word, post};
use super::phase::{self, Phase};
use super::thread_records::{self, Key};
use super::{
    allocations, breakpoints, compiled_code, debugger, diversions, heap, modules, redefinition, service, suspension,
};
use crate::metadata::debugging::is_debuggable;
use crate::metadata::{ClassRef, MethodRef, keep_all_stale_ids};
use crate::thread::listener::{Allocation, ClassBytes, Diversion, Listener, MonitorEvent, Probe, Resource, listen};
use crate::thread::{Local, Thread, Value};
use std::ffi::CString;
use std::ops::Range;
use std::sync::Once;

struct Agents;

pub fn install() {
    static INSTALL: Once = Once::new();
    keep_all_stale_ids();
    INSTALL.call_once(|| listen(&Agents));
}

fn is_virtual(thread: &Thread) -> bool {
    matches!(Key::own(thread), Key::Virtual(_))
}

impl Listener for Agents {
    fn thread_started(&self, thread: &mut Thread) {
        if !service::is_current() {
            thread_records::refresh_own(thread);
            let event = if is_virtual(thread) { Event::VirtualThreadStart } else { Event::ThreadStart };
            post(thread, event, &[Word::Jni, Word::Thread]);
        }
    }

    fn thread_ending(&self, thread: &mut Thread) {
        let event = if is_virtual(thread) { Event::VirtualThreadEnd } else { Event::ThreadEnd };
        post(thread, event, &[Word::Jni, Word::Thread]);
        thread_records::forget_own(thread);
    }

    fn thread_switched(&self, thread: &mut Thread) {
        if is_debuggable() || suspension::has_been_used() {
            thread_records::refresh_own(thread);
        }
    }

    fn vm_ending(&self, thread: &mut Thread) {
        phase::announce_death(thread);
    }

    fn dump_requested(&self, thread: &mut Thread) {
        post(thread, Event::DataDumpRequest, &[]);
    }

    fn out_of_memory(&self, thread: &mut Thread, is_of: Resource, message: &str) {
        const THROWS_ERROR: u64 = 1;
        let resource = match is_of {
            Resource::Heap => 2,
            Resource::Threads => 4,
            Resource::Other => 0,
        };
        let message = CString::new(message).unwrap_or_default();
        let arguments =
            [Word::Jni, Word::Bits(THROWS_ERROR | resource), Word::Bits(0), Word::pointer(message.as_ptr())];
        post(thread, Event::ResourceExhausted, &arguments);
    }

    fn class_file(&self, thread: &mut Thread, file: &mut ClassBytes) {
        redefinition::transform(thread, file, redefinition::Occasion::Loading);
    }

    fn class_loaded(&self, thread: &mut Thread, class: ClassRef) {
        breakpoints::watch_new_code(class);
        if class.transformation.is_some() && Phase::current() >= Phase::Start {
            modules::admit_agents(thread, class.module);
        }
        // The first few classes load before they can have mirrors.
        if Phase::current() > Phase::Primordial {
            post(thread, Event::ClassLoad, &[Word::Jni, Word::Thread, Word::Class(class)]);
        }
    }

    fn class_linked(&self, thread: &mut Thread, class: ClassRef) {
        if !class.is_array() {
            post(thread, Event::ClassPrepare, &[Word::Jni, Word::Thread, Word::Class(class)]);
        }
    }

    fn binding_native(&self, thread: &mut Thread, method: MethodRef, function: &mut usize) {
        for recipient in events::recipients(Some(thread), Event::NativeMethodBind) {
            let [old, new] = [Word::Bits(*function as u64), Word::pointer(std::ptr::from_mut(function))];
            recipient.call(thread, &[Word::Jni, Word::Thread, Word::Method(method), old, new]);
        }
    }

    fn compiled(&self, thread: &mut Thread, method: MethodRef, code: Range<usize>) {
        compiled_code::loaded(thread, method, code);
    }

    fn allocated(&self, thread: &mut Thread, object: Local, allocation: Allocation) {
        allocations::post(thread, object, allocation);
    }

    fn monitor(&self, thread: &mut Thread, object: Local, event: MonitorEvent) {
        let (event, detail) = match event {
            MonitorEvent::Contended => (Event::MonitorContendedEnter, 0),
            MonitorEvent::Entered => (Event::MonitorContendedEntered, 0),
            MonitorEvent::Waiting(timeout) => (Event::MonitorWait, timeout.map_or(0, |time| time.as_millis() as u64)),
            MonitorEvent::Waited { has_timed_out } => (Event::MonitorWaited, has_timed_out.into()),
        };
        post(thread, event, &[Word::Jni, Word::Thread, Word::object(object), Word::Bits(detail)]);
    }

    fn collection_starting(&self) {
        for recipient in events::recipients(None, Event::GarbageCollectionStart) {
            recipient.call_as_is(&[]);
        }
    }

    fn collection_finished(&self, current: &Thread) {
        heap::sweep_tags(current);
        compiled_code::find_unloaded();
        for recipient in events::recipients(None, Event::GarbageCollectionFinish) {
            recipient.call_as_is(&[]);
        }
    }

    fn probe(&self, thread: &mut Thread, probe: Probe) -> Option<Diversion> {
        debugger::probe(thread, probe)
    }

    fn native_entered(&self, thread: &mut Thread) {
        debugger::entered(thread);
    }

    fn native_returning(&self, thread: &mut Thread, result: Option<Value>) {
        debugger::returning(thread, result);
    }

    fn exception_arrived(&self, thread: &mut Thread) -> bool {
        debugger::exception_arrived(thread);
        diversions::is_due(thread)
    }

    fn exception_leaving(&self, thread: &mut Thread) -> bool {
        debugger::returning(thread, None);
        diversions::is_due(thread)
    }

    fn exception_caught(&self, thread: &mut Thread, exception: Local) {
        debugger::exception_caught(thread, exception);
    }
}
