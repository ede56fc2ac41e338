//! Memory for generated code. It is mapped only to read and execute, and is filled through its file.

use memmap2::{Mmap, MmapOptions};
use parking_lot::Mutex;
use std::fs::File;
use std::io;
use std::os::fd::FromRawFd;
use std::os::unix::fs::FileExt;

const BLOCK: usize = 256 << 10;

struct Block {
    file: File,
    map: &'static Mmap,
    used: usize,
}

static CURRENT: Mutex<Option<Block>> = Mutex::new(None);

/// Makes position-independent `code` executable for the life of the process, and gives its address.
pub fn install(code: &[u8]) -> io::Result<usize> {
    let mut current = CURRENT.lock();
    let block = match &mut *current {
        Some(block) if block.used + code.len() <= BLOCK => block,
        full => full.insert(Block::new()?),
    };
    let offset = block.used;
    block.file.write_all_at(code, offset as u64)?;
    block.used += code.len().next_multiple_of(64);
    Ok(block.map.as_ptr().expose_provenance() + offset)
}

impl Block {
    fn new() -> io::Result<Block> {
        // SAFETY: the name is a C string.
        let descriptor = unsafe { libc::memfd_create(c"sunda-code".as_ptr(), libc::MFD_CLOEXEC) };
        if descriptor < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the descriptor is new, and ours alone.
        let file = unsafe { File::from_raw_fd(descriptor) };
        file.set_len(BLOCK as u64)?;
        // SAFETY: the file only ever changes where nothing has been read or executed yet.
        let map = unsafe { MmapOptions::new().map_exec(&file)? };
        Ok(Block { file, map: Box::leak(Box::new(map)), used: 0 })
    }
}
