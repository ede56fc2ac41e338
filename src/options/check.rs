//! `-Xcheck:jni` and its settings.

use super::rules::{Level, Rule};
use super::{OptionError, syntax};
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

#[derive(Clone, Debug, Default)]
pub struct CheckOptions {
    pub is_on: bool,
    /// The `allow`, `warn` and `deny` settings, in order. A later one wins.
    level_settings: Vec<LevelSetting>,
    pub json: Option<PathBuf>,
    pub moves_objects: bool,
    /// The fallible call to fail, counting from 1.
    pub fail: Option<u64>,
    /// The call site whose first call is to fail.
    pub fail_at: Option<String>,
    /// Where to list the sites of fallible calls.
    pub sites: Option<PathBuf>,
    leak_limit: Option<u64>,
}

#[derive(Clone, Debug)]
struct LevelSetting {
    rules: Vec<Rule>,
    level: Level,
    library: Option<OsString>,
}

impl CheckOptions {
    /// Takes what follows `-Xcheck:jni:`.
    pub(super) fn configure(&mut self, setting: &OsStr) -> Result<(), OptionError> {
        let refuse = |reason: String| OptionError::Check { setting: setting.display().to_string(), reason };
        let (name, value) = syntax::assignment(setting);
        let value = value.filter(|value| !value.is_empty());
        let count = |value: &OsStr| {
            let count = value.to_str().and_then(|text| text.parse().ok()).filter(|&count| count > 0);
            count.ok_or_else(|| refuse("it takes a number from 1".into()))
        };
        self.is_on = name != "off";
        match (&*name.to_string_lossy(), value) {
            ("off", None) => {}
            ("move", None) => self.moves_objects = true,
            ("allow", Some(list)) => self.level_settings.push(LevelSetting::read(list, Level::Allow).map_err(refuse)?),
            ("warn", Some(list)) => self.level_settings.push(LevelSetting::read(list, Level::Warning).map_err(refuse)?),
            ("deny", Some(list)) => self.level_settings.push(LevelSetting::read(list, Level::Error).map_err(refuse)?),
            ("json", Some(file)) => self.json = Some(file.into()),
            ("sites", Some(file)) => self.sites = Some(file.into()),
            ("fail", Some(number)) => self.fail = Some(count(number)?),
            ("fail-at", Some(site)) => self.fail_at = Some(site.to_string_lossy().into_owned()),
            ("leak-limit", Some(number)) => self.leak_limit = Some(count(number)?),
            _ => {
                let known = "allow=RULES, warn=RULES, deny=RULES, json=FILE, leak-limit=N, move, fail=N, fail-at=SITE, \
                             sites=FILE and off";
                return Err(refuse(format!("the settings are {known}")));
            }
        }
        Ok(())
    }

    /// The level of `rule` for code in `library`.
    pub fn level(&self, rule: Rule, library: Option<&Path>) -> Level {
        let applies = |choice: &&LevelSetting| {
            let is_named = |name: &OsString| library.is_some_and(|library| matches_library(library, name));
            choice.rules.contains(&rule) && choice.library.as_ref().is_none_or(is_named)
        };
        self.level_settings.iter().rfind(applies).map_or(rule.default_level(), |choice| choice.level)
    }

    /// How many global references from one call site make a leak.
    pub fn leak_limit(&self) -> u64 {
        self.leak_limit.unwrap_or(1000)
    }
}

/// Whether `name` matches `library`. It is a file name, or what `System.loadLibrary` takes. It may end in `*`, since
/// libraries that are unpacked from jars get generated names.
fn matches_library(library: &Path, name: &OsStr) -> bool {
    let file = library.file_name().unwrap_or_default().to_string_lossy();
    let wanted = name.to_string_lossy();
    let short = file.strip_prefix("lib").unwrap_or(&file);
    match wanted.strip_suffix('*') {
        Some(start) => file.starts_with(start) || short.starts_with(start),
        None => library == name || file == wanted || short.split(".so").next() == Some(&wanted),
    }
}

impl LevelSetting {
    /// `RULE,RULE@LIBRARY`.
    fn read(list: &OsStr, level: Level) -> Result<LevelSetting, String> {
        let list = list.to_string_lossy();
        let (names, library) = list.split_once('@').map_or((&*list, None), |(names, library)| (names, Some(library)));
        let mut rules = Vec::new();
        for name in names.split(',').map(|name| name.trim().trim_start_matches("jni::")) {
            match name {
                "all" => rules.extend(Rule::ALL),
                "warnings" => rules.extend(Rule::ALL.iter().filter(|rule| rule.default_level() == Level::Warning)),
                _ => rules.push(Rule::named(name).ok_or_else(|| no_such_rule(name))?),
            }
        }
        Ok(LevelSetting { rules, level, library: library.map(OsString::from) })
    }
}

fn no_such_rule(name: &str) -> String {
    let nearest = Rule::ALL.iter().map(|rule| rule.name()).min_by_key(|known| strsim::levenshtein(name, known));
    format!("there is no rule '{name}'; the nearest is '{}'", nearest.unwrap_or_default())
}
