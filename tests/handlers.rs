//! In an optimized build, each of the interpreter's handlers must end in a jump. One that called the next would
//! pile frames on the native stack until that overflowed, and Rust does not promise the jump.

use std::process::Command;

#[test]
#[cfg_attr(not(sibling_calls), ignore = "only an optimized build chains its handlers")]
fn no_handler_calls_the_next() {
    let output = Command::new("objdump").args(["-d", "-C", "--no-show-raw-insn", env!("CARGO_BIN_EXE_sunda")]).output();
    let listing = String::from_utf8(output.expect("objdump runs").stdout).unwrap();
    let is_handler =
        |function: &&str| function.lines().next().is_some_and(|name| name.contains("machine::handler::enter"));
    let handlers: Vec<&str> = listing.split("\n\n").filter(is_handler).collect();
    assert!(handlers.len() > 300, "found only {} handlers", handlers.len());

    for handler in handlers {
        let instructions = || handler.lines().skip(1).filter_map(|line| line.split('\t').nth(1));
        let is_indirect = |instruction: &&str| instruction.contains('*') && !instruction.contains("%rip");
        let count = |mnemonic| instructions().filter(is_indirect).filter(|line| line.starts_with(mnemonic)).count();
        // A handler may call a C function or an intrinsic through a pointer, but then it must also jump.
        assert!(count("call") == 0 || count("jmp") > 0, "this handler calls the next:\n{handler}");
    }
}
