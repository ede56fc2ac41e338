//! The VM, as its host sees it.
#![forbid(unsafe_code)]

use super::closure::{erase, intrinsic};
use super::convert::{Shape, null};
use super::entry::{enter, peek};
use super::{Arguments, AsClass, Builder, Class, Closure, Field, FromJava, Method, Object, Result, ToJava};
use super::{builder, field, lookup, method, synthetic};
use crate::method_area::{Origin, define};
use crate::mirror::{class as mirrors, known_methods, string};
use crate::native::jni::invocation;
use crate::thread::args;
use std::ffi::c_void;
use std::path::Path;

known_methods! {
    "java/lang/Runtime" {
        GET_RUNTIME = "getRuntime" "()Ljava/lang/Runtime;";
        LOAD = "load0" "(Ljava/lang/Class;Ljava/lang/String;)V";
    }
    "java/lang/Shutdown" { RUN_HOOKS = "shutdown" "()V"; }
}

/// The process's Java virtual machine. It runs until the process ends.
///
/// This is only proof that it has started, so copy it freely. Any thread can use it: a thread attaches, as a daemon,
/// on its first call and detaches when it ends.
///
/// A method's name may list its parameters to choose an overload, as in `append(char[])` or `valueOf(Object)`, or
/// end in its descriptor. All members of the application's classes can be used, and the public ones of the JDK's.
#[derive(Clone, Copy, Debug)]
pub struct Vm(());

impl Vm {
    pub(super) const STARTED: Vm = Vm(());

    /// Begins to describe a VM.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// The VM that [`Builder::start`] has started, if there is one.
    pub fn current() -> Option<Vm> {
        builder::has_started().then_some(Vm::STARTED)
    }

    /// Calls a static method.
    ///
    /// The arguments choose the overload as in Java, with widening and boxing, and an object counts as of the class
    /// that it really has. Variable arguments are an array. `R` is the method's result type, or `()` to discard it.
    pub fn call_static<R: FromJava>(self, class: impl AsClass, method: &str, arguments: impl Arguments) -> Result<R> {
        enter(|thread| {
            let class = class.resolve(thread)?;
            method::call_by_name(thread, class, None, method, &arguments)
        })
    }

    /// Makes an object with the constructor that the arguments choose.
    pub fn new_object(self, class: impl AsClass, arguments: impl Arguments) -> Result<Object> {
        self.call_static(class, "new", arguments)
    }

    /// Makes an array of zeros or nulls.
    pub fn new_array(self, component: impl AsClass, length: usize) -> Result<Object> {
        enter(|thread| {
            let component = component.resolve(thread)?;
            if component.ty() == crate::classfile::Type::Void {
                return super::error::invalid!("there are no arrays of void");
            }
            let array = mirrors::new_array(thread, component, length)?;
            Ok(Object::new(thread, array.get(thread)))
        })
    }

    /// A Rust value as a Java object: a `String`, an array or a box. [`Object::to`] is the way back.
    pub fn object(self, value: impl ToJava) -> Result<Object> {
        enter(|thread| {
            let target = mirrors::OBJECT.get(thread)?;
            let object = value.to_java(thread, target)?.object().ok_or_else(|| null(Shape::Object))?;
            Ok(Object::new(thread, object.get(thread)))
        })
    }

    /// Reads a static field.
    pub fn get_static<T: FromJava>(self, class: impl AsClass, field: &str) -> Result<T> {
        enter(|thread| class.resolve(thread).and_then(|class| field::get(thread, class, None, field)))
    }

    /// Writes a static field that is not final.
    pub fn set_static(self, class: impl AsClass, field: &str, value: impl ToJava) -> Result<()> {
        enter(|thread| class.resolve(thread).and_then(|class| field::set(thread, class, None, field, &value)))
    }

    /// Looks up a static method, an instance method or a constructor (`"new"`) once, for calls that cost only
    /// nanoseconds. The types choose the overload, and an instance method's receiver is its first argument.
    ///
    /// ```no_run
    /// # use sunda::Object;
    /// # fn f(vm: sunda::Vm) -> sunda::Result<()> {
    /// let new_list = vm.method::<(), Object>("java.util.ArrayList", "new")?;
    /// let add = vm.method::<(&Object, &str), bool>("java.util.List", "add")?;
    /// let list = new_list.call(())?;
    /// add.call((&list, "Merak"))?;
    /// # Ok(()) }
    /// ```
    pub fn method<A: Arguments, R: FromJava>(self, class: impl AsClass, method: &str) -> Result<Method<A, R>> {
        enter(|thread| class.resolve(thread).and_then(|class| Method::find(thread, class, method)))
    }

    /// Looks up a static or instance field once.
    pub fn field<T: FromJava + ToJava>(self, class: impl AsClass, field: &str) -> Result<Field<T>> {
        enter(|thread| class.resolve(thread).and_then(|class| Field::find(thread, class, field)))
    }

    /// Loads a class, without initializing it.
    pub fn class(self, class: impl AsClass) -> Result<Class> {
        enter(|thread| class.resolve(thread).map(|class| Class::new(thread, class)))
    }

    /// Defines a class in the system class loader from the bytes of its file. It can then be used by its name.
    pub fn define_class(self, bytes: &[u8]) -> Result<Class> {
        enter(|thread| {
            let loader = lookup::system_loader(thread)?;
            let class = define(thread, bytes.to_vec().into(), Origin::new(loader, None))?;
            intrinsic::check_all(thread, class).map(|()| Class::new(thread, class))
        })
    }

    /// Makes every later call of a method run `closure`. The method is named as `demo.Hash.mix`, and may be `native`,
    /// one of Sunda's built-in intrinsics, or an ordinary Java method.
    ///
    /// The closure's types choose the overload. For an instance method, its first parameter is the receiver. It
    /// replaces an earlier closure for that method, and neither is ever dropped.
    ///
    /// It applies to every class of that name, in any loader. If there is none yet, and the name is not a near miss of
    /// another, it applies when one is loaded. If the closure does not match that class's method, the class fails to
    /// link.
    pub fn intrinsic<Types: 'static>(self, method: &str, closure: impl Closure<Types>) -> Result<()> {
        let intrinsic = intrinsic::Intrinsic::new(method, erase(closure))?;
        enter(|thread| intrinsic.add(thread))
    }

    /// Loads a JNI library for the classes of the class path, as `System.load` in one of them would.
    pub fn load_library(self, path: impl AsRef<Path>) -> Result<()> {
        let path = std::path::absolute(path)?;
        enter(|thread| {
            let loader = lookup::system_loader(thread)?;
            let caller = synthetic::class(thread, loader, "sunda/Host".into(), None, &[], |_, _| ())?;
            let runtime = GET_RUNTIME.call(thread, &[])?;
            let path = string::new(thread, &path.to_string_lossy())?;
            Ok(LOAD.call(thread, args![runtime, mirrors::mirror(caller), path]).map(drop)?)
        })
    }

    /// Runs Java's shutdown hooks and deletes the files marked by `deleteOnExit`, which the end of a Rust process does
    /// not do. Only the first call has an effect.
    pub fn run_shutdown_hooks(self) -> Result<()> {
        enter(|thread| Ok(RUN_HOOKS.call(thread, &[]).map(drop)?))
    }

    /// The `JavaVM` pointer, for `jni::JavaVM::from_raw` or for C.
    pub fn raw_vm(self) -> *mut c_void {
        invocation::java_vm()
    }

    /// The current thread's `JNIEnv` pointer, which is good on this thread until it ends.
    pub fn raw_env(self) -> Result<*mut c_void> {
        peek(|thread| thread.env())
    }
}
