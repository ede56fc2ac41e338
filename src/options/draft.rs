//! Options while they are being parsed: the lookup of each in the table, and the effects that are too long for it.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use rustc_hash::{FxHashMap, FxHashSet};

use super::flags::{Effect, FLAGS};
use super::heap::HeapFlags;
use super::{Agent, OptionError, Options, accepted, syntax};

pub const DEFAULT_STACK: usize = 1 << 20;
const MIN_STACK: usize = 136 << 10;
const MAX_STACK: usize = 1 << 30;
const PAGE: usize = 4096;

#[derive(Default)]
pub struct Draft {
    pub options: Options,
    pub heap: HeapFlags,
    /// The file of `-Xloggc`.
    pub gc_log_file: Option<OsString>,
    pub print_gc: bool,
    pub print_gc_details: bool,
    pub hide_notices: bool,
    notices: Vec<String>,
    /// How often each numbered property has been set.
    counts: FxHashMap<&'static str, usize>,
}

impl Draft {
    /// The options, and the notices for the user. Options files have been expanded.
    pub fn read(arguments: Vec<OsString>, ignore_unrecognized: bool) -> Result<(Options, Vec<String>), OptionError> {
        let last_choice = arguments.iter().rev().find_map(|flag| match flag.as_bytes() {
            b"-XX:+IgnoreUnrecognizedVMOptions" => Some(true),
            b"-XX:-IgnoreUnrecognizedVMOptions" => Some(false),
            _ => None,
        });
        let lenient = ignore_unrecognized || last_choice == Some(true);
        let mut draft = Draft::default();
        for argument in arguments {
            // The invocation API's hooks carry a function, which only the caller can take.
            if matches!(argument.as_bytes(), b"vfprintf" | b"exit" | b"abort") {
                continue;
            }
            match draft.parse_option(&argument) {
                Err(OptionError::Unrecognized(_) | OptionError::UnrecognizedFlag(_)) if lenient => {}
                other => other?,
            }
            let unlisted = ["-Djava.class.path", "-Dsun.java.command", "-Dsun.java.launcher"];
            if !unlisted.iter().any(|prefix| argument.as_bytes().starts_with(prefix.as_bytes())) {
                draft.options.arguments.push(argument);
            }
        }
        draft.finish()
    }

    fn parse_option(&mut self, option: &OsStr) -> Result<(), OptionError> {
        let rows = || {
            FLAGS
                .iter()
                .flat_map(|&(spellings, effect)| spellings.split_ascii_whitespace().map(move |one| (one, effect)))
        };
        let bytes = option.as_bytes();
        let Some(flag) = bytes.strip_prefix(b"-XX:") else {
            let (effect, value) = rows()
                .filter(|(spelling, _)| spelling.starts_with('-'))
                .find_map(|(spelling, effect)| match spelling.strip_suffix('*') {
                    Some(prefix) => Some((effect, bytes.strip_prefix(prefix.as_bytes())?)),
                    None => (option == spelling).then_some((effect, b"")),
                })
                .ok_or_else(|| OptionError::Unrecognized(text(option)))?;
            return self.apply(effect, option, OsStr::from_bytes(value), true);
        };
        let (sign, flag) = match flag {
            [sign @ (b'+' | b'-'), rest @ ..] => (Some(*sign == b'+'), OsStr::from_bytes(rest)),
            _ => (None, OsStr::from_bytes(flag)),
        };
        let (name, value) = syntax::assignment(flag);
        // Some flags take their settings after a colon: -XX:StartFlightRecording:filename=x.
        let name = name.as_bytes().split(|&byte| byte == b':').next().unwrap_or_default();
        let effect = rows()
            .find(|(spelling, _)| spelling.as_bytes() == name && !spelling.starts_with('-'))
            .map(|(_, effect)| effect)
            .or_else(|| accepted::find(name))
            .ok_or_else(|| OptionError::UnrecognizedFlag(text(flag)))?;
        let effect = match effect {
            Effect::Unless(harmless, otherwise) => {
                let setting = sign.map(|on| OsStr::new(if on { "+" } else { "-" })).or(value);
                if setting.is_some_and(|setting| harmless.iter().any(|one| setting == *one)) {
                    return Ok(());
                }
                *otherwise
            }
            effect => effect,
        };
        match (effect, sign, value) {
            (Effect::Notice(_) | Effect::Refused(_), ..) | (Effect::Switch(_), Some(_), None) => {}
            (Effect::Switch(_), None, _) => return Err(OptionError::MissingSign(text(flag))),
            (Effect::Switch(_), ..) | (_, None, None) => return Err(OptionError::Improper(text(flag))),
            (_, Some(_), _) => return Err(OptionError::UnexpectedSign(text(flag))),
            (_, None, Some(_)) => {}
        }
        self.apply(effect, option, value.unwrap_or_default(), sign.unwrap_or(true))
    }

