//! Colour, for a terminal that has it, unless `NO_COLOR` is set.

use anstream::stream::RawStream;
use anstream::{AutoStream, ColorChoice};
use anstyle::AnsiColor;

/// Colours the first word of `text` by what it says, as `error[jni::stale-local]`, `FAIL` or `ok`.
pub fn label(stream: &impl RawStream, text: &str) -> String {
    let (word, rest) = text.split_at(text.find(' ').unwrap_or(text.len()));
    let colour = match word.split(['[', ':']).next() {
        _ if AutoStream::choice(stream) == ColorChoice::Never => return text.to_owned(),
        Some("error" | "FAIL") => AnsiColor::Red,
        Some("warning" | "skip") => AnsiColor::Yellow,
        Some("ok") => AnsiColor::Green,
        _ => AnsiColor::Cyan,
    };
    let style = colour.on_default().bold();
    format!("{style}{word}{style:#}{rest}")
}
