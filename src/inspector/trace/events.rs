//! The trace-event format that Perfetto opens: a JSON array, which it also takes without the closing bracket.

use crate::check::Site;
use crate::inspector::{Output, text};
use crate::mirror::thread::ID;
use crate::settings::started;
use crate::thread::Thread;
use crate::trace::Datum;
use rustc_hash::FxHashSet;
use serde_json::{Value as Json, json};

pub struct Events {
    out: Output,
    /// The header, which is written with the first event. Until then, the file keeps its old contents.
    start: String,
    named: FxHashSet<i64>,
}

impl Events {
    pub fn new(out: Output) -> Events {
        let process = json!({"ph": "M", "name": "process_name", "pid": std::process::id(), "args": {"name": "sunda"}});
        Events { out, start: format!("[{process}"), named: FxHashSet::default() }
    }

    pub fn begin(&mut self, thread: &Thread, category: &str, name: &str, arguments: &str, site: &Site) {
        let details = json!({"arguments": arguments, "at": site.place().to_string()});
        self.add(thread, json!({"ph": "B", "cat": category, "name": name, "args": details}));
    }

    pub fn end(&mut self, thread: &Thread, result: Datum) {
        let result = text::outcome(thread, result);
        self.add(thread, json!({"ph": "E", "args": {"result": result.trim_start_matches("= ")}}));
    }

    fn add(&mut self, thread: &Thread, mut event: Json) {
        let id = thread.java_thread().map_or(0, |object| ID.get(object));
        if self.named.insert(id) {
            self.add(thread, json!({"ph": "M", "name": "thread_name", "args": {"name": text::thread_name(thread)}}));
        }
        let microseconds = started().elapsed().as_nanos() as f64 / 1e3;
        (event["pid"], event["tid"], event["ts"]) = (std::process::id().into(), id.into(), microseconds.into());
        self.out.write(&format!("{},\n{event}", std::mem::take(&mut self.start)));
    }

    pub fn finish(&mut self) -> Result<(), String> {
        self.out.write(&format!("{}]\n", std::mem::take(&mut self.start)));
        self.out.outcome()
    }
}
