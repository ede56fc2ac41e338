//! Looks an address up in a library's symbols and DWARF, which are read once for each file.
#![forbid(unsafe_code)]

use super::elf::{Elf, Reader};
use super::{Entry, Line, Loaded, Place, SplitUnits, Units, mapped_files};
use addr2line::{Context, LookupContinuation, LookupResult};
use gimli::Dwarf;
use object::{Object, ObjectSymbol, SymbolKind};
use parking_lot::Mutex;
use std::borrow::Cow;
use std::cell::OnceCell;
use std::ops::Range;
use std::os::unix::fs::MetadataExt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

struct Symbolizer {
    /// Sorted by address.
    functions: Vec<(Range<u64>, &'static str)>,
    dwarf: Arc<Dwarf<Reader>>,
    lines: Option<Context<Reader>>,
    split: SplitUnits,
    units: OnceCell<Units>,
}

/// Identifies a library's file. The path is not enough: it may name a different library the next time it is loaded.
#[derive(PartialEq)]
enum FileIdentity {
    /// The address of its mapping in [`kept`].
    Kept(usize),
    /// Its device, its inode and its time of change.
    File(u64, u64, Option<SystemTime>),
}

static SYMBOLIZERS: Mutex<Vec<(FileIdentity, Option<Symbolizer>)>> = Mutex::new(Vec::new());

/// Never empty.
pub(super) fn places(library: &Loaded, address: usize) -> Vec<Place> {
    let in_file = address.wrapping_sub(library.bias);
    // Only a fallback: `dladdr` takes the loader's lock, which a thread that crashed in a library's initializer holds.
    let from_loader = || (Loaded::export_at(address).map(|(name, start)| (name, address - start)), Vec::new());
    let (function, frames) = look_up(library, in_file as u64).unwrap_or_else(from_loader);
    let (symbol, offset) = function.map_or((None, in_file), |(name, offset)| (Some(demangle(&name)), offset));
    let place = |(name, line): Inlined| {
        let symbol = name.or_else(|| symbol.clone());
        Place { library: Some(library.path.clone()), symbol, offset, line }
    };
    if frames.is_empty() { vec![place((None, None))] } else { frames.into_iter().map(place).collect() }
}

pub fn demangle(symbol: &str) -> String {
    // The demangler would read a plain C name such as `f` as a type.
    let is_mangled = symbol.starts_with("_Z") || symbol.starts_with("_R");
    if is_mangled { addr2line::demangle_auto(Cow::Borrowed(symbol), None).into_owned() } else { symbol.to_owned() }
}

type Inlined = (Option<String>, Option<Line>);
/// A symbol, and an offset from it.
type SymbolOffset = (String, usize);

fn look_up(library: &Loaded, address: u64) -> Option<(Option<SymbolOffset>, Vec<Inlined>)> {
    with_symbolizer(library, |it| Some((it.function(address), it.frames(address).unwrap_or_default())))
}

/// Gives `read` the symbols and the DWARF entries of all the functions that start at `address`.
pub fn with_functions_at<T>(address: usize, read: impl FnOnce(&[&str], Vec<Entry>) -> Option<T>) -> Option<T> {
    let library = Loaded::at(address)?;
    let in_file = address.wrapping_sub(library.bias) as u64;
    with_symbolizer(&library, |it| {
        let from_there = &it.functions[it.functions.partition_point(|(addresses, _)| addresses.start < in_file)..];
        let there = from_there.iter().take_while(|(addresses, _)| addresses.start == in_file);
        let mut symbols: Vec<_> = there.map(|(_, name)| *name).collect();
        symbols.sort_unstable();
        symbols.dedup();
        read(&symbols, it.units.get_or_init(|| Units::new(it.dwarf.clone())).functions_at(in_file, &it.split))
    })
}

fn with_symbolizer<T>(library: &Loaded, read: impl FnOnce(&Symbolizer) -> Option<T>) -> Option<T> {
    let identity = match mapped_files::find(&library.path) {
        Some(map) => FileIdentity::Kept(map.as_ptr().addr()),
        None => {
            library.path.metadata().map(|file| FileIdentity::File(file.dev(), file.ino(), file.modified().ok())).ok()?
        }
    };
    // A crash report must not wait for ever for a thread that crashed in here.
    let mut known = SYMBOLIZERS.try_lock_for(Duration::from_secs(5))?;
    let index = known.iter().position(|(other, _)| *other == identity).unwrap_or_else(|| {
        known.push((identity, Elf::open(&library.path).ok().map(|file| Symbolizer::read(&file))));
        known.len() - 1
    });
    read(known[index].1.as_ref()?)
}

impl Symbolizer {
    fn read(library: &Elf) -> Symbolizer {
        let separate = library.separate_debug_file();
        let debug = separate.as_ref().unwrap_or(library);
        // If a function has several names, a lookup finds the last. Sort the shortest last, since it is usually the
        // best known.
        let mut functions: Vec<_> = (debug.file.symbols().chain(library.file.dynamic_symbols()))
            .filter(|symbol| symbol.kind() == SymbolKind::Text && symbol.size() != 0)
            .filter_map(|it| Some((it.address()..it.address().saturating_add(it.size()), it.name().ok()?)))
            .collect();
        functions.sort_by_key(|(addresses, name)| (addresses.start, std::cmp::Reverse(name.len())));
        let dwarf = Arc::new(debug.dwarf());
        let lines = Context::from_arc_dwarf(dwarf.clone()).ok();
        Symbolizer { functions, dwarf, lines, split: SplitUnits::new(&library.path), units: OnceCell::new() }
    }

    fn function(&self, address: u64) -> Option<SymbolOffset> {
        let before = &self.functions[..self.functions.partition_point(|(addresses, _)| addresses.start <= address)];
        let (addresses, name) = before.last().filter(|(addresses, _)| addresses.contains(&address))?;
        Some((name.to_string(), (address - addresses.start) as usize))
    }

    fn frames(&self, address: u64) -> Option<Vec<Inlined>> {
        let mut lookup = self.lines.as_ref()?.find_frames(address);
        let mut frames = loop {
            match lookup {
                LookupResult::Output(frames) => break frames.ok()?,
                LookupResult::Load { load, continuation } => lookup = continuation.resume(self.split.load(&load)),
            }
        };
        let frames = std::iter::from_fn(|| frames.next().ok()?).map(|frame| {
            let name = frame.function.and_then(|function| Some(demangle(&function.raw_name().ok()?)));
            (name, frame.location.and_then(|at| Some(Line { file: at.file?.into(), number: at.line? })))
        });
        Some(frames.collect())
    }
}
