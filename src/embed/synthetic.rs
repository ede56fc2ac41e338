//! Classes that the API makes up: each implements one interface by native methods, and has a word for Rust's data.
#![forbid(unsafe_code)]

use super::error::Attempt;
use crate::classfile::{Access, ClassWriter, Name};
use crate::metadata::{ClassRef, FieldOffset, LoaderRef, MethodRef};
use crate::method_area::{Origin, define, initialize};
use crate::thread::{Exception, Thread};

/// The class called `name` in `loader`, which is made on first use. `bind` gets each of its methods before any can
/// run, and gets them again if threads race.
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
        class.methods.iter().enumerate().for_each(|(index, method)| bind(index, method));
        initialize(thread, class)?;
    }
    Ok(class)
}

/// Where an instance has its word. It is transient, so a copy made by serialization has 0.
#[inline]
pub fn data(class: ClassRef) -> FieldOffset {
    class.fields[0].offset
}

/// Where an instance refers to itself, so that a clone keeps alive the owner of what its word points to.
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
