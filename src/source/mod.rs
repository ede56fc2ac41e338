//! From a machine address to a library, a function and a source line.
//!
//! Nothing here runs, or holds memory, until the first lookup.

mod elf;
mod entries;
mod loaded;
pub mod mapped_files;
mod split;
mod symbolizer;
mod walk;

pub use elf::Elf;
pub use entries::{Entry, Units};
pub use loaded::Loaded;
pub use split::SplitUnits;
pub use symbolizer::{demangle, with_functions_at};
pub use walk::{CFrame, walk};

use std::fmt;
use std::path::{Path, PathBuf};

/// What is known of an address in machine code.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Place {
    /// The library or the program. `None` in generated code, and for a wild address.
    pub library: Option<PathBuf>,
    /// The demangled name of the function, or of the one inlined there.
    pub symbol: Option<String>,
    /// The offset from the symbol's start, or from the library's if there is no symbol. With neither, the absolute
    /// address.
    pub offset: usize,
    pub line: Option<Line>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Line {
    pub file: PathBuf,
    pub number: u32,
}

/// One place for each function that is inlined at `address`, innermost first, and then the function that holds them.
/// For a call, pass the return address less 1.
pub fn locate_inlined(address: usize) -> Vec<Place> {
    match Loaded::at(address) {
        Some(library) => symbolizer::places(&library, address),
        None => vec![Place { offset: address, ..Place::default() }],
    }
}

impl Place {
    /// `Java_Main_calc in libfirst.so`.
    pub fn function(&self) -> String {
        let name = self.symbol.clone().unwrap_or_else(|| format!("{:#x}", self.offset));
        self.library.as_ref().map_or_else(|| name.clone(), |library| format!("{name} in {}", file_name(library)))
    }
}

/// The last part of a path.
pub fn file_name(path: &Path) -> impl fmt::Display {
    path.file_name().unwrap_or(path.as_os_str()).display()
}

/// `native.c:10`, or else `decode+0x1f (libcodec.so)`, `libcodec.so+0x112f` or the bare address.
impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match (&self.line, &self.symbol, &self.library) {
            (Some(line), ..) => line.fmt(f),
            (_, Some(symbol), Some(library)) => write!(f, "{symbol}+{:#x} ({})", self.offset, file_name(library)),
            (_, _, Some(library)) => write!(f, "{}+{:#x}", file_name(library), self.offset),
            _ => write!(f, "{:#x}", self.offset),
        }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}", file_name(&self.file), self.number)
    }
}

#[cfg(test)]
mod tests;
