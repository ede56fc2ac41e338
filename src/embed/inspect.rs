//! Looking into the running VM: stacks, the heap, and what methods are bound to.

use super::entry::{enter, peek};
use super::{Error, Object, Result, Vm, lookup};
use crate::classfile::Bci;
use crate::heap::{Collection, SpaceUsage, heap};
use crate::metadata::{MethodRef, Traits};
use crate::method_area::link;
use crate::mirror::thread as threads;
use crate::native::binding::{self, binding};
use crate::thread::Thread;
use std::ffi::{CStr, OsStr};
use std::fmt;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// A thread's PC register and JVM stack, at one moment.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Stack {
    /// The index of the bytecode that the thread is at. `None` in a native method or a closure, and outside Java.
    pub pc: Option<u16>,
    /// Innermost first, without those that Java's own stack traces hide.
    pub frames: Vec<Frame>,
}

/// One call of a method. `Display` gives a line of a Java stack trace.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Frame {
    /// The name of the method's class.
    pub class: String,
    /// The method's name.
    pub method: String,
    /// The source file, if the class records it.
    pub file: Option<String>,
    /// The source line, if the class records it.
    pub line: Option<u16>,
    /// The index of the current bytecode. `None` in a native method or a closure.
    pub pc: Option<u16>,
}

/// The heap's spaces (JVMS 2.5.3), and how often they have been collected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeapUsage {
    /// Where objects are allocated.
    pub eden: Space,
    /// Young objects that have survived a collection.
    pub survivor: Space,
    /// The old generation.
    pub old: Space,
    /// Collections of the young generation so far.
    pub minor_collections: u64,
    /// Collections of the whole heap so far.
    pub full_collections: u64,
}

/// The sizes of one of the heap's spaces, in bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Space {
    /// What objects and threads' allocation buffers take.
    pub used: usize,
    /// Its present size.
    pub committed: usize,
    /// What it can grow to.
    pub max: usize,
}

/// What a call of a method runs.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Binding {
    /// The method's own bytecode.
    Bytecode,
    /// A closure from [`Vm::intrinsic`].
    Closure,
    /// One of Sunda's built-in intrinsics.
    Builtin,
    /// A C function, found by its name or given to `RegisterNatives`.
    Library {
        /// The file that it is in. `None` for code that was generated at run time.
        path: Option<PathBuf>,
        /// Its name, if the library exports it.
        symbol: Option<String>,
    },
    /// Nothing: the method is abstract, or it is native and a call would throw `UnsatisfiedLinkError`.
    Unbound,
}

impl Vm {
    /// The current thread's stack. It has frames only inside a closure.
    pub fn stack(self) -> Result<Stack> {
        peek(|thread| Stack::of(thread))
    }

    /// The stack of a `java.lang.Thread`, which is empty unless that is alive.
    pub fn stack_of(self, thread: &Object) -> Result<Stack> {
        enter(|current| {
            let class = threads::THREAD.get(current)?;
            let object = thread.checked(current, class)?;
            Ok(current.stop_world(|current, world| {
                let is_it = |other: &&Thread| other.java_thread() == Some(object.get(current));
                world.threads().find(is_it).map(Stack::of).unwrap_or_default()
            }))
        })
    }

    /// How full each of the heap's spaces is.
    pub fn heap(self) -> Result<HeapUsage> {
        let usage = peek(|_| heap().usage())?;
        let space = |SpaceUsage { used, committed, max, .. }| Space { used, committed, max };
        let eden = space(usage.eden);
        let survivor = space(usage.survivor);
        let old = space(usage.old);
        Ok(HeapUsage { eden, survivor, old, minor_collections: usage.minor.0, full_collections: usage.full.0 })
    }

    /// Collects the whole heap.
    pub fn collect_garbage(self) -> Result<()> {
        enter(|thread| {
            thread.collect(Collection::Full, "Vm::collect_garbage");
            Ok(())
        })
    }

    /// What a call of a method would run. It is named as for [`Vm::intrinsic`], with its parameters if it has overloads.
    pub fn binding(self, method: &str) -> Result<Binding> {
        let (class, name) = lookup::split_member(method)?;
        let found = enter(|thread| {
            let class = lookup::class(thread, class)?;
            link(thread, class)?;
            match lookup::named(class, class.methods.iter(), name)?[..] {
                [only] if only.is_abstract() => Ok(binding::Binding::Unbound),
                [only] => Ok(binding(thread, only)?),
                ref several => {
                    let java = several.iter().map(|overload| overload.to_string()).collect();
                    Err(Error::Ambiguous { rust: method.into(), java }.into())
                }
            }
        })?;
        Ok(match found {
            binding::Binding::Bytecode => Binding::Bytecode,
            binding::Binding::Closure => Binding::Closure,
            binding::Binding::Intrinsic => Binding::Builtin,
            binding::Binding::Function(address) => library_at(address),
            binding::Binding::Unbound => Binding::Unbound,
        })
    }
}

fn library_at(address: usize) -> Binding {
    // SAFETY: all zeros is a `Dl_info`, which `dladdr` leaves so or fills with strings of a loaded library. The
    // method is bound to this address, so the program has to keep that library loaded.
    unsafe {
        let mut info: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(address as *const _, &raw mut info);
        let text = |text: *const libc::c_char| (!text.is_null()).then(|| CStr::from_ptr(text));
        let symbol = text(info.dli_sname).filter(|_| info.dli_saddr.addr() == address);
        Binding::Library {
            path: text(info.dli_fname).map(|path| OsStr::from_bytes(path.to_bytes()).into()),
            symbol: symbol.map(|symbol| symbol.to_string_lossy().into_owned()),
        }
    }
}

impl Stack {
    fn of(thread: &Thread) -> Stack {
        let shown = thread.frames().filter(|frame| !frame.method().traits().contains(Traits::HIDDEN));
        Stack {
            pc: thread.frames().next().and_then(|frame| frame.bci()).map(|bci| bci.0),
            frames: shown.map(|frame| Frame::new(frame.method(), frame.bci())).collect(),
        }
    }
}

impl Frame {
    pub(super) fn new(method: MethodRef, bci: Option<Bci>) -> Frame {
        let file = &method.version().record().file;
        Frame {
            class: method.holder().to_string(),
            method: method.name().text().into(),
            file: file.source_file().map(|name| name.text().into()),
            line: bci.and_then(|bci| method.line(bci)),
            pc: bci.map(|bci| bci.0),
        }
    }
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.class, self.method)?;
        match (self.pc, &self.file, self.line) {
            (None, ..) => f.write_str("(Native Method)"),
            (_, Some(file), Some(line)) => write!(f, "({file}:{line})"),
            (_, file, _) => write!(f, "({})", file.as_deref().unwrap_or("Unknown Source")),
        }
    }
}
