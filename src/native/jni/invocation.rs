//! The functions of a `JavaVM`. Creating one is in `vm/host.rs`.

use crate::arch::trampolines;
use crate::classfile::Name;
use crate::native::boundary::{Function, Handle};
use crate::native::exit::{self, Phase};
use crate::native::hooks;
use crate::native::threads::{self, AttachError, Group};
use crate::settings::jdk;
use crate::thread::Thread;
use jni_sys::{JNI_EDETACHED, JNI_ENOMEM, JNI_ERR, JNI_EVERSION, JNI_OK, JavaVMAttachArgs};
use std::ffi::{CStr, c_void};

/// Every version of JNI, oldest first.
pub const VERSIONS: [i32; 11] =
    [0x1_0001, 0x1_0002, 0x1_0004, 0x1_0006, 0x1_0008, 9 << 16, 10 << 16, 19 << 16, 20 << 16, 21 << 16, 24 << 16];

const RESERVED: Function = Function(std::ptr::null());

static FUNCTIONS: [Function; 8] = [
    RESERVED,
    RESERVED,
    RESERVED,
    Function(destroy as _),
    Function(attach::<false> as _),
    Function(detach as _),
    Function(get_env as _),
    Function(attach::<true> as _),
];

static JAVA_VM: &[Function; 8] = &FUNCTIONS;

/// The `JavaVM` pointer.
pub fn java_vm() -> *mut c_void {
    (&raw const JAVA_VM).cast_mut().cast()
}

pub fn is_supported_version(version: i32) -> bool {
    VERSIONS.contains(&version) && version <= jdk().release.jni_version()
}

/// JNI's `FatalError`.
/// It first enters the native state, so that the thread holds up no safepoint while the report is written.
pub fn fatal_error(thread: &mut Thread, message: &str) -> ! {
    thread.enter_native();
    (hooks::crash().fatal_error)(message)
}

extern "C" fn destroy(_: *mut c_void) -> i32 {
    exit::destroy().map_or(JNI_ERR, |()| JNI_OK)
}

/// Passes the address of the return address as a fourth argument, from which the checker finds the caller's line.
#[unsafe(naked)]
unsafe extern "C" fn attach<const DAEMON: bool>() {
    trampolines::return_slot_as_fourth!(attach_from::<DAEMON>)
}

unsafe extern "C" fn attach_from<const DAEMON: bool>(
    _: *mut c_void,
    env: &mut usize,
    arguments: Option<&JavaVMAttachArgs>,
    caller: *const usize,
) -> i32 {
    let is_new = Thread::current().is_none();
    // As on HotSpot, the arguments are ignored if their version is unsupported, or is 1.1, which has no such struct.
    let arguments = arguments.filter(|given| given.version != VERSIONS[0] && is_supported_version(given.version));
    // SAFETY: JNI says that the name is null or a C string, and that the group is null or a global reference.
    let (name, group) = unsafe {
        let name = arguments.filter(|given| !given.name.is_null()).map(|given| CStr::from_ptr(given.name));
        (name, arguments.map_or(Group::Main, |given| Group::Given(Handle::from_bits(given.group.addr() as u64))))
    };
    let outcome = threads::attach_to(group, name.map(|name| Name(name.to_bytes())), DAEMON);
    *env = outcome.as_ref().map_or(0, |handle| handle.address());
    if is_new && outcome.is_ok() {
        // SAFETY: `attach` has passed on where its return address is.
        unsafe { (hooks::watch().attached)(caller, DAEMON) };
    }
    match outcome {
        Ok(_) => JNI_OK,
        Err(AttachError::Stack(_)) => JNI_ENOMEM,
        Err(_) => JNI_ERR,
    }
}

extern "C" fn detach(_: *mut c_void) -> i32 {
    if Phase::current() != Phase::Ended && threads::detach() { JNI_OK } else { JNI_ERR }
}

extern "C" fn get_env(_: *mut c_void, env: &mut usize, version: i32) -> i32 {
    /// The bits that say which interface is asked for.
    const INTERFACE: i32 = 0x7000_0000;
    const JVMTI: i32 = 0x3000_0000;
    if version & INTERFACE == JVMTI {
        *env = (hooks::watch().new_tool_environment)(version).unwrap_or(0);
        return if *env == 0 { JNI_EVERSION } else { JNI_OK };
    }
    // A detached thread gets `JNI_EDETACHED` for any version of JNI, supported or not.
    let (address, status) = match Thread::current().filter(|_| Phase::current() != Phase::Ended) {
        Some(handle) if is_supported_version(version) => (handle.address(), JNI_OK),
        None if version & INTERFACE == 0 => (0, JNI_EDETACHED),
        _ => (0, JNI_EVERSION),
    };
    *env = address;
    status
}
