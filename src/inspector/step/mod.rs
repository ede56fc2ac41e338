//! `sunda step`: when a record starts and ends, and which steps it has.
//!
//! Collections, loaded classes and resolved constants are found by polling at each step, so the VM needs no hooks for
//! them.

mod capture;
mod listing;
mod method_area;
mod objects;
mod page;
mod record;
mod rows;

use super::{Output, is_of_jdk, text};
use crate::metadata::{Arena, Class, MethodRef, Traits};
use crate::method_area::near_miss;
use crate::thread::Thread;
use crate::thread::listener::{Listener, StepLevel, listen};
use crate::trace::{self, Crossing, Datum, JniCall, Observer, Upcall};
use capture::Capture;
use page::Page;
use parking_lot::Mutex;
use std::path::PathBuf;
use std::sync::OnceLock;

/// Which steps are recorded.
pub struct Scope {
    /// A class and the name of a method. By default, the program's `main`.
    pub from: Option<(String, String)>,
    pub limit: usize,
    pub enters_jdk: bool,
}

#[derive(Default)]
pub struct Outputs {
    pub table: Option<Output>,
    pub json: Option<Output>,
    pub html: Option<Output>,
    /// Source files for the page, and folders that hold some.
    pub sources: Vec<PathBuf>,
}

struct Recorder {
    scope: Scope,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    outputs: Outputs,
    /// The thread and the depth of the frame whose return ends the record.
    start: Option<(usize, usize)>,
    has_ended: bool,
    is_cut: bool,
    steps: usize,
    capture: Capture,
    table: rows::Table,
    page: Page,
}

/// What a native method is about to do.
struct NativeStep {
    op: &'static str,
    operands: String,
}

static RECORDER: OnceLock<Recorder> = OnceLock::new();

fn recorder() -> &'static Recorder {
    RECORDER.get().expect("the hooks are set after the recorder")
}

pub fn install(scope: Scope, outputs: Outputs) {
    trace::install(
        RECORDER.get_or_init(|| Recorder { scope, state: Mutex::new(State { outputs, ..State::default() }) }),
    );
    listen(recorder());
    StepLevel::Starts.select();
}

/// Ends the record. Returns a note for the user, if there is one, or an error message.
pub fn finish() -> Result<Option<String>, String> {
    let Recorder { scope, state } = recorder();
    let state = &mut *state.lock();
    if state.start.is_none() {
        return Err(text::printable(&scope.why_not_started()));
    }
    state.end();
    let Outputs { table, json, html, .. } = &state.outputs;
    [table, json, html].into_iter().flatten().try_for_each(Output::outcome)?;
    Ok(state.is_cut.then(|| format!("the record was cut at {} steps; --limit allows more", scope.limit)))
}

impl Listener for Recorder {
    fn is_stepping(&self) -> bool {
        true
    }

    fn step_level(&self, method: MethodRef) -> Option<StepLevel> {
        let scope = &self.scope;
        if let Some(message) = scope.missing_method(method.holder()) {
            // There is no point in running the program.
            Output::new("", std::io::stderr()).line(&format!("Error: {message}"));
            std::process::exit(1);
        }
        if scope.starts_at(method) { Some(StepLevel::Starts) } else { scope.enters(method).then_some(StepLevel::All) }
    }

    fn stepped(&self, thread: &Thread) {
        let is_native = thread.frames().next().is_some_and(|frame| frame.code.frame.is_native);
        if is_native {
            self.enter_native(thread, || "a Rust intrinsic".into(), true);
        } else {
            self.record(thread, None, false);
        }
    }
}

impl Scope {
    fn starts_at(&self, method: MethodRef) -> bool {
        match &self.from {
            Some((class, name)) => method.name() == name.as_str() && method.holder().to_string() == *class,
            None => {
                let is_main = matches!(method.descriptor().0.0, b"([Ljava/lang/String;)V" | b"()V");
                method.name() == "main" && is_main && !is_of_jdk(method.holder())
            }
        }
    }

    /// Whether the method is stepped through, and not over.
    fn enters(&self, method: MethodRef) -> bool {
        let is_wanted = self.enters_jdk || !is_of_jdk(method.holder());
        is_wanted && !method.traits().contains(Traits::HIDDEN) || self.starts_at(method)
    }

    /// An error message, if this is the class to start in and it lacks the method.
    fn missing_method(&self, class: &Class) -> Option<String> {
        let (wanted, name) = self.from.as_ref().filter(|(wanted, _)| class.to_string() == *wanted)?;
        let names = || class.methods.iter().map(|method| method.name().text());
        let hint = || near_miss::among(name, names()).map(|near| format!("; did you mean {wanted}.{near}?"));
        names()
            .all(|other| other != *name)
            .then(|| format!("{wanted} has no method {name}{}", hint().unwrap_or_default()))
    }

