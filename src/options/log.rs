//! `-verbose` and the part of `-Xlog` that Sunda has.

/// What the VM reports on standard output.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Log {
    pub gc: bool,
    pub class: bool,
    pub jni: bool,
}

impl Log {
    /// Applies the text after `-Xlog:`. Returns false if it asks for a log that Sunda does not write.
    pub(super) fn configure(&mut self, text: &str) -> bool {
        let mut parts = text.split(':');
        let selections = parts.next().unwrap_or_default();
        let to_stdout = matches!(parts.next(), None | Some("" | "stdout"));
        let mut complete = true;
        for selection in selections.split(',') {
            let (tags, level) = selection.split_once('=').unwrap_or((selection, "info"));
            // These logs hold no warnings or errors, so those levels leave them empty.
            let on = tags != "disable" && !matches!(level, "off" | "warning" | "error");
            match tags.trim_end_matches('*') {
                "async" => {}
                _ if !to_stdout => complete &= !on,
                "" | "all" | "disable" => *self = Log { gc: on, class: on, jni: on },
                "gc" => self.gc = on,
                "class" | "class+load" | "class+unload" => self.class = on,
                "jni" | "jni+resolve" => self.jni = on,
                tags if on && tags.starts_with("gc+") => self.gc = true,
                _ => complete &= !on,
            }
        }
        complete
    }
}
