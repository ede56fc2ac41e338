use super::*;
use std::ops::ControlFlow;
use std::process::Command;

const SOURCE: &str = "\
static inline __attribute__((always_inline)) long inner(long (*ask)(void)) {
    return ask() + 1;
}
long outer(long (*ask)(void)) {
    return inner(ask) - 1;
}
";

extern "C" fn first_foreign_frame() -> usize {
    let mut found = 0;
    walk(|frame| {
        found = frame.address;
        if Loaded::sunda().addresses.contains(&found) { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    found
}

/// Builds a library, runs the script `before`, loads and calls the library, and runs the script `after`. Then compares
/// the symbolized call site with `expected`.
fn check(before: &str, after: &str, expected: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    let run = |script: &str| {
        assert!(Command::new("sh").args(["-ec", script]).current_dir(&folder).status().unwrap().success());
    };
    std::fs::write(folder.path().join("a.c"), SOURCE).unwrap();
    run(&format!("cc -shared -fPIC -g a.c -o liba.so\n{before}"));
    // SAFETY: the library is the one above, and that is its function's prototype.
    let (_library, address) = unsafe {
        let library = libloading::Library::new(folder.path().join("liba.so")).unwrap();
        let address =
            library.get::<extern "C" fn(extern "C" fn() -> usize) -> usize>(c"outer").unwrap()(first_foreign_frame);
        (library, address)
    };
    run(after);
    let places = locate_inlined(address);
    let describe = |place: &Place| format!("{} at {place}", place.symbol.as_ref().unwrap());
    let found = places.iter().map(|place| describe(place).replace(&format!("{:#x}", place.offset), "N"));
    assert_eq!(found.collect::<Vec<_>>(), expected);
}

const LINES: &[&str] = &["inner at a.c:2", "outer at a.c:5"];
const SYMBOL: &[&str] = &["outer at outer+N (liba.so)"];
const SPLIT: &str = "objcopy --only-keep-debug --compress-debug-sections liba.so a.debug; strip liba.so
    objcopy --add-gnu-debuglink=a.debug liba.so";

#[test]
fn debug_information_gives_inlined_functions_and_lines() {
    check("", "", LINES);
}

#[test]
fn a_debuglink_is_followed_unless_its_file_has_changed() {
    check(SPLIT, "", LINES);
    check(SPLIT, "mkdir .debug; mv a.debug .debug", LINES);
    check(SPLIT, "echo >>a.debug", SYMBOL);
}

#[test]
fn a_stripped_or_deleted_library_gives_its_exported_symbol() {
    check("strip liba.so", "", SYMBOL);
    check("", "rm liba.so", SYMBOL);
}

#[test]
fn a_wild_address_is_itself() {
    assert_eq!(locate_inlined(16)[0].to_string(), "0x10");
}
