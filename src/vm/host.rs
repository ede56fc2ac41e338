//! The exports of `libjvm.so`, and the three functions of the invocation API that create and find the VM.

use super::StartError;
use super::boot::start_on;
use crate::jdk::{Jdk, Release};
use crate::native::boundary::Function;
use crate::native::exit::{self, Phase};
use crate::native::jni::invocation::{VERSIONS, java_vm};
use crate::native::shim::{self, Export};
use crate::native::{library, signals};
use crate::options::{OptionError, Options};
use crate::thread::{NativeStack, Thread};
use crate::{intrinsics, settings};
use jni_sys::{JNI_EEXIST, JNI_EINVAL, JNI_ENOMEM, JNI_ERR, JNI_EVERSION, JNI_OK, JavaVMOption};
use std::ffi::{CStr, OsStr, OsString, c_void};
use std::os::unix::ffi::OsStrExt;
use std::sync::atomic::AtomicUsize;

const EXPORTS: &[Export] = &[
    ("JNI_CreateJavaVM", Function(create as _)),
    ("JNI_GetCreatedJavaVMs", Function(created as _)),
    ("JNI_GetDefaultJavaVMInitArgs", Function(default_arguments as _)),
];

pub(super) fn exports() -> impl Iterator<Item = &'static Export> {
    [EXPORTS, exit::EXPORTS, library::EXPORTS, signals::EXPORTS].into_iter().flatten().chain(intrinsics::exports())
}

/// Fills the jump table of the `libjvm` crate, which then takes the place of the shim.
pub fn serve_as_libjvm(table: &'static [AtomicUsize]) {
    shim::fill(table, exports());
}

/// `JavaVMInitArgs`.
#[repr(C)]
struct InitArgs {
    version: i32,
    count: i32,
    options: *const JavaVMOption,
    ignore_unrecognized: u8,
}

/// The first fields of JNI 1.1's `JDK1_1InitArgs`. The JDK's launcher uses it to ask for the main thread's stack size.
#[repr(C)]
struct LegacyInitArgs {
    version: i32,
    properties: *const c_void,
    check_source: i32,
    native_stack_size: i32,
    java_stack_size: i32,
}

/// Whether `JavaVMInitArgs` may have this version, on some release of the JDK.
fn takes_arguments_of(version: i32) -> bool {
    VERSIONS[1..].contains(&version)
}

unsafe extern "C" fn default_arguments(arguments: *mut LegacyInitArgs) -> i32 {
    // SAFETY: both records start with their version, which tells them apart.
    unsafe {
        let version = (*arguments).version;
        if version == VERSIONS[0] {
            (*arguments).version = VERSIONS[1];
            (*arguments).java_stack_size = (Options::default().stack_size + NativeStack::MARGIN) as i32;
        }
        let is_too_new = version > Release::Jdk17.jni_version()
            && Jdk::find(None).is_ok_and(|jdk| version > jdk.release.jni_version());
        if takes_arguments_of(version) && !is_too_new { JNI_OK } else { JNI_ERR }
    }
}

extern "C" fn created(vms: Option<&mut *mut c_void>, capacity: i32, count: Option<&mut i32>) -> i32 {
    let exists = Phase::current() == Phase::Running || exit::is_halting();
    if let Some(first) = vms.filter(|_| exists && capacity > 0) {
        *first = java_vm();
    }
    if let Some(count) = count {
        *count = exists.into();
    }
    JNI_OK
}

/// If `option` is a hook (`vfprintf`, `abort` or `exit`), installs it. Otherwise returns the option's text.
///
/// # Safety
/// `option` is a valid `JavaVMOption`, as JNI specifies.
unsafe fn read_option(option: &JavaVMOption) -> Option<OsString> {
    use std::mem::transmute;
    // SAFETY: the caller's promise: the text is a C string, and a hook comes with null or a function of its type.
    unsafe {
        match (!option.optionString.is_null()).then(|| CStr::from_ptr(option.optionString))?.to_bytes() {
            b"vfprintf" => exit::set_print_hook(option.extraInfo),
            b"abort" => exit::set_abort_hook(transmute::<*mut c_void, Option<extern "C" fn()>>(option.extraInfo)),
            b"exit" => {
                let hook = transmute::<*mut c_void, Option<extern "C" fn(i32)>>(option.extraInfo)?;
                exit::set_exit_hook(move |status| hook(status));
            }
            text => return Some(OsStr::from_bytes(text).to_owned()),
        }
    }
    None
}

unsafe extern "C" fn create(vm: &mut *mut c_void, env: &mut usize, arguments: Option<&InitArgs>) -> i32 {
    match Phase::current() {
        Phase::Booting | Phase::Running => return JNI_EEXIST,
        Phase::Ended => return if exit::is_halting() { JNI_EEXIST } else { JNI_ERR },
        Phase::Absent => (*vm, *env) = (std::ptr::null_mut(), 0),
    }
    let Some(arguments) = arguments else { return JNI_EINVAL };
    if !takes_arguments_of(arguments.version) {
        return JNI_EVERSION;
    }
    // SAFETY: the host passes that many options.
    let texts =
        (0..arguments.count).filter_map(|index| unsafe { read_option(&*arguments.options.add(index as usize)) });
    let options = match settings::read_options(texts, arguments.ignore_unrecognized != 0) {
        Ok(options) => options,
        Err(error) => {
            exit::print(true, &format!("{error}\n"));
            return code_for(&error);
        }
    };
    let outcome = match settings::find_jdk(&options) {
        Ok(jdk) if arguments.version > jdk.release.jni_version() => return JNI_EVERSION,
        Ok(jdk) => start_on(jdk, options),
        Err(error) => Err(error.into()),
    };
    match outcome {
        Ok(()) => {
            (*vm, *env) = (java_vm(), Thread::current().map_or(0, |handle| handle.address()));
            JNI_OK
        }
        Err(StartError::AlreadyStarted) => JNI_EEXIST,
        Err(error) => {
            report(&error);
            match error {
                StartError::Heap(_) | StartError::Stack(_) => JNI_ENOMEM,
                StartError::Log(_) => JNI_EINVAL,
                _ => JNI_ERR,
            }
        }
    }
}

/// HotSpot's code for the same mistake. Where HotSpot ends the process instead, it is `JNI_ERR`.
fn code_for(error: &OptionError) -> i32 {
    use OptionError::*;
    match error {
        Unrecognized(_) | StackTooSmall(_) | UnsafeMemoryAccess(_) | PatchWithoutPath | UnmatchedQuote(_) => JNI_ERR,
        OptionsFile { .. } | Initialization(_) => JNI_ERR,
        UnknownPass { .. } => JNI_EINVAL,
        UnrecognizedFlag(_) | MissingSign(_) | UnexpectedSign(_) | Improper(_) | OutOfRange { .. } => JNI_EINVAL,
        InvalidSize { .. } | Verification(_) | Finalization(_) | Check { .. } | Log { .. } | Refused { .. } => {
            JNI_EINVAL
        }
    }
}

/// Says why the VM did not start, on the stream that HotSpot would use.
pub(super) fn report(error: &StartError) {
    match error {
        StartError::BootLayer => {}
        StartError::Heap(_) | StartError::Stack(_) | StartError::Java(_) | StartError::Agent(_) => {
            exit::print(false, &format!("Error occurred during initialization of VM\n{error}\n"));
        }
        _ => exit::print(true, &format!("Error: {error}\n")),
    }
    if error.may_be_resource_limit() {
        exit::print(true, &format!("note: this process runs under {}\n", crate::arch::limits::describe()));
    }
}