    fn apply(&mut self, effect: Effect, option: &OsStr, value: &OsStr, on: bool) -> Result<(), OptionError> {
        let flag = || text(option).trim_start_matches("-XX:").to_owned();
        match effect {
            Effect::Plain(act) => act(self),
            Effect::Switch(act) => act(self, on),
            Effect::Text(act) => act(self, value)?,
            Effect::Size(what, act) => {
                act(self, syntax::size(value).ok_or_else(|| OptionError::InvalidSize { what, option: text(option) })?);
            }
            Effect::Number(min, max, act) => match syntax::size(value) {
                Some(number) if (min..=max).contains(&number) => act(self, number),
                Some(_) => return Err(OptionError::OutOfRange { flag: flag(), min, max }),
                None => return Err(OptionError::Improper(flag())),
            },
            Effect::AnyNumber if syntax::is_number(value) => {}
            Effect::AnyNumber => return Err(OptionError::Improper(flag())),
            Effect::Percentage(act) => match text(value).parse() {
                Ok(share) if (0.0..=100.0).contains(&share) => act(self, share),
                Ok(_) => return Err(OptionError::OutOfRange { flag: flag(), min: 0, max: 100 }),
                Err(_) => return Err(OptionError::Improper(flag())),
            },
            Effect::Property(key) => self.set(key, value),
            Effect::Numbered(key) => self.set_numbered(key, value),
            Effect::Notice(reason) => self.notices.push(format!("ignoring {}: {reason}", option.display())),
            Effect::Refused(reason) => return Err(OptionError::Refused { option: text(option), reason }),
            Effect::Unless(_, otherwise) => self.apply(*otherwise, option, value, on)?,
        }
        Ok(())
    }

    fn finish(mut self) -> Result<(Options, Vec<String>), OptionError> {
        self.options.stack_size = match self.options.stack_size {
            0 => DEFAULT_STACK,
            1..MIN_STACK => return Err(OptionError::StackTooSmall(MIN_STACK >> 10)),
            size @ MIN_STACK..=MAX_STACK => size.next_multiple_of(PAGE),
            size => {
                let option = format!("-Xss{}m is more than 1g", size.div_ceil(1 << 20));
                return Err(OptionError::InvalidSize { what: "thread stack size", option });
            }
        };
        self.heap.resolve(&mut self.options.heap, &mut self.notices)?;
        if !self.options.boot_append.is_empty() {
            let entries: Vec<_> = self.options.boot_append.iter().map(|path| path.as_os_str()).collect();
            self.set("jdk.boot.class.path.append", entries.join(OsStr::new(":")));
        }
        let mut seen = FxHashSet::default();
        self.options.properties.reverse();
        self.options.properties.retain(|(key, _)| seen.insert(key.clone()));
        self.options.properties.reverse();
        refuse_properties(&self.options)?;
        self.add_gc_log()?;
        if self.hide_notices {
            self.notices.clear();
        }
        // These properties make the JDK's lambda linker dump or change its classes, so they need that linker and not
        // ours.
        let linkers = ["jdk.internal.lambda.", "jdk.invoke.LambdaMetafactory."];
        let is_for_linker =
            |key: &OsStr| linkers.iter().any(|start| key.as_encoded_bytes().starts_with(start.as_bytes()));
        self.options.link_in_rust &= !self.options.properties.iter().any(|(key, _)| is_for_linker(key));
        Ok((self.options, self.notices))
    }

    pub fn set(&mut self, key: impl Into<OsString>, value: impl Into<OsString>) {
        self.options.properties.push((key.into(), value.into()));
    }

    fn set_numbered(&mut self, key: &'static str, value: &OsStr) {
        let count = self.counts.entry(key).or_default();
        let key = format!("{key}.{count}");
        *count += 1;
        self.set(key, value);
    }

