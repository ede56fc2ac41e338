//! Formatting a crash report.
#![forbid(unsafe_code)]

use super::cause::Cause;
use super::interleave::{Entry, interleave, is_system};
use crate::mirror;
use crate::source::{self, Place, file_name};
use crate::thread::Thread;
use std::fmt::Write;

pub const MAX_LINES: usize = 24;
/// Of a long stack, these many of the outermost frames are kept.
const LAST_LINES: usize = 6;
/// The most functions in a cycle of recursion that is folded.
const LONGEST_CYCLE: usize = 8;
const WIDEST_NAME: usize = 56;

enum Item {
    Frame(Entry),
    Note(String),
}

pub fn describe(mut cause: Cause, machine: &[usize], thread: Option<&Thread>) -> String {
    let mut entries = interleave(machine, thread);
    let is_system = |entry: &&Entry| matches!(entry, Entry::C(address) if is_system(*address));
    // Drop the frames that started the thread. Of the innermost system frames, keep only the function that was called.
    entries.pop_if(|entry| matches!(*entry, Entry::C(address) if symbol(address).as_deref() == Some("_start")));
    let outer = entries.iter().rev().take_while(is_system).count();
    entries.truncate(if outer == entries.len() { outer } else { entries.len() - outer });
    let inner = entries.iter().take_while(is_system).count();
    let throws = |address: &usize| matches!(symbol(*address).as_deref(), Some("__cxa_throw" | "__cxa_rethrow"));
    if cause == Cause::Abort && machine.iter().take(MAX_LINES).any(throws) {
        cause = Cause::UncaughtException;
    }
    entries.drain(..if inner == entries.len() { 0 } else { inner.saturating_sub(1) });
    if matches!(cause, Cause::Fatal(_) | Cause::OutOfMemory(_)) {
        entries.retain(|entry| !matches!(entry, Entry::Vm(_)));
    }

    let mut text = format!("error[crash]: {cause}\n");
    if let Some(name) = thread.and_then(|thread| thread.java_thread()).map(mirror::thread::label_of) {
        let _ = writeln!(text, "  in thread {name:?}");
    }
    let rows: Vec<_> = shorten(fold(&entries)).into_iter().flat_map(rows).collect();
    let widths = rows.iter().filter(|(.., place)| !place.is_empty()).map(|(_, name, _)| name.chars().count());
    let width = widths.filter(|&width| width <= WIDEST_NAME).max().unwrap_or(0);
    for (kind, name, place) in rows {
        let _ = writeln!(text, "{}", format!("  {kind:4}  {name:width$}  {place}").trim_end());
    }
    if thread
        .is_some_and(|thread| !thread.is_in_native() && thread.frames().next().is_some_and(|it| it.bci().is_some()))
    {
        text += "  note: Java was running, so its innermost frames are as of an earlier moment\n";
    }
    text + &cause.help().map(|help| format!("  help: {help}\n")).unwrap_or_default()
}

fn symbol(address: usize) -> Option<String> {
    source::locate_inlined(address).pop()?.symbol
}

/// Shows each cycle of recursion once.
fn fold(mut entries: &[Entry]) -> Vec<Item> {
    let mut items = Vec::new();
    while !entries.is_empty() {
        let repeats = |length: usize| {
            entries.chunks(length).take_while(|it| entries.starts_with(it) && it.len() == length).count()
        };
        let cycle = (1..=LONGEST_CYCLE).map(|length| (length, repeats(length))).find(|&(_, count)| count > 3);
        let (length, count) = cycle.unwrap_or((1, 1));
        items.extend(entries[..length].iter().copied().map(Item::Frame));
        if count > 1 {
            let what = if length == 1 { "that frame".to_owned() } else { format!("those {length} frames") };
            items.push(Item::Note(format!("{what} {} more times", count - 1)));
        }
        entries = &entries[length * count..];
    }
    items
}

fn shorten(mut items: Vec<Item>) -> Vec<Item> {
    if items.len() > MAX_LINES {
        let middle = MAX_LINES - LAST_LINES - 1..items.len() - LAST_LINES;
        items.splice(middle.clone(), [Item::Note(format!("{} lines left out", middle.len()))]);
    }
    items
}

/// The kind, the name and the place.
fn rows(item: Item) -> Vec<(&'static str, String, String)> {
    let (kind, address) = match item {
        Item::Note(note) => return vec![("...", note, String::new())],
        Item::Frame(Entry::Java(method, bci)) => {
            return vec![(
                "Java",
                format!("{}.{}", method.holder(), method.name()),
                mirror::throwable::place_of(method, bci),
            )];
        }
        Item::Frame(Entry::C(address)) => ("C", address),
        Item::Frame(Entry::Vm(address)) => ("Rust", address),
    };
    let mut places = source::locate_inlined(address);
    if is_system(address) {
        places = places.pop().map(|place| Place { line: None, ..place }).into_iter().collect();
    } else if kind == "Rust" {
        places.drain(..places.len() - 1);
    }
    let row = |place: Place| {
        let library = place.library.as_deref().map(|path| file_name(path).to_string());
        match (place.symbol.as_deref().map(|name| name.trim_start_matches("__GI_")), &place.line, library) {
            (name, Some(line), _) => (kind, name.unwrap_or("?").to_owned(), line.to_string()),
            (Some(name), _, Some(library)) => (kind, format!("{name}+{:#x}", place.offset), library),
            _ => (kind, "?".to_owned(), place.to_string()),
        }
    };
    places.into_iter().map(row).collect()
}
