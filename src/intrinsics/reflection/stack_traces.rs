//! A throwable's stack trace, and the message of a `NullPointerException` that the VM threw.

use super::classes;
use crate::classfile::{Bci, null_pointer_message};
use crate::heap::{ObjRef, Root};
use crate::metadata::MethodRef;
use crate::mirror::class::{self, mirror};
use crate::mirror::{Object, known_classes, known_fields, string, throwable};
use crate::native::intrinsic::{Group, intrinsics};
use crate::settings::options;
use crate::thread::{Local, Thread, Throws, throw};

pub const INTRINSICS: &[Group] = intrinsics! {
    "java/lang/Throwable" {
        native "fillInStackTrace" "(I)Ljava/lang/Throwable;" => fill_in_stack_trace;
    }
    "java/lang/StackTraceElement" {
        native "initStackTraceElements" "([Ljava/lang/StackTraceElement;Ljava/lang/Throwable;)V" => from_throwable;
        native "initStackTraceElements" "([Ljava/lang/StackTraceElement;Ljava/lang/Object;I)V" => from_backtrace;
    }
    "java/lang/NullPointerException" {
        native "getExtendedNPEMessage" "" => explain_null_pointer;
    }
};

known_classes! { ELEMENT = "java/lang/StackTraceElement"; }

known_fields! {
    "java/lang/StackTraceElement" {
        CLASS: Object = "declaringClassObject";
        LOADER_NAME: Object = "classLoaderName";
        MODULE_NAME: Object = "moduleName";
        MODULE_VERSION: Object = "moduleVersion";
        CLASS_NAME: Object = "declaringClass";
        METHOD_NAME: Object = "methodName";
        FILE_NAME: Object = "fileName";
        LINE: i32 = "lineNumber";
    }
    "java/lang/ClassLoader" { NAME_OF_LOADER: Object = "name"; }
}

const UNKNOWN_LINE: i32 = -1;
const NATIVE_LINE: i32 = -2;

fn fill_in_stack_trace(thread: &mut Thread, throwable: Local) -> Throws<Local> {
    throwable::fill_in_stack_trace(thread, throwable).map(|()| throwable)
}

/// Makes a `StackTraceElement` describe an instruction. The caller keeps the method's class loaded.
pub(super) fn describe(thread: &mut Thread, element: Local, (method, bci): (MethodRef, Option<Bci>)) -> Throws<()> {
    thread.scope(|thread| {
        let (holder, module) = (method.holder(), method.holder().module);
        let loader_name = holder.loader.object.and_then(|root| NAME_OF_LOADER.get(root.get(thread)?));
        let loader_name = thread.local_or_null(loader_name);
        let mut intern = |text: Option<&String>| {
            text.map(|text| string::new(thread, text).map(|new| thread.local(string::intern(thread, new.get(thread)))))
                .transpose()
        };
        let (module_name, version) = (intern(module.name.as_ref())?, intern(module.version.get())?);
        for (field, value) in [
            (&CLASS, Some(mirror(holder))),
            (&LOADER_NAME, loader_name),
            (&MODULE_NAME, module_name),
            (&MODULE_VERSION, version),
            (&CLASS_NAME, Some(classes::name(thread, holder)?)),
            (&METHOD_NAME, Some(string::intern_name(thread, method.name())?)),
            (
                &FILE_NAME,
                method
                    .version()
                    .record()
                    .file
                    .source_file()
                    .map(|file| string::intern_name(thread, file))
                    .transpose()?,
            ),
        ] {
            field.store(thread, element, value);
        }
        let line = bci.and_then(|bci| method.line(bci)).map_or(UNKNOWN_LINE, i32::from);
        LINE.set(element.get(thread), if method.is_native() { NATIVE_LINE } else { line });
        Ok(())
    })
}

/// Builds a `StackTraceElement[]`. The caller must keep the frames' classes loaded, or have passed no safepoint since
/// it read the frames.
pub fn stack_trace_elements(thread: &mut Thread, frames: &[(MethodRef, Option<Bci>)]) -> Throws<Local> {
    thread.scope_keeping(|thread| {
        class::keep_loaded(thread, frames);
        let element_class = ELEMENT.initialized(thread)?;
        let make = |&frame| {
            let element = thread.new_instance(element_class)?;
            describe(thread, element, frame).map(|()| Some(element))
        };
        let elements = frames.iter().map(make).collect::<Throws<Vec<_>>>()?;
        class::array_of(thread, element_class, &elements)
    })
}

fn from_throwable(thread: &mut Thread, elements: Local, throwable: Local) -> Throws<()> {
    from_backtrace(thread, elements, throwable::BACKTRACE.load(thread, throwable))
}

fn from_backtrace(thread: &mut Thread, elements: Local, backtrace: Option<Local>) -> Throws<()> {
    let frames: Vec<_> = backtrace.into_iter().flat_map(|backtrace| throwable::frames(backtrace.get(thread))).collect();
    if elements.get(thread).length() != Some(frames.len()) {
        return throw!(thread, IndexOutOfBounds);
    }
    frames.into_iter().enumerate().try_for_each(|(index, frame)| {
        let element = thread.local_or_null(elements.get(thread).ref_array().and_then(|elements| elements.get(index)));
        let element = thread.non_null(element)?;
        describe(thread, element, frame)
    })
}

fn explain_null_pointer(thread: &mut Thread, exception: Local) -> Throws<Option<Local>> {
    let explain = |backtrace: ObjRef| {
        let (method, bci) = throwable::frames(backtrace).next().filter(|_| !throwable::has_hidden_top(backtrace))?;
        let pool = method.version().pool();
        null_pointer_message(pool, &method.bytecode()?, method.descriptor(), method.is_static(), bci?)
    };
    let backtrace = throwable::BACKTRACE.get(exception.get(thread)).filter(|_| options().helpful_null_pointers);
    backtrace.and_then(explain).map(|message| string::new(thread, &message)).transpose()
}
