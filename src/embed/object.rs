//! References to Java objects.

use super::convert::{Raw, wrong_type};
use super::entry::{enter, peek};
use super::error::Attempt;
use super::{Arguments, AsClass, Class, FromJava, Result, ToJava, Vm, field, method};
use crate::heap::{ObjRef, Reach};
use crate::metadata::ClassRef;
use crate::native::boundary::Handle;
use crate::thread::{Local, Thread};
use std::ffi::c_void;
use std::fmt;

/// Null, as an argument.
pub const NULL: Option<&Object> = None;

/// A reference to a Java object, never null.
///
/// It keeps the object alive and follows it when the collector moves it. It can be sent to and shared with any
/// thread, and frees itself when dropped. `==` compares identity, as in Java.
///
/// A closure can take a `&Object`, which costs nothing and lasts for the call. Clone it to keep it:
///
/// ```compile_fail,E0521
/// # use {sunda::Object, std::sync::Mutex};
/// static KEPT: Mutex<Vec<&Object>> = Mutex::new(Vec::new());
/// sunda::Vm::builder().intrinsic("Main.keep", |object: &Object| KEPT.lock().unwrap().push(object));
/// ```
///
/// ```compile_fail
/// sunda::Vm::builder().intrinsic("Main.keep", |object: &'static sunda::Object| drop(object));
/// ```
// The handle is a global reference or, for an `Object` that is only lent to a closure, an argument's register.
pub struct Object(Handle);

impl Object {
    #[inline]
    pub(super) fn new(thread: &Thread, object: ObjRef) -> Object {
        Object(Handle::of_global(Reach::Strong, thread.globals.create(Reach::Strong, object)))
    }

    /// # Safety
    /// The result is dropped before `local`'s scope ends, and users get only shared references to it.
    #[inline(always)]
    pub(super) unsafe fn lent(local: Local) -> Object {
        Object(Handle::of_local(Some(local)))
    }

    /// Valid while `self` lives, and only in the Java state.
    #[inline(always)]
    pub(super) fn local(&self) -> Local {
        // SAFETY: the slot is a root that holds an object for as long as `self` lives.
        unsafe { self.0.slot().and_then(|slot| Local::in_slot(slot)).unwrap_unchecked() }
    }

    /// As [`Object::local`], if this is an instance of `class`.
    #[inline(always)]
    pub(super) fn checked(&self, thread: &Thread, class: ClassRef) -> Attempt<Local> {
        let object = self.local().get(thread);
        if object.is_instance_of(class) { Ok(self.local()) } else { Err(wrong_type(class.source_name(), object)) }
    }

    /// Calls an instance method. The arguments choose the overload, as for [`Vm::call_static`].
    pub fn call<R: FromJava>(&self, method: &str, arguments: impl Arguments) -> Result<R> {
        enter(|thread| method::call_by_name(thread, self.local().class(thread), Some(self.local()), method, &arguments))
    }

    /// Reads an instance field.
    pub fn get<T: FromJava>(&self, field: &str) -> Result<T> {
        enter(|thread| field::get(thread, self.local().class(thread), Some(self), field))
    }

    /// Writes an instance field that is not final.
    pub fn set(&self, field: &str, value: impl ToJava) -> Result<()> {
        enter(|thread| field::set(thread, self.local().class(thread), Some(self), field, &value))
    }

    /// Converts the object itself: a `String`, a box, an array or a `Class`.
    pub fn to<T: FromJava>(&self) -> Result<T> {
        enter(|thread| T::from_java(thread, Raw::Object(Some(self.local().get(thread)))))
    }

    /// The object's class.
    pub fn class(&self) -> Result<Class> {
        peek(|thread| Class::new(thread, self.local().class(thread)))
    }

    /// Java's `instanceof`.
    pub fn is_instance_of(&self, class: impl AsClass) -> Result<bool> {
        enter(|thread| class.resolve(thread).map(|class| self.local().get(thread).is_instance_of(class)))
    }

    /// The length of an array.
    pub fn length(&self) -> Result<usize> {
        enter(|thread| {
            let object = self.local().get(thread);
            object.length().ok_or_else(|| wrong_type("an array", object))
        })
    }

    /// Reads an element of an array.
    pub fn element<T: FromJava>(&self, index: usize) -> Result<T> {
        enter(|thread| field::get_element(thread, self.local(), index))
    }

    /// Writes an element of an array.
    pub fn set_element(&self, index: usize, value: impl ToJava) -> Result<()> {
        enter(|thread| field::set_element(thread, self.local(), index, &value))
    }

    /// The reference as a `jobject`, which is good for as long as `self` is and must not be deleted.
    pub fn as_raw(&self) -> *mut c_void {
        self.0.bits() as *mut c_void
    }

    /// A new reference to the object behind a `jobject`, which stays the caller's. `None` for null.
    ///
    /// # Safety
    /// `raw` is null, or a JNI reference that is valid on this thread.
    pub unsafe fn from_raw(_: Vm, raw: *mut c_void) -> Result<Option<Object>> {
        // SAFETY: the caller's promise.
        let handle = unsafe { Handle::from_bits(raw.expose_provenance() as u64) };
        let copy = |thread: &mut Thread| handle.rooted(thread).map(|local| Object::new(thread, local.get(thread)));
        peek(|thread| thread.scope(copy))
    }
}

/// Panics in the child of a `fork`.
impl Clone for Object {
    #[inline]
    fn clone(&self) -> Object {
        peek(|thread| Object::new(thread, self.local().get(thread))).unwrap_or_else(|error| panic!("{error}"))
    }
}

impl Drop for Object {
    #[inline]
    fn drop(&mut self) {
        if let Some((reach, global)) = self.0.global() {
            // This fails after a fork, when there is nothing to free, or if the thread cannot attach, which leaks the
            // reference.
            let _ = peek(|thread| thread.globals.delete(reach, global));
        }
    }
}

/// Panics in the child of a `fork`.
impl PartialEq for Object {
    fn eq(&self, other: &Object) -> bool {
        peek(|thread| self.local().get(thread) == other.local().get(thread)).unwrap_or_else(|error| panic!("{error}"))
    }
}

impl Eq for Object {}

/// Shows the class and the identity hash, without running Java.
impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let text = peek(|thread| {
            let object = self.local().get(thread);
            format!("{}@{:x}", object.class().source_name(), thread.identity_hash(object))
        });
        f.write_str(text.as_deref().unwrap_or("Object"))
    }
}
