//! What the checker reports, as text and as JSON.

use super::site::{Owner, Site};
use crate::metadata::{MethodRef, Traits};
use crate::mirror;
use crate::native::{exit, foreign};
use crate::options::{Level, Rule};
use crate::settings::options;
use crate::thread::Thread;
use parking_lot::Mutex;
use serde_json::{Value, json};
use std::fmt::{self, Display};
use std::io::Write;
use std::path::Path;

/// The status of a process that an error has ended.
pub const ERROR_STATUS: i32 = 70;
const MAX_FRAMES: usize = 12;

#[must_use]
pub struct Finding {
    /// `None` for the note about a call that was made to fail.
    rule: Option<Rule>,
    message: String,
    /// What happened at each site. The first is the one that is blamed.
    sites: Vec<(&'static str, &'static Site)>,
    /// Labelled places in Java that explain the finding.
    java_places: Vec<(&'static str, String)>,
    /// The native method or the thread, if the finding is about what is running now.
    caller: Option<String>,
    thread: Option<String>,
    frames: Vec<String>,
}

impl Finding {
    pub fn new(rule: impl Into<Option<Rule>>, site: &'static Site) -> Finding {
        let sites = vec![(if site.function.is_empty() { "defined" } else { "called" }, site)];
        Finding {
            rule: rule.into(),
            message: String::new(),
            sites,
            java_places: Vec::new(),
            caller: None,
            thread: None,
            frames: Vec::new(),
        }
    }

    pub fn saying(self, message: impl Display) -> Finding {
        Finding { message: message.to_string(), ..self }
    }

    /// Sets the label of the site that is blamed.
    pub fn labelled(mut self, label: &'static str) -> Finding {
        self.sites[0].0 = label;
        self
    }

    /// Adds an earlier call that explains the finding.
    pub fn after(mut self, label: &'static str, site: impl Into<Option<&'static Site>>) -> Finding {
        if let Some(site) = site.into() {
            self.sites.push((label, site));
        }
        self
    }

    /// Adds a place in Java that explains the finding.
    pub fn in_java(mut self, label: &'static str, place: Option<String>) -> Finding {
        if let Some(place) = place {
            self.java_places.push((label, place));
        }
        self
    }

    /// Names the native method that starts at `start`, for a finding about a call that has returned.
    pub fn within(self, start: Option<&Site>) -> Finding {
        Finding { caller: start.filter(|start| start.owner != Owner::Jdk).map(|start| start.caller.clone()), ..self }
    }

    /// Adds the frames of `thread`, which is in the Java state.
    pub fn on(self, thread: &Thread) -> Finding {
        let frames = thread.frames().filter(|frame| !frame.method().traits().contains(Traits::HIDDEN));
        let frames =
            frames.map(|frame| mirror::throwable::frame_text(frame.method(), frame.bci())).take(MAX_FRAMES).collect();
        Finding { caller: Some(caller_of(thread)), thread: Some(name_of(thread)), frames, ..self }
    }

    fn level(&self) -> &'static str {
        match self.rule.map(|rule| self.sites[0].1.level(rule)) {
            Some(Level::Error) => "error",
            Some(_) => "warning",
            None => "note",
        }
    }

    fn rule_name(&self) -> &'static str {
        self.rule.map_or("forced-failure", Rule::name)
    }

    /// Prints the finding, and ends the process if it is an error.
    pub fn publish(self) {
        publish_all(vec![self]);
    }

    fn to_json(&self) -> Value {
        let sites = self.sites.iter().map(|(label, site)| {
            let place = site.place();
            json!({
                "label": label,
                "place": place.to_string(),
                "file": place.line.as_ref().map(|line| line.file.to_string_lossy()),
                "line": place.line.as_ref().map(|line| line.number),
                "symbol": place.symbol,
                "library": place.library.as_ref().map(|path| path.to_string_lossy()),
                "function": Some(site.function).filter(|name| !name.is_empty()),
                "site": site.name(),
            })
        });
        let in_java = self.java_places.iter().map(|(label, place)| json!({"label": label, "place": place}));
        json!({
            "level": self.level(),
            "rule": self.rule_name(),
            "message": self.message,
            "places": sites.chain(in_java).collect::<Vec<_>>(),
            "thread": self.thread,
            "frames": self.frames,
            "help": self.rule.map(Rule::help),
            "text": self.to_string(),
        })
    }
}

