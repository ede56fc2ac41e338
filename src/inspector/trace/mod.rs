//! `sunda trace`: which crossings and JNI calls are shown, and where.

mod copying;
mod events;
mod summary;

pub use summary::Rank;

use super::{Output, is_of_jdk, text};
use crate::check::Site;
use crate::classfile::Type;
use crate::metadata::MethodRef;
use crate::method_area::near_miss;
use crate::native::jni::declaration::Role;
use crate::source;
use crate::thread::Thread;
use crate::trace::{self, Crossing, Datum, JniCall, Observer, Upcall};
use events::Events;
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::cell::Cell;
use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use summary::Summary;

/// Each list holds substrings to match against names. An empty list matches everything.
pub struct Filter {
    pub libraries: Vec<String>,
    pub methods: Vec<String>,
    pub includes_jdk: bool,
}

pub struct Outputs {
    pub lines: Option<Output>,
    pub summary: Option<(Output, Rank)>,
    pub perfetto: Option<Output>,
}

struct Tracer {
    filter: Filter,
    lines: Option<Mutex<Output>>,
    events: Option<Mutex<Events>>,
    summary: Option<Mutex<Summary>>,
    /// Whether a site passes the filter on libraries, by its address.
    libraries: Mutex<FxHashMap<usize, bool>>,
    /// The methods and the libraries that have been filtered out.
    filtered_out: Mutex<BTreeSet<String>>,
    has_shown: AtomicBool,
}

static TRACER: OnceLock<Tracer> = OnceLock::new();

thread_local! {
    /// The nesting depth of this thread's open calls, for indentation.
    static DEPTH: Cell<usize> = const { Cell::new(0) };
}

pub fn install(filter: Filter, outputs: Outputs) {
    trace::install(TRACER.get_or_init(|| Tracer {
        filter,
        lines: outputs.lines.map(Mutex::new),
        events: outputs.perfetto.map(|out| Events::new(out).into()),
        summary: outputs.summary.map(|(out, rank)| Summary::new(out, rank).into()),
        libraries: Mutex::default(),
        filtered_out: Mutex::default(),
        has_shown: false.into(),
    }));
}

/// Completes the outputs. Returns a note for the user, if there is one, or an error message. `status` is the program's
/// exit status.
pub fn finish(status: i32) -> Result<Option<String>, String> {
    let Some(tracer) = TRACER.get() else { return Ok(None) };
    let is_empty = !tracer.has_shown.load(Relaxed);
    // A program that failed before there was anything to trace, or never started, leaves the files as they were.
    if !is_empty || status == 0 {
        let summary = tracer.summary.as_ref().map(|summary| summary.lock().finish());
        let events = tracer.events.as_ref().map(|events| events.lock().finish());
        let lines = tracer.lines.as_ref().map(|out| {
            let mut out = out.lock();
            out.write("");
            out.outcome()
        });
        [summary, events, lines].into_iter().flatten().collect::<Result<(), _>>()?;
    }
    Ok(is_empty.then(|| text::printable(&tracer.why_empty())))
}

impl Tracer {
    fn why_empty(&self) -> String {
        let (Filter { libraries, methods, includes_jdk }, filtered_out) = (&self.filter, self.filtered_out.lock());
        // A filter may be a whole name, or one part of it.
        let names = || {
            filtered_out.iter().flat_map(|name| {
                name.split('.').chain([&name[..], name.trim_start_matches("lib").trim_end_matches(".so")])
            })
        };
        match libraries.iter().chain(methods).find_map(|part| near_miss::among(part, names())) {
            Some(near) => format!("nothing was traced; did you mean {near}?"),
            None if *includes_jdk => "nothing was traced".into(),
            None => "nothing was traced; the JDK's own native methods need --jdk".into(),
        }
    }

    fn passes(&self, parts: &[String], name: String) -> bool {
        let passes = parts.is_empty() || parts.iter().any(|part| name.contains(part));
        if !passes {
            self.filtered_out.lock().insert(name);
        }
        passes
    }

    fn shows_library(&self, site: &Site) -> bool {
        let name = || site.library.as_ref().map(|it| source::file_name(&it.path).to_string()).unwrap_or_default();
        let parts = &self.filter.libraries;
        parts.is_empty() || *self.libraries.lock().entry(site.address).or_insert_with(|| self.passes(parts, name()))
    }

    /// Writes a line, if lines are wanted. Only then is `describe` called.
    fn line(&self, thread: &Thread, site: Option<&Site>, describe: impl FnOnce() -> String) {
        const MAX_INDENT: usize = 32;
        if let Some(out) = &self.lines {
            let place = site.map(|site| format!("  at {}", site.place())).unwrap_or_default();
            let name = text::thread_name(thread);
            let indent = 2 * DEPTH.get().min(MAX_INDENT);
            let line = format!("[{name}] {:indent$}{}{place}", "", describe().trim_end());
            out.lock().line(&line);
        }
    }

