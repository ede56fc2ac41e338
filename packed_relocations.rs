//! Shared by the build scripts of the launcher and of `libjvm.so`.

/// The linker argument that packs relative relocations, if the C library that will load the result can read those.
/// Unpacked, they are half a megabyte that every start reads.
pub fn linker_argument() -> Option<&'static str> {
    let is_native = std::env::var_os("HOST") == std::env::var_os("TARGET");
    let output = std::process::Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    let minor = String::from_utf8(output.stdout).ok()?.strip_prefix("glibc 2.")?.trim().parse::<u32>().ok()?;
    (is_native && minor >= 36).then_some("-Wl,-z,pack-relative-relocs")
}
