//! HotSpot's flags as `jinfo`, `jcmd` and `HotSpotDiagnosticMXBean` see them. Those for heap dumps can be changed.

use crate::classfile::Type;
use crate::mirror::{Object, boxes, known_classes, known_fields, known_methods, string};
use crate::native::intrinsic::{Group, intrinsics};
use crate::options::{Flag, FlagValue, HeapDumpOptions};
use crate::settings::options;
use crate::thread::{Local, Thread, Throws, args, throw};
use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use std::sync::LazyLock;

pub const INTRINSICS: &[Group] = intrinsics! {
    "com/sun/management/internal/Flag" {
        leaf "getInternalFlagCount" "" => |_: &Thread| Some(all().len() as i32);
        native "getAllFlagNames" "" => |thread: &mut Thread| string::array(thread, all().iter().map(|flag| flag.name));
        native "getFlags" "" => fill;
        native "setLongValue" "" => set_from_bean::<i64>;
        native "setBooleanValue" "" => set_from_bean::<bool>;
        native "setStringValue" "" => |thread: &mut Thread, name: Local, value: Local| {
            set_from_bean(thread, name, string::to_rust(value.get(thread)))
        };
    }
};

known_classes! { ORIGIN = "com/sun/management/VMOption$Origin"; }
known_methods! { "com/sun/management/internal/Flag" { NEW_FLAG = "<init>" ""; } }

known_fields! {
    "com/sun/management/VMOption$Origin" {
        DEFAULT: Object = "DEFAULT";
        VM_CREATION: Object = "VM_CREATION";
        MANAGEMENT: Object = "MANAGEMENT";
        ATTACH_ON_DEMAND: Object = "ATTACH_ON_DEMAND";
    }
}

/// Where a flag's value came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Default,
    CommandLine,
    Management,
    Attach,
}

#[derive(Debug, thiserror::Error)]
pub enum FlagError {
    #[error("flag {0} does not exist")]
    Unknown(String),
    #[error("flag {0} cannot be changed: only 'writeable' flags can be set")]
    Fixed(String),
    #[error("flag value must be {0}")]
    Value(&'static str),
}

/// Parses a value and stores it. An error says what the value must be.
type Setter = fn(&mut HeapDumpOptions, &str) -> Result<(), &'static str>;

const WRITEABLE: [(&str, Setter); 3] = [
    ("HeapDumpGzipLevel", |dump, value| {
        let level = value.parse().ok().filter(|&level| level <= HeapDumpOptions::HIGHEST_GZIP_LEVEL);
        dump.gzip_level = level.ok_or("an integer from 0 to 9")?;
        Ok(())
    }),
    ("HeapDumpOnOutOfMemoryError", |dump, value| {
        dump.on_out_of_memory = match &*value.to_ascii_lowercase() {
            "1" | "true" => true,
            "0" | "false" => false,
            _ => return Err("a boolean (1/0 or true/false)"),
        };
        Ok(())
    }),
    ("HeapDumpPath", |dump, value| {
        dump.path = value.into();
        Ok(())
    }),
];

struct Current {
    heap_dump: HeapDumpOptions,
    /// Who last changed each flag that has been changed.
    origins: FxHashMap<&'static str, Origin>,
}

static CURRENT: LazyLock<Mutex<Current>> = LazyLock::new(|| {
    Mutex::new(Current { heap_dump: options().monitoring.heap_dump.clone(), origins: FxHashMap::default() })
});

pub(super) fn heap_dump_options() -> HeapDumpOptions {
    CURRENT.lock().heap_dump.clone()
}

fn all() -> Vec<Flag> {
    options().flags(&heap_dump_options())
}

pub fn find(name: &str) -> Option<Flag> {
    all().into_iter().find(|flag| flag.name == name)
}

fn origin_of(flag: &Flag) -> Origin {
    let changed = CURRENT.lock().origins.get(flag.name).copied();
    changed.unwrap_or(if flag.is_given { Origin::CommandLine } else { Origin::Default })
}

pub fn set(name: &str, value: &str, origin: Origin) -> Result<(), FlagError> {
    let Some(&(name, setter)) = WRITEABLE.iter().find(|row| row.0 == name) else {
        return Err(if find(name).is_some() { FlagError::Fixed(name.into()) } else { FlagError::Unknown(name.into()) });
    };
    let mut current = CURRENT.lock();
    setter(&mut current.heap_dump, value).map_err(FlagError::Value)?;
    current.origins.insert(name, origin);
    Ok(())
}

/// The flags that have been set, and those that tell the heap's size and the collector, as options.
pub(super) fn summary() -> String {
    let collector = if options().heap.is_serial { "UseSerialGC" } else { "UseParallelGC" };
    let always = ["InitialHeapSize", "MaxHeapSize", "UseCompressedOops", collector];
    let shown = all().into_iter().filter(|flag| always.contains(&flag.name) || origin_of(flag) != Origin::Default);
    shown.map(|flag| flag.option()).collect::<Vec<_>>().join(" ") + "\n"
}

pub(super) fn table() -> String {
    let row = |flag: &Flag| {
        flag.row(match origin_of(flag) {
            Origin::Default => "default",
            Origin::CommandLine => "command line",
            Origin::Management => "management",
            Origin::Attach => "attach",
        })
    };
    format!("[Global flags]\n{}", all().iter().map(row).collect::<String>())
}

fn set_from_bean<T: ToString>(thread: &mut Thread, name: Local, value: T) -> Throws<()> {
    let name = string::to_rust(name.get(thread));
    set(&name, &value.to_string(), Origin::Management)
        .or_else(|error| throw!(thread, IllegalArgument, "{name}: {error}"))
}

/// Stores the flags with these names, or all flags, in `results`. Returns how many it found.
fn fill(thread: &mut Thread, names: Option<Local>, results: Local) -> Throws<i32> {
    let flags: Vec<_> = match names.and_then(|names| names.get(thread).ref_array()) {
        Some(names) => names.iter().flatten().filter_map(|name| find(&string::to_rust(name))).collect(),
        None => all(),
    };
    let count = flags.len().min(results.get(thread).length().unwrap_or(0));
    for (index, flag) in flags[..count].iter().enumerate() {
        let flag = describe(thread, flag)?;
        results.get(thread).ref_array().expect("a `Flag[]`").set(index, Some(flag.get(thread)));
    }
    Ok(count as i32)
}

fn describe(thread: &mut Thread, flag: &Flag) -> Throws<Local> {
    let name = string::new(thread, flag.name)?;
    let value = match &flag.value {
        FlagValue::Switch(on) => boxes::wrap(thread, Type::Boolean, (*on).into())?,
        // As on HotSpot, the largest unsigned number reads as -1.
        FlagValue::Number(number) => boxes::wrap(thread, Type::Long, (*number as i64).into())?,
        FlagValue::Text(text) => Some(string::new(thread, text)?),
    };
    let constant = match origin_of(flag) {
        Origin::Default => &DEFAULT,
        Origin::CommandLine => &VM_CREATION,
        Origin::Management => &MANAGEMENT,
        Origin::Attach => &ATTACH_ON_DEMAND,
    };
    ORIGIN.initialized(thread)?;
    let origin = thread.local_or_null(ORIGIN.statics(thread).and_then(|statics| constant.get(statics)));
    let is_writeable = WRITEABLE.iter().any(|row| row.0 == flag.name);
    NEW_FLAG.construct(thread, args![name, value, is_writeable, is_writeable, origin])
}
