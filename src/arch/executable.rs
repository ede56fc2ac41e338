//! Memory for generated code. It is never writable and executable at once.

use memmap2::MmapMut;
use std::io;

/// Makes position-independent `code` executable for the life of the process, and gives its address.
/// It gets pages of its own, since making one writable again would fault any thread that is running in it.
pub fn install(code: &[u8]) -> io::Result<usize> {
    let mut pages = MmapMut::map_anon(code.len())?;
    pages.copy_from_slice(code);
    Ok(Box::leak(Box::new(pages.make_exec()?)).as_ptr().expose_provenance())
}
