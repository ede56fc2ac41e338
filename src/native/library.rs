//! Native libraries: the JDK's `libjava.so`, which the VM loads itself, and what that needs to load the others.

use super::boundary::{Function, Handle, enter_current};
use super::jni::invocation;
use super::shim::Export;
use super::stand_ins;
use crate::arch::FloatMode;
use crate::link::hints;
use crate::mirror::string;
use crate::settings::jdk;
use crate::source::mapped_files;
use crate::thread::{Local, Thread, Throws};
use libloading::os::unix::{Library, RTLD_GLOBAL, RTLD_LAZY, RTLD_NOW};
use object::{Object, ObjectSymbol};
use parking_lot::Mutex;
use std::error::Error;
use std::ffi::{CStr, CString, OsStr, c_char, c_int, c_void};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::sync::OnceLock;

/// The JDK's class whose native methods call a library's `JNI_OnLoad` and `JNI_OnUnload`.
pub const NATIVE_LIBRARIES: &str = "jdk/internal/loader/NativeLibraries";

pub const EXPORTS: &[Export] = &[
    ("JVM_LoadLibrary", Function(load as _)),
    ("JVM_LoadZipLibrary", Function(load_zip as _)),
    ("JVM_UnloadLibrary", Function(unload as _)),
    ("JVM_FindLibraryEntry", Function(find_entry as _)),
    ("JVM_IsSupportedJNIVersion", Function(is_supported_version as _)),
];

static LIBJAVA: OnceLock<Library> = OnceLock::new();

/// Binds functions lazily, unless `flags` has `RTLD_NOW`. The error is the system loader's message.
pub fn open(path: &CStr, flags: c_int) -> Result<Library, String> {
    let flags = if flags & RTLD_NOW == 0 { flags | RTLD_LAZY } else { flags };
    let mode = FloatMode::current();
    // SAFETY: running a library's initializers is what the program asked for.
    let library = unsafe { Library::open(Some(OsStr::from_bytes(path.to_bytes())), flags) };
    // The initializers may have changed the floating-point mode.
    mode.set();
    library.map_err(|error| error.source().map_or_else(|| error.to_string(), ToString::to_string))
}

/// Opens a library, with a stand-in for each `libjvm.so` function that it imports and Sunda lacks.
///
/// The system loader names a missing function only when it binds it, and a failure of lazy binding ends the process. So
/// if `may_import_unknown`, the library is first tried with `RTLD_NOW`.
fn open_with_stand_ins(path: &CStr, may_import_unknown: bool) -> Result<Library, String> {
    let mut provided = Vec::new();
    let mut open_as = |binding| loop {
        let reason = match open(path, binding) {
            Ok(library) => return Ok(library),
            Err(reason) => reason,
        };
        match stand_ins::provide(&reason) {
            Some(name) if !provided.contains(&name) => provided.push(name),
            _ => return Err(reason),
        }
    };
    if may_import_unknown && let Ok(library) = open_as(RTLD_NOW) {
        return Ok(library);
    }
    open_as(RTLD_LAZY)
}

pub fn symbol(library: &Library, name: &CStr) -> Option<usize> {
    // SAFETY: only the address is taken.
    let symbol = unsafe { library.get::<*mut c_void>(name) };
    symbol.ok().map(|symbol| symbol.into_raw().expose_provenance()).filter(|&address| address != 0)
}

fn open_in_jdk(name: &str) -> Result<Library, String> {
    let path = CString::new(jdk().home.join("lib").join(name).into_os_string().into_vec());
    open_with_stand_ins(&path.map_err(|error| error.to_string())?, true)
}

/// Called once, after the shim is in place.
pub fn load_libjava() -> Result<(), String> {
    let library = open_in_jdk("libjava.so")?;
    _ = LIBJAVA.set(library);
    Ok(())
}

/// A function of the JDK's `libjava.so`.
pub fn in_libjava(name: &[u8]) -> Option<usize> {
    symbol(LIBJAVA.get()?, &CString::new(name).ok()?)
}

/// The libraries of the agents that have been loaded. They are never closed.
pub static AGENTS: Mutex<Vec<Library>> = Mutex::new(Vec::new());

pub fn in_agents(name: &[u8]) -> Option<usize> {
    let name = CString::new(name).ok()?;
    AGENTS.lock().iter().find_map(|library| symbol(library, &name))
}

