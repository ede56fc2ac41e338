//! The small languages inside options: quoted words, sizes, lists of paths.

use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::io::{self, Read};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// Splits the text of an option variable at white space outside quotes. `None` if a quote is not closed.
pub fn split_words(text: &OsStr) -> Option<Vec<OsString>> {
    let mut words = Vec::new();
    let mut word: Option<Vec<u8>> = None;
    let mut quote = None;
    for &byte in text.as_bytes() {
        match quote {
            Some(open) if byte == open => quote = None,
            None if byte.is_ascii_whitespace() => words.extend(word.take()),
            None if matches!(byte, b'"' | b'\'') => {
                quote = Some(byte);
                word.get_or_insert_default();
            }
            _ => word.get_or_insert_default().push(byte),
        }
    }
    quote.is_none().then(|| words.into_iter().chain(word).map(OsString::from_vec).collect())
}

/// A decimal or `0x` number, with an optional `k`, `m`, `g` or `t`.
pub fn size(text: &OsStr) -> Option<usize> {
    let text = text.to_str()?.to_ascii_lowercase();
    let unit = ['k', 'm', 'g', 't'].iter().position(|&unit| text.ends_with(unit));
    let (digits, scale) = unit.map_or((&text[..], 1), |unit| (&text[..text.len() - 1], 1024 << (10 * unit)));
    let (digits, radix) = digits.strip_prefix("0x").map_or((digits, 10), |digits| (digits, 16));
    usize::from_str_radix(digits, radix).ok().filter(|_| !digits.starts_with('+'))?.checked_mul(scale)
}

/// Whether `text` is a size or a decimal fraction, with or without a minus sign.
pub fn is_number(text: &OsStr) -> bool {
    let Some(text) = text.to_str() else { return false };
    size(text.strip_prefix('-').unwrap_or(text).as_ref()).is_some() || text.parse().is_ok_and(f64::is_finite)
}

/// What comes before the first `=`, and what comes after it.
pub fn assignment(text: &OsStr) -> (&OsStr, Option<&OsStr>) {
    let mut parts = text.as_bytes().splitn(2, |&byte| byte == b'=').map(OsStr::from_bytes);
    (parts.next().unwrap_or_default(), parts.next())
}

/// The entries of a list with colons, without the empty ones.
pub fn paths(list: &OsStr) -> impl Iterator<Item = PathBuf> {
    std::env::split_paths(list).filter(|path| !path.as_os_str().is_empty())
}

/// Reads a file of options, and strips any byte order mark. The size is limited, since the file may be an endless pipe.
pub fn read_file(path: &Path) -> io::Result<Vec<u8>> {
    const MAX_MIB: u64 = 64;
    let mut text = Vec::new();
    if File::open(path)?.take((MAX_MIB << 20) + 1).read_to_end(&mut text)? as u64 > MAX_MIB << 20 {
        return Err(io::Error::other(format!("it is larger than {MAX_MIB} MiB")));
    }
    if text.contains(&0) {
        return Err(io::Error::other("it holds a zero byte: save it as UTF-8, not UTF-16"));
    }
    Ok(text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&text).to_vec())
}
