//! `libjvm.so`. Like the shim in `src/native/shim.rs`, it is only a table of jumps into the `sunda` crate.

use std::sync::atomic::AtomicUsize;

macro_rules! exports {
    ($($index:literal $name:ident)*) => {
        const COUNT: usize = [$($index),*].len();

        $(#[unsafe(naked)]
        #[unsafe(no_mangle)]
        extern "C" fn $name() {
            std::arch::naked_asm!("mov r11d, {index}", "jmp [rip + {table} + 8 * {index}]", index = const $index, table = sym TABLE)
        })*
    };
}

include!(concat!(env!("OUT_DIR"), "/exports.rs"));

#[global_allocator]
static ALLOCATOR: sunda::internal::Allocator = sunda::internal::Allocator;

static TABLE: [AtomicUsize; COUNT] = [const { AtomicUsize::new(0) }; COUNT];

#[used]
#[unsafe(link_section = ".init_array")]
static ON_LOAD: extern "C" fn() = on_load;

extern "C" fn on_load() {
    sunda::internal::serve_as_libjvm(&TABLE);
}

/// The launcher runs from here when it finds this library.
#[unsafe(no_mangle)]
extern "C" fn sunda_main() -> ! {
    sunda::internal::own_libjvm::take_over();
    std::process::exit(sunda::internal::main(std::env::args_os().collect()))
}

#[used]
#[unsafe(no_mangle)]
#[unsafe(link_section = ".sunda.build")]
static SUNDA_BUILD: [u8; 16] = sunda::internal::own_libjvm::BUILD;
