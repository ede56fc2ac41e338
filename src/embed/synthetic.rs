//! Classes that the API makes up: each implements one interface by native methods, and has a word for Rust's data.
#![forbid(unsafe_code)]

use super::error::Attempt;
use crate::classfile::{Access, Name};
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

/// JVMS 4.1.
fn file(name: Name, interface: Option<ClassRef>, methods: &[MethodRef]) -> Vec<u8> {
    const JAVA_17: u16 = 61;
    let mut pool = Pool::default();
    let mut body =
        vec![(Access::FINAL | Access::SYNTHETIC).bits(), pool.class(name), pool.class("java/lang/Object".into())];
    body.push(interface.is_some().into());
    body.extend(interface.map(|interface| pool.class(interface.name)));
    body.extend([1, (Access::PRIVATE | Access::TRANSIENT).bits(), pool.text("data".into()), pool.text("J".into()), 0]);
    body.push(methods.len() as u16);
    for method in methods {
        body.extend([
            (Access::PUBLIC | Access::NATIVE).bits(),
            pool.text(method.name()),
            pool.text(method.descriptor().0),
            0,
        ]);
    }
    body.push(0);
    let header = [0xcafe, 0xbabe, 0, JAVA_17, pool.count + 1].map(u16::to_be_bytes).concat();
    [header, pool.bytes, body.into_iter().flat_map(u16::to_be_bytes).collect()].concat()
}

#[derive(Default)]
struct Pool {
    bytes: Vec<u8>,
    count: u16,
}

impl Pool {
    fn add(&mut self, tag: u8, word: u16, rest: &[u8]) -> u16 {
        self.bytes.extend([&[tag][..], &word.to_be_bytes(), rest].concat());
        self.count += 1;
        self.count
    }

    fn text(&mut self, text: Name) -> u16 {
        self.add(1, text.0.len() as u16, text.0)
    }

    fn class(&mut self, name: Name) -> u16 {
        let name = self.text(name);
        self.add(7, name, &[])
    }
}
