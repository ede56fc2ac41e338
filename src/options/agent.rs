//! The agents that options name.

use super::syntax;
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// The JDK's library that runs Java agents.
const INSTRUMENT: &str = "instrument";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Agent {
    /// A file's path, or else the name of a library without `lib` and `.so`.
    pub name: OsString,
    pub is_path: bool,
    pub options: Option<OsString>,
}

impl Agent {
    /// `-agentlib:NAME=OPTIONS` and `-agentpath:PATH=OPTIONS`.
    pub(super) fn native(text: &OsStr, is_path: bool) -> Agent {
        let (name, options) = syntax::assignment(text);
        Agent { name: name.into(), is_path, options: options.map(Into::into) }
    }

    /// `-javaagent:JAR=OPTIONS`.
    pub(super) fn java(text: &OsStr) -> Agent {
        Agent { name: INSTRUMENT.into(), is_path: false, options: Some(text.into()) }
    }

    /// `-XrunNAME:OPTIONS`.
    pub(super) fn run(text: &OsStr) -> Agent {
        let mut parts = text.as_bytes().splitn(2, |&byte| byte == b':').map(|part| OsStr::from_bytes(part).to_owned());
        Agent { name: parts.next().unwrap_or_default(), is_path: false, options: parts.next() }
    }

    pub fn is_instrument(&self) -> bool {
        !self.is_path && self.name == INSTRUMENT
    }
}
