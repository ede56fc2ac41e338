//! The syntax of an `@file`, as the manual of `java` gives it.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::Path;

use super::LaunchError;

pub fn read(path: &Path) -> Result<Vec<OsString>, LaunchError> {
    let text = crate::options::read_file(path)
        .map_err(|source| LaunchError::ArgumentFile { path: path.to_owned(), source })?;
    Ok(split(&text))
}

/// White space separates arguments, and `#` starts a comment. Inside quotes both are ordinary characters, and a
/// backslash escapes a character or continues the line. The end of a line closes an open quote.
pub fn split(text: &[u8]) -> Vec<OsString> {
    let mut bytes = text.iter().copied().peekable();
    let mut arguments = Vec::new();
    let mut argument: Option<Vec<u8>> = None;
    let mut quote = None;
    while let Some(byte) = bytes.next() {
        match (byte, quote) {
            (b'\n' | b'\r', _) | (b' ' | b'\t' | b'\x0c', None) => {
                quote = None;
                arguments.extend(argument.take());
            }
            (b'#', None) => while bytes.next_if(|byte| !matches!(byte, b'\n' | b'\r')).is_some() {},
            (b'"' | b'\'', None) => {
                quote = Some(byte);
                argument.get_or_insert_default();
            }
            (_, Some(open)) if byte == open => quote = None,
            (b'\\', Some(_)) => match bytes.next() {
                Some(b'\n' | b'\r') => while bytes.next_if(u8::is_ascii_whitespace).is_some() {},
                escaped => argument.get_or_insert_default().extend(escaped.map(unescape)),
            },
            _ => argument.get_or_insert_default().push(byte),
        }
    }
    arguments.into_iter().chain(argument).map(OsString::from_vec).collect()
}

fn unescape(letter: u8) -> u8 {
    match letter {
        b'n' => b'\n',
        b'r' => b'\r',
        b't' => b'\t',
        b'f' => b'\x0c',
        other => other,
    }
}
