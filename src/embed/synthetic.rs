//! Classes that the API generates. Each implements one interface with native methods, and has a `long` field that
//! points at Rust's data.
#![forbid(unsafe_code)]

use super::error::Attempt;
use crate::classfile::{Access, ClassWriter, Name};
use crate::metadata::{ClassRef, FieldOffset, LoaderRef, MethodRef};
use crate::method_area::{Origin, define, initialize};
use crate::thread::{Exception, Thread};

/// The class called `name` in `loader`, which is generated on first use. `bind` is called for each method before any
/// can run, and may be called again if threads race.
pub fn class(
    thread: &mut Thread,
    loader: LoaderRef,
    name: Name,
    interface: Option<ClassRef>,
    methods: &[MethodRef],
    mut bind: impl FnMut(usize, MethodRef),
) -> Attempt<ClassRef> {
    let class = match loader.find(name) {
        Some(class) => class,
        None => define(thread, file(name, interface, methods).into(), Origin::new(loader, Some(name))).or_else(
            |thrown| match loader.find(name) {
                Some(of_another_thread) => thread.catch_only(thrown, Exception::Linkage).map(|_| of_another_thread),
                None => Err(thrown),
            },
        )?,
    };
    if !class.is_initialized() {
        for (index, method) in class.methods.iter().enumerate() {
            bind(index, method);
        }
        initialize(thread, class)?;
    }
    Ok(class)
}

/// The offset of the field that points at Rust's data. It is transient, so it is 0 in a deserialized copy.
#[inline]
pub fn data(class: ClassRef) -> FieldOffset {
    class.fields[0].offset
}

/// The offset of the field in which an instance refers to itself. A clone copies it, and so keeps alive the original,
/// which owns the data.
pub fn owner(class: ClassRef) -> FieldOffset {
    class.fields[1].offset
}

fn file(name: Name, interface: Option<ClassRef>, methods: &[MethodRef]) -> Vec<u8> {
    let mut writer = ClassWriter::new(name, interface.map(|interface| interface.name));
    for (name, descriptor) in [("data", "J"), ("owner", "Ljava/lang/Object;")] {
        writer.field(Access::PRIVATE | Access::TRANSIENT | Access::FINAL, name.into(), descriptor.into());
    }
    for method in methods {
        writer.method(Access::PUBLIC | Access::NATIVE, method.name(), method.descriptor().0, None);
    }
    writer.finish()
}
