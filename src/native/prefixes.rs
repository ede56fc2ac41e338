//! Native-method prefixes. An agent wraps the native method `name` by renaming it `prefix + name`, and adding a Java
//! method with the old name. The C function keeps the old name too.

use crate::classfile::Name;
use crate::metadata::{ClassRef, MethodRef};
use parking_lot::Mutex;

/// In the order in which they are applied, so that the last is the leftmost in a name.
pub static PREFIXES: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

/// If the native `method` is named with prefixes, and has a Java wrapper without them, returns that wrapper's name.
pub fn wrapped_name(method: MethodRef) -> Option<Name<'static>> {
    let strip = |name: &'static [u8], prefix: &Vec<u8>| name.strip_prefix(&prefix[..]).unwrap_or(name);
    let name = Name(PREFIXES.lock().iter().rev().fold(method.name().0, strip));
    let wrapper = (name != method.name()).then(|| method.holder().inherited_method(name, method.descriptor().0))??;
    (!wrapper.is_native()).then_some(name)
}

/// For `RegisterNatives`: the native method that the Java method `wrapper` wraps.
pub fn wrapped_method(class: ClassRef, wrapper: MethodRef) -> Option<MethodRef> {
    let mut name = wrapper.name().0.to_vec();
    for prefix in PREFIXES.lock().iter() {
        let longer = [&prefix[..], &name].concat();
        match class.inherited_method(Name(&longer), wrapper.descriptor().0) {
            Some(method) if method.is_native() => return Some(method),
            Some(_) => name = longer,
            None => {}
        }
    }
    None
}
