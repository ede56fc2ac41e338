//! The words of a command line: `JDK_JAVA_OPTIONS` and then the arguments, with `@files` opened as they are reached.
//!
//! Opening them lazily means that an `@` in the program's own arguments is not expanded.

use std::collections::VecDeque;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

use super::{LaunchError, argument_file};
use crate::options::split_words;

pub const VARIABLE: &str = "JDK_JAVA_OPTIONS";

pub struct Words {
    queue: VecDeque<Word>,
    /// Cleared by `--disable-@files`.
    pub open_files: bool,
}

pub struct Word {
    pub text: OsString,
    pub from_variable: bool,
    /// It came from an `@file`, or has lost its escaping `@`.
    literal: bool,
}

impl Words {
    pub fn new(variable: Option<&OsStr>, arguments: Vec<OsString>) -> Result<Words, LaunchError> {
        let variable = split_words(variable.unwrap_or_default()).ok_or(LaunchError::UnmatchedQuote)?;
        let word = |from_variable| move |text| Word { text, from_variable, literal: false };
        let queue = variable.into_iter().map(word(true)).chain(arguments.into_iter().map(word(false))).collect();
        Ok(Words { queue, open_files: true })
    }

    pub fn next(&mut self) -> Result<Option<Word>, LaunchError> {
        while let Some(word) = self.queue.pop_front() {
            let (expanded, literal) = match word.text.as_bytes() {
                _ if word.literal || !self.open_files => return Ok(Some(word)),
                [b'@', escaped @ ..] if escaped.starts_with(b"@") => (vec![OsStr::from_bytes(escaped).into()], true),
                [b'@', path @ ..] if !path.is_empty() => (argument_file::read(OsStr::from_bytes(path).as_ref())?, true),
                // The kernel passes all the options of a script's `#!` line as one argument.
                line if line.starts_with(b"--source") && line.contains(&b' ') => {
                    let words = line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty());
                    (words.map(|word| OsStr::from_bytes(word).into()).collect(), false)
                }
                _ => return Ok(Some(word)),
            };
            for text in expanded.into_iter().rev() {
                self.queue.push_front(Word { text, from_variable: word.from_variable, literal });
            }
        }
        Ok(None)
    }

    /// The next word, escaped so that parsing it again gives the same word.
    pub fn next_escaped(&mut self) -> Result<Option<OsString>, LaunchError> {
        let open_files = self.open_files;
        let escape = |text: OsString| match text.as_bytes() {
            [b'@', _, ..] if open_files => [OsStr::new("@"), &text].into_iter().collect(),
            _ => text,
        };
        Ok(self.next()?.map(|word| escape(word.text)))
    }

    /// The words that are left, untouched.
    pub fn rest(self) -> Vec<OsString> {
        self.queue.into_iter().map(|word| word.text).collect()
    }
}
