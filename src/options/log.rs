//! `-Xlog`: which of Sunda's logs go where. The `log` layer writes them.
//!
//! An option is `-Xlog:SELECTIONS:OUTPUT:DECORATORS:OUTPUT_OPTIONS`, and any part may be empty or left out.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use super::{accepted, syntax};

/// All of HotSpot's log tags.
const TAGS: &str = include_str!("accepted/log_tags.txt");

/// The logs that are written.
#[derive(Clone, Debug, Default)]
pub struct Log {
    pub outputs: Vec<Output>,
}

/// One of Sunda's logs. All are at the level `info`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Topic {
    Gc,
    GcHeap,
    ClassLoad,
    ClassUnload,
    JniResolve,
}

impl Topic {
    const ALL: [Topic; 5] = [Topic::Gc, Topic::GcHeap, Topic::ClassLoad, Topic::ClassUnload, Topic::JniResolve];

    pub fn tags(self) -> &'static [&'static str] {
        match self {
            Topic::Gc => &["gc"],
            Topic::GcHeap => &["gc", "heap"],
            Topic::ClassLoad => &["class", "load"],
            Topic::ClassUnload => &["class", "unload"],
            Topic::JniResolve => &["jni", "resolve"],
        }
    }
}

#[derive(Clone, Debug)]
pub struct Output {
    pub target: Target,
    pub topics: Vec<Topic>,
    /// In the order in which they are printed.
    pub decorators: Vec<Decorator>,
    /// How many older files are kept. With 0 the file is overwritten, and grows without limit.
    pub file_count: usize,
    /// The size at which a file is rotated, or 0 for none.
    pub file_size: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Target {
    Stdout,
    Stderr,
    /// The name may hold `%p`, `%t` and `%hn`.
    File(PathBuf),
}

/// A fact in brackets at the start of each line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decorator {
    Time,
    UtcTime,
    Uptime,
    TimeMillis,
    UptimeMillis,
    TimeNanos,
    UptimeNanos,
    Hostname,
    Pid,
    Tid,
    Level,
    Tags,
}

impl Log {
    /// Applies the text after `-Xlog:`. Gives the selections that Sunda has no log for, or else what is wrong.
    pub(super) fn configure(&mut self, settings: &OsStr) -> Result<Vec<String>, String> {
        let missing = match settings.as_bytes() {
            b"async" | b"async:drop" | b"async:stall" => Vec::new(),
            b"disable" => {
                self.outputs.clear();
                Vec::new()
            }
            settings => self.configure_output(settings)?,
        };
        Ok(missing)
    }

    fn configure_output(&mut self, settings: &[u8]) -> Result<Vec<String>, String> {
        let mut is_quoted = false;
        let mut parts = settings.split(|&byte| {
            is_quoted ^= byte == b'"';
            byte == b':' && !is_quoted
        });
        let [selections, target, decorators, file_options] = [(); 4].map(|()| parts.next().unwrap_or_default());
        let output = self.output(target)?;
        output.set_decorators(&String::from_utf8_lossy(decorators))?;
        output.set_options(&String::from_utf8_lossy(file_options))?;
        let mut missing = Vec::new();
        for selection in String::from_utf8_lossy(if selections.is_empty() { b"all" } else { selections }).split(',') {
            if !output.select(&selection.to_ascii_lowercase())? {
                missing.push(selection.to_owned());
            }
        }
        Ok(missing)
    }

    /// The output of that name, which is added if it is new.
    fn output(&mut self, name: &[u8]) -> Result<&mut Output, String> {
        let target = match name {
            b"" | b"stdout" | b"#0" => Target::Stdout,
            b"stderr" | b"#1" => Target::Stderr,
            _ => match name.strip_prefix(b"file=").unwrap_or(name) {
                [b'"', path @ .., b'"'] => Target::File(OsStr::from_bytes(path).into()),
                path if path.contains(&b'"') => {
                    return Err("An output's name must be quoted whole or not at all.".into());
                }
                path => Target::File(OsStr::from_bytes(path).into()),
            },
        };
        let index = self.outputs.iter().position(|output| output.target == target).unwrap_or(self.outputs.len());
        if index == self.outputs.len() {
            self.outputs.push(Output::new(target));
        }
        Ok(&mut self.outputs[index])
    }
}

impl Output {
    pub fn new(target: Target) -> Output {
        Output { target, topics: Vec::new(), decorators: Vec::new(), file_count: 5, file_size: 20 << 20 }
    }

    /// Applies one selection, such as `gc+heap*=debug`. Gives false if it asks for a log that Sunda does not write.
    fn select(&mut self, selection: &str) -> Result<bool, String> {
        let (tags, level) = selection.split_once('=').unwrap_or((selection, "info"));
        let is_on = match level {
            "trace" | "debug" | "info" => true,
            "warning" | "error" | "off" => false,
            _ => return Err(format!("Invalid level '{level}' in log selection.")),
        };
        let allows_more = tags.ends_with('*') || matches!(tags, "all" | "class" | "jni");
        let tags: Vec<_> = tags.trim_end_matches('*').split('+').filter(|&tag| tag != "all").collect();
        if let Some(tag) = tags.iter().find(|tag| !accepted::has_word(TAGS, tag.as_bytes())) {
            return Err(format!("Invalid tag '{tag}' in log selection."));
        }
        let matches = |topic: &Topic| {
            tags.iter().all(|tag| topic.tags().contains(tag)) && (allows_more || tags.len() == topic.tags().len())
        };
        self.topics.retain(|topic| !matches(topic));
        if is_on {
            self.topics.extend(Topic::ALL.into_iter().filter(matches));
        }
        // Scripts ask for many details of HotSpot's collectors, and those are not worth a notice each.
        Ok(!is_on || tags.contains(&"gc") || Topic::ALL.iter().any(matches))
    }

    fn set_decorators(&mut self, list: &str) -> Result<(), String> {
        use Decorator::*;
        self.decorators.clear();
        let list = if list.is_empty() { "uptime,level,tags" } else { list };
        for name in list.split(',') {
            self.decorators.push(match &*name.to_ascii_lowercase() {
                "none" => continue,
                "time" | "t" => Time,
                "utctime" | "utc" => UtcTime,
                "uptime" | "u" => Uptime,
                "timemillis" | "tm" => TimeMillis,
                "uptimemillis" | "um" => UptimeMillis,
                "timenanos" | "tn" => TimeNanos,
                "uptimenanos" | "un" => UptimeNanos,
                "hostname" | "hn" => Hostname,
                "pid" | "p" => Pid,
                "tid" | "ti" => Tid,
                "level" | "l" => Level,
                "tags" | "tg" => Tags,
                _ => return Err(format!("Invalid decorator '{name}'.")),
            });
        }
        self.decorators.sort();
        self.decorators.dedup();
        Ok(())
    }

    fn set_options(&mut self, list: &str) -> Result<(), String> {
        const MAX_FILES: usize = 1000;
        for option in list.split(',').filter(|option| !option.is_empty()) {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            match (name, syntax::size(value.as_ref())) {
                ("filecount", Some(count @ ..=MAX_FILES)) => self.file_count = count,
                ("filesize", Some(size)) => self.file_size = size,
                // No message has more than one line.
                ("foldmultilines", _) if matches!(value, "true" | "false") => {}
                _ => return Err(format!("Invalid option '{option}' for log output.")),
            }
        }
        Ok(())
    }
}