/// Opens an agent's library. One from outside the JDK gets `libm` loaded first, since it may rely on HotSpot for that.
pub fn open_agent(path: &CStr) -> Result<Library, String> {
    if !Path::new(OsStr::from_bytes(path.to_bytes())).starts_with(&jdk().home) {
        let _ = open(c"libm.so.6", RTLD_GLOBAL).map(Library::into_raw);
    }
    open_with_stand_ins(path, true)
}

/// Decodes text from the command line or the file system, as the JDK does. It ends at the first NUL.
pub fn platform_string(thread: &mut Thread, text: &OsStr) -> Throws<Local> {
    let bytes = text.as_bytes().split(|&byte| byte == 0).next().unwrap_or_default();
    let decoder = if bytes.is_ascii() { None } else { in_libjava(b"JNU_NewStringPlatform") };
    let Some(decoder) = decoder else { return string::from_latin1(thread, bytes) };
    let terminated = [bytes, &[0]].concat();
    thread.enter_native();
    // SAFETY: that is the function's prototype, and it gets this thread's `JNIEnv` in the native state.
    let result = unsafe {
        let decode: unsafe extern "C" fn(*mut c_void, *const u8) -> Handle = std::mem::transmute(decoder);
        decode(thread.env(), terminated.as_ptr())
    };
    thread.leave_native();
    thread.check_exception()?;
    let result = result.rooted(thread);
    thread.non_null(result)
}

unsafe extern "C" fn load(path: *const c_char, should_throw: u8) -> *mut c_void {
    // SAFETY: libjava passes a C string.
    let path = unsafe { CStr::from_ptr(path) };
    let file = Path::new(OsStr::from_bytes(path.to_bytes()));
    let is_in_jdk = file.starts_with(&jdk().home) && file.file_name().is_some_and(crate::jdk::contents::has_library);
    let map = (!is_in_jdk).then(|| mapped_files::map(file).ok()).flatten();
    let imports = map.as_ref().map(|bytes| new_imports(bytes)).unwrap_or_default();
    // HotSpot brings `libm` into the process, so a library that was linked without `-lm` works there. Loading it takes
    // time, so that is skipped if the process already has all that the library imports.
    let is_unread = !is_in_jdk && map.is_none();
    if imports.has_any || is_unread {
        let _ = open(c"libm.so.6", RTLD_GLOBAL).map(Library::into_raw);
    }
    match open_with_stand_ins(path, is_in_jdk || imports.has_vm_function).map(Library::into_raw) {
        Ok(handle) => {
            if let Some(map) = map {
                mapped_files::keep(handle.addr(), file, map);
            }
            handle
        }
        Err(reason) => {
            if should_throw != 0 {
                enter_current(|thread| -> Throws<()> { Err(hints::throw_unloadable(thread, file, &reason)) });
            }
            std::ptr::null_mut()
        }
    }
}

/// What a library imports that the process does not have yet.
#[derive(Default)]
struct NewImports {
    has_any: bool,
    has_vm_function: bool,
}

fn new_imports(library: &[u8]) -> NewImports {
    let Ok(file) = object::File::parse(library) else { return NewImports::default() };
    let imports = || {
        let symbols = file.dynamic_symbols().filter(|symbol| symbol.is_undefined() && !symbol.is_weak());
        symbols.filter_map(|symbol| symbol.name_bytes().ok()).filter(|name| !name.is_empty())
    };
    let program = Library::this();
    let is_new = |name: &[u8]| CString::new(name).is_ok_and(|name| symbol(&program, &name).is_none());
    NewImports {
        has_any: imports().any(is_new),
        has_vm_function: imports().filter(|name| stand_ins::is_vm_function(name)).any(is_new),
    }
}

extern "C" fn load_zip() -> *mut c_void {
    open_in_jdk("libzip.so").map_or(std::ptr::null_mut(), Library::into_raw)
}

unsafe extern "C" fn unload(handle: *mut c_void) {
    mapped_files::forget(handle.addr());
    // SAFETY: the handle is from `load`, and libjava is done with it.
    drop(unsafe { Library::from_raw(handle) });
}

unsafe extern "C" fn find_entry(handle: *mut c_void, name: *const c_char) -> usize {
    // SAFETY: libjava passes a handle that is open, and a C string.
    unsafe { symbol(&ManuallyDrop::new(Library::from_raw(handle)), CStr::from_ptr(name)) }.unwrap_or(0)
}

extern "C" fn is_supported_version(version: i32) -> bool {
    invocation::is_supported_version(version)
}
