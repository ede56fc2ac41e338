//! Properties, class paths, clocks and logs.

use super::boundary::{Context, Out, with_attached_thread};
use super::environment::Environment;
use super::error::{self, Error, Outcome, require};
use super::memory;
use super::phase::Phase;
use crate::classfile::Name;
use crate::intrinsics::{properties, runtime_processors};
use crate::jdk::ClassPath;
use crate::log::{self, Topic};
use crate::method_area::{boot_source, select};
use crate::mirror::known_methods;
use crate::native::library::platform_string;
use crate::thread::{Thread, Throws, args};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

known_methods! { "java/lang/ClassLoader" { SYSTEM_LOADER = "getSystemClassLoader" ""; } }

fn os_str<'a>(text: Name<'a>) -> &'a OsStr {
    OsStr::from_bytes(text.0)
}

pub fn property_names(_: &'static Environment, count: Out<i32>, list: Out<*mut *mut u8>) -> Outcome {
    let names = properties::all().into_keys().map(|key| memory::text(key.as_bytes()));
    memory::put_list(count, list, &names.collect::<Outcome<Vec<_>>>()?)
}

pub fn property(_: &'static Environment, key: Name, out: Out<*mut u8>) -> Outcome {
    out.set(memory::text(properties::get(os_str(key)).ok_or(Error::NotAvailable)?.as_bytes())?)
}

/// A null value only asks whether the property may be set.
pub fn set_property(_: &'static Environment, key: Name, value: Option<Name>) -> Outcome {
    require(properties::is_writable(os_str(key)), Error::NotAvailable)?;
    if let Some(value) = value {
        properties::set(os_str(key), os_str(value).to_owned());
    }
    Ok(())
}

fn append_to_property(key: &str, entry: &OsStr) {
    let entries: Vec<OsString> =
        properties::get(key.as_ref()).filter(|list| !list.is_empty()).into_iter().chain([entry.into()]).collect();
    properties::set(key.as_ref(), entries.join(OsStr::new(":")));
}

/// Once the VM runs, only a jar can be added.
fn require_jar(entry: &OsStr) -> Outcome {
    require(ClassPath::is_jar(Path::new(entry)), Error::IllegalArgument)
}

pub fn append_to_boot_path(_: &'static Environment, entry: Name) -> Outcome {
    let entry = os_str(entry);
    if Phase::current() == Phase::OnLoad {
        append_to_property("jdk.boot.class.path.append", entry);
    } else {
        require_jar(entry)?;
    }
    boot_source::append(entry.into());
    Ok(())
}

pub fn append_to_class_path(_: &'static Environment, entry: Name) -> Outcome {
    let entry = os_str(entry);
    if Phase::current() == Phase::OnLoad {
        append_to_property("java.class.path", entry);
        return Ok(());
    }
    require_jar(entry)?;
    with_attached_thread(|thread| match tell_system_loader(thread, entry) {
        Ok(is_supported) => require(is_supported, Error::ClassLoaderUnsupported),
        Err(thrown) => Err(Context::error_for(thread, thrown)),
    })?
}

/// False if the loader lacks the method that the specification names.
fn tell_system_loader(thread: &mut Thread, entry: &OsStr) -> Throws<bool> {
    let loader = SYSTEM_LOADER.call(thread, &[])?.object();
    let loader = thread.non_null(loader)?;
    let class = loader.class(thread);
    let method = class.inherited_method("appendToClassPathForInstrumentation".into(), "(Ljava/lang/String;)V".into());
    let Some(method) = method.filter(|method| !method.is_static()) else { return Ok(false) };
    let (method, entry) = (select::select(thread, class, method)?, platform_string(thread, entry)?);
    crate::interpreter::invoke(thread, method, args![loader, entry]).map(|_| true)
}

#[repr(C)]
pub struct TimerInfo {
    max_value: i64,
    may_skip_forward: bool,
    may_skip_backward: bool,
    kind: i32,
    reserved: [i64; 2],
}

/// Each clock is monotonic, and uses all 64 bits.
fn describe_timer(kind: i32, out: Out<TimerInfo>) -> Outcome {
    out.set(TimerInfo { max_value: -1, may_skip_forward: false, may_skip_backward: false, kind, reserved: [0; _] })
}

pub fn cpu_timer(_: &'static Environment, out: Out<TimerInfo>) -> Outcome {
    const TOTAL_CPU: i32 = 31;
    describe_timer(TOTAL_CPU, out)
}

pub fn timer(_: &'static Environment, out: Out<TimerInfo>) -> Outcome {
    const ELAPSED: i32 = 32;
    describe_timer(ELAPSED, out)
}

pub fn time(_: &'static Environment, out: Out<i64>) -> Outcome {
    out.set(log::clock::monotonic().as_nanos() as i64)
}

pub fn processors(_: &'static Environment, out: Out<i32>) -> Outcome {
    out.set(runtime_processors())
}

pub fn set_verbose(_: &'static Environment, flag: i32, is_on: bool) -> Outcome {
    let topics: &[Topic] = match flag {
        0 => &[],
        1 => &[Topic::Gc],
        2 => &[Topic::ClassLoad, Topic::ClassUnload],
        4 => &[Topic::JniResolve],
        _ => return Err(Error::IllegalArgument),
    };
    log::set_verbose(topics, is_on);
    Ok(())
}

pub fn location_format(_: &'static Environment, out: Out<i32>) -> Outcome {
    const BYTECODE_INDEX: i32 = 1;
    out.set(BYTECODE_INDEX)
}

pub fn error_name(_: &'static Environment, code: i32, out: Out<*mut u8>) -> Outcome {
    out.set(memory::text(error::name(code).ok_or(Error::IllegalArgument)?.as_bytes())?)
}

/// Sunda has no extension functions or events.
pub fn extensions(_: &'static Environment, count: Out<i32>, list: Out<*mut u8>) -> Outcome {
    memory::put_list(count, list, &[])
}

pub fn set_extension_callback(_: &'static Environment, _index: i32, _callback: usize) -> Outcome {
    Err(Error::IllegalArgument)
}
