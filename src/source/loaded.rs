//! The libraries that the system loader has put in this process.

use crate::arch::PAGE;
use object::LittleEndian;
use object::elf::{ELF_NOTE_GNU, FileHeader64, NT_GNU_BUILD_ID};
use object::read::elf::NoteIterator;
use std::ffi::{CStr, OsStr, c_int, c_void};
use std::ops::{ControlFlow, Range};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::OnceLock;

/// A library, or the program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loaded {
    pub path: PathBuf,
    pub addresses: Range<usize>,
    /// What the loader added to the addresses in the file.
    pub(super) bias: usize,
}

impl Loaded {
    pub fn at(address: usize) -> Option<Loaded> {
        with_library_at(address, Loaded::of)
    }

    /// Whether `address` is in a library or in the program. Like the next two, it does not allocate.
    pub fn holds(address: usize) -> bool {
        with_library_at(address, |_| ()).is_some()
    }

    /// Whether both addresses are in one library.
    pub fn is_same(first: usize, second: usize) -> bool {
        with_library_at(first, |library| span(library).contains(&second)) == Some(true)
    }

    /// Calls `body` with the path of the library at `address` (empty for the program) and the address relative to its
    /// file.
    pub fn with_offset<T>(address: usize, mut body: impl FnMut(&[u8], usize) -> T) -> Option<T> {
        with_library_at(address, |library| body(name(library), address.wrapping_sub(library.dlpi_addr as usize)))
    }

    /// The program first, and then its libraries in the order of loading.
    pub fn all() -> Vec<Loaded> {
        let mut all = Vec::new();
        for_each(|library| {
            all.push(Loaded::of(library));
            ControlFlow::Continue(())
        });
        all
    }

    /// Releases the pages of the executable's code and constants. A page that is used again is read back from the file.
    pub fn release_program() {
        for_each(|program| {
            for segment in segments(program).filter(|segment| segment.p_flags & libc::PF_W == 0) {
                let start = program.dlpi_addr.wrapping_add(segment.p_vaddr) as usize;
                let pages = start.next_multiple_of(PAGE)..(start + segment.p_memsz as usize) / PAGE * PAGE;
                // SAFETY: the pages have not been written, so the file has their contents.
                unsafe { libc::madvise(pages.start as _, pages.len(), libc::MADV_DONTNEED) };
            }
            ControlFlow::Break(())
        });
    }

    /// The one that holds the VM: the launcher, `libjvm.so`, or a program that uses the crate.
    pub fn sunda() -> &'static Loaded {
        static SUNDA: OnceLock<Loaded> = OnceLock::new();
        SUNDA.get_or_init(|| Loaded::at((Loaded::sunda as *const ()).addr()).expect("this code is loaded"))
    }

    /// Identifies this build of the library, whatever its file is called: its build ID or, if it has none, a checksum
    /// of its code and constants. `None` if it has been unloaded.
    pub fn identity(&self) -> Option<String> {
        with_library_at(self.addresses.start, |library| match build_id(library) {
            Some(id) => id.iter().map(|byte| format!("{byte:02x}")).collect(),
            None => {
                let mut checksum = crc32fast::Hasher::new();
                for bytes in constant_segments(library) {
                    checksum.update(bytes);
                }
                format!("{:08x}", checksum.finalize())
            }
        })
    }

    /// Whether any of it was compiled with `-fsanitize=address`.
    pub fn has_address_sanitizer(&self) -> bool {
        let imports_it = |bytes: &[u8]| memchr::memmem::find(bytes, b"__asan_init\0").is_some();
        with_library_at(self.addresses.start, |library| constant_segments(library).any(imports_it)) == Some(true)
    }

    fn of(library: &libc::dl_phdr_info) -> Loaded {
        let path = match name(library) {
            [] => std::env::current_exe().unwrap_or_default(),
            name => OsStr::from_bytes(name).into(),
        };
        Loaded { path, addresses: span(library), bias: library.dlpi_addr as usize }
    }

    /// The exported symbol that holds `address`, and its start. This works without the library's file.
    pub(super) fn export_at(address: usize) -> Option<(String, usize)> {
        // SAFETY: zeroes are a valid `Dl_info`, and `dladdr` leaves the name null or makes it a C string.
        unsafe {
            let mut found: libc::Dl_info = std::mem::zeroed();
            libc::dladdr(address as *const c_void, &mut found);
            let name = (!found.dli_sname.is_null()).then(|| CStr::from_ptr(found.dli_sname))?;
            Some((name.to_string_lossy().into_owned(), found.dli_saddr.addr()))
        }
    }
}

