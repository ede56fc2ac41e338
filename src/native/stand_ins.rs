//! Stand-ins for functions that a library imports from `libjvm.so`, and that Sunda does not export.
//!
//! Updates of a JDK add such imports, and the system loader refuses a library with one that it cannot bind. Nothing
//! here runs until such a refusal. Then the missing symbol gets a library of its own, which has no code: the symbol is
//! the absolute address of a slot in [`slots`]. Calling it throws `UnsatisfiedLinkError` with its name.

use super::shim;
use crate::arch::trampolines;
use parking_lot::Mutex;

const SLOT_COUNT: usize = 256;
const SLOT_BYTES: usize = 16;

/// The symbol of each slot that is in use.
static NAMES: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Defines the symbol that the system loader's `message` says is missing, if it is one of a VM's.
/// Gives the symbol if it has a stand-in now.
pub fn provide(message: &str) -> Option<String> {
    let name = missing_import(message)?;
    let slot = {
        let mut names = NAMES.lock();
        // Another thread may be here for the same symbol. It must be defined when either returns, so both define it.
        match names.iter().position(|known| known == name) {
            Some(slot) => slot,
            None if names.len() == SLOT_COUNT => return None,
            None => {
                names.push(name.to_owned());
                names.len() - 1
            }
        }
    };
    shim::load_image(&library_defining(name, first_slot() + slot * SLOT_BYTES)).ok()?.into_raw();
    Some(name.to_owned())
}

/// The name in a message such as `libjava.so: undefined symbol: JVM_Foo, version SUNWprivate_1.1`.
fn missing_import(message: &str) -> Option<&str> {
    let (_, symbol) = message.rsplit_once("undefined symbol: ")?;
    let (name, version) = symbol.split_once(", version ").unwrap_or((symbol, ""));
    let is_of_vm = is_vm_function(name.as_bytes()) || version.starts_with("SUNWprivate");
    // A stand-in would hide the real function from libraries that are loaded later.
    (is_of_vm && !shim::has(name)).then_some(name)
}

/// Whether a symbol is named like those that only a VM exports.
pub fn is_vm_function(name: &[u8]) -> bool {
    name.starts_with(b"JVM_") || name.starts_with(b"jio_")
}

/// A table of trampolines. Each slot calls [`refuse`] with an address inside itself, which identifies the symbol.
#[unsafe(naked)]
extern "C" fn slots() {
    trampolines::pass_own_address!(SLOT_COUNT, SLOT_BYTES, refuse)
}

fn first_slot() -> usize {
    (slots as *const ()).addr().next_multiple_of(SLOT_BYTES)
}

extern "C" fn refuse(address: usize) -> usize {
    let name = NAMES.lock().get((address - first_slot()) / SLOT_BYTES).cloned();
    shim::refuse(&name.unwrap_or_default())
}

/// The smallest ELF library that exports `name` at `address`. It has no versions, so it satisfies an import of any.
fn library_defining(name: &str, address: usize) -> Vec<u8> {
    use object::elf::{DT_HASH, DT_NULL, DT_STRSZ, DT_STRTAB, DT_SYMENT, DT_SYMTAB};
    const HEADER_BYTES: u64 = 64;
    const SEGMENT_BYTES: u64 = 56;
    const SYMBOL_BYTES: u64 = 24;
    const DYNAMIC_BYTES: u64 = 6 * 16;
    // The parts, in the order of the file.
    const DYNAMIC: u64 = HEADER_BYTES + 3 * SEGMENT_BYTES;
    const SYMBOLS: u64 = DYNAMIC + DYNAMIC_BYTES;
    const HASH: u64 = SYMBOLS + 2 * SYMBOL_BYTES;
    const STRINGS: u64 = HASH + 5 * 4;
    let strings = [b"\0", name.as_bytes(), b"\0"].concat();
    let size = STRINGS + strings.len() as u64;

    let mut file = b"\x7fELF\x02\x01\x01\0\0\0\0\0\0\0\0\0".to_vec();
    // Each field is a value and its width in bytes.
    let mut put = |fields: &[(u64, usize)]| {
        for &(value, width) in fields {
            file.extend(&value.to_le_bytes()[..width]);
        }
    };
    // The type, machine and version; the entry point and the offsets of the two tables; flags; sizes and counts.
    put(&[(libc::ET_DYN.into(), 2), (libc::EM_X86_64.into(), 2), (1, 4), (0, 8), (HEADER_BYTES, 8), (0, 8), (0, 4)]);
    put(&[HEADER_BYTES, SEGMENT_BYTES, 3, 0, 0, 0].map(|value| (value, 2)));
    // Without `PT_GNU_STACK`, the loader would make every stack executable.
    for (kind, start, bytes, alignment) in [
        (libc::PT_LOAD, 0, size, crate::arch::PAGE as u64),
        (libc::PT_DYNAMIC, DYNAMIC, DYNAMIC_BYTES, 8),
        (libc::PT_GNU_STACK, 0, 0, 16),
    ] {
        put(&[(kind.into(), 4), ((libc::PF_R | libc::PF_W).into(), 4)]);
        put(&[start, start, start, bytes, bytes, alignment].map(|value| (value, 8)));
    }
    for (tag, value) in [
        (DT_HASH, HASH),
        (DT_STRTAB, STRINGS),
        (DT_STRSZ, strings.len() as u64),
        (DT_SYMTAB, SYMBOLS),
        (DT_SYMENT, SYMBOL_BYTES),
        (DT_NULL, 0),
    ] {
        put(&[(tag.0 as u64, 8), (value, 8)]);
    }
    const GLOBAL_FUNCTION: u64 = 0x12;
    const ABSOLUTE: u64 = 0xfff1;
    // The null symbol, and then ours: its name, kind, visibility, section, value and size.
    put(&[(0, 8); 3]);
    put(&[(1, 4), (GLOBAL_FUNCTION, 1), (0, 1), (ABSOLUTE, 2), (address as u64, 8), (0, 8)]);
    // One bucket and two chains. The bucket holds symbol 1.
    put(&[1, 2, 1, 0, 0].map(|value| (value, 4)));
    file.extend(strings);
    file
}

#[cfg(test)]
mod tests {
    use super::missing_import;

    #[test]
    fn only_unknown_functions_of_a_vm_get_a_stand_in() {
        for (message, expected) in [
            ("/a/libjava.so: undefined symbol: JVM_New, version SUNWprivate_1.1", Some("JVM_New")),
            ("/a/libjava.so: undefined symbol: other, version SUNWprivate_1.1", Some("other")),
            ("/a/libx.so: undefined symbol: jio_new", Some("jio_new")),
            ("/a/libx.so: undefined symbol: JVM_Halt", None),
            ("/a/libx.so: undefined symbol: inflate, version ZLIB_1.2", None),
            ("libJVM_.so: cannot open shared object file", None),
        ] {
            assert_eq!(missing_import(message), expected, "{message}");
        }
    }
}
