//! The `hsperfdata` file, by which `jps` and `jcmd` list VMs, and the natives through which those tools read one.
//!
//! Sunda's has only constant strings: its command, its options, and those that the JDK adds, such as a JMX address.

mod files;
mod format;

use super::{VM_NAME, vm_version};
use crate::intrinsics::Export;
use crate::mirror::{class, known_fields, known_methods, string};
use crate::native::boundary::scoped;
use crate::native::intrinsic::{Group, intrinsics};
use crate::native::jni;
use crate::settings::{jdk, options};
use crate::thread::{Local, Thread, Throws, args, throw};
use format::Counters;
use memmap2::MmapMut;
use parking_lot::Mutex;
use std::path::PathBuf;
use std::sync::{LazyLock, Once};

pub const INTRINSICS: &[Group] = intrinsics! {
    "jdk/internal/perf/Perf" {
        native "createByteArray" "" => create_string;
        native "attach0" "" => |thread: &mut Thread, _: Local, process: i32| attach(thread, process);
        native "attach" "(Ljava/lang/String;II)Ljava/nio/ByteBuffer;" =>
            |thread: &mut Thread, _: Local, _user: Option<Local>, process: i32| attach(thread, process);
        leaf "detach" "" => detach;
    }
};

pub const EXPORTS: &[Export] = &[
    ("JVM_GetTemporaryDirectory", scoped(&temporary_directory)),
    ("JVM_InitAgentProperties", scoped(&fill_agent_properties)),
];

known_fields! { "java/nio/Buffer" { ADDRESS: i64 = "address"; } }

known_methods! {
    "java/nio/ByteBuffer" { WRAP = "wrap" "([B)Ljava/nio/ByteBuffer;"; }
    "java/util/Properties" { SET_PROPERTY = "setProperty" ""; }
}

struct Own {
    counters: Counters,
    /// The file, once there is one.
    shared: Option<MmapMut>,
}

static OWN: LazyLock<Mutex<Own>> = LazyLock::new(|| Mutex::new(Own { counters: initial_counters(), shared: None }));

/// The files of other VMs that Java is reading.
static ATTACHED: Mutex<Vec<MmapMut>> = Mutex::new(Vec::new());

fn initial_counters() -> Counters {
    let property = |key| options().property(key).unwrap_or_default().to_string_lossy().into_owned();
    let can_attach = u8::from(!options().monitoring.attach_disabled);
    let mut counters = Counters::new();
    for (name, value) in [
        ("sun.rt.jvmCapabilities", format!("{can_attach:0<64}")),
        ("sun.rt.javaCommand", options().java_command()),
        ("java.rt.vmArgs", options().argument_line()),
        ("java.rt.vmFlags", String::new()),
        ("java.property.java.class.path", property("java.class.path")),
        ("java.property.java.home", jdk().home.display().to_string()),
        ("java.property.java.version", jdk().version.clone()),
        ("java.property.java.vm.name", VM_NAME.into()),
        ("java.property.java.vm.version", vm_version()),
    ] {
        counters.add(name, value.as_bytes());
    }
    counters
}

/// The folder that holds this VM's file. `None` if the options forbid one, or the folder is unsafe.
static FOLDER: LazyLock<Option<PathBuf>> = LazyLock::new(|| {
    let wanted = &options().monitoring;
    if wanted.perf_data_disabled || wanted.perf_data_private { None } else { files::own_folder() }
});

/// Makes the file. A VM that cannot make one runs all the same, unlisted.
pub fn publish() {
    static ONCE: Once = Once::new();
    if let Some(folder) = &*FOLDER {
        ONCE.call_once(|| {
            let mut own = OWN.lock();
            own.shared = files::create(folder, own.counters.bytes()).ok();
        });
    }
}

/// Removes the files of this user's VMs that were killed, and gives their process IDs.
pub fn remove_stale() -> Vec<u32> {
    FOLDER.as_deref().map(files::remove_stale).unwrap_or_default()
}

/// The JDK asks for this only to look for VMs, and must then find this one too.
fn temporary_directory(thread: &mut Thread) -> Throws<Local> {
    thread.blocking(publish);
    string::new(thread, files::TEMPORARY)
}

fn fill_agent_properties(thread: &mut Thread, properties: Local) -> Throws<Local> {
    for (key, value) in [
        ("sun.java.command", options().java_command()),
        ("sun.jvm.args", options().argument_line()),
        ("sun.jvm.flags", String::new()),
    ] {
        let (key, value) = (string::new(thread, key)?, string::new(thread, &value)?);
        SET_PROPERTY.call(thread, args![properties, key, value])?;
    }
    Ok(properties)
}

/// The JDK makes a handful of these and changes none, so the file gets a copy.
fn create_string(
    thread: &mut Thread,
    _: Local,
    name: Local,
    _variability: i32,
    _units: i32,
    value: Local,
    length: i32,
) -> Throws<Local> {
    let name = string::to_rust(name.get(thread));
    let mut bytes = value.get(thread).array::<i8>().map_or(&[][..], |array| array.as_bytes()).to_vec();
    bytes.resize(thread.array_length(length)? + 1, 0);
    thread.blocking(|| {
        let Own { counters, shared } = &mut *OWN.lock();
        counters.add(&name, bytes.split(|&byte| byte == 0).next().unwrap_or_default());
        if let Some(shared) = shared {
            counters.copy_to(shared);
        }
    });
    let bytes = bytes.leak();
    // SAFETY: the memory is never freed.
    unsafe { jni::new_direct_buffer(thread, bytes.as_mut_ptr(), bytes.len() as i64) }
}

/// A buffer with the counters of a process. The ID 0 stands for this one.
fn attach(thread: &mut Thread, process: i32) -> Throws<Local> {
    if process == 0 || process as u32 == std::process::id() {
        let bytes = thread.blocking(|| OWN.lock().counters.bytes().to_vec());
        let bytes = class::byte_array(thread, &bytes)?;
        let buffer = WRAP.call(thread, args![bytes])?.object();
        return thread.non_null(buffer);
    }
    let Some(mut map) = thread.blocking(|| files::open(process)) else {
        return throw!(thread, IllegalArgument, "Process not found");
    };
    // SAFETY: the map is kept until the JDK detaches the buffer.
    let buffer = unsafe { jni::new_direct_buffer(thread, map.as_mut_ptr(), map.len() as i64) }?;
    ATTACHED.lock().push(map);
    Ok(buffer)
}

/// The JDK calls it once the buffer is unreachable.
fn detach(thread: &Thread, _: Local, buffer: Local) -> Option<()> {
    let address = ADDRESS.get(buffer.get(thread)) as usize;
    ATTACHED.lock().retain(|map| map.as_ptr().addr() != address);
    Some(())
}
