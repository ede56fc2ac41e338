//! What the user wants done on a crash, and when memory runs out.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

#[derive(Clone, Debug, Default)]
pub struct ErrorOptions {
    /// The values of `-XX:OnError`.
    pub on_crash: Commands,
    /// `-XX:ErrorFile`, in which `%p` stands for the process's ID.
    pub report_file: Option<OsString>,
    /// Whether a crash ends in status 1 instead of its signal.
    pub avoid_core_dump: bool,
    /// The values of `-XX:OnOutOfMemoryError`.
    pub on_out_of_memory: Commands,
    pub crash_on_out_of_memory: bool,
    pub exit_on_out_of_memory: bool,
}

impl ErrorOptions {
    pub fn report_path(&self) -> Option<OsString> {
        self.report_file.as_ref().map(|name| with_process_id(name.as_bytes()))
    }
}

/// Shell commands, with a semicolon or a line end between them.
#[derive(Clone, Debug, Default)]
pub struct Commands(pub OsString);

impl Commands {
    pub(super) fn add(&mut self, more: &OsStr) {
        if !self.0.is_empty() {
            self.0.push("\n");
        }
        self.0.push(more);
    }

    /// Each command, with `%p` replaced.
    pub fn expanded(&self) -> impl Iterator<Item = OsString> {
        let commands = self.0.as_bytes().split(|byte| b";\n".contains(byte)).map(<[u8]>::trim_ascii_start);
        commands.filter(|command| !command.is_empty()).map(with_process_id)
    }
}

/// Replaces `%p` by the process's ID, and `%%` by `%`.
pub(super) fn with_process_id(mut text: &[u8]) -> OsString {
    let mut result = Vec::new();
    loop {
        text = match text {
            [] => return OsString::from_vec(result),
            [b'%', b'p', rest @ ..] => {
                result.extend(std::process::id().to_string().bytes());
                rest
            }
            [byte @ b'%', b'%', rest @ ..] | [byte, rest @ ..] => {
                result.push(*byte);
                rest
            }
        };
    }
}