    fn why_not_started(&self) -> String {
        let Some((wanted, name)) = &self.from else { return "nothing was recorded: no main method ran".into() };
        let mut loaded = Arena::all().into_iter().flat_map(Arena::classes);
        match (loaded.find(|class| class.to_string() == *wanted), near_miss::class(wanted)) {
            (Some(class), _) => self.missing_method(class).unwrap_or_else(|| format!("{wanted}.{name} never ran")),
            (None, Some(near)) => format!("no class {wanted} was loaded; did you mean {near}.{name}?"),
            (None, None) => format!("no class {wanted} was loaded, so {wanted}.{name} never ran"),
        }
    }
}

impl Recorder {
    /// One of the JDK's native methods is shown if the method that called it is.
    fn enter_native(&self, thread: &Thread, binding: impl FnOnce() -> String, is_last: bool) -> bool {
        let is_shown = thread.frames().take(2).any(|frame| self.scope.enters(frame.method()));
        is_shown && self.record(thread, Some(NativeStep { op: "native", operands: binding() }), is_last)
    }

    /// Whether what C does in a crossing is recorded.
    fn is_inside(&self, crossing: &Crossing) -> bool {
        StepLevel::All.is_selected() && self.scope.enters(crossing.method)
    }

    /// Records a step, and returns whether it is part of the record. `is_last` marks the final step of a native method.
    fn record(&self, thread: &Thread, native: Option<NativeStep>, is_last: bool) -> bool {
        let state = &mut *self.state.lock();
        let id = thread.handle().address();
        let depth = thread.frames().count();
        let is_in_start = thread.frames().next().is_some_and(|frame| self.scope.starts_at(frame.method()));
        if state.start.is_none() && is_in_start {
            state.start = Some((id, depth));
            StepLevel::All.select();
        }
        let Some(start) = state.start.filter(|_| !state.has_ended) else { return false };
        // An exception has taken the method off the stack.
        let has_left = start.0 == id && (depth < start.1 || depth == start.1 && !is_in_start);
        state.is_cut = !has_left && state.steps == self.scope.limit;
        if has_left || state.is_cut {
            state.end();
            return false;
        }
        state.steps += 1;
        let step = state.capture.step(thread, &self.scope, state.steps, native);
        let Outputs { table, json, html, .. } = &mut state.outputs;
        if let Some(out) = table {
            state.table.write(out, &step);
        }
        if let Some(out) = json {
            out.write(&format!("{}\n", rows::json(&step)));
        }
        if html.is_some() {
            state.page.add(&step);
        }
        if start == (id, depth) && (is_last || step.op.ends_with("return")) {
            state.end();
        }
        true
    }
}

impl State {
    fn end(&mut self) {
        StepLevel::None.select();
        if !std::mem::replace(&mut self.has_ended, true)
            && let Some(out) = &mut self.outputs.html
        {
            out.write(&std::mem::take(&mut self.page).finish(&self.outputs.sources, self.is_cut));
        }
    }
}

impl Observer for Recorder {
    fn watches(&self, _: MethodRef) -> bool {
        true
    }

    fn enter(&self, thread: &Thread, crossing: &Crossing) -> bool {
        if let Some(arguments) = &crossing.downcall {
            let operands = || format!("{}{}", text::crossing_name(crossing), text::list(arguments));
            return self.is_inside(crossing)
                && self.record(thread, Some(NativeStep { op: "downcall", operands: operands() }), false);
        }
        let needed = if self.scope.starts_at(crossing.method) { StepLevel::Starts } else { StepLevel::All };
        needed.is_selected() && self.enter_native(thread, || crossing.site.place().function(), false)
    }

    fn leave(&self, thread: &Thread, _: &Crossing, result: Datum) {
        self.record(thread, Some(NativeStep { op: "return", operands: text::outcome(thread, result) }), true);
    }

    fn call(&self, thread: &Thread, call: &JniCall) -> Option<String> {
        if !self.is_inside(call.crossing?) {
            return None;
        }
        let step = NativeStep { op: call.function.name, operands: text::arguments(thread, call) };
        self.record(thread, Some(step), false).then(String::new)
    }

    fn upcall(&self, thread: &Thread, upcall: &Upcall, crossing: Option<&Crossing>) -> bool {
        let step = || NativeStep { op: "upcall", operands: text::list(&upcall.arguments) };
        crossing.is_some_and(|crossing| self.is_inside(crossing)) && self.record(thread, Some(step()), false)
    }

    fn upcall_returned(&self, _: &Thread, _: Datum) {}

    fn returned(&self, thread: &Thread, call: &JniCall, _: String, result: Datum) {
        let outcome = text::outcome(thread, result);
        if !outcome.is_empty() {
            self.state.lock().capture.note("jni", format!("{} {outcome}", call.function.name));
        }
    }
}