fn with_library_at<T>(address: usize, mut body: impl FnMut(&libc::dl_phdr_info) -> T) -> Option<T> {
    let mut found = None;
    for_each(|library| {
        found = span(library).contains(&address).then(|| body(library));
        if found.is_some() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    found
}

fn name(library: &libc::dl_phdr_info) -> &[u8] {
    // SAFETY: the loader gives a C string, which is empty for the program.
    unsafe { CStr::from_ptr(library.dlpi_name) }.to_bytes()
}

fn headers(library: &libc::dl_phdr_info) -> &[libc::Elf64_Phdr] {
    // SAFETY: the loader keeps a library's headers mapped while it lends this record.
    unsafe { std::slice::from_raw_parts(library.dlpi_phdr, library.dlpi_phnum.into()) }
}

fn segments(library: &libc::dl_phdr_info) -> impl Iterator<Item = &libc::Elf64_Phdr> {
    headers(library).iter().filter(|header| header.p_type == libc::PT_LOAD)
}

/// The bytes that `header` describes, if they are in a segment that can be read and not written.
fn constant_bytes<'a>(library: &'a libc::dl_phdr_info, header: &libc::Elf64_Phdr) -> Option<&'a [u8]> {
    let end = header.p_vaddr.checked_add(header.p_filesz)?;
    let mut constant = segments(library).filter(|it| it.p_flags & (libc::PF_R | libc::PF_W) == libc::PF_R);
    constant.find(|it| it.p_vaddr <= header.p_vaddr && end <= it.p_vaddr + it.p_filesz)?;
    let start = library.dlpi_addr.wrapping_add(header.p_vaddr) as *const u8;
    // SAFETY: the loader keeps the segment mapped while it lends this record, and nothing writes to it.
    Some(unsafe { std::slice::from_raw_parts(start, header.p_filesz as usize) })
}

fn constant_segments(library: &libc::dl_phdr_info) -> impl Iterator<Item = &[u8]> {
    segments(library).filter_map(|segment| constant_bytes(library, segment))
}

fn build_id(library: &libc::dl_phdr_info) -> Option<&[u8]> {
    headers(library).iter().filter(|header| header.p_type == libc::PT_NOTE).find_map(|header| {
        let bytes = constant_bytes(library, header)?;
        let mut notes = NoteIterator::<FileHeader64<LittleEndian>>::new(LittleEndian, header.p_align, bytes).ok()?;
        let mut notes = std::iter::from_fn(|| notes.next().ok()?);
        let note = notes.find(|it| it.name() == ELF_NOTE_GNU && it.n_type(LittleEndian) == NT_GNU_BUILD_ID)?;
        Some(note.desc())
    })
}

fn span(library: &libc::dl_phdr_info) -> Range<usize> {
    let start = segments(library).map(|segment| segment.p_vaddr).min().unwrap_or(0);
    let end = segments(library).map(|segment| segment.p_vaddr + segment.p_memsz).max().unwrap_or(0);
    library.dlpi_addr.wrapping_add(start) as usize..library.dlpi_addr.wrapping_add(end) as usize
}

fn for_each<F: FnMut(&libc::dl_phdr_info) -> ControlFlow<()>>(mut visit: F) {
    unsafe extern "C" fn step<F: FnMut(&libc::dl_phdr_info) -> ControlFlow<()>>(
        library: *mut libc::dl_phdr_info,
        _: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: the loader passes a record, and the pointer that it was given below.
        unsafe { (*visit.cast::<F>())(&*library) }.is_break().into()
    }
    // SAFETY: `step::<F>` casts the pointer back to `F`, the type of `visit`.
    unsafe { libc::dl_iterate_phdr(Some(step::<F>), (&raw mut visit).cast()) };
}