impl Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}[jni::{}]: {}", self.level(), self.rule_name(), self.message)?;
        let caller = self.caller.as_ref().unwrap_or(&self.sites[0].1.caller);
        for (index, (label, site)) in self.sites.iter().enumerate() {
            write!(f, "  {label:<8} {}", site.place())?;
            let symbol = site.place().symbol.as_deref().unwrap_or("the function");
            if site.is_tail_call {
                write!(f, " (the last call in {symbol})")?;
            }
            match (index, site.function) {
                (0, _) => writeln!(f, ", in {caller}")?,
                (_, "") => writeln!(f, ", of {}", site.caller)?,
                (_, function) => writeln!(f, ", by {function}")?,
            }
        }
        self.java_places.iter().try_for_each(|(label, place)| writeln!(f, "  {label:<8} {place}"))?;
        let callers = self.frames.iter().skip_while(|frame| frame.ends_with("(Native Method)"));
        for (index, frame) in callers.enumerate() {
            writeln!(f, "  {:<8} {frame}", if index == 0 { "from" } else { "" })?;
        }
        self.rule.map_or(Ok(()), |rule| writeln!(f, "  help: {}", rule.help()))
    }
}

/// Prints the findings, and ends the process if any is an error.
pub fn publish_all(findings: Vec<Finding>) {
    static PUBLISHING: Mutex<()> = Mutex::new(());
    let _one_at_a_time = PUBLISHING.lock();
    for finding in &findings {
        exit::print(true, &crate::log::colour::label(&std::io::stderr(), &finding.to_string()));
        if let Some(file) = &options().check.json {
            append_line(file, finding.to_json());
        }
    }
    if findings.iter().any(|finding| finding.level() == "error") {
        stop();
    }
}

/// Ends the process with [`ERROR_STATUS`]. No exit handler runs, since those of the library may use JNI.
pub fn stop() -> ! {
    crate::native::temporary_files::remove_all();
    // SAFETY: neither has preconditions.
    unsafe {
        libc::fflush(std::ptr::null_mut());
        libc::_exit(ERROR_STATUS)
    }
}

/// Appends a line with a single write, so that several VMs can share the file.
pub fn append_line(path: &Path, line: impl Display) {
    let file = std::fs::File::options().create(true).append(true).open(path);
    if let Err(error) = file.and_then(|mut file| file.write_all(format!("{line}\n").as_bytes())) {
        exit::print(true, &format!("Sunda warning: cannot write to {}: {error}\n", path.display()));
    }
}

/// `demo.Main.add(int, int)`.
pub fn method_name(method: MethodRef) -> String {
    format!("{}.{}({})", method.holder(), method.name(), method.descriptor().parameter_list())
}

pub fn name_of(thread: &Thread) -> String {
    thread.java_thread().map(mirror::thread::name_of).unwrap_or_default()
}

fn caller_of(thread: &Thread) -> String {
    match thread.frames().next().map(|frame| frame.method()) {
        Some(method) if method.holder().name == crate::native::library::NATIVE_LIBRARIES => {
            if method.name() == "unload" { "JNI_OnUnload" } else { "JNI_OnLoad" }.into()
        }
        Some(method) if foreign::is_downcall(method) => "a downcall".into(),
        Some(method) => method_name(method),
        None => format!("thread \"{}\"", name_of(thread)),
    }
}

/// The native method that the current thread is in, or else the thread.
pub fn describe_caller() -> String {
    with_current_thread(|thread| thread.map_or_else(|| "a thread that is not attached".into(), caller_of))
}

/// Runs `body` in the Java state, whichever state the current thread is in. This is a safepoint for one in C.
pub fn with_current_thread<T>(body: impl FnOnce(Option<&Thread>) -> T) -> T {
    // SAFETY: it is the current thread's block.
    let Some(thread) = Thread::current().map(|handle| unsafe { handle.into_thread() }) else { return body(None) };
    if !thread.is_in_native() || exit::Phase::current() == exit::Phase::Ended {
        return body(Some(thread));
    }
    thread.leave_native();
    let result = body(Some(thread));
    thread.enter_native();
    result
}
