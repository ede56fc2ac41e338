//! Compiles the C in `native/`, and the shim that stands in for `libjvm.so` (see `src/native/shim.rs`).

mod packed_relocations;

use std::error::Error;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let mut sources = fs::read_dir("native")?.map(|file| Ok(file?.path())).collect::<std::io::Result<Vec<_>>>()?;
    sources.retain(|path| path.extension().is_some_and(|extension| extension == "c"));
    sources.sort();
    cc::Build::new().files(sources).flags(["-Wall", "-Wextra", "-Werror"]).try_compile("sunda_native")?;
    build_shim()?;
    name_build()?;
    if let Some(argument) = packed_relocations::linker_argument() {
        println!("cargo::rustc-link-arg-bins={argument}");
    }

    // Only an optimizing build turns the interpreter's calls in tail position into jumps.
    println!("cargo::rustc-check-cfg=cfg(sibling_calls)");
    let flags = env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default();
    let is_instrumented = env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_some()
        || ["sanitizer", "instrument-", "profile-generate", "opt-level"].iter().any(|flag| flags.contains(flag));
    if matches!(&*env::var("OPT_LEVEL")?, "2" | "3") && !is_instrumented {
        println!("cargo::rustc-cfg=sibling_calls");
    }
    Ok(())
}

/// Gives this build a name that changes with its sources and its settings.
fn name_build() -> Result<(), Box<dyn Error>> {
    let mut hasher = DefaultHasher::new();
    for path in ["src", "native", "Cargo.toml"] {
        println!("cargo::rerun-if-changed={path}");
        for entry in walkdir::WalkDir::new(path).sort_by_file_name() {
            entry.map(|entry| fs::read(entry.path()).ok())?.hash(&mut hasher);
        }
    }
    let settings = ["OPT_LEVEL", "CARGO_CFG_DEBUG_ASSERTIONS", "CARGO_CFG_FEATURE", "CARGO_ENCODED_RUSTFLAGS"];
    settings.map(env::var_os).hash(&mut hasher);
    println!("cargo::rustc-env=SUNDA_BUILD={:016x}", hasher.finish());
    Ok(())
}

fn build_shim() -> Result<(), Box<dyn Error>> {
    let names = fs::read_to_string("native/exports.txt")?;
    let mut assembly = String::from(".intel_syntax noprefix\n.section .note.GNU-stack, \"\", @progbits\n.text\n");
    for (index, name) in names.lines().enumerate() {
        writeln!(assembly, ".globl {name}\n.type {name}, @function\n{name}:")?;
        writeln!(assembly, "mov r11d, {index}\njmp [rip + .Ltable + 8 * {index}]")?;
    }
    let bytes = 8 * names.lines().count();
    writeln!(assembly, ".data\n.balign 8\n.globl sunda_exports\nsunda_exports:\n.Ltable: .zero {bytes}")?;

    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("cargo sets OUT_DIR")?);
    let (source, versions) = (out.join("shim.s"), out.join("shim.map"));
    fs::write(&source, assembly)?;
    fs::write(&versions, "SUNWprivate_1.1 { global: JVM_*; JNI_*; jio_*; sunda_exports; local: *; };\n")?;
    let mut linker = std::process::Command::new(cc::Build::new().try_get_compiler()?.path());
    linker.args(["-shared", "-nostdlib", "-s", "-Wl,-soname,libjvm.so,-z,noseparate-code,-z,norelro"]);
    linker.args(["-Xlinker", "--version-script", "-Xlinker"]).arg(versions);
    let status = linker.arg(source).arg("-o").arg(out.join("shim.so")).status()?;
    if status.success() { Ok(()) } else { Err(format!("linking the shim failed: {status}").into()) }
}