    /// `-Dkey=value`. The properties that carry options are not for users to set.
    pub fn define(&mut self, definition: &OsStr) -> Result<(), OptionError> {
        let (key, value) = syntax::assignment(definition);
        let reserved = "addexports addreads addopens patch addmods limitmods path upgrade.path enable.native.access \
                        illegal.native.access";
        let carries_option = |name: &str| {
            reserved
                .split(' ')
                .filter_map(|one| name.strip_prefix(one))
                .any(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        if key.to_str().and_then(|key| key.strip_prefix("jdk.module.")).is_some_and(carries_option) {
            self.notices.push(format!("ignoring -D{}: the name is reserved for module options", key.display()));
        } else if key != "sun.nio.MaxDirectMemorySize" && key != "jdk.boot.class.path.append" {
            self.set(key, value.unwrap_or_default());
        }
        Ok(())
    }

    pub fn set_assertions(&mut self, target: &OsStr, enabled: bool) -> Result<(), OptionError> {
        self.options.assertions.add(target, enabled);
        Ok(())
    }

    pub fn add_agent(&mut self, agent: Agent) -> Result<(), OptionError> {
        self.options.agents.push(agent);
        Ok(())
    }

    pub fn append_to_boot_path(&mut self, list: &OsStr) -> Result<(), OptionError> {
        self.options.boot_append.extend(syntax::paths(list));
        Ok(())
    }

    pub fn patch_module(&mut self, patch: &OsStr) -> Result<(), OptionError> {
        let (module, Some(list)) = syntax::assignment(patch) else { return Err(OptionError::PatchWithoutPath) };
        // The class library reports the same fault for any other module.
        if module == "java.base" && self.options.patches.iter().any(|(name, _)| name == "java.base") {
            return Err(OptionError::Initialization("Cannot specify java.base more than once to --patch-module"));
        }
        self.options.patches.push((text(module), syntax::paths(list).collect()));
        self.set_numbered("jdk.module.patch", patch);
        Ok(())
    }

    pub fn finalization(&mut self, mode: &OsStr) -> Result<(), OptionError> {
        self.options.finalization = match mode.as_bytes() {
            b"enabled" => true,
            b"disabled" => false,
            _ => return Err(OptionError::Finalization(text(mode))),
        };
        Ok(())
    }

    pub fn unsafe_memory_access(&mut self, mode: &OsStr) -> Result<(), OptionError> {
        if !matches!(mode.as_bytes(), b"allow" | b"warn" | b"debug" | b"deny") {
            return Err(OptionError::UnsafeMemoryAccess(text(mode)));
        }
        self.set("sun.misc.unsafe.memory.access", mode);
        Ok(())
    }

    /// The text after `-Xlog:`.
    pub fn log(&mut self, settings: &OsStr) -> Result<(), OptionError> {
        let outcome = self.options.log.configure(settings);
        let missing = outcome.map_err(|reason| OptionError::Log { option: text(settings), reason })?;
        if !missing.is_empty() {
            self.notices.push(format!("ignoring -Xlog:{}: Sunda logs only gc, class and jni", missing.join(",")));
        }
        Ok(())
    }

    /// Turns JDK 8's flags (`-Xloggc`, `PrintGC`, `PrintGCDetails`) into one log setting, whatever their order.
    fn add_gc_log(&mut self) -> Result<(), OptionError> {
        let mut settings = OsString::from(if self.print_gc_details { "gc*" } else { "gc" });
        match self.gc_log_file.take() {
            Some(file) if file.is_empty() => {}
            Some(file) => settings.extend([":file=\"".as_ref(), &*file, "\"".as_ref()]),
            None if self.print_gc || self.print_gc_details => {}
            None => return Ok(()),
        }
        self.log(&settings)
    }

    /// 0 and negative numbers leave the count to the system.
    pub fn processor_count(&mut self, count: &OsStr) -> Result<(), OptionError> {
        let improper = || OptionError::Improper(format!("ActiveProcessorCount={}", count.display()));
        let count =
            if text(count).parse::<i32>().is_ok_and(i32::is_negative) { Some(0) } else { super::syntax::size(count) };
        let count = count.filter(|&count| i32::try_from(count).is_ok()).ok_or_else(improper)?;
        self.options.active_processors = (count != 0).then_some(count);
        Ok(())
    }
}

/// Some properties switch on features of the VM, or of a JDK before 9.
fn refuse_properties(options: &Options) -> Result<(), OptionError> {
    for (key, value) in &options.properties {
        let reason = match key.as_bytes() {
            b"java.security.manager" if value != "allow" && value != "disallow" => "Sunda has no security manager",
            b"java.ext.dirs" | b"java.endorsed.dirs" if !value.is_empty() && value != "\"\"" => {
                "the JDK dropped it; use the class path"
            }
            _ => continue,
        };
        return Err(OptionError::Refused { option: format!("-D{}", key.display()), reason });
    }
    Ok(())
}

pub fn with_options_files(arguments: Vec<OsString>) -> Result<Vec<OsString>, OptionError> {
    let mut expanded = Vec::with_capacity(arguments.len());
    for argument in arguments {
        let Some(path) = argument.as_bytes().strip_prefix(b"-XX:VMOptionsFile=").map(OsStr::from_bytes) else {
            expanded.push(argument);
            continue;
        };
        let contents =
            syntax::read_file(path.as_ref()).map_err(|source| OptionError::OptionsFile { path: text(path), source })?;
        let contents = OsStr::from_bytes(&contents);
        expanded.extend(syntax::split_words(contents).ok_or_else(|| OptionError::UnmatchedQuote(text(path)))?);
    }
    Ok(expanded)
}

fn text(option: &OsStr) -> String {
    option.to_string_lossy().into_owned()
}
