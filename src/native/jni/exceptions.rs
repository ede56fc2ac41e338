//! Throwing, seeing and clearing exceptions.

use super::invocation;
use crate::classfile::{Access, Name};
use crate::heap::ObjRef;
use crate::metadata::{ClassRef, Ref};
use crate::mirror::{self, known_methods, string, throwable};
use crate::native::boundary::Status;
use crate::thread::{Local, Thread, Throws, args};
use jni_sys::JNI_OK;
use std::io::Write;

known_methods! { "java/lang/Throwable" { PRINT_STACK_TRACE = "printStackTrace" "()V"; } }

pub fn throw(thread: &mut Thread, throwable: Local) -> Throws<Status> {
    let _ = thread.throw(throwable.get(thread));
    Ok(Status(JNI_OK))
}

pub fn throw_new(thread: &mut Thread, class: ClassRef, message: Option<Name>) -> Throws<Status> {
    // An abstract class is accepted: libraries do throw `VirtualMachineError`, and HotSpot lets them.
    if !class.access.contains(Access::ABSTRACT) {
        crate::method_area::instantiable(thread, class, crate::thread::Exception::InstantiationException)?;
    }
    let message = message.map(|message| string::from_name(thread, message)).transpose()?;
    throwable::new(thread, class, message).and_then(|made| throw(thread, made))
}

pub fn occurred(thread: &mut Thread) -> Throws<Ref> {
    Ok(ObjRef::encode(thread.pending_exception()))
}

/// Stays in the native state: a collection cannot change whether the pending exception is null.
pub extern "C" fn check(thread: &Thread) -> u8 {
    thread.check_exception().is_err().into()
}

pub fn clear(thread: &mut Thread) -> Throws<()> {
    thread.clear_exception();
    Ok(())
}

pub fn describe(thread: &mut Thread) -> Throws<()> {
    let Err(thrown) = thread.check_exception() else { return Ok(()) };
    thread.scope(|thread| {
        let exception = thread.catch(thrown);
        let name = thread.java_thread().and_then(|object| mirror::thread::NAME.get(object)).map(string::to_rust);
        // A closed standard error is no reason to stop the program.
        let _ = write!(std::io::stderr(), "Exception in thread \"{}\" ", name.unwrap_or_default());
        let _ = PRINT_STACK_TRACE.call(thread, args![exception]);
    });
    clear(thread)
}

pub fn fatal(thread: &mut Thread, message: Option<Name>) -> Throws<()> {
    invocation::fatal_error(thread, &message.unwrap_or_default().text())
}
