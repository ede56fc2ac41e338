//! An argument file, the command line that it gives, and the VM's options in that.

use crate::cli::java::{self, Command};
use crate::cli::{argument_file, words::Words};
use crate::options::{Draft, split_words};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;

/// Two files, and each option that the manual names.
pub fn seeds() -> Vec<Vec<u8>> {
    let files = [
        "# sizes\r\n-Xmx64m -Xmn8m -Xss1m -XX:SurvivorRatio=4 -XX:MaxRAMPercentage=12.5 \"-Da=b \\\n c\\t\" -cp 'a b:c' Main x",
        "-Xcheck:jni:deny=warnings@codec -Xlog:gc*=info:file=a:time,tags:filecount=2 -ea:a... --patch-module a=b -p c -m d/e.F",
    ];
    let named = include_str!("../../docs/options.md").split('`').filter(|word| word.starts_with('-'));
    files.into_iter().chain(named).map(Vec::from).collect()
}

pub fn check(bytes: &[u8]) -> bool {
    split_words(OsStr::from_bytes(bytes));
    let mut arguments = argument_file::split(bytes);
    let requoted: Vec<u8> = arguments.iter().flat_map(quote).collect();
    assert_eq!(argument_file::split(&requoted), arguments);

    // The input may not make the parsers open files.
    arguments.retain(|word| !word.as_bytes().starts_with(b"--source "));
    arguments.extend(["Main", "Main"].map(OsString::from));
    let mut words = Words::new(None, arguments).expect("there is no variable to split");
    words.open_files = false;
    let outcome = java::parse(words, None).map_err(|error| error.to_string());
    let Ok(Command::Launch(options, _)) = outcome else { return false };
    let Ok((options, _)) = Draft::read(options, false).map_err(|error| error.to_string()) else { return false };
    let heap = options.heap;
    assert!(heap.young_initial <= heap.young_max && heap.young_max < heap.max && heap.initial <= heap.max);
    assert!(heap.young_initial < heap.initial && heap.max + heap.young_max < 32 << 30);
    true
}

fn quote(word: &OsString) -> Vec<u8> {
    let escaped = word.as_bytes().iter().flat_map(|&byte| match byte {
        b'\n' => vec![b'\\', b'n'],
        b'\r' => vec![b'\\', b'r'],
        b'"' | b'\\' => vec![b'\\', byte],
        _ => vec![byte],
    });
    [b'"'].into_iter().chain(escaped).chain(*b"\"\n").collect()
}
