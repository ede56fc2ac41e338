//! Code that a finding skips in order to blame the user's own line:
//! `jni.h`, system headers, and the C and C++ libraries.
//!
//! A user's files and folders may have any name, so no single component of a path is enough to match.

use crate::native::jni::table::DECLARATIONS;
use crate::source::{self, Loaded, Place};
use std::path::Path;

/// Whether a report should go on to the caller of the code at `address`.
pub fn is_system_code(address: usize) -> bool {
    // These match only versioned names, since a user's `c.c` and `m.c` would build to `libc.so` and `libm.so`.
    const LIBRARIES: [&str; 7] =
        ["libc.so.", "libm.so.", "libstdc++.so", "libc++.so", "libc++abi.so", "libasan.so", "vgpreload_"];
    let name = Loaded::at(address).map(|library| source::file_name(&library.path).to_string()).unwrap_or_default();
    LIBRARIES.iter().any(|start| name.starts_with(start)) || is_in_system_header(&own_place(address))
}

/// The innermost of the functions inlined at `address` that is the library's own, if any is.
pub fn own_place(address: usize) -> Place {
    let mut places = source::locate_inlined(address);
    places.swap_remove(places.iter().position(|place| !is_in_system_header(place)).unwrap_or(0))
}

pub fn is_in_system_header(place: &Place) -> bool {
    is_jni_wrapper(place) || place.line.as_ref().is_some_and(|line| is_system_header(&line.file))
}

/// Whether this is one of the C++ members of `JNIEnv` or `JavaVM`, which only pass a call on.
fn is_jni_wrapper(place: &Place) -> bool {
    const INVOCATION: [&str; 5] =
        ["DestroyJavaVM", "AttachCurrentThread", "DetachCurrentThread", "GetEnv", "AttachCurrentThreadAsDaemon"];
    let Some(name) = place.symbol.as_deref() else { return false };
    if name.starts_with("JNIEnv_::") || name.starts_with("JavaVM_::") {
        return true;
    }
    // Line-only debug information gives a member's name without its class.
    place.line.as_ref().is_some_and(|line| line.file.ends_with("jni.h"))
        && (INVOCATION.contains(&name) || DECLARATIONS.iter().any(|function| function.name == name))
}

/// The system's headers, and those that come with a compiler, wherever that is installed.
fn is_system_header(file: &Path) -> bool {
    let parts: Vec<_> = file.iter().map(|part| part.as_encoded_bytes()).collect();
    let is_version = |part: &[u8]| part == b"v1" || part.iter().all(|&byte| byte.is_ascii_digit() || byte == b'.');
    file.starts_with("/usr/include")
        || (0..parts.len()).any(|start| match parts[start..] {
            [b"include", b"c++", version, _, ..]
            | [b"include", _, b"c++", version, _, ..]
            | [b"lib" | b"lib64", b"clang", version, b"include", ..]
            | [b"lib" | b"lib64", b"gcc", _, version, b"include" | b"include-fixed", ..] => is_version(version),
            // rustc gives its standard library this path, with the hash of its commit.
            [b"/", b"rustc", hash, b"library", ..] => hash.iter().all(u8::is_ascii_hexdigit),
            _ => false,
        })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_layouts_of_compilers_make_a_system_header() {
        for file in [
            "/usr/include/string.h",
            "/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/c++/12/bits/invoke.h",
            "/usr/bin/../lib/gcc/x86_64-linux-gnu/12/../../../../include/x86_64-linux-gnu/c++/12/bits/gthr.h",
            "/opt/env/x86_64-conda-linux-gnu/include/c++/13.2.0/vector",
            "/opt/llvm/include/c++/v1/memory",
            "/usr/lib/gcc/x86_64-linux-gnu/12/include/emmintrin.h",
            "/usr/lib/llvm-14/lib/clang/14.0.6/include/emmintrin.h",
            "/rustc/17067e9ac6d7e98f1a2b3c4d5e6f708192a3b4c5/library/core/src/hint.rs",
        ] {
            assert!(is_system_header(Path::new(file)), "{file}");
        }
        for file in [
            "/home/a/src/main/c++/native.cpp",
            "/home/a/c++/17/native.cpp",
            "/home/a/include/c++/codec/codec.h",
            "/home/a/rustc/ab/library/codec.rs",
            "/usr/lib/codec/include/codec.h",
            "/home/a/lib/gcc/compat/include/codec.h",
        ] {
            assert!(!is_system_header(Path::new(file)), "{file}");
        }
    }
}