    fn begin(&self, thread: &Thread, site: &Site, describe: impl FnOnce() -> String) {
        self.line(thread, Some(site), || format!("> {}", describe()));
        DEPTH.set(DEPTH.get() + 1);
    }

    fn end(&self, thread: &Thread, name: impl FnOnce() -> String, result: Datum) {
        DEPTH.set(DEPTH.get() - 1);
        self.line(thread, None, || format!("< {} {}", name(), text::outcome(thread, result)));
    }

    fn needs_text(&self) -> bool {
        self.lines.is_some() || self.events.is_some()
    }
}

/// Whether a call gets a line before it as well as one after: it runs Java, or it does not return.
fn has_entry_line(call: &JniCall) -> bool {
    matches!(call.function.role, Role::Call(_)) || call.function.name == "FatalError"
}

/// `(a, b)`, from the current frame.
fn native_arguments(thread: &Thread, method: MethodRef) -> String {
    let registers = thread.frames().next().map(|frame| frame.registers(thread)).unwrap_or_default();
    let receiver = (!method.is_static()).then_some(Type::Reference);
    let types = receiver.into_iter().chain(method.descriptor().parameters().map(|parameter| parameter.erased()));
    let arguments = types.scan(0, |slot, ty| {
        let (bits, object) = *registers.get(std::mem::replace(slot, *slot + ty.slots()))?;
        Some(text::datum(if ty == Type::Reference { Datum::Object(object) } else { Datum::Primitive(ty, bits) }))
    });
    format!("({})", arguments.collect::<Vec<_>>().join(", "))
}

impl Observer for Tracer {
    fn watches(&self, method: MethodRef) -> bool {
        self.filter.includes_jdk || !is_of_jdk(method.holder())
    }

    fn enter(&self, thread: &Thread, crossing: &Crossing) -> bool {
        let name = || text::crossing_name(crossing);
        let site = crossing.site;
        let parts = &self.filter.methods;
        if !(self.shows_library(site) && (parts.is_empty() || self.passes(parts, name()))) {
            return false;
        }
        self.has_shown.store(true, Relaxed);
        let arguments = match &crossing.downcall {
            _ if !self.needs_text() => String::new(),
            Some(arguments) => text::list(arguments),
            None => native_arguments(thread, crossing.method),
        };
        self.begin(thread, site, || format!("{}{arguments}", name()));
        if let Some(events) = &self.events {
            events.lock().begin(thread, "native", &name(), &arguments, site);
        }
        if self.summary.is_some() {
            summary::enter();
        }
        true
    }

    fn leave(&self, thread: &Thread, crossing: &Crossing, result: Datum) {
        if let Some(summary) = &self.summary {
            summary::leave(summary, crossing);
        }
        if let Some(events) = &self.events {
            events.lock().end(thread, result);
        }
        self.end(thread, || text::crossing_name(crossing), result);
    }

    fn upcall(
        &self,
        thread: &Thread,
        Upcall { site, created, arguments }: &Upcall,
        crossing: Option<&Crossing>,
    ) -> bool {
        if !self.needs_text() || crossing.is_none() && !(self.filter.methods.is_empty() && self.shows_library(site)) {
            return false;
        }
        self.has_shown.store(true, Relaxed);
        let arguments = text::list(arguments);
        self.begin(thread, site, || format!("upcall{arguments} to the stub of {created}"));
        if let Some(events) = &self.events {
            events.lock().begin(thread, "upcall", created, &arguments, site);
        }
        true
    }

    fn upcall_returned(&self, thread: &Thread, result: Datum) {
        if let Some(events) = &self.events {
            events.lock().end(thread, result);
        }
        self.end(thread, || "upcall".into(), result);
    }

    fn call(&self, thread: &Thread, call: &JniCall) -> Option<String> {
        if call.crossing.is_none() {
            if !self.filter.methods.is_empty() || !self.shows_library(call.site) {
                return None;
            }
            self.has_shown.store(true, Relaxed);
        }
        let name = call.function.name;
        let arguments = if self.needs_text() { text::arguments(thread, call) } else { String::new() };
        if has_entry_line(call) {
            self.begin(thread, call.site, || format!("{name}{arguments}"));
        }
        if let Some(events) = &self.events {
            events.lock().begin(thread, "jni", name, &arguments, call.site);
        }
        if let Some(summary) = &self.summary {
            summary.lock().count(thread, call);
        }
        Some(arguments)
    }

    fn returned(&self, thread: &Thread, call: &JniCall, arguments: String, result: Datum) {
        let name = call.function.name;
        if let Some(events) = &self.events {
            events.lock().end(thread, result);
        }
        if has_entry_line(call) {
            self.end(thread, || name.into(), result);
        } else {
            self.line(thread, Some(call.site), || format!("{name}{arguments} {}", text::outcome(thread, result)));
        }
    }
}
