//! Turns the list of exports into Rust, and gives the library the soname and the version of HotSpot's.

#[path = "../packed_relocations.rs"]
mod packed_relocations;

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    const LIST: &str = "../native/exports.txt";
    println!("cargo::rerun-if-changed={LIST}");
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    let rows: String = fs::read_to_string(LIST)?.lines().zip(0..).map(|(name, i)| format!("{i} {name}\n")).collect();
    fs::write(out.join("exports.rs"), format!("exports! {{\n{rows}}}\n"))?;

    // rustc's own script exports the symbols. The loader asks only that the version exist.
    let versions = out.join("versions.map");
    fs::write(&versions, "SUNWprivate_1.1 {};\n")?;
    for argument in ["-soname=libjvm.so", "-znodelete", &format!("--version-script={}", versions.display())] {
        println!("cargo::rustc-link-arg-cdylib=-Xlinker\ncargo::rustc-link-arg-cdylib={argument}");
    }
    if let Some(argument) = packed_relocations::linker_argument() {
        println!("cargo::rustc-link-arg-cdylib={argument}");
    }
    Ok(())
}
